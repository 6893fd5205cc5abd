//! When each of many things next needs attention, so that nobody has to look at them all.

use std::collections::{BTreeMap, BTreeSet};

use crate::time::Time;

/// Each key has at most one time.
pub(crate) struct Agenda<Key> {
    by_key: BTreeMap<Key, Time>,
    by_time: BTreeSet<(Time, Key)>,
}

impl<Key> Default for Agenda<Key> {
    fn default() -> Self {
        Self {
            by_key: BTreeMap::new(),
            by_time: BTreeSet::new(),
        }
    }
}

impl<Key: Copy + Ord> Agenda<Key> {
    /// Moves a key to another time or, given `None`, takes it off the agenda.
    pub(crate) fn set(&mut self, key: Key, time: Option<Time>) {
        if let Some(old) = self.by_key.remove(&key) {
            self.by_time.remove(&(old, key));
        }
        if let Some(time) = time {
            self.by_key.insert(key, time);
            self.by_time.insert((time, key));
        }
    }

    pub(crate) fn first_time(&self) -> Option<Time> {
        self.by_time.first().map(|&(time, _)| time)
    }

    /// Returns the keys whose time has come by `now`, in their own order.
    pub(crate) fn due_by(&self, now: Time) -> BTreeSet<Key> {
        let due = self.by_time.iter().take_while(|&&(time, _)| time <= now);
        due.map(|&(_, key)| key).collect()
    }
}
