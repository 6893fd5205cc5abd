//! Steps that really run: as processes, or in a callback that fetches them over the control API.

use std::{
    collections::VecDeque,
    pin::Pin,
    sync::{Arc, Mutex},
    time::Duration,
};

use axum::http::Method;
use tokio::{sync::Notify, task::JoinHandle};

use super::{Shell, companion::CompanionError, lock, s3};
use crate::{cluster::context::StepRunner, outputs::RealStep, shared::Shared, world::StepResult};

/// A running step. Dropping the future must end its process.
pub type StepFuture = Pin<Box<dyn Future<Output = StepResult> + Send>>;

/// Runs a step as a process. It is also given the step's script, if that was fetched from S3.
pub type RunStep = Arc<dyn Fn(RealStep, Option<Vec<u8>>) -> StepFuture + Send + Sync>;

/// A waiter's read looks this often whether its step has ended.
const WAITER_CHECK: Duration = Duration::from_millis(10);

struct Running {
    step: RealStep,
    /// A callback's step has no task.
    task: Option<JoinHandle<()>>,
}

pub(crate) struct RealSteps {
    run_step: Option<RunStep>,
    running: Mutex<Vec<Running>>,
    /// The steps that the callback has not fetched yet.
    unfetched: Mutex<VecDeque<RealStep>>,
    has_unfetched: Notify,
}

impl RealSteps {
    pub(super) fn new(run_step: Option<RunStep>) -> Self {
        Self {
            run_step,
            running: Mutex::default(),
            unfetched: Mutex::default(),
            has_unfetched: Notify::new(),
        }
    }

    pub(crate) fn can_start_programs(&self) -> bool {
        self.run_step.is_some()
    }

    pub(super) fn start(&self, step: RealStep, shell: &Shell) {
        let simulator = shell.simulator();
        // The step may have been cancelled, or its cluster ended, in the same jump that started it.
        if !simulator.lock().is_running(&step) {
            simulator.lock().note_end_of_run(&step, None);
            return;
        }
        let runner = simulator.lock().step_runner();
        let mut task = None;
        if runner == StepRunner::Process
            && let Some(run_step) = self.run_step.clone()
        {
            task = Some(tokio::spawn(run_process(
                step.clone(),
                run_step,
                shell.clone(),
            )));
        } else {
            lock(&self.unfetched).push_back(step.clone());
            self.has_unfetched.notify_one();
        }
        lock(&self.running).push(Running { step, task });
    }

    /// Ends the processes of the steps that are no longer running, and waits until they are gone.
    pub(super) async fn stop_unwanted(&self, simulator: &Shared) {
        self.stop_where(simulator, |step| !simulator.lock().is_running(step))
            .await;
    }

    async fn stop_where(&self, simulator: &Shared, is_unwanted: impl Fn(&RealStep) -> bool) {
        let is_unwanted = |running: &mut Running| is_unwanted(&running.step);
        let unwanted: Vec<Running> = lock(&self.running).extract_if(.., is_unwanted).collect();
        for Running { step, task } in unwanted {
            if !simulator.lock().has_result(&step) {
                simulator.lock().note_end_of_run(&step, None);
            }
            if let Some(task) = task {
                task.abort();
                let _ = task.await;
            }
        }
    }

    /// Ends every step's process, because the simulator is about to end.
    pub(super) async fn stop_all(&self, simulator: &Shared) {
        self.stop_where(simulator, |_| true).await;
    }

    /// Waits for the next step that the callback is to be given.
    pub(crate) async fn next_for_callback(&self) -> RealStep {
        loop {
            if let Some(step) = lock(&self.unfetched).pop_front() {
                return step;
            }
            self.has_unfetched.notified().await;
        }
    }

    /// Takes a callback's result. That of a step which has been cancelled meanwhile is ignored.
    pub(crate) fn finish_callback(&self, id: &str, result: StepResult, simulator: &Shared) {
        let running = lock(&self.running);
        let mut callbacks = running.iter().filter(|running| running.task.is_none());
        if let Some(found) = callbacks.find(|running| running.step.id.to_string() == id) {
            simulator.lock().finish_real_step(&found.step, result);
        }
    }

    pub(crate) fn has_running(&self) -> bool {
        !lock(&self.running).is_empty()
    }

    /// Waits until one of the steps that are running now has ended.
    pub(crate) async fn one_ended(&self, simulator: &Shared) {
        let steps: Vec<RealStep> = lock(&self.running)
            .iter()
            .map(|running| running.step.clone())
            .collect();
        while !steps.is_empty() && steps.iter().all(|step| simulator.lock().is_running(step)) {
            tokio::time::sleep(WAITER_CHECK).await;
        }
    }
}

async fn run_process(step: RealStep, run_step: RunStep, shell: Shell) {
    let result = match fetch_script(&step, &shell).await {
        Ok(script) => run_step(step.clone(), script).await,
        Err(CompanionError::Refused(message)) => cannot_fetch(&message),
        Err(error) => {
            // The step has not failed for a reason of its own, so a test must not pass on that.
            let message = error.into_message();
            shell.problems().fail(&message);
            cannot_fetch(&message)
        }
    };
    shell.simulator().lock().finish_real_step(&step, result);
}

fn cannot_fetch(reason: &str) -> StepResult {
    StepResult::failed(format!("emr-sim cannot fetch the script: {reason}"))
}

/// Fetches what `script-runner.jar` is to run. Spark fetches its own application.
async fn fetch_script(step: &RealStep, shell: &Shell) -> Result<Option<Vec<u8>>, CompanionError> {
    if !step.command.is_script_runner() {
        return Ok(None);
    }
    let Some(url) = step.command.script() else {
        return Ok(None);
    };
    let Some(companion) = shell.companion() else {
        let reason = "there is no S3 without `--companion`";
        return Err(CompanionError::Refused(reason.to_owned()));
    };
    let request = s3::request(Method::GET, url);
    let answer = companion
        .call(&step.scope, "s3", request, Vec::new())
        .await?;
    let answer = answer.expect_success("GetObject", "the step cannot run")?;
    Ok(Some(answer.body.into()))
}
