//! Checks a response against botocore's model, which the generator copies without its prose.

use std::sync::LazyLock;

use serde_json::Value;

static MODEL: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_str(include_str!("../generated/model.json")).unwrap());

pub(crate) fn operations() -> Vec<&'static str> {
    MODEL["operations"]
        .as_object()
        .unwrap()
        .keys()
        .map(String::as_str)
        .collect()
}

/// Each place at which the response is not as the model says.
pub(crate) fn violations(operation: &str, response: &Value) -> Vec<String> {
    let mut found = Vec::new();
    match MODEL["operations"][operation].get("output") {
        Some(output) => check(output, response, operation, &mut found),
        None if response
            .as_object()
            .is_some_and(|members| members.is_empty()) => {}
        None => found.push(format!("{operation} has no output")),
    }
    found
}

/// Where AWS's recorded responses break its own model, and so do ours.
fn aws_deviates(at: &str, value: &Value) -> bool {
    at.ends_with(".CreatedByArn") && value == ""
        || at.ends_with(".KerberosAttributes")
            && value.as_object().is_some_and(|members| members.is_empty())
        || at.ends_with(".AllocationStrategy")
            && value
                .as_str()
                .is_some_and(|name| name == name.to_uppercase())
}

fn check(reference: &Value, value: &Value, at: &str, found: &mut Vec<String>) {
    let shape = &MODEL["shapes"][reference["shape"].as_str().unwrap_or_default()];
    let within = |size: f64| {
        shape["min"].as_f64().is_none_or(|min| size >= min)
            && shape["max"].as_f64().is_none_or(|max| size <= max)
    };
    let fits = match (shape["type"].as_str(), value) {
        (Some("structure"), Value::Object(members)) => {
            for (name, member) in members {
                check(
                    &shape["members"][name],
                    member,
                    &format!("{at}.{name}"),
                    found,
                );
            }
            shape["required"]
                .as_array()
                .into_iter()
                .flatten()
                .all(|name| members.contains_key(name.as_str().unwrap()))
        }
        (Some("map"), Value::Object(members)) => {
            for member in members.values() {
                check(&shape["value"], member, at, found);
            }
            true
        }
        (Some("list"), Value::Array(items)) => {
            for item in items {
                check(&shape["member"], item, at, found);
            }
            within(items.len() as f64)
        }
        (Some("string"), Value::String(text)) => {
            shape["enum"]
                .as_array()
                .is_none_or(|names| names.contains(value))
                && within(text.chars().count() as f64)
        }
        (Some("integer" | "long"), Value::Number(number)) => {
            number.as_i64().is_some_and(|whole| within(whole as f64))
        }
        (Some("float" | "double" | "timestamp"), Value::Number(_))
        | (Some("boolean"), Value::Bool(_)) => true,
        _ => false,
    };
    if !fits && !aws_deviates(at, value) {
        found.push(format!("{at} is {value}"));
    }
}

#[test]
fn a_response_that_breaks_the_model_is_noticed() {
    let cluster = serde_json::json!({"Id": 1, "Colour": "red", "Status": {"State": "ASLEEP"}});
    let response = serde_json::json!({"Clusters": [cluster]});
    assert_eq!(violations("ListClusters", &response).len(), 3);
}
