//! Collects the fields that differ, less those that the spec says to ignore.

use serde::Serialize;
use serde_json::Value;

use crate::spec::{Spec, brief};

#[derive(Debug, Clone, Serialize)]
pub(super) struct Field {
    pub(super) field: String,
    pub(super) from: Value,
    pub(super) to: Value,
    pub(super) forces_replacement: bool,
}

impl Field {
    pub(super) fn all_new(value: Value) -> Vec<Self> {
        let Value::Object(members) = value else {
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
    /// Such as `core.`, or nothing for the cluster's own fields.
    prefix: String,
    pub(super) fields: Vec<Field>,
}

impl<'a> Diff<'a> {
    pub(super) fn new(spec: &'a Spec, address: &str) -> Self {
        let prefix = if address.is_empty() {
            String::new()
        } else {
            format!("{address}.")
        };
        Self {
            ignored: &spec.lifecycle.ignore_changes,
            prefix,
            fields: Vec::new(),
        }
    }

    pub(super) fn ignores(&self, field: &str) -> bool {
        let path = format!("{}{field}", self.prefix);
        self.ignored.iter().any(|ignored| {
            path.strip_prefix(ignored)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        })
    }

    pub(super) fn record<T: Serialize>(
        &mut self,
        field: &str,
        have: &T,
        want: &T,
        forces_replacement: bool,
    ) {
        self.fields.push(Field {
            field: format!("{}{field}", self.prefix),
            from: brief(have),
            to: brief(want),
            forces_replacement,
        });
    }

    fn differs<T: Serialize + PartialEq>(
        &mut self,
        field: &str,
        have: &T,
        want: &T,
        forces_replacement: bool,
    ) -> bool {
        let differs = have != want && !self.ignores(field);
        if differs {
            self.record(field, have, want, forces_replacement);
        }
        differs
    }

    /// A field that EMR can change in place. True if it must be.
    pub(super) fn mutable<T: Serialize + PartialEq>(
        &mut self,
        field: &str,
        have: &T,
        want: &T,
    ) -> bool {
        self.differs(field, have, want, false)
    }

    /// A field that only a replacement can change.
    pub(super) fn fixed<T: Serialize + PartialEq>(&mut self, field: &str, have: &T, want: &T) {
        self.differs(field, have, want, true);
    }

    /// The same, for one that EMR fills in: left out of the spec, whatever it has is right.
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
}
