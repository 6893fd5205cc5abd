//! The reconciler's promises, over generated specs and under interruption.

use std::{
    future::pending,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    task::{Context, Waker},
};

use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, HttpConnectorSettings, SharedHttpConnector,
};
use emr_sim_client::{Reconciler, Spec};
use emr_sim_scenarios::{
    TestEmr,
    aws_sdk_emr::{
        Client,
        config::{HttpClient, RuntimeComponents, SharedHttpClient, http::HttpRequest},
        types::ClusterState,
    },
};
use proptest::{option, prelude::*, sample::select};
use serde_json::{Value, json};

use crate::support::{block_on, manual, seeded};

fn one_of(choices: Value) -> impl Strategy<Value = Value> {
    select(choices.as_array().unwrap().clone())
}

/// Mostly the first, so that two specs often agree on what would need a new cluster.
fn rarely(usual: Value, other: Value) -> impl Strategy<Value = Value> {
    prop_oneof![9 => Just(usual), 1 => Just(other)]
}

fn merged(parts: &[Value]) -> Value {
    Value::Object(
        parts
            .iter()
            .flat_map(|part| part.as_object().unwrap().clone())
            .collect(),
    )
}

fn nodes(fleet: bool, task: bool) -> BoxedStrategy<Value> {
    let kind = if task {
        one_of(json!(["m5.xlarge", "r5.xlarge"])).boxed()
    } else {
        rarely(json!("m5.xlarge"), json!("r5.xlarge")).boxed()
    };
    let count = u32::from(!task)..4;
    if fleet {
        let of = |(kind, count, spot)| json!({"instance_type_configs": [{"instance_type": kind}], "target_on_demand_capacity": count, "target_spot_capacity": spot});
        return (kind, count, u32::from(task)..3).prop_map(of).boxed();
    }
    let rule = json!({"name": "grow", "metric_name": "AppsPending", "comparison_operator": "GREATER_THAN", "threshold": 5, "scaling_adjustment": 1});
    let mut extras = vec![
        json!({}),
        json!({"configurations": [{"classification": "yarn-site", "properties": {"a": 1}}]}),
        json!({"autoscaling_policy": {"min_capacity": 2, "max_capacity": 5, "rules": [rule]}}),
    ];
    if task {
        extras.extend([
            json!({"bid_price": "0.30"}),
            json!({"ebs_config": [{"size": 64, "type": "gp3"}]}),
        ]);
    }
    (kind, count, select(extras))
        .prop_map(|(kind, count, more)| {
            merged(&[
                json!({"instance_type": kind, "instance_count": count}),
                more,
            ])
        })
        .boxed()
}

fn spec(fleets: bool) -> impl Strategy<Value = Spec> {
    let names = if fleets {
        vec!["a"]
    } else {
        vec!["a", "b", "c"]
    };
    let tasks = prop::collection::btree_map(
        select(names.clone()),
        nodes(fleets, true),
        0..=names.len().min(2),
    );
    let settings = prop::sample::subsequence(
        json!([
            {"tags": {"team": "data", "cost": 0.30}}, {"step_concurrency_level": 3}, {"auto_termination_policy": {"idle_timeout": 86400}},
            {"unhealthy_node_replacement": false}, {"steps": [{"name": "load", "args": ["sleep", 60]}]},
            {"lifecycle": {"create_before_destroy": true}},
        ]).as_array().unwrap().clone(),
        0..4,
    );
    let fixed = rarely(
        json!({"log_uri": "s3://logs/etl"}),
        json!({"release_label": "emr-6.15.0"}),
    );
    (nodes(fleets, false), tasks, settings, fixed, option::weighted(0.2, 2..5u32)).prop_filter_map(
        "it has both kinds of scaling",
        move |(core, task, settings, fixed, managed)| {
            let master = json!({"instance_type": "m5.xlarge"});
            let base = json!({
                "name": "etl", "release_label": "emr-7.2.0", "applications": ["spark", "Hadoop"], "service_role": "service",
                "instance_profile": "profile", "autoscaling_role": "scaling", "core": core, "task": task,
                "master": if fleets { json!({"instance_type_configs": [master]}) } else { master },
                "managed_scaling_policy": managed.map(|least| json!({"minimum_capacity_units": least, "maximum_capacity_units": 20})),
            });
            merged(&[vec![base, fixed], settings].concat()).to_string().parse().ok()
        },
    )
}

fn pair() -> impl Strategy<Value = (Spec, Spec)> {
    prop_oneof![6 => (spec(false), spec(false)), 3 => (spec(true), spec(true)), 1 => (spec(false), spec(true))]
}

