//! EventBridge events, and the rest that needs no companion. `tests/python` has what needs one.

use serde_json::{Value, json};

use crate::support::{Folder, Served, fleet, group, items, launch_request, signature, step};

fn server() -> Served {
    Served::new(&["--clock=manual", "--start-time=2026-03-04T20:47:19.303Z"])
}

/// Returns the severity and the message of each event of a kind, with the ids left out.
fn messages(server: &Served, detail_type: &str) -> Vec<String> {
    let ids = regex::Regex::new(r"\b(j|s|ig|if)-[0-9A-Z]+").unwrap();
    let events = server.control("GET /_sim/eventbridge", "").1;
    let wanted = items(&events)
        .iter()
        .filter(|event| event["detail-type"] == detail_type);
    let line = |event: &Value| {
        let detail = &event["detail"];
        let message = ids.replace_all(detail["message"].as_str().unwrap(), "ID");
        format!("{} {message}", detail["severity"].as_str().unwrap())
    };
    wanted.map(line).collect()
}

#[test]
fn a_cluster_that_a_step_ends_tells_its_story() {
    let server = server();
    let mut request = launch_request("etl");
    request["Steps"] = json!([
        step("sleep 150", "CONTINUE"),
        step("exit 1", "TERMINATE_CLUSTER")
    ]);
    let id = server.call("RunJobFlow", &request)["JobFlowId"].clone();
    server.control("POST /_sim/advance", "by: 1h");

    assert_eq!(
        messages(&server, "EMR Cluster State Change"),
        [
            "INFO Amazon EMR cluster ID (etl) was requested at 2026-03-04 20:47 UTC and is being \
             created.",
            "INFO Amazon EMR cluster ID (etl) began running steps at 2026-03-04 20:52 UTC.",
            "CRITICAL Amazon EMR Cluster ID (etl) has terminated with errors at 2026-03-04 20:57 \
             UTC with a reason of STEP_FAILURE.",
        ]
    );
    let steps = messages(&server, "EMR Step Status Change");
    assert_eq!(
        steps[3],
        "INFO Step ID (sleep 150) in Amazon EMR cluster ID (etl) completed execution at 2026-03-04 \
         20:54 UTC. The step started running at 2026-03-04 20:52 UTC and took 2 minutes to \
         complete."
    );
    assert!(steps.len() == 6 && steps[5].starts_with("ERROR Step ID (exit 1)"));

    let events = server.control("GET /_sim/eventbridge", "").1;
    let last = items(&events).last().unwrap();
    assert_eq!(last["time"], "2026-03-04T20:57:29Z");
    assert_eq!(last["account"], "123456789012");
    assert_eq!(last["detail"]["clusterId"], id);
    assert_eq!(
        last["detail"]["stateChangeReason"],
        r#"{"code":"STEP_FAILURE","message":"Shut down as step failed"}"#
    );
    assert_ne!(last["id"], events[0]["id"]);
}

#[test]
fn groups_and_fleets_report_their_resizes() {
    let server = server();
    let id = server.call("RunJobFlow", &launch_request("etl"))["JobFlowId"].clone();
    let mut with_fleets = launch_request("fleets");
    with_fleets["Instances"] = json!({"InstanceFleets": [fleet("MASTER", 1, 0)]});
    server.call("RunJobFlow", &with_fleets);
    server.control("POST /_sim/advance", "by: 10m");
    let addition = json!({"JobFlowId": id, "InstanceGroups": [group("TASK", 3)]});
    server.call("AddInstanceGroups", &addition);
    server.control("POST /_sim/advance", "by: 10m");

    let groups = messages(&server, "EMR Instance Group State Change");
    assert!(
        groups[0].ends_with("from an instance count of 0 to 3."),
        "{groups:?}"
    );
    assert!(
        groups[1].ends_with("20:57 UTC and took 3 minutes to complete."),
        "{groups:?}"
    );
    let fleets = messages(&server, "EMR Instance Fleet State Change");
    assert!(
        fleets[0].starts_with("INFO Provisioning for instance fleet ID"),
        "{fleets:?}"
    );
}

fn fleet_of(server: &Served, cluster: &Value, role: &str) -> Value {
    let listed = server.call("ListInstanceFleets", &json!({"ClusterId": cluster}));
    let mut fleets = items(&listed["InstanceFleets"]).iter();
    fleets
        .find(|fleet| fleet["InstanceFleetType"] == role)
        .unwrap()["Id"]
        .clone()
}

fn launch_with_fleets(server: &Served) -> Value {
    let mut request = launch_request("etl");
    request["Instances"]["InstanceGroups"].take();
    request["Instances"]["InstanceFleets"] = json!([fleet("MASTER", 1, 0), fleet("CORE", 1, 0)]);
    let id = server.call("RunJobFlow", &request)["JobFlowId"].clone();
    server.control("POST /_sim/advance", "by: 10m");
    id
}

