//! What the simulator says of its time: the present, what is due, and how far it may jump.

use std::time::Duration;

use super::Simulator;
use crate::{
    clock::{Arrival, CommonTime, Moment},
    cluster::context::StepRunner,
    id::{AccountId, Scope},
    journal::JournalReader,
    protocol::message::Request,
    time::Time,
};

/// What a simulator has ahead of it, which is what a program may be waiting for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Activity {
    /// Nothing will happen unless someone asks for it.
    Idle,
    /// Something is due, such as an idle timeout, an event or a log.
    Due,
    /// A launch, a resize, a step, a termination or a workflow is under way.
    Working,
}

impl<R: JournalReader> Simulator<R> {
    /// Returns the time that all accounts have in common, and how it moves.
    pub fn time(&self) -> CommonTime {
        self.time
    }

    /// Returns an account's time. Under the `auto` and `instant` clocks, a cluster's own time may
    /// be ahead of it.
    pub fn now(&self, account: AccountId) -> Time {
        let advanced = self.accounts.get(&account).map(|account| account.advanced);
        self.time.now() + advanced.unwrap_or_default()
    }

    /// Returns how long it is until the next thing happens in an account, if anything ever will.
    pub fn next_timeout(&mut self, account: AccountId) -> Option<Duration> {
        self.with_account(account, |account, _, now| {
            let regions = account.regions.values();
            let next = regions
                .filter_map(|region| region.clusters.next_due())
                .min()?;
            Some(next.time.since(now))
        })
    }

    /// Returns the most that any cluster or workflow has ahead of it.
    pub fn activity(&mut self) -> Activity {
        self.activity_of_clusters().max(self.workflows.activity())
    }

    /// Does the same without the workflows.
    pub fn activity_of_clusters(&mut self) -> Activity {
        let mut activity = Activity::Idle;
        for id in self.existing_accounts(None) {
            self.catch_up(id);
            for region in self.accounts[&id].regions.values() {
                if region.clusters.has_work() {
                    return Activity::Working;
                }
                if region.next_work().is_some() {
                    activity = Activity::Due;
                }
            }
        }
        activity
    }

    /// Returns how much of `wanted` a sleep may skip at once, or `None` if it must wait.
    ///
    /// No clock jumps past a step that really runs. So with a runner, time goes timer by timer, and
    /// stops when one starts such a step. Nor does any jump past the waking of a workflow.
    pub fn limit_jump(&mut self, wanted: Duration) -> Option<Duration> {
        self.limit_jump_in(wanted, |_| true)
    }

    /// Returns how much a poll may skip before a region other than its own must be looked at.
    pub(super) fn limit_poll(&mut self, account: AccountId, region: &str) -> Duration {
        let is_other = |scope: &Scope| scope.account != account || *scope.region != *region;
        self.limit_jump_in(Duration::MAX, is_other)
            .unwrap_or_default()
    }

    fn limit_jump_in(
        &mut self,
        wanted: Duration,
        is_chosen: impl Fn(&Scope) -> bool,
    ) -> Option<Duration> {
        let mut limit = wanted.min(self.time_to_next_waking().unwrap_or(wanted));
        if self.connections.step_runner == StepRunner::Simulated {
            return Some(limit);
        }
        for id in self.existing_accounts(None) {
            self.catch_up(id);
            let regions = self.accounts[&id].regions.values();
            for region in regions.filter(|region| is_chosen(&region.scope)) {
                if region.has_real_step() {
                    return None;
                }
                if let Some(next) = region.clusters.next_due() {
                    limit = limit.min(next.time.since(self.now(id)));
                }
            }
        }
        Some(limit)
    }

    /// Returns what the clock is to know of a request in an account.
    pub fn arrival_of(&self, request: &Request, account: AccountId) -> Arrival {
        let ahead = self.now(account).since(self.time.now());
        let skipped = (self.time.base + ahead).since(self.start);
        let slept = skipped.saturating_sub(self.skipped_by_polls);
        Arrival {
            client: request.client,
            is_from_waiter: request.is_from_waiter,
            shares_time: self.time.is_shared(),
            moment: Moment {
                real: request.real_time,
                slept,
            },
        }
    }
}
