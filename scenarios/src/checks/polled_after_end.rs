use std::collections::{HashMap, HashSet};

use super::{Check, Evidence, Made, Slip, shown_states};

pub(super) static CHECK: Check = Check {
    id: "polled-after-end",
    why: "What has ended never changes. A loop that waits for a state that cannot come runs until its timeout, or for ever.",
    advice: "Stop on every final state: TERMINATED and TERMINATED_WITH_ERRORS, and for a step COMPLETED, FAILED, CANCELLED and INTERRUPTED.",
    find,
};

/// A client may well look a few times, to report on what it waited for.
const TOO_MANY: usize = 5;

fn is_final(state: &str) -> bool {
    [
        "TERMINATED",
        "TERMINATED_WITH_ERRORS",
        "COMPLETED",
        "FAILED",
        "CANCELLED",
        "INTERRUPTED",
    ]
    .contains(&state)
}

fn is_at_rest(id: &str, state: &str) -> bool {
    is_final(state) || id.starts_with("j-") && ["RUNNING", "WAITING"].contains(&state)
}

fn find<'a>(evidence: &Evidence<'a>) -> Vec<Slip<'a>> {
    let (mut looks, mut reported, mut slips) =
        (HashMap::<_, Vec<Made>>::new(), HashSet::new(), Vec::new());
    for &made in evidence
        .calls
        .iter()
        .filter(|made| made.call.was_answered())
    {
        let shown: Vec<_> = shown_states(made.call).collect();
        let cluster_has_ended = made
            .cluster
            .and_then(|id| evidence.state_at(id, made.seq))
            .is_some_and(is_final);
        // A client that is still waiting for something else may look at everything on each round.
        let awaits_another = shown.iter().any(|(id, state)| !is_at_rest(id, state));
        if made.is_known_write() || awaits_another && made.cluster.is_some() {
            looks.clear();
        } else if let Some((id, state)) = shown
            .first()
            .filter(|(_, state)| is_final(state) && (cluster_has_ended || made.is("DescribeStep")))
        {
            let same = looks.entry(made.key()).or_default();
            same.push(made);
            if same.len() == TOO_MANY && reported.insert(made.key()) {
                let message = format!(
                    "{} showed {id} as {state} {TOO_MANY} times or more, and the client kept asking",
                    made.call.operation
                );
                slips.push((message, vec![same[0], made]));
            }
        }
    }
    slips
}
