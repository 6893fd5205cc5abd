//! What a test set up that never happened. A misspelt name is the usual cause.

use std::collections::BTreeSet;

use emr_sim_document::secrets::mask_secrets;
use serde::Serialize;
use serde_json::json;

use super::Simulator;
use crate::{
    account::Account,
    cluster::Cluster,
    id::AccountId,
    world::{Event, EventKind, Fault, World},
};

/// A description quotes at most this many characters.
const MAX_QUOTED: usize = 300;

const FAULT: &str = "this fault never fired";
const EVENT: &str = "this event never reached a cluster";
const LAUNCH: &str = "this entry of the world's `launches` never matched a cluster";
const STEP: &str = "this entry of the world's `steps` never matched a step";
const BOOTSTRAP_ACTION: &str = "this entry of the world's `bootstrap_actions` never matched one";

impl Simulator {
    /// Returns the faults that have never fired, and the events whose call has not come.
    #[doc(hidden)]
    pub fn unfired(&mut self, account: AccountId) -> (Vec<Fault>, Vec<Event>) {
        self.with_account(account, |account, _, _| {
            (account.faults.unfired(), account.waiting_events())
        })
    }

    /// Describes each fault, event and entry of a world that has had no effect. Part of a world
    /// that accounts share counts only if it had none in any of them.
    #[doc(hidden)]
    pub fn unused(&mut self, account: Option<AccountId>) -> Vec<String> {
        self.open_account(account.unwrap_or(self.default_account));
        let mut unused = BTreeSet::new();
        let mut used = BTreeSet::new();
        for id in self.existing_accounts(account) {
            self.with_account(id, |account, _, _| {
                let unused_here = unused_in(account);
                let parts = parts_of(&account.active.world);
                used.extend(parts.difference(&unused_here).cloned());
                unused.extend(unused_here);
                unused.extend(account.unused_in_earlier_worlds.iter().cloned());
            });
        }
        unused.difference(&used).cloned().collect()
    }
}

fn describe(complaint: &str, part: &impl Serialize) -> String {
    let mut value = json!(part);
    mask_secrets(&mut value);
    let quoted: String = value.to_string().chars().take(MAX_QUOTED).collect();
    format!("{complaint}: {quoted}")
}

fn describe_all<T: Serialize>(complaint: &str, parts: impl IntoIterator<Item = T>) -> Vec<String> {
    let parts = parts.into_iter();
    parts.map(|part| describe(complaint, &part)).collect()
}

/// Describes every part of a world that could go unused.
fn parts_of(world: &World) -> BTreeSet<String> {
    let mut parts = BTreeSet::new();
    parts.extend(describe_all(FAULT, &world.faults));
    parts.extend(describe_all(EVENT, &world.events));
    parts.extend(describe_all(LAUNCH, &world.launches));
    parts.extend(describe_all(STEP, &world.steps));
    parts.extend(describe_all(BOOTSTRAP_ACTION, &world.bootstrap_actions));
    parts
}

/// Describes what has had no effect since the account's world was set.
pub(super) fn unused_in(account: &Account) -> BTreeSet<String> {
    let mut unused = BTreeSet::new();
    unused.extend(describe_all(FAULT, account.faults.unfired()));
    unused.extend(describe_all(EVENT, account.waiting_events()));
    unused.extend(describe_all(EVENT, &account.missed_events));
    unused.extend(describe_all(
        EVENT,
        timed_events_that_reached_nothing(account),
    ));
    unused.extend(describe_all(LAUNCH, account.launch_scripts.unused()));

    let world = &account.active.world;
    for (index, script) in world.steps.iter().enumerate() {
        let mut regions = account.regions.values();
        let has_applied = regions.any(|region| region.outside.script_uses.get(index) > 0);
        // An entry is applied when its step starts, which a client need not wait for.
        let mut steps = clusters_of(account).flat_map(|cluster| cluster.steps.iter());
        if !has_applied
            && !steps.any(|step| step.started().is_none() && script.names(step.command()))
        {
            unused.insert(describe(STEP, script));
        }
    }
    for script in &world.bootstrap_actions {
        let mut actions =
            clusters_of(account).flat_map(|cluster| &cluster.launch.bootstrap_actions);
        if !actions.any(|action| script.names(action)) {
            unused.insert(describe(BOOTSTRAP_ACTION, script));
        }
    }
    unused
}

fn clusters_of(account: &Account) -> impl Iterator<Item = &Cluster> {
    let regions = account.regions.values();
    regions.flat_map(|region| region.clusters.iter())
}

/// A price is left out, since it needs no cluster.
fn timed_events_that_reached_nothing(account: &Account) -> Vec<&Event> {
    let mut events = Vec::new();
    for scheduled in &account.scheduled_events {
        let mut regions = account.regions.values();
        let has_reached = regions.any(|region| region.was_reached_by(&scheduled.event));
        if !has_reached && scheduled.event.event != EventKind::SpotPrice {
            events.push(&*scheduled.event);
        }
    }
    events
}
