//! A spec's step runs once on a cluster, however many steps and tags there are.

use std::time::Duration;

use emr_sim_client::{Error, OWNER_TAG, Reconciler, Spec};
use emr_sim_scenarios::{Operation, TestEmr, aws_sdk_emr::types::Tag};
use serde_json::{Map, Value, json};

use super::{add_steps, alive, commands::SPEC, specs::edited, step_states};
use crate::support::{block_on, items, manual};

const RECORD: &str = "emr-sim:steps";

fn account() -> TestEmr {
    let quick_steps = "timings: {step: 1s}".parse().unwrap();
    TestEmr::with(manual().with_world(quick_steps), "us-east-1")
}

fn spec_with(steps: &[&str], edit: Value) -> Spec {
    let steps = Vec::from_iter(steps.iter().map(|name| json!({"name": name})));
    let spec = edited(&SPEC.parse().unwrap(), json!({"steps": steps}));
    edited(&spec, edit)
}

fn spec(steps: &[&str]) -> Spec {
    spec_with(steps, json!({}))
}

fn apply(emr: &TestEmr, spec: &Spec) -> Result<String, Error> {
    let reconciler = Reconciler::new(emr.client()).timeout(Duration::from_secs(86_400));
    let outcome = block_on(reconciler.wait_for_steps(true).apply(spec))?;
    Ok(outcome.cluster_id.unwrap())
}

/// Lets a week pass, and runs so many other steps that EMR drops the earlier ones.
fn bury_steps(emr: &TestEmr, cluster: &str) {
    emr.advance(Duration::from_secs(8 * 86_400));
    for _ in 0..11 {
        assert!(block_on(add_steps(emr, cluster, "hourly", 1, 100)));
        emr.advance(Duration::from_secs(3600));
    }
}

/// Returns the names of the steps that the reconciler has sent, request by request.
fn requests(emr: &TestEmr) -> Vec<Vec<String>> {
    let mut requests = Vec::new();
    for (_, call) in emr.journal().calls() {
        if let Some(steps) = call.request["Steps"].as_array()
            && steps[0]["Name"] != "hourly"
        {
            let names = steps.iter().map(|step| step["Name"].as_str().unwrap());
            requests.push(names.map(str::to_owned).collect());
        }
    }
    requests
}

fn tags(count: usize) -> Value {
    let tags = (0..count).map(|number| (format!("tag{number}"), json!("x")));
    Map::from_iter(tags).into()
}

/// Makes a cluster look as if it had been launched before there was a record of steps.
fn remove_record(emr: &TestEmr, cluster: &str) {
    let remove = emr.client().remove_tags().resource_id(cluster);
    block_on(remove.tag_keys(RECORD).send()).unwrap();
}

#[test]
fn a_step_that_emr_has_dropped_does_not_run_again_and_a_new_one_does() {
    let emr = account();
    let cluster = apply(&emr, &spec(&["init"])).unwrap();
    apply(&emr, &spec(&["init", "later"])).unwrap();
    apply(&emr, &spec(&["later"])).unwrap();
    bury_steps(&emr, &cluster);
    assert_eq!(block_on(step_states(&emr, &cluster, "init")), [""; 0]);

    apply(&emr, &spec(&["init", "later"])).unwrap();
    apply(&emr, &spec(&["new", "later", "init", "init"])).unwrap();

    assert_eq!(
        requests(&emr),
        [&["init"][..], &["later"], &["new", "init"]]
    );
}

#[test]
fn the_first_step_of_a_busy_cluster_runs_whether_it_was_launched_or_taken_over() {
    for is_taken_over in [false, true] {
        let emr = account();
        let cluster = apply(&emr, &spec(&[])).unwrap();
        bury_steps(&emr, &cluster);
        if is_taken_over {
            let remove = emr.client().remove_tags().resource_id(&cluster);
            block_on(remove.tag_keys(RECORD).tag_keys(OWNER_TAG).send()).unwrap();
            apply(&emr, &spec_with(&[], json!({"cluster_id": cluster}))).unwrap();
        }

        apply(&emr, &spec(&["first"])).unwrap();

        assert_eq!(requests(&emr), [["first"]]);
    }
}

