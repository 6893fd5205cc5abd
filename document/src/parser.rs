//! The YAML parser's limits, and its errors in plain words.

use serde_saphyr::{Error as YamlError, Options, UserMessageFormatter, budget::BudgetBreach};

use crate::{locate::Position, suggest::unknown};

pub(crate) fn options() -> Options {
    serde_saphyr::options! {
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        with_snippet: false,
        // A list of 256 steps is one anchor and 255 aliases, so their ratio is not limited. The
        // absolute limits still stop an alias bomb.
        budget: serde_saphyr::budget! {
            enforce_alias_anchor_ratio: false,
            max_depth: 64,
            max_documents: 1024,
            max_nodes: 250_000,
            max_aliases: 50_000,
            max_anchors: 50_000,
            max_merge_keys: 10_000
        },
    }
}

/// A mistake that is reached through an alias is shown where the value is written.
pub(crate) fn position_of(error: &YamlError) -> Option<Position> {
    let definition = error
        .locations()
        .and_then(|locations| Position::from_location(locations.defined_location));
    definition.or_else(|| Position::from_location(error.location()?))
}

pub(crate) fn message_of(error: &YamlError) -> String {
    match error.original_error() {
        YamlError::SerdeUnknownField {
            field, expected, ..
        } => unknown("key", field, expected.iter().copied()),
        YamlError::SerdeUnknownVariant {
            variant, expected, ..
        } => unknown("value", variant, expected.iter().copied()),
        YamlError::Budget { breach, .. } => {
            format!("the file is past the limit of {}", limit_behind(breach))
        }
        other => {
            let text = other.render_with_formatter(&UserMessageFormatter);
            match text.rsplit_once(" at line ") {
                Some((cause, _position)) => cause.to_owned(),
                None => text,
            }
        }
    }
}

fn limit_behind(breach: &BudgetBreach) -> &'static str {
    match breach {
        BudgetBreach::Depth { .. } => "64 levels of nesting",
        BudgetBreach::Documents { .. } => {
            "1,024 documents, such as scenarios; put the rest in another file"
        }
        BudgetBreach::Aliases { .. } | BudgetBreach::Anchors { .. } => "50,000 anchors or aliases",
        BudgetBreach::MergeKeys { .. } => "10,000 merge keys",
        BudgetBreach::ScalarBytes { .. } | BudgetBreach::RecordedAnchorBytes { .. } => {
            "64 MiB of text, once its aliases are expanded"
        }
        _ => "250,000 values, once its aliases are expanded",
    }
}
