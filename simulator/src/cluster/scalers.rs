//! Joins the scalers to the nodes: it tells them how the cluster stands, and makes the changes that
//! they return.

use super::{
    Cluster,
    commands::NewNodeSet,
    context::Context,
    index::NodeSetIndex,
    nodes::{self, Bid, Capacity, NodeSet, NodeSetDefinition, NodeType, Role, SetKind},
    scaling::{Adjustment, Demand, GroupSize, Load, WorkerSet},
};
use crate::{
    limits::MAX_INSTANCES_IN_SET,
    wire::{MarketType, StepState},
};

impl Cluster {
    pub(super) fn settle_scalers(&mut self, context: &Context) {
        let workers = self.managed_workers(context);
        self.scaling
            .settle_managed(&workers, self.demand(), context.timings(), &mut self.timers);
        for group in self.scaling.groups_with_policy() {
            let size = self.group_size(group, context);
            let load = self.load();
            self.scaling
                .settle_policy(group, size, load, &mut self.timers);
        }
    }
}

/// Automatic scaling policies.
impl Cluster {
    /// A policy brings its group into range as soon as it is attached.
    pub(super) fn advance_policy(&mut self, group: NodeSetIndex, context: &Context) {
        let role_check = self.service_role(context).check_scaling_role();
        self.scaling
            .advance_policy(group, role_check, &mut self.timers);
        self.bring_into_range(group, context);
    }

    pub(super) fn bring_into_range(&mut self, group: NodeSetIndex, context: &Context) {
        if let Some(count) = self
            .scaling
            .count_for_range(group, self.group_size(group, context))
        {
            self.resize_to_count(group, count);
        }
    }

    pub(super) fn fire_scaling_rule(&mut self, group: NodeSetIndex, context: &Context) {
        let size = self.group_size(group, context);
        if let Some(count) = self.scaling.fire_rule(group, size) {
            self.resize_to_count(group, count);
        }
    }

    /// Returns the target below which a scaler does not take a set.
    fn floor_of(&self, set: &NodeSet, context: &Context) -> u32 {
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
        let other_nodes = self.fewest_core_nodes(context) - 1;
        let floor = other_nodes.saturating_mul(weight).saturating_add(1);
        floor.min(set.target().total())
    }

    /// Returns the target above which a scaler does not take a set.
    fn ceiling_of(&self, set: &NodeSet) -> u32 {
        match set.kind() {
            SetKind::Group(_) => MAX_INSTANCES_IN_SET,
            SetKind::Fleet(fleet) => {
                fleet.largest_target(set.types(), self.launch.software.version)
            }
        }
    }

    fn group_size(&self, group: NodeSetIndex, context: &Context) -> GroupSize {
        let set = &self.nodes[group];
        GroupSize {
            count: set.target().total(),
            floor: self.floor_of(set, context),
            is_at_rest: set.state() == nodes::SetState::Running && !set.is_changing(),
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

    pub(super) fn apply_managed_scaling(&mut self, demand: Demand, context: &Context) {
        for adjustment in self
            .scaling
            .managed_adjustments(&self.managed_workers(context), demand)
        {
            match adjustment {
                Adjustment::Resize(set, target) => self.resize(set, target),
                Adjustment::AddTaskGroup(market, count) => self.add_task_group(market, count),
            }
        }
    }

    /// Returns the sets that managed scaling may change. Without a policy there are none.
    fn managed_workers(&self, context: &Context) -> Vec<WorkerSet> {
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
                floor: self.floor_of(set, context),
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
            kind: SetKind::group(market),
            types: vec![node_type],
            target: Capacity::of(market, count),
        };
        self.add_node_set(NewNodeSet {
            nodes,
            policy: None,
        });
    }
}
