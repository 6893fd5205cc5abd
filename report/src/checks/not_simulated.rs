//! Finds work for EMR that went to the companion, which applies none of EMR's rules.

use std::collections::BTreeMap;

use emr_sim_simulator::journal::UnsimulatedWork;

use super::{
    Check, Violation, Watcher,
    call::{CallRef, ClientCall},
    evidence::{Evidence, Forecast},
};

pub(super) const CHECK: Check = Check {
    id: "not-simulated",
    why: "emr-sim does not simulate this, so it can pass here and fail on AWS.",
    advice: "Test that work in another way, or allow `not-simulated` if you accept the gap.",
    depends_on_exit: false,
    start: || Box::new(FirstCalls::default()),
};

/// The first call that gave the companion each kind of work.
#[derive(Default)]
struct FirstCalls(BTreeMap<UnsimulatedWork, CallRef>);

impl Watcher for FirstCalls {
    fn see_call(&mut self, call: &ClientCall, _: &Evidence) {
        if let Some(work) = call.call.not_simulated {
            self.0.entry(work).or_insert_with(|| call.reference());
        }
    }

    fn violations(&self, _: &Forecast) -> Vec<Violation> {
        let to_violation = |(work, call): (&UnsimulatedWork, &CallRef)| Violation {
            message: format!("{work} went to the companion, and nothing checked it"),
            calls: vec![call.clone()],
        };
        self.0.iter().map(to_violation).collect()
    }

    fn size(&self) -> usize {
        self.0.len()
    }
}
