//! Joins the scalers to the nodes: it tells them how the cluster stands, and makes the changes that
//! they return.

use super::{Cluster, commands::NewNodeSet};
use crate::{
    environment::Environment,
    index::NodeSetIndex,
    nodes::{self, Bid, Capacity, Kind, NodeSetDefinition, NodeType, Role},
    scaling::{Adjustment, Demand, GroupSize, Load, WorkerSet},
    wire::{MarketType, StepState},
};

impl Cluster {
    pub(super) fn settle_scalers(&mut self, env: &Environment) {
        let workers = self.managed_workers();
        self.scaling
            .settle_managed(&workers, self.demand(), env.timings(), &mut self.timeline);
        for group in self.scaling.groups_with_policy() {
            let size = self.group_size(group);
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
        self.bring_into_range(group);
    }

    pub(super) fn bring_into_range(&mut self, group: NodeSetIndex) {
        if let Some(count) = self.scaling.count_for_range(group, self.group_size(group)) {
            self.resize_to_count(group, count);
        }
    }

    pub(super) fn fire_scaling_rule(&mut self, group: NodeSetIndex) {
        let size = self.group_size(group);
        if let Some(count) = self.scaling.fire_rule(group, size) {
            self.resize_to_count(group, count);
        }
    }

    fn group_size(&self, group: NodeSetIndex) -> GroupSize {
        let set = &self.nodes[group];
        GroupSize {
            count: set.target().total(),
            floor: set.role().fewest_instances(),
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

    pub(super) fn apply_managed_scaling(&mut self, demand: Demand) {
        for adjustment in self
            .scaling
            .managed_adjustments(&self.managed_workers(), demand)
        {
            match adjustment {
                Adjustment::Resize(set, target) => self.resize(set, target),
                Adjustment::AddSpotTaskGroup(target) => self.add_spot_task_group(target),
            }
        }
    }

    /// Returns the sets that managed scaling may change. Without a policy there are none.
    fn managed_workers(&self) -> Vec<WorkerSet> {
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
            })
            .collect()
    }

    fn add_spot_task_group(&mut self, target: Capacity) {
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
            kind: Kind::group(MarketType::Spot),
            types: vec![node_type],
            target,
        };
        self.add_node_set(NewNodeSet {
            nodes,
            policy: None,
        });
    }
}
