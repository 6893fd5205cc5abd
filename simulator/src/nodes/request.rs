//! From the groups and fleets of a request to checked drafts. A launch and a later addition share
//! these checks.

use super::{Bid, Capacity, Draft, Fleet, Group, Kind, MAX_INSTANCES, NodeType, Role, volume};
use crate::{
    World,
    catalogue::{self, InstanceType},
    cluster::Software,
    rules::*,
    scaling::policy,
    wire::{self, InstanceFleetType, MarketType, items, non_empty},
};

/// What the checks need to know of the cluster that the nodes are for.
pub(crate) struct Context<'a> {
    pub(crate) software: Software,
    pub(crate) region: &'a str,
    pub(crate) world: &'a World,
    pub(crate) has_scaling_role: bool,
    pub(crate) has_managed_scaling: bool,
}

pub(crate) fn count(asked: i32) -> Result<u32, Refusal> {
    u32::try_from(asked)
        .ok()
        .filter(|&count| count <= MAX_INSTANCES)
        .ok_or_else(|| GROUP_COUNT_RANGE.refuse())
}

pub(crate) fn fleet_role(kind: InstanceFleetType) -> Role {
    match kind {
        InstanceFleetType::Master => Role::Master,
        InstanceFleetType::Core => Role::Core,
        InstanceFleetType::Task => Role::Task,
    }
}

fn bid(text: &str) -> Result<Bid, Refusal> {
    let digits = text.strip_prefix(['-', '+']).unwrap_or(text);
    let dollars = text.parse::<f64>().ok().filter(|_| {
        digits
            .bytes()
            .all(|byte| byte.is_ascii_digit() || byte == b'.')
    });
    let dollars = dollars.ok_or_else(|| BID_NOT_A_NUMBER.refuse())?;
    BID_NOT_POSITIVE.refuse_if(dollars <= 0.0)?;
    BID_TOO_PRECISE.refuse_if(
        text.split_once('.')
            .is_some_and(|(_, decimals)| decimals.trim_end_matches('0').len() > 3),
    )?;
    Ok(Bid::Price(text.to_owned(), dollars))
}

fn check_timeout(timeout: Option<i32>, most: i32) -> Result<(), Refusal> {
    if timeout.is_some_and(|minutes| !(5..=most).contains(&minutes)) {
        Err(FLEET_TIMEOUT_RANGE.refuse_with([&most]))
    } else {
        Ok(())
    }
}

pub(crate) fn check_resize_timeouts(
    resize: Option<&wire::InstanceFleetResizingSpecifications>,
) -> Result<(), Refusal> {
    let Some(resize) = resize else { return Ok(()) };
    check_timeout(
        resize
            .spot_resize_specification
            .as_ref()
            .and_then(|it| it.timeout_duration_minutes),
        10_080,
    )?;
    check_timeout(
        resize
            .on_demand_resize_specification
            .as_ref()
            .and_then(|it| it.timeout_duration_minutes),
        10_080,
    )
}

pub(crate) fn check_fleet_size(target: Capacity, types: &[NodeType]) -> Result<(), Refusal> {
    let lightest = types.iter().map(|node| node.weight).min().unwrap_or(1);
    FLEET_TOO_LARGE.refuse_if(target.total().div_ceil(lightest) > MAX_INSTANCES)
}

impl Fleet {
    /// An allocation strategy raises the limit.
    pub(crate) fn most_types(&self) -> usize {
        let (launch, resize) = (
            self.launch.clone().unwrap_or_default(),
            self.resize.clone().unwrap_or_default(),
        );
        let strategy = launch.on_demand_specification.is_some()
            || launch
                .spot_specification
                .is_some_and(|it| it.allocation_strategy.is_some())
            || resize
                .spot_resize_specification
                .is_some_and(|it| it.allocation_strategy.is_some())
            || resize
                .on_demand_resize_specification
                .is_some_and(|it| it.allocation_strategy.is_some());
        if strategy { 30 } else { 5 }
    }
}

