//! Tells a client that is waiting from one that only looks, and says how far its read takes it.

use std::time::Duration;

use super::{
    polls::{Moment, PollHistory, READS_BEFORE_IDLE_JUMP},
    watch::{Reach, Watch},
};
use crate::cluster::Cluster;

/// With no other sign of waiting, this look is the first to be a poll.
const LOOKS_OF_A_POLLER: u32 = 3;
/// A hooked program needs more. Airflow, for one, looks three times before its first sleep.
const LOOKS_OF_A_HOOKED_POLLER: u32 = 5;
/// A client whose sleeps have been seen may look several times between two of them.
const LOOKS_OF_A_SLEEPER: u32 = 10;
/// Many threads may each look once before they sleep.
const LOOKS_OF_A_CROWD: u32 = 100;

/// After this much real time, a third look shows that the client pauses between its polls.
const SHORT_PAUSE: Duration = Duration::from_millis(500);
/// After this much, a second look does. Starting the AWS CLI takes less.
const PAUSE: Duration = Duration::from_millis(1500);
/// After this much, so does a first look, and a look by a client whose sleeps have been seen.
const LONG_PAUSE: Duration = Duration::from_secs(5);

/// Who makes a request, as far as the `auto` clock needs to know.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum ClientKind {
    /// A scenario's step. It never pauses, so each read that it repeats is a poll.
    #[default]
    Scenario,
    /// A scenario's step that only looks, or a workflow, whose waits never move time.
    Onlooker,
    /// A program whose sleeps reach the simulator.
    Hooked {
        /// This tells the program's threads and tasks apart.
        thread: u64,
    },
    /// Any other program.
    Unhooked,
}

/// How a request has arrived.
#[derive(Debug, Clone, Copy, Default)]
pub struct Arrival {
    pub(crate) client: ClientKind,
    /// Whether a stock waiter of boto3 or the AWS CLI has marked its User-Agent.
    pub(crate) is_from_waiter: bool,
    /// Whether a program is on the simulator's time, so that no cluster may run ahead of it.
    pub(crate) shares_time: bool,
    pub(crate) moment: Moment,
}

impl Arrival {
    /// Returns a number for the loop that the request may be part of. A waiter is a loop by itself.
    pub(super) fn loop_id(self) -> u64 {
        let thread = match self.client {
            ClientKind::Hooked { thread } => thread,
            _ => 0,
        };
        thread.wrapping_add(self.is_from_waiter.into())
    }

    /// Returns whether this request, the latest in `polls`, shows a wait that no sleep will end.
    pub(super) fn is_waiting(self, polls: &PollHistory) -> bool {
        if self.is_from_waiter {
            self.is_from_sleepless_waiter(polls)
        } else {
            self.is_poll(polls)
        }
    }

    /// Returns whether a waiter has made the read, and no sleep of that waiter's will move time.
    pub(super) fn is_from_sleepless_waiter(self, polls: &PollHistory) -> bool {
        match self.client {
            _ if !self.is_from_waiter => false,
            ClientKind::Onlooker => false,
            ClientKind::Hooked { .. } if self.shares_time => self.is_poll(polls),
            _ => true,
        }
    }

    fn is_poll(self, polls: &PollHistory) -> bool {
        let streak = polls.streak();
        let looks_needed = match self.client {
            ClientKind::Scenario => return polls.is_repeat(),
            ClientKind::Onlooker => return false,
            ClientKind::Unhooked if self.has_paused(polls) => return true,
            _ if streak.pause >= LONG_PAUSE => return streak.looks >= LOOKS_OF_A_POLLER,
            _ if polls.has_seen_sleep() => LOOKS_OF_A_SLEEPER,
            ClientKind::Hooked { .. } if !self.is_from_waiter => LOOKS_OF_A_HOOKED_POLLER,
            _ => LOOKS_OF_A_POLLER,
        };
        streak.own_looks >= looks_needed || streak.looks >= LOOKS_OF_A_CROWD
    }

    /// Returns whether the read is a repeat, and the client has really slept before it.
    fn has_paused(self, polls: &PollHistory) -> bool {
        let streak = polls.streak();
        match streak.looks {
            ..=1 => false,
            _ if polls.has_seen_sleep() => streak.pause >= LONG_PAUSE,
            2 => streak.pause >= PAUSE,
            _ => streak.pause >= SHORT_PAUSE,
        }
    }
}

/// The latest request in `polls`, as a sign that its client is waiting.
pub(super) struct Look<'a> {
    pub(super) arrival: Arrival,
    pub(super) watch: Watch<'a>,
    pub(super) cluster: &'a Cluster,
    pub(super) polls: &'a PollHistory,
}

impl Look<'_> {
    /// Returns how far the read takes its client, or `None` if the client is not waiting.
    pub(super) fn reach(&self) -> Option<Reach> {
        if self.arrival.is_from_waiter {
            return self.arrival.is_waiting(self.polls).then_some(Reach::Rest);
        }
        if self.is_worth_one_sleep() {
            return Some(Reach::LastingState);
        }
        let awaits_work = self.arrival.is_poll(self.polls) && self.watch.is_moving(self.cluster);
        (awaits_work || self.is_repeated_often()).then_some(Reach::NextChange)
    }

    /// Returns whether the client polls so often that it must be waiting on something at rest.
    pub(super) fn is_repeated_often(&self) -> bool {
        let has_looked_often = self.arrival.client == ClientKind::Scenario
            || self.polls.streak().looks >= READS_BEFORE_IDLE_JUMP;
        self.polls.is_repeated_often() && has_looked_often && self.arrival.is_poll(self.polls)
    }

    /// Returns whether each poll costs the client a real sleep, so that it is best spared the small
    /// changes. A server that many share shows every state.
    fn is_worth_one_sleep(&self) -> bool {
        if self.arrival.client != ClientKind::Unhooked || !self.arrival.shares_time {
            return false;
        }
        let streak = self.polls.streak();
        if streak.looks == 1 {
            // Terraform sleeps before its first poll, too.
            return streak.pause >= LONG_PAUSE && !self.watch.is_lasting(self.cluster);
        }
        // A plan that reads a running cluster from time to time is not waiting for its end.
        let awaits_end = streak.looks >= LOOKS_OF_A_POLLER && self.polls.follows_itself();
        self.arrival.has_paused(self.polls) && (self.watch.is_moving(self.cluster) || awaits_end)
    }
}
