//! Finds where a message ends, and undoes the wrapping of its lines.

use std::sync::LazyLock;

use regex::Regex;

use super::{lines::NEW_RECORD, literal, reader::head};
use crate::generate::{
    rule_search,
    unspaced::{Unspaced, without_spaces},
};

const MAX_BYTES: usize = 3000;
const MAX_LINES: usize = 12;

/// This much of a message shows that it starts at a certain place.
const OPENING_BYTES: usize = 6;

/// No terminal or editor wraps a line that is shorter than this.
const NARROWEST_WRAP: usize = 55;

/// What clients print after a message.
static TRAILER: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?x)
        ,? status\ ?code:[0-9]{3} | \((?:Service|ErrorCode): | \{(?:RespMetadata|ErrorCode) | :?timestamp=[0-9]
        | "(?:tf_|diagnostic_|@)[a-z_]+="#;
    Regex::new(pattern).expect("the pattern is valid")
});

/// A line that starts like this is no part of a message.
static NEW_SUBJECT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?x) ^[\ \t]*
        (?: $ | ``` | \[[a-zA-Z]+\] | Traceback | File\ " | at\ [^\ ]+[.(] | Error:
          | with\ [a-z_]+[._] | on\ [^\ ]+\ line | [A-Za-z.]+(?:Error|Exception):
          | An\ error\ occurred )"#;
    Regex::new(pattern).expect("the pattern is valid")
});

pub(super) struct Message {
    pub(super) text: String,
    /// How much of the paste it takes.
    pub(super) length: usize,
}

/// Reads the message at the start of `after`. `lead` is the text of the error before it, from the
/// start of a line, which shows how the error is wrapped and quoted.
pub(super) fn read(lead: &str, after: &str) -> Message {
    let start = after.len() - after.trim_ascii_start().len();
    let region = region(head(&after[start..], MAX_BYTES));
    let (region, has_end) = cut_at_end(lead, region);
    let lines: Vec<&str> = region.split('\n').collect();
    let length_of = |count: usize| {
        lines[..count]
            .iter()
            .map(|line| line.len() + 1)
            .sum::<usize>()
            - 1
    };

    // The lines that make up a known message are the message.
    let mut best: Option<(rule_search::Match, usize)> = None;
    for count in 1..=lines.len() {
        let text = tidy(&region[..length_of(count)]);
        let Some(found) = rule_search::matching(&text).into_iter().next() else {
            continue;
        };
        // A message that ends with a value also matches where a line was cut inside that value.
        let is_whole_value = has_end || (text.ends_with('.') && found.ends_with_one_word());
        let is_better = best.as_ref().is_none_or(|(best, _)| {
            found.fixed_length > best.fixed_length
                || (found.fixed_length == best.fixed_length && is_whole_value)
        });
        if is_better {
            best = Some((found, count));
        }
    }
    let wrapping = Wrapping::of(&format!("{lead}{}", &after[..start]), &lines);
    let count = match &best {
        Some((_, count)) => *count,
        None if has_end => lines.len(),
        None => wrapping.count_lines(&lines),
    };
    let text = match best {
        // On one line there is nothing to mend, and the paste's own full stop is kept.
        Some((found, 2..)) => found.message(),
        _ => tidy(&wrapping.join(&lines[..count])),
    };
    let text = known_start(lead, region, &text).unwrap_or(text);
    Message {
        text,
        length: start + length_of(count),
    }
}

/// Returns the rule's message that a region starts with, if `text` has less of a rule's words, or
/// has run on into a next sentence. Other words may follow that message or prefix its lines, and it
/// may be cut short.
fn known_start(lead: &str, region: &str, text: &str) -> Option<String> {
    let lead_line = lead.rsplit('\n').next().unwrap_or_default();
    let mut finds = rule_search::anywhere(&format!("{lead_line} {region}")).into_iter();
    let found = finds.find(|found| {
        let start = without_spaces(head(&found.message(), OPENING_BYTES));
        without_spaces(region).starts_with(&start)
    })?;
    let is_better = rule_search::matching(text).first().is_none_or(|known| {
        let runs_on = known.values.last().is_some_and(|last| last.contains(". "));
        found.fixed_length > known.fixed_length
            || (runs_on && known.rule.message().ends_with("{}."))
    });
    is_better.then(|| found.message())
}

/// Returns the lines that could be part of the message.
fn region(text: &str) -> &str {
    let mut lines = text.split_inclusive('\n');
    let mut length = lines.next().unwrap_or_default().len();
    for line in lines.take(MAX_LINES) {
        if line.starts_with(NEW_RECORD) || NEW_SUBJECT.is_match(line.trim_ascii_end()) {
            break;
        }
        length += line.len();
    }
    text[..length].trim_end_matches('\n')
}

/// Cuts the region at a trailer, or at the quote that closes a string which the error is in.
/// Returns whether there was either.
fn cut_at_end<'a>(lead: &str, region: &'a str) -> (&'a str, bool) {
    let unspaced = Unspaced::new(region);
    let trailer = TRAILER.find(&unspaced.text);
    let trailer = trailer.map(|found| unspaced.original_range(found.start(), found.end()).start);
    let lead_line = lead.rsplit('\n').next().unwrap_or_default();
    let closing_quote = ['"', '`'].into_iter().find_map(|quote| {
        let is_open = bare_quotes(lead_line, quote).count() % 2 == 1;
        is_open.then(|| bare_quotes(region, quote).next())?
    });
    match trailer.into_iter().chain(closing_quote).min() {
        Some(end) => (region[..end].trim_ascii_end(), true),
        None => (region, false),
    }
}

