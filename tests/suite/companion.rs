//! What the simulator asks of a companion, and what it makes of each answer.
//! `tests/python/test_companion.py` has the tests against moto.

use std::{
    collections::BTreeSet,
    net::TcpListener,
    sync::{Arc, Mutex, OnceLock, Weak},
};

use serde_json::{Value, json};

use crate::{
    stand_in::{Asked, StandIn},
    support::{Folder, Served, command_step, items, launch_request, signature},
};

fn job(number: usize) -> Value {
    command_step(&["spark-submit", &format!("s3://data/job{number}.py")])
}

fn launch(server: &Served, steps: impl IntoIterator<Item = Value>) -> Value {
    let mut request = launch_request("etl");
    request["LogUri"] = "s3://data/logs".into();
    request["Steps"] = steps.into_iter().collect();
    server.call("RunJobFlow", &request)
}

/// Returns the states of a cluster's last 50 steps, oldest first.
fn step_states(server: &Served, launched: &Value) -> Vec<String> {
    let page = server.call("ListSteps", &json!({"ClusterId": launched["JobFlowId"]}));
    let steps = items(&page["Steps"]).iter().rev();
    steps
        .map(|step| step["Status"]["State"].as_str().unwrap().to_owned())
        .collect()
}

fn s3(server: &Served, route: &str, body: &str) -> u16 {
    let headers = [("authorization", &*signature("key", "s3"))];
    server.http(route, &headers, body).unwrap().0
}

fn problem(server: &Served) -> Value {
    server.control("GET /_sim/health", "").1["problem"].clone()
}

/// Runs a step that has a script, an output and logs, while the companion answers some requests
/// with `status`. Returns the problem that fails the run, if there is one.
fn problem_when(status: u16, is_hit: fn(&Asked) -> bool) -> Value {
    let companion = StandIn::new(move |asked| if is_hit(asked) { status } else { 200 });
    let server = Served::new(&["--clock=manual", &companion.flag]);
    let world = "{exists: {from_companion: true}, steps: [{outputs: {'s3://data/out': a}}]}";
    server.control("PUT /_sim/world", world);
    launch(&server, [job(0)]);
    server.control("POST /_sim/advance", "by: 1h");
    assert!(companion.take().iter().any(is_hit));
    problem(&server)
}

#[test]
fn a_companion_that_breaks_on_a_look_up_or_a_write_fails_the_run() {
    let calls: [fn(&Asked) -> bool; 4] = [
        |asked| asked.has("Action=GetRole"),
        |asked| asked.route == "HEAD /data/job0.py",
        |asked| asked.route.ends_with("stderr.gz"),
        |asked| asked.route == "PUT /data/out",
    ];
    for is_hit in calls {
        assert!(problem_when(500, is_hit).to_string().contains("500"));
        assert!(problem_when(503, is_hit).is_string());
        // These say that a thing is missing, or that the companion lacks the service.
        assert_eq!(problem_when(404, is_hit), Value::Null);
        assert_eq!(problem_when(501, is_hit), Value::Null);
    }
    assert_eq!(problem_when(500, Asked::is_event), Value::Null);
    assert_eq!(
        problem_when(500, |asked| asked.has("PutMetricData")),
        Value::Null
    );
}

#[test]
fn a_launch_that_could_not_be_checked_is_not_accepted_and_fails_a_scenario() {
    let companion = StandIn::new(|_| 500);
    let server = Served::new(&[&companion.flag]);
    assert_eq!(launch(&server, [job(0)])["__type"], "CompanionFailed");

    let steps = json!([{"launch": {"Steps": [job(0)]}, "may_fail": true}]);
    let scenario = json!({"name": "a", "steps": steps}).to_string();
    let folder = Folder::new().with("a.json", scenario);
    folder
        .run(&["run", "a.json", &companion.flag])
        .shows(1, &["GetRole with 500"]);
}

#[test]
fn the_companion_is_not_asked_what_the_world_says() {
    // Only the companion can know which role a profile has.
    let companion = StandIn::new(|asked| {
        if asked.has("GetInstanceProfile") {
            200
        } else {
            500
        }
    });
    let server = Served::new(&[&companion.flag]);
    let world = "
        exists: {from_companion: true, s3_objects: []}
        roles: {service: {}, scaling: {}, profile: {}}
        bucket_policies: {data: {Statement: []}}";
    server.control("PUT /_sim/world", world);
    assert!(launch(&server, [job(0)])["JobFlowId"].is_string());
}

