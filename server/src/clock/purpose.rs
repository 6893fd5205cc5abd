//! Decides what a sleep is for: whether it waits for EMR, and so may make time jump.
//!
//! A sleep that *drives* makes time jump. Any other ends when its time has passed, be that in real
//! time or in the jumps that others make.

use std::{collections::HashMap, time::Duration};

use emr_sim_simulator::Activity;

use super::message::{CallKind, Follows, SleepRequest, Standing};

/// Under `shared`, a sleep that follows no call is real for this long.
const REAL_PART_UNDER_SHARED: Duration = Duration::from_secs(1);
/// A sleep that may or may not wait for EMR is real for this long. People who wait for real work
/// choose shorter sleeps than this.
const REAL_PART_IN_DOUBT: Duration = Duration::from_secs(5);
/// A shorter sleep is wholly real, unless it has proved to be part of a polling loop.
const SHORT_SLEEP: Duration = Duration::from_secs(1);
/// A sleep this long after a call to EMR is taken to wait for EMR, whatever is under way there.
const SHORTEST_USUAL_PAUSE: Duration = Duration::from_secs(30);
/// No SDK's waiter pauses for longer. A longer sleep beside other work may be a time limit on it.
const LONGEST_USUAL_PAUSE: Duration = Duration::from_secs(120);
/// Sleepers are forgotten when there are this many.
const MAX_SLEEPERS: usize = 10_000;

/// When a sleep starts to drive.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Drive {
    Now,
    /// It drives once this much of it has really passed.
    After(Duration),
    Never,
    /// It never drives, and no jump ends it either.
    Real,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Purpose {
    pub(super) drive: Drive,
    /// Whether the sleeper is likely to call AWS when it wakes, and then to sleep again.
    pub(super) is_poller: bool,
    /// Whether other sleepers of the program may be about to start.
    pub(super) has_latecomers: bool,
}

/// How many calls have arrived.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
struct CallCounts {
    emr: u64,
    other: u64,
}

/// The sleep that a sleeper last started right after a call.
#[derive(Debug, Clone, Copy)]
struct Pause {
    after: CallKind,
    length: Duration,
}

/// What a sleeper has done so far. A *round* is a call and the sleeps that follow it.
#[derive(Debug, Clone, Copy, Default)]
struct Habit {
    calls_at_last_sleep: CallCounts,
    last_pause: Option<Pause>,
    /// How many sleeps of this round have followed its first.
    later_sleeps: u32,
    /// The same for the round before, if both are rounds of one polling loop.
    usual_later_sleeps: u32,
}

/// The calls and the sleeps so far, by which the next sleep is judged.
#[derive(Default)]
pub(super) struct Purposes {
    /// Under `shared`, every sleep of the program's own work drives in the end.
    is_strict: bool,
    habits: HashMap<String, Habit>,
    calls: CallCounts,
    /// This stands in for the last sleep of a script that has not slept yet.
    calls_at_any_sleep: CallCounts,
    last_emr_call: Option<CallKind>,
    was_last_emr_call_refused: bool,
    /// Only the simulator's own refusals count. The companion's may be about real work.
    was_last_other_call_refused: bool,
}

impl Purposes {
    pub(super) fn new(is_strict: bool) -> Self {
        Self {
            is_strict,
            ..Self::default()
        }
    }

    pub(super) fn note_call(&mut self, kind: CallKind, is_refused: bool) {
        if kind == CallKind::OtherService {
            self.calls.other += 1;
            self.was_last_other_call_refused = is_refused;
        } else {
            self.calls.emr += 1;
            self.last_emr_call = Some(kind);
            self.was_last_emr_call_refused = is_refused;
        }
    }

    /// Judges a sleep that is starting.
    pub(super) fn judge(&mut self, request: &SleepRequest, activity: Activity) -> Purpose {
        let follows_emr = matches!(
            request.follows,
            Follows::Call(CallKind::EmrRead | CallKind::EmrWrite)
        );
        // A background thread that reads logs from S3 must not hurry the job that writes them.
        if request.standing == Standing::Background && !follows_emr {
            let is_short = request.length < SHORT_SLEEP;
            return Purpose {
                drive: if is_short { Drive::Real } else { Drive::Never },
                is_poller: false,
                has_latecomers: false,
            };
        }
        self.judge_work(request, activity)
    }

