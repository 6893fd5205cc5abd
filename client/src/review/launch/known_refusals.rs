//! Launches that EMR's guides rule out, though no read shows it.
//!
//! The guides can be out of date, so these do not make a spec invalid. They only stop the
//! termination of a cluster whose successor would be refused.

use crate::spec::{ReleaseNumber, Spec};

/// DescribeReleaseLabel lists these, but a launch cannot ask for them.
const TABLE_FORMATS: [&str; 3] = ["Hudi", "Iceberg", "Delta"];

const SCRIPT_SCHEMES: [&str; 4] = ["s3://", "s3n://", "s3a://", "file:"];

/// Returns a sentence for each reason that EMR would refuse the spec's launch.
pub(super) fn in_spec(spec: &Spec, region: Option<&str>) -> Vec<String> {
    let mut mistakes = settings_too_new(spec);
    mistakes.extend(applications(spec));
    mistakes.extend(places(spec, region));
    for action in &spec.bootstrap_actions {
        let path = &action.path;
        if !SCRIPT_SCHEMES.iter().any(|scheme| path.starts_with(scheme)) {
            let name = &action.name;
            mistakes.push(format!("The bootstrap script of `{name}` is not in S3."));
        }
    }
    let masters = &spec.master;
    if masters.size() == 3 && (masters.is_spot() || masters.target().spot > 0) {
        mistakes.push("Three masters cannot be on spot.".to_owned());
    }
    if spec.custom_ami_id.is_some() && has_ami_for_nodes(spec) {
        mistakes.push("A custom AMI is for the cluster or for its nodes, not both.".to_owned());
    }
    mistakes
}

fn settings_too_new(spec: &Spec) -> Vec<String> {
    let has_parallel_steps = spec.step_concurrency_level.is_some_and(|level| level > 1);
    let has_cloud_watch_logs = sends_logs_to_cloud_watch(spec);
    let settings = [
        ("custom_ami_id", spec.custom_ami_id.is_some(), 5, 7),
        ("step_concurrency_level", has_parallel_steps, 5, 28),
        (
            "auto_termination_policy",
            spec.auto_termination_policy.is_some(),
            5,
            30,
        ),
        (
            "log_encryption_kms_key_id",
            spec.log_encryption_kms_key_id.is_some(),
            5,
            30,
        ),
        (
            "ebs_root_volume_iops",
            spec.ebs_root_volume_iops.is_some(),
            6,
            15,
        ),
        (
            "ebs_root_volume_throughput",
            spec.ebs_root_volume_throughput.is_some(),
            6,
            15,
        ),
        ("cloud_watch_log_configuration", has_cloud_watch_logs, 7, 11),
        ("session_enabled", spec.session_enabled == Some(true), 8, 0),
    ];
    let mut mistakes = Vec::new();
    for (field, is_used, major, minor) in settings {
        if is_used && !spec.is_at_least(ReleaseNumber::new(major, minor)) {
            mistakes.push(format!("`{field}` needs release {major}.{minor} or later."));
        }
    }
    mistakes
}

fn applications(spec: &Spec) -> Vec<String> {
    let has = |name: &str| {
        let mut asked = spec.applications.iter();
        asked.any(|other| other.eq_ignore_ascii_case(name))
    };
    let mut mistakes = Vec::new();
    for name in TABLE_FORMATS.into_iter().filter(|name| has(name)) {
        mistakes.push(format!(
            "{name} comes with Spark or Hive, and is not an application to ask for."
        ));
    }
    if has("Presto") && (has("Trino") || has("PrestoSQL")) {
        mistakes.push("A cluster has Presto or Trino, not both.".to_owned());
    }
    if sends_logs_to_cloud_watch(spec) && !has("AmazonCloudWatchAgent") {
        mistakes.push("Logs in CloudWatch need the application AmazonCloudWatchAgent.".to_owned());
    }
    mistakes
}

fn places(spec: &Spec, region: Option<&str>) -> Vec<String> {
    let mut mistakes = Vec::new();
    for subnet in spec.subnets() {
        if !subnet.starts_with("subnet-") {
            mistakes.push(format!("`{subnet}` is not the id of a subnet."));
        }
    }
    for zone in spec
        .availability_zone
        .iter()
        .chain(&spec.availability_zones)
    {
        if let Some(region) = region
            && !zone.starts_with(region)
        {
            mistakes.push(format!("The zone {zone} is not in {region}."));
        }
    }
    mistakes
}

fn sends_logs_to_cloud_watch(spec: &Spec) -> bool {
    let monitoring = spec.monitoring_configuration.as_ref();
    let logs = monitoring.and_then(|given| given.cloud_watch_log_configuration.as_ref());
    logs.is_some_and(|logs| logs.enabled)
}

fn has_ami_for_nodes(spec: &Spec) -> bool {
    spec.node_sets().into_iter().any(|(_, nodes)| {
        let mut types = nodes.instance_type_configs.iter();
        nodes.custom_ami_id.is_some() || types.any(|config| config.custom_ami_id.is_some())
    })
}
