//! One group or fleet: its state machine, and its life from being added to being ended.

mod timers;

use std::{sync::Arc, time::Duration};

use super::{
    definition::{
        Capacity, Fleet, MARKETS, NodeSetDefinition, NodeType, Role, SetKind, ShrinkPolicy,
        SpotTimeout, Strategy,
    },
    instance::{self, Departure, Instance},
};
use crate::{
    cluster::{
        copy_on_write::CopyOnWrite,
        index::NodeSetIndex,
        machine::{Machine, Status, triggers},
        timers::{Resize, Resource, Timer, Timers},
    },
    id::{IdGenerator, NodeSetId},
    limits::MAX_INSTANCES_IN_SET,
    rules::Failure,
    time::Time,
    wire::{self, InstanceState, MarketType},
    world::Timings,
};

/// A group has the same states as a fleet. The further ones in the model's enum for groups belong
/// to the retired DescribeJobFlows.
pub(crate) type SetState = wire::InstanceFleetState;

triggers!(
    Bootstrap,
    Resize,
    Reconfigure,
    Settle,
    CannotGrow,
    ClusterEnding,
    ClusterEnded
);

impl Machine for SetState {
    type Trigger = Trigger;
    const START: Self = Self::Provisioning;
    const TRIGGERS: &[Trigger] = Trigger::ALL;

    fn next(self, trigger: Trigger) -> Option<Self> {
        use wire::InstanceFleetState::*;
        match (self, trigger) {
            (Provisioning, Trigger::Bootstrap) => Some(Bootstrapping),
            (Provisioning | Bootstrapping | Running | Suspended, Trigger::Resize) => Some(Resizing),
            (Running, Trigger::Reconfigure) => Some(Reconfiguring),
            (Provisioning | Bootstrapping | Resizing | Reconfiguring, Trigger::Settle) => {
                Some(Running)
            }
            (Resizing, Trigger::CannotGrow) => Some(Suspended),
            (Terminating, Trigger::ClusterEnded) => Some(Terminated),
            (Terminating | Terminated, _) => None,
            (_, Trigger::ClusterEnding) => Some(Terminating),
            _ => None,
        }
    }
}

/// Whether the set's cluster is up yet.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    /// The instances move with the cluster's launch, and a shortage can end the cluster.
    Launching,
    /// Each instance moves by its own timer, and a shortage only suspends the set.
    Live,
}

/// A set's types, with the version of the configurations that they hold.
#[derive(Debug, Clone)]
pub(super) struct VersionedTypes {
    pub(super) version: i64,
    pub(super) types: Arc<[NodeType]>,
}

#[derive(Debug, Clone)]
pub(crate) struct NodeSet {
    index: NodeSetIndex,
    id: NodeSetId,
    name: Option<String>,
    role: Role,
    kind: SetKind,
    /// The capacity that was asked for, which reads show.
    target: Capacity,
    /// The capacity that the set is trying for. It is the target, less what a timeout has given up
    /// or has moved from spot to on demand.
    goal: Capacity,
    /// Whether the spot capacity that the set was made with is still awaited.
    awaits_first_spot: bool,
    /// How many events have told of the shortage that the set is in.
    shortage_notices: u8,
    pub(super) status: Status<SetState>,
    /// When the set was first RUNNING.
    pub(super) ready: Option<Time>,
    /// Why the set is SUSPENDED.
    pub(super) suspension: Option<Box<Failure>>,
    /// The oldest instance is first.
    pub(super) instances: CopyOnWrite<Vec<Instance>>,
    /// What the instances that are no longer listed add to NormalizedInstanceHours.
    forgotten_hours: u64,
    /// The types that were last asked for.
    pub(super) requested: VersionedTypes,
    /// The types that a reconfiguration under way will put in force.
    applying: Option<VersionedTypes>,
    /// The types whose configurations are in force.
    pub(super) applied: VersionedTypes,
    /// The version that was in force before the latest reconfiguration that failed.
    last_good_version: i64,
    /// The texts of the world's `failing_configurations` that have failed a reconfiguration.
    failed_texts: Vec<String>,
}

/// Reading the set.
impl NodeSet {
    pub(crate) fn index(&self) -> NodeSetIndex {
        self.index
    }

