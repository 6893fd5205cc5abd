//! Finds a group or fleet that the client added and did not wait for.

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
    state: String,
}

impl Watcher for AddedGroups {
    fn see_call(&mut self, call: &ClientCall, _: &Evidence) {
        if call.is_successful("AddInstanceGroups") || call.is_successful("AddInstanceFleet") {
            for id in call.answer.created_ids() {
                let group = AddedGroup {
                    added_by: call.reference(),
                    state: "PROVISIONING".to_owned(),
                };
                self.0.insert(id.to_owned(), group);
            }
        }
        for shown in call.shown() {
            if shown.state() == "SUSPENDED" {
                self.0.remove(&shown.id);
            }
        }
    }

    fn see_change(&mut self, change: &Change, _: &Evidence) {
        if change.to == "RUNNING" || is_gone(&change.to) {
            self.0.remove(&change.id);
        } else if let Some(group) = self.0.get_mut(&change.id) {
            group.state.clone_from(&change.to);
        }
    }

    fn violations(&self, _: &Forecast) -> Vec<Violation> {
        let mut violations = Vec::new();
        for (id, AddedGroup { added_by, state }) in &self.0 {
            violations.push(Violation {
                message: format!("the client exited while {id}, which it added, was still {state}"),
                calls: vec![added_by.clone()],
            });
        }
        violations
    }

    fn size(&self) -> usize {
        self.0.len()
    }
}
