//! The three kinds of policy in a request: automatic scaling, managed scaling and auto-termination.

use std::{collections::BTreeSet, time::Duration};

use super::NodeContext;
use crate::{
    api::ApiResult,
    catalogue::{Software, Version},
    cluster::{
        nodes::{Role, SetKind},
        scaling::{CountChange, ManagedPolicy, PolicyDefinition, ScalingRule, Unit},
    },
    id::NodeSetKind,
    rules,
    wire::{self, AdjustmentType, ComputeLimitsUnitType, MarketType},
    world::World,
};

/// CloudWatch looks at a metric at most this often.
const MIN_ALARM_PERIOD_SECONDS: i32 = 60;
const DEFAULT_IDLE_SECONDS: i64 = 3600;
const IDLE_SECONDS_RANGE: std::ops::RangeInclusive<i64> = 60..=604_800;
const UTILIZATION_INDEXES: [i32; 5] = [1, 25, 50, 75, 100];

pub(crate) fn scaling_policy(
    sent: wire::AutoScalingPolicy,
    role: Role,
    context: &NodeContext,
) -> ApiResult<PolicyDefinition> {
    rules::SCALING_ON_MASTER.refuse_if(role == Role::Master)?;
    context
        .world
        .refuse_if(&rules::SCALING_ROLE_MISSING, !context.has_scaling_role)?;
    rules::SCALING_KINDS_MIXED.refuse_if(context.has_managed_scaling)?;
    let min_count = i64::from(sent.constraints.min_capacity);
    let max_count = i64::from(sent.constraints.max_capacity);
    rules::SCALING_RANGE.refuse_if(min_count < 0 || min_count > max_count)?;
    let mut names = BTreeSet::new();
    for rule in &sent.rules {
        let is_new = names.insert(&rule.name);
        if !is_new {
            context
                .world
                .enforce(&rules::SCALING_RULE_REPEATED, [&rule.name])?;
        }
    }
    let rules = sent.rules.iter().map(scaling_rule).collect();
    Ok(PolicyDefinition {
        min_count,
        max_count,
        rules,
        as_sent: sent,
    })
}

fn scaling_rule(rule: &wire::ScalingRule) -> ScalingRule {
    let alarm = &rule.trigger.cloud_watch_alarm_definition;
    let action = &rule.action.simple_scaling_policy_configuration;
    let period = alarm.period.max(MIN_ALARM_PERIOD_SECONDS) as u64;
    let periods = alarm.evaluation_periods.unwrap_or(1).max(1) as u64;
    let amount = i64::from(action.scaling_adjustment);
    ScalingRule {
        name: rule.name.clone(),
        metric: alarm.metric_name.clone(),
        comparison: alarm.comparison_operator,
        threshold: alarm.threshold,
        breach_duration: Duration::from_secs(period * periods),
        action: match action.adjustment_type {
            None | Some(AdjustmentType::ChangeInCapacity) => CountChange::Add(amount),
            Some(AdjustmentType::PercentChangeInCapacity) => CountChange::AddPercent(amount),
            Some(AdjustmentType::ExactCapacity) => CountChange::SetTo(amount),
        },
        cooldown: Duration::from_secs(action.cool_down.unwrap_or(0).max(0) as u64),
    }
}