#[test]
fn a_connection_that_the_companion_closes_loses_no_request() {
    let companion = StandIn::new(|_| 200);
    let server = Served::new(&[&companion.flag]);
    for route in ["GET /data/a", "PUT /data/a", "POST /data/a?uploads"] {
        assert_eq!(s3(&server, route, ""), 200);
    }
    assert_eq!(problem(&server), Value::Null);
}

#[test]
fn a_fault_hits_the_companions_operation_that_it_names() {
    let companion = StandIn::new(|_| 200);
    let server = Served::new(&[&companion.flag]);
    let headers = [("authorization", &*signature("key", "s3"))];
    // Each fault, the status and the code that the client gets, and whether the upload arrives.
    let cases = [
        ("throttle", Some((503, "<Code>SlowDown</Code>")), false),
        (
            "access-denied",
            Some((403, "<Code>AccessDenied</Code>")),
            false,
        ),
        (
            "internal-error",
            Some((500, "<Code>InternalError</Code>")),
            false,
        ),
        ("drop-connection", None, false),
        ("lose-response", None, true),
    ];
    for (fault, error, arrives) in cases {
        let armed = json!({"operation": "s3:PutObject", "fault": fault, "times": 1});
        server.control("POST /_sim/faults", &armed.to_string());
        assert_eq!(s3(&server, "GET /data/a", ""), 200);
        companion.take();

        let answer = server.http("PUT /data/a", &headers, "text").ok();

        assert_eq!(answer.is_some(), error.is_some(), "{fault}");
        if let Some(((status, body), (expected, code))) = answer.zip(error) {
            assert!(status == expected && body.contains(code), "{status} {body}");
        }
        assert_eq!(!companion.take().is_empty(), arrives, "{fault}");
        assert_eq!(s3(&server, "PUT /data/a", "text"), 200);
    }
    assert_eq!(problem(&server), Value::Null);
}

#[test]
fn a_fault_that_names_no_operation_spares_the_companion() {
    let companion = StandIn::new(|_| 200);
    let server = Served::new(&[&companion.flag]);
    server.control("POST /_sim/faults", "fault: throttle");

    assert_eq!(s3(&server, "PUT /data/a", "text"), 200);
    assert_eq!(launch(&server, [])["__type"], "ThrottlingException");
}

#[test]
fn the_companions_name_never_passes_for_a_bucket() {
    let companion = StandIn::new(|_| 200);
    // This is a name with a dot that needs no DNS.
    let server = Served::new(&[&companion.flag.replace("127.0.0.1", "127.1")]);
    launch(&server, [job(0)]);
    assert!(companion.take()[0].has("host: localhost:"));
}

#[test]
fn an_event_that_is_refused_takes_no_other_with_it() {
    let companion = StandIn::new(|asked| if asked.has("FAILED") { 500 } else { 200 });
    let server = Served::new(&["--clock=manual", &companion.flag]);
    launch(
        &server,
        ["false", "true", "true"].map(|word| command_step(&[word])),
    );
    server.control("POST /_sim/advance", "by: 1h");

    let mut accepted = companion.take();
    accepted.retain(|asked| asked.is_event() && !asked.has("FAILED"));
    let sent = server.control("GET /_sim/eventbridge", "").1;
    assert_eq!(accepted.len(), items(&sent).len() - 1);
}

#[test]
fn a_handler_that_the_companion_waits_for_can_call_emr() {
    let triggers: [fn(&Asked) -> bool; 2] = [
        |asked| asked.is_event() && asked.has("COMPLETED"),
        |asked| asked.route.ends_with("controller.gz"),
    ];
    for is_trigger in triggers {
        let handlers_server = Arc::new(OnceLock::<Weak<Served>>::new());
        let companion = StandIn::new({
            let server = handlers_server.clone();
            move |asked| {
                if is_trigger(asked) {
                    launch(&server.get().unwrap().upgrade().unwrap(), []);
                }
                200
            }
        });
        let server = Arc::new(Served::new(&["--clock=manual", &companion.flag]));
        handlers_server.set(Arc::downgrade(&server)).unwrap();

        launch(&server, [command_step(&["true"])]);
        server.control("POST /_sim/advance", "by: 1h");

        let listed = server.call("ListClusters", &json!({}));
        assert_eq!(items(&listed["Clusters"]).len(), 2);
        assert_eq!(problem(&server), Value::Null);
    }
}

