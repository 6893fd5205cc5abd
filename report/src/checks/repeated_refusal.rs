//! Finds a request that was sent again after a refusal that time cannot cure.

use std::collections::{HashMap, HashSet};

use emr_sim_simulator::RefusalCause;

use super::{
    Check, Violation, Watcher,
    call::{CallKey, CallRef, ClientCall},
    evidence::{Evidence, Forecast},
};

pub(super) const CHECK: Check = Check {
    id: "repeated-refusal",
    why: "The same request gets the same refusal. Retrying it hides the error, and uses up a rate \
          limit that the whole account shares.",
    advice: "Retry throttling, 5xx and network errors. Report any other refusal, or change the \
             request.",
    depends_on_exit: false,
    start: || Box::new(Refusals::default()),
};

#[derive(Default)]
struct Refusals {
    /// The latest refusal of each request since the last write that succeeded.
    refused: HashMap<CallKey, CallRef>,
    previous_seq: Option<u64>,
    reported: HashSet<CallKey>,
    violations: Vec<Violation>,
}

impl Watcher for Refusals {
    fn see_call(&mut self, call: &ClientCall, evidence: &Evidence) {
        let previous_seq = self.previous_seq.replace(call.seq);
        // A write that succeeds may have cured the cause of any earlier refusal.
        if call.is_known_write() {
            self.refused = HashMap::new();
            return;
        }
        // A machine cannot retry a throttle without this, since both errors have one name there.
        if call.call.workflow.is_some() || !is_refused_for_good(call, evidence) {
            return;
        }
        let key = call.key();
        let Some(earlier) = self.refused.insert(key, call.reference()) else {
            return;
        };
        // Some clients probe with a read on every refresh, so a read counts only when no other
        // call comes between.
        let is_retry = call.is_write || previous_seq == Some(earlier.seq);
        if is_retry && self.reported.insert(key) {
            let rule = call.call.rule.as_deref().unwrap_or_default();
            self.violations.push(Violation {
                message: format!(
                    "{} was refused ({rule}), and the client sent it again unchanged",
                    call.call.operation
                ),
                calls: vec![earlier, call.reference()],
            });
        }
    }

    fn see_second_run(&mut self) {
        self.refused.clear();
    }

    fn violations(&self, _: &Forecast) -> Vec<Violation> {
        self.violations.clone()
    }

    fn size(&self) -> usize {
        self.refused.len() + self.violations.len()
    }
}

/// Returns whether a call was refused for a reason that waiting does not change.
fn is_refused_for_good(call: &ClientCall, evidence: &Evidence) -> bool {
    if call.call.rule.is_none() || call.call.fault.is_some() {
        return false;
    }
    match call.refusal_cause() {
        Some(RefusalCause::Temporary) => false,
        Some(RefusalCause::ClusterNotUp) => evidence.end_state_of(call.cluster).is_some(),
        _ => true,
    }
}
