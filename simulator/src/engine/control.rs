//! What a test can do to a simulator.

use std::{collections::BTreeSet, time::Duration};

use emr_sim_document::{Mistake, Span};

use super::{
    Simulator,
    account::{ActiveWorld, EventResult},
    unused,
};
use crate::{
    id::AccountId,
    journal::{ControlUse, Header, JournalReader, Record},
    limits::{KEPT_BYTES_LIMIT, MAX_UNUSED_KEPT, MAX_WAITING, ResourceCounts, size},
    world::{Event, EventMoment, Fault, World, past_limit},
};

/// Something that a test asks for. If it names no account, the first three apply to every account,
/// and the next three to the default one.
pub enum Control {
    /// Moves time forward, under any clock. While a program shares it, every account moves.
    Advance(Duration),
    /// Forgets an account's resources, journal, own world and own time. When every account is
    /// reset, the world's timed events count from now.
    Reset,
    /// Replaces the world. Its faults and events take the place of those that were waiting.
    SetWorld(Box<World>),
    /// Arms a fault for later calls.
    AddFault(Fault),
    /// Causes an event now, or arms it if it has `at` or `before`. An immediate event is refused if
    /// no live cluster matches it.
    AddEvent(Event),
    /// Drops every fault and event that is waiting, and the world's `launches`.
    Calm,
    /// Adds a fault in every account, and in each that is made before the next world is set.
    AddFaultEverywhere(Fault),
    /// Does the same with an event.
    AddEventEverywhere(Event),
}

impl<R: JournalReader> Simulator<R> {
    /// Does what a test asks for. A control that is refused changes nothing.
    pub fn control(&mut self, account: Option<AccountId>, control: Control) -> Result<(), Mistake> {
        let id = account.unwrap_or(self.default_account);
        match control {
            Control::Reset => self.reset(account),
            _ if account.is_some() && !self.has_room_for(id) => {
                return Err(past_limit("10,000 accounts; reset one"));
            }
            Control::Advance(by) if account.is_some() && !self.time.is_shared() => {
                self.with_account(id, |account, _, _| {
                    account.advanced = account.advanced.saturating_add(by);
                });
            }
            Control::Advance(by) => self.time.base = self.time.base + by,
            Control::SetWorld(world) => self.set_world(account, *world)?,
            Control::AddFault(fault) => self.add_fault(id, &fault)?,
            Control::AddFaultEverywhere(fault) => self.add_fault_everywhere(&fault)?,
            Control::AddEventEverywhere(event) => self.add_event_everywhere(&event)?,
            Control::AddEvent(event) => self.add_event(id, event)?,
            Control::Calm => self.with_account(id, |account, log, now| {
                log.push(
                    Header::of_account(id, now),
                    Record::Control(ControlUse::Calm),
                );
                account.drop_faults_and_events(now);
            }),
        }
        Ok(())
    }

    fn reset(&mut self, account: Option<AccountId>) {
        for id in self.existing_accounts(account) {
            self.agenda.set(id, None);
            if let Some(removed) = self.accounts.remove(&id) {
                self.counts
                    .replace(removed.counts(), ResourceCounts::default());
            }
        }
        self.log.forget(account);
        self.workflows.forget_failures(account);
        if account.is_none() {
            self.common_world.since = self.time.now();
            self.first_world = self.common_world.clone();
            self.common_troubles.clear();
        }
    }

    fn set_world(&mut self, account: Option<AccountId>, world: World) -> Result<(), Mistake> {
        world.check_values()?;
        let existing = world.try_clusters()?;
        let active = ActiveWorld::new(world, existing, self.time.now());
        let ids = match account {
            Some(id) => vec![id],
            None => self.existing_accounts(None),
        };
        let mut counts = self.counts;
        for id in &ids {
            let old_bytes = self.accounts.get(id).map_or(0, |old| old.active.bytes);
            let mut growth = existing;
            growth.kept_bytes += active.bytes.saturating_sub(old_bytes);
            counts = counts.plus(growth).map_err(past_limit)?;
        }
        let unused_by_all = BTreeSet::from_iter(self.history(account).unused_so_far());
        for id in ids {
            self.with_account(id, |account, log, now| {
                log.push(Header::of_account(id, now), active.record());
                let mut unused = unused::unused_in(account);
                unused.retain(|part| unused_by_all.contains(part));
                account.unused_in_earlier_worlds.extend(unused);
                account.unused_in_earlier_worlds.truncate(MAX_UNUSED_KEPT);
                account.set_world(active.clone(), now);
            });
        }
        if account.is_none() {
            self.common_world = active;
            self.common_troubles.clear();
            if self.accounts.is_empty() {
                self.first_world = self.common_world.clone();
            }
        }
        self.await_buckets(account);
        Ok(())
    }

    pub(super) fn add_fault(&mut self, id: AccountId, fault: &Fault) -> Result<(), Mistake> {
        let parsed = fault.parse()?;
        self.make_room_to_wait(id, size::of(fault))?;
        self.with_account(id, |account, _, _| account.faults.add(parsed));
        Ok(())
    }

    pub(super) fn add_event(
        &mut self,
        account: AccountId,
        mut event: Event,
    ) -> Result<(), Mistake> {
        let mut parsed = event.parse()?;
        // The world's clusters may be waiting for a first call to show their region. They live
        // through their past only then, and will meet an event that has a time.
        if parsed.moment == EventMoment::Now
            && self.with_account(account, |account, _, _| account.awaits_target_of(&event))
        {
            event.at = Some(Span::seconds(0));
            parsed = event.parse()?;
        }
        if parsed.moment != EventMoment::Now || parsed.lasts() {
            self.make_room_to_wait(account, size::of(&event))?;
        }
        let result = self.with_account(account, |account, log, now| {
            let result = account.add_event(parsed, now, now);
            if result != EventResult::Missed {
                let event = Box::new(event);
                let record = Record::Control(ControlUse::AddEvent { event });
                log.push(Header::of_account(account.id, now), record);
            }
            result
        });
        if result == EventResult::Missed {
            let message =
                format!("account {account} has no live cluster that this event could reach");
            return Err(Mistake::new("event", message));
        }
        Ok(())
    }

    /// Counts a fault or an event that an account is to keep, or refuses it.
    fn make_room_to_wait(&mut self, id: AccountId, bytes: usize) -> Result<(), Mistake> {
        if !self.counts.has_room_for_bytes(bytes) {
            return Err(past_limit(KEPT_BYTES_LIMIT));
        }
        self.with_account(id, |account, _, _| {
            if account.count_waiting() >= MAX_WAITING {
                let limit =
                    "10,000 waiting faults and events in an account; a new world drops them";
                return Err(past_limit(limit));
            }
            account.added_bytes += bytes;
            Ok(())
        })
    }
}
