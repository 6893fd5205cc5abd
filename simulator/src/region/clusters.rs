//! A region's clusters, with the indexes, the totals and the queue that follow from them.

use std::collections::{BTreeSet, HashMap};

use typed_index_collections::TiVec;

use crate::{
    clock::PollHistory,
    cluster::{
        Cluster,
        context::Elsewhere,
        index::ClusterIndex,
        timers::{ClusterChange, TimedChange},
    },
    id::{ClusterId, NodeSetId},
    time::Time,
};

/// What one cluster takes up, or all of a region's together.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Usage {
    vcpus: u64,
    addresses: u64,
    /// Clusters that have not ended.
    pub(crate) active_clusters: u64,
    /// Instances that are kept in memory, or have been asked for.
    pub(crate) instances: u64,
}

impl Usage {
    fn of(cluster: &Cluster) -> Self {
        let mut instances = 0;
        for set in cluster.nodes.iter() {
            let kept = set.instances().len() as u64;
            let asked_for = u64::from(set.target().total() / set.first_type().weight);
            instances += kept.max(asked_for);
        }
        Self {
            vcpus: cluster.nodes.vcpus(),
            addresses: cluster.nodes.addresses(),
            active_clusters: if cluster.state().has_ended() { 0 } else { 1 },
            instances,
        }
    }

    /// Updates a total when one cluster's share goes from `old` to `new`.
    fn replace(&mut self, old: Self, new: Self) {
        self.vcpus = self.vcpus - old.vcpus + new.vcpus;
        self.addresses = self.addresses - old.addresses + new.addresses;
        self.active_clusters = self.active_clusters - old.active_clusters + new.active_clusters;
        self.instances = self.instances - old.instances + new.instances;
    }
}

/// When a cluster's next timer is due, by the account's time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Due {
    pub(crate) time: Time,
    pub(crate) cluster: ClusterIndex,
}

/// A change that waits to be moved to the journal.
pub(crate) struct PendingChange {
    pub(crate) cluster: ClusterId,
    pub(crate) timed: TimedChange,
}

/// A cluster, and what the region last noted of it.
struct Slot {
    cluster: Cluster,
    polls: PollHistory,
    /// The cluster's entry in the queue.
    queued: Option<Due>,
    usage: Usage,
    /// How many of the cluster's groups or fleets are in the index by node set.
    indexed_sets: usize,
    /// The version of the facts that the forecasts in `polls` rest on.
    facts_version: u64,
}

#[derive(Default)]
pub(crate) struct Clusters {
    /// The oldest cluster is first. None is ever removed.
    slots: TiVec<ClusterIndex, Slot>,
    by_id: HashMap<ClusterId, ClusterIndex>,
    by_node_set: HashMap<NodeSetId, ClusterIndex>,
    /// The clusters that are neither terminating nor ended.
    live: BTreeSet<ClusterIndex>,
    /// This rises whenever the region learns something about the outside.
    facts_version: u64,
    /// There is one entry for each cluster that has a timer.
    queue: BTreeSet<Due>,
    usage: Usage,
    /// How many addresses the nodes have in each subnet, by its id.
    addresses: HashMap<String, u64>,
    changes: Vec<PendingChange>,
}

impl std::ops::Index<ClusterIndex> for Clusters {
    type Output = Cluster;

    fn index(&self, index: ClusterIndex) -> &Cluster {
        &self.slots[index].cluster
    }
}

