//! The groups and fleets of a request. A launch and a later addition share these checks.

use std::{collections::BTreeSet, time::Duration};

use super::{NodeContext, policies, volumes};
use crate::{
    api::ApiResult,
    catalogue::{self, NamedType, Version},
    cluster::{
        Cluster, NewNodeSet, configuration,
        nodes::{
            Bid, Capacity, Fleet, LaunchSettings, NodeSetDefinition, NodeType, ResizeSettings,
            Role, SetKind, SpotTimeout, Strategy,
        },
    },
    id::NodeSetKind,
    limits::MAX_INSTANCES_IN_SET,
    rules,
    time::minutes,
    wire::{
        self, MarketType, OnDemandProvisioningAllocationStrategy as OnDemandStrategy,
        SpotProvisioningAllocationStrategy as SpotStrategy, items, non_empty,
    },
    world::World,
};

const MIN_TIMEOUT_MINUTES: i32 = 5;
const MAX_LAUNCH_TIMEOUT_MINUTES: i32 = 24 * 60;
const MAX_RESIZE_TIMEOUT_MINUTES: i32 = 7 * 24 * 60;
const MAX_FLEET_TYPES: usize = 5;
const MAX_FLEET_TYPES_WITH_STRATEGY: usize = 30;
const MAX_BID_DECIMALS: usize = 3;

/// Checks what both AddInstanceGroups and AddInstanceFleet ask of the cluster.
pub(crate) fn check_addition(
    cluster: &Cluster,
    kind: NodeSetKind,
    roles: &[Role],
    world: &World,
) -> ApiResult<()> {
    rules::GROUPS_AND_FLEETS_MIXED.refuse_if(cluster.launch.node_set_kind != kind)?;
    if roles.iter().any(|&role| role != Role::Task) {
        return Err(rules::ADD_NOT_TASK.refusal_with([&kind.noun()]));
    }
    if cluster.nodes.with_role(Role::Core).is_none() {
        world.enforce(&rules::ADD_TO_MASTER_ONLY, [&kind.noun()])?;
    }
    Ok(())
}

/// Checks what a new configuration for a running group or fleet asks of the cluster.
pub(crate) fn check_reconfiguration(cluster: &Cluster, world: &World) -> ApiResult<()> {
    let masters = cluster.nodes.with_role(Role::Master);
    let first_release = if masters.is_some_and(|set| set.target().total() == 3) {
        Version(5, 27, 0)
    } else {
        Version(5, 21, 0)
    };
    let software = &cluster.launch.software;
    if software.version < first_release {
        world.enforce(&rules::RECONFIGURATION_NEEDS_RELEASE, [&software.label()])?;
    }
    Ok(())
}

/// Refuses a request for spot instances in a region that has none.
pub(crate) fn check_spot_market(context: &NodeContext) -> ApiResult<()> {
    let lacks_spot = context
        .world
        .regions_without_spot
        .iter()
        .any(|name| name == context.region);
    context
        .world
        .refuse_if(&rules::SPOT_UNSUPPORTED_REGION, lacks_spot)
}

pub(crate) fn instance_count(asked: i32) -> ApiResult<u32> {
    match u32::try_from(asked) {
        Ok(count) if count <= MAX_INSTANCES_IN_SET => Ok(count),
        _ => Err(rules::GROUP_COUNT_RANGE.refusal()),
    }
}

pub(crate) fn group(
    config: wire::InstanceGroupConfig,
    context: &NodeContext,
) -> ApiResult<NewNodeSet> {
    let role = config.instance_role.into();
    let market = config.market.unwrap_or(MarketType::OnDemand);
    match market {
        MarketType::OnDemand => context.world.refuse_if(
            &rules::BID_ON_DEMAND,
            non_empty(&config.bid_price).is_some(),
        )?,
        MarketType::Spot => check_spot_market(context)?,
    }
    let type_config = wire::InstanceTypeConfig {
        instance_type: config.instance_type,
        bid_price: config.bid_price,
        ebs_configuration: config.ebs_configuration,
        configurations: config.configurations,
        custom_ami_id: config.custom_ami_id,
        ..Default::default()
    };
    let types = vec![node_type(&type_config, context)?];
    let policy = match config.auto_scaling_policy {
        Some(policy) => Some(policies::scaling_policy(policy, role, context)?),
        None => None,
    };
    let target = Capacity::of(market, instance_count(config.instance_count)?);
    let nodes = NodeSetDefinition {
        name: config.name,
        role,
        kind: SetKind::group(market),
        types,
        target,
    };
    Ok(NewNodeSet { nodes, policy })
}

