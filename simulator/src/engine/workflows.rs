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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{Clock, Config, Input};

    const ID: WorkflowId = WorkflowId(7);
    const MINUTE: Duration = Duration::from_secs(60);

    /// Returns a simulator with a workflow that wakes in a minute.
    fn with_workflow(clock: Clock, is_working: bool) -> Simulator<()> {
        let mut simulator = Simulator::new(Config::default(), ());
        simulator.apply(Input::Clock(clock));
        let workflow = json!({
            "id": ID,
            "name": "stack analytics",
            "account": AccountId::default(),
            "region": "us-east-1",
            "wakes_at": simulator.time().now() + MINUTE,
            "is_working": is_working,
            "clusters": ["j-1"],
        });
        let report = json!({"running": [workflow], "failed": [], "stack_clusters": ["j-2"]});
        let report = serde_json::from_value(report).unwrap();
        simulator.apply(Input::WorkflowsAsleep(report));
        simulator
    }

    #[test]
    fn no_jump_passes_a_waking_and_none_is_made_while_workflows_run() {
        let mut simulator = with_workflow(Clock::Shared, true);
        assert_eq!(simulator.limit_jump(MINUTE / 2), Some(MINUTE / 2));
        assert_eq!(simulator.limit_jump(MINUTE * 9), Some(MINUTE));
        simulator.apply(Input::WorkflowsAwake);
        assert_eq!(simulator.limit_jump(MINUTE), Some(Duration::ZERO));
        simulator.apply(Input::WorkflowsAbandoned);
        assert_eq!(simulator.limit_jump(MINUTE * 9), Some(MINUTE * 9));
    }

    #[test]
    fn a_poll_moves_a_time_that_is_shared_and_otherwise_gives_a_lead() {
        let moved_and_lead = |is_shared| {
            let mut simulator = with_workflow(Clock::Auto, true);
            simulator.apply(Input::ShareTime(is_shared));
            let before = simulator.time().now();
            let lead = simulator.skip_for(ID);
            (simulator.time().now().since(before), lead)
        };
        assert_eq!(moved_and_lead(true), (MINUTE, Some(Duration::ZERO)));
        assert_eq!(moved_and_lead(false), (Duration::ZERO, Some(MINUTE)));
    }

    #[test]
    fn no_poll_takes_a_workflow_to_a_mere_time_limit() {
        let mut simulator = with_workflow(Clock::Instant, false);
        assert_eq!(simulator.activity(), Activity::Due);
        assert_eq!(simulator.workflow_to_hurry(), None);
        assert_eq!(simulator.skip_for(ID), None);
    }

    #[test]
    fn a_stack_looks_after_its_cluster_for_longer_than_an_execution_does() {
        let mut workflows = with_workflow(Clock::Auto, true).workflows;
        let looked_after = |all: &Workflows| ["j-1", "j-2", "j-3"].map(|id| all.look_after(id));
        assert_eq!(looked_after(&workflows), [true, true, false]);
        workflows.abandon();
        assert_eq!(looked_after(&workflows), [false, true, false]);
    }
}
