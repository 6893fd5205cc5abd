//! What IAM looks at in a request: the clusters that it names, and their tags.

use serde_json::Value;

use crate::{
    id::{NodeSetId, NodeSetKind},
    region::Region,
    rules::{self, Refusal},
    wire::{
        Operation,
        untyped::{list, named_clusters},
    },
    world::Fault,
};

/// Returns the ids of the clusters that a request is about. The request has not been checked.
fn clusters_of(body: &[u8], region: &Region) -> Vec<String> {
    let request: Value = serde_json::from_slice(body).unwrap_or_default();
    let named = named_clusters(&request).filter(|id| id.starts_with("j-"));
    // ModifyInstanceGroups may name only its groups.
    let owners = list(&request["InstanceGroups"]).iter().filter_map(|group| {
        let id = NodeSetId::parse(NodeSetKind::Group, group["InstanceGroupId"].as_str()?)?;
        Some(
            region.clusters[region.clusters.owner_of(id)?]
                .id
                .to_string(),
        )
    });
    named.map(str::to_owned).chain(owners).collect()
}

/// Returns whether a request is about a cluster that a fault is limited to. A fault with neither
/// `cluster` nor `tag` concerns every request.
pub(crate) fn concerns(fault: &Fault, body: &[u8], region: &Region) -> bool {
    if fault.cluster.is_none() && fault.tag.is_none() {
        return true;
    }
    clusters_of(body, region).iter().any(|id| {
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
pub(crate) fn deny(caller: &str, operation: Operation, body: &[u8], region: &Region) -> Refusal {
    let scope = &region.scope;
    let resource = match clusters_of(body, region).first() {
        _ if operation == Operation::RunJobFlow => scope.arn(format_args!("cluster/*")),
        Some(id) => scope.arn(format_args!("cluster/{id}")),
        None => "*".to_owned(),
    };
    rules::ACCESS_DENIED.refusal_with([&caller, &operation, &resource, &operation])
}
