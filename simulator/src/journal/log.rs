//! The journal as it is kept in memory. The oldest entries go when it is full.

use std::collections::{BTreeMap, VecDeque, vec_deque};

use super::stored::{Header, Record, StoredEntry};
use crate::id::AccountId;

/// At most this many entries with a `why` wait to be polled.
const MAX_UNPOLLED_WHYS: usize = 100;

/// Something that must see every entry, even those that the journal has no room to keep.
///
/// It is shown each entry once and in order, but as late as can be: when the entry is about to be
/// dropped, or when someone asks for the reader.
pub trait JournalReader: 'static {
    /// Takes the next entry.
    fn read(&mut self, entry: &StoredEntry);

    /// Forgets an account that has been reset or, given `None`, every account.
    fn forget(&mut self, account: Option<AccountId>);
}

/// This is the reader of a simulator that needs none.
impl JournalReader for () {
    fn read(&mut self, _: &StoredEntry) {}

    fn forget(&mut self, _: Option<AccountId>) {}
}

#[derive(Default)]
struct AccountCounters {
    next_seq: u64,
    dropped: u64,
}

/// The entries of every account. A method that takes `Option<AccountId>` applies to all of them
/// when it is given `None`.
pub(crate) struct Log<R: ?Sized = dyn JournalReader> {
    /// The oldest entry is first.
    entries: VecDeque<StoredEntry>,
    counters: BTreeMap<AccountId, AccountCounters>,
    bytes: usize,
    max_bytes: usize,
    next_position: u64,
    /// Every entry before this position has been dropped.
    first_kept: u64,
    /// The reader has been shown every entry before this position.
    first_unread: u64,
    /// Copies of the entries with a `why` that nobody has polled yet.
    unpolled_whys: Vec<StoredEntry>,
    reader: R,
}

impl<R: JournalReader + ?Sized> Log<R> {
    pub(crate) fn new(max_bytes: usize, reader: R) -> Self
    where
        R: Sized,
    {
        Self {
            entries: VecDeque::new(),
            counters: BTreeMap::new(),
            bytes: 0,
            max_bytes,
            next_position: 0,
            first_kept: 0,
            reader,
            first_unread: 0,
            unpolled_whys: Vec::new(),
        }
    }

    pub(crate) fn push(&mut self, header: Header, record: Record) {
        let counters = self.counters.entry(header.account).or_default();
        let entry = StoredEntry {
            position: self.next_position,
            seq: counters.next_seq,
            header,
            record,
        };
        counters.next_seq += 1;
        self.next_position += 1;
        self.bytes += entry.estimated_bytes();
        if entry.has_why() && self.unpolled_whys.len() < MAX_UNPOLLED_WHYS {
            self.unpolled_whys.push(entry.clone());
        }
        self.entries.push_back(entry);
    }

    pub(crate) fn take_unpolled_whys(&mut self) -> Vec<StoredEntry> {
        std::mem::take(&mut self.unpolled_whys)
    }

    pub(crate) fn drop_oldest_if_full(&mut self) {
        while self.bytes > self.max_bytes
            && let Some(oldest) = self.entries.pop_front()
        {
            if oldest.position >= self.first_unread {
                self.reader.read(&oldest);
            }
            self.first_kept = oldest.position + 1;
            self.bytes -= oldest.estimated_bytes();
            let counters = self.counters.entry(oldest.header.account).or_default();
            counters.dropped += 1;
        }
    }

    pub(crate) fn forget(&mut self, account: Option<AccountId>) {
        self.entries
            .retain(|entry| !selects(account, entry.header.account));
        self.counters.retain(|&id, _| !selects(account, id));
        self.bytes = self.entries.iter().map(StoredEntry::estimated_bytes).sum();
        self.reader.forget(account);
    }

    pub(crate) fn entries(&self, account: Option<AccountId>) -> impl Iterator<Item = &StoredEntry> {
        let entries = self.entries.iter();
        entries.filter(move |entry| selects(account, entry.header.account))
    }

    /// Returns the entries from a position on, or `None` if any of them has been dropped.
    pub(crate) fn entries_from(&self, position: u64) -> Option<vec_deque::Iter<'_, StoredEntry>> {
        if position < self.first_kept {
            return None;
        }
        Some(self.entries.range(self.index_of(position)..))
    }

    fn index_of(&self, position: u64) -> usize {
        self.entries
            .partition_point(|entry| entry.position < position)
    }

    /// Returns how many entries have been dropped because the journal was full.
    pub(crate) fn dropped(&self, account: Option<AccountId>) -> u64 {
        self.counters
            .iter()
            .filter(|&(&id, _)| selects(account, id))
            .map(|(_, counters)| counters.dropped)
            .sum()
    }

    pub(crate) fn next_position(&self) -> u64 {
        self.next_position
    }

    /// Returns the reader, once it has been shown every entry.
    pub(crate) fn reader(&mut self) -> &mut R {
        for entry in self.entries.range(self.index_of(self.first_unread)..) {
            self.reader.read(entry);
        }
        self.first_unread = self.next_position;
        &mut self.reader
    }
}

fn selects(selection: Option<AccountId>, account: AccountId) -> bool {
    selection.is_none_or(|selected| selected == account)
}
