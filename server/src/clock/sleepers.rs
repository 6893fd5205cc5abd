//! Decides when time jumps, and how far.
//!
//! Time jumps while a sleep drives and nobody holds it. A sleeper that has just woken holds it, so
//! that it can poll and sleep again without being left behind.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    time::Duration,
};

use super::{
    message::SleepRequest,
    purpose::{Drive, Purpose},
};

/// Any sleeper holds time for this long after it wakes. So does a first sleep, for the sleepers
/// that start with it.
const SHORT_HOLD: Duration = Duration::from_millis(200);
/// A poller holds time for up to this long, which is far more than a poll takes on a busy machine.
const LONG_HOLD: Duration = Duration::from_secs(5);

/// A jump may stretch a sleep that never drives to this length. Exact stops for a fast heartbeat
/// would be slow.
const SHORTEST_STOP: Duration = Duration::from_secs(5);

/// The two parts of the time that a program has seen pass, each from any fixed start.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Elapsed {
    pub(super) real: Duration,
    pub(super) skipped: Duration,
}

/// A hook's connection.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct LinkId(pub(super) u64);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct SleepId {
    pub(super) link: LinkId,
    /// The hook's own number for the sleep.
    pub(super) number: u64,
}

pub(super) struct Sleep {
    pub(super) request: SleepRequest,
    pub(super) purpose: Purpose,
    pub(super) started: Elapsed,
    /// Whether other pollers wait for this one after it wakes, until it is done.
    pub(super) is_waited_for: bool,
}

impl Sleep {
    /// Returns how much of `length` is left.
    ///
    /// If `is_exact`, a sleep that drives ends only by jumps. It then moves the simulator by the
    /// same amount in every run.
    fn left_of(&self, length: Duration, now: Elapsed, is_exact: bool) -> Duration {
        let real = now.real.saturating_sub(self.started.real);
        let real = match self.purpose.drive {
            Drive::Real => return length.saturating_sub(real),
            Drive::Now if is_exact => Duration::ZERO,
            Drive::After(real_part) if is_exact && length > real_part => Duration::ZERO,
            _ => real,
        };
        let skipped = now.skipped.saturating_sub(self.started.skipped);
        length.saturating_sub(real + skipped)
    }

    /// Returns how much real time it takes to end with no jump, if it can.
    fn real_time_left(&self, now: Elapsed, is_exact: bool) -> Option<Duration> {
        let left = self.left_of(self.request.length, now, is_exact);
        let later = Elapsed {
            real: now.real.saturating_add(left),
            ..now
        };
        let is_over = self.left_of(self.request.length, later, is_exact).is_zero();
        is_over.then_some(left)
    }
}

/// The real times until which a sleeper keeps time from jumping.
struct Hold {
    link: LinkId,
    /// This is for the sleeps that drive at once.
    against_pollers: Duration,
    /// This is for those that drive later, which may be time limits on the sleeper's work.
    against_others: Duration,
}

/// Everyone who is asleep on one clock.
#[derive(Default)]
pub(super) struct Sleepers {
    /// Whether the simulator leaves the wall clock out, and is free to jump.
    pub(super) is_exact: bool,
    sleeps: BTreeMap<SleepId, Sleep>,
    /// The holds, by the name of the sleeper.
    holds: HashMap<String, Hold>,
    paused_links: HashSet<LinkId>,
}

impl Sleepers {
    pub(super) fn count(&self) -> usize {
        self.sleeps.len()
    }

    pub(super) fn start(&mut self, id: SleepId, sleep: Sleep) {
        let mut hold_for = Duration::ZERO;
        if sleep.purpose.has_latecomers {
            hold_for = SHORT_HOLD;
        }
        // No jump ends such a sleep, so its poller would be left behind.
        if sleep.purpose.is_poller && sleep.purpose.drive == Drive::Real {
            hold_for = hold_for.max(sleep.request.length);
        }
        // This takes the place of the hold that the sleeper has had since it woke.
        let until = sleep.started.real + hold_for;
        let hold = Hold {
            link: id.link,
            against_pollers: until,
            against_others: until,
        };
        self.holds.insert(sleep.request.sleeper.clone(), hold);
        self.sleeps.insert(id, sleep);
    }

    pub(super) fn get_mut(&mut self, id: SleepId) -> Option<&mut Sleep> {
        self.sleeps.get_mut(&id)
    }

    pub(super) fn cancel(&mut self, id: SleepId) {
        self.sleeps.remove(&id);
    }

    /// Lets the other pollers go on without a sleeper that has woken.
    pub(super) fn note_done(&mut self, sleeper: &str) {
        if let Some(hold) = self.holds.get_mut(sleeper) {
            hold.against_pollers = Duration::ZERO;
        }
    }

    pub(super) fn set_paused(&mut self, link: LinkId, is_paused: bool) {
        if is_paused {
            self.paused_links.insert(link);
        } else {
            self.paused_links.remove(&link);
        }
    }

