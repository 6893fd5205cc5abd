//! What EMR's reads print: `describe-cluster`, `list-clusters`, steps, groups, and fragments of
//! them.

use emr_sim_simulator::Operation;
use serde_json::{Value, json};

use super::{
    literal,
    reader::{FormatReader, Hit, ReadingState, head, tail},
};
use crate::generate::paste::seen::{PastedAnswer, SeenCall, is_failure_code};

pub(super) const READERS: &[FormatReader] = &[
    FormatReader {
        opening: r#"
            (?<key> Clusters? | Steps? | InstanceGroups | InstanceFleets | StateChangeReason
                  | FailureDetails )
            (?<escape>\\*) ["']? : [\{\[]"#,
        read: output,
    },
    FormatReader {
        opening: r#"\{ "__type":"#,
        read: error_body,
    },
];

/// A value that is quoted inside another string is read up to this length.
const MAX_ESCAPED_BYTES: usize = 16 << 10;

fn output(hit: &Hit, state: &mut ReadingState) -> usize {
    let bracket = tail(hit.opening, 1);
    let (value, length) = if !hit.group("escape").is_empty() {
        // The unescaped text is the shorter, so at least this much of the real one was read.
        let unescaped = literal::with_characters(head(hit.after, MAX_ESCAPED_BYTES))
            .replace("\\n", " ")
            .replace('\\', "");
        let (value, length) = literal::parse(&format!("{bracket}{unescaped}"));
        (value, hit.after.floor_char_boundary(length - 1))
    } else if bracket == "{" {
        literal::parse_members(hit.after)
    } else {
        literal::parse_items(hit.after)
    };
    let calls = calls_showing(hit.group("key"), value);
    let bytes_each = length / calls.len().max(1);
    for call in calls {
        state.calls.add(call, bytes_each);
    }
    length
}

/// Requests and other services have members of the same names, but none with such a status.
fn has_status(value: &Value) -> bool {
    let status = &value["Status"];
    status["State"].is_string() || status["StateChangeReason"].is_object()
}

fn calls_showing(key: &str, value: Value) -> Vec<SeenCall> {
    let described =
        |cluster: &Value| SeenCall::output(Operation::DescribeCluster, json!({"Cluster": cluster}));
    let is_cluster = |value: &Value| has_status(value) || value["ReleaseLabel"].is_string();
    let is_list = has_status(&value[0]);
    let operation = match key {
        "Cluster" if is_cluster(&value) => Operation::DescribeCluster,
        "Step" if has_status(&value) => Operation::DescribeStep,
        "Steps" if is_list => Operation::ListSteps,
        "InstanceGroups" if is_list => Operation::ListInstanceGroups,
        "InstanceFleets" if is_list => Operation::ListInstanceFleets,
        "Clusters" if is_list => {
            let newest_first = value.as_array().into_iter().flatten();
            return newest_first.rev().map(described).collect();
        }
        "FailureDetails" if value["Reason"].is_string() => {
            return vec![SeenCall::step_failed(value)];
        }
        "StateChangeReason" => return Vec::from_iter(cluster_reason(&value)),
        _ => return Vec::new(),
    };
    vec![SeenCall::output(operation, json!({key: value}))]
}

/// Groups and instances have reasons too, which do not say why their cluster ended.
fn cluster_reason(reason: &Value) -> Option<SeenCall> {
    let code = reason["Code"].as_str()?;
    let message = reason["Message"].as_str().unwrap_or_default();
    let is_clusters = is_failure_code(code) && message != "Instance was terminated.";
    is_clusters.then(|| SeenCall::cluster_ended(code, message))
}

/// An error's body with no request before it can be any service's.
fn error_body(hit: &Hit, state: &mut ReadingState) -> usize {
    let (error_type, _) = literal::parse(hit.after);
    let after_type = hit.after.find(',').unwrap_or(0);
    let (mut body, length) = literal::parse_members(&hit.after[after_type..]);
    body["__type"] = error_type;
    if let PastedAnswer::Error(error) = PastedAnswer::from_body(None, body) {
        super::error_lines::add_unless_another_service(error, hit, state);
    }
    after_type + length
}
