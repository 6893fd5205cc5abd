//! The server's log of calls, on standard error.
//!
//! Lines wait in memory for a thread of their own, so that a reader who has stopped reading holds
//! up no call.

use std::{
    fmt,
    io::{self, Write},
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError},
    thread,
    time::Duration,
};

/// New lines are dropped while this much is waiting.
const MAX_WAITING_BYTES: usize = 4 << 20;
/// Lines are gathered for this long, so that a busy server makes few writes.
const BATCH_TIME: Duration = Duration::from_millis(10);
/// At exit, the last lines get this long to be written.
const EXIT_TIME: Duration = Duration::from_millis(50);

#[derive(Default)]
pub(crate) struct CallLog {
    waiting: Mutex<Vec<u8>>,
    has_lines: Condvar,
}

impl CallLog {
    /// Makes a log, and starts the thread that writes it.
    pub(crate) fn start() -> Arc<Self> {
        let log = Arc::new(Self::default());
        let writer = log.clone();
        thread::spawn(move || writer.write_forever());
        log
    }

    pub(crate) fn add(&self, line: fmt::Arguments) {
        let mut waiting = self.lock();
        if waiting.is_empty() {
            self.has_lines.notify_one();
        }
        if waiting.len() < MAX_WAITING_BYTES {
            let _ = writeln!(waiting, "{line}");
        }
    }

    /// Gives the writing thread a moment for the lines that are still waiting.
    pub(crate) fn finish(&self) {
        if !self.lock().is_empty() {
            thread::sleep(EXIT_TIME);
        }
    }

    fn write_forever(&self) {
        loop {
            let is_empty = |waiting: &mut Vec<u8>| waiting.is_empty();
            drop(self.has_lines.wait_while(self.lock(), is_empty));
            thread::sleep(BATCH_TIME);
            let lines = std::mem::take(&mut *self.lock());
            let _ = io::stderr().write_all(&lines);
        }
    }

    fn lock(&self) -> MutexGuard<'_, Vec<u8>> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
