//! Writes scenarios: from a journal, from a pasted report, or for a rule.

mod journal;
mod paste;
mod rule_examples;
mod rule_search;
mod unspaced;

use emr_sim_document::{Source, json::for_each_string, secrets::MASK};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

pub use self::{
    journal::scenario_from, paste::scenario_from_paste, rule_examples::rule_example,
    rule_search::rules_for,
};
use crate::{
    format::{Scenario, WrittenScenario},
    run::Options,
};

/// Every member that can hold a secret takes this word. Tags do not take the mask itself.
const STAND_IN_FOR_SECRET: &str = "masked";

/// A scenario's text, and what its user must know of it.
pub struct Generated {
    /// The scenario, as YAML.
    pub yaml: String,
    /// Whether it passed when it was run.
    pub passes: bool,
    /// The id of the gap for which it failed, if every step held.
    pub(crate) gap: Option<&'static str>,
    /// Where the simulator disagrees with what was recorded, and what is only scripted.
    pub warnings: Vec<String>,
}

/// Writes a scenario under some lines of comment, and runs the very text that the user will get.
pub(crate) fn verified(written: &WrittenScenario, comments: &[String]) -> Generated {
    let mut yaml: String = comments
        .iter()
        .map(|line| format!("# {}\n", emr_sim_document::text::one_line(line)))
        .collect();
    yaml += &emr_sim_document::to_yaml(written);
    let parsed = Source::from_bytes("the scenario", yaml.as_bytes())
        .and_then(|source| Scenario::parse(source, None));
    let failure = parsed.map(|scenarios| scenarios[0].run(&Options::default()).failure);
    let (problem, gap) = match failure {
        Ok(None) => (None, None),
        Ok(Some(failure)) => (Some(failure.summary()), failure.gap.map(|gap| gap.check)),
        Err(error) => (Some(error.to_string()), None),
    };
    Generated {
        yaml,
        passes: problem.is_none(),
        gap,
        warnings: Vec::from_iter(problem.map(|why| format!("the scenario does not pass: {why}"))),
    }
}

/// Puts a valid value in the place of each masked secret in a request.
pub(crate) fn replace_masks(value: &mut Value) {
    for_each_string(value, |_, text| {
        *text = text.replace(MASK, STAND_IN_FOR_SECRET)
    });
}

/// Does what [`replace_masks`] does to a world, an event or a fact, so that it still matches the
/// requests.
pub(crate) fn without_masks<T: Serialize + DeserializeOwned>(part: T) -> T {
    let mut value = json!(part);
    replace_masks(&mut value);
    serde_json::from_value(value).unwrap_or(part)
}
