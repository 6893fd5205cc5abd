//! An entry as it is kept in memory. Its bodies stay bytes until someone asks for them.

use std::{borrow::Cow, sync::Arc};

use bytes::Bytes;
use emr_sim_document::secrets::{mask_in_place, mask_secrets, mask_text};
use serde_json::Value;

use super::{
    Call, Change, ControlUse, DeliveredEvents, Entry, EntryKind, NodeCount, RealStepRun, Resize,
    SilentFailure, UnsimulatedWork,
};
use crate::{
    cluster::timers::{self, Details, Resource, Transition},
    id::{AccountId, ClusterId, Scope},
    limits::size,
    protocol::Principal,
    rules::{Failure, Rule},
    time::Time,
    world::{Event, FaultKind, World, facts::Fact},
};

/// When and where something happened.
#[derive(Debug, Clone)]
pub(crate) struct Header {
    pub(crate) time: Time,
    pub(crate) account: AccountId,
    pub(crate) region: Option<Arc<str>>,
    pub(crate) cluster: Option<ClusterId>,
}

impl Header {
    pub(crate) fn in_region(scope: &Scope, time: Time, cluster: Option<ClusterId>) -> Self {
        Self {
            time,
            account: scope.account,
            region: Some(scope.region.clone()),
            cluster,
        }
    }

    /// Returns the header of something that concerns a whole account.
    pub(crate) fn of_account(account: AccountId, time: Time) -> Self {
        Self {
            time,
            account,
            region: None,
            cluster: None,
        }
    }
}

#[derive(Debug, Clone)]
pub(crate) enum Record {
    Control(ControlUse),
    Call(CallRecord),
    Transition(Transition),
    Resize(Box<Resize>),
    Nodes(NodeCount),
    SilentFailure(Box<Failure>),
    Event(Box<Event>),
    World { world: Arc<World>, bytes: usize },
    Fact(Box<Fact>),
    RealStepRun(Box<RealStepRun>),
    DeliveredEvents(DeliveredEvents),
}

impl Record {
    /// Returns the record of a change, if the journal keeps that kind.
    pub(crate) fn of_change(change: timers::ClusterChange) -> Option<Self> {
        match change {
            timers::ClusterChange::Transition(transition) => Some(Self::Transition(transition)),
            timers::ClusterChange::Event { event, .. } => Some(Self::Event(event)),
            timers::ClusterChange::SilentFailure(failure) => Some(Self::SilentFailure(failure)),
            timers::ClusterChange::Resize(resize) => Some(Self::Resize(resize)),
            timers::ClusterChange::Nodes(count) => Some(Self::Nodes(count)),
            timers::ClusterChange::Notice(..) => None,
        }
    }
}

#[derive(Debug, Clone, Default)]
pub(crate) struct CallRecord {
    pub(crate) operation: Cow<'static, str>,
    pub(crate) request: Bytes,
    pub(crate) caller: Option<Box<Principal>>,
    pub(crate) waiter: bool,
    pub(crate) account_time: Time,
    pub(crate) status: u16,
    pub(crate) response: Bytes,
    pub(crate) rule: Option<&'static Rule>,
    pub(crate) why: Option<Box<str>>,
    pub(crate) fault: Option<FaultKind>,
    pub(crate) not_simulated: Option<UnsimulatedWork>,
    pub(crate) obstacle: Option<Box<str>>,
    pub(crate) workflow: Option<Box<str>>,
}

impl CallRecord {
    /// Returns what a record keeps of a caller, which for an administrator is nothing.
    pub(crate) fn caller_of(principal: &Principal) -> Option<Box<Principal>> {
        (!principal.is_administrator()).then(|| Box::new(principal.clone()))
    }

