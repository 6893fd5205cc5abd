//! One spelling for the values that EMR takes to be the same, so that comparing them finds no false
//! drift.

use super::{
    Configuration, DEFAULT_JAR, ManagedScaling, Spec, Step, could_be_same,
    nodes::{DEFAULT_ALARM_PERIOD, FleetType, Nodes, ScalingRule, Volumes},
};

/// What a gp3 volume gets without asking.
pub(crate) const GP3_BASELINE_IOPS: i32 = 3000;
pub(crate) const GP3_BASELINE_THROUGHPUT: i32 = 125;

impl Spec {
    /// Returns the cluster's own fields in canonical form. Its nodes and steps are compared one by
    /// one.
    pub(crate) fn canonical(&self) -> Self {
        let mut spec = self.clone();
        spec.service_role = iam_name(&spec.service_role);
        spec.instance_profile = iam_name(&spec.instance_profile);
        spec.autoscaling_role = spec.autoscaling_role.as_deref().map(iam_name);
        spec.log_uri = spec
            .log_uri
            .map(|uri| s3_url(&uri).trim_end_matches('/').to_owned());

        for name in &mut spec.applications {
            *name = name.to_lowercase();
        }
        for action in &mut spec.bootstrap_actions {
            action.path = s3_url(&action.path);
        }
        drop_default(&mut spec.master_placement_strategy, "NONE");
        sort_as_set(&mut spec.applications);
        sort_as_set(&mut spec.additional_master_security_groups);
        sort_as_set(&mut spec.additional_slave_security_groups);
        sort_configurations(&mut spec.configurations);
        if let Some(policy) = &mut spec.managed_scaling_policy {
            normalise_managed_scaling(policy);
        }
        spec
    }
}

impl Nodes {
    pub(crate) fn canonical(&self) -> Self {
        let mut nodes = self.clone();
        // The market is written only where no bid implies it.
        let is_spot_without_bid = nodes.is_spot() && nodes.bid_price.is_none();
        nodes.market = is_spot_without_bid.then(|| "SPOT".to_owned());
        normalise_bid(&mut nodes.bid_price);
        nodes.ebs_config = merged_volumes(&nodes.ebs_config);
        sort_configurations(&mut nodes.configurations);
        if let Some(policy) = &mut nodes.autoscaling_policy {
            policy.rules.iter_mut().for_each(normalise_rule);
            policy.rules.sort_by(|a, b| a.name.cmp(&b.name));
        }
        nodes
            .instance_type_configs
            .iter_mut()
            .for_each(normalise_fleet_type);
        nodes
            .instance_type_configs
            .sort_by(|a, b| a.instance_type.cmp(&b.instance_type));
        nodes
    }
}

impl Step {
    /// Returns whether a step that EMR shows is this one.
    pub(crate) fn is_shown_as(&self, shown: &Self) -> bool {
        self.name == shown.name && could_be_same(&shown.canonical(), &self.canonical())
    }

    /// Keeps what makes it the same step. What it does on failure and where it logs cannot be
    /// changed, and are no reason to run it again.
    pub(crate) fn canonical(&self) -> Self {
        let mut jar = self.jar.as_deref().map(s3_url);
        drop_default(&mut jar, DEFAULT_JAR);
        Self {
            action_on_failure: None,
            log_uri: None,
            encryption_key_arn: None,
            jar,
            ..self.clone()
        }
    }
}

/// Returns the wanted steps that a cluster has never had. A step that is wanted twice runs twice.
pub(crate) fn missing_steps(wanted: &[Step], present: &[Step]) -> Vec<Step> {
    let mut unclaimed: Vec<&Step> = present.iter().collect();
    let mut missing = Vec::new();
    for step in wanted {
        if let Some(position) = unclaimed.iter().position(|other| step.is_shown_as(other)) {
            unclaimed.swap_remove(position);
        } else {
            missing.push(step.clone());
        }
    }
    missing
}

