//! Changes to the variables that a program is started with.

use std::{
    collections::BTreeMap,
    env,
    ffi::{OsStr, OsString},
    process::Command,
};

use serde_json::{Value, json};

use super::platform::NULL_DEVICE;

/// Changes to this process's own variables. One with no value is removed.
#[derive(Default)]
pub struct Environment(BTreeMap<OsString, Option<OsString>>);

impl Environment {
    /// Hides the user's own AWS settings.
    pub(crate) fn without_aws_settings() -> Self {
        let names = env::vars_os().map(|(name, _)| name);
        let hidden = names.filter(|name| name.as_encoded_bytes().starts_with(b"AWS_"));
        let mut environment = Self(hidden.map(|name| (name, None)).collect());
        environment.set("AWS_CONFIG_FILE", NULL_DEVICE);
        environment.set("AWS_SHARED_CREDENTIALS_FILE", NULL_DEVICE);
        environment.set("BOTO_CONFIG", NULL_DEVICE);
        environment.set("AWS_EC2_METADATA_DISABLED", "true");
        environment
    }

    /// Sets a variable.
    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.0.insert(name.into(), Some(value.into()));
    }

    /// Puts `first` in front of whatever a variable holds.
    pub(crate) fn prefix(&mut self, name: &str, first: impl Into<OsString>, separator: &str) {
        let parts = [Some(first.into()), self.value_of(name)];
        self.set(name, joined(parts, separator));
    }

    /// Puts `last` after whatever a variable holds.
    pub(crate) fn suffix(&mut self, name: &str, last: impl Into<OsString>, separator: &str) {
        let parts = [self.value_of(name), Some(last.into())];
        self.set(name, joined(parts, separator));
    }

    /// Returns what a variable holds after these changes, unless that is nothing.
    fn value_of(&self, name: &str) -> Option<OsString> {
        let changed = self.0.get(OsStr::new(name)).cloned();
        let value = changed.unwrap_or_else(|| env::var_os(name));
        value.filter(|value| !value.is_empty())
    }

    pub(crate) fn apply_to(&self, command: &mut Command) {
        for (name, value) in &self.0 {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
    }

    /// Returns each name with its value, or with `None` if it is removed.
    pub fn changes(&self) -> impl Iterator<Item = (String, Option<String>)> {
        let text = |text: &OsString| text.to_string_lossy().into_owned();
        let changes = self.0.iter();
        changes.map(move |(name, value)| (text(name), value.as_ref().map(text)))
    }

    /// Returns the changes as an object, with null for a variable that is removed.
    pub fn to_json(&self) -> Value {
        let changes = self.changes();
        changes.map(|(name, value)| (name, json!(value))).collect()
    }
}

fn joined(parts: [Option<OsString>; 2], separator: &str) -> OsString {
    Vec::from_iter(parts.into_iter().flatten()).join(OsStr::new(separator))
}
