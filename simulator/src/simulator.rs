//! The simulator's state, and its controls. The way of a request is in `pipeline`.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use crate::{
    AccountId, Clock, Event, Fault, Journal, Mistake, World,
    account::Account,
    journal::{Log, Record},
    time::Time,
};

/// The most accounts, and the most pairs of account and region.
pub(crate) const MAX_SCOPES: usize = 10_000;

/// How a simulator starts.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Config {
    /// Decides every id and every chance.
    pub seed: u64,
    pub clock: Clock,
    pub start: Time,
    /// Whether the `auto` and `instant` clocks also move with the wall clock, which no run can then
    /// repeat.
    pub follow_wall_clock: bool,
    pub world: World,
    /// Past this the journal drops its oldest entries, and says so.
    pub journal_bytes: usize,
}

impl Default for Config {
    fn default() -> Self {
        let (clock, world) = (Clock::Auto, World::default());
        Self {
            seed: 0,
            clock,
            start: Time::DEFAULT_START,
            follow_wall_clock: false,
            world,
            journal_bytes: 8 << 20,
        }
    }
}

/// A simulated EMR. It does no I/O and reads no clock: the same calls give the same bytes.
///
/// A control that takes `Option<AccountId>` applies to every account when given `None`.
pub struct Simulator {
    pub(crate) seed: u64,
    pub(crate) clock: Clock,
    start: Time,
    follow_wall_clock: bool,
    /// The world of an account that has not been given its own, and since when.
    world: (Arc<World>, Time),
    wall: Duration,
    /// The time of an account that has not been advanced alone, less the wall clock's share.
    base: Time,
    pub(crate) accounts: BTreeMap<AccountId, Account>,
    pub(crate) log: Log,
    /// Totals over every account, for the simulator's own limits.
    pub(crate) held: Held,
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Held {
    pub(crate) regions: u64,
    pub(crate) clusters: u64,
    pub(crate) instances: u64,
}

impl Held {
    fn by(account: &Account) -> Self {
        account
            .regions
            .values()
            .fold(Self::default(), |held, region| Self {
                regions: held.regions + 1,
                clusters: held.clusters + region.slots.len() as u64,
                instances: held.instances + region.usage.instances,
            })
    }

    fn replace(&mut self, old: Self, new: Self) {
        self.regions = self.regions - old.regions + new.regions;
        self.clusters = self.clusters - old.clusters + new.clusters;
        self.instances = self.instances - old.instances + new.instances;
    }
}

impl Simulator {
    pub fn new(config: Config) -> Self {
        Self {
            seed: config.seed,
            clock: config.clock,
            start: config.start,
            follow_wall_clock: config.follow_wall_clock,
            world: (Arc::new(config.world), config.start),
            wall: Duration::ZERO,
            base: config.start,
            accounts: BTreeMap::new(),
            log: Log::new(config.journal_bytes),
            held: Held::default(),
        }
    }

    pub fn clock(&self) -> Clock {
        self.clock
    }

    /// Time carries on from where it is.
    #[doc(hidden)]
    pub fn set_clock(&mut self, clock: Clock) {
        let now = self.shared_now();
        self.clock = clock;
        self.base = now - clock.share_of(self.wall, !self.follow_wall_clock);
    }

    /// Tells it how long it has been running by the wall clock.
    pub(crate) fn tick(&mut self, wall: Duration) {
        self.wall = self.wall.max(wall);
    }

    fn shared_now(&self) -> Time {
        self.base + self.clock.share_of(self.wall, !self.follow_wall_clock)
    }

    /// The account's time. Under the `auto` clock a cluster's own may be ahead of it.
    pub fn now(&self, account: AccountId) -> Time {
        self.shared_now()
            + self
                .accounts
                .get(&account)
                .map_or(Duration::ZERO, |account| account.advanced)
    }

    /// The latest time that any account or cluster has reached.
    #[doc(hidden)]
    pub fn latest(&self) -> Time {
        let leads = |account: &Account| {
            account
                .regions
                .values()
                .flat_map(|it| &it.slots)
                .map(|slot| slot.cluster.now())
                .max()
        };
        let times = self
            .accounts
            .values()
            .flat_map(|account| [Some(self.now(account.id)), leads(account)]);
        times.flatten().fold(self.shared_now(), Time::max)
    }

    pub(crate) fn has_room_for(&self, account: AccountId) -> bool {
        self.accounts.len() < MAX_SCOPES || self.accounts.contains_key(&account)
    }

    /// Brings the account up to its present, lets `act` at it, and journals what happened
    /// meanwhile.
    pub(crate) fn with_account<R>(
        &mut self,
        id: AccountId,
        act: impl FnOnce(&mut Account, &mut Log, Time) -> R,
    ) -> R {
        let (now, (world, since)) = (self.now(id), &self.world);
        let account = self
            .accounts
            .entry(id)
            .or_insert_with(|| Account::new(id, self.seed, world, *since, now));
        let before = Held::by(account);
        let result = act(
            Self::catch_up(&mut self.accounts, &mut self.log, id, now),
            &mut self.log,
            now,
        );
        let account = Self::catch_up(&mut self.accounts, &mut self.log, id, now);
        self.held.replace(before, Held::by(account));
        result
    }

