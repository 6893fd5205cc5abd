//! One account's journal, as the checks ask about it: what the client did, what it was shown, and
//! what was so.

use std::collections::HashMap;

use emr_sim_simulator::{
    AccountId, Journal, Time,
    journal::{Call, Change, Entry, What},
};
use serde_json::Value;

/// A call of the client's.
#[derive(Clone, Copy)]
pub(super) struct Made<'a> {
    pub(super) seq: u64,
    pub(super) time: Time,
    pub(super) cluster: Option<&'a str>,
    pub(super) call: &'a Call,
}

impl<'a> Made<'a> {
    pub(super) fn is(&self, operation: &str) -> bool {
        self.call.operation == operation && self.call.succeeded()
    }

    /// A write that the client knows to have been accepted.
    pub(super) fn is_known_write(&self) -> bool {
        self.call.succeeded() && self.call.was_answered() && self.call.is_write()
    }

    /// What makes it the same call as another.
    pub(super) fn key(&self) -> (&'a str, String) {
        (&self.call.operation, self.call.request.to_string())
    }

    /// The ids of what it made.
    pub(super) fn created(&self) -> Vec<&'a str> {
        let members = if self.is("RunJobFlow") {
            &["JobFlowId"][..]
        } else {
            &["InstanceGroupIds", "InstanceFleetId", "StepIds"]
        };
        let values = members
            .iter()
            .filter_map(|member| self.call.response.get(member));
        values
            .flat_map(|value| {
                value
                    .as_array()
                    .map_or(std::slice::from_ref(value), Vec::as_slice)
            })
            .filter_map(Value::as_str)
            .collect()
    }
}

/// The id and the state of each cluster, group, fleet, instance or step in an answer.
pub(crate) fn shown_states(call: &Call) -> impl Iterator<Item = (&str, &str)> {
    let members = call
        .response
        .as_object()
        .into_iter()
        .flat_map(|members| members.values());
    let resources = members.flat_map(|value| {
        value
            .as_array()
            .map_or(std::slice::from_ref(value), Vec::as_slice)
    });
    resources.filter_map(|it| it["Id"].as_str().zip(it["Status"]["State"].as_str()))
}

/// Ending or ended.
pub(super) fn is_gone(state: &str) -> bool {
    state.starts_with("TERMINAT")
}

pub(super) struct Evidence<'a> {
    pub(super) calls: Vec<Made<'a>>,
    /// Whether the journal still has everything since the start.
    pub(super) is_complete: bool,
    /// By id. Scaling policies, which have their group's id, are left out.
    history: HashMap<&'a str, Vec<(u64, &'a Change)>>,
    shown: HashMap<&'a str, Vec<(Made<'a>, &'a str)>>,
    /// Each cluster's steps, in the order in which they were added.
    steps: HashMap<&'a str, Vec<&'a str>>,
    pub(super) foreseen: &'a [Change],
}

impl<'a> Evidence<'a> {
    pub(super) fn new(
        journal: &'a Journal,
        account: AccountId,
        by_client: impl Fn(&Entry) -> bool,
    ) -> Self {
        let (history, shown, steps) = Default::default();
        let mut evidence = Self {
            calls: Vec::new(),
            is_complete: journal.dropped == 0,
            history,
            shown,
            steps,
            foreseen: &journal.foreseen,
        };
        for entry in journal
            .entries
            .iter()
            .filter(|entry| entry.account == account)
        {
            match &entry.what {
                What::Call(call) if by_client(entry) => {
                    let made = Made {
                        seq: entry.seq,
                        time: entry.time,
                        cluster: entry.cluster.as_deref(),
                        call,
                    };
                    evidence.calls.push(made);
                    for (id, state) in shown_states(call).filter(|_| call.was_answered()) {
                        evidence.shown.entry(id).or_default().push((made, state));
                    }
                }
                What::Change(change) if change.resource != "policy" => {
                    evidence
                        .history
                        .entry(&change.id)
                        .or_default()
                        .push((entry.seq, change));
                    if let Some(cluster) = entry
                        .cluster
                        .as_deref()
                        .filter(|_| change.resource == "step" && change.from.is_none())
                    {
                        evidence.steps.entry(cluster).or_default().push(&change.id);
                    }
                }
                _ => {}
            }
        }
        evidence
    }

    pub(super) fn history(&self, id: &str) -> &[(u64, &'a Change)] {
        self.history.get(id).map_or(&[], Vec::as_slice)
    }

    pub(super) fn steps_of(&self, cluster: &str) -> &[&'a str] {
        self.steps.get(cluster).map_or(&[], Vec::as_slice)
    }

    /// The true state just before an entry, if the journal has it.
    pub(super) fn state_at(&self, id: &str, seq: u64) -> Option<&'a str> {
        self.history(id)
            .iter()
            .rfind(|(at, _)| *at < seq)
            .map(|(_, change)| change.to.as_str())
    }

    pub(super) fn last_state(&self, id: &str) -> Option<&'a str> {
        self.state_at(id, u64::MAX)
    }

    /// Each read that showed the client this resource, and in which state.
    pub(super) fn shown(&self, id: &str) -> &[(Made<'a>, &'a str)] {
        self.shown.get(id).map_or(&[], Vec::as_slice)
    }
}
