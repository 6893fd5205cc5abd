//! Finds a rule's message in any text: among other words, wrapped, prefixed or cut short.

use std::{ops::Range, sync::LazyLock};

use aho_corasick::AhoCorasick;

use super::{MIN_OPENING_LENGTH, Match, TEMPLATES, Template, comparable, unwrapped};
use crate::generate::unspaced::Unspaced;

/// A message is looked for by this many bytes of its first fixed part.
const ANCHOR_BYTES: usize = 12;

/// A message that starts with a value needs this many fixed characters, or it fits too much.
const MIN_LENGTH_AFTER_VALUE: usize = 20;

const MAX_VALUE_BYTES: usize = 400;

/// No more places than this are tried in one text.
const MAX_PLACES: usize = 20_000;

/// One of these follows a message that has been cut short.
const CUT_MARKS: [&str; 5] = ["...", "…", "[...]", "`", "'"];

const CURLY_QUOTES: [char; 4] = ['‘', '’', '“', '”'];

/// The templates of whole messages, and a search for the start of each.
static ANCHORS: LazyLock<(Vec<&Template>, AhoCorasick)> = LazyLock::new(|| {
    let is_distinct = |template: &&Template| {
        let starts_with_value = template.message.trim_start_matches('\'').starts_with("{}");
        template.message == template.rule.message()
            && (!starts_with_value || template.fixed_length >= MIN_LENGTH_AFTER_VALUE)
    };
    let templates = Vec::from_iter(TEMPLATES.iter().filter(is_distinct));
    let anchors = templates.iter().map(|template| {
        let first = template.fixed_parts.iter().find(|part| !part.is_empty());
        first.map_or("", |part| &part[..part.floor_char_boundary(ANCHOR_BYTES)])
    });
    let search = AhoCorasick::new(anchors).expect("the anchors are few and short");
    (templates, search)
});

/// Returns the longest message in a text, once for each rule that has it.
pub(crate) fn anywhere(text: &str) -> Vec<Match> {
    let unprefixed = without_shared_prefixes(text);
    let requoted = unprefixed.replace(CURLY_QUOTES, "'");
    // Of equally long finds, the last is taken.
    let mut forms = vec![text, &requoted, &unprefixed];
    forms.dedup();
    let finds = forms.into_iter().map(longest_in);
    let longest = finds.max_by_key(|found| found.first().map(|first| first.fixed_length));
    longest.unwrap_or_default()
}

fn longest_in(text: &str) -> Vec<Match> {
    let (templates, search) = &*ANCHORS;
    let unspaced = comparable(text);
    let mut best: Vec<Match> = Vec::new();
    for place in search
        .find_overlapping_iter(&unspaced.text)
        .take(MAX_PLACES)
    {
        let reading = Reading {
            text,
            unspaced: &unspaced,
            position: place.start(),
        };
        let Some(found) = reading.follow(templates[place.pattern().as_usize()]) else {
            continue;
        };
        match best.first() {
            Some(known) if found.fixed_length < known.fixed_length => {}
            Some(known) if found.fixed_length == known.fixed_length => best.push(found),
            _ => best = vec![found],
        }
    }
    // An opening that several messages share stands for none of them.
    if best.iter().any(|found| found.is_whole) {
        best.retain(|found| found.is_whole);
    } else if best.iter().any(|found| found.template != best[0].template) {
        best.clear();
    }
    best
}

/// A place in a text, from which a template is followed.
struct Reading<'a> {
    text: &'a str,
    unspaced: &'a Unspaced,
    /// This is an offset in the unspaced text.
    position: usize,
}

