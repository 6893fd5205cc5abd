//! A spec's parts as the SDK's types.

use std::collections::BTreeMap;

use aws_sdk_emr::{Client, operation::run_job_flow::builders::RunJobFlowFluentBuilder, types::*};

use crate::spec::{self, Nodes, Spec};

fn to_enum<T: for<'a> From<&'a str>>(name: &Option<String>) -> Option<T> {
    name.as_deref().map(T::from)
}

/// Converts each item. An empty list is left out of the request.
fn non_empty_list<T, U>(items: &[T], convert: impl Fn(&T) -> U) -> Option<Vec<U>> {
    (!items.is_empty()).then(|| items.iter().map(convert).collect())
}

pub(crate) fn tags(tags: &BTreeMap<String, String>) -> Vec<Tag> {
    tags.iter()
        .map(|(key, value)| Tag::builder().key(key).value(value).build())
        .collect()
}

pub(crate) fn configuration(given: &spec::Configuration) -> Configuration {
    Configuration::builder()
        .classification(&given.classification)
        .set_properties(Some(given.properties.clone().into_iter().collect()))
        .set_configurations(non_empty_list(&given.configurations, configuration))
        .build()
}

fn ebs(volumes: &[spec::Volumes], optimized: Option<bool>) -> Option<EbsConfiguration> {
    let devices = non_empty_list(volumes, |entry| {
        let volume = VolumeSpecification::builder()
            .volume_type(entry.kind.to_lowercase())
            .size_in_gb(entry.size);
        let volume = volume
            .set_iops(entry.iops)
            .set_throughput(entry.throughput)
            .build();
        EbsBlockDeviceConfig::builder()
            .volume_specification(volume)
            .set_volumes_per_instance(entry.volumes_per_instance)
            .build()
    });
    (devices.is_some() || optimized.is_some()).then(|| {
        EbsConfiguration::builder()
            .set_ebs_block_device_configs(devices)
            .set_ebs_optimized(optimized)
            .build()
    })
}

fn scaling_rule(rule: &spec::ScalingRule) -> ScalingRule {
    let adjustment = SimpleScalingPolicyConfiguration::builder()
        .set_adjustment_type(to_enum(&rule.adjustment_type))
        .scaling_adjustment(rule.scaling_adjustment)
        .set_cool_down(rule.cool_down);
    let dimensions: Vec<_> = rule.dimensions.iter().collect();
    let alarm = CloudWatchAlarmDefinition::builder()
        .metric_name(&rule.metric_name)
        .comparison_operator(rule.comparison_operator.as_str().into())
        .threshold(rule.threshold)
        .period(rule.period.unwrap_or(spec::DEFAULT_ALARM_PERIOD))
        .set_evaluation_periods(rule.evaluation_periods)
        .set_statistic(to_enum(&rule.statistic))
        .set_namespace(rule.namespace.clone())
        .set_unit(to_enum(&rule.unit))
        .set_dimensions(non_empty_list(&dimensions, |&(key, value)| {
            MetricDimension::builder().key(key).value(value).build()
        }));
    ScalingRule::builder()
        .name(&rule.name)
        .set_description(rule.description.clone())
        .action(
            ScalingAction::builder()
                .simple_scaling_policy_configuration(adjustment.build())
                .build(),
        )
        .trigger(
            ScalingTrigger::builder()
                .cloud_watch_alarm_definition(alarm.build())
                .build(),
        )
        .build()
}

pub(crate) fn scaling_policy(policy: &spec::ScalingPolicy) -> AutoScalingPolicy {
    let range = ScalingConstraints::builder()
        .min_capacity(policy.min_capacity)
        .max_capacity(policy.max_capacity);
    AutoScalingPolicy::builder()
        .constraints(range.build())
        .set_rules(Some(policy.rules.iter().map(scaling_rule).collect()))
        .build()
}

