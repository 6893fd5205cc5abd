//! Finds a cluster that the client launched and that nothing will end.

use std::collections::HashMap;

use emr_sim_simulator::journal::Change;

use super::{
    Check, Violation, Watcher,
    call::{CallRef, ClientCall},
    evidence::{Evidence, Forecast, is_gone},
};

pub(super) const CHECK: Check = Check {
    id: "left-running",
    why: "A cluster that is kept alive runs, and is billed, until someone ends it.",
    advice: "Terminate it on every path, errors included, or launch it with an \
             AutoTerminationPolicy or without KeepJobFlowAliveWhenNoSteps.",
    depends_on_exit: true,
    start: || Box::new(Launches::default()),
};

/// The launch of each cluster of the client's that has not begun to end, by id.
#[derive(Default)]
struct Launches(HashMap<String, CallRef>);

impl Watcher for Launches {
    fn see_call(&mut self, call: &ClientCall, _: &Evidence) {
        if call.is_successful("RunJobFlow")
            && let Some(id) = call.cluster
        {
            self.0.insert(id.to_owned(), call.reference());
        }
    }

    fn see_change(&mut self, change: &Change, _: &Evidence) {
        if is_gone(&change.to) {
            self.0.remove(&change.id);
        }
    }

    fn violations(&self, forecast: &Forecast) -> Vec<Violation> {
        let mut violations = Vec::new();
        for (id, launch) in &self.0 {
            if let Some(state) = forecast.endless.and_then(|endless| endless.get(id)) {
                violations.push(Violation {
                    message: format!("{id} is still {state}, and nothing will end it"),
                    calls: vec![launch.clone()],
                });
            }
        }
        violations
    }

    fn size(&self) -> usize {
        self.0.len()
    }
}