    pub(crate) fn id(&self) -> NodeSetId {
        self.id
    }

    pub(crate) fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    pub(crate) fn role(&self) -> Role {
        self.role
    }

    pub(crate) fn kind(&self) -> &SetKind {
        &self.kind
    }

    pub(crate) fn state(&self) -> SetState {
        self.status.state()
    }

    pub(crate) fn target(&self) -> Capacity {
        self.target
    }

    pub(crate) fn types(&self) -> &[NodeType] {
        &self.requested.types
    }

    /// Returns why the set is SUSPENDED, if it is.
    pub(crate) fn suspension_message(&self) -> Option<&str> {
        Some(&self.suspension.as_ref()?.message)
    }

    /// Returns the version of the configurations that are in force.
    pub(crate) fn applied_version(&self) -> i64 {
        self.applied.version
    }

    /// Returns the configurations that are in force on a group, or on a fleet's first type.
    pub(crate) fn applied_configurations(&self) -> &[wire::Configuration] {
        &self.applied.types[0].configurations
    }

    /// Returns the version of the configurations that were last asked for.
    pub(crate) fn requested_version(&self) -> i64 {
        self.requested.version
    }

    /// Returns the version that the latest revert went back to.
    pub(crate) fn last_good_version(&self) -> i64 {
        self.last_good_version
    }

    pub(crate) fn created(&self) -> Time {
        self.status.created()
    }

    /// Returns when the set entered its present state.
    pub(crate) fn changed(&self) -> Time {
        self.status.changed()
    }

    /// Returns a group's only type, or the first of a fleet's.
    pub(crate) fn first_type(&self) -> &NodeType {
        &self.types()[0]
    }

    pub(crate) fn instances(&self) -> &[Instance] {
        &self.instances
    }

    /// Returns what the set adds to NormalizedInstanceHours.
    pub(crate) fn normalized_hours(&self, now: Time) -> u64 {
        self.instances
            .iter()
            .map(|instance| instance.normalized_hours(now))
            .fold(self.forgotten_hours, u64::saturating_add)
    }

    /// Returns the target that a plain count of instances stands for.
    ///
    /// It is in a group's own market. For a fleet it is on demand, unless the fleet is all spot.
    pub(crate) fn target_of_count(&self, count: u32) -> Capacity {
        let is_all_spot = self.target.on_demand == 0 && self.target.spot > 0;
        let fleet_market = if is_all_spot {
            MarketType::Spot
        } else {
            MarketType::OnDemand
        };
        Capacity::of(self.kind.group_market().unwrap_or(fleet_market), count)
    }

    /// Returns the capacity of the instances that are running.
    pub(crate) fn running(&self) -> Capacity {
        let mut capacity = Capacity::default();
        for instance in self.instances.iter() {
            if instance.state() == InstanceState::Running {
                capacity.add(instance.market(), instance.weight());
            }
        }
        capacity
    }

    /// Returns the capacity of the instances that have a machine, running or not.
    pub(super) fn units_held(&self) -> u32 {
        let machines = self.instances.iter().filter(|one| one.has_machine());
        machines.map(Instance::weight).fold(0, u32::saturating_add)
    }

    /// Returns how the set chooses among its types in a market, at present.
    pub(super) fn strategy(&self, market: MarketType) -> Strategy {
        let SetKind::Fleet(fleet) = &self.kind else {
            return Strategy::InOrder;
        };
        let for_resize = fleet
            .resize
            .strategies
            .get(market)
            .filter(|_| self.ready.is_some());
        let chosen = for_resize.or(fleet.launch.strategies.get(market));
        chosen.unwrap_or(Strategy::InOrder)
    }

    /// Returns the units of one type that count towards the goal in a market.
    pub(super) fn units_of(&self, node_type: &NodeType, market: MarketType) -> u32 {
        let name = node_type.instance_type.name();
        let staying = self.staying(market);
        let of_type = staying.filter(|instance| instance.instance_type().name() == name);
        of_type.map(Instance::weight).fold(0, u32::saturating_add)
    }