pub(crate) fn managed_scaling(policy: &spec::ManagedScaling, spec: &Spec) -> ManagedScalingPolicy {
    let usual = if spec.uses_fleets() {
        ComputeLimitsUnitType::InstanceFleetUnits
    } else {
        ComputeLimitsUnitType::Instances
    };
    let limits = ComputeLimits::builder()
        .unit_type(to_enum(&policy.unit_type).unwrap_or(usual))
        .minimum_capacity_units(policy.minimum_capacity_units)
        .maximum_capacity_units(policy.maximum_capacity_units)
        .set_maximum_core_capacity_units(policy.maximum_core_capacity_units)
        .set_maximum_on_demand_capacity_units(policy.maximum_ondemand_capacity_units);
    ManagedScalingPolicy::builder()
        .compute_limits(limits.build())
        .set_scaling_strategy(to_enum(&policy.scaling_strategy))
        .set_utilization_performance_index(policy.utilization_performance_index)
        .build()
}

pub(crate) fn idle_timeout(policy: spec::AutoTermination) -> AutoTerminationPolicy {
    AutoTerminationPolicy::builder()
        .idle_timeout(policy.idle_timeout)
        .build()
}

pub(crate) fn group(role: InstanceRoleType, key: &str, nodes: &Nodes) -> InstanceGroupConfig {
    InstanceGroupConfig::builder()
        .name(nodes.name_or(key))
        .set_custom_ami_id(nodes.custom_ami_id.clone())
        .instance_role(role)
        .set_instance_type(nodes.instance_type.clone())
        .instance_count(nodes.size())
        .market(if nodes.is_spot() {
            MarketType::Spot
        } else {
            MarketType::OnDemand
        })
        .set_bid_price(nodes.bid_price.clone())
        .set_ebs_configuration(ebs(&nodes.ebs_config, nodes.ebs_optimized))
        .set_configurations(non_empty_list(&nodes.configurations, configuration))
        .set_auto_scaling_policy(nodes.autoscaling_policy.as_ref().map(scaling_policy))
        .build()
}

fn fleet_types(types: &[spec::FleetType]) -> Option<Vec<InstanceTypeConfig>> {
    non_empty_list(types, |config| {
        InstanceTypeConfig::builder()
            .instance_type(&config.instance_type)
            .set_weighted_capacity(config.weighted_capacity)
            .set_bid_price(config.bid_price.clone())
            .set_bid_price_as_percentage_of_on_demand_price(
                config.bid_price_as_percentage_of_on_demand_price,
            )
            .set_ebs_configuration(ebs(&config.ebs_config, config.ebs_optimized))
            .set_custom_ami_id(config.custom_ami_id.clone())
            .set_priority(config.priority)
            .set_configurations(non_empty_list(&config.configurations, configuration))
            .build()
    })
}

/// A type that is to lose its configurations says so with an empty list.
pub(crate) fn changed_fleet_types(
    types: &[spec::FleetType],
    cleared: &BTreeMap<String, Vec<String>>,
) -> Option<Vec<InstanceTypeConfig>> {
    let mut configs = fleet_types(types)?;
    for (config, given) in configs.iter_mut().zip(types) {
        if cleared.contains_key(&given.instance_type) {
            config.configurations = Some(Vec::new());
        }
    }
    Some(configs)
}

fn reservations(
    given: &Option<spec::CapacityReservations>,
) -> Option<OnDemandCapacityReservationOptions> {
    let given = given.as_ref()?;
    let group = given.capacity_reservation_resource_group_arn.clone();
    let options = OnDemandCapacityReservationOptions::builder()
        .set_usage_strategy(to_enum(&given.usage_strategy))
        .set_capacity_reservation_preference(to_enum(&given.capacity_reservation_preference))
        .set_capacity_reservation_resource_group_arn(group);
    Some(options.build())
}

