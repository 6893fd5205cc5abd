//! The binary, as a user runs it.

use std::{
    io::{BufRead, BufReader},
    process::{Command, Stdio},
};

use serde_json::{Value, json};

use crate::support::{Folder, Ran, Served, launch_request};

#[test]
fn one_seed_gives_one_journal_in_any_process_and_another_gives_other_ids() {
    let journal = |seed, jobs| {
        let folder = Folder::new();
        folder
            .run(&["run", "--seed", seed, "-j", jobs, "--journal", "journal"])
            .shows(0, &[" passed, 0 failed"]);
        folder.read("journal")
    };
    let first = journal("7", "1");
    assert!(first == journal("7", "2"));
    let id = regex::Regex::new("j-[0-9A-Z]{11,}")
        .unwrap()
        .find(&first)
        .unwrap()
        .as_str();
    assert!(!journal("8", "2").contains(id));
}

#[test]
fn a_failure_shows_where_what_the_last_calls_and_how_to_repeat_it() {
    let scenario = "\
name: wrong
steps:
  - launch: {}
  - wait: WAITING
    expect: {Cluster.ReleaseLabel: emr-1}
";
    let parts = [
        "a.yaml:5",
        "expected:",
        "emr-1",
        "actual:",
        "emr-7.2.0",
        "DescribeCluster",
        "emr-sim run a.yaml",
    ];
    Folder::new()
        .with("a.yaml", scenario)
        .run(&["run", "a.yaml"])
        .shows(1, &parts);
}

#[test]
fn a_fault_that_never_fires_fails_its_scenario() {
    let scenario =
        "name: idle\nsteps:\n  - fault: {operation: AddTags, fault: throttle}\n  - launch: {}\n";
    Folder::new()
        .with("a.yaml", scenario)
        .run(&["run", "a.yaml"])
        .shows(1, &["never fired"]);
}

#[test]
fn shards_share_out_the_scenarios() {
    let names = |more: &[&str]| {
        let listed = Folder::new()
            .run(&[&["run", "--list"], more].concat())
            .shows(0, &[])
            .stdout;
        listed
            .lines()
            .filter_map(|line| line.split(' ').next().map(str::to_owned))
            .collect::<Vec<_>>()
    };
    let mut whole = names(&[]);
    let mut shards = [names(&["--shard", "1/2"]), names(&["--shard", "2/2"])].concat();
    whole.sort();
    shards.sort();
    assert_eq!(shards, whole);
}

#[test]
fn run_checks_another_endpoint_and_ends_what_it_launched() {
    let server = Served::new(&[]);
    let folder = Folder::new().with(
        "a.yaml",
        include_str!("../../scenarios/conformance/origin-threads.yaml"),
    );
    folder
        .run(&[
            "run",
            "a.yaml",
            "--endpoint",
            &server.url,
            "--only",
            "group",
        ])
        .shows(0, &[" 0 failed"]);

    let journal = server.control("GET /_sim/journal", "").1;
    assert!(
        journal["entries"]
            .as_array()
            .unwrap()
            .iter()
            .any(|entry| entry["operation"] == "RunJobFlow")
    );
    assert!(
        !server
            .control("GET /_sim/findings", "")
            .1
            .to_string()
            .contains("left-running")
    );
}

#[test]
fn every_help_has_an_example_and_no_colour_when_piped() {
    let folder = Folder::new();
    let overview = folder.run(&["--help"]).shows(0, &["Examples:"]).stdout;
    let commands = overview
        .split("\n\n")
        .find_map(|part| part.strip_prefix("Commands:\n"))
        .unwrap()
        .lines();
    for name in commands
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|name| !["", "help"].contains(name))
    {
        let help = folder
            .run(&[name, "--help"])
            .shows(0, &["Example", &format!("emr-sim {name}")]);
        assert!(!help.stdout.contains('\x1b'));
    }
    let coloured = |name| {
        Ran::of(
            folder
                .command(&["run", "--only", "govcloud"])
                .env("CLICOLOR_FORCE", "1")
                .env(name, "1"),
        )
    };
    assert!(
        coloured("OTHER").stdout.contains('\x1b') && !coloured("NO_COLOR").stdout.contains('\x1b')
    );
    assert!(
        !folder
            .run(&["run", "--only", "govcloud"])
            .stdout
            .contains('\x1b')
    );
}

#[test]
fn a_rule_is_explained_and_a_misspelt_one_is_corrected() {
    Folder::new()
        .run(&["rules", "group-cluster-not-up"])
        .shows(0, &["may only be modified", "observed", "https://"]);
    Folder::new()
        .run(&["rules", "group-cluster-notup"])
        .shows(2, &["group-cluster-not-up"]);
}

