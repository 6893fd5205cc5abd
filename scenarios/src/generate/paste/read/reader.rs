//! What the readers of all formats have in common.

use emr_sim_simulator::Operation;
use regex::Captures;
use serde_json::Value;

use crate::generate::paste::seen::Collector;

pub(super) struct FormatReader {
    /// A pattern for the words that open a record. It is matched with all white space left out, of
    /// both the pattern and the text.
    pub(super) opening: &'static str,
    /// Reads the record, and returns how much of [`Hit::after`] it took.
    pub(super) read: fn(&Hit, &mut ReadingState) -> usize,
}

/// A place where a reader's opening words were found.
pub(super) struct Hit<'a> {
    pub(super) before: &'a str,
    pub(super) opening: &'a str,
    pub(super) after: &'a str,
    pub(super) groups: Captures<'a>,
}

impl Hit<'_> {
    /// Returns a named group of the pattern, which is empty if it took no part.
    pub(super) fn group(&self, name: &str) -> &str {
        self.groups.name(name).map_or("", |group| group.as_str())
    }

    pub(super) fn operation(&self) -> Option<Operation> {
        Operation::named(self.group("operation"))
    }

    pub(super) fn status(&self) -> Option<u16> {
        self.group("status").parse().ok()
    }

    /// Returns the rest of the line.
    pub(super) fn line(&self) -> &str {
        self.after.split('\n').next().unwrap_or_default()
    }
}

/// What is known between one record and the next.
#[derive(Default)]
pub(super) struct ReadingState {
    pub(super) calls: Collector,
    /// The request of a debug log that the next response belongs to.
    pub(super) exchange: Option<Exchange>,
    pub(super) has_other_services_error: bool,
}

pub(super) struct Exchange {
    /// This is `None` for a call to another service.
    pub(super) operation: Option<Operation>,
    pub(super) request: Value,
    /// The length of the text that the request was read from.
    pub(super) bytes: usize,
    pub(super) status: Option<u16>,
    pub(super) is_answered: bool,
}

/// Returns the first `bytes` of a text, or a little less.
pub(super) fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// Returns the last `bytes` of a text, or a little less.
pub(super) fn tail(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}
