//! Planning: from a spec and what was observed, to the changes and the calls that make them.
//!
//! Nothing here does any I/O.

mod action;
mod cluster;
mod diff;
mod field;
mod fit;
mod nodes;
mod remarks;
mod render;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use serde::Serialize;

pub(crate) use self::action::Action;
use self::{diff::Diff, field::Field};
use crate::{
    OWNER_TAG,
    destination::Destination,
    error::Error,
    observed::{Cluster, OwnedClusters, StepRun},
    spec::{Secrets, Spec},
};

/// The address of the cluster itself, as against one of its groups or fleets.
const CLUSTER: &str = "cluster";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Verb {
    Create,
    Update,
    Replace,
    Destroy,
}

/// What a plan shows of one resource.
#[derive(Debug, Clone, Serialize)]
struct Change {
    action: Verb,
    /// `cluster`, `master`, `core` or `task.NAME`.
    address: String,
    id: Option<String>,
    fields: Vec<Field>,
}

/// A running or pending step of a cluster that the plan terminates.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct ActiveStep {
    pub(crate) cluster_id: String,
    pub(crate) id: String,
    pub(crate) name: String,
    state: String,
    /// If not, the termination waits for it.
    will_be_cancelled: bool,
}

/// What would bring a cluster to its spec.
///
/// It displays as text, and serialises as `plan --json` prints it.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Plan {
    name: String,
    #[serde(flatten)]
    pub(crate) destination: Destination,
    cluster_id: Option<String>,
    changes: Vec<Change>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) active_steps: Vec<ActiveStep>,
    /// A sentence for each reason that the plan cannot be applied.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) problems: Vec<String>,
    /// A sentence for each other thing that a person should know.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) notes: Vec<String>,
    /// Whether the replacement is launched while the old cluster still runs.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    create_before_destroy: bool,
    #[serde(skip)]
    waits_for_steps: bool,
    #[serde(skip)]
    could_not_look: bool,
    /// The ids of the groups and fleets that lose nodes.
    #[serde(skip)]
    pub(crate) shrunk_sets: Vec<String>,
    /// Of those, the ones that have nodes running and are to have none.
    #[serde(skip)]
    pub(crate) drained_sets: Vec<String>,
    /// Of those, the ones that are a second group for one task entry, each with that entry's key.
    #[serde(skip)]
    pub(crate) twin_sets: BTreeMap<String, String>,
    /// The writes to make, in order.
    #[serde(skip)]
    pub(crate) actions: Vec<Action>,
    /// The writes that must wait until the cluster is as its spec says.
    #[serde(skip)]
    pub(crate) afterwards: Vec<Action>,
}

