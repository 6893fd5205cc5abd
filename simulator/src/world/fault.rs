//! Calls that go wrong.

use std::{fmt, time::Duration};

use emr_sim_document::{Mistake, Span, require};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::is_default;
use crate::{
    id::is_plain_name,
    rules::{self, Refusal, ScriptedError},
    wire::{Operation, is_of_companion},
};

const DEFAULT_DELAY: Span = Span::seconds(1);
/// A stale read hides the writes of this long, unless its fault says otherwise.
pub const DEFAULT_STALENESS: Span = Span::seconds(10);
const MAX_BY: Span = Span::seconds(3600);
const PAGE_SIZE_ADVICE: &str = "`page_size` is for `short-page`, and is at least 1";

/// How a call goes wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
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
    pub fn drops_connection(self) -> bool {
        matches!(self, Self::DropConnection | Self::LoseResponse)
    }

    /// Returns whether it can happen to a call of this operation, which may be the companion's.
    pub fn can_happen_to(self, operation: &str) -> bool {
        let of_emr = Operation::named(operation);
        match self {
            Self::StaleRead => of_emr.is_some_and(Operation::is_read),
            Self::ShortPage => of_emr.is_some() && operation.starts_with("List"),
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
pub struct Fault {
    /// The operation whose calls go wrong: one of EMR's, or of the companion's, as in
    /// `s3:PutObject`. Left out, any of EMR's.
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
    /// Once it has fired, it fires only for this much simulated time.
    #[serde(default, skip_serializing_if = "is_default")]
    pub lasts_for: Option<Span>,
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
    pub fn once(operation: impl ToString, fault: FaultKind) -> Self {
        let operation = Some(operation.to_string());
        Self {
            operation,
            fault,
            after: 0,
            times: Some(1),
            lasts_for: None,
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
        self.parse().map(drop)
    }

    pub(crate) fn parse(&self) -> Result<ParsedFault, Mistake> {
        if let Some(operation) = &self.operation {
            self.check_operation(operation)?;
        }
        let advice = "a fault fires at least once; leave `times` out for no limit";
        require(self.times != Some(0), "times", advice)?;
        let is_chance = self
            .chance
            .is_none_or(|chance| chance > 0.0 && chance <= 1.0);
        require(is_chance, "chance", "a chance is above 0, and at most 1")?;
        require(
            self.by <= Some(MAX_BY),
            "by",
            &format!("`by` is at most {MAX_BY}"),
        )?;

        let mut left = self.clone();
        let effect = left.take_effect()?;
        require(
            left.by.is_none(),
            "by",
            "`by` is for `delay` and `stale-read`",
        )?;
        require(left.page_size.is_none(), "page_size", PAGE_SIZE_ADVICE)?;
        require(
            left.caller.is_none(),
            "caller",
            "`caller` is for `access-denied`",
        )?;
        require(left.status.is_none(), "status", "`status` is for `error`")?;
        require(left.code.is_none(), "code", "`code` is for `error`")?;
        require(
            left.message.is_none(),
            "message",
            "`message` is for `error`",
        )?;
        Ok(ParsedFault {
            written: self.clone(),
            effect,
        })
    }

    fn check_operation(&self, operation: &str) -> Result<(), Mistake> {
        check_operation_name(operation).map_err(|why| Mistake::new("operation", why))?;
        if !self.fault.can_happen_to(operation) {
            let message = format!("`{}` cannot happen to {operation}", self.fault);
            return Err(Mistake::new("fault", message));
        }
        if is_of_companion(operation) {
            let advice = "a call to the companion is about no cluster";
            require(self.cluster.is_none(), "cluster", advice)?;
            require(self.tag.is_none(), "tag", advice)?;
        }
        Ok(())
    }

    /// Takes out the keys that this kind of fault uses.
    fn take_effect(&mut self) -> Result<FaultEffect, Mistake> {
        Ok(match self.fault {
            FaultKind::Throttle => FaultEffect::Refuse(rules::THROTTLED.refusal()),
            FaultKind::InternalError => FaultEffect::Refuse(rules::INTERNAL_ERROR.refusal()),
            FaultKind::Unavailable => FaultEffect::Refuse(rules::SERVICE_UNAVAILABLE.refusal()),
            FaultKind::Error => FaultEffect::Refuse(self.take_refusal()?),
            FaultKind::AccessDenied => FaultEffect::Deny(self.caller.take()),
            FaultKind::Delay => FaultEffect::Delay(self.by.take().unwrap_or(DEFAULT_DELAY).0),
            FaultKind::DropConnection => FaultEffect::DropConnection,
            FaultKind::LoseResponse => FaultEffect::LoseResponse,
            FaultKind::StaleRead => {
                FaultEffect::StaleRead(self.by.take().unwrap_or(DEFAULT_STALENESS).0)
            }
            FaultKind::ShortPage => {
                let size = self.page_size.take().unwrap_or(1);
                require(size > 0, "page_size", PAGE_SIZE_ADVICE)?;
                FaultEffect::ShortPage(size as usize)
            }
        })
    }

    fn take_refusal(&mut self) -> Result<Refusal, Mistake> {
        let code = self.code.take().unwrap_or_default();
        let advice = "`error` needs a `code`, such as ValidationException";
        require(!code.is_empty(), "fault", advice)?;
        let status = self.status.take().unwrap_or(400);
        let advice = "the status of an error is from 400 to 599";
        require((400..600).contains(&status), "status", advice)?;
        let message = self.message.take().unwrap_or_default();
        Ok(Refusal {
            scripted: Some(Box::new(ScriptedError { status, code })),
            ..rules::SCRIPTED_ERROR.refusal_with([&message])
        })
    }
}

/// A fault that has passed its checks.
#[derive(Clone)]
pub(crate) struct ParsedFault {
    pub(crate) written: Fault,
    pub(crate) effect: FaultEffect,
}

/// What a fault does to a call. [`FaultKind`] describes each.
#[derive(Clone)]
pub(crate) enum FaultEffect {
    Refuse(Refusal),
    /// The message names this caller, or else the account's own.
    Deny(Option<String>),
    Delay(Duration),
    DropConnection,
    LoseResponse,
    /// The read does not show a write that is at most this old.
    StaleRead(Duration),
    ShortPage(usize),
}

impl ParsedFault {
    pub(crate) fn matches(&self, operation: &str) -> bool {
        match &self.written.operation {
            Some(named) => named == operation,
            None => !is_of_companion(operation) && self.written.fault.can_happen_to(operation),
        }
    }
}

/// Refuses a name that is no operation of EMR's, and is not in the form of the companion's.
pub fn check_operation_name(name: &str) -> Result<(), String> {
    let Some((service, operation)) = name.split_once(':') else {
        return name.parse::<Operation>().map(drop);
    };
    let is_word = operation
        .chars()
        .all(|letter| letter.is_ascii_alphanumeric());
    if service == "elasticmapreduce" {
        Err(format!(
            "write an operation of EMR's by itself, as `{operation}`"
        ))
    } else if is_plain_name(service) && is_word && !operation.is_empty() {
        Ok(())
    } else {
        Err("an operation of the companion's is written like `s3:PutObject`".to_owned())
    }
}
