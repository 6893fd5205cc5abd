//! `calls` and `checks`, which assert on the journal.

use std::collections::BTreeSet;

use emr_sim_simulator::{Journal, journal::Entry};
use serde_json::json;

use super::{Answer, Complaint, Runner};
use crate::{Finding, checks::findings_among, format::Calls};

impl Runner<'_> {
    /// Only a client's calls are checked. A scenario's own are often wrong on purpose.
    pub(super) fn findings(&self, journal: &Journal) -> Vec<Finding> {
        let by_client = |entry: &Entry| {
            self.spans.iter().any(|(account, span, client)| {
                *client && *account == entry.account && span.contains(&entry.seq)
            })
        };
        let mut findings = findings_among(journal, by_client);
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

    pub(super) fn assert_findings(&self, wanted: &[String]) -> Result<(), Complaint> {
        let findings = self.findings(&self.journal());
        if findings
            .iter()
            .map(|finding| finding.check)
            .collect::<BTreeSet<_>>()
            == wanted.iter().map(String::as_str).collect()
        {
            return Ok(());
        }
        let actual = if findings.is_empty() {
            "no findings".to_owned()
        } else {
            findings.iter().map(|it| format!("\n{it}")).collect()
        };
        let expected = if wanted.is_empty() {
            "no findings".to_owned()
        } else {
            wanted.join(", ")
        };
        Err(
            Complaint::new("the client checks did not come out as expected")
                .at(&["checks"])
                .comparing(expected, actual),
        )
    }

    /// The result is the list of those calls, as the journal has them.
    pub(super) fn assert_calls(&self, wanted: &Calls) -> Result<Answer, Complaint> {
        let journal = self.journal();
        let in_scope = |entry: &Entry| {
            wanted.since_start
                || self.spans.last().is_some_and(|(account, span, _)| {
                    *account == entry.account && span.contains(&entry.seq)
                })
        };
        let calls: Vec<_> = journal
            .calls()
            .filter(|(entry, _)| in_scope(entry))
            .collect();
        let names: Vec<&str> = calls
            .iter()
            .map(|(_, call)| call.operation.as_str())
            .collect();
        let writes: Vec<&str> = calls
            .iter()
            .filter(|(_, call)| call.is_write())
            .map(|(_, call)| call.operation.as_str())
            .collect();
        let mut folded = names.clone();
        folded.dedup();
        let complain = |key, message: String, expected: String, actual: String| {
            Err(Complaint::new(message)
                .at(&["calls", key])
                .comparing(expected, actual))
        };

        let mut rest = names.iter();
        if let Some(missing) = wanted
            .made
            .iter()
            .find(|name| !rest.any(|made| made == name))
        {
            return complain(
                "made",
                format!("{missing} was not called at its place"),
                wanted.made.join(", "),
                folded.join(", "),
            );
        }
        if let Some(name) = wanted
            .never
            .iter()
            .find(|name| names.contains(&name.as_str()))
        {
            return complain(
                "never",
                format!("{name} was called"),
                format!("no {name}"),
                folded.join(", "),
            );
        }
        if let Some(expected) = wanted
            .writes
            .as_ref()
            .filter(|expected| **expected != writes)
        {
            return complain(
                "writes",
                "other writes were made".into(),
                format!("{expected:?}"),
                format!("{writes:?}"),
            );
        }
        for (name, &times) in &wanted.count {
            let made = names.iter().filter(|made| *made == name).count();
            if made != times {
                return complain(
                    "count",
                    format!("{name} was called another number of times"),
                    times.to_string(),
                    made.to_string(),
                );
            }
        }
        Ok(json!(calls.iter().map(|(entry, _)| entry).collect::<Vec<_>>()).into())
    }
}
