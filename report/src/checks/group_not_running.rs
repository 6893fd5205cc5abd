//! Finds a group or fleet that the client added and did not wait for.
//!
//! It either exited before the group ran, or went on to add steps and never looked at the group.

use std::collections::HashMap;

use emr_sim_simulator::journal::Change;

use super::{
    Check, Violation, Watcher,
    call::{CallRef, ClientCall},
    evidence::{Evidence, Forecast, is_gone},
};

pub(super) const CHECK: Check = Check {
    id: "group-not-running",
    why: "A new group takes minutes to run, and may never. Whatever comes next finds no nodes: \
          https://github.com/hashicorp/terraform-provider-aws/pull/11688",
    advice: "Poll ListInstanceGroups or ListInstanceFleets until it is RUNNING with its count, \
             and stop if it is SUSPENDED.",
    depends_on_exit: true,
    start: || Box::new(AddedGroups::default()),
};

/// The groups and fleets that the client has added and that have never run, by id.
#[derive(Default)]
struct AddedGroups(HashMap<String, AddedGroup>);

struct AddedGroup {
    added_by: CallRef,
    cluster: Option<String>,
    state: String,
    was_looked_at: bool,
    /// The first call that has given its cluster steps since.
    steps_added_by: Option<CallRef>,
}

impl Watcher for AddedGroups {
    fn see_call(&mut self, call: &ClientCall, evidence: &Evidence) {
        if call.is_successful("AddInstanceGroups") || call.is_successful("AddInstanceFleet") {
            for id in call.answer.created_ids() {
                let group = AddedGroup {
                    added_by: call.reference(),
                    cluster: call.cluster.map(str::to_owned),
                    state: "PROVISIONING".to_owned(),
                    was_looked_at: false,
                    steps_added_by: None,
                };
                self.0.insert(id.to_owned(), group);
            }
        }
        if call.is_successful("AddJobFlowSteps") {
            for group in self.0.values_mut() {
                if group.cluster.as_deref() == call.cluster {
                    group.steps_added_by.get_or_insert_with(|| call.reference());
                }
            }
        }
        if call.call.operation.starts_with("ListInstance") {
            self.see_look(call, evidence);
        }
    }

    fn see_change(&mut self, change: &Change, _: &Evidence) {
        if change.to == "RUNNING" {
            self.0.remove(&change.id);
        } else if let Some(group) = self.0.get_mut(&change.id) {
            group.state.clone_from(&change.to);
            let was_relied_on = group.steps_added_by.is_some() && !group.was_looked_at;
            if is_gone(&change.to) && !was_relied_on {
                self.0.remove(&change.id);
            }
        }
    }

    fn violations(&self, _: &Forecast) -> Vec<Violation> {
        let mut violations = Vec::new();
        for (id, group) in &self.0 {
            let mut calls = vec![group.added_by.clone()];
            let state = &group.state;
            let message = if is_gone(state) {
                calls.extend(group.steps_added_by.clone());
                format!(
                    "the client added steps without a look at {id}, which it had added and which never ran"
                )
            } else {
                format!("the client exited while {id}, which it added, was still {state}")
            };
            violations.push(Violation { message, calls });
        }
        violations
    }

    fn size(&self) -> usize {
        self.0.len()
    }
}

impl AddedGroups {
    /// Takes a call that lists groups, fleets or instances.
    fn see_look(&mut self, call: &ClientCall, evidence: &Evidence) {
        // A list of instances names no group, and a list that failed shows nothing.
        let is_about_all = call.call.operation == "ListInstances" || !call.call.succeeded();
        self.0.retain(|id, group| {
            let shown = call.shown().iter().find(|shown| shown.id == *id);
            group.was_looked_at |= is_about_all || shown.is_some();
            let is_suspended = shown.is_some_and(|shown| shown.state() == "SUSPENDED");
            // In a trial the nodes may never come, and a client that has looked may go on.
            let may_go_on = group.was_looked_at && (evidence.is_disturbed || is_gone(&group.state));
            !is_suspended && !may_go_on
        });
    }
}
