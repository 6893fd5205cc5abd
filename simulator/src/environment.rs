//! What a cluster can see beyond itself.

use crate::{
    id::Scope,
    public_access::PublicAccess,
    world::{Timings, World},
};

/// The surroundings of one cluster, lent to it while it changes. It cannot change them.
pub(crate) struct Environment<'a> {
    pub(crate) scope: &'a Scope,
    pub(crate) world: &'a World,
    pub(crate) public_access: &'a PublicAccess,
    /// The vCPUs of the region's other clusters, which count towards the same quota.
    pub(crate) vcpus_elsewhere: u64,
}

impl Environment<'_> {
    pub(crate) fn timings(&self) -> &Timings {
        &self.world.timings
    }
}
