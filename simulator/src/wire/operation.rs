//! What can be asked of an [`Operation`].

use std::{fmt, str::FromStr};

use emr_sim_document::{Path, unknown};
use serde_json::Value;

use super::{
    shape::{Kind, Shape},
    shapes::{OPERATIONS, Operation},
};

impl Operation {
    /// Returns every operation, in order of name.
    pub fn all() -> impl Iterator<Item = Self> {
        OPERATIONS.iter().copied()
    }

    /// Returns whether the operation only reads: its name starts with Describe, List or Get.
    pub fn is_read(self) -> bool {
        ["Describe", "List", "Get"]
            .iter()
            .any(|verb| self.name().starts_with(verb))
    }

    /// Returns the path of the first member of `request` that the model lacks, and a message about
    /// it. AWS would ignore such a member.
    #[doc(hidden)]
    pub fn unknown_member(self, request: &Value) -> Option<(Path, String)> {
        unknown_member(self.input_shape(), request, &Path::default())
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        let index = OPERATIONS
            .binary_search_by_key(&name, |operation| operation.name())
            .ok()?;
        Some(OPERATIONS[index])
    }
}

fn unknown_member(shape: &Shape, value: &Value, path: &Path) -> Option<(Path, String)> {
    match (&shape.kind, value) {
        (Kind::Structure(members), Value::Object(object)) => {
            for (name, inner) in object {
                let Some(member) = members.iter().find(|member| member.name == name) else {
                    let known = members.iter().map(|member| member.name);
                    return Some((path.join(name), unknown("member", name, known)));
                };
                if let Some(found) = unknown_member(member.shape, inner, &path.join(name)) {
                    return Some(found);
                }
            }
            None
        }
        (Kind::List(item_shape), Value::Array(items)) => items
            .iter()
            .enumerate()
            .find_map(|(index, item)| unknown_member(item_shape, item, &path.join(index))),
        _ => None,
    }
}

impl FromStr for Operation {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Self::named(name).ok_or_else(|| unknown("operation", name, Self::all().map(Self::name)))
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}
