//! What EMR says of a cluster, in the terms of a spec.

use aws_sdk_emr::types::*;
use emr_sim_document::secrets::MASK;

use crate::{
    observed::{self, AddedStep, NodeSet, PolicyStatus},
    spec::{self, Capacity, Nodes, Role, Spec},
};

/// Some clients send `""` for "not set", and EMR gives that back.
fn non_empty(value: Option<&str>) -> Option<String> {
    value.filter(|text| !text.is_empty()).map(str::to_owned)
}

fn or_empty(value: Option<&str>) -> String {
    value.unwrap_or_default().to_owned()
}

fn enum_name(value: Option<&impl AsRef<str>>) -> Option<String> {
    value.map(|value| value.as_ref().to_owned())
}

fn configurations(list: &[Configuration]) -> Vec<spec::Configuration> {
    let convert = |configuration: &Configuration| spec::Configuration {
        classification: or_empty(configuration.classification()),
        properties: configuration
            .properties
            .clone()
            .unwrap_or_default()
            .into_iter()
            .collect(),
        configurations: configurations(configuration.configurations()),
    };
    list.iter().map(convert).collect()
}

fn volumes(devices: &[EbsBlockDevice]) -> Vec<spec::Volumes> {
    let convert = |volume: &VolumeSpecification| spec::Volumes {
        size: volume.size_in_gb().unwrap_or_default(),
        kind: or_empty(volume.volume_type()),
        iops: volume.iops(),
        throughput: volume.throughput(),
        volumes_per_instance: None,
    };
    devices
        .iter()
        .filter_map(EbsBlockDevice::volume_specification)
        .map(convert)
        .collect()
}

/// Joins the code and the message of a reason.
fn reason(code: Option<String>, message: Option<&str>) -> String {
    code.into_iter()
        .chain(non_empty(message))
        .collect::<Vec<_>>()
        .join(": ")
}

pub(crate) fn cluster(cluster: &Cluster) -> observed::Cluster {
    let network = cluster
        .ec2_instance_attributes
        .clone()
        .unwrap_or_else(|| Ec2InstanceAttributes::builder().build());
    let names = |ids: &[String]| ids.iter().filter(|id| !id.is_empty()).cloned().collect();
    let kerberos = cluster.kerberos_attributes().and_then(kerberos);
    let spec = Spec {
        name: or_empty(cluster.name()),
        release_label: or_empty(cluster.release_label()),
        applications: cluster
            .applications()
            .iter()
            .map(|application| or_empty(application.name()))
            .collect(),
        service_role: or_empty(cluster.service_role()),
        instance_profile: or_empty(network.iam_instance_profile()),
        autoscaling_role: non_empty(cluster.auto_scaling_role()),
        security_configuration: non_empty(cluster.security_configuration()),
        kerberos_attributes: kerberos,
        log_uri: non_empty(cluster.log_uri()),
        log_encryption_kms_key_id: non_empty(cluster.log_encryption_kms_key_id()),
        custom_ami_id: non_empty(cluster.custom_ami_id()),
        repo_upgrade_on_boot: enum_name(cluster.repo_upgrade_on_boot()),
        os_release_label: non_empty(cluster.os_release_label()),
        ebs_root_volume_iops: cluster.ebs_root_volume_iops(),
        ebs_root_volume_throughput: cluster.ebs_root_volume_throughput(),
        monitoring_configuration: cluster.monitoring_configuration().map(monitoring),
        extended_support: cluster.extended_support(),
        session_enabled: cluster.session_enabled(),
        ebs_root_volume_size: cluster.ebs_root_volume_size(),
        scale_down_behavior: enum_name(cluster.scale_down_behavior()),
        master_placement_strategy: enum_name(
            cluster
                .placement_groups()
                .first()
                .and_then(PlacementGroupConfig::placement_strategy),
        ),
        subnet_id: non_empty(network.ec2_subnet_id()),
        subnet_ids: names(network.requested_ec2_subnet_ids()),
        availability_zone: non_empty(network.ec2_availability_zone()),
        availability_zones: names(network.requested_ec2_availability_zones()),
        key_name: non_empty(network.ec2_key_name()),
        emr_managed_master_security_group: non_empty(network.emr_managed_master_security_group()),
        emr_managed_slave_security_group: non_empty(network.emr_managed_slave_security_group()),
        service_access_security_group: non_empty(network.service_access_security_group()),
        additional_master_security_groups: names(network.additional_master_security_groups()),
        additional_slave_security_groups: names(network.additional_slave_security_groups()),
        keep_job_flow_alive_when_no_steps: cluster.auto_terminate().map(|auto| !auto),
        termination_protection: cluster.termination_protected(),
        unhealthy_node_replacement: cluster.unhealthy_node_replacement(),
        visible_to_all_users: cluster.visible_to_all_users(),
        step_concurrency_level: cluster.step_concurrency_level(),
        configurations: configurations(cluster.configurations()),
        tags: cluster
            .tags()
            .iter()
            .map(|tag| (or_empty(tag.key()), or_empty(tag.value())))
            .collect(),
        ..Spec::default()
    };
    let why = cluster
        .status()
        .and_then(ClusterStatus::state_change_reason);
    observed::Cluster {
        id: or_empty(cluster.id()),
        state: enum_name(cluster.status().and_then(ClusterStatus::state)).unwrap_or_default(),
        reason: reason(
            enum_name(why.and_then(|why| why.code())),
            why.and_then(|why| why.message()),
        ),
        uses_fleets: cluster.instance_collection_type()
            == Some(&InstanceCollectionType::InstanceFleet),
        created: cluster
            .status()
            .and_then(|status| status.timeline()?.creation_date_time),
        ready: cluster
            .status()
            .and_then(|status| status.timeline()?.ready_date_time),
        spec,
        sets: Vec::new(),
        may_have_dropped_steps: false,
        unsupported_settings: unsupported_settings(cluster),
    }
}

