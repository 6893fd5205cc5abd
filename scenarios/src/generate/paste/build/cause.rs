//! The real cause of a message: its rule's example, with the paste's own values put in.

use emr_sim_document::{
    Source,
    json::{for_each_string, rename_keys},
};
use emr_sim_simulator::{
    Rule,
    journal::{Entry, EntryKind},
};
use serde_json::{Value, json};

use super::{draft::Draft, launch};
use crate::{
    format::variables,
    generate::{
        paste::story::Story,
        rule_examples::rule_example,
        rule_search::{self, Match},
    },
};

/// The region, the zone and the failing bootstrap action that the examples are written with.
const EXAMPLE_REGION: &str = "us-east-1";
const EXAMPLE_ZONE: &str = "us-east-1a";
const EXAMPLE_ACTION: &str = "broken";
const MAX_BOOTSTRAP_ACTIONS: usize = 16;

pub(super) struct RuleExample {
    pub(super) rule: &'static Rule,
    pub(super) world: Value,
    /// The last step is the one that shows the failure.
    pub(super) steps: Vec<Value>,
}

/// Returns the cause of each rule that has this message, the most likely first.
pub(super) fn causes(message: &str, code: &str, draft: &Draft, story: &Story) -> Vec<RuleExample> {
    let matches = rule_search::starting(message).into_iter();
    matches
        .filter(|found| found.rule.code() == Some(code))
        .filter_map(|found| RuleExample::of(&found, draft, story))
        .collect()
}

impl RuleExample {
    /// Returns the example as it is written.
    pub(super) fn plain(rule: &'static Rule) -> Option<Self> {
        Self::from_document(rule, document_of(rule)?)
    }

    pub(super) fn of(found: &Match, draft: &Draft, story: &Story) -> Option<Self> {
        let mut example = document_of(found.rule)?;
        let own_values = example_values(&example, found.rule);
        for (own, pasted) in own_values.iter().zip(&found.values) {
            put_value(&mut example, own, pasted);
        }
        if let Some(launch) = draft.launch() {
            take_network_of(launch, &mut example);
        }
        let first_zone = format!("{}a", draft.region);
        replace(
            &mut example,
            EXAMPLE_ZONE,
            launch::zone(story).unwrap_or(&first_zone),
        );
        replace(&mut example, EXAMPLE_REGION, &draft.region);
        if let Some(number) = found.values.last().and_then(|last| last.parse().ok()) {
            aim_at_bootstrap_action(&mut example, number, draft);
        }
        Self::from_document(found.rule, example)
    }

    fn from_document(rule: &'static Rule, mut example: Value) -> Option<Self> {
        Some(Self {
            rule,
            world: example["world"].take(),
            steps: example["steps"].as_array()?.clone(),
        })
    }

    /// Returns a draft with the example's world, and with its steps after the draft's own.
    pub(super) fn added_to(&self, draft: &Draft) -> Draft {
        let mut draft = draft.with_world(&self.world);
        draft.steps.extend(self.steps.iter().cloned());
        draft
    }

    /// Returns whether the example only acts the failure out.
    pub(super) fn is_scripted(&self) -> bool {
        !self.world["launches"].is_null()
    }

    /// Returns the operation of the last step.
    pub(super) fn operation(&self) -> &str {
        let call = self.steps.last().and_then(|step| step["call"].as_str());
        call.unwrap_or("RunJobFlow")
    }
}

fn document_of(rule: &Rule) -> Option<Value> {
    Source::new("example", rule_example(rule)?).parse().ok()
}

/// Returns the last message that a rule gave in a run.
pub(super) fn last_message<'a>(entries: &'a [Entry], rule: &Rule) -> Option<&'a str> {
    entries.iter().rev().find_map(|entry| {
        let (id, message) = match &entry.kind {
            EntryKind::Call(call) => (call.rule.as_ref()?, call.error()?.1),
            // EMR gives no reason for a step's failure. The message is in its log.
            EntryKind::Change(change) if change.resource == "step" => {
                (change.rule.as_ref()?, change.why.as_deref()?)
            }
            EntryKind::Change(change) => (change.rule.as_ref()?, change.reason.as_deref()?),
            EntryKind::SilentFailure(failure) => (&failure.rule, failure.outcome.as_str()),
            _ => return None,
        };
        (*id == rule.id()).then_some(message)
    })
}

/// Runs an example, and returns the values in the message that it gives.
fn example_values(example: &Value, rule: &Rule) -> Vec<String> {
    let mut draft = Draft::new(example["region"].as_str()).with_world(&example["world"]);
    draft.steps = example["steps"].as_array().cloned().unwrap_or_default();
    let entries = draft
        .run()
        .map(|journal| journal.entries)
        .unwrap_or_default();
    let matches = rule_search::within(last_message(&entries, rule).unwrap_or_default());
    let own = matches.into_iter().find(|found| found.rule == rule);
    own.map(|found| found.values).unwrap_or_default()
}

/// Puts the paste's value wherever the example has its own.
fn put_value(example: &mut Value, own: &str, pasted: &str) {
    let pasted = variables::escape(pasted);
    // A message gives an ARN for a role that the request named, and may put a name in quotes.
    let own_name = own.rsplit('/').next().unwrap_or(own).trim_matches('\'');
    replace(example, own, &pasted);
    if own_name != own {
        replace(example, own_name, pasted.trim_matches('\''));
    }
}

/// Makes the example's world describe the subnet and the security groups of the paste's own launch.
fn take_network_of(launch: &Value, example: &mut Value) {
    let own_network = example["steps"][0]["launch"]["Instances"].clone();
    for (member, own) in own_network.as_object().into_iter().flatten() {
        let is_id = member.ends_with("SubnetId") || member.ends_with("SecurityGroup");
        let shown = &launch["Instances"][member];
        let first_listed = &launch["Instances"][format!("{member}s")][0];
        if is_id
            && let (Some(own), Some(shown)) =
                (own.as_str(), shown.as_str().or(first_listed.as_str()))
        {
            replace(example, own, shown);
        }
    }
}

/// Replaces every string and key that is exactly `old`.
fn replace(value: &mut Value, old: &str, new: &str) {
    let replaced = |text: &str| if text == old { new } else { text }.to_owned();
    rename_keys(value, replaced);
    for_each_string(value, |_, text| *text = replaced(text));
}

/// Makes the failing action the one with this number: the draft's own, or else the example's after
/// some that work.
fn aim_at_bootstrap_action(example: &mut Value, number: usize, draft: &Draft) {
    if !(1..=MAX_BOOTSTRAP_ACTIONS).contains(&number) {
        return;
    }
    if let Some(launch) = draft.launch()
        && let Some(name) = launch["BootstrapActions"][number - 1]["Name"].as_str()
    {
        replace(example, EXAMPLE_ACTION, name);
    }
    let actions = example.pointer_mut("/steps/0/launch/BootstrapActions");
    if let Some(Value::Array(actions)) = actions {
        let working =
            json!({"Name": "works", "ScriptBootstrapAction": {"Path": "s3://scripts/works.sh"}});
        actions.splice(0..0, vec![working; number - 1]);
    }
}
