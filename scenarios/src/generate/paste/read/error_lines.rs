//! The line in which a client reports a refusal, a cluster that failed, or a step that failed.

use std::sync::LazyLock;

use emr_sim_simulator::{Operation, Rule};
use regex::Regex;
use serde_json::{Value, json};

use super::{
    bare::MIN_DISTINCT_LENGTH,
    message::{self, Message},
    reader::{FormatReader, Hit, ReadingState, head, tail},
};
use crate::generate::{
    paste::seen::{PastedAnswer, SeenCall, SeenError},
    rule_search,
    unspaced::without_spaces,
};

pub(super) const READERS: &[FormatReader] = &[
    FormatReader {
        opening: r"
            (?: An error occurred | A (?:client|server) error ) \( (?<code>[A-Za-z0-9.]+) \)
            (?:occurred)? when calling the (?<operation>[A-Za-z0-9]+?) operation
            (?: \(reached max retries: [0-9]+\) )? :",
        read: botocore,
    },
    FormatReader {
        opening: r"
            operation error (?<service>[A-Za-z0-9]+): (?<operation>[A-Za-z0-9]+),
            [a-z0-9,]{0,80}? https response error StatusCode: (?<status>[0-9]+),
            RequestID: [^,]{0,60}, (?:api error)? (?<code>[A-Za-z.]+):",
        read: go_2,
    },
    FormatReader {
        opening: "EMR::Errors:: (?<code> [A-Za-z]+? (?:Exception|Error|Failure) ) [:(]?",
        read: code_and_message,
    },
    FormatReader {
        opening: "
            (?<code> (?: Validation | InvalidRequest | Throttling | AccessDenied | InternalServer
                       | UnknownOperation | Serialization | ExpiredToken | UnrecognizedClient
                       | InvalidSignature | AmazonElasticMapReduce | Emr ) Exception
                   | InternalServerError | InternalFailure ) :",
        read: code_and_message,
    },
    FormatReader {
        opening: r"\(Service: (?:AmazonElasticMapReduce|Emr) [;,] Status Code:",
        read: java_trailer,
    },
    FormatReader {
        opening: r#"
            (?<code> BOOTSTRAP_FAILURE | INSTANCE_FAILURE | INSTANCE_FLEET_TIMEOUT | INTERNAL_ERROR
                   | STEP_FAILURE | VALIDATION_ERROR )
            (?: : | with message | [\\"',]* [Mm]essage [\\"']* [:=] [\\"']* )"#,
        read: cluster_failure,
    },
    FormatReader {
        opening: "
            Waiter StepComplete failed: .{0,160}? FAILED | Cluster ready after last step failed
            | (?<airflow> EMR job failed for reason )",
        read: step_failure,
    },
];

/// An error's context is this much of the text before it.
const CONTEXT_BYTES: usize = 400;

/// The codes of other services whose operations have the same names as EMR's.
const OTHER_SERVICES_CODES: [&str; 3] = ["NotFound", "InvalidParameter", "ClientException"];

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

static JAVA_TRAILER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x) ^\(Service: (?<service>[A-Za-z0-9]+) [;,] StatusCode: (?<status>[0-9]+)
          (;ErrorCode: (?<code>[A-Za-z]+))?",
    )
});

static CODE_AFTER_MESSAGE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^\([^()]*ErrorCode:([A-Za-z]+)"));

static EMR: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i-u)(\b|_)emr|elastic ?map ?reduce|job ?flow"));

static OTHER_SERVICE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?xi-u) emr[\ _-]?(serverless|containers) | \baws_([a-df-z]|e[a-ln-z0-9])
          | perform:\ [a-z0-9-]+:",
    )
});

static NAMED_OPERATION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"elasticmapreduce[/:]([A-Z][A-Za-z]+)"));

static DENIAL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"User:\s+\S+\s+is\s+not\s+authorized\s+to\s+perform:\s+elasticmapreduce:")
});

