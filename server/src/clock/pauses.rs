//! Measures how much of a program's run went on sleeping between polls.

use std::time::{Duration, Instant};

use emr_sim_simulator::Operation;
use parking_lot::Mutex;

use crate::process::platform::processor_time_of_children;

/// A run with less sleep than this is quick enough as it is.
const WORTH_SAVING: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(crate) struct Pauses(Mutex<Tally>);

#[derive(Default)]
struct Tally {
    last_call: Option<Instant>,
    /// The time between each read and the call before it, added up.
    before_reads: Duration,
}

impl Pauses {
    pub(crate) fn note_call(&self, operation: Operation) {
        let mut tally = self.0.lock();
        let previous_call = tally.last_call.replace(Instant::now());
        if let Some(previous_call) = previous_call
            && operation.is_read()
        {
            tally.before_reads += previous_call.elapsed();
        }
    }

    /// Returns how long the program slept, if that was most of its run. Call it once the program
    /// has ended.
    pub(crate) fn long_sleep(&self, run: Duration) -> Option<Duration> {
        let tally = self.0.lock();
        // A program that was busy between its calls was not asleep.
        let idle = run.saturating_sub(processor_time_of_children()?);
        let asleep = tally.before_reads.min(idle);
        (asleep >= WORTH_SAVING && asleep > run / 2).then_some(asleep)
    }
}
