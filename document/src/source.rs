//! The text of a file, and the way from that text to a typed value.

use std::{fs::File, io::Read};

use serde::{Serialize, de::DeserializeOwned};
use serde_saphyr::{Error as YamlError, Options, UserMessageFormatter};

use crate::{
    error::{Error, unknown},
    locate::{Outline, Path, Position},
    quoted::MaybeQuoted,
};

const MAX_BYTES: usize = 8 * 1024 * 1024;
const BYTE_ORDER_MARK: char = '\u{feff}';

/// The text of a file, and the name by which errors call it.
#[derive(Debug, Clone)]
pub struct Source {
    name: String,
    text: String,
}

impl Source {
    /// Takes text that is already in memory. A leading byte-order mark is dropped.
    pub fn new(name: impl Into<String>, text: &str) -> Self {
        Self {
            name: name.into(),
            text: text.trim_start_matches(BYTE_ORDER_MARK).to_owned(),
        }
    }

    /// Takes at most 8 MiB of UTF-8.
    pub fn from_bytes(name: &str, bytes: &[u8]) -> Result<Self, Error> {
        if bytes.len() > MAX_BYTES {
            return Err(Error::new(
                name,
                "the file is larger than the limit of 8 MiB",
            ));
        }
        match str::from_utf8(bytes) {
            Ok(text) => Ok(Self::new(name, text)),
            Err(error) => {
                let valid = &bytes[..error.valid_up_to()];
                let line = 1 + valid.iter().filter(|&&byte| byte == b'\n').count();
                let message = format!("line {line} is not UTF-8; save the file with that encoding");
                Err(Error::new(name, message))
            }
        }
    }

    /// Reads a file, with the same limits as [`Source::from_bytes`].
    pub fn read(file: &std::path::Path) -> Result<Self, Error> {
        let name = file.display().to_string();
        let mut bytes = Vec::new();
        // One byte past the limit is enough to know that the file is too large.
        File::open(file)
            .and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(|error| Error::new(&name, format!("cannot be read: {error}")))?;
        Self::from_bytes(&name, &bytes)
    }

    /// Returns the name by which errors call the file.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Parses a file that holds one document. An empty file is read as an empty map.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Error> {
        let mut documents = self.parse_all()?;
        match documents.len() {
            0 => serde_saphyr::from_str("{}")
                .map_err(|_| Error::new(&self.name, "the file is empty")),
            1 => Ok(documents.remove(0)),
            _ => {
                let message = "a second document starts here, and the file may hold only one";
                Err(self.error(1, &Path::default(), message))
            }
        }
    }

    /// Parses every document that is not empty.
    pub fn parse_all<T: DeserializeOwned>(&self) -> Result<Vec<T>, Error> {
        let documents: Vec<MaybeQuoted<T>> =
            serde_saphyr::from_str_multiple_with_options(&self.text, parser_options())
                .map_err(|error| self.convert_error(&error))?;
        Ok(documents.into_iter().map(|document| document.0).collect())
    }

    /// Makes an error that points at `path` in a document. Documents count from 0.
    pub fn error(&self, document: usize, path: &Path, message: impl Into<String>) -> Error {
        let outlines: Vec<Outline> = self.parse_all().unwrap_or_default();
        let position = outlines
            .get(document)
            .and_then(|outline| outline.find(path));
        Error::new(&self.name, message).pointing_at(&self.text, position)
    }

    fn convert_error(&self, error: &YamlError) -> Error {
        Error::new(&self.name, message_of(error)).pointing_at(&self.text, position_of(error))
    }
}

fn parser_options() -> Options {
    serde_saphyr::options! {
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        with_snippet: false,
        // A list of 256 steps is one anchor and 255 aliases, so their ratio is not limited. The
        // absolute limits still stop an alias bomb.
        budget: serde_saphyr::budget! {
            enforce_alias_anchor_ratio: false,
            max_depth: 64,
            max_nodes: 250_000
        },
    }
}

/// A mistake that is reached through an alias is shown where the value is written.
fn position_of(error: &YamlError) -> Option<Position> {
    let definition = error
        .locations()
        .and_then(|locations| Position::from_location(locations.defined_location));
    definition.or_else(|| Position::from_location(error.location()?))
}

fn message_of(error: &YamlError) -> String {
    match error.original_error() {
        YamlError::SerdeUnknownField {
            field, expected, ..
        } => unknown("key", field, expected.iter().copied()),
        YamlError::SerdeUnknownVariant {
            variant, expected, ..
        } => unknown("value", variant, expected.iter().copied()),
        other => {
            let text = other.render_with_formatter(&UserMessageFormatter);
            match text.rsplit_once(" at line ") {
                Some((cause, _position)) => cause.to_owned(),
                None => text,
            }
        }
    }
}

/// Writes YAML that [`Source::parse`] reads back as the same value.
#[doc(hidden)]
pub fn to_yaml(value: &impl Serialize) -> String {
    let options = serde_saphyr::ser_options! {
        prefer_block_scalars: false,
        compact_list_indent: false
    };
    serde_saphyr::to_string_with_options(value, options)
        .expect("plain data with string keys is always YAML")
}
