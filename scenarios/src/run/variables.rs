//! `${name}` in a scenario's text. `$${name}` stands for the text `${name}` itself.

use std::{collections::BTreeMap, sync::LazyLock};

use regex::{Captures, Regex};
use serde_json::Value;

static VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(\$?)\$\{([0-9A-Za-z_]+)\}").expect("the pattern is valid"));

pub(crate) fn names(text: &str) -> impl Iterator<Item = &str> {
    VARIABLE
        .captures_iter(text)
        .filter(|found| found[1].is_empty())
        .filter_map(|found| Some(found.get(2)?.as_str()))
}

/// The text with something in each variable's place, so that its syntax can be checked.
pub(crate) fn stand_ins(text: &str) -> String {
    VARIABLE.replace_all(text, "0").into_owned()
}

/// The text, written so that nothing in it is taken for a variable.
pub(crate) fn escape(text: &str) -> String {
    VARIABLE.replace_all(text, "$$$0").into_owned()
}

pub(super) fn fill_text(text: &str, values: &BTreeMap<String, Value>) -> String {
    let replace = |found: &Captures| match values.get(&found[2]) {
        _ if !found[1].is_empty() => found[0][1..].to_owned(),
        Some(Value::String(text)) => text.clone(),
        Some(other) => other.to_string(),
        None => found[0].to_owned(),
    };
    VARIABLE.replace_all(text, replace).into_owned()
}

/// A variable that is alone in a string keeps its type.
pub(super) fn fill(value: &Value, values: &BTreeMap<String, Value>) -> Value {
    match value {
        Value::String(text) => {
            let alone = text
                .strip_prefix("${")
                .and_then(|rest| values.get(rest.strip_suffix('}')?));
            alone
                .cloned()
                .unwrap_or_else(|| fill_text(text, values).into())
        }
        Value::Array(items) => items.iter().map(|item| fill(item, values)).collect(),
        Value::Object(members) => members
            .iter()
            .map(|(key, inner)| (fill_text(key, values), fill(inner, values)))
            .collect(),
        other => other.clone(),
    }
}
