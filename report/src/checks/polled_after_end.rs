//! Finds a client that keeps polling something that has ended.

use std::collections::{HashMap, HashSet};

use super::{
    Check, Violation, Watcher,
    answer::Shown,
    call::{CallKey, CallRef, ClientCall},
    evidence::{Evidence, Forecast},
};

pub(super) const CHECK: Check = Check {
    id: "polled-after-end",
    why: "What has ended never changes. A loop that waits for a state that cannot come runs until \
          its timeout, or for ever.",
    advice: "Stop on every final state: TERMINATED and TERMINATED_WITH_ERRORS, and for a step \
             COMPLETED, FAILED, CANCELLED and INTERRUPTED.",
    depends_on_exit: false,
    start: || Box::new(Polls::default()),
};

/// A client may well read a few times, to report on what it waited for. This many is a loop.
const TOO_MANY_READS: usize = 5;

#[derive(Default)]
struct Polls {
    /// The reads whose answer can no longer change, since the client last did anything useful.
    after_end: HashMap<CallKey, SameReads>,
    reported: HashSet<CallKey>,
    violations: Vec<Violation>,
}

struct SameReads {
    first: CallRef,
    count: usize,
}

impl Watcher for Polls {
    fn see_call(&mut self, call: &ClientCall, evidence: &Evidence) {
        let shown = call.shown();
        // A client that is still waiting for something else may read everything on each round.
        let awaits_something_else = call.cluster.is_some() && !shown.iter().all(is_at_rest);
        if call.is_known_write() || awaits_something_else {
            self.after_end = HashMap::new();
            return;
        }
        let Some(first_shown) = shown.first() else {
            return;
        };
        // A list of ended steps can still grow while its cluster lives.
        let cluster_has_ended = evidence.end_state_of(call.cluster).is_some_and(is_final);
        let answer_cannot_change = cluster_has_ended || call.is_successful("DescribeStep");
        if !is_final(first_shown.state()) || !answer_cannot_change {
            return;
        }

        let key = call.key();
        let same_reads = self.after_end.entry(key).or_insert_with(|| SameReads {
            first: call.reference(),
            count: 0,
        });
        same_reads.count += 1;
        if same_reads.count == TOO_MANY_READS && self.reported.insert(key) {
            self.violations.push(Violation {
                message: format!(
                    "{} showed {} as {} {TOO_MANY_READS} times or more, and the client kept asking",
                    call.call.operation,
                    first_shown.id,
                    first_shown.state()
                ),
                calls: vec![same_reads.first.clone(), call.reference()],
            });
        }
    }

    fn see_second_run(&mut self) {
        self.after_end.clear();
    }

    fn violations(&self, _: &Forecast) -> Vec<Violation> {
        self.violations.clone()
    }

    fn size(&self) -> usize {
        self.after_end.len() + self.violations.len()
    }
}

fn is_final(state: &str) -> bool {
    matches!(
        state,
        "TERMINATED"
            | "TERMINATED_WITH_ERRORS"
            | "COMPLETED"
            | "FAILED"
            | "CANCELLED"
            | "INTERRUPTED"
    )
}

/// Returns whether a resource has ended, or is a cluster that is up.
fn is_at_rest(shown: &Shown) -> bool {
    let is_cluster = shown.id.starts_with("j-");
    is_final(shown.state()) || (is_cluster && matches!(shown.state(), "RUNNING" | "WAITING"))
}
