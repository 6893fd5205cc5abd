//! One account's journal, arranged for the checks: what the client did, what it was shown, and what
//! was true.

use std::collections::HashMap;

use emr_sim_simulator::{
    AccountId, Journal, RefusalCause, Rule, Time,
    journal::{Call, Change, Entry, What},
};
use serde_json::Value;

/// A call that the client made, with its place in the journal.
#[derive(Clone, Copy)]
pub(super) struct ClientCall<'a> {
    pub(super) seq: u64,
    pub(super) time: Time,
    pub(super) cluster: Option<&'a str>,
    pub(super) call: &'a Call,
}

/// Two calls with the same key ask exactly the same thing.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct CallKey<'a> {
    operation: &'a str,
    request: String,
}

impl<'a> ClientCall<'a> {
    /// Returns whether this is a call of `operation` that took effect.
    pub(super) fn is_successful(&self, operation: &str) -> bool {
        self.call.operation == operation && self.call.succeeded()
    }

    /// Returns whether this is a write that the client knows to have been accepted.
    pub(super) fn is_known_write(&self) -> bool {
        self.call.succeeded() && self.call.was_answered() && self.call.is_write()
    }

    pub(super) fn key(&self) -> CallKey<'a> {
        CallKey {
            operation: &self.call.operation,
            request: self.call.request.to_string(),
        }
    }

    /// Returns the cause of the refusal, if a known rule refused the call.
    pub(super) fn refusal_cause(&self) -> Option<RefusalCause> {
        let rule = Rule::find(self.call.rule.as_deref()?)?;
        Some(rule.cause())
    }

    /// Returns the ids of the clusters, groups, fleets or steps that the call made.
    pub(super) fn created_ids(&self) -> Vec<&'a str> {
        let members: &[&str] = if self.is_successful("RunJobFlow") {
            &["JobFlowId"]
        } else {
            &["InstanceGroupIds", "InstanceFleetId", "StepIds"]
        };
        let mut ids = Vec::new();
        for &member in members {
            let values = as_list(&self.call.response[member]);
            ids.extend(values.iter().filter_map(Value::as_str));
        }
        ids
    }
}

/// Returns the items of an array. Any other value counts as a list of one.
fn as_list(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        single => std::slice::from_ref(single),
    }
}

/// A resource and its state, as an answer showed them.
#[derive(Clone, Copy)]
pub(crate) struct ShownState<'a> {
    pub(crate) id: &'a str,
    pub(crate) state: &'a str,
}

/// Returns each cluster, group, fleet, instance or step in the answer to a call.
pub(crate) fn shown_states(call: &Call) -> Vec<ShownState<'_>> {
    let Some(members) = call.response.as_object() else {
        return Vec::new();
    };
    let mut shown = Vec::new();
    for resource in members.values().flat_map(as_list) {
        if let Some(id) = resource["Id"].as_str()
            && let Some(state) = resource["Status"]["State"].as_str()
        {
            shown.push(ShownState { id, state });
        }
    }
    shown
}

/// Returns whether a state means that the resource is ending or has ended.
pub(super) fn is_gone(state: &str) -> bool {
    state.starts_with("TERMINAT")
}

/// A read that showed the client one resource.
pub(super) struct Reading<'a> {
    pub(super) read: ClientCall<'a>,
    /// The state in which the resource was shown.
    pub(super) state: &'a str,
}

/// A change of state, with its place in the journal.
pub(super) struct PastChange<'a> {
    pub(super) seq: u64,
    pub(super) change: &'a Change,
}

/// Everything that a check may ask about one account.
#[derive(Default)]
pub(super) struct Evidence<'a> {
    /// The client's calls, oldest first.
    pub(super) calls: Vec<ClientCall<'a>>,
    /// Whether the journal still has everything since the start.
    pub(super) is_complete: bool,
    /// The launches and steps that will fail if nobody does anything more.
    pub(super) predicted_failures: &'a [Change],
    /// Each resource's changes, by id. Scaling policies have their group's id, and are left out.
    history: HashMap<&'a str, Vec<PastChange<'a>>>,
    /// The reads that showed each resource, by id.
    readings: HashMap<&'a str, Vec<Reading<'a>>>,
    /// Each cluster's steps, in the order in which they were added.
    steps: HashMap<&'a str, Vec<&'a str>>,
}

impl<'a> Evidence<'a> {
    /// Gathers one account's entries. Only calls that pass `is_by_client` count as the client's.
    pub(super) fn new(
        journal: &'a Journal,
        account: AccountId,
        is_by_client: impl Fn(&Entry) -> bool,
    ) -> Self {
        let mut evidence = Self {
            is_complete: journal.dropped == 0,
            predicted_failures: &journal.foreseen,
            ..Self::default()
        };
        for entry in &journal.entries {
            if entry.account != account {
                continue;
            }
            match &entry.what {
                What::Call(call) if is_by_client(entry) => evidence.add_call(entry, call),
                What::Change(change) if change.resource != "policy" => {
                    evidence.add_change(entry, change);
                }
                _ => {}
            }
        }
        evidence
    }

    fn add_call(&mut self, entry: &'a Entry, call: &'a Call) {
        let client_call = ClientCall {
            seq: entry.seq,
            time: entry.time,
            cluster: entry.cluster.as_deref(),
            call,
        };
        self.calls.push(client_call);
        if !call.was_answered() {
            return;
        }
        for shown in shown_states(call) {
            self.readings.entry(shown.id).or_default().push(Reading {
                read: client_call,
                state: shown.state,
            });
        }
    }

    fn add_change(&mut self, entry: &'a Entry, change: &'a Change) {
        let history = self.history.entry(&change.id).or_default();
        history.push(PastChange {
            seq: entry.seq,
            change,
        });
        let is_new_step = change.resource == "step" && change.from.is_none();
        if is_new_step && let Some(cluster) = entry.cluster.as_deref() {
            self.steps.entry(cluster).or_default().push(&change.id);
        }
    }

    /// Returns a resource's changes of state, oldest first.
    pub(super) fn history_of(&self, id: &str) -> &[PastChange<'a>] {
        self.history.get(id).map_or(&[], Vec::as_slice)
    }

    /// Returns the ids of a cluster's steps, in the order in which they were added.
    pub(super) fn steps_of(&self, cluster: &str) -> &[&'a str] {
        self.steps.get(cluster).map_or(&[], Vec::as_slice)
    }

    /// Returns each read that showed the client this resource.
    pub(super) fn readings_of(&self, id: &str) -> &[Reading<'a>] {
        self.readings.get(id).map_or(&[], Vec::as_slice)
    }

    /// Returns whether the client was ever shown this resource in this state.
    pub(super) fn was_shown_as(&self, id: &str, state: &str) -> bool {
        let readings = self.readings_of(id);
        readings.iter().any(|reading| reading.state == state)
    }

    /// Returns a resource's true state just before the entry `seq`, if the journal has it.
    pub(super) fn state_at(&self, id: &str, seq: u64) -> Option<&'a str> {
        let latest = self.history_of(id).iter().rfind(|past| past.seq < seq)?;
        Some(&latest.change.to)
    }

    /// Returns the true state of the cluster that a call was about, when the call was made.
    pub(super) fn cluster_state_at(&self, call: &ClientCall) -> Option<&'a str> {
        self.state_at(call.cluster?, call.seq)
    }

    /// Returns a resource's state at the end of the journal, unless it is ending or has ended.
    pub(super) fn live_state(&self, id: &str) -> Option<&'a str> {
        let state = self.state_at(id, u64::MAX)?;
        if is_gone(state) { None } else { Some(state) }
    }
}