/// Checks a managed scaling policy for a cluster of groups or fleets, with this core set if any.
pub(crate) fn managed_policy(
    sent: wire::ManagedScalingPolicy,
    software: &Software,
    kind: NodeSetKind,
    core: Option<&SetKind>,
    world: &World,
) -> ApiResult<ManagedPolicy> {
    let version = software.version;
    if version < Version(5, 30, 0) || version == Version(6, 0, 0) {
        world.enforce(&rules::MANAGED_NEEDS_RELEASE, [&software.label()])?;
    }
    let Some(limits) = &sent.compute_limits else {
        return Err(rules::MANAGED_LIMITS_MISSING.refusal());
    };
    let unit = managed_unit(limits.unit_type, kind, world)?;
    check_managed_limits(limits, core, world)?;

    let index = sent.utilization_performance_index;
    let is_advanced =
        index.is_some() || sent.scaling_strategy == Some(wire::ScalingStrategy::Advanced);
    if is_advanced && version < Version(7, 0, 0) {
        world.enforce(&rules::MANAGED_ADVANCED_NEEDS_RELEASE, [&software.label()])?;
    }
    world.refuse_if(
        &rules::MANAGED_INDEX,
        index.is_some_and(|index| !UTILIZATION_INDEXES.contains(&index)),
    )?;

    let max = limits.maximum_capacity_units;
    Ok(ManagedPolicy {
        unit,
        min: limits.minimum_capacity_units.into(),
        max: max.into(),
        max_core: limits.maximum_core_capacity_units.unwrap_or(max).into(),
        max_on_demand: limits
            .maximum_on_demand_capacity_units
            .unwrap_or(max)
            .into(),
        as_sent: sent,
    })
}

fn managed_unit(
    unit_type: ComputeLimitsUnitType,
    kind: NodeSetKind,
    world: &World,
) -> ApiResult<Unit> {
    let is_in_fleet_units = unit_type == ComputeLimitsUnitType::InstanceFleetUnits;
    match kind {
        NodeSetKind::Group if unit_type == ComputeLimitsUnitType::Vcpu => return Ok(Unit::Vcpu),
        NodeSetKind::Group => {
            world.refuse_if(&rules::MANAGED_UNIT_FOR_GROUPS, is_in_fleet_units)?
        }
        NodeSetKind::Fleet => {
            world.refuse_if(&rules::MANAGED_UNIT_FOR_FLEETS, !is_in_fleet_units)?
        }
    }
    Ok(Unit::Target)
}

fn check_managed_limits(
    limits: &wire::ComputeLimits,
    core: Option<&SetKind>,
    world: &World,
) -> ApiResult<()> {
    let min = limits.minimum_capacity_units;
    let max = limits.maximum_capacity_units;
    // A limit that is left out breaks no rule, and neither would zero.
    let max_core = limits.maximum_core_capacity_units.unwrap_or(0);
    let max_on_demand = limits.maximum_on_demand_capacity_units.unwrap_or(0);
    rules::MANAGED_RANGE.refuse_if(min > max)?;
    world.refuse_if(&rules::MANAGED_LIMITS_EQUAL, min == max)?;
    rules::MANAGED_LIMITS_MISSING.refuse_if(min < 0 || max_core < 0 || max_on_demand < 0)?;
    world.refuse_if(&rules::MANAGED_CORE_ABOVE_MAXIMUM, max_core > max)?;
    world.refuse_if(&rules::MANAGED_ON_DEMAND_ABOVE_MAXIMUM, max_on_demand > max)?;

    let has_on_demand_core_group =
        core.and_then(SetKind::group_market) == Some(MarketType::OnDemand);
    if has_on_demand_core_group && limits.maximum_on_demand_capacity_units.is_some() {
        world.refuse_if(
            &rules::MANAGED_CORE_ABOVE_ON_DEMAND,
            max_core > max_on_demand,
        )?;
    }
    Ok(())
}

pub(crate) fn check_auto_termination_release(software: &Software, world: &World) -> ApiResult<()> {
    let version = software.version;
    let is_too_old = version < Version(5, 30, 0) || matches!(version, Version(6, 0, _));
    world.refuse_if(&rules::AUTO_TERMINATION_NEEDS_RELEASE, is_too_old)
}

pub(crate) fn idle_timeout(
    policy: &wire::AutoTerminationPolicy,
    world: &World,
) -> ApiResult<Duration> {
    let seconds = policy.idle_timeout.unwrap_or(DEFAULT_IDLE_SECONDS);
    world.refuse_if(
        &rules::IDLE_TIMEOUT_RANGE,
        !IDLE_SECONDS_RANGE.contains(&seconds),
    )?;
    Ok(Duration::from_secs(seconds.unsigned_abs()))
}
