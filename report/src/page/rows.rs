//! Sorts a journal into rows: one for each cluster, and one for the rest of each account.

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use emr_sim_simulator::{
    AccountId, Time, is_name_of_read,
    journal::{
        Call, Change, ClusterOverview, ControlUse, Entry, EntryKind, NodeCount, Recording,
        StoredEntry,
    },
};
use serde_json::Value;

use crate::checks::Finding;

/// A run shows at most this many marks and states. The oldest are left out.
const MAX_ITEMS: usize = 100_000;

/// A client may poll this many things in turn, and still have its repeated reads folded.
const MAX_POLLS_IN_TURN: usize = 8;

/// A cluster with its parts, or what happened in an account and concerns no cluster.
pub(super) struct Row<'a> {
    pub(super) account: AccountId,
    pub(super) region: Option<String>,
    /// The first lane of a cluster's row is the cluster's own.
    pub(super) lanes: Vec<Lane>,
    pub(super) items: Vec<Item<'a>>,
    /// The row's present. Under the `auto` clock, each cluster has its own.
    pub(super) now: Time,
    overview: Option<&'a ClusterOverview>,
    /// The index of each lane, by its kind and id.
    lane_indices: HashMap<(String, String), usize>,
    /// How far the cluster's time was ahead of the account's at its latest call.
    lead: Duration,
}

/// Something that has states: a cluster, or one of its parts.
pub(super) struct Lane {
    pub(super) kind: String,
    pub(super) id: String,
    pub(super) name: Option<String>,
    /// `MASTER`, `CORE` or `TASK`, for a group, a fleet or a group's policy.
    pub(super) role: Option<&'static str>,
}

/// An entry in its place on a row.
#[derive(Clone)]
pub(super) struct Item<'a> {
    pub(super) stored: &'a StoredEntry,
    pub(super) time: Time,
    /// The lane of a state. Every other item is a mark, or a count of nodes.
    pub(super) lane: Option<usize>,
    /// This is false for a present state whose entry the journal no longer has.
    pub(super) is_in_journal: bool,
    /// How many more times the same read got the same answer, and when it last did.
    pub(super) repeats: Option<(u32, Time)>,
    /// Only a read into which later ones may be folded has this.
    read: Option<Read>,
}

/// What two reads with the same bodies must also have in common to be one mark.
#[derive(Clone, PartialEq)]
struct Read {
    status: u16,
    workflow: Option<String>,
}

/// The rows of a run.
pub(super) struct Rows<'a> {
    pub(super) rows: Vec<Row<'a>>,
    /// How many of the oldest items there was no room for.
    pub(super) left_out: usize,
    /// The index of the row of each cluster and of each of its parts, by account and id.
    owners: HashMap<(AccountId, String), usize>,
    account_rows: HashMap<AccountId, usize>,
}

impl<'a> Rows<'a> {
    pub(super) fn new(recording: &'a Recording, findings: &[Finding]) -> Self {
        let mut rows = Self {
            rows: Vec::new(),
            left_out: 0,
            owners: HashMap::new(),
            account_rows: HashMap::new(),
        };
        let mut cited = HashSet::new();
        for finding in findings {
            cited.extend(finding.calls.iter().map(|(seq, _)| (finding.account, *seq)));
        }

        let mut overviews: Vec<&ClusterOverview> = recording.clusters.iter().collect();
        overviews.sort_by_key(|overview| overview.created);
        for overview in overviews {
            rows.add_cluster(overview);
        }
        for stored in &recording.entries {
            if !stored.is_about_an_instance() {
                rows.add_entry(stored, &cited);
            }
        }
        rows.leave_out_oldest();
        for row in &mut rows.rows {
            row.leave_out_steady_count();
            row.add_present_states();
            row.items.sort_by_key(|item| item.time);
        }
        rows
    }

    /// Gives a cluster its row and its lanes, whatever the journal still says of it.
    fn add_cluster(&mut self, overview: &'a ClusterOverview) {
        for state in &overview.states {
            let entry = state.without_bodies();
            let index = self.row_of(&entry);
            self.rows[index].overview = Some(overview);
            self.rows[index].now = overview.now;
            if let EntryKind::Change(change) = &entry.kind {
                self.lane_of(index, change);
            }
        }
    }

