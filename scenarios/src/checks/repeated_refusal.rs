//! Finds a request that was sent again after a refusal that time cannot cure.

use std::collections::{HashMap, HashSet};

use emr_sim_simulator::RefusalCause;

use super::{
    Check, Violation,
    evidence::{CallKey, ClientCall, Evidence, is_gone},
};

pub(super) static CHECK: Check = Check {
    id: "repeated-refusal",
    why: "The same request gets the same refusal. Retrying it hides the error, and uses up a rate \
          limit that the whole account shares.",
    advice: "Retry throttling, 5xx and network errors. Report any other refusal, or change the \
             request.",
    find,
};

fn find<'a>(evidence: &Evidence<'a>) -> Vec<Violation<'a>> {
    let mut refused: HashMap<CallKey, ClientCall> = HashMap::new();
    let mut reported = HashSet::new();
    let mut violations = Vec::new();
    for (index, &call) in evidence.calls.iter().enumerate() {
        // A write that succeeds may have cured the cause of any earlier refusal.
        if call.is_known_write() {
            refused.clear();
            continue;
        }
        if !is_refused_for_good(&call, evidence) {
            continue;
        }
        let Some(earlier) = refused.insert(call.key(), call) else {
            continue;
        };
        // Some clients probe with a read on every refresh, so a read counts only when no other
        // call comes between.
        let follows_directly = evidence.calls[index - 1].seq == earlier.seq;
        let is_retry = call.call.is_write() || follows_directly;
        if is_retry && reported.insert(call.key()) {
            let rule = call.call.rule.as_deref().unwrap_or_default();
            violations.push(Violation {
                message: format!(
                    "{} was refused ({rule}), and the client sent it again unchanged",
                    call.call.operation
                ),
                calls: vec![earlier, call],
            });
        }
    }
    violations
}

/// Returns whether a call was refused for a reason that waiting does not change.
fn is_refused_for_good(call: &ClientCall, evidence: &Evidence) -> bool {
    if call.call.rule.is_none() || call.call.fault.is_some() {
        return false;
    }
    match call.refusal_cause() {
        Some(RefusalCause::Temporary) => false,
        Some(RefusalCause::ClusterNotUp) => evidence.cluster_state_at(call).is_some_and(is_gone),
        _ => true,
    }
}
