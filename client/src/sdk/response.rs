//! What EMR says of a cluster, in the terms of a spec.

use aws_sdk_emr::types::*;

use crate::{
    observe::{Cluster as Seen, NodeSet, Role},
    spec::{self, Nodes, Spec},
};

/// `""` is how some clients say "not set", and EMR gives it back.
fn text(value: Option<&str>) -> Option<String> {
    value.filter(|text| !text.is_empty()).map(str::to_owned)
}

fn string(value: Option<&str>) -> String {
    value.unwrap_or_default().to_owned()
}

fn name(value: Option<&impl AsRef<str>>) -> Option<String> {
    value.map(|value| value.as_ref().to_owned())
}

fn configurations(list: &[Configuration]) -> Vec<spec::Configuration> {
    let convert = |it: &Configuration| spec::Configuration {
        classification: string(it.classification()),
        properties: it
            .properties
            .clone()
            .unwrap_or_default()
            .into_iter()
            .collect(),
        configurations: configurations(it.configurations()),
    };
    list.iter().map(convert).collect()
}

fn volumes(devices: &[EbsBlockDevice]) -> Vec<spec::Volumes> {
    let convert = |it: &VolumeSpecification| spec::Volumes {
        size: it.size_in_gb().unwrap_or_default(),
        kind: string(it.volume_type()),
        iops: it.iops(),
        throughput: it.throughput(),
        volumes_per_instance: None,
    };
    devices
        .iter()
        .filter_map(EbsBlockDevice::volume_specification)
        .map(convert)
        .collect()
}

fn reason(code: Option<String>, message: Option<&str>) -> String {
    code.into_iter()
        .chain(text(message))
        .collect::<Vec<_>>()
        .join(": ")
}

