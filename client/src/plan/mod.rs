//! Planning: from a spec and what was observed, to the changes and the calls that make them.
//!
//! Nothing here does any I/O.

mod action;
mod cluster;
mod diff;
mod nodes;
mod render;
#[cfg(test)]
mod tests;

use serde::Serialize;

pub(crate) use self::action::Action;
use self::diff::{Diff, Field};
use crate::{
    OWNER_TAG,
    error::Error,
    observed::{Cluster, OwnedClusters},
    spec::Spec,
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

/// What would bring a cluster to its spec.
///
/// It displays as text, and serialises as `plan --json` prints it.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Plan {
    name: String,
    cluster_id: Option<String>,
    changes: Vec<Change>,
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

    fn new(spec: &Spec, owned: &OwnedClusters) -> Self {
        let cluster_id = owned.current.as_ref().map(|cluster| cluster.id.clone());
        Self {
            name: spec.name.clone(),
            cluster_id,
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
    let Some(cluster) = &owned.current else {
        create(spec, &mut plan);
        return Ok(plan);
    };
    if cluster.owner().is_none() {
        let owner_tag = (OWNER_TAG.to_owned(), spec.owner_tag_value());
        plan.actions.push(Action::Tag([owner_tag].into()));
    }

    let mut fixed = Diff::of_cluster(spec);
    cluster::compare_fixed(spec, cluster, &mut fixed);
    nodes::compare_fixed(spec, cluster, &mut fixed);
    if fixed.fields.is_empty() {
        update_in_place(spec, cluster, &mut plan);
    } else {
        let names: Vec<&str> = fixed
            .fields
            .iter()
            .map(|field| field.field.as_str())
            .collect();
        let ending = termination(spec, cluster, &format!(" to change {}", names.join(", ")))?;
        // An unfinished replacement that no longer fits just goes, since the cluster before it is
        // still there.
        if spec.lifecycle.create_before_destroy == Some(true) && owned.retired.is_none() {
            plan.actions.push(Action::Launch {
                replaces: Some(cluster.id.clone()),
            });
        } else {
            plan.actions.extend(ending);
        }
        plan.show(Verb::Replace, CLUSTER, Some(&cluster.id), fixed.fields);
    }

    if let Some(old) = &owned.retired {
        plan.afterwards = termination(spec, old, " now that it has been replaced")?;
        plan.show(Verb::Destroy, CLUSTER, Some(&old.id), Vec::new());
    }
    Ok(plan)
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
    Ok(plan)
}

fn create(spec: &Spec, plan: &mut Plan) {
    // The canonical form has the passwords masked.
    let kerberos_attributes = spec.canonical().kerberos_attributes;
    let shown = Spec {
        kerberos_attributes,
        cluster_id: None,
        ..spec.clone()
    };
    plan.show(Verb::Create, CLUSTER, None, Field::all_new(&shown));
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
