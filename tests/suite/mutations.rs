//! Valid requests and files, each with one thing changed.

use std::{fs, sync::LazyLock};

use emr_sim_client::Spec;
use emr_sim_document::Source;
use emr_sim_scenarios::{Journal, Options, Scenario, World};
use proptest::{prelude::*, sample::Index};
use serde_json::{Value, json};

use crate::{
    operations::tour,
    support::{Core, seeded},
};

fn pointers(value: &Value, at: String, all: &mut Vec<String>) {
    match value {
        Value::Object(members) => members.iter().for_each(|(key, it)| {
            pointers(
                it,
                format!("{at}/{}", key.replace('~', "~0").replace('/', "~1")),
                all,
            );
        }),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .for_each(|(index, it)| pointers(it, format!("{at}/{index}"), all)),
        _ => {}
    }
    all.push(at);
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

fn mutate(mut value: Value, place: Index, replacement: Index) -> Value {
    let mut all = Vec::new();
    pointers(&value, String::new(), &mut all);
    let target = value.pointer_mut(place.get::<String>(&all)).unwrap();
    *target = replacement.get(&odd_values(target)).clone();
    value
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

proptest! {
    #![proptest_config(seeded(24))]

    /// The seed is the tour's, so its ids hold for as long as no mutant that is accepted makes
    /// something new.
    #[test]
    fn a_mutated_request_gets_no_5xx_and_changes_nothing_if_refused(changes in prop::collection::vec(any::<(Index, Index)>(), 80)) {
        for journal in TOUR.iter() {
            let (mut core, mut now) = (Core::new(), journal.start);
            for ((entry, call), &(place, replacement)) in journal.calls().zip(&changes) {
                core.0.advance(None, entry.time.since(now));
                now = entry.time;
                prop_assert!(core.send(&call.operation, call.request.to_string().as_bytes()).0 < 500);

                let (before, mutant) = (core.everything(), mutate(call.request.clone(), place, replacement));
                let (status, answer) = core.send(&call.operation, mutant.to_string().as_bytes());
                prop_assert!(status < 500, "{} {mutant}: {answer}", call.operation);
                prop_assert!(status == 200 || core.everything() == before, "{} {mutant}", call.operation);
            }
            core.advance(86_400);
            core.everything();
        }
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_mutated_spec_is_refused_at_a_line_or_reads_back_the_same(fleets: bool, place: Index, replacement: Index) {
        let mutant = mutate(example(if fleets { "examples/fleets.yaml" } else { "examples/groups.yaml" }), place, replacement);
        match format!("{mutant:#}").parse::<Spec>() {
            Ok(spec) => prop_assert_eq!(spec.to_yaml().parse::<Spec>().unwrap().to_json(), spec.to_json()),
            Err(error) => prop_assert!(is_placed(&error, &mutant), "{error}"),
        }
    }

    #[test]
    fn a_mutated_world_is_refused_at_a_line_or_can_be_lived_in(place: Index, replacement: Index) {
        let mutant = mutate(example("examples/world.yaml"), place, replacement);
        match World::parse(&Source::new("world", &format!("{mutant:#}"))) {
            Ok(world) => {
                let mut core = Core::new();
                core.0.set_world(None, world).unwrap();
                prop_assert!(core.call("RunJobFlow", &crate::support::launch_request("etl"))["JobFlowId"].is_string());
                core.advance(86_400);
                core.everything();
            }
            Err(error) => prop_assert!(is_placed(&error, &mutant), "{error}"),
        }
    }

    #[test]
    fn a_mutated_scenario_is_refused_at_a_line_or_runs(which in 0..4usize, place: Index, replacement: Index) {
        let name = ["features/world", "features/events", "features/faults", "library/07-ends-between-read-and-write"][which];
        let (mutant, file) = (mutate(example(&format!("scenarios/{name}.yaml")), place, replacement), tempfile::NamedTempFile::new()?);
        fs::write(&file, format!("{mutant:#}"))?;
        match Scenario::read(file.path()) {
            Ok(scenarios) => prop_assert_eq!(scenarios[0].run(&Options::default()).name, scenarios[0].name()),
            Err(error) => prop_assert!(is_placed(&error, &mutant), "{error}"),
        }
    }
}
