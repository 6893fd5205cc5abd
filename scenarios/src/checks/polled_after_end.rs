//! Finds a client that keeps polling something that has ended.

use std::collections::{HashMap, HashSet};

use super::{
    Check, Violation,
    evidence::{CallKey, ClientCall, Evidence, ShownState, shown_states},
};

pub(super) static CHECK: Check = Check {
    id: "polled-after-end",
    why: "What has ended never changes. A loop that waits for a state that cannot come runs until \
          its timeout, or for ever.",
    advice: "Stop on every final state: TERMINATED and TERMINATED_WITH_ERRORS, and for a step \
             COMPLETED, FAILED, CANCELLED and INTERRUPTED.",
    find,
};

/// A client may well read a few times, to report on what it waited for. This many is a loop.
const TOO_MANY_READS: usize = 5;

fn find<'a>(evidence: &Evidence<'a>) -> Vec<Violation<'a>> {
    let mut reads_after_end: HashMap<CallKey, Vec<ClientCall>> = HashMap::new();
    let mut reported = HashSet::new();
    let mut violations = Vec::new();
    for &call in &evidence.calls {
        if !call.call.was_answered() {
            continue;
        }
        let shown = shown_states(call.call);
        // A client that is still waiting for something else may read everything on each round.
        let awaits_something_else = call.cluster.is_some() && !shown.iter().all(is_at_rest);
        if call.is_known_write() || awaits_something_else {
            reads_after_end.clear();
            continue;
        }
        let Some(&ShownState { id, state }) = shown.first() else {
            continue;
        };
        // A list of ended steps can still grow while its cluster lives.
        let cluster_has_ended = evidence.cluster_state_at(&call).is_some_and(is_final);
        let answer_cannot_change = cluster_has_ended || call.is_successful("DescribeStep");
        if !is_final(state) || !answer_cannot_change {
            continue;
        }

        let same_reads = reads_after_end.entry(call.key()).or_default();
        same_reads.push(call);
        if same_reads.len() == TOO_MANY_READS && reported.insert(call.key()) {
            violations.push(Violation {
                message: format!(
                    "{} showed {id} as {state} {TOO_MANY_READS} times or more, and the client \
                     kept asking",
                    call.call.operation
                ),
                calls: vec![same_reads[0], call],
            });
        }
    }
    violations
}

fn is_final(state: &str) -> bool {
    matches!(
        state,
        "TERMINATED"
            | "TERMINATED_WITH_ERRORS"
            | "COMPLETED"
            | "FAILED"
            | "CANCELLED"
            | "INTERRUPTED"
    )
}

/// Returns whether a resource has ended, or is a cluster that is up.
fn is_at_rest(shown: &ShownState) -> bool {
    let is_cluster = shown.id.starts_with("j-");
    is_final(shown.state) || (is_cluster && matches!(shown.state, "RUNNING" | "WAITING"))
}