    /// Judges a background sleep again, now that the program only waits for its end.
    pub(super) fn judge_awaited(&mut self, request: &SleepRequest, activity: Activity) -> Purpose {
        let mut purpose = self.judge_work(request, activity);
        if self.is_strict {
            purpose.drive = Drive::Now;
        }
        purpose
    }

    fn judge_work(&mut self, request: &SleepRequest, activity: Activity) -> Purpose {
        if self.habits.len() >= MAX_SLEEPERS {
            self.habits.clear();
        }
        let known = self.habits.get(&request.sleeper).copied();
        let mut habit = known.unwrap_or(Habit {
            calls_at_last_sleep: self.calls_at_any_sleep,
            ..Habit::default()
        });
        let call = self.call_before(request.follows, &habit);
        let mut drive = match call {
            Some(call) => self.drive_after_call(call, request, &mut habit, activity),
            None => self.drive_after_no_call(request, &mut habit, activity),
        };
        if drive != Drive::Now && request.length < SHORT_SLEEP {
            drive = Drive::Real;
        }
        habit.calls_at_last_sleep = self.calls;
        self.calls_at_any_sleep = self.calls;
        self.habits.insert(request.sleeper.clone(), habit);
        Purpose {
            drive,
            is_poller: call.is_some() || drive == Drive::Now,
            has_latecomers: known.is_none() && request.standing != Standing::Alone,
        }
    }

    fn call_before(&self, follows: Follows, habit: &Habit) -> Option<CallKind> {
        let before = habit.calls_at_last_sleep;
        match follows {
            Follows::Call(kind) => Some(kind),
            Follows::Command if self.calls.emr > before.emr => self.last_emr_call,
            Follows::Command if self.calls.other > before.other => Some(CallKind::OtherService),
            Follows::Command | Follows::Nothing => None,
        }
    }

    fn drive_after_call(
        &self,
        call: CallKind,
        request: &SleepRequest,
        habit: &mut Habit,
        activity: Activity,
    ) -> Drive {
        let length = request.length;
        let is_in_loop = habit.last_pause.is_some_and(|last| {
            last.after == call && last.length / 2 <= length && length / 2 <= last.length
        });
        let is_polling_emr = is_in_loop && call == CallKind::EmrRead;
        habit.usual_later_sleeps = if is_polling_emr {
            habit.later_sleeps
        } else {
            0
        };
        habit.later_sleeps = 0;
        habit.last_pause = Some(Pause {
            after: call,
            length,
        });

        let is_alone = request.standing == Standing::Alone;
        let may_be_time_limit = !is_in_loop && looks_like_time_limit(request);
        let is_long = length >= REAL_PART_IN_DOUBT;
        let is_anything_due = activity >= Activity::Due;
        let waits_for_due = is_anything_due && is_long && (is_alone || is_in_loop);
        let waits_for_work = activity == Activity::Working && length >= SHORT_SLEEP;
        let waits_for_emr = match call {
            CallKind::OtherService if self.was_last_other_call_refused => true,
            CallKind::OtherService => waits_for_due || (is_anything_due && is_in_loop),
            _ if self.was_last_emr_call_refused || length >= SHORTEST_USUAL_PAUSE => true,
            CallKind::EmrRead => waits_for_due || is_in_loop || waits_for_work,
            CallKind::EmrWrite => waits_for_due,
        };
        if (self.is_strict || waits_for_emr) && !may_be_time_limit {
            Drive::Now
        } else {
            Drive::After(REAL_PART_IN_DOUBT)
        }
    }

    fn drive_after_no_call(
        &self,
        request: &SleepRequest,
        habit: &mut Habit,
        activity: Activity,
    ) -> Drive {
        habit.later_sleeps = habit.later_sleeps.saturating_add(1);
        // A loop may cut its pause into slices, so as to notice a signal soon.
        let is_slice = habit.later_sleeps <= habit.usual_later_sleeps;
        let may_be_time_limit = looks_like_time_limit(request);
        if is_slice && activity == Activity::Working && !may_be_time_limit {
            Drive::Now
        } else if !self.is_strict {
            Drive::Never
        } else if may_be_time_limit {
            Drive::After(REAL_PART_IN_DOUBT)
        } else {
            Drive::After(REAL_PART_UNDER_SHARED)
        }
    }
}

fn looks_like_time_limit(request: &SleepRequest) -> bool {
    request.standing != Standing::Alone && request.length > LONGEST_USUAL_PAUSE
}

#[cfg(test)]
mod tests {
    use emr_sim_simulator::Activity::{Due, Idle, Working};

