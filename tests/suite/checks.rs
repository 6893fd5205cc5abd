//! For each client check, one small client that is faulty or sound according to a flag.

use emr_sim_scenarios::{Fault, FaultKind, Finding, Operation};
use emr_sim_simulator::{Event, EventKind};
use serde_json::{Value, json};

use crate::support::{Core, Served, group, launch_request, manual, step};

/// Returns a simulator that checks every call, and keeps none in its journal.
fn with_no_journal() -> Core {
    Core::with(manual().with_journal_bytes(0))
}

fn ids(findings: &[Finding]) -> Vec<&str> {
    findings.iter().map(|finding| finding.check).collect()
}

#[track_caller]
fn trips_only_when_faulty(check: &str, client: impl Fn(&mut Core, bool)) {
    for (faulty, expected) in [(true, vec![check]), (false, vec![])] {
        let mut core = Core::new();
        client(&mut core, faulty);
        let found = core.findings();
        assert_eq!(ids(&found), expected, "{found:#?}");

        let mut forgetful = with_no_journal();
        client(&mut forgetful, faulty);
        assert_eq!(forgetful.findings(), found);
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
    core.add_event(Event::new(EventKind::Terminate)).unwrap();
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
        core.add_fault(Fault::once(
            Operation::AddJobFlowSteps,
            FaultKind::LoseResponse,
        ))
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
fn a_search_that_stops_at_its_match_ignores_no_marker() {
    trips_only_when_faulty("ignored-marker", |core, faulty| {
        let world = serde_json::from_value(json!({"clusters": [{"count": 51}]}));
        core.set_world(world.unwrap()).unwrap();
        let page = core.call("ListClusters", &json!({}));
        let wanted = if faulty { 0..50 } else { 7..8 };
        for index in wanted {
            state(core, &page["Clusters"][index]["Id"]);
        }
    });
}

#[test]
fn a_client_that_ends_the_twin_has_made_no_duplicate() {
    trips_only_when_faulty("duplicate-after-lost-response", |core, faulty| {
        core.add_fault(Fault::once(Operation::RunJobFlow, FaultKind::LoseResponse))
            .unwrap();
        launch(core);
        let known = launch(core);
        let twin = if faulty {
            known
        } else {
            core.list("ListClusters", json!({}))[1]["Id"].clone()
        };
        core.call("TerminateJobFlows", &json!({"JobFlowIds": [twin]}));
    });
}

#[test]
fn steps_that_end_before_a_group_has_run_need_a_look_at_it() {
    trips_only_when_faulty("group-not-running", |core, faulty| {
        let id = launch(core);
        let request = json!({"JobFlowId": id, "InstanceGroups": [group("TASK", 1)]});
        core.call("AddInstanceGroups", &request);
        if !faulty {
            core.list("ListInstanceGroups", json!({"ClusterId": id}));
        }
        add_step(core, &id, "true");
        core.advance(90);
        core.call("TerminateJobFlows", &json!({"JobFlowIds": [id]}));
        core.advance(600);
    });
}

#[test]
fn a_second_run_repeats_no_refusal_of_the_first() {
    trips_only_when_faulty("repeated-refusal", |core, faulty| {
        for _ in 0..3 {
            core.call("RunJobFlow", &json!({"Name": "etl", "Instances": {}}));
            if !faulty {
                core.0.reader().note_second_run();
            }
        }
    });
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
fn three_masters_keep_a_cluster_alive_whatever_was_asked() {
    trips_only_when_faulty("left-running", |core, faulty| {
        let masters = if faulty { 3 } else { 1 };
        let mut request = launch_request("etl");
        request["Instances"] = json!({
            "InstanceGroups": [group("MASTER", masters), group("CORE", 4)],
            "Ec2SubnetId": "subnet-0a1b2c3d",
        });
        core.call("RunJobFlow", &request);
    });
}

#[test]
fn steps_completed_with_errors_is_unseen_unless_the_client_fails() {
    let mut core = with_no_journal();
    let mut request = launch_request("etl");
    request["Instances"]["KeepJobFlowAliveWhenNoSteps"] = false.into();
    request["Steps"] = json!([step("exit 1", "CONTINUE")]);
    let id = core.call("RunJobFlow", &request)["JobFlowId"].clone();
    core.advance(3600);

    assert_eq!(state(&mut core, &id), "TERMINATED");
    assert_eq!(ids(&core.findings()), ["unseen-failure"]);

    core.0.reader().note_client_failure();
    assert_eq!(core.findings(), []);
}

#[test]
fn a_failure_is_seen_by_a_client_that_has_its_event_and_then_acts() {
    let server = Served::new(&["--clock=manual"]);
    let mut request = launch_request("etl");
    request["AutoTerminationPolicy"] = json!({"IdleTimeout": 86_400});
    request["Steps"] = json!([step("exit 1", "CONTINUE")]);
    let id = server.call("RunJobFlow", &request)["JobFlowId"].clone();
    let act = || {
        server.call(
            "AddTags",
            &json!({"ResourceId": id, "Tags": [{"Key": "a"}]}),
        )
    };
    let found = || server.control("GET /_sim/findings", "").1;

    server.control("GET /_sim/eventbridge", "");
    server.control("POST /_sim/advance", "by: 1h");
    act();
    assert_eq!(found()[0]["check"], "unseen-failure");

    server.control("GET /_sim/eventbridge", "");
    assert_eq!(found()[0]["check"], "unseen-failure");

    act();
    assert_eq!(found(), json!([]));
}

#[test]
fn a_server_finds_a_mistake_that_its_journal_has_dropped_until_the_account_is_reset() {
    let server = Served::new(&["--clock=manual"]);
    server.call("RunJobFlow", &launch_request("etl"));
    let large = json!({"Ignored": "x".repeat(5_000_000)});
    for _ in 0..2 {
        server
            .call_as("222222222222", "ListClusters", &large)
            .unwrap();
    }

    let own = "?account=123456789012";
    assert_eq!(
        server.control(&format!("GET /_sim/journal{own}"), "").1["entries"],
        json!([])
    );
    let found = server.control(&format!("GET /_sim/findings{own}"), "").1;
    assert_eq!(found[0]["check"], "left-running");

    server.control(&format!("POST /_sim/reset{own}"), "");
    server.call("RunJobFlow", &json!({}));
    assert_eq!(server.control("GET /_sim/findings", "").1, json!([]));
}

#[test]
fn a_real_step_that_nobody_waits_for_is_not_checked() {
    let server = Served::new(&["--clock=manual", "--run-steps"]);
    let mut request = launch_request("etl");
    request["Instances"]["KeepJobFlowAliveWhenNoSteps"] = false.into();
    request["Steps"] = json!([step("exit 0", "CONTINUE")]);
    request["Steps"][0]["HadoopJarStep"]["Jar"] = "command-runner.jar".into();
    server.call("RunJobFlow", &request);

    assert_eq!(
        server.control("GET /_sim/findings", "").1[0]["check"],
        "not-checked"
    );
}
