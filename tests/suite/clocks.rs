//! What each clock promises after any sequence of moves.

use std::{collections::BTreeMap, time::Duration};

use emr_sim_simulator::{AccountId, Clock, Control, Input, Time};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{
    moves::{Move, moves},
    operations::tour,
    support::{Core, items, seeded},
};

/// Adds each timestamp in an answer to `found`, by its path. An item of a list goes by its id.
pub(crate) fn collect_timestamps(value: &Value, path: &str, found: &mut BTreeMap<String, Time>) {
    match value {
        Value::Object(members) => {
            for (name, member) in members {
                collect_timestamps(member, &format!("{path}.{name}"), found);
            }
        }
        Value::Array(list) => {
            for item in list {
                let id = item
                    .get("Id")
                    .unwrap_or(&item["DescribeCluster"]["Cluster"]["Id"]);
                collect_timestamps(item, &format!("{path}[{id}]"), found);
            }
        }
        // EMR sends a time as seconds since 1970, and no other number here is that large.
        Value::Number(number) if number.as_f64() > Some(1e9) => {
            found.insert(
                path.to_owned(),
                serde_json::from_value(value.clone()).unwrap(),
            );
        }
        _ => {}
    }
}

#[test]
fn under_shared_no_operation_shows_a_time_that_is_still_to_come_but_an_expiry() {
    let mut checked = 0;
    for journal in tour() {
        let mut core = Core::with_clock(Clock::Shared);
        let mut now = journal.start;
        for (entry, call) in journal.calls() {
            core.0.apply(Input::Jump(entry.time.since(now)));
            now = entry.time;
            let mut found = BTreeMap::new();
            let answer = core.call(&call.operation, &call.request);
            collect_timestamps(&answer, &call.operation, &mut found);
            for (path, time) in found {
                assert!(
                    time <= now || path.contains("Expir"),
                    "{path} is {time} at {now}"
                );
                checked += 1;
            }
        }
    }
    assert!(checked > 20, "only {checked} timestamps were seen");
}

#[test]
fn under_shared_advancing_one_account_moves_them_all() {
    let mut core = Core::with_clock(Clock::Shared);
    let other: AccountId = "111122223333".parse().unwrap();
    core.call("ListClusters", &json!({}));
    core.0
        .control(Some(other), Control::Advance(Duration::from_secs(60)))
        .unwrap();
    let passed = core.0.now(AccountId::default()).since(Time::DEFAULT_START);
    assert_eq!(passed.as_secs(), 60);
}

proptest! {
    #![proptest_config(seeded(100))]

    /// The client's present is the start plus its own sleeps. The simulator is not asked for it.
    #[test]
    fn under_shared_no_timestamp_is_ahead_of_the_client_and_none_changes(moves in moves()) {
        let mut core = Core::with_clock(Clock::Shared);
        let mut present = Time::DEFAULT_START;
        let mut first_seen = BTreeMap::new();
        for next in &moves {
            next.play(&mut core);
            if let Move::Jump { seconds } = next {
                present = present + Duration::from_secs(*seconds);
            }
            let mut found = BTreeMap::new();
            collect_timestamps(&core.read_everything(), "", &mut found);
            prop_assert!(!found.is_empty());
            for (path, time) in found {
                prop_assert!(time <= present, "{path} is {time} at {present}");
                let first = *first_seen.entry(path.clone()).or_insert(time);
                prop_assert_eq!(time, first, "{} changed after {:?}", path, next);
            }
        }
    }

    #[test]
    fn under_instant_no_cluster_or_step_is_ever_under_way(moves in moves()) {
        let mut core = Core::with_clock(Clock::Instant);
        for next in &moves {
            next.play(&mut core);
            for cluster in items(&core.everything()["clusters"]) {
                let described = [cluster["DescribeCluster"]["Cluster"].clone()];
                for resource in described.iter().chain(items(&cluster["ListSteps"])) {
                    let state = resource["Status"]["State"].as_str().unwrap();
                    let is_under_way = state.ends_with("ING") && state != "WAITING";
                    prop_assert!(!is_under_way, "after {next:?}: {resource}");
                }
            }
        }
    }
}
