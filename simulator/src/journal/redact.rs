//! Keeps secrets out of the journal, and so out of every report.
//!
//! Only bodies need this. Headers, which hold the keys, are never stored.

use serde_json::Value;

const MASK: &str = "********";

/// Returns a body as JSON with its secrets masked. Other text could hold anything, so it becomes
/// null.
pub(super) fn redacted(body: &[u8]) -> Value {
    let mut value = serde_json::from_slice(body).unwrap_or_default();
    mask_secret_members(&mut value);
    value
}

/// Matches Kerberos members, session credentials, and properties such as `fs.s3a.secret.key`.
fn is_secret(name: &str) -> bool {
    let name = name.to_lowercase().replace(['.', '_', '-'], "");
    ["password", "secret", "accesskey"]
        .iter()
        .any(|word| name.contains(word))
        || ["sessiontoken", "authtoken"]
            .iter()
            .any(|word| name.ends_with(word))
}

fn mask_secret_members(value: &mut Value) {
    match value {
        Value::Object(members) => {
            // A tag or a step's property has its name in `Key`.
            let is_secret_pair = members
                .get("Key")
                .and_then(Value::as_str)
                .is_some_and(is_secret);
            for (name, inner) in members {
                if is_secret(name) || (is_secret_pair && name == "Value") {
                    mask(inner);
                } else {
                    mask_secret_members(inner);
                }
            }
        }
        Value::Array(items) => items.iter_mut().for_each(mask_secret_members),
        _ => {}
    }
}

/// Masks the value of a secret member. An object's own members are judged by their own names.
fn mask(value: &mut Value) {
    match value {
        Value::String(_) | Value::Number(_) => *value = MASK.into(),
        Value::Array(items) => items.iter_mut().for_each(mask),
        _ => mask_secret_members(value),
    }
}
