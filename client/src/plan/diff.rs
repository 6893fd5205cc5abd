//! Collects the fields that differ, less those that the spec says to ignore.

use serde::Serialize;

use super::field::Field;
use crate::spec::{Spec, could_be_same, without_empty_members};

pub(super) struct Diff<'a> {
    spec: &'a Spec,
    /// What goes before each field's name, such as `core.`.
    prefix: String,
    pub(super) fields: Vec<Field>,
}

impl<'a> Diff<'a> {
    pub(super) fn of_cluster(spec: &'a Spec) -> Self {
        Self {
            spec,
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
        self.spec
            .lifecycle
            .ignore_changes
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
        let must_change = !could_be_same(have, want) && !self.ignores(field);
        if must_change {
            self.record_update(field, have, want);
        }
        must_change
    }

    /// Compares a field that only a replacement can change.
    pub(super) fn fixed<T: Serialize + PartialEq>(&mut self, field: &str, have: &T, want: &T) {
        if !could_be_same(have, want) && !self.ignores(field) {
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
        let mut field = self.field(field, have, want);
        field.forces_replacement = true;
        self.fields.push(field);
    }

    fn field<T: Serialize>(&self, name: &str, have: &T, want: &T) -> Field {
        Field::new(
            format!("{}{name}", self.prefix),
            without_empty_members(have),
            without_empty_members(want),
            &self.spec.secret_values,
        )
    }
}
