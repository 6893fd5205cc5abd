//! Finds a list of which the client read only the first pages.

use std::collections::HashSet;

use serde_json::Value;

use super::{Check, Violation, evidence::Evidence};

pub(super) static CHECK: Check = Check {
    id: "ignored-marker",
    why: "Lists come 50 to a page. Code that reads one page works until the account grows, and \
          then misses clusters, steps or instances.",
    advice: "Follow Marker or NextToken until it is absent, or use the SDK's paginator.",
    find,
};

fn find<'a>(evidence: &Evidence<'a>) -> Vec<Violation<'a>> {
    let followed_markers: HashSet<&str> = evidence
        .calls
        .iter()
        .filter_map(|client_call| marker_in(&client_call.call.request))
        .collect();

    let mut reported = HashSet::new();
    let mut violations = Vec::new();
    for &client_call in &evidence.calls {
        let call = client_call.call;
        // A client that gave MaxResults asked for no more than it got.
        if !call.was_answered() || !call.request["MaxResults"].is_null() {
            continue;
        }
        let Some(marker) = marker_in(&call.response) else {
            continue;
        };
        if followed_markers.contains(marker) {
            continue;
        }
        let is_first_report = reported.insert((&call.operation, client_call.cluster));
        if is_first_report {
            violations.push(Violation {
                message: format!(
                    "{} had another page, which the client never asked for",
                    call.operation
                ),
                calls: vec![client_call],
            });
        }
    }
    violations
}

/// Returns the marker in a request or a response.
fn marker_in(body: &Value) -> Option<&str> {
    body["Marker"].as_str().or(body["NextToken"].as_str())
}