impl Plan {
    /// Returns whether nothing needs to change.
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }

    /// Returns the id of the live cluster, if there is one.
    pub fn cluster_id(&self) -> Option<&str> {
        self.cluster_id.as_deref()
    }

    /// Returns whether applying the plan would end with another cluster than [`Plan::cluster_id`].
    pub fn launches_cluster(&self) -> bool {
        self.changes.iter().any(|change| {
            change.address == CLUSTER && matches!(change.action, Verb::Create | Verb::Replace)
        })
    }

    /// Returns whether applying the plan would terminate a cluster.
    pub fn terminates_cluster(&self) -> bool {
        !self.terminated_clusters().is_empty()
    }

    /// Returns whether the plan rests on a guess, because a cluster that may be the spec's could
    /// not be read. Such a plan has a problem.
    pub fn could_not_look(&self) -> bool {
        self.could_not_look
    }

    /// Returns the error with which applying the plan would stop before its first write, if it
    /// would.
    pub fn check(&self) -> Result<(), Error> {
        if self.problems.is_empty() {
            return Ok(());
        }
        let problems = self.problems.join(" ");
        Err(Error::Forbidden(format!(
            "the plan cannot be applied. {problems}"
        )))
    }

    pub(crate) fn terminated_clusters(&self) -> Vec<String> {
        let is_ending = |change: &&Change| {
            change.address == CLUSTER && matches!(change.action, Verb::Replace | Verb::Destroy)
        };
        let ending = self.changes.iter().filter(is_ending);
        ending.filter_map(|change| change.id.clone()).collect()
    }

    /// Returns whether a cluster would be gone before EMR has seen the launch of its successor.
    pub(crate) fn terminates_before_launch(&self) -> bool {
        self.launches_cluster() && self.cluster_id.is_some() && !self.create_before_destroy
    }

    /// Returns whether the plan shows a change to the cluster, group or fleet with this id.
    pub(crate) fn shows(&self, id: &str) -> bool {
        let mut changes = self.changes.iter();
        changes.any(|change| change.id.as_deref() == Some(id))
    }

    /// Returns whether a write takes nodes from a set.
    pub(crate) fn is_shrink(&self, action: &Action) -> bool {
        matches!(action, Action::Resize { set, .. } if self.shrunk_sets.contains(set))
    }

    /// Returns whether a write is part of taking the last running nodes from a set.
    pub(crate) fn is_drain(&self, action: &Action) -> bool {
        match action {
            Action::Resize { set, .. }
            | Action::Policy {
                group: set,
                to: None,
            } => self.drained_sets.contains(set),
            _ => false,
        }
    }

    /// Returns whether the plan adds a group or fleet for the task entry with this key.
    pub(crate) fn adds_task(&self, key: &str) -> bool {
        let mut actions = self.actions.iter();
        actions.any(|action| matches!(action, Action::AddNodes { name, .. } if name == key))
    }

    /// Returns the size that a group is resized to, if it is.
    pub(crate) fn new_size_of(&self, group_id: &str) -> Option<i32> {
        self.actions.iter().find_map(|action| match action {
            Action::Resize { set, to } if set == group_id => Some(to.total()),
            _ => None,
        })
    }

    pub(crate) fn hide_secrets_in_remarks(&mut self, secrets: &Secrets) {
        for remark in self.problems.iter_mut().chain(&mut self.notes) {
            *remark = secrets.hide(remark);
        }
    }

    pub(crate) fn add_active_steps(&mut self, cluster_id: &str, steps: &[StepRun]) {
        for step in steps {
            self.active_steps.push(ActiveStep {
                cluster_id: cluster_id.to_owned(),
                id: step.id.clone(),
                name: step.definition.name.clone(),
                state: step.state.clone(),
                will_be_cancelled: !self.waits_for_steps,
            });
        }
    }

    pub(crate) fn cancelled_steps(&self) -> impl Iterator<Item = &ActiveStep> {
        let steps = self.active_steps.iter();
        steps.filter(|step| step.will_be_cancelled)
    }

    /// Returns whether a cluster's termination must wait for its steps.
    pub(crate) fn awaits_steps_of(&self, cluster_id: &str) -> bool {
        let mut steps = self.active_steps.iter();
        self.waits_for_steps && steps.any(|step| step.cluster_id == cluster_id)
    }

    fn new(spec: &Spec, owned: &OwnedClusters) -> Self {
        let cluster_id = owned.current.as_ref().map(|cluster| cluster.id.clone());
        Self {
            name: spec.name.clone(),
            cluster_id,
            waits_for_steps: spec.lifecycle.wait_for_steps == Some(true),
            ..Self::default()
        }
    }

    /// Adds a change to what the plan shows. An update of no fields is no change.
    fn show(&mut self, verb: Verb, address: &str, id: Option<&str>, fields: Vec<Field>) {
        if verb == Verb::Update && fields.is_empty() {
            return;
        }
        self.changes.push(Change {
            action: verb,
            address: address.to_owned(),
            id: id.map(str::to_owned),
            fields,
        });
    }
}

pub(crate) fn to_apply(spec: &Spec, owned: &OwnedClusters) -> Result<Plan, Error> {
    let mut plan = Plan::new(spec, owned);
    match &owned.current {
        None => create(spec, &mut plan),
        Some(cluster) => change(spec, cluster, owned.retired.as_ref(), &mut plan)?,
    }
    remarks::for_apply(spec, owned, &mut plan);
    Ok(plan)
}

