//! Refuses a spec that cannot work, before any call. What depends on the account or the catalogue
//! is left to EMR.

use std::ops::RangeInclusive;

use aws_sdk_emr::types as sdk;
use emr_sim_document::{Path, unknown};

use super::*;

type Checked = Result<(), (Path, String)>;

fn ensure(holds: bool, at: impl Into<Path>, message: &str) -> Checked {
    if holds {
        Ok(())
    } else {
        Err((at.into(), message.to_owned()))
    }
}

fn one_of<'a>(
    value: impl Into<Option<&'a String>>,
    allowed: &[&str],
    at: impl Into<Path>,
) -> Checked {
    match value
        .into()
        .filter(|value| !allowed.contains(&value.as_str()))
    {
        Some(value) => Err((at.into(), unknown("value", value, allowed.iter().copied()))),
        None => Ok(()),
    }
}

fn within(
    value: impl Into<Option<i32>>,
    range: RangeInclusive<i32>,
    at: impl Into<Path>,
) -> Checked {
    let message = match range.end() {
        &i32::MAX => format!("this is at least {}", range.start()),
        most => format!("this is from {} to {most}", range.start()),
    };
    ensure(
        value.into().is_none_or(|value| range.contains(&value)),
        at,
        &message,
    )
}

pub(super) fn fits_a_tag(character: char) -> bool {
    character.is_alphanumeric() || character.is_whitespace() || "_.:/=+-@".contains(character)
}

fn check_bid(bid: &Option<String>, at: &Path) -> Checked {
    let sound = |text: &String| {
        text.bytes().all(|it| it.is_ascii_digit() || it == b'.')
            && text.parse::<f64>().is_ok_and(|dollars| dollars > 0.0)
            && text
                .split_once('.')
                .is_none_or(|(_, decimals)| decimals.trim_end_matches('0').len() <= 3)
    };
    ensure(
        bid.as_ref().is_none_or(sound),
        at.join("bid_price"),
        "a bid is dollars above 0 with at most 3 decimals, such as 0.30",
    )
}

fn check_volumes(volumes: &[Volumes], at: &Path) -> Checked {
    let at = at.join("ebs_config");
    for (index, it) in volumes.iter().enumerate() {
        let (at, kind) = (at.join(index), it.kind.to_lowercase());
        one_of(
            &kind,
            &["gp2", "gp3", "io1", "io2", "st1", "sc1", "standard"],
            at.join("type"),
        )?;
        within(it.size, 1..=i32::MAX, at.join("size"))?;
        within(
            it.volumes_per_instance,
            1..=25,
            at.join("volumes_per_instance"),
        )?;
        ensure(
            it.iops.is_some() || !kind.starts_with("io"),
            at.join("type"),
            "this type of volume needs `iops`",
        )?;
        ensure(
            it.iops.is_none() || kind == "gp3" || kind.starts_with("io"),
            at.join("iops"),
            "only gp3, io1 and io2 take `iops`",
        )?;
        ensure(
            it.throughput.is_none() || kind == "gp3",
            at.join("throughput"),
            "only gp3 takes `throughput`",
        )?;
        within(it.iops, 100..=i32::MAX, at.join("iops"))?;
        within(it.throughput, 125..=1000, at.join("throughput"))?;
    }
    ensure(
        volumes
            .iter()
            .map(|it| it.volumes_per_instance.unwrap_or(1))
            .sum::<i32>()
            <= 25,
        at,
        "a node has at most 25 volumes",
    )
}

fn check_policy(policy: &ScalingPolicy, least: i32, at: &Path) -> Checked {
    within(policy.min_capacity, least..=2000, at.join("min_capacity"))?;
    within(
        policy.max_capacity,
        policy.min_capacity..=i32::MAX,
        at.join("max_capacity"),
    )?;
    for (index, rule) in policy.rules.iter().enumerate() {
        let at = at.join("rules").join(index);
        ensure(
            policy.rules[..index].iter().all(|it| it.name != rule.name),
            at.join("name"),
            "another rule has this name",
        )?;
        one_of(
            &rule.comparison_operator,
            sdk::ComparisonOperator::values(),
            at.join("comparison_operator"),
        )?;
        one_of(
            &rule.adjustment_type,
            sdk::AdjustmentType::values(),
            at.join("adjustment_type"),
        )?;
        one_of(
            &rule.statistic,
            sdk::Statistic::values(),
            at.join("statistic"),
        )?;
        one_of(&rule.unit, sdk::Unit::values(), at.join("unit"))?;
        ensure(
            rule.threshold.is_finite() && rule.threshold >= 0.0,
            at.join("threshold"),
            "a threshold is not negative",
        )?;
    }
    Ok(())
}