fn unsupported_settings(cluster: &Cluster) -> Vec<String> {
    let mut settings = Vec::new();
    for application in cluster.applications() {
        let has_info = application
            .additional_info()
            .is_some_and(|info| !info.is_empty());
        if has_info || !application.args().is_empty() {
            let name = application.name().unwrap_or_default();
            settings.push(format!("the arguments of the application {name}"));
        }
    }
    settings
}

fn monitoring(shown: &MonitoringConfiguration) -> spec::Monitoring {
    let cloud_watch = shown
        .cloud_watch_log_configuration()
        .map(|logs| spec::CloudWatchLogs {
            enabled: logs.enabled().unwrap_or_default(),
            log_group_name: non_empty(logs.log_group_name()),
            log_stream_name_prefix: non_empty(logs.log_stream_name_prefix()),
            encryption_key_arn: non_empty(logs.encryption_key_arn()),
            log_types: logs.log_types.clone().into_iter().flatten().collect(),
        });
    let s3 = shown.s3_logging_configuration();
    let policies = s3
        .and_then(|s3| s3.log_type_upload_policy())
        .into_iter()
        .flatten();
    spec::Monitoring {
        cloud_watch_log_configuration: cloud_watch,
        log_type_upload_policy: policies
            .map(|(log_type, policy)| (log_type.to_string(), policy.to_string()))
            .collect(),
    }
}

fn role(name: Option<String>) -> Role {
    match name.as_deref() {
        Some("MASTER") => Role::Master,
        Some("CORE") => Role::Core,
        _ => Role::Task,
    }
}

fn scaling_rule(rule: &ScalingRule, cluster: &str) -> Option<spec::ScalingRule> {
    let action = rule.action()?.simple_scaling_policy_configuration()?;
    let alarm = rule.trigger()?.cloud_watch_alarm_definition()?;
    let dimension = |dimension: &MetricDimension| {
        (
            or_empty(dimension.key()),
            or_empty(dimension.value()).replace(cluster, "${emr.clusterId}"),
        )
    };
    Some(spec::ScalingRule {
        name: or_empty(rule.name()),
        description: non_empty(rule.description()),
        metric_name: or_empty(alarm.metric_name()),
        comparison_operator: enum_name(alarm.comparison_operator())?,
        threshold: alarm.threshold()?,
        scaling_adjustment: action.scaling_adjustment()?,
        adjustment_type: enum_name(action.adjustment_type()),
        cool_down: action.cool_down(),
        period: alarm.period(),
        evaluation_periods: alarm.evaluation_periods(),
        statistic: enum_name(alarm.statistic()),
        namespace: non_empty(alarm.namespace()),
        unit: enum_name(alarm.unit()),
        dimensions: alarm.dimensions().iter().map(dimension).collect(),
    })
}