impl Context<'_> {
    pub(crate) fn check_spot(&self, wanted: bool) -> Result<(), Refusal> {
        SPOT_UNSUPPORTED_REGION.refuse_if(
            wanted
                && self
                    .world
                    .regions_without_spot
                    .iter()
                    .any(|region| region == self.region),
        )
    }

    fn node_type(&self, config: &wire::InstanceTypeConfig) -> Result<NodeType, Refusal> {
        let offered = |kind: &&InstanceType| {
            self.software
                .release
                .is_none_or(|release| release.supports(kind))
                && catalogue::region_offers(self.region, kind)
        };
        let kind = InstanceType::named(&config.instance_type).filter(offered);
        let kind = kind.ok_or_else(|| TYPE_UNSUPPORTED.refuse_with([&config.instance_type]))?;
        FLEET_WEIGHT_ZERO.refuse_if(config.weighted_capacity == Some(0))?;
        Ok(NodeType {
            kind,
            weight: config.weighted_capacity.unwrap_or(1).unsigned_abs(),
            bid: match non_empty(&config.bid_price) {
                Some(text) => bid(text)?,
                None => config
                    .bid_price_as_percentage_of_on_demand_price
                    .map_or(Bid::Market, Bid::Percent),
            },
            volumes: volume::resolve(
                config.ebs_configuration.as_ref(),
                kind,
                self.software.version,
            )?,
            ebs_optimized: config
                .ebs_configuration
                .as_ref()
                .and_then(|ebs| ebs.ebs_optimized),
            custom_ami: config.custom_ami_id.clone(),
            priority: config.priority,
            configurations: crate::configuration::accept(
                items(&config.configurations),
                self.software.version,
            )?,
        })
    }

    pub(crate) fn group(&self, config: wire::InstanceGroupConfig) -> Result<Draft, Refusal> {
        let market = config.market.unwrap_or(MarketType::OnDemand);
        BID_ON_DEMAND
            .refuse_if(market == MarketType::OnDemand && non_empty(&config.bid_price).is_some())?;
        self.check_spot(market == MarketType::Spot)?;
        let node = self.node_type(&wire::InstanceTypeConfig {
            instance_type: config.instance_type,
            bid_price: config.bid_price,
            ebs_configuration: config.ebs_configuration,
            configurations: config.configurations,
            custom_ami_id: config.custom_ami_id,
            ..Default::default()
        })?;
        if let Some(policy) = &config.auto_scaling_policy {
            policy::check(policy, config.instance_role, self)?;
        }
        Ok(Draft {
            name: config.name,
            role: config.instance_role,
            kind: Kind::Group(Group {
                market,
                shrink_policy: None,
                policy: None,
            }),
            types: vec![node],
            target: Capacity::of(market, count(config.instance_count)?),
            policy: config.auto_scaling_policy,
        })
    }

    pub(crate) fn fleet(&self, config: wire::InstanceFleetConfig) -> Result<Draft, Refusal> {
        let (role, name) = (
            fleet_role(config.instance_fleet_type),
            config.name.as_deref().unwrap_or("null"),
        );
        let units = |target: Option<i32>| target.unwrap_or(0).unsigned_abs();
        let target = Capacity {
            on_demand: units(config.target_on_demand_capacity),
            spot: units(config.target_spot_capacity),
        };
        if role != Role::Task && target.total() == 0 {
            return Err(FLEET_WITHOUT_CAPACITY.refuse_with([&name]));
        }
        if role == Role::Master {
            MASTER_FLEET_IN_BOTH_MARKETS.refuse_if(target.on_demand > 0 && target.spot > 0)?;
            MASTER_FLEET_TARGET.refuse_if(![1, 3].contains(&target.total()))?;
        }
        self.check_spot(target.spot > 0)?;
        let spot = config
            .launch_specifications
            .as_ref()
            .and_then(|it| it.spot_specification.as_ref());
        check_timeout(spot.map(|it| it.timeout_duration_minutes), 1440)?;
        check_resize_timeouts(config.resize_specifications.as_ref())?;

        let fleet = Fleet {
            launch: config.launch_specifications,
            resize: config.resize_specifications,
            context: config.context,
        };
        let types = self.fleet_types(
            items(&config.instance_type_configs),
            role,
            name,
            fleet.most_types(),
        )?;
        check_fleet_size(target, &types)?;
        Ok(Draft {
            name: config.name,
            role,
            kind: Kind::Fleet(Box::new(fleet)),
            types,
            target,
            policy: None,
        })
    }

    pub(crate) fn fleet_types(
        &self,
        configs: &[wire::InstanceTypeConfig],
        role: Role,
        name: &str,
        most: usize,
    ) -> Result<Vec<NodeType>, Refusal> {
        if configs.is_empty() {
            return Err(FLEET_WITHOUT_TYPES.refuse_with([&name]));
        }
        if configs.len() > most {
            return Err(FLEET_TYPES_TOO_MANY.refuse_with([&name, &most]));
        }
        let checked = configs.iter().enumerate().map(|(at, config)| {
            let repeated = configs[..at]
                .iter()
                .any(|earlier| earlier.instance_type == config.instance_type);
            if repeated {
                return Err(FLEET_TYPE_REPEATED.refuse_with([&name, &config.instance_type]));
            }
            let both = non_empty(&config.bid_price).is_some()
                && config.bid_price_as_percentage_of_on_demand_price.is_some();
            if both {
                return Err(BID_GIVEN_TWICE.refuse_with([&name]));
            }
            let node = self.node_type(config)?;
            MASTER_FLEET_WEIGHTED.refuse_if(role == Role::Master && node.weight != 1)?;
            Ok(node)
        });
        checked.collect()
    }
}
