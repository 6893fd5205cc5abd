//! Finds a call that made something twice, because its first answer was lost. A client that ends
//! one of the twins has put that right.

use std::collections::HashMap;

use emr_sim_simulator::journal::Change;
use serde::Deserialize;

use super::{
    Check, Violation, Watcher,
    call::{CallRef, ClientCall},
    evidence::{Evidence, Forecast, is_gone},
};

pub(super) const CHECK: Check = Check {
    id: "duplicate-after-lost-response",
    why: "RunJobFlow, AddInstanceGroups and AddJobFlowSteps have no idempotency token, yet the \
          SDKs retry them. When an answer is lost, the retry makes a second cluster, group or \
          step, and nobody knows of the first.",
    advice: "Turn retries off for these calls. After a network error, look for what you asked \
             for, by tag or name, before you ask again.",
    depends_on_exit: true,
    start: || Box::new(LostAnswers::default()),
};

#[derive(Default)]
struct LostAnswers {
    /// The calls that made something of which the client knows nothing, by the id of that thing.
    unknown: HashMap<String, CallRef>,
    /// Each of those ids, by what was asked for.
    by_wish: HashMap<Wish, String>,
    twins: Vec<Twins>,
}

/// Two things that were made for one wish, and that are both still there.
struct Twins {
    /// The id that was in the lost answer.
    earlier: String,
    later: String,
    has_seen_earlier: bool,
    violation: Violation,
}

/// The operations with which a client can end or empty what it has made.
const ENDINGS: [&str; 3] = ["TerminateJobFlows", "CancelSteps", "ModifyInstanceGroups"];

/// What a call asked for. A retry may differ in a timestamp or a tag, so the names decide.
#[derive(Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Wish {
    #[serde(skip)]
    operation: String,
    name: Option<String>,
    job_flow_id: Option<String>,
    steps: Option<Vec<Named>>,
    instance_groups: Option<Vec<Named>>,
}

#[derive(PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Named {
    name: Option<String>,
}

impl Wish {
    fn of(call: &ClientCall) -> Self {
        Self {
            operation: call.call.operation.clone(),
            ..call.request()
        }
    }
}

impl Watcher for LostAnswers {
    fn see_call(&mut self, call: &ClientCall, _: &Evidence) {
        if !self.twins.is_empty() {
            self.forget_twins_that_are_parted(call);
        }
        let answer_was_lost = !call.call.was_answered();
        if self.unknown.is_empty() && !answer_was_lost {
            return;
        }
        for shown in call.shown() {
            self.unknown.remove(&shown.id);
        }
        let created = call.answer.created_ids();
        let Some(&id) = created.first() else { return };

        let wish = Wish::of(call);
        if let Some(earlier_id) = self.by_wish.remove(&wish)
            && let Some(earlier) = self.unknown.remove(&earlier_id)
        {
            let violation = Violation {
                message: format!(
                    "the answer that named {earlier_id} was lost, and the client asked again \
                     and made {}",
                    created.join(", ")
                ),
                calls: vec![earlier, call.reference()],
            };
            self.twins.push(Twins {
                earlier: earlier_id,
                later: id.to_owned(),
                has_seen_earlier: false,
                violation,
            });
        }
        if answer_was_lost {
            self.unknown.insert(id.to_owned(), call.reference());
            self.by_wish.insert(wish, id.to_owned());
        }
    }

    fn see_change(&mut self, change: &Change, _: &Evidence) {
        if is_gone(&change.to) {
            self.unknown.remove(&change.id);
        }
    }

    fn violations(&self, _: &Forecast) -> Vec<Violation> {
        Vec::from_iter(self.twins.iter().map(|twins| twins.violation.clone()))
    }

    fn size(&self) -> usize {
        self.by_wish.len() + self.twins.len()
    }
}

impl LostAnswers {
    /// A client that has never seen the earlier twin ends the later one only as it would anyway.
    fn forget_twins_that_are_parted(&mut self, call: &ClientCall) {
        let is_ending = ENDINGS.iter().any(|ending| call.is_successful(ending));
        let ended = if is_ending { call.texts() } else { Vec::new() };
        self.twins.retain_mut(|twins| {
            twins.has_seen_earlier |= call.shown().iter().any(|shown| shown.id == twins.earlier);
            let has_kept_earlier = twins.has_seen_earlier && ended.contains(&twins.later);
            !has_kept_earlier && !ended.contains(&twins.earlier)
        });
    }
}
