//! Tries a scenario's client under many seeds, and shrinks what breaks it.
//!
//! A seed picks some faults and events, and the steps that they hit. Then they stop, and the client
//! must converge and pass the client checks. Each trial is itself a scenario, so the file that is
//! written is what was run.

mod trial;

use std::collections::BTreeMap;

use trial::{Baseline, Trial};

use crate::{Options, Outcome, Scenario, Verdict, parallel::in_order};

const NO_CONVERGENCE: &str = "does-not-converge";

/// One way in which the client fails, at its smallest.
#[derive(Debug)]
pub struct Discovery {
    /// The id of a client check, or `does-not-converge`.
    pub kind: &'static str,
    pub explanation: String,
    /// How many seeds found it, and the first of them.
    pub seeds: usize,
    pub first_seed: u64,
    /// The faults and events that are left after shrinking, as JSON.
    pub causes: Vec<String>,
    /// A scenario that replays it.
    pub yaml: String,
}

fn run(scenario: &Scenario) -> Outcome {
    scenario.run(&Options {
        keep_journal: true,
        ..Options::default()
    })
}

/// Each way in which a trial failed, with its explanation.
fn failures(scenario: &Scenario, trial: &Trial) -> BTreeMap<&'static str, String> {
    let derived = scenario.with(trial.script(&scenario.script));
    let outcome = run(&derived);
    let mut found: BTreeMap<_, _> = outcome
        .findings
        .iter()
        .rev()
        .map(|finding| (finding.check, finding.to_string()))
        .collect();
    if let (Verdict::Failed(text), Some((step, _))) = (outcome.verdict, outcome.failed_at)
        && derived
            .script
            .steps
            .get(step)
            .is_some_and(|step| step.checks.is_none())
    {
        let actual = text
            .split_once("actual:")
            .and_then(|(_, rest)| rest.split("\nlast calls").next())
            .or(text.lines().next());
        found.insert(
            NO_CONVERGENCE,
            format!(
                "{NO_CONVERGENCE}: it still fails once the faults have stopped: {}",
                actual.unwrap_or_default().trim()
            ),
        );
    }
    found
}

/// Drops and weakens one cause at a time, for as long as the same failure is left.
fn shrink(
    scenario: &Scenario,
    mut trial: Trial,
    kind: &str,
    mut explanation: String,
) -> (Trial, String) {
    let still_fails = |smaller: Trial| {
        failures(scenario, &smaller)
            .remove(kind)
            .map(|text| (smaller, text))
    };
    while let Some(smaller) = trial.smaller().into_iter().find_map(still_fails) {
        (trial, explanation) = smaller;
    }
    (trial, explanation)
}

/// The error is why the scenario cannot be explored. `out` is the folder that the files are for,
/// and `tried` is called after each seed.
pub fn explore(
    scenario: &Scenario,
    seeds: std::ops::Range<u64>,
    jobs: usize,
    out: &std::path::Path,
    tried: impl Fn(),
) -> Result<Vec<Discovery>, String> {
    let undisturbed = run(scenario);
    if let Verdict::Failed(text) = &undisturbed.verdict {
        return Err(format!(
            "it fails as it is written, before any fault is added:\n{text}"
        ));
    }
    let baseline = Baseline::new(&scenario.script, &undisturbed)
        .ok_or("it has no step in which the reconciler or a program makes a call and succeeds")?;

    let mut found: BTreeMap<&'static str, (usize, Trial, String)> = BTreeMap::new();
    let try_seed = |at: usize| {
        let trial = baseline.trial(seeds.start + at as u64);
        (failures(scenario, &trial), trial)
    };
    in_order(
        (seeds.end - seeds.start) as usize,
        jobs,
        try_seed,
        |(failures, trial)| {
            for (kind, explanation) in failures {
                found
                    .entry(kind)
                    .or_insert((0, trial.clone(), explanation))
                    .0 += 1;
            }
            tried();
        },
    );

    let (found, mut discoveries) = (found.into_iter().collect::<Vec<_>>(), Vec::new());
    let describe = |at: usize| {
        let (kind, (seeds, trial, explanation)) = found[at].clone();
        let (trial, explanation) = shrink(scenario, trial, kind, explanation);
        let mut script = trial.script(&scenario.script);
        script.name = format!("{}-{kind}", scenario.name());
        script.about = explanation.lines().next().map(str::to_owned);
        trial::anchor_programs(&mut script, scenario, out);
        Discovery {
            kind,
            explanation,
            seeds,
            first_seed: trial.seed,
            causes: trial.causes(),
            yaml: emr_sim_document::to_yaml(&script),
        }
    };
    in_order(found.len(), jobs, describe, |discovery| {
        discoveries.push(discovery)
    });
    Ok(discoveries)
}
