//! Two runs at once end with one cluster, and with one of each step and group.

use std::time::Duration;

use emr_sim_client::{Error, Spec};
use emr_sim_scenarios::{Clock, Fault, FaultKind, Operation, TestEmr};
use proptest::prelude::*;
use serde_json::json;

use super::{
    GROUPS,
    interleaving::{Process, interleave},
    runs::{
        IN_TURN, add_late_step, create, fatal_step, live_clusters, order, plan_and_apply, run,
        run_approved_late, running_nodes,
    },
    specs::{edited, pair},
    step_states,
};
use crate::support::{block_on, config_with, every_clock, manual, seeded};

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn two_runs_of_one_spec_both_succeed_with_one_cluster(
        (old, new) in pair(),
        has_cluster: bool,
        needs_steps_to_complete: bool,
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
        let run = || {
            Process::new(&emr, |client| plan_and_apply(client, &spec, needs_steps_to_complete))
        };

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
