//! What a plan says besides its changes: the problems that stop it, and notes for a person.

use std::collections::BTreeSet;

use super::{HOW_TO_CANCEL, Plan, PlannedWrite};
use crate::{
    OWNER_TAG,
    observed::{Cluster, OwnedClusters},
    spec::{Nodes, Role, Spec, masked_fields, without_empty_members},
    step_record::STEPS_TAG,
};

/// Settings that a cluster has only because someone asked, and that a spec may leave out.
const OPTIONAL_CLUSTER_FIELDS: [&str; 5] = [
    "ebs_root_volume_iops",
    "ebs_root_volume_throughput",
    "monitoring_configuration",
    "extended_support",
    "session_enabled",
];
const OPTIONAL_NODE_FIELDS: [&str; 4] = [
    "custom_ami_id",
    "launch_specifications",
    "resize_specifications",
    "context",
];

pub(super) fn for_apply(spec: &Spec, owned: &OwnedClusters, plan: &mut Plan) {
    refuse_masked_values(spec, plan);
    about_strangers(spec, owned, plan.launches_cluster(), plan);
    let Some(cluster) = &owned.current else {
        return;
    };
    about_unfinished_runs(owned, cluster, plan);
    if plan.launches_cluster() {
        about_order_of_replacement(spec, cluster, plan);
        plan.notes.extend(settings_left_behind(spec, cluster));
        return;
    }
    refuse_second_ami(cluster, plan);
    about_step_record(cluster, plan);
    for set in &cluster.sets {
        if set.running.total() < set.nodes.size() {
            let name = &set.name;
            plan.notes.push(format!(
                "`{name}` is short of its target: {}.",
                set.status()
            ));
        }
    }
    if spec.visible_to_all_users == Some(false) && cluster.spec.visible_to_all_users == Some(true) {
        plan.notes
            .push("`visible_to_all_users: false` has no effect on AWS.".to_owned());
    }
}

pub(super) fn for_destroy(spec: &Spec, owned: &OwnedClusters, plan: &mut Plan) {
    let has_found_nothing = plan.is_empty() && owned.gone.is_empty();
    about_strangers(spec, owned, has_found_nothing, plan);
}

pub(super) fn about_active_steps(plan: &mut Plan) {
    if plan.waits_for_steps && !plan.active_steps.is_empty() {
        let note = format!("The run waits for those steps, until its timeout. {HOW_TO_CANCEL}.");
        plan.notes.push(note);
    }
}

fn about_unfinished_runs(owned: &OwnedClusters, current: &Cluster, plan: &mut Plan) {
    let id = &current.id;
    for spare in &owned.spares {
        plan.notes.push(format!(
            "Cluster {} is left over from another run, and never took over from {id}.",
            spare.id
        ));
    }
    if let Some(old) = &owned.retired {
        plan.notes.push(format!(
            "Cluster {id} was launched to replace {}, which ends once {id} is ready. If {id} \
             fails, or time runs out, it is terminated instead.",
            old.id
        ));
    }
}

fn about_order_of_replacement(spec: &Spec, old: &Cluster, plan: &mut Plan) {
    if !spec.lifecycle.creates_first() {
        let note = "The old cluster is terminated first. If the launch then fails, there is none.";
        plan.notes.push(note.to_owned());
    } else if let Some(root) = spec.hbase_roots().intersection(&old.hbase_roots()).next() {
        plan.problems.push(format!(
            "The old cluster and the new one would both use the HBase root {root}, which only one \
             may do at a time. To terminate the old one first, say `create_before_destroy: false` \
             under `lifecycle`."
        ));
    } else {
        let note = "The new cluster is launched first, so both will run for a while. If it fails, \
                    the old one stays.";
        plan.notes.push(note.to_owned());
    }
}

/// With no record, a step that EMR does not list may be new, or may have run long ago.
fn about_step_record(cluster: &Cluster, plan: &mut Plan) {
    let writes_record = |action: &PlannedWrite| matches!(action, PlannedWrite::Tag(tags) if tags.contains_key(STEPS_TAG));
    if plan.is_empty() && plan.actions.iter().any(writes_record) {
        plan.notes.push(format!(
            "`apply` will record the cluster's steps in its tag `{STEPS_TAG}`."
        ));
    }
    if !cluster.may_have_dropped_steps || cluster.spec.tags.contains_key(STEPS_TAG) {
        return;
    }
    let names: Vec<&String> = plan.added_steps().map(|step| &step.name).collect();
    if !names.is_empty() {
        plan.problems.push(format!(
            "The steps {names:?} may have run already: EMR no longer lists all of the cluster's \
             steps, and the cluster has no record of them. Take those that have run out of the \
             spec. To run the rest, give the cluster the tag `{STEPS_TAG}`, with no value."
        ));
    }
}

