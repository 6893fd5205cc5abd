//! Runs a scenario for a trial: with its clients watched, and with the trouble of one step.
//!
//! The steps before that one run as they are written. From it on, the scenario's expectations no
//! longer hold, and only the success of its clients is noted.

use std::{io, ops::Range, time::Duration};

use emr_sim_document::Span;
use emr_sim_report::{
    Failure, Outcome,
    checks::{Finding, findings_so_far, kinds::LEFT_RUNNING},
};
use emr_sim_simulator::{Control, FaultKind, Input, Time, journal::StoredEntry};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{
    Runner,
    answer::{StepAnswer, StepFailure},
    clients::{Client, ClientResult},
    supervisor::{Halt, Patience, Supervisor},
};
use crate::format::{ClientAction, ControlStep, Reconcile, Step, StepAction, Trouble};

/// A program that has failed is run again after this much simulated time, as by a scheduler.
const TIME_BEFORE_RETRY: Duration = Duration::from_secs(600);

/// How to watch a scenario's clients.
#[derive(Clone, Copy)]
pub(crate) struct Watching {
    pub(crate) patience: Patience,
    /// Whether a program that has failed is run again even if no other client comes after it.
    pub(crate) retries_last_program: bool,
}

/// A run of a scenario, and all that was seen of its clients.
#[derive(Debug, Clone)]
pub(crate) struct Observation {
    pub(crate) outcome: Outcome,
    pub(crate) runs: Vec<ClientRun>,
    /// The troubles that did not come about.
    pub(crate) missed: Vec<Trouble>,
}

impl Observation {
    pub(crate) fn entries_of(&self, run: &ClientRun) -> &[StoredEntry] {
        let recording = self.outcome.recording.as_ref();
        recording.map_or(&[], |recording| {
            recording.between(run.entries.start, run.entries.end)
        })
    }
}

/// One run of a client's step. Two runs at once count as one, and so do a kill and a second run.
#[derive(Debug, Clone)]
pub(crate) struct ClientRun {
    /// The step's place in the scenario.
    pub(crate) step: usize,
    /// The positions of its entries in the journal.
    pub(crate) entries: Range<u64>,
    pub(crate) times: Range<Time>,
    /// A program's exit status if it has failed. The reconciler fails with 0.
    pub(crate) failure: Option<u16>,
    pub(crate) halt: Option<Halt>,
    /// What a program printed, or the reconciler's error.
    pub(crate) output: String,
    /// What the checks said when it ended.
    pub(crate) findings: Vec<Finding>,
    /// For how long it has polled at most while nothing could happen.
    pub(crate) longest_wait: Duration,
    /// Whether time moves in its sleeps, and only in those.
    pub(crate) is_hooked: bool,
}

pub(super) struct Observer {
    watching: Watching,
    /// The programs' temporary folder, so that no lock or file of one trial reaches another.
    folder: TempDir,
    pub(super) runs: Vec<ClientRun>,
    pub(super) missed: Vec<Trouble>,
}

impl Observer {
    pub(super) fn new(watching: Watching) -> io::Result<Self> {
        Ok(Self {
            watching,
            folder: TempDir::with_prefix("emr-sim-")?,
            runs: Vec::new(),
            missed: Vec::new(),
        })
    }
}