    fn without_bodies(&self, header: &Header) -> Call {
        let never_arrived = self.fault == Some(FaultKind::DropConnection);
        let region = header.region.as_deref().unwrap_or_default();
        let caller = self.caller.as_ref().map(|caller| caller.arn(region));
        Call {
            operation: self.operation.to_string(),
            caller: caller.map(|arn| mask_text(&arn).into_owned()),
            request: Value::Null,
            status: if never_arrived { 0 } else { self.status },
            response: Value::Null,
            rule: self.rule.map(Rule::id),
            why: self.why.as_deref().map(masked),
            // No setting lifts what a fault has done.
            way_out: self
                .rule
                .filter(|_| self.fault.is_none())
                .and_then(Rule::way_out),
            fault: self.fault,
            waiter: self.waiter,
            account_time: (self.account_time != header.time).then_some(self.account_time),
            not_simulated: self.not_simulated,
            obstacle: self.obstacle.as_deref().map(masked),
            workflow: self.workflow.as_deref().map(masked),
        }
    }
}

impl Change {
    pub(crate) fn of(transition: &Transition) -> Self {
        let details = transition.details.as_deref();
        Self {
            resource: transition.resource.kind().to_owned(),
            id: transition.resource.id(),
            name: transition.name.as_deref().map(masked),
            from: transition.from.map(|state| state.name().to_owned()),
            to: transition.to.name().to_owned(),
            reason: transition.reason.as_deref().map(masked),
            code: details.and_then(|details| details.code).map(str::to_owned),
            exit_code: details.and_then(|details| details.exit_code),
            log: details.and_then(|details| details.log.as_deref().map(masked)),
            rule: transition.rule.map(Rule::id),
            why: transition.why.as_deref().map(masked),
        }
    }
}

/// One entry of the journal, in the form that takes little memory.
#[derive(Debug, Clone)]
pub struct StoredEntry {
    pub(super) position: u64,
    pub(super) seq: u64,
    pub(super) header: Header,
    pub(super) record: Record,
}

impl StoredEntry {
    /// Makes an entry that is in no journal, and so has no position.
    pub(crate) fn outside_journal(header: Header, transition: Transition) -> Self {
        Self {
            position: 0,
            seq: 0,
            header,
            record: Record::Transition(transition),
        }
    }

    /// Returns the entry's place among those of all accounts.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// Returns the operation's name, if the entry is a call.
    pub fn operation(&self) -> Option<&str> {
        match &self.record {
            Record::Call(call) => Some(&call.operation),
            _ => None,
        }
    }

    /// Returns whether this is an instance's change of state. Most entries are.
    pub fn is_about_an_instance(&self) -> bool {
        let Record::Transition(transition) = &self.record else {
            return false;
        };
        matches!(transition.resource, Resource::Instance(_))
    }

    /// Returns the number of running nodes, if that is what the entry tells.
    pub fn node_count(&self) -> Option<NodeCount> {
        match self.record {
            Record::Nodes(count) => Some(count),
            _ => None,
        }
    }

    /// Returns whether the entry names the cause of a refusal or a failure.
    pub fn has_why(&self) -> bool {
        self.raw_why().is_some()
    }

    fn raw_why(&self) -> Option<&str> {
        match &self.record {
            Record::Call(call) => call.why.as_deref(),
            Record::Transition(transition) => transition.why.as_deref(),
            Record::SilentFailure(failure) => failure.why.as_deref(),
            _ => None,
        }
    }

    /// Returns a call's request and response, with no secret masked. Other entries have none.
    pub fn raw_bodies(&self) -> (&[u8], &[u8]) {
        match &self.record {
            Record::Call(call) => (&call.request, &call.response),
            _ => (&[], &[]),
        }
    }

    /// Returns excerpts of what a step or a bootstrap action printed to standard output and to
    /// standard error, with no secret masked. The journal's own format has neither.
    pub fn raw_output(&self) -> (&str, &str) {
        let details = self.details();
        details.map_or(("", ""), |details| (&details.stdout, &details.stderr))
    }

    /// Returns the words of a step or a bootstrap action that failed, with no secret masked.
    pub fn raw_command(&self) -> Option<&[String]> {
        self.details()?.command.as_deref()
    }

    fn details(&self) -> Option<&Details> {
        match &self.record {
            Record::Transition(transition) => transition.details.as_deref(),
            _ => None,
        }
    }

