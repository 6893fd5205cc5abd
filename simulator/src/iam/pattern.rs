//! A policy's texts, with their wildcards and variables, and whether they match.

use std::{borrow::Cow, ops::Not};

use super::access::{Attempt, KeyValue, Resource};

/// The result of a test. The lesser of two is their "and", and the greater is their "or".
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Truth {
    No,
    Unknown,
    Yes,
}

impl Truth {
    pub(super) fn any(results: impl Iterator<Item = Self>) -> Self {
        results.max().unwrap_or(Self::No)
    }

    pub(super) fn all(results: impl Iterator<Item = Self>) -> Self {
        results.min().unwrap_or(Self::Yes)
    }
}

impl From<bool> for Truth {
    fn from(is_so: bool) -> Self {
        if is_so { Self::Yes } else { Self::No }
    }
}

impl Not for Truth {
    type Output = Self;

    fn not(self) -> Self {
        match self {
            Self::No => Self::Yes,
            Self::Unknown => Self::Unknown,
            Self::Yes => Self::No,
        }
    }
}

/// What has a special meaning in a text.
#[derive(Debug, Clone, Copy)]
pub(super) struct Syntax {
    pub(super) has_wildcards: bool,
    pub(super) has_variables: bool,
    pub(super) ignores_case: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Token {
    Character(char),
    AnyCharacter,
    AnyText,
    /// The pattern's next variable goes here.
    Variable,
}

/// `${key}`, or `${key, 'default'}`.
#[derive(Debug)]
struct Variable {
    key: String,
    default: Option<String>,
}

#[derive(Debug)]
pub(super) struct Pattern {
    pub(super) written: String,
    tokens: Vec<Token>,
    variables: Vec<Variable>,
    ignores_case: bool,
}

impl Pattern {
    pub(super) fn new(written: &str, syntax: Syntax) -> Self {
        let mut pattern = Self {
            written: written.to_owned(),
            tokens: Vec::new(),
            variables: Vec::new(),
            ignores_case: syntax.ignores_case,
        };
        let text = pattern.in_own_case(written);
        let mut rest = &*text;
        while let Some(character) = rest.chars().next() {
            let variable = rest.strip_prefix("${").filter(|_| syntax.has_variables);
            if let Some((inside, after)) = variable.and_then(|text| text.split_once('}')) {
                pattern.add_variable(inside);
                rest = after;
                continue;
            }
            pattern.tokens.push(match character {
                '*' if syntax.has_wildcards => Token::AnyText,
                '?' if syntax.has_wildcards => Token::AnyCharacter,
                _ => Token::Character(character),
            });
            rest = &rest[character.len_utf8()..];
        }
        pattern
    }

    fn add_variable(&mut self, inside: &str) {
        if matches!(inside, "*" | "?" | "$") {
            self.tokens.extend(inside.chars().map(Token::Character));
            return;
        }
        let (key, default) = match inside.split_once(',') {
            Some((key, default)) => (key, Some(default.trim().trim_matches('\''))),
            None => (inside, None),
        };
        self.tokens.push(Token::Variable);
        self.variables.push(Variable {
            key: key.trim().to_lowercase(),
            default: default.map(str::to_owned),
        });
    }

    fn in_own_case<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if self.ignores_case {
            text.to_lowercase().into()
        } else {
            text.into()
        }
    }

    /// Matches an action, which must be in lower case. An action's pattern has no variables.
    pub(super) fn matches_action(&self, action: &str) -> bool {
        matches(&self.tokens, action, TextEnd::Known)
    }

    pub(super) fn matches_text(&self, text: &str, attempt: &Attempt) -> Truth {
        let (tokens, at_most) = self.filled(attempt);
        at_most.min(matches(&tokens, &self.in_own_case(text), TextEnd::Known).into())
    }

    pub(super) fn matches_resource(&self, attempt: &Attempt) -> Truth {
        let (tokens, at_most) = self.filled(attempt);
        let matches_whole = |text| matches(&tokens, text, TextEnd::Known);
        let (is_sure, is_possible) = match &attempt.access.resource {
            Resource::Exact(arn) => (matches_whole(arn), false),
            Resource::StartingWith(start) => (
                tokens.last() == Some(&Token::AnyText) && matches_whole(start),
                matches(&tokens, start, TextEnd::Unknown),
            ),
            Resource::RoleOfUnknownPath(arn) => (matches_whole(arn), spells_out_role(&tokens, arn)),
            Resource::Unknown => (*tokens == [Token::AnyText], true),
        };
        at_most.min(match (is_sure, is_possible) {
            (true, _) => Truth::Yes,
            (false, true) => Truth::Unknown,
            (false, false) => Truth::No,
        })
    }