pub(crate) fn cluster(it: &Cluster) -> Seen {
    let network = it
        .ec2_instance_attributes
        .clone()
        .unwrap_or_else(|| Ec2InstanceAttributes::builder().build());
    let groups = |ids: &[String]| ids.iter().filter(|id| !id.is_empty()).cloned().collect();
    let kerberos = it
        .kerberos_attributes()
        .filter(|it| text(it.realm()).is_some())
        .map(|it| spec::Kerberos {
            realm: string(it.realm()),
            kdc_admin_password: string(it.kdc_admin_password()),
            cross_realm_trust_principal_password: text(it.cross_realm_trust_principal_password()),
            ad_domain_join_user: text(it.ad_domain_join_user()),
            ad_domain_join_password: text(it.ad_domain_join_password()),
        });
    let spec = Spec {
        name: string(it.name()),
        release_label: string(it.release_label()),
        applications: it
            .applications()
            .iter()
            .map(|it| string(it.name()))
            .collect(),
        service_role: string(it.service_role()),
        instance_profile: string(network.iam_instance_profile()),
        autoscaling_role: text(it.auto_scaling_role()),
        security_configuration: text(it.security_configuration()),
        kerberos_attributes: kerberos,
        log_uri: text(it.log_uri()),
        log_encryption_kms_key_id: text(it.log_encryption_kms_key_id()),
        custom_ami_id: text(it.custom_ami_id()),
        os_release_label: text(it.os_release_label()),
        ebs_root_volume_size: it.ebs_root_volume_size(),
        scale_down_behavior: name(it.scale_down_behavior()),
        master_placement_strategy: name(
            it.placement_groups()
                .first()
                .and_then(PlacementGroupConfig::placement_strategy),
        ),
        subnet_id: text(network.ec2_subnet_id()),
        availability_zone: text(network.ec2_availability_zone()),
        key_name: text(network.ec2_key_name()),
        emr_managed_master_security_group: text(network.emr_managed_master_security_group()),
        emr_managed_slave_security_group: text(network.emr_managed_slave_security_group()),
        service_access_security_group: text(network.service_access_security_group()),
        additional_master_security_groups: groups(network.additional_master_security_groups()),
        additional_slave_security_groups: groups(network.additional_slave_security_groups()),
        keep_job_flow_alive_when_no_steps: it.auto_terminate().map(|auto| !auto),
        termination_protection: it.termination_protected(),
        unhealthy_node_replacement: it.unhealthy_node_replacement(),
        visible_to_all_users: it.visible_to_all_users(),
        step_concurrency_level: it.step_concurrency_level(),
        configurations: configurations(it.configurations()),
        tags: it
            .tags()
            .iter()
            .map(|tag| (string(tag.key()), string(tag.value())))
            .collect(),
        ..Spec::default()
    };
    let why = it.status().and_then(ClusterStatus::state_change_reason);
    Seen {
        id: string(it.id()),
        state: name(it.status().and_then(ClusterStatus::state)).unwrap_or_default(),
        reason: reason(
            name(why.and_then(|it| it.code())),
            why.and_then(|it| it.message()),
        ),
        fleets: it.instance_collection_type() == Some(&InstanceCollectionType::InstanceFleet),
        spec,
        sets: Vec::new(),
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
    let (action, alarm) = (
        rule.action()?.simple_scaling_policy_configuration()?,
        rule.trigger()?.cloud_watch_alarm_definition()?,
    );
    let dimension = |it: &MetricDimension| {
        (
            string(it.key()),
            string(it.value()).replace(cluster, "${emr.clusterId}"),
        )
    };
    Some(spec::ScalingRule {
        name: string(rule.name()),
        description: text(rule.description()),
        metric_name: string(alarm.metric_name()),
        comparison_operator: name(alarm.comparison_operator())?,
        threshold: alarm.threshold()?,
        scaling_adjustment: action.scaling_adjustment()?,
        adjustment_type: name(action.adjustment_type()),
        cool_down: action.cool_down(),
        period: alarm.period(),
        evaluation_periods: alarm.evaluation_periods(),
        statistic: name(alarm.statistic()),
        namespace: text(alarm.namespace()),
        unit: name(alarm.unit()),
        dimensions: alarm.dimensions().iter().map(dimension).collect(),
    })
}

pub(crate) fn group(it: &InstanceGroup, cluster: &str) -> NodeSet {
    let policy_status = it
        .auto_scaling_policy()
        .and_then(AutoScalingPolicyDescription::status);
    let policy_state = name(policy_status.and_then(AutoScalingPolicyStatus::state));
    let policy = it.auto_scaling_policy().filter(|_| {
        !policy_state
            .as_deref()
            .is_some_and(|state| state.starts_with("DETACH"))
    });
    let nodes = Nodes {
        instance_type: text(it.instance_type()),
        instance_count: it.requested_instance_count(),
        market: name(it.market()),
        bid_price: text(it.bid_price()),
        ebs_config: volumes(it.ebs_block_devices()),
        ebs_optimized: it.ebs_optimized(),
        configurations: configurations(it.configurations()),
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
    let why = it
        .status()
        .and_then(InstanceGroupStatus::state_change_reason);
    let policy_reason = string(policy_status.and_then(|it| it.state_change_reason()?.message()));
    NodeSet {
        id: string(it.id()),
        name: string(it.name()),
        role: role(name(it.instance_group_type())),
        state: name(it.status().and_then(InstanceGroupStatus::state)).unwrap_or_default(),
        reason: reason(
            name(why.and_then(|it| it.code())),
            why.and_then(|it| it.message()),
        ),
        running: (it.running_instance_count().unwrap_or_default(), 0),
        policy: policy_state.map(|state| (state, policy_reason)),
        reconfiguring: it
            .last_successfully_applied_configurations_version()
            .unwrap_or(0)
            < it.configurations_version().unwrap_or(0),
        nodes: nodes.canonical(),
    }
}

/// EMR takes `lowest-price` and answers `LOWEST_PRICE`.
fn strategy(answer: Option<String>) -> Option<String> {
    answer.map(|name| name.to_lowercase().replace('_', "-"))
}

pub(crate) fn fleet(it: &InstanceFleet) -> NodeSet {
    let kind = |it: &InstanceTypeSpecification| spec::FleetType {
        instance_type: string(it.instance_type()),
        weighted_capacity: it.weighted_capacity(),
        bid_price: text(it.bid_price()),
        bid_price_as_percentage_of_on_demand_price: it.bid_price_as_percentage_of_on_demand_price(),
        ebs_config: volumes(it.ebs_block_devices()),
        configurations: configurations(it.configurations()),
    };
    let launch = it
        .launch_specifications()
        .map(|it| spec::LaunchSpecifications {
            on_demand_specification: strategy(name(
                it.on_demand_specification()
                    .and_then(|it| it.allocation_strategy()),
            ))
            .map(|allocation_strategy| spec::OnDemandSpecification {
                allocation_strategy,
            }),
            spot_specification: it.spot_specification().map(|it| spec::SpotSpecification {
                timeout_action: name(it.timeout_action()).unwrap_or_default(),
                timeout_duration_minutes: it.timeout_duration_minutes().unwrap_or_default(),
                allocation_strategy: strategy(name(it.allocation_strategy())),
                block_duration_minutes: it.block_duration_minutes(),
            }),
        });
    let nodes = Nodes {
        instance_type_configs: it.instance_type_specifications().iter().map(kind).collect(),
        target_on_demand_capacity: it.target_on_demand_capacity().or(Some(0)),
        target_spot_capacity: it.target_spot_capacity().or(Some(0)),
        launch_specifications: launch,
        ..Nodes::default()
    };
    let why = it
        .status()
        .and_then(InstanceFleetStatus::state_change_reason);
    NodeSet {
        id: string(it.id()),
        name: string(it.name()),
        role: role(name(it.instance_fleet_type())),
        state: name(it.status().and_then(InstanceFleetStatus::state)).unwrap_or_default(),
        reason: reason(
            name(why.and_then(|it| it.code())),
            why.and_then(|it| it.message()),
        ),
        running: (
            it.provisioned_on_demand_capacity().unwrap_or_default(),
            it.provisioned_spot_capacity().unwrap_or_default(),
        ),
        policy: None,
        reconfiguring: false,
        nodes: nodes.canonical(),
    }
}

pub(crate) fn managed_scaling(policy: &ManagedScalingPolicy) -> Option<spec::ManagedScaling> {
    let limits = policy.compute_limits()?;
    Some(spec::ManagedScaling {
        unit_type: name(limits.unit_type()),
        minimum_capacity_units: limits.minimum_capacity_units()?,
        maximum_capacity_units: limits.maximum_capacity_units()?,
        maximum_core_capacity_units: limits.maximum_core_capacity_units(),
        maximum_ondemand_capacity_units: limits.maximum_on_demand_capacity_units(),
        scaling_strategy: name(policy.scaling_strategy()),
        utilization_performance_index: policy.utilization_performance_index(),
    })
}

pub(crate) fn bootstrap_action(it: &Command) -> spec::BootstrapAction {
    spec::BootstrapAction {
        name: string(it.name()),
        path: string(it.script_path()),
        args: it.args().to_vec(),
    }
}

pub(crate) fn step(it: &StepSummary) -> spec::Step {
    let jar = it
        .config
        .clone()
        .unwrap_or_else(|| HadoopStepConfig::builder().build());
    spec::Step {
        name: string(it.name()),
        action_on_failure: name(it.action_on_failure()),
        jar: text(jar.jar()),
        main_class: text(jar.main_class()),
        args: jar.args().to_vec(),
        properties: jar.properties.unwrap_or_default().into_iter().collect(),
    }
}
