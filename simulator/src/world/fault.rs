//! Calls that go wrong.

use std::{fmt, time::Duration};

use emr_sim_document::Span;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    check::{Mistake, mistake},
    is_default,
};
use crate::{
    rules::{self, Refusal, ScriptedError},
    wire::Operation,
};

const DEFAULT_DELAY: Span = Span::seconds(1);
const DEFAULT_STALENESS: Span = Span::seconds(10);
const MAX_BY: Span = Span::seconds(3600);

/// How a call goes wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum FaultKind {
    /// 400 ThrottlingException.
    Throttle,
    /// 500 InternalFailure.
    #[serde(alias = "500")]
    InternalError,
    /// 503.
    #[serde(alias = "503")]
    Unavailable,
    /// The answer comes late, by `by`.
    Delay,
    /// The connection drops before the call takes effect.
    DropConnection,
    /// The call takes effect, and then the connection drops.
    LoseResponse,
    /// A read does not show the last write to a cluster, if that was at most `by` ago.
    StaleRead,
    /// A list gives pages of `page_size`.
    ShortPage,
    /// Any error: `status`, `code` and `message`.
    Error,
    /// 400 AccessDeniedException, in AWS's words.
    AccessDenied,
}

impl FaultKind {
    /// Returns whether the client gets no answer at all.
    pub(crate) fn drops_connection(self) -> bool {
        matches!(self, Self::DropConnection | Self::LoseResponse)
    }

    fn can_happen_to(self, operation: Operation) -> bool {
        match self {
            Self::StaleRead => operation.is_read(),
            Self::ShortPage => operation.name().starts_with("List"),
            _ => true,
        }
    }
}

impl fmt::Display for FaultKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

/// Calls that go wrong.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Fault {
    /// The operation whose calls go wrong. Left out, any operation.
    #[serde(default, skip_serializing_if = "is_default")]
    pub operation: Option<String>,
    /// What goes wrong.
    pub fault: FaultKind,
    /// How many matching calls pass first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub after: u32,
    /// How often it fires. Left out, without end.
    #[serde(default, skip_serializing_if = "is_default")]
    pub times: Option<u32>,
    /// The chance, from 0 to 1, that it fires on a matching call. The seed decides.
    #[serde(default, skip_serializing_if = "is_default")]
    pub chance: Option<f64>,
    /// For `delay` (1s unless given, at most 1h) and `stale-read` (10s).
    #[serde(default, skip_serializing_if = "is_default")]
    pub by: Option<Span>,
    /// For `short-page`. 1 unless given.
    #[serde(default, skip_serializing_if = "is_default")]
    pub page_size: Option<u32>,
    /// For `error`: the HTTP status. 400 unless given.
    #[serde(default, skip_serializing_if = "is_default")]
    pub status: Option<u16>,
    /// For `error`: its code, such as `ValidationException`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub code: Option<String>,
    /// For `error`: its message.
    #[serde(default, skip_serializing_if = "is_default")]
    pub message: Option<String>,
    /// For `access-denied`: the ARN that the message gives for the caller.
    #[serde(default, skip_serializing_if = "is_default")]
    pub caller: Option<String>,
    /// Only calls about the cluster with this id or name match.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cluster: Option<String>,
    /// Only calls about a cluster with this tag match: `key`, or `key=value`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tag: Option<String>,
}

impl Fault {
    /// Makes a fault that fires once, on the next call of `operation`.
    pub fn once(operation: Operation, fault: FaultKind) -> Self {
        let operation = Some(operation.name().to_owned());
        Self {
            operation,
            fault,
            after: 0,
            times: Some(1),
            chance: None,
            by: None,
            page_size: None,
            status: None,
            code: None,
            message: None,
            caller: None,
            cluster: None,
            tag: None,
        }
    }

    /// Finds the first key whose value cannot work, or that this kind of fault does not take.
    pub fn check(&self) -> Result<(), Mistake> {
        if let Some(name) = &self.operation {
            match name.parse() {
                Err(message) => return mistake("operation", message),
                Ok(operation) if !self.fault.can_happen_to(operation) => {
                    let message = format!("`{}` cannot happen to {operation}", self.fault);
                    return mistake("fault", message);
                }
                Ok(_) => {}
            }
        }
        if self.times == Some(0) {
            return mistake(
                "times",
                "a fault fires at least once; leave `times` out for no limit",
            );
        }
        if self
            .chance
            .is_some_and(|chance| !(chance > 0.0 && chance <= 1.0))
        {
            return mistake("chance", "a chance is above 0, and at most 1");
        }
        if let Some(by) = self.by {
            if !matches!(self.fault, FaultKind::Delay | FaultKind::StaleRead) {
                return mistake("by", "`by` is for `delay` and `stale-read`");
            }
            if by > MAX_BY {
                return mistake("by", format!("`by` is at most {MAX_BY}"));
            }
        }
        if let Some(size) = self.page_size
            && (size == 0 || self.fault != FaultKind::ShortPage)
        {
            return mistake(
                "page_size",
                "`page_size` is for `short-page`, and is at least 1",
            );
        }
        if self.caller.is_some() && self.fault != FaultKind::AccessDenied {
            return mistake("caller", "`caller` is for `access-denied`");
        }
        self.check_error_keys()
    }

    fn check_error_keys(&self) -> Result<(), Mistake> {
        if self.fault != FaultKind::Error {
            let keys = [
                ("status", self.status.is_some()),
                ("code", self.code.is_some()),
                ("message", self.message.is_some()),
            ];
            return match keys.into_iter().find(|(_, is_given)| *is_given) {
                Some((key, _)) => mistake(key, format!("`{key}` is for `error`")),
                None => Ok(()),
            };
        }
        if self.code.as_deref().is_none_or(str::is_empty) {
            return mistake(
                "fault",
                "`error` needs a `code`, such as ValidationException",
            );
        }
        if self
            .status
            .is_some_and(|status| !(400..600).contains(&status))
        {
            return mistake("status", "the status of an error is from 400 to 599");
        }
        Ok(())
    }

    /// Returns the refusal of an `error` fault.
    pub(crate) fn scripted_refusal(&self) -> Refusal {
        let message = self.message.as_deref().unwrap_or_default();
        let error = ScriptedError {
            status: self.status.unwrap_or(400),
            code: self.code.clone().unwrap_or_default(),
        };
        Refusal {
            scripted: Some(Box::new(error)),
            ..rules::SCRIPTED_ERROR.refuse_with([&message])
        }
    }

    pub(crate) fn matches(&self, operation: Operation) -> bool {
        let names_it = self
            .operation
            .as_ref()
            .is_none_or(|name| name == operation.name());
        names_it && self.fault.can_happen_to(operation)
    }

    /// Returns how long the fault holds an answer back.
    pub(crate) fn delay(&self) -> Duration {
        match self.fault {
            FaultKind::Delay => self.by.unwrap_or(DEFAULT_DELAY).0,
            _ => Duration::ZERO,
        }
    }

    /// Returns the age of the oldest write that a `stale-read` fault can hide.
    pub(crate) fn staleness(&self) -> Duration {
        self.by.unwrap_or(DEFAULT_STALENESS).0
    }

    /// Returns the size of the pages that a `short-page` fault gives.
    pub(crate) fn short_page_size(&self) -> usize {
        self.page_size.unwrap_or(1) as usize
    }
}
