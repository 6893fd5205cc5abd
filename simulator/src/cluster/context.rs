//! What a cluster can see beyond itself.

use super::public_access::PublicAccess;
use crate::{
    id::Scope,
    world::{
        EntryUses, Timings, World,
        facts::{Facts, Surroundings},
    },
};

/// Who decides how a step ends, if no entry of the world does.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum StepRunner {
    /// Nothing is run, and the step's arguments decide.
    #[default]
    Simulated,
    /// A test's callback is given every step.
    Callback,
    /// The steps that are plain commands run on this machine.
    Process,
}

/// What all the clusters of a region have in common.
#[derive(Default)]
pub(crate) struct RegionCommon {
    pub(crate) facts: Facts,
    pub(crate) entry_uses: EntryUses,
    pub(crate) step_runner: StepRunner,
    pub(crate) public_access: PublicAccess,
}

impl RegionCommon {
    pub(crate) fn context<'a>(
        &'a self,
        scope: &'a Scope,
        world: &'a World,
        vcpus_elsewhere: u64,
    ) -> Context<'a> {
        Context {
            scope,
            world,
            common: self,
            vcpus_elsewhere,
        }
    }
}

/// What one cluster is lent while it changes. It cannot change any of it.
pub(crate) struct Context<'a> {
    pub(crate) scope: &'a Scope,
    pub(crate) world: &'a World,
    pub(crate) common: &'a RegionCommon,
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
            facts: &self.common.facts,
        }
    }
}
