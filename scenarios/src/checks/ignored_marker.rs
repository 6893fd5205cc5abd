use std::collections::HashSet;

use super::{Check, Evidence, Slip};

pub(super) static CHECK: Check = Check {
    id: "ignored-marker",
    why: "Lists come 50 to a page. Code that reads one page works until the account grows, and then misses clusters, steps or instances.",
    advice: "Follow Marker or NextToken until it is absent, or use the SDK's paginator.",
    find,
};

fn marker(message: &serde_json::Value) -> Option<&str> {
    message["Marker"].as_str().or(message["NextToken"].as_str())
}

/// A client that gave MaxResults asked for no more than it got.
fn find<'a>(evidence: &Evidence<'a>) -> Vec<Slip<'a>> {
    let followed: HashSet<&str> = evidence
        .calls
        .iter()
        .filter_map(|made| marker(&made.call.request))
        .collect();
    let mut reported = HashSet::new();
    let ignored = evidence.calls.iter().filter(|made| {
        made.call.was_answered()
            && made.call.request["MaxResults"].is_null()
            && marker(&made.call.response).is_some_and(|next| !followed.contains(next))
            && reported.insert((&made.call.operation, made.cluster))
    });
    ignored
        .map(|&made| {
            (
                format!(
                    "{} had another page, which the client never asked for",
                    made.call.operation
                ),
                vec![made],
            )
        })
        .collect()
}
