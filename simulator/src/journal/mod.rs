//! The journal: every call, every change of state and every outside event, in order.

mod log;
mod redact;

pub(crate) use log::{CallRecord, Log, Record, Stored, Transition};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{AccountId, Event, FaultKind, Operation, Time, World, world::is_default};

/// What happened in a run. It holds no key, token or password.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Journal {
    /// The version of this format.
    pub format: u32,
    /// The scenario or program that ran.
    #[serde(default, skip_serializing_if = "is_default")]
    pub name: Option<String>,
    pub seed: u64,
    /// As `--clock` takes it.
    pub clock: String,
    pub start: Time,
    /// The latest time that the account or any cluster has reached.
    pub end: Time,
    /// The world that accounts start with.
    #[serde(default)]
    pub world: World,
    /// How many of the oldest entries are gone, because the journal was full.
    pub dropped: u64,
    pub entries: Vec<Entry>,
    /// The launches and steps that will fail if nobody does anything more.
    #[serde(default, skip_serializing_if = "is_default")]
    pub foreseen: Vec<Change>,
}

impl Journal {
    pub const FORMAT: u32 = 1;

    /// The calls, each with its entry.
    pub fn calls(&self) -> impl DoubleEndedIterator<Item = (&Entry, &Call)> {
        self.entries.iter().filter_map(|entry| {
            if let What::Call(call) = &entry.what {
                Some((entry, call))
            } else {
                None
            }
        })
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Entry {
    /// Counts from 0 in each account.
    pub seq: u64,
    /// The cluster's time, if it is about one.
    pub time: Time,
    pub account: AccountId,
    #[serde(default, skip_serializing_if = "is_default")]
    pub region: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub cluster: Option<String>,
    #[serde(flatten)]
    pub what: What,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
#[non_exhaustive]
pub enum What {
    Call(Call),
    Change(Change),
    Event(Box<Event>),
    World(Box<World>),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Call {
    pub operation: String,
    /// Null if the body was not JSON.
    pub request: Value,
    /// 0 if the connection dropped before the call took effect.
    pub status: u16,
    /// What the simulator answered, even if the client never got it.
    pub response: Value,
    /// The id of the rule behind a refusal.
    #[serde(default, skip_serializing_if = "is_default")]
    pub rule: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub fault: Option<FaultKind>,
    /// Whether a stock waiter made it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub waiter: bool,
}

impl Call {
    /// Whether it took effect.
    pub fn succeeded(&self) -> bool {
        self.status == 200
    }

    /// Whether the client got the answer.
    pub fn was_answered(&self) -> bool {
        !matches!(
            self.fault,
            Some(FaultKind::DropConnection | FaultKind::LoseResponse)
        )
    }

    pub fn is_write(&self) -> bool {
        Operation::named(&self.operation).is_some_and(|operation| !operation.is_read())
    }

    /// The code and the message of an error.
    pub fn error(&self) -> Option<(&str, &str)> {
        let message = self.response["Message"]
            .as_str()
            .or(self.response["message"].as_str());
        Some((
            self.response["__type"].as_str()?,
            message.unwrap_or_default(),
        ))
    }
}

/// A resource was made, or moved to another state.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Change {
    /// `cluster`, `group`, `fleet`, `instance`, `step`, `policy`, `session` or `notebook`.
    pub resource: String,
    pub id: String,
    /// Given when it is made.
    #[serde(default, skip_serializing_if = "is_default")]
    pub name: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub from: Option<String>,
    pub to: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub reason: Option<String>,
    /// The id of the rule behind a failure.
    #[serde(default, skip_serializing_if = "is_default")]
    pub rule: Option<String>,
}
