//! Files of format version 1 open, and nothing in them is lost.

use std::{fs, path::PathBuf};

use emr_sim_client::Spec;
use emr_sim_document::Source;
use emr_sim_scenarios::{Journal, Options, Scenario, Verdict, World};
use emr_sim_simulator::Rule;
use serde_json::{Value, json};

use crate::support::Folder;

/// Returns the path of a file that was stored with format version 1.
fn version_1(name: &str) -> PathBuf {
    PathBuf::from("tests/released/version-1").join(name)
}

/// Asserts that `loaded` has every value of `stored`. A later release may add members.
#[track_caller]
fn assert_nothing_lost(stored: &Value, loaded: &Value, path: &str) {
    match (stored, loaded) {
        (Value::Object(members), Value::Object(_)) => {
            for (key, member) in members {
                assert_nothing_lost(member, &loaded[key], &format!("{path}.{key}"));
            }
        }
        (Value::Array(items), Value::Array(loaded_items)) => {
            assert_eq!(items.len(), loaded_items.len(), "{path}");
            for (index, item) in items.iter().enumerate() {
                assert_nothing_lost(item, &loaded[index], &format!("{path}[{index}]"));
            }
        }
        _ => assert_eq!(stored, loaded, "{path}"),
    }
}

#[test]
fn a_world_opens_whole() {
    let source = Source::read(&version_1("world.yaml")).unwrap();
    let mut stored: Value = source.parse().unwrap();
    // A subnet that is only the name of its zone is written back as a map.
    stored["subnets"]["subnet-0000000000000000a"] = json!({"zone": "us-west-2a"});

    let world = World::parse(&source).unwrap();

    assert_nothing_lost(&stored, &json!(world), "world");
}

#[test]
fn specs_open_whole() {
    for name in ["groups-spec.yaml", "fleets-spec.yaml"] {
        let source = Source::read(&version_1(name)).unwrap();
        let stored: Value = source.parse().unwrap();

        let spec = Spec::parse(&source).unwrap();

        assert_nothing_lost(&stored, &spec.to_json(), name);
    }
}

#[test]
fn a_scenario_passes() {
    let scenarios = Scenario::read(&version_1("scenario.yaml")).unwrap();
    let outcome = scenarios[0].run(&Options::default());
    assert_eq!(outcome.verdict, Verdict::Passed);
}

#[test]
fn a_journal_opens_whole_and_becomes_a_scenario() {
    let text = fs::read_to_string(version_1("journal.json")).unwrap();
    let stored: Value = serde_json::from_str(&text).unwrap();

    let journal: Journal = serde_json::from_str(&text).unwrap();

    assert_nothing_lost(&stored, &json!(journal), "journal");
    let folder = Folder::new().with("journal.json", text);
    let converted = folder.run(&["to-scenario", "journal.json"]);
    converted.shows(0, &["RunJobFlow", "fail-step", "lose-response"]);
}

#[test]
fn every_rule_keeps_its_id() {
    let ids = fs::read_to_string(version_1("rule-ids.txt")).unwrap();
    assert_eq!(ids.lines().count(), 205);
    for id in ids.lines() {
        assert!(Rule::find(id).is_some(), "the rule {id} is gone");
    }
}
