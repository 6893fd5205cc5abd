use std::collections::BTreeMap;

use super::{Check, Evidence, Made, Slip, evidence::is_gone};

pub(super) static CHECK: Check = Check {
    id: "left-running",
    why: "A cluster that is kept alive runs, and is billed, until someone ends it.",
    advice: "Terminate it on every path, errors included, or launch it with an AutoTerminationPolicy or without KeepJobFlowAliveWhenNoSteps.",
    find,
};

struct Launched<'a> {
    launch: Made<'a>,
    keep_alive: bool,
    idle_timeout: bool,
    protected: bool,
}

fn find<'a>(evidence: &Evidence<'a>) -> Vec<Slip<'a>> {
    let mut clusters = BTreeMap::new();
    for &made in evidence
        .calls
        .iter()
        .filter(|made| made.call.succeeded() && made.call.is_write())
    {
        let request = &made.call.request;
        if let (true, Some(id)) = (made.is("RunJobFlow"), made.cluster) {
            let is_on = |setting| request["Instances"][setting] == true;
            let (keep_alive, protected) = (
                is_on("KeepJobFlowAliveWhenNoSteps"),
                is_on("TerminationProtected"),
            );
            clusters.insert(
                id,
                Launched {
                    launch: made,
                    keep_alive,
                    protected,
                    idle_timeout: request["AutoTerminationPolicy"].is_object(),
                },
            );
        }
        let listed = request["JobFlowIds"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|id| id.as_str());
        for id in listed.chain(made.cluster) {
            let Some(cluster) = clusters.get_mut(id) else {
                continue;
            };
            match made.call.operation.as_str() {
                "SetKeepJobFlowAliveWhenNoSteps" => {
                    cluster.keep_alive = request["KeepJobFlowAliveWhenNoSteps"] == true
                }
                "SetTerminationProtection" => {
                    cluster.protected = request["TerminationProtected"] == true
                }
                "PutAutoTerminationPolicy" => cluster.idle_timeout = true,
                "RemoveAutoTerminationPolicy" => cluster.idle_timeout = false,
                _ => {}
            }
        }
    }
    let slips = clusters.into_iter().filter_map(|(id, it)| {
        let state = evidence.last_state(id).filter(|state| !is_gone(state))?;
        let will_end = !it.keep_alive
            || it.idle_timeout && !it.protected
            || evidence.foreseen.iter().any(|change| change.id == id);
        (!will_end).then(|| {
            (
                format!("{id} is still {state}, and nothing will end it"),
                vec![it.launch],
            )
        })
    });
    slips.collect()
}
