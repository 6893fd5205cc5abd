//! Runs every scenario under `scenarios/` as a test of its own, and checks that between them they
//! trigger every rule.

use std::{collections::BTreeSet, process::ExitCode};

use emr_sim_scenarios::{Options, Scenario, Verdict, internal::load};
use emr_sim_simulator::{Config, Request, Rule, Simulator, journal::What};
use libtest_mimic::{Arguments, Failed, Trial};

fn passes(scenario: &Scenario) -> Result<(), Failed> {
    match scenario.run(&Options::default()).verdict {
        Verdict::Passed => Ok(()),
        Verdict::Failed(why) | Verdict::Skipped(why) => Err(why.into()),
        other => Err(format!("{other:?}").into()),
    }
}

fn every_rule_is_triggered(scenarios: &[Scenario]) -> Result<(), Failed> {
    let mut options = Options::default();
    options.keep_journal = true;
    let entries = scenarios
        .iter()
        .flat_map(|scenario| scenario.run(&options).journal.unwrap().entries);
    let mut triggered: BTreeSet<String> = entries
        .filter_map(|entry| match entry.what {
            What::Call(call) => call.rule,
            What::Change(change) => change.rule,
            _ => None,
        })
        .collect();
    // No scenario file can hold a request that is past the limit on size, as files have the same
    // limit.
    let header = |_name: &str| Some("ElasticMapReduce.ListClusters");
    let body = vec![b' '; 9 << 20];
    triggered.extend(
        Simulator::new(Config::default())
            .handle(&Request::new(header, &body))
            .rule
            .map(Rule::id),
    );

    let idle: Vec<String> = Rule::all()
        .map(Rule::id)
        .filter(|id| !triggered.contains(id))
        .collect();
    if idle.is_empty() {
        Ok(())
    } else {
        Err(format!("no scenario triggers {}", idle.join(", ")).into())
    }
}

fn main() -> ExitCode {
    let folders =
        ["conformance", "features", "library"].map(|name| format!("scenarios/{name}").into());
    let scenarios = load(&folders).unwrap_or_else(|error| panic!("{error}"));
    let each = scenarios
        .iter()
        .cloned()
        .map(|scenario| Trial::test(scenario.name().to_owned(), move || passes(&scenario)));
    let mut trials: Vec<Trial> = each.collect();
    trials.push(Trial::test("every-rule-is-triggered", move || {
        every_rule_is_triggered(&scenarios)
    }));
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
