//! Planning: from a spec and what was observed, to the changes and the calls that make them.
//!
//! Nothing here does any I/O.

mod action;
mod cluster;
mod diff;
mod fates;
mod field;
mod fit;
mod nodes;
mod remarks;
mod render;
mod tags;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use serde::Serialize;

use self::field::Field;
pub(crate) use self::{
    action::PlannedWrite,
    fates::{can_keep, to_apply, to_destroy},
};
use crate::{
    destination::Destination,
    error::Error,
    observed::{AddedStep, Cluster, OwnedClusters},
    spec::{Secrets, Spec, Step},
};

/// How to go ahead without waiting for a cluster's steps.
pub(crate) const HOW_TO_CANCEL: &str = "To cancel steps instead, pass --cancel-steps, or say \
    `wait_for_steps: false` under `lifecycle`";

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
struct PlannedChange {
    action: Verb,
    /// `cluster`, `master`, `core` or `task.NAME`.
    address: String,
    id: Option<String>,
    fields: Vec<Field>,
}

impl PlannedChange {
    fn launches_cluster(&self) -> bool {
        self.address == CLUSTER && matches!(self.action, Verb::Create | Verb::Replace)
    }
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
    changes: Vec<PlannedChange>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) active_steps: Vec<ActiveStep>,
    /// The names of the steps that a new cluster will run.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    steps_to_run: Vec<String>,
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
    pub(crate) actions: Vec<PlannedWrite>,
    /// The writes that must wait until the cluster is as its spec says.
    #[serde(skip)]
    pub(crate) afterwards: Vec<PlannedWrite>,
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
        self.changes.iter().any(PlannedChange::launches_cluster)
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
        let is_ending = |change: &&PlannedChange| {
            change.address == CLUSTER && matches!(change.action, Verb::Replace | Verb::Destroy)
        };
        let ending = self.changes.iter().filter(is_ending);
        ending.filter_map(|change| change.id.clone()).collect()
    }

    /// Returns whether a live cluster gives way to a new one.
    pub(crate) fn replaces_cluster(&self) -> bool {
        self.launches_cluster() && self.cluster_id.is_some()
    }

    /// Returns whether the plan shows a change to the cluster, group or fleet with this id.
    pub(crate) fn shows(&self, id: &str) -> bool {
        let mut changes = self.changes.iter();
        changes.any(|change| change.id.as_deref() == Some(id))
    }

    /// Returns whether a cluster stays, and no other has to end first.
    pub(crate) fn works_on(&self, cluster: &Cluster) -> bool {
        let first_to_end = self
            .actions
            .first()
            .and_then(PlannedWrite::endangered_cluster);
        !self.launches_cluster() && first_to_end.is_none_or(|id| id == cluster.id)
    }

    /// Returns whether the cluster with this id was there when the plan was made.
    pub(crate) fn knows_cluster(&self, id: &str) -> bool {
        self.cluster_id() == Some(id) || self.shows(id)
    }

    /// Returns whether a write takes nodes from a set.
    pub(crate) fn is_shrink(&self, action: &PlannedWrite) -> bool {
        matches!(action, PlannedWrite::Resize { set, .. } if self.shrunk_sets.contains(set))
    }

    /// Returns whether a write is part of taking the last running nodes from a set.
    pub(crate) fn is_drain(&self, action: &PlannedWrite) -> bool {
        match action {
            PlannedWrite::Resize { set, .. }
            | PlannedWrite::Policy {
                group: set,
                to: None,
            } => self.drained_sets.contains(set),
            _ => false,
        }
    }

    /// Returns whether the plan adds a group or fleet for the task entry with this key.
    pub(crate) fn adds_task(&self, key: &str) -> bool {
        let mut actions = self.actions.iter();
        actions.any(|action| matches!(action, PlannedWrite::AddNodes { name, .. } if name == key))
    }

    pub(crate) fn added_steps(&self) -> impl Iterator<Item = &Step> {
        self.actions.iter().flat_map(|action| match action {
            PlannedWrite::AddSteps { steps, .. } => steps.as_slice(),
            _ => &[],
        })
    }

    /// Returns the size that a group is resized to, if it is.
    pub(crate) fn new_size_of(&self, group_id: &str) -> Option<i32> {
        self.actions.iter().find_map(|action| match action {
            PlannedWrite::Resize { set, to } if set == group_id => Some(to.total()),
            _ => None,
        })
    }

    /// Masks the remarks and the names of steps. Fields are masked as they are made.
    pub(crate) fn hide_secrets(&mut self, secrets: &Secrets) {
        let remarks = self.problems.iter_mut().chain(&mut self.notes);
        let active = self.active_steps.iter_mut().map(|step| &mut step.name);
        for text in remarks.chain(active).chain(&mut self.steps_to_run) {
            secrets.mask(text);
        }
    }

    /// Takes the running and pending steps of each cluster that the plan terminates, by its id.
    pub(crate) fn set_active_steps(&mut self, clusters: BTreeMap<String, Vec<AddedStep>>) {
        for (cluster_id, steps) in clusters {
            for step in steps {
                self.active_steps.push(ActiveStep {
                    cluster_id: cluster_id.clone(),
                    id: step.id,
                    name: step.definition.name,
                    state: step.state,
                    will_be_cancelled: !self.waits_for_steps,
                });
            }
        }
        remarks::about_active_steps(self);
    }

    pub(crate) fn cancelled_steps(&self) -> impl Iterator<Item = &ActiveStep> {
        let steps = self.active_steps.iter();
        steps.filter(|step| step.will_be_cancelled)
    }

    /// Returns whether a cluster's termination, or its successor's launch, must wait for its steps.
    pub(crate) fn awaits_steps_of(&self, cluster_id: &str) -> bool {
        let mut steps = self.active_steps.iter();
        self.waits_for_steps && steps.any(|step| step.cluster_id == cluster_id)
    }

    fn new(spec: &Spec, owned: &OwnedClusters) -> Self {
        let cluster_id = owned.current.as_ref().map(|cluster| cluster.id.clone());
        Self {
            name: spec.name.clone(),
            cluster_id,
            waits_for_steps: spec.lifecycle.waits_for_steps(),
            ..Self::default()
        }
    }

    /// Adds a change to what the plan shows. An update of no fields is no change.
    fn show(&mut self, verb: Verb, address: &str, id: Option<&str>, fields: Vec<Field>) {
        if verb == Verb::Update && fields.is_empty() {
            return;
        }
        self.changes.push(PlannedChange {
            action: verb,
            address: address.to_owned(),
            id: id.map(str::to_owned),
            fields,
        });
    }
}
