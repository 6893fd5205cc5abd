//! A run that has not tested what it meant to fails, with no flag. `tests/python/test_gaps.py` has
//! the fixture's side, and the work that goes to a companion.

use serde_json::{Value, json};

use crate::support::{
    Folder, Ran, Served, command_step, group, items, launch_request, scaling_rule,
};

/// Runs a scenario in which the cluster `etl` has a bootstrap action and a step, which are both
/// called `load`. `meanwhile` comes while that step runs.
fn run_with(world: &str, meanwhile: &str) -> Ran {
    let scenario = format!(
        "name: a
world: {world}
steps:
  - launch:
      Name: etl
      AutoScalingRole: scaling
      BootstrapActions: [{{Name: load, ScriptBootstrapAction: {{Path: 's3://a/b'}}}}]
      Steps: [{{Name: load, ActionOnFailure: CONTINUE, HadoopJarStep: {{Jar: a.jar}}}}]
  - advance: 6m
  - {meanwhile}
  - advance: 1h"
    );
    Folder::new()
        .with("a.yaml", scenario)
        .run(&["run", "a.yaml"])
}

const LOOK: &str = "call: ListClusters";

#[test]
fn a_misspelt_entry_of_the_world_fails_a_scenario_at_its_line() {
    let reconfigure = "{call: ModifyInstanceGroups, with: {InstanceGroups: [{InstanceGroupId: \
                       '${core}', Configurations: [{Classification: yarn-site, Properties: \
                       {a: load}}]}]}}";
    for (world, meanwhile) in [
        ("{steps: [{name: load, exit_code: 1}]}", LOOK),
        ("{steps: [{name: load, failure_details: {}}]}", LOOK),
        ("{bootstrap_actions: [{name: load, exit_code: 1}]}", LOOK),
        ("{launches: [{name: etl, code: INTERNAL_ERROR}]}", LOOK),
        (
            "{events: [{event: lose-master, cluster: etl, at: 6m}]}",
            LOOK,
        ),
        ("{events: [{event: fail-step, name: load, at: 6m}]}", LOOK),
        (
            "{events: [{event: fail-step, name: load, before: ListClusters}]}",
            LOOK,
        ),
        (
            "{faults: [{fault: delay, operation: ListSteps, cluster: etl}]}",
            "{call: ListSteps, with: {ClusterId: '${cluster}'}}",
        ),
        ("{failing_configurations: [a=load]}", reconfigure),
    ] {
        run_with(world, meanwhile).shows(0, &[]);
        let misspelt = world.replace("load", "laod").replace("etl", "elt");
        run_with(&misspelt, meanwhile).shows(1, &["never-happened", "a.yaml:2:"]);
        run_with(&format!("{misspelt}\nallow: [never-happened]"), meanwhile).shows(0, &[]);
    }
}

#[test]
fn a_duration_an_output_and_a_chance_may_go_unused() {
    let world = "{steps: [{name: other, duration: 1h, stdout: a, outputs: {'s3://a/b': c}}], \
                 bootstrap_actions: [{name: other, duration: 1m}], \
                 faults: [{fault: throttle, operation: AddTags, chance: 0.5}]}";
    run_with(world, LOOK).shows(0, &[]);
}

#[test]
fn an_event_that_finds_nothing_to_act_on_fails_a_scenario_at_its_line() {
    for event in [
        "{event: fail-step, name: laod}",
        "{event: reclaim-spot}",
        "{event: resize, group: master, count: 3}",
        "{event: metric, name: ContainerPending, value: 9}",
    ] {
        run_with("{}", &format!("event: {event}")).shows(1, &["never-happened", "a.yaml:10:"]);
    }
}

#[test]
fn a_new_world_hides_nothing_that_the_old_one_never_used() {
    let world = "{steps: [{name: laod, exit_code: 1}]}";
    run_with(world, "world: {}").shows(1, &["laod"]);
    let at_once = format!("name: a\nworld: {world}\nsteps: [world: {{}}]");
    Folder::new()
        .with("a.yaml", at_once)
        .run(&["run", "a.yaml"])
        .shows(1, &["laod"]);
}

#[test]
fn a_scenario_may_ask_for_a_gap() {
    let scenario = "name: a\nsteps: [fault: {fault: throttle}, checks: [never-happened]]";
    Folder::new()
        .with("a.yaml", scenario)
        .run(&["run", "a.yaml"])
        .shows(0, &[]);
}

#[test]
fn a_metric_is_read_by_a_rule_that_names_it_or_by_managed_scaling() {
    let limits =
        json!({"UnitType": "Instances", "MinimumCapacityUnits": 2, "MaximumCapacityUnits": 9});
    let mut managed = launch_request("managed");
    managed["ManagedScalingPolicy"] = json!({"ComputeLimits": limits});
    let mut with_rule = launch_request("with a rule");
    let mut core = group("CORE", 2);
    core["AutoScalingPolicy"] = json!({
        "Constraints": {"MinCapacity": 2, "MaxCapacity": 9},
        "Rules": [{
            "Name": "out",
            "Action": {"SimpleScalingPolicyConfiguration": {"ScalingAdjustment": 1}},
            "Trigger": {"CloudWatchAlarmDefinition": {
                "MetricName": "Backlog",
                "ComparisonOperator": "GREATER_THAN",
                "Threshold": 15,
                "Period": 300,
            }},
        }],
    });
    with_rule["Instances"]["InstanceGroups"][1] = core;
    let server = Served::new(&["--clock=manual"]);
    server.call("RunJobFlow", &managed);
    server.call("RunJobFlow", &with_rule);

    for name in ["ContainerPending", "Backlog", "ContainersPending"] {
        let event = json!({"event": "metric", "name": name, "value": 50});
        server.control("POST /_sim/events", &event.to_string());
    }

    let unused = server.control("GET /_sim/unused", "").1;
    assert_eq!(items(&unused).len(), 1, "{unused}");
    assert!(unused.to_string().contains("ContainersPending"));
}

