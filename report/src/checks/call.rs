//! A call that the client made, as the checks are shown it.

use std::{
    borrow::Cow,
    hash::{DefaultHasher, Hash, Hasher},
};

use emr_sim_document::json::for_each_string;
use emr_sim_simulator::{
    Operation, RefusalCause, Rule, Time,
    journal::{Call, Entry},
};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::answer::{ReplyMembers, Shown};

pub(super) struct ClientCall<'a> {
    pub(super) seq: u64,
    pub(super) time: Time,
    pub(super) cluster: Option<&'a str>,
    /// The call's bodies are left out here. `request` and `answer` stand for them.
    pub(super) call: &'a Call,
    pub(super) is_write: bool,
    pub(super) answer: &'a ReplyMembers,
    operation: Option<Operation>,
    request: &'a [u8],
}

/// All that a check remembers of a call.
#[derive(Clone)]
pub(super) struct CallRef {
    pub(super) seq: u64,
    pub(super) operation: Cow<'static, str>,
}

/// Two calls with the same key ask exactly the same thing.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct CallKey(u64);

impl<'a> ClientCall<'a> {
    pub(super) fn new(
        entry: &'a Entry,
        call: &'a Call,
        request: &'a [u8],
        answer: &'a ReplyMembers,
    ) -> Self {
        let operation = Operation::named(&call.operation);
        Self {
            seq: entry.seq,
            time: entry.time,
            cluster: entry.cluster.as_deref(),
            call,
            is_write: operation.is_some_and(|operation| !operation.is_read()),
            answer,
            operation,
            request,
        }
    }

    pub(super) fn reference(&self) -> CallRef {
        let operation = match self.operation {
            Some(known) => known.name().into(),
            None => self.call.operation.clone().into(),
        };
        CallRef {
            seq: self.seq,
            operation,
        }
    }

    /// Returns the members of the request that `T` has. A malformed request has none.
    pub(super) fn request<T: DeserializeOwned + Default>(&self) -> T {
        serde_json::from_slice(self.request).unwrap_or_default()
    }

    /// Returns every text in the request. The ids that it names are among them.
    pub(super) fn texts(&self) -> Vec<String> {
        let mut texts = Vec::new();
        let mut request: Value = self.request();
        for_each_string(&mut request, |_, text| texts.push(std::mem::take(text)));
        texts
    }

    pub(super) fn key(&self) -> CallKey {
        let mut request: Value = self.request();
        // SDKs write maps in hash order.
        request.sort_all_objects();
        let mut hasher = DefaultHasher::new();
        (&self.call.operation, request.to_string()).hash(&mut hasher);
        CallKey(hasher.finish())
    }

    /// Returns whether this is a call of `operation` that took effect.
    pub(super) fn is_successful(&self, operation: &str) -> bool {
        self.call.operation == operation && self.call.succeeded()
    }

    /// Returns whether this is a write that the client knows to have been accepted.
    pub(super) fn is_known_write(&self) -> bool {
        self.is_write && self.call.succeeded() && self.call.was_answered()
    }

    /// Returns the cause of the refusal, if a known rule refused the call.
    pub(super) fn refusal_cause(&self) -> Option<RefusalCause> {
        let rule = Rule::find(self.call.rule.as_deref()?)?;
        Some(rule.cause())
    }

    /// Returns the resources whose state the client was shown. A lost answer shows none.
    pub(super) fn shown(&self) -> &[Shown] {
        if self.call.was_answered() {
            self.answer.shown()
        } else {
            &[]
        }
    }
}
