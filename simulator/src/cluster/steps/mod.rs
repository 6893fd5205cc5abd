//! A cluster's steps: the queue, its slots, and what one step's failure does to the rest.

mod flaws;
mod start;
mod step;

use std::{collections::VecDeque, time::Duration};

pub(crate) use self::step::{ClusterLogs, Step, StepDefinition};
use self::{flaws::UnseenWork, step::Trigger};
use super::{
    copy_on_write::CopyOnWrite,
    timers::{Timer, Timers},
};
use crate::{
    catalogue::Version,
    id::{IdGenerator, StepId},
    time::Time,
    wire::{ActionOnFailure, Named, StepState},
    world::{CommandOutcome, EntryUses, StepUpset, command::Places},
};

/// The most steps that can be pending or running at once.
pub(crate) const MAX_ACTIVE_STEPS: usize = 256;

/// EMR keeps this many steps however old they are, and up to the next number while they are recent.
const STEPS_ALWAYS_KEPT: usize = 1000;
const MOST_STEPS_KEPT: usize = 10_000;

/// A step is recent for this long after its end.
const RECENT: Duration = Duration::from_secs(7 * 24 * 3600);

/// How long EMR takes to start a step, to cancel one, or to find that its jar is missing. This is
/// an estimate.
const REACTION_TIME: Duration = Duration::from_secs(5);

/// What the end of a step asks of its cluster.
#[must_use]
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Consequence {
    None,
    TerminateCluster,
}

#[derive(Debug, Clone)]
pub(crate) struct StepQueue {
    /// The oldest step is first.
    steps: CopyOnWrite<VecDeque<Step>>,
    /// This many of the oldest steps have ended, so a search for an active one can pass them over.
    ended_count: usize,
    /// How many steps may run at once.
    concurrency: u16,
    /// The uses of the world's entries that the region has not counted yet. A copy that is run
    /// ahead keeps its own.
    new_entry_uses: EntryUses,
    unseen: UnseenWork,
}

/// Reading the queue.
impl StepQueue {
    pub(crate) fn new(concurrency: u16) -> Self {
        Self {
            steps: CopyOnWrite::default(),
            ended_count: 0,
            concurrency,
            new_entry_uses: EntryUses::default(),
            unseen: UnseenWork::default(),
        }
    }

    pub(crate) fn take_entry_uses(&mut self) -> EntryUses {
        std::mem::take(&mut self.new_entry_uses)
    }

    /// Hands over the places in S3 that steps may have written to since this was last called.
    pub(crate) fn take_unseen_places(&mut self) -> Places {
        std::mem::take(&mut self.unseen.places)
    }

    /// Returns the steps that have not ended, oldest first.
    pub(crate) fn active(&self) -> impl Iterator<Item = &Step> {
        let later = self.steps.range(self.ended_count..);
        later.filter(|step| step.is_active())
    }

    /// Returns the position of the oldest active step that is wanted.
    fn position(&self, is_wanted: impl Fn(&Step) -> bool) -> Option<usize> {
        let mut later = self.steps.range(self.ended_count..);
        let offset = later.position(|step| step.is_active() && is_wanted(step))?;
        Some(self.ended_count + offset)
    }

    /// Returns whether any step is really running.
    pub(crate) fn has_held(&self) -> bool {
        self.active().any(|step| step.held_since().is_some())
    }

    pub(crate) fn concurrency(&self) -> u16 {
        self.concurrency
    }

    /// Returns whether steps run one at a time. Only then can a step's failure stop the others.
    pub(crate) fn is_serial(&self) -> bool {
        self.concurrency == 1
    }

    /// Returns the steps, oldest first.
    pub(crate) fn iter(&self) -> impl DoubleEndedIterator<Item = &Step> {
        self.steps.iter()
    }

    /// Returns the steps that wait to start, in the order in which they will.
    pub(crate) fn pending(&self) -> impl Iterator<Item = &Step> {
        self.active()
            .filter(|step| step.state() == StepState::Pending)
    }

