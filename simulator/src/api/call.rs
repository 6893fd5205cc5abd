//! What an operation has to work with: finding a cluster, reading it, and writing to it.

use std::{collections::HashSet, str::FromStr};

use super::{ApiResult, access::Caller, admission, page::Pager};
use crate::{
    clock::{Arrival, Watch},
    cluster::{Cluster, ScheduledEvent, context::Context, index::ClusterIndex},
    id::{ClusterId, digest},
    protocol::Principal,
    region::{LastWrite, Region, timekeeper::Timekeeper},
    rules,
    time::Time,
    wire::Operation,
    world::{FaultEffect, LaunchEntries, Surroundings, World},
};

/// The cluster that a call turned out to be about, and that cluster's own time.
#[derive(Clone, Copy)]
pub(crate) struct CalledCluster {
    pub(crate) cluster: ClusterId,
    pub(crate) time: Time,
    /// Whether the answer shows a step that cannot end until a step that really runs has.
    pub(crate) awaits_real_step: bool,
    /// Whether the call is from a waiter whose sleeps the simulator does not see.
    pub(crate) has_sleepless_waiter: bool,
}

impl CalledCluster {
    fn of(cluster: &Cluster) -> Self {
        Self {
            cluster: cluster.id,
            time: cluster.now(),
            awaits_real_step: false,
            has_sleepless_waiter: false,
        }
    }
}

pub(crate) struct Call<'a> {
    pub(crate) operation: Operation,
    pub(crate) caller: &'a Principal,
    pub(crate) region: &'a mut Region,
    pub(crate) world: &'a World,
    /// When the world was set.
    pub(crate) world_since: Time,
    pub(crate) scheduled_events: &'a [ScheduledEvent],
    pub(crate) launch_entries: &'a mut LaunchEntries,
    /// Whether the account has the role with which EMR cleans up.
    pub(crate) has_linked_role: &'a mut bool,
    /// The account's time.
    pub(crate) now: Time,
    pub(crate) seed: u64,
    pub(crate) timekeeper: Timekeeper<'a>,
    /// A digest of the operation and its body, by which the `auto` clock knows a repeat.
    pub(crate) request_digest: u64,
    pub(crate) arrival: Arrival,
    /// No poll moves a time that is shared past this.
    pub(crate) latest: Time,
    /// The fault that fired on this call. Only `stale-read` and `short-page` matter here.
    pub(crate) fault: Option<&'a FaultEffect>,
    /// The id that a launch is to get, in place of a new one.
    pub(crate) cluster_id: Option<ClusterId>,
    /// The ids that the world's `clusters` have chosen, which no other cluster may get.
    pub(crate) chosen_ids: &'a HashSet<ClusterId>,
    /// This is filled in for the journal, once a cluster has been found.
    pub(crate) called: Option<CalledCluster>,
}