/// Plans for a live cluster. `retired` is the live cluster that it was launched to replace.
fn change(
    spec: &Spec,
    cluster: &Cluster,
    retired: Option<&Cluster>,
    plan: &mut Plan,
) -> Result<(), Error> {
    if cluster.owner().is_none() {
        let owner_tag = (OWNER_TAG.to_owned(), spec.owner_tag_value());
        plan.actions.push(Action::Tag([owner_tag].into()));
    }

    let mut fixed = Diff::of_cluster(spec);
    cluster::compare_fixed(spec, cluster, &mut fixed);
    fit::compare_fixed(spec, cluster, &mut fixed);
    if fixed.fields.is_empty() {
        update_in_place(spec, cluster, plan);
    } else {
        let names: Vec<&str> = fixed
            .fields
            .iter()
            .map(|field| field.field.as_str())
            .collect();
        let ending = termination(spec, cluster, &format!(" to change {}", names.join(", ")))?;
        // An unfinished replacement that no longer fits just goes, since the cluster before it is
        // still there.
        if spec.lifecycle.create_before_destroy == Some(true) && retired.is_none() {
            plan.create_before_destroy = true;
            plan.actions.push(Action::Launch {
                replaces: Some(cluster.id.clone()),
            });
        } else {
            plan.actions.extend(ending);
        }
        plan.show(Verb::Replace, CLUSTER, Some(&cluster.id), fixed.fields);
    }

    if let Some(old) = retired {
        plan.afterwards = termination(spec, old, " now that it has been replaced")?;
        plan.show(Verb::Destroy, CLUSTER, Some(&old.id), Vec::new());
    }
    Ok(())
}

pub(crate) fn to_destroy(spec: &Spec, owned: &OwnedClusters) -> Result<Plan, Error> {
    let mut plan = Plan::new(spec, owned);
    for cluster in owned.current.iter().chain(&owned.retired) {
        // A cluster that `cluster_id` names, but that has no tag yet, is not ours to end.
        if cluster.owner().is_some() {
            plan.actions.extend(termination(spec, cluster, "")?);
            plan.show(Verb::Destroy, CLUSTER, Some(&cluster.id), Vec::new());
        }
    }
    remarks::for_destroy(spec, owned, &mut plan);
    Ok(plan)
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
    plan.actions.push(Action::Launch { replaces: None });
}

fn update_in_place(spec: &Spec, cluster: &Cluster, plan: &mut Plan) {
    let mut diff = Diff::of_cluster(spec);
    if cluster.owner().is_none() {
        diff.record_update(
            &format!("tags.{OWNER_TAG}"),
            &None,
            &Some(spec.owner_tag_value()),
        );
    }
    let updates = cluster::update(spec, cluster, &mut diff);
    plan.show(Verb::Update, CLUSTER, Some(&cluster.id), diff.fields);
    plan.actions.extend(updates.before_nodes);
    nodes::update(spec, cluster, plan);
    plan.actions.extend(updates.after_nodes);
}

/// Returns the calls that end a cluster, if the spec allows that. `why` goes into the error.
fn termination(spec: &Spec, cluster: &Cluster, why: &str) -> Result<Vec<Action>, Error> {
    let id = &cluster.id;
    let forbidden = |obstacle: &str| {
        Err(Error::Forbidden(format!(
            "cluster {id} would be terminated{why}, but {obstacle}"
        )))
    };
    if spec.lifecycle.prevent_destroy == Some(true) {
        return forbidden("the spec says `prevent_destroy`");
    }
    let mut actions = Vec::new();
    if cluster.spec.termination_protection == Some(true) {
        if spec.termination_protection != Some(false) {
            return forbidden(
                "it is protected; to allow that, say `termination_protection: false`",
            );
        }
        actions.push(Action::Protect {
            cluster: id.clone(),
            on: false,
        });
    }
    actions.push(Action::Terminate {
        cluster: id.clone(),
    });
    Ok(actions)
}