#[test]
fn a_cluster_with_no_record_gets_one_and_that_is_no_drift() {
    let emr = account();
    let spec = spec(&["init"]);
    let cluster = apply(&emr, &spec).unwrap();
    remove_record(&emr, &cluster);

    let plan = block_on(Reconciler::new(emr.client()).plan(&spec)).unwrap();
    assert!(
        plan.is_empty() && plan.to_string().contains(RECORD),
        "{plan}"
    );
    apply(&emr, &spec).unwrap();
    bury_steps(&emr, &cluster);
    apply(&emr, &spec).unwrap();

    assert_eq!(requests(&emr), [["init"]]);
}

#[test]
fn with_no_record_a_step_that_may_have_been_dropped_stops_the_run() {
    let emr = account();
    let cluster = apply(&emr, &spec(&["init"])).unwrap();
    remove_record(&emr, &cluster);
    bury_steps(&emr, &cluster);

    let error = apply(&emr, &spec(&["init", "new"]))
        .unwrap_err()
        .to_string();
    assert!(
        error.contains(r#"["init", "new"] may have run already"#),
        "{error}"
    );

    // This is what the message says to do.
    let empty = Tag::builder().key(RECORD);
    let tag = emr.client().add_tags().resource_id(&cluster);
    block_on(tag.tags(empty.build()).send()).unwrap();
    apply(&emr, &spec(&["new"])).unwrap();
    assert_eq!(requests(&emr), [["init"], ["new"]]);
}

#[test]
fn a_spec_with_all_the_tags_it_may_have_is_replaced_and_keeps_its_record() {
    let emr = account();
    apply(&emr, &spec_with(&["init"], json!({"tags": tags(48)}))).unwrap();
    let newer = spec_with(&["init"], json!({"tags": tags(48), "key_name": "new"}));
    let cluster = apply(&emr, &newer).unwrap();
    bury_steps(&emr, &cluster);

    apply(&emr, &newer).unwrap();

    assert_eq!(requests(&emr), [["init"], ["init"]]);
}

#[test]
fn the_record_gives_way_to_the_specs_tags_and_no_step_runs_twice() {
    let emr = account();
    let cluster = apply(&emr, &spec(&["load"; 40])).unwrap();
    let tagged = spec_with(&["load"; 40], json!({"tags": tags(48)}));
    apply(&emr, &tagged).unwrap();
    bury_steps(&emr, &cluster);

    let error = apply(&emr, &tagged).unwrap_err().to_string();

    assert!(error.contains("may have run already"), "{error}");
    assert_eq!(requests(&emr).len(), 1);
}

#[test]
fn a_request_has_at_most_100_steps() {
    let names = Vec::from_iter((0..250).map(|number| format!("step {number}")));
    let distinct = Vec::from_iter(names.iter().map(String::as_str));
    let ignoring = json!({"lifecycle": {"ignore_changes": ["steps"]}});
    let cases = [
        (false, &distinct[..], json!({})),
        (
            false,
            &distinct[..],
            json!({"keep_job_flow_alive_when_no_steps": false}),
        ),
        (false, &distinct[..], ignoring),
        (true, &distinct[..], json!({})),
        (true, &["same"; 250][..], json!({})),
    ];
    for (has_cluster, steps, edit) in cases {
        let emr = account();
        if has_cluster {
            apply(&emr, &spec(&[])).unwrap();
        }
        let is_transient = edit["keep_job_flow_alive_when_no_steps"] == false;

        apply(&emr, &spec_with(steps, edit)).unwrap();

        assert_eq!(requests(&emr), Vec::from_iter(steps.chunks(100)));
        emr.advance(Duration::from_secs(600));
        assert_eq!(block_on(alive(&emr)).is_empty(), is_transient);
    }
}

#[test]
fn a_step_that_fails_cancels_those_of_later_requests_too() {
    let emr = account();
    let gate = json!({"name": "gate", "args": ["false"], "action_on_failure": "CANCEL_AND_WAIT"});
    let mut steps = vec![json!({"name": "load"}); 150];
    steps[0] = gate;
    emr.set_world(
        "steps: [{name: gate, duration: 1s, exit_code: 1}]"
            .parse()
            .unwrap(),
    );

    apply(&emr, &spec_with(&[], json!({"steps": steps}))).unwrap_err();

    let cluster = block_on(alive(&emr)).remove(0);
    let states = block_on(step_states(&emr, &cluster, "load"));
    assert_eq!(states, ["CANCELLED"; 149]);
    let launch = &emr.calls(Operation::RunJobFlow)[0];
    assert_eq!(items(&launch.request["Steps"]).len(), 100);
}
