//! What instances cost, in dollars an hour.

use super::{
    NodeSets,
    definition::{Bid, NodeType},
};
use crate::{catalogue::NamedType, wire::MarketType, world::World};

/// The Spot price of each vCPU, unless a world or an event gives the type's.
const SPOT_PER_VCPU: f64 = 0.015;

/// The on-demand price is estimated from these two, unless a world gives the type's.
const ON_DEMAND_PER_VCPU: f64 = 0.033;
const ON_DEMAND_PER_GB: f64 = 0.003_75;

/// Keeps a bid of exactly the price from losing through rounding.
const MARGIN: f64 = 1e-9;

impl NodeSets {
    pub(super) fn price(
        &self,
        instance_type: &NamedType,
        market: MarketType,
        world: &World,
    ) -> f64 {
        let name = instance_type.name();
        let vcpus = f64::from(instance_type.ec2_vcpu);
        let (given, usual) = match market {
            MarketType::Spot => (
                self.spot_prices.get(name).or(world.spot_prices.get(name)),
                SPOT_PER_VCPU * vcpus,
            ),
            MarketType::OnDemand => (
                world.on_demand_prices.get(name),
                ON_DEMAND_PER_VCPU * vcpus + ON_DEMAND_PER_GB * instance_type.memory_gb,
            ),
        };
        given.copied().unwrap_or(usual)
    }

    /// Returns whether the Spot price of a type is above its bid.
    pub(super) fn is_outbid(&self, node_type: &NodeType, world: &World) -> bool {
        let price_in = |market| self.price(&node_type.instance_type, market, world);
        let bid = match node_type.bid {
            Bid::Dollars { amount, .. } => amount,
            Bid::PercentOfOnDemand(percent) => price_in(MarketType::OnDemand) * percent / 100.0,
        };
        price_in(MarketType::Spot) > bid + MARGIN
    }
}
