//! Checks the groups and fleets of a spec.

use std::ops::RangeInclusive;

use aws_sdk_emr::types as sdk;
use emr_sim_document::Path;

use super::{Checked, keys, one_of, require, within};
use crate::spec::{
    CapacityReservations, FleetType, LaunchSpecifications, MAX_TASK_GROUPS, Nodes, ReleaseNumber,
    ResizeSpecifications, Role, ScalingPolicy, Spec, Volumes, without_empty_members,
};

const MAX_GROUP_SIZE: i32 = 2000;
const MAX_VOLUMES: i32 = 25;
const VOLUME_TYPES: [&str; 7] = ["gp2", "gp3", "io1", "io2", "st1", "sc1", "standard"];
const RESIZE_MINUTES: RangeInclusive<i32> = 5..=10_080;
const FLEET_KEYS: [&str; 6] = [
    "instance_type_configs",
    "target_on_demand_capacity",
    "target_spot_capacity",
    "launch_specifications",
    "resize_specifications",
    "context",
];

impl Role {
    fn fewest_nodes(self) -> i32 {
        match self {
            Self::Master | Self::Core => 1,
            Self::Task => 0,
        }
    }
}

pub(super) fn check_all(spec: &Spec) -> Checked {
    check_set(spec, &spec.master, Role::Master, &"master".into())?;
    check_masters(spec)?;
    if let Some(core) = &spec.core {
        check_set(spec, core, Role::Core, &"core".into())?;
    }
    require(
        spec.task.is_empty() || spec.core.is_some(),
        "task",
        "task nodes need `core` nodes",
    )?;
    let max_sets = if spec.uses_fleets() {
        1
    } else {
        MAX_TASK_GROUPS
    };
    require(
        spec.task.len() <= max_sets,
        "task",
        "a cluster has at most 48 task groups, or one task fleet",
    )?;
    for (name, nodes) in &spec.task {
        check_set(spec, nodes, Role::Task, &Path::from("task").join(name))?;
    }
    Ok(())
}

fn check_masters(spec: &Spec) -> Checked {
    let path = Path::from("master");
    let count = spec.master.size();
    require(
        matches!(count, 1 | 3),
        path.join("instance_count"),
        "a cluster has 1 master or 3",
    )?;
    require(
        spec.master.autoscaling_policy.is_none(),
        path.join("autoscaling_policy"),
        "masters do not scale",
    )?;
    if count == 3 {
        require(
            spec.core.is_some(),
            "master",
            "three masters need `core` nodes",
        )?;
        require(
            spec.is_at_least(ReleaseNumber::THREE_MASTERS),
            "master",
            "three masters need emr-5.23.0 or later",
        )?;
        require(
            spec.keep_job_flow_alive_when_no_steps != Some(false),
            "keep_job_flow_alive_when_no_steps",
            "EMR keeps a cluster of three masters alive",
        )?;
    }
    let strategy = &spec.master_placement_strategy;
    one_of(strategy, &["SPREAD", "NONE"], "master_placement_strategy")?;
    require(
        count == 3 || strategy.is_none(),
        "master_placement_strategy",
        "this needs three masters",
    )
}

fn check_set(spec: &Spec, nodes: &Nodes, role: Role, path: &Path) -> Checked {
    let is_fleet = nodes.is_fleet();
    require(
        is_fleet || nodes.instance_type.is_some(),
        path.clone(),
        "give `instance_type` for a group, or `instance_type_configs` for a fleet",
    )?;
    require(
        is_fleet == spec.uses_fleets(),
        path.clone(),
        "a cluster has groups or fleets, so this must be of the master's kind",
    )?;
    let kind = if is_fleet { "fleet" } else { "group" };
    for key in keys(&without_empty_members(nodes)) {
        require(
            key == "name" || FLEET_KEYS.contains(&key) == is_fleet,
            path.join(key),
            &format!("`{key}` is not for a {kind}"),
        )?;
    }
    if is_fleet {
        check_fleet(nodes, role, path)
    } else {
        check_group(spec, nodes, role, path)
    }
}

fn check_group(spec: &Spec, group: &Nodes, role: Role, path: &Path) -> Checked {
    within(
        group.instance_count,
        role.fewest_nodes()..=MAX_GROUP_SIZE,
        path,
        "instance_count",
    )?;
    one_of(
        &group.market,
        sdk::MarketType::values(),
        path.join("market"),
    )?;
    require(
        group.bid_price.is_none() || group.market.as_deref() != Some("ON_DEMAND"),
        path.join("bid_price"),
        "a bid is for the spot market",
    )?;
    check_bid(&group.bid_price, path)?;
    check_volumes(&group.ebs_config, path)?;

    let Some(policy) = &group.autoscaling_policy else {
        return Ok(());
    };
    let path = path.join("autoscaling_policy");
    require(
        spec.autoscaling_role.is_some(),
        path.clone(),
        "a scaling policy needs the cluster's `autoscaling_role`",
    )?;
    require(
        spec.managed_scaling_policy.is_none(),
        path.clone(),
        "a cluster has these policies or managed scaling, not both",
    )?;
    check_policy(policy, role, &path)
}