/// Reading the clusters.
impl Clusters {
    pub(crate) fn count(&self) -> usize {
        self.slots.len()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Cluster> {
        self.slots.iter().map(|slot| &slot.cluster)
    }

    /// Returns the clusters that are neither terminating nor ended, oldest first.
    pub(crate) fn live(&self) -> impl Iterator<Item = ClusterIndex> {
        self.live.iter().copied()
    }

    /// Returns the clusters that have a timer which is due by the account's time `now`.
    pub(crate) fn due_by(&self, now: Time) -> impl Iterator<Item = Due> {
        let queue = self.queue.iter().copied();
        queue.take_while(move |due| due.time <= now)
    }

    pub(crate) fn find(&self, id: &str) -> Option<ClusterIndex> {
        self.by_id.get(&ClusterId::parse(id)?).copied()
    }

    pub(crate) fn has(&self, id: ClusterId) -> bool {
        self.by_id.contains_key(&id)
    }

    pub(crate) fn owner_of(&self, set: NodeSetId) -> Option<ClusterIndex> {
        self.by_node_set.get(&set).copied()
    }

    pub(crate) fn usage(&self) -> Usage {
        self.usage
    }

    pub(crate) fn addresses_in(&self, subnet: &str) -> u64 {
        self.addresses.get(subnet).copied().unwrap_or(0)
    }

    pub(super) fn usage_outside(&self, index: ClusterIndex) -> Elsewhere {
        let Slot { cluster, usage, .. } = &self.slots[index];
        let subnet = cluster.launch.network.subnet.as_ref();
        Elsewhere {
            vcpus: self.usage.vcpus - usage.vcpus,
            addresses: subnet.map_or(0, |id| self.addresses_in(id) - usage.addresses),
        }
    }

    pub(crate) fn next_due(&self) -> Option<Due> {
        self.queue.first().copied()
    }

    /// Returns whether anything that a caller asked for is under way.
    pub(crate) fn has_work(&self) -> bool {
        let with_timers = self.queue.iter().map(|due| due.cluster);
        let mut candidates = with_timers.chain(self.live());
        candidates.any(|index| self[index].has_work())
    }

    pub(crate) fn pending_changes(&self) -> usize {
        self.changes.len()
    }
}

/// Changing the clusters.
impl Clusters {
    /// Adds a cluster. It enters the queue and the totals with its first update.
    pub(crate) fn insert(&mut self, cluster: Cluster) -> ClusterIndex {
        self.by_id.insert(cluster.id, self.slots.next_key());
        self.slots.push_and_get_key(Slot {
            cluster,
            polls: PollHistory::default(),
            queued: None,
            usage: Usage::default(),
            indexed_sets: 0,
            facts_version: self.facts_version,
        })
    }

    /// Sets a cluster's clock from the account's time. A cluster that nobody touches lags behind.
    pub(crate) fn sync_clock(&mut self, index: ClusterIndex, now: Time) {
        self.slots[index].cluster.sync_clock(now);
    }

    pub(crate) fn polls_mut(&mut self, index: ClusterIndex) -> &mut PollHistory {
        self.with_polls(index).1
    }

    /// Returns the changes that are waiting for the journal, but for the first `skipped`.
    pub(super) fn changes_after(&self, skipped: usize) -> &[PendingChange] {
        &self.changes[skipped..]
    }

    /// Has each cluster forget its forecasts before they are next used.
    pub(super) fn forget_forecasts(&mut self) {
        self.facts_version += 1;
    }

    pub(super) fn with_polls(&mut self, index: ClusterIndex) -> (&Cluster, &mut PollHistory) {
        let slot = &mut self.slots[index];
        if slot.facts_version != self.facts_version {
            slot.facts_version = self.facts_version;
            slot.polls.forget_forecasts();
        }
        (&slot.cluster, &mut slot.polls)
    }

    pub(super) fn update<R>(
        &mut self,
        index: ClusterIndex,
        change: impl FnOnce(&mut Cluster) -> R,
    ) -> R {
        let result = change(&mut self.slots[index].cluster);
        if self[index].state().is_gone() {
            self.live.remove(&index);
        } else {
            self.live.insert(index);
        }
        self.requeue(index);
        self.recount_usage(index);
        self.index_new_node_sets(index);
        self.collect_changes(index);
        result
    }

    /// Hands over the changes of all clusters, in the order in which they were made.
    pub(crate) fn take_changes(&mut self) -> Vec<PendingChange> {
        std::mem::take(&mut self.changes)
    }

    fn requeue(&mut self, index: ClusterIndex) {
        let slot = &mut self.slots[index];
        if let Some(old) = slot.queued {
            self.queue.remove(&old);
        }
        slot.queued = slot.cluster.next_due_for_account().map(|time| Due {
            time,
            cluster: index,
        });
        self.queue.extend(slot.queued);
    }

    fn recount_usage(&mut self, index: ClusterIndex) {
        let slot = &mut self.slots[index];
        let usage = Usage::of(&slot.cluster);
        self.usage.replace(slot.usage, usage);
        if usage.addresses != slot.usage.addresses
            && let Some(subnet) = &slot.cluster.launch.network.subnet
        {
            let in_subnet = self.addresses.entry(subnet.clone()).or_default();
            *in_subnet = *in_subnet - slot.usage.addresses + usage.addresses;
        }
        slot.usage = usage;
    }

    fn index_new_node_sets(&mut self, index: ClusterIndex) {
        let slot = &mut self.slots[index];
        for set in slot.cluster.nodes.iter().skip(slot.indexed_sets) {
            self.by_node_set.insert(set.id(), index);
            slot.indexed_sets += 1;
        }
    }

    fn collect_changes(&mut self, index: ClusterIndex) {
        let cluster = &mut self.slots[index].cluster;
        for mut timed in cluster.take_changes() {
            if let ClusterChange::Transition(transition) = &mut timed.change {
                cluster.explain(transition);
            }
            self.changes.push(PendingChange {
                cluster: cluster.id,
                timed,
            });
        }
    }
}
