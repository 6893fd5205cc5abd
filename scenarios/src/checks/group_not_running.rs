use super::{Check, Evidence, Slip, evidence::is_gone};

pub(super) static CHECK: Check = Check {
    id: "group-not-running",
    why: "A new group takes minutes to run, and may never. Whatever comes next finds no nodes: \
          https://github.com/hashicorp/terraform-provider-aws/pull/11688",
    advice: "Poll ListInstanceGroups or ListInstanceFleets until it is RUNNING with its count, and stop if it is SUSPENDED.",
    find,
};

fn find<'a>(evidence: &Evidence<'a>) -> Vec<Slip<'a>> {
    let additions = evidence
        .calls
        .iter()
        .filter(|made| made.is("AddInstanceGroups") || made.is("AddInstanceFleet"));
    let slips = additions
        .flat_map(|&made| made.created().into_iter().map(move |id| (made, id)))
        .filter_map(|(made, id)| {
            let state = evidence.last_state(id).filter(|state| !is_gone(state))?;
            let has_run = evidence
                .history(id)
                .iter()
                .any(|(_, change)| change.to == "RUNNING");
            let seen_to_fail = evidence
                .shown(id)
                .iter()
                .any(|(_, state)| *state == "SUSPENDED");
            (!has_run && !seen_to_fail).then(|| {
                (
                    format!("the client exited while {id}, which it added, was still {state}"),
                    vec![made],
                )
            })
        });
    slips.collect()
}
