//! The debug logs of botocore and of the Terraform provider. Only their order pairs a request with
//! its response.

use std::sync::LazyLock;

use emr_sim_simulator::Operation;
use regex::Regex;
use serde_json::Value;

use super::{
    lines::NEW_RECORD,
    literal,
    reader::{Exchange, FormatReader, Hit, ReadingState, head},
};
use crate::generate::paste::seen::{PastedAnswer, SeenCall};

pub(super) const READERS: &[FormatReader] = &[
    FormatReader {
        opening: r"Making request for OperationModel\(name=(?<operation>[A-Za-z0-9]+)\)",
        read: botocore_request,
    },
    FormatReader {
        opening: r#""POST / HTTP/1\.1" (?<status>[0-9]{3})"#,
        read: botocore_status,
    },
    FormatReader {
        opening: "Response body:",
        read: botocore_response,
    },
    FormatReader {
        opening: r"DEBUG: Request (?<service>[a-z0-9.]+)/(?<operation>[A-Za-z0-9]+?) Details:",
        read: go_1_request,
    },
    FormatReader {
        opening: r"DEBUG: Response (?<service>[a-z0-9.]+)/(?<operation>[A-Za-z0-9]+?) Details:",
        read: go_1_response,
    },
    FormatReader {
        opening: r"\[aws-sdk-go\] \{",
        read: go_1_body,
    },
    FormatReader {
        opening: "HTTP (?<kind>Request Sent|Response Received):",
        read: go_2_record,
    },
];

/// No HTTP dump has more than this before its body or its status.
const MAX_HEADER_BYTES: usize = 4096;

/// The fields of a newer provider's record. Release 4 had other names for the first two.
static GO_2_FIELD: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?x)
        (?<key> rpc\.method | aws\.operation | rpc\.service | aws\.service | http\.status_code )
        = (?<value> "[^"]*" | [A-Za-z0-9/]+ )"#;
    Regex::new(pattern).expect("the pattern is valid")
});

/// Ends the exchange that is open. A request that got no answer is still worth having.
pub(super) fn end_exchange(state: &mut ReadingState) {
    if let Some(exchange) = state.exchange.take()
        && exchange.operation.is_some()
        && !exchange.is_answered
    {
        let call = SeenCall::new(exchange.operation, exchange.request, PastedAnswer::Unknown);
        state.calls.add(call, exchange.bytes);
    }
}

fn start_exchange(
    state: &mut ReadingState,
    operation: Option<Operation>,
    request: Value,
    bytes: usize,
) {
    end_exchange(state);
    state.exchange = Some(Exchange {
        operation,
        request,
        bytes,
        status: None,
        is_answered: false,
    });
}

/// Notes that a response follows, whose request may have been cut from the paste.
fn expect_response(state: &mut ReadingState, operation: Option<Operation>, status: Option<u16>) {
    let open = state.exchange.as_ref();
    if open.is_none_or(|exchange| exchange.operation != operation) {
        start_exchange(state, operation, Value::Null, 0);
    }
    if let Some(exchange) = &mut state.exchange {
        exchange.status = status;
    }
}

/// Adds the open exchange's call. The exchange stays open, since a retry has another response.
fn answer(state: &mut ReadingState, body: Value, bytes: usize) {
    let Some(exchange) = &mut state.exchange else {
        return;
    };
    exchange.is_answered = true;
    if exchange.operation.is_some() {
        let answer = PastedAnswer::from_body(exchange.status, body);
        let call = SeenCall::new(exchange.operation, exchange.request.clone(), answer);
        state.calls.add(call, exchange.bytes + bytes);
    }
}

/// Returns the text up to the log's next record.
fn record<'a>(hit: &Hit<'a>) -> &'a str {
    let record = hit.after.split(NEW_RECORD).next().unwrap_or_default();
    // A log without times has no marks between its records.
    let openings = [
        "Making request for",
        "Response body:",
        "HTTP Request",
        "HTTP Response",
    ];
    let mut length = 0;
    for line in record.split_inclusive('\n') {
        if length > 0 && openings.iter().any(|opening| line.contains(opening)) {
            break;
        }
        length += line.len();
    }
    &record[..length]
}

