//! Joins the scalers to the nodes: it tells them how the cluster stands, and makes the changes that
//! they return.

use super::{
    Cluster,
    commands::NewNodeSet,
    context::Context,
    index::NodeSetIndex,
    nodes::{self, Bid, Capacity, NodeSet, NodeSetDefinition, NodeType, Role, SetKind},
    scaling::{Adjustment, Aim, GroupSize, Load, NodeCounts, WorkerSet},
};
use crate::{
    limits::MAX_INSTANCES_IN_SET,
    wire::{InstanceState, MarketType},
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
            self.resize_to_count(group, count, "by the limits of its scaling policy");
        }
    }

    pub(super) fn fire_scaling_rule(&mut self, group: NodeSetIndex, context: &Context) {
        let size = self.group_size(group, context);
        if let Some((count, rule)) = self.scaling.fire_rule(group, size) {
            self.resize_to_count(group, count, &format!("by the rule {rule}"));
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
}

/// The load, which both scalers follow.
impl Cluster {
    pub(crate) fn load(&self) -> Load {
        let mut load = Load {
            running_steps: self.steps.running().count(),
            wanted_vcpus: self.vcpus_of_steps(),
            ..Load::default()
        };
        let has_workers = self.nodes.with_role(Role::Core).is_some();
        for set in self.nodes.iter() {
            let mut counts = match set.role() {
                // A master that is alone does the work itself.
                Role::Master if has_workers => continue,
                Role::Master => None,
                Role::Core => Some(load.core_nodes.get_or_insert_default()),
                Role::Task => Some(load.task_nodes.get_or_insert_default()),
            };
            if let Some(NodeCounts { running, pending }) = &mut counts {
                *running += set.running().total();
                *pending += set.target().total().saturating_sub(set.running().total());
            }
            let instances = set.instances().iter();
            for instance in instances.filter(|one| one.state() == InstanceState::Running) {
                load.nodes += 1;
                load.vcpus += u64::from(instance.instance_type().vcpu);
                load.memory_gb += instance.instance_type().memory_gb;
            }
        }
        load
    }

    fn vcpus_of_steps(&self) -> u64 {
        let running = self.steps.running();
        running.map(|step| u64::from(step.vcpus())).sum()
    }
}

/// Managed scaling.
impl Cluster {
    /// Returns how many vCPUs the cluster's work calls for.
    pub(super) fn demand(&self) -> u64 {
        self.vcpus_of_steps()
            .max(self.scaling.vcpus_for_queued_work())
    }

    pub(super) fn apply_managed_scaling(&mut self, aim: Aim, context: &Context) {
        let cause = match aim {
            Aim::Limits => "by the limits of managed scaling".to_owned(),
            Aim::ShrinkTo(0) => "by managed scaling, as there is no work".to_owned(),
            Aim::GrowTo(vcpus) | Aim::ShrinkTo(vcpus) => {
                format!("by managed scaling, for work that wants {vcpus} vCPUs")
            }
        };
        for adjustment in self
            .scaling
            .managed_adjustments(&self.managed_workers(context), aim)
        {
            match adjustment {
                Adjustment::Resize(set, target) => self.resize(set, target, &cause),
                Adjustment::AddTaskGroup(market, count) => {
                    self.add_task_group(market, count, &cause)
                }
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
                weight: set.first_type().weight,
                target: set.target(),
                floor: self.floor_of(set, context),
                ceiling: self.ceiling_of(set),
            })
            .collect()
    }

    fn add_task_group(&mut self, market: MarketType, count: u32, cause: &str) {
        let Some(core) = self.nodes.with_role(Role::Core) else {
            return;
        };
        let node_type = NodeType {
            bid: Bid::default(),
            ..core.first_type().clone()
        };
        let nodes = NodeSetDefinition {
            name: None,
            role: Role::Task,
            kind: SetKind::group(market),
            types: vec![node_type],
            target: Capacity::of(market, count),
        };
        let group = self.add_node_set(NewNodeSet {
            nodes,
            policy: None,
        });
        self.nodes[group].record_resize(0, count, cause, &mut self.timers);
    }
}
