//! `--run-steps`: what may start a program, and that no process outlives its reason.

use std::{fs, path::PathBuf, process::Command};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Folder, Served, command_step, eventually, launch_request};

fn shell_step(script: &str) -> Value {
    command_step(&["sh", "-c", script])
}

fn launch_with(script: &str) -> Value {
    let mut request = launch_request("etl");
    request["Steps"] = json!([shell_step(script)]);
    request
}

fn step_of(server: &Served, cluster: &Value) -> Value {
    server.call("ListSteps", &json!({"ClusterId": cluster}))["Steps"][0].clone()
}

struct Mark {
    file: PathBuf,
    _folder: TempDir,
}

fn mark() -> Mark {
    let folder = tempfile::tempdir().unwrap();
    Mark {
        file: folder.path().join("mark"),
        _folder: folder,
    }
}

#[test]
fn without_the_flag_neither_a_request_nor_a_world_starts_a_program() {
    let mark = mark();
    let request = launch_with(&format!("touch {}", mark.file.display()));
    let world = json!({"clusters": [{"launch": request}]}).to_string();
    for (flags, has_run) in [(&[][..], false), (&["--run-steps"], true)] {
        let server = Served::new(&[&["--clock=instant"], flags].concat());
        assert_eq!(server.control("PUT /_sim/world", &world).0, 200);
        assert_eq!(server.control("PUT /_sim/world", "run_steps: true").0, 400);
        server.call("RunJobFlow", &request);
        for cluster in server.call("ListClusters", &json!({}))["Clusters"]
            .as_array()
            .unwrap()
        {
            eventually(|| step_of(&server, &cluster["Id"])["Status"]["State"] == "COMPLETED");
        }
        assert_eq!(mark.file.exists(), has_run);
    }
}

#[test]
fn with_the_flag_no_web_page_and_no_other_machine_can_start_one() {
    let server = Served::new(&["--clock=instant", "--run-steps"]);
    let request = launch_with("true");
    let world = json!({"clusters": [{"launch": request}]}).to_string();
    let target = ("x-amz-target", "ElasticMapReduce.RunJobFlow");
    for origin in ["https://example.com", "null", &server.url] {
        let headers = [("origin", origin), target];
        assert_eq!(
            server
                .http("POST /", &headers, &request.to_string())
                .unwrap()
                .0,
            403
        );
        assert_eq!(
            server.http("PUT /_sim/world", &headers, &world).unwrap().0,
            403
        );
    }
    assert_eq!(
        server.call("ListClusters", &json!({})),
        json!({"Clusters": []})
    );
    let everywhere = ["serve", "--run-steps", "--host=0.0.0.0", "--port=0"];
    Folder::new().run(&everywhere).shows(2, &["loopback alone"]);
}

#[test]
fn no_clock_jumps_past_a_step_that_runs_and_its_status_decides() {
    for clock in ["auto", "instant", "manual"] {
        let mark = mark();
        let server = Served::new(&["--clock", clock, "--run-steps"]);
        let script = format!(
            "until [ -e {} ]; do sleep 0.01; done; [ $MODE$AWS_ENDPOINT_URL != test{} ]",
            mark.file.display(),
            server.url
        );
        let mut request = launch_with(&script);
        let export = json!({"Classification": "export", "Properties": {"MODE": "test"}});
        request["Configurations"] =
            json!([{"Classification": "spark-env", "Configurations": [export]}]);
        let cluster = server.call("RunJobFlow", &request)["JobFlowId"].clone();
        server.control("POST /_sim/advance", "by: 1d");
        for _ in 0..20 {
            assert_eq!(step_of(&server, &cluster)["Status"]["State"], "RUNNING");
        }
        fs::write(&mark.file, "").unwrap();
        eventually(|| step_of(&server, &cluster)["Status"]["State"] == "FAILED");
    }
}

/// A process that has ended may linger as a zombie, where nothing reaps orphans.
fn is_alive(pid: &str) -> bool {
    let ps = Command::new("ps")
        .args(["-o", "stat=", "-p", pid])
        .output()
        .unwrap();
    ps.status.success() && !ps.stdout.starts_with(b"Z")
}

#[test]
fn no_process_of_a_step_outlives_the_step_its_cluster_or_the_simulator() {
    for ending in ["cancel", "terminate", "event", "reset", "TERM", "KILL"] {
        let mark = mark();
        let mut server = Served::new(&["--clock=instant", "--run-steps"]);
        let script = format!(
            "trap '' TERM; sleep 1000 & echo $$ $! > {}; wait",
            mark.file.display()
        );
        let cluster = server.call("RunJobFlow", &launch_with(&script))["JobFlowId"].clone();
        let read_pids = || fs::read_to_string(&mark.file).unwrap_or_default();
        eventually(|| read_pids().ends_with('\n'));
        let pids = read_pids();
        assert!(pids.split_whitespace().all(is_alive));

        let step = step_of(&server, &cluster)["Id"].clone();
        match ending {
            "cancel" => drop(server.call(
                "CancelSteps",
                &json!({"ClusterId": cluster, "StepIds": [step]}),
            )),
            "terminate" => {
                drop(server.call("TerminateJobFlows", &json!({"JobFlowIds": [cluster]})))
            }
            "event" => drop(server.control("POST /_sim/events", "event: lose-master")),
            "reset" => drop(server.control("POST /_sim/reset", "")),
            signal => drop(server.stop(signal)),
        }
        eventually(|| !pids.split_whitespace().any(is_alive));
    }
}