fn check_fleet(fleet: &Nodes, master: bool, at: &Path) -> Checked {
    within(
        fleet.target_on_demand_capacity,
        0..=i32::MAX,
        at.join("target_on_demand_capacity"),
    )?;
    within(
        fleet.target_spot_capacity,
        0..=i32::MAX,
        at.join("target_spot_capacity"),
    )?;
    ensure(
        !master || fleet.target().0 == 0 || fleet.target().1 == 0,
        at.clone(),
        "masters are on demand or spot, not both",
    )?;
    let (launch, launch_at) = (
        fleet.launch_specifications.as_ref(),
        at.join("launch_specifications"),
    );
    let on_demand = launch
        .and_then(|it| it.on_demand_specification.as_ref())
        .map(|it| &it.allocation_strategy);
    let strategy_at = launch_at
        .join("on_demand_specification")
        .join("allocation_strategy");
    one_of(
        on_demand,
        sdk::OnDemandProvisioningAllocationStrategy::values(),
        strategy_at,
    )?;
    let spot = launch.and_then(|it| it.spot_specification.as_ref());
    if let Some(spot) = spot {
        let at = launch_at.join("spot_specification");
        one_of(
            &spot.timeout_action,
            sdk::SpotProvisioningTimeoutAction::values(),
            at.join("timeout_action"),
        )?;
        one_of(
            &spot.allocation_strategy,
            sdk::SpotProvisioningAllocationStrategy::values(),
            at.join("allocation_strategy"),
        )?;
        within(
            spot.timeout_duration_minutes,
            5..=1440,
            at.join("timeout_duration_minutes"),
        )?;
    }

    let (types, at) = (
        &fleet.instance_type_configs,
        at.join("instance_type_configs"),
    );
    let most = if on_demand.is_some() || spot.is_some_and(|it| it.allocation_strategy.is_some()) {
        30
    } else {
        5
    };
    ensure(
        types.len() <= most,
        at.clone(),
        "a fleet lists at most 5 types, or 30 with an allocation strategy",
    )?;
    for (index, it) in types.iter().enumerate() {
        let at = at.join(index);
        ensure(
            types[..index]
                .iter()
                .all(|other| other.instance_type != it.instance_type),
            at.clone(),
            "this type is listed twice",
        )?;
        within(
            it.weighted_capacity,
            1..=if master { 1 } else { i32::MAX },
            at.join("weighted_capacity"),
        )?;
        let percent = it.bid_price_as_percentage_of_on_demand_price;
        ensure(
            it.bid_price.is_none() || percent.is_none(),
            at.join("bid_price"),
            "bid in dollars or as a percentage, not both",
        )?;
        ensure(
            percent.is_none_or(|it| it > 0.0 && it.is_finite()),
            at.clone(),
            "a percentage is above 0",
        )?;
        check_bid(&it.bid_price, &at)?;
        check_volumes(&it.ebs_config, &at)?;
    }
    Ok(())
}

const FLEET_KEYS: [&str; 4] = [
    "instance_type_configs",
    "target_on_demand_capacity",
    "target_spot_capacity",
    "launch_specifications",
];

fn keys(value: &Value) -> impl Iterator<Item = &str> {
    value
        .as_object()
        .into_iter()
        .flat_map(|members| members.keys().map(String::as_str))
}

impl Spec {
    /// For a spec that was deserialised as part of something else. The error is where the mistake
    /// is, and what.
    pub fn check(&self) -> Checked {
        ensure(
            (1..=256).contains(&self.name.chars().count()),
            "name",
            "a name is 1 to 256 characters",
        )?;
        ensure(
            self.release().is_some(),
            "release_label",
            "a release label looks like `emr-7.2.0`",
        )?;
        ensure(
            !self.service_role.is_empty(),
            "service_role",
            "EMR has no default for this",
        )?;
        ensure(
            !self.instance_profile.is_empty(),
            "instance_profile",
            "EMR has no default for this",
        )?;
        let given = brief(self);
        if let Some(key) = keys(&given).find(|&key| given[key] == "") {
            return Err((
                key.into(),
                "this is empty; give it a value or leave it out".into(),
            ));
        }
        self.check_all_nodes()?;
        self.check_settings()?;
        self.check_managed_scaling()?;
        self.check_tags()?;
        self.check_ignored()
    }