fn check_policy(policy: &ScalingPolicy, role: Role, path: &Path) -> Checked {
    within(
        policy.min_capacity,
        role.fewest_nodes()..=MAX_GROUP_SIZE,
        path,
        "min_capacity",
    )?;
    within(
        policy.max_capacity,
        policy.min_capacity..=i32::MAX,
        path,
        "max_capacity",
    )?;
    for (index, rule) in policy.rules.iter().enumerate() {
        let path = path.join("rules").join(index);
        let is_unique = policy.rules[..index]
            .iter()
            .all(|earlier| earlier.name != rule.name);
        require(is_unique, path.join("name"), "another rule has this name")?;
        one_of(
            &rule.comparison_operator,
            sdk::ComparisonOperator::values(),
            path.join("comparison_operator"),
        )?;
        one_of(
            &rule.adjustment_type,
            sdk::AdjustmentType::values(),
            path.join("adjustment_type"),
        )?;
        one_of(
            &rule.statistic,
            sdk::Statistic::values(),
            path.join("statistic"),
        )?;
        one_of(&rule.unit, sdk::Unit::values(), path.join("unit"))?;
        require(
            rule.threshold.is_finite() && rule.threshold >= 0.0,
            path.join("threshold"),
            "a threshold is not negative",
        )?;
    }
    Ok(())
}

fn check_fleet(fleet: &Nodes, role: Role, path: &Path) -> Checked {
    require(
        fleet.size() >= role.fewest_nodes(),
        path.clone(),
        "this fleet needs a target above 0",
    )?;
    within(
        fleet.target_on_demand_capacity,
        0..=i32::MAX,
        path,
        "target_on_demand_capacity",
    )?;
    within(
        fleet.target_spot_capacity,
        0..=i32::MAX,
        path,
        "target_spot_capacity",
    )?;
    if role == Role::Master {
        let target = fleet.target();
        require(
            target.on_demand == 0 || target.spot == 0,
            path.clone(),
            "masters are on demand or spot, not both",
        )?;
    }
    let launch = fleet.launch_specifications.as_ref();
    if let Some(launch) = launch {
        check_launch_specifications(launch, &path.join("launch_specifications"))?;
    }

    let resize = fleet.resize_specifications.as_ref();
    if let Some(resize) = resize {
        check_resize_specifications(resize, &path.join("resize_specifications"))?;
    }

    let configs = &fleet.instance_type_configs;
    let path = path.join("instance_type_configs");
    let max_types = if launch.is_some_and(has_allocation_strategy) || resize.is_some() {
        30
    } else {
        5
    };
    require(
        configs.len() <= max_types,
        path.clone(),
        "a fleet lists at most 5 types, or 30 with an allocation strategy",
    )?;
    for (index, config) in configs.iter().enumerate() {
        let is_unique = configs[..index]
            .iter()
            .all(|earlier| earlier.instance_type != config.instance_type);
        require(is_unique, path.join(index), "this type is listed twice")?;
        check_fleet_type(config, role, &path.join(index))?;
    }
    Ok(())
}

fn has_allocation_strategy(launch: &LaunchSpecifications) -> bool {
    let spot = launch.spot_specification.as_ref();
    launch.on_demand_specification.is_some()
        || spot.is_some_and(|spot| spot.allocation_strategy.is_some())
}

fn check_launch_specifications(launch: &LaunchSpecifications, path: &Path) -> Checked {
    if let Some(on_demand) = &launch.on_demand_specification {
        one_of(
            &on_demand.allocation_strategy,
            sdk::OnDemandProvisioningAllocationStrategy::values(),
            path.join("on_demand_specification")
                .join("allocation_strategy"),
        )?;
        check_reservations(
            &on_demand.capacity_reservation_options,
            &path.join("on_demand_specification"),
        )?;
    }
    if let Some(spot) = &launch.spot_specification {
        let path = path.join("spot_specification");
        one_of(
            &spot.timeout_action,
            sdk::SpotProvisioningTimeoutAction::values(),
            path.join("timeout_action"),
        )?;
        one_of(
            &spot.allocation_strategy,
            sdk::SpotProvisioningAllocationStrategy::values(),
            path.join("allocation_strategy"),
        )?;
        within(
            spot.timeout_duration_minutes,
            5..=1440,
            &path,
            "timeout_duration_minutes",
        )?;
    }
    Ok(())
}

