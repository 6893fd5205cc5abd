//! Finds a call that made something twice, because its first answer was lost.

use serde_json::Value;

use super::{
    Check, Violation,
    evidence::{ClientCall, Evidence, is_gone},
};

pub(super) static CHECK: Check = Check {
    id: "duplicate-after-lost-response",
    why: "RunJobFlow, AddInstanceGroups and AddJobFlowSteps have no idempotency token, yet the \
          SDKs retry them. When an answer is lost, the retry makes a second cluster, group or \
          step, and nobody knows of the first.",
    advice: "Turn retries off for these calls. After a network error, look for what you asked \
             for, by tag or name, before you ask again.",
    find,
};

fn find<'a>(evidence: &Evidence<'a>) -> Vec<Violation<'a>> {
    let mut violations = Vec::new();
    for (index, first) in evidence.calls.iter().enumerate() {
        let answer_was_lost = first.call.succeeded() && !first.call.was_answered();
        if !answer_was_lost {
            continue;
        }
        let Some(&first_id) = first.created_ids().first() else {
            continue;
        };
        let later_calls = &evidence.calls[index + 1..];
        let Some(retry) = later_calls.iter().find(|later| is_retry_of(later, first)) else {
            continue;
        };

        let readings = evidence.readings_of(first_id);
        let had_found_it = readings.iter().any(|reading| reading.read.seq < retry.seq);
        let had_ended = evidence.state_at(first_id, retry.seq).is_some_and(is_gone);
        if had_found_it || had_ended {
            continue;
        }
        violations.push(Violation {
            message: format!(
                "the answer that named {first_id} was lost, and the client asked again and made {}",
                retry.created_ids().join(", ")
            ),
            calls: vec![*first, *retry],
        });
    }
    violations
}

/// Returns whether `later` succeeded in asking for the same thing as `first`. A retry may differ in
/// a timestamp or a tag, so the names decide.
fn is_retry_of(later: &ClientCall, first: &ClientCall) -> bool {
    let original = &first.call.request;
    let repeated = &later.call.request;
    later.is_successful(&first.call.operation)
        && original["Name"] == repeated["Name"]
        && original["JobFlowId"] == repeated["JobFlowId"]
        && names_in(&original["Steps"]) == names_in(&repeated["Steps"])
        && names_in(&original["InstanceGroups"]) == names_in(&repeated["InstanceGroups"])
}

fn names_in(list: &Value) -> Vec<&Value> {
    let items = list.as_array().into_iter().flatten();
    items.map(|item| &item["Name"]).collect()
}
