//! Finds a launch or a step that failed without the client seeing it.
//!
//! A client sees a failure in the answer to a read, or in an event that it then acts on. A client
//! that does not wait exits before the failure, so failures that are still to come count too.

use std::collections::{HashMap, HashSet};

use emr_sim_simulator::{
    is_of_companion,
    journal::{Change, DeliveredEvents},
};

use super::{
    Check, Violation, Watcher,
    answer::Shown,
    call::{CallRef, ClientCall},
    evidence::{Evidence, Forecast, is_gone},
    not_checked,
};

pub(super) const CHECK: Check = Check {
    id: "unseen-failure",
    why: "EMR accepts a launch or a step at once, and reports its failure only to those who ask \
          later. The job looks like a success.",
    advice: "Wait for the cluster to be ready and for each step to end, and report \
             StateChangeReason or FailureDetails.",
    depends_on_exit: true,
    start: || Box::new(Failures::default()),
};

/// The operation by which a client takes events off a queue.
const RECEIVE: &str = "sqs:ReceiveMessage";

#[derive(Default)]
struct Failures {
    /// The client's launches and steps that are under way, or have failed unseen, by id.
    watched: HashMap<String, Watched>,
    /// The clusters that a failed step has ended.
    ended_by_step: HashSet<String>,
    /// The clusters of which the client knows that a step failed.
    known_to_have_failed: HashSet<String>,
    /// Whether the client reads a queue through the simulator, where that can be seen.
    uses_queues: bool,
    /// The failures whose events wait in a queue.
    queued: Vec<String>,
    /// The failures whose events the client has had, and has not yet acted on.
    delivered: Vec<String>,
}

struct Watched {
    made_by: CallRef,
    cluster: String,
    /// How it failed, once it has.
    failure: Option<String>,
}

impl Watcher for Failures {
    fn see_call(&mut self, call: &ClientCall, _: &Evidence) {
        for shown in call.shown() {
            self.see_state(shown);
        }
        let operation = &call.call.operation;
        self.uses_queues |= operation.starts_with("sqs:");
        if operation == RECEIVE {
            self.delivered.append(&mut self.queued);
        } else if call.is_write || is_of_companion(operation) {
            self.act_on_events();
        }
    }

    fn see_change(&mut self, change: &Change, evidence: &Evidence) {
        if change.rule.as_deref() == Some("step-failed") {
            self.ended_by_step.insert(change.id.clone());
        }
        if change.from.is_none() {
            self.watch(change, evidence);
        } else if is_failure(change) {
            if let Some(watched) = self.watched.get_mut(&change.id) {
                watched.failure = Some(describe(change, "failed"));
            }
        } else if is_past_failing(change) {
            self.watched.remove(&change.id);
        }
    }

    fn see_events(&mut self, delivered: &DeliveredEvents) {
        let failures = delivered.about.iter().cloned();
        if delivered.by_rule && self.uses_queues {
            self.queued.extend(failures);
        } else {
            self.delivered.extend(failures);
        }
    }

    /// A client that exits with an error has not made its job look like a success.
    fn see_client_fail(&mut self) {
        self.watched.clear();
    }

    fn violations(&self, forecast: &Forecast) -> Vec<Violation> {
        let mut violations = Vec::new();
        for (id, watched) in &self.watched {
            if self.known_to_have_failed.contains(&watched.cluster) {
                continue;
            }
            let foreseen = forecast
                .foreseen
                .get(id.as_str())
                .filter(|change| is_failure(change));
            let foreseen = foreseen.map(|change| describe(change, "will fail"));
            if let Some(failure) = watched.failure.clone().or(foreseen) {
                violations.push(unseen(&failure, vec![watched.made_by.clone()]));
            }
        }
        violations
    }

    fn unknowns(&self, forecast: &Forecast) -> Vec<Violation> {
        let mut unknowns = Vec::new();
        for id in forecast.undecided {
            if let Some(watched) = self.watched.get(id) {
                unknowns.push(not_checked::undecided_step(id, &watched.made_by));
            }
        }
        unknowns
    }

    fn size(&self) -> usize {
        self.watched.len() + self.queued.len() + self.delivered.len()
    }
}

impl Failures {
    /// Starts to watch a new cluster or step, if the client knows that it made it.
    fn watch(&mut self, creation: &Change, evidence: &Evidence) {
        if let Some(write) = &evidence.cause
            && matches!(creation.resource.as_str(), "cluster" | "step")
        {
            let watched = Watched {
                made_by: write.call.clone(),
                cluster: write.cluster.clone(),
                failure: None,
            };
            self.watched.insert(creation.id.clone(), watched);
        }
    }

    fn see_state(&mut self, shown: &Shown) {
        if shown.state() == "FAILED" {
            self.watched.remove(&shown.id);
        } else if is_gone(shown.state()) && shown.id.starts_with("j-") {
            self.watched.remove(&shown.id);
            if shown.reason().code == "STEP_FAILURE" {
                self.known_to_have_failed.insert(shown.id.clone());
            }
        }
    }

    /// A client that does something after it has had an event has taken notice of it.
    fn act_on_events(&mut self) {
        for id in self.delivered.drain(..) {
            self.watched.remove(&id);
            if self.ended_by_step.contains(&id) {
                self.known_to_have_failed.insert(id);
            }
        }
    }
}

/// Takes the words for how an execution or a stack has failed.
pub(super) fn of_workflow(failure: &str) -> Violation {
    unseen(failure, Vec::new())
}

fn unseen(failure: &str, calls: Vec<CallRef>) -> Violation {
    Violation {
        message: format!("{failure}, and the client exited without seeing that"),
        calls,
    }
}

fn describe(failure: &Change, verb: &str) -> String {
    let what = format!("{} {} {verb}", failure.resource, failure.id);
    match &failure.reason {
        Some(reason) if failure.resource == "cluster" => format!("{what} ({reason})"),
        _ => what,
    }
}

fn is_failure(change: &Change) -> bool {
    match change.resource.as_str() {
        "step" => change.to == "FAILED",
        "cluster" => is_launching(change.from.as_deref()) && change.rule.is_some(),
        _ => false,
    }
}

/// Returns whether a change that is no failure ends a step, or a launch.
fn is_past_failing(change: &Change) -> bool {
    match change.resource.as_str() {
        "step" => matches!(
            change.to.as_str(),
            "COMPLETED" | "CANCELLED" | "INTERRUPTED"
        ),
        _ => is_launching(change.from.as_deref()) && !is_launching(Some(&change.to)),
    }
}

fn is_launching(state: Option<&str>) -> bool {
    matches!(state, Some("STARTING" | "BOOTSTRAPPING"))
}
