//! The kinds of trouble, and what each demands of a client.

use emr_sim_simulator::{EventKind, Fault, FaultKind};

use crate::format::Trouble;

/// What a client must do under some trouble. A mix of troubles makes the last of its demands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Demand {
    /// The trouble is passing or slow. The client must succeed, and do its work once.
    Succeed,
    /// The trouble lasts. The client must end, clean up, and exit with 0 only if its work was done.
    End,
    /// There is a second run, which must not start work that is still under way.
    NotRepeat,
}

impl Demand {
    pub(crate) fn of(troubles: &[Trouble]) -> Self {
        let demands = troubles.iter().map(|trouble| Kind::of(trouble).demand());
        demands.max().unwrap_or(Self::Succeed)
    }
}

/// A kind of trouble. They are in the order of the grid's columns.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Throttle,
    ThrottleUntilPause,
    ServerError,
    LostAnswer,
    StaleRead,
    ShortPages,
    Crowd,
    SlowNodes,
    SlowStep,
    LateLogs,
    Denied,
    KeepsFailing,
    LaunchFails,
    StepFails,
    StepCancelled,
    StepInterrupted,
    ClusterEnded,
    NodesLost,
    NoNodes,
    Sigterm,
    Sigkill,
    Overlap,
}

/// Kinds that usually show the same bug. A finding is reported once for each family.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Family {
    PassingError,
    Paging,
    LastingError,
    LostWork,
    /// A kind that is a family by itself.
    Only(Kind),
}

impl Kind {
    pub(crate) fn of(trouble: &Trouble) -> Self {
        match trouble {
            Trouble::Fault(fault) => Self::of_fault(fault),
            Trouble::Event(event) => match event.event {
                EventKind::DelayStep => Self::SlowStep,
                EventKind::FailStep => Self::StepFails,
                EventKind::CancelStep => Self::StepCancelled,
                EventKind::InterruptStep => Self::StepInterrupted,
                EventKind::Terminate => Self::ClusterEnded,
                EventKind::NoCapacity => Self::NoNodes,
                _ => Self::NodesLost,
            },
            Trouble::World(changes) => match Vec::from_iter(changes.keys().map(String::as_str))[..]
            {
                ["clusters"] => Self::Crowd,
                ["timings"] if changes["timings"].get("log_delay").is_some() => Self::LateLogs,
                ["timings"] => Self::SlowNodes,
                ["steps"] => Self::StepFails,
                _ => Self::LaunchFails,
            },
            Trouble::Sigterm(_) => Self::Sigterm,
            Trouble::Sigkill(_) => Self::Sigkill,
            Trouble::Overlap(_) => Self::Overlap,
        }
    }

    fn of_fault(fault: &Fault) -> Self {
        let passes = fault.times == Some(1) || fault.lasts_for.is_some();
        match fault.fault {
            FaultKind::ShortPage => Self::ShortPages,
            FaultKind::StaleRead => Self::StaleRead,
            FaultKind::AccessDenied | FaultKind::Error => Self::Denied,
            _ if !passes => Self::KeepsFailing,
            FaultKind::LoseResponse => Self::LostAnswer,
            FaultKind::Throttle if fault.times == Some(1) => Self::Throttle,
            FaultKind::Throttle => Self::ThrottleUntilPause,
            _ => Self::ServerError,
        }
    }

    pub(crate) fn demand(self) -> Demand {
        match self {
            Self::Sigkill | Self::Overlap => Demand::NotRepeat,
            _ if self >= Self::Denied => Demand::End,
            _ => Demand::Succeed,
        }
    }

    pub(crate) fn family(self) -> Family {
        match self {
            Self::Throttle | Self::ThrottleUntilPause | Self::ServerError => Family::PassingError,
            Self::ShortPages | Self::Crowd => Family::Paging,
            Self::Denied | Self::KeepsFailing => Family::LastingError,
            Self::LaunchFails
            | Self::StepFails
            | Self::StepCancelled
            | Self::StepInterrupted
            | Self::ClusterEnded
            | Self::NodesLost => Family::LostWork,
            _ => Family::Only(self),
        }
    }

    /// Returns whether no read can tell the client that it is waiting in vain.
    pub(super) fn hides_that_nothing_will_happen(self) -> bool {
        matches!(self, Self::Denied | Self::KeepsFailing | Self::NoNodes)
    }

    /// Returns the heading of its column.
    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::Throttle => "one throttle",
            Self::ThrottleUntilPause => "throttles",
            Self::ServerError => "one 500",
            Self::LostAnswer => "lost answer",
            Self::StaleRead => "stale read",
            Self::ShortPages => "short pages",
            Self::Crowd => "other clusters",
            Self::SlowNodes => "slow nodes",
            Self::SlowStep => "slow step",
            Self::LateLogs => "late logs",
            Self::Denied => "denied",
            Self::KeepsFailing => "keeps failing",
            Self::LaunchFails => "launch fails",
            Self::StepFails => "step fails",
            Self::StepCancelled => "step cancelled",
            Self::StepInterrupted => "step interrupted",
            Self::ClusterEnded => "cluster ended",
            Self::NodesLost => "nodes lost",
            Self::NoNodes => "no nodes",
            Self::Sigterm => "SIGTERM",
            Self::Sigkill => "kill",
            Self::Overlap => "overlap",
        }
    }
}
