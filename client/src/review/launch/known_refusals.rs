//! Launches that EMR's guides rule out, though no read shows it.
//!
//! The guides can be out of date, so these do not make a spec invalid. They only stop the
//! termination of a cluster whose successor would be refused.

use crate::spec::{GP3_BASELINE_IOPS, GP3_BASELINE_THROUGHPUT, Nodes, ReleaseNumber, Spec};

/// DescribeReleaseLabel lists these, but a launch cannot ask for them.
const TABLE_FORMATS: [&str; 3] = ["Hudi", "Iceberg", "Delta"];

const SCRIPT_SCHEMES: [&str; 4] = ["s3://", "s3n://", "s3a://", "file:"];

/// Any of these properties of `hive-site` leads to a metastore outside the cluster.
const METASTORE_PROPERTIES: [&str; 4] = [
    "javax.jdo.option.ConnectionURL",
    "hive.metastore.uris",
    "hive.metastore.client.factory.class",
    "hive.imetastoreclient.factory.class",
];

const DEFAULT_ROOT_VOLUME_GIB: i32 = 15;
const MAX_IOPS_PER_GIB: i32 = 500;
const MIN_IOPS_PER_THROUGHPUT: i32 = 4;

/// Returns a sentence for each reason that EMR would refuse the spec's launch.
pub(super) fn in_spec(spec: &Spec, region: Option<&str>) -> Vec<String> {
    let mut mistakes = settings_too_new(spec);
    mistakes.extend(applications(spec));
    mistakes.extend(places(spec, region));
    mistakes.extend(root_volume(spec));
    mistakes.extend(log_policies(spec));
    for (address, nodes) in spec.node_sets() {
        let mut types = nodes.instance_type_configs.iter();
        if is_prioritized(nodes) && types.all(|config| config.priority.is_none()) {
            mistakes.push(format!(
                "In {address}: a prioritized strategy needs a `priority`."
            ));
        }
    }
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
    if has("Hive") && spec.master.size() == 3 && !has_outside_metastore(spec) {
        mistakes.push("Hive on three masters needs a metastore outside the cluster.".to_owned());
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

/// A custom AMI brings its own values for what the spec leaves out, so it is not judged.
fn root_volume(spec: &Spec) -> Option<String> {
    if spec.custom_ami_id.is_some() {
        return None;
    }
    let size = spec.ebs_root_volume_size.unwrap_or(DEFAULT_ROOT_VOLUME_GIB);
    let iops = spec.ebs_root_volume_iops.unwrap_or(GP3_BASELINE_IOPS);
    let throughput = spec
        .ebs_root_volume_throughput
        .unwrap_or(GP3_BASELINE_THROUGHPUT);
    let fewest = throughput.saturating_mul(MIN_IOPS_PER_THROUGHPUT);
    let most = size.saturating_mul(MAX_IOPS_PER_GIB);
    (iops < fewest || iops > most).then(|| {
        format!("A root volume of {size} GiB and {throughput} MiB/s has {fewest} to {most} IOPS.")
    })
}

fn log_policies(spec: &Spec) -> Option<String> {
    let policies = &spec
        .monitoring_configuration
        .as_ref()?
        .log_type_upload_policy;
    let is_impossible = |(log_type, policy): (&String, &String)| {
        let has_nowhere_to_go = spec.log_uri.is_none() || log_type == "persistent-ui-logs";
        policy == "on-customer-s3only" && has_nowhere_to_go
    };
    policies.iter().any(is_impossible).then(|| {
        "`on-customer-s3only` needs `log_uri`, and is not for `persistent-ui-logs`.".to_owned()
    })
}

fn is_prioritized(fleet: &Nodes) -> bool {
    let mut strategies = Vec::new();
    if let Some(launch) = &fleet.launch_specifications {
        let on_demand = launch.on_demand_specification.iter();
        strategies.extend(on_demand.map(|given| &given.allocation_strategy));
        let spot = launch.spot_specification.iter();
        strategies.extend(spot.flat_map(|given| &given.allocation_strategy));
    }
    if let Some(resize) = &fleet.resize_specifications {
        let on_demand = resize.on_demand_resize_specification.iter();
        strategies.extend(on_demand.flat_map(|given| &given.allocation_strategy));
        let spot = resize.spot_resize_specification.iter();
        strategies.extend(spot.flat_map(|given| &given.allocation_strategy));
    }
    strategies.iter().any(|name| name.ends_with("prioritized"))
}

fn has_outside_metastore(spec: &Spec) -> bool {
    let mut configurations = Vec::from_iter(&spec.configurations);
    for (_, nodes) in spec.node_sets() {
        configurations.extend(&nodes.configurations);
        let types = nodes.instance_type_configs.iter();
        configurations.extend(types.flat_map(|config| &config.configurations));
    }
    configurations.retain(|configuration| configuration.classification == "hive-site");
    let mut keys = configurations
        .iter()
        .flat_map(|site| site.properties.keys());
    keys.any(|key| METASTORE_PROPERTIES.contains(&key.as_str()))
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
