//! What can be asked of an [`Operation`].

use std::{fmt, str::FromStr};

use emr_sim_document::{Mistake, Path, unknown};
use serde_json::{Map, Value};

use super::{
    shape::{Kind, Shape},
    shapes::{OPERATIONS, Operation},
};

/// Returns whether the name of an operation, of any service, says that it only reads.
pub fn is_name_of_read(name: &str) -> bool {
    let verbs = ["Describe", "Get", "Head", "List"];
    verbs.iter().any(|verb| name.starts_with(verb))
}

/// Returns whether a name is that of another service's operation, as `s3:GetObject` is.
pub fn is_of_companion(name: &str) -> bool {
    name.contains(':')
}

impl Operation {
    /// Returns every operation, in order of name.
    pub fn all() -> impl Iterator<Item = Self> {
        OPERATIONS.iter().copied()
    }

    /// Returns whether the operation only reads.
    pub fn is_read(self) -> bool {
        is_name_of_read(self.name())
    }

    /// Finds the first member of `request` that the model lacks. AWS would ignore such a member.
    pub fn unknown_member(self, request: &Value) -> Option<Mistake> {
        unknown_member(self.input_shape(), request, &Path::default())
    }

    /// Returns what the API model knows of a request, under the model's own names. The members may
    /// be spelt in any case, as CloudTrail's are. The keys of a map stay as they are.
    pub fn fit_request(self, request: &Value) -> Value {
        fit(self.input_shape(), request).unwrap_or_default()
    }

    /// Returns a request with the members that are required, and the one that names a cluster.
    pub fn smallest_request(self) -> Value {
        smallest(self.input_shape())
    }

    /// Returns the operation with this name.
    pub fn named(name: &str) -> Option<Self> {
        let index = OPERATIONS
            .binary_search_by_key(&name, |operation| operation.name())
            .ok()?;
        Some(OPERATIONS[index])
    }
}

fn fit(shape: &Shape, value: &Value) -> Option<Value> {
    match (&shape.kind, value) {
        (Kind::Structure(members), Value::Object(object)) => {
            let mut fitted = Map::new();
            for (name, inner) in object {
                if let Some(member) = members
                    .iter()
                    .find(|member| member.name.eq_ignore_ascii_case(name))
                    && let Some(inner) = fit(member.shape, inner)
                {
                    fitted.insert(member.name.to_owned(), inner);
                }
            }
            Some(fitted.into())
        }
        (Kind::List(item_shape), Value::Array(items)) => Some(
            items
                .iter()
                .filter_map(|item| fit(item_shape, item))
                .collect(),
        ),
        (Kind::Map(..), Value::Object(_))
        | (Kind::String(_) | Kind::Enum(_), Value::String(_))
        | (Kind::Integer | Kind::Long | Kind::Double | Kind::Timestamp, Value::Number(_))
        | (Kind::Boolean, Value::Bool(_)) => Some(value.clone()),
        _ => None,
    }
}

fn smallest(shape: &Shape) -> Value {
    match &shape.kind {
        Kind::Structure(members) => members
            .iter()
            .filter(|member| member.required || member.name == "ClusterId")
            .map(|member| (member.name, smallest(member.shape)))
            .collect(),
        Kind::List(item_shape) => vec![smallest(item_shape)].into(),
        Kind::Map(..) => Map::new().into(),
        Kind::String(_) => "example".into(),
        Kind::Enum(names) => names.last().copied().into(),
        Kind::Integer | Kind::Long | Kind::Double | Kind::Timestamp => 1.into(),
        Kind::Boolean => true.into(),
    }
}

fn unknown_member(shape: &Shape, value: &Value, path: &Path) -> Option<Mistake> {
    match (&shape.kind, value) {
        (Kind::Structure(members), Value::Object(object)) => {
            for (name, inner) in object {
                let Some(member) = members.iter().find(|member| member.name == name) else {
                    let known = members.iter().map(|member| member.name);
                    return Some(Mistake::new(
                        path.join(name),
                        unknown("member", name, known),
                    ));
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
