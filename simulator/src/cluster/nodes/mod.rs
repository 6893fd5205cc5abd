//! A cluster's nodes: its instance groups or instance fleets, and their instances.
//!
//! Groups and fleets are two kinds of one thing, a *node set*: some instance types, and a target
//! capacity in each market. A group is the case of one type, of weight 1, in one market.
//!
//! A caller only ever changes a target. [`NodeSets::settle`] then moves the instances towards it.

mod choice;
mod definition;
mod instance;
mod prices;
mod provision;
mod set;
mod view;

use std::collections::BTreeMap;

use typed_index_collections::TiVec;

pub use self::instance::is_cluster_host;
pub(crate) use self::{
    definition::{
        Bid, Capacity, Fleet, LaunchSettings, NodeSetDefinition, NodeType, ResizeSettings, Role,
        SetKind, ShrinkPolicy, SpotTimeout, Strategy, fewest_instances_for,
    },
    instance::{Addressing, Instance},
    provision::Placement,
    set::{NodeSet, Phase, SetState},
};
use super::{
    index::NodeSetIndex,
    timers::{NodeCount, Timers},
};
use crate::{
    id::{IdGenerator, NodeSetId},
    rules::{self, Failure},
    wire::{InstanceState, MarketType},
};

/// Why instances are lost.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum LossCause {
    Failure,
    SpotReclaim,
    Outbid,
}

impl LossCause {
    fn words(self) -> &'static str {
        match self {
            Self::Failure => "as nodes failed",
            Self::SpotReclaim => "as EC2 took Spot nodes back",
            Self::Outbid => "as the Spot price rose above the bid",
        }
    }
}

/// All the groups, or all the fleets, of one cluster.
#[derive(Debug, Clone, Default)]
pub(crate) struct NodeSets {
    sets: TiVec<NodeSetIndex, NodeSet>,
    /// How many instances have ever been requested, which is also the next one's serial number.
    instances_made: u32,
    /// The spot prices that outside events have set, by instance type. They go before the world's.
    spot_prices: BTreeMap<String, f64>,
    /// The running nodes, as the journal was last told of them.
    recorded_count: NodeCount,
    /// Whether an outside event has said that EC2 has no instance of any type for these sets.
    pub(crate) is_out_of_capacity: bool,
}

impl std::ops::Index<NodeSetIndex> for NodeSets {
    type Output = NodeSet;

    fn index(&self, index: NodeSetIndex) -> &NodeSet {
        &self.sets[index]
    }
}

impl std::ops::IndexMut<NodeSetIndex> for NodeSets {
    fn index_mut(&mut self, index: NodeSetIndex) -> &mut NodeSet {
        &mut self.sets[index]
    }
}

/// Reading the sets.
impl NodeSets {
    /// Returns the sets in the order in which they were added.
    pub(crate) fn iter(&self) -> std::slice::Iter<'_, NodeSet> {
        self.sets.iter()
    }

    pub(crate) fn with_id(&self, id: NodeSetId) -> Option<&NodeSet> {
        self.iter().find(|set| set.id() == id)
    }

    /// Returns the first set with this role. Only task groups can be more than one.
    pub(crate) fn with_role(&self, role: Role) -> Option<&NodeSet> {
        self.iter().find(|set| set.role() == role)
    }

    pub(crate) fn instances(&self) -> impl Iterator<Item = &Instance> {
        self.iter().flat_map(NodeSet::instances)
    }

    /// Returns the master whose name the cluster gives: a live one if there is one.
    pub(crate) fn master(&self) -> Option<&Instance> {
        let masters = self.with_role(Role::Master)?.instances();
        masters
            .iter()
            .find(|instance| instance.has_machine())
            .or(masters.first())
    }

    pub(crate) fn has_ever_had_instances(&self) -> bool {
        self.instances_made > 0
    }

    /// Returns the vCPUs that count towards the account's EC2 quota.
    pub(crate) fn vcpus(&self) -> u64 {
        self.instances()
            .filter(|instance| instance.has_machine())
            .map(|instance| u64::from(instance.instance_type().ec2_vcpu))
            .sum()
    }

    /// Returns how many of the subnet's addresses the nodes have.
    pub(crate) fn addresses(&self) -> u64 {
        let machines = self.instances().filter(|instance| instance.has_machine());
        machines.count() as u64
    }

    /// Returns whether a launch has all the machines that it waits for.
    ///
    /// It waits for the master and core nodes. It waits for task nodes only while their fleet's
    /// spot timeout runs, since that can end the cluster.
    pub(crate) fn has_launch_capacity(&self) -> bool {
        self.iter().all(|set| {
            let is_awaited = set.role() != Role::Task || set.spot_launch_timeout().is_some();
            !is_awaited || !set.is_short()
        })
    }
}

/// Changing the sets.
impl NodeSets {
    pub(crate) fn add(
        &mut self,
        definition: NodeSetDefinition,
        ids: &mut IdGenerator,
        timers: &mut Timers,
    ) -> NodeSetIndex {
        let index = self.sets.next_key();
        // Most clusters have two or three sets, and a simulator can hold 100,000 clusters.
        self.sets.reserve_exact(1);
        self.sets.push(NodeSet::new(index, definition, ids, timers));
        index
    }

