//! A rule that has applied, with its message filled in.

use serde::Serialize;

use super::rule::{Effect, Rule};

/// The reason why a call is refused.
#[derive(Debug, Clone)]
pub(crate) struct Refusal {
    pub(crate) rule: &'static Rule,
    pub(crate) message: String,
    /// What an `error` fault puts in place of the rule's own status and code.
    pub(crate) scripted: Option<Box<ScriptedError>>,
    /// The cause, where AWS's message does not name it.
    pub(crate) why: Option<Box<str>>,
}

#[derive(Debug, Clone)]
pub(crate) struct ScriptedError {
    pub(crate) status: u16,
    pub(crate) code: String,
}

#[derive(Serialize)]
struct ErrorBody<'a> {
    #[serde(rename = "__type")]
    error_type: &'a str,
    #[serde(rename = "ErrorCode", skip_serializing_if = "Option::is_none")]
    error_code: Option<&'a str>,
    #[serde(flatten)]
    message: Option<MessageMember>,
}

/// Some of EMR's errors spell this member with a capital, and some do not.
#[derive(Serialize)]
enum MessageMember {
    #[serde(rename = "Message")]
    Capitalised(String),
    #[serde(rename = "message")]
    LowerCase(String),
}

impl Refusal {
    #[must_use]
    pub(crate) fn because(mut self, why: String) -> Self {
        self.why = Some(why.into());
        self
    }

    pub(crate) fn http_status(&self) -> u16 {
        match &self.scripted {
            Some(error) => error.status,
            None => self.rule.http_status(),
        }
    }

    /// Returns the error's JSON, as EMR sends it.
    pub(crate) fn body(&self, request_id: &str) -> Vec<u8> {
        let error_type = match &self.scripted {
            Some(error) => &error.code,
            None => self.rule.error_type(),
        };
        let error_code = match self.rule.effect {
            Effect::InvalidRequestWithCode(code) => Some(code),
            _ => None,
        };
        let text = self.full_message(request_id);
        let message = match error_type {
            _ if text.is_empty() => None,
            "InvalidRequestException" | "SerializationException" | "AccessDeniedException" => {
                Some(MessageMember::Capitalised(text))
            }
            _ => Some(MessageMember::LowerCase(text)),
        };
        serde_json::to_vec(&ErrorBody {
            error_type,
            error_code,
            message,
        })
        .unwrap_or_default()
    }

    fn full_message(&self, request_id: &str) -> String {
        let Effect::RelayedFrom(service) = self.rule.effect else {
            return self.message.clone();
        };
        let message = &self.message;
        let error_type = self.rule.error_type();
        format!(
            "{message} (Service: {service}; Status Code: 400; Error Code: {error_type}; \
             Request ID: {request_id}; Proxy: null)"
        )
    }
}

/// The reason why a cluster, or a part of one, fails after its call was accepted.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Failure {
    pub(crate) rule: &'static Rule,
    pub(crate) message: String,
    /// The keys and values of `ErrorData`. They show only if the rule has a code for
    /// `ErrorDetails`.
    pub(crate) data: Vec<(&'static str, String)>,
    /// The cause, where AWS's message does not name it.
    pub(crate) why: Option<Box<str>>,
}

impl Failure {
    pub(crate) fn new(rule: &'static Rule, message: String) -> Self {
        Self {
            rule,
            message,
            data: Vec::new(),
            why: None,
        }
    }

    #[must_use]
    pub(crate) fn because(mut self, why: String) -> Self {
        self.why = Some(why.into());
        self
    }

    #[must_use]
    pub(crate) fn with_data(mut self, key: &'static str, value: impl ToString) -> Self {
        self.data.push((key, value.to_string()));
        self
    }
}