#[test]
fn a_server_is_not_its_own_companion_even_by_way_of_another() {
    let free_port = || {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.local_addr().unwrap().port()
    };
    let port = free_port();
    let itself = format!("--companion=http://localhost:{port}");
    Folder::new()
        .run(&["serve", &format!("--port={port}"), &itself])
        .shows(2, &["this server itself"]);

    // A companion must be there when a server starts, so the port is held until then.
    let held = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = held.local_addr().unwrap();
    let first = Served::new(&[&format!("--companion=http://{address}")]);
    drop(held);
    let port = format!("--port={}", address.port());
    let _second = Served::new(&[&port, &format!("--companion={}", first.url)]);
    assert_eq!(s3(&first, "GET /data/a", ""), 508);
    assert!(problem(&first).to_string().contains("leads back"));
    let asked_about = first.call_as("AKIAIOSFODNN7EXAMPLE", "ListClusters", &json!({}));
    assert!(asked_about.unwrap().to_string().contains("508"));
}

#[test]
fn a_browser_reads_nothing_under_a_public_name_and_an_sdk_does() {
    let companion = StandIn::new(|_| 200);
    let server = Served::new(&[&companion.flag]);
    let target = ("x-amz-target", "ElasticMapReduce.ListClusters");
    for (route, service, more) in [
        ("GET /data/a", "s3", &[][..]),
        ("GET /", "elasticmapreduce", &[target]),
    ] {
        let status = |host: &str, header: (&str, &str)| {
            let signature = signature("key", service);
            let headers = [("host", host), ("authorization", &signature), header];
            let answer = server.http(route, &[&headers, more].concat(), "");
            answer.unwrap().0
        };
        assert_eq!(status("rebound.example.com", ("accept-language", "")), 403);
        assert_eq!(status("localhost", ("accept-language", "en")), 200);
        assert_eq!(
            status("ci.example.com", ("amz-sdk-request", "attempt=1")),
            200
        );
    }
}

/// The bucket `data`, whose keys a test can also change behind the simulator's back.
fn bucket_with(keys: impl Iterator<Item = usize>) -> (StandIn, Arc<Mutex<BTreeSet<String>>>) {
    let paths = keys.map(|number| format!("/data/job{number}.py"));
    let paths = Arc::new(Mutex::new(BTreeSet::from_iter(paths)));
    let held = paths.clone();
    let companion = StandIn::new(move |asked| {
        let mut paths = held.lock().unwrap();
        match asked.route.split_once(' ').unwrap() {
            ("HEAD", path) if path != "/data" && !paths.contains(path) => return 404,
            ("PUT", path) => drop(paths.insert(path.to_owned())),
            ("DELETE", path) => drop(paths.remove(path)),
            ("POST", "/data?delete") => paths.retain(|path| !asked.has(&path["/data/".len()..])),
            _ => {}
        }
        200
    });
    (companion, paths)
}

#[test]
fn a_script_counts_as_it_is_when_its_step_starts_however_it_got_there() {
    for clock in ["manual", "auto"] {
        let (companion, paths) = bucket_with(0..3);
        let server = Served::new(&["--clock", clock, &companion.flag]);
        let launched = launch(&server, (0..6).map(job));
        s3(&server, "DELETE /data/job0.py", "");
        let keys = "<Delete><Object><Key>job1.py</Key></Object></Delete>";
        s3(&server, "POST /data?delete", keys);
        s3(&server, "PUT /data/job3.py", "");
        paths.lock().unwrap().insert("/data/job5.py".to_owned());

        if clock == "manual" {
            server.control("POST /_sim/advance", "by: 1h");
        }
        let is_unfinished = |state: &str| ["PENDING", "RUNNING"].contains(&state);
        while is_unfinished(&step_states(&server, &launched)[5]) {}
        let [failed, done] = ["FAILED", "COMPLETED"];
        assert_eq!(
            step_states(&server, &launched),
            [failed, failed, done, done, failed, done]
        );
    }
}

#[test]
fn look_ups_grow_no_faster_than_the_steps_whether_or_not_their_scripts_are_there() {
    let look_ups = |count: usize, clock: &str, scripts_there: usize| {
        let (companion, _) = bucket_with(0..scripts_there);
        let server = Served::new(&["--clock", clock, &companion.flag]);
        let launched = launch(&server, (0..count).map(job));
        for number in 0..count {
            s3(&server, &format!("PUT /data/input{number}"), "");
            s3(&server, &format!("DELETE /data/input{number}"), "");
            server.call("ListClusters", &json!({}));
        }
        while step_states(&server, &launched).last().unwrap() == "PENDING" {
            server.control("POST /_sim/advance", "by: 10s");
        }
        let asked = companion.take();
        asked.iter().filter(|asked| asked.has("HEAD")).count()
    };
    for clock in ["manual", "auto"] {
        assert_eq!(look_ups(40, clock, 40), 40);
        let [few, many] = [10, 100].map(|count| look_ups(count, clock, 0));
        assert!(many <= 15 * few, "{clock}: {few} and {many}");
    }
}
