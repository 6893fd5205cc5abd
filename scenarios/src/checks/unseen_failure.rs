//! A client that does not wait exits before the failure, so failures that are still to come count
//! too.

use emr_sim_simulator::journal::Change;

use super::{Check, Evidence, Slip, evidence::is_gone};

pub(super) static CHECK: Check = Check {
    id: "unseen-failure",
    why: "EMR accepts a launch or a step at once, and reports its failure only to those who ask later. The job looks like a success.",
    advice: "Wait for the cluster to be ready and for each step to end, and report StateChangeReason or FailureDetails.",
    find,
};

fn is_failure(change: &Change) -> bool {
    let during_launch = matches!(change.from.as_deref(), Some("STARTING" | "BOOTSTRAPPING"));
    change.resource == "step" && change.to == "FAILED"
        || change.resource == "cluster" && during_launch && change.rule.is_some()
}

fn find<'a>(evidence: &Evidence<'a>) -> Vec<Slip<'a>> {
    let mut slips = Vec::new();
    for &made in evidence.calls.iter().filter(|made| made.is_known_write()) {
        let Some(cluster) = made.cluster else {
            continue;
        };
        let mut ids = made.created();
        if made.is("RunJobFlow") {
            ids.extend(
                evidence
                    .steps_of(cluster)
                    .iter()
                    .take(made.call.request["Steps"].as_array().map_or(0, Vec::len)),
            );
        }
        let seen_ending = || {
            evidence
                .shown(cluster)
                .iter()
                .filter(|(_, state)| is_gone(state))
        };
        let told_of_step = seen_ending().any(|(read, _)| {
            let reason = &read.call.response["Cluster"]["Status"]["StateChangeReason"];
            reason["Code"] == "STEP_FAILURE" || reason["Message"] == "Steps completed with errors"
        });
        for id in ids {
            let past = evidence
                .history(id)
                .iter()
                .map(|(_, change)| (*change, "failed"));
            let future = evidence
                .foreseen
                .iter()
                .filter(|change| change.id == id)
                .map(|change| (change, "will fail"));
            let Some((failure, tense)) = past.chain(future).find(|(change, _)| is_failure(change))
            else {
                continue;
            };
            let seen = if id == cluster {
                seen_ending().next().is_some()
            } else {
                told_of_step
                    || evidence
                        .shown(id)
                        .iter()
                        .any(|(_, state)| *state == "FAILED")
            };
            if !seen {
                let reason = failure
                    .reason
                    .as_ref()
                    .map_or(String::new(), |reason| format!(" ({reason})"));
                slips.push((
                    format!(
                        "{} {id} {tense}{reason}, and the client exited without seeing that",
                        failure.resource
                    ),
                    vec![made],
                ));
            }
        }
    }
    slips
}