#[test]
fn a_shared_world_is_used_if_any_account_uses_it() {
    let server = Served::new(&["--clock=instant"]);
    server.control("PUT /_sim/world", "steps: [{name: load, exit_code: 1}]");
    server
        .call_as("222222222222", "ListStudios", &json!({}))
        .unwrap();
    let count_unused = |query: &str| -> usize {
        let unused: Value = server.control(&format!("GET /_sim/unused{query}"), "").1;
        items(&unused).len()
    };
    assert_eq!(count_unused(""), 1);

    let mut request = launch_request("etl");
    request["Steps"] = json!([command_step(&["load"])]);
    server.call("RunJobFlow", &request);

    assert_eq!(count_unused(""), 0);
    assert_eq!(count_unused("?account=222222222222"), 1);
}

#[test]
fn exec_fails_on_a_gap_unless_it_is_allowed_and_keeps_a_programs_own_failure() {
    let folder = Folder::new().with("world.yaml", "steps: [{name: laod, exit_code: 1}]");
    let exec = |words: &[&str]| folder.run(&[&["exec", "--world=world.yaml"], words].concat());

    exec(&["--junit=a.xml", "true"]).shows(1, &["never-happened", "laod"]);
    let junit = folder.read("a.xml");
    let (_, failure) = junit.split_once("<failure message=\"").unwrap();
    let (message, details) = failure.split_once('>').unwrap();
    assert!(
        message.starts_with("never-happened: ") && message.contains("laod"),
        "{junit}"
    );
    let (details, _) = details.split_once("</failure>").unwrap();
    for part in ["laod", "why: ", "fix: "] {
        assert_eq!(details.matches(part).count(), 1, "{junit}");
    }
    exec(&["--allow=never-happened", "true"]).shows(0, &["0 findings"]);
    exec(&["sh", "-c", "exit 7"]).shows(7, &["laod"]);
}

#[test]
fn strict_fails_when_no_call_arrived() {
    let folder = Folder::new();
    folder.run(&["exec", "true"]).shows(0, &["made no call"]);
    folder
        .run(&["exec", "--strict", "true"])
        .shows(1, &["no call arrived"]);
    let look = "\"$0\" import j-1 || true";
    let program = ["sh", "-c", look, env!("CARGO_BIN_EXE_emr-sim")];
    folder
        .run(&[&["exec", "--strict"][..], &program].concat())
        .shows(0, &["1 call"]);
}

#[test]
fn the_replay_of_a_run_with_a_gap_allows_it() {
    let server = Served::new(&["--clock=manual"]);
    server.control("PUT /_sim/world", "steps: [{name: laod, exit_code: 1}]");
    server.call("RunJobFlow", &launch_request("etl"));
    let journal = server.http("GET /_sim/journal", &[], "").unwrap().1;
    let folder = Folder::new().with("run.json", journal);

    let replay = folder
        .run(&["to-scenario", "run.json"])
        .shows(0, &["never-happened"]);

    folder
        .with("a.yaml", replay.stdout)
        .run(&["run", "a.yaml"])
        .shows(0, &[]);
}

#[test]
fn the_replay_of_a_run_with_two_kinds_of_gap_allows_both() {
    let mut request = launch_request("flapping");
    request["Steps"] = json!([command_step(&["sleep", "2500000"])]);
    request["Instances"]["InstanceGroups"][1]["AutoScalingPolicy"] = json!({
        "Constraints": {"MinCapacity": 2, "MaxCapacity": 3},
        "Rules": [scaling_rule("out", 1), scaling_rule("in", -1)],
    });
    let server = Served::new(&["--clock=manual"]);
    server.control("PUT /_sim/world", "steps: [{name: laod, exit_code: 1}]");
    let cluster = json!({"ClusterId": server.call("RunJobFlow", &request)["JobFlowId"]});
    server.control("POST /_sim/advance", "by: 30d");
    server.call("ListSteps", &cluster);
    let journal = server.http("GET /_sim/journal", &[], "").unwrap().1;
    let folder = Folder::new().with("run.json", journal);

    let replay = folder
        .run(&["to-scenario", "run.json"])
        .shows(0, &["never-happened", "not-checked"]);

    folder
        .with("a.yaml", replay.stdout)
        .run(&["run", "a.yaml"])
        .shows(0, &[]);
}

#[test]
fn events_that_were_dropped_before_anyone_read_them_are_not_checked() {
    let server = Served::new(&["--clock=instant"]);
    let mut request = launch_request("etl");
    request["Steps"] = vec![command_step(&["true"]); 250].into();
    let has_gap_after = |launches: usize| {
        for _ in 0..launches {
            server.call("RunJobFlow", &request);
        }
        server.control("GET /_sim/eventbridge", "");
        let findings = server.control("GET /_sim/findings", "").1;
        findings.to_string().contains("limit of 5,000")
    };
    assert!(!has_gap_after(4));
    assert!(!has_gap_after(4));
    assert!(has_gap_after(7));
}

#[test]
fn a_run_in_which_every_scenario_was_skipped_fails() {
    let folder = Folder::new().with("a.yaml", "name: a\nsteps: [advance: 1m]");
    let run = ["run", "a.yaml", "--endpoint=http://127.0.0.1:1"];
    folder.run(&run).shows(1, &["1 skipped", "no scenario ran"]);
}
