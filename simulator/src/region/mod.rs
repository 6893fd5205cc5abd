//! Everything that one account has in one region.

mod clusters;
mod forecast;
mod overview;
mod rate_limits;
mod security;
mod studios;
mod system_tables;
pub(crate) mod timekeeper;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use self::rate_limits::RateLimits;
pub(crate) use self::{
    clusters::Clusters,
    security::SecurityConfiguration,
    studios::{Identity, SessionMapping, Studio, StudioDefinition, Studios},
    system_tables::SystemTables,
};
use crate::{
    clock::PollHistory,
    cluster::{
        Cluster,
        context::{Context, RegionCommon, StepRunner},
        index::{ClusterIndex, NotebookIndex, UiIndex},
        timers::ClusterChange,
    },
    id::{IdGenerator, Scope},
    outputs::{Output, Reporter},
    protocol::Principal,
    time::Time,
    world::{Event, World, facts::Fact},
};

/// Where something is that has an id of its own, but lives inside a cluster.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Location<Index> {
    pub(crate) cluster: ClusterIndex,
    pub(crate) index: Index,
}

/// The latest write to any of the region's clusters. A stale read does not see it.
pub(crate) struct LastWrite {
    pub(crate) time: Time,
    pub(crate) cluster: ClusterIndex,
    /// The cluster as it was, or `None` if the write launched it.
    pub(crate) before: Option<Box<Cluster>>,
}

pub(crate) struct Region {
    pub(crate) scope: Scope,
    /// Makes the ids of clusters, and of everything that is not inside one.
    pub(crate) ids: IdGenerator,
    pub(crate) clusters: Clusters,
    pub(crate) last_write: Option<LastWrite>,
    /// Notebook executions by id.
    pub(crate) notebooks: BTreeMap<String, Location<NotebookIndex>>,
    /// Persistent application UIs by id.
    pub(crate) uis: BTreeMap<String, Location<UiIndex>>,
    pub(crate) studios: Studios,
    /// Security configurations by name.
    pub(crate) security_configurations: BTreeMap<String, SecurityConfiguration>,
    /// When the block on public access was last set, and by whom.
    pub(crate) public_access_set: Option<(Time, Principal)>,
    pub(crate) system_tables: SystemTables,
    pub(crate) rate_limits: RateLimits,
    pub(crate) common: RegionCommon,
    pub(crate) reporter: Reporter,
    /// The clusters that a write or an outside event has changed since the region last caught up.
    changed_clusters: Vec<ClusterIndex>,
    /// The events with a time that have had an effect, each as JSON.
    timed_events: BTreeSet<String>,
}

impl Region {
    pub(crate) fn new(scope: Scope, seed: u64) -> Self {
        Self {
            ids: IdGenerator::new(
                seed,
                &["resources", &scope.account.to_string(), &scope.region],
            ),
            scope,
            clusters: Clusters::default(),
            last_write: None,
            notebooks: BTreeMap::new(),
            uis: BTreeMap::new(),
            studios: Studios::default(),
            security_configurations: BTreeMap::new(),
            public_access_set: None,
            system_tables: SystemTables::default(),
            rate_limits: RateLimits::default(),
            common: RegionCommon::default(),
            reporter: Reporter::default(),
            changed_clusters: Vec::new(),
            timed_events: BTreeSet::new(),
        }
    }

    /// Puts the security configurations that a world names in place of an earlier world's.
    pub(crate) fn take_security_configurations_from(&mut self, world: &World, since: Time) {
        let configurations = &mut self.security_configurations;
        configurations.retain(|_, configuration| !configuration.is_from_world);
        for name in &world.exists.security_configurations {
            let entry = configurations.entry(name.clone());
            entry.or_insert_with(|| SecurityConfiguration::from_world(since));
        }
    }

