//! The kinds of finding that no watcher makes, since they take the client's exit or another run to
//! see. It also names the findings of watchers that a trial judges further.

use emr_sim_document::secrets::mask_text;

use super::{
    Finding, duplicate_after_lost_response, group_not_running, ignored_marker, left_running,
    not_checked, polled_after_end, repeated_refusal, unseen_failure,
};
use crate::work::WorkCall;

/// A write was made twice after its answer was lost.
pub const DUPLICATE: &str = duplicate_after_lost_response::CHECK.id;
/// A group or a fleet had not reached RUNNING.
pub const GROUP_NOT_RUNNING: &str = group_not_running::CHECK.id;
/// The client did not read the next page of a list.
pub const IGNORED_MARKER: &str = ignored_marker::CHECK.id;
/// A cluster was left running.
pub const LEFT_RUNNING: &str = left_running::CHECK.id;
/// The client went on polling what had ended.
pub const POLLED_AFTER_END: &str = polled_after_end::CHECK.id;
/// The client sent a refused request again and again.
pub const REPEATED_REFUSAL: &str = repeated_refusal::CHECK.id;
/// A launch or a step failed, and the client never learnt of it.
pub const UNSEEN_FAILURE: &str = unseen_failure::CHECK.id;

/// One kind of finding about a whole run.
pub struct FindingKind {
    /// Its id, as `--allow` takes it.
    pub id: &'static str,
    why: &'static str,
    advice: &'static str,
}

impl FindingKind {
    /// Makes a finding that cites some calls of one account.
    pub fn finding(&self, message: &str, calls: &[&WorkCall]) -> Finding {
        let cited = calls.iter().map(|call| (call.seq, call.operation.clone()));
        Finding {
            check: self.id,
            message: mask_text(message).into_owned(),
            account: calls.first().map(|call| call.account).unwrap_or_default(),
            calls: cited.collect(),
            why: self.why,
            advice: self.advice,
        }
    }
}

pub(super) const OF_WHOLE_RUNS: [&FindingKind; 5] = [
    &FALSE_SUCCESS,
    &GAVE_UP,
    &HANGS,
    &WORK_DONE_TWICE,
    &DOES_NOT_CONVERGE,
];

/// The client exited with 0, and its work was not done.
pub const FALSE_SUCCESS: FindingKind = FindingKind {
    id: "false-success",
    why: "A scheduler sees only the exit status, so whatever comes next runs on missing or old data.",
    advice: "Exit with 0 only once every upload has been accepted, and every step has been read as \
             COMPLETED.",
};

/// The client failed, or ended healthy work, though the trouble would have passed.
pub const GAVE_UP: FindingKind = FindingKind {
    id: "gave-up",
    why: "AWS throttles, loses answers, shows old state and runs slowly on ordinary days. Each time, \
          this job is lost.",
    advice: "Retry throttling, 5xx, network errors and a new id that is not known yet, with pauses. \
             Give launches, steps and logs time limits that a slow day fits into.",
};

/// The client was still polling long after nothing more could happen.
pub const HANGS: FindingKind = FindingKind {
    id: "hangs",
    why: "The job neither ends nor reports anything, and its cluster is billed while it waits.",
    advice: "Go on polling only in the states that can still change, stop on errors that last, and \
             give every wait a time limit.",
};

/// A step ran more often than it does when nothing goes wrong.
pub const WORK_DONE_TWICE: FindingKind = FindingKind {
    id: "work-done-twice",
    why: "The step is billed twice, and writes its output twice, perhaps at the same time.",
    advice: "Look for the cluster and the step, by a name that every run shares, before you make \
             them. Keep two runs apart with a lock.",
};

/// The client failed again once the trouble had stopped.
pub const DOES_NOT_CONVERGE: FindingKind = FindingKind {
    id: "does-not-converge",
    why: "One bad moment leaves a state from which no retry recovers, until a person steps in.",
    advice: "Let each run start from whatever a failed run can leave behind, such as a cluster that \
             has ended.",
};

/// A trial could not be judged.
pub const NOT_CHECKED: FindingKind = FindingKind {
    id: not_checked::ID,
    why: not_checked::WHY,
    advice: not_checked::ADVICE,
};
