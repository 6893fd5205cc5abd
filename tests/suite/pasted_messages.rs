//! `to-scenario` finds each rule's message, whatever is around it.

use emr_sim_scenarios::{
    format::Scenario,
    generate::{rule_example, rules_for, scenario_from_paste},
    run::Options,
};
use emr_sim_simulator::{Rule, journal::EntryKind};
use proptest::{
    collection::vec, prelude::*, sample::select, strategy::ValueTree, test_runner::TestRunner,
};

use crate::support::{Folder, seeded};

/// These have no words of EMR's own, or so few that any program might print them.
const RULES_WITHOUT_DISTINCT_WORDS: [&str; 10] = [
    "simulator-limit",
    "operation-unknown",
    "body-not-json",
    "member-wrong-type",
    "model-constraint",
    "scripted-error",
    "launch-tags-invalid",
    "scripted-failure",
    "studio-network-unknown",
    "ui-target-malformed",
];

const WORDS: [&str; 16] = [
    "the", "nightly", "job", "stops", "with", "this:", "I", "tried", "twice.", "Any", "ideas?",
    "(again)", "é😀", "${a}", "error", "\n",
];

/// `#` stands for the line's number.
const PREFIXES: [&str; 9] = [
    "",
    "> ",
    "│ ",
    "app-1  | ",
    "[2026-03-04T20:47:0#.303Z] ",
    "2026-03-04T20:47:0#.3030000Z ",
    "\x1b[31m\x1b[K",
    "2026-03-04 20:47:0#,303 WARN launcher: ",
    "Mar  4 20:47:0# host job[41]: ",
];

/// Returns the message that a rule's example gives.
fn message_of(rule: &Rule) -> String {
    let folder = Folder::new().with("example.yaml", rule_example(rule).unwrap());
    let options = Options {
        keep_recording: true,
        ..Options::default()
    };
    let outcome = Scenario::read(&folder.path("example.yaml")).unwrap()[0].run(&options);
    let id = Some(rule.id());
    let entries = outcome.recording.unwrap().to_journal().entries;
    let given = entries.into_iter().find_map(|entry| match entry.kind {
        EntryKind::Call(call) if call.rule == id => Some(call.error()?.1.to_owned()),
        EntryKind::Change(change) if change.rule == id && change.resource == "step" => {
            Some(change.why?.split_once("log says: ")?.1.to_owned())
        }
        EntryKind::Change(change) if change.rule == id => change.reason,
        _ => None,
    });
    given.unwrap_or(rule.message().to_owned())
}

fn paste_around(message: &str) -> impl Strategy<Value = String> {
    let prose = || vec(select(&WORDS), 0..12).prop_map(|words| words.join(" "));
    (prose(), prose(), 20..120_usize, select(&PREFIXES)).prop_map(
        move |(before, after, width, prefix)| {
            let mut lines = vec![String::new()];
            for word in format!("{before} {message} {after}").split(' ') {
                let line = lines.last_mut().unwrap();
                if word == "\n" || line.len() > width {
                    lines.push(format!("{} ", word.trim()));
                } else {
                    *line += &format!("{word} ");
                }
            }
            let numbered = lines.iter().enumerate();
            let prefixed = numbered.map(|(number, line)| {
                let prefix = prefix.replace('#', &(number % 10).to_string());
                format!("{prefix}{}\r\n", line.trim())
            });
            prefixed.collect()
        },
    )
}

#[test]
fn each_rules_message_is_found_in_prose_with_prefixes_and_line_breaks() {
    let mut runner = TestRunner::new(seeded(1));
    let mut missed = Vec::new();
    for rule in Rule::all().filter(|rule| !RULES_WITHOUT_DISTINCT_WORDS.contains(&&*rule.id())) {
        let message = message_of(rule);
        // Some rules differ only in the operation, or in the code, that has their message.
        let alike = [rules_for(&message), vec![rule]].concat();
        for _ in 0..2 {
            let paste = paste_around(&message)
                .new_tree(&mut runner)
                .unwrap()
                .current();
            let generated = scenario_from_paste(paste.as_bytes());
            let first_line = match &generated {
                Ok(generated) if generated.passes => generated.yaml.lines().next().unwrap(),
                _ => "nothing",
            };
            let is_named = |rule: &&Rule| first_line.contains(&format!("{}`", rule.id()));
            if !alike.iter().any(is_named) || first_line.contains("nearest") {
                missed.push(format!("{}: {first_line}\n{paste}", rule.id()));
            }
        }
    }
    assert!(missed.is_empty(), "{}", missed.join("\n"));
}
