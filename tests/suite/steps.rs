//! Which steps cannot work, and how many steps a cluster remembers.

use serde_json::{Value, json};

use crate::support::{Core, command_step, launch_request, manual};

/// Returns an account whose S3 has `s3://data/job.py`, and one file in `s3://data/conf/`.
fn account(steps: &Value) -> Core {
    let mut core = Core::with(manual());
    let exists = json!({"s3_objects": ["s3://data/job.py", "s3://data/conf/a.xml"]});
    let world = json!({"exists": exists, "steps": steps});
    core.set_world(serde_json::from_value(world).unwrap())
        .unwrap();
    core
}

/// Runs commands, whose words are split at `|`, on a new cluster. Returns the last one's state.
fn last_state(core: &mut Core, more: &Value, commands: &[&str]) -> Value {
    let mut request = launch_request("etl");
    request["Applications"] = applications(&["Hadoop", "Hive", "Spark"])["Applications"].take();
    let step = |line: &&str| match line.strip_prefix("bash ") {
        Some(script) => command_step(&["bash", "-c", script]),
        None => command_step(&Vec::from_iter(line.split('|'))),
    };
    request["Steps"] = commands.iter().map(step).collect();
    for (member, value) in more.as_object().into_iter().flatten() {
        request[member] = value.clone();
    }
    let id = core.call("RunJobFlow", &request)["JobFlowId"].clone();
    core.advance(3600);
    core.call("ListSteps", &json!({"ClusterId": id}))["Steps"][0]["Status"]["State"].clone()
}

#[track_caller]
fn assert_ends(state: &str, more: &Value, commands: &[&str]) {
    let ended = last_state(&mut account(&json!([])), more, commands);
    assert_eq!(ended, state, "{commands:?} with {more}");
}

fn applications(names: &[&str]) -> Value {
    json!({"Applications": Vec::from_iter(names.iter().map(|name| json!({"Name": name})))})
}

#[test]
fn a_program_needs_an_application_that_brings_it() {
    for (command, lacking, bringing) in [
        ("spark-submit|job.py", "Hadoop", "spark"),
        ("/usr/bin/spark-sql|-e|select 1", "Hive", "Livy"),
        (
            "bash cd /tmp && sudo spark-submit job.py",
            "Flink",
            "Zeppelin",
        ),
        ("hive-script|--run-hive-script", "Spark", "Trino"),
        ("pig-script|--run-pig-script", "Hive", "Pig"),
        ("flink|run|job.jar", "Spark", "Flink"),
        ("s3-dist-cp|--src|/a|--dest|/b", "Spark", "Hadoop"),
    ] {
        assert_ends("FAILED", &applications(&[lacking]), &[command]);
        assert_ends("COMPLETED", &applications(&[lacking, bringing]), &[command]);
    }
}

#[test]
fn a_program_may_come_from_a_bootstrap_action_an_image_or_an_earlier_script() {
    let job = "spark-submit|job.py";
    let plain = applications(&["Hadoop"]);
    let action = json!({"Name": "setup", "ScriptBootstrapAction": {"Path": "file:///setup.sh"}});
    for (member, value) in [
        ("BootstrapActions", json!([action])),
        ("CustomAmiId", json!("ami-0123456789abcdef0")),
    ] {
        let mut more = plain.clone();
        more[member] = value;
        assert_ends("COMPLETED", &more, &[job]);
    }
    assert_ends("COMPLETED", &plain, &["sudo|pip|install|pyspark", job]);
    assert_ends(
        "COMPLETED",
        &plain,
        &["bash pip install pyspark && spark-submit a.py"],
    );
    assert_ends("COMPLETED", &plain, &["/opt/spark/bin/spark-submit|job.py"]);
    assert_ends("COMPLETED", &plain, &["bash spark-submit a.py || true"]);
    assert_ends("FAILED", &plain, &["echo|hello", job]);
}

#[test]
fn a_command_that_is_sure_to_fail_fails() {
    for command in [
        "spark-submit job.py",
        "spark-submit|--deploy-mode cluster|s3://data/job.py",
        "bash set -e; spark-submit --num_executors 2 job.py > log; echo done",
        "spark-submit|--py-files|local.zip,s3://data/absent.zip#lib|s3://data/job.py",
        "spark-submit|--jars=s3a://data/absent.jar|s3://data/job.py",
        "hive-script|--run-hive-script|--args|-f|s3://data/absent.hql",
        "aws|s3|cp|--quiet|s3://data/absent.jar|.",
        "bash aws s3 cp s3://data/job.py . && aws s3 cp s3://data/absent.py . && ./run.sh",
        "hadoop|fs|-get|s3://data/absent",
        "hadoop-streaming|-files|s3://data/absent.py#map.py|-mapper|map.py",
        "hadoop-streaming|-mapper|cat|-reducer|sh -c \"cat; exit 2\"",
        "hadoop|jar|/usr/lib/hadoop/hadoop-streaming.jar|-mapper|/bin/false",
    ] {
        assert_ends("FAILED", &Value::Null, &[command]);
    }
}

