//! The reads that a cluster has answered, from which `waiting` tells who is polling it.

use std::time::Duration;

use super::watch::Reach;
use crate::{cluster::context::Elsewhere, time::Time};

/// How many identical reads in a row show that a client is waiting on something that is at rest.
pub(super) const READS_BEFORE_IDLE_JUMP: u32 = 5;

/// A shorter sleep between polls is a test's way to have none. EMR would throttle such a client, and
/// a launch alone could take it thousands of polls.
const SHORTEST_SLEEP: Duration = Duration::from_millis(500);
/// A client that takes more real time than this between two polls is waiting, and not working.
const LONGEST_POLL: Duration = Duration::from_secs(5);

/// The most distinct requests that are remembered for one cluster.
const MAX_REMEMBERED: usize = 512;

/// When a request came, by the two measures that show how its client has waited.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Moment {
    /// Real time, from any fixed start.
    pub(crate) real: Duration,
    /// The simulated time that sleeps and `advance` have skipped so far.
    pub(crate) slept: Duration,
}

impl Moment {
    /// Returns whether the time since `earlier` has gone on sleeps that the simulator saw. A short
    /// one beside a long real wait does not count.
    fn follows_sleep_since(self, earlier: Self) -> bool {
        let slept = self.slept.saturating_sub(earlier.slept);
        let real = self.real.saturating_sub(earlier.real);
        slept >= SHORTEST_SLEEP && (slept >= real || real < LONGEST_POLL)
    }
}

/// The times that one read has shown the same, with no sleep between them.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Streak {
    /// A jump that the read itself makes does not start this count again.
    pub(super) looks: u32,
    /// How many of the last looks have all come from one loop, as far as can be told.
    pub(super) own_looks: u32,
    /// The real time since the read was last made or, the first time, since a write. It is zero
    /// after a sleep.
    pub(super) pause: Duration,
}

/// The next change that a read would show.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct NextChange {
    /// This is by the cluster's own time.
    pub(super) time: Time,
    pub(super) ends_cluster: bool,
}

/// What running a copy ahead showed for one read, and what that depended on.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct ReadForecast {
    pub(super) reach: Reach,
    /// Other clusters use up the same quota, and so can change this one's future.
    pub(super) elsewhere: Elsewhere,
    /// This is `None` if the read will never show anything else.
    pub(super) change: Option<NextChange>,
}

/// A read that the cluster has answered.
#[derive(Debug, Clone)]
struct AnsweredRead {
    /// The digest of the request.
    request: u64,
    /// The fingerprint of what the read last showed.
    shown: u64,
    made: Moment,
    loop_id: u64,
    streak: Streak,
    forecast: Option<ReadForecast>,
}

/// The reads that one cluster has answered since its last write or jump.
#[derive(Debug, Clone, Default)]
pub(crate) struct PollHistory {
    /// The most recent read is last.
    reads: Vec<AnsweredRead>,
    /// The digest of the request that is being answered.
    latest: u64,
    is_repeat: bool,
    times_in_a_row: u32,
    /// When the last write came, unless there has been a jump since.
    written: Option<Moment>,
    /// Whether a client has slept before it repeated a read, since the last write.
    has_seen_sleep: bool,
}

impl PollHistory {
    /// Notes any request about the cluster, be it a read or a write.
    pub(crate) fn note_request(&mut self, request: u64) {
        if request == self.latest {
            self.times_in_a_row = self.times_in_a_row.saturating_add(1);
        } else {
            self.times_in_a_row = 1;
        }
        self.latest = request;
    }

    /// Notes what the latest request would show if time did not jump.
    ///
    /// If the client has not seen that yet, the read is no repeat. So a client sees every state,
    /// whatever brought it about.
    pub(super) fn note_shown(&mut self, shown: u64, now: Moment, loop_id: u64) {
        let request = self.latest;
        let position = self.reads.iter().rposition(|read| read.request == request);
        let earlier = position.map(|position| self.reads.remove(position));
        let since = earlier.as_ref().map(|read| read.made).or(self.written);
        let has_slept = since.is_some_and(|since| now.follows_sleep_since(since));
        let pause = match since {
            Some(since) if !has_slept => now.real.saturating_sub(since.real),
            _ => Duration::ZERO,
        };
        self.has_seen_sleep |= has_slept && earlier.is_some();

        let mut read = AnsweredRead {
            request,
            shown,
            made: now,
            loop_id,
            streak: Streak {
                looks: 1,
                own_looks: 1,
                pause,
            },
            forecast: None,
        };
        self.is_repeat = false;
        match earlier {
            Some(earlier) if earlier.shown == shown => {
                self.is_repeat = true;
                read.forecast = earlier.forecast;
                if !has_slept {
                    read.streak.looks = earlier.streak.looks.saturating_add(1);
                }
                if !has_slept && earlier.loop_id == loop_id {
                    read.streak.own_looks = earlier.streak.own_looks.saturating_add(1);
                }
            }
            _ => self.times_in_a_row = 1,
        }
        if self.reads.len() == MAX_REMEMBERED {
            self.reads.remove(0);
        }
        self.reads.push(read);
    }

