//! A journal of the first release does not say which clusters nothing will end. This works that out
//! from its requests, and so misses what EMR decides by itself.

use std::collections::BTreeMap;

use emr_sim_simulator::{
    Journal,
    journal::{Call, EntryKind},
};

/// A live cluster's state, and the settings that decide whether it ends by itself.
#[derive(Default)]
struct Cluster<'a> {
    state: &'a str,
    is_kept_alive: bool,
    has_idle_timeout: bool,
    is_protected: bool,
}

impl Cluster<'_> {
    fn apply(&mut self, write: &Call) {
        let request = &write.request;
        match write.operation.as_str() {
            "RunJobFlow" => {
                self.is_kept_alive = request["Instances"]["KeepJobFlowAliveWhenNoSteps"] == true;
                self.is_protected = request["Instances"]["TerminationProtected"] == true;
                self.has_idle_timeout = request["AutoTerminationPolicy"].is_object();
            }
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

/// Returns the last state of each cluster that would not end by itself, by id.
pub(super) fn endless_clusters(journal: &Journal) -> BTreeMap<String, String> {
    let mut clusters: BTreeMap<&str, Cluster> = BTreeMap::new();
    for entry in &journal.entries {
        match &entry.kind {
            EntryKind::Call(call) if call.succeeded() => {
                let listed = call.request["JobFlowIds"].as_array().into_iter().flatten();
                let listed_ids = listed.filter_map(|id| id.as_str());
                for id in listed_ids.chain(entry.cluster.as_deref()) {
                    clusters.entry(id).or_default().apply(call);
                }
            }
            EntryKind::Change(change) if change.resource == "cluster" => {
                clusters.entry(&change.id).or_default().state = &change.to;
            }
            _ => {}
        }
    }
    for failure in &journal.foreseen {
        clusters.remove(failure.id.as_str());
    }
    clusters
        .into_iter()
        .filter(|(_, cluster)| !cluster.ends_by_itself())
        .map(|(id, cluster)| (id.to_owned(), cluster.state.to_owned()))
        .collect()
}
