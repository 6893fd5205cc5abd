//! What can be told from a paste in which no reader finds a record: a rule's message, a code, or the
//! end of a cluster or a step, anywhere in the text.

use std::sync::LazyLock;

use emr_sim_simulator::{Operation, Rule};
use regex::Regex;
use serde_json::{Value, json};

use super::reader::head;
use crate::generate::{
    paste::seen::{FAILURE_CODES, PastedAnswer, SeenCall, SeenError},
    rule_search,
};

/// Beside another service's error, a message must have this many characters of a rule's own words.
pub(super) const MIN_DISTINCT_LENGTH: usize = 22;

/// The console shows a cluster's reason straight after its state, with no space between.
static ENDED: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x-u)
        (?i: terminated [\s_]+ with [\s_]+ errors ) (?<reason> [A-Z][a-z] )?
        | ClusterRunning\ failed:\ Waiter\ encountered\ a\ terminal\ failure\ state
        | \b (?: BOOTSTRAP_FAILURE | INSTANCE_FLEET_TIMEOUT | STEP_FAILURE ) \b";
    Regex::new(pattern).expect("the pattern is valid")
});

/// The words with which the logs of a failed step end.
static STEP_FAILED: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x-u)
        Command\ exiting\ with\ ret\ '[1-9]
        | Step\ failed\ with\ exitCode\ [1-9]
        | Application\ application_\w+\ finished\ with\ failed\ status";
    Regex::new(pattern).expect("the pattern is valid")
});

/// The best that has been found so far in the parts of a paste.
#[derive(Default)]
pub(super) struct BareFinds {
    /// How much of the message is a rule's own words, and the call that shows it.
    message: Option<(usize, SeenCall)>,
    detail_code: Option<SeenCall>,
    ending: Option<SeenCall>,
    has_failed_step: bool,
}

impl BareFinds {
    pub(super) fn look_in(&mut self, text: &str) {
        let known_length = self.message.as_ref().map_or(0, |(length, _)| *length);
        if let Some(found) = message_in(text).filter(|(length, _)| *length > known_length) {
            self.message = Some(found);
        }
        self.detail_code = self.detail_code.take().or_else(|| detail_code_in(text));
        self.ending = self.ending.take().or_else(|| ending_in(text));
        self.has_failed_step |= STEP_FAILED.is_match(text);
    }

    pub(super) fn best(self, has_other_services_error: bool) -> Option<SeenCall> {
        let is_distinct = |length| length >= MIN_DISTINCT_LENGTH || !has_other_services_error;
        let message = self.message.filter(|&(length, _)| is_distinct(length));
        let call = message.map(|(_, call)| call);
        let step = self
            .has_failed_step
            .then(|| SeenCall::step_failed(Value::Null));
        call.or(self.detail_code).or(self.ending).or(step)
    }
}

fn message_in(text: &str) -> Option<(usize, SeenCall)> {
    let mut matches = rule_search::anywhere(text);
    let has_its_code = |found: &rule_search::Match| {
        let code = found.rule.code();
        code.is_some_and(|code| text.contains(code))
    };
    let position = matches.iter().position(has_its_code).unwrap_or(0);
    let found = (position < matches.len()).then(|| matches.swap_remove(position))?;
    let message = found.message();
    let call = match found.rule.code() {
        Some(code) if found.rule.ends_cluster() => SeenCall::cluster_ended(code, &message),
        Some(code) => {
            let error = SeenError {
                status: None,
                code: code.to_owned(),
                message,
            };
            SeenCall::new(None, Value::Null, PastedAnswer::Error(error))
        }
        None => SeenCall::new(None, Value::Null, PastedAnswer::Symptom(message)),
    };
    Some((found.fixed_length, call))
}

/// Finds a code of `ErrorDetails`, which stands for its rule's message.
fn detail_code_in(text: &str) -> Option<SeenCall> {
    let (rule, detail_code) = Rule::all().find_map(|rule| {
        let detail_code = rule.detail_code().filter(|code| text.contains(code))?;
        Some((rule, detail_code))
    })?;
    let opening = rule.message().split("{}").next()?.trim_end();
    let status = json!({
        "StateChangeReason": {"Code": rule.code(), "Message": opening},
        "ErrorDetails": [{"ErrorCode": detail_code}],
    });
    let output = json!({"Cluster": {"Status": status}});
    Some(SeenCall::output(Operation::DescribeCluster, output))
}

fn ending_in(text: &str) -> Option<SeenCall> {
    let found = ENDED.captures(text)?;
    let code = FAILURE_CODES.into_iter().find(|code| text.contains(code));
    let message = match (found.name("reason"), code) {
        (Some(start), _) => head(&text[start.start()..], 2000).lines().next()?,
        (None, Some("STEP_FAILURE")) => Rule::find("step-failed")?.message(),
        _ => "The report does not show why this cluster ended.",
    };
    Some(SeenCall::cluster_ended(
        code.unwrap_or("INTERNAL_ERROR"),
        message,
    ))
}
