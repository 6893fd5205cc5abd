//! What a test set up that never happened. A misspelt name is the usual cause.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{account::Account, common_troubles::CommonTrouble};
use crate::{
    cluster::{Cluster, scaling::METRICS},
    world::{Event, Unused, World},
};

const FAULT: &str = "this fault never fired";
const EVENT: &str = "this event never had an effect on a cluster";
const METRIC: &str = "an event set this metric, which no scaling policy or companion read";
const LAUNCH: &str = "this entry of the world's `launches` never matched a cluster";
const STEP: &str = "this entry of the world's `steps` never matched a step";
const BOOTSTRAP_ACTION: &str = "this entry of the world's `bootstrap_actions` never matched one";
const CONFIGURATION: &str =
    "this entry of the world's `failing_configurations` never matched a reconfiguration";

/// Describes what has had no effect. What accounts have in common counts only if it had none in any
/// of them.
pub(super) fn unused_in_all<'a>(
    accounts: impl Iterator<Item = &'a Account>,
    common_troubles: &[CommonTrouble],
) -> Vec<Unused> {
    let mut unused = BTreeSet::new();
    let mut used = BTreeSet::new();
    for account in accounts {
        let unused_here = unused_in(account);
        let mut parts = parts_of(&account.active.world);
        parts.extend(common_troubles.iter().map(|trouble| match trouble {
            CommonTrouble::Fault(fault) => Unused::new(FAULT, fault),
            CommonTrouble::Event(event, _) => Unused::new(EVENT, event),
        }));
        used.extend(parts.difference(&unused_here).cloned());
        unused.extend(unused_here);
        unused.extend(account.unused_in_earlier_worlds.iter().cloned());
        for (name, was_read) in metrics_set_in(account) {
            let list = if was_read { &mut used } else { &mut unused };
            list.insert(Unused::new(METRIC, &name));
        }
    }
    unused.difference(&used).cloned().collect()
}

fn describe_all<T: Serialize>(
    complaint: &'static str,
    parts: impl IntoIterator<Item = T>,
) -> impl Iterator<Item = Unused> {
    let parts = parts.into_iter();
    parts.map(move |part| Unused::new(complaint, &part))
}

/// Describes every part of a world that could go unused.
fn parts_of(world: &World) -> BTreeSet<Unused> {
    let mut parts = BTreeSet::new();
    parts.extend(describe_all(FAULT, &world.faults));
    parts.extend(describe_all(EVENT, &world.events));
    parts.extend(describe_all(LAUNCH, &world.launches));
    parts.extend(describe_all(STEP, &world.steps));
    parts.extend(describe_all(BOOTSTRAP_ACTION, &world.bootstrap_actions));
    parts.extend(describe_all(CONFIGURATION, &world.failing_configurations));
    parts
}

/// Describes what has had no effect since the account's world was set.
pub(super) fn unused_in(account: &Account) -> BTreeSet<Unused> {
    let mut unused = BTreeSet::new();
    unused.extend(describe_all(FAULT, account.faults.unfired()));
    unused.extend(describe_all(EVENT, account.waiting_events()));
    unused.extend(describe_all(EVENT, &account.missed_events));
    unused.extend(describe_all(EVENT, timed_events_without_effect(account)));
    unused.extend(describe_all(LAUNCH, account.launch_entries.unused()));

    let world = &account.active.world;
    for (index, entry) in world.steps.iter().enumerate() {
        let mut regions = account.regions.values();
        let has_applied = regions.any(|region| region.common.entry_uses.get(index) > 0);
        // An entry is applied when its step starts, which a client need not wait for.
        let mut steps = clusters_of(account).flat_map(|cluster| cluster.steps.iter());
        if entry.decides_result()
            && !has_applied
            && !steps.any(|step| step.started().is_none() && entry.names(step.command()))
        {
            unused.insert(Unused::new(STEP, entry));
        }
    }
    for entry in &world.bootstrap_actions {
        let mut actions =
            clusters_of(account).flat_map(|cluster| &cluster.launch.bootstrap_actions);
        if entry.decides_result() && !actions.any(|action| entry.names(action)) {
            unused.insert(Unused::new(BOOTSTRAP_ACTION, entry));
        }
    }
    for text in &world.failing_configurations {
        let mut sets = clusters_of(account).flat_map(|cluster| cluster.nodes.iter());
        if !sets.any(|set| set.was_reconfigured_with(text)) {
            unused.insert(Unused::new(CONFIGURATION, text));
        }
    }
    unused
}

/// Returns each metric that an event has set on a cluster, and whether anything read it there.
fn metrics_set_in(account: &Account) -> impl Iterator<Item = (&str, bool)> {
    let metrics = clusters_of(account).flat_map(|cluster| cluster.scaling.metrics_set_by_events());
    metrics.map(|(name, was_watched)| {
        let is_known = METRICS.iter().any(|&(known, _)| known == name);
        let was_published = account.has_published_metrics && is_known;
        (name, was_watched || was_published)
    })
}

fn clusters_of(account: &Account) -> impl Iterator<Item = &Cluster> {
    let regions = account.regions.values();
    regions.flat_map(|region| region.clusters.iter())
}

/// Returns the events with a time that have had no effect. One that lasts needs no cluster.
fn timed_events_without_effect(account: &Account) -> Vec<&Event> {
    let mut events = Vec::new();
    for scheduled in &account.scheduled_events {
        let mut regions = account.regions.values();
        let had_effect = regions.any(|region| region.was_affected_by(&scheduled.event.written));
        if !had_effect && !scheduled.event.lasts() {
            events.push(&scheduled.event.written);
        }
    }
    events
}
