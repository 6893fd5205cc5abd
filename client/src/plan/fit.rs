//! Which of a cluster's groups and fleets can serve the spec's, and what none can be changed to.

use std::{cmp::Reverse, collections::BTreeMap};

use super::{diff::Diff, field::Field};
use crate::{
    observed::{Cluster, NodeSet},
    spec::{FleetType, MAX_TASK_GROUPS, Nodes, ReleaseNumber, Role, Spec, could_be_same},
};

/// Compares what only a new cluster can change about its nodes.
pub(super) fn compare_fixed(spec: &Spec, cluster: &Cluster, diff: &mut Diff) {
    match (cluster.uses_fleets, spec.uses_fleets()) {
        (true, false) => return diff.record_replacement("master", &"fleets", &"groups"),
        (false, true) => return diff.record_replacement("master", &"groups", &"fleets"),
        _ => {}
    }
    let master = cluster.sets_with_role(Role::Master).next();
    compare_fixed_set(spec, "master", master, Some(&spec.master), diff);
    let core = cluster.sets_with_role(Role::Core).next();
    compare_fixed_set(spec, "core", core, spec.core.as_ref(), diff);

    // A cluster has one task fleet for good, so a fleet cannot be swapped as a group can.
    let task = cluster.sets_with_role(Role::Task).next();
    if let Some((set, (name, given))) = task.zip(spec.task.first_key_value()) {
        diff.fields
            .extend(changed_amis(spec, &task_address(name), set, given));
    }

    let present = cluster.sets_with_role(Role::Task).count();
    let needed = present + spec.task.len() - match_tasks(spec, cluster).len();
    if needed > MAX_TASK_GROUPS {
        let too_many = format!("{needed} groups, and EMR allows {MAX_TASK_GROUPS}");
        diff.fixed("task", &format!("{present} groups"), &too_many);
    }
}

/// Compares the master or core set. Neither can be added, removed or replaced on its own.
fn compare_fixed_set(
    spec: &Spec,
    address: &str,
    set: Option<&NodeSet>,
    given: Option<&Nodes>,
    diff: &mut Diff,
) {
    let want = given.map(Nodes::canonical);
    let (Some(set), Some(want)) = (set, &want) else {
        diff.fixed(address, &set.map(|set| &set.nodes), &want.as_ref());
        return;
    };
    diff.fields.extend(misfits(spec, address, set, want));
    if set.role != Role::Master {
        diff.fields.extend(changed_amis(spec, address, set, want));
        return;
    }
    let have = set.nodes.target();
    let target = want.target();
    if want.is_fleet() {
        diff.fixed(
            "master.target_on_demand_capacity",
            &have.on_demand,
            &target.on_demand,
        );
        diff.fixed("master.target_spot_capacity", &have.spot, &target.spot);
    } else {
        diff.fixed("master.instance_count", &have.total(), &target.total());
    }
}

/// Returns a field for each of a fleet's types that is to have another AMI. AWS's guide says that
/// the AMI of an existing fleet cannot be changed.
fn changed_amis(spec: &Spec, address: &str, set: &NodeSet, want: &Nodes) -> Vec<Field> {
    let mut diff = Diff::of_nodes(spec, address);
    for asked in &want.instance_type_configs {
        let name = &asked.instance_type;
        if let Some(present) = set.nodes.fleet_type(name) {
            let field = format!("instance_type_configs.{name}.custom_ami_id");
            diff.fixed_if_given(&field, &present.custom_ami_id, &asked.custom_ami_id);
        }
    }
    diff.fields
}

/// Returns the fields in which a set differs from `want`, and which no call can change.
pub(super) fn misfits(spec: &Spec, address: &str, set: &NodeSet, want: &Nodes) -> Vec<Field> {
    let mut diff = Diff::of_nodes(spec, address);
    let have = &set.nodes;
    if want.is_fleet() {
        if set.role == Role::Master {
            diff.fixed(
                "instance_type_configs",
                &types_as_asked(have, want),
                &want.instance_type_configs,
            );
        }
        return diff.fields;
    }
    diff.fixed("instance_type", &have.instance_type, &want.instance_type);
    // A bid implies the market, so with a bid on either side that alone is compared.
    if have.is_spot() != want.is_spot() && have.bid_price.is_none() && want.bid_price.is_none() {
        diff.fixed("market", &have.market, &want.market);
    }
    diff.fixed("bid_price", &have.bid_price, &want.bid_price);
    diff.fixed_if_given("ebs_config", &have.ebs_config, &want.ebs_config);
    diff.fixed_if_given(
        "ebs_optimized",
        &have.ebs_optimized.or(Some(false)),
        &want.ebs_optimized,
    );
    diff.fixed_if_given("custom_ami_id", &have.custom_ami_id, &want.custom_ami_id);
    if !spec.is_at_least(ReleaseNumber::RECONFIGURATION) {
        diff.fixed("configurations", &have.configurations, &want.configurations);
    }
    diff.fields
}

/// Returns a fleet's types, without the settings on which the spec is silent.
pub(super) fn types_as_asked(have: &Nodes, want: &Nodes) -> Vec<FleetType> {
    let mut types = have.instance_type_configs.clone();
    for config in &mut types {
        let Some(asked) = want.fleet_type(&config.instance_type) else {
            continue;
        };
        if asked.ebs_config.is_empty() {
            config.ebs_config.clear();
        }
        config.ebs_optimized = asked
            .ebs_optimized
            .and(config.ebs_optimized.or(Some(false)));
        if asked.custom_ami_id.is_none() {
            config.custom_ami_id = None;
        }
        if asked.priority.is_none() {
            config.priority = None;
        }
    }
    types
}

/// How well an existing set suits a task entry. Fits compare field by field, and the greatest wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    same_name: bool,
    same_configurations: bool,
    same_policy: bool,
    same_target: bool,
    has_nodes: bool,
}

struct Pairing<'a> {
    name: &'a str,
    set: &'a NodeSet,
    fit: Fit,
}

/// Gives each task entry an existing set that can serve it, if there is one.
///
/// No call deletes or renames a group, so a drained one serves again, even under another name.
pub(super) fn match_tasks<'a>(
    spec: &'a Spec,
    cluster: &'a Cluster,
) -> BTreeMap<&'a str, &'a NodeSet> {
    let mut pairings = Vec::new();
    for (name, given) in &spec.task {
        let want = given.canonical();
        for set in cluster.sets_with_role(Role::Task) {
            if !misfits(spec, &task_address(name), set, &want).is_empty() {
                continue;
            }
            let have = &set.nodes;
            let fit = Fit {
                same_name: set.name == given.name_or(name),
                same_configurations: could_be_same(&have.configurations, &want.configurations),
                same_policy: have.autoscaling_policy == want.autoscaling_policy,
                same_target: have.target() == want.target(),
                has_nodes: have.size() > 0,
            };
            pairings.push(Pairing { name, set, fit });
        }
    }
    pairings.sort_by_key(|pairing| Reverse(pairing.fit));

    let mut matched = BTreeMap::new();
    for Pairing { name, set, .. } in pairings {
        if !matched.contains_key(name) && !is_matched(&matched, set) {
            matched.insert(name, set);
        }
    }
    matched
}

pub(super) fn is_matched(matched: &BTreeMap<&str, &NodeSet>, set: &NodeSet) -> bool {
    matched.values().any(|taken| taken.id == set.id)
}

pub(super) fn task_address(name: &str) -> String {
    format!("task.{name}")
}
