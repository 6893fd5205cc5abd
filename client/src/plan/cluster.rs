//! The cluster's own fields: which need a new cluster, and which change in place.

use super::{action::PlannedWrite, diff::Diff};
use crate::{
    observed::Cluster,
    spec::{GP3_BASELINE_IOPS, GP3_BASELINE_THROUGHPUT, MAX_STEPS_IN_REQUEST, Spec, missing_steps},
};

/// Compares the fields that only a new cluster can change.
pub(super) fn compare_fixed(spec: &Spec, cluster: &Cluster, diff: &mut Diff) {
    let have = cluster.spec.canonical();
    let want = spec.canonical();
    // This calls a method of `Diff` for each field, under the field's own name.
    macro_rules! compare {
        ($method:ident: $($field:ident),*) => {
            $(diff.$method(stringify!($field), &have.$field, &want.$field);)*
        };
    }
    compare!(fixed:
        release_label, service_role, instance_profile, autoscaling_role, security_configuration,
        kerberos_attributes, log_uri, log_encryption_kms_key_id, custom_ami_id,
        key_name, additional_master_security_groups,
        additional_slave_security_groups, configurations, bootstrap_actions
    );
    compare!(fixed_if_given:
        applications, os_release_label, ebs_root_volume_size, scale_down_behavior, subnet_id,
        availability_zone, emr_managed_master_security_group, emr_managed_slave_security_group,
        service_access_security_group
    );
    // It counts only with a custom AMI, and EMR need not show it otherwise.
    if have.repo_upgrade_on_boot.is_some() {
        compare!(fixed_if_given: repo_upgrade_on_boot);
    }
    // With three masters, AWS may add a placement group that nobody asked for.
    if spec.master_placement_strategy.is_some() {
        compare!(fixed: master_placement_strategy);
    }
    // The cluster is in one subnet and one zone, and any of the spec's will do.
    let places = [
        ("subnet_ids", &have.subnet_id, &want.subnet_ids),
        (
            "availability_zones",
            &have.availability_zone,
            &want.availability_zones,
        ),
    ];
    for (field, place, choices) in places {
        if place.as_ref().is_none_or(|place| !choices.contains(place)) {
            diff.fixed_if_given(field, &Vec::from_iter(place.clone()), choices);
        }
    }
    compare_defaulted(&have, &want, diff);
}

/// Compares the fixed fields for which EMR may show nothing, and use a default.
fn compare_defaulted(have: &Spec, want: &Spec, diff: &mut Diff) {
    diff.fixed_if_given(
        "ebs_root_volume_iops",
        &have.ebs_root_volume_iops.or(Some(GP3_BASELINE_IOPS)),
        &want.ebs_root_volume_iops,
    );
    diff.fixed_if_given(
        "ebs_root_volume_throughput",
        &have
            .ebs_root_volume_throughput
            .or(Some(GP3_BASELINE_THROUGHPUT)),
        &want.ebs_root_volume_throughput,
    );
    diff.fixed_if_given(
        "session_enabled",
        &have.session_enabled.or(Some(false)),
        &want.session_enabled,
    );
    if let Some(given) = &want.monitoring_configuration {
        let present = have.monitoring_configuration.clone().unwrap_or_default();
        diff.fixed(
            "monitoring_configuration",
            &present,
            &given.completed_from(&present),
        );
    }
}

/// The calls that change a cluster's own fields, split around those that change its nodes.
pub(super) struct Updates {
    pub(super) before_nodes: Vec<PlannedWrite>,
    pub(super) after_nodes: Vec<PlannedWrite>,
}

/// Compares the fields that change in place, apart from the tags.
pub(super) fn update(spec: &Spec, cluster: &Cluster, diff: &mut Diff) -> Updates {
    let have = cluster.spec.canonical();
    let want = spec.canonical();
    let mut before_nodes = Vec::new();
    let mut after_nodes = Vec::new();

    if let Some(on) = changed_flag(
        diff,
        "termination_protection",
        have.termination_protection,
        want.termination_protection,
    ) {
        before_nodes.push(PlannedWrite::Protect {
            cluster: cluster.id.clone(),
            on,
        });
    }
    if let Some(on) = changed_flag(
        diff,
        "unhealthy_node_replacement",
        have.unhealthy_node_replacement,
        want.unhealthy_node_replacement,
    ) {
        before_nodes.push(PlannedWrite::ReplaceUnhealthy(on));
    }
    if let Some(on) = changed_flag(
        diff,
        "extended_support",
        have.extended_support.or(Some(false)),
        want.extended_support,
    ) {
        before_nodes.push(PlannedWrite::ExtendedSupport(on));
    }
    let keep_alive = changed_flag(
        diff,
        "keep_job_flow_alive_when_no_steps",
        have.keep_job_flow_alive_when_no_steps,
        want.keep_job_flow_alive_when_no_steps.or(Some(true)),
    );
    if keep_alive == Some(true) {
        before_nodes.push(PlannedWrite::KeepAlive(true));
    }

    let old_level = have.step_concurrency_level.unwrap_or(1);
    let level = want.step_concurrency_level.unwrap_or(1);
    if diff.mutable("step_concurrency_level", &old_level, &level) {
        before_nodes.push(PlannedWrite::Concurrency(level));
    }
    if diff.mutable(
        "auto_termination_policy",
        &have.auto_termination_policy,
        &want.auto_termination_policy,
    ) {
        before_nodes.push(PlannedWrite::IdleTimeout(spec.auto_termination_policy));
    }
    if diff.mutable(
        "managed_scaling_policy",
        &have.managed_scaling_policy,
        &want.managed_scaling_policy,
    ) {
        // Managed scaling and the groups' own policies exclude each other, so the one goes before
        // the other comes.
        match &spec.managed_scaling_policy {
            Some(policy) => after_nodes.push(PlannedWrite::ManagedScaling(Some(policy.clone()))),
            None => before_nodes.push(PlannedWrite::ManagedScaling(None)),
        }
    }
    let steps = missing_steps(&spec.steps, &have.steps);
    if diff.mutable("steps", &Vec::new(), &steps) {
        let mut left = steps.len();
        for batch in steps.chunks(MAX_STEPS_IN_REQUEST) {
            left -= batch.len();
            after_nodes.push(PlannedWrite::AddSteps {
                steps: batch.to_vec(),
                left,
            });
        }
    }
    // Once it is not kept alive the cluster may end at any time, so this comes last of all.
    if keep_alive == Some(false) {
        after_nodes.push(PlannedWrite::KeepAlive(false));
    }
    Updates {
        before_nodes,
        after_nodes,
    }
}

/// Returns the value to which a flag must be set. One that the spec leaves out stays as it is.
fn changed_flag(
    diff: &mut Diff,
    field: &str,
    have: Option<bool>,
    want: Option<bool>,
) -> Option<bool> {
    let on = want?;
    diff.mutable(field, &have, &want).then_some(on)
}
