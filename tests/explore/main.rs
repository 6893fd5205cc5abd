//! The explorer, on a naive client and on the reconciler. Given `--naive up` or `--naive down`,
//! this program is that naive client.

mod naive;

use std::{
    env, fs,
    process::{Command, ExitCode},
};

use emr_sim_document::Source;
use libtest_mimic::{Arguments, Failed, Trial};
use serde_json::{Value, json};

fn emr_sim(folder: &std::path::Path, args: &[&str]) -> (Option<i32>, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_emr-sim"))
        .current_dir(folder)
        .args(args)
        .output()
        .unwrap();
    (
        output.status.code(),
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    )
}

fn finds_and_shrinks_the_naive_clients_bugs() -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    let program = env::current_exe()?;
    let scenario = json!({
        "name": "naive",
        "steps": [{"run": [program, "--naive", "up"]}, {"run": [program, "--naive", "down"]}],
    });
    fs::write(folder.path().join("naive.json"), scenario.to_string())?;

    let (status, output) = emr_sim(folder.path(), &["explore", "naive.json", "--seeds", "100"]);

    assert_eq!(status, Some(1), "{output}");
    for check in ["write-to-ended-cluster", "duplicate-after-lost-response"] {
        assert!(output.contains(&format!(" found {check}: ")), "{output}");
        let file = format!("found/naive-{check}.yaml");
        let found: Value = Source::read(&folder.path().join(&file))
            .map_err(|_| &output)?
            .parse()?;
        let steps = found["steps"].as_array().unwrap().iter();
        let disturbances = steps.filter(|step| step.get("fault").or(step.get("event")).is_some());
        let failed_launches = found["world"]["launches"].as_array().map_or(0, Vec::len);
        let causes = disturbances.count() + failed_launches;
        assert!((1..=2).contains(&causes), "{found:#}");
        let (status, replay) = emr_sim(folder.path(), &["run", &file]);
        assert!(status == Some(1) && replay.contains(check), "{replay}");
    }
    Ok(())
}

fn the_reconciler_survives() -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    let scenario = fs::canonicalize("examples/reconciler-life.yaml")?;
    let (status, output) = emr_sim(
        folder.path(),
        &["explore", scenario.to_str().unwrap(), "--seeds", "30"],
    );
    assert_eq!(status, Some(0), "{output}");
    Ok(())
}

fn main() -> ExitCode {
    if env::args().nth(1).as_deref() == Some("--naive") {
        let result = if env::args().nth(2).as_deref() == Some("up") {
            naive::up()
        } else {
            naive::down()
        };
        return ExitCode::from(u8::from(result.is_err()));
    }
    let trials = vec![
        Trial::test(
            "finds_and_shrinks_the_naive_clients_bugs",
            finds_and_shrinks_the_naive_clients_bugs,
        ),
        Trial::test("the_reconciler_survives", the_reconciler_survives),
    ];
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
