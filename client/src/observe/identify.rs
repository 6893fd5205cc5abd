//! Decides which clusters are a spec's, and which of those stays.
//!
//! EMR has no lock, so two runs can each launch a cluster. The one that was created first stays, and
//! the ids break a tie. Neither fact ever changes, so every run comes to the same answer.

use std::collections::BTreeSet;

use crate::{
    error::Error,
    observed::{Cluster, OwnedClusters},
    spec::Spec,
    step_record::STEPS_TAG,
};

/// A run looks for other launches just before its own, so those of a race are closer than this.
const LONGEST_RACE_SECONDS: u64 = 5 * 60;

/// A cluster is the spec's if it has the spec's tag, or has no owner and is the one to adopt. It is
/// an error if `cluster_id` names a live cluster that cannot be the spec's.
pub(super) fn belongs_to(cluster: &Cluster, spec: &Spec) -> Result<bool, Error> {
    let has_our_tag = cluster.owner() == Some(&spec.owner_tag_value());
    if has_our_tag || spec.cluster_id.as_ref() != Some(&cluster.id) {
        return Ok(has_our_tag);
    }
    let obstacle = match cluster.owner() {
        Some(owner) => format!("the spec `{owner}` owns"),
        None if cluster.spec.name != spec.name => format!("is named `{}`", cluster.spec.name),
        None => return Ok(true),
    };
    if cluster.is_gone() {
        return Ok(false);
    }
    Err(wrong_cluster_id(spec, cluster, &obstacle))
}

fn wrong_cluster_id(spec: &Spec, named: &Cluster, obstacle: &str) -> Error {
    Error::Forbidden(format!(
        "the `cluster_id` of `{}` is {}, which {obstacle}. Nothing was changed: correct \
         `cluster_id`, or take it out",
        spec.name, named.id
    ))
}

/// Gives each live cluster its part. `launched` are those that this run has launched. A cluster that
/// neither a replacement nor a race explains, or a renamed copy, is not guessed at.
pub(super) fn identify(
    spec: &Spec,
    mut live: Vec<Cluster>,
    launched: &BTreeSet<String>,
) -> Result<OwnedClusters, Error> {
    live.sort_by_key(|cluster| (cluster.created, cluster.id.clone()));
    let replaces = |new: &Cluster, old: &Cluster| new.predecessor() == Some(&old.id);
    let is_successor = |new: &Cluster| live.iter().any(|old| replaces(new, old));
    let oldest = live.iter().find(|cluster| !is_successor(cluster));
    let Some(original) = oldest.or(live.first()) else {
        return Ok(OwnedClusters::default());
    };
    let mut others = Vec::from_iter(live.iter().filter(|cluster| cluster.id != original.id));
    let position = others.iter().position(|new| replaces(new, original));
    let successor = position.map(|position| others.remove(position));

    let has_lost_a_race = |other: &&Cluster| {
        let mut kept = successor.into_iter().chain([original]);
        launched.contains(&other.id) || kept.any(|winner| have_raced(winner, other))
    };
    let has_our_name = |cluster: &Cluster| cluster.spec.name == spec.name;
    if !others.iter().all(has_lost_a_race) || !live.iter().all(has_our_name) {
        return Err(ambiguity(spec, &live));
    }
    Ok(OwnedClusters {
        current: Some(successor.unwrap_or(original).clone()),
        retired: successor.map(|_| original.clone()),
        spares: others.into_iter().cloned().collect(),
        ..OwnedClusters::default()
    })
}

/// Returns whether the reconciler launched both clusters, at about the same time. One that was
/// tagged by hand, or cloned later, is someone's on purpose.
fn have_raced(one: &Cluster, other: &Cluster) -> bool {
    let has_launch_tags = |cluster: &Cluster| {
        cluster.spec.tags.contains_key(STEPS_TAG) || cluster.predecessor().is_some()
    };
    let Some((first, second)) = one.created.zip(other.created) else {
        return false;
    };
    let are_close = first.secs().abs_diff(second.secs()) < LONGEST_RACE_SECONDS;
    are_close && has_launch_tags(one) && has_launch_tags(other)
}

fn ambiguity(spec: &Spec, live: &[Cluster]) -> Error {
    if let Some(named) = live.iter().find(|cluster| cluster.owner().is_none()) {
        let obstacle = "is not the cluster that this spec already has";
        return wrong_cluster_id(spec, named, obstacle);
    }
    let describe = |cluster: &Cluster| {
        format!(
            "{} (named `{}`, {})",
            cluster.id, cluster.spec.name, cluster.state
        )
    };
    Error::Ambiguous {
        name: spec.name.clone(),
        clusters: live.iter().map(describe).collect(),
    }
}
