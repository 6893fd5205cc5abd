//! One cluster's own time: what time it is, what is due, and what has changed.
//!
//! The parts of a cluster do not know each other, but they have its [`Timers`] in common. They
//! set timers there, and make each change of state there so that it reaches the journal.

mod changes;
mod sizes;
mod timer;

use std::time::Duration;

pub use self::sizes::{NodeCount, Resize};
use self::{changes::ChangeLog, timer::TimerQueue};
pub(crate) use self::{
    changes::{ClusterChange, Details, Notice, Resource, Shortage, TimedChange, Transition},
    timer::{ScheduledTimer, Timer},
};
use super::machine::{Machine, Status};
use crate::{id::NodeSetId, rules::Failure, time::Time, world::Event};

#[derive(Debug, Clone)]
pub(crate) struct Timers {
    now: Time,
    queue: TimerQueue,
    changes: ChangeLog,
}

/// Time and timers.
impl Timers {
    pub(crate) fn new(now: Time) -> Self {
        Self {
            now,
            queue: TimerQueue::default(),
            changes: ChangeLog::default(),
        }
    }

    pub(crate) fn now(&self) -> Time {
        self.now
    }

    /// Moves time forward without running any timer. Time never goes back.
    pub(crate) fn move_to(&mut self, time: Time) {
        self.now = self.now.max(time);
    }

    pub(crate) fn next_timer(&self) -> Option<ScheduledTimer> {
        self.queue.peek()
    }

    pub(crate) fn has_timer(&self, is_wanted: impl Fn(Timer) -> bool) -> bool {
        self.queue.contains(is_wanted)
    }

    /// Takes the next timer off the queue, and moves time to it.
    pub(crate) fn pop_timer(&mut self) -> Option<Timer> {
        let next = self.queue.pop()?;
        self.move_to(next.time);
        Some(next.timer)
    }

    /// Sets a timer, or moves it if it is set already. A time that has passed counts as now.
    pub(crate) fn schedule_at(&mut self, timer: Timer, time: Time) {
        let time = time.max(self.now);
        if time.is_end_of_time() {
            // Time cannot pass this point, so timers that set each other would run for ever.
            self.cancel(timer);
        } else {
            self.queue.schedule(ScheduledTimer { time, timer });
        }
    }

    pub(crate) fn schedule_in(&mut self, timer: Timer, delay: Duration) {
        self.schedule_at(timer, self.now + delay);
    }

    /// Moves a timer on, if it is set.
    pub(crate) fn postpone(&mut self, timer: Timer, delay: Duration) {
        if let Some(time) = self.queue.time_of(timer) {
            self.schedule_at(timer, time + delay);
        }
    }

    /// Sets a timer if there is a time for it, and cancels it if there is none.
    pub(crate) fn schedule_or_cancel(&mut self, timer: Timer, time: Option<Time>) {
        match time {
            Some(time) => self.schedule_at(timer, time),
            None => self.cancel(timer),
        }
    }

    /// Sets a timer unless it is set already, in which case it keeps its time.
    pub(crate) fn keep_running(&mut self, timer: Timer, delay: Duration) {
        if !self.has_timer(|other| other == timer) {
            self.schedule_in(timer, delay);
        }
    }

    /// Starts a timer when a condition first holds, and cancels it when that stops. So the timer
    /// fires only once the condition has held for the whole delay.
    pub(crate) fn run_while(&mut self, condition: bool, timer: Timer, delay: Duration) {
        if condition {
            self.keep_running(timer, delay);
        } else {
            self.cancel(timer);
        }
    }

    pub(crate) fn cancel(&mut self, timer: Timer) {
        self.cancel_where(|other| other == timer);
    }

    pub(crate) fn cancel_where(&mut self, is_unwanted: impl Fn(Timer) -> bool) {
        self.queue.remove(is_unwanted);
    }
}

/// Changes of state.
impl Timers {
    /// Records that a resource has been made, and returns its first status.
    pub(crate) fn create<S: Machine>(
        &mut self,
        resource: Resource,
        name: Option<&str>,
    ) -> Status<S> {
        let transition = Transition::creation(resource, name, S::START);
        self.changes
            .push(self.now, ClusterChange::Transition(transition));
        Status::new(self.now)
    }