#[test]
fn a_resize_with_no_capacity_says_so_until_it_times_out() {
    let server = server();
    let id = launch_with_fleets(&server);
    server.control("POST /_sim/events", "event: no-capacity");
    let change = json!({
        "InstanceFleetId": fleet_of(&server, &id, "CORE"),
        "TargetOnDemandCapacity": 1,
        "TargetSpotCapacity": 4,
        "ResizeSpecifications": {"SpotResizeSpecification": {"TimeoutDurationMinutes": 25}},
    });
    server.call(
        "ModifyInstanceFleet",
        &json!({"ClusterId": id, "InstanceFleet": change}),
    );
    server.control("POST /_sim/advance", "by: 1d");

    let events = server.control("GET /_sim/eventbridge", "").1;
    let codes = items(&events)
        .iter()
        .filter_map(|event| event["detail"]["eventCode"].as_str());
    let shortage = "EC2 provisioning - Insufficient Instance Capacity";
    assert_eq!(
        Vec::from_iter(codes),
        [shortage, shortage, shortage, "Spot Provisioning timeout"]
    );
    let resizes = messages(&server, "EMR Instance Fleet Resize");
    assert!(resizes[0].contains("insufficient Spot capacity for Instance type [m5.xlarge] in"));
    assert!(resizes[3].starts_with("ERROR") && resizes[3].ends_with("Spot capacity was 4."));
    let last_change = messages(&server, "EMR Instance Fleet State Change")
        .pop()
        .unwrap();
    assert!(last_change.starts_with("INFO") && last_change.contains("reached the timeout"));
}

#[test]
fn a_launch_that_waits_for_capacity_says_so_for_two_hours() {
    let server = server();
    server.control("PUT /_sim/world", "no_capacity: [r5.xlarge]");
    let mut request = launch_request("etl");
    let core = &mut request["Instances"]["InstanceGroups"][1];
    core["InstanceType"] = "r5.xlarge".into();
    core["Market"] = "SPOT".into();
    server.call("RunJobFlow", &request);
    server.control("POST /_sim/advance", "by: 1y");

    let notices = messages(&server, "EMR Instance Group Provisioning");
    assert_eq!(notices.len(), 13);
    assert!(notices[0].starts_with("WARN We are not able to create your Amazon EMR cluster ID"));
}

#[test]
fn a_fleet_reports_each_stage_of_a_reconfiguration_that_fails() {
    let server = server();
    server.control("PUT /_sim/world", "failing_configurations: [yarn-site]");
    let id = launch_with_fleets(&server);
    let configuration = json!({"Classification": "yarn-site", "Properties": {"a": "b"}});
    let change = json!({
        "InstanceFleetId": fleet_of(&server, &id, "CORE"),
        "InstanceTypeConfigs": [{"InstanceType": "m5.xlarge", "Configurations": [configuration]}],
    });
    server.call(
        "ModifyInstanceFleet",
        &json!({"ClusterId": id, "InstanceFleet": change}),
    );
    server.control("POST /_sim/advance", "by: 10m");

    let openings = [
        "INFO A user has requested to reconfigure",
        "INFO Amazon EMR has started a reconfiguration",
        "WARNING Amazon EMR failed to reconfigure",
        "INFO Amazon EMR is reverting",
        "INFO Amazon EMR finished reverting",
    ];
    let after_launch = messages(&server, "EMR Instance Fleet State Change").split_off(2);
    assert_eq!(after_launch.len(), openings.len(), "{after_launch:?}");
    for (message, opening) in after_launch.iter().zip(openings) {
        assert!(message.starts_with(opening), "{message}");
    }
}

#[test]
fn looking_ahead_sends_no_event() {
    let server = Served::new(&["--start-time=2026-01-01T00:00:00Z"]);
    let mut request = launch_request("etl");
    request["Steps"] = json!([step("exit 1", "CONTINUE")]);
    server.call("RunJobFlow", &request);
    assert_ne!(server.control("GET /_sim/findings", "").1, json!([]));
    assert_eq!(
        items(&server.control("GET /_sim/eventbridge", "").1).len(),
        2
    );
}

#[test]
fn without_a_companion_a_role_can_be_assumed_and_other_services_say_how_to_add_one() {
    let server = server();
    let query = |service: &str, form: &str| {
        let signature = signature("111122223333", service);
        server
            .http("POST /", &[("authorization", &signature)], form)
            .unwrap()
    };
    let form =
        "Action=AssumeRole&RoleArn=arn%3Aaws%3Aiam%3A%3A1%3Arole%2Fetl&RoleSessionName=%3Cme";
    let (status, body) = query("sts", form);
    assert_eq!(status, 200);
    assert!(body.contains("<AccessKeyId>111122223333<"), "{body}");
    assert!(body.contains("assumed-role/etl/&lt;me<"), "{body}");
    assert!(
        query("sqs", "Action=ListQueues")
            .1
            .contains("--companion moto")
    );
}

#[test]
fn a_companion_that_is_not_there_is_explained() {
    let folder = Folder::new().with("world.yaml", "exists: {from_companion: true}");
    let exec = |flags: &[&str]| folder.run(&[&["exec"], flags, &["true"]].concat());
    exec(&["--companion=moto"]).shows(2, &["pip install 'moto[server]'"]);
    exec(&["--companion=http://127.0.0.1:1"]).shows(2, &["cannot be reached"]);
    exec(&["--companion=https://s3.amazonaws.com"]).shows(2, &["AWS itself"]);
    exec(&["--world=world.yaml"]).shows(2, &["needs a companion"]);
    exec(&[]).shows(0, &["made no call"]);
    let (status, error) = server().control("PUT /_sim/world", "exists: {from_companion: true}");
    assert!(status == 400 && error.to_string().contains("needs a companion"));
}

#[test]
fn a_worlds_cluster_that_emr_would_refuse_is_named_at_its_line() {
    let server = server();
    for (launch, complaint) in [
        ("ReleaseLabel: emr-99.0.0", "emr-99.0.0"),
        ("Nmae: a", "`Name`"),
    ] {
        let world = format!("clusters:\n  - {{age: 1h}}\n  - launch: {{{launch}}}");
        let error = server.control("PUT /_sim/world", &world).1;
        assert!(
            error["line"] == 3 && error.to_string().contains(complaint),
            "{error}"
        );
    }
}