pub(crate) fn resize_specifications(
    given: &spec::ResizeSpecifications,
) -> InstanceFleetResizingSpecifications {
    let on_demand = given
        .on_demand_resize_specification
        .as_ref()
        .map(|on_demand| {
            OnDemandResizingSpecification::builder()
                .set_timeout_duration_minutes(on_demand.timeout_duration_minutes)
                .set_allocation_strategy(to_enum(&on_demand.allocation_strategy))
                .set_capacity_reservation_options(reservations(
                    &on_demand.capacity_reservation_options,
                ))
                .build()
        });
    let spot = given.spot_resize_specification.as_ref().map(|spot| {
        SpotResizingSpecification::builder()
            .set_timeout_duration_minutes(spot.timeout_duration_minutes)
            .set_allocation_strategy(to_enum(&spot.allocation_strategy))
            .build()
    });
    InstanceFleetResizingSpecifications::builder()
        .set_on_demand_resize_specification(on_demand)
        .set_spot_resize_specification(spot)
        .build()
}

fn launch_specifications(
    given: &spec::LaunchSpecifications,
) -> InstanceFleetProvisioningSpecifications {
    let on_demand = given.on_demand_specification.as_ref().map(|on_demand| {
        OnDemandProvisioningSpecification::builder()
            .allocation_strategy(on_demand.allocation_strategy.as_str().into())
            .set_capacity_reservation_options(reservations(&on_demand.capacity_reservation_options))
            .build()
    });
    let spot = given.spot_specification.as_ref().map(|spot| {
        SpotProvisioningSpecification::builder()
            .timeout_action(spot.timeout_action.as_str().into())
            .timeout_duration_minutes(spot.timeout_duration_minutes)
            .set_allocation_strategy(to_enum(&spot.allocation_strategy))
            .set_block_duration_minutes(spot.block_duration_minutes)
            .build()
    });
    InstanceFleetProvisioningSpecifications::builder()
        .set_on_demand_specification(on_demand)
        .set_spot_specification(spot)
        .build()
}

pub(crate) fn fleet(role: InstanceFleetType, key: &str, nodes: &Nodes) -> InstanceFleetConfig {
    InstanceFleetConfig::builder()
        .name(nodes.name_or(key))
        .set_resize_specifications(
            nodes
                .resize_specifications
                .as_ref()
                .map(resize_specifications),
        )
        .set_context(nodes.context.clone())
        .instance_fleet_type(role)
        .target_on_demand_capacity(nodes.target().on_demand)
        .target_spot_capacity(nodes.target().spot)
        .set_instance_type_configs(fleet_types(&nodes.instance_type_configs))
        .set_launch_specifications(
            nodes
                .launch_specifications
                .as_ref()
                .map(launch_specifications),
        )
        .build()
}

pub(crate) fn steps(steps: &[spec::Step]) -> Option<Vec<StepConfig>> {
    non_empty_list(steps, |step| {
        let properties: Vec<_> = step.properties.iter().collect();
        let jar = HadoopJarStepConfig::builder()
            .jar(step.jar.as_deref().unwrap_or(spec::DEFAULT_JAR))
            .set_main_class(step.main_class.clone())
            .set_args(non_empty_list(&step.args, String::clone))
            .set_properties(non_empty_list(&properties, |&(key, value)| {
                KeyValue::builder().key(key).value(value).build()
            }));
        let action = to_enum(&step.action_on_failure).unwrap_or(ActionOnFailure::Continue);
        StepConfig::builder()
            .name(&step.name)
            .action_on_failure(action)
            .hadoop_jar_step(jar.build())
            .set_step_monitoring_configuration(step_logs(step))
            .build()
    })
}

fn step_logs(step: &spec::Step) -> Option<StepMonitoringConfiguration> {
    if step.log_uri.is_none() && step.encryption_key_arn.is_none() {
        return None;
    }
    let logs = S3MonitoringConfiguration::builder()
        .set_log_uri(step.log_uri.clone())
        .set_encryption_key_arn(step.encryption_key_arn.clone());
    let monitoring =
        StepMonitoringConfiguration::builder().s3_monitoring_configuration(logs.build());
    Some(monitoring.build())
}

