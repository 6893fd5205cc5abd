//! Finds the rules that a message comes from.

mod in_text;

use std::{cmp::Reverse, collections::BTreeSet, sync::LazyLock};

use emr_sim_simulator::Rule;

pub(crate) use self::in_text::anywhere;
use super::unspaced::{Unspaced, without_spaces};

/// A message with fewer fixed characters than this could be found in anything.
const MIN_FIXED_LENGTH: usize = 10;

/// The first sentences of a message stand for it only if they have this many fixed characters.
const MIN_OPENING_LENGTH: usize = 30;

/// A rule is like a text only if it has this share of the text's words.
const MIN_SHARE_OF_WORDS: f64 = 0.6;

const COMMON_WORDS: [&str; 12] = [
    "a", "an", "and", "be", "for", "in", "is", "not", "of", "or", "the", "to",
];

/// A rule's message, or its first sentences, ready to be compared.
struct Template {
    rule: &'static Rule,
    message: &'static str,
    /// The text around the variable parts, with its spaces and any final full stop left out.
    fixed_parts: Vec<String>,
    fixed_length: usize,
}

/// The most specific template is first.
static TEMPLATES: LazyLock<Vec<Template>> = LazyLock::new(|| {
    let mut templates = Vec::new();
    for rule in Rule::all() {
        let message = rule.message();
        let whole = Template::new(rule, message);
        if whole.fixed_length >= MIN_FIXED_LENGTH {
            templates.push(whole);
        }
        // People cut a message short, and AWS has added sentences over the years.
        for (full_stop, _) in message.match_indices(". ") {
            let opening = Template::new(rule, &message[..=full_stop]);
            if opening.fixed_length >= MIN_OPENING_LENGTH {
                templates.push(opening);
            }
        }
    }
    templates.sort_by_key(|template| Reverse(template.fixed_length));
    templates
});

/// A rule's message, as it was found in a text.
pub(crate) struct Match {
    pub(crate) rule: &'static Rule,
    template: &'static str,
    /// The variable parts, in order.
    pub(crate) values: Vec<String>,
    /// How much of the message is the rule's own words.
    pub(crate) fixed_length: usize,
    /// If this is false, the text breaks off before the message's end.
    is_whole: bool,
}

impl Match {
    /// Returns the message as AWS spaced it, up to the first value that the text does not have.
    pub(crate) fn message(&self) -> String {
        let mut parts = self.template.split("{}");
        let mut message = parts.next().unwrap_or_default().to_owned();
        for (value, part) in self.values.iter().zip(parts) {
            message += value;
            message += part;
        }
        message.trim_end().to_owned()
    }

    /// Returns whether the last variable part is there, and has no space in it.
    pub(crate) fn ends_with_one_word(&self) -> bool {
        self.values.last().is_some_and(|last| !last.contains(' '))
    }
}

impl Template {
    fn new(rule: &'static Rule, message: &'static str) -> Self {
        let parts = message.trim_end_matches('.').split("{}");
        let fixed_parts: Vec<String> = parts.map(|part| comparable(part).text).collect();
        Self {
            rule,
            message,
            fixed_length: fixed_parts.iter().map(String::len).sum(),
            fixed_parts,
        }
    }

    /// Matches from `start` of the unspaced text. Returns the match, and where it ends.
    fn match_at(&self, text: &str, unspaced: &Unspaced, start: usize) -> Option<(Match, usize)> {
        let (first, later) = self.fixed_parts.split_first()?;
        if !unspaced.text[start..].starts_with(first) {
            return None;
        }
        let mut position = start + first.len();
        let mut values = Vec::new();
        for part in later {
            let rest = &unspaced.text[position..];
            let length = match part.as_str() {
                "" => rest.trim_end_matches('.').len(),
                part => rest.find(part)?,
            };
            values.push(unwrapped(
                &text[unspaced.original_range(position, position + length)],
            ));
            position += length + part.len();
        }
        let found = Match {
            rule: self.rule,
            template: self.message,
            values,
            fixed_length: self.fixed_length,
            is_whole: true,
        };
        Some((found, position))
    }
}

