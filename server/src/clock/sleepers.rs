//! Decides when time jumps, and how far.
//!
//! A program may have many sleepers, and not all of them should hurry time along. A sleep that
//! *drives* makes time jump. One that does not, such as a heartbeat's, only wakes when its time
//! comes. Real time is passed in as a value, counted from any fixed start.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    time::Duration,
};

use emr_sim_simulator::Time;

/// A sleep that may be waiting for real work stays real for this long before it drives.
pub(super) const REAL_PART_OF_SLEEP: Duration = Duration::from_secs(1);

/// Time is held for this long after a sleeper wakes, so that it can poll and sleep again without
/// being left behind. It is also held after a sleeper's first sleep, for those that start with it.
const HOLD: Duration = Duration::from_millis(200);

/// A jump may stretch a sleep that never drives to this length. Exact stops for a fast heartbeat
/// would be slow.
const SHORTEST_STOP: Duration = Duration::from_secs(5);

/// The names of sleepers are forgotten when there are this many, which costs each one more hold.
const MAX_NAMES: usize = 10_000;

/// When a sleep starts to drive.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Drive {
    Now,
    /// It drives after [`REAL_PART_OF_SLEEP`].
    Later,
    Never,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct SleepId(u64);

struct Sleep {
    /// The name of the thread, task or script that sleeps.
    sleeper: String,
    deadline: Time,
    /// No jump passes this time while the sleep lasts.
    latest_waking: Time,
    /// The real time from which the sleep drives, if it ever does.
    drives_from: Option<Duration>,
}

/// Everyone who is asleep on one clock.
#[derive(Default)]
pub(super) struct Sleepers {
    sleeps: BTreeMap<SleepId, Sleep>,
    next_id: u64,
    known_names: HashSet<String>,
    /// The real time until which each sleeper keeps time from jumping.
    holds: HashMap<String, Duration>,
}

impl Sleepers {
    pub(super) fn start(
        &mut self,
        sleeper: &str,
        length: Duration,
        drive: Drive,
        now: Time,
        real_now: Duration,
    ) -> SleepId {
        if self.known_names.len() >= MAX_NAMES {
            self.known_names.clear();
        }
        let is_first_sleep = self.known_names.insert(sleeper.to_owned());
        if is_first_sleep {
            self.holds.insert(sleeper.to_owned(), real_now + HOLD);
        } else {
            self.holds.remove(sleeper);
        }

        let drives_from = match drive {
            Drive::Now => Some(real_now),
            Drive::Later => Some(real_now + REAL_PART_OF_SLEEP),
            Drive::Never => None,
        };
        let longest = match drive {
            Drive::Never => length.max(SHORTEST_STOP),
            Drive::Now | Drive::Later => length,
        };
        let sleep = Sleep {
            sleeper: sleeper.to_owned(),
            deadline: now + length,
            latest_waking: now + longest,
            drives_from,
        };
        let id = SleepId(self.next_id);
        self.next_id += 1;
        self.sleeps.insert(id, sleep);
        id
    }

    /// Makes a sleep drive from now on.
    pub(super) fn drive(&mut self, id: SleepId, real_now: Duration) {
        if let Some(sleep) = self.sleeps.get_mut(&id) {
            sleep.drives_from = Some(real_now);
            sleep.latest_waking = sleep.deadline;
        }
    }

    pub(super) fn cancel(&mut self, id: SleepId) {
        self.sleeps.remove(&id);
    }

    /// Ends the sleeps whose time has come, and returns them.
    pub(super) fn wake_due(&mut self, now: Time, real_now: Duration) -> Vec<SleepId> {
        self.holds.retain(|_, until| *until > real_now);
        let mut woken = Vec::new();
        for (id, sleep) in self.sleeps.extract_if(.., |_, sleep| sleep.deadline <= now) {
            self.holds.insert(sleep.sleeper, real_now + HOLD);
            woken.push(id);
        }
        woken
    }

    /// Returns the time to jump to, or `None` if time is to pass at its real speed for now.
    pub(super) fn jump(&self, real_now: Duration) -> Option<Time> {
        if self.next_jump_at()? > real_now {
            return None;
        }
        self.sleeps.values().map(|sleep| sleep.latest_waking).min()
    }

    /// Returns how much real time can pass before a sleep ends or time may jump. It is `None` if
    /// nobody is asleep.
    pub(super) fn time_to_next_move(&self, now: Time, real_now: Duration) -> Option<Duration> {
        let until_waking = self.time_to_next_waking(now)?;
        Some(match self.next_jump_at() {
            Some(real_time) => until_waking.min(real_time.saturating_sub(real_now)),
            None => until_waking,
        })
    }

