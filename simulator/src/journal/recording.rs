//! A journal whose entries are turned into JSON one at a time.
//!
//! A [`Journal`] takes ten times the memory of the bytes that it was made from, so reports are
//! written from this instead.

use serde::{Serialize, Serializer, ser::SerializeMap};
use serde_json::json;

use super::{Journal, stored::StoredEntry};
use crate::time::Time;

/// What a journal held at one moment.
#[derive(Debug, Clone)]
pub struct Recording {
    /// The journal, but with no entries.
    pub head: Journal,
    /// The entries, oldest first.
    pub entries: Vec<StoredEntry>,
    /// Every cluster as it then was, whatever the journal had dropped.
    pub clusters: Vec<ClusterOverview>,
    /// The EventBridge events that had been sent.
    pub events: Vec<SentEvent>,
}

/// A cluster at one moment.
#[derive(Debug, Clone)]
pub struct ClusterOverview {
    /// When it was launched.
    pub created: Time,
    /// Its own time.
    pub now: Time,
    /// The state of the cluster, and then of each group, fleet and step. Each is told as a change
    /// that has the resource's name.
    pub states: Vec<StoredEntry>,
    /// The id and role of each group or fleet.
    pub roles: Vec<(String, &'static str)>,
}

/// An EventBridge event, and the change that it told of.
#[derive(Debug, Clone)]
pub struct SentEvent {
    /// The kind of resource that changed.
    pub resource: &'static str,
    /// That resource's id.
    pub id: String,
    /// The state that it entered.
    pub state: &'static str,
    /// When it did.
    pub time: Time,
    /// The event's `detail-type`.
    pub detail_type: &'static str,
    /// The event's `detail`, as JSON.
    pub detail: Box<str>,
}

impl Recording {
    pub(crate) fn new(mut head: Journal, entries: Vec<StoredEntry>) -> Self {
        let times = entries.iter().map(|entry| entry.header.time);
        head.end = times.fold(head.end, Time::max);
        Self {
            head,
            entries,
            clusters: Vec::new(),
            events: Vec::new(),
        }
    }

    /// Returns the entries that are calls.
    pub fn calls(&self) -> impl DoubleEndedIterator<Item = &StoredEntry> {
        let entries = self.entries.iter();
        entries.filter(|entry| entry.operation().is_some())
    }

    /// Returns the entries from one position up to another.
    pub fn between(&self, start: u64, end: u64) -> &[StoredEntry] {
        let index_of = |position| {
            self.entries
                .partition_point(|entry| entry.position < position)
        };
        &self.entries[index_of(start)..index_of(end)]
    }

    /// Returns the whole journal.
    pub fn to_journal(&self) -> Journal {
        Journal {
            entries: self.entries.iter().map(StoredEntry::to_entry).collect(),
            ..self.head.clone()
        }
    }
}

/// A recording is written just as its journal would be.
impl Serialize for Recording {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let head = json!(self.head);
        let mut members = serializer.serialize_map(None)?;
        for (name, value) in head.as_object().into_iter().flatten() {
            if name == "entries" {
                members.serialize_entry(name, &self.entries)?;
            } else {
                members.serialize_entry(name, value)?;
            }
        }
        members.end()
    }
}

impl Serialize for StoredEntry {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Serialize::serialize(&self.to_entry(), serializer)
    }
}
