//! What an operation has to work with: finding a cluster, looking at it, and changing it.

use std::str::FromStr;

use super::{Answer, admission};
use crate::{
    Clock, Operation, World,
    api::page::Pager,
    clock::Watch,
    cluster::{Cluster, Env},
    id::{ClusterId, digest},
    nodes::request::Context,
    region::{LastWrite, Region, Timed},
    rules::*,
    time::Time,
};

pub(crate) struct Call<'a> {
    pub(crate) operation: Operation,
    pub(crate) region: &'a mut Region,
    pub(crate) world: &'a World,
    pub(crate) world_since: Time,
    pub(crate) timed: &'a [Timed],
    /// The account's time.
    pub(crate) now: Time,
    pub(crate) seed: u64,
    pub(crate) clock: Clock,
    /// A digest of the request, by which the `auto` clock knows a repeat.
    pub(crate) key: u64,
    pub(crate) waiter: bool,
    pub(crate) stale: bool,
    pub(crate) short_page: Option<usize>,
    /// The cluster that the call turned out to be about, and its time.
    pub(crate) subject: Option<(ClusterId, Time)>,
}

impl Call<'_> {
    /// The place of the cluster with this id, if the operation may be done to it now.
    pub(super) fn find(&mut self, id: &str) -> Answer<usize> {
        match self
            .region
            .find(id)
            .filter(|&at| self.visible(at).is_some())
        {
            Some(at) => self.admit(at),
            None => Err(admission::refuse_unknown_cluster(self.operation, id)),
        }
    }

    pub(super) fn find_all(&mut self, ids: &[String]) -> Answer<Vec<usize>> {
        JOB_FLOW_IDS_EMPTY.refuse_if(ids.is_empty())?;
        ids.iter().map(|id| self.find(id)).collect()
    }

    pub(super) fn admit(&mut self, at: usize) -> Answer<usize> {
        let cluster = self.region.at(at, self.now);
        cluster.attention.note(self.key);
        self.subject.get_or_insert((cluster.id, cluster.now()));
        let cluster = self.cluster(at);
        admission::check_state(self.operation, &cluster.id, cluster.state())?;
        Ok(at)
    }

    /// The cluster as this call sees it. A stale read sees it as it was before the last write, if
    /// it was at all.
    pub(super) fn visible(&self, at: usize) -> Option<&Cluster> {
        match self
            .region
            .last_write
            .as_ref()
            .filter(|write| self.stale && write.at == at)
        {
            Some(write) => write.before.as_deref(),
            None => Some(&self.region.slots[at].cluster),
        }
    }

    pub(super) fn cluster(&self, at: usize) -> &Cluster {
        self.visible(at).unwrap_or(&self.region.slots[at].cluster)
    }

    /// For a read that a client may be polling. It comes after the read's checks, since it can move
    /// time.
    pub(super) fn look(&mut self, at: usize, watch: Watch) -> &Cluster {
        if self.clock == Clock::Auto
            && !self.stale
            && let Some(time) =
                self.cluster(at)
                    .jump_for(watch, self.waiter, &self.region.env(at, self.world))
        {
            self.subject = Some(self.region.touch(at, self.now, self.world, |cluster, env| {
                cluster.jump(time, env);
                cluster.attention.restart();
                (cluster.id, cluster.now())
            }));
        }
        self.cluster(at)
    }

    /// Applies a write that has passed its checks.
    pub(super) fn change<R>(
        &mut self,
        at: usize,
        change: impl FnOnce(&mut Cluster, &Env) -> R,
    ) -> R {
        let (cluster, instant) = (&self.region.slots[at].cluster, self.clock == Clock::Instant);
        let before = (!cluster.sets.is_empty()).then(|| Box::new(cluster.clone()));
        self.region.last_write = Some(LastWrite {
            time: self.now,
            at,
            before,
        });
        self.region.touch(at, self.now, self.world, |cluster, env| {
            let result = change(cluster, env);
            cluster.settle(env);
            cluster.attention.restart();
            if instant {
                cluster.finish_work(env);
            }
            result
        })
    }

    /// `within` is what the list belongs to, such as a cluster's id.
    pub(super) fn pager<K: FromStr + ToString + Ord>(
        &self,
        within: &str,
        marker: Option<&str>,
        size: usize,
    ) -> Answer<Pager<K>> {
        let list = digest(&[self.operation.name().as_bytes(), within.as_bytes()]);
        Pager::new(
            list,
            marker.filter(|marker| !marker.is_empty()),
            self.short_page.map_or(size, |short| short.min(size)),
        )
    }

    /// For checking nodes that are to join a cluster.
    pub(super) fn node_context(&self, at: usize) -> Context<'_> {
        let cluster = self.cluster(at);
        Context {
            software: cluster.launch.software,
            region: &self.region.scope.region,
            world: self.world,
            has_scaling_role: crate::wire::non_empty(&cluster.launch.described.auto_scaling_role)
                .is_some(),
            has_managed_scaling: cluster.settings.managed_scaling.is_some(),
        }
    }
}
