use std::fmt;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

/// Characters shown on each side of the mistake, so that a file of one long line gives a short
/// message.
const CONTEXT: usize = 100;

/// A mistake in a file. It displays with the line that holds it.
#[derive(Debug, Clone)]
pub struct Error {
    file: String,
    message: String,
    place: Option<Place>,
}

#[derive(Debug, Clone)]
struct Place {
    line: usize,
    text: String,
    offset: usize,
}

impl Error {
    pub(crate) fn new(file: &str, message: impl Into<String>) -> Self {
        Self {
            file: file.to_owned(),
            message: message.into(),
            place: None,
        }
    }

    pub(crate) fn at(mut self, text: &str, (line, column): (usize, usize)) -> Self {
        let Some(index) = line.checked_sub(1) else {
            return self;
        };
        let whole = text.lines().nth(index).unwrap_or_default();
        // Errors end up in reports and CI logs.
        let private = ["password", "secret"]
            .iter()
            .any(|word| whole.to_lowercase().contains(word));
        let (whole, column) = if private {
            ("(not shown: it may hold a secret)", 1)
        } else {
            (whole, column)
        };
        let column = column.saturating_sub(1);
        let skipped = column.saturating_sub(CONTEXT);
        let text: String = whole.chars().skip(skipped).take(2 * CONTEXT).collect();
        let offset = text
            .chars()
            .take(column - skipped)
            .map(char::len_utf8)
            .sum();
        self.place = Some(Place { line, text, offset });
        self
    }

    /// What is wrong, without the place.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The line, from 1, unless the mistake concerns the whole file.
    pub fn line(&self) -> Option<usize> {
        self.place.as_ref().map(|place| place.line)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Some(Place { line, text, offset }) = &self.place else {
            return write!(f, "{}: {}", self.file, self.message);
        };
        let word = text[*offset..]
            .find([':', ',', ' ', '}', ']'])
            .unwrap_or(text.len() - offset);
        let snippet = Snippet::source(text)
            .line_start(*line)
            .path(&self.file)
            .annotation(AnnotationKind::Primary.span(*offset..offset + word));
        let report = [Level::ERROR
            .no_name()
            .primary_title(&self.message)
            .element(snippet)];
        f.write_str(&Renderer::plain().render(&report))
    }
}

impl std::error::Error for Error {}

/// Says that `name` is not a known `kind` of thing, and offers the nearest that is.
#[doc(hidden)]
pub fn unknown<'a>(kind: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let name: String = name.chars().take(CONTEXT).collect();
    let likeness = |other: &str| {
        let (typed, other) = (name.to_lowercase(), other.to_lowercase());
        strsim::jaro_winkler(&typed, &other)
            + strsim::normalized_damerau_levenshtein(&typed, &other)
    };
    match known
        .into_iter()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
    {
        Some(nearest) => format!("unknown {kind} `{name}`; did you mean `{nearest}`?"),
        None => format!("unknown {kind} `{name}`"),
    }
}
