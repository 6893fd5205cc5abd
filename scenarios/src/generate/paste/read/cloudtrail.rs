//! CloudTrail's records: bare, in a file's `Records`, or as `lookup-events` quotes them.

use emr_sim_simulator::Operation;
use serde_json::{Value, json};

use super::{
    literal,
    reader::{FormatReader, Hit, ReadingState},
};
use crate::generate::paste::seen::{PastedAnswer, SeenCall, SeenError};

pub(super) const READERS: &[FormatReader] = &[
    FormatReader {
        opening: r#"["']eventSource["']: ["']elasticmapreduce\.amazonaws\.com["']"#,
        read: record,
    },
    FormatReader {
        opening: r#"["']CloudTrailEvent["']:"#,
        read: quoted_record,
    },
];

/// The record's members can come in any order, so some are before its `eventSource`.
fn record(hit: &Hit, state: &mut ReadingState) -> usize {
    let (earlier, _) = literal::parse_members(earlier_members(hit.before));
    let (mut record, length) = literal::parse_members(hit.after);
    if let Value::Object(earlier) = earlier
        && let Value::Object(members) = &mut record
    {
        members.extend(earlier);
    }
    add(&record, length, state);
    length
}

/// Returns the text from the brace that opens the record, or all of it for a fragment.
fn earlier_members(before: &str) -> &str {
    let mut depth = 0;
    let brace = before.rfind(|character| {
        match character {
            '}' => depth += 1,
            '{' => depth -= 1,
            _ => {}
        }
        depth < 0
    });
    brace.map_or(before, |brace| &before[brace + 1..])
}

fn quoted_record(hit: &Hit, state: &mut ReadingState) -> usize {
    let (record, length) = literal::parse_quoted(hit.after);
    if record["eventSource"] == "elasticmapreduce.amazonaws.com" {
        add(&record, length, state);
    }
    length
}

fn add(record: &Value, bytes: usize, state: &mut ReadingState) {
    let text = |key: &str| record[key].as_str();
    let Some(operation) = text("eventName").and_then(Operation::named) else {
        return;
    };
    let answer = match text("errorCode") {
        Some(code) => PastedAnswer::Error(SeenError {
            status: None,
            // CloudTrail has its own name for this error.
            code: match code {
                "AccessDenied" => "AccessDeniedException".to_owned(),
                other => other.to_owned(),
            },
            message: text("errorMessage").unwrap_or_default().to_owned(),
        }),
        None => PastedAnswer::Output(json!({"JobFlowId": record["responseElements"]["jobFlowId"]})),
    };
    let request = operation.fit_request(&record["requestParameters"]);
    let mut call = SeenCall::new(Some(operation), request, answer);
    call.time = text("eventTime").map(str::to_owned);
    state.calls.add(call, bytes);
    if let Some(region) = text("awsRegion") {
        state.calls.region = Some(region.to_owned());
    }
}