    /// Returns whether a change is under way, or has been accepted and does not show yet.
    pub(crate) fn is_changing(&self) -> bool {
        match self.state() {
            SetState::Suspended | SetState::Terminated => false,
            SetState::Running => {
                !self.is_settled() || self.requested.version != self.applied.version
            }
            _ => true,
        }
    }

    /// Returns the instances that count towards the goal in a market.
    fn staying(&self, market: MarketType) -> impl Iterator<Item = &Instance> {
        self.instances
            .iter()
            .filter(move |instance| instance.is_staying_in(market))
    }

    fn staying_units(&self, market: MarketType) -> u32 {
        self.staying(market)
            .map(Instance::weight)
            .fold(0, u32::saturating_add)
    }

    /// Returns by how many units the set is below its goal in a market.
    pub(super) fn missing(&self, market: MarketType) -> u32 {
        self.goal
            .get(market)
            .saturating_sub(self.staying_units(market))
    }

    /// Returns by how many units the set is above its goal in a market.
    pub(super) fn spare(&self, market: MarketType) -> u32 {
        self.staying_units(market)
            .saturating_sub(self.goal.get(market))
    }

    pub(super) fn is_short(&self) -> bool {
        MARKETS.into_iter().any(|market| self.missing(market) > 0)
    }

    /// Returns whether every live instance runs and is needed, and none is missing.
    fn is_settled(&self) -> bool {
        self.instances.iter().all(Instance::is_at_rest)
            && !self.is_short()
            && !MARKETS
                .into_iter()
                .any(|market| self.has_unneeded_instance(market))
    }

    pub(super) fn has_unneeded_instance(&self, market: MarketType) -> bool {
        let spare = self.spare(market);
        spare > 0
            && self
                .staying(market)
                .any(|instance| instance.weight() <= spare)
    }

    /// Returns a fleet's spot timeout, while the spot capacity that it was made with is awaited.
    pub(super) fn spot_launch_timeout(&self) -> Option<SpotTimeout> {
        match &self.kind {
            SetKind::Fleet(fleet) if self.awaits_first_spot => fleet.launch.spot_timeout,
            _ => None,
        }
    }

    /// Returns a fleet's resize timeout, while a resize is waiting for capacity in the market.
    fn resize_timeout(&self, market: MarketType) -> Option<Duration> {
        let SetKind::Fleet(fleet) = &self.kind else {
            return None;
        };
        let is_waiting = self.state() == SetState::Resizing && self.missing(market) > 0;
        if !is_waiting || self.spot_launch_timeout().is_some() {
            return None;
        }
        match market {
            MarketType::OnDemand => fleet.resize.on_demand_timeout,
            MarketType::Spot => fleet.resize.spot_timeout,
        }
    }
}

/// What callers can do to the set.
impl NodeSet {
    pub(super) fn new(
        index: NodeSetIndex,
        definition: NodeSetDefinition,
        ids: &mut IdGenerator,
        timers: &mut Timers,
    ) -> Self {
        let id = NodeSetId::generate(definition.kind.node_set_kind(), ids);
        let types = VersionedTypes {
            version: 0,
            types: definition.types.into(),
        };
        Self {
            index,
            id,
            status: timers.create(Resource::NodeSet(id), definition.name.as_deref()),
            name: definition.name,
            role: definition.role,
            kind: definition.kind,
            target: definition.target,
            goal: definition.target,
            awaits_first_spot: true,
            shortage_notices: 0,
            ready: None,
            suspension: None,
            instances: CopyOnWrite::default(),
            forgotten_hours: 0,
            requested: types.clone(),
            applying: None,
            applied: types,
            last_good_version: 0,
            failed_texts: Vec::new(),
        }
    }

    /// Sets a new target. The newest target wins, a SUSPENDED set tries again, and the resize
    /// timeouts start again.
    pub(crate) fn resize(&mut self, target: Capacity, timers: &mut Timers) {
        if target != self.target {
            self.awaits_first_spot = false;
        }
        self.target = target;
        self.goal = target;
        self.shortage_notices = 0;
        if self.suspension.is_some() {
            self.suspension = None;
            self.fire(Trigger::Resize, timers);
        }
        for market in MARKETS {
            timers.cancel(Timer::ResizeTimeout(self.index, market));
        }
    }

