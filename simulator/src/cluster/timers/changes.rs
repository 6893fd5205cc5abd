//! What has happened to a cluster, kept until the journal takes it.

use std::sync::Arc;

use super::{NodeCount, Resize};
use crate::{
    cluster::machine::AnyState,
    id::{ClusterId, InstanceId, NodeSetId, SessionId, StepId},
    rules::{Failure, Rule},
    time::Time,
    wire::{AutoScalingPolicyState, MarketType, NotebookExecutionStatus, SessionState, StepState},
    world::Event,
};

/// Something that has a state machine.
#[derive(Debug, Clone)]
pub(crate) enum Resource {
    Cluster(ClusterId),
    NodeSet(NodeSetId),
    Instance(InstanceId),
    Step(StepId),
    /// The scaling policy of this group.
    Policy(NodeSetId),
    Session(SessionId),
    Notebook(Arc<str>),
}

impl Resource {
    /// Returns the word by which the journal names this kind of resource.
    pub(crate) fn kind(&self) -> &'static str {
        match self {
            Self::Cluster(_) => "cluster",
            Self::NodeSet(id) => id.kind().noun(),
            Self::Instance(_) => "instance",
            Self::Step(_) => "step",
            Self::Policy(_) => "policy",
            Self::Session(_) => "session",
            Self::Notebook(_) => "notebook",
        }
    }

    pub(crate) fn id(&self) -> String {
        match self {
            Self::Cluster(id) => id.to_string(),
            Self::NodeSet(id) | Self::Policy(id) => id.to_string(),
            Self::Instance(id) => id.to_string(),
            Self::Step(id) => id.to_string(),
            Self::Session(id) => id.to_string(),
            Self::Notebook(id) => id.to_string(),
        }
    }
}

/// A resource was made, or moved to another state.
#[derive(Debug, Clone)]
pub(crate) struct Transition {
    pub(crate) resource: Resource,
    /// The resource's name, which is given only when it is made.
    pub(crate) name: Option<Box<str>>,
    /// This is `None` when the resource is made.
    pub(crate) from: Option<AnyState>,
    pub(crate) to: AnyState,
    pub(crate) reason: Option<Box<str>>,
    /// The rule behind a failure.
    pub(crate) rule: Option<&'static Rule>,
    /// The cause of a failure, where its reason does not name it.
    pub(crate) why: Option<Box<str>>,
    pub(crate) details: Option<Box<Details>>,
}

/// How a cluster or a step ended.
#[derive(Debug, Clone, Default)]
pub(crate) struct Details {
    /// The code of a cluster's reason.
    pub(crate) code: Option<&'static str>,
    /// The URL of the folder of logs.
    pub(crate) log: Option<String>,
    /// The words of a step or a bootstrap action that failed.
    pub(crate) command: Option<Vec<String>>,
    /// This and the two that follow are a step's, or those of a bootstrap action that failed.
    pub(crate) exit_code: Option<u32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Transition {
    pub(crate) fn creation(
        resource: Resource,
        name: Option<&str>,
        state: impl Into<AnyState>,
    ) -> Self {
        Self {
            resource,
            name: name.map(Box::from),
            from: None,
            to: state.into(),
            reason: None,
            rule: None,
            why: None,
            details: None,
        }
    }

    /// Returns whether the resource has failed. Some failures have no rule behind them.
    pub(crate) fn is_failure(&self) -> bool {
        let failed_states = [
            StepState::Failed.into(),
            AutoScalingPolicyState::Failed.into(),
            SessionState::Failed.into(),
            NotebookExecutionStatus::Failed.into(),
        ];
        self.rule.is_some() || failed_states.contains(&self.to)
    }

    /// Returns the length of the text that the transition holds.
    pub(crate) fn text_bytes(&self) -> usize {
        let texts = self.name.iter().chain(&self.reason).chain(&self.why);
        let details = self.details.iter().map(|details| {
            let log = details.log.as_ref().map_or(0, String::len);
            let words = details.command.iter().flatten();
            let command: usize = words.map(|word| size_of::<String>() + word.len()).sum();
            size_of::<Details>() + log + command + details.stdout.len() + details.stderr.len()
        });
        texts.map(|text| text.len()).chain(details).sum()
    }
}

#[derive(Debug, Clone)]
pub(crate) enum ClusterChange {
    Transition(Transition),
    /// An outside event reached the cluster.
    Event {
        event: Box<Event>,
        has_effect: bool,
    },
    /// Something has gone wrong, and no state shows it.
    SilentFailure(Box<Failure>),
    /// A group or fleet has a new target, or has lost nodes.
    Resize(Box<Resize>),
    /// The number of running nodes has changed.
    Nodes(NodeCount),
    /// Something has happened to a group or fleet that only EventBridge is told of.
    Notice(NodeSetId, Notice),
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Notice {
    Shortage(Shortage),
    /// A fleet has stopped waiting for capacity in this market.
    ResizeTimeout(MarketType),
    FleetReconfigurationRequest,
}

/// EC2 has run out of every type that a group or fleet could launch.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Shortage {
    pub(crate) is_in_launch: bool,
    pub(crate) of_on_demand: bool,
    pub(crate) of_spot: bool,
}

#[derive(Debug, Clone)]
pub(crate) struct TimedChange {
    /// The cluster's own time.
    pub(crate) time: Time,
    pub(crate) change: ClusterChange,
}

#[derive(Debug, Clone, Default)]
pub(super) struct ChangeLog(Vec<TimedChange>);

impl ChangeLog {
    pub(super) fn push(&mut self, time: Time, change: ClusterChange) {
        self.0.push(TimedChange { time, change });
    }

    /// Returns the latest change, if it is a transition.
    pub(super) fn last_transition(&mut self) -> Option<&mut Transition> {
        match &mut self.0.last_mut()?.change {
            ClusterChange::Transition(transition) => Some(transition),
            _ => None,
        }
    }

    pub(super) fn take(&mut self) -> Vec<TimedChange> {
        std::mem::take(&mut self.0)
    }
}
