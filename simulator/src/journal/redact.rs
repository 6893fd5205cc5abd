//! Keeps secrets out of the journal, and so out of every report. Headers, which hold the keys, are
//! never stored.

use serde_json::Value;

const MASK: &str = "********";

/// Kerberos members, session credentials, and properties such as `fs.s3a.secret.key`.
fn is_secret(name: &str) -> bool {
    let name = name.to_lowercase().replace(['.', '_', '-'], "");
    ["password", "secret", "accesskey"]
        .iter()
        .any(|word| name.contains(word))
        || ["sessiontoken", "authtoken"]
            .iter()
            .any(|word| name.ends_with(word))
}

/// A body as JSON with its secrets masked. Other text could hold anything, so it is left out.
pub(super) fn redacted(body: &[u8]) -> Value {
    let mut value = serde_json::from_slice(body).unwrap_or_default();
    mask(&mut value, false);
    value
}

fn mask(value: &mut Value, secret: bool) {
    match value {
        Value::Object(members) => {
            let secret_pair = members
                .get("Key")
                .and_then(Value::as_str)
                .is_some_and(is_secret);
            for (name, inner) in members {
                mask(inner, is_secret(name) || secret_pair && name == "Value");
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| mask(item, secret)),
        Value::String(_) | Value::Number(_) if secret => *value = MASK.into(),
        _ => {}
    }
}