    /// Makes and records a move. Returns false, and does nothing, if the machine has no such move.
    pub(crate) fn change_state<S: Machine>(
        &mut self,
        resource: Resource,
        status: &mut Status<S>,
        trigger: S::Trigger,
    ) -> bool {
        let Some(from) = status.fire(trigger, self.now) else {
            return false;
        };
        let transition = Transition {
            from: Some(from.into()),
            ..Transition::creation(resource, None, status.state())
        };
        self.changes
            .push(self.now, ClusterChange::Transition(transition));
        true
    }

    /// Adds a reason to the move that was just made.
    pub(crate) fn explain(&mut self, reason: &str) {
        if let Some(transition) = self.changes.last_transition() {
            transition.reason = Some(reason.into());
        }
    }

    /// Adds a failure's message, rule and cause to the move that was just made.
    pub(crate) fn explain_failure(&mut self, failure: &Failure) {
        if let Some(transition) = self.changes.last_transition() {
            transition.reason = Some(failure.message.as_str().into());
            transition.rule = Some(failure.rule);
            transition.why.clone_from(&failure.why);
        }
    }

    pub(crate) fn record_notice(&mut self, set: NodeSetId, notice: Notice) {
        self.changes
            .push(self.now, ClusterChange::Notice(set, notice));
    }

    pub(crate) fn record_resize(&mut self, resize: Resize) {
        self.changes
            .push(self.now, ClusterChange::Resize(Box::new(resize)));
    }

    pub(crate) fn record_nodes(&mut self, count: NodeCount) {
        self.changes.push(self.now, ClusterChange::Nodes(count));
    }

    pub(crate) fn record_silent_failure(&mut self, failure: Failure) {
        let change = ClusterChange::SilentFailure(Box::new(failure));
        self.changes.push(self.now, change);
    }

    pub(crate) fn record_event(&mut self, event: &Event, has_effect: bool) {
        let event = Box::new(event.clone());
        self.changes
            .push(self.now, ClusterChange::Event { event, has_effect });
    }

    /// Hands over what has changed since this was last called, oldest first.
    pub(crate) fn take_changes(&mut self) -> Vec<TimedChange> {
        self.changes.take()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: Time = Time::DEFAULT_START;
    const MINUTE: Duration = Duration::from_secs(60);

    fn run_all(timers: &mut Timers) -> Vec<Timer> {
        std::iter::from_fn(|| timers.pop_timer()).collect()
    }

    #[test]
    fn timers_fire_by_time_and_then_in_the_order_in_which_they_were_set() {
        let mut timers = Timers::new(START);
        timers.schedule_in(Timer::End, 2 * MINUTE);
        timers.schedule_in(Timer::WindDown, MINUTE);
        timers.schedule_in(Timer::StartSteps, MINUTE);
        // Setting a timer to the time that it has already does not send it to the back.
        timers.schedule_in(Timer::WindDown, MINUTE);

        assert_eq!(
            run_all(&mut timers),
            [Timer::WindDown, Timer::StartSteps, Timer::End]
        );
        assert_eq!(timers.now(), START + 2 * MINUTE);
    }

    #[test]
    fn setting_a_timer_again_moves_it() {
        let mut timers = Timers::new(START);
        timers.schedule_in(Timer::End, MINUTE);
        timers.schedule_in(Timer::End, 5 * MINUTE);

        assert_eq!(run_all(&mut timers), [Timer::End]);
        assert_eq!(timers.now(), START + 5 * MINUTE);
    }

    #[test]
    fn a_conditional_timer_starts_again_only_if_its_condition_lapses() {
        let mut timers = Timers::new(START);
        let due = |timers: &Timers| timers.next_timer().map(|next| next.time);
        timers.run_while(true, Timer::IdleTimeout, 5 * MINUTE);
        timers.move_to(START + MINUTE);

        timers.run_while(true, Timer::IdleTimeout, 5 * MINUTE);
        assert_eq!(due(&timers), Some(START + 5 * MINUTE));

        timers.run_while(false, Timer::IdleTimeout, 5 * MINUTE);
        assert_eq!(due(&timers), None);

        timers.run_while(true, Timer::IdleTimeout, 5 * MINUTE);
        assert_eq!(due(&timers), Some(START + 6 * MINUTE));
    }

    #[test]
    fn a_timer_past_the_end_of_time_never_fires() {
        let mut timers = Timers::new(START);
        timers.schedule_in(Timer::End, Duration::MAX);
        assert_eq!(run_all(&mut timers), []);
    }
}
