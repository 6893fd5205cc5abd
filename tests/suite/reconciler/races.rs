//! With default settings the reconciler is safe: under mistakes, faults, and two runs at once.

use std::time::Duration;

use emr_sim_client::{Error, Outcome, Reconciler, Spec};
use emr_sim_scenarios::{
    Clock, Fault, FaultKind, Operation, TestEmr,
    aws_sdk_emr::{
        Client,
        types::{ClusterState, InstanceState, StepState},
    },
};
use proptest::{option, prelude::*, sample::select};
use serde_json::{Value, json};

use super::{
    GROUPS, add_steps,
    interleaving::{Process, interleave},
    safety::{FAULTS, faults},
    specs::{edited, pair},
    step_states,
};
use crate::support::{block_on, config_with, every_clock, manual, seeded};

/// A read can be stale for 10 s.
const SETTLING: Duration = Duration::from_secs(11);

const IN_TURN: [usize; 2] = [0, 1];

type Run<'a> = Process<'a, Result<Outcome, Error>>;

/// Does as `emr-sim apply --yes` does.
async fn plan_and_apply(
    client: Client,
    spec: &Spec,
    waits_for_steps: bool,
) -> Result<Outcome, Error> {
    let reconciler = Reconciler::new(&client).wait_for_steps(waits_for_steps);
    let plan = reconciler.plan(spec).await?;
    plan.check()?;
    reconciler.apply_approved(spec, &plan).await
}

fn run<'a>(emr: &TestEmr, spec: &'a Spec) -> Run<'a> {
    Process::new(emr, |client| plan_and_apply(client, spec, false))
}

/// Plans now, and has that plan approved a minute later.
fn run_approved_late<'a>(emr: &TestEmr, spec: &'a Spec) -> Run<'a> {
    let plan = block_on(Reconciler::new(emr.client()).plan(spec)).unwrap();
    let process = Process::new(emr, |client| async move {
        Reconciler::new(&client).apply_approved(spec, &plan).await
    });
    process.started_after(Duration::from_secs(60))
}

fn create(emr: &TestEmr, spec: &Spec) -> String {
    let outcome = block_on(Reconciler::new(emr.client()).apply(spec));
    outcome.unwrap().cluster_id.unwrap()
}

