//! Compares what came back with what a step wants.

use emr_sim_document::secrets::mask_named;
use serde_json::{Map, Value, json};

use super::answer::{CallError, StepAnswer, StepFailure};
use crate::format::{WantedError, expression};

/// The conditions under a step's `expect` or `until`.
pub(super) struct Conditions<'a> {
    pub(super) key: &'static str,
    /// The conditions before their variables were filled in, by which a failure finds its line.
    pub(super) written: &'a Map<String, Value>,
    pub(super) filled: Map<String, Value>,
}

impl Conditions<'_> {
    pub(super) fn check(&self, result: &Value) -> Result<(), StepFailure> {
        for (as_written, (text, wanted)) in self.written.keys().zip(&self.filled) {
            let actual = match expression::search(text, result) {
                Ok(actual) if expression::satisfies(&actual, wanted) => continue,
                Ok(actual) => shown(text, actual),
                Err(error) => format!("no value: {error}"),
            };
            return Err(StepFailure::new(format!("`{text}` is not as expected"))
                .at(&[self.key, as_written])
                .comparing(shown(text, wanted.clone()), actual));
        }
        Ok(())
    }
}

/// Writes the value of an expression, which may be all that tells a secret from another text.
fn shown(expression: &str, mut value: Value) -> String {
    mask_named(expression, &mut value);
    value.to_string()
}

pub(super) fn check_error(wanted: &WantedError, answer: &StepAnswer) -> Result<(), StepFailure> {
    let Some(error) = &answer.error else {
        return Err(
            StepFailure::new("the step succeeded, but should have failed")
                .at(&["error"])
                .comparing(json!(wanted), "success"),
        );
    };
    let Some(key) = first_mismatch(wanted, error, &answer.result) else {
        return Ok(());
    };
    Err(StepFailure::new("the step failed in another way")
        .at(&["error", key])
        .comparing(format!("{key} {}", json!(wanted)[key]), error))
}

/// Returns the first key of `wanted` that the error does not meet.
fn first_mismatch(wanted: &WantedError, error: &CallError, body: &Value) -> Option<&'static str> {
    if wanted.dropped && !error.dropped {
        Some("dropped")
    } else if wanted
        .code
        .as_ref()
        .is_some_and(|codes| !codes.all().contains(&error.code))
    {
        Some("code")
    } else if wanted
        .message
        .as_ref()
        .is_some_and(|message| *message != error.message)
    {
        Some("message")
    } else if wanted
        .message_has
        .as_ref()
        .is_some_and(|part| !error.message.contains(part))
    {
        Some("message_has")
    } else if wanted
        .error_code
        .as_ref()
        .is_some_and(|code| body["ErrorCode"] != **code)
    {
        Some("error_code")
    } else if wanted.status.is_some_and(|status| status != error.status) {
        Some("status")
    } else if wanted.rule.is_some() && wanted.rule != error.rule {
        Some("rule")
    } else {
        None
    }
}
