//! The ways to read what has happened, and what lies ahead.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Simulator, account::Account, unused};
use crate::{
    id::AccountId,
    journal::{
        Change, DeliveredEvents, Header, Journal, JournalReader, Record, Recording, StoredEntry,
    },
    region::Region,
    time::Time,
    world::Unused,
};

/// What has happened in one account, or in all.
pub struct History<'a, R> {
    simulator: &'a mut Simulator<R>,
    account: Option<AccountId>,
}

impl<R: JournalReader> Simulator<R> {
    /// Brings an account up to its present or, given `None`, every account.
    pub fn history(&mut self, account: Option<AccountId>) -> History<'_, R> {
        for id in self.existing_accounts(account) {
            self.catch_up(id);
        }
        History {
            simulator: self,
            account,
        }
    }
}

impl<R: JournalReader> History<'_, R> {
    fn accounts(&self) -> impl Iterator<Item = &Account> {
        let ids = self.simulator.existing_accounts(self.account);
        ids.into_iter().map(|id| &self.simulator.accounts[&id])
    }

    fn regions(&self) -> impl Iterator<Item = &Region> {
        self.accounts().flat_map(|account| account.regions.values())
    }

    /// Returns the journal, and the clusters as they are now.
    pub fn recording(&self) -> Recording {
        let entries = self.simulator.log.entries(self.account);
        let mut recording = Recording::new(self.head(), entries.cloned().collect());
        for region in self.regions() {
            let now = self.simulator.now(region.scope.account);
            recording.clusters.extend(region.overview(now));
            recording.events.extend(region.sent_events());
        }
        recording
    }

    /// Returns the journal with no entries. What is left says what lies ahead.
    pub fn head(&self) -> Journal {
        let mut foreseen = Vec::new();
        let mut endless = BTreeMap::new();
        let mut undecided = Vec::new();
        for account in self.accounts() {
            for region in account.regions.values() {
                let forecast = region.forecast(&account.active.world);
                foreseen.extend(forecast.failures.iter().map(Change::of));
                endless.extend(forecast.endless_clusters);
                undecided.extend(forecast.undecided_steps);
            }
        }
        let simulator = &*self.simulator;
        endless.retain(|id, _| !simulator.workflows.look_after(id));
        Journal {
            format: Journal::FORMAT,
            name: None,
            seed: simulator.seed,
            clock: simulator.time.clock.to_string(),
            start: simulator.start,
            end: self
                .account
                .map_or(simulator.time.now(), |id| simulator.now(id)),
            world: simulator.first_world.world.masked(),
            world_since: Some(simulator.first_world.since),
            dropped: simulator.log.dropped(self.account),
            entries: Vec::new(),
            foreseen,
            endless: Some(endless),
            undecided,
        }
    }

    /// Returns the latest time that an account or a cluster has reached.
    pub fn latest(&self) -> Time {
        let accounts = self
            .accounts()
            .map(|account| self.simulator.now(account.id));
        let clusters = self.regions().flat_map(|region| region.clusters.iter());
        let times = accounts.chain(clusters.map(|cluster| cluster.now()));
        times.fold(self.simulator.time.now(), Time::max)
    }

    /// Says where one of the simulator's own limits has made an account differ from AWS.
    pub fn limits_reached(&self) -> Vec<(AccountId, String)> {
        let mut all = Vec::new();
        for region in self.regions() {
            let sentences = region.limits_reached().into_iter();
            all.extend(sentences.map(|sentence| (region.scope.account, sentence)));
        }
        let overdue = self.simulator.workflows.overdue();
        all.extend(overdue.filter(|&(account, _)| self.covers(account)));
        all
    }

    fn covers(&self, account: AccountId) -> bool {
        self.account.is_none_or(|only| only == account)
    }

    /// Says how each workflow has failed that no client has read since.
    pub fn unseen_workflow_failures(&self) -> Vec<(AccountId, String)> {
        let failures = self.simulator.workflows.unseen_failures();
        failures
            .filter(|&(account, _)| self.covers(account))
            .map(|(account, failure)| (account, failure.to_owned()))
            .collect()
    }

    /// Returns each fault, event and entry of a world that has had no effect.
    pub fn unused(self) -> Vec<Unused> {
        // A world's faults and events wait in an account, so there must be one.
        let id = self.account.unwrap_or(self.simulator.default_account);
        self.simulator.apply(super::Input::Account(id));
        self.unused_so_far()
    }

    /// Does the same for the accounts that there are.
    pub(super) fn unused_so_far(&self) -> Vec<Unused> {
        unused::unused_in_all(self.accounts(), &self.simulator.common_troubles)
    }

    /// Returns the position that the next entry of any account will have.
    pub fn next_position(&self) -> u64 {
        self.simulator.log.next_position()
    }

    /// Returns every account's entries from a position on, or `None` if any has been dropped.
    pub fn entries_from(&self, position: u64) -> Option<impl Iterator<Item = &StoredEntry>> {
        self.simulator.log.entries_from(position)
    }

    /// Returns the EventBridge events that have been sent, oldest first. The journal notes the
    /// failures that they make known.
    pub fn read_eventbridge_events(self) -> Vec<Value> {
        let seed = self.simulator.seed;
        let mut events = Vec::new();
        for id in self.simulator.existing_accounts(self.account) {
            self.simulator.with_account(id, |account, log, now| {
                for region in account.regions.values_mut() {
                    let about = region.reporter.note_events_read();
                    if !about.is_empty() {
                        let by_rule = false;
                        let record = Record::DeliveredEvents(DeliveredEvents { about, by_rule });
                        log.push(Header::of_account(id, now), record);
                    }
                    let sent = region.reporter.events();
                    events.extend(
                        sent.map(|event| (event.time, event.envelope(&region.scope, seed))),
                    );
                }
            });
        }
        events.sort_by_key(|(time, _)| *time);
        events.into_iter().map(|(_, event)| event).collect()
    }
}
