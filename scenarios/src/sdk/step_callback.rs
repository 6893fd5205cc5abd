//! Lets a Rust test decide what each step does, with no socket and no second thread.

use std::{collections::BTreeMap, sync::Arc};

use emr_sim_server::Driver;
use emr_sim_simulator::{
    Input, StepResult, StepRunner,
    outputs::{Output, RealStep},
};
use parking_lot::Mutex;

/// A step that has just started, as [`TestEmr::on_step`](crate::TestEmr::on_step) gives it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct StartedStep {
    /// The step's id.
    pub id: String,
    /// The step's name.
    pub name: String,
    /// The step's jar, such as `command-runner.jar`.
    pub jar: String,
    /// The arguments of that jar.
    pub args: Vec<String>,
    /// The id of the step's cluster.
    pub cluster_id: String,
    /// The variables that the cluster's `spark-env` exports.
    pub environment: BTreeMap<String, String>,
}

impl StartedStep {
    fn of(step: RealStep) -> Self {
        Self {
            id: step.id.to_string(),
            name: step.command.name,
            jar: step.command.program,
            args: step.command.args,
            cluster_id: step.cluster.to_string(),
            environment: step.environment,
        }
    }
}

type Function = Box<dyn FnMut(&StartedStep) -> u8 + Send>;

/// A test's function, once it has given one. Clones share it.
#[derive(Clone, Default)]
pub(super) struct StepCallback(Arc<Mutex<Option<Function>>>);

impl StepCallback {
    pub(super) fn set(&self, driver: &Driver, function: Function) {
        *self.0.lock() = Some(function);
        driver.lock().apply(Input::StepRunner(StepRunner::Callback));
    }

    /// Gives the function each step that has started, and those that start as these end.
    pub(super) fn run_started_steps(&self, driver: &Driver) {
        let mut function = self.0.lock();
        let Some(function) = function.as_mut() else {
            return;
        };
        loop {
            let outputs = driver.lock().poll_outputs();
            if outputs.is_empty() {
                return;
            }
            for (_, output) in outputs {
                let Output::RunStep(step) = output else {
                    continue;
                };
                let id = step.id;
                let result = StepResult {
                    exit_code: function(&StartedStep::of(step)),
                    ..StepResult::default()
                };
                driver.lock().apply(Input::StepResult(id, result));
            }
        }
    }
}
