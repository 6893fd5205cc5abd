//! The ways to read what has happened: the journal, whole or in part, and its reader.

use std::{any::Any, collections::BTreeMap};

use super::Simulator;
use crate::{
    id::AccountId,
    journal::{Change, Journal, Reader, Recording, StoredEntry},
};

impl Simulator {
    /// Returns what has happened so far in an account.
    pub fn journal(&mut self, account: Option<AccountId>) -> Journal {
        self.recording(account).to_journal()
    }

    /// Returns the journal in a form that takes little memory.
    #[doc(hidden)]
    pub fn recording(&mut self, account: Option<AccountId>) -> Recording {
        let head = self.journal_head(account);
        let mut recording = Recording::new(head, self.log.entries(account).cloned().collect());
        for id in self.existing_accounts(account) {
            for region in self.accounts[&id].regions.values() {
                recording.clusters.extend(region.overview(self.now(id)));
                recording.events.extend(region.sent_events());
            }
        }
        recording
    }

    /// Returns the journal with no entries. What is left says what lies ahead.
    #[doc(hidden)]
    pub fn journal_head(&mut self, account: Option<AccountId>) -> Journal {
        let mut foreseen = Vec::new();
        let mut endless = BTreeMap::new();
        let mut undecided = Vec::new();
        for id in self.existing_accounts(account) {
            self.with_account(id, |account, _, _| {
                for region in account.regions.values() {
                    let forecast = region.forecast(&account.active.world);
                    foreseen.extend(forecast.failures.iter().map(Change::of));
                    endless.extend(forecast.endless_clusters);
                    undecided.extend(forecast.undecided_steps);
                }
            });
        }
        Journal {
            format: Journal::FORMAT,
            name: None,
            seed: self.seed,
            clock: self.clock.to_string(),
            start: self.start,
            end: account.map_or(self.common_now(), |id| self.now(id)),
            world: self.first_world.world.masked(),
            world_since: Some(self.first_world.since),
            dropped: self.log.dropped(account),
            entries: Vec::new(),
            foreseen,
            endless: Some(endless),
            undecided,
        }
    }

    /// Says where one of the simulator's own limits has made an account differ from AWS.
    #[doc(hidden)]
    pub fn limits_reached(&self, account: Option<AccountId>) -> Vec<(AccountId, String)> {
        let mut all = Vec::new();
        for id in self.existing_accounts(account) {
            let regions = self.accounts[&id].regions.values();
            let sentences = regions.flat_map(|region| region.limits_reached());
            all.extend(sentences.map(|sentence| (id, sentence)));
        }
        all
    }

    /// Opens an account, brings every account up to its present, and returns the position that the
    /// next entry of the journal will have.
    #[doc(hidden)]
    pub fn journal_position(&mut self, account: AccountId) -> u64 {
        self.open_account(account);
        for id in self.existing_accounts(None) {
            self.open_account(id);
        }
        self.log.next_position()
    }

    /// Returns the journal's entries from a position on, or `None` if any has been dropped.
    #[doc(hidden)]
    pub fn entries_from(&self, position: u64) -> Option<impl Iterator<Item = &StoredEntry>> {
        self.log.entries_from(position)
    }

    /// Has every entry of the journal shown to `reader`.
    #[doc(hidden)]
    pub fn set_reader(&mut self, reader: impl Reader) {
        self.log.set_reader(Box::new(reader));
    }

    /// Returns the journal's reader, once it has been shown every entry, if it is of this type.
    #[doc(hidden)]
    pub fn reader<R: Reader>(&mut self) -> Option<&mut R> {
        let reader: &mut dyn Any = self.log.reader()?;
        reader.downcast_mut()
    }
}