pub(crate) fn fleet(
    config: wire::InstanceFleetConfig,
    context: &NodeContext,
) -> ApiResult<NewNodeSet> {
    let role = config.instance_fleet_type.into();
    let name = config.name.as_deref().unwrap_or("null");
    // The model's constraints have refused a negative target already.
    let target = Capacity {
        on_demand: config.target_on_demand_capacity.unwrap_or(0).unsigned_abs(),
        spot: config.target_spot_capacity.unwrap_or(0).unsigned_abs(),
    };
    if role != Role::Task && target.total() == 0 {
        context
            .world
            .enforce(&rules::FLEET_WITHOUT_CAPACITY, [&name])?;
    }
    if role == Role::Master {
        context.world.refuse_if(
            &rules::MASTER_FLEET_IN_BOTH_MARKETS,
            target.on_demand > 0 && target.spot > 0,
        )?;
        rules::MASTER_FLEET_TARGET.refuse_if(!matches!(target.total(), 1 | 3))?;
    }
    if target.spot > 0 {
        check_spot_market(context)?;
    }
    let fleet = Fleet {
        launch: config
            .launch_specifications
            .map(|sent| launch_settings(sent, context.world))
            .transpose()?
            .unwrap_or_default(),
        resize: config
            .resize_specifications
            .map(|sent| resize_settings(sent, context.world))
            .transpose()?
            .unwrap_or_default(),
        context: config.context,
    };
    let types = fleet_types(
        items(&config.instance_type_configs),
        &fleet,
        role,
        name,
        context,
    )?;
    check_fleet_size(target, &types, &fleet, context)?;
    let kind = SetKind::Fleet(Box::new(fleet));
    let nodes = NodeSetDefinition {
        name: config.name,
        role,
        kind,
        types,
        target,
    };
    Ok(NewNodeSet {
        nodes,
        policy: None,
    })
}

fn launch_settings(
    sent: wire::InstanceFleetProvisioningSpecifications,
    world: &World,
) -> ApiResult<LaunchSettings> {
    let mut settings = LaunchSettings::default();
    if let Some(on_demand) = &sent.on_demand_specification {
        settings.strategies.on_demand = Some(on_demand.allocation_strategy.into());
    }
    if let Some(spot) = &sent.spot_specification {
        let after = timeout(
            spot.timeout_duration_minutes,
            MAX_LAUNCH_TIMEOUT_MINUTES,
            world,
        )?;
        settings.spot_timeout = Some(SpotTimeout {
            after,
            action: spot.timeout_action,
        });
        settings.strategies.spot = spot.allocation_strategy.map(Strategy::from);
    }
    settings.as_sent = Some(sent);
    Ok(settings)
}

pub(crate) fn resize_settings(
    sent: wire::InstanceFleetResizingSpecifications,
    world: &World,
) -> ApiResult<ResizeSettings> {
    let resize_timeout = |count| timeout(count, MAX_RESIZE_TIMEOUT_MINUTES, world);
    let mut settings = ResizeSettings::default();
    if let Some(spot) = &sent.spot_resize_specification {
        settings.spot_timeout = spot
            .timeout_duration_minutes
            .map(resize_timeout)
            .transpose()?;
        settings.strategies.spot = spot.allocation_strategy.map(Strategy::from);
    }
    if let Some(on_demand) = &sent.on_demand_resize_specification {
        settings.on_demand_timeout = on_demand
            .timeout_duration_minutes
            .map(resize_timeout)
            .transpose()?;
        settings.strategies.on_demand = on_demand.allocation_strategy.map(Strategy::from);
    }
    settings.as_sent = Some(sent);
    Ok(settings)
}

impl From<OnDemandStrategy> for Strategy {
    fn from(strategy: OnDemandStrategy) -> Self {
        match strategy {
            OnDemandStrategy::LowestPrice => Self::Cheapest,
            OnDemandStrategy::Prioritized => Self::Prioritized,
        }
    }
}

impl From<SpotStrategy> for Strategy {
    fn from(strategy: SpotStrategy) -> Self {
        match strategy {
            SpotStrategy::CapacityOptimized => Self::InOrder,
            SpotStrategy::CapacityOptimizedPrioritized => Self::Prioritized,
            SpotStrategy::LowestPrice | SpotStrategy::PriceCapacityOptimized => Self::Cheapest,
            SpotStrategy::Diversified => Self::Diversified,
        }
    }
}

fn timeout(count: i32, max_minutes: i32, world: &World) -> ApiResult<Duration> {
    if !(MIN_TIMEOUT_MINUTES..=max_minutes).contains(&count) {
        world.enforce(&rules::FLEET_TIMEOUT_RANGE, [&max_minutes])?;
    }
    Ok(minutes(count))
}

