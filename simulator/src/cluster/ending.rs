//! The ways in which a cluster ends.

use super::{
    Cluster,
    context::Context,
    interactive::{InteractiveSession, Notebook},
    state::{Reason, Stage, Trigger},
    timers::{Resource, Timer},
};
use crate::{
    rules::{self, Effect, Failure},
    wire::{ClusterStateChangeReasonCode as Code, StepState},
};

impl Cluster {
    /// Keeps the timers running by which a cluster with nothing to do ends by itself.
    pub(super) fn settle_ending(&mut self, context: &Context) {
        let is_finished = !self.settings.keep_alive && !self.steps.has_active();
        self.timers
            .run_while(is_finished, Timer::WindDown, context.timings().wind_down());

        match self.settings.idle_timeout {
            Some(timeout) if self.is_idle() && !self.settings.termination_protected => {
                self.timers.keep_running(Timer::IdleTimeout, timeout);
            }
            _ => self.timers.cancel(Timer::IdleTimeout),
        }
    }

    /// Returns whether the cluster's settings end it once it has nothing to do.
    pub(crate) fn ends_by_itself(&self) -> bool {
        let settings = &self.settings;
        let times_out = settings.idle_timeout.is_some() && !settings.termination_protected;
        self.stage != Stage::CutOff && (!settings.keep_alive || times_out)
    }

    fn is_idle(&self) -> bool {
        !self.steps.has_active()
            && !self.sessions.iter().any(InteractiveSession::is_live)
            && self.notebooks.iter().all(Notebook::has_ended)
    }

    /// Ends a cluster that is not kept alive, after its last step.
    pub(super) fn wind_down(&mut self, context: &Context) {
        let message = if self
            .steps
            .iter()
            .any(|step| step.state() == StepState::Failed)
        {
            "Steps completed with errors"
        } else {
            "Steps completed"
        };
        self.start_terminating(
            Reason::without_failure(Code::AllStepsCompleted, message),
            context,
        );
    }

    /// Ends an idle cluster. The reason's code is a guess: it is only known not to be a failure's.
    pub(super) fn time_out(&mut self, context: &Context) {
        let seconds = self.settings.idle_timeout.unwrap_or_default().as_secs();
        let message = format!(
            "Terminated according to the attached auto-termination policy after {seconds} idle \
             seconds"
        );
        self.start_terminating(Reason::without_failure(Code::UserRequest, message), context);
    }

    /// Ends the cluster because someone asked. Termination protection is the caller's to check.
    pub(crate) fn terminate(&mut self, context: &Context) {
        let reason = Reason::without_failure(Code::UserRequest, "Terminated by user request");
        self.start_terminating(reason, context);
    }

    /// Protection holds against a failed step, unless the cluster was to end after its steps
    /// anyway.
    pub(super) fn terminate_for_failed_step(&mut self, context: &Context) {
        let is_protected = self.settings.termination_protected && self.settings.keep_alive;
        if !is_protected {
            self.fail(rules::STEP_FAILED.failure(), context);
        }
    }

    pub(super) fn fail(&mut self, failure: Failure, context: &Context) {
        let Effect::EndsCluster(code, _) = failure.rule.effect() else {
            return;
        };
        self.start_terminating(Reason::with_failure(code, failure), context);
    }

    /// A cluster that is terminating already keeps its first reason.
    pub(super) fn start_terminating(&mut self, reason: Reason, context: &Context) {
        let timers = &mut self.timers;
        if !timers.change_state(
            Resource::Cluster(self.id),
            &mut self.status,
            Trigger::Terminate,
        ) {
            return;
        }
        match &reason.failure {
            Some(failure) => timers.explain_failure(failure),
            None => timers.explain(reason.message.as_deref().unwrap_or_default()),
        }
        self.reason = reason;

        // Only a persistent UI outlives its cluster.
        timers.cancel_where(|timer| !matches!(timer, Timer::AttachUi(_)));
        for set in self.nodes.iter_mut() {
            set.start_terminating(timers);
        }
        self.steps.cancel_unfinished(timers);
        for session in &mut self.sessions {
            session.terminate_with_cluster(timers);
        }
        for notebook in &mut self.notebooks {
            notebook.fail_with_cluster(timers);
        }

        let duration = if self.nodes.has_ever_had_instances() {
            context.timings().terminate()
        } else {
            context.timings().terminate_without_instances()
        };
        timers.schedule_in(Timer::End, duration);
    }

    pub(super) fn end(&mut self) {
        let timers = &mut self.timers;
        for set in self.nodes.iter_mut() {
            set.end(timers);
        }
        for session in &mut self.sessions {
            session.end(timers);
        }
        for notebook in &mut self.notebooks {
            notebook.end(timers);
        }
        let trigger = match self.reason.failure {
            Some(_) => Trigger::EndAfterFailure,
            None => Trigger::End,
        };
        timers.change_state(Resource::Cluster(self.id), &mut self.status, trigger);
    }
}
