//! A program's clock through the binary, with shell scripts. `tests/clock` has Python and Node.

use std::{
    collections::BTreeMap,
    io::{BufRead, BufReader, Write},
    net::TcpStream,
    path::{Path, PathBuf},
};

use emr_sim_server::clock::ClockReading;
use emr_sim_simulator::Time;
use proptest::{prelude::*, sample::select};
use serde_json::{Value, json};

use crate::{
    clocks::collect_timestamps,
    support::{Folder, Served, command_step, launch_request, seeded, signature},
};

const SCENARIO: &str = r#"
name: a-program-sleeps-on-the-scenarios-clock
steps:
  - launch: {}
  - advance: 1d
  - call: AddJobFlowSteps
    with:
      JobFlowId: "${cluster}"
      Steps: [{Name: long, HadoopJarStep: {Jar: command-runner.jar, Args: [sleep, 3h]}}]
  - run: [sh, -c, "date -u +%FT%H; sleep 2h; date -u +%FT%H"]
    timeout: 1m
    expect: {stdout: "2026-01-02T00\n2026-01-02T02\n"}
  - &step
    call: ListSteps
    with: {ClusterId: "${cluster}"}
    expect: {"Steps[0].Status.State": RUNNING}
  - {run: [sleep, 1h, 5m], timeout: 1m}
  - {<<: *step, expect: {"Steps[0].Status.State": COMPLETED}}
"#;

#[test]
fn a_scenario_gets_the_clock_from_its_key_or_from_the_flag() {
    let folder = Folder::new()
        .with("key.yaml", format!("clock: shared{SCENARIO}"))
        .with("flag.yaml", SCENARIO)
        .with("wrong.yaml", SCENARIO.replace("RUNNING", "FAILED"));
    folder.run(&["run", "key.yaml"]).shows(0, &["1 passed"]);
    folder
        .run(&["run", "flag.yaml", "--clock", "shared"])
        .shows(0, &["1 passed"]);
    folder
        .run(&["run", "wrong.yaml", "--clock", "shared"])
        .shows(1, &["--clock shared -v"]);
    folder
        .run(&["run", "flag.yaml", "--clock", "60x"])
        .shows(2, &["never really waits"]);
}

#[test]
#[cfg(target_os = "linux")]
fn date_counts_from_the_shared_present() {
    // The 15th of May 2030 is a Wednesday.
    let cases = [
        ("", "2030-05-15 12:30"),
        ("-d now", "2030-05-15 12:30"),
        ("-d '1 hour ago'", "2030-05-15 11:30"),
        ("--date=tomorrow", "2030-05-16 12:30"),
        ("-ud 'yesterday 06:00'", "2030-05-14 06:00"),
        ("-d ''", "2030-05-15 00:00"),
        ("-d 'last Monday'", "2030-05-13 00:00"),
        ("-d 'next wed 08:00'", "2030-05-22 08:00"),
        ("-d friday", "2030-05-17 00:00"),
        ("-d '1 month ago'", "2030-04-15 12:30"),
        ("-d 2020-02-02", "2020-02-02 00:00"),
        ("-d 'Sun, 02 Feb 2020 10:00 +0000'", "2020-02-02 10:00"),
        ("-d@0", "1970-01-01 00:00"),
    ];
    for (options, expected) in cases {
        let script = format!("TZ=UTC date {options} '+%F %H:%M'");
        let start = "--start-time=2030-05-15T12:30:00Z";
        let ran = Folder::new().run(&["exec", "--clock=shared", start, "sh", "-c", &script]);
        assert_eq!(ran.shows(0, &[]).stdout.trim(), expected, "{options}");
    }
}

#[test]
fn exec_leaves_nothing_behind_and_passes_on_what_it_does_not_understand() {
    let script = "echo $EMR_SIM_CLOCK_FILE; dirname $AWS_CONFIG_FILE; sleep soon";
    let ran = Folder::new().run(&["exec", "--clock=shared", "sh", "-c", script]);
    let paths = ran
        .shows(1, &["soon", "emr-sim-clock-", "emr-sim-setup-"])
        .stdout;
    assert!(!paths.lines().any(|path| Path::new(path).exists()));
}

/// A server, and what a hook does with its clock.
struct Hooked {
    server: Served,
    file: PathBuf,
}

