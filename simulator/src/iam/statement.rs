//! One statement of a policy: how it is read, and whether it applies to an attempt.

use emr_sim_document::{Mistake, Path, require, unknown};
use serde_json::{Map, Value};

use super::{
    access::{Attempt, RequesterKind},
    condition::Condition,
    pattern::{Pattern, Syntax, Truth},
};
use crate::wire::untyped::list;

const ELEMENTS: [&str; 9] = [
    "Sid",
    "Effect",
    "Principal",
    "NotPrincipal",
    "Action",
    "NotAction",
    "Resource",
    "NotResource",
    "Condition",
];

/// This is IAM's limit on an ARN. It bounds the time that a match can take.
const MAX_TEXT_BYTES: usize = 2048;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Effect {
    Allow,
    Deny,
}

/// An element such as `Action`, or its opposite, such as `NotAction`.
#[derive(Debug)]
pub(super) struct Element<T> {
    pub(super) items: Vec<T>,
    pub(super) is_negated: bool,
}

impl<T> Element<T> {
    fn matches(&self, test: impl Fn(&T) -> Truth) -> Truth {
        let is_listed = Truth::any(self.items.iter().map(test));
        if self.is_negated {
            !is_listed
        } else {
            is_listed
        }
    }
}

/// One entry of `Principal`.
#[derive(Debug)]
pub(super) struct NamedPrincipal {
    /// `AWS`, `Service` or the like.
    kind: String,
    pub(super) name: String,
}

/// Whether a policy's naming an actor's account counts as naming the actor.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Naming {
    ItselfOnly,
    OrItsAccount,
}

#[derive(Debug)]
pub(super) struct Statement {
    pub(super) id: Option<String>,
    pub(super) effect: Effect,
    /// Only the statements of a resource's policy, such as a role's trust, have these.
    pub(super) principals: Option<Element<NamedPrincipal>>,
    actions: Element<Pattern>,
    /// A role's trust has none.
    pub(super) resources: Option<Element<Pattern>>,
    pub(super) conditions: Vec<Condition>,
}

/// Whether a statement applies.
impl Statement {
    /// Takes an action in lower case.
    pub(super) fn covers_action(&self, action: &str) -> bool {
        let actions = &self.actions;
        let mut patterns = actions.items.iter();
        patterns.any(|pattern| pattern.matches_action(action)) != actions.is_negated
    }

    pub(super) fn covers_actor(&self, attempt: &Attempt, naming: Naming) -> Truth {
        self.principals.as_ref().map_or(Truth::Yes, |principals| {
            principals.matches(|principal| principal.names(attempt, naming))
        })
    }

    pub(super) fn covers_resource(&self, attempt: &Attempt) -> Truth {
        self.resources.as_ref().map_or(Truth::Yes, |resources| {
            resources.matches(|pattern| pattern.matches_resource(attempt))
        })
    }

    pub(super) fn conditions_hold(&self, attempt: &Attempt) -> Truth {
        let conditions = self.conditions.iter();
        Truth::all(conditions.map(|condition| condition.holds(attempt)))
    }

    /// Tests all but the action.
    pub(super) fn applies(&self, attempt: &Attempt, naming: Naming) -> Truth {
        match self.covers_resource(attempt) {
            Truth::No => Truth::No,
            is_covered => is_covered
                .min(self.covers_actor(attempt, naming))
                .min(self.conditions_hold(attempt)),
        }
    }
}

impl NamedPrincipal {
    fn names(&self, attempt: &Attempt, naming: Naming) -> Truth {
        let name = self.name.as_str();
        let requester = attempt.requester;
        match (self.kind.as_str(), requester.kind) {
            _ if name == "*" => Truth::Yes,
            ("Service", RequesterKind::Service) => {
                let in_china = name.strip_suffix(".cn");
                let in_china = in_china.filter(|_| attempt.scope.partition() == "aws-cn");
                (in_china.unwrap_or(name) == requester.name).into()
            }
            ("AWS", RequesterKind::Role) => {
                let account = attempt.scope.account.to_string();
                names_role(name, &account, requester.name, naming)
            }
            ("CanonicalUser", RequesterKind::Role) => Truth::Unknown,
            _ => Truth::No,
        }
    }
}

/// `principal` is an ARN or an account's number. A world may also give a role's bare name.
fn names_role(principal: &str, account: &str, role: &str, naming: Naming) -> Truth {
    let parts = Vec::from_iter(principal.splitn(6, ':'));
    let resource = match parts[..] {
        ["arn", _, _, _, owner, resource] if owner == account => resource,
        [number] if number == account => "root",
        [name] => return (name == role).into(),
        _ => return Truth::No,
    };
    match Vec::from_iter(resource.split('/'))[..] {
        ["root"] => (naming == Naming::OrItsAccount).into(),
        ["role", .., name] => (name == role).into(),
        ["assumed-role", name, _session] if name == role => Truth::Unknown,
        _ => Truth::No,
    }
}

