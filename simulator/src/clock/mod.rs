//! The rules for when simulated time moves. `docs/time.md` describes them for users.
//!
//! No other module looks at which clock is in use. `timekeeper` carries out what is decided here.

mod auto;
mod common_time;
mod polls;
mod waiting;
mod watch;

use std::{fmt, str::FromStr};

pub(crate) use self::{
    auto::ReadOutcome,
    polls::{Moment, PollHistory},
    watch::{InstanceFilter, Watch},
};
pub use self::{
    common_time::CommonTime,
    waiting::{Arrival, ClientKind},
};
use crate::{
    cluster::{Cluster, context::Context},
    time::Time,
};

const MAX_SCALE: f64 = 1e6;

/// How simulated time moves.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Clock {
    /// Time moves with the wall clock, and jumps ahead for a client that is waiting: in its sleeps
    /// where those can be seen, and otherwise in its polls.
    #[default]
    Auto,
    /// Time moves only when told to.
    Manual,
    /// Time moves at this multiple of the wall clock.
    Scaled(f64),
    /// Every launch, resize, step and termination has finished by the next request.
    Instant,
    /// There is one time for every account and for the program under test. No read moves it,
    /// and the program's sleeps do. It is like `Manual` while no program is on it.
    Shared,
}

impl Clock {
    /// Judges whether a read moves time.
    pub(crate) fn judge_read(
        self,
        arrival: Arrival,
        watch: Watch,
        cluster: &Cluster,
        polls: &mut PollHistory,
        context: &Context,
    ) -> ReadOutcome {
        match self {
            Self::Auto => auto::judge_read(arrival, watch, cluster, polls, context),
            _ => ReadOutcome {
                jump: None,
                is_from_sleepless_waiter: arrival.is_from_waiter && self != Self::Shared,
            },
        }
    }

    /// Notes a read of something that the simulator cannot see, and judges whether it is a poll.
    pub(crate) fn takes_for_poll(
        self,
        request: u64,
        arrival: Arrival,
        polls: &mut PollHistory,
    ) -> bool {
        polls.note_request(request);
        polls.note_shown(0, arrival.moment, arrival.loop_id());
        self.jumps_for_reads() && arrival.is_waiting(polls)
    }

    /// Returns whether whatever is under way must have ended by the next request.
    pub(crate) fn finishes_work_at_once(self) -> bool {
        self == Self::Instant
    }

    /// Returns the next time to which a cluster is taken after a write, an outside event or a
    /// timer. It is asked again after each jump.
    pub(crate) fn jump_after_change(self, cluster: &Cluster) -> Option<Time> {
        match self {
            Self::Instant => cluster.next_time_while_working(),
            _ => None,
        }
    }

    /// Returns how many reads in a row that show nothing new are sure to move a cluster on, if any
    /// number would.
    pub fn reads_to_move_time(self) -> Option<usize> {
        self.jumps_for_reads()
            .then_some(polls::READS_BEFORE_IDLE_JUMP as usize + 1)
    }

    /// Returns the clock to use while a scenario's program runs. A program cannot move `manual`.
    #[must_use]
    pub fn for_program(self) -> Self {
        if self == Self::Manual {
            Self::Auto
        } else {
            self
        }
    }

    /// Returns whether a program's sleeps move time. A simulator is private if it serves one test.
    pub fn jumps_for_sleeps(self, is_private: bool) -> bool {
        self == Self::Shared || (self == Self::Auto && is_private)
    }

    /// Returns whether a read can move a cluster on.
    pub fn jumps_for_reads(self) -> bool {
        self == Self::Auto
    }
}

impl FromStr for Clock {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text {
            "auto" => Ok(Self::Auto),
            "manual" => Ok(Self::Manual),
            "instant" => Ok(Self::Instant),
            "shared" => Ok(Self::Shared),
            _ => parse_scale(text).map(Self::Scaled).ok_or_else(|| {
                "a clock is `auto`, `shared`, `manual`, `instant`, or a factor up to a million, \
                 such as `60x`"
                    .to_owned()
            }),
        }
    }
}

fn parse_scale(text: &str) -> Option<f64> {
    let factor: f64 = text.strip_suffix('x')?.parse().ok()?;
    (factor > 0.0 && factor <= MAX_SCALE).then_some(factor)
}

impl fmt::Display for Clock {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::Manual => f.write_str("manual"),
            Self::Instant => f.write_str("instant"),
            Self::Shared => f.write_str("shared"),
            Self::Scaled(factor) => write!(f, "{factor}x"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_factor_is_above_zero_and_at_most_a_million() {
        assert_eq!("0.5x".parse(), Ok(Clock::Scaled(0.5)));
        assert_eq!("1000000x".parse(), Ok(Clock::Scaled(1e6)));
        for text in ["0x", "-1x", "1000001x", "NaNx", "60", "x"] {
            assert!(text.parse::<Clock>().is_err(), "{text}");
        }
    }
}
