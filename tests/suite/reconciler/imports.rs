//! A cluster that is imported and then replaced has the same settings again.

use std::time::Duration;

use emr_sim_client::{Reconciler, Spec};
use emr_sim_document::Source;
use emr_sim_scenarios::TestEmr;
use proptest::{prelude::*, sample::select};
use serde_json::{Map, Value, json};

use super::{alive, specs::merged};
use crate::support::{block_on, items, manual, seeded};

const LAUNCHES: &str = include_str!("launches.yaml");

/// What must differ between two clusters, and what is only where EMR happened to put one.
const OWN_MEMBERS: [&str; 10] = [
    "Id",
    "ClusterArn",
    "Status",
    "MasterPublicDnsName",
    "NormalizedInstanceHours",
    "Ec2SubnetId",
    "Ec2AvailabilityZone",
    "Marker",
    // A spec names the zone that the cluster is in, if the launch named no place.
    "RequestedEc2AvailabilityZones",
    // The test changes this, to force the replacement.
    "Ec2KeyName",
];

fn choices(kind: &str) -> Vec<Value> {
    let all: Value = Source::new("launches", LAUNCHES).parse().unwrap();
    items(&all[kind]).to_vec()
}

fn without_own_members(value: &mut Value) {
    match value {
        Value::Object(members) => {
            members.retain(|key, _| !OWN_MEMBERS.contains(&key.as_str()));
            members.values_mut().for_each(without_own_members);
        }
        Value::Array(list) => {
            let is_reconcilers = |key: &str| key.starts_with("emr-sim:");
            list.retain(|item| !item["Key"].as_str().is_some_and(is_reconcilers));
            list.iter_mut().for_each(without_own_members);
        }
        _ => {}
    }
}

/// Returns EMR's own answers to every read of a cluster that `import` makes.
async fn settings(emr: &TestEmr, id: &str) -> Value {
    let earlier_calls = emr.journal().calls().count();
    Reconciler::new(emr.client()).import(id).await.unwrap();
    let mut answers = Map::new();
    for (_, call) in emr.journal().calls().skip(earlier_calls) {
        answers.insert(call.operation.clone(), call.response.clone());
    }
    let mut answers = Value::Object(answers);
    without_own_members(&mut answers);
    answers
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn an_imported_cluster_that_is_replaced_has_the_same_settings(
        instances in select(choices("instances")),
        options in prop::sample::subsequence(choices("options"), 0..=choices("options").len()),
        has_ended: bool,
    ) {
        let base = json!({"ReleaseLabel": "emr-7.12.0", "Instances": instances});
        let launch = merged(&[vec![base], options].concat());
        let emr = TestEmr::with(manual(), "us-east-1");
        emr.set_world(serde_json::from_value(json!({"clusters": [{"launch": launch}]})).unwrap());
        let reconciler = Reconciler::new(emr.client());
        block_on(async {
            let old = alive(&emr).await.remove(0);
            let before = settings(&emr, &old).await;
            if has_ended {
                emr.event(serde_json::from_value(json!({"event": "terminate"})).unwrap());
                emr.advance(Duration::from_secs(600));
            }

            let import = reconciler.import(&old).await.unwrap();
            let text = merged(&[import.spec.to_json(), json!({"key_name": "new"})]).to_string();
            let notes = import.notes.join("\n");
            assert_eq!(text.contains("********"), notes.contains("EMR hides"), "{notes}");
            let spec: Spec = text.replace("********", "hunter2").parse().unwrap();
            let new = reconciler.apply(&spec).await.unwrap().cluster_id.unwrap();

            assert_ne!(new, old);
            assert_eq!(settings(&emr, &new).await, before, "{text}");
        });
    }
}
