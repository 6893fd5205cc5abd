//! Measures for how long a client has been calling while nothing could happen.

use std::time::Duration;

use emr_sim_report::checks::CheckedSimulator;
use emr_sim_simulator::{Activity, Time, journal::EntryKind};

/// Fewer calls than this are no polling loop, however far apart they are.
const FEWEST_POLLS: usize = 5;
/// A client that makes this many calls while no time passes is in a loop that has no pause.
const MAX_CALLS_WITHOUT_PAUSE: usize = 5000;

/// A stretch in which the client made calls, and nothing changed or was under way.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Wait {
    pub(crate) length: Duration,
    pub(crate) calls: usize,
    /// How many calls have come since anything last happened, even the passing of time.
    pub(crate) calls_without_pause: usize,
}

impl Wait {
    pub(super) fn is_hang(&self, limit: Duration) -> bool {
        self.has_no_pause() || (self.length > limit && self.calls >= FEWEST_POLLS)
    }

    pub(crate) fn has_no_pause(&self) -> bool {
        self.calls_without_pause >= MAX_CALLS_WITHOUT_PAUSE
    }
}

pub(super) struct WaitWatch {
    /// The position of the first entry of the journal that has not been looked at.
    position: u64,
    last_call: Time,
    wait: Wait,
    longest: Duration,
}

impl WaitWatch {
    pub(super) fn new(simulator: &mut CheckedSimulator) -> Self {
        Self {
            position: simulator.history(None).next_position(),
            last_call: simulator.time().now(),
            wait: Wait::default(),
            longest: Duration::ZERO,
        }
    }

    pub(super) fn longest(&self) -> Duration {
        self.longest
    }

    /// Takes a call that has just arrived, and returns the wait so far.
    pub(super) fn note_call(&mut self, simulator: &mut CheckedSimulator) -> Wait {
        let now = simulator.time().now();
        let pause = now.since(self.last_call);
        self.last_call = now;
        let news = self.read_news(simulator);
        if news.iter().any(has_anything_happened) {
            self.wait = Wait::default();
        } else if simulator.activity_of_clusters() != Activity::Working {
            self.wait.length += pause;
            // A client is right to wait for a workflow that only sleeps, but that may poll in vain.
            let is_for_workflow = simulator.activity() == Activity::Working;
            if !is_for_workflow || news.iter().any(is_call_of_workflow) {
                self.wait.calls += 1;
            }
        }
        if pause.is_zero() {
            self.wait.calls_without_pause += 1;
        } else {
            self.wait.calls_without_pause = 0;
        }
        self.longest = self.longest.max(self.wait.length);
        self.wait
    }

    /// Returns the entries of the journal since the last look.
    fn read_news(&mut self, simulator: &mut CheckedSimulator) -> Vec<EntryKind> {
        let history = simulator.history(None);
        let since = std::mem::replace(&mut self.position, history.next_position());
        let entries = history.entries_from(since).into_iter().flatten();
        entries.map(|stored| stored.without_bodies().kind).collect()
    }
}

/// Returns whether a state has changed, or something has been put in S3.
fn has_anything_happened(entry: &EntryKind) -> bool {
    match entry {
        EntryKind::Change(_) => true,
        EntryKind::Call(call) => call.operation.starts_with("s3:Put") && call.succeeded(),
        _ => false,
    }
}

fn is_call_of_workflow(entry: &EntryKind) -> bool {
    matches!(entry, EntryKind::Call(call) if call.workflow.is_some())
}
