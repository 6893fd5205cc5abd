//! `emr-sim serve`, over a real socket.

use std::{
    io::{Read, Write},
    net::{Shutdown, TcpStream},
    thread,
    time::Duration,
};

use serde_json::{Value, json};

use crate::support::{Folder, Served, items, launch_request, signature};

fn launch(server: &Served, key: &str) -> Value {
    server
        .call_as(key, "RunJobFlow", &launch_request(key))
        .unwrap()["JobFlowId"]
        .clone()
}

fn describe(server: &Served, key: &str, id: &Value) -> Value {
    server
        .call_as(key, "DescribeCluster", &json!({"ClusterId": id}))
        .unwrap()["Cluster"]
        .clone()
}

fn states_seen(clock: &str) -> Vec<Value> {
    let server = Served::new(&["--clock", clock, "--start-time", "2030-01-01T00:00:00Z"]);
    let id = launch(&server, "key");
    thread::sleep(Duration::from_millis(5));
    let mut states: Vec<_> = (0..20)
        .map(|_| describe(&server, "key", &id)["Status"]["State"].clone())
        .collect();
    states.dedup();
    states
}

#[test]
fn the_four_clocks() {
    assert_eq!(states_seen("auto"), ["STARTING", "WAITING"]);
    assert_eq!(states_seen("manual"), ["STARTING"]);
    assert_eq!(states_seen("instant"), ["WAITING"]);
    assert_eq!(states_seen("100000x"), ["WAITING"]);
}

#[test]
fn it_listens_on_loopback_logs_the_rule_and_stops_cleanly() {
    for (signal, flags, logged) in [("INT", &[][..], true), ("TERM", &["--quiet"], false)] {
        let mut server = Served::new(flags);
        assert!(server.url.starts_with("http://127.0.0.1:"));
        server.call("DescribeCluster", &json!({"ClusterId": "j-1"}));
        assert_eq!(server.stop(signal), Some(0));
        assert_eq!(
            server.folder.read("log").contains("400 cluster-unknown"),
            logged
        );
    }
}

#[test]
fn a_taken_port_is_named_and_health_tells_if_it_answers() {
    let mut server = Served::new(&[]);
    let port = &server.url.rsplit(':').next().unwrap().to_owned();
    Folder::new()
        .run(&["serve", "--port", port])
        .shows(2, &[port, "already in use"]);
    Folder::new().run(&["health", "--port", port]).shows(0, &[]);
    server.stop("TERM");
    Folder::new().run(&["health", "--port", port]).shows(1, &[]);
}