/// Reading a statement.
impl Statement {
    pub(super) fn read(written: &Value, has_variables: bool) -> Result<Self, Mistake> {
        let elements = members_of(written, &ELEMENTS)?;
        let effect = match written["Effect"].as_str() {
            Some("Allow") => Effect::Allow,
            Some("Deny") => Effect::Deny,
            _ => return Err(Mistake::new("Effect", "`Effect` is `Allow` or `Deny`")),
        };
        let of_actions = Syntax {
            has_wildcards: true,
            has_variables: false,
            ignores_case: true,
        };
        let of_resources = Syntax {
            has_wildcards: true,
            has_variables,
            ignores_case: false,
        };
        let actions = element(elements, "Action", |value| patterns(value, of_actions))?;
        let no_action = || Mistake::new(Path::default(), "a statement needs `Action`");
        let conditions = read_conditions(&written["Condition"], has_variables);
        Ok(Self {
            id: written["Sid"].as_str().map(str::to_owned),
            effect,
            principals: element(elements, "Principal", principals)?,
            actions: actions.ok_or_else(no_action)?,
            resources: element(elements, "Resource", |value| patterns(value, of_resources))?,
            conditions: conditions.map_err(|mistake| mistake.under("Condition"))?,
        })
    }
}

/// Returns the members of a map, which may have only the `known` keys.
pub(super) fn members_of<'a>(
    value: &'a Value,
    known: &[&str],
) -> Result<&'a Map<String, Value>, Mistake> {
    let members = map_in(value)?;
    match members.keys().find(|key| !known.contains(&key.as_str())) {
        Some(key) => {
            let message = unknown("key", key, known.iter().copied());
            Err(Mistake::new(key.as_str(), message))
        }
        None => Ok(members),
    }
}

fn map_in(value: &Value) -> Result<&Map<String, Value>, Mistake> {
    let not_a_map = || Mistake::new(Path::default(), "a policy has a map here");
    value.as_object().ok_or_else(not_a_map)
}

/// Reads the element with this name, or its opposite.
fn element<T>(
    elements: &Map<String, Value>,
    name: &str,
    read: impl Fn(&Value) -> Result<Vec<T>, Mistake>,
) -> Result<Option<Element<T>>, Mistake> {
    let opposite = format!("Not{name}");
    let (key, value) = match (elements.get(name), elements.get(&opposite)) {
        (None, None) => return Ok(None),
        (Some(value), None) => (name, value),
        (None, Some(value)) => (opposite.as_str(), value),
        (Some(_), Some(_)) => {
            let message = format!("a statement has `{name}` or `{opposite}`, and not both");
            return Err(Mistake::new(name, message));
        }
    };
    Ok(Some(Element {
        items: read(value).map_err(|mistake| mistake.under(key))?,
        is_negated: key != name,
    }))
}

/// Reads one value, or a list of them. IAM takes a number or a boolean as its text.
pub(super) fn texts(value: &Value) -> Result<Vec<String>, Mistake> {
    let mut texts = Vec::new();
    for item in list(value) {
        let text = match item {
            Value::String(text) => text.clone(),
            Value::Number(_) | Value::Bool(_) => item.to_string(),
            _ => {
                let advice = "a policy has a text here, or a list of texts";
                return Err(Mistake::new(Path::default(), advice));
            }
        };
        let advice = "a text in a policy is longer than the limit of 2,048 bytes";
        require(text.len() <= MAX_TEXT_BYTES, Path::default(), advice)?;
        texts.push(text);
    }
    Ok(texts)
}

fn patterns(value: &Value, syntax: Syntax) -> Result<Vec<Pattern>, Mistake> {
    let texts = texts(value)?.into_iter();
    Ok(texts.map(|text| Pattern::new(&text, syntax)).collect())
}

fn principals(value: &Value) -> Result<Vec<NamedPrincipal>, Mistake> {
    let named = |kind: &str, name| NamedPrincipal {
        kind: kind.to_owned(),
        name,
    };
    if value == "*" {
        return Ok(vec![named("AWS", "*".to_owned())]);
    }
    let mut all = Vec::new();
    for (kind, names) in members_of(value, &["AWS", "Service", "Federated", "CanonicalUser"])? {
        let names = texts(names).map_err(|mistake| mistake.under(kind.as_str()))?;
        all.extend(names.into_iter().map(|name| named(kind, name)));
    }
    Ok(all)
}

fn read_conditions(value: &Value, has_variables: bool) -> Result<Vec<Condition>, Mistake> {
    let mut all = Vec::new();
    if value.is_null() {
        return Ok(all);
    }
    for (operator, keys) in map_in(value)? {
        let path = Path::from(operator.as_str());
        for (key, values) in map_in(keys).map_err(|mistake| mistake.under(path.clone()))? {
            let values = texts(values).map_err(|mistake| mistake.under(path.join(key)))?;
            all.push(Condition::new(operator, key, &values, has_variables));
        }
    }
    Ok(all)
}
