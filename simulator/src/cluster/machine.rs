//! What the state machines have in common.
//!
//! Each machine is one `match`, beside the resource that it drives. The diagrams in
//! `docs/state-machines.md` are drawn from them.

use std::fmt::Debug;

use crate::{
    time::Time,
    wire::{self, Named},
};

/// The states of one kind of resource, and every move between them.
pub(crate) trait Machine: Named + PartialEq + Into<AnyState> + 'static {
    /// What can cause a move.
    type Trigger: Copy + Debug + 'static;
    const START: Self;
    const TRIGGERS: &[Self::Trigger];

    /// Returns the state to which `trigger` leads, or `None` if it does not apply in this state.
    fn next(self, trigger: Self::Trigger) -> Option<Self>;
}

macro_rules! any_state {
    ($($machine:ident($state:ty),)*) => {
        /// A state of any of the machines.
        #[derive(Debug, Clone, Copy, PartialEq)]
        pub(crate) enum AnyState { $($machine($state)),* }

        impl AnyState {
            pub(crate) fn name(self) -> &'static str {
                match self { $(Self::$machine(state) => state.name()),* }
            }
        }

        $(impl From<$state> for AnyState {
            fn from(state: $state) -> Self {
                Self::$machine(state)
            }
        })*
    };
}

any_state! {
    Cluster(wire::ClusterState),
    NodeSet(wire::InstanceFleetState),
    Instance(wire::InstanceState),
    Step(wire::StepState),
    Policy(wire::AutoScalingPolicyState),
    Session(wire::SessionState),
    Notebook(wire::NotebookExecutionStatus),
}

/// Declares the triggers of a machine as `enum Trigger`, and lists them all as `Trigger::ALL`.
macro_rules! triggers {
    ($($trigger:ident),* $(,)?) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub(crate) enum Trigger { $($trigger),* }

        impl Trigger {
            const ALL: &[Self] = &[$(Self::$trigger),*];
        }
    };
}
pub(crate) use triggers;

/// A state that only its machine can change.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Status<S> {
    state: S,
    created: Time,
    changed: Time,
}

impl<S: Machine> Status<S> {
    pub(crate) fn new(now: Time) -> Self {
        Self {
            state: S::START,
            created: now,
            changed: now,
        }
    }

    pub(crate) fn state(&self) -> S {
        self.state
    }

    pub(crate) fn created(&self) -> Time {
        self.created
    }

    /// Returns when the present state was entered.
    pub(crate) fn changed(&self) -> Time {
        self.changed
    }

    /// Returns when `state` was entered, if it is the present state.
    pub(crate) fn in_state_since(&self, state: S) -> Option<Time> {
        (self.state == state).then_some(self.changed)
    }

    /// Makes the move if the machine has one, and returns the state that was left.
    pub(crate) fn fire(&mut self, trigger: S::Trigger, now: Time) -> Option<S> {
        let next = self.state.next(trigger)?;
        self.changed = now;
        Some(std::mem::replace(&mut self.state, next))
    }
}