/// What stands just before a message in the output of Java, CloudFormation and Step Functions.
static BEFORE_MESSAGE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?sx) .* ( Exception:\  | Error:\  | (Cause|[Mm]essage)\\?"?:\ ?\\?"? | Reason"?:\ ?"?
                    | \t | \|\  | _FAILED\ +(AWS::[^\ ]+\ +[^\ ]+\ +)? | \n\n | \x0c | ```\n )"#,
    )
});

/// Returns the error's text before its message, from the start of the line.
fn lead(hit: &Hit) -> String {
    let line = tail(hit.before, CONTEXT_BYTES).rsplit('\n').next();
    format!("{}{}", line.unwrap_or_default(), hit.opening)
}

fn error(hit: &Hit, message: &Message) -> SeenError {
    SeenError {
        status: hit.status(),
        code: hit.group("code").to_owned(),
        message: message.text.clone(),
    }
}

fn add_refusal(operation: Option<Operation>, error: SeenError, state: &mut ReadingState) {
    let bytes = error.message.len();
    state.calls.add(
        SeenCall::new(operation, Value::Null, PastedAnswer::Error(error)),
        bytes,
    );
}

fn botocore(hit: &Hit, state: &mut ReadingState) -> usize {
    let message = message::read(&lead(hit), hit.after);
    let code = hit.group("code");
    let is_launch = hit.operation() == Some(Operation::RunJobFlow);
    let denies_other_service =
        message.text.contains("perform: ") && !EMR.is_match(&message.text) && !is_launch;
    let has_other_code = OTHER_SERVICES_CODES.iter().any(|part| code.contains(part));
    if hit.operation().is_some() && !denies_other_service && !has_other_code {
        add_refusal(hit.operation(), error(hit, &message), state);
    } else {
        state.has_other_services_error = true;
    }
    message.length
}

fn go_2(hit: &Hit, state: &mut ReadingState) -> usize {
    let message = message::read(&lead(hit), hit.after);
    if hit.group("service") == "EMR" {
        add_refusal(hit.operation(), error(hit, &message), state);
    } else {
        state.has_other_services_error = true;
    }
    message.length
}

/// Go's first SDK, Java, JavaScript and Ruby all print `CODE: MESSAGE`.
fn code_and_message(hit: &Hit, state: &mut ReadingState) -> usize {
    let message = message::read(&lead(hit), hit.after);
    let mut error = error(hit, &message);
    let following = without_spaces(head(&hit.after[message.length..], CONTEXT_BYTES));
    let Some(trailer) = JAVA_TRAILER.captures(&following) else {
        if let Some(code) = CODE_AFTER_MESSAGE.captures(&following) {
            error.code = code[1].to_owned();
        }
        add_unless_another_service(with_emr_code(error), hit, state);
        return message.length;
    };
    error.status = trailer["status"].parse().ok();
    if let Some(code) = trailer.name("code") {
        error.code = code.as_str().to_owned();
    }
    if matches!(
        &trailer["service"],
        "AmazonElasticMapReduce" | "Emr" | "AWSEditors"
    ) {
        add_refusal(operation_in(&error.message), with_emr_code(error), state);
    } else {
        state.has_other_services_error = true;
    }
    // The trailer's own reader must not find it again.
    message.length
        + hit.after[message.length..]
            .find('(')
            .map_or(0, |bracket| bracket + 1)
}

/// Java has one class for the errors that the API's model does not name. People also put an error's
/// code where its message would be.
fn with_emr_code(mut error: SeenError) -> SeenError {
    if !matches!(
        error.code.as_str(),
        "" | "AmazonElasticMapReduceException" | "EmrException"
    ) {
        return error;
    }
    let rules_with_code = Rule::all().filter(|rule| rule.code() == Some(&error.message));
    match Vec::from_iter(rules_with_code)[..] {
        [] => {
            let known = rule_search::matching(&error.message).into_iter().next();
            let code = known.and_then(|found| found.rule.code());
            error.code = code.unwrap_or("ValidationException").to_owned();
        }
        [only] => error.code = std::mem::replace(&mut error.message, only.message().to_owned()),
        _ => error.code.clone_from(&error.message),
    }
    error
}

fn operation_in(text: &str) -> Option<Operation> {
    Operation::named(&NAMED_OPERATION.captures_iter(text).last()?[1])
}

/// Adds an error that does not say which service it is from, by what the words around it suggest.
pub(super) fn add_unless_another_service(error: SeenError, hit: &Hit, state: &mut ReadingState) {
    let mut earlier_lines = tail(hit.before, CONTEXT_BYTES).rsplit('\n');
    let line = earlier_lines.next().unwrap_or_default();
    // The error's opening words may have been wrapped onto the line before.
    let line_before = earlier_lines.next().unwrap_or_default();
    let own_words = format!("{line}{} {}", hit.opening, error.message);
    let denies_emr = error.message.contains("perform: elasticmapreduce:");
    if OTHER_SERVICE.is_match(&own_words) && !denies_emr && !line.contains("aws_emr_") {
        state.has_other_services_error = true;
        return;
    }
    let is_emrs_message = rule_search::matching(&error.message)
        .iter()
        .any(|found| found.fixed_length >= MIN_DISTINCT_LENGTH);
    let is_certain = is_emrs_message || EMR.is_match(&own_words) || EMR.is_match(line_before);
    let could_be_emrs =
        is_certain || !line.contains(char::is_alphabetic) || line.trim() == "Error:";
    let has_hint_nearby = EMR.is_match(hit.before)
        || EMR.is_match(head(hit.after, CONTEXT_BYTES))
        || tail(hit.before, CONTEXT_BYTES).contains("cluster");
    if !could_be_emrs && !has_hint_nearby {
        state.has_other_services_error = true;
        return;
    }
    let bytes = error.message.len();
    let mut call = SeenCall::new(
        operation_in(&own_words),
        Value::Null,
        PastedAnswer::Error(error),
    );
    call.is_doubtful = !is_certain;
    state.calls.add(call, bytes);
}

/// Reads a message that has nothing before it, and only Java's trailer after it.
fn java_trailer(hit: &Hit, state: &mut ReadingState) -> usize {
    let before = tail(hit.before, 4 * CONTEXT_BYTES);
    let start = BEFORE_MESSAGE.find(before).map_or(0, |found| found.end());
    let lines: Vec<&str> = before[start..].lines().map(str::trim).collect();
    let text = lines.join(" ");
    let known = rule_search::within(&text).into_iter().find(|found| {
        !found.rule.message().starts_with("{}")
            && without_spaces(&text).ends_with(&without_spaces(&found.message()))
    });
    let trailer = without_spaces(&format!(
        "{}{}",
        hit.opening,
        head(hit.after, CONTEXT_BYTES)
    ));
    let Some(trailer) = JAVA_TRAILER.captures(&trailer) else {
        return 0;
    };
    let error = SeenError {
        status: trailer["status"].parse().ok(),
        code: trailer
            .name("code")
            .map_or("", |code| code.as_str())
            .to_owned(),
        message: known.map_or_else(
            || message::tidy(text.trim_start_matches(['`', '"'])),
            |found| found.message(),
        ),
    };
    add_refusal(operation_in(&error.message), with_emr_code(error), state);
    0
}

