use std::{fmt, str::FromStr};

use emr_sim_document::{Path, unknown};
use serde_json::Value;

use super::{
    Operation,
    shape::{Kind, Shape},
    shapes::OPERATIONS,
};

impl Operation {
    /// Every operation, by name.
    pub fn all() -> impl Iterator<Item = Self> {
        OPERATIONS.iter().map(|entry| entry.1)
    }

    pub fn name(self) -> &'static str {
        OPERATIONS[self as usize].0
    }

    /// Whether it only looks.
    pub fn is_read(self) -> bool {
        ["Describe", "List", "Get"]
            .iter()
            .any(|verb| self.name().starts_with(verb))
    }

    /// The first member of `request` that the model lacks, and a message about it. AWS would ignore
    /// it.
    #[doc(hidden)]
    pub fn unknown_member(self, request: &Value) -> Option<(Path, String)> {
        unknown_member(self.input(), request, &Path::default())
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        OPERATIONS
            .binary_search_by_key(&name, |entry| entry.0)
            .ok()
            .map(|at| OPERATIONS[at].1)
    }

    pub(super) fn input(self) -> &'static Shape {
        OPERATIONS[self as usize].2
    }
}

fn unknown_member(shape: &Shape, value: &Value, at: &Path) -> Option<(Path, String)> {
    match (&shape.kind, value) {
        (Kind::Structure(members), Value::Object(given)) => {
            given.iter().find_map(|(name, inner)| {
                match members.iter().find(|member| member.name == name) {
                    Some(member) => unknown_member(member.shape, inner, &at.join(name)),
                    None => Some((
                        at.join(name),
                        unknown("member", name, members.iter().map(|member| member.name)),
                    )),
                }
            })
        }
        (Kind::List(item), Value::Array(given)) => given
            .iter()
            .enumerate()
            .find_map(|(index, inner)| unknown_member(item, inner, &at.join(index))),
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
