use std::{fs::File, io::Read};

use serde::{Serialize, de::DeserializeOwned};
use serde_saphyr::{Error as YamlError, Options, UserMessageFormatter};

use crate::{
    Error, Path,
    locate::{Outline, position},
    quoted::MaybeQuoted,
    unknown,
};

const MAX_BYTES: usize = 8 << 20;

/// The text of a file, and the name by which errors call it.
#[derive(Debug, Clone)]
pub struct Source {
    name: String,
    text: String,
}

fn options() -> Options {
    serde_saphyr::options! {
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        with_snippet: false,
        // A list of 256 steps is one anchor and 255 aliases. The absolute limits still stop an
        // alias bomb.
        budget: serde_saphyr::budget! { enforce_alias_anchor_ratio: false, max_depth: 64, max_nodes: 250_000 },
    }
}

impl Source {
    pub fn new(name: impl Into<String>, text: &str) -> Self {
        Self {
            name: name.into(),
            text: text.trim_start_matches('\u{feff}').to_owned(),
        }
    }

    /// Takes UTF-8 of at most 8 MiB.
    pub fn from_bytes(name: &str, bytes: &[u8]) -> Result<Self, Error> {
        if bytes.len() > MAX_BYTES {
            return Err(Error::new(
                name,
                "the file is larger than the limit of 8 MiB",
            ));
        }
        str::from_utf8(bytes)
            .map(|text| Self::new(name, text))
            .map_err(|error| {
                let line = 1 + bytes[..error.valid_up_to()]
                    .iter()
                    .filter(|&&byte| byte == b'\n')
                    .count();
                Error::new(
                    name,
                    format!("line {line} is not UTF-8; save the file with that encoding"),
                )
            })
    }

    pub fn read(file: &std::path::Path) -> Result<Self, Error> {
        let (name, mut bytes) = (file.display().to_string(), Vec::new());
        File::open(file)
            .and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(|error| Error::new(&name, format!("cannot be read: {error}")))?;
        Self::from_bytes(&name, &bytes)
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// The file's one document.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Error> {
        let mut documents = self.parse_all()?;
        match documents.len() {
            0 => serde_saphyr::from_str("{}")
                .map_err(|_| Error::new(&self.name, "the file is empty")),
            1 => Ok(documents.remove(0)),
            _ => Err(self.error(
                1,
                &Path::default(),
                "a second document starts here, and the file may hold only one",
            )),
        }
    }

    /// Every document that is not empty.
    pub fn parse_all<T: DeserializeOwned>(&self) -> Result<Vec<T>, Error> {
        let documents: Result<Vec<_>, _> =
            serde_saphyr::from_str_multiple_with_options(&self.text, options());
        Ok(documents
            .map_err(|error| self.explain(&error))?
            .into_iter()
            .map(|MaybeQuoted(it)| it)
            .collect())
    }

    /// An error at `path` in a document, counted from 0.
    pub fn error(&self, document: usize, path: &Path, message: impl Into<String>) -> Error {
        let outlines: Vec<Outline> = self.parse_all().unwrap_or_default();
        let found = outlines
            .get(document)
            .and_then(|outline| outline.find(path));
        Error::new(&self.name, message).at(&self.text, found.unwrap_or_default())
    }

    fn explain(&self, error: &YamlError) -> Error {
        let at = error
            .locations()
            .map(|both| position(both.defined_location))
            .filter(|at| at.0 > 0);
        let at = at.or(error.location().map(position)).unwrap_or_default();
        let message = match error.original_error() {
            YamlError::SerdeUnknownField {
                field, expected, ..
            } => unknown("key", field, expected.iter().copied()),
            YamlError::SerdeUnknownVariant {
                variant, expected, ..
            } => unknown("value", variant, expected.iter().copied()),
            other => {
                let text = other.render_with_formatter(&UserMessageFormatter);
                text.rsplit_once(" at line ")
                    .map_or(text.as_str(), |(cause, _)| cause)
                    .to_owned()
            }
        };
        Error::new(&self.name, message).at(&self.text, at)
    }
}

/// YAML that [`Source::parse`] reads back as the same value.
#[doc(hidden)]
pub fn to_yaml(value: &impl Serialize) -> String {
    let options =
        serde_saphyr::ser_options! { prefer_block_scalars: false, compact_list_indent: false };
    serde_saphyr::to_string_with_options(value, options)
        .expect("plain data with string keys is always YAML")
}