/// Reads the body that follows `key` in a record.
fn body_after(record: &str, key: &str) -> Value {
    let (_, rest) = record.split_once(key).unwrap_or_default();
    let (body, _) = literal::parse_quoted(rest);
    if body.is_object() { body } else { Value::Null }
}

fn botocore_request(hit: &Hit, state: &mut ReadingState) -> usize {
    let record = record(hit);
    let is_emr = record.contains("ElasticMapReduce.");
    let operation = if is_emr { hit.operation() } else { None };
    start_exchange(
        state,
        operation,
        body_after(record, "'body':"),
        record.len(),
    );
    hit.line().len().min(record.len())
}

fn botocore_status(hit: &Hit, state: &mut ReadingState) -> usize {
    if let Some(exchange) = &mut state.exchange {
        exchange.status = hit.status();
    }
    0
}

/// Without its request, a body is left to the other readers.
fn botocore_response(hit: &Hit, state: &mut ReadingState) -> usize {
    if state.exchange.is_none() {
        return 0;
    }
    let (body, length) = literal::parse_quoted(hit.after);
    answer(state, body, length);
    length
}

fn emr_operation(hit: &Hit) -> Option<Operation> {
    match hit.group("service") {
        "elasticmapreduce" => hit.operation(),
        _ => None,
    }
}

/// The body is the dump's first line that starts with a brace.
fn go_1_request(hit: &Hit, state: &mut ReadingState) -> usize {
    let mut offset = 0;
    let mut request = Value::Null;
    let mut length = 0;
    for line in head(hit.after, MAX_HEADER_BYTES).split_inclusive('\n') {
        if line.contains("[aws-sdk-go]") || line.contains("Details:") {
            break;
        }
        if line.trim_ascii_start().starts_with('{') {
            (request, length) = literal::parse(&hit.after[offset..]);
            break;
        }
        offset += line.len();
    }
    start_exchange(state, emr_operation(hit), request, length);
    if length == 0 { 0 } else { offset + length }
}

fn go_1_response(hit: &Hit, state: &mut ReadingState) -> usize {
    let dump = head(hit.after, MAX_HEADER_BYTES);
    let (_, after_version) = dump.split_once("HTTP/1.1 ").unwrap_or_default();
    expect_response(
        state,
        emr_operation(hit),
        head(after_version, 3).parse().ok(),
    );
    0
}

/// With no response before it, a body may be any service's. It is left to the other readers.
fn go_1_body(hit: &Hit, state: &mut ReadingState) -> usize {
    if state.exchange.is_none() {
        return 0;
    }
    let (body, length) = literal::parse_members(hit.after);
    answer(state, body, length);
    length
}

fn go_2_record(hit: &Hit, state: &mut ReadingState) -> usize {
    let record = record(hit);
    let mut service = "";
    let mut method = "";
    let mut status = None;
    for field in GO_2_FIELD.captures_iter(record) {
        let value = field.name("value").map_or("", |value| value.as_str());
        match &field["key"] {
            "http.status_code" => status = value.parse().ok(),
            "rpc.service" | "aws.service" => service = value,
            _ => method = value,
        }
    }
    let operation = match method.split_once('/').unwrap_or((service, method)) {
        ("EMR", name) => Operation::named(name),
        _ => None,
    };
    if hit.group("kind") == "RequestSent" {
        let request = body_after(record, "http.request.body=");
        start_exchange(state, operation, request, record.len());
    } else {
        expect_response(state, operation, status);
        answer(
            state,
            body_after(record, "http.response.body="),
            record.len(),
        );
    }
    hit.line()
        .len()
        .min(record.len())
        .max(end_of_fields(record))
}

/// Returns the length of a record's own lines. Those after the first are indented, or hold a body.
fn end_of_fields(record: &str) -> usize {
    let is_field = |line: &&str| line.starts_with([' ', '{']);
    let mut lines = record.split_inclusive('\n');
    let first = lines.next().unwrap_or_default();
    first.len() + lines.take_while(is_field).map(str::len).sum::<usize>()
}
