//! Groups and fleets: which existing one serves each of the spec's, and what must be done to it.

use std::{cmp::Reverse, collections::BTreeMap};

use super::{Plan, Verb, action::Action, diff::Diff, field::Field};
use crate::{
    observed::{Cluster, NodeSet, Role},
    spec::{Capacity, FleetType, MAX_TASK_GROUPS, Nodes, ReleaseNumber, Spec, could_be_same},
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

/// Returns the fields in which a set differs from `want`, and which no call can change.
fn misfits(spec: &Spec, address: &str, set: &NodeSet, want: &Nodes) -> Vec<Field> {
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
fn types_as_asked(have: &Nodes, want: &Nodes) -> Vec<FleetType> {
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
fn match_tasks<'a>(spec: &'a Spec, cluster: &'a Cluster) -> BTreeMap<&'a str, &'a NodeSet> {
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

fn is_matched(matched: &BTreeMap<&str, &NodeSet>, set: &NodeSet) -> bool {
    matched.values().any(|taken| taken.id == set.id)
}

fn task_address(name: &str) -> String {
    format!("task.{name}")
}

/// Plans every change to the nodes of a cluster that stays.
pub(super) fn update(spec: &Spec, cluster: &Cluster, plan: &mut Plan) {
    let planner = NodePlanner {
        spec,
        has_managed_scaling: has_managed_scaling(spec, cluster),
    };
    if let Some(master) = cluster.sets_with_role(Role::Master).next() {
        let fields = planner.adjust("master", master, &spec.master, plan);
        plan.show(Verb::Update, "master", Some(&master.id), fields);
    }
    if let Some(core) = cluster.sets_with_role(Role::Core).next()
        && let Some(given) = &spec.core
    {
        let fields = planner.adjust("core", core, given, plan);
        plan.show(Verb::Update, "core", Some(&core.id), fields);
    }
    if !Diff::of_cluster(spec).ignores("task") {
        planner.update_tasks(cluster, plan);
    }
}

/// A policy that the spec ignores stays, and goes on setting the counts.
fn has_managed_scaling(spec: &Spec, cluster: &Cluster) -> bool {
    let is_ignored = Diff::of_cluster(spec).ignores("managed_scaling_policy");
    spec.managed_scaling_policy.is_some()
        || (is_ignored && cluster.spec.managed_scaling_policy.is_some())
}

/// Plans the changes to the groups or fleets of one cluster.
struct NodePlanner<'a> {
    spec: &'a Spec,
    /// Whether managed scaling will be in force once the spec has been applied.
    has_managed_scaling: bool,
}

impl NodePlanner<'_> {
    /// New sets are added before old ones are drained, so that capacity is never missing.
    fn update_tasks(&self, cluster: &Cluster, plan: &mut Plan) {
        let spec = self.spec;
        let matched = match_tasks(spec, cluster);
        let mut strays: Vec<&NodeSet> = cluster
            .sets_with_role(Role::Task)
            .filter(|set| self.is_in_use(set) && !is_matched(&matched, set))
            .collect();
        let mut superseded = Vec::new();

        for (name, given) in &spec.task {
            let address = task_address(name);
            let serving = matched.get(name.as_str());
            let mut updated_fields = Vec::new();
            match serving {
                Some(set) => updated_fields = self.adjust(&address, set, given, plan),
                None => plan.actions.push(Action::AddNodes {
                    name: name.clone(),
                    nodes: Box::new(given.clone()),
                }),
            }

            // A stray of the same name that no longer fits is shown as replaced.
            let misfits_of = |set| misfits(spec, &address, set, &given.canonical());
            if let Some(position) = strays
                .iter()
                .position(|set| set.name == given.name_or(name) && !misfits_of(set).is_empty())
            {
                let old = strays.remove(position);
                let mut fields = misfits_of(old);
                fields.extend(updated_fields);
                plan.show(Verb::Replace, &address, Some(&old.id), fields);
                superseded.push(old);
            } else if let Some(set) = serving {
                plan.show(Verb::Update, &address, Some(&set.id), updated_fields);
            } else {
                plan.show(
                    Verb::Create,
                    &address,
                    None,
                    Field::all_new(given, &spec.secret_values),
                );
            }
        }

        for set in superseded {
            drain(set, plan);
        }
        for set in strays {
            plan.show(
                Verb::Destroy,
                &task_address(&set.name),
                Some(&set.id),
                Vec::new(),
            );
            drain(set, plan);
        }
    }

    /// Managed scaling adds task groups of its own, and may grow any other. So under it, having
    /// nodes does not make a group a stray.
    fn is_in_use(&self, set: &NodeSet) -> bool {
        let has_unmanaged_nodes = set.nodes.size() > 0 && !self.has_managed_scaling;
        set.nodes.autoscaling_policy.is_some() || has_unmanaged_nodes
    }

    /// Plans the calls that bring a set that fits to its spec, and returns the fields that change.
    fn adjust(&self, address: &str, set: &NodeSet, given: &Nodes, plan: &mut Plan) -> Vec<Field> {
        let mut diff = Diff::of_nodes(self.spec, address);
        let have = &set.nodes;
        let want = given.canonical();

        let mut policy = &have.autoscaling_policy;
        if must_put_policy(set, &want, &mut diff) {
            policy = &want.autoscaling_policy;
            plan.actions.push(Action::Policy {
                group: set.id.clone(),
                to: given.autoscaling_policy.clone(),
            });
        }
        if diff.mutable("configurations", &have.configurations, &want.configurations) {
            plan.actions.push(Action::Reconfigure {
                group: set.id.clone(),
                to: given.configurations.clone(),
            });
        }

        plan.actions.extend(fleet_settings(set, &want, &mut diff));

        // Under a scaler, the spec's count is only where the set starts.
        let is_scaled = policy.is_some() || self.has_managed_scaling;
        let target = if is_scaled {
            have.target()
        } else {
            new_target(have, &want, &mut diff)
        };
        if target.on_demand < have.target().on_demand || target.spot < have.target().spot {
            plan.shrunk_sets.push(set.id.clone());
        }
        if diff.mutable(
            "instance_type_configs",
            &types_as_asked(have, &want),
            &want.instance_type_configs,
        ) {
            plan.actions.push(Action::Retype {
                fleet: set.id.clone(),
                types: given.types_completed_from(have),
                target,
                reconfigures: changes_configurations(have, &want),
            });
        } else if target != have.target() || must_resume(set, &mut diff) {
            plan.actions.push(Action::Resize {
                set: set.id.clone(),
                to: target,
            });
        }
        diff.fields
    }
}

/// Returns the call that changes how a fleet resizes, if one is needed.
fn fleet_settings(set: &NodeSet, want: &Nodes, diff: &mut Diff) -> Option<Action> {
    let present = set.nodes.resize_specifications.clone().unwrap_or_default();
    let mut resize = None;
    if let Some(given) = &want.resize_specifications {
        let wanted = given.completed_from(&present);
        if diff.mutable("resize_specifications", &present, &wanted) {
            resize = Some(wanted);
        }
    }
    let mut context = None;
    if want.context.is_some() && diff.mutable("context", &set.nodes.context, &want.context) {
        context.clone_from(&want.context);
    }
    (resize.is_some() || context.is_some()).then(|| Action::FleetSettings {
        fleet: set.id.clone(),
        resize,
        context,
    })
}

fn changes_configurations(have: &Nodes, want: &Nodes) -> bool {
    want.instance_type_configs.iter().any(|asked| {
        let present = have.fleet_type(&asked.instance_type);
        present
            .is_some_and(|present| !could_be_same(&present.configurations, &asked.configurations))
    })
}

/// A policy is put if it differs, and is put again if it has failed.
fn must_put_policy(set: &NodeSet, want: &Nodes, diff: &mut Diff) -> bool {
    if diff.mutable(
        "autoscaling_policy",
        &set.nodes.autoscaling_policy,
        &want.autoscaling_policy,
    ) {
        return true;
    }
    let has_failed = set.failed_policy().is_some() && want.autoscaling_policy.is_some();
    has_failed && diff.mutable("autoscaling_policy.state", &"FAILED", &"ATTACHED")
}

/// A suspended set tries again when it is resized, even to the target that it has.
fn must_resume(set: &NodeSet, diff: &mut Diff) -> bool {
    set.is_suspended() && diff.mutable("state", &set.state.as_str(), &"RUNNING")
}

/// Returns the spec's target, except for any part of it that the spec ignores.
fn new_target(have: &Nodes, want: &Nodes, diff: &mut Diff) -> Capacity {
    let mut target = have.target();
    let wanted = want.target();
    let on_demand_field = if want.is_fleet() {
        "target_on_demand_capacity"
    } else {
        "instance_count"
    };
    if diff.mutable(on_demand_field, &target.on_demand, &wanted.on_demand) {
        target.on_demand = wanted.on_demand;
    }
    if diff.mutable("target_spot_capacity", &target.spot, &wanted.spot) {
        target.spot = wanted.spot;
    }
    target
}

/// EMR cannot delete a group or fleet, so it is emptied. A policy would fill it again, so that goes
/// first.
fn drain(set: &NodeSet, plan: &mut Plan) {
    plan.shrunk_sets.push(set.id.clone());
    if set.nodes.autoscaling_policy.is_some() {
        plan.actions.push(Action::Policy {
            group: set.id.clone(),
            to: None,
        });
    }
    if set.nodes.size() > 0 {
        plan.actions.push(Action::Resize {
            set: set.id.clone(),
            to: Capacity::default(),
        });
    }
}
