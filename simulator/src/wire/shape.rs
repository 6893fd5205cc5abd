//! The types that the generated table of constraints is made of.

use std::sync::OnceLock;

use regex::Regex;

/// A type of the API model, with its constraints.
pub(crate) struct Shape {
    pub(crate) name: &'static str,
    /// The least value of a number, or the least length of a string or list.
    pub(crate) min: Option<i64>,
    /// The greatest value of a number, or the greatest length of a string or list.
    pub(crate) max: Option<i64>,
    pub(crate) kind: Kind,
}

pub(crate) enum Kind {
    Structure(&'static [Member]),
    List(&'static Shape),
    /// A map has the shape of its keys, and then that of its values.
    Map(&'static Shape, &'static Shape),
    String(Option<&'static Pattern>),
    Enum(&'static [&'static str]),
    Integer,
    Long,
    Double,
    Boolean,
    Timestamp,
}

pub(crate) struct Member {
    pub(crate) name: &'static str,
    pub(crate) shape: &'static Shape,
    pub(crate) required: bool,
}

/// A regular expression that a string must match. It is compiled on first use.
pub(crate) struct Pattern {
    /// The expression as the model and AWS's messages write it.
    pub(crate) java: &'static str,
    /// The same expression in the syntax of the `regex` crate.
    rust: &'static str,
    compiled: OnceLock<Regex>,
}

impl Pattern {
    pub(super) const fn new(java: &'static str, rust: &'static str) -> Self {
        Self {
            java,
            rust,
            compiled: OnceLock::new(),
        }
    }

    pub(crate) fn matches(&self, text: &str) -> bool {
        let compile = || Regex::new(self.rust).expect("the generator writes valid patterns");
        self.compiled.get_or_init(compile).is_match(text)
    }
}
