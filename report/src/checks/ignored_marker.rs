//! Finds a list of which the client read only the first pages.
//!
//! A search may stop at its match. A page holds a match if it shows something that the client has
//! made, or if the client then singles one of its items out.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;

use super::{
    Check, Violation, Watcher,
    answer::Shown,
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
    /// The ids of what the client has made.
    made: HashSet<String>,
    /// The cluster of each step that the client has made and has never been shown, by the step's id.
    unseen_steps: HashMap<String, String>,
}

struct Page {
    read: CallRef,
    cluster: Option<String>,
    items: Vec<Item>,
}

struct Item {
    id: String,
    is_own: bool,
    /// Whether a later request has named it.
    was_named: bool,
    /// Whether a later write has.
    was_written: bool,
}

impl Page {
    fn has_match(&self) -> bool {
        let count = |test: fn(&Item) -> bool| self.items.iter().filter(|item| test(item)).count();
        let named = count(|item| item.was_named);
        // A client that goes through a whole page, or changes several of its items, wants them all.
        let is_one_singled_out = match count(|item| item.was_written) {
            0 => named == 1 || (1..self.items.len()).contains(&named),
            written => written == 1,
        };
        is_one_singled_out || count(|item| item.is_own) > 0
    }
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
        self.note_what_is_named(call);
        if call.is_write {
            self.note_what_is_made(call);
            return;
        }
        for shown in call.shown() {
            self.unseen_steps.remove(&shown.id);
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
            let to_item = |shown: &Shown| Item {
                id: shown.id.clone(),
                is_own: self.made.contains(&shown.id),
                was_named: false,
                was_written: false,
            };
            self.ignored.entry(marker.clone()).or_insert_with(|| Page {
                read: call.reference(),
                cluster: call.cluster.map(str::to_owned),
                items: call.shown().iter().map(to_item).collect(),
            });
        }
    }

    fn violations(&self, _: &Forecast) -> Vec<Violation> {
        let mut pages: Vec<&Page> = self.ignored.values().collect();
        pages.retain(|page| !page.has_match() || self.has_missed_own_step(page));
        pages.sort_by_key(|page| page.read.seq);
        let mut reported_lists = HashSet::new();
        let mut violations = Vec::new();
        for Page { read, cluster, .. } in pages {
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
        self.followed.len() + self.ignored.len() + self.made.len()
    }
}

impl Markers {
    fn note_what_is_named(&mut self, call: &ClientCall) {
        if self.ignored.is_empty() {
            return;
        }
        let texts = call.texts();
        for item in self.ignored.values_mut().flat_map(|page| &mut page.items) {
            if texts.contains(&item.id) {
                item.was_named = true;
                item.was_written |= call.is_write;
            }
        }
    }

    fn note_what_is_made(&mut self, call: &ClientCall) {
        for id in call.answer.created_ids() {
            self.made.insert(id.to_owned());
            if let Some(cluster) = call.cluster
                && call.is_successful("AddJobFlowSteps")
            {
                self.unseen_steps.insert(id.to_owned(), cluster.to_owned());
            }
        }
    }

    /// Returns whether this is a page of steps, and the client never came to one of its own.
    fn has_missed_own_step(&self, page: &Page) -> bool {
        let mut clusters = self.unseen_steps.values();
        page.read.operation == "ListSteps" && clusters.any(|id| page.cluster.as_ref() == Some(id))
    }
}
