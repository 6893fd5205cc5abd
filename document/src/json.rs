//! Changes to a JSON value at every depth.

use serde_json::Value;

use crate::locate::Path;

/// Calls `change` on each value that is neither a list nor a map, with its path.
pub fn for_each_scalar(value: &mut Value, mut change: impl FnMut(&Path, &mut Value)) {
    walk(value, &Path::default(), &mut |path, part| {
        if !part.is_array() && !part.is_object() {
            change(path, part);
        }
    });
}

/// Calls `change` on each string that is not a key, with its path.
pub fn for_each_string(value: &mut Value, mut change: impl FnMut(&Path, &mut String)) {
    for_each_scalar(value, |path, scalar| {
        if let Value::String(text) = scalar {
            change(path, text);
        }
    });
}

/// Gives each member the key that `rename` returns for its old one.
pub fn rename_keys(value: &mut Value, rename: impl Fn(&str) -> String) {
    walk(value, &Path::default(), &mut |_, part| {
        if let Value::Object(members) = part {
            let old = std::mem::take(members).into_iter();
            members.extend(old.map(|(key, member)| (rename(&key), member)));
        }
    });
}

/// Removes the members that are null, an empty list or an empty map.
pub fn remove_empty_members(value: &mut Value) {
    walk(value, &Path::default(), &mut |_, part| {
        if let Value::Object(members) = part {
            members.retain(|_, member| match member {
                Value::Null => false,
                Value::Array(items) => !items.is_empty(),
                Value::Object(inner) => !inner.is_empty(),
                _ => true,
            });
        }
    });
}

/// Visits a value after all that it holds, so nothing that `visit` puts in is visited.
fn walk(value: &mut Value, path: &Path, visit: &mut dyn FnMut(&Path, &mut Value)) {
    match value {
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                walk(item, &path.join(index), visit);
            }
        }
        Value::Object(members) => {
            for (key, member) in members {
                walk(member, &path.join(key), visit);
            }
        }
        _ => {}
    }
    visit(path, value);
}
