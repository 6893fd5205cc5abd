//! Turns the parts of requests that several operations share into domain values, or refuses them.

pub(super) mod nodes;
pub(super) mod policies;
pub(super) mod steps;
mod volumes;

use crate::{catalogue::Software, cluster::Cluster, world::World};

/// What the checks need to know of the cluster that some nodes are for. It may not exist yet.
pub(crate) struct NodeContext<'a> {
    pub(super) software: &'a Software,
    pub(super) region: &'a str,
    pub(super) world: &'a World,
    pub(super) has_scaling_role: bool,
    pub(super) has_managed_scaling: bool,
}

impl<'a> NodeContext<'a> {
    pub(super) fn of(cluster: &'a Cluster, region: &'a str, world: &'a World) -> Self {
        Self {
            software: &cluster.launch.software,
            region,
            world,
            has_scaling_role: cluster.launch.has_auto_scaling_role(),
            has_managed_scaling: cluster.scaling.managed_policy().is_some(),
        }
    }
}
