//! Groups and fleets, which are two kinds of one thing: a set of nodes with a target for each
//! market.
//!
//! A group is the case of one type of weight 1, in one market. Only requests and views tell the two
//! apart.

mod capacity;
pub(crate) mod instance;
pub(crate) mod request;
mod resize;
mod view;
mod volume;

use std::{sync::Arc, time::Duration};

use instance::Instance;

use crate::{
    catalogue::InstanceType,
    cluster::course::{Course, Subject},
    id::NodeSetId,
    machine::{Machine, Status, triggers},
    rules::Failure,
    scaling::policy::Policy,
    time::{Time, minutes},
    wire::{self, MarketType},
};

pub(crate) type Role = wire::InstanceRoleType;
/// A group's states are a fleet's. The further ones in its enum are those of the retired
/// DescribeJobFlows.
pub(crate) type State = wire::InstanceFleetState;

/// In one group or fleet.
pub(crate) const MAX_INSTANCES: u32 = 2000;
const MARKETS: [MarketType; 2] = [MarketType::OnDemand, MarketType::Spot];

triggers!(Trigger: Bootstrap, Resize, Reconfigure, Settle, CannotGrow, ClusterEnding, ClusterEnded);

impl Machine for State {
    type Trigger = Trigger;
    const START: Self = Self::Provisioning;
    const TRIGGERS: &[Trigger] = Trigger::ALL;

    fn next(self, trigger: Trigger) -> Option<Self> {
        use wire::InstanceFleetState::*;
        Some(match (self, trigger) {
            (Provisioning, Trigger::Bootstrap) => Bootstrapping,
            (Provisioning | Bootstrapping | Running | Suspended, Trigger::Resize) => Resizing,
            (Running, Trigger::Reconfigure) => Reconfiguring,
            (Provisioning | Bootstrapping | Resizing | Reconfiguring, Trigger::Settle) => Running,
            (Resizing, Trigger::CannotGrow) => Suspended,
            (Terminating, Trigger::ClusterEnded) => Terminated,
            (Terminating | Terminated, _) => return None,
            (_, Trigger::ClusterEnding) => Terminating,
            _ => return None,
        })
    }
}

/// Units of weight in each market.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Capacity {
    pub(crate) on_demand: u32,
    pub(crate) spot: u32,
}

impl Capacity {
    pub(crate) fn of(market: MarketType, units: u32) -> Self {
        let mut capacity = Self::default();
        *capacity.at(market) = units;
        capacity
    }

    pub(crate) fn at(&mut self, market: MarketType) -> &mut u32 {
        match market {
            MarketType::OnDemand => &mut self.on_demand,
            MarketType::Spot => &mut self.spot,
        }
    }

    pub(crate) fn get(mut self, market: MarketType) -> u32 {
        *self.at(market)
    }

