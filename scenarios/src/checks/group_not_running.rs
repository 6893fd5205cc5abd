//! Finds a group or fleet that the client added and did not wait for.

use super::{Check, Violation, evidence::Evidence};

pub(super) static CHECK: Check = Check {
    id: "group-not-running",
    why: "A new group takes minutes to run, and may never. Whatever comes next finds no nodes: \
          https://github.com/hashicorp/terraform-provider-aws/pull/11688",
    advice: "Poll ListInstanceGroups or ListInstanceFleets until it is RUNNING with its count, \
             and stop if it is SUSPENDED.",
    find,
};

fn find<'a>(evidence: &Evidence<'a>) -> Vec<Violation<'a>> {
    let mut violations = Vec::new();
    for &call in &evidence.calls {
        if !call.is_successful("AddInstanceGroups") && !call.is_successful("AddInstanceFleet") {
            continue;
        }
        for id in call.created_ids() {
            let Some(state) = evidence.live_state(id) else {
                continue;
            };
            let history = evidence.history_of(id);
            let has_run = history.iter().any(|past| past.change.to == "RUNNING");
            if has_run || evidence.was_shown_as(id, "SUSPENDED") {
                continue;
            }
            violations.push(Violation {
                message: format!("the client exited while {id}, which it added, was still {state}"),
                calls: vec![call],
            });
        }
    }
    violations
}
