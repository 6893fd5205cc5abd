//! The things that can be due in a cluster, and the queue that orders them.

use crate::{
    cluster::index::{EventIndex, NodeSetIndex, NotebookIndex, SessionIndex, UiIndex},
    id::StepId,
    time::Time,
    wire::MarketType,
};

/// Something that will happen to a cluster. Each timer is in the queue at most once.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Timer {
    /// EMR checks the account, and asks EC2 for the launch's instances.
    Provision,
    /// The instances have started, and EMR configures them.
    Configure,
    /// The bootstrap actions start.
    Bootstrap,
    /// A bootstrap action fails.
    BootstrapFailure,
    /// The launch fails, as the world has said that it does.
    ScriptedFailure,
    /// The cluster becomes RUNNING or WAITING.
    Ready,
    /// A cluster that is not kept alive starts to terminate, having no steps left.
    WindDown,
    /// The auto-termination policy ends an idle cluster.
    IdleTimeout,
    /// A terminating cluster ends.
    End,

    /// A group or fleet starts the resize or reconfiguration that was asked for.
    BeginChange(NodeSetIndex),
    /// Some of a group's or fleet's instances move to their next state.
    AdvanceInstances(NodeSetIndex),
    /// A group's or fleet's reconfiguration is done.
    Reconfigured(NodeSetIndex),
    /// A fleet stops waiting for the spot capacity that it was made with.
    SpotLaunchTimeout(NodeSetIndex),
    /// A fleet stops waiting for the capacity of a resize, in one market.
    ResizeTimeout(NodeSetIndex, MarketType),
    /// A group or fleet says again that EC2 has too few instances.
    RepeatShortage(NodeSetIndex),

    /// A group's scaling policy moves to its next state.
    AdvancePolicy(NodeSetIndex),
    /// A scaling policy brings its group back between its minimum and maximum.
    PolicyRange(NodeSetIndex),
    /// A rule of a scaling policy changes its group's count.
    PolicyRule(NodeSetIndex),
    /// Managed scaling brings the cluster back between its limits.
    ManagedRange,
    /// Managed scaling adds the capacity that the work lacks.
    ManagedGrowth,
    /// Managed scaling removes the capacity that the work does not need.
    ManagedShrink,

    /// Pending steps take the free slots.
    StartSteps,
    /// A running step ends, or a step's cancellation is done.
    FinishStep(StepId),

    /// A session moves to its next state.
    AdvanceSession(SessionIndex),
    /// A session has been idle for its timeout.
    SessionIdleTimeout(SessionIndex),
    /// A notebook execution moves to its next state.
    AdvanceNotebook(NotebookIndex),
    /// A persistent application UI becomes ready.
    AttachUi(UiIndex),

    /// An outside event that was given a time happens.
    Event(EventIndex),
}

impl Timer {
    /// Returns whether the timer carries on work that a caller asked for.
    ///
    /// The others are idle timeouts, scaling that reacts to load, reminders and outside events.
    pub(crate) fn is_work(self) -> bool {
        !matches!(
            self,
            Self::IdleTimeout
                | Self::SessionIdleTimeout(_)
                | Self::PolicyRule(_)
                | Self::ManagedGrowth
                | Self::ManagedShrink
                | Self::RepeatShortage(_)
                | Self::Event(_)
        )
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct ScheduledTimer {
    pub(crate) time: Time,
    pub(crate) timer: Timer,
}

/// Timers in order of time. Those of one time fire in the order in which they were set.
#[derive(Debug, Clone, Default)]
pub(super) struct TimerQueue {
    /// The next timer is last, so that taking it is cheap.
    latest_first: Vec<ScheduledTimer>,
}

impl TimerQueue {
    pub(super) fn peek(&self) -> Option<ScheduledTimer> {
        self.latest_first.last().copied()
    }

    pub(super) fn pop(&mut self) -> Option<ScheduledTimer> {
        self.latest_first.pop()
    }

    pub(super) fn time_of(&self, timer: Timer) -> Option<Time> {
        let mut all = self.latest_first.iter();
        Some(all.find(|scheduled| scheduled.timer == timer)?.time)
    }

    pub(super) fn contains(&self, is_wanted: impl Fn(Timer) -> bool) -> bool {
        self.latest_first.iter().any(|entry| is_wanted(entry.timer))
    }

    /// Adds or moves a timer. One that is already set for that time keeps its turn.
    pub(super) fn schedule(&mut self, new: ScheduledTimer) {
        if self.latest_first.contains(&new) {
            return;
        }
        self.remove(|timer| timer == new.timer);
        let position = self
            .latest_first
            .partition_point(|entry| entry.time > new.time);
        self.latest_first.insert(position, new);
    }

    pub(super) fn remove(&mut self, is_unwanted: impl Fn(Timer) -> bool) {
        self.latest_first.retain(|entry| !is_unwanted(entry.timer));
    }
}
