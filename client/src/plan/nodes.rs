//! Groups and fleets: which existing one serves each of the spec's, and what must be done to it.

use std::collections::BTreeMap;

use super::{Action, Diff, Field, Plan, Verb};
use crate::{
    observe::{Cluster, NodeSet, Role},
    spec::{Nodes, Spec, brief},
};

const MAX_TASK_GROUPS: usize = 48;

fn of_role(cluster: &Cluster, role: Role) -> impl Iterator<Item = &NodeSet> {
    cluster.sets.iter().filter(move |set| set.role == role)
}

/// The fields in which a group differs that no call can change.
fn misfit(spec: &Spec, address: &str, set: &NodeSet, want: &Nodes) -> Vec<Field> {
    let (mut diff, have) = (Diff::new(spec, address), &set.nodes);
    if !want.is_fleet() {
        diff.fixed("instance_type", &have.instance_type, &want.instance_type);
        if have.is_spot() != want.is_spot() && have.bid_price.is_none() && want.bid_price.is_none()
        {
            diff.fixed("market", &have.market, &want.market);
        }
        diff.fixed("bid_price", &have.bid_price, &want.bid_price);
        diff.fixed_if_given("ebs_config", &have.ebs_config, &want.ebs_config);
        diff.fixed_if_given(
            "ebs_optimized",
            &have.ebs_optimized.or(Some(false)),
            &want.ebs_optimized,
        );
        if spec.release() < Some((5, 21)) {
            diff.fixed("configurations", &have.configurations, &want.configurations);
        }
    } else if set.role == Role::Master {
        diff.fixed(
            "instance_type_configs",
            &types_as_asked(have, want),
            &want.instance_type_configs,
        );
    }
    diff.fields
}

/// A fleet's types, without the volumes that EMR chose where the spec asks for none.
fn types_as_asked(have: &Nodes, want: &Nodes) -> Vec<crate::spec::FleetType> {
    let mut types = have.instance_type_configs.clone();
    for it in &mut types {
        if want
            .instance_type_configs
            .iter()
            .any(|asked| asked.instance_type == it.instance_type && asked.ebs_config.is_empty())
        {
            it.ebs_config.clear();
        }
    }
    types
}

/// Gives each task entry a group that fits, if there is one. No call deletes or renames a group, so
/// a drained one serves again, even under another name. The best pairs are made first: by name,
/// then by how little must change.
fn match_tasks<'a>(spec: &'a Spec, cluster: &'a Cluster) -> BTreeMap<&'a str, &'a NodeSet> {
    let mut pairs = Vec::new();
    for (name, want) in &spec.task {
        let want = want.canonical();
        for set in of_role(cluster, Role::Task)
            .filter(|set| misfit(spec, &format!("task.{name}"), set, &want).is_empty())
        {
            let have = &set.nodes;
            let same = [
                have.configurations == want.configurations,
                have.autoscaling_policy == want.autoscaling_policy,
            ];
            pairs.push((
                (
                    set.name == *name,
                    same,
                    have.target() == want.target(),
                    have.size() > 0,
                ),
                name.as_str(),
                set,
            ));
        }
    }
    pairs.sort_by_key(|&(merit, ..)| std::cmp::Reverse(merit));
    let mut matched = BTreeMap::new();
    for (_, name, set) in pairs {
        if !matched.values().any(|taken: &&NodeSet| taken.id == set.id) {
            matched.entry(name).or_insert(set);
        }
    }
    matched
}

pub(super) fn compare_fixed(spec: &Spec, cluster: &Cluster, diff: &mut Diff) {
    let kind = |fleets| if fleets { "fleets" } else { "groups" };
    if cluster.fleets != spec.uses_fleets() {
        return diff.record(
            "master",
            &kind(cluster.fleets),
            &kind(spec.uses_fleets()),
            true,
        );
    }
    for (address, role, want) in [
        ("master", Role::Master, Some(&spec.master)),
        ("core", Role::Core, spec.core.as_ref()),
    ] {
        match (of_role(cluster, role).next(), want.map(Nodes::canonical)) {
            (Some(set), Some(want)) => {
                diff.fields.extend(misfit(spec, address, set, &want));
                if role == Role::Master && want.is_fleet() {
                    diff.fixed(
                        "master.target_on_demand_capacity",
                        &set.nodes.target().0,
                        &want.target().0,
                    );
                    diff.fixed(
                        "master.target_spot_capacity",
                        &set.nodes.target().1,
                        &want.target().1,
                    );
                } else if role == Role::Master {
                    diff.fixed("master.instance_count", &set.nodes.size(), &want.size());
                }
            }
            (set, want) => diff.fixed(address, &set.map(|set| set.nodes.clone()), &want),
        }
    }
    let present = of_role(cluster, Role::Task).count();
    let needed = present + spec.task.len() - match_tasks(spec, cluster).len();
    if needed > MAX_TASK_GROUPS {
        diff.fixed(
            "task",
            &format!("{present} groups"),
            &format!("{needed} groups, and EMR allows {MAX_TASK_GROUPS}"),
        );
    }
}

