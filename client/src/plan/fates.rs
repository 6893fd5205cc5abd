//! What becomes of each of a spec's clusters: it is created, changed in place, replaced or ended.

use super::{
    CLUSTER, Plan, PlannedWrite, Verb, cluster, diff::Diff, field::Field, fit, nodes, remarks, tags,
};
use crate::{
    OWNER_TAG,
    error::Error,
    observed::{Cluster, OwnedClusters},
    spec::Spec,
};

pub(crate) fn to_apply(spec: &Spec, owned: &OwnedClusters) -> Result<Plan, Error> {
    let mut plan = Plan::new(spec, owned);
    for spare in &owned.spares {
        plan.actions.extend(termination_of_spare(spec, spare)?);
        plan.show(Verb::Destroy, CLUSTER, Some(&spare.id), Vec::new());
    }
    match &owned.current {
        None => create(spec, &mut plan),
        Some(cluster) => change(spec, cluster, owned.retired.is_some(), &mut plan)?,
    }
    if let Some(old) = &owned.retired {
        plan.afterwards = termination(spec, old, " now that it has been replaced")?;
        plan.show(Verb::Destroy, CLUSTER, Some(&old.id), Vec::new());
    }
    if plan.launches_cluster() {
        plan.steps_to_run = spec.steps.iter().map(|step| step.name.clone()).collect();
    }
    remarks::for_apply(spec, owned, &mut plan);
    Ok(plan)
}

pub(crate) fn to_destroy(spec: &Spec, owned: &OwnedClusters) -> Result<Plan, Error> {
    let mut plan = Plan::new(spec, owned);
    for cluster in owned.live() {
        // A cluster that `cluster_id` names, but that has no tag yet, is not ours to end.
        if cluster.owner().is_some() {
            plan.actions.extend(termination(spec, cluster, "")?);
            plan.show(Verb::Destroy, CLUSTER, Some(&cluster.id), Vec::new());
        }
    }
    remarks::for_destroy(spec, owned, &mut plan);
    Ok(plan)
}

/// Returns whether a cluster can be brought to the spec in place.
pub(crate) fn can_keep(spec: &Spec, cluster: &Cluster) -> bool {
    fields_that_force_replacement(spec, cluster).is_empty()
}

fn fields_that_force_replacement(spec: &Spec, cluster: &Cluster) -> Vec<Field> {
    let mut diff = Diff::of_cluster(spec);
    cluster::compare_fixed(spec, cluster, &mut diff);
    fit::compare_fixed(spec, cluster, &mut diff);
    diff.fields
}

fn create(spec: &Spec, plan: &mut Plan) {
    let shown = Spec {
        account: None,
        region: None,
        cluster_id: None,
        secrets: Vec::new(),
        ..spec.clone()
    };
    let fields = Field::all_new(&shown, &spec.secret_values);
    plan.show(Verb::Create, CLUSTER, None, fields);
    plan.actions.push(PlannedWrite::Launch { replaces: None });
}

/// Plans for a live cluster. `is_replacing` says whether the one that it replaces is still live.
fn change(
    spec: &Spec,
    cluster: &Cluster,
    is_replacing: bool,
    plan: &mut Plan,
) -> Result<(), Error> {
    if cluster.owner().is_none() {
        plan.actions.push(tags::adoption(spec, cluster));
    }
    let fields = fields_that_force_replacement(spec, cluster);
    if fields.is_empty() {
        update_in_place(spec, cluster, is_replacing, plan);
        return Ok(());
    }

    let names: Vec<&str> = fields.iter().map(|field| field.field.as_str()).collect();
    let ending = termination(spec, cluster, &format!(" to change {}", names.join(", ")))?;
    if spec.lifecycle.creates_first() {
        plan.create_before_destroy = true;
        plan.actions.push(PlannedWrite::Launch {
            replaces: Some(cluster.id.clone()),
        });
    } else {
        plan.actions.extend(ending);
    }
    plan.show(Verb::Replace, CLUSTER, Some(&cluster.id), fields);
    Ok(())
}

fn update_in_place(spec: &Spec, cluster: &Cluster, is_replacing: bool, plan: &mut Plan) {
    let mut diff = Diff::of_cluster(spec);
    if cluster.owner().is_none() {
        diff.record_update(
            &format!("tags.{OWNER_TAG}"),
            &None,
            &Some(spec.owner_tag_value()),
        );
    }
    plan.actions
        .extend(tags::update(spec, cluster, is_replacing, &mut diff));
    let updates = cluster::update(spec, cluster, &mut diff);
    plan.show(Verb::Update, CLUSTER, Some(&cluster.id), diff.fields);
    plan.actions.extend(updates.before_nodes);
    nodes::update(spec, cluster, plan);
    plan.actions.extend(updates.after_nodes);
}

/// Returns the calls that end a cluster, if the spec allows that. `why` goes into the error.
fn termination(spec: &Spec, cluster: &Cluster, why: &str) -> Result<Vec<PlannedWrite>, Error> {
    let obstacle = if spec.lifecycle.prevent_destroy == Some(true) {
        "the spec says `prevent_destroy`"
    } else if cluster.is_protected() && spec.termination_protection != Some(false) {
        "it is protected; to allow that, say `termination_protection: false`"
    } else {
        return Ok(PlannedWrite::to_terminate(cluster));
    };
    Err(Error::Forbidden(format!(
        "cluster {} would be terminated{why}, but {obstacle}",
        cluster.id
    )))
}

/// A spare may have only the protection that every launch of the spec gets. That is meant for the
/// cluster that stays, so it is lifted.
fn termination_of_spare(spec: &Spec, spare: &Cluster) -> Result<Vec<PlannedWrite>, Error> {
    let has_three_masters = spec.master.size() == 3;
    let mut spec = spec.clone();
    if spec.termination_protection == Some(true) || has_three_masters {
        spec.termination_protection = Some(false);
    }
    termination(&spec, spare, " as it is left over from another run")
}