impl Runner<'_> {
    fn observer(&mut self) -> &mut Observer {
        self.observer.as_mut().expect("only a trial comes here")
    }

    /// Runs a client under a supervisor, and notes what came of it.
    pub(super) async fn observe_client(
        &mut self,
        index: usize,
        step: &Step,
        client: &mut Client,
        timeout: Option<Span>,
    ) -> ClientResult {
        let mut patience = self.observer().watching.patience;
        if let Client::Program(program) = client {
            patience.real = timeout.map_or(patience.real, |timeout| timeout.0);
            let environment = &mut program.setup.environment;
            for name in ["TMPDIR", "TMP", "TEMP"] {
                environment.set(name, self.observer().folder.path());
            }
            // What a program that is killed has printed must not be lost in its buffer.
            environment.set("PYTHONUNBUFFERED", "1");
        }
        let account = step.account.unwrap_or_default();
        let first_entry = self.journal_position(account);
        let started = self.driver.lock().now(account);
        let troubles = step.trouble.as_deref().unwrap_or_default();
        let supervised = Supervisor::new(&self.driver, client, troubles, patience)
            .run()
            .await?;

        let answer = supervised.answer;
        if answer.error.is_some() {
            self.driver.lock().reader().note_client_failure();
        }
        let has_poll_moved_time =
            matches!(client, Client::Program(program) if program.session.has_poll_moved_time());
        let ended = self.driver.lock().now(account);
        if supervised.halt.is_none() {
            self.let_workflows_end(index, client).await;
        }
        let findings = findings_so_far(&mut self.driver.lock(), None);
        let run = ClientRun {
            step: index,
            entries: first_entry..self.journal_position(account),
            times: started..ended,
            failure: answer.error.as_ref().map(|error| error.status),
            halt: supervised.halt,
            output: output_of(&answer),
            findings,
            longest_wait: supervised.longest_wait,
            is_hooked: supervised.is_hooked && !has_poll_moved_time,
        };
        let observer = self.observer();
        observer.runs.push(run);
        if !supervised.has_met_trouble {
            let at_calls = troubles.iter().filter(|trouble| trouble.call().is_some());
            observer.missed.extend(at_calls.cloned());
        }
        Ok(answer)
    }

    /// Runs the step that has the trouble, and the rest of the scenario.
    pub(super) async fn run_from_trouble(&mut self, index: usize) -> Result<(), Failure> {
        let steps = &self.scenario.steps;
        let step = &steps[index];
        let troubles = step.trouble.as_deref().unwrap_or_default();
        for trouble in troubles {
            let control = match trouble {
                Trouble::Fault(fault) => ControlStep::Fault(fault.clone()),
                Trouble::Event(event) => ControlStep::Event(event.clone()),
                _ => continue,
            };
            let armed = self.apply_control(step, &control).await;
            armed.map_err(|failure| {
                self.failure_at(index, StepFailure::new(failure.message).at(&["trouble"]))
            })?;
        }
        self.driver.lock().reader().is_disturbed = true;
        self.run_loosely(index, step.clone()).await?;
        self.note_missed(step).await;
        // Calm cannot be refused in an account that exists.
        let _ = self.driver.lock().control(step.account, Control::Calm);

        if !self.recover(index).await? {
            return Ok(());
        }
        for (later, step) in steps.iter().enumerate().skip(index + 1) {
            let is_assertion = matches!(
                step.action,
                StepAction::AssertCalls(_) | StepAction::AssertFindings(_)
            );
            if is_assertion || step.if_failed {
                continue;
            }
            self.run_loosely(later, step.clone()).await?;
            if step.client_must_succeed() && !self.has_client_succeeded() {
                break;
            }
        }
        Ok(())
    }

    /// Runs the disturbed step again, now that the trouble has stopped. Returns whether the scenario
    /// can go on.
    ///
    /// A program may do its work twice if it is run twice, so it is run again only if it failed.
    async fn recover(&mut self, index: usize) -> Result<bool, Failure> {
        let mut step = self.scenario.steps[index].clone();
        step.trouble = None;
        let is_last = !self.scenario.steps[index + 1..]
            .iter()
            .any(|later| later.client().is_some());
        let observer = self.observer();
        let Some(run) = observer.runs.last().filter(|run| run.halt.is_none()) else {
            return Ok(false);
        };
        if step.runs_program() {
            if run.failure.is_none() {
                return Ok(true);
            }
            let has_left_cluster = run
                .findings
                .iter()
                .any(|finding| finding.check == LEFT_RUNNING);
            if is_last && (has_left_cluster || !observer.watching.retries_last_program) {
                return Ok(true);
            }
            self.driver.lock().apply(Input::Jump(TIME_BEFORE_RETRY));
        }
        self.driver.lock().reader().note_second_run();
        self.run_loosely(index, step.clone()).await?;
        if self.has_client_succeeded() && step.is_apply() {
            self.require_empty_plan(index, step).await?;
        }
        Ok(self.has_client_succeeded())
    }

    /// Notes a plan that still has changes after an `apply` as a run that has failed.
    async fn require_empty_plan(&mut self, index: usize, mut step: Step) -> Result<(), Failure> {
        if let StepAction::Client {
            client: ClientAction::Reconcile(command, _),
            ..
        } = &mut step.action
        {
            *command = Reconcile::Plan;
        }
        step.save.clear();
        step.expect = [("changes".to_owned(), json!([]))].into_iter().collect();
        let result = self.run_one(index, &step).await?;
        if let Err(failure) = result
            && let Some(run) = self
                .observer()
                .runs
                .last_mut()
                .filter(|run| run.failure.is_none())
        {
            let changes = failure.comparison.map(|comparison| comparison.actual);
            run.failure = Some(0);
            run.output = format!(
                "the plan still has changes: {}",
                changes.unwrap_or_default()
            );
        }
        Ok(())
    }

    /// Runs a step without its expectations. Only a client that cannot be run at all is a failure.
    async fn run_loosely(&mut self, index: usize, mut step: Step) -> Result<(), Failure> {
        step.expect.clear();
        let runs_before = self.observer().runs.len();
        let result = self.run_one(index, &step).await?;
        match result {
            Err(failure)
                if step.client().is_some() && self.observer().runs.len() == runs_before =>
            {
                Err(self.failure_at(index, failure))
            }
            _ => Ok(()),
        }
    }

    fn has_client_succeeded(&mut self) -> bool {
        let last = self.observer().runs.last();
        last.is_some_and(|run| run.failure.is_none())
    }

    /// Notes the faults, events and entries of the world that have had no effect.
    async fn note_missed(&mut self, step: &Step) {
        let unused = self.driver.lock().history(None).unused();
        let world = json!(self.scenario.written.world);
        for trouble in step.trouble.iter().flatten() {
            let parts = match trouble {
                // A client that pauses before it reads is right to meet no stale read.
                Trouble::Fault(fault) if fault.fault == FaultKind::StaleRead => continue,
                Trouble::Fault(fault) => vec![json!(fault)],
                Trouble::Event(event) => vec![json!(event)],
                // The trouble's entries come first in the world's lists.
                Trouble::World(changes) => {
                    Vec::from_iter(changes.keys().map(|key| world[key][0].clone()))
                }
                _ => continue,
            };
            let parts: Vec<Value> = self.filled(step, &parts).await.unwrap_or(parts);
            if parts
                .iter()
                .any(|part| unused.iter().any(|one| one.is(part)))
            {
                self.observer().missed.push(trouble.clone());
            }
        }
    }
}

fn output_of(answer: &StepAnswer) -> String {
    let stream = |name: &str| answer.result[name].as_str().unwrap_or_default();
    match &answer.error {
        Some(error) => error.message.clone(),
        None => format!("{}{}", stream("stdout"), stream("stderr"))
            .trim()
            .to_owned(),
    }
}