    /// Returns the tokens with each variable's value in its place, and the best result that a match
    /// can then have. A variable that is absent matches nothing, and one that is not known may
    /// match anything.
    fn filled(&self, attempt: &Attempt) -> (Cow<'_, [Token]>, Truth) {
        if self.variables.is_empty() {
            return (Cow::Borrowed(&self.tokens), Truth::Yes);
        }
        let mut tokens = Vec::new();
        let mut at_most = Truth::Yes;
        let mut fixed_parts = self.tokens.split(|token| *token == Token::Variable);
        for variable in &self.variables {
            tokens.extend(fixed_parts.next().unwrap_or_default());
            let text = match (attempt.value_of(&variable.key), &variable.default) {
                (KeyValue::Present(mut values), _) if values.len() == 1 => values.remove(0),
                (KeyValue::Absent, Some(default)) => default.clone(),
                (KeyValue::Absent, None) => return (Cow::default(), Truth::No),
                _ => {
                    at_most = Truth::Unknown;
                    tokens.push(Token::AnyText);
                    continue;
                }
            };
            tokens.extend(self.in_own_case(&text).chars().map(Token::Character));
        }
        tokens.extend(fixed_parts.next().unwrap_or_default());
        (tokens.into(), at_most)
    }
}

/// Returns whether a pattern spells out the name of the role with this ARN, under any path.
fn spells_out_role(tokens: &[Token], arn: &str) -> bool {
    let Some(slash) = arn.rfind('/') else {
        return false;
    };
    let (start, name) = arn.split_at(slash);
    let name = Vec::from_iter(name.chars().map(Token::Character));
    tokens.ends_with(&name) && matches(tokens, start, TextEnd::Unknown)
}

#[derive(Clone, Copy, PartialEq)]
enum TextEnd {
    Known,
    /// The text may go on with anything but a colon.
    Unknown,
}

fn matches(mut tokens: &[Token], text: &str, end: TextEnd) -> bool {
    let mut text = text.chars();
    // The tokens after the latest `*`, and the text after what it has taken so far.
    let mut after_wildcard = None;
    loop {
        if let [Token::AnyText, later @ ..] = tokens {
            if later.is_empty() {
                return true;
            }
            tokens = later;
            after_wildcard = Some((later, text.clone()));
            continue;
        }
        match (tokens.first(), text.next()) {
            (None, None) => return true,
            (_, None) if end == TextEnd::Unknown && !tokens.contains(&Token::Character(':')) => {
                return true;
            }
            (Some(Token::AnyCharacter), Some(_)) => tokens = &tokens[1..],
            (Some(&Token::Character(wanted)), Some(found)) if wanted == found => {
                tokens = &tokens[1..];
            }
            _ => {
                let Some((later, rest)) = &mut after_wildcard else {
                    return false;
                };
                if rest.next().is_none() {
                    return false;
                }
                (tokens, text) = (later, rest.clone());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use regex::Regex;

    use super::*;

    fn tokens(pattern: &str) -> Vec<Token> {
        let syntax = Syntax {
            has_wildcards: true,
            has_variables: false,
            ignores_case: false,
        };
        Pattern::new(pattern, syntax).tokens
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 2000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn wildcards_match_as_a_regular_expression_does(
            pattern in "[aé:*?]{0,6}",
            text in "[aé:]{0,6}",
        ) {
            let expression = format!("^{}$", pattern.replace('?', ".").replace('*', ".*"));
            let expected = Regex::new(&expression).unwrap().is_match(&text);
            prop_assert_eq!(matches(&tokens(&pattern), &text, TextEnd::Known), expected);
        }

        #[test]
        fn a_start_may_match_if_it_does_with_some_ending(
            pattern in "[ab:*?]{0,6}",
            start in "[ab:]{0,4}",
            ending in "[ab]{0,3}",
        ) {
            let tokens = tokens(&pattern);
            if matches(&tokens, &format!("{start}{ending}"), TextEnd::Known) {
                prop_assert!(matches(&tokens, &start, TextEnd::Unknown));
            }
        }
    }
}
