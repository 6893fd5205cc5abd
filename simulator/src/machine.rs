//! What the state machines have in common. Each machine is one `match`, beside the thing that it
//! drives.

use std::fmt::Debug;

use crate::{time::Time, wire::Named};

/// The states of one kind of resource, and every move between them.
pub(crate) trait Machine: Named + PartialEq + 'static {
    type Trigger: Copy + Debug + 'static;
    const START: Self;
    const TRIGGERS: &[Self::Trigger];

    /// Where `trigger` leads from this state, if anywhere.
    fn next(self, trigger: Self::Trigger) -> Option<Self>;
}

/// Declares the triggers of a machine, with the list of them all as `ALL`.
macro_rules! triggers {
    ($name:ident: $($trigger:ident),* $(,)?) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub(crate) enum $name { $($trigger),* }

        impl $name {
            const ALL: &[Self] = &[$(Self::$trigger),*];
        }
    };
}
pub(crate) use triggers;

/// A state that only its machine can change.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Status<S> {
    state: S,
    pub(crate) created: Time,
    pub(crate) changed: Time,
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

    /// Makes the move if the machine has one, and gives the state that was left.
    pub(crate) fn fire(&mut self, trigger: S::Trigger, now: Time) -> Option<S> {
        let next = self.state.next(trigger)?;
        self.changed = now;
        Some(std::mem::replace(&mut self.state, next))
    }
}