impl Hooked {
    fn new(flags: &[&str]) -> Self {
        let mut server = Served::new(flags);
        let line = server.next_line();
        let variables: Value = serde_json::from_str(&line["environment: ".len()..]).unwrap();
        Self::of(server, &variables)
    }

    fn private(flags: &[&str]) -> Self {
        let (server, variables) = Served::for_test(flags);
        Self::of(server, &variables)
    }

    fn of(server: Served, variables: &Value) -> Self {
        let file = variables["EMR_SIM_CLOCK_FILE"].as_str().unwrap().into();
        Self { server, file }
    }

    fn now(&self) -> Time {
        ClockReading::read(&self.file).unwrap().now
    }

    /// Sends lines on a new connection, and returns that.
    fn send(&self, lines: &str) -> BufReader<TcpStream> {
        let port = ClockReading::read(&self.file).unwrap().port;
        let mut connection = TcpStream::connect(("127.0.0.1", port)).unwrap();
        connection.write_all(lines.as_bytes()).unwrap();
        BufReader::new(connection)
    }

    /// Returns whether the server saw the sleep to its end.
    fn sleep(&self, milliseconds: u64) -> bool {
        let sleep = format!("process\nsleep 1 main {milliseconds} read alone\n");
        next_waking(&mut self.send(&sleep)) == "1\n"
    }
}

fn next_waking(connection: &mut BufReader<TcpStream>) -> String {
    let mut line = String::new();
    // A connection that is closed with bytes unread is reset.
    let _ = connection.read_line(&mut line);
    line
}

#[test]
fn a_served_clock_shows_each_jump_in_its_file_and_ignores_nonsense() {
    let mut program = Hooked::new(&["--clock=shared"]);
    let start = program.now();

    for nonsense in ["POST / HTTP/1.1\r\n", &"sleep".repeat(100)] {
        assert_eq!(next_waking(&mut program.send(nonsense)), "");
    }
    assert!(program.sleep(3_600_000));
    assert_eq!(program.now().since(start).as_secs() / 3600, 1);

    // A sleep that never drives still ends when something else moves time past it.
    let mut both =
        program.send("sleep 7 beat 600000 nothing background\nsleep 8 main 1 read alone\n");
    assert_eq!(next_waking(&mut both), "8\n");
    program
        .server
        .control("POST /_sim/advance?account=111122223333", "by: 1d");
    assert_eq!(next_waking(&mut both), "7\n");
    assert_eq!(program.now().since(start).as_secs() / 3600, 25);

    assert_eq!(
        program.server.call("ListClusters", &json!({})),
        json!({"Clusters": []})
    );
    program.server.stop("TERM");
    assert!(!program.file.exists());
}

#[test]
fn at_the_end_of_time_a_sleep_is_real() {
    let program = Hooked::private(&["--start-time=9999-12-31T23:59:59Z"]);
    assert!(program.sleep(1100));
}

#[test]
fn keys_expire_by_the_clock_that_signed_the_request() {
    let server = Served::new(&["--start-time=2020-01-01T00:00:00Z"]);
    let signed = signature("key", "sts");
    let headers = [
        ("authorization", signed.as_str()),
        ("x-amz-date", "20300515T123000Z"),
    ];
    let form = "Action=AssumeRole&RoleArn=etl&DurationSeconds=900";
    let (_, answer) = server.http("POST /", &headers, form).unwrap();
    assert!(
        answer.contains("<Expiration>2030-05-15T12:45:00Z<"),
        "{answer}"
    );
}

#[test]
fn a_scenarios_program_starts_no_earlier_than_any_cluster() {
    let scenario = r#"
        name: ahead
        clock: auto
        steps:
          - launch: {Steps: [{Name: long, HadoopJarStep: {Jar: command-runner.jar, Args: [sleep, 3h]}}]}
          - wait: WAITING
          - {run: [date, -u, +%FT%H], expect: {stdout: "2026-01-01T03\n"}}
    "#;
    let folder = Folder::new().with("ahead.yaml", scenario);
    folder.run(&["run", "ahead.yaml"]).shows(0, &["1 passed"]);
}

