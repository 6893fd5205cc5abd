//! `${name}` in a scenario's text. `$${name}` stands for the text `${name}` itself.

use std::{collections::BTreeMap, sync::LazyLock};

use emr_sim_document::json;
use regex::{Captures, Regex};
use serde_json::Value;

pub(crate) type Variables = BTreeMap<String, Value>;

static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?<escape>\$)?\$\{(?<name>[0-9A-Za-z_]+)\}").expect("the pattern is valid")
});

fn is_escaped(found: &Captures) -> bool {
    found.name("escape").is_some()
}

/// Returns the names of the variables that a text uses.
pub(crate) fn names(text: &str) -> impl Iterator<Item = &str> {
    VARIABLE
        .captures_iter(text)
        .filter(|found| !is_escaped(found))
        .filter_map(|found| Some(found.name("name")?.as_str()))
}

/// Returns the text with something in each variable's place, so that its syntax can be checked.
pub(crate) fn with_stand_ins(text: &str) -> String {
    VARIABLE.replace_all(text, "0").into_owned()
}

/// Returns the text written so that nothing in it is taken for a variable.
pub(crate) fn escape(text: &str) -> String {
    VARIABLE
        .replace_all(text, |found: &Captures| format!("${}", &found[0]))
        .into_owned()
}

/// Escapes every string and key.
pub(crate) fn escape_all(mut value: Value) -> Value {
    json::rename_keys(&mut value, escape);
    json::for_each_string(&mut value, |_, text| *text = escape(text));
    value
}

pub(crate) fn fill_text(text: &str, variables: &Variables) -> String {
    let replace = |found: &Captures| {
        let as_written = &found[0];
        if is_escaped(found) {
            return as_written[1..].to_owned();
        }
        match variables.get(&found["name"]) {
            Some(Value::String(text)) => text.clone(),
            Some(other) => other.to_string(),
            None => as_written.to_owned(),
        }
    };
    VARIABLE.replace_all(text, replace).into_owned()
}

/// Fills the variables in every string and key. One that is alone in a string keeps its type.
pub(crate) fn fill(mut value: Value, variables: &Variables) -> Value {
    json::rename_keys(&mut value, |key| fill_text(key, variables));
    json::for_each_scalar(&mut value, |_, scalar| {
        let Some(text) = scalar.as_str() else { return };
        let lone_name = text
            .strip_prefix("${")
            .and_then(|rest| rest.strip_suffix('}'));
        *scalar = match lone_name.and_then(|name| variables.get(name)) {
            Some(typed) => typed.clone(),
            None => fill_text(text, variables).into(),
        };
    });
    value
}
