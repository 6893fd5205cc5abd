//! The one place where a cluster's time moves.
//!
//! Time moves for three reasons: the account's time has passed, a client is polling, or something
//! has changed a cluster under the `instant` clock. `clock` holds the rule for each. This module
//! applies the rules, runs the timers, and passes what happened to the journal.

use super::Region;
use crate::{
    clock::{Clock, Read},
    cluster::{Cluster, index::ClusterIndex},
    journal::{Header, Log},
    time::Time,
    world::World,
};

/// Changes go to the journal once this many are waiting. So a long jump takes little more memory
/// than the journal may.
const MAX_PENDING_CHANGES: usize = 1000;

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

    /// Moves a cluster on for a read, if the clock takes that read for a poll.
    pub(crate) fn before_read(&mut self, region: &mut Region, index: ClusterIndex, read: Read) {
        let jump = region.with_polls(index, self.world, |cluster, polls, context| {
            self.clock.jump_for_read(read, cluster, polls, context)
        });
        let Some(target) = jump else { return };
        while let Some(next) = region.clusters[index].next_timer()
            && next.time <= target
        {
            self.jump(region, index, self.now, next.time);
        }
        region.with_polls(index, self.world, |cluster, polls, _| {
            polls.restart_after_jump(read.watch.fingerprint(cluster));
        });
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
        log.push(header, change.timed.change.into());
    }
}