/// Returns a text as it is compared: without spaces, and with one kind of quotation mark.
fn comparable(text: &str) -> Unspaced {
    Unspaced::new(&text.replace('"', "'"))
}

/// A line break in a value that has no spaces comes from wrapping. Any other may be the value's.
fn unwrapped(value: &str) -> String {
    if value.contains(' ') {
        value.to_owned()
    } else {
        without_spaces(value)
    }
}

/// Returns the rules whose message is this whole text, the most specific first.
pub(crate) fn matching(message: &str) -> Vec<Match> {
    let unspaced = comparable(message);
    let mut matches = Vec::new();
    for template in TEMPLATES.iter() {
        if let Some((found, end)) = template.match_at(message, &unspaced, 0)
            && matches!(&unspaced.text[end..], "" | ".")
        {
            matches.push(found);
        }
    }
    matches
}

/// Returns the rules whose message is this text, or else those whose message it is the start of.
pub(crate) fn starting(message: &str) -> Vec<Match> {
    let whole = matching(message);
    if !whole.is_empty() {
        return whole;
    }
    let cut_short = anywhere(message).into_iter();
    let mut matches =
        Vec::from_iter(cut_short.filter(|found| found.message().starts_with(message)));
    if matches.is_empty() {
        let is_opening = |template: &&Template| {
            let first_part = template.message.split("{}").next();
            !message.is_empty() && first_part.map(str::trim_end) == Some(message)
        };
        matches.extend(TEMPLATES.iter().filter(is_opening).map(|template| Match {
            rule: template.rule,
            template: template.message,
            values: Vec::new(),
            fixed_length: message.len(),
            is_whole: false,
        }));
    }
    matches
}

/// Returns the rules whose message is somewhere in the text, the most specific first. A value at
/// either end of a message takes all the text on that side.
pub(crate) fn within(text: &str) -> Vec<Match> {
    let unspaced = comparable(text);
    let find = |template: &Template| {
        let start = unspaced.text.find(&template.fixed_parts[0])?;
        Some(template.match_at(text, &unspaced, start)?.0)
    };
    TEMPLATES.iter().filter_map(find).collect()
}

/// Returns the rules that a user's text may be about: those whose message it holds, or else those
/// that have most of its words.
pub fn rules_for(text: &str) -> Vec<&'static Rule> {
    let held = within(text);
    if let Some(best) = held.first() {
        let as_good = held
            .iter()
            .filter(|found| found.fixed_length == best.fixed_length);
        return as_good.map(|found| found.rule).collect();
    }
    let wanted = words(text);
    let words_in_common = |rule: &Rule| words(rule.message()).intersection(&wanted).count();
    let most = Rule::all().map(words_in_common).max().unwrap_or(0);
    if most == 0 || (most as f64) < wanted.len() as f64 * MIN_SHARE_OF_WORDS {
        return Vec::new();
    }
    Rule::all()
        .filter(|rule| words_in_common(rule) == most)
        .collect()
}

fn words(text: &str) -> BTreeSet<String> {
    let all = text.split(|character: char| !character.is_alphanumeric());
    let lower_case = all.filter(|word| !word.is_empty()).map(str::to_lowercase);
    lower_case
        .filter(|word| !COMMON_WORDS.contains(&word.as_str()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_is_matched_wherever_it_was_wrapped() {
        let message = "Instance type 'm5.xlarg' is not supported.";
        for position in 1..message.len() {
            let wrapped = format!("{}\n{}", &message[..position], &message[position..]);
            let found = matching(&wrapped).remove(0);
            assert_eq!(found.rule.id(), "type-unsupported");
            assert_eq!(found.message(), message);
        }
    }

    #[test]
    fn a_rule_is_found_by_a_whole_line_or_by_a_few_words() {
        let ids = |text| Vec::from_iter(rules_for(text).into_iter().map(Rule::id));
        let line = "An error occurred (ValidationException): Invalid InstanceProfile: a.";
        assert_eq!(ids(line), ["instance-profile-unknown"]);
        assert_eq!(ids("ssh key name"), ["key-pair-unknown"]);
        assert_eq!(ids("the printer has caught fire"), [""; 0]);
    }
}