    /// Returns the entry with null for a call's request and response, which is far quicker than
    /// [`StoredEntry::to_entry`].
    pub fn without_bodies(&self) -> Entry {
        let kind = match &self.record {
            Record::Call(call) => EntryKind::Call(call.without_bodies(&self.header)),
            Record::Control(ControlUse::AddEvent { event }) => {
                EntryKind::Control(ControlUse::AddEvent {
                    event: masked_event(event),
                })
            }
            Record::Control(control) => EntryKind::Control(control.clone()),
            Record::Transition(transition) => EntryKind::Change(Change::of(transition)),
            Record::Resize(resize) => EntryKind::Resize(Resize {
                cause: masked(&resize.cause),
                ..Resize::clone(resize)
            }),
            Record::Nodes(count) => EntryKind::Nodes(*count),
            Record::SilentFailure(failure) => EntryKind::SilentFailure(SilentFailure {
                rule: failure.rule.id(),
                outcome: failure.rule.outcome(),
                why: masked(self.raw_why().unwrap_or_default()),
            }),
            Record::Event(event) => EntryKind::Event(masked_event(event)),
            Record::World { world, .. } => EntryKind::World(Box::new(world.masked())),
            Record::Fact(fact) => EntryKind::Fact(Box::new(fact.masked())),
            Record::RealStepRun(run) => EntryKind::Run(Box::new(RealStepRun {
                name: masked(&run.name),
                ..RealStepRun::clone(run)
            })),
            Record::DeliveredEvents(delivered) => EntryKind::DeliveredEvents(delivered.clone()),
        };
        Entry {
            seq: self.seq,
            time: self.header.time,
            account: self.header.account,
            region: self.header.region.as_deref().map(str::to_owned),
            cluster: self.header.cluster.map(|id| id.to_string()),
            kind,
        }
    }

    /// Returns the whole entry, with its secrets masked.
    pub fn to_entry(&self) -> Entry {
        let mut entry = self.without_bodies();
        if let EntryKind::Call(call) = &mut entry.kind {
            let (request, response) = self.raw_bodies();
            call.request = masked_request(request);
            call.response = masked_body(response);
        }
        entry
    }

    /// Estimates the memory that the entry takes. Its own size counts twice, for its small strings
    /// and for the spare capacity of the queue.
    pub(super) fn estimated_bytes(&self) -> usize {
        let why = self.raw_why().map_or(0, str::len);
        let content = match &self.record {
            Record::Call(call) => {
                let caller = call
                    .caller
                    .as_ref()
                    .map_or(0, |caller| caller.arn("").len());
                call.request.len() + call.response.len() + caller + why
            }
            Record::Transition(transition) => transition.text_bytes(),
            Record::Resize(resize) => size::of(resize),
            Record::Nodes(_) => 0,
            Record::SilentFailure(_) => why,
            Record::World { bytes, .. } => *bytes,
            Record::Control(control) => size::of(control),
            Record::Event(event) => size::of(event),
            Record::Fact(fact) => size::of(fact),
            Record::RealStepRun(run) => size::of(run),
            Record::DeliveredEvents(delivered) => size::of(delivered),
        };
        2 * size_of::<Self>() + content
    }
}

fn masked(text: &str) -> String {
    mask_text(text).into_owned()
}

fn masked_event(event: &Event) -> Box<Event> {
    let mut event = event.clone();
    let texts = [
        &mut event.cluster,
        &mut event.group,
        &mut event.name,
        &mut event.message,
    ];
    texts.into_iter().flatten().for_each(mask_in_place);
    Box::new(event)
}

/// Returns a body as JSON with its secrets masked. Other text could hold anything, so it becomes
/// null.
pub fn masked_body(body: &[u8]) -> Value {
    let mut value = serde_json::from_slice(body).unwrap_or_default();
    mask_secrets(&mut value);
    value
}

/// Does what [`masked_body`] does, and sorts the members. SDKs write maps in hash order, which
/// differs from run to run.
pub fn masked_request(body: &[u8]) -> Value {
    let mut value = masked_body(body);
    value.sort_all_objects();
    value
}
