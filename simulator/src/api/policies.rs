//! The three policies: automatic scaling, managed scaling and auto-termination.

use super::{Answer, Call, Done, groups::place_of};
use crate::{
    cluster::course::Due,
    rules::*,
    scaling::{managed, policy},
    wire::*,
};

pub(super) fn put_scaling(
    call: &mut Call,
    input: PutAutoScalingPolicyInput,
) -> Answer<PutAutoScalingPolicyOutput> {
    let at = call.find(&input.cluster_id)?;
    let group = place_of(call.cluster(at), &input.instance_group_id)?;
    policy::check(
        &input.auto_scaling_policy,
        call.cluster(at).sets[group].role,
        &call.node_context(at),
    )?;
    Ok(call.change(at, |cluster, _| {
        cluster.put_policy(group, input.auto_scaling_policy);
        PutAutoScalingPolicyOutput {
            cluster_id: Some(input.cluster_id),
            instance_group_id: Some(input.instance_group_id),
            auto_scaling_policy: cluster.sets[group].policy().map(policy::Policy::view),
            cluster_arn: cluster.arn(),
        }
    }))
}

pub(super) fn remove_scaling(call: &mut Call, input: RemoveAutoScalingPolicyInput) -> Answer<Done> {
    let at = call.find(&input.cluster_id)?;
    let group = place_of(call.cluster(at), &input.instance_group_id)?;
    let missing = call.cluster(at).sets[group]
        .policy()
        .is_none_or(policy::Policy::is_removed);
    if missing {
        return Err(SCALING_POLICY_MISSING.refuse_with([&input.instance_group_id]));
    }
    call.change(at, |cluster, _| cluster.remove_policy(group));
    Ok(Done {})
}

fn set_managed(call: &mut Call, at: usize, policy: Option<ManagedScalingPolicy>) -> Answer<Done> {
    call.change(at, |cluster, _| {
        cluster.settings.managed_scaling = policy;
        cluster.course.set(Due::ManagedLoad, None);
    });
    Ok(Done {})
}

pub(super) fn put_managed(call: &mut Call, input: PutManagedScalingPolicyInput) -> Answer<Done> {
    let at = call.find(&input.cluster_id)?;
    managed::check(
        &input.managed_scaling_policy,
        call.cluster(at).launch.software,
        &call.cluster(at).scaling_shape(),
    )?;
    set_managed(call, at, Some(input.managed_scaling_policy))
}

pub(super) fn get_managed(
    call: &mut Call,
    input: GetManagedScalingPolicyInput,
) -> Answer<GetManagedScalingPolicyOutput> {
    let at = call.find(&input.cluster_id)?;
    Ok(GetManagedScalingPolicyOutput {
        managed_scaling_policy: call.cluster(at).settings.managed_scaling.clone(),
    })
}

pub(super) fn remove_managed(
    call: &mut Call,
    input: RemoveManagedScalingPolicyInput,
) -> Answer<Done> {
    let at = call.find(&input.cluster_id)?;
    set_managed(call, at, None)
}

/// A policy that gives no timeout has the default of an hour.
pub(super) fn idle_timeout(policy: &AutoTerminationPolicy) -> Answer<i64> {
    let timeout = policy.idle_timeout.unwrap_or(3600);
    IDLE_TIMEOUT_RANGE
        .refuse_if(!(60..=604_800).contains(&timeout))
        .map(|()| timeout)
}

fn set_idle_timeout(call: &mut Call, at: usize, timeout: Option<i64>) -> Answer<Done> {
    call.change(at, |cluster, _| {
        cluster.settings.idle_timeout = timeout;
        cluster.course.set(Due::IdleTimeout, None);
    });
    Ok(Done {})
}

pub(super) fn put_idle_timeout(
    call: &mut Call,
    input: PutAutoTerminationPolicyInput,
) -> Answer<Done> {
    let at = call.find(&input.cluster_id)?;
    let timeout = idle_timeout(&input.auto_termination_policy.unwrap_or_default())?;
    set_idle_timeout(call, at, Some(timeout))
}

pub(super) fn get_idle_timeout(
    call: &mut Call,
    input: GetAutoTerminationPolicyInput,
) -> Answer<GetAutoTerminationPolicyOutput> {
    let at = call.find(&input.cluster_id)?;
    let idle_timeout = call.cluster(at).settings.idle_timeout;
    Ok(GetAutoTerminationPolicyOutput {
        auto_termination_policy: idle_timeout.map(|_| AutoTerminationPolicy { idle_timeout }),
    })
}

pub(super) fn remove_idle_timeout(
    call: &mut Call,
    input: RemoveAutoTerminationPolicyInput,
) -> Answer<Done> {
    let at = call.find(&input.cluster_id)?;
    set_idle_timeout(call, at, None)
}
