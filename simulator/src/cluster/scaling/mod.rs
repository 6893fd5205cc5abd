//! The two scalers: automatic scaling policies on groups, and managed scaling on a whole cluster.
//!
//! A scaler never touches the nodes. The cluster tells it how they stand, and applies the counts
//! that it returns.

mod managed;
mod metrics;
mod policy;

use std::{collections::BTreeMap, time::Duration};

use self::metrics::{Metrics, QUEUED_WORK};
pub(crate) use self::{
    managed::{Adjustment, Aim, ManagedPolicy, Unit, WorkerSet},
    metrics::{Load, METRICS, NodeCounts},
    policy::{CountChange, GroupSize, Policy, PolicyDefinition, ScalingRule},
};
use super::{
    index::NodeSetIndex,
    timers::{Timer, Timers},
};
use crate::{id::NodeSetId, rules::Failure, wire::AutoScalingPolicyState, world::Timings};

/// How long managed scaling takes to react to a limit or to queued work. This is an estimate.
const MANAGED_REACTION_TIME: Duration = Duration::from_secs(60);

#[derive(Debug, Clone)]
pub(crate) struct Scaling {
    policies: BTreeMap<NodeSetIndex, Policy>,
    managed: Option<Box<ManagedPolicy>>,
    /// The demand that managed scaling last saw, in vCPUs.
    last_demand: u64,
    metrics: Metrics,
}

impl Scaling {
    pub(crate) fn new(managed: Option<ManagedPolicy>) -> Self {
        Self {
            policies: BTreeMap::new(),
            managed: managed.map(Box::new),
            last_demand: 0,
            metrics: Metrics::default(),
        }
    }

    /// Returns a metric's value, or `None` if it has no data.
    pub(crate) fn metric(&self, name: &str, load: Load) -> Option<f64> {
        self.metrics.value(name, load)
    }

    pub(crate) fn set_metric(&mut self, name: &str, value: f64, load: Load, timers: &mut Timers) {
        self.metrics.set(name, value, load);
        self.note_watched_metrics();
        self.restart_load_timers(timers);
    }

    /// Returns each metric that an event has set, and whether a scaler has watched it since.
    pub(crate) fn metrics_set_by_events(&self) -> impl Iterator<Item = (&str, bool)> {
        self.metrics.set_by_events()
    }

    fn note_watched_metrics(&mut self) {
        self.metrics.note_watched(|name| {
            let is_managed = self.managed.is_some() && name == QUEUED_WORK;
            is_managed || self.policies.values().any(|policy| policy.watches(name))
        });
    }
}

/// Automatic scaling policies.
impl Scaling {
    pub(crate) fn policy(&self, group: NodeSetIndex) -> Option<&Policy> {
        self.policies.get(&group)
    }

    /// Returns the groups that have a policy, in any state.
    pub(crate) fn groups_with_policy(&self) -> Vec<NodeSetIndex> {
        self.policies.keys().copied().collect()
    }

    /// Returns whether any group has a policy that is not being removed.
    pub(crate) fn has_policies(&self) -> bool {
        self.policies.values().any(|policy| !policy.is_removed())
    }

    /// Returns whether any policy has made as many changes as the simulator lets it.
    pub(crate) fn has_stopped_policy(&self) -> bool {
        self.policies.values().any(Policy::has_stopped)
    }

    pub(crate) fn put_policy(
        &mut self,
        group: NodeSetIndex,
        group_id: NodeSetId,
        definition: PolicyDefinition,
        timers: &mut Timers,
    ) {
        let policy = match self.policies.remove(&group) {
            Some(old) => old.replace(definition, timers),
            None => Policy::new(group, group_id, definition, timers),
        };
        self.policies.insert(group, policy);
        self.note_watched_metrics();
    }

    pub(crate) fn remove_policy(&mut self, group: NodeSetIndex, timers: &mut Timers) {
        if let Some(policy) = self.policies.get_mut(&group) {
            policy.remove(timers);
        }
    }

    /// Moves a policy to its next state. `role_check` says whether the AutoScalingRole can be used.
    pub(crate) fn advance_policy(
        &mut self,
        group: NodeSetIndex,
        role_check: Result<(), Failure>,
        timers: &mut Timers,
    ) {
        let Some(policy) = self.policies.get_mut(&group) else {
            return;
        };
        if policy.state() == AutoScalingPolicyState::Detached {
            self.policies.remove(&group);
        } else {
            policy.advance(role_check, timers);
        }
    }

    /// Returns the count that would bring a group into its policy's range, if it is outside.
    pub(crate) fn count_for_range(&self, group: NodeSetIndex, size: GroupSize) -> Option<u32> {
        self.policy(group)?.count_for_range(size)
    }

    /// Fires the rule that is due, and returns the count that it wants and its name.
    pub(crate) fn fire_rule(
        &mut self,
        group: NodeSetIndex,
        size: GroupSize,
    ) -> Option<(u32, String)> {
        self.policies.get_mut(&group)?.fire_rule(size)
    }

    /// Looks at a policy's alarms, and sets its timers.
    pub(crate) fn settle_policy(
        &mut self,
        group: NodeSetIndex,
        size: GroupSize,
        load: Load,
        timers: &mut Timers,
    ) {
        if let Some(policy) = self.policies.get_mut(&group) {
            policy.watch_alarms(&self.metrics, load, timers.now());
            policy.update_timers(size, timers);
        }
    }
}

/// Managed scaling.
impl Scaling {
    pub(crate) fn managed_policy(&self) -> Option<&ManagedPolicy> {
        self.managed.as_deref()
    }

    pub(crate) fn set_managed_policy(
        &mut self,
        policy: Option<ManagedPolicy>,
        timers: &mut Timers,
    ) {
        self.managed = policy.map(Box::new);
        self.note_watched_metrics();
        self.restart_load_timers(timers);
    }

    /// Makes managed scaling wait its whole delay again before it reacts to load.
    pub(crate) fn restart_load_timers(&self, timers: &mut Timers) {
        timers.cancel(Timer::ManagedGrowth);
        timers.cancel(Timer::ManagedShrink);
    }

    pub(crate) fn vcpus_for_queued_work(&self) -> u64 {
        self.metrics.vcpus_for_queued_work
    }

    /// Returns the changes that managed scaling would make now.
    pub(crate) fn managed_adjustments(&self, workers: &[WorkerSet], aim: Aim) -> Vec<Adjustment> {
        match &self.managed {
            Some(policy) => policy.adjustments(workers, aim),
            None => Vec::new(),
        }
    }

    /// Sets the timers of managed scaling. A cluster that is outside its limits is brought back
    /// before its load is looked at, and one shrinks only once its demand has been steady.
    pub(crate) fn settle_managed(
        &mut self,
        workers: &[WorkerSet],
        demand: u64,
        timings: &Timings,
        timers: &mut Timers,
    ) {
        if std::mem::replace(&mut self.last_demand, demand) != demand {
            timers.cancel(Timer::ManagedShrink);
        }
        let would_change = |aim| !self.managed_adjustments(workers, aim).is_empty();
        let is_out_of_range = would_change(Aim::Limits);
        let is_too_small = !is_out_of_range && would_change(Aim::GrowTo(demand));
        let is_too_large = !is_out_of_range && would_change(Aim::ShrinkTo(demand));
        timers.run_while(is_out_of_range, Timer::ManagedRange, MANAGED_REACTION_TIME);
        timers.run_while(is_too_small, Timer::ManagedGrowth, MANAGED_REACTION_TIME);
        timers.run_while(
            is_too_large,
            Timer::ManagedShrink,
            timings.managed_scale_in(),
        );
    }
}
