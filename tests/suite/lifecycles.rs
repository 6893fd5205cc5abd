//! The moves between states that a client may see.
//!
//! The tables here are written by hand, and share nothing with the simulator's own state machines.
//! A new transition there fails these tests until somebody decides that EMR makes it too.

use std::collections::{BTreeMap, BTreeSet};

use emr_sim_simulator::journal::EntryKind;
use proptest::prelude::*;

use crate::{
    moves::moves,
    support::{Core, every_clock, seeded},
};

/// Each line has a state, and then the states that may follow it. `[*]` is "not yet made".
const CLUSTER: &str = "
    [*]: STARTING
    STARTING: BOOTSTRAPPING RUNNING WAITING TERMINATING
    BOOTSTRAPPING: RUNNING WAITING TERMINATING
    RUNNING: WAITING TERMINATING
    WAITING: RUNNING TERMINATING
    TERMINATING: TERMINATED TERMINATED_WITH_ERRORS";

const GROUP_OR_FLEET: &str = "
    [*]: PROVISIONING
    PROVISIONING: BOOTSTRAPPING RESIZING RUNNING TERMINATING
    BOOTSTRAPPING: RESIZING RUNNING TERMINATING
    RUNNING: RESIZING RECONFIGURING TERMINATING
    RESIZING: RUNNING SUSPENDED TERMINATING
    RECONFIGURING: RUNNING TERMINATING
    SUSPENDED: RESIZING TERMINATING
    TERMINATING: TERMINATED";

const INSTANCE: &str = "
    [*]: AWAITING_FULFILLMENT
    AWAITING_FULFILLMENT: PROVISIONING TERMINATED
    PROVISIONING: BOOTSTRAPPING TERMINATED
    BOOTSTRAPPING: RUNNING TERMINATED
    RUNNING: TERMINATED";

const STEP: &str = "
    [*]: PENDING
    PENDING: RUNNING CANCEL_PENDING CANCELLED
    RUNNING: COMPLETED FAILED CANCEL_PENDING CANCELLED INTERRUPTED
    CANCEL_PENDING: CANCELLED";

const SCALING_POLICY: &str = "
    [*]: PENDING
    PENDING: ATTACHING DETACHING
    ATTACHING: ATTACHED FAILED PENDING DETACHING
    ATTACHED: PENDING DETACHING
    FAILED: PENDING DETACHING
    DETACHING: DETACHED PENDING
    DETACHED: PENDING";

/// Returns the table for a kind of resource as pairs of a state and the next.
fn allowed_transitions(resource: &str) -> BTreeSet<(&'static str, &'static str)> {
    let table = match resource {
        "cluster" => CLUSTER,
        "group" | "fleet" => GROUP_OR_FLEET,
        "instance" => INSTANCE,
        "step" => STEP,
        "policy" => SCALING_POLICY,
        other => panic!("there is no table for {other}"),
    };
    let mut transitions = BTreeSet::new();
    for line in table.trim().lines() {
        let (from, next_states) = line.trim().split_once(": ").unwrap();
        transitions.extend(next_states.split(' ').map(|to| (from, to)));
    }
    transitions
}

/// Returns the arrows of one diagram in the manual, which is generated from the simulator's code.
fn transitions_in_manual(heading: &str) -> BTreeSet<(&'static str, &'static str)> {
    let mut sections = include_str!("../../docs/state-machines.md").split("\n## ");
    let section = sections.find(|text| text.starts_with(heading)).unwrap();
    let arrows = section.lines().filter_map(|line| line.split(':').next());
    arrows
        .filter_map(|arrow| arrow.trim().split_once(" --> "))
        .collect()
}

#[test]
fn the_state_machines_have_the_allowed_transitions_and_no_others() {
    for (heading, resource) in [
        ("Cluster", "cluster"),
        ("Group", "group"),
        ("Fleet", "fleet"),
        ("Instance", "instance"),
        ("Step", "step"),
        ("Scaling policy", "policy"),
    ] {
        let allowed = allowed_transitions(resource);
        assert_eq!(transitions_in_manual(heading), allowed, "{heading}");
    }
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn every_change_is_allowed_and_starts_from_the_last_state(
        moves in moves(),
        clock in every_clock(),
    ) {
        let mut core = Core::with_clock(clock);
        for next in &moves {
            next.play(&mut core);
        }
        let mut states = BTreeMap::new();
        for entry in core.journal().entries {
            let EntryKind::Change(change) = entry.kind else { continue };
            let transition = (change.from.as_deref().unwrap_or("[*]"), change.to.as_str());
            prop_assert!(allowed_transitions(&change.resource).contains(&transition), "{change:?}");

            let key = (change.resource.clone(), change.id.clone());
            let last = states.insert(key, change.to.clone());
            prop_assert!(change.from.is_none() || last == change.from, "{change:?} after {last:?}");
        }
    }
}
