//! Brings about a failure that neither refuses a call nor ends a cluster, such as a step's.

use super::{
    cause,
    draft::{Draft, RequestOrigin},
};
use crate::generate::{paste::story::Story, rule_search};

pub(super) fn add(draft: &mut Draft, story: &Story, message: &str) {
    for found in rule_search::starting(message) {
        let rule = found.rule.id();
        let with_own_values = cause::RuleExample::of(&found, draft, story);
        let as_it_is = cause::RuleExample::plain(found.rule);
        for example in with_own_values.iter().chain(&as_it_is) {
            let attempt = example.added_to(draft);
            let entries = attempt.run().map(|journal| journal.entries);
            if entries.is_ok_and(|all| cause::last_message(&all, found.rule).is_some()) {
                *draft = attempt;
                draft.note_real_cause(&rule, RequestOrigin::NotShown);
                return;
            }
        }
    }
    draft.warn(format!("this could not be reproduced: {message}"));
}
