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

/// The first call that gave the companion each kind of work, and what kept that from the simulator.
#[derive(Default)]
struct FirstCalls(BTreeMap<UnsimulatedWork, (CallRef, Option<String>)>);

impl Watcher for FirstCalls {
    fn see_call(&mut self, call: &ClientCall, _: &Evidence) {
        if let Some(work) = call.call.not_simulated {
            let first = || (call.reference(), call.call.obstacle.clone());
            self.0.entry(work).or_insert_with(first);
        }
    }

    fn violations(&self, _: &Forecast) -> Vec<Violation> {
        let mut violations = Vec::new();
        for (work, (call, obstacle)) in &self.0 {
            let mut message = format!("{work} went to the companion, and nothing checked it");
            if let Some(obstacle) = obstacle {
                message = format!("{message}: {obstacle}");
            }
            let calls = vec![call.clone()];
            violations.push(Violation { message, calls });
        }
        violations
    }

    fn size(&self) -> usize {
        self.0.len()
    }
}