#[test]
fn a_dropped_connection_sends_not_one_byte() {
    let server = Served::new(&[]);
    server.control("POST /_sim/faults", "{fault: lose-response, times: 1}");
    let mut socket = TcpStream::connect(server.address()).unwrap();
    let body = launch_request("lost").to_string();
    let head = "POST / HTTP/1.1\r\nhost: localhost\r\nx-amz-target: ElasticMapReduce.RunJobFlow";
    write!(
        socket,
        "{head}\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    )
    .unwrap();

    assert_eq!(socket.read(&mut [0; 16]).unwrap_or(0), 0);
    assert_eq!(
        server.call("ListClusters", &json!({}))["Clusters"][0]["Name"],
        "lost"
    );
}

#[test]
fn sts_names_the_account_and_other_services_are_refused() {
    let server = Served::new(&[]);
    let query = |service: &str, action: &str| {
        let signature = signature("111122223333", service);
        server
            .http(
                "POST /",
                &[("authorization", &signature)],
                &format!("Action={action}"),
            )
            .unwrap()
    };
    assert!(
        query("sts", "GetCallerIdentity")
            .1
            .contains("<Account>111122223333</Account>")
    );
    let (status, body) = query("iam", "ListRoles");
    assert!(status == 403 && body.contains("EMR only"), "{body}");
}

#[test]
fn the_controls_work_on_one_account() {
    let server = Served::new(&["--clock", "manual"]);
    let a = "111111111111";
    let b = "222222222222";
    let in_a = launch(&server, a);
    let in_b = launch(&server, b);
    server.control(&format!("POST /_sim/advance?account={a}"), "by: 10m");
    assert_eq!(describe(&server, a, &in_a)["Status"]["State"], "WAITING");
    assert_eq!(describe(&server, b, &in_b)["Status"]["State"], "STARTING");
    assert!(
        !server
            .control(&format!("GET /_sim/journal?account={a}"), "")
            .1
            .to_string()
            .contains(b)
    );
    server.control(&format!("POST /_sim/reset?account={a}"), "");
    assert!(describe(&server, a, &in_a).is_null() && describe(&server, b, &in_b).is_object());
}

#[test]
fn a_bad_control_call_gets_a_clear_error() {
    let server = Served::new(&[]);
    let (status, error) = server.control("PUT /_sim/world", "quotas: {vcpus: 1}\nsubnet: {}");
    assert!(
        status == 400
            && error["line"] == 2
            && error["error"].as_str().unwrap().contains("`subnets`"),
        "{error}"
    );
    assert_eq!(
        server.control("POST /_sim/events", "event: terminate").0,
        400
    );
    assert_eq!(server.control("GET /_sim/reset", "").0, 405);
    assert_eq!(server.control("GET /_sim/nothing", "").0, 404);
}

#[test]
fn many_clients_lose_no_update_and_see_no_other_account() {
    let server = &Served::new(&["--quiet"]);
    let shared: &Vec<Value> = &(0..8).map(|_| launch(server, "shared")).collect();
    thread::scope(|scope| {
        for number in 0..256 {
            scope.spawn(move || {
                let tag = json!({"Key": number.to_string(), "Value": "set"});
                let request = json!({"ResourceId": shared[number % 8], "Tags": [tag]});
                assert_eq!(
                    server.call_as("shared", "AddTags", &request).unwrap(),
                    json!({})
                );
                let account = format!("{number:012}");
                let own = launch(server, &account);
                let listed = server
                    .call_as(&account, "ListClusters", &json!({}))
                    .unwrap();
                assert_eq!(items(&listed["Clusters"]).len(), 1);
                assert_eq!(listed["Clusters"][0]["Id"], own);
                assert!(describe(server, &account, &shared[0]).is_null());
            });
        }
    });
    for id in shared {
        assert_eq!(items(&describe(server, "shared", id)["Tags"]).len(), 32);
    }
}

#[test]
fn slow_half_closed_and_delayed_connections_hold_up_nobody() {
    let server = Served::new(&[]);
    server.control(
        "POST /_sim/faults",
        "{operation: ListStudios, fault: delay, by: 1h}",
    );
    let open = |text: &str| {
        let mut socket = TcpStream::connect(server.address()).unwrap();
        socket.write_all(text.as_bytes()).unwrap();
        socket
    };
    let cut_short = "POST / HTTP/1.1\r\ncontent-length: 100\r\n\r\n{";
    let stuck = [
        "",
        "POST / HT",
        cut_short,
        cut_short,
        "POST / HTTP/1.1\r\nx-amz-target: ElasticMapReduce.ListStudios\r\n\r\n",
    ]
    .map(open);
    stuck[2].shutdown(Shutdown::Write).unwrap();
    assert_eq!(
        server.call("ListClusters", &json!({})),
        json!({"Clusters": []})
    );
}

#[test]
fn a_page_from_another_origin_can_do_nothing() {
    let server = Served::new(&[]);
    let id = launch(&server, "key");
    let target = ("x-amz-target", "ElasticMapReduce.ListClusters");
    for route in [
        "POST /",
        "POST /_sim/reset",
        "OPTIONS /",
        "GET /_sim/journal",
    ] {
        assert_eq!(
            server
                .http(route, &[("origin", "https://example.com"), target], "")
                .unwrap()
                .0,
            403,
            "{route}"
        );
    }
    assert_eq!(
        server
            .http("GET /_sim/journal", &[("host", "rebound.example.com")], "")
            .unwrap()
            .0,
        403
    );
    assert!(describe(&server, "key", &id).is_object());
}

#[test]
fn nothing_over_http_runs_a_program_or_reads_a_file() {
    let server = Served::new(&["--clock", "instant"]);
    let folder = tempfile::tempdir().unwrap();
    let secret = folder.path().join("world.yaml");
    let mark = folder.path().join("mark");
    std::fs::write(&secret, "CONTENT: 1").unwrap();
    let mut request = launch_request("etl");
    request["Steps"] = json!([crate::support::step(
        &format!("touch {}", mark.display()),
        "CONTINUE"
    )]);
    server.call("RunJobFlow", &request);
    for body in [
        format!("!include {}", secret.display()),
        format!("steps: [run: [touch, {}]]", mark.display()),
    ] {
        let (status, error) = server.control("PUT /_sim/world", &body);
        assert!(status == 400 && !error.to_string().contains("CONTENT"));
    }
    assert_eq!(
        server
            .control(&format!("GET /_sim/../..{}", secret.display()), "")
            .0,
        404
    );
    assert!(!mark.exists());
}

#[test]
fn secrets_reach_no_journal_page_or_log() {
    let mut server = Served::new(&[]);
    let mut request = launch_request("etl");
    for password in [
        json!("PASSWORD-1"),
        json!("PASSWORD-1".repeat(50)),
        json!(["PASSWORD-1"]),
    ] {
        request["KerberosAttributes"] = json!({
            "Realm": "EC2.INTERNAL",
            "KdcAdminPassword": password,
            "ADDomainJoinPassword": password,
        });
        server.call("RunJobFlow", &request);
    }
    let shown = ["GET /_sim/journal", "GET /_sim/"]
        .map(|route| server.http(route, &[], "").unwrap().1)
        .concat();
    server.stop("TERM");
    let all = shown + &server.folder.read("log");
    assert!(all.contains("EC2.INTERNAL"));
    for secret in ["PASSWORD-1", "AKIAFAKEKEY", "TOKEN-1"] {
        assert!(!all.contains(secret), "{secret}");
    }
}