fn live_clusters(emr: &TestEmr) -> Vec<String> {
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

fn running_nodes(emr: &TestEmr, cluster: &str) -> Vec<String> {
    let list = emr.client().list_instances().cluster_id(cluster);
    let list = list.instance_states(InstanceState::Running);
    let nodes = block_on(list.send()).unwrap().instances.unwrap();
    nodes.into_iter().map(|node| node.id.unwrap()).collect()
}

/// Returns the ids of the steps of some clusters that are in some states.
fn steps_in(emr: &TestEmr, clusters: &[String], states: &[StepState]) -> Vec<String> {
    let mut ids = Vec::new();
    for cluster in clusters {
        let list = emr.client().list_steps().cluster_id(cluster);
        let list = list.set_step_states(Some(states.to_vec()));
        let steps = block_on(list.send()).unwrap().steps.unwrap();
        ids.extend(steps.into_iter().map(|step| step.id.unwrap()));
    }
    ids
}

fn has_ended_by_itself(emr: &TestEmr, cluster: &str) -> bool {
    let described = block_on(emr.client().describe_cluster().cluster_id(cluster).send());
    let status = described.unwrap().cluster.unwrap().status.unwrap();
    let code = status.state_change_reason.and_then(|reason| reason.code);
    code.is_some_and(|code| code.as_str() != "USER_REQUEST")
}

/// Calls `action`, and asserts that it cancels none of the steps that were there before.
fn without_cancelling<T>(emr: &TestEmr, action: impl FnOnce() -> T) -> T {
    let mut clusters = live_clusters(emr);
    let active = steps_in(emr, &clusters, &[StepState::Pending, StepState::Running]);
    let result = action();
    emr.calm();
    emr.advance(SETTLING);
    // A killed run can leave a launch that is bound to fail. It is EMR that cancels those steps.
    clusters.retain(|cluster| !has_ended_by_itself(emr, cluster));
    let states = [
        StepState::CancelPending,
        StepState::Cancelled,
        StepState::Interrupted,
    ];
    for id in steps_in(emr, &clusters, &states) {
        assert!(!active.contains(&id), "{id}\n{}", emr.last_calls());
    }
    result
}

/// An account in which each of [`mistakes`] is one.
fn account() -> TestEmr {
    let world = json!({
        "exists": {
            "roles": ["service", "scaling"],
            "instance_profiles": ["profile"],
            "key_pairs": ["one", "two"],
            "subnets": [],
            "s3_objects": [],
        },
        "no_capacity": ["c5.xlarge"],
        "spot_prices": {"c5.2xlarge": 9},
        "quotas": {"vcpus": 1000},
    });
    let config = manual().with_world(serde_json::from_value(world).unwrap());
    TestEmr::with(config, "us-east-1")
}

/// An edit that gives a spec a step which fails, and so ends its cluster.
fn fatal_step() -> Value {
    let step =
        json!({"name": "smoke", "args": ["false"], "action_on_failure": "TERMINATE_CLUSTER"});
    json!({"steps": [step], "step_concurrency_level": 1})
}

/// Edits with which a replacement cannot succeed, by how they come to light.
fn mistakes() -> Vec<Value> {
    let groups = |core: Value, task: Value| {
        let master = json!({"instance_type": "m5.xlarge"});
        json!({"master": master, "core": core, "task": task, "managed_scaling_policy": null})
    };
    let sound = json!({"instance_type": "m5.xlarge"});
    let outbid = json!({"instance_type": "c5.2xlarge", "bid_price": "0.01"});
    let policy = json!({"min_capacity": 1, "max_capacity": 2});
    let scaled = json!({"instance_type": "m5.xlarge", "autoscaling_policy": policy});
    let mut unscalable = groups(scaled, json!({}));
    unscalable["autoscaling_role"] = json!("scalng");
    // The steps of a cluster that never starts are pending for ever, and no later run may end it.
    let mut never_starts = groups(outbid.clone(), json!({}));
    never_starts["steps"] = json!([]);
    // Only on a new cluster is the step a mistake. Added in place, it ends the cluster as it is told to.
    let mut ends_itself = fatal_step();
    ends_itself["log_uri"] = json!("s3://logs/smoke");
    vec![
        // A read shows it.
        json!({"release_label": "emr-7.20.0"}),
        json!({"applications": ["Sparc"]}),
        json!({"security_configuration": "missing"}),
        // EMR refuses the launch.
        json!({"instance_profile": "profle"}),
        json!({"applications": ["Presto", "Trino"]}),
        json!({"configurations": [{"classification": "spark-default"}]}),
        json!({"ebs_root_volume_iops": 16000}),
        // The cluster ends before it is up.
        json!({"service_role": "servce"}),
        json!({"key_name": "onr"}),
        json!({"subnet_id": "subnet-0000000000000000b"}),
        json!({"bootstrap_actions": [{"name": "setup", "path": "s3://code/setp.sh"}]}),
        groups(json!({"instance_type": "c5.xlarge"}), json!({})),
        groups(
            json!({"instance_type": "m5.xlarge", "instance_count": 300}),
            json!({}),
        ),
        // It is never ready.
        never_starts,
        groups(sound, json!({"cheap": outbid})),
        // It comes up, and then fails.
        unscalable,
        ends_itself,
    ]
}

/// One of two people who replace the cluster.
#[derive(Debug, Clone)]
struct Deployer {
    key_name: &'static str,
    mistake: Option<Value>,
    delay_in_seconds: u64,
    killed_after_turns: Option<usize>,
}

impl Deployer {
    fn sound_spec(&self, base: &Spec) -> Spec {
        edited(base, json!({"key_name": self.key_name}))
    }

    fn spec(&self, base: &Spec) -> Spec {
        let mistake = self.mistake.clone().unwrap_or(json!({}));
        edited(&self.sound_spec(base), mistake)
    }
}

/// The two mostly have the same spec, and start at the same time.
fn deployers() -> impl Strategy<Value = [Deployer; 2]> {
    let deployer = || {
        let parts = (
            select(&["one", "two"][..]),
            option::weighted(0.5, select(mistakes())),
            prop_oneof![4 => Just(0), 1 => 0..600u64],
            option::weighted(0.25, 0..120usize),
        );
        parts.prop_map(
            |(key_name, mistake, delay_in_seconds, killed_after_turns)| Deployer {
                key_name,
                mistake,
                delay_in_seconds,
                killed_after_turns,
            },
        )
    };
    (deployer(), deployer(), prop::bool::weighted(0.6)).prop_map(|(first, mut second, agree)| {
        if agree {
            second.key_name = first.key_name;
            second.mistake.clone_from(&first.mistake);
        }
        [first, second]
    })
}

fn order() -> impl Strategy<Value = Vec<usize>> {
    prop_oneof![
        Just(IN_TURN.to_vec()),
        prop::collection::vec(0..6usize, 8..30)
    ]
}

/// The length of a step that ends well before the timeout, or long after it.
fn step_seconds() -> impl Strategy<Value = Option<u32>> {
    prop_oneof![4 => Just(None), 3 => Just(Some(600)), 1 => Just(Some(36_000))]
}

/// Faults that hit any call, and faults that hit the writes of a replacement.
fn all_faults() -> impl Strategy<Value = Vec<Fault>> {
    let operation = select(&[Operation::RunJobFlow, Operation::TerminateJobFlows][..]);
    let on_write = option::of((operation, select(&FAULTS[..4])));
    (faults(&FAULTS), 1..6u32, on_write).prop_map(|(mut faults, spread, on_write)| {
        for fault in &mut faults {
            fault.after *= spread;
        }
        faults.extend(on_write.map(|(operation, kind)| Fault::once(operation, kind)));
        faults
    })
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn with_default_settings_nothing_is_lost_and_one_cluster_is_left(
        (old, new) in pair(),
        deployers in deployers(),
        earlier_step in step_seconds(),
        late_step in step_seconds(),
        faults in all_faults(),
        order in order(),
    ) {
        let new = edited(&new, json!({"lifecycle": {}}));
        let specs = deployers.each_ref().map(|deployer| deployer.spec(&new));
        let emr = account();
        // Under a scaler, nodes come and go whatever the reconciler does.
        let old = create(&emr, &edited(&old, json!({"managed_scaling_policy": null})));
        if let Some(seconds) = earlier_step {
            assert!(block_on(add_steps(&emr, &old, "earlier", seconds, 1)));
        }
        emr.advance(SETTLING);
        let nodes = running_nodes(&emr, &old);

        let results = without_cancelling(&emr, || {
            faults.into_iter().for_each(|fault| emr.fault(fault));
            let mut processes = Vec::new();
            for (deployer, spec) in deployers.iter().zip(&specs) {
                let delay = Duration::from_secs(deployer.delay_in_seconds);
                let process = run(&emr, spec).started_after(delay);
                processes.push(process.killed_after(deployer.killed_after_turns));
            }
            processes.extend(late_step.map(|seconds| add_late_step(&emr, &old, seconds)));
            interleave(&emr, processes, &order)
        });

        let live = live_clusters(&emr);
        prop_assert!(!live.is_empty(), "{:?}", results);
        let has_succeeded = |result: &Option<Result<_, _>>| matches!(result, Some(Ok(_)));
        let is_doomed = deployers.iter().all(|deployer| deployer.mistake.is_some());
        if is_doomed {
            prop_assert!(!results[..2].iter().any(has_succeeded), "{:?}", results);
        }
        if is_doomed || live.contains(&old) {
            prop_assert_eq!(running_nodes(&emr, &old), nodes, "{:?}", results);
        }
        if results[..2].iter().all(has_succeeded) {
            prop_assert_eq!(live.len(), 1, "{:?}", results);
        }
        let late = block_on(step_states(&emr, &old, "late"));
        prop_assert!(!late.iter().any(|state| state.starts_with("CANCEL")), "{:?}", results);

        // A plan with a problem changes nothing, so its mistake is mended first.
        let plan = block_on(Reconciler::new(emr.client()).plan(&specs[0])).unwrap();
        let mended = deployers[0].sound_spec(&new);
        let spec = if plan.check().is_ok() { &specs[0] } else { &mended };
        let last = without_cancelling(&emr, || {
            block_on(plan_and_apply(emr.client().clone(), spec, false))
        });
        prop_assert_eq!(live_clusters(&emr).len(), 1, "{:?}, and then {:?}", results, last);
    }

    #[test]
    fn two_runs_of_one_spec_both_succeed_with_one_cluster(
        (old, new) in pair(),
        has_cluster: bool,
        waits_for_steps: bool,
        reads_are_stale: bool,
        clock in every_clock(),
        order in order(),
    ) {
        let emr = TestEmr::with(config_with(clock), "us-east-1");
        if has_cluster {
            create(&emr, &old);
            emr.advance(Duration::from_secs(600));
        }
        if reads_are_stale {
            emr.fault("{operation: ListClusters, fault: stale-read}".parse().unwrap());
        }
        let spec = edited(&new, json!({"key_name": "new", "termination_protection": !has_cluster}));
        let run = || Process::new(&emr, |client| plan_and_apply(client, &spec, waits_for_steps));

        let results = interleave(&emr, vec![run(), run()], &order);

        emr.calm();
        let live = live_clusters(&emr);
        prop_assert_eq!(live.len(), 1, "{:?}", results);
        let results = Vec::from_iter(results.into_iter().flatten());
        // Under these, a run can bring its cluster up and change it before the other's launch shows.
        if matches!(clock, Clock::Auto | Clock::Instant) {
            prop_assert!(results.iter().any(Result::is_ok), "{:?}", results);
        } else {
            for result in results {
                prop_assert_eq!(result.unwrap().cluster_id, live.first().cloned());
            }
        }
    }
}

/// Someone gives the old cluster a step, two minutes after the runs have begun. A fault may stop that.
fn add_late_step<'a>(emr: &'a TestEmr, cluster: &'a str, seconds: u32) -> Run<'a> {
    let process = Process::new(emr, |_| async move {
        add_steps(emr, cluster, "late", seconds, 1).await;
        Err(Error::Forbidden(
            "this is no run of the reconciler".to_owned(),
        ))
    });
    process.started_after(Duration::from_secs(120))
}

fn groups() -> Spec {
    GROUPS.parse().unwrap()
}

#[test]
fn the_loser_of_a_race_ends_before_it_runs_a_step() {
    let emr = TestEmr::with(manual(), "us-east-1");
    let spec = groups();

    interleave(&emr, vec![run(&emr, &spec), run(&emr, &spec)], &IN_TURN);

    emr.advance(Duration::from_secs(600));
    let mut states = Vec::new();
    for launch in emr.calls(Operation::RunJobFlow) {
        let cluster = launch.response["JobFlowId"].as_str().unwrap();
        states.extend(block_on(step_states(&emr, cluster, "warm up")));
    }
    states.sort();
    assert_eq!(states, ["CANCELLED", "COMPLETED"]);
}

#[test]
fn a_run_whose_spec_loses_a_race_says_so_and_leaves_the_winner_alone() {
    let emr = TestEmr::with(manual(), "us-east-1");
    let specs = ["one", "two"].map(|key| edited(&groups(), json!({"key_name": key})));

    let results = interleave(
        &emr,
        specs.iter().map(|spec| run(&emr, spec)).collect(),
        &IN_TURN,
    );

    let (won, lost): (Vec<_>, Vec<_>) = results.into_iter().flatten().partition(Result::is_ok);
    let winner = won[0].clone().unwrap().cluster_id.unwrap();
    assert_eq!(
        lost,
        [Err(Error::NotApproved(format!("terminate {winner}")))]
    );
    assert_eq!(live_clusters(&emr), [winner]);
}

#[test]
fn a_step_that_only_one_of_two_runs_has_cannot_leave_them_with_no_cluster() {
    let sound = edited(&groups(), json!({"key_name": "new", "steps": []}));
    let fatal = edited(&sound, fatal_step());
    for (specs, old_stays) in [([&sound, &fatal], false), ([&fatal, &sound], true)] {
        let emr = TestEmr::with(manual(), "us-east-1");
        let old = create(&emr, &groups());
        emr.advance(Duration::from_secs(600));

        let processes = vec![run(&emr, specs[0]), run_approved_late(&emr, specs[1])];
        let results = interleave(&emr, processes, &IN_TURN);

        emr.advance(Duration::from_secs(3600));
        let live = live_clusters(&emr);
        assert_eq!(live.len(), 1, "{results:?}");
        assert_eq!(live[0] == old, old_stays, "{results:?}");
    }
}

#[test]
fn a_run_with_a_mistake_does_not_end_the_launch_of_another() {
    let sound = edited(&groups(), json!({"key_name": "one"}));
    let unfit = edited(&sound, json!({"key_name": "two"}));
    let failing = edited(
        &sound,
        json!({"steps": [{"name": "smoke", "args": ["false"]}]}),
    );
    for spec in [&unfit, &failing] {
        let emr = TestEmr::with(manual(), "us-east-1");
        create(&emr, &groups());
        emr.advance(Duration::from_secs(600));
        // The first run cannot tell whether the cluster that appears is its own.
        emr.fault(Fault::once(Operation::RunJobFlow, FaultKind::InternalError));
        let mistaken = Process::new(&emr, |client| plan_and_apply(client, spec, true));
        // This one is killed once it has launched, so its cluster is still beside the old one.
        let other = run(&emr, &sound).started_after(Duration::from_secs(1));
        let other = other.killed_after(Some(50));

        let results = interleave(&emr, vec![mistaken, other], &IN_TURN);

        assert!(matches!(results[..], [Some(Err(_)), None]), "{results:?}");
        assert_eq!(emr.calls(Operation::RunJobFlow).len(), 3);
        assert_eq!(emr.calls(Operation::TerminateJobFlows).len(), 0);
    }
}

#[test]
fn a_run_that_finds_its_cluster_starting_goes_on_with_it() {
    let emr = TestEmr::with(manual(), "us-east-1");
    // A group with no nodes is added after the launch.
    let empty = json!({"instance_type": "m5.xlarge", "instance_count": 0});
    let spec = edited(&groups(), json!({"task": {"spare": empty}}));

    let processes = vec![run(&emr, &spec), run_approved_late(&emr, &spec)];
    let results = interleave(&emr, processes, &IN_TURN);

    assert_eq!(emr.calls(Operation::RunJobFlow).len(), 1);
    for result in results {
        assert_eq!(
            result.unwrap().unwrap().cluster_id,
            live_clusters(&emr).pop()
        );
    }
}

#[test]
fn two_runs_that_add_the_same_step_and_group_end_with_one_of_each() {
    let emr = TestEmr::with(manual(), "us-east-1");
    let cluster = create(&emr, &edited(&groups(), json!({"steps": [], "task": {}})));
    let nodes = running_nodes(&emr, &cluster).len();
    let spec = groups();
    let run = || Process::new(&emr, |client| plan_and_apply(client, &spec, true));

    let results = interleave(&emr, vec![run(), run()], &IN_TURN);

    assert!(results.iter().flatten().all(Result::is_ok), "{results:?}");
    assert_eq!(emr.calls(Operation::AddInstanceGroups).len(), 2);
    assert_eq!(running_nodes(&emr, &cluster).len(), nodes + 2);
    let states = block_on(step_states(&emr, &cluster, "warm up"));
    assert_eq!(states, ["COMPLETED", "CANCELLED"]);
}

#[test]
fn a_step_that_arrives_during_the_launch_is_waited_for() {
    for (seconds, state, takes_over) in [(1800, "COMPLETED", true), (36_000, "RUNNING", false)] {
        let emr = TestEmr::with(manual(), "us-east-1");
        let old = create(&emr, &groups());
        let newer = edited(&groups(), json!({"key_name": "new"}));
        let processes = vec![run(&emr, &newer), add_late_step(&emr, &old, seconds)];

        let result = interleave(&emr, processes, &IN_TURN).remove(0).unwrap();

        assert_eq!(emr.calls(Operation::RunJobFlow).len(), 2);
        assert_eq!(result.is_ok(), takes_over, "{result:?}");
        assert_eq!(block_on(step_states(&emr, &old, "late")), [state]);
        let live = live_clusters(&emr);
        assert_eq!((live.len(), live[0] != old), (1, takes_over));
    }
}
