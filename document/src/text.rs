//! Makes users' text safe to show. Control characters could drive a terminal, or break a report.

use std::fmt::Write;

/// Returns whether a character acts on a terminal, turns the text around it, or cannot be in XML.
fn is_unsafe(character: char) -> bool {
    character.is_control()
        || matches!(
            character,
            '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}'
        )
}

/// Spells out every unsafe character but the line feed.
pub fn plain(text: &str) -> String {
    let lines: Vec<String> = text.split('\n').map(one_line).collect();
    lines.join("\n")
}

/// Spells out every unsafe character, so that a name cannot pass for a line of its own.
pub fn one_line(text: &str) -> String {
    let mut safe = String::new();
    for character in text.chars() {
        if is_unsafe(character) {
            safe.extend(character.escape_default());
        } else {
            safe.push(character);
        }
    }
    safe
}

/// Escapes the unsafe characters that JSON allows in a string. The value stays the same.
pub fn plain_json(json: &str) -> String {
    let mut safe = String::new();
    for character in json.chars() {
        if is_unsafe(character) && character != '\n' {
            // Writing to a string cannot fail.
            let _ = write!(safe, "\\u{:04x}", u32::from(character));
        } else {
            safe.push(character);
        }
    }
    safe
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    const HOSTILE: &str = "a\u{1b}[2J\u{9b}\u{7f}\r\u{202e}\u{ffff}\né";

    #[test]
    fn only_safe_characters_are_left() {
        assert_eq!(
            plain(HOSTILE),
            "a\\u{1b}[2J\\u{9b}\\u{7f}\\r\\u{202e}\\u{ffff}\né"
        );
        assert!(one_line(HOSTILE).ends_with("\\né"));
    }

    #[test]
    fn json_keeps_its_value() {
        let safe = plain_json(&json!(HOSTILE).to_string());
        assert!(!safe.contains(is_unsafe));
        assert_eq!(serde_json::from_str::<Value>(&safe).unwrap(), HOSTILE);
    }
}
