//! Input past each stated limit. The binary runs under a cap on memory and processor time.

use std::{
    io::{self, Read, Write},
    net::TcpListener,
    process::Command,
    thread,
};

use emr_sim_simulator::{AccountId, Control, Event, Fault, FaultKind, Operation, Request, World};
use serde_json::{Value, json};

use crate::support::{
    Core, Ran, Served, eventually, fleet, group, launch_request, scaling_rule, signature, step,
};

#[track_caller]
fn capped(scenario: &str, status: i32, part: &str) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, scenario).unwrap();
    let script = r#"ulimit -d 1000000; ulimit -t 30; exec "$0" run "$1""#;
    Ran::of(
        Command::new("sh")
            .args(["-c", script, env!("CARGO_BIN_EXE_emr-sim")])
            .arg(file.path()),
    )
    .shows(status, &[part]);
}

#[test]
fn a_file_that_is_too_large_too_deep_or_that_expands_too_far() {
    capped(&"# padding\n".repeat(900_000), 2, "8 MiB");
    capped(
        &format!(
            "name: a\nsteps: [launch: {{Name: {}{}}}]",
            "[".repeat(200),
            "]".repeat(200)
        ),
        2,
        "limit",
    );
    let doubling: String = (0..40)
        .map(|n| format!("      a{}: &a{0} [*a{n}, *a{n}]\n", n + 1))
        .collect();
    capped(
        &format!("name: a\nsteps:\n  - call: ListClusters\n    with:\n      a0: &a0 x\n{doubling}"),
        2,
        "limit",
    );
}

#[test]
fn too_many_scenarios_in_a_file() {
    let scenario = "---\nname: a\nsteps: [call: ListClusters]\n";
    capped(&scenario.repeat(1025), 2, "limit of 1,024 documents");
}

#[test]
fn a_program_that_prints_for_ever() {
    capped(
        "name: a\nsteps: [run: ['yes']]",
        1,
        "16 MiB to standard output",
    );
    capped(
        "name: a\nsteps: [run: [sh, -c, 'yes >&2']]",
        1,
        "16 MiB to standard error",
    );
}

#[test]
fn two_billion_instances() {
    let many = 2_000_000_000;
    for nodes in [
        json!({"InstanceGroups": [group("MASTER", 1), group("CORE", many)]}),
        json!({"InstanceFleets": [fleet("MASTER", 1, 0), fleet("CORE", many, 0)]}),
        json!({
            "MasterInstanceType": "m5.xlarge",
            "SlaveInstanceType": "m5.xlarge",
            "InstanceCount": many,
        }),
    ] {
        let steps = json!([{"launch": {"Instances": nodes}, "error": {"status": 400}}]);
        capped(
            &json!({"name": "many", "steps": steps}).to_string(),
            0,
            "1 passed",
        );
    }
}

#[test]
fn a_century_on_an_idle_cluster() {
    capped(
        "name: idle\nsteps: [launch: {}, advance: 100y, wait: WAITING]",
        0,
        "1 passed",
    );
}

/// The group goes from 1 to 400 instances and back a thousand times, while the step runs.
#[test]
#[cfg(target_os = "linux")]
fn one_jump_with_a_million_changes() {
    let mut task = group("TASK", 1);
    task["AutoScalingPolicy"] = json!({
        "Constraints": {"MinCapacity": 1, "MaxCapacity": 400},
        "Rules": [scaling_rule("out", 400), scaling_rule("in", -400)],
    });
    let mut request = launch_request("flapping");
    request["Instances"]["InstanceGroups"] = json!([group("MASTER", 1), group("CORE", 1), task]);
    request["Steps"] = json!([step("sleep infinity", "CONTINUE")]);

    for clock in ["instant", "auto"] {
        let server = Served::new(&["--clock", clock]);
        let steps = json!({"ClusterId": server.call("RunJobFlow", &request)["JobFlowId"]});
        server.control("GET /_sim/findings", "");
        while server.call("ListSteps", &steps)["Steps"][0]["Status"]["State"] != "COMPLETED" {}
        let peak = server.peak_memory_mib();
        assert!(server.control("GET /_sim/journal", "").1["dropped"].as_u64() > Some(500_000));
        assert!(peak < 120, "{clock}: {peak} MiB");
        let findings = server.control("GET /_sim/findings", "").1.to_string();
        assert!(findings.contains("limit of 1,000 activities"), "{findings}");
    }
}

