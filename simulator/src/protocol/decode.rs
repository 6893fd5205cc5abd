//! Turns a request's body into JSON that fits the API model.

use serde_json::{Map, Number, Value};

use super::constraint;
use crate::{
    rules::{self, Refusal},
    wire::{
        Operation,
        shape::{Kind, Shape},
    },
};

/// A round number a little below `i64::MAX`. Any float below it converts without overflow.
const LARGEST_WHOLE_FLOAT: f64 = 9e18;

/// Parses and checks a body. As on AWS, a wrong type is reported before any broken constraint.
pub(crate) fn decode(operation: Operation, body: &[u8]) -> Result<Value, Refusal> {
    let mut input = parse_object(body)?;
    if let Err(message) = conform(operation.input_shape(), &mut input) {
        return Err(rules::MEMBER_WRONG_TYPE.refusal_with([&message]));
    }
    constraint::check(operation, &input)?;
    Ok(input)
}

/// An empty body counts as an empty object.
fn parse_object(body: &[u8]) -> Result<Value, Refusal> {
    let text = body.trim_ascii();
    if text.is_empty() {
        return Ok(Value::Object(Map::new()));
    }
    match serde_json::from_slice(text) {
        Ok(object @ Value::Object(_)) => Ok(object),
        // serde_json has no other way to tell this error from the rest.
        Err(error) if error.to_string().starts_with("recursion limit") => {
            Err(rules::SIMULATOR_LIMIT.refusal_with([&"127 levels of nesting in one request"]))
        }
        _ => Err(rules::BODY_NOT_JSON.refusal()),
    }
}

/// Checks types, drops nulls and truncates fractions, so that the generated types can take the
/// value. Members that the model lacks are left alone, since AWS ignores them.
fn conform(shape: &Shape, value: &mut Value) -> Result<(), String> {
    match (&shape.kind, &mut *value) {
        (Kind::Structure(members), Value::Object(object)) => {
            object.retain(|name, inner| !inner.is_null() && !is_empty_kerberos(name, inner));
            for (name, inner) in object {
                if let Some(member) = members.iter().find(|member| member.name == name) {
                    conform(member.shape, inner)?;
                }
            }
        }
        (Kind::Map(_, value_shape), Value::Object(object)) => {
            object.retain(|_, inner| !inner.is_null());
            for inner in object.values_mut() {
                conform(value_shape, inner)?;
            }
        }
        (Kind::List(item_shape), Value::Array(items)) => {
            items.retain(|item| !item.is_null());
            for item in items {
                conform(item_shape, item)?;
            }
        }
        (Kind::Integer | Kind::Long, Value::Number(number)) => {
            match whole_number(number, &shape.kind) {
                Some(whole) => *value = whole.into(),
                None => return Err(wrong_type_message(shape, value)),
            }
        }
        // Reads give these in capitals, such as `LOWEST_PRICE`, and a request may do the same.
        (Kind::Enum(names), Value::String(text)) if shape.name.ends_with("AllocationStrategy") => {
            let is_this = |name: &&&str| name.to_uppercase().replace('-', "_") == *text;
            if let Some(name) = names.iter().find(is_this) {
                *text = (*name).to_owned();
            }
        }
        (Kind::String(_) | Kind::Enum(_), Value::String(_))
        | (Kind::Double | Kind::Timestamp, Value::Number(_))
        | (Kind::Boolean, Value::Bool(_)) => {}
        _ => return Err(wrong_type_message(shape, value)),
    }
    Ok(())
}

/// DescribeCluster gives `{}` for a cluster without Kerberos, so a clone's request can hold that.
fn is_empty_kerberos(name: &str, value: &Value) -> bool {
    name == "KerberosAttributes" && value.as_object().is_some_and(Map::is_empty)
}

/// Truncates a number. Returns `None` if it does not fit an integer of that kind.
fn whole_number(number: &Number, kind: &Kind) -> Option<i64> {
    let whole = match number.as_i64() {
        Some(whole) => whole,
        None => {
            let float = number.as_f64()?;
            if float.abs() >= LARGEST_WHOLE_FLOAT {
                return None;
            }
            float as i64
        }
    };
    let fits = matches!(kind, Kind::Long) || i32::try_from(whole).is_ok();
    fits.then_some(whole)
}

fn wrong_type_message(shape: &Shape, value: &Value) -> String {
    let token = match value {
        Value::Object(_) => return "Start of structure or map found where not expected.".into(),
        Value::Array(_) => return "Start of list found where not expected".into(),
        Value::String(_) => "STRING",
        Value::Bool(true) => "TRUE",
        Value::Bool(false) => "FALSE",
        Value::Number(_) | Value::Null => "NUMBER",
    };
    let java_type = match shape.kind {
        Kind::Structure(_) | Kind::Map(..) | Kind::List(_) => {
            return "Unexpected field type".into();
        }
        Kind::Integer => "Integer",
        Kind::Long => "Long",
        Kind::Double => "Double",
        Kind::Boolean => "Boolean",
        Kind::Timestamp => "Date",
        Kind::String(_) | Kind::Enum(_) => "String",
    };
    format!("{token}_VALUE cannot be converted to {java_type}")
}
