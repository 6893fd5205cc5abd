//! Runs of `apply` for a test to interleave, and reads of what they leave.

use std::time::Duration;

use emr_sim_client::{Error, Reconciled, Reconciler, Spec};
use emr_sim_scenarios::{
    TestEmr,
    aws_sdk_emr::{
        Client,
        types::{ClusterState, InstanceState},
    },
};
use proptest::prelude::*;
use serde_json::{Value, json};

use super::{add_steps, interleaving::Process};
use crate::support::block_on;

pub(super) const IN_TURN: [usize; 2] = [0, 1];

type Run<'a> = Process<'a, Result<Reconciled, Error>>;

/// Does as `emr-sim apply --yes` does.
pub(super) async fn plan_and_apply(
    client: Client,
    spec: &Spec,
    needs_steps_to_complete: bool,
) -> Result<Reconciled, Error> {
    let reconciler = Reconciler::new(&client).wait_for_steps(needs_steps_to_complete);
    let plan = reconciler.plan(spec).await?;
    plan.check()?;
    reconciler.apply_approved(spec, &plan).await
}

pub(super) fn run<'a>(emr: &TestEmr, spec: &'a Spec) -> Run<'a> {
    Process::new(emr, |client| plan_and_apply(client, spec, false))
}

/// Plans now, and has that plan approved a minute later.
pub(super) fn run_approved_late<'a>(emr: &TestEmr, spec: &'a Spec) -> Run<'a> {
    let plan = block_on(Reconciler::new(emr.client()).plan(spec)).unwrap();
    let process = Process::new(emr, |client| async move {
        Reconciler::new(&client).apply_approved(spec, &plan).await
    });
    process.started_after(Duration::from_secs(60))
}

pub(super) fn create(emr: &TestEmr, spec: &Spec) -> String {
    let outcome = block_on(Reconciler::new(emr.client()).apply(spec));
    outcome.unwrap().cluster_id.unwrap()
}

pub(super) fn live_clusters(emr: &TestEmr) -> Vec<String> {
    use ClusterState::*;
    let states = vec![Starting, Bootstrapping, Running, Waiting];
    let list = emr
        .client()
        .list_clusters()
        .set_cluster_states(Some(states));
    let clusters = block_on(list.send()).unwrap().clusters.unwrap();
    clusters
        .into_iter()
        .map(|cluster| cluster.id.unwrap())
        .collect()
}

pub(super) fn running_nodes(emr: &TestEmr, cluster: &str) -> Vec<String> {
    let list = emr.client().list_instances().cluster_id(cluster);
    let list = list.instance_states(InstanceState::Running);
    let nodes = block_on(list.send()).unwrap().instances.unwrap();
    nodes.into_iter().map(|node| node.id.unwrap()).collect()
}

/// An edit that gives a spec a step which fails, and so ends its cluster.
pub(super) fn fatal_step() -> Value {
    let step =
        json!({"name": "smoke", "args": ["false"], "action_on_failure": "TERMINATE_CLUSTER"});
    json!({"steps": [step], "step_concurrency_level": 1})
}

pub(super) fn order() -> impl Strategy<Value = Vec<usize>> {
    prop_oneof![
        Just(IN_TURN.to_vec()),
        prop::collection::vec(0..6usize, 8..30)
    ]
}

/// Someone gives the old cluster a step, two minutes after the runs have begun. A fault may stop that.
pub(super) fn add_late_step<'a>(emr: &'a TestEmr, cluster: &'a str, seconds: u32) -> Run<'a> {
    let process = Process::new(emr, |_| async move {
        add_steps(emr, cluster, "late", seconds, 1).await;
        Err(Error::Forbidden(
            "this is no run of the reconciler".to_owned(),
        ))
    });
    process.started_after(Duration::from_secs(120))
}
