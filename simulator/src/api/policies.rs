//! The three policies: automatic scaling, managed scaling and auto-termination.

use super::{
    ApiResult, Call, Done,
    groups::find_group,
    request::{self, NodeContext},
};
use crate::{
    cluster::{
        index::ClusterIndex,
        nodes::{NodeSet, Role},
        scaling::Policy,
    },
    rules,
    wire::*,
};

pub(super) fn put_scaling(
    call: &mut Call,
    input: PutAutoScalingPolicyInput,
) -> ApiResult<PutAutoScalingPolicyOutput> {
    let index = call.find_cluster(&input.cluster_id)?;
    let cluster = call.cluster(index);
    let set = find_group(cluster, &input.instance_group_id)?;
    let group = set.index();
    let context = NodeContext::of(cluster, call.region_name(), call.world);
    let policy =
        request::policies::scaling_policy(input.auto_scaling_policy, set.role(), &context)?;

    Ok(call.write(index, |cluster, _| {
        cluster.put_scaling_policy(group, policy);
        PutAutoScalingPolicyOutput {
            cluster_id: Some(input.cluster_id),
            instance_group_id: Some(input.instance_group_id),
            auto_scaling_policy: cluster.policy_view(group),
            cluster_arn: Some(cluster.launch.arn.clone()),
        }
    }))
}

pub(super) fn remove_scaling(
    call: &mut Call,
    input: RemoveAutoScalingPolicyInput,
) -> ApiResult<Done> {
    let index = call.find_cluster(&input.cluster_id)?;
    let cluster = call.cluster(index);
    let group = find_group(cluster, &input.instance_group_id)?.index();
    if cluster.scaling.policy(group).is_none_or(Policy::is_removed) {
        return Err(rules::SCALING_POLICY_MISSING.refusal_with([&input.instance_group_id]));
    }
    call.write(index, |cluster, _| cluster.remove_scaling_policy(group));
    Ok(Done {})
}

pub(super) fn put_managed(call: &mut Call, input: PutManagedScalingPolicyInput) -> ApiResult<Done> {
    let index = call.find_cluster(&input.cluster_id)?;
    let cluster = call.cluster(index);
    let policy = request::policies::managed_policy(
        input.managed_scaling_policy,
        &cluster.launch.software,
        cluster.launch.node_set_kind,
        cluster.nodes.with_role(Role::Core).map(NodeSet::kind),
        call.world,
    )?;
    rules::SCALING_KINDS_MIXED.refuse_if(cluster.scaling.has_policies())?;
    call.write(index, |cluster, _| {
        cluster.set_managed_scaling(Some(policy))
    });
    Ok(Done {})
}

pub(super) fn get_managed(
    call: &mut Call,
    input: GetManagedScalingPolicyInput,
) -> ApiResult<GetManagedScalingPolicyOutput> {
    let index = call.find_cluster(&input.cluster_id)?;
    let policy = call.cluster(index).scaling.managed_policy();
    Ok(GetManagedScalingPolicyOutput {
        managed_scaling_policy: policy.map(|policy| policy.as_sent.clone()),
    })
}

pub(super) fn remove_managed(
    call: &mut Call,
    input: RemoveManagedScalingPolicyInput,
) -> ApiResult<Done> {
    let index = call.find_cluster(&input.cluster_id)?;
    call.write(index, |cluster, _| cluster.set_managed_scaling(None));
    Ok(Done {})
}

fn find_cluster_for_idle_timeout(call: &mut Call, id: &str) -> ApiResult<ClusterIndex> {
    let index = call.find_cluster(id)?;
    let software = &call.cluster(index).launch.software;
    request::policies::check_auto_termination_release(software, call.world)?;
    Ok(index)
}

pub(super) fn put_idle_timeout(
    call: &mut Call,
    input: PutAutoTerminationPolicyInput,
) -> ApiResult<Done> {
    let index = find_cluster_for_idle_timeout(call, &input.cluster_id)?;
    let timeout = request::policies::idle_timeout(
        &input.auto_termination_policy.unwrap_or_default(),
        call.world,
    )?;
    call.write(index, |cluster, _| cluster.set_idle_timeout(Some(timeout)));
    Ok(Done {})
}

pub(super) fn get_idle_timeout(
    call: &mut Call,
    input: GetAutoTerminationPolicyInput,
) -> ApiResult<GetAutoTerminationPolicyOutput> {
    let index = find_cluster_for_idle_timeout(call, &input.cluster_id)?;
    let timeout = call.cluster(index).settings.idle_timeout;
    let policy = timeout.map(|timeout| AutoTerminationPolicy {
        idle_timeout: Some(timeout.as_secs() as i64),
    });
    Ok(GetAutoTerminationPolicyOutput {
        auto_termination_policy: policy,
    })
}

pub(super) fn remove_idle_timeout(
    call: &mut Call,
    input: RemoveAutoTerminationPolicyInput,
) -> ApiResult<Done> {
    let index = call.find_cluster(&input.cluster_id)?;
    call.write(index, |cluster, _| cluster.set_idle_timeout(None));
    Ok(Done {})
}