    /// Returns the most steps that can start in a stretch of time, however short each is.
    pub(crate) fn most_starts_in(&self, length: Duration) -> usize {
        let rounds = length.as_secs() / REACTION_TIME.as_secs() + 1;
        usize::from(self.concurrency).saturating_mul(rounds as usize)
    }

    /// Callers mostly ask for recent steps, so the search starts from the newest.
    pub(crate) fn get(&self, id: StepId) -> Option<&Step> {
        self.steps.iter().rfind(|step| step.id() == id)
    }

    pub(crate) fn has_active(&self) -> bool {
        self.active().next().is_some()
    }

    pub(crate) fn running(&self) -> impl Iterator<Item = &Step> {
        self.active()
            .filter(|step| step.state() == StepState::Running)
    }

    /// Returns whether the last step to end, of those that ran, failed.
    pub(crate) fn last_run_failed(&self) -> bool {
        let last_run = self
            .steps
            .iter()
            .filter(|step| step.has_started())
            .max_by_key(|step| step.changed());
        last_run.is_some_and(|step| step.state() == StepState::Failed)
    }

    /// Returns whether a step of this name is running or, given `None`, any step.
    pub(crate) fn has_running(&self, name: Option<&str>) -> bool {
        self.position_of_running(name).is_some()
    }

    fn position_of_running(&self, name: Option<&str>) -> Option<usize> {
        self.position(|step| {
            step.state() == StepState::Running && name.is_none_or(|name| name == step.name())
        })
    }

    fn free_slots(&self) -> usize {
        let taken = self.active().filter(|step| step.holds_slot()).count();
        usize::from(self.concurrency).saturating_sub(taken)
    }
}

/// What callers can do to the queue.
impl StepQueue {
    pub(crate) fn set_concurrency(&mut self, concurrency: u16) {
        self.concurrency = concurrency;
    }

    pub(crate) fn add(
        &mut self,
        definition: StepDefinition,
        ids: &mut IdGenerator,
        timers: &mut Timers,
    ) -> StepId {
        let default_action = if self.is_serial() {
            ActionOnFailure::TerminateCluster
        } else {
            ActionOnFailure::Continue
        };
        let id = StepId::generate(ids);
        let serial = self.steps.back().map_or(0, |newest| newest.serial() + 1);
        self.steps
            .push_back(Step::new(id, serial, definition, default_action, timers));
        self.forget_old_steps(timers.now());
        id
    }

    fn forget_old_steps(&mut self, now: Time) {
        while self.steps.len() > STEPS_ALWAYS_KEPT {
            let is_full = self.steps.len() > MOST_STEPS_KEPT;
            let is_old = |time: Time| is_full || now.since(time) > RECENT;
            let mut old_enough = self.steps.iter().take_while(|step| is_old(step.created()));
            let Some(position) =
                old_enough.position(|step| !step.is_active() && is_old(step.changed()))
            else {
                return;
            };
            self.steps.remove(position);
            self.ended_count -= usize::from(position < self.ended_count);
        }
    }

    /// Starts to cancel a step. Cancelling one twice is no error.
    ///
    /// An error is the reason that CancelSteps gives for this step. AWS's words are not known.
    pub(crate) fn request_cancel(
        &mut self,
        id: StepId,
        version: Version,
        timers: &mut Timers,
    ) -> Result<(), String> {
        let Some(step) = self.steps.iter_mut().rfind(|step| step.id() == id) else {
            return Ok(());
        };
        match step.state() {
            StepState::CancelPending | StepState::Cancelled => Ok(()),
            StepState::Running if version < Version(5, 28, 0) => {
                Err("Cannot cancel a running step before emr-5.28.0.".into())
            }
            StepState::Pending | StepState::Running => {
                step.start_cancelling(timers);
                Ok(())
            }
            state => Err(format!(
                "Cannot cancel the step. It is already {}.",
                state.name()
            )),
        }
    }