    pub(crate) fn iter_mut(&mut self) -> impl Iterator<Item = &mut NodeSet> {
        self.sets.iter_mut()
    }

    /// Tells the journal how many nodes are running, if that has changed.
    pub(crate) fn record_count(&mut self, timers: &mut Timers) {
        let running = |role| {
            let sets = self.iter().filter(|set| set.role() == role);
            let instances = sets.flat_map(NodeSet::instances);
            let running = instances.filter(|one| one.state() == InstanceState::Running);
            running.count() as u32
        };
        let count = NodeCount {
            master: running(Role::Master),
            core: running(Role::Core),
            task: running(Role::Task),
        };
        if count != self.recorded_count {
            self.recorded_count = count;
            timers.record_nodes(count);
        }
    }

    pub(crate) fn set_spot_price(&mut self, instance_type: &str, dollars: f64) {
        self.spot_prices.insert(instance_type.to_owned(), dollars);
    }

    /// Moves every set towards its target, and sets the timers for what comes next.
    ///
    /// An error is a failure that ends the cluster.
    pub(crate) fn settle(
        &mut self,
        placement: &Placement,
        ids: &mut IdGenerator,
        timers: &mut Timers,
    ) -> Result<(), Failure> {
        for index in self.sets.keys() {
            self.terminate_outbid_instances(index, placement, timers)?;
            self.provision(index, placement, ids, timers)?;
            self.sets[index].finish_resize_if_settled(timers);
            self.sets[index].update_timers(placement.phase, placement.context.timings(), timers);
        }
        Ok(())
    }

    /// Takes back the spot instances whose price has risen above their bid.
    fn terminate_outbid_instances(
        &mut self,
        index: NodeSetIndex,
        placement: &Placement,
        timers: &mut Timers,
    ) -> Result<(), Failure> {
        let types = self.sets[index].requested.types.clone();
        let mut outbid_types = Vec::new();
        for node_type in types.iter() {
            if self.is_outbid(node_type, placement.context.world) {
                outbid_types.push(node_type.instance_type.name());
            }
        }
        if outbid_types.is_empty() {
            return Ok(());
        }
        let is_outbid = |set: &NodeSet, instance: &Instance| {
            set.index() == index
                && instance.market() == MarketType::Spot
                && outbid_types.contains(&instance.instance_type().name())
        };
        self.terminate_instances(u32::MAX, LossCause::Outbid, is_outbid, timers)
    }

    /// Ends up to `count` of the chosen instances: task nodes before core nodes before masters,
    /// and the newest first.
    ///
    /// An error means that the cluster cannot do without them.
    pub(crate) fn terminate_instances(
        &mut self,
        count: u32,
        cause: LossCause,
        is_chosen: impl Fn(&NodeSet, &Instance) -> bool,
        timers: &mut Timers,
    ) -> Result<(), Failure> {
        let mut victims = Vec::new();
        for set in &self.sets {
            for (position, instance) in set.instances().iter().enumerate() {
                if instance.has_machine() && is_chosen(set, instance) {
                    victims.push(Victim {
                        role: set.role(),
                        set: set.index(),
                        position,
                    });
                }
            }
        }
        victims.sort_unstable();
        victims.reverse();
        victims.truncate(count as usize);
        for of_set in victims.chunk_by(|first, second| first.set == second.set) {
            let set = &mut self.sets[of_set[0].set];
            let before = set.units_held();
            for victim in of_set {
                set.instances[victim.position].terminate(timers);
            }
            set.record_resize(before, set.units_held(), cause.words(), timers);
        }

        let has_lost = |role| victims.iter().any(|victim| victim.role == role);
        if has_lost(Role::Master) {
            self.check_master_quorum()?;
        }
        if has_lost(Role::Core) && self.count_machines(Role::Core) == 0 {
            return Err(match cause {
                LossCause::Failure => rules::CORE_NODES_LOST.failure(),
                LossCause::SpotReclaim | LossCause::Outbid => rules::CORE_NODES_RECLAIMED.failure(),
            });
        }
        Ok(())
    }

    /// A cluster needs more than half of its masters.
    fn check_master_quorum(&self) -> Result<(), Failure> {
        let wanted = self
            .with_role(Role::Master)
            .map_or(1, |set| set.target().total());
        if self.count_machines(Role::Master) > wanted as usize / 2 {
            Ok(())
        } else if self.sets.len() == 1 {
            Err(rules::ONLY_NODE_LOST.failure())
        } else {
            Err(rules::MASTER_LOST.failure())
        }
    }

    fn count_machines(&self, role: Role) -> usize {
        let Some(set) = self.with_role(role) else {
            return 0;
        };
        set.instances()
            .iter()
            .filter(|instance| instance.has_machine())
            .count()
    }
}

/// An instance that may be lost. The greatest is lost first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Victim {
    role: Role,
    set: NodeSetIndex,
    position: usize,
}