    /// Cancels a connection's sleeps. Its holds outlast it, unless its sleepers have ended with it.
    pub(super) fn close(&mut self, link: LinkId, have_sleepers_ended: bool) {
        self.sleeps.retain(|id, _| id.link != link);
        self.paused_links.remove(&link);
        if have_sleepers_ended {
            self.holds.retain(|_, hold| hold.link != link);
        }
    }

    /// Ends the sleeps whose time has come, and returns them.
    pub(super) fn wake_due(&mut self, now: Elapsed) -> Vec<SleepId> {
        self.holds.retain(|_, hold| hold.against_others > now.real);
        let is_exact = self.is_exact;
        let is_due = |_: &SleepId, sleep: &mut Sleep| {
            sleep.left_of(sleep.request.length, now, is_exact).is_zero()
        };
        let until = |is_long| now.real + if is_long { LONG_HOLD } else { SHORT_HOLD };
        let mut woken = Vec::new();
        for (id, sleep) in self.sleeps.extract_if(.., is_due) {
            let is_poller = sleep.purpose.is_poller;
            woken.push(id);
            // A loop of short sleeps that has nothing to do with AWS must not hold time for ever.
            if sleep.purpose.drive == Drive::Real && !is_poller {
                continue;
            }
            let hold = Hold {
                link: id.link,
                against_pollers: until(is_poller && sleep.is_waited_for),
                against_others: until(is_poller),
            };
            self.holds.insert(sleep.request.sleeper, hold);
        }
        woken
    }

    /// Returns how far to jump, or `None` if time is to pass at its real speed for now.
    pub(super) fn jump(&self, now: Elapsed) -> Option<Duration> {
        if self.next_jump_at()? > now.real {
            return None;
        }
        let until_stop = |sleep: &Sleep| {
            let longest = match sleep.purpose.drive {
                Drive::Never => sleep.request.length.max(SHORTEST_STOP),
                Drive::Now | Drive::After(_) => sleep.request.length,
                Drive::Real => return None,
            };
            Some(sleep.left_of(longest, now, self.is_exact))
        };
        self.sleeps.values().filter_map(until_stop).min()
    }

    /// Returns how much real time can pass before time may jump, if it ever may.
    pub(super) fn time_to_next_jump(&self, now: Elapsed) -> Option<Duration> {
        Some(self.next_jump_at()?.saturating_sub(now.real))
    }

    /// Returns how much real time can pass before a sleep ends with no jump, if one ever does.
    pub(super) fn time_to_next_waking(&self, now: Elapsed) -> Option<Duration> {
        let time_left = |sleep: &Sleep| sleep.real_time_left(now, self.is_exact);
        self.sleeps.values().filter_map(time_left).min()
    }

    /// Returns the real time from which something drives and nothing holds.
    fn next_jump_at(&self) -> Option<Duration> {
        let holds = self.holds.values();
        let for_pollers = holds.clone().map(|hold| hold.against_pollers).max();
        let for_others = holds.map(|hold| hold.against_others).max();
        let drives_from = |(id, sleep): (&SleepId, &Sleep)| match sleep.purpose.drive {
            _ if self.paused_links.contains(&id.link) => None,
            Drive::Now => Some(for_pollers.unwrap_or_default()),
            Drive::After(real_part) => for_others.max(Some(sleep.started.real + real_part)),
            Drive::Never | Drive::Real => None,
        };
        self.sleeps.iter().filter_map(drives_from).min()
    }
}

#[cfg(test)]
mod tests {
    use proptest::{
        prelude::*,
        sample::select,
        test_runner::{Config, RngSeed},
    };

    use super::{
        super::message::{Follows, Standing},
        *,
    };

    const SECOND: Duration = Duration::from_secs(1);
    const LATER: Drive = Drive::After(SECOND);
    const LINK: LinkId = LinkId(0);

    fn at(real: Duration, skipped_seconds: u32) -> Elapsed {
        let skipped = SECOND * skipped_seconds;
        Elapsed { real, skipped }
    }

    /// Starts a sleep of the sleeper with this number. One that drives at once is a poller's.
    fn start(sleepers: &mut Sleepers, number: u64, seconds: u32, drive: Drive, now: Elapsed) {
        let sleep = Sleep {
            request: SleepRequest {
                sleeper: number.to_string(),
                length: SECOND * seconds,
                follows: Follows::Nothing,
                standing: Standing::Beside,
            },
            purpose: Purpose {
                drive,
                is_poller: drive == Drive::Now,
                has_latecomers: false,
            },
            started: now,
            is_waited_for: true,
        };
        sleepers.start(SleepId { link: LINK, number }, sleep);
    }

