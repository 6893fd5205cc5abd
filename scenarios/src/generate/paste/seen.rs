//! The calls that a paste shows. Every reader gives its findings in this one form.

use std::hash::{DefaultHasher, Hash, Hasher};

use emr_sim_document::secrets::{mask_secrets, mask_text};
use emr_sim_simulator::{Operation, error_in};
use serde_json::{Value, json};

use crate::generate::unspaced::without_spaces;

/// Past either of these, the calls that matter least are dropped.
const MAX_CALLS: usize = 200;
const MAX_BYTES: usize = 2 << 20;

/// Two errors are the same if their messages start alike for this long. One may be cut short.
const COMPARED_CHARACTERS: usize = 120;

#[derive(Debug, Clone, PartialEq)]
pub(super) struct SeenError {
    pub(super) status: Option<u16>,
    pub(super) code: String,
    pub(super) message: String,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum PastedAnswer {
    Unknown,
    Output(Value),
    Error(SeenError),
    /// The message of a rule by which only a part of a cluster fails, as in a step's log.
    Symptom(String),
}

impl PastedAnswer {
    /// Reads the body of a response.
    pub(super) fn from_body(status: Option<u16>, body: Value) -> Self {
        match error_in(&body) {
            (Some(code), message) => Self::Error(SeenError {
                status,
                code: code.to_owned(),
                message: message.to_owned(),
            }),
            _ if status.is_some_and(|status| status >= 400) => Self::Unknown,
            _ => Self::Output(body),
        }
    }
}

/// One call. Most pastes show only a part of it.
#[derive(Debug, Clone)]
pub(super) struct SeenCall {
    pub(super) operation: Option<Operation>,
    /// This is null if the paste does not show it.
    pub(super) request: Value,
    pub(super) answer: PastedAnswer,
    /// Whether nothing but the lack of a better find suggests that the call was to EMR.
    pub(super) is_doubtful: bool,
    /// CloudTrail's time for the call, by which its records are put in order.
    pub(super) time: Option<String>,
}

impl SeenCall {
    pub(super) fn new(operation: Option<Operation>, request: Value, answer: PastedAnswer) -> Self {
        Self {
            operation,
            request,
            answer,
            is_doubtful: false,
            time: None,
        }
    }

    /// Makes a read of which only the answer is shown.
    pub(super) fn output(operation: Operation, output: Value) -> Self {
        Self::new(Some(operation), Value::Null, PastedAnswer::Output(output))
    }

    /// Makes the DescribeCluster that would have shown this reason.
    pub(super) fn cluster_ended(code: &str, message: &str) -> Self {
        let reason = json!({"Code": code, "Message": message});
        let cluster = json!({"Cluster": {"Status": {"StateChangeReason": reason}}});
        Self::output(Operation::DescribeCluster, cluster)
    }

    /// Makes the DescribeStep that would have shown these details.
    pub(super) fn step_failed(details: Value) -> Self {
        let step = json!({"Step": {"Status": {"State": "FAILED", "FailureDetails": details}}});
        Self::output(Operation::DescribeStep, step)
    }

    /// Returns how much the call matters: a failure most, and then a launch.
    fn importance(&self) -> u8 {
        let has_failed = match &self.answer {
            PastedAnswer::Error(_) => !self.is_doubtful,
            PastedAnswer::Output(output) => {
                let code = &output["Cluster"]["Status"]["StateChangeReason"]["Code"];
                let is_failure = code.as_str().is_some_and(is_failure_code);
                is_failure || output["Step"]["Status"]["State"] == "FAILED"
            }
            PastedAnswer::Symptom(_) => true,
            PastedAnswer::Unknown => false,
        };
        match self.operation {
            _ if has_failed => 3,
            Some(Operation::RunJobFlow) => 2,
            Some(operation) if !operation.is_read() => 1,
            _ => 0,
        }
    }

    /// Returns what a repeat of this call would have in common with it. A write has no repeats.
    fn fingerprint(&self) -> Option<u64> {
        let mut hasher = DefaultHasher::new();
        match &self.answer {
            PastedAnswer::Error(error) => {
                let start: String = error.message.chars().take(COMPARED_CHARACTERS).collect();
                (&error.code, without_spaces(&start).trim_end_matches('.')).hash(&mut hasher);
            }
            _ if self.operation.is_some_and(|operation| !operation.is_read()) => return None,
            PastedAnswer::Symptom(message) => message.hash(&mut hasher),
            PastedAnswer::Unknown => self.request.hash(&mut hasher),
            PastedAnswer::Output(output) => {
                (self.operation.map(Operation::name), &self.request).hash(&mut hasher);
                for part in [&output["Cluster"], &output["Step"]] {
                    let status = &part["Status"];
                    (&part["Id"], &status["State"], &status["StateChangeReason"]).hash(&mut hasher);
                }
            }
        }
        Some(hasher.finish())
    }

