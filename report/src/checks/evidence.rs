//! What is true in an account, whatever the client has been shown.

use std::collections::{BTreeMap, HashMap};

use emr_sim_simulator::{Journal, journal::Change};

use super::call::CallRef;

/// Returns whether a state means that the resource is ending or has ended.
pub(super) fn is_gone(state: &str) -> bool {
    state.starts_with("TERMINAT")
}

/// What is true at the entry that the checks have reached.
#[derive(Default)]
pub(super) struct Evidence {
    /// The state of each cluster that is ending or has ended, by id.
    pub(super) end_states: HashMap<String, String>,
    /// The write that the changes which follow come from, if the client knows that it made it.
    pub(super) cause: Option<KnownWrite>,
    /// Whether a trial is disturbing the client.
    pub(super) is_disturbed: bool,
}

pub(super) struct KnownWrite {
    pub(super) call: CallRef,
    pub(super) cluster: String,
}

impl Evidence {
    /// Returns the state of a cluster, if it is ending or has ended.
    pub(super) fn end_state_of(&self, cluster: Option<&str>) -> Option<&str> {
        self.end_states.get(cluster?).map(String::as_str)
    }
}

/// What the simulator says will happen if nobody does anything more.
pub(super) struct Forecast<'a> {
    /// The first failure ahead of each resource, by id.
    pub(super) foreseen: HashMap<&'a str, &'a Change>,
    /// The state of each cluster that nothing will end, by id.
    pub(super) endless: Option<&'a BTreeMap<String, String>>,
    /// The ids of the steps whose end cannot be foreseen.
    pub(super) undecided: &'a [String],
}

impl<'a> Forecast<'a> {
    pub(super) fn new(journal: &'a Journal) -> Self {
        let mut foreseen = HashMap::new();
        for change in &journal.foreseen {
            foreseen.entry(change.id.as_str()).or_insert(change);
        }
        Self {
            foreseen,
            endless: journal.endless.as_ref(),
            undecided: &journal.undecided,
        }
    }
}
