//! Words a denial for a person: which policy stands in the way, and what it wants.

use emr_sim_document::secrets::mask_named;
use serde_json::Value;

use super::{
    access::{Attempt, KeyValue},
    condition::Condition,
    pattern::{Pattern, Truth},
    statement::{Naming, Statement},
};

/// A list in a sentence is cut after this many items.
const MAX_LISTED: usize = 3;

/// Says who may not do what.
pub(super) fn what(attempt: &Attempt) -> String {
    let (actor, action) = (attempt.requester.name, attempt.access.action);
    match attempt.access.resource.to_string().as_str() {
        "*" => format!("{actor} may not {action}"),
        arn => format!("{actor} may not {action} on {}", split_arn(arn).1),
    }
}

/// Explains a Deny statement that applies.
pub(super) fn deny(policy: &str, statement: &Statement, attempt: &Attempt) -> String {
    let mut text = format!("{policy} denies it");
    if let Some(id) = statement.id.as_ref().filter(|id| !id.is_empty()) {
        text += &format!(" in the statement {id}");
    }
    let conditions = statement.conditions.iter();
    let states = Vec::from_iter(conditions.map(|condition| state_of(condition, attempt)));
    if !states.is_empty() {
        text += &format!(", since {}", listed(&states, "and"));
    }
    text
}

/// Says what the Allow statements about the action want, if there are any. Each comes with the name
/// of its policy.
pub(super) fn near_miss(statements: &[(String, &Statement)], attempt: &Attempt) -> Option<String> {
    let mut on_this_resource = statements
        .iter()
        .filter(|(_, statement)| statement.covers_resource(attempt) != Truth::No);
    if let Some((policy, statement)) = on_this_resource.next() {
        let wanted = unmet_condition(statement, attempt)?;
        return Some(format!("{policy} allows it only if {wanted}"));
    }

    let conditions_may_hold =
        |(_, statement): &&(String, &Statement)| statement.conditions_hold(attempt) != Truth::No;
    let nearest = statements.iter().find(conditions_may_hold);
    let (policy, statement) = nearest.or(statements.first())?;
    let resources = statement.resources.as_ref()?;
    let patterns = resources.items.iter();
    let patterns = Vec::from_iter(patterns.map(|pattern| shortened(pattern, attempt)));
    let limit = if resources.is_negated {
        "but not"
    } else {
        "only"
    };
    let patterns = listed(&patterns, "or");
    Some(format!("{policy} allows it {limit} on {patterns}"))
}

/// Says why a role does not trust the actor. `allowing` are the statements that let anyone in.
pub(super) fn distrust(
    role: &str,
    allowing: &[&Statement],
    is_denied: bool,
    attempt: &Attempt,
) -> String {
    let actor = attempt.requester.name;
    if is_denied {
        return format!("the trust policy of {role} denies {actor}");
    }
    let mut naming_actor = allowing
        .iter()
        .filter(|statement| statement.covers_actor(attempt, Naming::OrItsAccount) != Truth::No);
    if let Some(wanted) = naming_actor.find_map(|statement| unmet_condition(statement, attempt)) {
        return format!("{role} trusts {actor} only if {wanted}");
    }
    let principals = allowing.iter().flat_map(|statement| &statement.principals);
    let principals = principals.flat_map(|principals| &principals.items);
    let trusted = Vec::from_iter(principals.map(|principal| principal.name.clone()));
    let others = if trusted.is_empty() {
        "nobody".to_owned()
    } else {
        format!("only {}", listed(&trusted, "and"))
    };
    format!("{role} does not trust {actor}: it trusts {others}")
}

fn unmet_condition(statement: &Statement, attempt: &Attempt) -> Option<String> {
    let mut conditions = statement.conditions.iter();
    let condition = conditions.find(|condition| condition.holds(attempt) == Truth::No)?;
    let values = condition.values.iter().map(|value| value.written.clone());
    let Condition { operator, key, .. } = condition;
    let values = unless_secret(key, listed(&Vec::from_iter(values), "or"));
    if operator == "StringEquals"
        && let Some((owner, tag)) = tag_in(key, attempt)
    {
        return Some(format!("{owner} has the tag {tag}={values}"));
    }
    let state = state_of(condition, attempt);
    Some(format!("{key} {operator} {values}, but {state}"))
}

/// Returns the tag that a key reads, and what has that tag.
fn tag_in<'a>(key: &'a str, attempt: &Attempt) -> Option<(&'static str, &'a str)> {
    let (kind, tag) = key.split_once('/')?;
    let (service, owner) = kind.split_once(':')?;
    if !["aws", attempt.access.service()].contains(&&*service.to_lowercase()) {
        return None;
    }
    let owner = match &*owner.to_lowercase() {
        "resourcetag" => "that resource",
        // EMR gives a cluster's tags to what it makes in EC2.
        "requesttag" if attempt.access.service() == "ec2" => "the cluster",
        "requesttag" => "the request",
        _ => return None,
    };
    Some((owner, tag))
}

fn state_of(condition: &Condition, attempt: &Attempt) -> String {
    let key = &condition.key;
    match condition.value_in(attempt) {
        KeyValue::Present(values) => format!("{key}={}", unless_secret(key, values.join(","))),
        KeyValue::Absent | KeyValue::Unknown => format!("{key} is not set"),
    }
}

/// Masks the values of a key such as `aws:RequestTag/password`.
fn unless_secret(key: &str, values: String) -> String {
    let mut values = Value::from(values);
    mask_named(key, &mut values);
    values.as_str().unwrap_or_default().to_owned()
}

/// Leaves out the start of a pattern's ARN, unless that is what differs from the resource's.
fn shortened(pattern: &Pattern, attempt: &Attempt) -> String {
    let resource = attempt.access.resource.to_string();
    let (own_start, _) = split_arn(&resource);
    let (start, rest) = split_arn(&pattern.written);
    let mut fields = start.split(':').zip(own_start.split(':'));
    if fields.all(|(field, own)| field == "*" || field == own) {
        rest.to_owned()
    } else {
        pattern.written.clone()
    }
}

/// Splits an ARN after its account. The start of any other text is empty.
fn split_arn(arn: &str) -> (&str, &str) {
    match arn.match_indices(':').nth(4) {
        Some((colon, _)) => (&arn[..colon], &arn[colon + 1..]),
        None => ("", arn),
    }
}

fn listed(items: &[String], joiner: &str) -> String {
    match items.split_at_checked(MAX_LISTED) {
        Some((first, rest @ [_, ..])) => {
            format!("{} {joiner} {} more", first.join(", "), rest.len())
        }
        _ => items.join(&format!(" {joiner} ")),
    }
}
