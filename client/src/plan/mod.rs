//! Planning: from a spec and what was observed to the changes and the calls that make them. It does
//! no I/O.

mod cluster;
mod diff;
mod nodes;
mod render;

use std::collections::BTreeMap;

pub(crate) use cluster::missing_steps;
use diff::{Diff, Field};
use serde::Serialize;

use crate::{
    Error, OWNER_TAG,
    observe::{Cluster, Sight},
    spec::{self, Capacity, Nodes, Spec, brief},
};

/// One write. Where it names no cluster, it is to the plan's.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Action {
    Launch {
        replaces: Option<String>,
    },
    Terminate {
        cluster: String,
    },
    Protect {
        cluster: String,
        on: bool,
    },
    Tag(BTreeMap<String, String>),
    Untag(Vec<String>),
    KeepAlive(bool),
    ReplaceUnhealthy(bool),
    Visible(bool),
    Concurrency(i32),
    IdleTimeout(Option<spec::AutoTermination>),
    ManagedScaling(Option<spec::ManagedScaling>),
    AddSteps(Vec<spec::Step>),
    AddNodes {
        name: String,
        nodes: Box<Nodes>,
    },
    Resize {
        set: String,
        to: Capacity,
    },
    Retype {
        fleet: String,
        types: Vec<spec::FleetType>,
        target: Capacity,
    },
    Reconfigure {
        group: String,
        to: Vec<spec::Configuration>,
    },
    Policy {
        group: String,
        to: Option<spec::ScalingPolicy>,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Verb {
    Create,
    Update,
    Replace,
    Destroy,
}

#[derive(Debug, Clone, Serialize)]
struct Change {
    action: Verb,
    /// `cluster`, `master`, `core` or `task.NAME`.
    address: String,
    id: Option<String>,
    fields: Vec<Field>,
}

/// What would bring a cluster to its spec. It displays as text, and serialises as `plan --json`
/// prints it.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Plan {
    name: String,
    cluster_id: Option<String>,
    changes: Vec<Change>,
    #[serde(skip)]
    pub(crate) actions: Vec<Action>,
    /// What must wait until the cluster is as its spec says.
    #[serde(skip)]
    pub(crate) afterwards: Vec<Action>,
}

impl Plan {
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }

    /// The live cluster, if there is one.
    pub fn cluster_id(&self) -> Option<&str> {
        self.cluster_id.as_deref()
    }

    /// Whether applying it would end with another cluster than [`Plan::cluster_id`].
    pub fn launches_cluster(&self) -> bool {
        self.changes
            .iter()
            .any(|it| it.address == "cluster" && matches!(it.action, Verb::Create | Verb::Replace))
    }

    fn new(spec: &Spec, sight: &Sight) -> Self {
        Self {
            name: spec.name.clone(),
            cluster_id: sight.current.as_ref().map(|it| it.id.clone()),
            ..Self::default()
        }
    }

    fn note(&mut self, action: Verb, address: &str, id: Option<&str>, fields: Vec<Field>) {
        if action != Verb::Update || !fields.is_empty() {
            self.changes.push(Change {
                action,
                address: address.to_owned(),
                id: id.map(str::to_owned),
                fields,
            });
        }
    }
}

/// The calls that end a cluster, if the spec allows that.
fn termination(spec: &Spec, cluster: &Cluster, why: &str) -> Result<Vec<Action>, Error> {
    let (id, protected) = (
        &cluster.id,
        cluster.spec.termination_protection == Some(true),
    );
    if spec.lifecycle.prevent_destroy == Some(true) {
        return Err(Error::Forbidden(format!(
            "cluster {id} would be terminated{why}, but the spec says `prevent_destroy`"
        )));
    }
    if protected && spec.termination_protection != Some(false) {
        return Err(Error::Forbidden(format!(
            "cluster {id} would be terminated{why}, but it is protected; to allow that, say `termination_protection: false`"
        )));
    }
    let unprotect = protected.then(|| Action::Protect {
        cluster: id.clone(),
        on: false,
    });
    Ok(unprotect
        .into_iter()
        .chain([Action::Terminate {
            cluster: id.clone(),
        }])
        .collect())
}

pub(crate) fn to_apply(spec: &Spec, sight: &Sight) -> Result<Plan, Error> {
    let mut plan = Plan::new(spec, sight);
    let Some(cluster) = &sight.current else {
        let shown = Spec {
            kerberos_attributes: spec.canonical().kerberos_attributes,
            cluster_id: None,
            ..spec.clone()
        };
        plan.note(Verb::Create, "cluster", None, Field::all_new(brief(&shown)));
        plan.actions.push(Action::Launch { replaces: None });
        return Ok(plan);
    };

    let adoption = cluster
        .owner()
        .is_none()
        .then(|| Action::Tag([(OWNER_TAG.to_owned(), spec.owner_tag_value())].into()));
    plan.actions.extend(adoption.clone());
    let mut fixed = Diff::new(spec, "");
    cluster::compare_fixed(spec, cluster, &mut fixed);
    nodes::compare_fixed(spec, cluster, &mut fixed);
    if fixed.fields.is_empty() {
        let mut diff = Diff::new(spec, "");
        if adoption.is_some() {
            diff.record(
                &format!("tags.{OWNER_TAG}"),
                &None,
                &Some(spec.owner_tag_value()),
                false,
            );
        }
        let (first, last) = cluster::update(spec, cluster, &mut diff);
        plan.note(Verb::Update, "cluster", Some(&cluster.id), diff.fields);
        plan.actions.extend(first);
        nodes::update(spec, cluster, &mut plan);
        plan.actions.extend(last);
    } else {
        let forcing: Vec<&str> = fixed
            .fields
            .iter()
            .map(|field| field.field.as_str())
            .collect();
        let ending = termination(spec, cluster, &format!(" to change {}", forcing.join(", ")))?;
        // An unfinished replacement that no longer fits just goes: the cluster before it is still
        // there.
        if spec.lifecycle.create_before_destroy == Some(true) && sight.retired.is_none() {
            plan.actions.push(Action::Launch {
                replaces: Some(cluster.id.clone()),
            });
        } else {
            plan.actions.extend(ending);
        }
        plan.note(Verb::Replace, "cluster", Some(&cluster.id), fixed.fields);
    }
    if let Some(old) = &sight.retired {
        plan.afterwards = termination(spec, old, " now that it has been replaced")?;
        plan.note(Verb::Destroy, "cluster", Some(&old.id), Vec::new());
    }
    Ok(plan)
}

/// A cluster that `cluster_id` names but that has not been tagged yet is not the reconciler's to
/// end.
pub(crate) fn to_destroy(spec: &Spec, sight: &Sight) -> Result<Plan, Error> {
    let mut plan = Plan::new(spec, sight);
    for cluster in sight
        .current
        .iter()
        .chain(&sight.retired)
        .filter(|cluster| cluster.owner().is_some())
    {
        plan.actions.extend(termination(spec, cluster, "")?);
        plan.note(Verb::Destroy, "cluster", Some(&cluster.id), Vec::new());
    }
    Ok(plan)
}
