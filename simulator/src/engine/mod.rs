//! The simulator's face. `pipeline` has the way of a request through it.

mod account;
mod common_troubles;
mod companion_faults;
mod config;
mod control;
mod existing;
mod faults;
mod from_text;
mod history;
mod input;
mod lookups;
mod outputs;
mod pipeline;
mod questions;
mod time;
mod unused;
mod workflows;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use self::{
    account::{Account, ActiveWorld, Connections},
    common_troubles::CommonTrouble,
    workflows::Workflows,
};
pub use self::{
    companion_faults::CompanionFault,
    config::Config,
    control::Control,
    history::History,
    input::{ForwardedCall, Input},
    lookups::{Occasion, S3Change, SetupChange},
    time::Activity,
    workflows::{WorkflowId, WorkflowReport},
};
use crate::{
    agenda::Agenda,
    clock::CommonTime,
    id::AccountId,
    journal::{Header, JournalReader, Log},
    limits::{MAX_SCOPES, ResourceCounts},
    outputs::RealStep,
    time::Time,
    world::World,
};

/// A simulated EMR. It does no I/O, and reads no clock and no global randomness, so the same seed
/// and inputs give the same bytes. Whoever owns it drives it:
///
/// 1. [`handle`](Self::handle) answers a request. With a companion, first get the
///    [`questions`](Self::questions) for that request, and apply each answer as a fact.
/// 2. [`apply`](Self::apply) takes news from outside, such as the wall clock, a fact or a step's
///    result. [`control`](Self::control) takes what a test asks for, such as a fault, and may
///    refuse it.
/// 3. [`poll_outputs`](Self::poll_outputs) hands over what is to be done outside: logs, events,
///    metrics, and steps to run. Call it after each of the above, and as time passes.
/// 4. [`next_timeout`](Self::next_timeout) says when something will next happen by itself. No timer
///    needs setting for that, since an account catches up whenever it is used.
///
/// [`history`](Self::history) reads what has happened. The journal drops its oldest entries when it
/// is full, so the [`reader`](Self::reader) `R` is shown each one first.
///
/// ```
/// use emr_sim_simulator::{Config, Control, Request, Simulator};
///
/// let mut emr = Simulator::new(Config::default(), ());
/// emr.control(None, Control::AddFault("fault: throttle".parse()?)).unwrap();
/// let header = |name: &str| (name == "x-amz-target").then_some("ElasticMapReduce.ListClusters");
/// let reply = emr.handle(&Request::new(header, b"{}"));
/// assert_eq!(reply.rule.unwrap().id(), "throttled");
/// assert_eq!(emr.history(None).recording().calls().count(), 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Simulator<R> {
    seed: u64,
    start: Time,
    time: CommonTime,
    /// How far polls have moved that time.
    skipped_by_polls: Duration,
    /// The world that a new account gets.
    common_world: ActiveWorld,
    /// The world that the journal starts from. An account that gets another has an entry for it.
    first_world: ActiveWorld,
    accounts: BTreeMap<AccountId, Account>,
    /// When each account next has a timer or an output, while anyone takes outputs.
    agenda: Agenda<AccountId>,
    /// The accounts whose world's `buckets` have yet to be handed over.
    awaiting_buckets: BTreeSet<AccountId>,
    /// The faults and events that were added for every account, which a new one gets too.
    common_troubles: Vec<CommonTrouble>,
    /// The steps that have been handed over to be run, and not yet called off.
    real_steps: Vec<RealStep>,
    workflows: Workflows,
    log: Log<R>,
    /// Totals over every account, for the simulator's own limits.
    counts: ResourceCounts,
    default_account: AccountId,
    home_region: Option<String>,
    connections: Connections,
}