#[test]
fn the_journal_of_real_steps_replays_without_running_them() {
    let server = Served::new(&["--run-steps"]);
    let mut request = launch_request("etl");
    // By their words alone, the first of these would succeed and the second would fail.
    let steps = ["test -d /nowhere", "true || exit 1", "sleep 1000"].map(shell_step);
    request["Steps"] = json!(steps);
    let cluster = server.call("RunJobFlow", &request)["JobFlowId"].clone();
    eventually(|| step_of(&server, &cluster)["Status"]["State"] == "RUNNING");
    server.call("TerminateJobFlows", &json!({"JobFlowIds": [cluster]}));
    step_of(&server, &cluster);

    let journal = server.http("GET /_sim/journal", &[], "").unwrap().1;
    let folder = Folder::new().with("run.json", journal);
    let scenario = folder
        .run(&["to-scenario", "run.json"])
        .shows(0, &["FAILED"])
        .stdout;
    folder
        .with("replay.yaml", scenario)
        .run(&["run", "replay.yaml"])
        .shows(0, &["1 passed"]);
}

/// Runs a step's script where `spark-submit` only runs `report`, and returns what that printed.
fn seen_by_spark(script: &str, report: &str, defaults: Value) -> String {
    let mark = mark();
    let folder = mark.file.parent().unwrap();
    let fake = folder.join("spark-submit");
    // Unlike some shells, bash passes on a variable whose name has a dot.
    fs::write(
        &fake,
        format!("#!/bin/bash\n{{ {report}; }} > \"${{0%/*}}/mark\""),
    )
    .unwrap();
    Command::new("chmod").arg("+x").arg(&fake).status().unwrap();
    let path = format!("{}:/usr/bin:/bin", folder.display());
    let server = Served::with_path(&["--clock=instant", "--run-steps"], &path);

    let mut request = launch_with(script);
    request["Configurations"] =
        json!([{"Classification": "spark-defaults", "Properties": defaults}]);
    let cluster = server.call("RunJobFlow", &request)["JobFlowId"].clone();
    eventually(|| step_of(&server, &cluster)["Status"]["State"] == "COMPLETED");
    let seen = fs::read_to_string(&mark.file).unwrap();
    seen.replace(&server.url, "SIMULATOR")
}

#[test]
fn spark_submit_is_made_to_run_locally_wherever_a_step_calls_it() {
    let script = "spark-submit --deploy-mode cluster --master=yarn -v --conf 'a=b c' \
                  --conf 'spark.yarn.appMasterEnv.MODE=$(a) b' \
                  -c spark.yarn.appMasterEnv.app.env=test job.py --master mine";
    let report = r#"printf '%s|' "$@" "$MODE"; printenv app.env; cat "$SPARK_CONF_DIR"/*"#;

    let seen = seen_by_spark(script, report, json!({"spark.mine": "1"}));

    assert!(
        seen.starts_with("-v|--conf|a=b c|job.py|--master|mine|$(a) b|test\n"),
        "{seen}"
    );
    assert!(seen.contains("fs.s3a.endpoint=SIMULATOR"), "{seen}");
    assert!(seen.contains("spark.mine=1"), "{seen}");
}

#[test]
fn no_property_of_a_step_or_its_cluster_leads_spark_past_the_simulator() {
    let properties = [
        "spark.yarn.appMasterEnv.AWS_ACCESS_KEY_ID",
        "spark.yarn.appMasterEnv.AWS_PROFILE",
        "spark.yarn.appMasterEnv.https_proxy",
        "spark.executorEnv.AWS_ENDPOINT_URL",
        "spark.executorEnv.NO_PROXY",
        "spark.hadoop.fs.s3a.endpoint",
        "spark.hadoop.fs.s3a.access.key",
        "spark.hadoop.fs.s3a.bucket.my.data.endpoint",
    ];
    let options = properties.map(|name| format!("--conf {name}=the-real-one"));
    let lines = properties.map(|name| format!("{name} the-real-one"));
    let script = format!(
        "echo '{}\nspark.mine 1' > mine.conf; spark-submit --properties-file mine.conf {} job.py",
        lines.join("\n"),
        options.join(" ")
    );
    let report = r#"cat "$2"; echo END; echo "$@"; env; cat "$SPARK_CONF_DIR/spark-defaults.conf""#;
    let defaults = properties.iter().map(|&name| (name, "the-real-one"));

    let seen = seen_by_spark(&script, report, defaults.collect());

    assert!(!seen.contains("the-real-one"), "{seen}");
    let own_file = seen.split("END").next().unwrap();
    assert!(own_file.contains("spark.mine 1") && own_file.contains("s3a.endpoint=SIMULATOR"));
}

#[test]
#[cfg(target_os = "linux")]
fn what_steps_print_takes_no_disk_and_does_not_stay_in_memory() {
    let server = Served::new(&["--clock=instant", "--run-steps"]);
    // Output that went to a file would pass the limit on a file's size, which fails the step.
    let noisy = shell_step("ulimit -f 1000; head -c 20000000 /dev/zero");
    let mut request = launch_request("etl");
    request["Steps"] = vec![noisy; 20].into();

    let cluster = server.call("RunJobFlow", &request)["JobFlowId"].clone();

    eventually(|| step_of(&server, &cluster)["Status"]["State"] == "COMPLETED");
    let peak = server.peak_memory_mib();
    assert!(peak < 200, "{peak} MiB");
}
