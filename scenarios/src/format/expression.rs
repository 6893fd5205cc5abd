//! The JMESPath expressions and the patterns with which a scenario looks at a result.

use regex::Regex;
use serde_json::Value;

const MAX_EXPRESSION_LENGTH: usize = 1000;

pub(crate) fn compile(expression: &str) -> Result<jmespath::Expression<'static>, String> {
    if expression.len() > MAX_EXPRESSION_LENGTH {
        return Err(format!(
            "an expression is at most {MAX_EXPRESSION_LENGTH} characters"
        ));
    }
    jmespath::compile(expression).map_err(|error| format!("this is not JMESPath: {}", error.reason))
}

pub(crate) fn search(expression: &str, value: &Value) -> Result<Value, String> {
    let found = compile(expression)?
        .search(value)
        .map_err(|error| error.reason.to_string())?;
    serde_json::to_value(&*found).map_err(|error| error.to_string())
}

/// Returns the pattern of a wanted value of the form `{matches: PATTERN}`.
pub(crate) fn pattern(wanted: &Value) -> Option<&str> {
    match wanted {
        Value::Object(members) if members.len() == 1 => members.get("matches")?.as_str(),
        _ => None,
    }
}

pub(crate) fn regex(pattern: &str) -> Result<Regex, String> {
    Regex::new(pattern).map_err(|error| {
        let text = error.to_string();
        let cause = text.lines().last().unwrap_or_default();
        format!("this is not a regular expression: {cause}")
    })
}

/// Returns whether a value is the wanted one, or matches the wanted pattern.
pub(crate) fn satisfies(actual: &Value, wanted: &Value) -> bool {
    match (pattern(wanted), actual) {
        (Some(pattern), Value::String(text)) => {
            regex(pattern).is_ok_and(|regex| regex.is_match(text))
        }
        (Some(_), _) => false,
        (None, _) => are_equal(actual, wanted),
    }
}

/// Numbers compare by value, so `1` equals `1.0`.
fn are_equal(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => a.as_f64() == b.as_f64(),
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| are_equal(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len()
                && a.iter()
                    .all(|(key, a)| b.get(key).is_some_and(|b| are_equal(a, b)))
        }
        _ => a == b,
    }
}
