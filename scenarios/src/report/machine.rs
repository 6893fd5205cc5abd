//! Reports for programs.

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use serde_json::json;

use super::text::{Counts, counts};
use crate::outcome::{Outcome, Verdict};

/// Renders outcomes as JSON.
pub fn json(outcomes: &[Outcome]) -> String {
    let describe = |outcome: &Outcome| {
        let (result, detail) = match &outcome.verdict {
            Verdict::Passed => ("passed", None),
            Verdict::Failed(text) => ("failed", Some(text)),
            Verdict::Skipped(reason) => ("skipped", Some(reason)),
        };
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
    };
    let Counts {
        passed,
        failed,
        skipped,
    } = counts(outcomes);
    let results: Vec<_> = outcomes.iter().map(describe).collect();
    format!(
        "{:#}\n",
        json!({"passed": passed, "failed": failed, "skipped": skipped, "results": results})
    )
}

/// Renders outcomes as JUnit XML, with a suite for each file.
pub fn junit(outcomes: &[Outcome]) -> String {
    let case = |outcome: &Outcome| {
        let (mut status, text) = match &outcome.verdict {
            Verdict::Passed => (TestCaseStatus::success(), ""),
            Verdict::Failed(text) => (
                TestCaseStatus::non_success(NonSuccessKind::Failure),
                text.as_str(),
            ),
            Verdict::Skipped(reason) => (TestCaseStatus::skipped(), reason.as_str()),
        };
        status
            .set_message(text.lines().next().unwrap_or_default())
            .set_description(text);
        let mut case = TestCase::new(&outcome.name, status);
        case.set_classname(&outcome.origin).set_time(outcome.real);
        if !outcome.findings.is_empty() {
            case.set_system_out(
                outcome
                    .findings
                    .iter()
                    .map(|finding| format!("{finding}\n"))
                    .collect::<String>(),
            );
        }
        case
    };
    let mut report = Report::new("emr-sim");
    for file in outcomes.chunk_by(|a, b| a.origin == b.origin) {
        let mut suite = TestSuite::new(&file[0].origin);
        suite.add_test_cases(file.iter().map(case));
        report.add_test_suite(suite);
    }
    report.to_string().unwrap_or_default()
}