    /// Returns sleepers of which the poller 1 has just woken, while 2 sleeps for an hour.
    fn with_woken_poller(other: Drive) -> Sleepers {
        let mut sleepers = Sleepers::default();
        start(&mut sleepers, 1, 10, Drive::Now, Elapsed::default());
        start(&mut sleepers, 2, 3600, other, Elapsed::default());
        assert_eq!(sleepers.jump(Elapsed::default()), Some(SECOND * 10));
        assert_eq!(sleepers.wake_due(at(Duration::ZERO, 10)).len(), 1);
        sleepers
    }

    #[test]
    fn each_kind_of_sleep_drives_from_its_own_moment() {
        let first_jump = |drive| {
            let mut sleepers = Sleepers::default();
            start(&mut sleepers, 1, 30, drive, Elapsed::default());
            sleepers.time_to_next_jump(Elapsed::default())
        };
        assert_eq!(first_jump(Drive::Now), Some(Duration::ZERO));
        assert_eq!(first_jump(LATER), Some(SECOND));
        assert_eq!(first_jump(Drive::Never), None);
    }

    #[test]
    fn a_slow_poller_holds_time_until_it_sleeps_again() {
        for other in [Drive::Now, LATER] {
            let mut sleepers = with_woken_poller(other);
            let after_poll = at(SECOND * 4, 10);
            assert_eq!(sleepers.jump(after_poll), None);
            start(&mut sleepers, 1, 10, Drive::Now, after_poll);
            assert_eq!(sleepers.jump(after_poll), Some(SECOND * 10));
        }
    }

    #[test]
    fn a_poller_that_is_done_lets_other_pollers_go_on_but_no_time_limit() {
        for (other, wait) in [(Drive::Now, Duration::ZERO), (LATER, LONG_HOLD)] {
            let mut sleepers = with_woken_poller(other);
            sleepers.note_done("1");
            let now = at(Duration::ZERO, 10);
            assert_eq!(sleepers.time_to_next_jump(now), Some(wait));
        }
    }

    #[test]
    fn no_jump_stops_for_a_real_sleep_or_ends_it() {
        let mut sleepers = Sleepers::default();
        start(&mut sleepers, 1, 1, Drive::Real, Elapsed::default());
        start(&mut sleepers, 2, 30, Drive::Now, Elapsed::default());
        assert_eq!(sleepers.jump(Elapsed::default()), Some(SECOND * 30));
        let after_jump = at(Duration::ZERO, 30);
        assert_eq!(sleepers.wake_due(after_jump).len(), 1);
        assert_eq!(sleepers.time_to_next_waking(after_jump), Some(SECOND));
    }

    #[test]
    fn a_sleep_that_is_paused_or_cancelled_moves_nothing() {
        let mut sleepers = with_woken_poller(Drive::Now);
        let now = at(LONG_HOLD, 10);
        sleepers.set_paused(LINK, true);
        assert_eq!(sleepers.jump(now), None);
        sleepers.set_paused(LINK, false);
        assert!(sleepers.jump(now).is_some());
        sleepers.close(LINK, true);
        assert_eq!(sleepers.jump(now), None);
    }

    proptest! {
        #![proptest_config(Config {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::default()
        })]

        #[test]
        fn nobody_wakes_early_or_too_late_and_a_driver_needs_little_real_time(
            others in prop::collection::vec(
                (1..20u32, select(&[Drive::Now, LATER, Drive::Never])),
                0..8,
            ),
            is_exact: bool,
        ) {
            let mut sleepers = Sleepers { is_exact, ..Sleepers::default() };
            let mut now = Elapsed::default();
            let mut asleep = HashMap::new();
            for (number, &(seconds, drive)) in (0..).zip([(3600, Drive::Now)].iter().chain(&others)) {
                start(&mut sleepers, number, seconds, drive, now);
                asleep.insert(number, (SECOND * seconds, drive));
            }

            let next_move = |sleepers: &Sleepers, now| {
                let waking = sleepers.time_to_next_waking(now);
                waking.into_iter().chain(sleepers.time_to_next_jump(now)).min()
            };
            while let Some(wait) = next_move(&sleepers, now) {
                now.real += wait;
                now.skipped += sleepers.jump(now).unwrap_or_default();
                for id in sleepers.wake_due(now) {
                    let (length, drive) = asleep.remove(&id.number).unwrap();
                    let passed = now.real + now.skipped;
                    prop_assert!(passed >= length);
                    match drive {
                        Drive::Never => prop_assert!(passed <= length.max(SHORTEST_STOP)),
                        _ if is_exact => prop_assert!(now.skipped <= length),
                        _ => prop_assert_eq!(passed, length),
                    }
                    sleepers.note_done(&id.number.to_string());
                }
            }
            prop_assert!(asleep.is_empty());
            prop_assert!(now.real <= SHORT_HOLD * others.len() as u32);
            prop_assert!(!is_exact || now.skipped == SECOND * 3600);
        }
    }
}
