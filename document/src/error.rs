//! A mistake in a file, and how it is shown.

use std::fmt;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use crate::{
    locate::Position,
    secrets::{is_secret, mask_text},
};

/// How many characters are shown on each side of a mistake, so that a file of one long line gives
/// a short message.
const CONTEXT_CHARACTERS: usize = 100;

/// A mistake in a file. It displays with the line that holds it.
#[derive(Debug, Clone)]
pub struct Error {
    file: String,
    message: String,
    excerpt: Option<Excerpt>,
}

/// The part of a line that is shown with an error.
#[derive(Debug, Clone)]
struct Excerpt {
    line: usize,
    text: String,
    /// The byte of `text` at which the mistake starts.
    offset: usize,
}

impl Excerpt {
    fn new(line_text: &str, position: Position) -> Self {
        let line = position.line;
        if may_hold_secret(line_text) {
            let text = "(not shown: it may hold a secret)".to_owned();
            return Self {
                line,
                text,
                offset: 0,
            };
        }
        let before_mistake = position.column.saturating_sub(1);
        let skipped = before_mistake.saturating_sub(CONTEXT_CHARACTERS);
        let text: String = line_text
            .chars()
            .skip(skipped)
            .take(2 * CONTEXT_CHARACTERS)
            .collect();
        let offset = text
            .chars()
            .take(before_mistake - skipped)
            .map(char::len_utf8)
            .sum();
        Self { line, text, offset }
    }

    /// Returns the bytes of `text` to underline: the word at which the mistake starts.
    fn marked_word(&self) -> std::ops::Range<usize> {
        let rest = &self.text[self.offset..];
        let length = rest.find([':', ',', ' ', '}', ']']).unwrap_or(rest.len());
        self.offset..self.offset + length
    }
}

/// Errors end up in reports and CI logs, so a line that may hold a secret is never quoted.
fn may_hold_secret(line: &str) -> bool {
    let lower_case = line.to_lowercase();
    lower_case.contains("password")
        || lower_case.contains("secret")
        || mask_text(line) != line
        || names_a_secret(line)
}

/// Returns whether the line has a key such as `API_KEY`.
fn names_a_secret(line: &str) -> bool {
    let mut before_colons = line.split(':').rev().skip(1);
    before_colons.any(|text| is_secret(text.rsplit([' ', '{']).next().unwrap_or_default()))
}

impl Error {
    pub(crate) fn new(file: &str, message: impl Into<String>) -> Self {
        Self {
            file: file.to_owned(),
            message: mask_text(&message.into()).into_owned(),
            excerpt: None,
        }
    }

    /// Points the error at a position in the file. `line_text` is the line that holds it.
    pub(crate) fn pointing_at(mut self, line_text: &str, position: Position) -> Self {
        self.excerpt = Some(Excerpt::new(line_text, position));
        self
    }

    /// Returns what is wrong, without the file or the line.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// Returns the line, counted from 1, or `None` if the mistake concerns the whole file.
    pub fn line(&self) -> Option<usize> {
        self.excerpt.as_ref().map(|excerpt| excerpt.line)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Some(excerpt) = &self.excerpt else {
            return write!(f, "{}: {}", self.file, self.message);
        };
        let snippet = Snippet::source(&excerpt.text)
            .line_start(excerpt.line)
            .path(&self.file)
            .annotation(AnnotationKind::Primary.span(excerpt.marked_word()));
        let report = [Level::ERROR
            .no_name()
            .primary_title(&self.message)
            .element(snippet)];
        f.write_str(&Renderer::plain().render(&report))
    }
}

impl std::error::Error for Error {}
