//! The text of a file, and the way from that text to a typed value.

use std::{fs::File, io::Read, ops::Range, sync::OnceLock};

use serde::{Serialize, de::DeserializeOwned};
use serde_saphyr::Error as YamlError;

use crate::{
    error::Error,
    locate::{Outline, Path, Position},
    mistake::Mistake,
    parser,
    quoted::MaybeQuoted,
    text::{plain, plain_json},
};

const MAX_BYTES: usize = 8 * 1024 * 1024;
const BYTE_ORDER_MARK: char = '\u{feff}';

/// Drops a byte-order mark, and converts the UTF-16 that may follow one. Other bytes pass as they are.
pub fn as_utf_8(input: impl Read) -> impl Read {
    encoding_rs_io::DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(input)
}

/// The text of a file, and the name by which errors call it.
#[derive(Debug, Clone)]
pub struct Source {
    name: String,
    text: String,
    /// These two are worked out for the first error, since a file can have a thousand.
    outlines: OnceLock<Vec<Outline>>,
    lines: OnceLock<Vec<Range<usize>>>,
}

impl Source {
    /// Takes text that is already in memory. A leading byte-order mark is dropped.
    pub fn new(name: impl Into<String>, text: &str) -> Self {
        Self {
            name: name.into(),
            text: text.trim_start_matches(BYTE_ORDER_MARK).to_owned(),
            outlines: OnceLock::new(),
            lines: OnceLock::new(),
        }
    }

    /// Takes at most 8 MiB of UTF-8, or of UTF-16 with a byte-order mark.
    pub fn from_bytes(name: &str, bytes: &[u8]) -> Result<Self, Error> {
        if bytes.len() > MAX_BYTES {
            return Err(Error::new(
                name,
                "the file is larger than the limit of 8 MiB",
            ));
        }
        let mut utf_8 = Vec::new();
        as_utf_8(bytes)
            .read_to_end(&mut utf_8)
            .expect("reading from memory cannot fail");
        match str::from_utf8(&utf_8) {
            Ok(text) => Ok(Self::new(name, text)),
            Err(error) => {
                let valid = &utf_8[..error.valid_up_to()];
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

    /// Returns the text, for a file that is neither YAML nor JSON.
    pub fn text(&self) -> &str {
        &self.text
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
                Err(self.error(1, Mistake::new(Path::default(), message)))
            }
        }
    }

    /// Parses every document that is not empty.
    pub fn parse_all<T: DeserializeOwned>(&self) -> Result<Vec<T>, Error> {
        parse_documents(&self.text).map_err(|error| {
            let position = parser::position_of(&error);
            self.blame_odd_space::<T>(position)
                .unwrap_or_else(|| self.error_at(position, parser::message_of(&error)))
        })
    }

    /// Makes an error that points at a mistake in a document. Documents count from 0.
    pub fn error(&self, document: usize, mistake: Mistake) -> Error {
        let Mistake { path, mut message } = mistake;
        let outlines = self
            .outlines
            .get_or_init(|| parse_documents(&self.text).unwrap_or_default());
        let position = outlines
            .get(document)
            .and_then(|outline| outline.find(&path));
        if let Some(odd) = position.and_then(|position| self.odd_space_on(position.line)) {
            message += &format!(" (this line has {})", odd.name());
        }
        self.error_at(position, message)
    }

    fn error_at(&self, position: Option<Position>, message: String) -> Error {
        let error = Error::new(&self.name, message);
        match position {
            Some(position) => error.pointing_at(self.line(position.line), position),
            None => error,
        }
    }

    /// Returns the text of a line. Lines count from 1.
    fn line(&self, number: usize) -> &str {
        let lines = self.lines.get_or_init(|| {
            let mut lines = Vec::new();
            let mut start = 0;
            for line in self.text.split_inclusive('\n') {
                lines.push(start..start + line.trim_end_matches(['\r', '\n']).len());
                start += line.len();
            }
            lines
        });
        let range = lines.get(number - 1).cloned();
        &self.text[range.unwrap_or_default()]
    }

    fn odd_space_on(&self, line: usize) -> Option<OddSpace> {
        let mut characters = self.line(line).chars().enumerate();
        let (index, character) = characters.find(|(_, character)| is_odd_space(*character))?;
        let position = Position {
            line,
            column: index + 1,
        };
        Some(OddSpace {
            character,
            position,
        })
    }

    /// Returns an error about an odd space, if with plain spaces the parser would have got past
    /// the position at which it stopped. The nearest one is the likely cause.
    fn blame_odd_space<T: DeserializeOwned>(&self, stopped: Option<Position>) -> Option<Error> {
        let stopped = stopped?;
        let mut nearest_first = (1..=stopped.line).rev().chain([stopped.line + 1]);
        let odd = nearest_first.find_map(|line| self.odd_space_on(line))?;
        let with_plain_spaces = self.text.replace(is_odd_space, " ");
        if let Err(error) = parse_documents::<T>(&with_plain_spaces)
            && parser::position_of(&error).is_none_or(|again| again.line <= stopped.line)
        {
            return None;
        }
        let message = format!(
            "this is {}, which looks like a space and is not; type a plain one",
            odd.name()
        );
        Some(self.error_at(Some(odd.position), message))
    }
}

fn parse_documents<T: DeserializeOwned>(text: &str) -> Result<Vec<T>, YamlError> {
    let documents: Vec<MaybeQuoted<T>> =
        serde_saphyr::from_str_multiple_with_options(text, parser::options())?;
    Ok(documents.into_iter().map(|document| document.0).collect())
}

/// A character that looks like a space or like nothing, and that YAML and JSON take for a letter.
/// Text that is copied from a web page often has them.
struct OddSpace {
    character: char,
    position: Position,
}

fn is_odd_space(character: char) -> bool {
    let has_no_width = matches!(character, '\u{200b}' | '\u{2060}' | BYTE_ORDER_MARK);
    has_no_width || (character.is_whitespace() && !character.is_ascii())
}

impl OddSpace {
    fn name(&self) -> String {
        let kind = match self.character {
            '\u{a0}' | '\u{2007}' | '\u{202f}' => "a no-break space",
            _ => "a special kind of space",
        };
        format!("{kind}, U+{:04X}", u32::from(self.character))
    }
}

/// Writes YAML that [`Source::parse`] reads back as the same value.
pub fn to_yaml(value: &impl Serialize) -> String {
    let options = serde_saphyr::ser_options! {
        prefer_block_scalars: false,
        compact_list_indent: false
    };
    let yaml = serde_saphyr::to_string_with_options(value, options)
        .expect("plain data with string keys is always YAML");
    if plain(&yaml) == yaml {
        return yaml;
    }
    // The writer does not escape the characters that turn text around. JSON is YAML too, and can.
    plain_json(&format!("{:#}\n", serde_json::json!(value)))
}
