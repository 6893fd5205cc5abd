//! Compares messages, which differ from run to run in their ids.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use crate::{format::variables, generate::unspaced::without_spaces};

/// An id that AWS or the simulator makes up, or an account's number. People mask them.
const ID: &str = r"\b(?:j|ig|if|s|i|vpc)-(?:<[^>]*>|[0-9A-Za-z_*]+|\.\.\.|…)|\b[0-9]{12}\b";

static IDS: LazyLock<Regex> = LazyLock::new(|| Regex::new(ID).expect("the pattern is valid"));

static REGION: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = "[a-z]{2}(-gov)?-(north|south|east|west|central)+-[0-9]";
    Regex::new(pattern).expect("the pattern is valid")
});

pub(super) fn region_in(text: &str) -> Option<String> {
    REGION.find(text).map(|found| found.as_str().to_owned())
}

/// Returns whether the simulator's message has all that AWS's has, but for ids. A paste may be cut
/// short, and AWS has added sentences over the years.
pub(super) fn says_the_same(ours: &str, pasted: &str) -> bool {
    let general = |message: &str| without_spaces(&IDS.replace_all(message, "ID"));
    general(ours).starts_with(&general(pasted))
}

/// Returns the `error` of a step that must be refused with this code and message.
pub(super) fn wanted_error(code: &str, ours: &str, pasted: &str) -> Value {
    let code = variables::escape(code);
    if ours == pasted {
        return json!({"code": code, "message": variables::escape(pasted)});
    }
    let in_both = IDS.split(pasted).filter(|part| ours.contains(part));
    let longest = in_both.max_by_key(|part| part.len()).unwrap_or_default();
    json!({"code": code, "message_has": variables::escape(longest)})
}

/// Returns what `expect` must have for this message.
pub(super) fn wanted_message(ours: &str, pasted: &str) -> Value {
    if ours == pasted {
        return variables::escape(pasted).into();
    }
    let fixed_parts: Vec<String> = IDS.split(ours).map(regex::escape).collect();
    json!({"matches": format!("^{}$", fixed_parts.join(r"\S+"))})
}
