use std::fmt;

use emr_sim_document::Span;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Mistake, ensure, is_default};
use crate::Operation;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum FaultKind {
    /// 400 ThrottlingException.
    Throttle,
    /// 500 InternalServerError.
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
    /// Left out, any operation.
    #[serde(default, skip_serializing_if = "is_default")]
    pub operation: Option<String>,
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
}

impl Fault {
    /// A fault that fires once, on the next call of `operation`.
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
        }
    }

    pub fn check(&self) -> Result<(), Mistake> {
        use FaultKind::*;
        let operation = self
            .operation
            .as_deref()
            .map(str::parse::<Operation>)
            .transpose();
        if let Some(operation) = operation.map_err(|message| ("operation".into(), message))? {
            ensure(
                self.suits(operation),
                "fault".into(),
                &format!("`{}` cannot happen to {operation}", self.fault),
            )?;
        }
        ensure(
            self.times != Some(0),
            "times".into(),
            "a fault fires at least once; leave `times` out for no limit",
        )?;
        ensure(
            self.chance.is_none_or(|it| it > 0.0 && it <= 1.0),
            "chance".into(),
            "a chance is above 0, and at most 1",
        )?;
        ensure(
            self.by.is_none() || matches!(self.fault, Delay | StaleRead),
            "by".into(),
            "`by` is for `delay` and `stale-read`",
        )?;
        ensure(
            self.by.is_none_or(|by| by <= Span::seconds(3600)),
            "by".into(),
            "`by` is at most 1h",
        )?;
        let size_fits = self
            .page_size
            .is_none_or(|size| size > 0 && self.fault == ShortPage);
        ensure(
            size_fits,
            "page_size".into(),
            "`page_size` is for `short-page`, and is at least 1",
        )
    }

    fn suits(&self, operation: Operation) -> bool {
        match self.fault {
            FaultKind::StaleRead => operation.is_read(),
            FaultKind::ShortPage => operation.name().starts_with("List"),
            _ => true,
        }
    }

    pub(crate) fn matches(&self, operation: Operation) -> bool {
        self.operation
            .as_ref()
            .is_none_or(|name| name == operation.name())
            && self.suits(operation)
    }
}
