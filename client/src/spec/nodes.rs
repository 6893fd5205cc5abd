//! The part of a spec that describes one group or fleet.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Configuration, Scalar};

/// What a node does in its cluster.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Master,
    Core,
    Task,
}

/// A group, with `instance_type`, or a fleet, with `instance_type_configs`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Nodes {
    /// The name that EMR shows. Unless given, it is `master`, `core` or the key under `task`. EMR
    /// renames nothing, so a change is not drift.
    pub(crate) name: Option<String>,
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
    pub(crate) custom_ami_id: Option<String>,
    pub(crate) configurations: Vec<Configuration>,
    pub(crate) autoscaling_policy: Option<ScalingPolicy>,

    pub(crate) instance_type_configs: Vec<FleetType>,
    /// With neither target, 1.
    pub(crate) target_on_demand_capacity: Option<i32>,
    pub(crate) target_spot_capacity: Option<i32>,
    /// They count only while the fleet is first filled, so a change is not drift.
    pub(crate) launch_specifications: Option<LaunchSpecifications>,
    pub(crate) resize_specifications: Option<ResizeSpecifications>,
    /// Reserved by AWS.
    pub(crate) context: Option<String>,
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

/// If `ebs_config`, `ebs_optimized`, `custom_ami_id` or `priority` is left out, the fleet keeps
/// what it has.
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
    pub(crate) ebs_optimized: Option<bool>,
    pub(crate) custom_ami_id: Option<String>,
    /// For a prioritized allocation strategy. 0 is the highest.
    pub(crate) priority: Option<f64>,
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
    pub(crate) capacity_reservation_options: Option<CapacityReservations>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct CapacityReservations {
    pub(crate) usage_strategy: Option<String>,
    pub(crate) capacity_reservation_preference: Option<String>,
    pub(crate) capacity_reservation_resource_group_arn: Option<String>,
}

/// For whatever is left out, the fleet keeps what it has.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ResizeSpecifications {
    pub(crate) on_demand_resize_specification: Option<OnDemandResize>,
    pub(crate) spot_resize_specification: Option<SpotResize>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct OnDemandResize {
    pub(crate) timeout_duration_minutes: Option<i32>,
    pub(crate) allocation_strategy: Option<String>,
    pub(crate) capacity_reservation_options: Option<CapacityReservations>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct SpotResize {
    pub(crate) timeout_duration_minutes: Option<i32>,
    pub(crate) allocation_strategy: Option<String>,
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

impl FleetType {
    /// Returns the type with what the fleet already has for it, wherever the spec is silent.
    fn completed_from(&self, have: &Self) -> Self {
        let mut config = self.clone();
        if config.ebs_config.is_empty() {
            config.ebs_config.clone_from(&have.ebs_config);
        }
        config.ebs_optimized = config.ebs_optimized.or(have.ebs_optimized);
        config.custom_ami_id = config.custom_ami_id.or(have.custom_ami_id.clone());
        config.priority = config.priority.or(have.priority);
        config
    }
}

impl ResizeSpecifications {
    /// Returns these settings with the fleet's own for whatever they leave out.
    pub(crate) fn completed_from(&self, have: &Self) -> Self {
        let mut completed = have.clone();
        if let Some(given) = self.on_demand_resize_specification.clone() {
            let kept = completed
                .on_demand_resize_specification
                .get_or_insert_default();
            overwrite(
                &mut kept.timeout_duration_minutes,
                given.timeout_duration_minutes,
            );
            overwrite(&mut kept.allocation_strategy, given.allocation_strategy);
            overwrite(
                &mut kept.capacity_reservation_options,
                given.capacity_reservation_options,
            );
        }
        if let Some(given) = self.spot_resize_specification.clone() {
            let kept = completed.spot_resize_specification.get_or_insert_default();
            overwrite(
                &mut kept.timeout_duration_minutes,
                given.timeout_duration_minutes,
            );
            overwrite(&mut kept.allocation_strategy, given.allocation_strategy);
        }
        completed
    }
}

fn overwrite<T>(kept: &mut Option<T>, given: Option<T>) {
    if given.is_some() {
        *kept = given;
    }
}

impl Nodes {
    /// Returns the fleet's types, each with what `have` has for it wherever the spec is silent. EMR
    /// replaces the list whole, so whatever is not sent is lost.
    pub(crate) fn types_completed_from(&self, have: &Self) -> Vec<FleetType> {
        let complete = |config: &FleetType| match have.fleet_type(&config.instance_type) {
            Some(present) => config.completed_from(present),
            None => config.clone(),
        };
        self.instance_type_configs.iter().map(complete).collect()
    }

    pub(crate) fn fleet_type(&self, name: &str) -> Option<&FleetType> {
        let mut configs = self.instance_type_configs.iter();
        configs.find(|config| config.instance_type == name)
    }

    /// Returns the group's instance type, or each of the fleet's, with whether it asks for EBS
    /// optimisation.
    pub(crate) fn instance_types(&self) -> Vec<(&str, Option<bool>)> {
        let mut types = Vec::new();
        if let Some(name) = &self.instance_type {
            types.push((name.as_str(), self.ebs_optimized));
        }
        for config in &self.instance_type_configs {
            types.push((&config.instance_type, config.ebs_optimized));
        }
        types
    }
    /// Returns the name that EMR is given. `key` is the one that the spec has these nodes under.
    pub(crate) fn name_or<'a>(&'a self, key: &'a str) -> &'a str {
        self.name.as_deref().unwrap_or(key)
    }

    pub(crate) fn heaviest_weight(&self) -> i32 {
        let configs = self.instance_type_configs.iter();
        let weights = configs.filter_map(|config| config.weighted_capacity);
        weights.max().unwrap_or(1)
    }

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
