//! The file from which every process reads the time.
//!
//! It holds four little-endian 64-bit integers:
//!
//! 1. The port that takes sleeps.
//! 2. The head start: the milliseconds by which the simulator was ahead of real time at first.
//! 3. The milliseconds that have been jumped over since. Only this number changes.
//! 4. 1 under the `shared` clock, and 0 under `auto`.
//!
//! A program adds the second and the third to its wall clock, and the third to its monotonic clock.
//!
//! A header on each answer would not do, because a parent would miss its child's sleeps. The file is
//! written under the simulator's lock, so no answer is ever ahead of a program's clock.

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
    head_start: i64,
}

impl ClockFile {
    pub(super) fn create(
        path: &Path,
        port: u16,
        is_strict: bool,
        driver: &Driver,
    ) -> io::Result<Self> {
        // Real time is read first, so that any delay puts the program ahead and not behind.
        let real_now = real_now();
        let mut simulator = driver.lock();
        // A scenario's earlier steps may have left a cluster ahead of its account.
        let latest = simulator.history(None).latest();
        let first_base_time = simulator.time().base;
        drop(simulator);

        let head_start = latest.millis() - real_now.millis() + ROUNDING_MILLIS;
        let numbers = [port.into(), head_start, 0, is_strict.into()];
        let mut file = File::create(path)?;
        file.write_all(&numbers.map(i64::to_le_bytes).concat())?;
        Ok(Self {
            file,
            first_base_time,
            head_start,
        })
    }

    pub(super) fn skipped(&self, time: CommonTime) -> Duration {
        time.base.since(self.first_base_time)
    }

    pub(super) fn program_time(&self, time: CommonTime) -> Time {
        program_time(self.head_start, self.skipped(time))
    }

    pub(super) fn update(&mut self, time: CommonTime) -> io::Result<()> {
        let skipped = self.skipped(time).as_millis() as u64;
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
    /// Whether that is the real time, or less than a second behind it.
    pub is_real: bool,
}

impl ClockReading {
    /// Reads the file at `path`.
    pub fn read(path: &Path) -> io::Result<Self> {
        let bytes = fs::read(path)?;
        let (&[port, head_start, skipped, _], []) = bytes.as_chunks::<8>() else {
            return Err(io::ErrorKind::InvalidData.into());
        };
        let head_start = i64::from_le_bytes(head_start);
        let skipped = Duration::from_millis(u64::from_le_bytes(skipped));
        Ok(Self {
            port: u64::from_le_bytes(port) as u16,
            now: program_time(head_start, skipped),
            is_real: skipped.is_zero() && (-1000..=ROUNDING_MILLIS).contains(&head_start),
        })
    }
}

fn program_time(head_start: i64, skipped: Duration) -> Time {
    Time::from_millis(real_now().millis().saturating_add(head_start)) + skipped
}

fn real_now() -> Time {
    Time::default() + SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}
