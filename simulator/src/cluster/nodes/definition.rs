//! What a caller asks for in a group or a fleet.
//!
//! A field called `as_sent` is kept only so that reads can give it back. No logic looks at it.

use std::time::Duration;

use crate::{
    catalogue::{NamedType, Version},
    id::NodeSetKind,
    limits::{MAX_INSTANCES_IN_SET, MAX_INSTANCES_WITH_STRATEGY},
    wire::{self, MarketType, SpotProvisioningTimeoutAction},
};

pub(super) const MARKETS: [MarketType; 2] = [MarketType::OnDemand, MarketType::Spot];

/// What a node does in its cluster.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    Master,
    Core,
    Task,
}

impl Role {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Master => "MASTER",
            Self::Core => "CORE",
            Self::Task => "TASK",
        }
    }

    /// Returns the fewest instances that a set can shrink to. Core nodes hold HDFS, so one stays.
    pub(crate) fn fewest_instances(self) -> u32 {
        match self {
            Self::Master | Self::Core => 1,
            Self::Task => 0,
        }
    }
}

/// Converts to and from each of the API model's three enums for a role.
macro_rules! convert_role {
    ($($wire_enum:ident),*) => {$(
        impl From<wire::$wire_enum> for Role {
            fn from(role: wire::$wire_enum) -> Self {
                match role {
                    wire::$wire_enum::Master => Self::Master,
                    wire::$wire_enum::Core => Self::Core,
                    wire::$wire_enum::Task => Self::Task,
                }
            }
        }

        impl From<Role> for wire::$wire_enum {
            fn from(role: Role) -> Self {
                match role {
                    Role::Master => Self::Master,
                    Role::Core => Self::Core,
                    Role::Task => Self::Task,
                }
            }
        }
    )*};
}

convert_role!(InstanceRoleType, InstanceGroupType, InstanceFleetType);

/// Units of weight in each market. For a group, a unit is one instance.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Capacity {
    pub(crate) on_demand: u32,
    pub(crate) spot: u32,
}

impl Capacity {
    /// Returns a capacity that is all in one market.
    pub(crate) fn of(market: MarketType, units: u32) -> Self {
        let mut capacity = Self::default();
        capacity.add(market, units);
        capacity
    }

    pub(crate) fn get(self, market: MarketType) -> u32 {
        match market {
            MarketType::OnDemand => self.on_demand,
            MarketType::Spot => self.spot,
        }
    }

    pub(crate) fn total(self) -> u32 {
        self.on_demand.saturating_add(self.spot)
    }

    pub(crate) fn add(&mut self, market: MarketType, units: u32) {
        *self.get_mut(market) = self.get(market).saturating_add(units);
    }

    pub(crate) fn subtract(&mut self, market: MarketType, units: u32) {
        *self.get_mut(market) = self.get(market).saturating_sub(units);
    }

    fn get_mut(&mut self, market: MarketType) -> &mut u32 {
        match market {
            MarketType::OnDemand => &mut self.on_demand,
            MarketType::Spot => &mut self.spot,
        }
    }
}

/// The most that a caller will pay for a spot instance.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Bid {
    Dollars { amount: f64, as_sent: String },
    PercentOfOnDemand(f64),
}

/// With no bid, a caller pays up to the on-demand price.
impl Default for Bid {
    fn default() -> Self {
        Self::PercentOfOnDemand(100.0)
    }
}

/// How a fleet chooses among the types that EC2 can supply.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Strategy {
    /// It goes by the list. A type has capacity or has none, so no other has more.
    InOrder,
    /// It goes by the types' priorities.
    Prioritized,
    /// It takes the lowest price for a unit of weight.
    Cheapest,
    /// It spreads its units evenly.
    Diversified,
}

/// The allocation strategy for each market, where a caller has given one.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Strategies {
    pub(crate) on_demand: Option<Strategy>,
    pub(crate) spot: Option<Strategy>,
}

impl Strategies {
    pub(crate) fn get(self, market: MarketType) -> Option<Strategy> {
        match market {
            MarketType::OnDemand => self.on_demand,
            MarketType::Spot => self.spot,
        }
    }

    pub(crate) fn is_any_given(self) -> bool {
        self.on_demand.or(self.spot).is_some()
    }

    pub(crate) fn is_any_prioritized(self) -> bool {
        [self.on_demand, self.spot].contains(&Some(Strategy::Prioritized))
    }
}

