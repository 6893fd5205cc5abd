//! Client checks: mistakes that a client made, read from the journal, so that its language does not
//! matter.
//!
//! Each check has a file. It is shown each entry once, and remembers only what it needs, so what it
//! finds does not depend on how much of the journal is kept.

mod answer;
mod call;
mod checker;
mod duplicate_after_lost_response;
mod evidence;
mod false_success;
mod group_not_running;
mod ignored_marker;
pub mod kinds;
mod left_running;
mod never_happened;
mod not_checked;
mod not_simulated;
mod polled_after_end;
mod repeated_refusal;
mod unseen_failure;
mod write_to_ended_cluster;

use std::{cmp::Ordering, fmt};

use emr_sim_document::secrets::mask_text;
use emr_sim_simulator::{
    AccountId,
    journal::{Change, DeliveredEvents},
};
use serde::Serialize;

pub(crate) use self::answer::ReplyMembers;
use self::{
    call::{CallRef, ClientCall},
    evidence::{Evidence, Forecast},
};
pub use self::{
    checker::{CheckedSimulator, Checker, final_findings, findings_so_far},
    false_success::false_successes,
    never_happened::ID as NEVER_HAPPENED,
};

/// One kind of mistake, and how to find it.
struct Check {
    id: &'static str,
    /// Why the mistake matters on AWS.
    why: &'static str,
    /// How to avoid the mistake.
    advice: &'static str,
    /// Whether the client can still put the mistake right, as long as it is running.
    depends_on_exit: bool,
    /// Makes the check's watcher for one account.
    start: fn() -> Box<dyn Watcher>,
}

/// What one check remembers of one account.
trait Watcher: Send {
    /// Takes the client's next call.
    fn see_call(&mut self, call: &ClientCall, evidence: &Evidence);

    /// Takes the next change of state, which the client may know nothing of.
    fn see_change(&mut self, _change: &Change, _evidence: &Evidence) {}

    /// Takes the news that events about failures have reached a listener.
    fn see_events(&mut self, _delivered: &DeliveredEvents) {}

    /// Takes the news that the client has ended with an error.
    fn see_client_fail(&mut self) {}

    /// Takes the news that the client is started again, and knows nothing of its last run.
    fn see_second_run(&mut self) {}

    /// Returns the mistakes that stand if the client exits now, in any order.
    fn violations(&self, forecast: &Forecast) -> Vec<Violation>;

    /// Returns what the check cannot know if the client exits now.
    fn unknowns(&self, _forecast: &Forecast) -> Vec<Violation> {
        Vec::new()
    }

    /// Returns how many things the check remembers.
    fn size(&self) -> usize;
}

/// One mistake that a check found.
#[derive(Clone)]
struct Violation {
    message: String,
    /// The calls that show the mistake, oldest first.
    calls: Vec<CallRef>,
}

impl Violation {
    /// Orders mistakes by the call that completed them.
    fn compare(&self, other: &Self) -> Ordering {
        let last_seq = |violation: &Self| violation.calls.last().map(|call| call.seq);
        let by_call = last_seq(self).cmp(&last_seq(other));
        by_call.then_with(|| self.message.cmp(&other.message))
    }
}

const CHECKS: [&Check; 9] = [
    &write_to_ended_cluster::CHECK,
    &left_running::CHECK,
    &duplicate_after_lost_response::CHECK,
    &ignored_marker::CHECK,
    &group_not_running::CHECK,
    &unseen_failure::CHECK,
    &repeated_refusal::CHECK,
    &polled_after_end::CHECK,
    &not_simulated::CHECK,
];

/// A mistake that a client made, or a gap in what a run has tested.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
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
        Self {
            check: check.id,
            why: check.why,
            advice: check.advice,
            ..Self::not_checked(account, violation)
        }
    }

    /// Returns whether this is a gap in what the run has tested, and no mistake of the client's.
    /// A gap fails a run unless it is allowed.
    pub fn is_gap(&self) -> bool {
        [not_simulated::CHECK.id, never_happened::ID, not_checked::ID].contains(&self.check)
    }

    /// Returns whether this is a mistake already, whatever the client does next.
    pub(crate) fn stands_before_exit(&self) -> bool {
        CHECKS
            .iter()
            .any(|check| check.id == self.check && !check.depends_on_exit)
    }

    fn not_checked(account: AccountId, violation: Violation) -> Self {
        let calls = violation.calls.into_iter();
        Self {
            check: not_checked::ID,
            message: mask_text(&violation.message).into_owned(),
            account,
            calls: calls
                .map(|call| (call.seq, call.operation.into_owned()))
                .collect(),
            why: not_checked::WHY,
            advice: not_checked::ADVICE,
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
        writeln!(f, "{}: {}", self.check, self.message)?;
        if !calls.is_empty() {
            writeln!(f, "  calls: {}", calls.join(", "))?;
        }
        write!(f, "  why:   {}\n  fix:   {}", self.why, self.advice)
    }
}

/// Looks up the id of a check. The error says what was probably meant.
pub fn check_id(id: &str) -> Result<&'static str, String> {
    let mut ids = CHECKS.map(|check| check.id).to_vec();
    ids.extend(kinds::OF_WHOLE_RUNS.map(|kind| kind.id));
    ids.extend([not_checked::ID, never_happened::ID]);
    match ids.iter().find(|known| **known == id) {
        Some(known) => Ok(known),
        None => Err(emr_sim_document::unknown("check", id, ids)),
    }
}
