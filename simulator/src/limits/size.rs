//! Estimates how much memory a request, a world or an event takes once it has been read.

use serde::Serialize;
use serde_json::Value;

use crate::wire::Operation;

/// Each member or item takes about this much, besides its text.
const BYTES_FOR_A_VALUE: usize = 100;

/// A write that only changes something takes the place of as much as it brings, up to this size.
const USUAL_CHANGE_BYTES: usize = 4096;

/// Estimates how much more memory the simulator keeps once it has accepted a request.
pub(crate) fn kept_by(operation: Operation, request: &Value) -> usize {
    let starts_with_any =
        |verbs: &[&str]| verbs.iter().any(|verb| operation.name().starts_with(verb));
    if operation != Operation::AddTags && starts_with_any(&["Add", "Create", "Run", "Start"]) {
        of_json(request)
    } else if starts_with_any(&["Add", "Modify", "Put", "Update"]) {
        of_json(request).saturating_sub(USUAL_CHANGE_BYTES)
    } else {
        0
    }
}

pub(crate) fn of(item: &impl Serialize) -> usize {
    of_json(&serde_json::to_value(item).unwrap_or_default())
}

fn of_json(value: &Value) -> usize {
    let content = match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(of_json).sum(),
        Value::Object(members) => members
            .iter()
            .map(|(name, inner)| name.len() + of_json(inner))
            .sum(),
        _ => 0,
    };
    BYTES_FOR_A_VALUE + content
}