    fn mask_secrets(&mut self) {
        mask_secrets(&mut self.request);
        match &mut self.answer {
            PastedAnswer::Output(output) => mask_secrets(output),
            PastedAnswer::Error(SeenError { message, .. }) | PastedAnswer::Symptom(message) => {
                *message = mask_text(message).into_owned();
            }
            PastedAnswer::Unknown => {}
        }
    }
}

/// Returns whether a cluster that ends with this code ends with errors.
pub(super) fn is_failure_code(code: &str) -> bool {
    FAILURE_CODES.contains(&code)
}

pub(super) const FAILURE_CODES: [&str; 6] = [
    "BOOTSTRAP_FAILURE",
    "INSTANCE_FAILURE",
    "INSTANCE_FLEET_TIMEOUT",
    "INTERNAL_ERROR",
    "STEP_FAILURE",
    "VALIDATION_ERROR",
];

/// Everything that a paste shows, without its secrets.
pub(super) struct Seen {
    pub(super) calls: Vec<SeenCall>,
    pub(super) region: Option<String>,
    pub(super) has_dropped_calls: bool,
}

struct KeptCall {
    call: SeenCall,
    fingerprint: Option<u64>,
    importance: u8,
    bytes: usize,
}

/// Gathers calls in bounded memory, and keeps one of each that is repeated.
#[derive(Default)]
pub(super) struct Collector {
    kept: Vec<KeptCall>,
    bytes: usize,
    has_dropped_calls: bool,
    pub(super) region: Option<String>,
}

impl Collector {
    pub(super) fn is_empty(&self) -> bool {
        self.kept.is_empty()
    }

    pub(super) fn has_certain_call(&self) -> bool {
        self.kept.iter().any(|kept| !kept.call.is_doubtful)
    }

    /// `bytes` is the length of the text that the call was read from.
    pub(super) fn add(&mut self, call: SeenCall, bytes: usize) {
        let fingerprint = call.fingerprint();
        let is_same = |kept: &&mut KeptCall| {
            let operations = kept.call.operation.zip(call.operation);
            fingerprint.is_some()
                && kept.fingerprint == fingerprint
                && operations.is_none_or(|(earlier, later)| earlier == later)
        };
        if let Some(kept) = self.kept.iter_mut().find(is_same) {
            merge(&mut kept.call, call);
            kept.importance = kept.call.importance();
            return;
        }
        self.bytes += bytes;
        self.kept.push(KeptCall {
            importance: call.importance(),
            call,
            fingerprint,
            bytes,
        });
        while self.kept.len() > MAX_CALLS || (self.bytes > MAX_BYTES && self.kept.len() > 1) {
            let positions = 0..self.kept.len();
            let least = positions.min_by_key(|&position| self.kept[position].importance);
            self.bytes -= self.kept.remove(least.unwrap_or(0)).bytes;
            self.has_dropped_calls = true;
        }
    }

    pub(super) fn finish(self) -> Seen {
        let mut calls: Vec<SeenCall> = self.kept.into_iter().map(|kept| kept.call).collect();
        if calls.iter().any(|call| !call.is_doubtful) {
            calls.retain(|call| !call.is_doubtful);
        }
        if calls.iter().all(|call| call.time.is_some()) {
            calls.sort_by(|first, second| first.time.cmp(&second.time));
        }
        calls.iter_mut().for_each(SeenCall::mask_secrets);
        Seen {
            calls,
            region: self.region,
            has_dropped_calls: self.has_dropped_calls,
        }
    }
}

/// A repeat can show what the first sight did not, and a later read is the more up to date.
fn merge(kept: &mut SeenCall, repeat: SeenCall) {
    kept.operation = kept.operation.or(repeat.operation);
    kept.is_doubtful &= repeat.is_doubtful;
    if kept.request.is_null() {
        kept.request = repeat.request;
    }
    if matches!(repeat.answer, PastedAnswer::Output(_)) {
        kept.answer = repeat.answer;
    }
}
