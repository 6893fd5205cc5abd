//! One test of a statement's `Condition`: an operator, a key and the values that it is held to.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use super::{
    access::{Attempt, KeyValue},
    pattern::{Pattern, Syntax, Truth},
};
use crate::time::Time;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Comparison {
    Text,
    /// The key's value must stand in one of these orders to the policy's.
    Number(&'static [Ordering]),
    Date(&'static [Ordering]),
    IsAbsent,
    /// The operator is not known, or is for keys that the simulator never has, such as addresses.
    Unknown,
}

/// How many of a key's values must pass.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Quantifier {
    TheOnly,
    All,
    Any,
}

#[derive(Debug)]
pub(super) struct Condition {
    /// The operator and the key, as they were written.
    pub(super) operator: String,
    pub(super) key: String,
    pub(super) values: Vec<Pattern>,
    lower_case_key: String,
    comparison: Comparison,
    quantifier: Quantifier,
    is_negated: bool,
    holds_if_absent: bool,
}

impl Condition {
    pub(super) fn new(operator: &str, key: &str, values: &[String], has_variables: bool) -> Self {
        let (quantifier, name) = match operator.split_once(':') {
            Some(("ForAllValues", name)) => (Quantifier::All, name),
            Some(("ForAnyValue", name)) => (Quantifier::Any, name),
            _ => (Quantifier::TheOnly, operator),
        };
        let is_optional = name.ends_with("IfExists");
        let is_negated = name.contains("Not");
        let name = name.trim_end_matches("IfExists").replacen("Not", "", 1);
        let syntax = Syntax {
            has_wildcards: matches!(&*name, "StringLike" | "ArnLike" | "ArnEquals"),
            has_variables,
            ignores_case: matches!(&*name, "StringEqualsIgnoreCase" | "Bool"),
        };
        Self {
            operator: operator.to_owned(),
            key: key.to_owned(),
            values: Vec::from_iter(values.iter().map(|value| Pattern::new(value, syntax))),
            lower_case_key: key.to_lowercase(),
            comparison: Comparison::named(&name),
            quantifier,
            is_negated,
            holds_if_absent: match quantifier {
                Quantifier::TheOnly => is_optional || is_negated,
                Quantifier::All => true,
                Quantifier::Any => is_optional,
            },
        }
    }

    pub(super) fn value_in(&self, attempt: &Attempt) -> KeyValue {
        attempt.value_of(&self.lower_case_key)
    }

    pub(super) fn holds(&self, attempt: &Attempt) -> Truth {
        let found = match (self.value_in(attempt), self.comparison) {
            (KeyValue::Unknown, _) | (_, Comparison::Unknown) => return Truth::Unknown,
            (value, Comparison::IsAbsent) => return self.wants_absence(value == KeyValue::Absent),
            (KeyValue::Absent, _) => return self.holds_if_absent.into(),
            (KeyValue::Present(values), _) => values,
        };
        let results = found.iter().map(|value| self.passes(value, attempt));
        match self.quantifier {
            Quantifier::All => Truth::all(results),
            Quantifier::TheOnly if found.len() > 1 => Truth::Unknown,
            Quantifier::TheOnly | Quantifier::Any => Truth::any(results),
        }
    }

    fn wants_absence(&self, is_absent: bool) -> Truth {
        Truth::any(self.values.iter().map(|value| {
            let wanted = value.written.to_lowercase().parse::<bool>();
            wanted.map_or(Truth::Unknown, |wanted| (wanted == is_absent).into())
        }))
    }

    fn passes(&self, found: &str, attempt: &Attempt) -> Truth {
        let is_like_one = Truth::any(self.values.iter().map(|wanted| match self.comparison {
            Comparison::Number(orders) => compare(number(found), number(&wanted.written), orders),
            Comparison::Date(orders) => compare(date(found), date(&wanted.written), orders),
            _ => wanted.matches_text(found, attempt),
        }));
        if self.is_negated {
            !is_like_one
        } else {
            is_like_one
        }
    }
}

impl Comparison {
    /// Takes an operator's name without its quantifier, its `Not` and its `IfExists`.
    fn named(name: &str) -> Self {
        if let Some(orders) = name.strip_prefix("Numeric").and_then(orders_named) {
            return Self::Number(orders);
        }
        if let Some(orders) = name.strip_prefix("Date").and_then(orders_named) {
            return Self::Date(orders);
        }
        match name {
            "StringEquals" | "StringEqualsIgnoreCase" | "StringLike" => Self::Text,
            "ArnEquals" | "ArnLike" | "Bool" => Self::Text,
            "Null" => Self::IsAbsent,
            _ => Self::Unknown,
        }
    }
}

fn orders_named(name: &str) -> Option<&'static [Ordering]> {
    Some(match name {
        "Equals" => &[Equal],
        "LessThan" => &[Less],
        "LessThanEquals" => &[Less, Equal],
        "GreaterThan" => &[Greater],
        "GreaterThanEquals" => &[Greater, Equal],
        _ => return None,
    })
}

fn compare<T: PartialOrd>(found: Option<T>, wanted: Option<T>, orders: &[Ordering]) -> Truth {
    let order = found.zip(wanted).and_then(|(a, b)| a.partial_cmp(&b));
    order.map_or(Truth::Unknown, |order| orders.contains(&order).into())
}

fn number(text: &str) -> Option<f64> {
    text.parse().ok()
}

/// Reads seconds since the epoch, a day, or a day and a time.
fn date(text: &str) -> Option<Time> {
    if let Ok(seconds) = text.parse::<i64>() {
        return Some(Time::from_millis(seconds.saturating_mul(1000)));
    }
    let start_of_day = || format!("{text}T00:00:00Z").parse();
    text.parse().or_else(|_| start_of_day()).ok()
}
