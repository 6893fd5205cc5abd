//! Reads a value as JSON, Python, JavaScript or Go prints it, even if it is cut short or has parts
//! left out.

use std::{borrow::Cow, sync::LazyLock};

use regex::{Captures, Regex};
use serde_json::{Map, Value};

const MAX_DEPTH: usize = 32;

/// Returns the value at the start of the text, and its length. Where the text stops making sense,
/// the value has what came before.
pub(super) fn parse(text: &str) -> (Value, usize) {
    let mut parser = Parser::new(text);
    let value = parser.value(0);
    (value, text.len() - parser.rest.len())
}

/// Reads the members of an object whose opening brace is not there.
pub(super) fn parse_members(text: &str) -> (Value, usize) {
    let mut parser = Parser::new(text);
    let value = parser.object(0);
    (value, text.len() - parser.rest.len())
}

/// Reads the items of a list whose opening bracket is not there.
pub(super) fn parse_items(text: &str) -> (Value, usize) {
    let mut parser = Parser::new(text);
    let value = parser.list(0);
    (value, text.len() - parser.rest.len())
}

/// Reads a value. If that is a string, as a body in a log is, reads the value inside it.
pub(super) fn parse_quoted(text: &str) -> (Value, usize) {
    match parse(text) {
        (Value::String(inner), length) => (parse(&inner).0, length),
        other => other,
    }
}

struct Parser<'a> {
    rest: &'a str,
    /// Whether the text has stopped making sense, so that every open value ends here.
    is_lost: bool,
}

impl<'a> Parser<'a> {
    fn new(text: &'a str) -> Self {
        Self {
            rest: text,
            is_lost: false,
        }
    }

    /// Takes `prefix` if it is next, after any white space.
    fn take(&mut self, prefix: &str) -> bool {
        self.rest = self.rest.trim_ascii_start();
        let Some(rest) = self.rest.strip_prefix(prefix) else {
            return false;
        };
        self.rest = rest;
        true
    }

    /// Passes over commas, and the dots that stand for what someone left out.
    fn skip_filler(&mut self) {
        while self.take(",") || self.take("...") || self.take("…") {}
    }

    fn value(&mut self, depth: usize) -> Value {
        if depth == MAX_DEPTH {
            self.is_lost = true;
            Value::Null
        } else if self.take("{") {
            self.object(depth)
        } else if self.take("[") {
            self.list(depth)
        } else if let Some(text) = self.string() {
            text.into()
        } else {
            self.bare_value()
        }
    }

    fn object(&mut self, depth: usize) -> Value {
        let mut members = Map::new();
        loop {
            self.skip_filler();
            if self.is_lost || self.take("}") {
                return members.into();
            }
            let start = self.rest;
            let key = self.string().unwrap_or_else(|| self.word().to_owned());
            if key.is_empty() || !self.take(":") {
                self.rest = start;
                self.is_lost = true;
            } else {
                members.insert(key, self.value(depth + 1));
            }
        }
    }

    fn list(&mut self, depth: usize) -> Value {
        let mut items = Vec::new();
        loop {
            self.skip_filler();
            if self.is_lost || self.take("]") {
                return items.into();
            }
            match self.value(depth + 1) {
                Value::Null => {}
                item => items.push(item),
            }
        }
    }

