//! Finds the line of a value after the file has been parsed, so that parsed types need not carry
//! positions.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::Spanned;

/// The way from the top of a document to one of its values: keys, and positions in lists.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Path(Vec<String>);

impl Path {
    /// The path to a key or position of this value.
    #[must_use]
    pub fn join(&self, part: impl ToString) -> Self {
        Self(self.0.iter().cloned().chain([part.to_string()]).collect())
    }

    /// This path, followed by another.
    #[must_use]
    pub fn extend(&self, rest: &Self) -> Self {
        Self([&self.0[..], &rest.0].concat())
    }
}

impl From<&str> for Path {
    fn from(key: &str) -> Self {
        Self::default().join(key)
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.join("."))
    }
}

/// A value reduced to where its parts stand.
#[derive(Default)]
pub(crate) struct Outline(Vec<(String, (usize, usize), Outline)>);

pub(crate) fn position(location: serde_saphyr::Location) -> (usize, usize) {
    (location.line() as usize, location.column() as usize)
}

impl Outline {
    /// The position of the deepest part of `path` that exists.
    pub(crate) fn find(&self, path: &Path) -> Option<(usize, usize)> {
        let (mut outline, mut found) = (self, self.0.first().map(|part| part.1));
        for key in &path.0 {
            let Some((_, at, inner)) = outline.0.iter().find(|part| part.0 == *key) else {
                break;
            };
            (outline, found) = (inner, Some(*at));
        }
        found
    }
}

impl<'de> Deserialize<'de> for Outline {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

macro_rules! leaves {
    ($($method:ident($($kind:ty)?)),*) => {
        $(fn $method<E>(self $(, _: $kind)?) -> Result<Self, E> { Ok(self) })*
    };
}

impl<'de> Visitor<'de> for Outline {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any value")
    }

    leaves!(
        visit_unit(),
        visit_none(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(item) = items.next_element::<Spanned<Self>>()? {
            self.0.push((
                self.0.len().to_string(),
                position(item.referenced),
                item.value,
            ));
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = entries.next_entry::<Spanned<String>, Self>()? {
            self.0.push((key.value, position(key.defined), value));
        }
        Ok(self)
    }
}
