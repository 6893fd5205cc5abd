//! Collects the fields that differ, less those that the spec says to ignore.

use serde::Serialize;
use serde_json::Value;

use crate::spec::{Spec, without_empty_members};

/// One field that is to change.
#[derive(Debug, Clone, Serialize)]
pub(super) struct Field {
    pub(super) field: String,
    pub(super) from: Value,
    pub(super) to: Value,
    pub(super) forces_replacement: bool,
}

impl Field {
    /// Returns every field of a resource that is to be created.
    pub(super) fn all_new(resource: &impl Serialize) -> Vec<Self> {
        let Value::Object(members) = without_empty_members(resource) else {
            return Vec::new();
        };
        members
            .into_iter()
            .map(|(field, to)| Self {
                field,
                from: Value::Null,
                to,
                forces_replacement: false,
            })
            .collect()
    }
}

pub(super) struct Diff<'a> {
    ignored: &'a [String],
    /// What goes before each field's name, such as `core.`.
    prefix: String,
    pub(super) fields: Vec<Field>,
}

impl<'a> Diff<'a> {
    pub(super) fn of_cluster(spec: &'a Spec) -> Self {
        Self {
            ignored: &spec.lifecycle.ignore_changes,
            prefix: String::new(),
            fields: Vec::new(),
        }
    }

    /// `address` is `master`, `core` or `task.NAME`.
    pub(super) fn of_nodes(spec: &'a Spec, address: &str) -> Self {
        Self {
            prefix: format!("{address}."),
            ..Self::of_cluster(spec)
        }
    }

    /// Returns whether the spec ignores this field, or something that holds it.
    pub(super) fn ignores(&self, field: &str) -> bool {
        let path = format!("{}{field}", self.prefix);
        self.ignored
            .iter()
            .any(|ignored| match path.strip_prefix(ignored) {
                Some(rest) => rest.is_empty() || rest.starts_with('.'),
                None => false,
            })
    }

    /// Compares a field that EMR can change in place. Returns true if it must be changed.
    pub(super) fn mutable<T: Serialize + PartialEq>(
        &mut self,
        field: &str,
        have: &T,
        want: &T,
    ) -> bool {
        let must_change = have != want && !self.ignores(field);
        if must_change {
            self.record_update(field, have, want);
        }
        must_change
    }

    /// Compares a field that only a replacement can change.
    pub(super) fn fixed<T: Serialize + PartialEq>(&mut self, field: &str, have: &T, want: &T) {
        if have != want && !self.ignores(field) {
            self.record_replacement(field, have, want);
        }
    }

    /// Compares a fixed field that EMR fills in. If the spec leaves it out, any value is right.
    pub(super) fn fixed_if_given<T: Serialize + PartialEq + Default>(
        &mut self,
        field: &str,
        have: &T,
        want: &T,
    ) {
        if *want != T::default() {
            self.fixed(field, have, want);
        }
    }

    /// Records a change in place, even if the spec ignores the field.
    pub(super) fn record_update<T: Serialize>(&mut self, field: &str, have: &T, want: &T) {
        self.fields.push(self.field(field, have, want));
    }

    /// Records a change that forces a replacement, even if the spec ignores the field.
    pub(super) fn record_replacement<T: Serialize>(&mut self, field: &str, have: &T, want: &T) {
        self.fields.push(Field {
            forces_replacement: true,
            ..self.field(field, have, want)
        });
    }

    fn field<T: Serialize>(&self, name: &str, have: &T, want: &T) -> Field {
        Field {
            field: format!("{}{name}", self.prefix),
            from: without_empty_members(have),
            to: without_empty_members(want),
            forces_replacement: false,
        }
    }
}
