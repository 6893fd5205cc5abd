//! The events that say that EC2 has too few instances, which have an `eventCode`.

use serde_json::json;

use super::{Content, Moment, minute};
use crate::{
    cluster::{
        nodes::{NodeSet, SetKind},
        timers::Shortage,
    },
    time::Time,
    wire::MarketType,
};

const INSUFFICIENT_CAPACITY: &str = "EC2 provisioning - Insufficient Instance Capacity";

impl Moment<'_> {
    /// `start` is when the resize began.
    pub(super) fn shortage(&self, set: &NodeSet, shortage: Shortage, start: Time) -> Content {
        let (id, cluster) = (set.id(), self.named_cluster());
        let names = set.types().iter().map(|one| one.instance_type.name());
        let types = Vec::from_iter(names).join(", ");
        let lacks = |market: MarketType| {
            let market = market_name(market);
            format!("insufficient {market} capacity for Instance type [{types}]")
        };
        let markets = [
            shortage.of_spot.then_some(MarketType::Spot),
            shortage.of_on_demand.then_some(MarketType::OnDemand),
        ];
        let short_markets = markets.into_iter().flatten();
        let lack = format!(
            "Amazon EC2 has {} in Availability Zone [{}].",
            Vec::from_iter(short_markets.map(lacks)).join(" and "),
            self.cluster.launch.network.zone
        );
        let (running, target) = (set.running(), set.target());
        let (detail_type, severity, message) = match set.kind() {
            kind if shortage.is_in_launch => {
                let (detail_type, noun) = match kind {
                    SetKind::Group(_) => ("EMR Instance Group Provisioning", "Group"),
                    SetKind::Fleet(_) => ("EMR Instance Fleet Provisioning", "Fleet"),
                };
                let message = format!(
                    "We are not able to create your Amazon EMR cluster {cluster} for Instance \
                     {noun} {id} {lack}"
                );
                (detail_type, "WARN", message)
            }
            SetKind::Group(_) => {
                let message = format!(
                    "We are not able to complete the resize operation that started at {} for \
                     Instance Group {id} in EMR cluster {cluster} as {lack} So far, the instance \
                     group has a running instance count of {} and requested instance count was {}.",
                    minute(start),
                    running.total(),
                    target.total()
                );
                ("EMR Instance Group Resize", "WARNING", message)
            }
            SetKind::Fleet(_) => {
                let message = format!(
                    "We are not able to complete the resize operation for Instance Fleet {id} in \
                     EMR cluster {cluster} as {lack} So far, the instance fleet has provisioned \
                     On-Demand capacity of {} and target On-Demand capacity was {}. Provisioned \
                     Spot capacity is {} and target Spot capacity was {}.",
                    running.on_demand, target.on_demand, running.spot, target.spot
                );
                ("EMR Instance Fleet Resize", "WARNING", message)
            }
        };
        let mut detail = self.node_set_detail(set, set.state(), severity, &message);
        detail["eventCode"] = json!(INSUFFICIENT_CAPACITY);
        (detail_type, detail)
    }

    pub(super) fn resize_timeout(&self, fleet: &NodeSet, market: MarketType) -> Content {
        let name = market_name(market);
        let message = format!(
            "The Resize operation for Instance Fleet {} in Amazon EMR cluster {} was not able to \
             complete while acquiring {name} capacity in AZ {}. We have now cancelled your request \
             and stopped trying to provision any additional {name} capacity and the Instance Fleet \
             has provisioned {name} capacity of {}. Target {name} capacity was {}.",
            fleet.id(),
            self.named_cluster(),
            self.cluster.launch.network.zone,
            fleet.running().get(market),
            fleet.target().get(market)
        );
        let mut detail = self.node_set_detail(fleet, fleet.state(), "ERROR", &message);
        detail["eventCode"] = json!(format!("{name} Provisioning timeout"));
        ("EMR Instance Fleet Resize", detail)
    }
}

fn market_name(market: MarketType) -> &'static str {
    match market {
        MarketType::OnDemand => "On-Demand",
        MarketType::Spot => "Spot",
    }
}