pub(crate) fn fleet_types(
    configs: &[wire::InstanceTypeConfig],
    fleet: &Fleet,
    role: Role,
    fleet_name: &str,
    context: &NodeContext,
) -> ApiResult<Vec<NodeType>> {
    if configs.is_empty() {
        return Err(rules::FLEET_WITHOUT_TYPES.refusal_with([&fleet_name]));
    }
    let max_types = if fleet.has_allocation_strategy() {
        MAX_FLEET_TYPES_WITH_STRATEGY
    } else {
        MAX_FLEET_TYPES
    };
    if configs.len() > max_types {
        context
            .world
            .enforce(&rules::FLEET_TYPES_TOO_MANY, [&fleet_name, &max_types])?;
    }

    check_types_differ(configs, fleet_name, context.world)?;
    if is_prioritized(fleet) && configs.iter().all(|config| config.priority.is_none()) {
        context
            .world
            .enforce(&rules::FLEET_PRIORITY_MISSING, [&fleet_name])?;
    }

    let mut types = Vec::with_capacity(configs.len());
    for config in configs {
        if non_empty(&config.bid_price).is_some()
            && config.bid_price_as_percentage_of_on_demand_price.is_some()
        {
            context
                .world
                .enforce(&rules::BID_GIVEN_TWICE, [&fleet_name])?;
        }
        let checked = node_type(config, context)?;
        context.world.refuse_if(
            &rules::MASTER_FLEET_WEIGHTED,
            role == Role::Master && checked.weight != 1,
        )?;
        types.push(checked);
    }
    Ok(types)
}

fn check_types_differ(
    configs: &[wire::InstanceTypeConfig],
    fleet_name: &str,
    world: &World,
) -> ApiResult<()> {
    let mut seen = BTreeSet::new();
    let mut repeated = BTreeSet::new();
    for config in configs {
        if !seen.insert(&config.instance_type) {
            repeated.insert(config.instance_type.as_str());
        }
    }
    if repeated.is_empty() {
        return Ok(());
    }
    let names = Vec::from_iter(repeated).join(", ");
    world.enforce(&rules::FLEET_TYPE_REPEATED, [&fleet_name, &names])
}

fn is_prioritized(fleet: &Fleet) -> bool {
    fleet.launch.strategies.is_any_prioritized() || fleet.resize.strategies.is_any_prioritized()
}

/// Refuses a target that could need too many instances, were it met with the lightest type.
pub(crate) fn check_fleet_size(
    target: Capacity,
    types: &[NodeType],
    fleet: &Fleet,
    context: &NodeContext,
) -> ApiResult<()> {
    let largest = fleet.largest_target(types, context.software.version);
    rules::FLEET_TOO_LARGE.refuse_if(target.total() > largest)
}

fn node_type(config: &wire::InstanceTypeConfig, context: &NodeContext) -> ApiResult<NodeType> {
    let instance_type = offered_type(&config.instance_type, context)?;
    rules::FLEET_WEIGHT_ZERO.refuse_if(config.weighted_capacity == Some(0))?;
    let bid = if let Some(text) = non_empty(&config.bid_price) {
        parse_bid(text, context.world)?
    } else if let Some(percent) = config.bid_price_as_percentage_of_on_demand_price {
        Bid::PercentOfOnDemand(percent)
    } else {
        Bid::default()
    };
    let version = context.software.version;
    let ebs = config.ebs_configuration.as_ref();
    Ok(NodeType {
        volumes: volumes::resolve(ebs, &instance_type, version, context.world)?,
        instance_type,
        weight: config.weighted_capacity.unwrap_or(1).unsigned_abs(),
        bid,
        priority: config.priority,
        ebs_optimized: ebs.and_then(|ebs| ebs.ebs_optimized),
        custom_ami: config.custom_ami_id.clone(),
        configurations: configuration::accept(
            items(&config.configurations),
            version,
            context.world,
        )?,
    })
}

fn offered_type(name: &str, context: &NodeContext) -> ApiResult<NamedType> {
    let Some(instance_type) = context.world.instance_type(name) else {
        context.world.enforce(&rules::TYPE_UNSUPPORTED, [&name])?;
        return Ok(NamedType::unknown(name));
    };
    let release = context.software.release;
    let is_in_release = release.is_none_or(|release| release.supports(&instance_type));
    if !is_in_release || !catalogue::region_offers(context.region, &instance_type) {
        context.world.enforce(&rules::TYPE_UNSUPPORTED, [&name])?;
    }
    Ok(instance_type)
}

/// A bid is a plain decimal number, so forms such as `1e3` and `inf` are refused.
fn parse_bid(text: &str, world: &World) -> ApiResult<Bid> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let is_decimal = unsigned
        .bytes()
        .all(|byte| byte.is_ascii_digit() || byte == b'.');
    rules::BID_NOT_A_NUMBER.refuse_if(!is_decimal)?;
    let amount: f64 = text
        .parse()
        .map_err(|_| rules::BID_NOT_A_NUMBER.refusal())?;
    world.refuse_if(&rules::BID_NOT_POSITIVE, amount <= 0.0)?;
    let (_, decimals) = text.split_once('.').unwrap_or_default();
    world.refuse_if(
        &rules::BID_TOO_PRECISE,
        decimals.trim_end_matches('0').len() > MAX_BID_DECIMALS,
    )?;
    Ok(Bid::Dollars {
        amount,
        as_sent: text.to_owned(),
    })
}
