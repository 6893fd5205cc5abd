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
use evidence::{Evidence, Made};
use serde::Serialize;

struct Check {
    id: &'static str,
    why: &'static str,
    advice: &'static str,
    find: for<'a> fn(&Evidence<'a>) -> Vec<Slip<'a>>,
}

/// What went wrong, and the calls that show it.
type Slip<'a> = (String, Vec<Made<'a>>);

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
    pub message: String,
    pub account: AccountId,
    /// The `seq` of each call in the journal, and its operation.
    pub calls: Vec<(u64, String)>,
    /// Why it matters on AWS.
    pub why: &'static str,
    pub advice: &'static str,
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

/// The id as it is kept, or a message with the nearest one.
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

pub(crate) fn findings_among(
    journal: &Journal,
    by_client: impl Fn(&Entry) -> bool,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    for account in journal
        .entries
        .iter()
        .map(|entry| entry.account)
        .collect::<BTreeSet<_>>()
    {
        let evidence = Evidence::new(journal, account, &by_client);
        for check in CHECKS {
            findings.extend((check.find)(&evidence).into_iter().map(|(message, calls)| {
                Finding {
                    check: check.id,
                    message,
                    account,
                    calls: calls
                        .iter()
                        .map(|made| (made.seq, made.call.operation.clone()))
                        .collect(),
                    why: check.why,
                    advice: check.advice,
                }
            }));
        }
    }
    findings
}
