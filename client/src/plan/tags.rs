//! A cluster's tags: the spec's, and those in which the reconciler keeps what it must remember.

use std::collections::BTreeSet;

use super::{action::PlannedWrite, diff::Diff};
use crate::{
    OWNER_TAG, REPLACES_TAG,
    observed::Cluster,
    spec::{MAX_TAGS, Spec, Tags, is_reserved_tag, missing_steps},
    step_record::{STEPS_TAG, StepRecord},
};

/// Returns the call that takes a cluster over. Its record of the spec's steps starts here.
pub(super) fn adoption(spec: &Spec, cluster: &Cluster) -> PlannedWrite {
    let have = &cluster.spec.tags;
    let mut tags = Tags::from([(OWNER_TAG.to_owned(), spec.owner_tag_value())]);
    if !have.contains_key(STEPS_TAG) && have.len() + 2 <= MAX_TAGS {
        tags.insert(STEPS_TAG.to_owned(), String::new());
    }
    PlannedWrite::Tag(tags)
}

/// Returns the calls that bring the tags up to date. `is_replacing` says whether the cluster that
/// this one replaces is still live.
pub(super) fn update(
    spec: &Spec,
    cluster: &Cluster,
    is_replacing: bool,
    diff: &mut Diff,
) -> Vec<PlannedWrite> {
    let have = &cluster.spec.tags;
    let mut want = with_tags_of_spec(have, spec, diff);
    let predecessor = if is_replacing {
        None
    } else {
        want.remove(REPLACES_TAG)
    };
    update_step_record(&mut want, spec, cluster);
    // Once the old cluster has gone, its id stays only if nothing else needs the room.
    if let Some(id) = predecessor
        && want.len() < MAX_TAGS
    {
        want.insert(REPLACES_TAG.to_owned(), id);
    }

    let unwanted = have.keys().filter(|key| !want.contains_key(*key));
    let to_remove: Vec<String> = unwanted.cloned().collect();
    let mut to_set = want;
    to_set.retain(|key, value| have.get(key) != Some(value));

    // Removing comes first, so that the cluster never passes its limit of tags.
    let mut actions = Vec::new();
    if !to_remove.is_empty() {
        actions.push(PlannedWrite::Untag(to_remove));
    }
    if !to_set.is_empty() {
        actions.push(PlannedWrite::Tag(to_set));
    }
    actions
}

/// Returns a cluster's tags with each that is neither reserved nor ignored as the spec says.
fn with_tags_of_spec(have: &Tags, spec: &Spec, diff: &mut Diff) -> Tags {
    let mut tags = have.clone();
    let keys: BTreeSet<&String> = have.keys().chain(spec.tags.keys()).collect();
    for key in keys {
        let wanted = spec.tags.get(key);
        if is_reserved_tag(key) || !diff.mutable(&format!("tags.{key}"), &have.get(key), &wanted) {
            continue;
        }
        match wanted {
            Some(value) => tags.insert(key.clone(), value.clone()),
            None => tags.remove(key),
        };
    }
    tags
}

/// Records the spec's steps that the cluster has had. A step is recorded only once EMR has listed
/// it, so a run that is killed in between loses nothing. This is no drift, and a plan shows none.
fn update_step_record(tags: &mut Tags, spec: &Spec, cluster: &Cluster) {
    let missing = missing_steps(&spec.steps, &cluster.spec.steps);
    let had = missing_steps(&spec.steps, &missing);
    let record = match StepRecord::read(tags) {
        Some(record) => record,
        None if had.is_empty() => return,
        None => StepRecord::default(),
    };
    for key in StepRecord::keys() {
        tags.remove(&key);
    }
    let room = MAX_TAGS.saturating_sub(tags.len());
    tags.extend(record.tags_with(&had, &spec.secret_values, room));
}
