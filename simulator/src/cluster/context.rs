//! What a cluster can see beyond itself.

use crate::{
    cluster::public_access::PublicAccess,
    id::Scope,
    world::{
        EntryUses, Timings, World,
        facts::{Facts, Surroundings},
    },
};

/// Who decides how a step ends, if no entry of the world does.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum StepRunner {
    /// Nothing is run, and the step's arguments decide.
    #[default]
    Simulated,
    /// A test's callback is given every step.
    Callback,
    /// The steps that are plain commands run on this machine.
    Process,
}

/// What a region knows of things outside EMR, beside its account's world.
#[derive(Debug, Default)]
pub(crate) struct Outside {
    pub(crate) facts: Facts,
    pub(crate) entry_uses: EntryUses,
    pub(crate) step_runner: StepRunner,
}

/// The surroundings of one cluster, lent to it while it changes. It cannot change them.
pub(crate) struct Context<'a> {
    pub(crate) scope: &'a Scope,
    pub(crate) world: &'a World,
    pub(crate) outside: &'a Outside,
    pub(crate) public_access: &'a PublicAccess,
    /// The vCPUs of the region's other clusters, which count towards the same quota.
    pub(crate) vcpus_elsewhere: u64,
}

impl<'a> Context<'a> {
    pub(crate) fn timings(&self) -> &Timings {
        &self.world.timings
    }

    pub(crate) fn surroundings(&self) -> Surroundings<'a> {
        Surroundings {
            world: self.world,
            facts: &self.outside.facts,
        }
    }
}
