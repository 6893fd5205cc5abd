//! Writes the steps of a replay, one journal entry at a time.

use std::{collections::BTreeMap, time::Duration};

use emr_sim_document::Span;
use emr_sim_simulator::{
    AccountId, Clock, Event, Journal, Operation, Principal, Time, World,
    journal::{Call, ControlUse, Entry, EntryKind},
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::json;

use super::{calls::RecordedCall, ids::Ids, polls, real_steps};
use crate::{
    format::{WrittenStep, variables},
    generate::without_masks,
};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Style {
    /// Loops of reads are folded, and an event is written where it reached a cluster.
    Folded,
    /// Every call is written at its own time, and an event where it was set up.
    Exact,
}

pub(super) struct Writer<'a> {
    style: Style,
    /// Whether events are written where they were set up.
    sets_events_up: bool,
    /// Whether each read that moved no time is marked, lest the replay take it for a poll.
    marks_looks: bool,
    /// Whether every cluster has its account's time.
    has_one_time: bool,
    /// The number of the journal's last call about each cluster.
    last_calls: BTreeMap<(AccountId, Option<&'a str>), u64>,
    /// How far each cluster was ahead of its account at its latest call.
    leads: BTreeMap<(AccountId, &'a str), Duration>,
    ids: Ids,
    /// The scenario's region, which is that of the first call to EMR.
    region: Option<String>,
    origin: Time,
    /// The time that the steps so far have brought each account to.
    times: BTreeMap<AccountId, Time>,
    /// The world that each account has by then.
    worlds: BTreeMap<AccountId, &'a World>,
    /// The reads since the last write. They are thinned out before they are written.
    pending_reads: Vec<RecordedCall<'a>>,
    steps: Vec<WrittenStep>,
}

impl<'a> Writer<'a> {
    pub(super) fn new(journal: &'a Journal, style: Style, clock: Option<Clock>) -> Self {
        let origin = journal.world_since.unwrap_or(journal.start);
        let accounts = journal.entries.iter().map(|entry| entry.account);
        Self {
            style,
            sets_events_up: style == Style::Exact && journal.has_controls(),
            marks_looks: style == Style::Exact && clock == Some(Clock::Auto),
            has_one_time: clock.is_none(),
            last_calls: journal
                .calls()
                .map(|(entry, _)| ((entry.account, entry.cluster.as_deref()), entry.seq))
                .collect(),
            leads: BTreeMap::new(),
            ids: Ids::needed_by(journal),
            region: journal
                .calls()
                .find(|(_, call)| call.operation.parse::<Operation>().is_ok())
                .and_then(|(entry, _)| entry.region.clone()),
            origin,
            worlds: accounts
                .clone()
                .map(|account| (account, &journal.world))
                .collect(),
            times: accounts.map(|account| (account, origin)).collect(),
            pending_reads: Vec::new(),
            steps: Vec::new(),
        }
    }

    pub(super) fn region(&self) -> Option<String> {
        self.region.clone()
    }

    /// Returns a world as the replay needs it. `later` are the entries from where it was set.
    pub(super) fn world_for_replay(&self, world: &World, later: &[Entry]) -> World {
        let mut replayed = real_steps::world_for_replay(world, later);
        if self.sets_events_up {
            replayed.events.clone_from(&world.events);
        }
        without_masks(replayed)
    }

    pub(super) fn add_entry(&mut self, entry: &'a Entry, later: &[Entry]) {
        let mut step = WrittenStep::default();
        match &entry.kind {
            EntryKind::Call(call) => return self.add_call(entry, call),
            EntryKind::SilentFailure(_) => return self.reach_unseen_failure(entry),
            EntryKind::Change(change) if change.why.is_some() => {
                let last_call = self
                    .last_calls
                    .get(&(entry.account, entry.cluster.as_deref()));
                if last_call.is_none_or(|&seq| seq < entry.seq) {
                    self.reach_unseen_failure(entry);
                }
                return;
            }
            EntryKind::Control(ControlUse::Calm) => step.calm = true,
            EntryKind::Control(ControlUse::AddEvent { event }) if self.sets_events_up => {
                step.event = Some((**event).clone());
            }
            EntryKind::Event(event) if !self.sets_events_up => {
                step.event = Some(immediate(event, entry));
            }
            EntryKind::World(world) => step.world = Some(self.world_for_replay(world, later)),
            EntryKind::Fact(fact) => {
                step.fact = Some((**fact).clone());
                step.region = self.region_key(entry);
            }
            _ => return,
        }
        self.write_pending_reads();
        if let EntryKind::World(world) = &entry.kind {
            self.worlds.insert(entry.account, world);
        }
        let is_cluster_time = matches!(entry.kind, EntryKind::Event(_));
        if self.style == Style::Exact || !is_cluster_time {
            self.advance_to(entry.account, entry.time);
        }
        if step.world.is_some() {
            self.calm_before_new_world(entry.account);
            step.account = self.own_key(entry.account);
        } else {
            step.account = account_key(entry.account);
        }
        step.event = step
            .event
            .map(|event| self.with_variables(without_masks(event)));
        step.world = step.world.map(|world| self.with_variables(world));
        step.fact = step
            .fact
            .map(|fact| self.with_variables(without_masks(fact)));
        self.steps.push(step);
    }

    /// Moves time on to a failure that no read shows, and that no poll would therefore wait for.
    fn reach_unseen_failure(&mut self, entry: &Entry) {
        if self.has_one_time {
            self.write_pending_reads();
            // A folded replay keeps only whole seconds, and must not stop just short.
            let margin = Duration::from_secs(u64::from(self.style == Style::Folded));
            self.advance_to(entry.account, entry.time + margin);
        }
    }

    /// Returns the steps. An event may never have met its call, which a scenario does not allow
    /// unless it is called off.
    pub(super) fn finish(mut self) -> Vec<WrittenStep> {
        self.write_pending_reads();
        if self.sets_events_up && !self.steps.is_empty() {
            let mut accounts: Vec<AccountId> = self.times.keys().copied().collect();
            if !accounts.contains(&AccountId::default()) {
                accounts.push(AccountId::default());
            }
            for account in accounts {
                self.calm(account);
            }
        }
        self.steps
    }

    fn calm_before_new_world(&mut self, account: AccountId) {
        if self.sets_events_up {
            self.calm(account);
        }
    }

    fn calm(&mut self, account: AccountId) {
        self.steps.push(WrittenStep {
            calm: true,
            account: account_key(account),
            ..WrittenStep::default()
        });
    }

    fn with_variables<T: Serialize + DeserializeOwned>(&self, part: T) -> T {
        serde_json::from_value(self.ids.with_variables(json!(part))).unwrap_or(part)
    }

    /// Returns the `region` of a step, which is left out for the scenario's own.
    fn region_key(&self, entry: &Entry) -> Option<String> {
        if entry.region == self.region {
            None
        } else {
            entry.region.clone()
        }
    }

    /// Returns the `caller` of a step, which is left out for the one that the world names.
    fn caller_key(&self, entry: &Entry, call: &Call) -> Option<String> {
        let arn = call.caller.as_deref()?;
        let world = self.worlds.get(&entry.account)?;
        let by_default = Principal::administrator(entry.account).in_world(world);
        (Principal::from_arn(arn) != Some(by_default)).then(|| variables::escape(arn))
    }

    /// Returns the `account` of an `advance` or a `world`. Without it they reach every account.
    fn own_key(&self, account: AccountId) -> Option<String> {
        (self.times.len() > 1).then(|| account.to_string())
    }

    fn advance_to(&mut self, account: AccountId, time: Time) {
        let reached = self.times.get(&account).copied().unwrap_or(self.origin);
        let gap = match self.style {
            Style::Exact => time.since(reached),
            Style::Folded => Duration::from_secs(time.since(reached).as_secs()),
        };
        if gap.is_zero() {
            return;
        }
        self.times.insert(account, reached + gap);
        self.steps.push(WrittenStep {
            advance: Some(Span(gap)),
            account: self.own_key(account),
            ..WrittenStep::default()
        });
    }

    /// Adds a call. Those to other services are left out, and so is one whose body was too large to
    /// keep.
    fn add_call(&mut self, entry: &'a Entry, call: &'a Call) {
        let Ok(operation) = call.operation.parse::<Operation>() else {
            return;
        };
        let recorded = RecordedCall {
            entry,
            call,
            operation,
        };
        let is_folded = self.style == Style::Folded;
        let is_past_limit = call.rule.as_deref() == Some("simulator-limit");
        if is_past_limit || (is_folded && recorded.hit_rate_limit()) {
            return;
        }
        if is_folded && operation.is_read() && call.fault.is_none() {
            self.pending_reads.push(recorded);
        } else {
            self.write_pending_reads();
            self.write_call(recorded);
        }
    }

    /// Writes the pending reads that end a polling loop, and those that give a variable its value.
    fn write_pending_reads(&mut self) {
        let reads = std::mem::take(&mut self.pending_reads);
        let calls: Vec<_> = reads.iter().map(|read| (read.entry, read.call)).collect();
        let worth_keeping = polls::reads_worth_keeping(&calls);
        for (index, read) in reads.into_iter().enumerate() {
            if worth_keeping.contains(&index) || self.ids.has_new_ids(read.call) {
                self.write_call(read);
            }
        }
    }

    fn write_call(&mut self, recorded: RecordedCall<'a>) {
        let RecordedCall { entry, call, .. } = recorded;
        let time = call.account_time.unwrap_or(entry.time);
        let request = self.ids.with_variables(recorded.request());
        let poll = match self.style {
            Style::Folded => recorded.poll_step(&request),
            Style::Exact => None,
        };
        if poll.is_some() {
            // A poll moves time by itself.
            self.times.insert(entry.account, time);
        } else {
            self.advance_to(entry.account, time);
        }
        if let Some(fault) = recorded.fault() {
            self.steps.push(WrittenStep {
                fault: Some(fault),
                account: account_key(entry.account),
                ..WrittenStep::default()
            });
        }

        let mut step = poll.unwrap_or_else(|| recorded.call_step(request));
        if self.marks_looks
            && let Some(cluster) = &entry.cluster
        {
            let lead = entry.time.since(time);
            let lead_before = self.leads.insert((entry.account, cluster), lead);
            step.look = recorded.operation.is_read() && lead == lead_before.unwrap_or_default();
        }
        step.account = account_key(entry.account);
        step.region = self.region_key(entry);
        step.caller = self.caller_key(entry, call);
        if step.error.is_none() {
            step.save = self.ids.save_new_ids(call);
        }
        self.steps.push(step);
    }
}

/// Returns an event that does at once what this one did to the entry's cluster.
fn immediate(event: &Event, entry: &Entry) -> Event {
    let mut event = event.clone();
    event.cluster = entry.cluster.clone().or(event.cluster);
    event.at = None;
    event.before = None;
    event.after = 0;
    event
}

/// Returns the `account` of a step, which is left out for the default account.
fn account_key(account: AccountId) -> Option<String> {
    (account != AccountId::default()).then(|| account.to_string())
}
