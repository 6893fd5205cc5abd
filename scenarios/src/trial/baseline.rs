//! The undisturbed runs of a scenario, with which each trial is compared.

use std::time::Duration;

use emr_sim_report::{
    Outcome, Verdict,
    checks::{Finding, false_successes, kinds::LEFT_RUNNING},
    work::Work,
};
use emr_sim_simulator::Time;

use super::{
    Disturbance, Trial,
    judge::{self, Judge},
    kind::{Demand, Kind},
    usual_work::UsualWork,
};
use crate::{
    format::{Scenario, Step},
    run::{Halt, Observation, Options, Patience, Watching},
};

const MINUTE: Duration = Duration::from_secs(60);
const HOUR: Duration = Duration::from_secs(3600);

/// Nothing is known of a client before its first run, so it is given long.
const FIRST_WATCHING: Watching = Watching {
    patience: Patience {
        real: HOUR,
        to_catch_up: Duration::ZERO,
        in_vain: Duration::from_secs(24 * 3600),
    },
    retries_last_program: false,
};

/// A client hangs if it polls for this long after it could have read that nothing more will happen.
const IN_VAIN_IF_SHOWN: Duration = Duration::from_secs(90 * 60);
/// It is given this long if it cannot know, as when its reads fail or nodes do not come.
const IN_VAIN_IF_UNKNOWN: Duration = Duration::from_secs(6 * 3600);

/// The second run starts this much later, on the same day of the week, so that dates differ too.
const TIME_BETWEEN_RUNS: Duration = Duration::from_secs(7 * 24 * 3600 + 61);

/// One run of a scenario without its trouble.
pub(crate) struct Undisturbed {
    pub(crate) scenario: Scenario,
    options: Options,
    pub(crate) trial: Trial,
    pub(crate) work: Work,
    /// Whether an earlier run just like it has succeeded.
    is_repeat: bool,
}

impl Undisturbed {
    pub(crate) fn run(scenario: &Scenario, options: &Options) -> Self {
        let mut written = scenario.written.clone();
        written
            .steps
            .iter_mut()
            .for_each(|step| step.trouble = None);
        let scenario = scenario.with_written(written);
        let options = Options {
            keep_recording: true,
            ..scenario.with_own_companion(options)
        };
        let observation = scenario.observe(&options, Some(FIRST_WATCHING));
        let work = observation.work();

        let last_run = observation.runs.last();
        let mut findings = observation.outcome.findings.clone();
        if let Some(Halt::Hung(wait)) = last_run.and_then(|run| run.halt) {
            findings = vec![judge::hang(wait)];
        } else if observation
            .runs
            .iter()
            .all(|run| run.failure.is_none() && scenario.steps[run.step].runs_program())
        {
            findings.extend(false_successes(&work));
        }
        findings.retain(|finding| !scenario.accepts(finding.check));
        let step = match observation.outcome.failure {
            Some(_) => last_run.map(|run| run.step),
            None => scenario.steps.iter().rposition(Step::client_must_succeed),
        };
        let trial = Trial {
            disturbance: Disturbance {
                step: step.unwrap_or_default(),
                troubles: Vec::new(),
            },
            observation,
            findings: judge::first_of_each(findings),
        };
        Self {
            scenario,
            options,
            trial,
            work,
            is_repeat: false,
        }
    }

    /// Runs the scenario once more, just as it was.
    pub(crate) fn again(&self) -> Self {
        Self {
            is_repeat: true,
            ..Self::run(&self.scenario, &self.options)
        }
    }

    pub(crate) fn has_made_a_call(&self) -> bool {
        let observation = &self.trial.observation;
        let mut entries = observation
            .runs
            .iter()
            .flat_map(|run| observation.entries_of(run));
        entries.any(|entry| entry.operation().is_some())
    }

    /// Says how the run failed, if it did.
    pub(crate) fn failure(&self) -> Option<&str> {
        match &self.trial.observation.outcome.verdict {
            Verdict::Failed(text) => Some(text),
            _ => None,
        }
    }

    /// Returns whether the run failed because a client did, and not for a mistake in the scenario.
    pub(crate) fn has_client_failed(&self) -> bool {
        let failure = self.trial.observation.outcome.failure.as_ref();
        let last_run = self.trial.observation.runs.last();
        last_run.is_some_and(|run| {
            let is_to_blame = failure.is_some_and(|failure| failure.step == Some(run.step));
            is_to_blame
                && run.failure.is_some()
                && self.scenario.steps[run.step].client_must_succeed()
        })
    }

    /// Says what a client that has failed did.
    pub(crate) fn tell_failure(&self) -> String {
        let heading = if self.is_repeat {
            "the client succeeds once and then fails, with nothing going wrong. It may keep \
             something from one run to the next, which trials cannot allow for"
        } else {
            "the client fails when nothing goes wrong, so no trouble was tried"
        };
        format!("{heading}\n{}", self.trial.tell_what_followed())
    }

    /// Returns the run for the reports. `replay` gives the command that shows a finding again.
    pub(crate) fn outcome(&self, replay: impl Fn(&Finding) -> String) -> Outcome {
        if self.failure().is_some() && !self.has_client_failed() {
            return self.trial.observation.outcome.clone();
        }
        let mut outcome = self.trial.outcome(replay);
        if self.has_client_failed() {
            let mut text = self.tell_failure();
            if let Verdict::Failed(findings) = &outcome.verdict {
                text = format!("{text}\n\n{findings}");
            }
            outcome.verdict = Verdict::Failed(text);
        }
        outcome
    }

