//! The one place where a cluster's time moves.
//!
//! Time moves for three reasons: the account's time has passed, a client is polling, or something
//! has changed a cluster under the `instant` clock. `clock` holds the rule for each. This module
//! applies the rules, runs the timers, and passes what happened to the journal.
//!
//! Each cluster keeps a *lead* over its account's time. It grows when a clock jumps that cluster
//! alone, so one test's polling never ends another's cluster. A region still orders its timers by
//! the account's time, because its clusters share quotas.

use std::time::Duration;

use super::Region;
use crate::{
    clock::{Arrival, Clock, ReadOutcome, Watch},
    cluster::{Cluster, index::ClusterIndex},
    journal::{Header, Log, Record},
    time::Time,
    world::World,
};

/// Changes go to the journal once this many are waiting. So a long jump takes little more memory
/// than the journal may.
const MAX_PENDING_CHANGES: usize = 1000;

/// A client on AWS learns of a change up to this much later, so a jump may go this far past one.
const USUAL_PAUSE: Duration = Duration::from_secs(60);

pub(crate) struct Timekeeper<'a> {
    pub(crate) clock: Clock,
    /// The account's time.
    pub(crate) now: Time,
    pub(crate) world: &'a World,
    pub(crate) log: &'a mut Log,
}

impl Timekeeper<'_> {
    /// Brings a region up to the present.
    ///
    /// Timers run in order of time across clusters, because clusters share quotas.
    pub(crate) fn catch_up(&mut self, region: &mut Region) {
        for index in region.take_changed_clusters() {
            self.after_change(region, index, self.now);
        }
        while let Some(next) = region.clusters.next_due()
            && next.time <= self.now
        {
            region.update_cluster(next.cluster, next.time, self.world, Cluster::run_next_timer);
            self.journal_if_many(region);
            self.after_change(region, next.cluster, next.time);
        }
        journal_changes(region, self.log);
    }

    /// Moves time on for a read, if the clock takes that read for a poll. That is the cluster's own
    /// time or, if time is shared, the whole region's and `self.now`, up to `latest`.
    pub(crate) fn before_read(
        &mut self,
        region: &mut Region,
        index: ClusterIndex,
        arrival: Arrival,
        watch: Watch,
        latest: Time,
    ) -> ReadOutcome {
        let outcome = region.with_polls(index, self.world, |cluster, polls, context| {
            self.clock
                .judge_read(arrival, watch, cluster, polls, context)
        });
        let Some(target) = outcome.jump else {
            return outcome;
        };
        if arrival.shares_time {
            let target = region.clusters[index].account_time_at(target);
            // A waiter waits for one thing, and any other loop may watch several clusters.
            let may_be_awaited = |other| other != index && !arrival.is_from_waiter;
            self.jump_region(region, target.min(latest), may_be_awaited);
            region.clusters.sync_clock(index, self.now);
        } else {
            while let Some(next) = region.clusters[index].next_timer()
                && next.time <= target
            {
                self.jump(region, index, self.now, next.time);
            }
        }
        region.with_polls(index, self.world, |cluster, polls, _| {
            polls.restart_after_jump(watch.fingerprint(cluster));
        });
        outcome
    }

    /// Moves the present on to `target`, timer by timer. It stops at a step that really runs.
    ///
    /// It also stops where a cluster that `may_be_awaited` has nothing left to do, so that its
    /// client can act before it idles out.
    fn jump_region(
        &mut self,
        region: &mut Region,
        target: Time,
        may_be_awaited: impl Fn(ClusterIndex) -> bool,
    ) {
        while self.now < target && !region.has_real_step() {
            let next = region.clusters.next_due().map_or(target, |next| next.time);
            self.now = next.clamp(self.now, target);
            let due = region.clusters.due_by(self.now).map(|due| due.cluster);
            let is_awaited =
                |&index: &ClusterIndex| may_be_awaited(index) && region.clusters[index].has_work();
            let awaited = Vec::from_iter(due.filter(is_awaited));

            self.catch_up(region);
            self.log.drop_oldest_if_full();

            let mut clusters = awaited.iter().map(|&index| &region.clusters[index]);
            let is_one_ready =
                clusters.any(|cluster| cluster.state().is_up() && !cluster.has_work());
            if is_one_ready && target.since(self.now) > USUAL_PAUSE {
                return;
            }
        }
    }

    /// Moves the clusters with these ids further ahead of their account, and returns by how much.
    /// That is `None` while one of them has a step that really runs.
    pub(crate) fn add_lead(
        &mut self,
        region: &mut Region,
        ids: &[String],
        wanted: Duration,
    ) -> Option<Duration> {
        let indices = Vec::from_iter(ids.iter().filter_map(|id| region.clusters.find(id)));
        if indices.iter().any(|&one| region.clusters[one].is_held()) {
            return None;
        }
        for index in indices {
            region.clusters.sync_clock(index, self.now);
            let target = region.clusters[index].now() + wanted;
            while !region.clusters[index].is_held() && region.clusters[index].now() < target {
                let next = region.clusters[index].next_timer();
                let stop = next.map_or(target, |next| next.time.min(target));
                self.jump(region, index, self.now, stop);
            }
        }
        journal_changes(region, self.log);
        Some(wanted)
    }

    /// Moves a cluster on after a write, an outside event or a timer, if the clock says so.
    fn after_change(&mut self, region: &mut Region, index: ClusterIndex, account_time: Time) {
        while let Some(time) = self.clock.jump_after_change(&region.clusters[index]) {
            self.jump(region, index, account_time, time);
        }
    }

    /// Moves one cluster ahead of its account, to the time of its next timer.
    fn jump(&mut self, region: &mut Region, index: ClusterIndex, account_time: Time, time: Time) {
        region.update_cluster(index, account_time, self.world, |cluster, context| {
            cluster.jump_to(time, context);
        });
        self.journal_if_many(region);
    }

    fn journal_if_many(&mut self, region: &mut Region) {
        if region.clusters.pending_changes() >= MAX_PENDING_CHANGES {
            journal_changes(region, self.log);
            self.log.drop_oldest_if_full();
        }
    }
}

/// Moves what has happened to a region's clusters to the journal.
pub(crate) fn journal_changes(region: &mut Region, log: &mut Log) {
    for change in region.clusters.take_changes() {
        let header = Header::in_region(&region.scope, change.timed.time, Some(change.cluster));
        if let Some(record) = Record::of_change(change.timed.change) {
            log.push(header, record);
        }
    }
}