#[test]
fn a_command_that_may_work_completes() {
    for command in [
        "spark-submit||--verbose|s3://data/job.py|--deploy_mode|s3://data/absent",
        "bash spark-submit $OPTIONS --class Job",
        "spark-submit|--jars|s3://data/lib/*.jar|--files|s3://data/conf|s3://data/job.py",
        "aws|s3|cp|--recursive|s3://data/absent|.",
        "aws|s3|cp|report.csv|s3://data/absent.csv",
        "aws|s3|sync|s3://data/absent/|.",
        "bash aws s3 cp s3://data/$(date +%F).csv .",
        "bash aws s3 cp s3://data/absent.jar . || echo optional",
        "bash aws s3 cp a.csv s3://data/out/ && aws s3 cp s3://data/out/a.csv .",
        "bash ./export.sh && aws s3 cp s3://data/export.csv .",
        "s3-dist-cp|--src|s3://data/absent|--dest|/in",
        "hadoop-streaming|-input|s3://data/absent|-mapper|grep false",
        "hadoop-streaming|-numReduceTasks|0|-mapper|cat|-reducer|false",
        "hadoop-streaming|-D|stream.non.zero.exit.is.failure=false|-mapper|false",
    ] {
        assert_ends("COMPLETED", &Value::Null, &[command]);
    }
}

#[test]
fn a_file_is_not_missing_if_work_that_was_not_run_could_have_written_it() {
    let (job, copy) = (
        "spark-submit|s3://data/job.py",
        "aws|s3|cp|s3://data/out/part-0|.",
    );
    assert_ends("COMPLETED", &Value::Null, &[job, copy]);
    assert_ends(
        "COMPLETED",
        &Value::Null,
        &["aws|s3|sync|.|s3://data/out", copy],
    );
    assert_ends(
        "FAILED",
        &Value::Null,
        &["aws|s3|sync|.|s3://data/other", copy],
    );
    assert_ends("FAILED", &Value::Null, &[copy, copy]);
    let action = json!({"Name": "setup", "ScriptBootstrapAction": {"Path": "file:///setup.sh"}});
    assert_ends("COMPLETED", &json!({"BootstrapActions": [action]}), &[copy]);

    let generated = "spark-submit|s3://data/out/job.py";
    assert_ends("FAILED", &Value::Null, &[job, generated]);
    assert_ends(
        "COMPLETED",
        &Value::Null,
        &["build|--to=s3://data/out/", generated],
    );
}

#[test]
fn a_step_of_another_cluster_counts_only_if_it_names_the_place() {
    let copy = ["aws|s3|cp|s3://data/out/part-0|."];
    let mut core = account(&json!([]));
    last_state(&mut core, &Value::Null, &["spark-submit|s3://data/job.py"]);
    assert_eq!(last_state(&mut core, &Value::Null, &copy), "FAILED");
    last_state(
        &mut core,
        &Value::Null,
        &["spark-submit|s3://data/job.py|s3://data/out"],
    );
    assert_eq!(last_state(&mut core, &Value::Null, &copy), "COMPLETED");
}

#[test]
fn only_an_entry_that_says_how_a_step_ends_goes_before_a_flaw() {
    for (entry, state) in [
        (json!({"duration": "5m"}), "FAILED"),
        (json!({"exit_code": 0}), "COMPLETED"),
    ] {
        let mut core = account(&json!([entry]));
        let ended = last_state(
            &mut core,
            &applications(&["Hadoop"]),
            &["spark-submit|job.py"],
        );
        assert_eq!(ended, state);
    }
}

#[test]
fn past_1000_steps_a_cluster_forgets_only_those_that_ended_a_week_ago() {
    let mut core = Core::with(manual());
    let mut request = launch_request("etl");
    request["StepConcurrencyLevel"] = 256.into();
    let id = core.call("RunJobFlow", &request)["JobFlowId"].clone();
    let mut add_and_count = |count: usize, seconds: u64| {
        core.advance(seconds);
        let steps = vec![command_step(&["true"]); count];
        core.call("AddJobFlowSteps", &json!({"JobFlowId": id, "Steps": steps}));
        core.list("ListSteps", json!({"ClusterId": id})).len()
    };

    let counts = [250; 5].map(|count| add_and_count(count, 600));
    assert_eq!(counts[4], 1250);
    assert_eq!(add_and_count(1, 6 * 24 * 3600), 1251);
    assert_eq!(add_and_count(1, 2 * 24 * 3600), 1000);
}
