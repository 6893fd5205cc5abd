//! Finds a call that made something twice, because its first answer was lost.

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
    depends_on_exit: false,
    start: || Box::new(LostAnswers::default()),
};

#[derive(Default)]
struct LostAnswers {
    /// The calls that made something of which the client knows nothing, by the id of that thing.
    unknown: HashMap<String, CallRef>,
    /// Each of those ids, by what was asked for.
    by_wish: HashMap<Wish, String>,
    violations: Vec<Violation>,
}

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
            self.violations.push(Violation {
                message: format!(
                    "the answer that named {earlier_id} was lost, and the client asked again \
                     and made {}",
                    created.join(", ")
                ),
                calls: vec![earlier, call.reference()],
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
        self.violations.clone()
    }

    fn size(&self) -> usize {
        self.by_wish.len() + self.violations.len()
    }
}