    /// Tells the journal of a change of size, unless the size is the same.
    pub(crate) fn record_resize(&self, from: u32, to: u32, cause: &str, timers: &mut Timers) {
        if from != to {
            timers.record_resize(Resize {
                resource: self.id.kind().noun().to_owned(),
                id: self.id.to_string(),
                role: self.role.name().to_owned(),
                from,
                to,
                cause: cause.to_owned(),
            });
        }
    }

    /// Removes the instances that a caller has named by their EC2 ids.
    pub(crate) fn remove_named_instances(
        &mut self,
        ec2_ids: &[String],
        timings: &Timings,
        timers: &mut Timers,
    ) {
        if ec2_ids.is_empty() {
            return;
        }
        for instance in self.instances.iter_mut() {
            if instance.has_machine() && ec2_ids.contains(&instance.id().ec2_id()) {
                instance.remove(Departure::Named, timings.named_node_removal(), timers);
            }
        }
    }

    /// Takes new types for the instances that are launched from now on.
    pub(crate) fn replace_types(&mut self, types: Vec<NodeType>) {
        self.requested.types = types.into();
    }

    /// Takes new types, and has their configurations applied to the running instances.
    pub(crate) fn reconfigure(&mut self, types: Vec<NodeType>) {
        self.replace_types(types);
        self.requested.version += 1;
    }

    pub(crate) fn set_shrink_policy(&mut self, policy: ShrinkPolicy) {
        if let SetKind::Group(group) = &mut self.kind {
            group.shrink_policy = Some(Box::new(policy));
        }
    }

    pub(crate) fn set_fleet_settings(&mut self, settings: Fleet) {
        if let SetKind::Fleet(fleet) = &mut self.kind {
            **fleet = settings;
        }
    }
}

/// Following the cluster through its launch and its end.
impl NodeSet {
    pub(crate) fn start_bootstrapping(&mut self, timers: &mut Timers) {
        self.fire(Trigger::Bootstrap, timers);
        self.fire_instances(instance::Trigger::Bootstrap, timers);
    }

    /// A set that is still short when its cluster is ready carries on as a resize.
    pub(crate) fn finish_launch(&mut self, timers: &mut Timers) {
        self.fire_instances(instance::Trigger::Bootstrap, timers);
        self.fire_instances(instance::Trigger::Ready, timers);
        if self.is_settled() {
            self.fire(Trigger::Settle, timers);
        } else {
            self.fire(Trigger::Resize, timers);
        }
    }

    pub(crate) fn start_terminating(&mut self, timers: &mut Timers) {
        self.fire(Trigger::ClusterEnding, timers);
    }

    pub(crate) fn end(&mut self, timers: &mut Timers) {
        self.fire_instances(instance::Trigger::Terminate, timers);
        self.fire(Trigger::ClusterEnded, timers);
    }

    fn fire(&mut self, trigger: Trigger, timers: &mut Timers) {
        timers.change_state(Resource::NodeSet(self.id), &mut self.status, trigger);
        if self.ready.is_none() && self.state() == SetState::Running {
            self.ready = Some(timers.now());
        }
    }

    fn fire_instances(&mut self, trigger: instance::Trigger, timers: &mut Timers) {
        for instance in self.instances.iter_mut() {
            instance.fire(trigger, timers);
        }
        self.forget_old_instances();
    }

    /// Drops ended requests that never had a machine, and the oldest ended instances past the most
    /// that AWS lists.
    pub(super) fn forget_old_instances(&mut self) {
        self.instances
            .retain(|instance| !instance.has_ended() || instance.was_fulfilled());
        let ended = self
            .instances
            .iter()
            .filter(|instance| instance.has_ended());
        let newest_to_forget = ended
            .rev()
            .nth(MAX_INSTANCES_IN_SET as usize)
            .map(Instance::serial);
        let Some(serial) = newest_to_forget else {
            return;
        };
        let is_forgotten =
            |instance: &mut Instance| instance.has_ended() && instance.serial() <= serial;
        for instance in self.instances.extract_if(.., is_forgotten) {
            let hours = instance.normalized_hours(instance.status.changed());
            self.forgotten_hours = self.forgotten_hours.saturating_add(hours);
        }
    }
}
