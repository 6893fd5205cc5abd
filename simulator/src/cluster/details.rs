//! What the journal says of a change beyond its states: why it came, and where the logs are.

use super::{
    Cluster,
    bootstrap::{FailedAction, Problem},
    context::Context,
    machine::AnyState,
    steps::Step,
    timers::{Details, Resource, Transition},
};
use crate::{
    time::Time,
    wire::{Named, StepState},
    world::{CommandOutcome, NodeOrigin, OutcomeCause, excerpt, s3_path},
};

impl Cluster {
    /// Returns the URL of the cluster's own folder of logs, with a slash at its end.
    pub(crate) fn log_folder(&self) -> Option<String> {
        let root = s3_path(self.launch.log_uri.as_deref()?)?.trim_end_matches('/');
        Some(format!("s3://{root}/{}/", self.id))
    }

    /// Adds the reason and the details to the end of the cluster, or of one of its steps.
    pub(crate) fn explain(&self, transition: &mut Transition) {
        match (&transition.resource, transition.to) {
            (_, AnyState::Cluster(state)) if state.is_gone() => {
                let details = match &self.reason.bootstrap_action {
                    Some(action) => Details::clone(action),
                    None => Details {
                        log: self.log_folder(),
                        ..Details::default()
                    },
                };
                let code = self.reason.code.map(Named::name);
                transition.reason = self.reason_message().map(Box::from);
                let failure = self.reason.failure.as_ref();
                transition.why = failure.and_then(|failure| failure.why.clone());
                transition.details = Some(Box::new(Details { code, ..details }));
            }
            (&Resource::Step(id), AnyState::Step(state)) if state.is_end() => {
                if let Some(step) = self.steps.get(id) {
                    transition.reason = step.reason(self.logs()).map(Box::from);
                    transition.why = why_step_failed(step);
                    transition.details = self.details_of_step(step).map(Box::new);
                }
            }
            _ => {}
        }
    }

    fn details_of_step(&self, step: &Step) -> Option<Details> {
        step.started()?;
        let log = step.log_folder(self.logs());
        let has_failed = step.state() == StepState::Failed;
        // A step that was cancelled, or failed from outside, never reached its own end.
        let outcome = step
            .outcome()
            .filter(|outcome| !step.was_cut_short() && has_failed == (outcome.exit_code != 0));
        Some(Details {
            log,
            command: has_failed.then(|| step.command().words()),
            ..outcome.map(details_of).unwrap_or_default()
        })
    }

    pub(super) fn details_of_action(
        &self,
        failed: &FailedAction,
        master: &str,
        context: &Context,
    ) -> Details {
        let folder = format!("node/{master}/bootstrap-actions/{}/", failed.number);
        let mut details = Details::default();
        let action = &self.launch.bootstrap_actions[failed.number - 1];
        if let Problem::Exited(_) = failed.problem {
            details = details_of(&context.world.bootstrap_outcome(action, NodeOrigin::Launch));
        }
        details.command = Some(action.words());
        details.log = self.log_folder().map(|root| root + &folder);
        details
    }

    /// Tells the present state of the cluster, and then of each group, fleet and step, as if it had
    /// been made in that state. Each comes with the time at which it entered the state.
    pub(crate) fn present_states(&self) -> Vec<(Time, Transition)> {
        let name = Some(self.launch.name.as_str());
        let mut own = Transition::creation(Resource::Cluster(self.id), name, self.state());
        own.reason = self.reason_message().map(Box::from);
        own.rule = self.reason.failure.as_ref().map(|failure| failure.rule);
        let mut states = vec![(self.status.changed(), own)];
        for set in self.nodes.iter() {
            let mut state =
                Transition::creation(Resource::NodeSet(set.id()), set.name(), set.state());
            state.reason = set.suspension_message().map(Box::from);
            states.push((set.changed(), state));
        }
        for step in self.steps.iter() {
            let state =
                Transition::creation(Resource::Step(step.id()), Some(step.name()), step.state());
            states.push((step.changed(), state));
        }
        for (_, state) in &mut states {
            self.explain(state);
        }
        states
    }
}

fn why_step_failed(step: &Step) -> Option<Box<str>> {
    let outcome = step
        .outcome()
        .filter(|_| step.state() == StepState::Failed)?;
    if outcome.cause == OutcomeCause::MissingJar {
        return Some(format!("{} does not exist", step.command().program).into());
    }
    let log = &outcome.stderr;
    let why = match &outcome.failure.as_ref()?.why {
        Some(cause) => format!("{cause}. Its log says: {log}"),
        None => format!("its log says: {log}"),
    };
    Some(why.into())
}

fn details_of(outcome: &CommandOutcome) -> Details {
    Details {
        exit_code: Some(outcome.exit_code),
        stdout: excerpt(&outcome.stdout).into_owned(),
        stderr: excerpt(&outcome.stderr).into_owned(),
        ..Details::default()
    }
}
