//! The simulator's state and its controls. The way of a request through it is in `pipeline`.

mod account;
mod config;
mod existing;
mod faults;
mod from_text;
mod lookups;
mod outside;
mod pipeline;
mod questions;
mod records;
mod unused;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use emr_sim_document::Mistake;

pub use self::config::Config;
pub(crate) use self::lookups::{Questions, S3Change};
use crate::{
    agenda::Agenda,
    clock::{Clock, WallClock},
    engine::account::{Account, ActiveWorld, EventResult, ShellSettings},
    id::AccountId,
    journal::{Control, Header, Log, Record},
    limits::{KEPT_BYTES_LIMIT, MAX_SCOPES, MAX_UNUSED_KEPT, MAX_WAITING, ResourceCounts, size},
    time::Time,
    world::{Event, EventMoment, Fault, World, past_limit},
};

/// A simulated EMR. It does no I/O and reads no clock, so the same calls give the same bytes.
///
/// [`Simulator::handle`] answers requests. The other methods are the controls of a test. A control
/// that takes `Option<AccountId>` applies to every account when it is given `None`.
pub struct Simulator {
    seed: u64,
    clock: Clock,
    start: Time,
    wall: WallClock,
    /// The time that all accounts share, less the wall clock's part in it.
    base_time: Time,
    /// The world that a new account gets.
    common_world: ActiveWorld,
    /// The world that the journal starts from. An account that gets another has an entry for it.
    first_world: ActiveWorld,
    accounts: BTreeMap<AccountId, Account>,
    /// When each account next has a timer or an output, while anyone takes outputs.
    agenda: Agenda<AccountId>,
    log: Log,
    /// Totals over every account, for the simulator's own limits.
    counts: ResourceCounts,
    default_account: AccountId,
    home_region: Option<String>,
    settings: ShellSettings,
}

/// Starting, and starting again.
impl Simulator {
    /// Makes a simulator with no accounts. An account comes into being when it is first used.
    pub fn new(config: Config) -> Self {
        // The world's mistakes are for whoever made it to report.
        let existing = config.world.try_clusters().unwrap_or_default();
        let world = ActiveWorld::new(config.world, existing, config.start);
        Self {
            seed: config.seed,
            clock: config.clock,
            start: config.start,
            wall: WallClock {
                elapsed: Duration::ZERO,
                is_followed: config.follow_wall_clock,
            },
            base_time: config.start,
            common_world: world.clone(),
            first_world: world,
            accounts: BTreeMap::new(),
            agenda: Agenda::default(),
            log: Log::new(config.journal_bytes),
            counts: ResourceCounts::default(),
            default_account: config.account,
            home_region: config.region,
            settings: ShellSettings::default(),
        }
    }

    pub(crate) fn default_account(&self) -> AccountId {
        self.default_account
    }

    /// Forgets an account's resources, journal, own world and own time.
    ///
    /// When every account is reset, the shared world's timed events count from now.
    pub fn reset(&mut self, account: Option<AccountId>) {
        for id in self.existing_accounts(account) {
            self.agenda.set(id, None);
            if let Some(removed) = self.accounts.remove(&id) {
                self.counts
                    .replace(removed.counts(), ResourceCounts::default());
            }
        }
        self.log.forget(account);
        if account.is_none() {
            self.common_world.since = self.common_now();
            self.first_world = self.common_world.clone();
        }
    }

    pub(crate) fn seed(&self) -> u64 {
        self.seed
    }
}

/// Time.
impl Simulator {
    /// Returns how simulated time moves.
    pub fn clock(&self) -> Clock {
        self.clock
    }

    /// Changes how time moves. It carries on from where it is.
    #[doc(hidden)]
    pub fn set_clock(&mut self, clock: Clock) {
        self.base_time = self.common_now() - self.wall.simulated(clock);
        self.clock = clock;
    }

    /// Tells the simulator how long it has been running by the wall clock.
    pub(crate) fn set_wall_time(&mut self, elapsed: Duration) {
        self.wall.elapsed = self.wall.elapsed.max(elapsed);
    }

    /// Sets whether time moves with the wall clock, and returns the old setting. Time carries on
    /// from where it is.
    pub(crate) fn follow_wall_clock(&mut self, is_followed: bool) -> bool {
        let now = self.common_now();
        let was_followed = std::mem::replace(&mut self.wall.is_followed, is_followed);
        self.base_time = now - self.wall.simulated(self.clock);
        was_followed
    }

    /// Returns the part of the time that only jumps move.
    pub(crate) fn base_time(&self) -> Time {
        self.base_time
    }

    /// Returns the time that all accounts have in common.
    pub(crate) fn common_now(&self) -> Time {
        self.base_time + self.wall.simulated(self.clock)
    }

    /// Returns an account's time. Under the `auto` and `instant` clocks, a cluster's own time may
    /// be ahead of it.
    pub fn now(&self, account: AccountId) -> Time {
        match self.accounts.get(&account) {
            Some(account) => self.common_now() + account.advanced,
            None => self.common_now(),
        }
    }

    /// Returns the latest time that any account or cluster has reached.
    #[doc(hidden)]
    pub fn latest(&self) -> Time {
        let mut latest = self.common_now();
        for account in self.accounts.values() {
            latest = latest.max(self.now(account.id));
            for cluster in account
                .regions
                .values()
                .flat_map(|region| region.clusters.iter())
            {
                latest = latest.max(cluster.now());
            }
        }
        latest
    }