pub(crate) fn group(group: &InstanceGroup, cluster: &str) -> NodeSet {
    let policy_status = group
        .auto_scaling_policy()
        .and_then(AutoScalingPolicyDescription::status);
    let policy_state = enum_name(policy_status.and_then(AutoScalingPolicyStatus::state));
    // A policy that is being removed is no longer part of the group.
    let policy = match policy_state.as_deref() {
        Some("DETACHING" | "DETACHED") => None,
        _ => group.auto_scaling_policy(),
    };
    let nodes = Nodes {
        instance_type: non_empty(group.instance_type()),
        instance_count: group.requested_instance_count(),
        market: enum_name(group.market()),
        bid_price: non_empty(group.bid_price()),
        ebs_config: volumes(group.ebs_block_devices()),
        ebs_optimized: group.ebs_optimized(),
        custom_ami_id: non_empty(group.custom_ami_id()),
        configurations: configurations(group.configurations()),
        autoscaling_policy: policy.map(|policy| spec::ScalingPolicy {
            min_capacity: policy
                .constraints()
                .and_then(ScalingConstraints::min_capacity)
                .unwrap_or_default(),
            max_capacity: policy
                .constraints()
                .and_then(ScalingConstraints::max_capacity)
                .unwrap_or_default(),
            rules: policy
                .rules()
                .iter()
                .filter_map(|rule| scaling_rule(rule, cluster))
                .collect(),
        }),
        ..Nodes::default()
    };
    let why = group
        .status()
        .and_then(InstanceGroupStatus::state_change_reason);
    let policy_reason =
        or_empty(policy_status.and_then(|status| status.state_change_reason()?.message()));
    NodeSet {
        id: or_empty(group.id()),
        name: or_empty(group.name()),
        role: role(enum_name(group.instance_group_type())),
        state: enum_name(group.status().and_then(InstanceGroupStatus::state)).unwrap_or_default(),
        reason: reason(
            enum_name(why.and_then(|why| why.code())),
            why.and_then(|why| why.message()),
        ),
        running: Capacity::of_count(group.running_instance_count().unwrap_or_default()),
        policy: policy_state.map(|state| PolicyStatus {
            state,
            reason: policy_reason,
        }),
        is_reconfiguring: group
            .last_successfully_applied_configurations_version()
            .unwrap_or(0)
            < group.configurations_version().unwrap_or(0),
        configurations_version: group.configurations_version(),
        has_shrink_policy: group
            .shrink_policy()
            .is_some_and(|policy| *policy != ShrinkPolicy::builder().build()),
        instance_counts: None,
        nodes: nodes.canonical(),
    }
}

/// EMR takes a name such as `lowest-price`, and answers `LOWEST_PRICE`.
fn strategy(answer: Option<String>) -> Option<String> {
    answer.map(|name| name.to_lowercase().replace('_', "-"))
}

pub(crate) fn fleet(fleet: &InstanceFleet) -> NodeSet {
    let nodes = Nodes {
        instance_type_configs: fleet
            .instance_type_specifications()
            .iter()
            .map(fleet_type)
            .collect(),
        target_on_demand_capacity: fleet.target_on_demand_capacity().or(Some(0)),
        target_spot_capacity: fleet.target_spot_capacity().or(Some(0)),
        launch_specifications: fleet.launch_specifications().map(launch_specifications),
        resize_specifications: fleet.resize_specifications().map(resize_specifications),
        context: non_empty(fleet.context()),
        ..Nodes::default()
    };
    let why = fleet
        .status()
        .and_then(InstanceFleetStatus::state_change_reason);
    NodeSet {
        id: or_empty(fleet.id()),
        name: or_empty(fleet.name()),
        role: role(enum_name(fleet.instance_fleet_type())),
        state: enum_name(fleet.status().and_then(InstanceFleetStatus::state)).unwrap_or_default(),
        reason: reason(
            enum_name(why.and_then(|why| why.code())),
            why.and_then(|why| why.message()),
        ),
        running: Capacity {
            on_demand: fleet.provisioned_on_demand_capacity().unwrap_or_default(),
            spot: fleet.provisioned_spot_capacity().unwrap_or_default(),
        },
        policy: None,
        is_reconfiguring: false,
        configurations_version: None,
        has_shrink_policy: false,
        instance_counts: None,
        nodes: nodes.canonical(),
    }
}

pub(crate) fn managed_scaling(policy: &ManagedScalingPolicy) -> Option<spec::ManagedScaling> {
    let limits = policy.compute_limits()?;
    Some(spec::ManagedScaling {
        unit_type: enum_name(limits.unit_type()),
        minimum_capacity_units: limits.minimum_capacity_units()?,
        maximum_capacity_units: limits.maximum_capacity_units()?,
        maximum_core_capacity_units: limits.maximum_core_capacity_units(),
        maximum_ondemand_capacity_units: limits.maximum_on_demand_capacity_units(),
        scaling_strategy: enum_name(policy.scaling_strategy()),
        utilization_performance_index: policy.utilization_performance_index(),
    })
}

pub(crate) fn bootstrap_action(command: &Command) -> spec::BootstrapAction {
    spec::BootstrapAction {
        name: or_empty(command.name()),
        path: or_empty(command.script_path()),
        args: command.args().to_vec(),
    }
}