    /// In batches, so that a long jump on many clusters takes no more memory than the journal may.
    fn catch_up<'a>(
        accounts: &'a mut BTreeMap<AccountId, Account>,
        log: &mut Log,
        id: AccountId,
        now: Time,
    ) -> &'a mut Account {
        let mut done = false;
        while let Some(account) = accounts.get_mut(&id).filter(|_| !done) {
            done = account.catch_up(now);
            log.take_history(account);
            log.trim(accounts);
        }
        accounts.get_mut(&id).expect("the caller made the account")
    }

    fn with_accounts(
        &mut self,
        account: Option<AccountId>,
        mut act: impl FnMut(&mut Account, &mut Log, Time),
    ) {
        for id in account.map_or_else(|| self.accounts.keys().copied().collect(), |id| vec![id]) {
            self.with_account(id, &mut act);
        }
    }

    pub fn advance(&mut self, account: Option<AccountId>, by: Duration) {
        match account {
            Some(id) => self.with_account(id, |account, _, _| {
                account.advanced = account.advanced.saturating_add(by)
            }),
            None => self.base = self.base + by,
        }
    }

    /// How long until the next thing happens in the account, if anything ever will.
    #[doc(hidden)]
    pub fn next_due(&mut self, account: AccountId) -> Option<Duration> {
        self.with_account(account, |account, _, now| {
            account
                .regions
                .values()
                .filter_map(|region| region.next_due())
                .min()
                .map(|due| due.since(now))
        })
    }

    /// The new world's faults and events take the place of those that were waiting.
    pub fn set_world(&mut self, account: Option<AccountId>, world: World) -> Result<(), Mistake> {
        world.check()?;
        let world = Arc::new(world);
        self.with_accounts(account, |account, log, now| {
            log.push(account, now, None, None, Record::World(world.clone()));
            account.set_world(&world, now);
        });
        if account.is_none() {
            self.world = (world, self.shared_now());
        }
        Ok(())
    }

    pub fn add_fault(&mut self, account: AccountId, fault: Fault) -> Result<(), Mistake> {
        fault.check()?;
        self.with_account(account, |account, _, _| account.faults.add(fault));
        Ok(())
    }

    /// Causes an event, or arms it if it has `at` or `before`. One for now must reach a cluster.
    pub fn add_event(&mut self, account: AccountId, event: Event) -> Result<(), Mistake> {
        event.check()?;
        match self.with_account(account, |account, _, now| {
            account.arm_event(event, now, now)
        }) {
            Some(0) => Err((
                "event".into(),
                format!("account {account} has no live cluster that this event could reach"),
            )),
            _ => Ok(()),
        }
    }

    /// Drops the faults and events that are waiting.
    pub fn calm(&mut self, account: AccountId) {
        self.with_account(account, |account, _, now| account.calm(now));
    }

    /// The faults that have never fired, and the events whose call has not come.
    #[doc(hidden)]
    pub fn unfired(&mut self, account: AccountId) -> (Vec<Fault>, Vec<Event>) {
        self.with_account(account, |account, _, _| account.unfired())
    }

    /// Forgets the account's resources, journal, own world and own time. The shared world starts
    /// afresh for all.
    pub fn reset(&mut self, account: Option<AccountId>) {
        for (_, gone) in self
            .accounts
            .extract_if(.., |id, _| account.is_none_or(|it| it == *id))
        {
            self.held.replace(Held::by(&gone), Held::default());
        }
        self.log.forget(account);
        if account.is_none() {
            self.world.1 = self.shared_now();
        }
    }

    /// What has happened so far.
    pub fn journal(&mut self, account: Option<AccountId>) -> Journal {
        let known = |id: &AccountId| account.is_none_or(|it| it == *id);
        for id in self
            .accounts
            .keys()
            .copied()
            .filter(known)
            .collect::<Vec<_>>()
        {
            self.with_account(id, |_, _, _| {});
        }
        let dropped = self
            .accounts
            .values()
            .filter(|it| known(&it.id))
            .map(|it| it.dropped)
            .sum();
        let entries = self.log.entries(account);
        let now = account.map_or(self.shared_now(), |id| self.now(id));
        let end = entries.iter().map(|entry| entry.time).fold(now, Time::max);
        let accounts = self.accounts.values().filter(|it| known(&it.id));
        let foreseen = accounts
            .flat_map(|it| {
                it.regions
                    .values()
                    .flat_map(|region| region.foresee(&it.world))
            })
            .collect();
        let (seed, clock, start, world) = (
            self.seed,
            self.clock.to_string(),
            self.start,
            (*self.world.0).clone(),
        );
        Journal {
            format: Journal::FORMAT,
            name: None,
            seed,
            clock,
            start,
            end,
            world,
            dropped,
            entries,
            foreseen,
        }
    }

    /// The number that the account's next journal entry will have.
    #[doc(hidden)]
    pub fn journal_position(&mut self, account: AccountId) -> u64 {
        self.with_account(account, |account, _, _| account.entries)
    }
}