/// Finding and reading clusters.
impl Call<'_> {
    /// Returns the cluster with this id, if the operation may be done to it now.
    pub(super) fn find_cluster(&mut self, id: &str) -> ApiResult<ClusterIndex> {
        match self.region.clusters.find(id) {
            Some(index) if self.visible_cluster(index).is_some() => {
                self.admit(index)?;
                Ok(index)
            }
            _ => Err(admission::refuse_unknown_cluster(self.operation, id)),
        }
    }

    pub(super) fn find_clusters(&mut self, ids: &[String]) -> ApiResult<Vec<ClusterIndex>> {
        self.world
            .refuse_if(&rules::JOB_FLOW_IDS_EMPTY, ids.is_empty())?;
        ids.iter().map(|id| self.find_cluster(id)).collect()
    }

    /// Notes that the call is about a cluster, and refuses it if that cluster's state forbids it.
    pub(super) fn admit(&mut self, index: ClusterIndex) -> ApiResult<()> {
        let clusters = &mut self.region.clusters;
        clusters.sync_clock(index, self.now);
        clusters.polls_mut(index).note_request(self.request_digest);
        self.called
            .get_or_insert(CalledCluster::of(&clusters[index]));

        let cluster = self.cluster(index);
        match admission::check_state(self.operation, &cluster.id, cluster.state()) {
            Err(refusal) if self.world.is_disabled(refusal.rule) => Ok(()),
            result => result,
        }
    }

    /// Returns a cluster as this call sees it.
    ///
    /// A stale read sees it as it was before the last write. If that write was its launch, the
    /// read does not see it at all.
    pub(super) fn visible_cluster(&self, index: ClusterIndex) -> Option<&Cluster> {
        match &self.region.last_write {
            Some(write) if write.cluster == index && self.is_stale() => write.before.as_deref(),
            _ => Some(&self.region.clusters[index]),
        }
    }

    /// Returns a cluster that has been found, as this call sees it.
    pub(super) fn cluster(&self, index: ClusterIndex) -> &Cluster {
        self.visible_cluster(index)
            .unwrap_or(&self.region.clusters[index])
    }

    /// Lets the clock move time, if the client is waiting on what this read shows.
    /// Call it after the read's checks, so that a refused read moves nothing.
    pub(super) fn advance_for_poll(&mut self, index: ClusterIndex, watch: Watch) {
        if self.is_stale() {
            return;
        }
        let timekeeper = &mut self.timekeeper;
        let outcome = timekeeper.before_read(self.region, index, self.arrival, watch, self.latest);
        self.now = timekeeper.now;
        self.called = Some(CalledCluster {
            has_sleepless_waiter: outcome.is_from_sleepless_waiter,
            ..CalledCluster::of(&self.region.clusters[index])
        });
    }

    fn is_stale(&self) -> bool {
        matches!(self.fault, Some(FaultEffect::StaleRead(_)))
    }

    pub(super) fn surroundings(&self) -> Surroundings<'_> {
        Surroundings {
            world: self.world,
            facts: &self.region.common.facts,
        }
    }

    pub(crate) fn as_caller(&self) -> Caller<'_> {
        Caller::new(self.caller, self.region, self.world, self.now)
    }

    pub(super) fn region_name(&self) -> &str {
        &self.region.scope.region
    }

    /// Starts a page of a list. `owner` is what the list belongs to, such as a cluster's id, or is
    /// empty for a list of the whole region.
    pub(super) fn pager<K: FromStr + ToString + Ord>(
        &self,
        owner: &str,
        marker: &Option<String>,
        mut size: usize,
    ) -> ApiResult<Pager<K>> {
        if let Some(&FaultEffect::ShortPage(short)) = self.fault {
            size = size.min(short);
        }
        let list = digest(&[self.operation.name().as_bytes(), owner.as_bytes()]);
        Pager::new(list, crate::wire::non_empty(marker), size)
    }
}

/// Writing to clusters. A write must have passed all its checks, since it cannot be refused.
impl Call<'_> {
    pub(super) fn write<R>(
        &mut self,
        index: ClusterIndex,
        change: impl FnOnce(&mut Cluster, &Context) -> R,
    ) -> R {
        let before = Some(Box::new(self.region.clusters[index].clone()));
        self.region.last_write = Some(LastWrite {
            time: self.now,
            cluster: index,
            before,
        });
        self.apply(index, change)
    }

    /// Adds a new cluster to the region, and lets `fill` give it its nodes and steps.
    pub(super) fn launch(&mut self, cluster: Cluster, fill: impl FnOnce(&mut Cluster, &Context)) {
        self.called = Some(CalledCluster::of(&cluster));
        let index = self.region.clusters.insert(cluster);
        self.region.last_write = Some(LastWrite {
            time: self.now,
            cluster: index,
            before: None,
        });
        self.apply(index, fill);
    }

    fn apply<R>(
        &mut self,
        index: ClusterIndex,
        change: impl FnOnce(&mut Cluster, &Context) -> R,
    ) -> R {
        let polls = self.region.clusters.polls_mut(index);
        polls.restart_after_write(self.arrival.moment);
        self.region
            .change_cluster(index, self.now, self.world, change)
    }
}
