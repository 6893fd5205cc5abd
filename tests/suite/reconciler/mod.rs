//! The reconciler's promises, over generated specs and under interruption.

mod commands;
mod defaults;
mod fleets;
mod imports;
mod interleaving;
mod races;
mod runs;
mod safety;
mod settings;
mod specs;
mod steps;

use std::{
    collections::BTreeSet,
    future::pending,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    task::{Context, Waker},
    time::Duration,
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
        types::{ActionOnFailure, ClusterState, HadoopJarStepConfig, StepConfig},
    },
};
use proptest::prelude::*;

use self::specs::pair;
use crate::support::{block_on, config_with, every_clock, manual, seeded};

/// A read can be stale for 10 s.
const PAST_STALE_READS: Duration = Duration::from_secs(11);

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

/// Adds steps as someone else would: `count` of one name, each of which runs for `seconds`.
/// Returns whether EMR took them.
async fn add_steps(emr: &TestEmr, cluster: &str, name: &str, seconds: u32, count: usize) -> bool {
    let jar = HadoopJarStepConfig::builder()
        .jar("job.jar")
        .args("sleep")
        .args(seconds.to_string());
    let step = StepConfig::builder()
        .name(name)
        .action_on_failure(ActionOnFailure::Continue)
        .hadoop_jar_step(jar.build());
    let call = emr.client().add_job_flow_steps().job_flow_id(cluster);
    let call = call.set_steps(Some(vec![step.build(); count]));
    call.send().await.is_ok()
}

/// Returns the state of each of a cluster's steps of one name, the oldest first.
async fn step_states(emr: &TestEmr, cluster: &str, name: &str) -> Vec<String> {
    let pages = emr
        .client()
        .list_steps()
        .cluster_id(cluster)
        .into_paginator();
    let steps = pages.items().send().try_collect().await.unwrap();
    let named = steps.iter().rev().filter(|step| step.name() == Some(name));
    named
        .map(|step| step.status().unwrap().state().unwrap().to_string())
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

const GROUPS: &str = include_str!("../../../examples/groups.yaml");
const FLEETS: &str = include_str!("../../../examples/fleets.yaml");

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
fn a_replacement_that_destroys_first_can_be_killed_at_any_call() {
    let newer = FLEETS.replace("emr-7.2.0", "emr-7.3.0");
    let newer = newer + "lifecycle: {create_before_destroy: false}";
    survives_being_killed_at_any_call(Some(FLEETS), &newer);
}
