//! The calls that bring the groups or fleets of a cluster that stays to their spec.

use std::{collections::BTreeMap, mem};

use super::{
    Plan, Verb,
    action::PlannedWrite,
    diff::Diff,
    field::Field,
    fit::{is_matched, match_tasks, misfits, task_address, types_as_asked},
};
use crate::{
    observed::{Cluster, NodeSet},
    spec::{Capacity, Nodes, Role, Spec, could_be_same},
};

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
    /// Drains come last, so that they can wait until the other sets have their nodes.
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
                None => plan.actions.push(PlannedWrite::AddNodes {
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
            if let Some(name) = self.entry_served_twice(set) {
                plan.twin_sets.insert(set.id.clone(), name.clone());
            }
            plan.show(
                Verb::Destroy,
                &task_address(&set.name),
                Some(&set.id),
                Vec::new(),
            );
            drain(set, plan);
        }
        let mut actions = mem::take(&mut plan.actions);
        actions.sort_by_key(|action| plan.is_drain(action));
        plan.actions = actions;
    }

    /// Returns the task entry that a stray is named for and fits, although another set serves it.
    fn entry_served_twice(&self, stray: &NodeSet) -> Option<&String> {
        let mut entries = self.spec.task.iter();
        let (name, given) = entries.find(|(name, given)| stray.name == given.name_or(name))?;
        let fits = misfits(self.spec, &task_address(name), stray, &given.canonical()).is_empty();
        fits.then_some(name)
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
            plan.actions.push(PlannedWrite::Policy {
                group: set.id.clone(),
                to: given.autoscaling_policy.clone(),
            });
        }
        if diff.mutable("configurations", &have.configurations, &want.configurations) {
            plan.actions.push(PlannedWrite::Reconfigure {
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
            note_shrink(set, target, plan);
        }
        if diff.mutable(
            "instance_type_configs",
            &types_as_asked(have, &want),
            &want.instance_type_configs,
        ) {
            plan.actions.push(PlannedWrite::Retype {
                fleet: set.id.clone(),
                types: given.types_completed_from(have),
                target,
                reconfigures: changes_configurations(have, &want),
                cleared: cleared_configurations(have, &want),
            });
        } else if target != have.target() || must_resume(set, &mut diff) {
            plan.actions.push(PlannedWrite::Resize {
                set: set.id.clone(),
                to: target,
            });
        }
        diff.fields
    }
}

/// Returns the call that changes how a fleet resizes, if one is needed.
fn fleet_settings(set: &NodeSet, want: &Nodes, diff: &mut Diff) -> Option<PlannedWrite> {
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
    (resize.is_some() || context.is_some()).then(|| PlannedWrite::FleetSettings {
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

/// Returns the classifications of each type that is to have none.
fn cleared_configurations(have: &Nodes, want: &Nodes) -> BTreeMap<String, Vec<String>> {
    let mut cleared: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for asked in &want.instance_type_configs {
        if asked.configurations.is_empty()
            && let Some(present) = have.fleet_type(&asked.instance_type)
        {
            for configuration in &present.configurations {
                let classifications = cleared.entry(asked.instance_type.clone()).or_default();
                classifications.push(configuration.classification.clone());
            }
        }
    }
    cleared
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

fn note_shrink(set: &NodeSet, to: Capacity, plan: &mut Plan) {
    plan.shrunk_sets.push(set.id.clone());
    if to.total() == 0 && set.running.total() > 0 {
        plan.drained_sets.push(set.id.clone());
    }
}

/// EMR cannot delete a group or fleet, so it is emptied. A policy would fill it again, so that goes
/// first.
fn drain(set: &NodeSet, plan: &mut Plan) {
    note_shrink(set, Capacity::default(), plan);
    if set.nodes.autoscaling_policy.is_some() {
        plan.actions.push(PlannedWrite::Policy {
            group: set.id.clone(),
            to: None,
        });
    }
    if set.nodes.size() > 0 {
        plan.actions.push(PlannedWrite::Resize {
            set: set.id.clone(),
            to: Capacity::default(),
        });
    }
}
