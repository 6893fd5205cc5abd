//! What one trial finds, for a job with some habits under some trouble.

use std::fs;

use libtest_mimic::Trial;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{emr_sim, job_command};

/// An entry of `trials.yaml`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    name: String,
    #[serde(default)]
    habits: Vec<String>,
    #[serde(default)]
    world: serde_json::Map<String, Value>,
    /// Whether the scenario has the job a second time, as its next step.
    #[serde(default)]
    twice: bool,
    trouble: Value,
    finds: Vec<String>,
}

impl Case {
    fn check(&self) {
        let folder = tempfile::tempdir().unwrap();
        let command = job_command(&self.habits);
        let mut steps = vec![json!({"run": command, "trouble": self.trouble})];
        steps.extend(self.twice.then(|| json!({"run": command})));
        let scenario = json!({"name": "job", "world": self.world, "steps": steps});
        fs::write(folder.path().join("job.json"), scenario.to_string()).unwrap();

        let (status, output) = emr_sim(folder.path(), &["run", "job.json", "--json=out.json"]);

        assert_eq!(status, i32::from(!self.finds.is_empty()), "{output}");
        let report = fs::read(folder.path().join("out.json")).unwrap();
        let report: Value = serde_json::from_slice(&report).unwrap();
        let findings = report["results"][0]["findings"].as_array().into_iter();
        let found = Vec::from_iter(findings.flatten().map(|one| one["check"].as_str().unwrap()));
        assert_eq!(found, self.finds, "{output}");
    }
}

pub(crate) fn all() -> impl Iterator<Item = Trial> {
    let source = emr_sim_document::Source::read("tests/explore/trials.yaml".as_ref()).unwrap();
    let cases: Vec<Case> = source.parse().unwrap();
    cases.into_iter().map(|case| {
        Trial::test(case.name.clone(), move || {
            case.check();
            Ok(())
        })
    })
}
