//! The `shared` clock through the binary, with shell scripts. `tests/clock` has Python and Node.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpStream,
    path::Path,
};

use emr_sim_server::clock::ClockReading;
use serde_json::{Value, json};

use crate::support::{Folder, Served};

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
    let script = "echo $EMR_SIM_CLOCK_FILE; sleep soon";
    let ran = Folder::new().run(&["exec", "--clock=shared", "sh", "-c", script]);
    let file = ran.shows(1, &["soon"]).stdout;
    assert!(!Path::new(file.trim()).parent().unwrap().exists());
}

#[test]
fn a_served_clock_shows_each_jump_in_its_file_and_ignores_nonsense() {
    let mut server = Served::new(&["--clock=shared"]);
    let line = server.next_line();
    let variables: Value = serde_json::from_str(&line["environment: ".len()..]).unwrap();
    let file = variables["EMR_SIM_CLOCK_FILE"].as_str().unwrap().to_owned();
    let read = || ClockReading::read(Path::new(&file)).unwrap();
    let start = read();
    let send = |line: &str| {
        let mut connection = TcpStream::connect(("127.0.0.1", start.port)).unwrap();
        connection.write_all(line.as_bytes()).unwrap();
        BufReader::new(connection)
    };
    let is_woken = |mut sleep: BufReader<TcpStream>| sleep.fill_buf().unwrap() == b"\n";

    assert!(!is_woken(send("POST / HTTP/1.1\r\n")));
    assert!(is_woken(send("sleep main 3600000 now\n")));
    assert_eq!(read().now.since(start.now).as_secs() / 3600, 1);

    // A sleep that never drives still ends when something else moves time past it.
    let heartbeat = send("sleep heartbeat 600000 never\n");
    assert!(is_woken(send("sleep main 1 now\n")));
    server.control("POST /_sim/advance?account=111122223333", "by: 1d");
    assert!(is_woken(heartbeat));
    assert_eq!(read().now.since(start.now).as_secs() / 3600, 25);

    assert!(is_woken(send(&format!("sleep main {} now\n", u64::MAX))));
    assert_eq!(
        server.call("ListClusters", &json!({})),
        json!({"Clusters": []})
    );
    server.stop("TERM");
    assert!(!Path::new(&file).exists());
}
