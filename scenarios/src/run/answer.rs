//! What a step got, and what can be wrong with a step.

use std::fmt;

use emr_sim_document::Path;
use emr_sim_report::Comparison;
use emr_sim_simulator::{Rule, error_code, error_in};
use serde_json::{Value, json};

/// How much of a body that is not JSON is kept as its message.
const MAX_TEXT_CHARACTERS: usize = 300;

/// What a step got: a result to look at, or an error.
#[derive(Debug)]
pub(super) struct StepAnswer {
    pub(super) result: Value,
    pub(super) error: Option<CallError>,
}

impl StepAnswer {
    /// Reads an HTTP response of EMR, or of anything that claims to be EMR.
    pub(super) fn decode(
        status: u16,
        body: &[u8],
        error_type_header: Option<&str>,
        rule: Option<String>,
    ) -> Self {
        let result = parse_body(body);
        if status < 400 {
            return result.into();
        }
        let (code, message) = error_in(&result);
        let code = code.or(error_type_header.map(error_code));
        let error = CallError {
            code: code.unwrap_or_default().to_owned(),
            message: message.to_owned(),
            status,
            rule,
            dropped: false,
        };
        Self {
            result,
            error: Some(error),
        }
    }
}

fn parse_body(body: &[u8]) -> Value {
    if body.is_empty() {
        return json!({});
    }
    serde_json::from_slice(body).unwrap_or_else(|_| {
        let text: String = String::from_utf8_lossy(body)
            .chars()
            .take(MAX_TEXT_CHARACTERS)
            .collect();
        json!({"message": text})
    })
}

impl From<Value> for StepAnswer {
    fn from(result: Value) -> Self {
        Self {
            result,
            error: None,
        }
    }
}

impl From<CallError> for StepAnswer {
    fn from(error: CallError) -> Self {
        Self {
            result: Value::Null,
            error: Some(error),
        }
    }
}

/// How a call, the reconciler or a program failed. A step may have wanted that.
#[derive(Debug, Default)]
pub(super) struct CallError {
    pub(super) code: String,
    pub(super) message: String,
    /// The HTTP status, or a program's exit status. It is 0 if there is neither.
    pub(super) status: u16,
    pub(super) rule: Option<String>,
    pub(super) dropped: bool,
}

impl CallError {
    pub(super) fn dropped(message: String) -> Self {
        Self {
            message,
            dropped: true,
            ..Self::default()
        }
    }
}

impl fmt::Display for CallError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.status, self.code.as_str()) {
            (0, "") => {}
            (0, code) => write!(f, "{code}: ")?,
            (status, "") => write!(f, "{status}: ")?,
            (status, code) => write!(f, "{status} {code}: ")?,
        }
        f.write_str(&self.message)?;
        if let Some(rule) = &self.rule {
            write!(f, " [{rule}]")?;
            if let Some(way_out) = Rule::find(rule).and_then(Rule::way_out) {
                write!(f, " ({way_out})")?;
            }
        }
        Ok(())
    }
}

/// Why a step did not hold.
#[derive(Debug)]
pub(super) struct StepFailure {
    pub(super) message: String,
    /// The key of the step that the failure is about.
    pub(super) path: Path,
    pub(super) comparison: Option<Comparison>,
}

impl StepFailure {
    pub(super) fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            path: Path::default(),
            comparison: None,
        }
    }

    pub(super) fn at(mut self, keys: &[&str]) -> Self {
        for key in keys {
            self.path = self.path.join(key);
        }
        self
    }

    pub(super) fn comparing(mut self, expected: impl ToString, actual: impl ToString) -> Self {
        self.comparison = Some(Comparison {
            expected: expected.to_string(),
            actual: actual.to_string(),
        });
        self
    }
}
