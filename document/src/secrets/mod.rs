//! Masks the usual forms of secret, so that journals, reports and plans can be shared.
//!
//! A secret is known by its name (`names`, `named_values`), by its own form (`forms`), by the
//! program whose option it is (`commands`), or by being in the environment (`environment`).

mod commands;
mod environment;
mod forms;
mod named_values;
mod names;
#[cfg(test)]
mod tests;

use std::{borrow::Cow, ops::Range};

use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};

use self::commands::Arguments;
pub use self::environment::mask_values_of;
pub(crate) use self::names::is_secret;

/// What stands in place of a secret, here and in EMR's own answers.
pub const MASK: &str = "********";

/// Where a secret is in a text, in bytes.
type ByteRange = Range<usize>;

/// Masks the secrets in a value, at any depth.
pub fn mask_secrets(value: &mut Value) {
    match value {
        Value::Object(members) => mask_members(members),
        Value::Array(items) => mask_items(items),
        Value::String(text) => mask_in_place(text),
        _ => {}
    }
}

/// Returns a copy of something with its secrets masked, or its default if the mask does not fit.
pub fn masked<T: Serialize + DeserializeOwned + Default>(item: &T) -> T {
    let mut value = serde_json::json!(item);
    mask_secrets(&mut value);
    serde_json::from_value(value).unwrap_or_default()
}

/// Masks the secrets in a value that goes by a name, such as the end of a path.
pub fn mask_named(name: &str, value: &mut Value) {
    if is_secret(name) {
        mask_whole(value);
    } else {
        mask_secrets(value);
    }
}

fn mask_members(members: &mut Map<String, Value>) {
    // A tag, a property or a parameter has its name in one member, and its value in another.
    let is_secret_pair = members.iter().any(|(member, name)| {
        names::holds_name_of_pair(member) && name.as_str().is_some_and(is_secret)
    });
    for (member, inner) in members.iter_mut() {
        if is_secret_pair && names::holds_value_of_pair(member) {
            mask_whole(inner);
        } else {
            mask_named(member, inner);
        }
    }
    if members.keys().any(|member| environment::has_any(member)) {
        let masked = std::mem::take(members).into_iter();
        members.extend(masked.map(|(member, inner)| (mask_text(&member).into_owned(), inner)));
    }
}

/// A list may be a command, in which one word says what the next is.
fn mask_items(items: &mut [Value]) {
    let mut arguments = Arguments::default();
    for item in items {
        // A number or a list can be a secret, but announces none.
        let start = arguments.start_of_secret(item.as_str().unwrap_or("0"));
        match (start, &mut *item) {
            (Some(start), Value::String(word)) if start < word.len() => {
                word.replace_range(start.., MASK);
            }
            (Some(_), Value::Number(_) | Value::Array(_)) => mask_whole(item),
            _ => {}
        }
        mask_secrets(item);
    }
}

/// Masks the value of a secret member. An object's own members are judged by their own names.
fn mask_whole(value: &mut Value) {
    match value {
        Value::String(text) if text.is_empty() => {}
        Value::String(_) | Value::Number(_) => *value = MASK.into(),
        Value::Array(items) => items.iter_mut().for_each(mask_whole),
        _ => mask_secrets(value),
    }
}

/// Does what [`mask_text`] does, to the text itself.
pub fn mask_in_place(text: &mut String) {
    if let Cow::Owned(masked) = mask_text(text) {
        *text = masked;
    }
}

/// Masks the secrets inside a text, such as a command line, a log or a JDBC URL.
pub fn mask_text(text: &str) -> Cow<'_, str> {
    let mut places: Vec<ByteRange> = forms::find(text).collect();
    places.extend(named_values::find(text));
    places.extend(commands::find(text));
    places.extend(environment::find(text));
    places.retain(|place| !place.is_empty());
    if places.is_empty() {
        return text.into();
    }

    places.sort_by_key(|place| place.start);
    let mut masked = String::new();
    let mut copied = 0;
    for (index, place) in places.into_iter().enumerate() {
        // Secrets that touch or overlap share one mask.
        if index == 0 || place.start > copied {
            masked += &text[copied..place.start];
            masked += MASK;
        }
        copied = copied.max(place.end);
    }
    (masked + &text[copied..]).into()
}
