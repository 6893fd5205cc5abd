//! What a request is about, and whether its caller may make it.

mod caller;
pub(crate) mod needs;

use serde_json::Value;

pub(crate) use self::caller::Caller;
use crate::{
    cluster::Cluster,
    id::{NodeSetId, NodeSetKind},
    region::Region,
    wire::untyped::{list, named_clusters},
    world::Fault,
};

/// Returns the clusters that a request is about. The request has not been checked.
pub(crate) fn clusters_of<'a>(request: &Value, region: &'a Region) -> Vec<&'a Cluster> {
    let clusters = &region.clusters;
    let named = named_clusters(request).filter_map(|id| clusters.find(id));
    // ModifyInstanceGroups may name only its groups.
    let owners = list(&request["InstanceGroups"]).iter().filter_map(|group| {
        let id = NodeSetId::parse(NodeSetKind::Group, group["InstanceGroupId"].as_str()?)?;
        clusters.owner_of(id)
    });
    named.chain(owners).map(|index| &clusters[index]).collect()
}

/// Returns whether a request is about a cluster that a fault is limited to. A fault with neither
/// `cluster` nor `tag` concerns every request.
pub(crate) fn concerns(fault: &Fault, body: &[u8], region: &Region) -> bool {
    if fault.cluster.is_none() && fault.tag.is_none() {
        return true;
    }
    let request = serde_json::from_slice(body).unwrap_or_default();
    clusters_of(&request, region).iter().any(|cluster| {
        let is_named =
            |name: &String| *name == cluster.id.to_string() || *name == cluster.launch.name;
        let is_tagged = |tag: &String| match tag.split_once('=') {
            Some((key, value)) => cluster.settings.tags.get(key) == Some(value),
            None => cluster.settings.tags.get(tag).is_some(),
        };
        fault.cluster.as_ref().is_none_or(is_named) && fault.tag.as_ref().is_none_or(is_tagged)
    })
}
