//! The workflows that a companion runs on simulated time.
//!
//! A *workflow* is an execution of a state machine, or an operation on a stack. It calls EMR as any
//! client does. The simulator knows only when it next wakes, so that no jump passes that time.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use serde::{Deserialize, Serialize};

use super::{Activity, Simulator};
use crate::{
    clock::{Arrival, PollHistory},
    id::AccountId,
    journal::JournalReader,
    region::timekeeper::Timekeeper,
    time::Time,
};

/// The companion's number for a workflow.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct WorkflowId(u64);

/// What the companion says of its workflows, once all of them are asleep.
#[derive(Default, Deserialize)]
pub struct WorkflowReport {
    running: Vec<Workflow>,
    /// Those that have failed since the last report.
    failed: Vec<FailedWorkflow>,
    /// The ids of the clusters that belong to a stack.
    stack_clusters: BTreeSet<String>,
}

#[derive(Deserialize)]
struct Workflow {
    id: WorkflowId,
    name: String,
    account: AccountId,
    region: String,
    /// This is by its account's time. It has none if only a client can wake it.
    wakes_at: Option<Time>,
    /// Whether it will go on by itself. If not, it wakes only for a time limit.
    is_working: bool,
    /// The ids of the clusters that it has called EMR about.
    clusters: Vec<String>,
}

#[derive(Deserialize)]
struct FailedWorkflow {
    id: WorkflowId,
    account: AccountId,
    /// This says what has failed, and how.
    failure: String,
}

#[derive(Default)]
pub(super) struct Workflows {
    running: BTreeMap<WorkflowId, Workflow>,
    polls: BTreeMap<WorkflowId, PollHistory>,
    /// The failed workflows that no client has read since.
    unseen_failures: Vec<FailedWorkflow>,
    stack_clusters: BTreeSet<String>,
    /// Whether the companion is running them now. Time holds meanwhile.
    pub(super) are_awake: bool,
    /// Whether those that are running have been waited for in vain.
    pub(super) are_overdue: bool,
}

impl Workflows {
    pub(super) fn take_report(&mut self, report: WorkflowReport) {
        let by_id = report.running.into_iter().map(|one| (one.id, one));
        self.running = by_id.collect();
        self.polls.retain(|id, _| self.running.contains_key(id));
        self.unseen_failures.extend(report.failed);
        self.stack_clusters = report.stack_clusters;
        self.are_awake = false;
    }

    pub(super) fn abandon(&mut self) {
        self.running.clear();
        self.polls.clear();
        self.are_awake = false;
    }

    pub(super) fn note_read(&mut self, id: WorkflowId) {
        self.unseen_failures.retain(|failed| failed.id != id);
    }

    pub(super) fn forget_failures(&mut self, account: Option<AccountId>) {
        self.unseen_failures
            .retain(|failed| account.is_some_and(|reset| reset != failed.account));
    }

    pub(super) fn unseen_failures(&self) -> impl Iterator<Item = (AccountId, &str)> {
        let failures = self.unseen_failures.iter();
        failures.map(|failed| (failed.account, failed.failure.as_str()))
    }

    /// Says which workflows have an end that nobody knows.
    pub(super) fn overdue(&self) -> impl Iterator<Item = (AccountId, String)> {
        let overdue = self.running.values().filter(|_| self.are_overdue);
        overdue.map(|Workflow { account, name, .. }| {
            let sentence = format!("{name} was still running long after its client had exited");
            (*account, sentence)
        })
    }

    /// Returns whether a cluster is a stack's, or a workflow may yet end it.
    pub(super) fn look_after(&self, cluster: &str) -> bool {
        let mut going_on = self.running.values().filter(|one| one.wakes_at.is_some());
        self.stack_clusters.contains(cluster)
            || going_on.any(|workflow| workflow.clusters.iter().any(|id| id == cluster))
    }

    pub(super) fn activity(&self) -> Activity {
        let of_one = |workflow: &Workflow| match workflow.wakes_at {
            _ if workflow.is_working => Activity::Working,
            Some(_) => Activity::Due,
            None => Activity::Idle,
        };
        let activities = self.running.values().map(of_one);
        activities.max().unwrap_or(Activity::Idle)
    }
}

impl<R: JournalReader> Simulator<R> {
    /// Returns how long it is until a workflow wakes, if one ever will. Zero means that one is due.
    pub fn time_to_next_waking(&self) -> Option<Duration> {
        if self.workflows.are_awake {
            return Some(Duration::ZERO);
        }
        let workflows = self.workflows.running.values();
        workflows.filter_map(|one| self.time_to_waking(one)).min()
    }

    fn time_to_waking(&self, workflow: &Workflow) -> Option<Duration> {
        Some(workflow.wakes_at?.since(self.now(workflow.account)))
    }

    /// Returns the account of each workflow that is running.
    pub fn accounts_with_workflows(&self) -> impl Iterator<Item = AccountId> {
        self.workflows.running.values().map(|one| one.account)
    }

    /// Returns whether a workflow had yet to end at the companion's last report.
    pub fn is_workflow_running(&self, id: WorkflowId) -> bool {
        self.workflows.running.contains_key(&id)
    }

    /// Returns a workflow that must go on before the next request, if the clock demands that.
    pub fn workflow_to_hurry(&self) -> Option<WorkflowId> {
        let working = self.workflows.running.values().find(|one| one.is_working)?;
        let is_hurried = self.time.clock.finishes_work_at_once();
        is_hurried.then_some(working.id)
    }

    /// Takes a client's read of a running workflow, and returns whether that is a poll, which moves
    /// time. `request` is a digest that tells the read from others.
    pub fn is_poll_of(&mut self, id: WorkflowId, request: u64, arrival: Arrival) -> bool {
        if !self.is_workflow_running(id) {
            return false;
        }
        let polls = self.workflows.polls.entry(id).or_default();
        self.time.clock.takes_for_poll(request, arrival, polls)
    }

    /// Moves time towards a workflow's next waking, for a client that waits for it. Returns `None`
    /// if that cannot be done, or is no use.
    ///
    /// A time that is not shared stays where it is. The workflow and its clusters then gain a lead
    /// over their account, which is returned.
    pub fn skip_for(&mut self, id: WorkflowId) -> Option<Duration> {
        let workflow = self.workflows.running.get(&id)?;
        let wanted = self
            .time_to_waking(workflow)
            .filter(|_| workflow.is_working)?;
        if self.time.is_shared() {
            let skipped = self.limit_jump(wanted)?;
            self.time.base = self.time.base + skipped;
            self.skipped_by_polls += skipped;
            return Some(Duration::ZERO);
        }
        let (region, clusters) = (workflow.region.clone(), workflow.clusters.clone());
        let clock = self.time.clock;
        self.with_account(workflow.account, |account, log, now| {
            let Some(region) = account.regions.get_mut(region.as_str()) else {
                return Some(wanted);
            };
            let mut timekeeper = Timekeeper {
                clock,
                now,
                world: &account.active.world,
                log,
            };
            timekeeper.add_lead(region, &clusters, wanted)
        })
    }
}
