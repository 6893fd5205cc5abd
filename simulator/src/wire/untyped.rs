//! Reads bodies that have not been checked against the model, and may be anything.

use serde_json::Value;

/// Returns the ids by which a request names clusters. The request need not have been checked, and
/// a `ResourceId` may be another resource's.
pub fn named_clusters(request: &Value) -> impl Iterator<Item = &str> {
    let members = ["ClusterId", "JobFlowId", "JobFlowIds", "ResourceId"];
    members.into_iter().flat_map(|name| texts(&request[name]))
}

/// Returns the items of a list, or any other value as a list of one.
pub(crate) fn list(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        single => std::slice::from_ref(single),
    }
}

/// Returns a string, or the strings of a list. EMR takes an empty one as not given.
pub(crate) fn texts(value: &Value) -> impl Iterator<Item = &str> {
    let strings = list(value).iter().filter_map(Value::as_str);
    strings.filter(|text| !text.is_empty())
}

/// Returns the code and the message in the body of an error. The code is `None` if it names none.
pub fn error_in(body: &Value) -> (Option<&str>, &str) {
    let message = body["Message"].as_str().or(body["message"].as_str());
    let code = body["__type"].as_str().map(error_code);
    (code, message.unwrap_or_default())
}

/// Returns the code in an error's type, which can have a namespace before it and a link after it.
pub fn error_code(error_type: &str) -> &str {
    let without_namespace = error_type.rsplit('#').next().unwrap_or_default();
    without_namespace.split(':').next().unwrap_or_default()
}
