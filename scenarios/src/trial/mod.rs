//! A trial: one run of a scenario under trouble, which is judged against its undisturbed runs.
//!
//! `explore` makes trials, and a scenario with `trouble` is one. Both go through [`Baseline`], so a
//! file that is saved replays exactly what was found.

mod baseline;
mod judge;
mod kind;
mod usual_work;
mod words;

use emr_sim_report::{
    Outcome, Verdict,
    checks::{Finding, NEVER_HAPPENED},
};

pub(crate) use self::{
    baseline::{Baseline, Undisturbed},
    kind::{Demand, Family, Kind},
    words::{describe_all, numbered},
};
use crate::{
    format::{Scenario, Trouble, WrittenScenario, changed_world},
    run::{ClientRun, Observation, Options, repeat_command},
};

/// What goes wrong in a trial, and for which step.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Disturbance {
    pub(crate) step: usize,
    pub(crate) troubles: Vec<Trouble>,
}

/// A run that has been judged.
#[derive(Clone)]
pub(crate) struct Trial {
    pub(crate) disturbance: Disturbance,
    pub(crate) observation: Observation,
    /// There is at most one of each id.
    pub(crate) findings: Vec<Finding>,
}

impl Disturbance {
    /// Returns the scenario as a file has it, with the trouble on its step.
    pub(crate) fn written(&self, undisturbed: &Scenario) -> WrittenScenario {
        let mut written = undisturbed.written.clone();
        written.steps[self.step].trouble = Some(self.troubles.clone());
        written
    }

    /// Returns the scenario that is run, in which every world has the trouble's changes.
    fn scenario(&self, undisturbed: &Scenario) -> Scenario {
        let mut written = self.written(undisturbed);
        for trouble in &self.troubles {
            let Trouble::World(changes) = trouble else {
                continue;
            };
            let of_steps = written.steps.iter_mut().flat_map(|step| &mut step.world);
            for world in of_steps.chain([&mut written.world]) {
                *world = changed_world(world, changes).expect("the changes have been checked");
            }
        }
        undisturbed.with_written(written)
    }
}

impl Trial {
    /// Returns the run that met the trouble, unless the scenario failed before it.
    pub(crate) fn disturbed_run(&self) -> Option<&ClientRun> {
        let mut runs = self.observation.runs.iter();
        runs.find(|run| run.step == self.disturbance.step)
    }

    /// Says why the trial shows nothing, if that is so.
    fn reason_to_skip(&self) -> Option<String> {
        if self.disturbed_run().is_none() {
            return Some("the scenario failed before it came to the client".to_owned());
        }
        let missed = &self.observation.missed;
        (!missed.is_empty()).then(|| format!("this did not come about: {}", describe_all(missed)))
    }

    /// Returns the trial for the reports. `replay` gives the command that shows a finding again.
    pub(crate) fn outcome(&self, replay: impl Fn(&Finding) -> String) -> Outcome {
        let told = self.findings.iter();
        let told = Vec::from_iter(
            told.map(|finding| format!("{}\n  replay:  {}", self.tell(finding), replay(finding))),
        );
        let verdict = match self.reason_to_skip() {
            _ if !told.is_empty() => Verdict::Failed(told.join("\n\n")),
            Some(reason) => Verdict::Skipped(reason),
            None => Verdict::Passed,
        };
        Outcome {
            verdict,
            findings: self.findings.clone(),
            output: self
                .disturbed_run()
                .map(ClientRun::last_output)
                .unwrap_or_default(),
            failure: None,
            ..self.observation.outcome.clone()
        }
    }
}

impl Scenario {
    /// Runs the scenario, as a trial if it has `trouble`. It blocks, so do not call it from async code.
    pub fn run(&self, options: &Options) -> Outcome {
        let has_trouble = self.steps.iter().any(|step| step.trouble.is_some());
        if has_trouble && options.remote.is_none() {
            return replay(self, options).masked();
        }
        self.observe(options, None).outcome.masked()
    }
}

/// Runs a scenario that has `trouble`. It fails on any finding, and if the trouble never comes.
fn replay(scenario: &Scenario, options: &Options) -> Outcome {
    let mut steps = scenario.steps.iter().enumerate();
    let disturbance = steps.find_map(|(step, parsed)| {
        let troubles = parsed.trouble.clone()?;
        Some(Disturbance { step, troubles })
    });
    let disturbance = disturbance.expect("the scenario has trouble");
    let command = repeat_command(scenario, scenario.seed(options), options.clock, None);
    let undisturbed = Undisturbed::run(scenario, options);
    let mut outcome = if disturbance.troubles.is_empty() || undisturbed.failure().is_some() {
        undisturbed.outcome(|_| command.clone())
    } else {
        match Baseline::new(undisturbed) {
            Ok(baseline) => baseline.try_out(disturbance).outcome(|_| command.clone()),
            Err(second) => second.outcome(|_| command.clone()),
        }
    };
    if let Verdict::Skipped(reason) = &outcome.verdict {
        outcome.verdict = if scenario.allows(NEVER_HAPPENED) {
            Verdict::Passed
        } else {
            Verdict::Failed(format!("{NEVER_HAPPENED}: {reason}"))
        };
    }
    if !options.keep_recording {
        outcome.recording = None;
    }
    outcome
}