/// Returns the offsets of the quotes of one kind that are not escaped.
fn bare_quotes(text: &str, quote: char) -> impl Iterator<Item = usize> {
    let quotes = text.match_indices(quote).map(|(offset, _)| offset);
    quotes.filter(|&offset| !text[..offset].ends_with('\\'))
}

/// Takes off what closes the brackets and quotes around a message, and undoes escapes.
pub(super) fn tidy(text: &str) -> String {
    let text = literal::with_characters(text);
    let text = text.replace("\\\"", "\"").replace("\\'", "'");
    let mut text = text
        .trim()
        .trim_end_matches("\\n\\t")
        .trim_end_matches("\\n");
    while let Some(last) = text.chars().last() {
        let count = |character| text.matches(character).count();
        let is_stray = match last {
            ')' => count(')') > count('('),
            ']' => count(']') > count('['),
            '}' => count('}') > count('{'),
            '"' | '\'' | '`' => count(last) % 2 == 1,
            '*' => text.ends_with(".**") || text.ends_with(".*"),
            _ => last == ',' || last == '\\' || last.is_whitespace(),
        };
        if !is_stray {
            break;
        }
        text = &text[..text.len() - last.len_utf8()];
    }
    text.to_owned()
}

/// What the lengths of an error's lines say of how it was wrapped.
struct Wrapping {
    /// The width of the message's first line, with what stands before the message.
    first_width: usize,
    /// Whether the error had been wrapped before its message began.
    has_wrapped: bool,
    /// Whether lines were cut at a fixed column, even inside a word.
    cuts_words: bool,
}

impl Wrapping {
    fn of(lead: &str, lines: &[&str]) -> Self {
        let mut full_lines: Vec<&str> = lead.split('\n').collect();
        let indent = full_lines.pop().unwrap_or_default();
        let first_width = indent.chars().count() + lines[0].chars().count();
        let has_wrapped = !full_lines.is_empty();
        if lines.len() > 2 {
            full_lines.push(lines[1]);
        }
        let cuts_words = match full_lines.as_slice() {
            [] => first_width.is_multiple_of(20),
            others => others
                .iter()
                .all(|line| line.chars().count() == first_width),
        };
        Self {
            first_width,
            has_wrapped,
            cuts_words,
        }
    }

    /// A long line goes on if it stops in mid-sentence, or if the error is known to be wrapped.
    fn count_lines(&self, lines: &[&str]) -> usize {
        let mut width = self.first_width;
        let mut count = 1;
        while count < lines.len() && width >= NARROWEST_WRAP {
            let line = lines[count - 1];
            let ends_sentence = line.ends_with(['.', '`', '}']);
            let is_known_to_wrap = self.has_wrapped || self.cuts_words || count > 1;
            let next_word = lines[count].split(' ').next().unwrap_or_default();
            let is_full = width + next_word.len() >= self.first_width;
            if !is_full || (ends_sentence && !is_known_to_wrap) {
                break;
            }
            width = lines[count].chars().count();
            count += 1;
        }
        count
    }

    fn join(&self, lines: &[&str]) -> String {
        if self.cuts_words {
            return lines.concat();
        }
        let trimmed: Vec<&str> = lines.iter().map(|line| line.trim_ascii()).collect();
        trimmed.join(" ")
    }
}
