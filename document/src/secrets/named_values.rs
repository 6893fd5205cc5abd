//! Finds the values in a text whose names are a secret's, as in `name=value`, `"name": "value"` and
//! `--name value`.

use std::sync::LazyLock;

use regex::Regex;

use super::{
    ByteRange,
    names::{announces_secret, heads_a_message, is_in_name, is_secret},
};

/// A name that may be a secret's, and what joins it to its value.
static NAME: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?x)
        (?<name>
            [[:word:][:^ascii:].-]*
            (?i-u:pass|pw|secret|key|token|cred|sig|auth|bearer|pat|webhook)
            [[:word:][:^ascii:].-]*
        )
        (?:
              (?<pair> \\?["']? ,\ ? \\?["']? (?:Parameter)?[Vv]alue (?:= | \\?["']:\ ?) )
            | (?<assignment> (?:\\?["']\]?)? [\ \t]* =>? [\ \t]* | \\?["']\s*:\s* )
            | (?<colon> :[\ \t]* )
            | (?<next_item> \\?["'],\s* )
            | (?<space> (?:[\ \t]|\\\r?\n)+ )
        )"#;
    Regex::new(pattern).expect("the pattern is valid")
});

pub(super) fn find(text: &str) -> Vec<ByteRange> {
    let mut places = Vec::new();
    let mut searched = 0;
    while let Some(found) = NAME.captures_at(text, searched) {
        let whole = found.get_match();
        let (before, rest) = (&text[..whole.start()], &text[whole.end()..]);
        searched = whole.end();
        let name = &found["name"];
        if !is_secret(name) {
            continue;
        }
        let length = if let Some(colon) = found.name("colon") {
            length_after_colon(before, name, colon.as_str(), rest)
        } else if found.name("next_item").is_some() {
            announces_secret(name).then(|| length_of_value(rest))
        } else if found.name("space").is_some() && !name.starts_with('-') {
            length_in_setting(name, rest)
        } else if before.ends_with(['?', '&', ';']) {
            Some(length_of_parameter(rest))
        } else {
            Some(length_of_value(rest))
        };
        if let Some(length) = length {
            places.push(searched..searched + length);
            searched += length;
        }
    }
    places
}

/// A colon also joins the parts of an ARN, and an error's name to its message.
fn length_after_colon(before: &str, name: &str, colon: &str, rest: &str) -> Option<usize> {
    let is_header = name.contains('-');
    let is_password = ["pass", "passwd", "password", "pwd"].contains(&&*name.to_lowercase());
    if heads_a_message(name) || (colon == ":" && !is_header && !is_password) {
        return None;
    }
    // In YAML, a value that has a line of its own goes on to the end of that.
    let indent = before.trim_end_matches([' ', '\t', '-']);
    if indent.is_empty() || indent.ends_with('\n') {
        return Some(first_line(rest).len());
    }
    Some(length_of_value(rest))
}

/// A space also joins the words of a sentence. So it counts only between a name such as
/// `aws_secret_access_key` and the last word of a line or a command.
fn length_in_setting(name: &str, rest: &str) -> Option<usize> {
    if !name.trim_end_matches('.').contains(['.', '_']) || heads_a_message(name) {
        return None;
    }
    let length = if rest.starts_with(['{', '[']) {
        0
    } else {
        length_of_value(rest)
    };
    let after = rest[length..].trim_start_matches([' ', '\t']);
    let is_last = after.is_empty() || after.starts_with(['\r', '\n', ';', '&', '"', '\'', '-']);
    is_last.then_some(length)
}

/// In a URL or a connection string, a value ends at the next `&name=` or `;name=`.
fn length_of_parameter(rest: &str) -> usize {
    if rest.starts_with(['"', '\'', '{']) {
        return length_of_value(rest);
    }
    let mut letters = rest.char_indices();
    let end = letters.find(|&(index, letter)| {
        let after = &rest[index + letter.len_utf8()..];
        let is_between =
            matches!(letter, '&' | ';') && after.trim_start_matches(is_in_name).starts_with('=');
        is_between || ends_word(rest, index, letter)
    });
    end.map_or(rest.len(), |(index, _)| index)
}

/// Returns the length of the value that a text starts with, with its quotes or brackets.
pub(super) fn length_of_value(rest: &str) -> usize {
    let length = if let Some(quote) = ["\\\"", "\"", "'"].iter().find(|&it| rest.starts_with(it)) {
        length_in_quotes(rest, quote)
    } else if rest.starts_with(['{', '[']) {
        length_in_brackets(rest)
    } else {
        0
    };
    length + length_of_word(&rest[length..])
}

/// A quote that is never closed goes on to the end of its line.
fn length_in_quotes(rest: &str, quote: &str) -> usize {
    let mut is_escaped = false;
    for (index, letter) in rest.char_indices().skip(quote.len()) {
        if !is_escaped && rest[index..].starts_with(quote) {
            return index + quote.len();
        } else if letter == '\n' {
            return index;
        }
        is_escaped = letter == '\\' && !is_escaped;
    }
    rest.len()
}

fn length_in_brackets(rest: &str) -> usize {
    let mut depth = 0;
    for (index, letter) in rest.char_indices() {
        match letter {
            '{' | '[' => depth += 1,
            '}' | ']' if depth == 1 => return index + 1,
            '}' | ']' => depth -= 1,
            _ => {}
        }
    }
    rest.len()
}

pub(super) fn length_of_word(rest: &str) -> usize {
    let mut letters = rest.char_indices();
    let end = letters.find(|&(index, letter)| ends_word(rest, index, letter));
    end.map_or(rest.len(), |(index, _)| index)
}

/// Returns whether the `letter` at `index` ends the word that a text starts with. A quote, a `;` or
/// a `&` does if it closes something, and not if it is only part of a password.
fn ends_word(text: &str, index: usize, letter: char) -> bool {
    let closes = |after: &str| {
        let is_boundary = |next: char| next.is_whitespace() || ",;:&)]}\"'\\".contains(next);
        after.chars().next().is_none_or(is_boundary)
    };
    let after = &text[index + letter.len_utf8()..];
    match letter {
        '"' | '\'' | ';' | '&' => closes(after),
        '\\' => after.strip_prefix('"').is_some_and(closes),
        ',' | ')' | ']' | '}' => index == 0,
        _ => letter.is_whitespace(),
    }
}

fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default()
}
