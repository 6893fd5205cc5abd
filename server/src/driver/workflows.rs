//! Has the companion run its workflows whenever they are due, and moves time from one waking to the
//! next.
//!
//! A workflow has no clock of its own: this module orders each run, with the time. Had moto slept on
//! the clock's port as a program does, workflows would follow only a clock that sleeps move.

use std::{
    collections::BTreeMap,
    hash::{BuildHasher, RandomState},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use emr_sim_document::Mistake;
use emr_sim_simulator::{AccountId, Control, Input, Scope, WorkflowId};
use parking_lot::Mutex;

use super::{
    Driver,
    known_answers::KnownAnswers,
    turns::{Turn, Turns},
};
use crate::companion::workflows::{self, Lead, Order, WorkflowService};

/// A request waits this long for workflows that may themselves be waiting for it, as when a task
/// has called a handler.
const PATIENCE_FOR_WORKFLOWS: Duration = Duration::from_secs(1);
/// A turn ends after this much real time, however much the workflows have left to do.
const LONGEST_TURN: Duration = Duration::from_secs(10);
/// After a client's end, its workflows wake at most this often. For a step, that is a week.
const MAX_WAKINGS_AFTER_END: usize = 2000;

/// Why the workflows must run.
#[derive(Clone, Copy)]
pub(crate) enum Need {
    /// Time has moved, or is about to.
    Time,
    /// A client has made a request, which a workflow may itself be waiting for.
    Request,
    /// That request is a poll, so time moves until this workflow ends or only a client can wake it.
    Poll(WorkflowId),
}

/// What it takes to reach the companion's workflows.
pub(crate) struct WorkflowLink {
    /// The number by which the companion tells this simulator's workflows from another's.
    pub(crate) simulator: u64,
    pub(crate) answers: KnownAnswers,
    /// The URL at which workflows call the simulator, while a session serves it.
    endpoint: Mutex<Option<String>>,
    /// For each account that has had a workflow, a place where the companion takes orders.
    homes: Mutex<BTreeMap<AccountId, (Scope, WorkflowService)>>,
    /// Whether a client may have started or woken a workflow since they last ran.
    has_news: AtomicBool,
    running: Turns,
}

impl Default for WorkflowLink {
    fn default() -> Self {
        Self {
            simulator: RandomState::new().hash_one(()),
            answers: KnownAnswers::default(),
            endpoint: Mutex::default(),
            homes: Mutex::default(),
            has_news: AtomicBool::new(false),
            running: Turns::new(PATIENCE_FOR_WORKFLOWS),
        }
    }
}

impl Driver {
    pub(crate) fn serve_workflows_at(&self, endpoint: Option<String>) {
        *self.workflows.endpoint.lock() = endpoint;
    }

    /// Notes a call that may have started or woken a workflow.
    pub(crate) fn note_workflow_news(&self, scope: &Scope, service: WorkflowService) {
        let home = (scope.clone(), service);
        self.workflows.homes.lock().insert(scope.account, home);
        self.workflows.has_news.store(true, Ordering::Relaxed);
    }

    fn are_workflows_due(&self) -> bool {
        self.workflows.has_news.load(Ordering::Relaxed)
            || self.lock().time_to_next_waking() == Some(Duration::ZERO)
    }

    /// Returns once every workflow that is due has done its work, and is asleep again.
    pub(crate) async fn run_workflows(self: &Arc<Self>, need: Need) {
        let has_work = self.are_workflows_due() || self.workflow_to_skip_for(need).is_some();
        if !has_work {
            return;
        }
        // A task of its own finishes the work even if the client that waits for it hangs up.
        let driver = self.clone();
        let work = tokio::spawn(async move {
            let turns = &driver.workflows.running;
            let turn = match need {
                Need::Time => Some(turns.wait().await),
                Need::Request | Need::Poll(_) => turns.wait_unless_stuck().await,
            };
            if let Some(turn) = turn {
                driver.run_and_skip(&turn, need).await;
            }
        });
        let _ = work.await;
    }

    /// Moves time forward, and stops wherever a workflow wakes.
    pub(crate) async fn advance(
        self: &Arc<Self>,
        account: Option<AccountId>,
        by: Duration,
    ) -> Result<(), Mistake> {
        let mut left = by;
        loop {
            let until_waking = self.lock().time_to_next_waking();
            let part = left.min(until_waking.unwrap_or(left));
            self.control(account, Control::Advance(part))?;
            self.run_workflows(Need::Time).await;
            left -= part;
            if left.is_zero() {
                return Ok(());
            }
        }
    }

    /// Lets the workflows go on as they would on AWS, after their client has gone.
    pub(crate) async fn let_workflows_end(self: &Arc<Self>) {
        for _ in 0..MAX_WAKINGS_AFTER_END {
            self.run_workflows(Need::Time).await;
            let mut simulator = self.lock();
            let wait = simulator.time_to_next_waking();
            match wait.and_then(|wait| simulator.limit_jump(wait)) {
                Some(jump) => simulator.apply(Input::Jump(jump)),
                None => return,
            }
        }
        self.lock().apply(Input::WorkflowsOverdue);
    }

    /// Tells the companion to drop the workflows, which it could otherwise keep for ever.
    pub async fn abandon_workflows(&self) {
        let _turn = self.workflows.running.wait().await;
        let homes = std::mem::take(&mut *self.workflows.homes.lock());
        if let (Some(companion), Some((scope, service))) = (self.companion(), homes.values().next())
        {
            // A companion that has failed has no workflows.
            let _ = workflows::abandon(companion, scope, *service, self.workflows.simulator).await;
        }
        self.after_workflows_change(Input::WorkflowsAbandoned);
    }

    fn after_workflows_change(&self, input: Input) {
        self.workflows.answers.forget();
        self.lock().apply(input);
    }

    async fn run_and_skip(&self, turn: &Turn<'_>, need: Need) {
        let started = Instant::now();
        while started.elapsed() < LONGEST_TURN {
            if self.are_workflows_due() {
                self.run_once(turn, None).await;
            } else if let Some(lead) = self.skip_once(need) {
                self.run_once(turn, Some(lead)).await;
            } else {
                return;
            }
        }
    }

    fn workflow_to_skip_for(&self, need: Need) -> Option<WorkflowId> {
        match need {
            Need::Poll(workflow) => Some(workflow),
            Need::Time | Need::Request => self.lock().workflow_to_hurry(),
        }
    }

    fn skip_once(&self, need: Need) -> Option<Lead> {
        let workflow = self.workflow_to_skip_for(need)?;
        let mut simulator = self.lock();
        let gained = simulator.skip_for(workflow)?;
        self.report_jump(&simulator);
        Some(Lead::new(workflow, gained))
    }

    async fn run_once(&self, turn: &Turn<'_>, lead: Option<Lead>) {
        self.workflows.has_news.store(false, Ordering::Relaxed);
        let homes = self.workflows.homes.lock().clone();
        let endpoint = self.workflows.endpoint.lock().clone();
        let (Some(companion), Some(endpoint), Some((scope, service))) =
            (self.companion(), endpoint, homes.values().next())
        else {
            self.after_workflows_change(Input::WorkflowsAbandoned);
            return;
        };
        let now = {
            let mut simulator = self.lock();
            simulator.apply(Input::WorkflowsAwake);
            let accounts = simulator
                .accounts_with_workflows()
                .chain(homes.keys().copied());
            accounts.map(|id| (id, simulator.now(id))).collect()
        };
        let order = Order {
            simulator: self.workflows.simulator,
            endpoint,
            now,
            lead,
        };
        let answer = turn.call(workflows::run(companion, scope, *service, &order));
        let input = match answer.await {
            Ok(answer) => {
                for warning in &answer.warnings {
                    self.problems.warn(warning);
                }
                for error in &answer.errors {
                    self.problems.fail(error);
                }
                Input::WorkflowsAsleep(answer.report.into())
            }
            Err(error) => {
                self.problems.fail(&error.into_message());
                Input::WorkflowsAbandoned
            }
        };
        self.after_workflows_change(input);
    }
}
