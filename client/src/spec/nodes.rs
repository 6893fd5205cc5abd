//! The part of a spec that describes one group or fleet.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Configuration, Scalar};

/// A group, with `instance_type`, or a fleet, with `instance_type_configs`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Nodes {
    pub(crate) instance_type: Option<String>,
    /// 1 unless given. Under a scaling policy it is only where the group starts.
    pub(crate) instance_count: Option<i32>,
    /// `SPOT` or `ON_DEMAND`. A bid implies `SPOT`.
    pub(crate) market: Option<String>,
    /// Dollars an hour.
    #[schemars(with = "Option<Scalar>")]
    pub(crate) bid_price: Option<String>,
    /// Left out, EMR's default volumes.
    pub(crate) ebs_config: Vec<Volumes>,
    pub(crate) ebs_optimized: Option<bool>,
    pub(crate) configurations: Vec<Configuration>,
    pub(crate) autoscaling_policy: Option<ScalingPolicy>,

    pub(crate) instance_type_configs: Vec<FleetType>,
    /// With neither target, 1.
    pub(crate) target_on_demand_capacity: Option<i32>,
    pub(crate) target_spot_capacity: Option<i32>,
    /// They count only while the fleet is first filled, so a change is not drift.
    pub(crate) launch_specifications: Option<LaunchSpecifications>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Volumes {
    /// In GiB.
    pub(crate) size: i32,
    #[serde(rename = "type")]
    pub(crate) kind: String,
    pub(crate) iops: Option<i32>,
    pub(crate) throughput: Option<i32>,
    pub(crate) volumes_per_instance: Option<i32>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct FleetType {
    pub(crate) instance_type: String,
    pub(crate) weighted_capacity: Option<i32>,
    #[schemars(with = "Option<Scalar>")]
    pub(crate) bid_price: Option<String>,
    pub(crate) bid_price_as_percentage_of_on_demand_price: Option<f64>,
    #[serde(default)]
    pub(crate) ebs_config: Vec<Volumes>,
    #[serde(default)]
    pub(crate) configurations: Vec<Configuration>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct LaunchSpecifications {
    pub(crate) on_demand_specification: Option<OnDemandSpecification>,
    pub(crate) spot_specification: Option<SpotSpecification>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct OnDemandSpecification {
    pub(crate) allocation_strategy: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct SpotSpecification {
    pub(crate) timeout_action: String,
    pub(crate) timeout_duration_minutes: i32,
    pub(crate) allocation_strategy: Option<String>,
    pub(crate) block_duration_minutes: Option<i32>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ScalingPolicy {
    pub(crate) min_capacity: i32,
    pub(crate) max_capacity: i32,
    #[serde(default)]
    pub(crate) rules: Vec<ScalingRule>,
}

/// When a CloudWatch metric passes a threshold, adjust the count. What is left out has EMR's
/// default.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ScalingRule {
    pub(crate) name: String,
    pub(crate) description: Option<String>,
    pub(crate) metric_name: String,
    pub(crate) comparison_operator: String,
    pub(crate) threshold: f64,
    pub(crate) scaling_adjustment: i32,
    pub(crate) adjustment_type: Option<String>,
    pub(crate) cool_down: Option<i32>,
    /// 300 unless given.
    pub(crate) period: Option<i32>,
    pub(crate) evaluation_periods: Option<i32>,
    pub(crate) statistic: Option<String>,
    pub(crate) namespace: Option<String>,
    pub(crate) unit: Option<String>,
    #[serde(default)]
    pub(crate) dimensions: BTreeMap<String, String>,
}

/// The period of a scaling rule that gives none, in seconds.
pub(crate) const DEFAULT_ALARM_PERIOD: i32 = 300;

/// A fleet's units in each market. A group's count is all in `on_demand`, whatever its market.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Capacity {
    pub(crate) on_demand: i32,
    pub(crate) spot: i32,
}

impl Capacity {
    pub(crate) fn of_count(count: i32) -> Self {
        Self {
            on_demand: count,
            spot: 0,
        }
    }

    pub(crate) fn total(self) -> i32 {
        self.on_demand.saturating_add(self.spot)
    }
}

impl Nodes {
    pub(crate) fn is_fleet(&self) -> bool {
        !self.instance_type_configs.is_empty()
    }

    pub(crate) fn is_spot(&self) -> bool {
        self.bid_price.is_some() || self.market.as_deref() == Some("SPOT")
    }

    pub(crate) fn target(&self) -> Capacity {
        match (self.target_on_demand_capacity, self.target_spot_capacity) {
            (None, None) => Capacity::of_count(self.instance_count.unwrap_or(1)),
            (on_demand, spot) => Capacity {
                on_demand: on_demand.unwrap_or(0),
                spot: spot.unwrap_or(0),
            },
        }
    }

    pub(crate) fn size(&self) -> i32 {
        self.target().total()
    }
}