    /// Does something from outside to the oldest running step, or to the oldest with this name.
    pub(crate) fn upset_running(
        &mut self,
        name: Option<&str>,
        upset: StepUpset,
        timers: &mut Timers,
    ) -> Consequence {
        let Some(position) = self.position_of_running(name) else {
            return Consequence::None;
        };
        let step = &mut self.steps[position];
        let finish = Timer::FinishStep(step.id());
        match upset {
            StepUpset::Fail => {
                timers.cancel(finish);
                return self.fail(position, timers);
            }
            StepUpset::Cancel => step.start_cancelling(timers),
            StepUpset::Interrupt => {
                timers.cancel(finish);
                step.fire(Trigger::Interrupt, timers);
            }
            StepUpset::Delay(delay) => timers.postpone(finish, delay),
        }
        Consequence::None
    }

    /// Cancels every unfinished step at once, because the cluster is ending.
    pub(crate) fn cancel_unfinished(&mut self, timers: &mut Timers) {
        for step in self.steps.iter_mut() {
            step.end_with_cluster(timers);
        }
    }
}

/// What happens as time passes.
impl StepQueue {
    /// Keeps a timer running while a pending step has a slot to start in.
    pub(crate) fn settle(&mut self, timers: &mut Timers) {
        self.ended_count = self.position(|_| true).unwrap_or(self.steps.len());
        let has_pending = self.pending().next().is_some();
        let can_start = has_pending && self.free_slots() > 0;
        timers.run_while(can_start, Timer::StartSteps, REACTION_TIME);
    }

    /// Gives a step that has really run its outcome, and has it end at once.
    pub(crate) fn release(&mut self, id: StepId, outcome: CommandOutcome, timers: &mut Timers) {
        if let Some(step) = self.steps.iter_mut().rfind(|step| step.id() == id) {
            step.set_outcome(outcome);
            timers.schedule_in(Timer::FinishStep(id), Duration::ZERO);
        }
    }

    /// Lets go of most of what a step printed, once its logs have been made. Returns how many bytes
    /// are left.
    pub(crate) fn shorten_output(&mut self, id: StepId) -> usize {
        let step = self.steps.iter_mut().rfind(|step| step.id() == id);
        step.map_or(0, Step::shorten_output)
    }

    /// Ends a step whose time is up, or whose cancellation is done.
    pub(crate) fn finish(&mut self, id: StepId, timers: &mut Timers) -> Consequence {
        let Some(position) = self.position(|step| step.id() == id) else {
            return Consequence::None;
        };
        let step = &mut self.steps[position];
        if step.state() != StepState::Running {
            step.fire(Trigger::Cancel, timers);
        } else if step.will_fail() {
            return self.fail(position, timers);
        } else {
            step.fire(Trigger::Succeed, timers);
        }
        Consequence::None
    }

    fn fail(&mut self, position: usize, timers: &mut Timers) -> Consequence {
        let step = &mut self.steps[position];
        step.fire(Trigger::Fail, timers);
        if let Some(failure) = step.outcome().and_then(|outcome| outcome.failure.as_ref()) {
            timers.explain_failure(failure);
        }
        if !self.is_serial() {
            return Consequence::None;
        }
        match self.steps[position].action_on_failure() {
            ActionOnFailure::TerminateCluster | ActionOnFailure::TerminateJobFlow => {
                Consequence::TerminateCluster
            }
            ActionOnFailure::CancelAndWait => {
                // Another step can still be running if the concurrency was lowered meanwhile.
                if !self.active().any(Step::holds_slot) {
                    self.cancel_pending(timers);
                }
                Consequence::None
            }
            ActionOnFailure::Continue => Consequence::None,
        }
    }

    fn cancel_pending(&mut self, timers: &mut Timers) {
        for step in self.steps.iter_mut() {
            if step.state() == StepState::Pending {
                step.fire(Trigger::Cancel, timers);
            }
        }
    }
}
