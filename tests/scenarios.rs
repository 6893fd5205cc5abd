//! Runs every scenario under `scenarios/` as a test of its own, and every rule's example.

use std::{fs, process::ExitCode};

use emr_sim_document::Source;
use emr_sim_report::Verdict;
use emr_sim_scenarios::{
    format::{Scenario, load},
    generate::rule_example,
    run::Options,
};
use emr_sim_simulator::{Rule, journal::EntryKind};
use libtest_mimic::{Arguments, Failed, Trial};
use serde_json::{Value, json};

fn passes(scenario: &Scenario) -> Result<(), Failed> {
    match scenario.run(&Options::default()).verdict {
        Verdict::Passed => Ok(()),
        Verdict::Failed(why) | Verdict::Skipped(why) => Err(why.into()),
    }
}

/// Runs a scenario, and returns it with whether the rule applied anywhere in it.
fn run_example(text: &str, rule: &Rule) -> Result<(Scenario, bool), Failed> {
    let file = tempfile::NamedTempFile::new()?;
    fs::write(&file, text)?;
    let scenario = Scenario::read(file.path())?.remove(0);
    let options = Options {
        keep_recording: true,
        ..Options::default()
    };
    let journal = scenario.run(&options).recording.unwrap().to_journal();
    let has_applied = journal.entries.into_iter().any(|entry| match entry.kind {
        EntryKind::Call(call) => call.rule == Some(rule.id()),
        EntryKind::Change(change) => change.rule == Some(rule.id()) && !has_blank(change.reason),
        EntryKind::SilentFailure(failure) => failure.rule == rule.id(),
        _ => false,
    });
    Ok((scenario, has_applied))
}

fn has_blank(message: Option<String>) -> bool {
    message.is_some_and(|message| message.contains("{}"))
}

/// The example triggers the rule. If the rule can be disabled, that is all it takes to stop it. If
/// it ends a cluster, a world's `launches` can name it.
fn example_holds(rule: &Rule) -> Result<(), Failed> {
    let text = rule_example(rule).ok_or("there is no example in scenarios/rules")?;
    let (scenario, has_applied) = run_example(text, rule)?;
    passes(&scenario)?;
    if !has_applied {
        return Err("the example does not trigger the rule".into());
    }
    if rule.can_be_disabled() {
        let mut example: Value = Source::new("example", text).parse()?;
        example["world"]["disabled_rules"] = json!([rule.id()]);
        example["steps"]
            .as_array_mut()
            .unwrap()
            .push(json!({"advance": "2h"}));
        if run_example(&example.to_string(), rule)?.1 {
            return Err("the rule applies although it is disabled".into());
        }
    }
    if rule.ends_cluster() && rule.id() != "scripted-failure" {
        let scripted = json!({
            "name": "scripted",
            "world": {"launches": [{"failure": rule.id()}]},
            "steps": [{"launch": {}}, {"wait": "TERMINATED_WITH_ERRORS"}],
        });
        if !run_example(&scripted.to_string(), rule)?.1 {
            return Err("`launches` cannot name the rule".into());
        }
    }
    Ok(())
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
    for rule in Rule::all() {
        let name = format!("example-of-{}", rule.id());
        trials.push(Trial::test(name, move || example_holds(rule)));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
