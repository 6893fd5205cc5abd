//! Files of format version 1 open, and nothing in them is lost.

use std::{fs, path::PathBuf};

use emr_sim_client::Spec;
use emr_sim_document::Source;
use emr_sim_report::Verdict;
use emr_sim_scenarios::{Journal, World, format::Scenario, run::Options};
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
fn worlds_open_whole() {
    for name in ["world.yaml", "9837ad8/world.yaml"] {
        let source = Source::read(&version_1(name)).unwrap();
        let mut stored: Value = source.parse().unwrap();
        // A subnet that is only the name of its zone is written back as a map.
        if let Some(subnet) = stored.pointer_mut("/subnets/subnet-0000000000000000a") {
            *subnet = json!({"zone": subnet});
        }

        let world = World::parse(&source).unwrap();

        assert_nothing_lost(&stored, &json!(world), name);
    }
}

#[test]
fn specs_open_whole() {
    for name in ["groups-spec.yaml", "fleets-spec.yaml", "9837ad8/spec.yaml"] {
        let source = Source::read(&version_1(name)).unwrap();
        let stored: Value = source.parse().unwrap();

        let spec = Spec::parse(&source).unwrap();

        assert_nothing_lost(&stored, &spec.to_json(), name);
    }
}

#[test]
fn scenarios_pass() {
    for name in ["scenario.yaml", "9837ad8/scenario.yaml"] {
        let scenarios = Scenario::read(&version_1(name)).unwrap();
        let outcome = scenarios[0].run(&Options::default());
        assert_eq!(outcome.verdict, Verdict::Passed);
    }
}

#[test]
fn journals_open_whole_and_become_scenarios_that_pass() {
    for (name, parts) in [
        ("journal.json", ["fail-step", "lose-response"]),
        ("9837ad8/journal.json", ["s3-object", "InternalFailure"]),
        ("9837ad8/real-step-journal.json", ["exit_code: 1", "load"]),
    ] {
        let text = fs::read_to_string(version_1(name)).unwrap();
        let stored: Value = serde_json::from_str(&text).unwrap();

        let journal: Journal = serde_json::from_str(&text).unwrap();

        assert_nothing_lost(&stored, &json!(journal), name);
        let folder = Folder::new().with("journal.json", text);
        let converted = folder.run(&["to-scenario", "journal.json"]);
        assert_eq!(converted.shows(0, &parts).stderr, "", "{name}");
    }
}

#[test]
fn every_rule_keeps_its_id() {
    let ids = fs::read_to_string(version_1("rule-ids.txt")).unwrap();
    assert_eq!(ids.lines().count(), 205);
    for id in ids.lines() {
        assert!(Rule::find(id).is_some(), "the rule {id} is gone");
    }
}