    pub(super) fn time_to_next_waking(&self, now: Time) -> Option<Duration> {
        let first_deadline = self.sleeps.values().map(|sleep| sleep.deadline).min()?;
        Some(first_deadline.since(now))
    }

    /// Returns the real time from which something drives and nothing holds.
    fn next_jump_at(&self) -> Option<Duration> {
        let driving = self.sleeps.values().filter_map(|sleep| sleep.drives_from);
        let first_driver = driving.min()?;
        Some(
            self.holds
                .values()
                .copied()
                .fold(first_driver, Duration::max),
        )
    }
}

#[cfg(test)]
mod tests {
    use proptest::{
        prelude::*,
        sample::select,
        test_runner::{Config, RngSeed},
    };

    use super::*;

    const START: Time = Time::DEFAULT_START;
    const ZERO: Duration = Duration::ZERO;

    const SECOND: Duration = Duration::from_secs(1);

    fn after(seconds: u32) -> Time {
        START + SECOND * seconds
    }

    #[test]
    fn each_kind_of_sleep_drives_from_its_own_moment() {
        let first_jump = |drive| {
            let mut sleepers = Sleepers::default();
            sleepers.start("main", SECOND * 30, drive, START, ZERO);
            let mut moments = (0..5000).map(Duration::from_millis);
            moments.find(|&real_now| sleepers.jump(real_now).is_some())
        };
        assert_eq!(first_jump(Drive::Now), Some(HOLD));
        assert_eq!(first_jump(Drive::Later), Some(REAL_PART_OF_SLEEP));
        assert_eq!(first_jump(Drive::Never), None);
    }

    #[test]
    fn a_woken_sleeper_holds_time_until_it_sleeps_again_or_the_hold_runs_out() {
        let mut sleepers = Sleepers::default();
        let fast = sleepers.start("fast", SECOND * 10, Drive::Now, START, ZERO);
        sleepers.start("slow", SECOND * 60, Drive::Now, START, ZERO);
        assert_eq!(sleepers.jump(HOLD), Some(after(10)));
        assert_eq!(sleepers.wake_due(after(10), HOLD), [fast]);

        assert_eq!(sleepers.jump(HOLD), None);
        assert_eq!(sleepers.jump(2 * HOLD), Some(after(60)));
        sleepers.start("fast", SECOND * 10, Drive::Now, after(10), HOLD);
        assert_eq!(sleepers.jump(HOLD), Some(after(20)));
    }

    #[test]
    fn a_cancelled_sleep_moves_nothing_and_a_joined_one_drives() {
        let mut sleepers = Sleepers::default();
        let cancelled = sleepers.start("main", SECOND * 10, Drive::Now, START, ZERO);
        let joined = sleepers.start("reader", SECOND * 60, Drive::Never, START, ZERO);
        sleepers.cancel(cancelled);
        assert_eq!(sleepers.jump(HOLD), None);
        sleepers.drive(joined, HOLD);
        assert_eq!(sleepers.jump(HOLD), Some(after(60)));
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
                (1..20u32, select(&[Drive::Now, Drive::Later, Drive::Never])),
                0..8,
            ),
        ) {
            let mut sleepers = Sleepers::default();
            let mut asleep = HashMap::new();
            for (name, (seconds, drive)) in [(3600, Drive::Now)].iter().chain(&others).enumerate() {
                let id = sleepers.start(&name.to_string(), SECOND * *seconds, *drive, START, ZERO);
                asleep.insert(id, (after(*seconds), *drive));
            }

            let mut now = START;
            let mut real_now = ZERO;
            while let Some(wait) = sleepers.time_to_next_move(now, real_now) {
                real_now += wait;
                now = now + wait;
                now = now.max(sleepers.jump(real_now).unwrap_or(now));
                for id in sleepers.wake_due(now, real_now) {
                    let (deadline, drive) = asleep.remove(&id).unwrap();
                    let may_be_late = drive == Drive::Never && deadline < START + SHORTEST_STOP;
                    let latest = if may_be_late { START + SHORTEST_STOP } else { deadline };
                    prop_assert!(deadline <= now && now <= latest);
                }
            }
            prop_assert!(asleep.is_empty());
            prop_assert!(real_now <= HOLD * (others.len() as u32 + 1));
        }
    }
}