fn monitoring(given: &spec::Monitoring) -> MonitoringConfiguration {
    let cloud_watch = given.cloud_watch_log_configuration.as_ref().map(|logs| {
        let log_types = logs.log_types.clone().into_iter().collect();
        CloudWatchLogConfiguration::builder()
            .enabled(logs.enabled)
            .set_log_group_name(logs.log_group_name.clone())
            .set_log_stream_name_prefix(logs.log_stream_name_prefix.clone())
            .set_encryption_key_arn(logs.encryption_key_arn.clone())
            .set_log_types((!logs.log_types.is_empty()).then_some(log_types))
            .build()
    });
    let mut s3 = S3LoggingConfiguration::builder();
    for (log_type, policy) in &given.log_type_upload_policy {
        s3 = s3.log_type_upload_policy(log_type.as_str().into(), policy.as_str().into());
    }
    let has_s3 = !given.log_type_upload_policy.is_empty();
    MonitoringConfiguration::builder()
        .set_cloud_watch_log_configuration(cloud_watch)
        .set_s3_logging_configuration(has_s3.then(|| s3.build()))
        .build()
}

fn placement(spec: &Spec) -> Option<PlacementType> {
    let zones = non_empty_list(&spec.availability_zones, String::clone);
    if spec.availability_zone.is_none() && zones.is_none() {
        return None;
    }
    let placement = PlacementType::builder()
        .set_availability_zone(spec.availability_zone.clone())
        .set_availability_zones(zones);
    Some(placement.build())
}

/// Returns the task sets of a launch. EMR refuses an empty group there, so those are added
/// afterwards.
fn launched_tasks(spec: &Spec) -> impl Iterator<Item = (&String, &Nodes)> {
    spec.task.iter().filter(|(_, nodes)| nodes.size() > 0)
}

fn launched_groups(spec: &Spec) -> Vec<InstanceGroupConfig> {
    let mut groups = vec![group(InstanceRoleType::Master, "master", &spec.master)];
    if let Some(core) = &spec.core {
        groups.push(group(InstanceRoleType::Core, "core", core));
    }
    for (name, nodes) in launched_tasks(spec) {
        groups.push(group(InstanceRoleType::Task, name, nodes));
    }
    groups
}

fn launched_fleets(spec: &Spec) -> Vec<InstanceFleetConfig> {
    let mut fleets = vec![fleet(InstanceFleetType::Master, "master", &spec.master)];
    if let Some(core) = &spec.core {
        fleets.push(fleet(InstanceFleetType::Core, "core", core));
    }
    for (name, nodes) in launched_tasks(spec) {
        fleets.push(fleet(InstanceFleetType::Task, name, nodes));
    }
    fleets
}

fn instances(spec: &Spec, subnet_index: usize) -> JobFlowInstancesConfig {
    let config = if spec.uses_fleets() {
        JobFlowInstancesConfig::builder()
            .set_instance_fleets(Some(launched_fleets(spec)))
            .set_ec2_subnet_ids(non_empty_list(&spec.subnets(), String::clone))
    } else {
        JobFlowInstancesConfig::builder()
            .set_instance_groups(Some(launched_groups(spec)))
            .set_ec2_subnet_id(spec.subnets().get(subnet_index).cloned())
    };
    config
        .keep_job_flow_alive_when_no_steps(spec.keep_job_flow_alive_when_no_steps.unwrap_or(true))
        .set_termination_protected(spec.termination_protection)
        .set_unhealthy_node_replacement(spec.unhealthy_node_replacement)
        .set_placement(placement(spec))
        .set_ec2_key_name(spec.key_name.clone())
        .set_emr_managed_master_security_group(spec.emr_managed_master_security_group.clone())
        .set_emr_managed_slave_security_group(spec.emr_managed_slave_security_group.clone())
        .set_service_access_security_group(spec.service_access_security_group.clone())
        .set_additional_master_security_groups(non_empty_list(
            &spec.additional_master_security_groups,
            String::clone,
        ))
        .set_additional_slave_security_groups(non_empty_list(
            &spec.additional_slave_security_groups,
            String::clone,
        ))
        .build()
}

