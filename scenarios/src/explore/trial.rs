//! What one seed does to a scenario, and the scenario that this makes.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    time::Duration,
};

use emr_sim_document::Span;
use emr_sim_report::checks::NEVER_HAPPENED;
use emr_sim_simulator::{Event, Fault};
use serde_json::{Map, json};

use crate::format::{Scenario, StepAction, WrittenScenario, WrittenStep};

const LEFT_RUNNING: &str = "left-running";

#[derive(Clone)]
pub(super) struct Trial {
    pub(super) seed: u64,
    /// The first step that is disturbed.
    pub(super) first: usize,
    /// The last step that is disturbed.
    pub(super) last: usize,
    pub(super) troubles: Vec<Trouble>,
    /// A program that takes longer than this is taken to hang.
    pub(super) patience: Duration,
}

#[derive(Clone)]
pub(super) enum Trouble {
    Fault(Fault),
    Event(Event),
    /// The first launch fails, as the rule with this id says.
    FailedLaunch(String),
}

impl Trial {
    pub(super) fn troubles_as_json(&self) -> Vec<String> {
        let to_json = |trouble: &Trouble| match trouble {
            Trouble::Fault(fault) => json!(fault).to_string(),
            Trouble::Event(event) => json!(event).to_string(),
            Trouble::FailedLaunch(rule) => json!({"launches": [{"failure": rule}]}).to_string(),
        };
        self.troubles.iter().map(to_json).collect()
    }

    /// Returns the trials with one trouble fewer, and then those in which one fault fires once.
    pub(super) fn smaller(&self) -> Vec<Self> {
        let mut trials = Vec::new();
        for index in 0..self.troubles.len() {
            let mut trial = self.clone();
            trial.troubles.remove(index);
            trials.push(trial);
        }
        for index in 0..self.troubles.len() {
            let mut trial = self.clone();
            if let Trouble::Fault(fault) = &mut trial.troubles[index]
                && fault.times > Some(1)
            {
                fault.times = Some(1);
                trials.push(trial);
            }
        }
        trials
    }

    /// Returns the original scenario with the troubles put in.
    ///
    /// From the first trouble on, the scenario's own expectations no longer hold. Only its clients'
    /// success is asked for.
    pub(super) fn written(&self, original: &Scenario) -> WrittenScenario {
        let written = &original.written.steps;
        let account = &written[self.first].account;
        let is_action = |index: &usize| {
            !matches!(
                original.steps[*index].action,
                StepAction::AssertCalls(_) | StepAction::AssertFindings(_)
            )
        };

        let mut world = original.written.world.clone();
        let mut steps = written[..self.first].to_vec();
        for trouble in &self.troubles {
            let mut step = WrittenStep {
                account: account.clone(),
                ..WrittenStep::default()
            };
            match trouble {
                Trouble::Fault(fault) => step.fault = Some(fault.clone()),
                Trouble::Event(event) => step.event = Some(event.clone()),
                Trouble::FailedLaunch(rule) => {
                    world.fail_first_launch(rule);
                    continue;
                }
            }
            steps.push(step);
        }
        for index in (self.first..=self.last).filter(is_action) {
            steps.push(WrittenStep {
                may_fail: true,
                ..self.loosened(original, index)
            });
        }
        steps.push(WrittenStep {
            note: Some("The faults stop, and the client must converge.".into()),
            account: account.clone(),
            calm: true,
            ..WrittenStep::default()
        });
        steps.extend(self.convergence_steps(original));
        for index in (self.last + 1..written.len()).filter(is_action) {
            steps.push(self.loosened(original, index));
        }
        steps.push(WrittenStep {
            calm: true,
            ..WrittenStep::default()
        });
        steps.push(WrittenStep {
            checks: Some(Vec::new()),
            ..WrittenStep::default()
        });

        WrittenScenario {
            seed: Some(self.seed),
            world,
            steps,
            allow: allowed_checks(&original.written),
            basis: None,
            ..original.written.clone()
        }
    }

    /// Returns a step of the original without its expectations.
    fn loosened(&self, original: &Scenario, index: usize) -> WrittenStep {
        let step = &original.steps[index];
        let mut written = original.written.steps[index].clone();
        written.expect.clear();
        written.may_fail = !step.client_must_succeed();
        if step.runs_program() {
            written.timeout.get_or_insert(Span(self.patience));
        }
        written
    }

    /// Returns the last disturbed step once more and, after an `apply`, a plan that must be empty.
    fn convergence_steps(&self, original: &Scenario) -> Vec<WrittenStep> {
        let last = &original.written.steps[self.last];
        // A program may do its work twice if it is run twice, so it is run again only if it failed.
        let mut steps = vec![WrittenStep {
            if_failed: original.steps[self.last].runs_program(),
            note: None,
            ..self.loosened(original, self.last)
        }];
        if let Some(spec) = &last.apply {
            steps.push(WrittenStep {
                plan: Some(spec.clone()),
                region: last.region.clone(),
                account: last.account.clone(),
                expect: Map::from_iter([("changes".to_owned(), json!([]))]),
                ..WrittenStep::default()
            });
        }
        steps
    }
}

/// Returns the findings that a trial may have. Its trouble can keep the client from a step that the
/// world has an entry for. And the point of `apply` is to leave a cluster running.
fn allowed_checks(written: &WrittenScenario) -> Vec<String> {
    let changes_clusters =
        |step: &&WrittenStep| step.apply.is_some() || step.destroy.is_some() || step.run.is_some();
    let last_change = written.steps.iter().rfind(changes_clusters);
    let ends_with_apply = last_change.is_some_and(|step| step.apply.is_some());
    let mut allowed = BTreeSet::from_iter(written.allow.iter().map(String::as_str));
    allowed.insert(NEVER_HAPPENED);
    if ends_with_apply {
        allowed.insert(LEFT_RUNNING);
    }
    allowed.into_iter().map(str::to_owned).collect()
}

/// The file is written to another folder, so its programs are told where the original's is.
pub(super) fn anchor_programs(written: &mut WrittenScenario, original: &Scenario, out: &Path) {
    for step in written.steps.iter_mut().filter(|step| step.run.is_some()) {
        let folder = resolved(&original.program_folder(step.dir.as_deref()));
        let dir = pathdiff::diff_paths(&folder, resolved(out)).unwrap_or(folder);
        step.dir = (!dir.as_os_str().is_empty()).then_some(dir);
    }
}

/// Makes a path absolute, and follows its links if it exists.
fn resolved(path: &Path) -> PathBuf {
    path.canonicalize()
        .or_else(|_| std::path::absolute(path))
        .unwrap_or_else(|_| path.to_owned())
}