    fn word(&mut self) -> &'a str {
        let is_in_word = |next: char| next.is_alphanumeric() || "_.+-$*".contains(next);
        let rest = self.rest.trim_start_matches(is_in_word);
        let word = &self.rest[..self.rest.len() - rest.len()];
        self.rest = rest;
        word
    }

    /// Reads a number, a constant, a time, or a call such as `datetime.datetime(…)`.
    fn bare_value(&mut self) -> Value {
        let word = self.word();
        if word.is_empty() {
            self.is_lost = true;
            return Value::Null;
        }
        if self.rest.starts_with('(') {
            self.skip_parentheses();
            return word.into();
        }
        // JavaScript prints a time without quotes.
        while word.contains('-') && self.rest.starts_with(':') {
            self.rest = &self.rest[1..];
            self.word();
        }
        match word {
            "true" | "True" => true.into(),
            "false" | "False" => false.into(),
            "null" | "None" | "undefined" => Value::Null,
            _ => word.parse().map_or(word.into(), Value::Number),
        }
    }

    fn skip_parentheses(&mut self) {
        let mut depth = 0;
        let end = self.rest.find(|character| {
            match character {
                '(' => depth += 1,
                ')' => depth -= 1,
                _ => {}
            }
            depth == 0
        });
        self.rest = end.map_or("", |end| &self.rest[end + 1..]);
    }

    /// Reads a string, if one is next. Python joins strings that stand side by side.
    fn string(&mut self) -> Option<String> {
        let mut text = self.quoted()?;
        while self.rest.trim_ascii_start().starts_with('\'') {
            text += &self.quoted()?;
        }
        Some(text)
    }

    fn quoted(&mut self) -> Option<String> {
        let start = self.rest.trim_ascii_start();
        let unprefixed = start.strip_prefix(['b', 'u']).unwrap_or(start);
        let mut characters = unprefixed.chars();
        let quote = characters
            .next()
            .filter(|first| matches!(first, '"' | '\''))?;

        // The escapes of a Python bytes literal stand for single bytes of UTF-8.
        let mut bytes = Vec::new();
        while let Some(mut character) = characters.next() {
            if character == quote {
                break;
            }
            // A string holds no line break of its own, so this one comes from wrapping.
            if character == '\n' {
                continue;
            }
            if character == '\\' {
                character = match characters.next().unwrap_or_default() {
                    'n' => '\n',
                    'r' => '\r',
                    't' => '\t',
                    'x' => {
                        bytes.push(hexadecimal(&mut characters, 2) as u8);
                        continue;
                    }
                    'u' => utf_16_character(&mut characters),
                    'U' => char::from_u32(hexadecimal(&mut characters, 8)).unwrap_or('?'),
                    other => other,
                };
            }
            bytes.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
        }
        self.rest = characters.as_str();
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }
}

/// Reads what follows a `\u`. A character above U+FFFF takes a second escape.
fn utf_16_character(characters: &mut std::str::Chars) -> char {
    let mut units = vec![hexadecimal(characters, 4) as u16];
    let is_first_half = (0xd800..0xdc00).contains(&units[0]);
    if is_first_half && let Some(second) = characters.as_str().strip_prefix("\\u") {
        *characters = second.chars();
        units.push(hexadecimal(characters, 4) as u16);
    }
    let decoded = char::decode_utf16(units).next();
    decoded.and_then(Result::ok).unwrap_or('?')
}

/// Returns a text with a character in the place of each `\u` escape, however often that was quoted.
pub(super) fn with_characters(text: &str) -> Cow<'_, str> {
    static ESCAPES: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?:\\+u[0-9a-fA-F]{4})+").expect("the pattern is valid"));
    ESCAPES.replace_all(text, |escapes: &Captures| {
        let digits = escapes[0].split(['\\', 'u']);
        let units = digits.filter_map(|digits| u16::from_str_radix(digits, 16).ok());
        String::from_utf16_lossy(&Vec::from_iter(units))
    })
}

fn hexadecimal(characters: &mut std::str::Chars, length: usize) -> u32 {
    let digits: String = characters.take(length).collect();
    u32::from_str_radix(&digits, 16).unwrap_or('?'.into())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_language_gives_the_same_value() {
        let texts = [
            r#"{"A": "é", "B": [1, true], "C": null}"#,
            r"{u'A': b'\xc3\xa9', 'B': [1, True], 'C': None}",
            "{\n  A: '' 'é',\n  B: [ 1, true, ... ],\n  C: undefined,\n}",
            r#"{"A": "\u00e9", "B": [1, true], "C": null, and the rest was lost"#,
        ];
        for text in texts {
            assert_eq!(
                parse(text).0,
                json!({"A": "é", "B": [1, true], "C": null}),
                "{text}"
            );
        }
    }

    #[test]
    fn a_time_does_not_end_the_value() {
        for time in [
            "datetime.datetime(2020, 1, 2, tzinfo=tzlocal())",
            "2020-01-02T03:04:05.6Z",
        ] {
            assert_eq!(
                parse(&format!("{{'At': {time}, 'B': 1}}")).0["B"],
                1,
                "{time}"
            );
        }
    }
}