/// `subnet_index` is which of the spec's subnets a cluster of groups is to try.
pub(crate) fn launch(
    client: &Client,
    spec: &Spec,
    subnet_index: usize,
    all_tags: &BTreeMap<String, String>,
) -> RunJobFlowFluentBuilder {
    let bootstrap_actions = non_empty_list(&spec.bootstrap_actions, |action| {
        let script = ScriptBootstrapActionConfig::builder()
            .path(&action.path)
            .set_args(non_empty_list(&action.args, String::clone));
        BootstrapActionConfig::builder()
            .name(&action.name)
            .script_bootstrap_action(script.build())
            .build()
    });
    let kerberos = spec.kerberos_attributes.as_ref().map(|kerberos| {
        KerberosAttributes::builder()
            .realm(&kerberos.realm)
            .kdc_admin_password(&kerberos.kdc_admin_password)
            .set_cross_realm_trust_principal_password(
                kerberos.cross_realm_trust_principal_password.clone(),
            )
            .set_ad_domain_join_user(kerberos.ad_domain_join_user.clone())
            .set_ad_domain_join_password(kerberos.ad_domain_join_password.clone())
            .build()
    });
    let placement_groups = to_enum(&spec.master_placement_strategy).map(|strategy| {
        vec![
            PlacementGroupConfig::builder()
                .instance_role(InstanceRoleType::Master)
                .placement_strategy(strategy)
                .build(),
        ]
    });
    client
        .run_job_flow()
        .name(&spec.name)
        .release_label(&spec.release_label)
        .service_role(&spec.service_role)
        .job_flow_role(&spec.instance_profile)
        .instances(instances(spec, subnet_index))
        .set_applications(non_empty_list(&spec.applications, |name| {
            Application::builder().name(name).build()
        }))
        .set_auto_scaling_role(spec.autoscaling_role.clone())
        .set_security_configuration(spec.security_configuration.clone())
        .set_kerberos_attributes(kerberos)
        .set_log_uri(spec.log_uri.clone())
        .set_log_encryption_kms_key_id(spec.log_encryption_kms_key_id.clone())
        .set_custom_ami_id(spec.custom_ami_id.clone())
        .set_repo_upgrade_on_boot(to_enum(&spec.repo_upgrade_on_boot))
        .set_os_release_label(spec.os_release_label.clone())
        .set_ebs_root_volume_iops(spec.ebs_root_volume_iops)
        .set_ebs_root_volume_throughput(spec.ebs_root_volume_throughput)
        .set_monitoring_configuration(spec.monitoring_configuration.as_ref().map(monitoring))
        .set_extended_support(spec.extended_support)
        .set_session_enabled(spec.session_enabled)
        .set_step_execution_role_arn(spec.step_execution_role_arn.clone())
        .set_ebs_root_volume_size(spec.ebs_root_volume_size)
        .set_scale_down_behavior(to_enum(&spec.scale_down_behavior))
        .set_additional_info(spec.additional_info.clone())
        .set_placement_group_configs(placement_groups)
        .set_visible_to_all_users(spec.visible_to_all_users)
        .set_step_concurrency_level(spec.step_concurrency_level)
        .set_auto_termination_policy(spec.auto_termination_policy.map(idle_timeout))
        .set_managed_scaling_policy(
            spec.managed_scaling_policy
                .as_ref()
                .map(|policy| managed_scaling(policy, spec)),
        )
        .set_configurations(non_empty_list(&spec.configurations, configuration))
        .set_bootstrap_actions(bootstrap_actions)
        .set_steps(steps(&spec.steps))
        .set_tags(Some(tags(all_tags)))
}
