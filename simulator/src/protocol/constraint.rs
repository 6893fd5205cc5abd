//! Checks a request against the API model's constraints: presence, length, range, pattern and enum.
//!
//! A violation is worded as AWS's JSON services word it, unless EMR has words of its own.

use serde_json::Value;

use crate::{
    rules::{self, Refusal},
    wire::{
        Operation,
        shape::{Kind, Shape},
    },
};

/// The most violations that are reported, so that the refusal of a huge request is not huge too.
const MAX_VIOLATIONS: usize = 100;

pub(super) fn check(operation: Operation, input: &Value) -> Result<(), Refusal> {
    let mut checker = Checker {
        operation,
        path: Vec::new(),
        violations: Vec::new(),
        unknown_cluster_states: Vec::new(),
        special_refusal: None,
    };
    checker.visit(operation.input_shape(), input);
    checker.finish()
}

#[derive(Clone, Copy)]
enum PathPart {
    Member(&'static str),
    Item(usize),
}

/// Walks a request, and collects what is wrong with it.
struct Checker {
    operation: Operation,
    /// The way to the value that is being visited.
    path: Vec<PathPart>,
    violations: Vec<String>,
    unknown_cluster_states: Vec<String>,
    /// The last violation for which EMR has words of its own.
    special_refusal: Option<Refusal>,
}

impl Checker {
    /// Ordinary violations are reported before those for which EMR has its own words.
    fn finish(self) -> Result<(), Refusal> {
        if !self.violations.is_empty() {
            let count = match self.violations.len() {
                1 => "1 validation error".to_owned(),
                count => format!("{count} validation errors"),
            };
            return Err(rules::MODEL_CONSTRAINT.refusal_with([&count, &self.violations.join("; ")]));
        }
        if !self.unknown_cluster_states.is_empty() {
            let states = self.unknown_cluster_states.join(", ");
            return Err(rules::CLUSTER_STATE_UNKNOWN.refusal_with([&states]));
        }
        match self.special_refusal {
            Some(refusal) => Err(refusal),
            None => Ok(()),
        }
    }

    fn visit(&mut self, shape: &Shape, value: &Value) {
        match (&shape.kind, value) {
            (Kind::Structure(members), Value::Object(object)) => {
                for member in *members {
                    self.path.push(PathPart::Member(member.name));
                    // A request gives few members, so a search beats hashing each name.
                    match object.iter().find(|(name, _)| *name == member.name) {
                        Some((_, inner)) => self.visit(member.shape, inner),
                        None if member.required => self.report(&Value::Null, "not be null"),
                        None => {}
                    }
                    self.path.pop();
                }
            }
            (Kind::List(item_shape), Value::Array(items)) => {
                self.check_bounds(shape, value, "length", items.len() as f64);
                for (index, item) in items.iter().enumerate() {
                    self.path.push(PathPart::Item(index));
                    self.visit(item_shape, item);
                    self.path.pop();
                }
            }
            (Kind::Map(key_shape, value_shape), Value::Object(object)) => {
                for (key, inner) in object {
                    self.visit(key_shape, &key.as_str().into());
                    self.visit(value_shape, inner);
                }
            }
            (Kind::String(pattern), Value::String(text)) => {
                // AWS counts length as Java does.
                self.check_bounds(shape, value, "length", text.encode_utf16().count() as f64);
                if let Some(pattern) = pattern
                    && !pattern.matches(text)
                {
                    let demand = format!("satisfy regular expression pattern: {}", pattern.java);
                    self.report(value, &demand);
                }
            }
            (Kind::Enum(allowed), Value::String(text)) if !allowed.contains(&text.as_str()) => {
                self.report_unknown_variant(shape, allowed, text);
            }
            (_, Value::Number(number)) if !self.handler_checks_range() => {
                self.check_bounds(shape, value, "value", number.as_f64().unwrap_or_default());
            }
            _ => {}
        }
    }

    /// ModifyInstanceFleet has its own words for a negative target, so its handler checks that.
    fn handler_checks_range(&self) -> bool {
        let is_target = matches!(
            self.path.last(),
            Some(PathPart::Member(
                "TargetOnDemandCapacity" | "TargetSpotCapacity"
            ))
        );
        is_target && self.operation == Operation::ModifyInstanceFleet
    }

    /// `measure` is the word for what `amount` is: `length` or `value`.
    fn check_bounds(&mut self, shape: &Shape, value: &Value, measure: &str, amount: f64) {
        if let Some(min) = shape.min
            && amount < min as f64
        {
            self.report(
                value,
                &format!("have {measure} greater than or equal to {min}"),
            );
        }
        if let Some(max) = shape.max
            && amount > max as f64
        {
            self.report(
                value,
                &format!("have {measure} less than or equal to {max}"),
            );
        }
    }

    fn report_unknown_variant(&mut self, shape: &Shape, allowed: &[&str], text: &str) {
        match shape.name {
            "ClusterState" => self.unknown_cluster_states.push(text.to_owned()),
            "ComparisonOperator" => {
                self.special_refusal = Some(rules::SCALING_COMPARISON_UNKNOWN.refusal());
            }
            "IdentityType" => self.special_refusal = Some(rules::IDENTITY_TYPE_UNKNOWN.refusal()),
            "NotebookExecutionStatus" => {
                self.special_refusal = Some(rules::NOTEBOOK_STATUS_UNKNOWN.refusal_with([&text]));
            }
            _ => {
                let demand = format!("satisfy enum value set: [{}]", allowed.join(", "));
                self.report(&text.into(), &demand);
            }
        }
    }

    /// `demand` completes the sentence "Member must …".
    fn report(&mut self, value: &Value, demand: &str) {
        if self.violations.len() == MAX_VIOLATIONS {
            return;
        }
        let path = self.format_path();
        let shown_value = match value {
            Value::Null => "null ".to_owned(),
            _ if path.ends_with("Password") => String::new(),
            Value::String(text) => format!("'{text}' "),
            other => format!("'{other}' "),
        };
        self.violations.push(format!(
            "Value {shown_value}at '{path}' failed to satisfy constraint: Member must {demand}"
        ));
    }

    /// Writes the path as AWS does, such as `steps.1.member.name`.
    fn format_path(&self) -> String {
        let mut parts = Vec::new();
        for part in &self.path {
            parts.push(match part {
                PathPart::Member(name) => name[..1].to_lowercase() + &name[1..],
                PathPart::Item(index) => format!("{}.member", index + 1),
            });
        }
        parts.join(".")
    }
}