    fn check_all_nodes(&self) -> Checked {
        self.check_nodes(&self.master, 1, &"master".into())?;
        let masters = self.master.size();
        ensure(
            [1, 3].contains(&masters),
            Path::from("master").join("instance_count"),
            "a cluster has 1 master or 3",
        )?;
        ensure(
            self.master.autoscaling_policy.is_none(),
            Path::from("master").join("autoscaling_policy"),
            "masters do not scale",
        )?;
        ensure(
            masters == 1 || self.core.is_some(),
            "master",
            "three masters need `core` nodes",
        )?;
        ensure(
            masters == 1 || self.release() >= Some((5, 23)),
            "master",
            "three masters need emr-5.23.0 or later",
        )?;
        let transient = self.keep_job_flow_alive_when_no_steps == Some(false);
        ensure(
            masters == 1 || !transient,
            "keep_job_flow_alive_when_no_steps",
            "EMR keeps a cluster of three masters alive",
        )?;
        one_of(
            &self.master_placement_strategy,
            &["SPREAD", "NONE"],
            "master_placement_strategy",
        )?;
        ensure(
            masters == 3 || self.master_placement_strategy.is_none(),
            "master_placement_strategy",
            "this needs three masters",
        )?;

        self.core
            .iter()
            .try_for_each(|core| self.check_nodes(core, 1, &"core".into()))?;
        ensure(
            self.task.is_empty() || self.core.is_some(),
            "task",
            "task nodes need `core` nodes",
        )?;
        let most = if self.uses_fleets() { 1 } else { 48 };
        ensure(
            self.task.len() <= most,
            "task",
            "a cluster has at most 48 task groups, or one task fleet",
        )?;
        self.task.iter().try_for_each(|(name, nodes)| {
            self.check_nodes(nodes, 0, &Path::from("task").join(name))
        })
    }

    fn check_nodes(&self, nodes: &Nodes, least: i32, at: &Path) -> Checked {
        let fleet = nodes.is_fleet();
        ensure(
            fleet || nodes.instance_type.is_some(),
            at.clone(),
            "give `instance_type` for a group, or `instance_type_configs` for a fleet",
        )?;
        ensure(
            fleet == self.uses_fleets(),
            at.clone(),
            "a cluster has groups or fleets, so this must be of the master's kind",
        )?;
        if let Some(key) = keys(&brief(nodes)).find(|key| FLEET_KEYS.contains(key) != fleet) {
            return Err((
                at.join(key),
                format!(
                    "`{key}` is not for a {}",
                    if fleet { "fleet" } else { "group" }
                ),
            ));
        }
        if fleet {
            ensure(
                nodes.size() >= least,
                at.clone(),
                "this fleet needs a target above 0",
            )?;
            return check_fleet(nodes, *at == "master".into(), at);
        }
        within(
            nodes.instance_count,
            least..=2000,
            at.join("instance_count"),
        )?;
        one_of(&nodes.market, sdk::MarketType::values(), at.join("market"))?;
        ensure(
            nodes.bid_price.is_none() || nodes.market.as_deref() != Some("ON_DEMAND"),
            at.join("bid_price"),
            "a bid is for the spot market",
        )?;
        check_bid(&nodes.bid_price, at)?;
        check_volumes(&nodes.ebs_config, at)?;
        let Some(policy) = &nodes.autoscaling_policy else {
            return Ok(());
        };
        let at = at.join("autoscaling_policy");
        ensure(
            self.autoscaling_role.is_some(),
            at.clone(),
            "a scaling policy needs the cluster's `autoscaling_role`",
        )?;
        ensure(
            self.managed_scaling_policy.is_none(),
            at.clone(),
            "a cluster has these policies or managed scaling, not both",
        )?;
        check_policy(policy, least, &at)
    }

    fn check_settings(&self) -> Checked {
        within(
            self.step_concurrency_level,
            1..=256,
            "step_concurrency_level",
        )?;
        within(self.ebs_root_volume_size, 10..=100, "ebs_root_volume_size")?;
        let idle = self
            .auto_termination_policy
            .map(|it| i32::try_from(it.idle_timeout).unwrap_or(0));
        within(
            idle,
            60..=604_800,
            Path::from("auto_termination_policy").join("idle_timeout"),
        )?;
        one_of(
            &self.scale_down_behavior,
            sdk::ScaleDownBehavior::values(),
            "scale_down_behavior",
        )?;
        ensure(
            self.subnet_id.is_none() || self.subnet_ids.is_empty(),
            "subnet_ids",
            "give `subnet_id` or `subnet_ids`, not both",
        )?;
        ensure(
            self.availability_zone.is_none() || self.subnets().is_empty(),
            "availability_zone",
            "a subnet has its own zone, so give only one",
        )?;
        let (master, slave) = (
            self.emr_managed_master_security_group.is_some(),
            self.emr_managed_slave_security_group.is_some(),
        );
        let lone = if master {
            "emr_managed_master_security_group"
        } else {
            "emr_managed_slave_security_group"
        };
        ensure(
            master == slave,
            lone,
            "give both managed security groups, or neither",
        )?;
        ensure(
            self.kerberos_attributes.is_none() || self.security_configuration.is_some(),
            "kerberos_attributes",
            "Kerberos needs a `security_configuration`",
        )?;
        ensure(
            self.bootstrap_actions.len() <= 16,
            "bootstrap_actions",
            "a cluster has at most 16 bootstrap actions",
        )?;
        ensure(
            self.steps.len() <= 256,
            "steps",
            "a cluster has at most 256 active steps",
        )?;
        for (index, step) in self.steps.iter().enumerate() {
            let at = Path::from("steps").join(index).join("action_on_failure");
            one_of(
                &step.action_on_failure,
                sdk::ActionOnFailure::values(),
                at.clone(),
            )?;
            let continues = step
                .action_on_failure
                .as_deref()
                .is_none_or(|action| action == "CONTINUE");
            ensure(
                continues || self.step_concurrency_level.unwrap_or(1) == 1,
                at,
                "steps that run side by side must say CONTINUE",
            )?;
        }
        Ok(())
    }

