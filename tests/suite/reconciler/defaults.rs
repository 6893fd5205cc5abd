//! With default settings the reconciler loses nothing, under mistakes, faults and two runs at once.

use std::time::Duration;

use emr_sim_client::{Reconciler, Spec};
use emr_sim_scenarios::{Fault, Operation, TestEmr, aws_sdk_emr::types::StepState};
use proptest::{option, prelude::*, sample::select};
use serde_json::{Value, json};

use super::{
    PAST_STALE_READS, add_steps,
    interleaving::interleave,
    runs::{
        add_late_step, create, fatal_step, live_clusters, order, plan_and_apply, run, running_nodes,
    },
    safety::{FAULTS, faults},
    specs::{edited, pair},
    step_states,
};
use crate::support::{block_on, manual, seeded};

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
    emr.advance(PAST_STALE_READS);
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
        emr.advance(PAST_STALE_READS);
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
}
