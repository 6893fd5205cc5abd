//! The journal as it is kept in memory.
//!
//! Bodies stay bytes until someone asks for the journal, and the oldest entries go when it is full.

use std::{
    borrow::Cow,
    collections::{BTreeMap, VecDeque},
    sync::Arc,
};

use emr_sim_document::secrets::mask_secrets;
use serde_json::Value;

use super::{Call, Change, Control, Entry, StepRun, What};
use crate::{
    facts::Fact,
    id::{AccountId, ClusterId},
    message::Reply,
    rules::Rule,
    time::Time,
    timeline::{self, Transition},
    world::{Event, FaultKind, World},
};

/// When and where something happened.
pub(crate) struct Header {
    pub(crate) time: Time,
    pub(crate) account: AccountId,
    pub(crate) region: Option<Arc<str>>,
    pub(crate) cluster: Option<ClusterId>,
}

impl Header {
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

pub(crate) enum Record {
    Control(Control),
    Call(CallRecord),
    Transition(Transition),
    Event(Box<Event>),
    World(Arc<World>),
    Fact(Box<Fact>),
    StepRun(Box<StepRun>),
}

impl From<timeline::Change> for Record {
    fn from(change: timeline::Change) -> Self {
        match change {
            timeline::Change::Transition(transition) => Self::Transition(transition),
            timeline::Change::Event(event) => Self::Event(event),
        }
    }
}

pub(crate) struct CallRecord {
    pub(crate) operation: Cow<'static, str>,
    pub(crate) request: Box<[u8]>,
    pub(crate) waiter: bool,
    pub(crate) account_time: Time,
    pub(crate) reply: Reply,
}

impl CallRecord {
    fn to_call(&self, header: &Header) -> Call {
        let mut request = redacted(&self.request);
        // SDKs write maps in hash order, which differs from run to run.
        request.sort_all_objects();
        let never_arrived = self.reply.fault == Some(FaultKind::DropConnection);
        Call {
            operation: self.operation.to_string(),
            request,
            status: if never_arrived { 0 } else { self.reply.status },
            response: redacted(&self.reply.body),
            rule: self.reply.rule.map(Rule::id),
            way_out: self.reply.rule.and_then(Rule::way_out),
            fault: self.reply.fault,
            waiter: self.waiter,
            account_time: (self.account_time != header.time).then_some(self.account_time),
        }
    }
}

impl Change {
    pub(crate) fn of(transition: &Transition) -> Self {
        Self {
            resource: transition.resource.kind().to_owned(),
            id: transition.resource.id(),
            name: transition.name.as_deref().map(str::to_owned),
            from: transition.from.map(str::to_owned),
            to: transition.to.to_owned(),
            reason: transition.reason.as_deref().map(str::to_owned),
            rule: transition.rule.map(Rule::id),
        }
    }
}

struct StoredEntry {
    seq: u64,
    header: Header,
    record: Record,
}

impl StoredEntry {
    /// Estimates the memory that the entry takes. Its own size counts twice, for its small strings
    /// and for the spare capacity of the queue.
    fn estimated_bytes(&self) -> usize {
        let bodies = match &self.record {
            Record::Call(call) => call.request.len() + call.reply.body.len(),
            _ => 0,
        };
        2 * size_of::<Self>() + bodies
    }

    fn to_entry(&self) -> Entry {
        Entry {
            seq: self.seq,
            time: self.header.time,
            account: self.header.account,
            region: self.header.region.as_deref().map(str::to_owned),
            cluster: self.header.cluster.map(|id| id.to_string()),
            what: match &self.record {
                Record::Call(call) => What::Call(call.to_call(&self.header)),
                Record::Control(control) => What::Control(control.clone()),
                Record::Transition(transition) => What::Change(Change::of(transition)),
                Record::Event(event) => What::Event(event.clone()),
                Record::World(world) => What::World(Box::new(World::clone(world))),
                Record::Fact(fact) => What::Fact(fact.clone()),
                Record::StepRun(run) => What::Run(run.clone()),
            },
        }
    }
}

#[derive(Default)]
struct AccountCounters {
    next_seq: u64,
    dropped: u64,
}

/// The entries of every account. A method that takes `Option<AccountId>` applies to all of them
/// when it is given `None`.
pub(crate) struct Log {
    /// The oldest entry is first.
    entries: VecDeque<StoredEntry>,
    counters: BTreeMap<AccountId, AccountCounters>,
    bytes: usize,
    max_bytes: usize,
}

impl Log {
    pub(crate) fn new(max_bytes: usize) -> Self {
        Self {
            entries: VecDeque::new(),
            counters: BTreeMap::new(),
            bytes: 0,
            max_bytes,
        }
    }

    pub(crate) fn push(&mut self, header: Header, record: Record) {
        let counters = self.counters.entry(header.account).or_default();
        let entry = StoredEntry {
            seq: counters.next_seq,
            header,
            record,
        };
        counters.next_seq += 1;
        self.bytes += entry.estimated_bytes();
        self.entries.push_back(entry);
    }

    pub(crate) fn drop_oldest_if_full(&mut self) {
        while self.bytes > self.max_bytes
            && let Some(oldest) = self.entries.pop_front()
        {
            self.bytes -= oldest.estimated_bytes();
            self.counters
                .entry(oldest.header.account)
                .or_default()
                .dropped += 1;
        }
    }

    pub(crate) fn forget(&mut self, account: Option<AccountId>) {
        self.entries
            .retain(|entry| !selects(account, entry.header.account));
        self.counters.retain(|&id, _| !selects(account, id));
        self.bytes = self.entries.iter().map(StoredEntry::estimated_bytes).sum();
    }

    pub(crate) fn entries(&self, account: Option<AccountId>) -> Vec<Entry> {
        self.entries
            .iter()
            .filter(|entry| selects(account, entry.header.account))
            .map(StoredEntry::to_entry)
            .collect()
    }

    /// Returns how many entries have been dropped because the journal was full.
    pub(crate) fn dropped(&self, account: Option<AccountId>) -> u64 {
        self.counters
            .iter()
            .filter(|&(&id, _)| selects(account, id))
            .map(|(_, counters)| counters.dropped)
            .sum()
    }

    pub(crate) fn next_seq(&self, account: AccountId) -> u64 {
        self.counters
            .get(&account)
            .map_or(0, |counters| counters.next_seq)
    }
}

fn selects(selection: Option<AccountId>, account: AccountId) -> bool {
    selection.is_none_or(|selected| selected == account)
}

/// Returns a body as JSON with its secrets masked. Other text could hold anything, so it becomes
/// null.
fn redacted(body: &[u8]) -> Value {
    let mut value = serde_json::from_slice(body).unwrap_or_default();
    mask_secrets(&mut value);
    value
}