    use super::{super::message::Message, *};

    const IN_DOUBT: Drive = Drive::After(REAL_PART_IN_DOUBT);

    /// Returns how each of one sleeper's sleeps drives. They are `SECONDS FOLLOWS STANDING`.
    fn drives(purposes: &mut Purposes, activity: Activity, sleeps: &[&str]) -> Vec<Drive> {
        let drive_of = |sleep: &&str| {
            let line = format!("sleep 1 main {}", sleep.replacen(' ', "000 ", 1));
            let Some(Message::Sleep(_, request)) = Message::parse(&line) else {
                panic!("{line}");
            };
            purposes.judge(&request, activity).drive
        };
        sleeps.iter().map(drive_of).collect()
    }

    fn last_under_auto(activity: Activity, sleeps: &[&str]) -> Drive {
        let all = drives(&mut Purposes::new(false), activity, sleeps);
        *all.last().unwrap()
    }

    #[test]
    fn under_auto_a_sleep_drives_at_once_if_it_waits_for_emr() {
        for (activity, sleeps) in [
            (Working, &["1 read beside"][..]),
            (Working, &["30 read background"]),
            (Working, &["10 write alone"]),
            (Working, &["300 read beside", "300 read beside"]),
            (Due, &["10 read alone"]),
            (Due, &["1 other-service beside", "1 other-service beside"]),
            (Idle, &["30 write beside"]),
            (Idle, &["3 read alone", "3 read alone"]),
        ] {
            assert_eq!(last_under_auto(activity, sleeps), Drive::Now, "{sleeps:?}");
        }
    }

    #[test]
    fn under_auto_a_sleep_that_may_wait_for_something_else_starts_in_real_time() {
        for (activity, sleeps) in [
            (Working, &["2 write alone"][..]),
            (Working, &["10 write beside"]),
            (Working, &["30 read beside", "3600 read beside"]),
            (Due, &["30 read alone", "2 read alone"]),
            (Idle, &["10 read alone"]),
            (Idle, &["1 other-service alone", "1 other-service alone"]),
        ] {
            assert_eq!(last_under_auto(activity, sleeps), IN_DOUBT, "{sleeps:?}");
        }
    }

    #[test]
    fn under_auto_a_sleep_that_follows_no_call_never_drives() {
        for sleeps in [
            &["3600 nothing alone"][..],
            &["3600 command alone"],
            &["30 read alone", "30 read alone", "30 nothing alone"],
            &["9 other-service background", "9 other-service background"],
        ] {
            assert_eq!(last_under_auto(Working, sleeps), Drive::Never, "{sleeps:?}");
        }
    }

    #[test]
    fn a_short_sleep_is_wholly_real_until_it_is_part_of_a_loop() {
        let mut purposes = Purposes::new(false);
        let request = SleepRequest {
            sleeper: "main".to_owned(),
            length: Duration::from_millis(300),
            follows: Follows::Call(CallKind::EmrRead),
            standing: Standing::Alone,
        };
        let drives = [(); 2].map(|()| purposes.judge(&request, Working).drive);
        assert_eq!(drives, [Drive::Real, Drive::Now]);
    }

    #[test]
    fn a_pause_in_slices_is_skipped_from_its_second_round_and_no_further() {
        let (poll, slice) = ("1 read alone", "1 nothing alone");
        let sleeps = [poll, slice, poll, slice, slice];
        assert_eq!(
            drives(&mut Purposes::new(false), Working, &sleeps),
            [
                Drive::Now,
                Drive::Never,
                Drive::Now,
                Drive::Now,
                Drive::Never
            ]
        );
    }

    #[test]
    fn a_command_counts_as_the_call_that_it_made_and_a_refusal_is_waited_out() {
        let mut purposes = Purposes::new(false);
        purposes.note_call(CallKind::EmrWrite, true);
        assert_eq!(
            drives(&mut purposes, Idle, &["1 command alone"; 2]),
            [Drive::Now, Drive::Never]
        );
    }

    #[test]
    fn under_shared_every_sleep_of_the_work_drives_in_the_end() {
        let sleeps = [
            "1 write alone",
            "600 nothing alone",
            "600 nothing beside",
            "600 nothing background",
        ];
        let soon = Drive::After(REAL_PART_UNDER_SHARED);
        assert_eq!(
            drives(&mut Purposes::new(true), Idle, &sleeps),
            [Drive::Now, soon, IN_DOUBT, Drive::Never]
        );
    }
}
