//! Lets a Rust test decide what each step does, with no socket and no second thread.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use emr_sim_simulator::{RealStep, Shared, StepResult};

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
    fn of(step: &RealStep) -> Self {
        Self {
            id: step.id(),
            name: step.name().to_owned(),
            jar: step.jar().to_owned(),
            args: step.args().to_vec(),
            cluster_id: step.cluster_id(),
            environment: step.environment.clone(),
        }
    }
}

type Function = Box<dyn FnMut(&StartedStep) -> u8 + Send>;

/// A test's function, once it has given one. Clones share it.
#[derive(Clone, Default)]
pub(crate) struct StepCallback(Arc<Mutex<Option<Function>>>);

impl StepCallback {
    pub(crate) fn set(&self, simulator: &Shared, function: Function) {
        *self.lock() = Some(function);
        simulator.lock().leave_steps_to_callback();
    }

    pub(crate) fn is_set(&self) -> bool {
        self.lock().is_some()
    }

    /// Gives the function each step that has started, and those that start as these end.
    pub(crate) fn run_started_steps(&self, simulator: &Shared) {
        let mut function = self.lock();
        let Some(function) = function.as_mut() else {
            return;
        };
        loop {
            let steps = simulator.lock().take_started_steps();
            if steps.is_empty() {
                return;
            }
            for step in steps {
                let result = StepResult {
                    exit_code: function(&StartedStep::of(&step)),
                    ..StepResult::default()
                };
                simulator.lock().finish_real_step(&step, result);
            }
        }
    }

    fn lock(&self) -> MutexGuard<'_, Option<Function>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
