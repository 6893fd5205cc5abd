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

/// Returns at most `max_bytes` of the end of a text. It starts with a whole line if it can, so that
/// no secret is parted from the name by which it is masked.
pub fn last_lines(text: &str, max_bytes: usize) -> &str {
    if text.len() <= max_bytes {
        return text;
    }
    let end = &text[text.ceil_char_boundary(text.len() - max_bytes)..];
    match end.split_once('\n') {
        Some((_, whole_lines)) if !whole_lines.is_empty() => whole_lines,
        _ => end,
    }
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
    fn the_end_of_a_text_starts_at_a_line_or_at_least_at_a_character() {
        assert_eq!(last_lines("one\ntwo\nthree\n", 8), "three\n");
        assert_eq!(last_lines("ééé", 3), "é");
        assert_eq!(last_lines("one\ntwo", 7), "one\ntwo");
    }

    #[test]
    fn json_keeps_its_value() {
        let safe = plain_json(&json!(HOSTILE).to_string());
        assert!(!safe.contains(is_unsafe));
        assert_eq!(serde_json::from_str::<Value>(&safe).unwrap(), HOSTILE);
    }
}
