//! From a body to JSON that fits the model. As on AWS, a wrong type is reported before any
//! constraint.

use serde_json::{Map, Value};

use super::{
    Operation, constraint,
    shape::{Kind, Shape},
};
use crate::rules::*;

pub(crate) fn decode(operation: Operation, body: &[u8]) -> Result<Value, Refusal> {
    let mut request = match body.trim_ascii() {
        [] => Value::Object(Map::new()),
        text => serde_json::from_slice(text)
            .ok()
            .filter(Value::is_object)
            .ok_or_else(|| BODY_NOT_JSON.refuse())?,
    };
    conform(operation.input(), &mut request)
        .map_err(|message| MEMBER_WRONG_TYPE.refuse_with([&message]))?;
    constraint::check(operation, &request)?;
    Ok(request)
}

/// Checks types, drops nulls and truncates fractions, so that the generated types can then take the
/// value.
fn conform(shape: &Shape, value: &mut Value) -> Result<(), String> {
    match (&shape.kind, &mut *value) {
        (Kind::Structure(members), Value::Object(given)) => {
            given.retain(|_, inner| !inner.is_null());
            given.iter_mut().try_for_each(|(name, inner)| {
                match members.iter().find(|member| member.name == name) {
                    Some(member) => conform(member.shape, inner),
                    None => Ok(()),
                }
            })
        }
        (Kind::Map(_, item), Value::Object(given)) => {
            given.retain(|_, inner| !inner.is_null());
            given
                .values_mut()
                .try_for_each(|inner| conform(item, inner))
        }
        (Kind::List(item), Value::Array(given)) => {
            given.retain(|inner| !inner.is_null());
            given.iter_mut().try_for_each(|inner| conform(item, inner))
        }
        (Kind::Integer | Kind::Long, Value::Number(number)) => {
            let whole = number.as_i64().or(number
                .as_f64()
                .filter(|it| it.abs() < 9e18)
                .map(|it| it as i64));
            let fitting =
                whole.filter(|&it| matches!(shape.kind, Kind::Long) || i32::try_from(it).is_ok());
            *value = fitting
                .ok_or_else(|| format!("NUMBER_VALUE cannot be converted to {}", java_type(shape)))?
                .into();
            Ok(())
        }
        (Kind::String(_) | Kind::Enum(_), Value::String(_))
        | (Kind::Double | Kind::Timestamp, Value::Number(_))
        | (Kind::Boolean, Value::Bool(_)) => Ok(()),
        (_, Value::Object(_)) => Err("Start of structure or map found where not expected.".into()),
        (_, Value::Array(_)) => Err("Start of list found where not expected".into()),
        (Kind::Structure(_) | Kind::Map(..) | Kind::List(_), _) => {
            Err("Unexpected field type".into())
        }
        (_, scalar) => {
            let token = match scalar {
                Value::String(_) => "STRING",
                Value::Bool(true) => "TRUE",
                Value::Bool(false) => "FALSE",
                _ => "NUMBER",
            };
            Err(format!(
                "{token}_VALUE cannot be converted to {}",
                java_type(shape)
            ))
        }
    }
}

fn java_type(shape: &Shape) -> &'static str {
    match shape.kind {
        Kind::Integer => "Integer",
        Kind::Long => "Long",
        Kind::Double => "Double",
        Kind::Boolean => "Boolean",
        Kind::Timestamp => "Date",
        _ => "String",
    }
}
