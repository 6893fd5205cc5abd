//! What a client got done in a run: its clusters, its steps and its uploads, and how each ended.

use std::collections::HashMap;

use emr_sim_simulator::{
    AccountId, Time,
    journal::{Call, Change, Entry, EntryKind, Recording, StoredEntry, masked_request},
};

/// The operations that leave a whole object in S3.
const UPLOADS: [&str; 4] = [
    "s3:PutObject",
    "s3:PostObject",
    "s3:CopyObject",
    "s3:CompleteMultipartUpload",
];

/// The work of one client. Each list is in the order of the journal.
#[derive(Debug, Clone, Default)]
pub struct Work {
    /// The clusters that it launched.
    pub clusters: Vec<Life>,
    /// The steps that it added, to any cluster.
    pub steps: Vec<Life>,
    /// The URL of each object that it uploaded.
    pub uploads: Vec<String>,
}

/// A call that made or ended some work.
#[derive(Debug, Clone)]
pub struct WorkCall {
    /// Its position in the journal.
    pub position: u64,
    /// Its number in its account.
    pub seq: u64,
    /// That account.
    pub account: AccountId,
    /// Its operation.
    pub operation: String,
    /// When it was made.
    pub time: Time,
    /// Whether the client got its answer.
    pub was_answered: bool,
}

/// The life of a cluster or a step.
#[derive(Debug, Clone)]
pub struct Life {
    /// Its id.
    pub id: String,
    /// Its name.
    pub name: String,
    /// The id of the cluster that it is, or is on.
    pub cluster: String,
    /// The call that made it.
    pub made_by: WorkCall,
    /// When a step started to run, or a cluster was ready.
    pub started: Option<Time>,
    /// When it began to end.
    pub ended: Option<Time>,
    /// The client's call that ended it, if one did.
    pub ended_by: Option<WorkCall>,
    /// Its last state.
    pub state: String,
    /// Whether it has yet to end, and is going to fail.
    pub will_fail: bool,
}

impl Life {
    /// Returns whether a step has completed, or is going to.
    pub fn completes(&self) -> bool {
        self.state == "COMPLETED" || (self.ended.is_none() && !self.will_fail)
    }

    /// Says what has become of a step that does not complete.
    pub fn fate(&self) -> String {
        let Self {
            name, id, state, ..
        } = self;
        match &self.ended_by {
            _ if self.will_fail => format!("step {name:?} ({id}) is going to fail"),
            Some(call) => format!(
                "step {name:?} ({id}) was {state} by its own {}",
                call.operation
            ),
            None => format!("step {name:?} ({id}) was {state}"),
        }
    }

    fn take(&mut self, change: &Change, time: Time, cause: Option<&WorkCall>) {
        self.state.clone_from(&change.to);
        match change.to.as_str() {
            "PENDING" | "STARTING" | "BOOTSTRAPPING" => {}
            "RUNNING" | "WAITING" => self.started = self.started.or(Some(time)),
            _ if self.ended.is_some() => {}
            _ => {
                self.ended = Some(time);
                let is_ending = |call: &&WorkCall| {
                    matches!(call.operation.as_str(), "TerminateJobFlows" | "CancelSteps")
                };
                self.ended_by = cause.filter(is_ending).cloned();
            }
        }
    }
}

impl Work {
    /// Reads a journal. `is_clients` says whether the call at a position is the client's.
    pub fn read(recording: &Recording, is_clients: impl Fn(u64) -> bool) -> Self {
        let mut reader = WorkReader::default();
        for stored in &recording.entries {
            if stored.is_about_an_instance() {
                continue;
            }
            let entry = stored.without_bodies();
            match &entry.kind {
                EntryKind::Change(change) => reader.take_change(&entry, change),
                EntryKind::Call(call) if is_clients(stored.position()) => {
                    reader.take_call(stored, &entry, call);
                }
                _ => reader.last_write = None,
            }
        }
        for change in &recording.head.foreseen {
            if let Some(life) = reader.life_of(&change.id) {
                life.will_fail = true;
            }
        }
        reader.work
    }
}

#[derive(Default)]
struct WorkReader {
    work: Work,
    /// The index of each cluster and step in its list, by id.
    indices: HashMap<String, usize>,
    /// The client's write that the entries which follow may come from.
    last_write: Option<WorkCall>,
}

impl WorkReader {
    fn take_call(&mut self, stored: &StoredEntry, entry: &Entry, call: &Call) {
        if call.succeeded() && UPLOADS.contains(&call.operation.as_str()) {
            let request = masked_request(stored.raw_bodies().0);
            let part = |name: &str| request[name].as_str().unwrap_or_default();
            let url = format!("s3://{}/{}", part("Bucket"), part("Key"));
            self.work.uploads.push(url);
        }
        self.last_write = (call.succeeded() && call.is_write()).then(|| WorkCall {
            position: stored.position(),
            seq: entry.seq,
            account: entry.account,
            operation: call.operation.clone(),
            time: entry.time,
            was_answered: call.was_answered(),
        });
    }

    fn take_change(&mut self, entry: &Entry, change: &Change) {
        let cause = self.last_write.clone();
        let cause = cause.filter(|write| write.time == entry.time);
        if let Some(life) = self.life_of(&change.id) {
            life.take(change, entry.time, cause.as_ref());
            return;
        }
        let list = match change.resource.as_str() {
            "cluster" => &mut self.work.clusters,
            "step" => &mut self.work.steps,
            _ => return,
        };
        if let Some(made_by) = cause.filter(|_| change.from.is_none()) {
            self.indices.insert(change.id.clone(), list.len());
            list.push(Life {
                id: change.id.clone(),
                name: change.name.clone().unwrap_or_default(),
                cluster: entry.cluster.clone().unwrap_or_default(),
                made_by,
                started: None,
                ended: None,
                ended_by: None,
                state: change.to.clone(),
                will_fail: false,
            });
        }
    }

    fn life_of(&mut self, id: &str) -> Option<&mut Life> {
        let index = *self.indices.get(id)?;
        if id.starts_with("j-") {
            self.work.clusters.get_mut(index)
        } else {
            self.work.steps.get_mut(index)
        }
    }
}