/// EMR would take the stars for the password itself.
fn refuse_masked_values(spec: &Spec, plan: &mut Plan) {
    let mut fields = Vec::new();
    if plan.launches_cluster() {
        fields = masked_fields(spec);
    }
    for action in &plan.actions {
        fields.extend(match action {
            PlannedWrite::AddNodes { nodes, .. } => masked_fields(nodes),
            PlannedWrite::AddSteps { steps, .. } => masked_fields(steps),
            PlannedWrite::Reconfigure { to, .. } => masked_fields(to),
            PlannedWrite::Retype { types, .. } => masked_fields(types),
            _ => continue,
        });
    }
    for field in fields {
        plan.problems.push(format!(
            "{field} is `********`, which is only how EMR shows a secret. Give the value itself, \
             or a name from `secrets`."
        ));
    }
}

/// AWS's guide says that a cluster which was launched with one AMI for all its nodes takes no other.
fn refuse_second_ami(cluster: &Cluster, plan: &mut Plan) {
    let Some(only) = &cluster.spec.custom_ami_id else {
        return;
    };
    let mut amis = BTreeSet::new();
    for action in &plan.actions {
        let types = match action {
            PlannedWrite::AddNodes { nodes, .. } => {
                amis.extend(&nodes.custom_ami_id);
                &nodes.instance_type_configs
            }
            PlannedWrite::Retype { types, .. } => types,
            _ => continue,
        };
        amis.extend(types.iter().flat_map(|config| &config.custom_ami_id));
    }
    amis.remove(only);
    for ami in amis {
        plan.problems.push(format!(
            "The cluster has {only} for all its nodes, so none can have {ami}. To mix AMIs, move \
             `custom_ami_id` from the top of the spec to each group or type. That makes a new \
             cluster."
        ));
    }
}

/// A cluster that cannot be read may be the spec's own. `relies_on_absence` says whether the plan
/// would be wrong in that case.
fn about_strangers(spec: &Spec, owned: &OwnedClusters, relies_on_absence: bool, plan: &mut Plan) {
    let name = &spec.name;
    for id in &owned.strangers.namesakes {
        plan.notes.push(format!(
            "Cluster {id} is also named `{name}`. It lacks this spec's `{OWNER_TAG}` tag, so it is \
             left alone."
        ));
    }
    for id in &owned.strangers.hidden_namesakes {
        let remark = format!(
            "Cluster {id} is named `{name}`, and may be this spec's, but DescribeCluster is denied \
             for it."
        );
        if relies_on_absence {
            plan.problems.push(remark);
            plan.could_not_look = true;
        } else {
            plan.notes.push(remark);
        }
    }
}

/// A spec that leaves a setting out keeps it, but only for as long as the cluster lasts.
fn settings_left_behind(spec: &Spec, cluster: &Cluster) -> Option<String> {
    let have = without_empty_members(&cluster.spec);
    let want = without_empty_members(spec);
    let mut fields = Vec::new();
    for field in OPTIONAL_CLUSTER_FIELDS {
        if !have[field].is_null() && have[field] != false && want[field].is_null() {
            fields.push(field.to_owned());
        }
    }
    for set in &cluster.sets {
        let (address, given) = match set.role {
            Role::Master => ("master".to_owned(), Some(&spec.master)),
            Role::Core => ("core".to_owned(), spec.core.as_ref()),
            Role::Task => (format!("task.{}", set.name), spec.task.get(&set.name)),
        };
        if let Some(given) = given {
            let left_out = node_fields_left_out(&set.nodes, given).into_iter();
            fields.extend(left_out.map(|field| format!("{address}.{field}")));
        }
    }
    (!fields.is_empty()).then(|| {
        let fields = fields.join(", ");
        format!("The spec does not mention these, so the new cluster will not have them: {fields}.")
    })
}

fn node_fields_left_out(have: &Nodes, given: &Nodes) -> Vec<&'static str> {
    let present = without_empty_members(have);
    let wanted = without_empty_members(given);
    let is_left_out = |field: &&str| !present[field].is_null() && wanted[field].is_null();
    let mut fields: Vec<&str> = OPTIONAL_NODE_FIELDS
        .into_iter()
        .filter(is_left_out)
        .collect();

    let completed = given.types_completed_from(have);
    let pairs = || completed.iter().zip(&given.instance_type_configs);
    if pairs().any(|(kept, asked)| kept.priority != asked.priority) {
        fields.push("instance_type_configs.priority");
    }
    if pairs().any(|(kept, asked)| kept.custom_ami_id != asked.custom_ami_id) {
        fields.push("instance_type_configs.custom_ami_id");
    }
    fields
}