    fn add_entry(&mut self, stored: &'a StoredEntry, cited: &HashSet<(AccountId, u64)>) {
        let entry = stored.without_bodies();
        let mut item = Item::new(stored, entry.time);
        match &entry.kind {
            EntryKind::Call(call) => {
                let is_cited = cited.contains(&(entry.account, entry.seq));
                let name = call.operation.rsplit(':').next().unwrap_or_default();
                if is_name_of_read(name) && call.fault.is_none() && !is_cited {
                    item.read = Some(Read {
                        status: call.status,
                        workflow: call.workflow.clone(),
                    });
                }
                return self.add_call(&entry, call, &item);
            }
            // An immediate event has an entry of its own, on the cluster that it reached.
            EntryKind::Control(ControlUse::AddEvent { event })
                if event.at.is_none() && event.before.is_none() =>
            {
                return;
            }
            _ => {}
        }
        let index = self.row_of(&entry);
        if let EntryKind::Change(change) = &entry.kind {
            item.lane = Some(self.lane_of(index, change));
        }
        self.rows[index].push(item);
    }

    /// Puts a mark on the row of each cluster that a call is about, at that cluster's own time.
    fn add_call(&mut self, entry: &Entry, call: &Call, item: &Item<'a>) {
        let account_time = call.account_time.unwrap_or(entry.time);
        // The journal names one cluster at most, and none if the call was stopped early.
        let mut indices = Vec::new();
        if entry.cluster.is_none() || call.is_write() {
            indices = self.rows_named_in(item.stored, entry.account);
        }
        if entry.cluster.is_some() || indices.is_empty() {
            let index = self.row_of(entry);
            self.rows[index].lead = entry.time.since(account_time);
            indices.push(index);
        }
        indices.sort_unstable();
        indices.dedup();

        for index in indices {
            let row = &mut self.rows[index];
            let mut time = account_time + row.lead;
            if let Some(last) = row.items.last() {
                time = time.max(last.time);
            }
            row.push(Item {
                time,
                ..item.clone()
            });
        }
    }

    /// Returns the rows of the clusters that a request names, or whose parts it names.
    fn rows_named_in(&self, call: &StoredEntry, account: AccountId) -> Vec<usize> {
        let (request, _response) = call.raw_bodies();
        let request: Value = serde_json::from_slice(request).unwrap_or_default();
        let mut ids = Vec::new();
        collect_ids(&request, "", &mut ids);
        ids.into_iter()
            .filter_map(|id| self.owners.get(&(account, id.to_owned())).copied())
            .collect()
    }

    /// Returns the index of the row that an entry belongs to, and adds the row if it is new.
    fn row_of(&mut self, entry: &Entry) -> usize {
        let next = self.rows.len();
        let index = match &entry.cluster {
            Some(id) => self
                .owners
                .entry((entry.account, id.clone()))
                .or_insert(next),
            None => self.account_rows.entry(entry.account).or_insert(next),
        };
        if *index == next {
            self.rows.push(Row::new(entry));
        }
        *index
    }

    /// Returns the index of the lane that a change belongs to, and adds the lane if it is new.
    fn lane_of(&mut self, row_index: usize, change: &Change) -> usize {
        let row = &mut self.rows[row_index];
        let index = row.lane_index(&change.resource, &change.id);
        let lane = &mut row.lanes[index];
        if change.name.is_some() {
            lane.name.clone_from(&change.name);
        }
        let owner = self.owners.entry((row.account, change.id.clone()));
        owner.or_insert(row_index);
        index
    }

    fn leave_out_oldest(&mut self) {
        let items = self.rows.iter().flat_map(|row| &row.items);
        let mut positions: Vec<u64> = items.map(|item| item.stored.position()).collect();
        if positions.len() <= MAX_ITEMS {
            return;
        }
        positions.sort_unstable();
        let first_kept = positions[positions.len() - MAX_ITEMS];
        self.left_out = positions.partition_point(|&position| position < first_kept);
        for row in &mut self.rows {
            row.items
                .retain(|item| item.stored.position() >= first_kept);
        }
    }
}