    fn check_managed_scaling(&self) -> Checked {
        let (Some(policy), at) = (
            &self.managed_scaling_policy,
            Path::from("managed_scaling_policy"),
        ) else {
            return Ok(());
        };
        ensure(
            self.release() >= Some((5, 30)) && self.release_label != "emr-6.0.0",
            at.clone(),
            "this needs emr-5.30.0 or later, but not 6.0.0",
        )?;
        let units: &[&str] = if self.uses_fleets() {
            &["InstanceFleetUnits"]
        } else {
            &["Instances", "VCPU"]
        };
        one_of(&policy.unit_type, units, at.join("unit_type"))?;
        one_of(
            &policy.scaling_strategy,
            sdk::ScalingStrategy::values(),
            at.join("scaling_strategy"),
        )?;
        let (most, on_demand) = (
            policy.maximum_capacity_units,
            policy.maximum_ondemand_capacity_units,
        );
        within(
            policy.minimum_capacity_units,
            0..=most,
            at.join("minimum_capacity_units"),
        )?;
        within(
            on_demand,
            0..=most,
            at.join("maximum_ondemand_capacity_units"),
        )?;
        let on_demand_core = self
            .core
            .as_ref()
            .is_some_and(|core| !core.is_fleet() && !core.is_spot());
        within(
            policy.maximum_core_capacity_units,
            0..=on_demand.filter(|_| on_demand_core).unwrap_or(most),
            at.join("maximum_core_capacity_units"),
        )?;
        let index_is_known = policy
            .utilization_performance_index
            .is_none_or(|index| [1, 25, 50, 75, 100].contains(&index));
        ensure(
            index_is_known,
            at.join("utilization_performance_index"),
            "this is 1, 25, 50, 75 or 100",
        )
    }

    fn check_tags(&self) -> Checked {
        ensure(
            self.tags.len() <= 48,
            "tags",
            "a cluster has at most 50 tags, and the reconciler needs two",
        )?;
        self.tags.iter().try_for_each(|(key, value)| {
            let at = Path::from("tags").join(key);
            ensure(
                !key.starts_with("aws:") && !key.starts_with("emr-sim:"),
                at.clone(),
                "keys that start with `aws:` or `emr-sim:` are reserved",
            )?;
            let lengths = (1..=128).contains(&key.chars().count()) && value.chars().count() <= 256;
            ensure(
                lengths,
                at.clone(),
                "a key is 1 to 128 characters, and a value at most 256",
            )?;
            ensure(
                key.chars().chain(value.chars()).all(fits_a_tag),
                at,
                "a tag holds only letters, digits, spaces and _ . : / = + - @",
            )
        })
    }

    fn check_ignored(&self) -> Checked {
        let (cluster, nodes) = (
            serde_json::to_value(self).unwrap_or_default(),
            serde_json::to_value(&self.master).unwrap_or_default(),
        );
        let mut known: Vec<String> = keys(&cluster).map(str::to_owned).collect();
        for owner in ["master".into(), "core".into()]
            .into_iter()
            .chain(self.task.keys().map(|name| format!("task.{name}")))
        {
            known.extend(keys(&nodes).map(|key| format!("{owner}.{key}")));
            known.push(owner);
        }
        let known: Vec<&str> = known.iter().map(String::as_str).collect();
        let mut fields = self
            .lifecycle
            .ignore_changes
            .iter()
            .enumerate()
            .filter(|(_, field)| !field.starts_with("tags."));
        fields.try_for_each(|(index, field)| {
            one_of(
                field,
                &known,
                Path::from("lifecycle").join("ignore_changes").join(index),
            )
        })
    }
}
