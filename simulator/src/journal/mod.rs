//! The journal: every call, every change of state and every outside event, in order.

mod event_entry;
mod log;
mod recording;
mod stored;
mod upgrade;

use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};
use serde_json::Value;

pub use self::{
    log::JournalReader,
    recording::{ClusterOverview, Recording, SentEvent},
    stored::{StoredEntry, masked_body, masked_request},
};
pub(crate) use self::{
    log::Log,
    stored::{CallRecord, Header, Record},
};
pub use crate::cluster::timers::{NodeCount, Resize};
use crate::{
    id::AccountId,
    time::Time,
    wire::{Operation, untyped::error_in},
    world::{Event, FaultKind, World, facts::Fact, is_default},
};

/// What happened in a run. It holds no header, and the usual forms of secret are masked.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Journal {
    /// The version of this format.
    pub format: u32,
    /// The scenario or program that ran.
    #[serde(default, skip_serializing_if = "is_default")]
    pub name: Option<String>,
    /// The seed that decided every id and every chance.
    pub seed: u64,
    /// The clock, as `--clock` takes it.
    pub clock: String,
    /// The simulated time at the start.
    pub start: Time,
    /// The latest time that the account or any cluster has reached.
    pub end: Time,
    /// The world that the first account started with.
    #[serde(default)]
    pub world: World,
    /// When that world was set. An older journal may not say.
    #[serde(default, skip_serializing_if = "is_default")]
    pub world_since: Option<Time>,
    /// How many of the oldest entries are gone, because the journal was full.
    pub dropped: u64,
    /// The entries, oldest first.
    pub entries: Vec<Entry>,
    /// The launches and steps that will fail if nobody does anything more.
    #[serde(default, skip_serializing_if = "is_default")]
    pub foreseen: Vec<Change>,
    /// The state of each cluster that nothing will end, by id. An older journal may not say.
    #[serde(default, skip_serializing_if = "is_default")]
    pub endless: Option<BTreeMap<String, String>>,
    /// The ids of the steps whose end cannot be foreseen, because a step has yet to really run.
    #[serde(default, skip_serializing_if = "is_default")]
    pub undecided: Vec<String>,
}

impl Journal {
    /// The version of the format that this release writes.
    pub const FORMAT: u32 = 1;

    /// Returns the calls, each with its entry.
    pub fn calls(&self) -> impl DoubleEndedIterator<Item = (&Entry, &Call)> {
        self.entries.iter().filter_map(|entry| match &entry.kind {
            EntryKind::Call(call) => Some((entry, call)),
            _ => None,
        })
    }
}

/// One thing that happened, with its time and place.
// With `remote = "Self"`, serde derives plain functions, which the trait impls below call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Entry {
    /// The entry's number, which counts from 0 in each account.
    pub seq: u64,
    /// The cluster's own time if the entry is about a cluster, and otherwise the account's.
    pub time: Time,
    /// The account in which it happened.
    pub account: AccountId,
    /// The region in which it happened. A new world has none.
    #[serde(default, skip_serializing_if = "is_default")]
    pub region: Option<String>,
    /// The id of the cluster that the entry is about.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cluster: Option<String>,
    /// What happened.
    #[serde(flatten)]
    pub kind: EntryKind,
}

impl Serialize for Entry {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Entry::serialize(self, serializer)
    }
}

impl<'de> Deserialize<'de> for Entry {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let members = deserializer.deserialize_map(upgrade::EntryMembers)?;
        Entry::deserialize(Value::Object(members)).map_err(D::Error::custom)
    }
}

/// The kinds of entry.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum EntryKind {
    /// A client made a call.
    Call(Call),
    /// A resource was made, or moved to another state.
    Change(Change),
    /// A group or fleet was given a new target, or lost nodes.
    Resize(Resize),
    /// The number of a cluster's running nodes changed.
    Nodes(NodeCount),
    /// Something went wrong in a cluster, and none of EMR's answers shows it.
    #[serde(rename = "silent-failure")]
    SilentFailure(SilentFailure),
    /// An outside event reached a cluster.
    Event(#[serde(with = "event_entry")] Box<Event>),
    /// The account was given a new world.
    World(Box<World>),
    /// The companion said something about a thing outside EMR.
    Fact(Box<Fact>),
    /// A step that really ran, as a process or a callback, has ended.
    Run(Box<RealStepRun>),
    /// A test worked the simulator's controls.
    Control(ControlUse),
    /// EventBridge events about failures were handed to someone who listens for them.
    #[serde(rename = "heard")]
    DeliveredEvents(DeliveredEvents),
}

/// A failure that changes no state.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SilentFailure {
    /// The id of the rule behind it.
    pub rule: String,
    /// What comes of it.
    pub outcome: String,
    /// Its cause.
    pub why: String,
}

/// The failures that some EventBridge events told of.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DeliveredEvents {
    /// The ids of the clusters and steps that had failed.
    pub about: Vec<String>,
    /// Whether the events went to a rule of the companion. If not, the control API gave them out.
    pub by_rule: bool,
}

