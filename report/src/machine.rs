//! Reports for programs.

use std::io::{self, Write};

use emr_sim_document::text::{one_line, plain, plain_json};
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use serde_json::{Value, json};

use super::text::Counts;
use crate::{
    checks::Finding,
    outcome::{Outcome, Verdict},
};

/// Writes each run's journal as one line of JSON.
pub fn journals(outcomes: &[Outcome], out: &mut dyn Write) -> io::Result<()> {
    for recording in outcomes.iter().flat_map(|outcome| &outcome.recording) {
        serde_json::to_writer(&mut *out, recording)?;
        writeln!(out)?;
    }
    Ok(())
}

/// Writes outcomes as JSON.
pub fn json(outcomes: &[Outcome], out: &mut dyn Write) -> io::Result<()> {
    let Counts {
        passed,
        failed,
        skipped,
    } = Counts::of(outcomes);
    let results: Vec<Value> = outcomes.iter().map(result_as_json).collect();
    let report =
        json!({"passed": passed, "failed": failed, "skipped": skipped, "results": results});
    writeln!(out, "{}", plain_json(&format!("{report:#}")))
}

fn result_as_json(outcome: &Outcome) -> Value {
    let (result, detail) = outcome.verdict.word_and_detail();
    json!({
        "name": outcome.name,
        "file": outcome.origin,
        "line": outcome.failure.as_ref().and_then(|failure| failure.error.line()),
        "result": result,
        "detail": detail,
        "seed": outcome.seed,
        "simulated_seconds": outcome.simulated.as_secs_f64(),
        "real_seconds": outcome.real.as_secs_f64(),
        "findings": outcome.findings,
    })
}

/// Writes outcomes as JUnit XML, with a suite for each file.
pub fn junit(outcomes: &[Outcome], out: &mut dyn Write) -> io::Result<()> {
    let mut report = Report::new("emr-sim");
    for file in outcomes.chunk_by(|a, b| a.origin == b.origin) {
        let mut suite = TestSuite::new(one_line(&file[0].origin));
        suite.add_test_cases(file.iter().map(test_case));
        report.add_test_suite(suite);
    }
    out.write_all(report.to_string().map_err(io::Error::other)?.as_bytes())
}

/// Returns a verdict's detail with each finding in full, and with nothing said twice.
fn with_findings(detail: &str, findings: &[Finding]) -> String {
    let is_named = |finding: &Finding| detail.contains(&finding.message);
    // A trial's verdict and a scenario's gap have told their findings already.
    let is_untold = |finding: &&Finding| !(is_named(finding) && detail.contains(finding.advice));
    let untold = Vec::from_iter(findings.iter().filter(is_untold));
    let mut parts = Vec::from_iter(untold.iter().map(ToString::to_string));

    // The verdict of `exec` may be one line that only names its first finding.
    let is_headline_of =
        |finding: &&Finding| is_named(finding) && detail.starts_with(finding.check);
    let is_only_headline = !detail.contains('\n') && untold.iter().any(is_headline_of);
    if !is_only_headline {
        parts.insert(0, detail.to_owned());
    }
    parts.join("\n\n")
}

fn test_case(outcome: &Outcome) -> TestCase {
    let mut status = match &outcome.verdict {
        Verdict::Passed => TestCaseStatus::success(),
        Verdict::Failed(_) => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Verdict::Skipped(_) => TestCaseStatus::skipped(),
    };
    let (_, detail) = outcome.verdict.word_and_detail();
    let detail = detail.unwrap_or_default();
    status
        .set_message(plain(detail.lines().next().unwrap_or_default()))
        .set_description(plain(&with_findings(detail, &outcome.findings)));

    let mut case = TestCase::new(one_line(&outcome.name), status);
    case.set_classname(one_line(&outcome.origin))
        .set_time(outcome.real);
    if !outcome.findings.is_empty() {
        let findings = outcome.findings.iter();
        let text: String = findings.map(|finding| format!("{finding}\n")).collect();
        case.set_system_out(plain(&text));
    }
    case
}
