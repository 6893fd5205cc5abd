//! The simulator's state and its controls. The way of a request through it is in `pipeline`.

mod config;
mod existing;
mod from_text;
mod outside;
mod pipeline;
mod records;
mod unused;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use emr_sim_document::Path;

pub use self::config::Config;
pub(crate) use self::outside::Recheck;
use crate::{
    account::{Account, ActiveWorld, EventResult, ShellSettings},
    clock::{Clock, WallClock},
    id::AccountId,
    journal::{Control, Header, Log, Record},
    limits::{KEPT_BYTES_LIMIT, MAX_KEPT_BYTES, MAX_WAITING},
    size,
    time::Time,
    world::{Event, EventKind, Fault, Mistake, World},
};

/// The most accounts, and also the most pairs of account and region.
const MAX_SCOPES: usize = 10_000;

/// An account remembers this many things that its earlier worlds never used.
const MAX_UNUSED_KEPT: usize = 100;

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
    shared_world: ActiveWorld,
    /// The world that the journal starts from. An account that gets another has an entry for it.
    first_world: ActiveWorld,
    accounts: BTreeMap<AccountId, Account>,
    log: Log,
    /// Totals over every account, for the simulator's own limits.
    counts: ResourceCounts,
    default_account: AccountId,
    home_region: Option<String>,
    settings: ShellSettings,
}

#[derive(Debug, Clone, Copy, Default)]
struct ResourceCounts {
    regions: usize,
    clusters: usize,
    instances: u64,
    kept_bytes: usize,
}

impl ResourceCounts {
    fn of(account: &Account) -> Self {
        let mut counts = Self {
            kept_bytes: account.kept_bytes(),
            ..Self::default()
        };
        for region in account.regions.values() {
            counts.regions += 1;
            counts.clusters += region.clusters.count();
            counts.instances += region.clusters.usage().instances;
        }
        counts
    }

    /// Updates a total when one account's share goes from `old` to `new`.
    fn replace(&mut self, old: Self, new: Self) {
        self.regions = self.regions - old.regions + new.regions;
        self.clusters = self.clusters - old.clusters + new.clusters;
        self.instances = self.instances - old.instances + new.instances;
        self.kept_bytes = self.kept_bytes - old.kept_bytes + new.kept_bytes;
    }

    fn has_room_for_bytes(self, bytes: usize) -> bool {
        bytes == 0 || self.kept_bytes.saturating_add(bytes) <= MAX_KEPT_BYTES
    }
}

/// Starting, and starting again.
impl Simulator {
    /// Makes a simulator with no accounts. An account comes into being when it is first used.
    pub fn new(config: Config) -> Self {
        let world = ActiveWorld::new(config.world, config.start);
        Self {
            seed: config.seed,
            clock: config.clock,
            start: config.start,
            wall: WallClock {
                elapsed: Duration::ZERO,
                is_followed: config.follow_wall_clock,
            },
            base_time: config.start,
            shared_world: world.clone(),
            first_world: world,
            accounts: BTreeMap::new(),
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
            if let Some(removed) = self.accounts.remove(&id) {
                self.counts
                    .replace(ResourceCounts::of(&removed), ResourceCounts::default());
            }
        }
        self.log.forget(account);
        if account.is_none() {
            self.shared_world.since = self.shared_now();
            self.first_world = self.shared_world.clone();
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
        self.base_time = self.shared_now() - self.wall.simulated(clock);
        self.clock = clock;
    }

    /// Tells the simulator how long it has been running by the wall clock.
    pub(crate) fn set_wall_time(&mut self, elapsed: Duration) {
        self.wall.elapsed = self.wall.elapsed.max(elapsed);
    }

    /// Sets whether time moves with the wall clock, and returns the old setting. Time carries on
    /// from where it is.
    pub(crate) fn follow_wall_clock(&mut self, is_followed: bool) -> bool {
        let now = self.shared_now();
        let was_followed = std::mem::replace(&mut self.wall.is_followed, is_followed);
        self.base_time = now - self.wall.simulated(self.clock);
        was_followed
    }

    /// Returns the part of the time that only jumps move.
    pub(crate) fn base_time(&self) -> Time {
        self.base_time
    }

    /// Returns the time that all accounts have in common.
    pub(crate) fn shared_now(&self) -> Time {
        self.base_time + self.wall.simulated(self.clock)
    }

    /// Returns an account's time. Under the `auto` and `instant` clocks, a cluster's own time may
    /// be ahead of it.
    pub fn now(&self, account: AccountId) -> Time {
        match self.accounts.get(&account) {
            Some(account) => self.shared_now() + account.advanced,
            None => self.shared_now(),
        }
    }

    /// Returns the latest time that any account or cluster has reached.
    #[doc(hidden)]
    pub fn latest(&self) -> Time {
        let mut latest = self.shared_now();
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
        world.check()?;
        let active = ActiveWorld::new(world, self.shared_now());
        let ids = match account {
            Some(id) => vec![id],
            None => self.existing_accounts(None),
        };
        let growth = |id: &AccountId| match self.accounts.get(id) {
            Some(account) => active.bytes.saturating_sub(account.active.bytes),
            None => active.bytes,
        };
        if !self.counts.has_room_for_bytes(ids.iter().map(growth).sum()) {
            return Err(past_limit(KEPT_BYTES_LIMIT));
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
            self.shared_world = active;
            if self.accounts.is_empty() {
                self.first_world = self.shared_world.clone();
            }
        }
        Ok(())
    }

    /// Arms a fault for an account's later calls.
    pub fn add_fault(&mut self, account: AccountId, fault: Fault) -> Result<(), Mistake> {
        fault.check()?;
        self.make_room_to_wait(account, size::of(&fault))?;
        self.with_account(account, |account, _, _| account.faults.add(fault));
        Ok(())
    }

    /// Causes an event now, or arms it if it has `at` or `before`.
    ///
    /// An immediate event is an error if no live cluster matches it.
    pub fn add_event(&mut self, account: AccountId, event: Event) -> Result<(), Mistake> {
        event.check()?;
        if event.at.is_some() || event.before.is_some() || event.event == EventKind::SpotPrice {
            self.make_room_to_wait(account, size::of(&event))?;
        }
        let result = self.with_account(account, |account, log, now| {
            let result = account.add_event(event.clone(), now, now);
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
            return Err(("event".into(), message));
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

fn past_limit(limit: &str) -> Mistake {
    (Path::default(), format!("emr-sim takes at most {limit}"))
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
            let shared = &self.shared_world;
            if !Arc::ptr_eq(&shared.world, &self.first_world.world) {
                let header = Header::of_account(id, shared.since);
                self.log.push(header, shared.record());
            }
            let mut account = Account::new(id, self.seed, self.shared_world.clone(), now);
            account.apply(self.settings);
            self.counts.kept_bytes += account.kept_bytes();
            account
        });
        let counts_before = ResourceCounts::of(account);
        if let Some(home) = &self.home_region {
            existing::launch_all(account, home, self.seed, &mut self.log);
        }

        account.catch_up(self.clock, now, &mut self.log);
        let result = act(account, &mut self.log, now);
        // What `act` did may have set timers that are due at once.
        account.catch_up(self.clock, now, &mut self.log);

        self.counts
            .replace(counts_before, ResourceCounts::of(account));
        result
    }
}
