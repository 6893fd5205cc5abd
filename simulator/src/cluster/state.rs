//! The cluster's state machine.

use std::borrow::Cow;

use super::{
    machine::{Machine, triggers},
    nodes::Phase,
    timers::Details,
};
use crate::{
    rules::Failure,
    wire::{ClusterState, ClusterStateChangeReasonCode},
};

triggers!(
    Bootstrap,
    StepsToRun,
    NoStepsLeft,
    Terminate,
    End,
    EndAfterFailure
);

impl Machine for ClusterState {
    type Trigger = Trigger;
    const START: Self = Self::Starting;
    const TRIGGERS: &[Trigger] = Trigger::ALL;

    fn next(self, trigger: Trigger) -> Option<Self> {
        use ClusterState::*;
        match (self, trigger) {
            (Starting, Trigger::Bootstrap) => Some(Bootstrapping),
            (Starting | Bootstrapping | Waiting, Trigger::StepsToRun) => Some(Running),
            (Starting | Bootstrapping | Running, Trigger::NoStepsLeft) => Some(Waiting),
            (Starting | Bootstrapping | Running | Waiting, Trigger::Terminate) => Some(Terminating),
            (Terminating, Trigger::End) => Some(Terminated),
            (Terminating, Trigger::EndAfterFailure) => Some(TerminatedWithErrors),
            _ => None,
        }
    }
}

impl ClusterState {
    pub(crate) fn is_up(self) -> bool {
        matches!(self, Self::Running | Self::Waiting)
    }

    pub(crate) fn has_ended(self) -> bool {
        matches!(self, Self::Terminated | Self::TerminatedWithErrors)
    }

    /// Returns whether the cluster is terminating or has ended. Either way it is past saving.
    pub(crate) fn is_gone(self) -> bool {
        self == Self::Terminating || self.has_ended()
    }
}

/// Why the cluster is in its present state.
#[derive(Debug, Clone, Default)]
pub(super) struct Reason {
    /// There is a code only once the cluster is terminating.
    pub(super) code: Option<ClusterStateChangeReasonCode>,
    pub(super) message: Option<Cow<'static, str>>,
    /// The failure that ended the cluster, if one did.
    pub(super) failure: Option<Box<Failure>>,
    /// How the bootstrap action behind that failure ended, if one is.
    pub(super) bootstrap_action: Option<Box<Details>>,
}

impl Reason {
    pub(super) fn without_failure(
        code: ClusterStateChangeReasonCode,
        message: impl Into<Cow<'static, str>>,
    ) -> Self {
        Self {
            code: Some(code),
            message: Some(message.into()),
            ..Self::default()
        }
    }

    pub(super) fn with_failure(code: ClusterStateChangeReasonCode, failure: Failure) -> Self {
        Self {
            code: Some(code),
            message: Some(failure.message.clone().into()),
            failure: Some(Box::new(failure)),
            bootstrap_action: None,
        }
    }
}

/// How far the launch has come. It is finer than the state, which shows most of this as STARTING.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stage {
    /// RunJobFlow has returned, and EMR has not yet checked the account.
    Accepted,
    /// The cluster waits for EC2 to fill its requests.
    FindingCapacity,
    /// The instances are starting.
    Provisioning,
    /// EMR sets the instances up, and runs the bootstrap actions.
    Configuring,
    /// The instances cannot reach EMR, so the launch goes no further.
    CutOff,
    Ready,
}

impl Stage {
    pub(super) fn phase(self) -> Phase {
        if self == Self::Ready {
            Phase::Live
        } else {
            Phase::Launching
        }
    }
}
