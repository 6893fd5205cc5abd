//! What IAM looks at in a request: the clusters that it names, and their tags.

use serde_json::Value;

use crate::{
    region::Region,
    rules::{self, Refusal},
    wire::Operation,
    world::Fault,
};

/// The members by which a request names a cluster, or a list of them.
const CLUSTER_MEMBERS: [&str; 4] = ["ClusterId", "JobFlowId", "JobFlowIds", "ResourceId"];

/// Returns the ids of the clusters that a request names. The request has not been checked.
fn named_clusters(body: &[u8]) -> Vec<String> {
    let request: Value = serde_json::from_slice(body).unwrap_or_default();
    let mut ids = Vec::new();
    for member in CLUSTER_MEMBERS {
        let values = match &request[member] {
            Value::Array(items) => items.as_slice(),
            single => std::slice::from_ref(single),
        };
        let texts = values.iter().filter_map(Value::as_str);
        ids.extend(texts.filter(|id| id.starts_with("j-")).map(str::to_owned));
    }
    ids
}

/// Returns whether a request is about a cluster that a fault is limited to. A fault with neither
/// `cluster` nor `tag` concerns every request.
pub(crate) fn concerns(fault: &Fault, body: &[u8], region: &Region) -> bool {
    if fault.cluster.is_none() && fault.tag.is_none() {
        return true;
    }
    named_clusters(body).iter().any(|id| {
        let Some(index) = region.clusters.find(id) else {
            return false;
        };
        let cluster = &region.clusters[index];
        let is_named = |name: &String| name == id || *name == cluster.launch.name;
        let is_tagged = |tag: &String| match tag.split_once('=') {
            Some((key, value)) => cluster.settings.tags.get(key) == Some(value),
            None => cluster.settings.tags.get(tag).is_some(),
        };
        fault.cluster.as_ref().is_none_or(is_named) && fault.tag.as_ref().is_none_or(is_tagged)
    })
}

/// Returns the refusal of an `access-denied` fault.
pub(crate) fn deny(fault: &Fault, operation: Operation, body: &[u8], region: &Region) -> Refusal {
    let scope = &region.scope;
    let caller = fault.caller.clone().unwrap_or_else(|| scope.caller_arn());
    let resource = match named_clusters(body).first() {
        _ if operation == Operation::RunJobFlow => scope.arn(format_args!("cluster/*")),
        Some(id) => scope.arn(format_args!("cluster/{id}")),
        None => "*".to_owned(),
    };
    rules::ACCESS_DENIED.refuse_with([&caller, &operation, &resource, &operation])
}
