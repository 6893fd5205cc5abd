//! Whole explorations, as a user runs them.

use std::{env, fs, path::Path};

use libtest_mimic::Trial;
use serde_json::json;

use crate::{emr_sim, job_command};

macro_rules! tests {
    ($($test:ident),* $(,)?) => {
        [$(Trial::test(stringify!($test), || {
            $test(tempfile::tempdir()?.path());
            Ok(())
        })),*]
    };
}

pub(crate) fn all() -> impl IntoIterator<Item = Trial> {
    tests![
        a_careful_job_passes_at_every_point,
        each_file_replays_its_finding_and_common_findings_come_last,
        the_sweep_goes_on_after_a_finding_in_the_undisturbed_run,
        a_program_that_fails_undisturbed_is_reported_as_that,
        shards_share_the_trials_out,
        fail_fast_stops_at_the_first_finding,
        a_scenario_is_swept_in_each_of_its_steps,
        exec_finds_a_false_success_too,
    ]
}

fn explore_job(folder: &Path, flags: &[&str], habits: &[&str]) -> (i32, String) {
    let command = job_command(habits);
    let command = Vec::from_iter(command.iter().map(String::as_str));
    emr_sim(folder, &[&["explore"], flags, &["--"], &command].concat())
}

/// Returns the name of each trial in a JUnit report.
fn trials_in(report: &Path) -> Vec<String> {
    let text = fs::read_to_string(report).unwrap();
    let cases = text.split("<testcase name=\"").skip(1);
    let names = cases.map(|case| case.split('"').next().unwrap().to_owned());
    Vec::from_iter(names.filter(|name| !name.ends_with("undisturbed")))
}

/// Runs each file that was saved, and returns the findings that they show, in order of their ids.
fn replayed_findings(folder: &Path) -> Vec<String> {
    let mut findings = Vec::new();
    for entry in fs::read_dir(folder.join("found")).unwrap() {
        let file = entry.unwrap().path();
        let text = fs::read_to_string(&file).unwrap();
        let finding = text.split('`').nth(1).unwrap().to_owned();
        let (status, replay) = emr_sim(folder, &["run", file.to_str().unwrap()]);
        assert_eq!(status, 1, "{text}\n{replay}");
        assert!(replay.contains(&format!("{finding}: ")), "{text}\n{replay}");
        findings.push(finding);
    }
    findings.sort();
    findings.dedup();
    findings
}

fn a_careful_job_passes_at_every_point(folder: &Path) {
    let (status, output) = explore_job(folder, &["--also=kill", "--junit=a.xml"], &[]);

    assert_eq!(status, 0, "{output}");
    let (_, points) = output.split_once("0 findings; tried ").unwrap();
    let words = Vec::from_iter(points.split_whitespace());
    assert_eq!(words[0], words[2], "{output}");
    let trials = trials_in(&folder.join("a.xml")).join("\n");
    for trouble in [
        "the 1st RunJobFlow takes effect but its answer is lost",
        "the 2nd AddJobFlowSteps is throttled",
        "a launch takes 20m",
        "is interrupted",
        "other people",
        "killed during",
    ] {
        assert!(trials.contains(trouble), "no `{trouble}` in:\n{trials}");
    }
    assert!(!folder.join("found").exists());
}

fn each_file_replays_its_finding_and_common_findings_come_last(folder: &Path) {
    let habits = ["takes-any-end", "never-looks"];
    let (status, output) = explore_job(folder, &["--seeds=5"], &habits);

    assert_eq!(status, 1, "{output}");
    assert_eq!(
        replayed_findings(folder),
        [
            "duplicate-after-lost-response",
            "false-success",
            "work-done-twice",
            "write-to-ended-cluster"
        ]
    );
    let (particular, common) = output.split_once("Most clients have these too").unwrap();
    assert!(particular.contains("    false-success: "), "{output}");
    assert!(common.contains("    work-done-twice: "), "{output}");
    assert!(common.contains("replay:  emr-sim run found/"), "{output}");
}

fn the_sweep_goes_on_after_a_finding_in_the_undisturbed_run(folder: &Path) {
    let world = "steps: [{name: orders, exit_code: 1}]";
    fs::write(folder.join("world.yaml"), world).unwrap();
    let flags = [
        "--world=world.yaml",
        "--seeds=0",
        "--allow=write-to-ended-cluster",
    ];
    let (status, output) = explore_job(folder, &flags, &["takes-any-end", "never-retries"]);

    assert_eq!(status, 1, "{output}");
    assert!(output.contains("it happens by itself"), "{output}");
    assert_eq!(replayed_findings(folder), ["false-success", "gave-up"]);
}

fn a_program_that_fails_undisturbed_is_reported_as_that(folder: &Path) {
    let (status, output) = explore_job(folder, &[], &["is-guest"]);

    assert_eq!(status, 1, "{output}");
    assert!(output.contains("fails when nothing goes wrong"), "{output}");
    assert!(output.contains("the cluster is not up"), "{output}");
    assert!(!folder.join("found").exists());
}

fn shards_share_the_trials_out(folder: &Path) {
    let trials_of = |shard: &str| {
        let flags = ["--seeds=4", "--junit=a.xml", "--shard", shard];
        explore_job(folder, &flags, &["never-looks"]);
        trials_in(&folder.join("a.xml"))
    };
    let (whole, first, second) = (trials_of("1/1"), trials_of("1/2"), trials_of("2/2"));

    assert!(first.len() < whole.len() && second.len() < whole.len());
    let left_out = whole
        .iter()
        .filter(|trial| !first.contains(trial) && !second.contains(trial));
    assert_eq!(Vec::from_iter(left_out), [""; 0]);
}

fn fail_fast_stops_at_the_first_finding(folder: &Path) {
    let habits = ["takes-any-end", "never-retries"];
    let (status, output) = explore_job(folder, &["--fail-fast"], &habits);

    assert_eq!(status, 1, "{output}");
    assert_eq!(replayed_findings(folder), ["false-success"]);
}

fn a_scenario_is_swept_in_each_of_its_steps(folder: &Path) {
    let program = env::current_exe().unwrap();
    let steps = ["up", "down"].map(|part| json!({"run": [program, "--client", part]}));
    let scenario = json!({"name": "naive", "steps": steps});
    fs::write(folder.join("naive.json"), scenario.to_string()).unwrap();

    let (status, output) = emr_sim(folder, &["explore", "naive.json"]);

    assert_eq!(status, 1, "{output}");
    let findings = replayed_findings(folder);
    for expected in ["left-running", "write-to-ended-cluster"] {
        assert!(findings.iter().any(|found| found == expected), "{output}");
    }
}

fn exec_finds_a_false_success_too(folder: &Path) {
    let world = "steps: [{name: orders, exit_code: 1}]";
    fs::write(folder.join("world.yaml"), world).unwrap();
    let exec = |flag: &str, habits: &[&str]| {
        let command = job_command(habits);
        let mut words = vec!["exec", "--world=world.yaml", "--strict", flag, "--"];
        words.extend(command.iter().map(String::as_str));
        let (status, output) = emr_sim(folder, &words);
        (status, output.contains("false-success"))
    };

    assert_eq!(exec("--seed=1", &["takes-any-end"]), (1, true));
    assert_eq!(
        exec("--allow=false-success", &["takes-any-end"]),
        (0, false)
    );
    assert_eq!(exec("--seed=1", &[]), (1, false));
}
