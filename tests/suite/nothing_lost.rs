//! A command never replaces the user's files, never loses output in silence, and cleans up when it
//! is stopped.

use std::{
    fs,
    process::{Command, Stdio},
    thread,
    time::Duration,
};

use crate::support::{Folder, Ran};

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

fn send(signal: &str, process: &str) -> bool {
    let mut kill = Command::new("sh");
    kill.args(["-c", &format!("kill -{signal} {process}")]);
    kill.stderr(Stdio::null()).status().unwrap().success()
}

/// Waits for a file that the program writes, for as long as that takes.
fn wait_for(folder: &Folder, name: &str) {
    while !folder.path(name).exists() {
        thread::sleep(Duration::from_millis(20));
    }
}

/// The program holds a named pipe open, so reading that to its end shows that the program is gone.
#[test]
fn a_signal_ends_the_program_and_the_report_says_so() {
    for (signal, status) in [("INT", Some(130)), ("TERM", Some(143)), ("KILL", None)] {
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
        wait_for(&folder, "alive");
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
