//! The JSON error with which the server refuses something that is not a call to EMR.

use axum::{
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use emr_sim_document::Mistake;
use serde_json::json;

pub(super) const JSON: &str = "application/json";

pub(super) struct Problem {
    status: StatusCode,
    message: String,
    /// The line of the request's body that holds the mistake.
    line: Option<usize>,
}

impl Problem {
    pub(super) fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self {
            status,
            message: message.into(),
            line: None,
        }
    }

    pub(super) fn bad_request(message: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message.to_string())
    }
}

impl From<emr_sim_document::Error> for Problem {
    fn from(error: emr_sim_document::Error) -> Self {
        Self {
            status: StatusCode::BAD_REQUEST,
            message: error.message().to_owned(),
            line: error.line(),
        }
    }
}

impl From<Mistake> for Problem {
    fn from(mistake: Mistake) -> Self {
        Self::bad_request(mistake)
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let mut body = json!({"error": self.message});
        if let Some(line) = self.line {
            body["line"] = line.into();
        }
        (self.status, typed_response(JSON, body.to_string())).into_response()
    }
}

/// Makes a response whose content type a browser may not second-guess.
pub(super) fn typed_response(content_type: &'static str, body: String) -> Response {
    let headers = [
        (header::CONTENT_TYPE, content_type),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    (headers, body).into_response()
}