    /// Moves an account's time forward, under any clock. The `shared` clock moves every account.
    pub fn advance(&mut self, account: Option<AccountId>, by: Duration) {
        match account {
            Some(id) if self.clock.has_time_for_each_account() => {
                self.with_account(id, |account, _, _| {
                    account.advanced = account.advanced.saturating_add(by);
                });
            }
            _ => self.base_time = self.base_time + by,
        }
    }

    /// Returns how long it is until the next thing happens in an account, if anything ever will.
    #[doc(hidden)]
    pub fn next_due(&mut self, account: AccountId) -> Option<Duration> {
        self.with_account(account, |account, _, now| {
            let regions = account.regions.values();
            let next = regions
                .filter_map(|region| region.clusters.next_due())
                .min()?;
            Some(next.time.since(now))
        })
    }
}

/// Making things go wrong.
impl Simulator {
    /// Gives an account a new world. Its faults and events take the place of those that were
    /// waiting.
    pub fn set_world(&mut self, account: Option<AccountId>, world: World) -> Result<(), Mistake> {
        world.check_values()?;
        let existing = world.try_clusters()?;
        let active = ActiveWorld::new(world, existing, self.common_now());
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
        for id in ids {
            self.with_account(id, |account, log, now| {
                log.push(Header::of_account(id, now), active.record());
                let unused = unused::unused_in(account);
                account.unused_in_earlier_worlds.extend(unused);
                account.unused_in_earlier_worlds.truncate(MAX_UNUSED_KEPT);
                account.set_world(active.clone(), now);
            });
        }
        if account.is_none() {
            self.common_world = active;
            if self.accounts.is_empty() {
                self.first_world = self.common_world.clone();
            }
        }
        Ok(())
    }

    /// Arms a fault for an account's later calls.
    pub fn add_fault(&mut self, account: AccountId, fault: Fault) -> Result<(), Mistake> {
        let parsed = fault.parse()?;
        self.make_room_to_wait(account, size::of(&fault))?;
        self.with_account(account, |account, _, _| account.faults.add(parsed));
        Ok(())
    }

    /// Causes an event now, or arms it if it has `at` or `before`.
    ///
    /// An immediate event is an error if no live cluster matches it.
    pub fn add_event(&mut self, account: AccountId, event: Event) -> Result<(), Mistake> {
        let parsed = event.parse()?;
        if parsed.moment != EventMoment::Now || parsed.lasts() {
            self.make_room_to_wait(account, size::of(&event))?;
        }
        let result = self.with_account(account, |account, log, now| {
            let result = account.add_event(parsed, now, now);
            if result != EventResult::Missed {
                let event = Box::new(event);
                let record = Record::Control(Control::AddEvent { event });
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

    /// Stops things going wrong in an account, by dropping every fault and event that is waiting,
    /// and its world's `launches`.
    ///
    /// The rest of its world stays as it is, and so does what has already happened.
    pub fn calm(&mut self, account: AccountId) {
        self.with_account(account, |account, log, now| {
            log.push(
                Header::of_account(account.id, now),
                Record::Control(Control::Calm),
            );
            account.drop_faults_and_events(now)
        });
    }
}

/// Reaching accounts.
impl Simulator {
    pub(crate) fn has_room_for(&self, account: AccountId) -> bool {
        self.accounts.len() < MAX_SCOPES || self.accounts.contains_key(&account)
    }

    fn has_room_for_scope(&self, account: AccountId, region: &str) -> bool {
        let known = self.accounts.get(&account);
        let exists = known.is_some_and(|known| known.regions.contains_key(region));
        exists || (self.counts.regions < MAX_SCOPES && self.has_room_for(account))
    }

    /// Returns the one account if it exists or, for `None`, every account.
    fn existing_accounts(&self, account: Option<AccountId>) -> Vec<AccountId> {
        match account {
            Some(id) if self.accounts.contains_key(&id) => vec![id],
            Some(_) => Vec::new(),
            None => self.accounts.keys().copied().collect(),
        }
    }

    /// Brings an account up to its present, and then calls `act` with the account, the journal and
    /// that time. Every use of an account goes through here, so nothing ever sees one that lags.
    fn with_account<R>(
        &mut self,
        id: AccountId,
        act: impl FnOnce(&mut Account, &mut Log, Time) -> R,
    ) -> R {
        let now = self.now(id);
        let account = self.accounts.entry(id).or_insert_with(|| {
            let shared = &self.common_world;
            if !Arc::ptr_eq(&shared.world, &self.first_world.world) {
                let header = Header::of_account(id, shared.since);
                self.log.push(header, shared.record());
            }
            let mut account = Account::new(id, self.seed, self.common_world.clone(), now);
            account.apply(self.settings);
            self.counts.kept_bytes += account.counts().kept_bytes;
            account
        });
        let counts_before = account.counts();
        if let Some(home) = &self.home_region {
            // If there is no room for the clusters, the account's calls to EMR are refused.
            let _ = existing::launch_all(account, home, self.seed, self.counts, &mut self.log);
        }

        account.catch_up(self.clock, now, &mut self.log);
        let result = act(account, &mut self.log, now);
        // What `act` did may have set timers that are due at once.
        account.catch_up(self.clock, now, &mut self.log);

        self.counts.replace(counts_before, account.counts());
        if self.settings.takes_outputs() {
            let can_launch = account.awaits_existing_clusters && self.home_region.is_some();
            let next_work = can_launch.then_some(Time::EARLIEST).or(account.next_work());
            self.agenda.set(id, next_work);
        }
        result
    }
}
