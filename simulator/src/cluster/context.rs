//! What a cluster can see beyond itself.

use std::collections::BTreeSet;

use super::public_access::PublicAccess;
use crate::{
    id::Scope,
    world::{EntryUses, Surroundings, Timings, World, command::Places, facts::Facts},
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
    /// The places in S3 that steps have named, and would have written to had they really run.
    pub(crate) unseen_places: Places,
    pub(crate) step_runner: StepRunner,
    pub(crate) public_access: PublicAccess,
    /// The names of the networks in which EMR has made its own security groups.
    pub(crate) networks_with_emr_groups: BTreeSet<String>,
}

/// What a region's other clusters take up, of what one cluster shares with them.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Elsewhere {
    pub(crate) vcpus: u64,
    /// The addresses that their nodes have in the one cluster's subnet.
    pub(crate) addresses: u64,
}

impl RegionCommon {
    pub(crate) fn context<'a>(
        &'a self,
        scope: &'a Scope,
        world: &'a World,
        elsewhere: Elsewhere,
    ) -> Context<'a> {
        Context {
            scope,
            world,
            common: self,
            elsewhere,
        }
    }
}

/// What one cluster is lent while it changes. It cannot change any of it.
pub(crate) struct Context<'a> {
    pub(crate) scope: &'a Scope,
    pub(crate) world: &'a World,
    pub(crate) common: &'a RegionCommon,
    pub(crate) elsewhere: Elsewhere,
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
