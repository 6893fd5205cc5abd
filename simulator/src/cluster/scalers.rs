//! Joins the scalers to the nodes: it tells them how the cluster stands, and makes the changes that
//! they return.

use super::{Cluster, commands::NewNodeSet};
use crate::{
    environment::Environment,
    index::NodeSetIndex,
    limits::MAX_INSTANCES_IN_SET,
    nodes::{self, Bid, Capacity, Kind, NodeSet, NodeSetDefinition, NodeType, Role},
    scaling::{Adjustment, Demand, GroupSize, Load, WorkerSet},
    wire::{MarketType, StepState},
};

impl Cluster {
    pub(super) fn settle_scalers(&mut self, env: &Environment) {
        let workers = self.managed_workers(env);
        self.scaling
            .settle_managed(&workers, self.demand(), env.timings(), &mut self.timeline);
        for group in self.scaling.groups_with_policy() {
            let size = self.group_size(group, env);
            let load = self.load();
            self.scaling
                .settle_policy(group, size, load, &mut self.timeline);
        }
    }
}

/// Automatic scaling policies.
impl Cluster {
    /// A policy brings its group into range as soon as it is attached.
    pub(super) fn advance_policy(&mut self, group: NodeSetIndex, env: &Environment) {
        let role = self.launch.auto_scaling_role.as_deref().unwrap_or_default();
        self.scaling
            .advance_policy(group, role, env, &mut self.timeline);
        self.bring_into_range(group, env);
    }

    pub(super) fn bring_into_range(&mut self, group: NodeSetIndex, env: &Environment) {
        if let Some(count) = self
            .scaling
            .count_for_range(group, self.group_size(group, env))
        {
            self.resize_to_count(group, count);
        }
    }

    pub(super) fn fire_scaling_rule(&mut self, group: NodeSetIndex, env: &Environment) {
        let size = self.group_size(group, env);
        if let Some(count) = self.scaling.fire_rule(group, size) {
            self.resize_to_count(group, count);
        }
    }

    /// Returns the target below which a scaler does not take a set.
    fn floor_of(&self, set: &NodeSet, env: &Environment) -> u32 {
        if set.role() != Role::Core {
            return set.role().fewest_instances();
        }
        let weight = set
            .types()
            .iter()
            .map(|node_type| node_type.weight)
            .max()
            .unwrap_or(1);
        // One unit more than all the other nodes hold makes the last one needed.
        let other_nodes = self.fewest_core_nodes(env) - 1;
        let floor = other_nodes.saturating_mul(weight).saturating_add(1);
        floor.min(set.target().total())
    }

    /// Returns the target above which a scaler does not take a set.
    fn ceiling_of(&self, set: &NodeSet) -> u32 {
        match set.kind() {
            Kind::Group(_) => MAX_INSTANCES_IN_SET,
            Kind::Fleet(fleet) => fleet.largest_target(set.types(), self.launch.software.version),
        }
    }

    fn group_size(&self, group: NodeSetIndex, env: &Environment) -> GroupSize {
        let set = &self.nodes[group];
        GroupSize {
            count: set.target().total(),
            floor: self.floor_of(set, env),
            is_at_rest: set.state() == nodes::State::Running && !set.is_changing(),
        }
    }

    pub(crate) fn load(&self) -> Load {
        let mut load = Load {
            running_steps: self.steps.count_in(StepState::Running),
            ..Load::default()
        };
        for set in self.nodes.iter() {
            match set.role() {
                Role::Master => {}
                Role::Core => load.running_core_nodes += set.running().total(),
                Role::Task => load.running_task_nodes += set.running().total(),
            }
        }
        load
    }
}

/// Managed scaling.
impl Cluster {
    pub(super) fn demand(&self) -> Demand {
        if self.scaling.has_queued_work() {
            Demand::Queued
        } else if self.steps.has_active() {
            Demand::Steady
        } else {
            Demand::Idle
        }
    }

    pub(super) fn apply_managed_scaling(&mut self, demand: Demand, env: &Environment) {
        for adjustment in self
            .scaling
            .managed_adjustments(&self.managed_workers(env), demand)
        {
            match adjustment {
                Adjustment::Resize(set, target) => self.resize(set, target),
                Adjustment::AddTaskGroup(market, count) => self.add_task_group(market, count),
            }
        }
    }

    /// Returns the sets that managed scaling may change. Without a policy there are none.
    fn managed_workers(&self, env: &Environment) -> Vec<WorkerSet> {
        if self.scaling.managed_policy().is_none() {
            return Vec::new();
        }
        self.nodes
            .iter()
            .filter(|set| set.role() != Role::Master)
            .map(|set| WorkerSet {
                index: set.index(),
                role: set.role(),
                group_market: set.kind().group_market(),
                vcpus_per_instance: set.first_type().instance_type.vcpu,
                target: set.target(),
                floor: self.floor_of(set, env),
                ceiling: self.ceiling_of(set),
            })
            .collect()
    }

    fn add_task_group(&mut self, market: MarketType, count: u32) {
        let Some(core) = self.nodes.with_role(Role::Core) else {
            return;
        };
        let node_type = NodeType {
            bid: Bid::AnyPrice,
            ..core.first_type().clone()
        };
        let nodes = NodeSetDefinition {
            name: None,
            role: Role::Task,
            kind: Kind::group(market),
            types: vec![node_type],
            target: Capacity::of(market, count),
        };
        self.add_node_set(NewNodeSet {
            nodes,
            policy: None,
        });
    }
}
