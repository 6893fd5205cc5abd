use super::{Check, Evidence, Made, Slip, evidence::is_gone};

pub(super) static CHECK: Check = Check {
    id: "duplicate-after-lost-response",
    why: "RunJobFlow, AddInstanceGroups and AddJobFlowSteps have no idempotency token, yet the SDKs retry them. When an \
          answer is lost, the retry makes a second cluster, group or step, and nobody knows of the first.",
    advice: "Turn retries off for these calls. After a network error, look for what you asked for, by tag or name, before you ask again.",
    find,
};

/// A retry may differ in a timestamp or a tag, so the names decide.
fn asks_the_same(first: &Made, second: &Made) -> bool {
    let (a, b) = (&first.call.request, &second.call.request);
    let names = |request: &serde_json::Value, list: &str| {
        request[list]
            .as_array()
            .into_iter()
            .flatten()
            .map(|it| it["Name"].clone())
            .collect::<Vec<_>>()
    };
    let same_names = a["Name"] == b["Name"]
        && a["JobFlowId"] == b["JobFlowId"]
        && ["Steps", "InstanceGroups"]
            .iter()
            .all(|list| names(a, list) == names(b, list));
    second.is(&first.call.operation) && same_names
}

fn find<'a>(evidence: &Evidence<'a>) -> Vec<Slip<'a>> {
    let lost = evidence
        .calls
        .iter()
        .enumerate()
        .filter(|(_, made)| made.call.succeeded() && !made.call.was_answered());
    let slips = lost.filter_map(|(at, first)| {
        let made_first = *first.created().first()?;
        let second = evidence.calls[at + 1..]
            .iter()
            .find(|second| asks_the_same(first, second))?;
        let had_found_it = evidence
            .shown(made_first)
            .iter()
            .any(|(read, _)| read.seq < second.seq);
        let still_there = !evidence
            .state_at(made_first, second.seq)
            .is_some_and(is_gone);
        let message = format!(
            "the answer that named {made_first} was lost, and the client asked again and made {}",
            second.created().join(", ")
        );
        (still_there && !had_found_it).then(|| (message, vec![*first, *second]))
    });
    slips.collect()
}
