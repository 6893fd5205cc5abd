//! One field that is to change, in the form in which a plan shows it: without its secrets.

use std::collections::{HashMap, HashSet};

use emr_sim_document::secrets::{MASK, mask_secrets};
use serde::Serialize;
use serde_json::{Value, json};

use crate::spec::{Secrets, could_be_same, without_empty_members};

/// An item of a list is labelled by the first of these members that it has.
const LABELS: [&str; 3] = ["classification", "instance_type", "name"];

#[derive(Debug, Clone, Serialize)]
pub(super) struct Field {
    pub(super) field: String,
    from: Value,
    to: Value,
    pub(super) forces_replacement: bool,
    /// The difference, one key at a time.
    #[serde(skip)]
    pub(super) lines: Vec<Line>,
}

#[derive(Debug, Clone)]
pub(super) struct Line {
    /// Such as `configurations[spark].properties.maximizeResourceAllocation`.
    pub(super) path: String,
    /// The path's last key, which shows whether the value is a secret.
    key: String,
    pub(super) from: Value,
    pub(super) to: Value,
}

impl Field {
    pub(super) fn new(name: String, from: Value, to: Value, secrets: &Secrets) -> Self {
        let whole = Line {
            path: name.clone(),
            key: name.clone(),
            from,
            to,
        };
        let mut lines = Vec::new();
        whole.clone().split_into(&mut lines);
        // Two lists that differ only in their order have no key that differs.
        if lines.is_empty() {
            lines.push(whole.clone());
        }

        // Where a secret goes, the value before it was a secret too.
        let holds_secret = |line: &&Line| secrets.are_in(&line.to);
        let replaced = lines.iter().filter(holds_secret);
        let former_secrets: HashSet<Value> = replaced.map(|line| line.from.clone()).collect();
        let hide = |line: Line| line.without_secrets(secrets, &former_secrets);
        let Line { from, to, .. } = hide(whole);
        Self {
            field: name,
            from,
            to,
            forces_replacement: false,
            lines: lines.into_iter().map(hide).collect(),
        }
    }

    /// Returns every field of a resource that is to be created.
    pub(super) fn all_new(resource: &impl Serialize, secrets: &Secrets) -> Vec<Self> {
        let Value::Object(members) = without_empty_members(resource) else {
            return Vec::new();
        };
        let new = |(name, to)| Self::new(name, Value::Null, to, secrets);
        members.into_iter().map(new).collect()
    }
}

impl Line {
    /// Adds a line for each innermost key that differs.
    fn split_into(self, lines: &mut Vec<Self>) {
        let (Some(old), Some(new)) = (parts(&self.from), parts(&self.to)) else {
            if !could_be_same(&self.from, &self.to) {
                lines.push(self);
            }
            return;
        };
        let old_values = values_by_step(&old);
        let new_values = values_by_step(&new);
        let value_at = |values: &HashMap<&str, &Value>, step: &str| {
            values.get(step).map_or(Value::Null, |&value| value.clone())
        };
        let is_added = |part: &&Part| !old_values.contains_key(part.step.as_str());
        for part in old.iter().chain(new.iter().filter(is_added)) {
            let line = Self {
                path: format!("{}{}", self.path, part.step),
                key: part.key.clone(),
                from: value_at(&old_values, &part.step),
                to: value_at(&new_values, &part.step),
            };
            line.split_into(lines);
        }
    }

    fn without_secrets(mut self, secrets: &Secrets, former_secrets: &HashSet<Value>) -> Self {
        secrets.mask(&mut self.path);
        mask_each(&mut self.from, former_secrets);
        for value in [&mut self.from, &mut self.to] {
            let mut member = json!({&self.key: value});
            secrets.hide_all(&mut member);
            mask_secrets(&mut member);
            *value = member[&self.key].take();
        }
        self
    }
}

/// A member of a map, or an item of a list of maps.
struct Part {
    /// What it adds to a path: `.key` or `[label]`.
    step: String,
    key: String,
    value: Value,
}

fn values_by_step(parts: &[Part]) -> HashMap<&str, &Value> {
    let pairs = parts.iter().map(|part| (part.step.as_str(), &part.value));
    pairs.collect()
}

/// Returns the parts of a value, or `None` if it is shown whole.
fn parts(value: &Value) -> Option<Vec<Part>> {
    match value {
        Value::Null => Some(Vec::new()),
        Value::Object(members) => {
            let part = |(key, value): (&String, &Value)| Part {
                step: format!(".{key}"),
                key: key.clone(),
                value: value.clone(),
            };
            Some(members.iter().map(part).collect())
        }
        Value::Array(items) if items.iter().all(Value::is_object) => Some(labelled(items)),
        _ => None,
    }
}

/// Labels each item by its own name, which then needs no line. Without one, its position serves.
fn labelled(items: &[Value]) -> Vec<Part> {
    let mut parts = Vec::new();
    let mut taken_steps = HashSet::new();
    for (position, item) in items.iter().enumerate() {
        let mut value = item.clone();
        let mut step = format!("[{position}]");
        if let Some(key) = LABELS.into_iter().find(|&key| item[key].is_string()) {
            let named = format!("[{}]", item[key].as_str().unwrap_or_default());
            if !taken_steps.contains(&named) {
                step = named;
                if let Some(members) = value.as_object_mut()
                    && members.len() > 1
                {
                    members.shift_remove(key);
                }
            }
        }
        taken_steps.insert(step.clone());
        let key = String::new();
        parts.push(Part { step, key, value });
    }
    parts
}

/// Masks every part of a value that is one of these.
fn mask_each(value: &mut Value, hidden: &HashSet<Value>) {
    match value {
        Value::Null => {}
        _ if hidden.contains(value) => *value = MASK.into(),
        Value::Array(items) => {
            for item in items {
                mask_each(item, hidden);
            }
        }
        Value::Object(members) => {
            for member in members.values_mut() {
                mask_each(member, hidden);
            }
        }
        _ => {}
    }
}
