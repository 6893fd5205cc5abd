//! Finds a launch or a step that failed without the client seeing it.
//!
//! A client that does not wait exits before the failure, so failures that are still to come count
//! too.

use emr_sim_simulator::journal::Change;

use super::{
    Check, Violation,
    evidence::{ClientCall, Evidence, Reading, is_gone},
};

pub(super) static CHECK: Check = Check {
    id: "unseen-failure",
    why: "EMR accepts a launch or a step at once, and reports its failure only to those who ask \
          later. The job looks like a success.",
    advice: "Wait for the cluster to be ready and for each step to end, and report \
             StateChangeReason or FailureDetails.",
    find,
};

fn find<'a>(evidence: &Evidence<'a>) -> Vec<Violation<'a>> {
    let mut violations = Vec::new();
    for &write in &evidence.calls {
        if !write.is_known_write() {
            continue;
        }
        let Some(cluster) = write.cluster else {
            continue;
        };
        for id in ids_created_by(&write, cluster, evidence) {
            let Some(failure) = describe_failure(id, evidence) else {
                continue;
            };
            if !client_saw_failure(id, cluster, evidence) {
                violations.push(Violation {
                    message: format!("{failure}, and the client exited without seeing that"),
                    calls: vec![write],
                });
            }
        }
    }
    violations
}

/// Returns the ids of what a write made. A launch also makes steps, which its answer does not name.
fn ids_created_by<'a>(
    write: &ClientCall<'a>,
    cluster: &str,
    evidence: &Evidence<'a>,
) -> Vec<&'a str> {
    let mut ids = write.created_ids();
    if write.is_successful("RunJobFlow") {
        let step_count = write.call.request["Steps"].as_array().map_or(0, Vec::len);
        ids.extend(evidence.steps_of(cluster).iter().take(step_count));
    }
    ids
}

/// Says how a cluster or step failed or will fail. Returns `None` if it does neither.
fn describe_failure(id: &str, evidence: &Evidence) -> Option<String> {
    for past in evidence.history_of(id) {
        if is_failure(past.change) {
            return Some(describe(past.change, "failed"));
        }
    }
    for predicted in evidence.predicted_failures {
        if predicted.id == id && is_failure(predicted) {
            return Some(describe(predicted, "will fail"));
        }
    }
    None
}

fn describe(failure: &Change, verb: &str) -> String {
    let what = format!("{} {} {verb}", failure.resource, failure.id);
    match &failure.reason {
        Some(reason) => format!("{what} ({reason})"),
        None => what,
    }
}

fn is_failure(change: &Change) -> bool {
    match change.resource.as_str() {
        "step" => change.to == "FAILED",
        "cluster" => {
            let is_launching = matches!(change.from.as_deref(), Some("STARTING" | "BOOTSTRAPPING"));
            is_launching && change.rule.is_some()
        }
        _ => false,
    }
}

/// Returns whether any answer told the client that `id`, the cluster or one of its steps, failed.
fn client_saw_failure(id: &str, cluster: &str, evidence: &Evidence) -> bool {
    let cluster_readings = evidence.readings_of(cluster).iter();
    let mut endings = cluster_readings.filter(|reading| is_gone(reading.state));
    if id == cluster {
        return endings.next().is_some();
    }
    endings.any(blames_a_step) || evidence.was_shown_as(id, "FAILED")
}

/// Returns whether an ended cluster gave a failed step as its reason.
fn blames_a_step(reading: &Reading) -> bool {
    let reason = &reading.read.call.response["Cluster"]["Status"]["StateChangeReason"];
    reason["Code"] == "STEP_FAILURE" || reason["Message"] == "Steps completed with errors"
}