pub(crate) fn step(step: &StepSummary) -> AddedStep {
    let jar = step
        .config
        .clone()
        .unwrap_or_else(|| HadoopStepConfig::builder().build());
    let definition = spec::Step {
        name: or_empty(step.name()),
        action_on_failure: enum_name(step.action_on_failure()),
        jar: non_empty(jar.jar()),
        main_class: non_empty(jar.main_class()),
        args: jar.args().to_vec(),
        properties: jar.properties.unwrap_or_default().into_iter().collect(),
        log_uri: non_empty(step.log_uri()),
        encryption_key_arn: non_empty(step.encryption_key_arn()),
    };
    let details = step.status().and_then(StepStatus::failure_details);
    let why = step.status().and_then(StepStatus::state_change_reason);
    let timeline = step.status().and_then(StepStatus::timeline);
    AddedStep {
        id: or_empty(step.id()),
        state: enum_name(step.status().and_then(StepStatus::state)).unwrap_or_default(),
        reason: reason(
            non_empty(details.and_then(FailureDetails::reason)),
            details
                .and_then(FailureDetails::message)
                .or(why.and_then(|why| why.message())),
        ),
        has_started: timeline.is_some_and(|timeline| timeline.start_date_time.is_some()),
        definition,
    }
}

/// EMR gives an empty `KerberosAttributes` for a cluster without Kerberos. Of a password it shows
/// only that there is one.
fn kerberos(attributes: &KerberosAttributes) -> Option<spec::Kerberos> {
    let hidden = |password| non_empty(password).map(|_| MASK.to_owned());
    Some(spec::Kerberos {
        realm: non_empty(attributes.realm())?,
        kdc_admin_password: MASK.to_owned(),
        cross_realm_trust_principal_password: hidden(
            attributes.cross_realm_trust_principal_password(),
        ),
        ad_domain_join_user: non_empty(attributes.ad_domain_join_user()),
        ad_domain_join_password: hidden(attributes.ad_domain_join_password()),
    })
}

fn fleet_type(config: &InstanceTypeSpecification) -> spec::FleetType {
    spec::FleetType {
        instance_type: or_empty(config.instance_type()),
        weighted_capacity: config.weighted_capacity(),
        bid_price: non_empty(config.bid_price()),
        bid_price_as_percentage_of_on_demand_price: config
            .bid_price_as_percentage_of_on_demand_price(),
        ebs_config: volumes(config.ebs_block_devices()),
        ebs_optimized: config.ebs_optimized(),
        custom_ami_id: non_empty(config.custom_ami_id()),
        priority: config.priority(),
        configurations: configurations(config.configurations()),
    }
}

fn launch_specifications(
    launch: &InstanceFleetProvisioningSpecifications,
) -> spec::LaunchSpecifications {
    let on_demand_specification = launch.on_demand_specification().and_then(|on_demand| {
        Some(spec::OnDemandSpecification {
            allocation_strategy: strategy(enum_name(on_demand.allocation_strategy()))?,
            capacity_reservation_options: on_demand
                .capacity_reservation_options()
                .map(reservations),
        })
    });
    let spot_specification = launch
        .spot_specification()
        .map(|spot| spec::SpotSpecification {
            timeout_action: enum_name(spot.timeout_action()).unwrap_or_default(),
            timeout_duration_minutes: spot.timeout_duration_minutes().unwrap_or_default(),
            allocation_strategy: strategy(enum_name(spot.allocation_strategy())),
            block_duration_minutes: spot.block_duration_minutes(),
        });
    spec::LaunchSpecifications {
        on_demand_specification,
        spot_specification,
    }
}

fn resize_specifications(
    shown: &InstanceFleetResizingSpecifications,
) -> spec::ResizeSpecifications {
    let on_demand = shown
        .on_demand_resize_specification()
        .map(|on_demand| spec::OnDemandResize {
            timeout_duration_minutes: on_demand.timeout_duration_minutes(),
            allocation_strategy: strategy(enum_name(on_demand.allocation_strategy())),
            capacity_reservation_options: on_demand
                .capacity_reservation_options()
                .map(reservations),
        });
    let spot = shown
        .spot_resize_specification()
        .map(|spot| spec::SpotResize {
            timeout_duration_minutes: spot.timeout_duration_minutes(),
            allocation_strategy: strategy(enum_name(spot.allocation_strategy())),
        });
    spec::ResizeSpecifications {
        on_demand_resize_specification: on_demand,
        spot_resize_specification: spot,
    }
}

fn reservations(shown: &OnDemandCapacityReservationOptions) -> spec::CapacityReservations {
    let preference = enum_name(shown.capacity_reservation_preference());
    let group = shown.capacity_reservation_resource_group_arn();
    spec::CapacityReservations {
        usage_strategy: strategy(enum_name(shown.usage_strategy())),
        capacity_reservation_preference: strategy(preference),
        capacity_reservation_resource_group_arn: non_empty(group),
    }
}
