//! Estimates how much memory a request, a world or an event takes once it has been read.

use serde::Serialize;
use serde_json::Value;

/// Each member or item takes about this much, besides its text.
const BYTES_FOR_A_VALUE: usize = 100;

pub(crate) fn of(item: &impl Serialize) -> usize {
    of_json(&serde_json::to_value(item).unwrap_or_default())
}

pub(crate) fn of_json(value: &Value) -> usize {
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