impl Reading<'_> {
    fn rest(&self) -> &str {
        let rest = &self.unspaced.text[self.position..];
        &rest[..rest.floor_char_boundary(2 * MAX_VALUE_BYTES)]
    }

    fn original(&self, length: usize) -> Range<usize> {
        self.unspaced
            .original_range(self.position, self.position + length)
    }

    fn follow(mut self, template: &Template) -> Option<Match> {
        let mut found = Match {
            rule: template.rule,
            template: template.message,
            values: Vec::new(),
            fixed_length: 0,
            is_whole: true,
        };
        let parts = &template.fixed_parts;
        for (index, part) in parts.iter().enumerate() {
            let value = match index {
                0 => None,
                1 if parts[0].is_empty() => Some(self.word_before()?),
                _ if part.is_empty() && index + 1 == parts.len() => self.last_value(template),
                _ => self.value_up_to(part),
            };
            if index > 0 && value.is_none() {
                return self.cut_short(found);
            }
            found.values.extend(value);
            let shared = shared_length(self.rest(), part);
            found.fixed_length += shared;
            self.position += shared;
            if shared < part.len() {
                return self.cut_short(found);
            }
        }
        Some(found)
    }

    fn word_before(&self) -> Option<String> {
        let before = &self.text[..self.original(1).start];
        before.split_whitespace().next_back().map(str::to_owned)
    }

    /// Reads the value at a message's end. That is one word, unless it is plain words that run on to
    /// the message's own full stop.
    fn last_value(&self, template: &Template) -> Option<String> {
        self.rest().chars().next()?;
        let after = &self.text[self.original(1).start..];
        let after = &after[..after.floor_char_boundary(MAX_VALUE_BYTES)];
        let word = after.split_whitespace().next()?;
        if template.message.ends_with('.')
            && word.chars().all(char::is_alphabetic)
            && let Some((phrase, _)) = after.split_once('.')
        {
            return Some(Vec::from_iter(phrase.split_whitespace()).join(" "));
        }
        let word = word.trim_end_matches(['.', ',', ';', '"', '`', ')', '}', '…']);
        (!word.is_empty()).then(|| word.to_owned())
    }

    /// Reads the value before a fixed part, or before the start of one that is cut short.
    fn value_up_to(&mut self, part: &str) -> Option<String> {
        let opening = &part[..part.floor_char_boundary(ANCHOR_BYTES)];
        let length = self
            .rest()
            .find(part)
            .or_else(|| self.rest().find(opening))?;
        let value = unwrapped(&self.text[self.original(length)]);
        (length <= MAX_VALUE_BYTES).then(|| {
            self.position += length;
            value
        })
    }

    fn cut_short(&self, found: Match) -> Option<Match> {
        let before = &self.unspaced.text[..self.position];
        // The first dot of an ellipsis may have been taken for the message's own.
        let has_mark = CUT_MARKS.iter().any(|mark| self.rest().starts_with(mark))
            || (before.ends_with('.') && self.rest().starts_with(".."))
            || matches!(self.rest(), "" | ".");
        (has_mark && found.fixed_length >= MIN_OPENING_LENGTH).then_some(Match {
            is_whole: false,
            ..found
        })
    }
}

/// Returns how many bytes two texts start with alike.
fn shared_length(first: &str, second: &str) -> usize {
    let pairs = first.chars().zip(second.chars());
    let shared = pairs.take_while(|(one, other)| one == other);
    shared.map(|(character, _)| character.len_utf8()).sum()
}

/// Takes off each line the words that a neighbour starts with too, apart from their digits. That is
/// what the prefix of any log looks like.
fn without_shared_prefixes(text: &str) -> String {
    let is_alike = |one: &str, other: &str| {
        let is_fixed = |character: &char| !character.is_ascii_digit();
        one.chars()
            .filter(is_fixed)
            .eq(other.chars().filter(is_fixed))
    };
    let prefix_length = |line: &str, neighbour: &str| -> usize {
        let pairs = line
            .split_inclusive(' ')
            .zip(neighbour.split_inclusive(' '));
        let shared = pairs.take_while(|(word, other)| is_alike(word, other));
        shared.map(|(word, _)| word.len()).sum()
    };
    let lines = Vec::from_iter(text.lines());
    let mut unprefixed = String::new();
    for (index, line) in lines.iter().enumerate() {
        let neighbours = [index.checked_sub(1), Some(index + 1)]
            .into_iter()
            .flatten();
        let lengths = neighbours.filter_map(|other| Some(prefix_length(line, lines.get(other)?)));
        unprefixed += &line[lengths.max().unwrap_or(0)..];
        unprefixed.push('\n');
    }
    unprefixed
}
