//! Tries a scenario's client under many seeds, and shrinks what breaks it.
//!
//! A seed picks some faults and events, and the steps that they hit. Then they stop, and the client
//! must converge and pass the client checks. Each trial is itself a scenario, so the file that is
//! written is what was run.

mod baseline;
mod trial;

use std::{
    collections::{BTreeMap, btree_map::Entry},
    ops::{ControlFlow, Range},
    path::Path,
};

use emr_sim_document::text::plain;
use emr_sim_report::{Outcome, Verdict};

use self::{baseline::Baseline, trial::Trial};
use crate::{
    format::{Scenario, StepAction},
    run::{Options, in_order},
};

const NO_CONVERGENCE: &str = "does-not-converge";

/// One way in which the client fails, at its smallest.
#[derive(Debug)]
pub struct Discovery {
    /// The id of a client check, or `does-not-converge`.
    pub kind: &'static str,
    /// What went wrong in the smallest trial.
    pub explanation: String,
    /// How many seeds found it.
    pub seeds: usize,
    /// The first seed that found it.
    pub first_seed: u64,
    /// The faults and events that are left after shrinking, as JSON.
    pub causes: Vec<String>,
    /// A scenario that replays it.
    pub yaml: String,
}

/// One kind of failure, and a trial that shows it.
#[derive(Clone)]
struct FirstFailure {
    kind: &'static str,
    explanation: String,
    trial: Trial,
}

/// News from an exploration that is under way.
pub enum Progress<'a> {
    /// One more seed has been tried.
    SeedTried,
    /// A seed has shown a kind of failure for the first time.
    Found {
        /// The seed that showed it.
        seed: u64,
        /// What went wrong, starting with the kind of failure.
        explanation: &'a str,
    },
    /// Every seed has been tried, and this many kinds of failure are now being shrunk.
    Shrinking(usize),
}

/// How to explore scenarios.
pub struct Exploration<'a> {
    /// The seeds to try.
    pub seeds: Range<u64>,
    /// How many trials to run at once.
    pub jobs: usize,
    /// The folder that the files are for.
    pub out: &'a Path,
    /// How to run each trial.
    pub options: Options,
}

impl Exploration<'_> {
    /// Explores a scenario, or says why it cannot be explored. If it is interrupted, it returns
    /// what it had found by then, however far that has been shrunk.
    pub fn explore(
        &self,
        scenario: &Scenario,
        report: impl Fn(Progress),
    ) -> Result<Vec<Discovery>, String> {
        let Some(undisturbed) = self.run(scenario) else {
            return Ok(Vec::new());
        };
        if let Verdict::Failed(text) = &undisturbed.verdict {
            return Err(format!(
                "it fails as it is written, before any fault is added:\n{text}"
            ));
        }
        let baseline = Baseline::new(scenario, &undisturbed).ok_or(
            "it has no step in which the reconciler or a program makes a call and succeeds",
        )?;

        let mut first_failures = BTreeMap::new();
        let mut seed_counts = BTreeMap::new();
        let seeds = &self.seeds;
        let try_seed =
            |index: usize| self.run_trial(scenario, &baseline.trial(seeds.start + index as u64));
        let seed_count = (seeds.end - seeds.start) as usize;
        in_order(seed_count, self.jobs, try_seed, |failures| {
            let Some(failures) = failures else {
                return ControlFlow::Break(());
            };
            for (kind, failure) in failures {
                *seed_counts.entry(kind).or_insert(0) += 1;
                if let Entry::Vacant(first) = first_failures.entry(kind) {
                    report(Progress::Found {
                        seed: failure.trial.seed,
                        explanation: &failure.explanation,
                    });
                    first.insert(failure);
                }
            }
            report(Progress::SeedTried);
            ControlFlow::Continue(())
        });

        let failures: Vec<FirstFailure> = first_failures.into_values().collect();
        if !failures.is_empty() && !self.options.interrupt.is_set() {
            report(Progress::Shrinking(failures.len()));
        }
        let discover = |index: usize| {
            let smallest = self.shrink(scenario, failures[index].clone());
            let seeds = seed_counts[smallest.kind];
            self.describe(scenario, smallest, seeds)
        };
        let mut discoveries = Vec::new();
        in_order(failures.len(), self.jobs, discover, |discovery| {
            discoveries.push(discovery);
            ControlFlow::Continue(())
        });
        Ok(discoveries)
    }

    /// Returns `None` if the run was interrupted, which is no failure of the client's.
    fn run(&self, scenario: &Scenario) -> Option<Outcome> {
        let interrupt = &self.options.interrupt;
        if interrupt.is_set() {
            return None;
        }
        let outcome = scenario.run(&Options {
            keep_recording: true,
            ..self.options.clone()
        });
        (!interrupt.is_set()).then_some(outcome)
    }

    /// Returns the first failure of each kind that a trial shows, or `None` if it was interrupted.
    fn run_trial(
        &self,
        scenario: &Scenario,
        trial: &Trial,
    ) -> Option<BTreeMap<&'static str, FirstFailure>> {
        let derived = scenario.with_written(trial.written(scenario));
        let outcome = self.run(&derived)?;
        let mut failures = BTreeMap::new();
        let mut add = |kind, explanation| {
            failures.entry(kind).or_insert_with(|| FirstFailure {
                kind,
                explanation,
                trial: trial.clone(),
            });
        };
        for finding in &outcome.findings {
            add(finding.check, finding.to_string());
        }
        if let Some(reason) = why_not_converged(&derived, &outcome) {
            let explanation = "it still fails once the faults have stopped";
            add(
                NO_CONVERGENCE,
                format!("{NO_CONVERGENCE}: {explanation}: {reason}"),
            );
        }
        Some(failures)
    }

    /// Drops and weakens one trouble at a time, for as long as the same kind of failure is left.
    fn shrink(&self, scenario: &Scenario, mut failure: FirstFailure) -> FirstFailure {
        let kind = failure.kind;
        let still_fails = |trial: Trial| self.run_trial(scenario, &trial)?.remove(kind);
        while let Some(smaller) = failure.trial.smaller().into_iter().find_map(still_fails) {
            failure = smaller;
        }
        failure
    }

    fn describe(&self, scenario: &Scenario, failure: FirstFailure, seeds: usize) -> Discovery {
        let FirstFailure {
            kind,
            explanation,
            trial,
        } = failure;
        let mut written = trial.written(scenario);
        written.name = format!("{}-{kind}", scenario.name());
        written.about = explanation.lines().next().map(str::to_owned);
        if let Some(clock) = self.options.clock {
            written.clock = Some(clock.to_string());
        }
        trial::anchor_programs(&mut written, scenario, self.out);
        Discovery {
            kind,
            explanation,
            seeds,
            first_seed: trial.seed,
            causes: trial.troubles_as_json(),
            yaml: emr_sim_document::to_yaml(&written),
        }
    }
}

/// Says how a step failed, unless it was the `checks` step, whose findings speak for themselves.
fn why_not_converged(derived: &Scenario, outcome: &Outcome) -> Option<String> {
    let failure = outcome.failure.as_ref()?;
    if matches!(
        derived.steps[failure.step?].action,
        StepAction::AssertFindings(_)
    ) {
        return None;
    }
    let reason = match &failure.comparison {
        Some(comparison) => comparison.actual.clone(),
        None => format!("error: {}", failure.error.message()),
    };
    Some(plain(&reason).trim().to_owned())
}