fn cluster_failure(hit: &Hit, state: &mut ReadingState) -> usize {
    let message = message::read(&lead(hit), hit.after);
    let has_known_message = !rule_search::matching(&message.text).is_empty();
    let names_emr = EMR.is_match(hit.before) || EMR.is_match(head(hit.after, CONTEXT_BYTES));
    let follows_terminated_state = tail(hit.before, CONTEXT_BYTES).contains("TERMINAT");
    let has_message_key = hit.opening.contains("essage");
    let is_emrs = has_known_message || names_emr || follows_terminated_state || has_message_key;
    if is_emrs && message.text != "Instance was terminated." {
        let call = SeenCall::cluster_ended(hit.group("code"), &message.text);
        state.calls.add(call, message.length);
    }
    message.length
}

/// Airflow prints "for reason R with message M and log file F". The others give no details.
fn step_failure(hit: &Hit, state: &mut ReadingState) -> usize {
    if hit.group("airflow").is_empty() {
        state.calls.add(SeenCall::step_failed(Value::Null), 0);
        return 0;
    }
    let line = head(hit.line(), 4 * CONTEXT_BYTES);
    let (rest, log_file) = line.split_once(" and log file ").unwrap_or((line, ""));
    let (reason, message) = rest.split_once(" with message ").unwrap_or((rest, ""));
    let mut details = json!({"Reason": reason.trim()});
    for (key, text) in [("Message", message.trim()), ("LogFile", log_file.trim())] {
        if !matches!(text, "" | "None") {
            details[key] = text.into();
        }
    }
    state.calls.add(SeenCall::step_failed(details), line.len());
    line.len()
}

/// IAM's words for a denial name the service and the operation, so they need no code around them.
pub(super) fn read_bare_denial(text: &str, state: &mut ReadingState) {
    let Some(found) = DENIAL.find(text) else {
        return;
    };
    let (before, denial) = text.split_at(found.start());
    let lead = tail(before, CONTEXT_BYTES).rsplit('\n').next();
    let error = SeenError {
        status: None,
        code: "AccessDeniedException".to_owned(),
        message: message::read(lead.unwrap_or_default(), denial).text,
    };
    if let Some(operation) = operation_in(&error.message) {
        add_refusal(Some(operation), error, state);
    }
}