fn check_resize_specifications(resize: &ResizeSpecifications, path: &Path) -> Checked {
    if let Some(on_demand) = &resize.on_demand_resize_specification {
        let path = path.join("on_demand_resize_specification");
        let minutes = on_demand.timeout_duration_minutes;
        within(minutes, RESIZE_MINUTES, &path, "timeout_duration_minutes")?;
        one_of(
            &on_demand.allocation_strategy,
            sdk::OnDemandProvisioningAllocationStrategy::values(),
            path.join("allocation_strategy"),
        )?;
        check_reservations(&on_demand.capacity_reservation_options, &path)?;
    }
    if let Some(spot) = &resize.spot_resize_specification {
        let path = path.join("spot_resize_specification");
        let minutes = spot.timeout_duration_minutes;
        within(minutes, RESIZE_MINUTES, &path, "timeout_duration_minutes")?;
        one_of(
            &spot.allocation_strategy,
            sdk::SpotProvisioningAllocationStrategy::values(),
            path.join("allocation_strategy"),
        )?;
    }
    Ok(())
}

fn check_reservations(options: &Option<CapacityReservations>, path: &Path) -> Checked {
    let Some(options) = options else {
        return Ok(());
    };
    let path = path.join("capacity_reservation_options");
    one_of(
        &options.usage_strategy,
        sdk::OnDemandCapacityReservationUsageStrategy::values(),
        path.join("usage_strategy"),
    )?;
    one_of(
        &options.capacity_reservation_preference,
        sdk::OnDemandCapacityReservationPreference::values(),
        path.join("capacity_reservation_preference"),
    )
}

fn check_fleet_type(config: &FleetType, role: Role, path: &Path) -> Checked {
    require(
        config
            .priority
            .is_none_or(|priority| priority >= 0.0 && priority.is_finite()),
        path.join("priority"),
        "a priority is 0 or more",
    )?;
    let max_weight = if role == Role::Master { 1 } else { i32::MAX };
    within(
        config.weighted_capacity,
        1..=max_weight,
        path,
        "weighted_capacity",
    )?;
    if let Some(percent) = config.bid_price_as_percentage_of_on_demand_price {
        require(
            config.bid_price.is_none(),
            path.join("bid_price"),
            "bid in dollars or as a percentage, not both",
        )?;
        require(
            percent > 0.0 && percent.is_finite(),
            path.clone(),
            "a percentage is above 0",
        )?;
    }
    check_bid(&config.bid_price, path)?;
    check_volumes(&config.ebs_config, path)
}

fn check_bid(bid: &Option<String>, path: &Path) -> Checked {
    let Some(text) = bid else { return Ok(()) };
    let is_decimal = text
        .bytes()
        .all(|byte| byte.is_ascii_digit() || byte == b'.');
    let is_positive = text.parse::<f64>().is_ok_and(|dollars| dollars > 0.0);
    let (_, decimals) = text.split_once('.').unwrap_or_default();
    require(
        is_decimal && is_positive && decimals.trim_end_matches('0').len() <= 3,
        path.join("bid_price"),
        "a bid is dollars above 0 with at most 3 decimals, such as 0.30",
    )
}

fn check_volumes(entries: &[Volumes], path: &Path) -> Checked {
    let path = path.join("ebs_config");
    let mut count = 0;
    for (index, entry) in entries.iter().enumerate() {
        check_volume(entry, &path.join(index))?;
        count += entry.volumes_per_instance.unwrap_or(1);
    }
    require(count <= MAX_VOLUMES, path, "a node has at most 25 volumes")
}

fn check_volume(entry: &Volumes, path: &Path) -> Checked {
    let kind = entry.kind.to_lowercase();
    one_of(&kind, &VOLUME_TYPES, path.join("type"))?;
    within(entry.size, 1..=i32::MAX, path, "size")?;
    within(
        entry.volumes_per_instance,
        1..=MAX_VOLUMES,
        path,
        "volumes_per_instance",
    )?;
    let needs_iops = kind.starts_with("io");
    match entry.iops {
        None => require(
            !needs_iops,
            path.join("type"),
            "this type of volume needs `iops`",
        )?,
        Some(_) => require(
            needs_iops || kind == "gp3",
            path.join("iops"),
            "only gp3, io1 and io2 take `iops`",
        )?,
    }
    require(
        entry.throughput.is_none() || kind == "gp3",
        path.join("throughput"),
        "only gp3 takes `throughput`",
    )?;
    within(entry.iops, 100..=i32::MAX, path, "iops")?;
    within(entry.throughput, 125..=1000, path, "throughput")
}