    pub(crate) fn restart_after_write(&mut self, now: Moment) {
        self.reads.clear();
        self.written = Some(now);
        self.has_seen_sleep = false;
    }

    /// Forgets every read but the one that caused the jump, so a polling loop gets a jump on every
    /// read.
    pub(crate) fn restart_after_jump(&mut self, shown: u64) {
        let cause = self.reads.pop().map(|read| AnsweredRead {
            shown,
            forecast: None,
            ..read
        });
        self.reads = Vec::from_iter(cause);
        self.written = None;
        self.times_in_a_row = 1;
    }

    /// Forgets what lay ahead, because something from outside has changed the cluster's future.
    pub(crate) fn forget_forecasts(&mut self) {
        for read in &mut self.reads {
            read.forecast = None;
        }
    }

    /// Returns the forecast for the latest read, if one has been made.
    pub(super) fn forecast(&self) -> Option<ReadForecast> {
        self.reads.last()?.forecast
    }

    pub(super) fn set_forecast(&mut self, forecast: ReadForecast) {
        if let Some(read) = self.reads.last_mut() {
            read.forecast = Some(forecast);
        }
    }

    /// Returns whether the latest read was made before, and would show what it showed then.
    pub(super) fn is_repeat(&self) -> bool {
        self.is_repeat
    }

    pub(super) fn streak(&self) -> Streak {
        self.reads
            .last()
            .map_or_else(Streak::default, |read| read.streak)
    }

    pub(super) fn has_seen_sleep(&self) -> bool {
        self.has_seen_sleep
    }

    /// Returns whether the latest read is a repeat of the request just before it.
    pub(super) fn follows_itself(&self) -> bool {
        self.times_in_a_row > 1
    }

    /// Returns whether the latest read has been repeated often enough in a row to move a cluster
    /// that is at rest.
    pub(super) fn is_repeated_often(&self) -> bool {
        self.times_in_a_row >= READS_BEFORE_IDLE_JUMP
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WAITING: u64 = 100;
    const TERMINATING: u64 = 101;

    fn read(history: &mut PollHistory, request: u64, shown: u64) {
        history.note_request(request);
        history.note_shown(shown, Moment::default(), 0);
    }

    fn after(requests: impl IntoIterator<Item = u64>) -> PollHistory {
        let mut history = PollHistory::default();
        for request in requests {
            read(&mut history, request, WAITING);
        }
        history
    }

    #[test]
    fn a_read_is_a_repeat_even_with_other_reads_between() {
        assert!(!after([1, 2, 3]).is_repeat());
        assert!(after([1, 2, 1]).is_repeat());
    }

    #[test]
    fn only_the_fifth_identical_read_in_a_row_is_often() {
        assert!(!after([1, 1, 1, 1]).is_repeated_often());
        assert!(after([1, 1, 1, 1, 1]).is_repeated_often());
        assert!(!after([1, 1, 1, 1, 2, 1]).is_repeated_often());
    }

    #[test]
    fn a_read_that_has_something_new_to_show_is_no_repeat() {
        let mut history = after([1; 6]);
        read(&mut history, 1, TERMINATING);
        assert!(!history.is_repeat() && !history.is_repeated_often());
    }

    #[test]
    fn a_jump_forgets_every_read_but_the_one_that_caused_it() {
        let is_repeat_after_jump = |request| {
            let mut history = after([1, 2]);
            history.restart_after_jump(WAITING);
            read(&mut history, request, WAITING);
            history.is_repeat()
        };
        assert!(!is_repeat_after_jump(1));
        assert!(is_repeat_after_jump(2));
    }

    #[test]
    fn a_forecast_lasts_until_the_read_shows_something_new_or_the_future_changes() {
        let never = ReadForecast {
            reach: Reach::NextChange,
            elsewhere: Elsewhere::default(),
            change: None,
        };
        let forecast_after = |act: fn(&mut PollHistory)| {
            let mut history = after([1]);
            history.set_forecast(never);
            act(&mut history);
            read(&mut history, 1, WAITING);
            history.forecast()
        };
        assert_eq!(
            forecast_after(|history| read(history, 2, WAITING)),
            Some(never)
        );
        assert_eq!(
            forecast_after(|history| read(history, 1, TERMINATING)),
            None
        );
        assert_eq!(forecast_after(PollHistory::forget_forecasts), None);
        assert_eq!(
            forecast_after(|history| history.restart_after_write(Moment::default())),
            None
        );
    }

    #[test]
    fn the_oldest_read_is_forgotten_when_there_are_too_many() {
        let limit = MAX_REMEMBERED as u64;
        assert!(after((1..=limit).chain([1])).is_repeat());
        assert!(!after((1..=limit + 1).chain([1])).is_repeat());
    }
}
