//! No report has a secret. The forms of secret are tested beside their code, in `document`.

use serde_json::json;

use crate::support::{Folder, Ran, command_step};

const REPORTS: [&str; 4] = [
    "--junit=a.xml",
    "--json=a.json",
    "--html=a.html",
    "--journal=a.log",
];
const FROM_THE_ENVIRONMENT: &str = "hunter2 \"hunter2\"";

fn with_variables(folder: &Folder, args: &[&str], variables: &[(&str, &str)]) -> Ran {
    Ran::of(folder.command(args).envs(variables.iter().copied()))
}

/// Runs a command that writes every report, and returns all that it has written and printed.
fn everything_from(folder: &Folder, command: &str, args: &[&str], status: i32) -> String {
    let args = [&[command][..], &REPORTS, args].concat();
    let ran = with_variables(folder, &args, &[("DEPLOY_TOKEN", FROM_THE_ENVIRONMENT)]);
    let ran = ran.shows(status, &[]);
    let reports = ["a.xml", "a.json", "a.html", "a.log"].map(|name| folder.read(name));
    reports.concat() + &ran.stdout + &ran.stderr
}

#[test]
fn a_failed_scenario_shows_no_secret_anywhere() {
    let launch = json!({"launch": {
        "Name": FROM_THE_ENVIRONMENT,
        "Configurations": [{
            "Classification": "spark-defaults",
            "Properties": {"db.password": "hunter2", FROM_THE_ENVIRONMENT: "a"},
        }],
        "Steps": [
            command_step(&["beeline", "-p", "hunter2", FROM_THE_ENVIRONMENT]),
            command_step(&["password=hunter2"]),
        ],
    }});
    let read = |operation: &str, expression: &str| {
        let request = json!({"ClusterId": "${cluster}"});
        json!({"call": operation, "with": request, "expect": {expression: 1}})
    };
    for failing in [
        json!({"run": ["sh", "-c", "echo DB_PASS=hunter2 \"$DEPLOY_TOKEN\"; exit 1"]}),
        json!({"run": ["no-such-program", "--password", "hunter2"]}),
        read("ListSteps", "Steps[].Config.Args"),
        read("DescribeCluster", "Cluster"),
        read(
            "DescribeCluster",
            "Cluster.Configurations[0].Properties.\"db.password\"",
        ),
        json!({"event": {"event": "fail-step", "name": FROM_THE_ENVIRONMENT}}),
    ] {
        let scenario = format!("name: a\nsteps:\n  - {launch}\n  - {failing}");
        let folder = Folder::new().with("s.yaml", scenario);
        let all = everything_from(&folder, "run", &["s.yaml", "-v"], 1);
        let leaks = Vec::from_iter(all.lines().filter(|line| line.contains("hunter2")));
        assert!(leaks.is_empty() && all.contains("********"), "{leaks:#?}");
    }
}

#[test]
fn the_reconciler_and_exec_show_no_secret_of_a_step_that_fails() {
    let spec = json!({
        "name": "etl",
        "release_label": "emr-7.2.0",
        "service_role": "service",
        "instance_profile": "nodes",
        "master": {"instance_type": "m5.xlarge"},
        "secrets": ["SHORT"],
        "steps": [{"name": "load ${SHORT}", "jar": "a.jar", "action_on_failure": "CONTINUE"}],
    });
    let details = json!({"reason": "Login failed for pin42", "message": "password=hunter2"});
    let folder = Folder::new().with("spec.json", spec.to_string()).with(
        "world.json",
        json!({"steps": [{"failure_details": details}]}).to_string(),
    );
    let apply = "SHORT=pin42 \"$0\" apply --yes --wait-for-steps spec.json";
    let program = ["sh", "-c", apply, env!("CARGO_BIN_EXE_emr-sim")];

    let ran = folder.run(&[&["exec", "--world=world.json"][..], &program].concat());

    let ran = ran.shows(1, &["Login failed for ********"]);
    let all = ran.stdout + &ran.stderr;
    assert!(!all.contains("pin42") && !all.contains("hunter2"), "{all}");
}

#[test]
fn only_a_long_value_of_a_secret_variable_is_masked_and_no_path_or_fake_key() {
    let slash_key = "/wJalrXUtnFEMIK7MDENGbPxRfiCYEXAMPLEKEY0";
    let variables = [
        ("DB_PASS", "abcdefgh", true),
        ("STRIPE_KEY", "p@ss/w0rd&more", true),
        ("AWS_SECRET_ACCESS_KEY", slash_key, true),
        ("API_TOKEN", "7-chars", false),
        ("GREETING", "good-morning", false),
        ("DB_PASSWORD_FILE", "/run/nowhere/db", false),
        ("PWD", "/home/someone", false),
        ("AWS_ACCESS_KEY_ID", "111122223333", false),
    ];
    let settings = variables.map(|(name, value, _)| (name, value));
    let values = settings.map(|(_, value)| value);
    let folder = Folder::new();
    let program = [
        &["exec", "--html=a.html", "echo", "p%40ss%2Fw0rd%26more"][..],
        &values,
    ];

    with_variables(&folder, &program.concat(), &settings).shows(0, &values);

    let page = folder.read("a.html");
    for (name, value, is_masked) in variables {
        assert_eq!(!page.contains(value), is_masked, "{name}");
    }
    assert!(!page.contains("w0rd"));
}