/// What brings a group or fleet that fits to its spec.
fn adjust(spec: &Spec, address: &str, set: &NodeSet, given: &Nodes, plan: &mut Plan) -> Vec<Field> {
    let (mut diff, have, want, id) = (
        Diff::new(spec, address),
        &set.nodes,
        given.canonical(),
        || set.id.clone(),
    );
    let policy_changes = diff.mutable(
        "autoscaling_policy",
        &have.autoscaling_policy,
        &want.autoscaling_policy,
    ) || set.has_failed_policy()
        && want.autoscaling_policy.is_some()
        && diff.mutable("autoscaling_policy.state", &"FAILED", &"ATTACHED");
    if policy_changes {
        plan.actions.push(Action::Policy {
            group: id(),
            to: given.autoscaling_policy.clone(),
        });
    }
    if diff.mutable("configurations", &have.configurations, &want.configurations) {
        plan.actions.push(Action::Reconfigure {
            group: id(),
            to: given.configurations.clone(),
        });
    }

    let policy = if policy_changes {
        &want.autoscaling_policy
    } else {
        &have.autoscaling_policy
    };
    let scaled = policy.is_some() || spec.managed_scaling_policy.is_some();
    let mut target = have.target();
    if !scaled {
        let fields = if want.is_fleet() {
            ["target_on_demand_capacity", "target_spot_capacity"]
        } else {
            ["instance_count"; 2]
        };
        for (field, now, wanted) in [
            (fields[0], &mut target.0, want.target().0),
            (fields[1], &mut target.1, want.target().1),
        ] {
            if diff.mutable(field, now, &wanted) {
                *now = wanted;
            }
        }
    }
    if diff.mutable(
        "instance_type_configs",
        &types_as_asked(have, &want),
        &want.instance_type_configs,
    ) {
        plan.actions.push(Action::Retype {
            fleet: id(),
            types: given.instance_type_configs.clone(),
            target,
        });
    } else if target != have.target()
        || set.is_suspended() && diff.mutable("state", &set.state.as_str(), &"RUNNING")
    {
        plan.actions.push(Action::Resize {
            set: id(),
            to: target,
        });
    }
    diff.fields
}

/// EMR cannot delete a group or fleet, so it is emptied. A policy would fill it again, so that goes
/// first.
fn drain(set: &NodeSet, plan: &mut Plan) {
    if set.nodes.autoscaling_policy.is_some() {
        plan.actions.push(Action::Policy {
            group: set.id.clone(),
            to: None,
        });
    }
    if set.nodes.size() > 0 {
        plan.actions.push(Action::Resize {
            set: set.id.clone(),
            to: (0, 0),
        });
    }
}

pub(super) fn update(spec: &Spec, cluster: &Cluster, plan: &mut Plan) {
    for (address, role, want) in [
        ("master", Role::Master, Some(&spec.master)),
        ("core", Role::Core, spec.core.as_ref()),
    ] {
        if let Some((set, want)) = of_role(cluster, role).next().zip(want) {
            let fields = adjust(spec, address, set, want, plan);
            plan.note(Verb::Update, address, Some(&set.id), fields);
        }
    }
    if Diff::new(spec, "").ignores("task") {
        return;
    }

    // Managed scaling adds task groups of its own, and may grow any other, so under it none is a
    // stray.
    let in_use = |set: &NodeSet| {
        set.nodes.autoscaling_policy.is_some()
            || set.nodes.size() > 0 && spec.managed_scaling_policy.is_none()
    };
    let matched = match_tasks(spec, cluster);
    let mut strays: Vec<&NodeSet> = of_role(cluster, Role::Task)
        .filter(|set| in_use(set) && !matched.values().any(|it| it.id == set.id))
        .collect();
    let mut superseded = Vec::new();
    for (name, want) in &spec.task {
        let address = format!("task.{name}");
        let mut fields = match matched.get(name.as_str()) {
            Some(set) => adjust(spec, &address, set, want, plan),
            None => {
                plan.actions.push(Action::AddNodes {
                    name: name.clone(),
                    nodes: Box::new(want.clone()),
                });
                Vec::new()
            }
        };
        let old = strays.iter().position(|set| {
            set.name == *name && !misfit(spec, &address, set, &want.canonical()).is_empty()
        });
        match (old.map(|at| strays.remove(at)), matched.get(name.as_str())) {
            (Some(old), _) => {
                fields.splice(0..0, misfit(spec, &address, old, &want.canonical()));
                plan.note(Verb::Replace, &address, Some(&old.id), fields);
                superseded.push(old);
            }
            (None, Some(set)) => plan.note(Verb::Update, &address, Some(&set.id), fields),
            (None, None) => plan.note(Verb::Create, &address, None, Field::all_new(brief(want))),
        }
    }
    for set in &strays {
        plan.note(
            Verb::Destroy,
            &format!("task.{}", set.name),
            Some(&set.id),
            Vec::new(),
        );
    }
    superseded
        .into_iter()
        .chain(strays)
        .for_each(|set| drain(set, plan));
}
