//! Starts steps, and decides how each turns out.

use std::sync::Arc;

use super::{
    REACTION_TIME, Step, StepQueue,
    flaws::{Flaw, Inspection},
};
use crate::{
    cluster::{
        context::{Context, StepRunner},
        launch::Launch,
        node_role::NodeRole,
        timers::{Timer, Timers},
    },
    wire::StepState,
    world::{CommandOutcome, OutcomeCause},
};

impl StepQueue {
    /// Starts the oldest pending steps, as many as there are free slots.
    pub(crate) fn start_pending(
        &mut self,
        launch: &Launch,
        context: &Context,
        timers: &mut Timers,
    ) {
        let role = NodeRole::new(launch, context, timers.now());
        for _ in 0..self.free_slots() {
            let Some(position) = self.position(|step| step.state() == StepState::Pending) else {
                return;
            };
            let inspection = Inspection {
                launch,
                context,
                unseen: &self.unseen,
            };
            let outcome = self.decide(&self.steps[position], &role, &inspection);
            let step = &mut self.steps[position];
            if let Some(uri) = step.own_log_uri()
                && let Err(failure) = role.check_step_logs(uri, step.runtime_role())
            {
                timers.record_silent_failure(failure);
            }
            match outcome.as_ref().map(|outcome| outcome.cause) {
                Some(OutcomeCause::MissingJar | OutcomeCause::Flaw) => {}
                cause => self.unseen.add_step(step.command(), cause.is_none()),
            }
            if let Some(outcome) = outcome {
                if let OutcomeCause::Entry(index) = outcome.cause {
                    self.new_entry_uses.add_one(index);
                }
                let duration = outcome.duration.unwrap_or(context.timings().step());
                timers.schedule_in(Timer::FinishStep(step.id()), duration);
                step.set_outcome(outcome);
            }
            step.start(timers);
        }
    }

    /// Returns how a step turns out, or `None` if it is really run to find out.
    fn decide(
        &self,
        step: &Step,
        role: &NodeRole,
        inspection: &Inspection,
    ) -> Option<CommandOutcome> {
        let context = inspection.context;
        let command = step.command();
        if inspection.is_missing(&command.program) {
            return Some(stopped_by(OutcomeCause::MissingJar));
        }
        let uses = |entry| context.common.entry_uses.get(entry) + self.new_entry_uses.get(entry);
        let outcome = context.world.step_outcome(command, uses);

        // The world's word on how a step ends goes before what can be told from its programs.
        let is_scripted = matches!(
            outcome.cause,
            OutcomeCause::Entry(index) if context.world.steps[index].decides_result()
        );
        let flaw = (!is_scripted).then(|| inspection.flaw_of_programs(command));
        let flaw = flaw
            .flatten()
            .or_else(|| inspection.flaw_of_main_file(command))
            .or_else(|| Some(role.check_step(command, step.runtime_role()).err()?.into()));
        if let Some(flaw) = flaw {
            return Some(outcome_of(flaw));
        }

        let really_runs = match context.common.step_runner {
            _ if outcome.cause != OutcomeCause::Arguments => false,
            StepRunner::Simulated => false,
            StepRunner::Callback => true,
            // The step that turns debugging on runs a program that only EMR's nodes have.
            StepRunner::Process => command
                .executable()
                .is_some_and(|name| name != "state-pusher-script"),
        };
        (!really_runs).then_some(outcome)
    }
}

fn stopped_by(cause: OutcomeCause) -> CommandOutcome {
    CommandOutcome {
        duration: Some(REACTION_TIME),
        exit_code: 1,
        cause,
        ..CommandOutcome::default()
    }
}

fn outcome_of(flaw: Flaw) -> CommandOutcome {
    CommandOutcome {
        exit_code: flaw.exit_code.into(),
        stderr: flaw.stderr.into(),
        failure: Some(Arc::new(flaw.failure)),
        ..stopped_by(OutcomeCause::Flaw)
    }
}
