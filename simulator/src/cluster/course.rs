//! A cluster's own time, the queue of what is due, and the record of what has changed.

use std::time::Duration;

use crate::{
    id::StepId,
    journal::Transition,
    machine::{Machine, Status},
    rules::Rule,
    time::Time,
    wire::MarketType,
};

/// Something that will happen to a cluster. A number is a position in one of its lists, which only
/// grow.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Due {
    Provision,
    Configure,
    Bootstrap,
    BootstrapFails,
    Ready,
    WindDown,
    IdleTimeout,
    End,
    /// A group or fleet takes up its next resize or reconfiguration.
    Begin(usize),
    Instances(usize),
    Reconfigured(usize),
    LaunchTimeout(usize),
    ResizeTimeout(usize, MarketType),
    Policy(usize),
    PolicyRange(usize),
    PolicyRule(usize),
    ManagedRange,
    ManagedLoad,
    StartSteps,
    Step(StepId),
    Session(usize),
    SessionIdle(usize),
    Notebook(usize),
    Ui(usize),
    Outside(usize),
}

impl Due {
    /// Whether it carries on something that a caller asked for, as against a timeout, a scaler or
    /// an outsider.
    pub(crate) fn is_work(self) -> bool {
        use Due::*;
        !matches!(
            self,
            IdleTimeout | SessionIdle(_) | PolicyRule(_) | ManagedLoad | Outside(_)
        )
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Course {
    pub(crate) now: Time,
    /// Latest first. What is due at one time happens in the order in which it was scheduled.
    queue: Vec<(Time, Due)>,
    /// Waiting to be moved to the journal.
    pub(crate) history: Vec<(Time, Happening)>,
}

#[derive(Debug, Clone)]
pub(crate) enum Happening {
    Transition(Transition),
    Outside(Box<crate::Event>),
}

impl Course {
    pub(crate) fn new(now: Time) -> Self {
        Self {
            now,
            queue: Vec::new(),
            history: Vec::new(),
        }
    }

    pub(crate) fn next(&self) -> Option<(Time, Due)> {
        self.queue.last().copied()
    }

    pub(crate) fn has(&self, wanted: impl Fn(Due) -> bool) -> bool {
        self.queue.iter().any(|(_, due)| wanted(*due))
    }

    /// Moves time to the next thing due, and takes it off the queue.
    pub(crate) fn pop(&mut self) -> Option<Due> {
        let (time, due) = self.queue.pop()?;
        self.now = self.now.max(time);
        Some(due)
    }

    /// Schedules, moves or cancels.
    pub(crate) fn set(&mut self, due: Due, at: Option<Time>) {
        let at = at
            .map(|at| at.max(self.now))
            .filter(|at| !at.is_end_of_time());
        if at.is_some_and(|at| self.queue.contains(&(at, due))) {
            return;
        }
        self.cancel(|other| other == due);
        if let Some(at) = at {
            self.queue.insert(
                self.queue.partition_point(|(other, _)| *other > at),
                (at, due),
            );
        }
    }

    pub(crate) fn after(&mut self, delay: Duration, due: Due) {
        self.set(due, Some(self.now + delay));
    }

    /// A timer that starts when a condition first holds, and is dropped when it stops holding.
    pub(crate) fn while_true(&mut self, condition: bool, delay: Duration, due: Due) {
        if !condition {
            self.set(due, None);
        } else if !self.has(|other| other == due) {
            self.after(delay, due);
        }
    }

    pub(crate) fn cancel(&mut self, unwanted: impl Fn(Due) -> bool) {
        self.queue.retain(|(_, due)| !unwanted(*due));
    }

    /// Records that a resource exists, and gives its first status.
    pub(crate) fn create<S: Machine>(
        &mut self,
        (resource, id): Subject,
        name: Option<&str>,
    ) -> Status<S> {
        let name = name.map(Box::from);
        self.record(Transition {
            resource,
            id,
            name,
            from: None,
            to: S::START.name(),
            reason: None,
            rule: None,
        });
        Status::new(self.now)
    }

    /// Makes and records a move, if the machine has it.
    pub(crate) fn fire<S: Machine>(
        &mut self,
        status: &mut Status<S>,
        trigger: S::Trigger,
        subject: impl FnOnce() -> Subject,
    ) -> bool {
        let Some(from) = status.fire(trigger, self.now) else {
            return false;
        };
        let ((resource, id), from, to) = (subject(), Some(from.name()), status.state().name());
        self.record(Transition {
            resource,
            id,
            name: None,
            from,
            to,
            reason: None,
            rule: None,
        });
        true
    }

    /// Adds the cause to the move just made.
    pub(crate) fn explain(&mut self, reason: &str, rule: Option<&'static Rule>) {
        if let Some((_, Happening::Transition(last))) = self.history.last_mut() {
            (last.reason, last.rule) = (Some(reason.into()), rule);
        }
    }

    fn record(&mut self, transition: Transition) {
        self.history
            .push((self.now, Happening::Transition(transition)));
    }
}

/// The kind and the id of a resource, as the journal gives them.
pub(crate) type Subject = (&'static str, String);
