//! The model's constraints, in the wording common to AWS's JSON services unless EMR has its own.

use serde_json::Value;

use super::{
    Operation,
    shape::{Kind, Shape},
};
use crate::rules::*;

/// So that the refusal of a huge request is not huge too.
const MAX_REPORTED: usize = 100;

#[derive(Clone, Copy)]
enum Part {
    Member(&'static str),
    Item(usize),
}

struct Walk {
    operation: Operation,
    path: Vec<Part>,
    violations: Vec<String>,
    unknown_states: Vec<String>,
    own_wording: Option<Refusal>,
}

pub(super) fn check(operation: Operation, request: &Value) -> Result<(), Refusal> {
    let mut walk = Walk {
        operation,
        path: vec![],
        violations: vec![],
        unknown_states: vec![],
        own_wording: None,
    };
    walk.value(operation.input(), request);
    match walk.violations.len() {
        0 if !walk.unknown_states.is_empty() => {
            Err(CLUSTER_STATE_UNKNOWN.refuse_with([&walk.unknown_states.join(", ")]))
        }
        0 => walk.own_wording.map_or(Ok(()), Err),
        1 => Err(MODEL_CONSTRAINT.refuse_with([&"1 validation error", &walk.violations[0]])),
        count => Err(MODEL_CONSTRAINT.refuse_with([
            &format!("{count} validation errors"),
            &walk.violations.join("; "),
        ])),
    }
}

impl Walk {
    fn value(&mut self, shape: &Shape, value: &Value) {
        match (&shape.kind, value) {
            (Kind::Structure(members), Value::Object(given)) => {
                for member in *members {
                    self.path.push(Part::Member(member.name));
                    match given.get(member.name) {
                        Some(inner) => self.value(member.shape, inner),
                        None if member.required => self.violation(&Value::Null, "not be null"),
                        None => {}
                    }
                    self.path.pop();
                }
            }
            (Kind::List(item), Value::Array(given)) => {
                self.bounds(shape, value, given.len() as f64, "length");
                for (index, inner) in given.iter().enumerate() {
                    self.path.push(Part::Item(index));
                    self.value(item, inner);
                    self.path.pop();
                }
            }
            (Kind::Map(key, item), Value::Object(given)) => {
                for (name, inner) in given {
                    self.value(key, &name.as_str().into());
                    self.value(item, inner);
                }
            }
            (Kind::String(pattern), Value::String(text)) => {
                self.bounds(shape, value, text.encode_utf16().count() as f64, "length");
                if let Some(pattern) = pattern.filter(|pattern| !pattern.matches(text)) {
                    self.violation(
                        value,
                        &format!("satisfy regular expression pattern: {}", pattern.java),
                    );
                }
            }
            (Kind::Enum(allowed), Value::String(text)) if !allowed.contains(&text.as_str()) => {
                match shape.name {
                    "ClusterState" => self.unknown_states.push(text.clone()),
                    "ComparisonOperator" => {
                        self.own_wording = Some(SCALING_COMPARISON_UNKNOWN.refuse())
                    }
                    "IdentityType" => self.own_wording = Some(IDENTITY_TYPE_UNKNOWN.refuse()),
                    "NotebookExecutionStatus" => {
                        self.own_wording = Some(NOTEBOOK_STATUS_UNKNOWN.refuse_with([text]))
                    }
                    _ => self.violation(
                        value,
                        &format!("satisfy enum value set: [{}]", allowed.join(", ")),
                    ),
                }
            }
            (_, Value::Number(number)) if !self.operation_checks_range() => {
                self.bounds(shape, value, number.as_f64().unwrap_or_default(), "value");
            }
            _ => {}
        }
    }

    /// ModifyInstanceFleet words a negative target itself.
    fn operation_checks_range(&self) -> bool {
        self.operation == Operation::ModifyInstanceFleet
            && matches!(
                self.path.last(),
                Some(Part::Member(
                    "TargetOnDemandCapacity" | "TargetSpotCapacity"
                ))
            )
    }

    fn bounds(&mut self, shape: &Shape, value: &Value, size: f64, measure: &str) {
        if let Some(min) = shape.min.filter(|&min| size < min as f64) {
            self.violation(
                value,
                &format!("have {measure} greater than or equal to {min}"),
            );
        }
        if let Some(max) = shape.max.filter(|&max| size > max as f64) {
            self.violation(
                value,
                &format!("have {measure} less than or equal to {max}"),
            );
        }
    }

    fn violation(&mut self, value: &Value, must: &str) {
        if self.violations.len() == MAX_REPORTED {
            return;
        }
        let parts = self.path.iter().map(|part| match part {
            Part::Member(name) => name[..1].to_lowercase() + &name[1..],
            Part::Item(index) => format!("{}.member", index + 1),
        });
        let path = parts.collect::<Vec<_>>().join(".");
        let shown = match value {
            Value::Null => "null ".to_owned(),
            _ if path.ends_with("Password") => String::new(),
            Value::String(text) => format!("'{text}' "),
            other => format!("'{other}' "),
        };
        self.violations.push(format!(
            "Value {shown}at '{path}' failed to satisfy constraint: Member must {must}"
        ));
    }
}