/// Giving a field its default is the same as leaving it out.
fn drop_default<T: PartialEq<U>, U>(value: &mut Option<T>, default: U) {
    value.take_if(|value| *value == default);
}

fn iam_name(name_or_arn: &str) -> String {
    name_or_arn
        .rsplit('/')
        .next()
        .unwrap_or_default()
        .to_lowercase()
}

pub(super) fn s3_url(url: &str) -> String {
    match url.strip_prefix("s3n://").or(url.strip_prefix("s3a://")) {
        Some(path) => format!("s3://{path}"),
        None => url.to_owned(),
    }
}

fn sort_as_set(names: &mut Vec<String>) {
    names.sort();
    names.dedup();
}

fn sort_configurations(configurations: &mut [Configuration]) {
    for configuration in configurations.iter_mut() {
        sort_configurations(&mut configuration.configurations);
    }
    configurations.sort();
}

/// `0.30` and `0.3` are the same bid.
fn normalise_bid(bid: &mut Option<String>) {
    if let Some(text) = bid
        && let Ok(dollars) = text.parse::<f64>()
    {
        *text = dollars.to_string();
    }
}

fn normalise_managed_scaling(policy: &mut ManagedScaling) {
    drop_default(&mut policy.unit_type, "Instances");
    drop_default(&mut policy.unit_type, "InstanceFleetUnits");
    drop_default(&mut policy.scaling_strategy, "DEFAULT");
    drop_default(
        &mut policy.maximum_core_capacity_units,
        policy.maximum_capacity_units,
    );
    drop_default(
        &mut policy.maximum_ondemand_capacity_units,
        policy.maximum_capacity_units,
    );
}

fn normalise_rule(rule: &mut ScalingRule) {
    drop_default(&mut rule.adjustment_type, "CHANGE_IN_CAPACITY");
    drop_default(&mut rule.statistic, "AVERAGE");
    drop_default(&mut rule.namespace, "AWS/ElasticMapReduce");
    drop_default(&mut rule.unit, "NONE");
    drop_default(&mut rule.cool_down, 0);
    drop_default(&mut rule.period, DEFAULT_ALARM_PERIOD);
    drop_default(&mut rule.evaluation_periods, 1);
    drop_default(&mut rule.description, "");
    // EMR adds the cluster's own dimension, and fills in its placeholder.
    rule.dimensions
        .retain(|key, value| key != "JobFlowId" && !value.contains("${emr.clusterId}"));
}

fn normalise_fleet_type(config: &mut FleetType) {
    drop_default(&mut config.weighted_capacity, 1);
    drop_default(
        &mut config.bid_price_as_percentage_of_on_demand_price,
        100.0,
    );
    normalise_bid(&mut config.bid_price);
    config.ebs_config = merged_volumes(&config.ebs_config);
    config.configurations.retain(|given| !given.is_blank());
    sort_configurations(&mut config.configurations);
}

/// Returns one entry for each distinct volume, with its count, in a fixed order.
fn merged_volumes(entries: &[Volumes]) -> Vec<Volumes> {
    let mut counts = std::collections::BTreeMap::<Volumes, i32>::new();
    for entry in entries {
        let mut volume = Volumes {
            kind: entry.kind.to_lowercase(),
            volumes_per_instance: None,
            ..entry.clone()
        };
        if volume.kind == "gp3" {
            drop_default(&mut volume.iops, GP3_BASELINE_IOPS);
        } else if !volume.kind.starts_with("io") {
            volume.iops = None;
        }
        drop_default(&mut volume.throughput, GP3_BASELINE_THROUGHPUT);
        *counts.entry(volume).or_default() += entry.volumes_per_instance.unwrap_or(1);
    }
    counts
        .into_iter()
        .map(|(volume, count)| Volumes {
            volumes_per_instance: (count != 1).then_some(count),
            ..volume
        })
        .collect()
}
