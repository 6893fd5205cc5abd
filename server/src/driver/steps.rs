//! Steps that really run: as processes, or in a callback that fetches them over the control API.

use std::{
    collections::VecDeque,
    sync::{Arc, OnceLock},
};

use axum::{body::Bytes, http::Method};
use emr_sim_simulator::{Input, StepId, StepResult, StepRunner, outputs::RealStep};
use parking_lot::Mutex;
use tokio::{
    sync::{Notify, futures::Notified},
    task::JoinHandle,
};

use super::Driver;
use crate::{
    companion::{CompanionError, s3},
    steps::ProcessRunner,
};

struct Running {
    id: StepId,
    /// A callback's step has no task.
    task: Option<JoinHandle<()>>,
}

#[derive(Default)]
pub(crate) struct RealSteps {
    pub(super) runner: Mutex<StepRunner>,
    /// Without this, nothing can start a program.
    processes: OnceLock<Arc<ProcessRunner>>,
    running: Mutex<Vec<Running>>,
    has_ended: Notify,
    /// The steps that the callback has not fetched yet.
    unfetched: Mutex<VecDeque<RealStep>>,
    has_unfetched: Notify,
}

impl RealSteps {
    pub(crate) fn can_start_programs(&self) -> bool {
        self.processes.get().is_some()
    }

    pub(crate) fn has_running(&self) -> bool {
        !self.running.lock().is_empty()
    }

    /// Returns a future that is ready once a step has ended, counting from this call.
    pub(crate) fn next_end(&self) -> Notified<'_> {
        self.has_ended.notified()
    }

    /// Forgets the chosen steps, and waits until their processes are gone.
    pub(super) async fn stop(&self, is_chosen: impl Fn(StepId) -> bool) {
        let is_chosen = |running: &mut Running| is_chosen(running.id);
        let chosen = Vec::from_iter(self.running.lock().extract_if(.., is_chosen));
        for task in chosen.into_iter().filter_map(|running| running.task) {
            task.abort();
            let _ = task.await;
        }
        self.has_ended.notify_waiters();
    }

    /// Waits for the next step that the callback is to be given.
    pub(crate) async fn next_for_callback(&self) -> RealStep {
        loop {
            if let Some(step) = self.unfetched.lock().pop_front() {
                return step;
            }
            self.has_unfetched.notified().await;
        }
    }

    /// Returns the step with this id, if the callback is running it.
    pub(crate) fn in_callback(&self, id: &str) -> Option<StepId> {
        let running = self.running.lock();
        let callbacks = running.iter().filter(|running| running.task.is_none());
        callbacks
            .map(|running| running.id)
            .find(|step| step.to_string() == id)
    }
}

impl Driver {
    pub(crate) fn run_steps_with(&self, runner: ProcessRunner) {
        self.steps.processes.get_or_init(|| runner.into());
        self.set_step_runner(StepRunner::Process);
    }

    pub(super) fn start_step(self: &Arc<Self>, step: RealStep) {
        let id = step.id;
        let mut task = None;
        if *self.steps.runner.lock() == StepRunner::Process
            && let Some(runner) = self.steps.processes.get()
        {
            task = Some(tokio::spawn(self.clone().run_process(step, runner.clone())));
        } else {
            self.steps.unfetched.lock().push_back(step);
            self.steps.has_unfetched.notify_one();
        }
        self.steps.running.lock().push(Running { id, task });
    }

    async fn run_process(self: Arc<Self>, step: RealStep, runner: Arc<ProcessRunner>) {
        let result = match self.fetch_script(&step).await {
            Ok(script) => runner
                .run(&step, script.as_deref())
                .await
                .unwrap_or_else(|error| {
                    StepResult::failed(format!("emr-sim cannot run the step: {error}"))
                }),
            Err(error) => {
                // If the step has not failed for a reason of its own, a test must not pass on that.
                let is_own_reason = matches!(error, CompanionError::Refused(_));
                let message = error.into_message();
                if !is_own_reason {
                    self.problems.fail(&message);
                }
                StepResult::failed(format!("emr-sim cannot fetch the script: {message}"))
            }
        };
        self.lock().apply(Input::StepResult(step.id, result));
        self.spawn_delivery();
    }

    /// Fetches what `script-runner.jar` is to run. Spark fetches its own application.
    async fn fetch_script(&self, step: &RealStep) -> Result<Option<Bytes>, CompanionError> {
        let script = step.command.main_file();
        let Some(url) = script.filter(|_| step.command.is_script_runner()) else {
            return Ok(None);
        };
        let Some(companion) = self.companion() else {
            let reason = "there is no S3 without `--companion`";
            return Err(CompanionError::Refused(reason.to_owned()));
        };
        let request = s3::request(Method::GET, url);
        let reply = companion
            .call(&step.scope, "s3", request, Vec::new())
            .await?;
        Ok(Some(
            reply
                .expect_success("GetObject", "the step cannot run")?
                .body,
        ))
    }
}
