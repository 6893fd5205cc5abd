//! Everything that one account has in one region, and the queue that brings its clusters up to the
//! present.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use crate::{
    Event, World,
    api::{AccountSettings, Studios},
    cluster::{Cluster, Env, course::Happening},
    id::{ClusterId, IdGenerator, NodeSetId, Scope},
    journal::Change,
    time::Time,
};

/// What clusters take up.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Usage {
    pub(crate) vcpus: u64,
    /// Clusters that have not ended.
    pub(crate) active: u64,
    /// Instances that are kept in memory or have been asked for.
    pub(crate) instances: u64,
}

impl Usage {
    fn of(cluster: &Cluster) -> Self {
        let nodes = |set: &crate::nodes::NodeSet| {
            (set.instances.len() as u64).max((set.target.total() / set.types[0].weight).into())
        };
        Self {
            vcpus: cluster.vcpus(),
            active: (!cluster.state().has_ended()).into(),
            instances: cluster.sets.iter().map(nodes).sum(),
        }
    }

    fn replace(&mut self, old: Self, new: Self) {
        self.vcpus = self.vcpus - old.vcpus + new.vcpus;
        self.active = self.active - old.active + new.active;
        self.instances = self.instances - old.instances + new.instances;
    }
}

/// A cluster, and what the region last noted of it.
pub(crate) struct Slot {
    pub(crate) cluster: Cluster,
    queued: Option<Time>,
    usage: Usage,
    indexed_sets: usize,
}

/// The last write to a cluster, which a stale read does not see.
pub(crate) struct LastWrite {
    pub(crate) time: Time,
    pub(crate) at: usize,
    /// The cluster as it was, unless the write made it.
    pub(crate) before: Option<Box<Cluster>>,
}

pub(crate) struct Region {
    pub(crate) scope: Scope,
    pub(crate) ids: IdGenerator,
    /// Oldest first. A cluster's place never changes.
    pub(crate) slots: Vec<Slot>,
    by_id: HashMap<ClusterId, usize>,
    by_set: HashMap<NodeSetId, usize>,
    /// Notebook executions and persistent UIs by id: the cluster's place, and the place within it.
    pub(crate) attachments: BTreeMap<String, (usize, usize)>,
    /// Each cluster's next event, by the account's time.
    queue: BTreeSet<(Time, usize)>,
    pub(crate) usage: Usage,
    pub(crate) last_write: Option<LastWrite>,
    pub(crate) settings: AccountSettings,
    pub(crate) studios: Studios,
    /// Waiting to be moved to the journal.
    pub(crate) history: Vec<(Time, ClusterId, Happening)>,
}

impl Region {
    pub(crate) fn new(scope: Scope, seed: u64) -> Self {
        Self {
            ids: IdGenerator::new(
                seed,
                &["resources", &scope.account.to_string(), &scope.region],
            ),
            scope,
            slots: Vec::new(),
            by_id: HashMap::new(),
            by_set: HashMap::new(),
            attachments: BTreeMap::new(),
            queue: BTreeSet::new(),
            usage: Usage::default(),
            last_write: None,
            settings: AccountSettings::default(),
            studios: Studios::default(),
            history: Vec::new(),
        }
    }

    pub(crate) fn find(&self, id: &str) -> Option<usize> {
        self.by_id.get(&ClusterId::parse(id)?).copied()
    }

    pub(crate) fn owner_of(&self, set: NodeSetId) -> Option<usize> {
        self.by_set.get(&set).copied()
    }

    pub(crate) fn next_due(&self) -> Option<Time> {
        self.queue.first().map(|&(time, _)| time)
    }

    /// Carries out everything that is due by `now`, in order across clusters, since they share
    /// quotas. False if it stopped early, for the journal to take what has piled up.
    pub(crate) fn catch_up(&mut self, now: Time, world: &World) -> bool {
        while let Some(&(time, at)) = self.queue.first().filter(|(time, _)| *time <= now) {
            if self.history.len() >= 1000 {
                return false;
            }
            self.touch(at, time, world, |cluster, env| cluster.advance(env));
        }
        true
    }

    /// The cluster, with its clock set for the account's time `now`.
    pub(crate) fn at(&mut self, at: usize, now: Time) -> &mut Cluster {
        let cluster = &mut self.slots[at].cluster;
        cluster.course.now = cluster.now().max(now + cluster.lead);
        cluster
    }

    pub(crate) fn env<'a>(&'a self, at: usize, world: &'a World) -> Env<'a> {
        let vcpus_elsewhere = self.usage.vcpus - self.slots[at].usage.vcpus;
        Env {
            scope: &self.scope,
            world,
            public_access: &self.settings.public_access,
            vcpus_elsewhere,
        }
    }

    /// The one way to change a cluster, so that the queue, the indexes and the totals follow.
    pub(crate) fn touch<R>(
        &mut self,
        at: usize,
        now: Time,
        world: &World,
        change: impl FnOnce(&mut Cluster, &Env) -> R,
    ) -> R {
        self.at(at, now);
        let slot = &mut self.slots[at];
        let vcpus_elsewhere = self.usage.vcpus - slot.usage.vcpus;
        let env = Env {
            scope: &self.scope,
            world,
            public_access: &self.settings.public_access,
            vcpus_elsewhere,
        };
        let result = change(&mut slot.cluster, &env);

        let cluster = &mut slot.cluster;
        if let Some(time) = slot.queued {
            self.queue.remove(&(time, at));
        }
        slot.queued = cluster.course.next().map(|(time, _)| time - cluster.lead);
        self.queue.extend(slot.queued.map(|time| (time, at)));
        let usage = Usage::of(cluster);
        self.usage
            .replace(std::mem::replace(&mut slot.usage, usage), usage);
        self.by_set.extend(
            cluster.sets[slot.indexed_sets..]
                .iter()
                .map(|set| (set.id, at)),
        );
        slot.indexed_sets = cluster.sets.len();
        let history = std::mem::take(&mut cluster.course.history);
        self.history.extend(
            history
                .into_iter()
                .map(|(time, happening)| (time, cluster.id, happening)),
        );
        result
    }

    /// The failures that lie ahead of the work under way, found on copies of the clusters.
    pub(crate) fn foresee(&self, world: &World) -> impl Iterator<Item = Change> {
        let futures = self.queue.iter().flat_map(move |&(_, at)| {
            let mut future = self.slots[at].cluster.clone();
            future.forget_timed_events();
            future.finish_work(&self.env(at, world));
            future.course.history
        });
        futures.filter_map(|(_, happening)| match happening {
            Happening::Transition(it) if it.rule.is_some() || it.to == "FAILED" => {
                Some(it.change())
            }
            _ => None,
        })
    }

    pub(crate) fn insert(&mut self, cluster: Cluster) -> usize {
        self.by_id.insert(cluster.id, self.slots.len());
        self.slots.push(Slot {
            cluster,
            queued: None,
            usage: Usage::default(),
            indexed_sets: 0,
        });
        self.slots.len() - 1
    }

    /// Changes every cluster that is neither ending nor ended.
    pub(crate) fn touch_live(
        &mut self,
        now: Time,
        world: &World,
        mut change: impl FnMut(&mut Cluster, &Env),
    ) {
        for at in 0..self.slots.len() {
            if !self.slots[at].cluster.state().is_gone() {
                self.touch(at, now, world, |cluster, env| {
                    change(cluster, env);
                    cluster.settle(env);
                });
            }
        }
    }
}

/// An event with a time, kept for the clusters that are launched later.
pub(crate) type Timed = (Time, Arc<Event>);
