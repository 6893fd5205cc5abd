//! What a read shows of a cluster, which is what its client may be waiting on.

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::{
    cluster::{
        Cluster,
        index::{NodeSetIndex, NotebookIndex, SessionIndex, UiIndex},
        interactive::{InteractiveSession, Notebook},
        nodes::{Instance, NodeSet, Role},
        scaling::Policy,
        steps::Step,
    },
    id::StepId,
    wire::{InstanceState, StepState},
};

/// The filters of ListInstances. An empty list lets everything through.
pub(crate) struct InstanceFilter {
    pub(crate) set: Option<NodeSetIndex>,
    pub(crate) roles: Vec<Role>,
    pub(crate) states: Vec<InstanceState>,
}

impl InstanceFilter {
    pub(crate) fn sets<'a>(&self, cluster: &'a Cluster) -> impl Iterator<Item = &'a NodeSet> {
        cluster.nodes.iter().filter(|set| {
            self.set.is_none_or(|index| index == set.index())
                && (self.roles.is_empty() || self.roles.contains(&set.role()))
        })
    }

    pub(crate) fn instances<'a>(&self, set: &'a NodeSet) -> impl Iterator<Item = &'a Instance> {
        set.instances()
            .iter()
            .filter(|instance| self.states.is_empty() || self.states.contains(&instance.state()))
    }
}

/// How far a poll takes its client.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Reach {
    /// The next moment at which the read shows anything else.
    NextChange,
    /// The next state that lasts, such as WAITING, or a step that is RUNNING.
    LastingState,
    /// The next state in which no work is under way, such as WAITING or COMPLETED.
    Rest,
}

/// The part of a cluster that a read shows.
#[derive(Clone, Copy)]
pub(crate) enum Watch<'a> {
    /// The cluster's own state and reason.
    Cluster,
    /// Its groups or fleets, with their scaling policies.
    NodeSets,
    Instances(&'a InstanceFilter),
    /// These steps or, if the list is empty, all of them.
    Steps(&'a [StepId]),
    Session(SessionIndex),
    AllSessions,
    Notebook(NotebookIndex),
    AllNotebooks,
    Ui(UiIndex),
}

impl Watch<'_> {
    /// Returns whether what the read shows is on its way somewhere, as against at rest.
    pub(super) fn is_moving(self, cluster: &Cluster) -> bool {
        match self {
            Self::Cluster => !cluster.state().is_up() && !cluster.state().has_ended(),
            Self::NodeSets => cluster.nodes.iter().any(|set| {
                let policy = cluster.scaling.policy(set.index());
                set.is_changing() || policy.is_some_and(Policy::is_changing)
            }),
            Self::Instances(filter) => filter.sets(cluster).any(NodeSet::is_changing),
            Self::Steps(ids) => watched_steps(cluster, ids).any(Step::is_active),
            Self::Session(index) => cluster.sessions[index].is_changing(),
            Self::AllSessions => cluster.sessions.iter().any(InteractiveSession::is_changing),
            Self::Notebook(index) => !cluster.notebooks[index].has_ended(),
            Self::AllNotebooks => !cluster.notebooks.iter().all(Notebook::has_ended),
            Self::Ui(index) => !cluster.uis[index].is_attached(),
        }
    }

    /// Returns whether what the read shows is at rest, or has a step that is running.
    pub(super) fn is_lasting(self, cluster: &Cluster) -> bool {
        let is_running = |step: &Step| step.state() == StepState::Running;
        match self {
            Self::Steps(ids) if watched_steps(cluster, ids).any(is_running) => true,
            _ => !self.is_moving(cluster),
        }
    }

    /// Returns a digest of the states, reasons and counts that the read shows.
    ///
    /// A fingerprint is only compared with another in the same process, so the standard hasher will
    /// do.
    pub(crate) fn fingerprint(self, cluster: &Cluster) -> u64 {
        let hasher = &mut DefaultHasher::new();
        match self {
            Self::Cluster => {
                cluster.state().hash(hasher);
                cluster.reason_message().hash(hasher);
            }
            Self::NodeSets => {
                for set in cluster.nodes.iter() {
                    set.state().hash(hasher);
                    set.target().hash(hasher);
                    set.running().hash(hasher);
                    cluster
                        .scaling
                        .policy(set.index())
                        .map(Policy::state)
                        .hash(hasher);
                }
            }
            Self::Instances(filter) => {
                for instance in filter.sets(cluster).flat_map(|set| filter.instances(set)) {
                    instance.serial().hash(hasher);
                    instance.state().hash(hasher);
                }
            }
            Self::Steps(ids) => {
                for step in watched_steps(cluster, ids) {
                    step.state().hash(hasher);
                }
            }
            Self::Session(index) => cluster.sessions[index].state().hash(hasher),
            Self::AllSessions => {
                for session in &cluster.sessions {
                    session.state().hash(hasher);
                }
            }
            Self::Notebook(index) => cluster.notebooks[index].state().hash(hasher),
            Self::AllNotebooks => {
                for notebook in &cluster.notebooks {
                    notebook.state().hash(hasher);
                }
            }
            Self::Ui(index) => cluster.uis[index].is_attached().hash(hasher),
        }
        hasher.finish()
    }
}

fn watched_steps<'a>(cluster: &'a Cluster, ids: &[StepId]) -> impl Iterator<Item = &'a Step> {
    cluster
        .steps
        .iter()
        .filter(|step| ids.is_empty() || ids.contains(&step.id()))
}