/// The uses of the controls that a replay must repeat. A fault shows on the calls that it hit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "control", rename_all = "kebab-case")]
pub enum ControlUse {
    /// An event was caused, or was set up for later.
    AddEvent {
        /// The event, as it was given.
        event: Box<Event>,
    },
    /// Every fault and event that was waiting was dropped.
    Calm,
}

/// The end of a step that really ran. What it printed is in its logs, and not here.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RealStepRun {
    /// The step's id.
    pub step: String,
    /// The step's name.
    pub name: String,
    /// When it started, by its cluster's time.
    pub started: Time,
    /// Its exit status, or `None` if the step was ended from outside first.
    pub exit_code: Option<u8>,
}

/// A request and its answer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Call {
    /// The operation's name. One of another service starts with that service, as in `s3:*`.
    pub operation: String,
    /// The ARN of the user or the role that made it, unless that was the account's administrator.
    #[serde(default, skip_serializing_if = "is_default")]
    pub caller: Option<String>,
    /// The request's body, or null if that was not JSON. A call to the companion has at most the
    /// members that name its resource, such as `Bucket` and `Key`.
    pub request: Value,
    /// The HTTP status, or 0 if the connection dropped before the call took effect.
    pub status: u16,
    /// What the simulator answered, even if the client never got it.
    pub response: Value,
    /// The id of the rule behind a refusal.
    #[serde(default, skip_serializing_if = "is_default")]
    pub rule: Option<String>,
    /// The cause of a refusal, where its message does not name it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub why: Option<String>,
    /// Which setting of a world would lift that rule, if one would.
    #[serde(default, skip_serializing_if = "is_default")]
    pub way_out: Option<String>,
    /// The fault that fired on this call.
    #[serde(default, skip_serializing_if = "is_default")]
    pub fault: Option<FaultKind>,
    /// Whether a stock waiter made it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub waiter: bool,
    /// The account's time, if the entry's time is that of a cluster which is ahead of it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub account_time: Option<Time>,
    /// The work for EMR that this call gave to the companion, where no rule applies.
    #[serde(default, skip_serializing_if = "is_default")]
    pub not_simulated: Option<UnsimulatedWork>,
    /// What kept that work from the simulator, if that is known.
    #[serde(default, skip_serializing_if = "is_default")]
    pub obstacle: Option<String>,
    /// The execution or the stack that made the call, as in `stack analytics`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub workflow: Option<String>,
}

/// The ways in which work for EMR can go past the simulator.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum UnsimulatedWork {
    /// CloudFormation was given resources of EMR's.
    Stack,
    /// Step Functions was given tasks for EMR.
    StateMachine,
    /// EMR Serverless was called.
    Serverless,
    /// EMR on EKS was called.
    Eks,
}

impl fmt::Display for UnsimulatedWork {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Stack => "a stack with EMR resources",
            Self::StateMachine => "a state machine with EMR tasks",
            Self::Serverless => "a call to EMR Serverless",
            Self::Eks => "a call to EMR on EKS",
        })
    }
}

impl Call {
    /// Returns whether the call took effect, even if its answer was lost.
    pub fn succeeded(&self) -> bool {
        self.status == 200
    }

    /// Returns whether the client got the answer.
    pub fn was_answered(&self) -> bool {
        !self.fault.is_some_and(FaultKind::drops_connection)
    }

    /// Returns whether the call is an operation of EMR that can change something.
    pub fn is_write(&self) -> bool {
        Operation::named(&self.operation).is_some_and(|operation| !operation.is_read())
    }

    /// Returns the code and the message of an error.
    pub fn error(&self) -> Option<(&str, &str)> {
        let (code, message) = error_in(&self.response);
        Some((code?, message))
    }
}

/// A resource was made, or moved to another state.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Change {
    /// `cluster`, `group`, `fleet`, `instance`, `step`, `policy`, `session` or `notebook`.
    pub resource: String,
    /// The resource's id. A policy has the id of its group.
    pub id: String,
    /// The resource's name, which is given only when it is made.
    #[serde(default, skip_serializing_if = "is_default")]
    pub name: Option<String>,
    /// The state that it left, or `None` when it is made.
    #[serde(default, skip_serializing_if = "is_default")]
    pub from: Option<String>,
    /// The state that it entered.
    pub to: String,
    /// The reason that EMR gives for the move.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reason: Option<String>,
    /// The code of that reason, when a cluster ends.
    #[serde(default, skip_serializing_if = "is_default")]
    pub code: Option<String>,
    /// The exit code of a step that has ended, or of the bootstrap action that ended a cluster.
    #[serde(default, skip_serializing_if = "is_default")]
    pub exit_code: Option<u32>,
    /// The URL of the folder with the logs of a cluster or step that has ended.
    #[serde(default, skip_serializing_if = "is_default")]
    pub log: Option<String>,
    /// The id of the rule behind a failure.
    #[serde(default, skip_serializing_if = "is_default")]
    pub rule: Option<String>,
    /// The cause of a failure, where its reason does not name it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub why: Option<String>,
}