#[test]
fn a_request_that_is_too_large_or_too_deep() {
    let server = Served::new(&[]);
    let send = |body: String| {
        server
            .http(
                "POST /",
                &[("x-amz-target", "ElasticMapReduce.RunJobFlow")],
                &body,
            )
            .unwrap()
    };
    assert!(send(" ".repeat((8 << 20) + 1)).1.contains("8 MiB"));
    assert!(
        send(r#"{"a":"#.repeat(100_000))
            .1
            .contains("127 levels of nesting")
    );
    assert_eq!(
        server
            .control("PUT /_sim/world", &" ".repeat((8 << 20) + 1))
            .0,
        413
    );
    assert_eq!(
        server.call("ListClusters", &json!({})),
        json!({"Clusters": []})
    );
}

#[test]
fn too_many_accounts_until_one_is_reset() {
    let mut core = Core::new();
    let call = |core: &mut Core, account: u64| {
        let signature = signature(&format!("{account:012}"), "elasticmapreduce");
        let header = |name: &str| {
            Some(if name == "authorization" {
                &signature
            } else {
                "ElasticMapReduce.ListClusters"
            })
        };
        core.0
            .handle(&Request::new(header, b"{}"))
            .rule
            .map(|rule| rule.id())
    };
    assert_eq!(
        (0..10_000).find_map(|account| call(&mut core, account)),
        None
    );
    assert_eq!(call(&mut core, 10_000).as_deref(), Some("simulator-limit"));
    core.0
        .control("000000000001".parse().ok(), Control::Reset)
        .unwrap();
    assert_eq!(call(&mut core, 10_000), None);
}

fn launches_until_refused(request: &Value) -> (usize, Value) {
    let mut core = Core::new();
    let body = request.to_string();
    for launched in 0..=100_000 {
        let (status, answer) = core.send("RunJobFlow", body.as_bytes());
        if status != 200 {
            return (launched, answer);
        }
    }
    panic!("no launch was refused");
}

#[test]
fn too_many_instances() {
    let mut request = launch_request("large");
    request["Instances"]["InstanceGroups"][1] = group("CORE", 2000);
    let (count, refusal) = launches_until_refused(&request);
    assert!(
        count == 500 && refusal.to_string().contains("1,000,000 instances"),
        "{count} {refusal}"
    );
}

#[test]
fn too_many_clusters() {
    let mut request = launch_request("small");
    request["Instances"] = json!({"MasterInstanceType": "m5.xlarge", "InstanceCount": 1});
    let (count, refusal) = launches_until_refused(&request);
    assert!(
        count == 100_000 && refusal.to_string().contains("100,000 clusters"),
        "{count} {refusal}"
    );
}

/// The simulator counts a member that it ignores, so this test keeps little itself.
#[test]
fn too_much_in_accepted_requests_until_a_reset() {
    let mut request = launch_request("large");
    request["Ignored"] = vec![0; 1_000_000].into();
    let mut core = Core::new();
    let mut launch = || core.call("RunJobFlow", &request);
    let ids: Vec<Value> = (0..10).map(|_| launch()["JobFlowId"].clone()).collect();
    assert!(launch().to_string().contains("1 GiB"));

    assert_eq!(
        core.send(
            "TerminateJobFlows",
            json!({"JobFlowIds": ids}).to_string().as_bytes()
        )
        .0,
        200
    );
    core.0.control(None, Control::Reset).unwrap();
    assert!(core.call("RunJobFlow", &request)["JobFlowId"].is_string());
}

#[test]
fn a_worlds_clusters_count_towards_every_limit() {
    let large = json!({"launch": {"Instances": {"InstanceGroups": [
        group("MASTER", 1),
        group("CORE", 1999),
    ]}}, "age": "0s"});
    let world = |clusters: Vec<Value>| -> World {
        serde_json::from_value(json!({"clusters": clusters})).unwrap()
    };
    let regions = (0..10_001).map(|number| json!({"region": format!("us-east-{number}")}));
    for (clusters, limit) in [
        (vec![large.clone(); 501], "1,000,000 instances"),
        (vec![json!({}); 100_001], "100,000 clusters"),
        (regions.collect(), "10,000 pairs"),
    ] {
        assert!(world(clusters).check().unwrap_err().message.contains(limit));
    }

    // A world that fits once is refused the second time, and in a second account.
    let mut core = Core::new();
    core.set_world(world(vec![large.clone(); 300])).unwrap();
    assert!(core.call("ListClusters", &json!({}))["Clusters"].is_array());
    let emr_sim_document::Mistake { message: again, .. } =
        core.set_world(world(vec![large; 300])).unwrap_err();
    assert!(again.contains("1,000,000 instances"));
    let signature = signature("222222222222", "elasticmapreduce");
    let header = |name: &str| match name {
        "authorization" => Some(signature.as_str()),
        _ => Some("ElasticMapReduce.ListClusters"),
    };
    let refusal = core.0.handle(&Request::new(header, b"{}")).body;
    assert!(String::from_utf8_lossy(&refusal).contains("1,000,000 instances"));
}

#[test]
fn too_many_faults_wait_until_one_is_spent() {
    let mut core = Core::new();
    let add = |core: &mut Core| {
        let fault = Fault::once(Operation::ListClusters, FaultKind::Throttle);
        core.add_fault(fault)
    };
    for _ in 0..10_000 {
        add(&mut core).unwrap();
    }
    assert!(add(&mut core).unwrap_err().message.contains("10,000"));

    core.call("ListClusters", &json!({}));
    add(&mut core).unwrap();
}

#[test]
fn an_event_with_too_long_a_message() {
    let event =
        json!({"event": "terminate", "code": "INTERNAL_ERROR", "message": "x".repeat(16_385)});
    let event: Event = serde_json::from_value(event).unwrap();
    assert!(event.check().unwrap_err().message.contains("16 KiB"));
}

#[test]
fn large_worlds_fill_the_journal_as_calls_do() {
    let world = json!({"steps": [{"stdout": "x".repeat(1_000_000)}]});
    let world: World = serde_json::from_value(world).unwrap();
    let mut core = Core::new();
    for _ in 0..20 {
        let control = Control::SetWorld(world.clone().into());
        core.0.control(Some(AccountId::default()), control).unwrap();
    }
    assert_eq!(core.journal().entries.len(), 8);
}

#[test]
fn a_price_or_a_script_past_its_limit_is_refused_by_name() {
    capped(
        "name: a\nworld: {spot_prices: {m5.xlarge: 1000001}}\nsteps: [advance: 1s]",
        2,
        "1,000,000",
    );

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let companion = format!("--companion=http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut connection in listener.incoming().flatten() {
            let mut request = [0; 4096];
            let _ = connection.read(&mut request);
            let length = if request.starts_with(b"GET") {
                (64 << 20) + 1
            } else {
                0
            };
            let _ = write!(
                connection,
                "HTTP/1.1 200 OK\r\ncontent-length: {length}\r\n\r\n"
            );
            let _ = connection.write_all(&vec![b'#'; length]);
            let _ = io::copy(&mut connection, &mut io::sink());
        }
    });
    let server = Served::new(&["--clock=instant", "--run-steps", &companion]);
    let mut request = launch_request("etl");
    let script = json!({"Jar": "script-runner.jar", "Args": ["s3://data/large.sh"]});
    request["Steps"] = json!([{"Name": "large", "HadoopJarStep": script}]);
    server.call("RunJobFlow", &request);
    eventually(|| {
        server
            .control("GET /_sim/health", "")
            .1
            .to_string()
            .contains("64 MiB")
    });
}