async fn alive(emr: &TestEmr) -> Vec<String> {
    let clusters = emr
        .client()
        .list_clusters()
        .send()
        .await
        .unwrap()
        .clusters
        .unwrap()
        .into_iter();
    let ended = [ClusterState::Terminated, ClusterState::TerminatedWithErrors];
    clusters
        .filter(|it| !ended.contains(it.status().unwrap().state().unwrap()))
        .map(|it| it.id.unwrap())
        .collect()
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn it_converges_from_any_spec_to_any_other((a, b) in pair()) {
        let emr = TestEmr::with(manual(), "us-east-1");
        let reconciler = Reconciler::new(emr.client());
        block_on(async {
            let first = reconciler.apply(&a).await.unwrap().cluster_id;
            assert!(reconciler.plan(&a).await.unwrap().is_empty());
            let plan = reconciler.plan(&b).await.unwrap();
            let second = reconciler.apply(&b).await.unwrap().cluster_id;

            let left = reconciler.plan(&b).await.unwrap();
            assert!(left.is_empty(), "{left}");
            assert_eq!(first != second, plan.launches_cluster(), "{plan}");
            assert_eq!(alive(&emr).await, [second.unwrap()]);
            reconciler.destroy(&b).await.unwrap();
            assert_eq!(alive(&emr).await, [""; 0]);
        });
        prop_assert_eq!(emr.findings(), []);
    }
}

/// A connection whose process is killed during one call: the call takes effect, and nothing more is
/// ever heard.
#[derive(Debug, Clone)]
struct Mortal<Inner>(Inner, Arc<AtomicUsize>);

impl HttpClient for Mortal<SharedHttpClient> {
    fn http_connector(
        &self,
        settings: &HttpConnectorSettings,
        components: &RuntimeComponents,
    ) -> SharedHttpConnector {
        SharedHttpConnector::new(Mortal(
            self.0.http_connector(settings, components),
            self.1.clone(),
        ))
    }
}

impl HttpConnector for Mortal<SharedHttpConnector> {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let answer = self.0.call(request);
        if self.1.fetch_sub(1, Ordering::Relaxed) == 1 {
            HttpConnectorFuture::new(pending())
        } else {
            answer
        }
    }
}

/// False if `apply` ended before it had made that many calls.
fn apply_and_die_in_call(number: usize, emr: &TestEmr, spec: &Spec) -> bool {
    let config = emr.client().config();
    let mortal = Mortal(
        config.http_client().unwrap(),
        Arc::new(AtomicUsize::new(number)),
    );
    let reconciler = Reconciler::new(&Client::from_conf(
        config.to_builder().http_client(mortal.clone()).build(),
    ));
    let ended = pin!(reconciler.apply(spec))
        .poll(&mut Context::from_waker(Waker::noop()))
        .map(Result::unwrap)
        .is_ready();
    assert_eq!(ended, mortal.1.load(Ordering::Relaxed) > 0);
    !ended
}

fn survives_being_killed_at_any_call(before: Option<&str>, after: &str) {
    let spec: Spec = after.parse().unwrap();
    for number in 1.. {
        let emr = TestEmr::with(manual(), "us-east-1");
        let reconciler = Reconciler::new(emr.client());
        before.inspect(|first| drop(block_on(reconciler.apply(&first.parse().unwrap())).unwrap()));
        if !apply_and_die_in_call(number, &emr, &spec) {
            return assert!(number > 10);
        }
        block_on(async {
            let id = reconciler.apply(&spec).await.unwrap().cluster_id.unwrap();
            assert_eq!(alive(&emr).await, [id.as_str()], "killed in call {number}");
            assert!(
                reconciler.plan(&spec).await.unwrap().is_empty(),
                "killed in call {number}"
            );
            let steps = emr
                .client()
                .list_steps()
                .cluster_id(id)
                .send()
                .await
                .unwrap();
            assert_eq!(
                steps.steps().len(),
                after.matches("args:").count(),
                "killed in call {number}"
            );
        });
        let journal = emr.journal();
        let writes: Vec<_> = journal
            .calls()
            .filter(|(_, call)| call.is_write())
            .map(|(_, call)| call.request.to_string())
            .collect();
        assert!(
            writes
                .iter()
                .all(|it| writes.iter().filter(|other| *other == it).count() == 1),
            "killed in call {number}: {writes:#?}"
        );
    }
}

const GROUPS: &str = include_str!("../../examples/groups.yaml");
const FLEETS: &str = include_str!("../../examples/fleets.yaml");

#[test]
fn a_creation_can_be_killed_at_any_call() {
    survives_being_killed_at_any_call(None, GROUPS);
}

#[test]
fn an_update_can_be_killed_at_any_call() {
    let changed = GROUPS
        .replace("m5.2xlarge", "r5.xlarge")
        .replace("instance_count: 2", "instance_count: 3");
    let changed = changed.replace(
        "tags: {team: data}",
        "  - {name: load, args: [sleep, 60]}\ntags: {owner: me}",
    );
    survives_being_killed_at_any_call(Some(GROUPS), &changed);
}

#[test]
fn a_replacement_can_be_killed_at_any_call() {
    survives_being_killed_at_any_call(Some(GROUPS), &GROUPS.replace("emr-7.2.0", "emr-7.3.0"));
}

#[test]
fn a_replacement_that_creates_first_can_be_killed_at_any_call() {
    survives_being_killed_at_any_call(Some(FLEETS), &FLEETS.replace("emr-7.2.0", "emr-7.3.0"));
}
