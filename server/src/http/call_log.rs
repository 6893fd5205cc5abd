//! The server's log of calls, on standard error.
//!
//! Lines wait for a thread of their own, so that a reader who has stopped reading holds up no call.

use std::{
    fmt::Write as _,
    io::{self, BufWriter, Stderr, Write},
    thread,
    time::Duration,
};

use emr_sim_report::text;
use emr_sim_simulator::{AccountId, ForwardedCall, Reply, Scope, Time, journal::StoredEntry};
use tracing_appender::non_blocking::{NonBlocking, NonBlockingBuilder, WorkerGuard};

/// New lines are dropped while this many are waiting.
const MAX_WAITING_LINES: usize = 10_000;
const USUAL_LINE_BYTES: usize = 128;
const TIME_BETWEEN_WRITES: Duration = Duration::from_millis(10);

pub(crate) struct CallLog {
    lines: NonBlocking,
    /// Dropping this gives the thread a moment for the lines that are waiting.
    guard: Option<WorkerGuard>,
}

impl CallLog {
    pub(crate) fn start() -> Self {
        let builder = NonBlockingBuilder::default().buffered_lines_limit(MAX_WAITING_LINES);
        let (lines, guard) = builder.finish(Batches(BufWriter::new(io::stderr())));
        let guard = Some(guard);
        Self { lines, guard }
    }

    pub(super) fn add_reply(&self, account: AccountId, region: &str, reply: &Reply) {
        let Reply {
            time,
            operation,
            status,
            ..
        } = reply;
        let cluster = reply.cluster.map(|id| id.to_string()).unwrap_or_default();
        let mut line = String::with_capacity(USUAL_LINE_BYTES);
        let _ = write!(
            line,
            "{time} {account} {region} {operation} {cluster} {status}"
        );
        if let Some(rule) = reply.rule {
            line += &format!(" {}", rule.id());
        }
        if let Some(fault) = reply.fault {
            line += &format!(" (fault: {fault})");
        } else if let Some(way_out) = reply.rule.and_then(|rule| rule.way_out()) {
            line += &format!(" ({way_out})");
        }
        self.add(line);
    }

    /// Adds a line for each of these entries that names a cause.
    pub(super) fn add_whys(&self, entries: &[StoredEntry]) {
        for entry in entries.iter().map(StoredEntry::without_bodies) {
            if let Some(line) = text::why(&entry) {
                let region = entry.region.unwrap_or_default();
                self.add(format!("{} {} {region} {line}", entry.time, entry.account));
            }
        }
    }

    pub(super) fn add_forwarded(&self, time: Time, call: &ForwardedCall) {
        let Scope { account, region } = &call.scope;
        let mut line = format!(
            "{time} {account} {region} {}  {}",
            call.operation, call.status
        );
        if let Some(fault) = call.fault {
            line += &format!(" (fault: {fault})");
        }
        if let Some(work) = call.not_simulated {
            line += &format!(" (not simulated: {work})");
        }
        self.add(line);
    }

    fn add(&self, line: String) {
        let _ = self.lines.clone().write_all((line + "\n").as_bytes());
    }
}

impl Drop for CallLog {
    fn drop(&mut self) {
        // If nobody reads the log, the guard would wait in vain, and complain on standard output.
        if self.lines.error_counter().dropped_lines() > 0 {
            std::mem::forget(self.guard.take());
        }
    }
}

/// Rests after each flush. Waking the thread for every line would cost more than most calls do.
struct Batches(BufWriter<Stderr>);

impl Write for Batches {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()?;
        thread::sleep(TIME_BETWEEN_WRITES);
        Ok(())
    }
}
