//! `calls` and `checks`, which assert on the journal.

use std::collections::BTreeSet;

use emr_sim_simulator::{
    Journal,
    journal::{Call, Entry},
};
use serde_json::json;

use super::{
    CallSpan, Runner,
    answer::{Answer, StepFailure},
};
use crate::{
    checks::{Finding, findings_among},
    format::Calls,
};

impl CallSpan {
    fn contains(&self, entry: &Entry) -> bool {
        self.account == entry.account && self.entries.contains(&entry.seq)
    }
}

impl Runner<'_> {
    /// Only a client's calls are checked. A scenario's own are often wrong on purpose.
    pub(super) fn findings(&self, journal: &Journal) -> Vec<Finding> {
        let is_by_client = |entry: &Entry| {
            self.call_spans
                .iter()
                .any(|span| span.is_by_client && span.contains(entry))
        };
        let mut findings = findings_among(journal, is_by_client);
        findings.retain(|finding| {
            !self
                .scenario
                .script
                .allow
                .iter()
                .any(|id| id == finding.check)
        });
        findings
    }

    pub(super) fn assert_findings(&self, wanted: &[String]) -> Result<(), StepFailure> {
        let findings = self.findings(&self.journal());
        let found_ids: BTreeSet<&str> = findings.iter().map(|finding| finding.check).collect();
        let wanted_ids: BTreeSet<&str> = wanted.iter().map(String::as_str).collect();
        if found_ids == wanted_ids {
            return Ok(());
        }
        let or_none = |text: String| {
            if text.is_empty() {
                "no findings".to_owned()
            } else {
                text
            }
        };
        let actual = findings
            .iter()
            .map(|finding| format!("\n{finding}"))
            .collect();
        Err(
            StepFailure::new("the client checks did not come out as expected")
                .at(&["checks"])
                .comparing(or_none(wanted.join(", ")), or_none(actual)),
        )
    }

    /// The step's result is the list of the calls that it is about, as the journal has them.
    pub(super) fn assert_calls(&self, wanted: &Calls) -> Result<Answer, StepFailure> {
        let journal = self.journal();
        let last_span = self.call_spans.last();
        let (entries, calls): (Vec<&Entry>, Vec<&Call>) = journal
            .calls()
            .filter(|(entry, _)| {
                wanted.since_start || last_span.is_some_and(|span| span.contains(entry))
            })
            .unzip();
        check_calls(wanted, &calls)?;
        Ok(json!(entries).into())
    }
}

fn check_calls(wanted: &Calls, calls: &[&Call]) -> Result<(), StepFailure> {
    let failure = |key, message: String| StepFailure::new(message).at(&["calls", key]);
    let names: Vec<&str> = calls.iter().map(|call| call.operation.as_str()).collect();
    let mut without_repeats = names.clone();
    without_repeats.dedup();
    let shown = without_repeats.join(", ");

    let mut remaining = names.as_slice();
    for name in &wanted.made {
        let Some(position) = remaining.iter().position(|made| made == name) else {
            let message = format!("{name} was not called at its place");
            return Err(failure("made", message).comparing(wanted.made.join(", "), shown));
        };
        remaining = &remaining[position + 1..];
    }
    if let Some(name) = wanted
        .never
        .iter()
        .find(|name| names.contains(&name.as_str()))
    {
        return Err(
            failure("never", format!("{name} was called")).comparing(format!("no {name}"), shown)
        );
    }
    let writes: Vec<&str> = calls
        .iter()
        .filter(|call| call.is_write())
        .map(|call| call.operation.as_str())
        .collect();
    if let Some(expected) = &wanted.writes
        && *expected != writes
    {
        return Err(failure("writes", "other writes were made".into())
            .comparing(format!("{expected:?}"), format!("{writes:?}")));
    }
    for (name, &expected) in &wanted.count {
        let actual = names.iter().filter(|made| *made == name).count();
        if actual != expected {
            let message = format!("{name} was called another number of times");
            return Err(failure("count", message).comparing(expected, actual));
        }
    }
    Ok(())
}