#[test]
fn exec_hides_credentials_and_passes_on_output_and_status() {
    let folder = Folder::new();
    let mut exec = folder.command(&["exec", "--", "sh", "-c", "env; echo oops >&2; exit 7"]);
    exec.envs([
        ("AWS_PROFILE", "REAL"),
        ("AWS_SECRET_ACCESS_KEY", "REAL"),
        ("AWS_ENDPOINT_URL_EMR", "REAL"),
    ]);
    let ran = Ran::of(&mut exec).shows(7, &["AWS_ENDPOINT_URL=http://127.0.0.1:", "oops"]);
    assert!(!ran.stdout.contains("REAL"));
}

#[test]
fn exec_passes_on_a_signal() {
    let folder = Folder::new();
    let script = "trap 'exit 9' TERM; echo ready; while :; do sleep 0.05; done";
    let mut exec = folder.command(&["exec", "--", "sh", "-c", script]);
    let mut child = exec
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    BufReader::new(child.stdout.as_mut().unwrap())
        .read_line(&mut String::new())
        .unwrap();
    Command::new("sh")
        .args(["-c", &format!("kill {}", child.id())])
        .status()
        .unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(9));
}

#[test]
fn exec_fails_on_a_finding_only_if_strict_and_its_journal_replays() {
    let folder = Folder::new().with("spec.yaml", include_str!("../../examples/fleets.yaml"));
    let exec = |flags: &[&str]| {
        let apply = [
            "--",
            env!("CARGO_BIN_EXE_emr-sim"),
            "apply",
            "--yes",
            "spec.yaml",
        ];
        folder.run(&[&["exec", "--journal", "run.json"], flags, &apply].concat())
    };
    exec(&[]).shows(0, &["left-running", "1 finding"]);
    exec(&["--strict"]).shows(1, &["left-running"]);
    exec(&["--strict", "--allow", "left-running"]).shows(0, &["0 findings"]);

    let scenario = folder
        .run(&["to-scenario", "run.json"])
        .shows(0, &["RunJobFlow", "${cluster}"])
        .stdout;
    folder
        .with("bug.yaml", scenario)
        .run(&["run", "bug.yaml"])
        .shows(0, &["1 passed"]);
}

#[test]
fn each_example_is_planned_applied_and_destroyed() {
    for spec in [
        include_str!("../../examples/groups.yaml"),
        include_str!("../../examples/fleets.yaml"),
    ] {
        let server = Served::new(&[]);
        let folder = Folder::new()
            .with("a.yaml", spec)
            .with("b.yaml", spec.replace("emr-7.2.0", "emr-7.3.0"));
        let run = |args: &[&str]| server.reconcile(&folder, args);

        run(&["plan", "--check", "a.yaml"]).shows(1, &["create"]);
        run(&["apply", "a.yaml"]).shows(2, &["--yes"]);
        run(&["apply", "--yes", "a.yaml"]).shows(0, &[&server.url, "us-east-1", "Done."]);
        run(&["plan", "--check", "a.yaml"]).shows(0, &[]);
        run(&["plan", "b.yaml"]).shows(0, &["release_label", "forces replacement"]);
        run(&["destroy", "--yes", "a.yaml"]).shows(0, &["has ended"]);
        assert_eq!(server.control("GET /_sim/findings", "").1, json!([]));
    }
}

#[test]
fn the_plan_for_an_import_only_adds_the_tag() {
    let server = Served::new(&[]);
    let id = server.call("RunJobFlow", &launch_request("theirs"))["JobFlowId"].clone();
    server.control("POST /_sim/advance", "by: 10m");

    let spec = server
        .reconcile(&Folder::new(), &["import", id.as_str().unwrap()])
        .shows(0, &[])
        .stdout;
    let plan = server
        .reconcile(
            &Folder::new().with("a.yaml", spec),
            &["plan", "--json", "a.yaml"],
        )
        .shows(0, &["emr-sim:cluster"]);

    let changes = &serde_json::from_str::<Value>(&plan.stdout).unwrap()["changes"];
    assert_eq!(
        (
            changes.as_array().unwrap().len(),
            changes[0]["fields"].as_array().unwrap().len()
        ),
        (1, 1)
    );
}

#[test]
fn a_message_leads_to_its_rule_and_the_rule_to_a_scenario() {
    let folder = Folder::new();
    folder
        .run(&["rules", "The given SSH key name was invalid"])
        .shows(0, &["key-pair-unknown"]);
    folder
        .run(&["rules", "The printer has caught fire"])
        .shows(2, &["to-scenario"]);

    let example = folder
        .run(&["rules", "key-pair-unknown", "--example"])
        .stdout;

    folder
        .with("bug.yaml", example)
        .run(&["run", "bug.yaml"])
        .shows(0, &["1 passed"]);
}

#[test]
fn a_refusal_by_the_catalogue_says_how_to_get_past_it() {
    let folder = Folder::new().with(
        "new.yaml",
        "{name: new, steps: [{launch: {ReleaseLabel: emr-7.99.0}}]}",
    );
    folder.run(&["run", "new.yaml"]).shows(1, &["`releases`"]);
    folder
        .run(&["rules", "application-unknown"])
        .shows(0, &["to lift:", "`disabled_rules: [application-unknown]`"]);
}