    /// Sets a cluster's clock from the account's time `now`, and lets `change` at it.
    ///
    /// This is the one way to change a cluster, so that the region's queue and totals follow.
    pub(crate) fn update_cluster<R>(
        &mut self,
        index: ClusterIndex,
        now: Time,
        world: &World,
        change: impl FnOnce(&mut Cluster, &Context) -> R,
    ) -> R {
        let elsewhere = self.clusters.usage_outside(index);
        let context = self.common.context(&self.scope, world, elsewhere);
        self.clusters.sync_clock(index, now);
        let earlier_changes = self.clusters.pending_changes();
        let (result, entry_uses, places) = self.clusters.update(index, |cluster| {
            let result = change(cluster, &context);
            let steps = &mut cluster.steps;
            (result, steps.take_entry_uses(), steps.take_unseen_places())
        });

        let changes = self.clusters.changes_after(earlier_changes).iter();
        let changes = changes.map(|change| &change.timed);
        for timed in changes.clone() {
            if let ClusterChange::Event { event, has_effect } = &timed.change
                && *has_effect
                && event.at.is_some()
            {
                self.timed_events.insert(json!(event).to_string());
            }
        }
        let written = self
            .reporter
            .observe(index, &self.clusters[index], changes, &context);
        self.common.entry_uses.add(entry_uses);
        self.common.unseen_places.add(places);
        let with_groups = &mut self.common.networks_with_emr_groups;
        if let Some(network) = self.clusters[index].network_with_emr_groups()
            && !with_groups.contains(network)
        {
            with_groups.insert(network.to_owned());
        }
        for url in written {
            self.common.facts.forget_object(&url);
        }
        result
    }

    /// Returns whether an event that has a time has had an effect on one of the region's clusters.
    pub(crate) fn was_affected_by(&self, event: &Event) -> bool {
        self.timed_events.contains(&json!(event).to_string())
    }

    pub(crate) fn forget_timed_events(&mut self) {
        self.timed_events.clear();
    }

    /// Takes a fact, and returns whether it changes what was believed.
    pub(crate) fn learn(&mut self, fact: &Fact) -> bool {
        let is_news = self.common.facts.learn(fact);
        if is_news {
            self.clusters.forget_forecasts();
        }
        is_news
    }

    /// Hands over what is to be done outside by the account's time `now`.
    pub(crate) fn take_outputs(&mut self, now: Time) -> Vec<Output> {
        self.reporter.take_outputs(&self.clusters, now)
    }

    /// Returns the account's time at which a timer or an output is next due.
    pub(crate) fn next_work(&self) -> Option<Time> {
        let next_timer = self.clusters.next_due().map(|due| due.time);
        next_timer.into_iter().chain(self.reporter.next_due()).min()
    }

    /// Returns whether a step is really running. No clock may then jump the region.
    pub(crate) fn has_real_step(&self) -> bool {
        let is_held = |index| self.clusters[index].is_held();
        self.common.step_runner != StepRunner::Simulated && self.clusters.live().any(is_held)
    }

    /// Sets whether log files, data points and events are made for a companion.
    pub(crate) fn set_has_companion(&mut self, has_companion: bool) {
        self.reporter
            .set_has_companion(has_companion, self.clusters.live());
    }

    /// Lets `look` at a cluster and at the reads that it has answered.
    pub(crate) fn with_polls<R>(
        &mut self,
        index: ClusterIndex,
        world: &World,
        look: impl FnOnce(&Cluster, &mut PollHistory, &Context) -> R,
    ) -> R {
        let elsewhere = self.clusters.usage_outside(index);
        let context = self.common.context(&self.scope, world, elsewhere);
        let (cluster, polls) = self.clusters.with_polls(index);
        look(cluster, polls, &context)
    }

    /// Changes and then settles a cluster, for a write or for something from outside.
    pub(crate) fn change_cluster<R>(
        &mut self,
        index: ClusterIndex,
        now: Time,
        world: &World,
        change: impl FnOnce(&mut Cluster, &Context) -> R,
    ) -> R {
        self.changed_clusters.push(index);
        self.clusters.polls_mut(index).forget_forecasts();
        self.update_cluster(index, now, world, |cluster, context| {
            let result = change(cluster, context);
            cluster.settle(context);
            result
        })
    }

    pub(crate) fn has_changed(&self) -> bool {
        !self.changed_clusters.is_empty()
    }

    pub(crate) fn take_changed_clusters(&mut self) -> Vec<ClusterIndex> {
        std::mem::take(&mut self.changed_clusters)
    }

    /// Changes every cluster that is neither terminating nor ended.
    pub(crate) fn change_live_clusters(
        &mut self,
        now: Time,
        world: &World,
        mut change: impl FnMut(&mut Cluster, &Context),
    ) {
        for index in Vec::from_iter(self.clusters.live()) {
            self.change_cluster(index, now, world, &mut change);
        }
    }
}