impl<R: JournalReader> Simulator<R> {
    /// Makes a simulator with no accounts. An account comes into being when it is first used.
    pub fn new(config: Config, reader: R) -> Self {
        // The world's mistakes are for whoever made it to report.
        let existing = config.world.try_clusters().unwrap_or_default();
        let world = ActiveWorld::new(config.world, existing, config.start);
        Self {
            seed: config.seed,
            start: config.start,
            time: CommonTime {
                clock: config.clock,
                base: config.start,
                follows_wall_clock: config.follow_wall_clock,
                wall_time: Duration::ZERO,
                has_program: false,
            },
            skipped_by_polls: Duration::ZERO,
            common_world: world.clone(),
            first_world: world,
            accounts: BTreeMap::new(),
            agenda: Agenda::default(),
            awaiting_buckets: BTreeSet::new(),
            common_troubles: Vec::new(),
            real_steps: Vec::new(),
            workflows: Workflows::default(),
            log: Log::new(config.journal_bytes, reader),
            counts: ResourceCounts::default(),
            default_account: config.account,
            home_region: config.region,
            connections: Connections::default(),
        }
    }

    /// Returns the journal's reader, once it has been shown every entry.
    pub fn reader(&mut self) -> &mut R {
        self.log.reader()
    }
}

/// Reaching accounts.
impl<R: JournalReader> Simulator<R> {
    fn has_room_for(&self, account: AccountId) -> bool {
        self.accounts.len() < MAX_SCOPES || self.accounts.contains_key(&account)
    }

    fn has_room_for_scope(&self, account: AccountId, region: &str) -> bool {
        let known = self.accounts.get(&account);
        let exists = known.is_some_and(|known| known.regions.contains_key(region));
        exists || (self.counts.regions < MAX_SCOPES && self.has_room_for(account))
    }

    /// Returns the world that an account has, or would get.
    fn world_of(&self, account: AccountId) -> &World {
        let own = self.accounts.get(&account).map(|known| &known.active);
        &own.unwrap_or(&self.common_world).world
    }

    /// Returns the one account if it exists or, for `None`, every account.
    fn existing_accounts(&self, account: Option<AccountId>) -> Vec<AccountId> {
        match account {
            Some(id) if self.accounts.contains_key(&id) => vec![id],
            Some(_) => Vec::new(),
            None => self.accounts.keys().copied().collect(),
        }
    }

    /// Makes an account if it is new, and brings it up to its present.
    fn catch_up(&mut self, id: AccountId) {
        self.with_account(id, |_, _, _| {});
    }

    fn with_account<T>(
        &mut self,
        id: AccountId,
        act: impl FnOnce(&mut Account, &mut Log, Time) -> T,
    ) -> T {
        self.with_account_in(id, None, act)
    }

    /// Brings an account up to its present, and then calls `act` with the account, the journal and
    /// that time. Every use of an account goes through here, so nothing ever sees one that lags.
    ///
    /// `called_region` is that of a call to EMR, which may be the first that the account has had.
    fn with_account_in<T>(
        &mut self,
        id: AccountId,
        called_region: Option<&str>,
        act: impl FnOnce(&mut Account, &mut Log, Time) -> T,
    ) -> T {
        let now = self.now(id);
        let log: &mut Log = &mut self.log;
        let account = self.accounts.entry(id).or_insert_with(|| {
            let common = &self.common_world;
            if !Arc::ptr_eq(&common.world, &self.first_world.world) {
                log.push(Header::of_account(id, common.since), common.record());
            }
            let mut account = Account::new(id, self.seed, common.clone(), now);
            account.connect(self.connections);
            for trouble in &self.common_troubles {
                trouble.add_to(&mut account, log, now);
            }
            self.awaiting_buckets.insert(id);
            self.counts.kept_bytes += account.counts().kept_bytes;
            account
        });
        let counts_before = account.counts();
        if let Some(home) = self.home_region.as_deref().or(called_region) {
            let launched = existing::launch_all(account, home, self.seed, self.counts, log);
            account.limit_passed_by_world = launched.err();
        }

        account.catch_up(self.time.clock, now, log);
        let result = act(account, log, now);
        account.follow_changes(self.time.clock, now, log);

        self.counts.replace(counts_before, account.counts());
        if self.connections.takes_outputs() {
            let can_launch = account.awaits_existing_clusters && self.home_region.is_some();
            let next_work = can_launch.then_some(Time::EARLIEST).or(account.next_work());
            self.agenda.set(id, next_work);
        }
        result
    }
}
