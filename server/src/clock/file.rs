//! The file from which every process reads the time.
//!
//! It holds three little-endian 64-bit integers:
//!
//! 1. The port that takes sleeps.
//! 2. The head start: the milliseconds by which the simulator was ahead of real time at first.
//! 3. The milliseconds that have been jumped over since. Only this number changes.
//!
//! A program adds the last two to its wall clock, and the last one to its monotonic clock.

use std::{
    fs::{self, File},
    io::{self, Seek, SeekFrom, Write},
    path::Path,
    time::{Duration, SystemTime},
};

use emr_sim_simulator::{CommonTime, Time};

use crate::driver::Driver;

const SKIPPED_AT: u64 = 16;

/// Both sides round their time down to a millisecond. With this much added, a program's clock is
/// never behind the simulator's.
const ROUNDING_MILLIS: i64 = 2;

/// The simulator's side of the file.
pub(super) struct ClockFile {
    file: File,
    /// The simulator's base time when the file was made.
    first_base_time: Time,
}

impl ClockFile {
    pub(super) fn create(path: &Path, port: u16, driver: &Driver) -> io::Result<Self> {
        // Real time is read first, so that any delay puts the program ahead and not behind.
        let real_now = real_now();
        let time = driver.lock().time();
        let head_start = time.now().millis() - real_now.millis() + ROUNDING_MILLIS;
        let mut file = File::create(path)?;
        file.write_all(&[port.into(), head_start, 0].map(i64::to_le_bytes).concat())?;
        Ok(Self {
            file,
            first_base_time: time.base,
        })
    }

    pub(super) fn update(&mut self, time: CommonTime) -> io::Result<()> {
        let skipped = time.base.millis() - self.first_base_time.millis();
        self.file.seek(SeekFrom::Start(SKIPPED_AT))?;
        self.file.write_all(&skipped.to_le_bytes())
    }
}

/// What a program reads from the file.
#[derive(Debug, Clone, Copy)]
pub struct ClockReading {
    /// The port on loopback that takes sleeps.
    pub port: u16,
    /// The present on the shared clock.
    pub now: Time,
}

impl ClockReading {
    /// Reads the file at `path`.
    pub fn read(path: &Path) -> io::Result<Self> {
        let bytes = fs::read(path)?;
        let (&[port, head_start, skipped], []) = bytes.as_chunks::<8>() else {
            return Err(io::ErrorKind::InvalidData.into());
        };
        let skipped = Duration::from_millis(u64::from_le_bytes(skipped));
        let unskipped = real_now()
            .millis()
            .saturating_add(i64::from_le_bytes(head_start));
        Ok(Self {
            port: u64::from_le_bytes(port) as u16,
            now: Time::from_millis(unskipped) + skipped,
        })
    }
}

fn real_now() -> Time {
    Time::default() + SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}
