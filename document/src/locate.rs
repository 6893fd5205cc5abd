//! Finds the line of a value after the file has been parsed, so that parsed types need not carry
//! positions.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::{Location, Spanned};

/// The way from the top of a document to one of its values: keys, and indices in lists.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Path(Vec<String>);

impl Path {
    /// Returns the path to a key or an index of this value.
    #[must_use]
    pub fn join(&self, part: impl ToString) -> Self {
        let mut parts = self.0.clone();
        parts.push(part.to_string());
        Self(parts)
    }

    /// Returns the last part that is not an index.
    pub fn last_key(&self) -> &str {
        let key = self.0.iter().rfind(|part| part.parse::<usize>().is_err());
        key.map_or("", String::as_str)
    }

    /// Returns this path, followed by another.
    #[must_use]
    pub fn extend(&self, rest: &Self) -> Self {
        let mut parts = self.0.clone();
        parts.extend_from_slice(&rest.0);
        Self(parts)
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

/// A place in a file. Both numbers count from 1.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Position {
    pub(crate) line: usize,
    pub(crate) column: usize,
}

impl Position {
    /// Returns `None` for line 0, by which the parser means that it does not know the place.
    pub(crate) fn from_location(location: Location) -> Option<Self> {
        if location.line() == 0 {
            return None;
        }
        Some(Self {
            line: location.line() as usize,
            column: location.column() as usize,
        })
    }
}

/// A value reduced to the positions of its parts. A scalar has no parts.
#[derive(Debug, Clone, Default)]
pub(crate) struct Outline {
    parts: Vec<Part>,
}

/// One member of a map, or one item of a list.
#[derive(Debug, Clone)]
struct Part {
    /// The key, or the index as text.
    key: String,
    position: Option<Position>,
    value: Outline,
}

impl Outline {
    /// Returns the position of the deepest part of `path` that exists, or else that of the
    /// document's first part.
    pub(crate) fn find(&self, path: &Path) -> Option<Position> {
        let mut position = self.parts.first()?.position;
        let mut outline = self;
        for key in &path.0 {
            let Some(part) = outline.parts.iter().find(|part| part.key == *key) else {
                break;
            };
            position = part.position;
            outline = &part.value;
        }
        position
    }
}

impl<'de> Deserialize<'de> for Outline {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

/// Writes visitor methods that accept a scalar and ignore its value.
macro_rules! accept_scalars {
    ($($method:ident($($kind:ty)?)),*) => {
        $(fn $method<E>(self $(, _: $kind)?) -> Result<Self, E> { Ok(self) })*
    };
}

impl<'de> Visitor<'de> for Outline {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any value")
    }

    accept_scalars!(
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
            self.parts.push(Part {
                key: self.parts.len().to_string(),
                position: Position::from_location(item.referenced),
                value: item.value,
            });
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = entries.next_entry::<Spanned<String>, Self>()? {
            self.parts.push(Part {
                key: key.value,
                position: Position::from_location(key.defined),
                value,
            });
        }
        Ok(self)
    }
}