/// Gathers the texts of the members whose names say that they are ids or ARNs.
fn collect_ids<'a>(value: &'a Value, member: &str, ids: &mut Vec<&'a str>) {
    match value {
        Value::Object(members) => {
            for (name, value) in members {
                collect_ids(value, name, ids);
            }
        }
        Value::Array(values) => {
            for value in values {
                collect_ids(value, member, ids);
            }
        }
        Value::String(text) if ["Id", "Ids", "Arn"].iter().any(|end| member.ends_with(end)) => {
            ids.extend(text.rsplit('/').next());
        }
        _ => {}
    }
}

impl<'a> Row<'a> {
    fn new(entry: &Entry) -> Self {
        let mut row = Self {
            account: entry.account,
            region: None,
            lanes: Vec::new(),
            items: Vec::new(),
            now: entry.time,
            overview: None,
            lane_indices: HashMap::new(),
            lead: Duration::ZERO,
        };
        if let Some(id) = &entry.cluster {
            row.region.clone_from(&entry.region);
            row.lane_index("cluster", id);
        }
        row
    }

    /// Returns the cluster's own lane, or `None` on an account's row.
    pub(super) fn cluster(&self) -> Option<&Lane> {
        self.lanes.first().filter(|lane| lane.kind == "cluster")
    }

    fn lane_index(&mut self, kind: &str, id: &str) -> usize {
        let next = self.lanes.len();
        let key = (kind.to_owned(), id.to_owned());
        let index = *self.lane_indices.entry(key).or_insert(next);
        if index == next {
            let mut roles = self.overview.iter().flat_map(|overview| &overview.roles);
            self.lanes.push(Lane {
                kind: kind.to_owned(),
                id: id.to_owned(),
                name: None,
                role: roles.find(|(set, _)| set == id).map(|(_, role)| *role),
            });
        }
        index
    }

    /// Adds an item, or counts it as a repeat of a read that nothing but reads has followed.
    fn push(&mut self, item: Item<'a>) {
        self.now = self.now.max(item.time);
        let latest = self.items.iter_mut().rev().take(MAX_POLLS_IN_TURN);
        let mut reads = latest.take_while(|earlier| earlier.read.is_some());
        match reads.find(|earlier| item.repeats_read(earlier)) {
            Some(earlier) => {
                let count = earlier.repeats.map_or(0, |(count, _)| count);
                earlier.repeats = Some((count + 1, item.time));
            }
            None => self.items.push(item),
        }
    }

    /// A cluster whose nodes only came with its launch and went with its end needs no chart.
    fn leave_out_steady_count(&mut self) {
        let counts = self
            .items
            .iter()
            .filter_map(|item| item.stored.node_count());
        let with_nodes = counts.filter(|&count| count != NodeCount::default());
        if with_nodes.count() < 2 {
            self.items.retain(|item| item.stored.node_count().is_none());
        }
    }

    /// Gives each lane that has no state left the state that it is in now.
    fn add_present_states(&mut self) {
        let Some(overview) = self.overview else {
            return;
        };
        let filled: HashSet<usize> = self.items.iter().filter_map(|item| item.lane).collect();
        let mut items = Vec::new();
        // The first lanes were made from these states, in this order.
        for (lane, state) in overview.states.iter().enumerate() {
            if !filled.contains(&lane) {
                items.push(Item {
                    lane: Some(lane),
                    is_in_journal: false,
                    ..Item::new(state, state.without_bodies().time)
                });
            }
        }
        self.items.splice(..0, items);
    }
}

impl<'a> Item<'a> {
    fn new(stored: &'a StoredEntry, time: Time) -> Self {
        Self {
            stored,
            time,
            lane: None,
            is_in_journal: true,
            repeats: None,
            read: None,
        }
    }

    fn repeats_read(&self, earlier: &Self) -> bool {
        self.read == earlier.read
            && self.stored.operation() == earlier.stored.operation()
            && self.stored.raw_bodies() == earlier.stored.raw_bodies()
    }
}
