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
    /// The clusters and steps that it has made and has never been shown, by id. Each has its list,
    /// and the number of the call that made it.
    unseen: HashMap<String, (List, u64)>,
}

/// An operation that lists, and the cluster that it is asked about.
type List = (String, Option<String>);

struct Page {
    read: CallRef,
    list: List,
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
            self.unseen.remove(&shown.id);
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
                list: (call.call.operation.clone(), call.cluster.map(str::to_owned)),
                items: call.shown().iter().map(to_item).collect(),
            });
        }
    }

    fn violations(&self, _: &Forecast) -> Vec<Violation> {
        let mut pages: Vec<&Page> = self.ignored.values().collect();
        let mut first_unseen = HashMap::new();
        for (list, seq) in self.unseen.values() {
            let first = first_unseen.entry(list).or_insert(seq);
            *first = seq.min(first);
        }
        // A client that never came to something of its own has stopped too soon.
        pages.retain(|page| {
            let made = first_unseen.get(&page.list);
            !page.has_match() || made.is_some_and(|&&made| made < page.read.seq)
        });
        pages.sort_by_key(|page| page.read.seq);
        let mut reported_lists = HashSet::new();
        let mut violations = Vec::new();
        for Page { read, list, .. } in pages {
            let operation = &read.operation;
            if reported_lists.insert(list) {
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
        let list = match call.call.operation.as_str() {
            "RunJobFlow" => Some(("ListClusters".to_owned(), None)),
            "AddJobFlowSteps" => Some(("ListSteps".to_owned(), call.cluster.map(str::to_owned))),
            _ => None,
        };
        for id in call.answer.created_ids() {
            self.made.insert(id.to_owned());
            if let Some(list) = &list {
                self.unseen.insert(id.to_owned(), (list.clone(), call.seq));
            }
        }
    }
}
