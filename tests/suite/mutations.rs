//! Valid requests and files, each with one thing changed.

use std::{fs, sync::LazyLock};

use emr_sim_client::Spec;
use emr_sim_document::Source;
use emr_sim_report::Verdict;
use emr_sim_scenarios::{Journal, World, format::Scenario, run::Options};
use emr_sim_simulator::Input;
use proptest::{prelude::*, sample::Index};
use serde_json::{Value, json};

use crate::{
    operations::tour,
    support::{Core, every_clock, launch_request, seeded},
};

/// Adds the JSON pointer of a value, and of everything inside it, to `all`.
fn collect_pointers(value: &Value, pointer: String, all: &mut Vec<String>) {
    match value {
        Value::Object(members) => {
            for (key, member) in members {
                let key = key.replace('~', "~0").replace('/', "~1");
                collect_pointers(member, format!("{pointer}/{key}"), all);
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                collect_pointers(item, format!("{pointer}/{index}"), all);
            }
        }
        _ => {}
    }
    all.push(pointer);
}

fn odd_values(old: &Value) -> Vec<Value> {
    let plain = json!([
        null,
        true,
        0,
        -1,
        2,
        2001,
        i32::MAX,
        i32::MIN,
        u64::MAX,
        0.5,
        1e300,
        "",
        " ",
        "é😀",
        "\u{0}",
        "${",
        "j-",
        [],
        [null],
        {}
    ]);
    let mut values = plain.as_array().unwrap().clone();
    values.extend([
        json!("x".repeat(11_000)),
        json!([old, old]),
        json!(old.to_string()),
    ]);
    values.extend(
        old.as_array()
            .map(|items| json!([items.clone(), items.clone()].concat())),
    );
    values.extend(old.as_str().map(|text| json!(format!("{text}é"))));
    values
}

/// Which part of a document to replace, and with which odd value.
#[derive(Debug, Clone, Copy)]
struct Mutation {
    place: Index,
    replacement: Index,
}

fn mutation() -> impl Strategy<Value = Mutation> {
    any::<(Index, Index)>().prop_map(|(place, replacement)| Mutation { place, replacement })
}

impl Mutation {
    fn apply(self, mut value: Value) -> Value {
        let mut pointers = Vec::new();
        collect_pointers(&value, String::new(), &mut pointers);
        let target = value
            .pointer_mut(self.place.get::<String>(&pointers))
            .unwrap();
        *target = self.replacement.get(&odd_values(target)).clone();
        value
    }
}

/// An error has a line, unless the whole document is empty.
fn is_placed(error: &emr_sim_document::Error, document: &Value) -> bool {
    error.line().is_some() || [json!(null), json!({})].contains(document)
}

static TOUR: LazyLock<[Journal; 2]> = LazyLock::new(tour);

fn example(name: &str) -> Value {
    Source::read(name.as_ref())
        .unwrap()
        .parse_all()
        .unwrap()
        .remove(0)
}

/// Asserts that a scenario gives the same verdict and journal twice, and that a failure says where
/// it happened.
fn assert_runs_repeatably(scenario: &Scenario) {
    let options = Options {
        keep_recording: true,
        ..Options::default()
    };
    let first = scenario.run(&options);
    let second = scenario.run(&options);
    assert_eq!(first.verdict, second.verdict);
    assert_eq!(json!(first.recording), json!(second.recording));
    match first.verdict {
        Verdict::Passed => assert!(first.recording.is_some()),
        Verdict::Failed(text) => assert!(text.contains(&format!("{}:", first.origin)), "{text}"),
        other => panic!("a run against the simulator gave {other:?}"),
    }
}

const SPECS: [&str; 2] = ["examples/groups.yaml", "examples/fleets.yaml"];

const SCENARIOS: [&str; 4] = [
    "scenarios/features/world.yaml",
    "scenarios/features/events.yaml",
    "scenarios/features/faults.yaml",
    "scenarios/library/07-ends-between-read-and-write.yaml",
];

proptest! {
    #![proptest_config(seeded(24))]

    /// The seed is the tour's, so its ids hold for as long as no mutant that is accepted makes
    /// something new.
    #[test]
    fn a_mutated_request_gets_no_5xx_and_changes_nothing_if_refused(
        mutations in prop::collection::vec(mutation(), 80),
        clock in every_clock(),
    ) {
        for journal in TOUR.iter() {
            let mut core = Core::with_clock(clock);
            let mut now = journal.start;
            for ((entry, call), mutation) in journal.calls().zip(&mutations) {
                core.0.apply(Input::Jump(entry.time.since(now)));
                now = entry.time;
                let operation = &call.operation;
                let (status, _answer) = core.send(operation, call.request.to_string().as_bytes());
                prop_assert!(status < 500);

                let before = core.everything();
                let mutant = mutation.apply(call.request.clone());
                let (status, answer) = core.send(operation, mutant.to_string().as_bytes());
                prop_assert!(status < 500, "{operation} {mutant}: {answer}");
                prop_assert!(status == 200 || core.everything() == before, "{operation} {mutant}");
            }
            core.advance(86_400);
            core.everything();
        }
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_mutated_spec_is_refused_at_a_line_or_reads_back_the_same(
        name in prop::sample::select(&SPECS),
        mutation in mutation(),
    ) {
        let mutant = mutation.apply(example(name));
        match format!("{mutant:#}").parse::<Spec>() {
            Ok(spec) => {
                let read_back: Spec = spec.to_yaml().parse().unwrap();
                prop_assert_eq!(read_back.to_json(), spec.to_json());
            }
            Err(error) => prop_assert!(is_placed(&error, &mutant), "{error}"),
        }
    }

    #[test]
    fn a_mutated_world_is_refused_at_a_line_or_can_be_lived_in(
        mutation in mutation(),
        clock in every_clock(),
    ) {
        let mutant = mutation.apply(example("examples/world.yaml"));
        match World::parse(&Source::new("world", &format!("{mutant:#}"))) {
            Ok(world) => {
                let mut core = Core::with_clock(clock);
                core.set_world(world).unwrap();
                let answer = core.call("RunJobFlow", &launch_request("etl"));
                prop_assert!(answer["JobFlowId"].is_string());
                core.advance(86_400);
                core.everything();
            }
            Err(error) => prop_assert!(is_placed(&error, &mutant), "{error}"),
        }
    }

    #[test]
    fn a_mutated_scenario_is_refused_at_a_line_or_runs_repeatably(
        name in prop::sample::select(&SCENARIOS),
        mutation in mutation(),
    ) {
        let mutant = mutation.apply(example(name));
        let file = tempfile::NamedTempFile::new()?;
        fs::write(&file, format!("{mutant:#}"))?;
        match Scenario::read(file.path()) {
            Ok(scenarios) => assert_runs_repeatably(&scenarios[0]),
            Err(error) => prop_assert!(is_placed(&error, &mutant), "{error}"),
        }
    }
}
