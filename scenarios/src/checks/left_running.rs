//! Finds a cluster that the client launched and that nothing will end.

use std::collections::BTreeMap;

use super::{
    Check, Violation,
    evidence::{ClientCall, Evidence},
};

pub(super) static CHECK: Check = Check {
    id: "left-running",
    why: "A cluster that is kept alive runs, and is billed, until someone ends it.",
    advice: "Terminate it on every path, errors included, or launch it with an \
             AutoTerminationPolicy or without KeepJobFlowAliveWhenNoSteps.",
    find,
};

/// A cluster's launch, and the settings that decide whether it ends by itself.
struct LaunchedCluster<'a> {
    launch: ClientCall<'a>,
    is_kept_alive: bool,
    has_idle_timeout: bool,
    is_protected: bool,
}

impl<'a> LaunchedCluster<'a> {
    fn new(launch: ClientCall<'a>) -> Self {
        let request = &launch.call.request;
        Self {
            launch,
            is_kept_alive: request["Instances"]["KeepJobFlowAliveWhenNoSteps"] == true,
            has_idle_timeout: request["AutoTerminationPolicy"].is_object(),
            is_protected: request["Instances"]["TerminationProtected"] == true,
        }
    }

    fn apply(&mut self, write: &ClientCall) {
        let request = &write.call.request;
        match write.call.operation.as_str() {
            "SetKeepJobFlowAliveWhenNoSteps" => {
                self.is_kept_alive = request["KeepJobFlowAliveWhenNoSteps"] == true;
            }
            "SetTerminationProtection" => {
                self.is_protected = request["TerminationProtected"] == true;
            }
            "PutAutoTerminationPolicy" => self.has_idle_timeout = true,
            "RemoveAutoTerminationPolicy" => self.has_idle_timeout = false,
            _ => {}
        }
    }

    fn ends_by_itself(&self) -> bool {
        !self.is_kept_alive || (self.has_idle_timeout && !self.is_protected)
    }
}

fn find<'a>(evidence: &Evidence<'a>) -> Vec<Violation<'a>> {
    let mut violations = Vec::new();
    for (id, cluster) in launched_clusters(evidence) {
        let Some(state) = evidence.live_state(id) else {
            continue;
        };
        let failures = evidence.predicted_failures;
        let will_fail = failures.iter().any(|failure| failure.id == id);
        if cluster.ends_by_itself() || will_fail {
            continue;
        }
        violations.push(Violation {
            message: format!("{id} is still {state}, and nothing will end it"),
            calls: vec![cluster.launch],
        });
    }
    violations
}

/// Returns the clusters that the client launched, by id, with the settings that it last gave them.
fn launched_clusters<'a>(evidence: &Evidence<'a>) -> BTreeMap<&'a str, LaunchedCluster<'a>> {
    let mut clusters = BTreeMap::new();
    for &write in &evidence.calls {
        if !write.call.succeeded() || !write.call.is_write() {
            continue;
        }
        if write.is_successful("RunJobFlow")
            && let Some(id) = write.cluster
        {
            clusters.insert(id, LaunchedCluster::new(write));
        }
        let listed = write.call.request["JobFlowIds"].as_array();
        let listed_ids = listed.into_iter().flatten().filter_map(|id| id.as_str());
        for id in listed_ids.chain(write.cluster) {
            if let Some(cluster) = clusters.get_mut(id) {
                cluster.apply(&write);
            }
        }
    }
    clusters
}
