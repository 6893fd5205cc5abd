//! Folds a client's polling loops, so that a scenario waits for what the loop ended on.

use std::collections::{HashMap, HashSet};

use emr_sim_simulator::journal::{Call, Entry};
use serde_json::Value;

use crate::format::expression;

/// The part of an answer that a polling client looks at.
#[derive(PartialEq)]
pub(super) struct Awaited {
    /// The JMESPath expression that picks the part.
    pub(super) expression: &'static str,
    pub(super) value: Value,
}

/// Returns the part of the answer that a client would wait on, if clients poll this operation.
pub(super) fn awaited_by(call: &Call) -> Option<Awaited> {
    let expression = match call.operation.as_str() {
        "DescribeCluster" => "Cluster.Status.State",
        "DescribeStep" => "Step.Status.State",
        "ListSteps" => "Steps[].Status.State",
        "ListInstances" => "Instances[].Status.State",
        "ListInstanceGroups" => {
            "InstanceGroups[].join(' ', [Status.State, to_string(RunningInstanceCount)])"
        }
        "ListInstanceFleets" => {
            "InstanceFleets[].join(' ', [Status.State, to_string(ProvisionedOnDemandCapacity), \
             to_string(ProvisionedSpotCapacity)])"
        }
        "GetSession" => "Session.State",
        "DescribeNotebookExecution" => "NotebookExecution.Status",
        "DescribePersistentAppUI" => "PersistentAppUI.PersistentAppUIStatus",
        _ => return None,
    };
    let value = expression::search(expression, &call.response).ok()?;
    Some(Awaited { expression, value })
}

/// Returns the indices of the reads that the scenario needs, out of a stretch with no write.
///
/// Of each series of identical reads, that is the last. If a series ends in the state that it began
/// in, the last read of another state is kept too, or the scenario would not wait at all.
pub(super) fn reads_worth_keeping(reads: &[(&Entry, &Call)]) -> HashSet<usize> {
    let mut all_series: HashMap<_, Vec<usize>> = HashMap::new();
    for (index, (entry, call)) in reads.iter().enumerate() {
        let key = (
            entry.account,
            &call.caller,
            &call.operation,
            call.request.to_string(),
            call.status,
        );
        all_series.entry(key).or_default().push(index);
    }

    let awaited_at = |index: usize| awaited_by(reads[index].1);
    let mut kept = HashSet::new();
    for series in all_series.values() {
        let first = series[0];
        let last = series[series.len() - 1];
        kept.insert(last);
        let ending = awaited_at(last);
        if awaited_at(first) == ending {
            kept.extend(series.iter().rfind(|&&index| awaited_at(index) != ending));
        }
    }
    kept
}