/// One kind of node that a set may launch.
#[derive(Debug, Clone)]
pub(crate) struct NodeType {
    pub(crate) instance_type: NamedType,
    /// How many units of the target one instance meets.
    pub(crate) weight: u32,
    pub(crate) bid: Bid,
    /// A lower number is chosen first.
    pub(crate) priority: Option<f64>,
    /// There is one entry for each volume.
    pub(crate) volumes: Vec<wire::VolumeSpecification>,
    pub(crate) ebs_optimized: Option<bool>,
    pub(crate) custom_ami: Option<String>,
    pub(crate) configurations: Vec<wire::Configuration>,
}

/// Which of a group's instances go first, and which last, when it shrinks. Both lists hold EC2 ids.
#[derive(Debug, Clone)]
pub(crate) struct ShrinkPolicy {
    pub(crate) to_terminate: Vec<String>,
    pub(crate) to_protect: Vec<String>,
    pub(crate) as_sent: wire::ShrinkPolicy,
}

/// What only a group has.
#[derive(Debug, Clone)]
pub(crate) struct Group {
    pub(crate) market: MarketType,
    pub(crate) shrink_policy: Option<Box<ShrinkPolicy>>,
}

/// How long a new fleet waits for its spot capacity, and what it does then.
#[derive(Debug, Clone, Copy)]
pub(crate) struct SpotTimeout {
    pub(crate) after: Duration,
    pub(crate) action: SpotProvisioningTimeoutAction,
}

/// How a fleet finds the capacity that it is made with.
#[derive(Debug, Clone, Default)]
pub(crate) struct LaunchSettings {
    pub(crate) spot_timeout: Option<SpotTimeout>,
    pub(crate) strategies: Strategies,
    pub(crate) as_sent: Option<wire::InstanceFleetProvisioningSpecifications>,
}

/// How a fleet finds capacity when it grows.
#[derive(Debug, Clone, Default)]
pub(crate) struct ResizeSettings {
    pub(crate) on_demand_timeout: Option<Duration>,
    pub(crate) spot_timeout: Option<Duration>,
    pub(crate) strategies: Strategies,
    pub(crate) as_sent: Option<wire::InstanceFleetResizingSpecifications>,
}

/// What only a fleet has.
#[derive(Debug, Clone)]
pub(crate) struct Fleet {
    pub(crate) launch: LaunchSettings,
    pub(crate) resize: ResizeSettings,
    pub(crate) context: Option<String>,
}

impl Fleet {
    pub(crate) fn has_allocation_strategy(&self) -> bool {
        self.launch.strategies.is_any_given() || self.resize.strategies.is_any_given()
    }

    /// Returns the most units that the fleet may be asked for. AWS limits instances, and a target
    /// could be met with the lightest type alone.
    pub(crate) fn largest_target(&self, types: &[NodeType], version: Version) -> u32 {
        let most_instances = if self.has_allocation_strategy() && version >= Version(7, 7, 0) {
            MAX_INSTANCES_WITH_STRATEGY
        } else {
            MAX_INSTANCES_IN_SET
        };
        let lightest = types.iter().map(|node_type| node_type.weight).min();
        most_instances.saturating_mul(lightest.unwrap_or(1))
    }
}

#[derive(Debug, Clone)]
pub(crate) enum SetKind {
    Group(Group),
    Fleet(Box<Fleet>),
}

impl SetKind {
    pub(crate) fn group(market: MarketType) -> Self {
        Self::Group(Group {
            market,
            shrink_policy: None,
        })
    }

    pub(crate) fn node_set_kind(&self) -> NodeSetKind {
        match self {
            Self::Group(_) => NodeSetKind::Group,
            Self::Fleet(_) => NodeSetKind::Fleet,
        }
    }

    /// Returns a group's one market. A fleet can be in both.
    pub(crate) fn group_market(&self) -> Option<MarketType> {
        match self {
            Self::Group(group) => Some(group.market),
            Self::Fleet(_) => None,
        }
    }
}

/// A group or fleet that has passed every check, and is not yet part of a cluster.
pub(crate) struct NodeSetDefinition {
    pub(crate) name: Option<String>,
    pub(crate) role: Role,
    pub(crate) kind: SetKind,
    /// There is always at least one type.
    pub(crate) types: Vec<NodeType>,
    pub(crate) target: Capacity,
}

/// Returns the fewest instances of these types that meet a target.
pub(crate) fn fewest_instances_for(target: Capacity, types: &[NodeType]) -> u64 {
    let heaviest = types.iter().map(|node_type| node_type.weight).max();
    let in_market = |market| u64::from(target.get(market).div_ceil(heaviest.unwrap_or(1)));
    MARKETS.into_iter().map(in_market).sum()
}
