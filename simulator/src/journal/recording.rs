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
}

impl Recording {
    pub(crate) fn new(mut head: Journal, entries: Vec<StoredEntry>) -> Self {
        let times = entries.iter().map(|entry| entry.header.time);
        head.end = times.fold(head.end, Time::max);
        Self { head, entries }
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
