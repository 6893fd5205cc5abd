//! The cluster's own fields: which need a new cluster, and which change in place.

use std::collections::{BTreeMap, BTreeSet};

use super::{Action, Diff};
use crate::{
    observe::Cluster,
    spec::{Spec, Step},
};

pub(super) fn compare_fixed(spec: &Spec, cluster: &Cluster, diff: &mut Diff) {
    let (have, want) = (cluster.spec.canonical(), spec.canonical());
    macro_rules! compare {
        ($how:ident: $($field:ident),*) => { $(diff.$how(stringify!($field), &have.$field, &want.$field);)* };
    }
    compare!(fixed: release_label, service_role, instance_profile, autoscaling_role, security_configuration,
        kerberos_attributes, log_uri, log_encryption_kms_key_id, custom_ami_id, master_placement_strategy, key_name,
        additional_master_security_groups, additional_slave_security_groups, configurations, bootstrap_actions);
    compare!(fixed_if_given: applications, os_release_label, ebs_root_volume_size, scale_down_behavior, subnet_id,
        availability_zone, emr_managed_master_security_group, emr_managed_slave_security_group,
        service_access_security_group);
    let subnet: Vec<String> = have.subnet_id.into_iter().collect();
    if !subnet.iter().any(|id| want.subnet_ids.contains(id)) {
        diff.fixed_if_given("subnet_ids", &subnet, &want.subnet_ids);
    }
}

/// The steps of the spec that the cluster has never had. A step that the spec lists twice runs
/// twice.
pub(crate) fn missing_steps(wanted: &[Step], present: &[Step]) -> Vec<Step> {
    let mut unclaimed: Vec<Step> = present.iter().map(Step::canonical).collect();
    let mut claim = |step: Step| {
        unclaimed
            .iter()
            .position(|it| *it == step)
            .map(|at| unclaimed.swap_remove(at))
            .is_some()
    };
    wanted
        .iter()
        .filter(|step| !claim(step.canonical()))
        .cloned()
        .collect()
}

/// The calls to make before the nodes are changed, and those to make after.
pub(super) fn update(
    spec: &Spec,
    cluster: &Cluster,
    diff: &mut Diff,
) -> (Vec<Action>, Vec<Action>) {
    let (have, want) = (cluster.spec.canonical(), spec.canonical());
    let (mut first, mut last) = (update_tags(&have.tags, &want.tags, diff), Vec::new());
    let mut flag = |field, have: Option<bool>, want: Option<bool>| {
        want.filter(|_| diff.mutable(field, &have, &want))
    };
    let protect = |on| Action::Protect {
        cluster: cluster.id.clone(),
        on,
    };
    first.extend(
        flag(
            "termination_protection",
            have.termination_protection,
            want.termination_protection,
        )
        .map(protect),
    );
    first.extend(
        flag(
            "unhealthy_node_replacement",
            have.unhealthy_node_replacement,
            want.unhealthy_node_replacement,
        )
        .map(Action::ReplaceUnhealthy),
    );
    first.extend(
        flag(
            "visible_to_all_users",
            have.visible_to_all_users,
            want.visible_to_all_users,
        )
        .map(Action::Visible),
    );
    let keep_alive = want.keep_job_flow_alive_when_no_steps.or(Some(true));
    let keep_alive = flag(
        "keep_job_flow_alive_when_no_steps",
        have.keep_job_flow_alive_when_no_steps,
        keep_alive,
    );
    first.extend(keep_alive.filter(|&on| on).map(Action::KeepAlive));

    let level = want.step_concurrency_level.unwrap_or(1);
    if diff.mutable(
        "step_concurrency_level",
        &have.step_concurrency_level.unwrap_or(1),
        &level,
    ) {
        first.push(Action::Concurrency(level));
    }
    if diff.mutable(
        "auto_termination_policy",
        &have.auto_termination_policy,
        &want.auto_termination_policy,
    ) {
        first.push(Action::IdleTimeout(spec.auto_termination_policy));
    }
    // Managed scaling and the groups' own policies exclude each other, so the one goes before the
    // other comes.
    if diff.mutable(
        "managed_scaling_policy",
        &have.managed_scaling_policy,
        &want.managed_scaling_policy,
    ) {
        let when = if want.managed_scaling_policy.is_some() {
            &mut last
        } else {
            &mut first
        };
        when.push(Action::ManagedScaling(spec.managed_scaling_policy.clone()));
    }
    let steps = missing_steps(&spec.steps, &have.steps);
    if diff.mutable("steps", &Vec::new(), &steps) {
        last.push(Action::AddSteps(steps));
    }
    // Once it is not kept alive the cluster may end at any time, so this comes last of all.
    last.extend(keep_alive.filter(|&on| !on).map(Action::KeepAlive));
    (first, last)
}

fn update_tags(
    have: &BTreeMap<String, String>,
    want: &BTreeMap<String, String>,
    diff: &mut Diff,
) -> Vec<Action> {
    let (mut added, mut removed) = (BTreeMap::new(), Vec::new());
    let keys: BTreeSet<&String> = have
        .keys()
        .chain(want.keys())
        .filter(|key| !key.starts_with("aws:") && !key.starts_with("emr-sim:"))
        .collect();
    for key in keys
        .into_iter()
        .filter(|&key| diff.mutable(&format!("tags.{key}"), &have.get(key), &want.get(key)))
    {
        match want.get(key) {
            Some(value) => drop(added.insert(key.clone(), value.clone())),
            None => removed.push(key.clone()),
        }
    }
    let untag = (!removed.is_empty()).then_some(Action::Untag(removed));
    untag
        .into_iter()
        .chain((!added.is_empty()).then_some(Action::Tag(added)))
        .collect()
}
