//! For each client check, one small client that is faulty or sound according to a flag.

use emr_sim_scenarios::{Fault, FaultKind, Operation, findings};
use emr_sim_simulator::{AccountId, Event, EventKind, Simulator};
use serde_json::{Value, json};

use crate::support::{Core, group, launch_request, manual, step};

#[track_caller]
fn trips_only_when_faulty(check: &str, client: impl Fn(&mut Core, bool)) {
    for (faulty, expected) in [(true, vec![check]), (false, vec![])] {
        let mut core = Core::new();
        client(&mut core, faulty);
        let found = findings(&core.0.journal(None));
        assert_eq!(
            found
                .iter()
                .map(|finding| finding.check)
                .collect::<Vec<_>>(),
            expected,
            "{found:#?}"
        );
    }
}

/// A cluster that is ready, and that will end by itself after a day.
fn launch(core: &mut Core) -> Value {
    let mut request = launch_request("etl");
    request["AutoTerminationPolicy"] = json!({"IdleTimeout": 86_400});
    let id = core.call("RunJobFlow", &request)["JobFlowId"].clone();
    core.advance(600);
    id
}

fn state(core: &mut Core, id: &Value) -> Value {
    core.call("DescribeCluster", &json!({"ClusterId": id}))["Cluster"]["Status"]["State"].clone()
}

fn end_from_outside(core: &mut Core) {
    core.0
        .add_event(AccountId::default(), Event::new(EventKind::Terminate))
        .unwrap();
    core.advance(600);
}

fn add_step(core: &mut Core, id: &Value, script: &str) -> Value {
    core.call(
        "AddJobFlowSteps",
        &json!({"JobFlowId": id, "Steps": [step(script, "CONTINUE")]}),
    )
}

#[test]
fn write_to_ended_cluster() {
    trips_only_when_faulty("write-to-ended-cluster", |core, faulty| {
        let id = launch(core);
        end_from_outside(core);
        if faulty || state(core, &id) == "WAITING" {
            add_step(core, &id, "true");
        }
    });
}

#[test]
fn left_running() {
    trips_only_when_faulty("left-running", |core, faulty| {
        let id = core.call("RunJobFlow", &launch_request("etl"))["JobFlowId"].clone();
        if !faulty {
            core.call("TerminateJobFlows", &json!({"JobFlowIds": [id]}));
        }
    });
}

#[test]
fn duplicate_after_lost_response() {
    trips_only_when_faulty("duplicate-after-lost-response", |core, faulty| {
        let id = launch(core);
        core.0
            .add_fault(
                AccountId::default(),
                Fault::once(Operation::AddJobFlowSteps, FaultKind::LoseResponse),
            )
            .unwrap();
        add_step(core, &id, "true");
        if faulty || core.list("ListSteps", json!({"ClusterId": id})).is_empty() {
            add_step(core, &id, "true");
        }
    });
}

fn lists_51_clusters(core: &mut Core, first_page_only: bool) {
    for _ in 0..51 {
        launch(core);
    }
    if first_page_only {
        core.call("ListClusters", &json!({}));
    } else {
        core.list("ListClusters", json!({}));
    }
}

#[test]
fn ignored_marker() {
    trips_only_when_faulty("ignored-marker", lists_51_clusters);
}

#[test]
fn group_not_running() {
    trips_only_when_faulty("group-not-running", |core, faulty| {
        let id = launch(core);
        core.call(
            "AddInstanceGroups",
            &json!({"JobFlowId": id, "InstanceGroups": [group("TASK", 1)]}),
        );
        let waiting = |group: &Value| group["Status"]["State"] != "RUNNING";
        while !faulty
            && core
                .list("ListInstanceGroups", json!({"ClusterId": id}))
                .iter()
                .any(waiting)
        {
            core.advance(30);
        }
    });
}

#[test]
fn unseen_failure() {
    trips_only_when_faulty("unseen-failure", |core, faulty| {
        let id = launch(core);
        let step = add_step(core, &id, "exit 1")["StepIds"][0].clone();
        core.advance(600);
        if !faulty {
            core.call("DescribeStep", &json!({"ClusterId": id, "StepId": step}));
        }
    });
}

#[test]
fn repeated_refusal() {
    trips_only_when_faulty("repeated-refusal", |core, faulty| {
        for _ in 0..if faulty { 3 } else { 1 } {
            core.call("RunJobFlow", &json!({"Name": "etl", "Instances": {}}));
        }
    });
}

#[test]
fn polled_after_end() {
    trips_only_when_faulty("polled-after-end", |core, faulty| {
        let id = launch(core);
        end_from_outside(core);
        let goals: &[&str] = if faulty {
            &["WAITING"]
        } else {
            &["WAITING", "TERMINATED"]
        };
        for _ in 0..20 {
            if goals.contains(&state(core, &id).as_str().unwrap()) {
                break;
            }
        }
    });
}

#[test]
fn a_full_journal_says_so_and_what_it_dropped_is_not_held_against_the_client() {
    // The client's launch is followed by a long stretch of other calls, and then by a blind write.
    let run = |journal_bytes: usize| {
        let mut config = manual();
        config.journal_bytes = journal_bytes;
        let mut core = Core(Simulator::new(config));
        let id = launch(&mut core);
        for _ in 0..1000 {
            core.call("ListStudios", &json!({}));
        }
        end_from_outside(&mut core);
        add_step(&mut core, &id, "true");
        core.0.journal(None)
    };

    let whole = run(64 << 20);
    assert_eq!(whole.dropped, 0);
    assert_eq!(findings(&whole)[0].check, "write-to-ended-cluster");

    // The cluster's end and the refusal are left, but a read of the cluster may have been dropped.
    let mut trimmed = run(20_000);
    assert!(trimmed.dropped > 500);
    assert_eq!(findings(&trimmed), []);

    // The count of dropped entries is all that keeps the check quiet.
    trimmed.dropped = 0;
    assert!(
        findings(&trimmed)[0]
            .message
            .ends_with("had not read it first")
    );
}
