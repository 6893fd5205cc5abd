//! Describes a cluster that exists as a spec, and says what the spec could not keep.

use std::collections::BTreeMap;

use crate::{
    error::Error,
    observe::{Inspection, Observer},
    observed::{Cluster, NodeSet},
    spec::{Nodes, ReleaseNumber, Role, Spec, is_reserved_tag, masked_fields},
};

/// A spec for a cluster that exists.
#[derive(Debug, Clone, PartialEq)]
pub struct Import {
    /// The spec. If the cluster is live, applying it only adds the reconciler's tag.
    pub spec: Spec,
    /// One sentence for each thing that a cluster launched from the spec would lack.
    pub notes: Vec<String>,
}

pub(crate) async fn import(mut observer: Observer<'_>, cluster_id: &str) -> Result<Import, Error> {
    let refusal =
        |why: &str| Error::Forbidden(format!("cluster {cluster_id} cannot be imported: {why}"));
    let Some(mut cluster) = observer.describe(cluster_id).await? else {
        return Err(refusal("this account and region have no such cluster"));
    };
    let inspection = observer.inspect(&mut cluster, &Spec::default()).await?;
    if inspection == Inspection::ClusterGone && !cluster.is_gone() {
        return Err(refusal("it started to end while it was read; try again"));
    }
    let step_count = observer.read_steps(cluster_id).await?.len();

    let spec = spec_of(&cluster);
    if let Err(mistake) = spec.check() {
        return Err(refusal(&format!("a spec cannot describe its {mistake}")));
    }
    let notes = notes(&cluster, &spec, step_count);
    Ok(Import { spec, notes })
}

fn spec_of(cluster: &Cluster) -> Spec {
    let mut spec = Spec {
        cluster_id: (!cluster.is_gone()).then(|| cluster.id.clone()),
        task: BTreeMap::new(),
        ..cluster.spec.clone()
    };
    spec.tags.retain(|key, _| !is_reserved_tag(key));
    keep_one_kind_of_place(&mut spec);
    for set in &cluster.sets {
        let is_drained = set.nodes.size() == 0 && set.nodes.autoscaling_policy.is_none();
        match set.role {
            Role::Master => spec.master = nodes_under("master", set),
            Role::Core => spec.core = Some(nodes_under("core", set)),
            Role::Task if is_drained => {}
            Role::Task => {
                let has_own_name = !set.name.is_empty() && !spec.task.contains_key(&set.name);
                let key = if has_own_name { &set.name } else { &set.id };
                spec.task.insert(key.clone(), nodes_under(key, set));
            }
        }
    }
    spec
}

/// EMR shows both the places that were asked for and the one that it chose. A spec takes the widest
/// choice.
fn keep_one_kind_of_place(spec: &mut Spec) {
    if spec.subnet_ids.len() > 1 {
        spec.subnet_id = None;
    } else {
        spec.subnet_ids.clear();
    }
    if spec.availability_zones.len() > 1 {
        spec.subnet_id = None;
    } else {
        spec.availability_zones.clear();
    }
    if !spec.subnet_ids.is_empty() {
        spec.availability_zones.clear();
    }
    if !spec.subnets().is_empty() || !spec.availability_zones.is_empty() {
        spec.availability_zone = None;
    }
}

/// Returns a set's nodes, with its name if its key in the spec is not that name.
fn nodes_under(key: &str, set: &NodeSet) -> Nodes {
    let needs_name = !set.name.is_empty() && set.name != key;
    Nodes {
        name: needs_name.then(|| set.name.clone()),
        ..set.nodes.clone()
    }
}

fn notes(cluster: &Cluster, spec: &Spec, step_count: usize) -> Vec<String> {
    let mut notes = Vec::new();
    for field in masked_fields(spec) {
        notes.push(format!(
            "EMR hides {field}. Give its value, or a name from `secrets`, before the next launch."
        ));
    }
    if step_count > 0 {
        notes.push(format!(
            "Its steps ({step_count}) are left out, because a new cluster would run them again."
        ));
    }
    for setting in &cluster.unsupported_settings {
        notes.push(format!("A spec cannot hold {setting}."));
    }
    for set in cluster.sets.iter().filter(|set| set.has_shrink_policy) {
        notes.push(format!(
            "A spec cannot hold the shrink policy of {}.",
            set.id
        ));
    }
    if cluster.is_gone() && spec.is_at_least(ReleaseNumber::MANAGED_SCALING) {
        let policies = [
            (
                "managed_scaling_policy",
                spec.managed_scaling_policy.is_some(),
            ),
            (
                "auto_termination_policy",
                spec.auto_termination_policy.is_some(),
            ),
        ];
        for (field, _) in policies.into_iter().filter(|(_, is_known)| !is_known) {
            notes.push(format!(
                "The cluster has ended, and EMR shows no {field} for it. It may have had one."
            ));
        }
    }
    notes
}
