//! Compares what came back with what a step wants.

use regex::Regex;
use serde_json::{Map, Value};

use super::{Answer, Complaint};
use crate::format::WantedError;

const MAX_EXPRESSION: usize = 1000;

pub(crate) fn compile(expression: &str) -> Result<jmespath::Expression<'static>, String> {
    if expression.len() > MAX_EXPRESSION {
        return Err(format!(
            "an expression is at most {MAX_EXPRESSION} characters"
        ));
    }
    jmespath::compile(expression).map_err(|error| format!("this is not JMESPath: {}", error.reason))
}

/// The pattern of `{matches: PATTERN}`.
pub(crate) fn pattern(wanted: &Value) -> Option<&str> {
    wanted
        .as_object()
        .filter(|members| members.len() == 1)?
        .get("matches")?
        .as_str()
}

pub(crate) fn regex(pattern: &str) -> Result<Regex, String> {
    Regex::new(pattern).map_err(|error| {
        format!(
            "this is not a regular expression: {}",
            error.to_string().lines().last().unwrap_or_default()
        )
    })
}

pub(crate) fn search(expression: &str, value: &Value) -> Result<Value, String> {
    let found = compile(expression)?
        .search(value)
        .map_err(|error| error.reason.to_string())?;
    serde_json::to_value(&*found).map_err(|error| error.to_string())
}

/// Numbers compare by value.
fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => a.as_f64() == b.as_f64(),
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len()
                && a.iter()
                    .all(|(key, a)| b.get(key).is_some_and(|b| same(a, b)))
        }
        _ => a == b,
    }
}

/// `key` is `expect` or `until`, and `written` its map before the variables were filled in.
pub(super) fn holds(
    key: &str,
    written: &Map<String, Value>,
    wanted: &Map<String, Value>,
    result: &Value,
) -> Result<(), Complaint> {
    for (as_written, (expression, want)) in written.keys().zip(wanted) {
        let got = search(expression, result);
        let holds = got.as_ref().is_ok_and(|got| match pattern(want) {
            Some(pattern) => got
                .as_str()
                .is_some_and(|text| regex(pattern).is_ok_and(|regex| regex.is_match(text))),
            None => same(got, want),
        });
        if !holds {
            let actual =
                got.map_or_else(|error| format!("no value: {error}"), |got| got.to_string());
            return Err(Complaint::new(format!("`{expression}` is not as expected"))
                .at(&[key, as_written])
                .comparing(want, actual));
        }
    }
    Ok(())
}

pub(super) fn error_holds(
    wanted: &WantedError,
    answer: &Answer,
    knows_rules: bool,
) -> Result<(), Complaint> {
    let Some(error) = &answer.error else {
        return Err(Complaint::new("the step succeeded, but should have failed")
            .at(&["error"])
            .comparing(serde_json::json!(wanted), "success"));
    };
    let checks = [
        ("dropped", !wanted.dropped || error.dropped),
        (
            "code",
            wanted
                .code
                .as_ref()
                .is_none_or(|codes| codes.all().contains(&error.code)),
        ),
        (
            "message",
            wanted
                .message
                .as_ref()
                .is_none_or(|message| *message == error.message),
        ),
        (
            "message_has",
            wanted
                .message_has
                .as_ref()
                .is_none_or(|part| error.message.contains(part)),
        ),
        (
            "error_code",
            wanted
                .error_code
                .as_ref()
                .is_none_or(|code| answer.result["ErrorCode"] == **code),
        ),
        (
            "status",
            wanted.status.is_none_or(|status| status == error.status),
        ),
        (
            "rule",
            !knows_rules || wanted.rule.is_none() || wanted.rule == error.rule,
        ),
    ];
    match checks.into_iter().find(|(_, holds)| !holds) {
        Some((key, _)) => Err(Complaint::new("the step failed in another way")
            .at(&["error", key])
            .comparing(format!("{key} {}", serde_json::json!(wanted)[key]), error)),
        None => Ok(()),
    }
}
