use std::collections::{HashMap, HashSet};

use emr_sim_simulator::{RefusalCause, Rule};

use super::{Check, Evidence, Made, Slip, evidence::is_gone};

pub(super) static CHECK: Check = Check {
    id: "repeated-refusal",
    why: "The same request gets the same refusal. Retrying it hides the error, and uses up a rate limit that the whole account shares.",
    advice: "Retry throttling, 5xx and network errors. Report any other refusal, or change the request.",
    find,
};

fn is_final(made: &Made, evidence: &Evidence) -> bool {
    let Some(rule) = made
        .call
        .rule
        .as_deref()
        .filter(|_| made.call.fault.is_none())
    else {
        return false;
    };
    let ended = made
        .cluster
        .and_then(|cluster| evidence.state_at(cluster, made.seq))
        .is_some_and(is_gone);
    match Rule::find(rule).map(Rule::cause) {
        Some(RefusalCause::Temporary) => false,
        Some(RefusalCause::ClusterNotUp) => ended,
        _ => true,
    }
}

/// A write that succeeds may have cured the cause. Some clients probe with a read on every refresh,
/// so a read counts only when nothing else comes between.
fn find<'a>(evidence: &Evidence<'a>) -> Vec<Slip<'a>> {
    let (mut refused, mut reported, mut slips) =
        (HashMap::<_, Made>::new(), HashSet::new(), Vec::new());
    for (at, &made) in evidence.calls.iter().enumerate() {
        if made.is_known_write() {
            refused.clear();
        } else if is_final(&made, evidence) {
            let again =
                |first: &Made| made.call.is_write() || evidence.calls[at - 1].seq == first.seq;
            if let Some(first) = refused
                .insert(made.key(), made)
                .filter(again)
                .filter(|_| reported.insert(made.key()))
            {
                let rule = made.call.rule.as_deref().unwrap_or_default();
                slips.push((
                    format!(
                        "{} was refused ({rule}), and the client sent it again unchanged",
                        made.call.operation
                    ),
                    vec![first, made],
                ));
            }
        }
    }
    slips
}
