//! A command never replaces the user's files, never loses output in silence, and cleans up when it
//! is stopped.

use std::{
    fs,
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
    thread,
};

use tokio::{
    runtime::Builder,
    signal::unix::{SignalKind, signal},
};

use crate::{
    stand_in::StandIn,
    support::{Folder, Ran, eventually},
};

const SCENARIO: &str = "name: mine\nsteps:\n  - run: [sh, job.sh]\n";

#[test]
fn no_report_replaces_an_input_or_a_file_that_could_be_one() {
    let files = [
        ("mine.yaml", SCENARIO),
        ("job.sh", "true"),
        ("broken.yml", "steps: ["),
        ("other.json", r#"{"name": "a", "stpes": []}"#),
        ("world.json", r#"{"rate_limits": true}"#),
        ("empty-world", "{}"),
        ("old.xml", "the last run's"),
    ];
    let folder = files.iter().fold(Folder::new(), |folder, (name, text)| {
        folder.with(name, text)
    });
    fs::hard_link(folder.path("job.sh"), folder.path("link")).unwrap();

    let commands: [&[&str]; 7] = [
        &["run", "--json", "mine.yaml"],
        &["run", "--html", "broken.yml"],
        &["run", "--json", "other.json"],
        &["run", "--journal", "world.json"],
        &[
            "run",
            ".//mine.yaml",
            "--junit",
            "old.xml",
            "--json",
            "link",
        ],
        &["exec", "--json", "job.sh", "--", "sh", "./job.sh"],
        &[
            "exec",
            "--world",
            "empty-world",
            "--html",
            "empty-world",
            "true",
        ],
    ];
    for args in commands {
        folder.run(args).shows(2, &["would overwrite"]);
    }
    folder
        .run(&["run", "--junit", "old.xml", "--json", "./old.xml"])
        .shows(2, &["two reports"]);
    for (name, text) in files {
        assert_eq!(folder.read(name), text);
    }
}

#[test]
fn a_report_replaces_that_of_an_earlier_run_whatever_it_is_called() {
    let folder = Folder::new()
        .with("mine.yaml", SCENARIO)
        .with("job.sh", "true");
    for _ in 0..2 {
        let args = [
            "run",
            "mine.yaml",
            "--json",
            "a.yaml",
            "--journal",
            "b.json",
            "--html",
            "c",
        ];
        folder.run(&args).shows(0, &[]);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error_and_spoils_no_other_report() {
    let folder = Folder::new();
    let commands: [&[&str]; 5] = [
        &["--help"],
        &["schema", "world"],
        &["rules"],
        &["completions", "zsh"],
        &["run", "--list"],
    ];
    for args in commands {
        let full = fs::File::create("/dev/full").unwrap();
        Ran::of(folder.command(args).stdout(full)).shows(2, &["cannot write to standard output"]);
    }

    let args = ["exec", "--junit", "/dev/full", "--json", "a.json", "true"];
    folder.run(&args).shows(2, &["cannot write /dev/full"]);
    assert!(folder.read("a.json").contains("\"passed\": 1"));
}

#[test]
fn a_program_that_cannot_start_leaves_no_earlier_report() {
    let folder = Folder::new().with("a.xml", "the last run's");
    folder
        .run(&["exec", "--junit", "a.xml", "no-such-program"])
        .shows(127, &[]);
    assert!(folder.read("a.xml").contains("cannot run no-such-program"));
}

/// Under `nohup`, a child would inherit that SIGHUP is ignored. It inherits no handler.
fn let_children_hear_hangups() {
    let runtime = Builder::new_current_thread().enable_io().build().unwrap();
    let _context = runtime.enter();
    drop(signal(SignalKind::hangup()).unwrap());
}

fn send(signal: &str, process: &str) -> bool {
    let mut kill = Command::new("sh");
    kill.args(["-c", &format!("kill -{signal} {process}")]);
    kill.stderr(Stdio::null()).status().unwrap().success()
}

/// The program holds a named pipe open, so reading that to its end shows that the program is gone.
#[test]
fn a_signal_ends_the_program_and_the_report_says_so() {
    let_children_hear_hangups();
    for (signal, status) in [
        ("INT", Some(130)),
        ("TERM", Some(143)),
        ("HUP", Some(129)),
        ("KILL", None),
    ] {
        let folder = Folder::new()
            .with("mine.yaml", format!("{SCENARIO}    may_fail: true\n"))
            .with("job.sh", "mkfifo alive; exec sleep 100000 >alive")
            .with("a.xml", "the last run's");
        let mut command = folder.command(&["run", "mine.yaml", "--junit", "a.xml"]);
        let mut run = command
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        eventually(|| folder.path("alive").exists());
        let alive = fs::File::open(folder.path("alive")).unwrap();

        assert!(send(signal, &run.id().to_string()));

        assert_eq!(run.wait().unwrap().code(), status);
        assert_eq!(std::io::read_to_string(alive).unwrap(), "");
        let report = folder.read("a.xml");
        if status.is_some() {
            assert!(
                report.contains("<failure") && report.contains("interrupted"),
                "{report}"
            );
        } else {
            assert_eq!(report, "");
        }
    }
}

#[test]
fn a_program_has_ended_even_if_it_leaves_a_child() {
    let scenario = format!("{SCENARIO}    expect: {{stdout: \"done\\n\"}}\n");
    let folder = Folder::new()
        .with("mine.yaml", scenario)
        .with("job.sh", "sleep 100000 & echo done");
    folder.run(&["run", "mine.yaml"]).shows(0, &["1 passed"]);
}

fn start_quietly(command: &mut Command) -> Child {
    let streams = command.stdout(Stdio::null()).stderr(Stdio::null());
    streams.spawn().unwrap()
}

#[test]
fn no_command_leaves_a_temporary_file_when_it_is_stopped() {
    let_children_hear_hangups();
    let commands: [&[&str]; 4] = [
        &["serve", "--port=0", "--clock=shared", "--run-steps"],
        &["exec", "--clock=shared", "sh", "job.sh"],
        &["run", "--clock=shared", "mine.yaml"],
        &["explore", "--clock=shared", "mine.yaml"],
    ];
    for args in commands {
        for signal in ["HUP", "INT", "TERM"] {
            let folder = Folder::new()
                .with("mine.yaml", SCENARIO)
                .with("job.sh", "touch started; exec tail -f /dev/null");
            let temporary = tempfile::tempdir().unwrap();
            let count_files = || fs::read_dir(&temporary).unwrap().count();
            let mut run = start_quietly(folder.command(args).env("TMPDIR", temporary.path()));
            let has_started = || args[0] == "serve" || folder.path("started").exists();
            eventually(|| count_files() > 0 && has_started());

            assert!(send(signal, &run.id().to_string()));

            assert!(run.wait().unwrap().code().is_some());
            assert_eq!(count_files(), 0, "{signal} {args:?}");
        }
    }
}

#[test]
fn under_nohup_a_hangup_stops_nothing() {
    let program = "kill -HUP $PPID $$; sleep 0.2; echo survived";
    let script = r#"trap '' HUP; exec "$0" exec sh -c "$1""#;
    let binary = env!("CARGO_BIN_EXE_emr-sim");
    Ran::of(Command::new("sh").args(["-c", script, binary, program])).shows(0, &["survived"]);
}

#[test]
fn exec_can_be_stopped_during_its_last_deliveries_and_still_reports() {
    let_children_hear_hangups();
    let companion = StandIn::new(|_| {
        loop {
            thread::park();
        }
    });
    let folder = Folder::new().with("world.yaml", "clusters: [{}]");
    let flags = ["--world=world.yaml", "--junit=a.xml", &companion.flag];
    // The call makes the world's cluster, whose metrics the companion then never takes.
    let program = r#""$0" import j-1 & until [ -e asked ]; do sleep 0.01; done; kill $!"#;
    let program = ["sh", "-c", program, env!("CARGO_BIN_EXE_emr-sim")];
    let mut exec = start_quietly(&mut folder.command(&[&["exec"], &flags[..], &program].concat()));
    eventually(|| !companion.take().is_empty());
    let folder = folder.with("asked", "");

    // A signal that comes before the program has ended goes to that, so it is sent until it works.
    eventually(|| !send("HUP", &exec.id().to_string()) || exec.try_wait().unwrap().is_some());

    assert_eq!(exec.wait().unwrap().code(), Some(129));
    assert!(folder.read("a.xml").contains("interrupted"));
}

/// Returns a folder with a scenario whose program leaves its cluster running.
fn careless_launcher() -> Folder {
    let spec = "{name: etl, release_label: emr-7.2.0, service_role: a, instance_profile: b, \
                master: {instance_type: m5.xlarge}}";
    let program = [env!("CARGO_BIN_EXE_emr-sim"), "apply", "--yes", "spec.yaml"];
    let steps = serde_json::json!([{"run": program, "timeout": "5m"}]);
    Folder::new().with("spec.yaml", spec).with(
        "mine.yaml",
        format!("name: mine\nclock: instant\nsteps: {steps}"),
    )
}

#[test]
fn explore_replaces_no_file_and_repeats_none() {
    let folder = careless_launcher();
    let explore = |folder: &Folder| folder.run(&["explore", "mine.yaml", "--fail-fast"]);
    let first = "found/mine-left-running.yaml";
    explore(&folder).shows(1, &[first]);
    explore(&folder).shows(1, &[first]);
    let found = folder.read(first);

    let folder = folder.with(first, "# My own notes.");
    explore(&folder).shows(1, &["found/mine-left-running-2.yaml"]);

    assert_eq!(folder.read(first), "# My own notes.");
    assert_eq!(folder.read("found/mine-left-running-2.yaml"), found);
}

#[test]
fn explore_saves_what_it_has_found_when_it_is_interrupted() {
    let folder = careless_launcher();
    let mut command = folder.command(&["explore", "mine.yaml", "--seeds=4000000000", "-j1"]);
    let mut explore = command
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut news = BufReader::new(explore.stderr.take().unwrap()).lines();
    news.find(|line| line.as_ref().unwrap().contains("left-running"));

    assert!(send("INT", &explore.id().to_string()));

    assert_eq!(explore.wait().unwrap().code(), Some(130));
    assert_eq!(fs::read_dir(folder.path("found")).unwrap().count(), 1);
    let replay = ["run", "found/mine-left-running.yaml"];
    folder.run(&replay).shows(1, &["left-running"]);
}