    /// Returns the work of a run with other ids and at another time, unless that fails.
    fn work_of_variant(&self) -> Option<Work> {
        let mut written = self.scenario.written.clone();
        written.start_time = Some((self.scenario.start() + TIME_BETWEEN_RUNS).to_string());
        let options = Options {
            seed: Some(self.scenario.seed(&self.options).wrapping_add(1)),
            ..self.options.clone()
        };
        let variant = Self::run(&self.scenario.with_written(written), &options);
        variant.failure().is_none().then_some(variant.work)
    }
}

/// All that is known of a client when nothing goes wrong.
pub(crate) struct Baseline {
    pub(crate) undisturbed: Undisturbed,
    pub(crate) usual: UsualWork,
}

impl Baseline {
    /// Runs the scenario a second time, to learn what differs between any two runs. The error is a
    /// second run that has failed.
    pub(crate) fn new(first: Undisturbed) -> Result<Self, Box<Undisturbed>> {
        // A scenario may well depend on its seed or its date.
        let other_work = match first.work_of_variant() {
            Some(work) => work,
            None => {
                let second = first.again();
                if second.failure().is_some() {
                    return Err(second.into());
                }
                second.work
            }
        };
        Ok(Self {
            usual: UsualWork::new(&first.work, &other_work),
            undisturbed: first,
        })
    }

    pub(crate) fn scenario(&self) -> &Scenario {
        &self.undisturbed.scenario
    }

    pub(crate) fn observation(&self) -> &Observation {
        &self.undisturbed.trial.observation
    }

    /// Runs a trial, and judges it.
    pub(crate) fn try_out(&self, disturbance: Disturbance) -> Trial {
        let scenario = disturbance.scenario(self.scenario());
        let watching = self.watching_for(&disturbance);
        let observation = scenario.observe(&self.undisturbed.options, Some(watching));
        let findings = Judge::new(self, &disturbance, &observation).findings();
        Trial {
            disturbance,
            observation,
            findings,
        }
    }

    fn watching_for(&self, disturbance: &Disturbance) -> Watching {
        let observation = self.observation();
        let usual_length = observation.outcome.real;
        let usual_wait = observation.runs.iter().map(|run| run.longest_wait).max();
        let mut kinds = disturbance.troubles.iter().map(Kind::of);
        let in_vain = if kinds.any(Kind::hides_that_nothing_will_happen) {
            IN_VAIN_IF_UNKNOWN
        } else {
            IN_VAIN_IF_SHOWN
        };
        let runs_steps = self
            .scenario()
            .written
            .steps
            .iter()
            .any(|step| step.run_steps);
        Watching {
            patience: Patience {
                real: (usual_length * 10).max(2 * MINUTE),
                to_catch_up: (usual_length * 2 + Duration::from_secs(2)).min(MINUTE / 2),
                in_vain: in_vain.max(usual_wait.unwrap_or_default() * 3),
            },
            retries_last_program: Demand::of(&disturbance.troubles) == Demand::End
                && self.works_on_own_clusters()
                && !runs_steps,
        }
    }

    /// Returns whether the client usually outlasts each of its steps.
    pub(super) fn waits_for_steps(&self) -> bool {
        let mut steps = self.undisturbed.work.steps.iter();
        steps.all(|step| self.waits_until(step.ended))
    }

    /// Returns whether the client usually outlasts the launch of each of its clusters.
    pub(super) fn waits_for_clusters(&self) -> bool {
        let mut clusters = self.undisturbed.work.clusters.iter();
        clusters.all(|cluster| self.waits_until(cluster.started))
    }

    /// Returns whether a time of the undisturbed run came before its last client had ended.
    fn waits_until(&self, time: Option<Time>) -> bool {
        let last_run = self.observation().runs.last();
        time.zip(last_run)
            .is_some_and(|(time, run)| time <= run.times.end)
    }

    /// Returns whether the client launches the clusters that it needs. Only then is it at fault if it
    /// cannot recover from their end.
    pub(super) fn works_on_own_clusters(&self) -> bool {
        let Work {
            clusters, steps, ..
        } = &self.undisturbed.work;
        let is_own = |id: &String| clusters.iter().any(|cluster| cluster.id == *id);
        !clusters.is_empty() && steps.iter().all(|step| is_own(&step.cluster))
    }
}

impl Observation {
    /// Returns the work of all its clients.
    pub(super) fn work(&self) -> Work {
        self.work_before(u64::MAX)
    }

    /// Returns the work that its clients began before a position of the journal.
    pub(super) fn work_before(&self, end: u64) -> Work {
        let is_clients = |position| {
            position < end && self.runs.iter().any(|run| run.entries.contains(&position))
        };
        let recording = self.outcome.recording.as_ref();
        recording.map_or_else(Work::default, |recording| Work::read(recording, is_clients))
    }
}

impl Scenario {
    pub(crate) fn allows(&self, check: &str) -> bool {
        self.written.allow.iter().any(|id| id == check)
    }

    /// Returns whether a finding is no news here. The point of `apply` is to leave a cluster running.
    pub(super) fn accepts(&self, check: &str) -> bool {
        let mut steps = self.written.steps.iter();
        let last_change = steps
            .rfind(|step| step.apply.is_some() || step.destroy.is_some() || step.run.is_some());
        let ends_with_apply = last_change.is_some_and(|step| step.apply.is_some());
        self.allows(check) || self.asks_for(check) || (check == LEFT_RUNNING && ends_with_apply)
    }
}
