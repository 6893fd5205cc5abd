//! The reconciler's promises, over generated specs and under interruption.

use std::{
    collections::BTreeSet,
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

use crate::support::{block_on, config_with, every_clock, manual, seeded};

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

#[derive(Clone, Copy, PartialEq)]
enum Layout {
    Groups,
    Fleets,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Core,
    Task,
}

fn nodes(layout: Layout, role: Role) -> BoxedStrategy<Value> {
    let instance_type = match role {
        Role::Core => rarely(json!("m5.xlarge"), json!("r5.xlarge")).boxed(),
        Role::Task => one_of(json!(["m5.xlarge", "r5.xlarge"])).boxed(),
    };
    let count = if role == Role::Core { 1..4u32 } else { 0..4 };
    if layout == Layout::Fleets {
        // A task fleet with no On-Demand capacity needs some Spot.
        let spot = if role == Role::Core { 0..3u32 } else { 1..3 };
        let fleet = |(instance_type, on_demand, spot)| {
            json!({
                "instance_type_configs": [{"instance_type": instance_type}],
                "target_on_demand_capacity": on_demand,
                "target_spot_capacity": spot,
            })
        };
        return (instance_type, count, spot).prop_map(fleet).boxed();
    }
    let group = |(instance_type, count, extra)| {
        let base = json!({"instance_type": instance_type, "instance_count": count});
        merged(&[base, extra])
    };
    let extra = select(group_extras(role));
    (instance_type, count, extra).prop_map(group).boxed()
}

fn group_extras(role: Role) -> Vec<Value> {
    let rule = json!({
        "name": "grow",
        "metric_name": "AppsPending",
        "comparison_operator": "GREATER_THAN",
        "threshold": 5,
        "scaling_adjustment": 1,
    });
    let mut extras = vec![
        json!({}),
        json!({"configurations": [{"classification": "yarn-site", "properties": {"a": 1}}]}),
        json!({"autoscaling_policy": {"min_capacity": 2, "max_capacity": 5, "rules": [rule]}}),
    ];
    if role == Role::Task {
        extras.push(json!({"bid_price": "0.30"}));
        extras.push(json!({"ebs_config": [{"size": 64, "type": "gp3"}]}));
    }
    extras
}

/// Returns a few of the settings that can change in place.
fn settings() -> impl Strategy<Value = Vec<Value>> {
    let all = vec![
        json!({"tags": {"team": "data", "cost": 0.30}}),
        json!({"step_concurrency_level": 3}),
        json!({"auto_termination_policy": {"idle_timeout": 86400}}),
        json!({"unhealthy_node_replacement": false}),
        json!({"steps": [{"name": "load", "args": ["sleep", 60]}]}),
        json!({"lifecycle": {"create_before_destroy": true}}),
    ];
    prop::sample::subsequence(all, 0..4)
}

fn spec(layout: Layout) -> impl Strategy<Value = Spec> {
    let task_names = match layout {
        Layout::Groups => vec!["a", "b", "c"],
        Layout::Fleets => vec!["a"],
    };
    let task_count = 0..=task_names.len().min(2);
    let tasks =
        prop::collection::btree_map(select(task_names), nodes(layout, Role::Task), task_count);
    let master = match layout {
        Layout::Groups => json!({"instance_type": "m5.xlarge"}),
        Layout::Fleets => json!({"instance_type_configs": [{"instance_type": "m5.xlarge"}]}),
    };
    let fixed_at_launch = rarely(
        json!({"log_uri": "s3://logs/etl"}),
        json!({"release_label": "emr-6.15.0"}),
    );
    let limits = (2..5u32)
        .prop_map(|least| json!({"minimum_capacity_units": least, "maximum_capacity_units": 20}));
    let managed_scaling = option::weighted(0.2, limits);

    let parts = (
        nodes(layout, Role::Core),
        tasks,
        settings(),
        fixed_at_launch,
        managed_scaling,
    );
    parts.prop_filter_map(
        "it has both kinds of scaling",
        move |(core, tasks, settings, fixed_at_launch, managed_scaling)| {
            let base = json!({
                "name": "etl",
                "release_label": "emr-7.2.0",
                "applications": ["spark", "Hadoop"],
                "service_role": "service",
                "instance_profile": "profile",
                "autoscaling_role": "scaling",
                "master": master,
                "core": core,
                "task": tasks,
                "managed_scaling_policy": managed_scaling,
            });
            let parts = [vec![base, fixed_at_launch], settings].concat();
            merged(&parts).to_string().parse().ok()
        },
    )
}

fn pair() -> impl Strategy<Value = (Spec, Spec)> {
    prop_oneof![
        6 => (spec(Layout::Groups), spec(Layout::Groups)),
        3 => (spec(Layout::Fleets), spec(Layout::Fleets)),
        1 => (spec(Layout::Groups), spec(Layout::Fleets)),
    ]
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
        .filter(|cluster| !ended.contains(cluster.status().unwrap().state().unwrap()))
        .map(|cluster| cluster.id.unwrap())
        .collect()
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn it_converges_from_any_spec_to_any_other((a, b) in pair(), clock in every_clock()) {
        let emr = TestEmr::with(config_with(clock), "us-east-1");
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
        let distinct: BTreeSet<&String> = writes.iter().collect();
        assert_eq!(
            distinct.len(),
            writes.len(),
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
