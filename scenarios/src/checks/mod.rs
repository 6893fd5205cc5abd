//! Client checks: mistakes that a client made, read from the journal, so that its language does not
//! matter.
//!
//! Each check has a file. If the journal has dropped its oldest entries, a check reports only what
//! the rest proves.

mod duplicate_after_lost_response;
mod evidence;
mod group_not_running;
mod ignored_marker;
mod left_running;
mod polled_after_end;
mod repeated_refusal;
mod unseen_failure;
mod write_to_ended_cluster;

use std::{collections::BTreeSet, fmt};

use emr_sim_simulator::{AccountId, Journal, journal::Entry};
pub(crate) use evidence::shown_states;
use evidence::{ClientCall, Evidence};
use serde::Serialize;

/// One kind of mistake, and how to find it.
struct Check {
    id: &'static str,
    /// Why the mistake matters on AWS.
    why: &'static str,
    /// How to avoid the mistake.
    advice: &'static str,
    find: for<'a> fn(&Evidence<'a>) -> Vec<Violation<'a>>,
}

/// One mistake that a check found.
struct Violation<'a> {
    message: String,
    /// The calls that show the mistake, oldest first.
    calls: Vec<ClientCall<'a>>,
}

static CHECKS: [&Check; 8] = [
    &write_to_ended_cluster::CHECK,
    &left_running::CHECK,
    &duplicate_after_lost_response::CHECK,
    &ignored_marker::CHECK,
    &group_not_running::CHECK,
    &unseen_failure::CHECK,
    &repeated_refusal::CHECK,
    &polled_after_end::CHECK,
];

/// A mistake that a client made.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The id of the check, as `--allow` takes it.
    pub check: &'static str,
    /// What the client did wrong.
    pub message: String,
    /// The account in which it did so.
    pub account: AccountId,
    /// The `seq` of each call in the journal, and its operation.
    pub calls: Vec<(u64, String)>,
    /// Why it matters on AWS.
    pub why: &'static str,
    /// How to avoid the mistake.
    pub advice: &'static str,
}

impl Finding {
    fn new(check: &Check, account: AccountId, violation: Violation) -> Self {
        let calls = violation.calls.iter();
        Self {
            check: check.id,
            message: violation.message,
            account,
            calls: calls
                .map(|call| (call.seq, call.call.operation.clone()))
                .collect(),
            why: check.why,
            advice: check.advice,
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let calls: Vec<String> = self
            .calls
            .iter()
            .map(|(seq, operation)| format!("#{seq} {operation}"))
            .collect();
        write!(
            f,
            "{}: {}\n  calls: {}\n  why:   {}\n  fix:   {}",
            self.check,
            self.message,
            calls.join(", "),
            self.why,
            self.advice
        )
    }
}

/// Looks up the id of a check. The error names the nearest id.
pub fn check_id(id: &str) -> Result<&'static str, String> {
    let ids = CHECKS.map(|check| check.id);
    ids.into_iter()
        .find(|known| *known == id)
        .ok_or_else(|| emr_sim_document::unknown("check", id, ids))
}

/// Runs every check, as if the client had exited where the journal ends.
pub fn findings(journal: &Journal) -> Vec<Finding> {
    findings_among(journal, |_| true)
}

/// Runs every check on the calls that pass `is_by_client`.
pub(crate) fn findings_among(
    journal: &Journal,
    is_by_client: impl Fn(&Entry) -> bool,
) -> Vec<Finding> {
    let accounts: BTreeSet<AccountId> = journal.entries.iter().map(|entry| entry.account).collect();
    let mut findings = Vec::new();
    for account in accounts {
        let evidence = Evidence::new(journal, account, &is_by_client);
        for check in CHECKS {
            for violation in (check.find)(&evidence) {
                findings.push(Finding::new(check, account, violation));
            }
        }
    }
    findings
}
