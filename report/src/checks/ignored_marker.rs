//! Finds a list of which the client read only the first pages.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;

use super::{
    Check, Violation, Watcher,
    call::{CallRef, ClientCall},
    evidence::{Evidence, Forecast},
};

pub(super) const CHECK: Check = Check {
    id: "ignored-marker",
    why: "Lists come 50 to a page. Code that reads one page works until the account grows, and \
          then misses clusters, steps or instances.",
    advice: "Follow Marker or NextToken until it is absent, or use the SDK's paginator.",
    depends_on_exit: true,
    start: || Box::new(Markers::default()),
};

#[derive(Default)]
struct Markers {
    /// The markers that the client has sent.
    followed: HashSet<String>,
    /// The first page that gave each of the other markers.
    ignored: HashMap<String, Page>,
}

struct Page {
    read: CallRef,
    cluster: Option<String>,
}

/// What a request says about pages.
#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Paging {
    #[serde(alias = "NextToken")]
    marker: Option<String>,
    max_results: Option<f64>,
}

impl Watcher for Markers {
    fn see_call(&mut self, call: &ClientCall, _: &Evidence) {
        if call.is_write {
            return;
        }
        let paging: Paging = call.request();
        if let Some(marker) = paging.marker {
            self.ignored.remove(&marker);
            self.followed.insert(marker);
        }
        // A client that gave MaxResults asked for no more than it got.
        if call.call.was_answered()
            && paging.max_results.is_none()
            && let Some(marker) = &call.answer.marker
            && !self.followed.contains(marker)
        {
            self.ignored.entry(marker.clone()).or_insert_with(|| Page {
                read: call.reference(),
                cluster: call.cluster.map(str::to_owned),
            });
        }
    }

    fn violations(&self, _: &Forecast) -> Vec<Violation> {
        let mut pages: Vec<&Page> = self.ignored.values().collect();
        pages.sort_by_key(|page| page.read.seq);
        let mut reported_lists = HashSet::new();
        let mut violations = Vec::new();
        for Page { read, cluster } in pages {
            let operation = &read.operation;
            if reported_lists.insert((operation, cluster)) {
                violations.push(Violation {
                    message: format!(
                        "{operation} had another page, which the client never asked for"
                    ),
                    calls: vec![read.clone()],
                });
            }
        }
        violations
    }

    fn size(&self) -> usize {
        self.followed.len() + self.ignored.len()
    }
}