/// What a program does next. A number picks one of its clusters.
#[derive(Debug, Clone)]
enum Act {
    Launch {
        region: &'static str,
    },
    AddStep(usize),
    Terminate(usize),
    Sleep {
        seconds: u64,
    },
    Advance,
    Poll {
        cluster: usize,
        read: &'static str,
        headers: &'static [(&'static str, &'static str)],
        times: usize,
    },
}

fn acts() -> impl Strategy<Value = Vec<Act>> {
    const HOOKED: (&str, &str) = ("x-emr-sim-hooked", "main");
    const WAITER: (&str, &str) = ("user-agent", "test m/B");
    const CLIENTS: [&[(&str, &str)]; 4] = [&[], &[HOOKED], &[WAITER], &[HOOKED, WAITER]];
    let reads = select(&["DescribeCluster", "ListSteps", "ListInstances"]);
    let polls = (0..4usize, reads, select(&CLIENTS), 1..7usize);
    let act = prop_oneof![
        2 => select(&["us-east-1", "eu-west-1"]).prop_map(|region| Act::Launch { region }),
        2 => (0..4usize).prop_map(Act::AddStep),
        1 => (0..4usize).prop_map(Act::Terminate),
        3 => (30..2000u64).prop_map(|seconds| Act::Sleep { seconds }),
        1 => Just(Act::Advance),
        6 => polls.prop_map(|(cluster, read, headers, times)| Act::Poll { cluster, read, headers, times }),
    ];
    prop::collection::vec(act, 1..25)
}

/// Makes a call, and asserts that no time in the answer is ahead of the program's clock.
fn call_and_compare(
    program: &Hooked,
    region: &str,
    operation: &str,
    more_headers: &[(&str, &str)],
    request: &Value,
) -> Value {
    let signed = signature("key", "elasticmapreduce").replace("us-east-1", region);
    let target = format!("ElasticMapReduce.{operation}");
    let headers = [
        &[
            ("authorization", signed.as_str()),
            ("x-amz-target", &target),
        ],
        more_headers,
    ]
    .concat();
    let (_, text) = program
        .server
        .http("POST /", &headers, &request.to_string())
        .unwrap();
    let now = program.now();

    let answer: Value = serde_json::from_str(&text).unwrap_or_default();
    let mut found = BTreeMap::new();
    collect_timestamps(&answer, operation, &mut found);
    assert!(
        operation != "DescribeCluster" || !found.is_empty(),
        "{answer}"
    );
    for (path, time) in found {
        assert!(time <= now, "{path} is {time} at {now}");
    }
    answer
}

proptest! {
    #![proptest_config(seeded(30))]

    #[test]
    fn under_the_default_clock_no_timestamp_is_ahead_of_a_hooked_program(
        start in prop::option::of(Just("--start-time=2040-01-01T00:00:00Z")),
        acts in acts(),
    ) {
        let program = Hooked::private(start.as_slice());
        let mut clusters: Vec<(&str, Value)> = Vec::new();
        for act in [Act::Launch { region: "us-east-1" }].into_iter().chain(acts) {
            let pick = |choice: usize| clusters[choice % clusters.len()].clone();
            match act {
                Act::Launch { region } => {
                    let answer = call_and_compare(&program, region, "RunJobFlow", &[], &launch_request("job"));
                    clusters.push((region, answer["JobFlowId"].clone()));
                }
                Act::AddStep(choice) => {
                    let (region, id) = pick(choice);
                    let request = json!({"JobFlowId": id, "Steps": [command_step(&["sleep", "2h"])]});
                    call_and_compare(&program, region, "AddJobFlowSteps", &[], &request);
                }
                Act::Terminate(choice) => {
                    let (region, id) = pick(choice);
                    call_and_compare(&program, region, "TerminateJobFlows", &[], &json!({"JobFlowIds": [id]}));
                }
                Act::Sleep { seconds } => prop_assert!(program.sleep(seconds * 1000)),
                Act::Advance => drop(program.server.control("POST /_sim/advance?account=123456789012", "by: 7m")),
                Act::Poll { cluster, read, headers, times } => {
                    let (region, id) = pick(cluster);
                    for _ in 0..times {
                        call_and_compare(&program, region, read, headers, &json!({"ClusterId": id}));
                    }
                }
            }
        }
        for (region, id) in &clusters {
            call_and_compare(&program, region, "DescribeCluster", &[], &json!({"ClusterId": id}));
        }
    }
}