    pub(crate) fn total(self) -> u32 {
        self.on_demand.saturating_add(self.spot)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Bid {
    /// No bid: the request is filled at any price.
    Market,
    /// As it was written, and in dollars.
    Price(String, f64),
    Percent(f64),
}

/// One kind of node that a set may launch.
#[derive(Debug, Clone)]
pub(crate) struct NodeType {
    pub(crate) kind: &'static InstanceType,
    pub(crate) weight: u32,
    pub(crate) bid: Bid,
    volumes: Vec<wire::VolumeSpecification>,
    ebs_optimized: Option<bool>,
    custom_ami: Option<String>,
    priority: Option<f64>,
    pub(crate) configurations: Vec<wire::Configuration>,
}

#[derive(Debug, Clone)]
pub(crate) struct Group {
    pub(crate) market: MarketType,
    pub(crate) shrink_policy: Option<Box<wire::ShrinkPolicy>>,
    pub(crate) policy: Option<Box<Policy>>,
}

#[derive(Debug, Clone)]
pub(crate) struct Fleet {
    launch: Option<wire::InstanceFleetProvisioningSpecifications>,
    pub(crate) resize: Option<wire::InstanceFleetResizingSpecifications>,
    pub(crate) context: Option<String>,
}

#[derive(Debug, Clone)]
pub(crate) enum Kind {
    Group(Group),
    Fleet(Box<Fleet>),
}

/// A group or fleet that has passed every check, and is not yet part of a cluster.
pub(crate) struct Draft {
    pub(crate) name: Option<String>,
    pub(crate) role: Role,
    pub(crate) kind: Kind,
    pub(crate) types: Vec<NodeType>,
    pub(crate) target: Capacity,
    pub(crate) policy: Option<wire::AutoScalingPolicy>,
}

#[derive(Debug, Clone)]
pub(crate) struct NodeSet {
    pub(crate) id: NodeSetId,
    pub(crate) name: Option<String>,
    pub(crate) role: Role,
    pub(crate) kind: Kind,
    pub(crate) types: Arc<[NodeType]>,
    /// What was asked for, and what reads show.
    pub(crate) target: Capacity,
    /// What it is trying for: the target, less what a timeout gave up or moved to on demand.
    goal: Capacity,
    /// Whether its first spot request is still open.
    launching: bool,
    status: Status<State>,
    ready: Option<Time>,
    suspension: Option<Failure>,
    pub(crate) instances: Vec<Instance>,
    /// The version of the configurations in `types`.
    version: i64,
    /// The configurations that are in force, and the ones that a reconfiguration under way will
    /// bring.
    applied: (i64, Arc<[NodeType]>),
    applying: Option<(i64, Arc<[NodeType]>)>,
}

impl NodeSet {
    pub(crate) fn state(&self) -> State {
        self.status.state()
    }

    pub(crate) fn is_fleet(&self) -> bool {
        matches!(self.kind, Kind::Fleet(_))
    }

    pub(crate) fn spell_id(&self) -> String {
        self.id.to_string()
    }

    pub(crate) fn group(&self) -> Option<&Group> {
        if let Kind::Group(group) = &self.kind {
            Some(group)
        } else {
            None
        }
    }

    pub(crate) fn group_mut(&mut self) -> Option<&mut Group> {
        if let Kind::Group(group) = &mut self.kind {
            Some(group)
        } else {
            None
        }
    }

    pub(crate) fn policy(&self) -> Option<&Policy> {
        self.group()?.policy.as_deref()
    }

    /// A group's market. For a fleet, the one that a plain count stands for.
    pub(crate) fn market(&self) -> MarketType {
        let spot_only = self.target.on_demand == 0 && self.target.spot > 0;
        self.group()
            .map_or(MARKETS[usize::from(spot_only)], |group| group.market)
    }

    pub(crate) fn spot_timeout(&self) -> Option<(Duration, wire::SpotProvisioningTimeoutAction)> {
        let Kind::Fleet(fleet) = &self.kind else {
            return None;
        };
        let spot = fleet
            .launch
            .as_ref()?
            .spot_specification
            .as_ref()
            .filter(|_| self.launching)?;
        Some((minutes(spot.timeout_duration_minutes), spot.timeout_action))
    }

    fn resize_timeout(&self, market: MarketType) -> Option<Duration> {
        let Kind::Fleet(fleet) = &self.kind else {
            return None;
        };
        let resize = fleet.resize.as_ref()?;
        let timeout = match market {
            MarketType::OnDemand => {
                resize
                    .on_demand_resize_specification
                    .as_ref()?
                    .timeout_duration_minutes
            }
            MarketType::Spot => {
                resize
                    .spot_resize_specification
                    .as_ref()?
                    .timeout_duration_minutes
            }
        };
        timeout.map(minutes)
    }

    /// Whether a change is under way, or has been accepted and does not show yet.
    pub(crate) fn is_changing(&self) -> bool {
        match self.state() {
            State::Suspended | State::Terminated => false,
            State::Running => !self.is_settled() || self.version != self.applied.0,
            _ => true,
        }
    }

    pub(crate) fn fire(&mut self, trigger: Trigger, course: &mut Course) {
        let id = self.id;
        if course.fire(&mut self.status, trigger, || subject(id)) && self.state() == State::Running
        {
            self.ready.get_or_insert(course.now);
        }
    }

    pub(crate) fn fire_instances(&mut self, trigger: instance::Trigger, course: &mut Course) {
        self.instances
            .iter_mut()
            .for_each(|instance| instance.fire(trigger, course));
        self.forget_old_instances();
    }

    /// Drops requests that never had a machine, and ended instances past the most that AWS lists.
    fn forget_old_instances(&mut self) {
        self.instances
            .retain(|it| it.ended().is_none() || it.fulfilled);
        let mut excess = self
            .instances
            .iter()
            .filter(|it| it.ended().is_some())
            .count()
            .saturating_sub(MAX_INSTANCES as usize);
        self.instances.retain(|it| {
            let dropped = excess > 0 && it.ended().is_some();
            excess -= usize::from(dropped);
            !dropped
        });
    }
}

pub(crate) fn noun(fleet: bool) -> &'static str {
    if fleet { "fleet" } else { "group" }
}

fn subject(id: NodeSetId) -> Subject {
    (id.kind().noun(), id.to_string())
}
