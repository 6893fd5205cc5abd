//! Sends each action of a plan as its one call.

use aws_sdk_emr::types::{
    InstanceFleetModifyConfig, InstanceFleetType, InstanceGroupModifyConfig, InstanceRoleType,
    builders::InstanceFleetModifyConfigBuilder,
};

use crate::{
    OWNER_TAG, REPLACES_TAG,
    plan::PlannedWrite,
    run::{CallFailure, Run},
    sdk::request,
    spec::{Capacity, MAX_TAGS, Spec, Tags},
    step_record::StepRecord,
};

/// The ids of what a write made.
pub(crate) enum Made {
    Nothing,
    Cluster(String),
    Steps(Vec<String>),
}

/// Sends an action to `cluster_id`, unless it names its own cluster.
pub(crate) async fn send(
    run: &mut Run<'_>,
    spec: &Spec,
    cluster_id: &str,
    action: &PlannedWrite,
    subnet_index: usize,
) -> Result<Made, CallFailure> {
    let emr = run.emr();
    // Each call is boxed, or this function's future would be as large as all of them together.
    macro_rules! send {
        ($operation:literal, $call:expr) => {
            run.send($operation, Box::pin($call.send())).await?
        };
    }
    match action {
        PlannedWrite::Launch { replaces } => {
            let spec = &spec.at_launch();
            let tags = launch_tags(spec, replaces.as_ref());
            let output = send!(
                "RunJobFlow",
                request::launch(emr, spec, subnet_index, &tags)
            );
            return Ok(output.job_flow_id.map_or(Made::Nothing, Made::Cluster));
        }
        PlannedWrite::Terminate { cluster } => {
            send!(
                "TerminateJobFlows",
                emr.terminate_job_flows().job_flow_ids(cluster)
            );
        }
        PlannedWrite::Protect { cluster, on } => {
            let call = emr
                .set_termination_protection()
                .job_flow_ids(cluster)
                .termination_protected(*on);
            send!("SetTerminationProtection", call);
        }
        PlannedWrite::Tag(tags) => {
            let call = emr
                .add_tags()
                .resource_id(cluster_id)
                .set_tags(Some(request::tags(tags)));
            send!("AddTags", call);
        }
        PlannedWrite::Untag(keys) => {
            let call = emr
                .remove_tags()
                .resource_id(cluster_id)
                .set_tag_keys(Some(keys.clone()));
            send!("RemoveTags", call);
        }
        PlannedWrite::KeepAlive(on) => {
            let call = emr
                .set_keep_job_flow_alive_when_no_steps()
                .job_flow_ids(cluster_id)
                .keep_job_flow_alive_when_no_steps(*on);
            send!("SetKeepJobFlowAliveWhenNoSteps", call);
        }
        PlannedWrite::ReplaceUnhealthy(on) => {
            let call = emr
                .set_unhealthy_node_replacement()
                .job_flow_ids(cluster_id)
                .unhealthy_node_replacement(*on);
            send!("SetUnhealthyNodeReplacement", call);
        }
        PlannedWrite::ExtendedSupport(on) => {
            let call = emr
                .modify_cluster()
                .cluster_id(cluster_id)
                .extended_support(*on);
            send!("ModifyCluster", call);
        }
        PlannedWrite::Concurrency(level) => {
            let call = emr
                .modify_cluster()
                .cluster_id(cluster_id)
                .step_concurrency_level(*level);
            send!("ModifyCluster", call);
        }
        PlannedWrite::IdleTimeout(Some(policy)) => {
            let call = emr
                .put_auto_termination_policy()
                .cluster_id(cluster_id)
                .auto_termination_policy(request::idle_timeout(*policy));
            send!("PutAutoTerminationPolicy", call);
        }
        PlannedWrite::IdleTimeout(None) => {
            let call = emr.remove_auto_termination_policy().cluster_id(cluster_id);
            send!("RemoveAutoTerminationPolicy", call);
        }
        PlannedWrite::ManagedScaling(Some(policy)) => {
            let call = emr
                .put_managed_scaling_policy()
                .cluster_id(cluster_id)
                .managed_scaling_policy(request::managed_scaling(policy, spec));
            send!("PutManagedScalingPolicy", call);
        }
        PlannedWrite::ManagedScaling(None) => {
            let call = emr.remove_managed_scaling_policy().cluster_id(cluster_id);
            send!("RemoveManagedScalingPolicy", call);
        }
        PlannedWrite::AddSteps { steps, .. } => {
            let call = emr
                .add_job_flow_steps()
                .job_flow_id(cluster_id)
                .set_execution_role_arn(spec.step_execution_role_arn.clone())
                .set_steps(request::steps(steps));
            let output = send!("AddJobFlowSteps", call);
            return Ok(output.step_ids.map_or(Made::Nothing, Made::Steps));
        }
        PlannedWrite::CancelSteps(ids) => {
            let call = emr
                .cancel_steps()
                .cluster_id(cluster_id)
                .set_step_ids(Some(ids.clone()));
            send!("CancelSteps", call);
        }
        PlannedWrite::AddNodes { name, nodes } if nodes.is_fleet() => {
            let fleet = request::fleet(InstanceFleetType::Task, name, nodes);
            let call = emr
                .add_instance_fleet()
                .cluster_id(cluster_id)
                .instance_fleet(fleet);
            send!("AddInstanceFleet", call);
        }
        PlannedWrite::AddNodes { name, nodes } => {
            let group = request::group(InstanceRoleType::Task, name, nodes);
            let call = emr
                .add_instance_groups()
                .job_flow_id(cluster_id)
                .instance_groups(group);
            send!("AddInstanceGroups", call);
        }
        PlannedWrite::Resize { set, to } if spec.uses_fleets() => {
            let change = fleet_change(set, *to).build();
            let call = emr
                .modify_instance_fleet()
                .cluster_id(cluster_id)
                .instance_fleet(change);
            send!("ModifyInstanceFleet", call);
        }
        PlannedWrite::Resize { set, to } => {
            let change = InstanceGroupModifyConfig::builder()
                .instance_group_id(set)
                .instance_count(to.total())
                .build();
            let call = emr
                .modify_instance_groups()
                .cluster_id(cluster_id)
                .instance_groups(change);
            send!("ModifyInstanceGroups", call);
        }
        PlannedWrite::Retype {
            fleet,
            types,
            target,
            cleared,
            ..
        } => {
            let change = fleet_change(fleet, *target)
                .set_instance_type_configs(request::changed_fleet_types(types, cleared))
                .build();
            let call = emr
                .modify_instance_fleet()
                .cluster_id(cluster_id)
                .instance_fleet(change);
            send!("ModifyInstanceFleet", call);
        }
        PlannedWrite::FleetSettings {
            fleet,
            resize,
            context,
        } => {
            let change = InstanceFleetModifyConfig::builder()
                .instance_fleet_id(fleet)
                .set_resize_specifications(resize.as_ref().map(request::resize_specifications))
                .set_context(context.clone());
            let call = emr
                .modify_instance_fleet()
                .cluster_id(cluster_id)
                .instance_fleet(change.build());
            send!("ModifyInstanceFleet", call);
        }
        PlannedWrite::Reconfigure { group, to } => {
            let change = InstanceGroupModifyConfig::builder()
                .instance_group_id(group)
                .set_configurations(Some(to.iter().map(request::configuration).collect()))
                .build();
            let call = emr
                .modify_instance_groups()
                .cluster_id(cluster_id)
                .instance_groups(change);
            send!("ModifyInstanceGroups", call);
        }
        PlannedWrite::Policy {
            group,
            to: Some(policy),
        } => {
            let call = emr
                .put_auto_scaling_policy()
                .cluster_id(cluster_id)
                .instance_group_id(group)
                .auto_scaling_policy(request::scaling_policy(policy));
            send!("PutAutoScalingPolicy", call);
        }
        PlannedWrite::Policy { group, to: None } => {
            let call = emr
                .remove_auto_scaling_policy()
                .cluster_id(cluster_id)
                .instance_group_id(group);
            send!("RemoveAutoScalingPolicy", call);
        }
    }
    Ok(Made::Nothing)
}

/// Returns the spec's tags and the reconciler's own.
fn launch_tags(spec: &Spec, replaces: Option<&String>) -> Tags {
    let mut tags = spec.tags.clone();
    tags.insert(OWNER_TAG.to_owned(), spec.owner_tag_value());
    if let Some(old) = replaces {
        tags.insert(REPLACES_TAG.to_owned(), old.clone());
    }
    let room = MAX_TAGS.saturating_sub(tags.len());
    tags.extend(StepRecord::default().tags_with(&spec.steps, &spec.secret_values, room));
    tags
}

/// EMR wants both targets in every change of a fleet's size.
fn fleet_change(fleet_id: &str, target: Capacity) -> InstanceFleetModifyConfigBuilder {
    InstanceFleetModifyConfig::builder()
        .instance_fleet_id(fleet_id)
        .target_on_demand_capacity(target.on_demand)
        .target_spot_capacity(target.spot)
}
