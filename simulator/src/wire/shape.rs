//! The form of the generated table of constraints.

use std::sync::OnceLock;

use regex::Regex;

pub(crate) struct Shape {
    pub(super) name: &'static str,
    pub(super) min: Option<i64>,
    pub(super) max: Option<i64>,
    pub(super) kind: Kind,
}

pub(super) enum Kind {
    Structure(&'static [Member]),
    List(&'static Shape),
    Map(&'static Shape, &'static Shape),
    String(Option<&'static Pattern>),
    Enum(&'static [&'static str]),
    Integer,
    Long,
    Double,
    Boolean,
    Timestamp,
}

pub(super) struct Member {
    pub(super) name: &'static str,
    pub(super) shape: &'static Shape,
    pub(super) required: bool,
}

pub(super) struct Pattern {
    /// As the model and AWS's messages spell it.
    pub(super) java: &'static str,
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

    pub(super) fn matches(&self, text: &str) -> bool {
        self.compiled
            .get_or_init(|| Regex::new(self.rust).expect("the generator writes valid patterns"))
            .is_match(text)
    }
}
