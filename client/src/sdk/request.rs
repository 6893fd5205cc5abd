//! A spec's parts as the SDK's types.

use std::collections::BTreeMap;

use aws_sdk_emr::{Client, operation::run_job_flow::builders::RunJobFlowFluentBuilder, types::*};

use crate::spec::{self, Nodes, Spec};

fn named<T: for<'a> From<&'a str>>(name: &Option<String>) -> Option<T> {
    name.as_deref().map(T::from)
}

/// An empty list is left out.
fn list<T, U>(items: &[T], convert: impl Fn(&T) -> U) -> Option<Vec<U>> {
    (!items.is_empty()).then(|| items.iter().map(convert).collect())
}

pub(crate) fn tags(tags: &BTreeMap<String, String>) -> Vec<Tag> {
    tags.iter()
        .map(|(key, value)| Tag::builder().key(key).value(value).build())
        .collect()
}

pub(crate) fn configuration(it: &spec::Configuration) -> Configuration {
    Configuration::builder()
        .classification(&it.classification)
        .set_properties(Some(it.properties.clone().into_iter().collect()))
        .set_configurations(list(&it.configurations, configuration))
        .build()
}

fn ebs(volumes: &[spec::Volumes], optimized: Option<bool>) -> Option<EbsConfiguration> {
    let devices = list(volumes, |it| {
        let volume = VolumeSpecification::builder()
            .volume_type(it.kind.to_lowercase())
            .size_in_gb(it.size);
        let volume = volume
            .set_iops(it.iops)
            .set_throughput(it.throughput)
            .build();
        EbsBlockDeviceConfig::builder()
            .volume_specification(volume)
            .set_volumes_per_instance(it.volumes_per_instance)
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
        .set_adjustment_type(named(&rule.adjustment_type))
        .scaling_adjustment(rule.scaling_adjustment)
        .set_cool_down(rule.cool_down);
    let dimensions: Vec<_> = rule.dimensions.iter().collect();
    let alarm = CloudWatchAlarmDefinition::builder()
        .metric_name(&rule.metric_name)
        .comparison_operator(rule.comparison_operator.as_str().into())
        .threshold(rule.threshold)
        .period(rule.period.unwrap_or(300))
        .set_evaluation_periods(rule.evaluation_periods)
        .set_statistic(named(&rule.statistic))
        .set_namespace(rule.namespace.clone())
        .set_unit(named(&rule.unit))
        .set_dimensions(list(&dimensions, |&(key, value)| {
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

pub(crate) fn managed_scaling(policy: &spec::ManagedScaling, fleets: bool) -> ManagedScalingPolicy {
    let usual = if fleets {
        ComputeLimitsUnitType::InstanceFleetUnits
    } else {
        ComputeLimitsUnitType::Instances
    };
    let limits = ComputeLimits::builder()
        .unit_type(named(&policy.unit_type).unwrap_or(usual))
        .minimum_capacity_units(policy.minimum_capacity_units)
        .maximum_capacity_units(policy.maximum_capacity_units)
        .set_maximum_core_capacity_units(policy.maximum_core_capacity_units)
        .set_maximum_on_demand_capacity_units(policy.maximum_ondemand_capacity_units);
    ManagedScalingPolicy::builder()
        .compute_limits(limits.build())
        .set_scaling_strategy(named(&policy.scaling_strategy))
        .set_utilization_performance_index(policy.utilization_performance_index)
        .build()
}

pub(crate) fn idle_timeout(policy: spec::AutoTermination) -> AutoTerminationPolicy {
    AutoTerminationPolicy::builder()
        .idle_timeout(policy.idle_timeout)
        .build()
}

pub(crate) fn group(role: &str, name: &str, nodes: &Nodes) -> InstanceGroupConfig {
    InstanceGroupConfig::builder()
        .name(name)
        .instance_role(role.into())
        .set_instance_type(nodes.instance_type.clone())
        .instance_count(nodes.size())
        .market(if nodes.is_spot() {
            MarketType::Spot
        } else {
            MarketType::OnDemand
        })
        .set_bid_price(nodes.bid_price.clone())
        .set_ebs_configuration(ebs(&nodes.ebs_config, nodes.ebs_optimized))
        .set_configurations(list(&nodes.configurations, configuration))
        .set_auto_scaling_policy(nodes.autoscaling_policy.as_ref().map(scaling_policy))
        .build()
}

pub(crate) fn fleet_types(types: &[spec::FleetType]) -> Option<Vec<InstanceTypeConfig>> {
    list(types, |it| {
        InstanceTypeConfig::builder()
            .instance_type(&it.instance_type)
            .set_weighted_capacity(it.weighted_capacity)
            .set_bid_price(it.bid_price.clone())
            .set_bid_price_as_percentage_of_on_demand_price(
                it.bid_price_as_percentage_of_on_demand_price,
            )
            .set_ebs_configuration(ebs(&it.ebs_config, None))
            .set_configurations(list(&it.configurations, configuration))
            .build()
    })
}

fn launch_specifications(
    given: &spec::LaunchSpecifications,
) -> InstanceFleetProvisioningSpecifications {
    let on_demand = given.on_demand_specification.as_ref().map(|it| {
        OnDemandProvisioningSpecification::builder()
            .allocation_strategy(it.allocation_strategy.as_str().into())
            .build()
    });
    let spot = given.spot_specification.as_ref().map(|it| {
        SpotProvisioningSpecification::builder()
            .timeout_action(it.timeout_action.as_str().into())
            .timeout_duration_minutes(it.timeout_duration_minutes)
            .set_allocation_strategy(named(&it.allocation_strategy))
            .set_block_duration_minutes(it.block_duration_minutes)
            .build()
    });
    InstanceFleetProvisioningSpecifications::builder()
        .set_on_demand_specification(on_demand)
        .set_spot_specification(spot)
        .build()
}

pub(crate) fn fleet(role: &str, name: &str, nodes: &Nodes) -> InstanceFleetConfig {
    InstanceFleetConfig::builder()
        .name(name)
        .instance_fleet_type(role.into())
        .target_on_demand_capacity(nodes.target().0)
        .target_spot_capacity(nodes.target().1)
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
    list(steps, |step| {
        let properties: Vec<_> = step.properties.iter().collect();
        let jar = HadoopJarStepConfig::builder()
            .jar(step.jar.as_deref().unwrap_or("command-runner.jar"))
            .set_main_class(step.main_class.clone())
            .set_args(list(&step.args, String::clone))
            .set_properties(list(&properties, |&(key, value)| {
                KeyValue::builder().key(key).value(value).build()
            }));
        let action = named(&step.action_on_failure).unwrap_or(ActionOnFailure::Continue);
        StepConfig::builder()
            .name(&step.name)
            .action_on_failure(action)
            .hadoop_jar_step(jar.build())
            .build()
    })
}

/// EMR refuses an empty group at launch, so those are added afterwards.
fn instances(spec: &Spec, subnet: usize) -> JobFlowInstancesConfig {
    let mut all = vec![("MASTER", "master", &spec.master)];
    all.extend(spec.core.iter().map(|nodes| ("CORE", "core", nodes)));
    all.extend(
        spec.task
            .iter()
            .filter(|(_, nodes)| nodes.size() > 0)
            .map(|(name, nodes)| ("TASK", name.as_str(), nodes)),
    );
    let config = JobFlowInstancesConfig::builder();
    let config = if spec.uses_fleets() {
        config
            .set_instance_fleets(list(&all, |&(role, name, nodes)| fleet(role, name, nodes)))
            .set_ec2_subnet_ids(list(&spec.subnets(), String::clone))
    } else {
        config
            .set_instance_groups(list(&all, |&(role, name, nodes)| group(role, name, nodes)))
            .set_ec2_subnet_id(spec.subnets().get(subnet).cloned())
    };
    config
        .keep_job_flow_alive_when_no_steps(spec.keep_job_flow_alive_when_no_steps.unwrap_or(true))
        .set_termination_protected(spec.termination_protection)
        .set_unhealthy_node_replacement(spec.unhealthy_node_replacement)
        .set_placement(
            spec.availability_zone
                .as_ref()
                .map(|zone| PlacementType::builder().availability_zone(zone).build()),
        )
        .set_ec2_key_name(spec.key_name.clone())
        .set_emr_managed_master_security_group(spec.emr_managed_master_security_group.clone())
        .set_emr_managed_slave_security_group(spec.emr_managed_slave_security_group.clone())
        .set_service_access_security_group(spec.service_access_security_group.clone())
        .set_additional_master_security_groups(list(
            &spec.additional_master_security_groups,
            String::clone,
        ))
        .set_additional_slave_security_groups(list(
            &spec.additional_slave_security_groups,
            String::clone,
        ))
        .build()
}

/// `subnet` is which of the spec's subnets a cluster of groups is to try.
pub(crate) fn launch(
    client: &Client,
    spec: &Spec,
    subnet: usize,
    all_tags: &BTreeMap<String, String>,
) -> RunJobFlowFluentBuilder {
    let bootstrap_actions = list(&spec.bootstrap_actions, |action| {
        let script = ScriptBootstrapActionConfig::builder()
            .path(&action.path)
            .set_args(list(&action.args, String::clone));
        BootstrapActionConfig::builder()
            .name(&action.name)
            .script_bootstrap_action(script.build())
            .build()
    });
    let kerberos = spec.kerberos_attributes.as_ref().map(|it| {
        KerberosAttributes::builder()
            .realm(&it.realm)
            .kdc_admin_password(&it.kdc_admin_password)
            .set_cross_realm_trust_principal_password(
                it.cross_realm_trust_principal_password.clone(),
            )
            .set_ad_domain_join_user(it.ad_domain_join_user.clone())
            .set_ad_domain_join_password(it.ad_domain_join_password.clone())
            .build()
    });
    let placement = named(&spec.master_placement_strategy).map(|strategy| {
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
        .instances(instances(spec, subnet))
        .set_applications(list(&spec.applications, |name| {
            Application::builder().name(name).build()
        }))
        .set_auto_scaling_role(spec.autoscaling_role.clone())
        .set_security_configuration(spec.security_configuration.clone())
        .set_kerberos_attributes(kerberos)
        .set_log_uri(spec.log_uri.clone())
        .set_log_encryption_kms_key_id(spec.log_encryption_kms_key_id.clone())
        .set_custom_ami_id(spec.custom_ami_id.clone())
        .set_os_release_label(spec.os_release_label.clone())
        .set_ebs_root_volume_size(spec.ebs_root_volume_size)
        .set_scale_down_behavior(named(&spec.scale_down_behavior))
        .set_additional_info(spec.additional_info.clone())
        .set_placement_group_configs(placement)
        .set_visible_to_all_users(spec.visible_to_all_users)
        .set_step_concurrency_level(spec.step_concurrency_level)
        .set_auto_termination_policy(spec.auto_termination_policy.map(idle_timeout))
        .set_managed_scaling_policy(
            spec.managed_scaling_policy
                .as_ref()
                .map(|it| managed_scaling(it, spec.uses_fleets())),
        )
        .set_configurations(list(&spec.configurations, configuration))
        .set_bootstrap_actions(bootstrap_actions)
        .set_steps(steps(&spec.steps))
        .set_tags(Some(tags(all_tags)))
}
