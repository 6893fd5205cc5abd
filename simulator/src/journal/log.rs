//! The journal as it is kept: bodies stay bytes until someone asks, and the oldest entries go when
//! it is full.

use std::{
    borrow::Cow,
    collections::{BTreeMap, VecDeque},
    sync::Arc,
};

use super::{Call, Change, Entry, What, redact::redacted};
use crate::{
    AccountId, Event, FaultKind, Reply, Rule, Time, World, account::Account,
    cluster::course::Happening, id::ClusterId,
};

#[derive(Debug, Clone)]
pub(crate) struct Transition {
    pub(crate) resource: &'static str,
    pub(crate) id: String,
    pub(crate) name: Option<Box<str>>,
    pub(crate) from: Option<&'static str>,
    pub(crate) to: &'static str,
    pub(crate) reason: Option<Box<str>>,
    pub(crate) rule: Option<&'static Rule>,
}

impl Transition {
    pub(crate) fn change(&self) -> Change {
        Change {
            resource: self.resource.to_owned(),
            id: self.id.clone(),
            name: self.name.as_deref().map(str::to_owned),
            from: self.from.map(str::to_owned),
            to: self.to.to_owned(),
            reason: self.reason.as_deref().map(str::to_owned),
            rule: self.rule.map(Rule::id),
        }
    }
}

pub(crate) struct CallRecord {
    pub(crate) operation: Cow<'static, str>,
    pub(crate) request: Box<[u8]>,
    pub(crate) waiter: bool,
    pub(crate) reply: Reply,
}

pub(crate) enum Record {
    Call(CallRecord),
    Change(Transition),
    Event(Box<Event>),
    World(Arc<World>),
}

pub(crate) struct Stored {
    seq: u64,
    pub(crate) time: Time,
    pub(crate) account: AccountId,
    pub(crate) region: Option<Arc<str>>,
    pub(crate) cluster: Option<ClusterId>,
    pub(crate) record: Record,
}

impl Stored {
    /// Roughly the memory that it takes.
    fn weight(&self) -> usize {
        let held = match &self.record {
            Record::Call(call) => call.request.len() + call.reply.body.len(),
            _ => 0,
        };
        2 * size_of::<Self>() + held
    }

    fn entry(&self) -> Entry {
        let what = match &self.record {
            Record::Call(CallRecord {
                operation,
                request,
                waiter,
                reply,
            }) => What::Call(Call {
                operation: operation.to_string(),
                request: sorted(redacted(request)),
                status: if reply.fault == Some(FaultKind::DropConnection) {
                    0
                } else {
                    reply.status
                },
                response: redacted(&reply.body),
                rule: reply.rule.map(Rule::id),
                fault: reply.fault,
                waiter: *waiter,
            }),
            Record::Change(change) => What::Change(change.change()),
            Record::Event(event) => What::Event(event.clone()),
            Record::World(world) => What::World(Box::new((**world).clone())),
        };
        let (region, cluster) = (
            self.region.as_deref().map(str::to_owned),
            self.cluster.map(|id| id.to_string()),
        );
        Entry {
            seq: self.seq,
            time: self.time,
            account: self.account,
            region,
            cluster,
            what,
        }
    }
}

pub(crate) struct Log {
    stored: VecDeque<Stored>,
    weight: usize,
    limit: usize,
}

impl Log {
    pub(crate) fn new(limit: usize) -> Self {
        Self {
            stored: VecDeque::new(),
            weight: 0,
            limit,
        }
    }

    pub(crate) fn push(
        &mut self,
        account: &mut Account,
        time: Time,
        region: Option<Arc<str>>,
        cluster: Option<ClusterId>,
        record: Record,
    ) -> &Stored {
        let stored = Stored {
            seq: account.entries,
            time,
            account: account.id,
            region,
            cluster,
            record,
        };
        account.entries += 1;
        self.weight += stored.weight();
        self.stored.push_back(stored);
        &self.stored[self.stored.len() - 1]
    }

    /// Takes over what has happened to the account's clusters.
    pub(crate) fn take_history(&mut self, account: &mut Account) {
        let changed = account
            .regions
            .iter_mut()
            .filter(|(_, region)| !region.history.is_empty());
        let histories: Vec<_> = changed
            .map(|(name, region)| (name.clone(), std::mem::take(&mut region.history)))
            .collect();
        for (region, history) in histories {
            for (time, cluster, happening) in history {
                let record = match happening {
                    Happening::Transition(transition) => Record::Change(transition),
                    Happening::Outside(event) => Record::Event(event),
                };
                self.push(account, time, Some(region.clone()), Some(cluster), record);
            }
        }
    }

    pub(crate) fn trim(&mut self, accounts: &mut BTreeMap<AccountId, Account>) {
        while let Some(oldest) = self.stored.pop_front_if(|_| self.weight > self.limit) {
            self.weight -= oldest.weight();
            accounts
                .entry(oldest.account)
                .and_modify(|account| account.dropped += 1);
        }
    }

    pub(crate) fn forget(&mut self, account: Option<AccountId>) {
        self.stored
            .retain(|stored| account.is_some_and(|id| id != stored.account));
        self.weight = self.stored.iter().map(Stored::weight).sum();
    }

    pub(crate) fn entries(&self, account: Option<AccountId>) -> Vec<Entry> {
        self.stored
            .iter()
            .filter(|stored| account.is_none_or(|id| id == stored.account))
            .map(Stored::entry)
            .collect()
    }
}

/// SDKs write maps in hash order, which differs from run to run.
fn sorted(mut value: serde_json::Value) -> serde_json::Value {
    value.sort_all_objects();
    value
}
