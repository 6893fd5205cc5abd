//! The I/O that the core asks for: look-ups in the companion, deliveries to it, and real steps.
//!
//! The core is locked only to exchange values with it, and never while a request is in flight.

mod companion;
mod delivery;
mod lookup;
mod steps;

use std::{
    collections::BTreeSet,
    pin::Pin,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use tokio::task::JoinHandle;

pub(crate) use self::companion::CompanionError;
use self::steps::RealSteps;
pub use self::{
    companion::Companion,
    steps::{RunStep, StepFuture},
};
use crate::{
    environment::StepRunner,
    facts::Question,
    id::Scope,
    message::Request,
    outputs::{BusEvent, Output},
    shared::Shared,
    simulator::Recheck,
    world::World,
};

/// An `async fn` is compiled again, with all that it awaits, in every crate that calls it. Behind
/// this box, the HTTP server and client are compiled once.
pub(crate) type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// Outputs are also delivered this often, because time passes when no request comes.
const DELIVERY_INTERVAL: Duration = Duration::from_millis(200);
/// No more than this many different warnings are given.
const MAX_WARNINGS: usize = 100;

/// What a shell is given to work with.
#[derive(Default)]
pub struct ShellOptions {
    /// The emulator of the other services.
    pub companion: Option<Companion>,
    /// Whether the companion is left alone until `PUT /_sim/companion` attaches it.
    pub starts_detached: bool,
    /// Runs a step as a process. Without this, nothing can start a program.
    pub run_step: Option<RunStep>,
    /// Tells the user of something that went wrong. Each message is given once.
    pub warn: Option<fn(&str)>,
}

/// A simulator, and what it is connected to.
#[derive(Clone)]
pub struct Shell(Arc<Inner>);

struct Inner {
    simulator: Shared,
    companion: Option<Companion>,
    is_attached: AtomicBool,
    /// Whether there may be anything to deliver. Without it, a request costs nothing more.
    is_active: AtomicBool,
    /// Whether S3 may have changed since the objects that steps need were last looked up.
    has_s3_changed: AtomicBool,
    /// This is held for the whole of a delivery, so that whoever waits for one sees it finished.
    delivering: tokio::sync::Mutex<()>,
    steps: RealSteps,
    warn: Option<fn(&str)>,
    reported: Mutex<Reported>,
}

#[derive(Default)]
struct Reported {
    warnings: BTreeSet<String>,
    /// The first problem that makes the run's result untrustworthy.
    failure: Option<String>,
}

impl Shell {
    /// Connects a simulator to what `options` gives.
    pub fn new(simulator: Shared, options: ShellOptions) -> Self {
        let runs_processes = options.run_step.is_some();
        let is_attached = options.companion.is_some() && !options.starts_detached;
        let shell = Self(Arc::new(Inner {
            simulator,
            companion: options.companion,
            is_attached: AtomicBool::new(false),
            is_active: AtomicBool::new(false),
            has_s3_changed: AtomicBool::new(false),
            delivering: tokio::sync::Mutex::default(),
            steps: RealSteps::new(options.run_step),
            warn: options.warn,
            reported: Mutex::default(),
        }));
        if is_attached {
            shell.set_attached(true);
        }
        if runs_processes {
            shell.set_step_runner(StepRunner::Process);
        }
        shell
    }

    /// Returns the simulator.
    pub fn simulator(&self) -> &Shared {
        &self.0.simulator
    }

    /// Returns whether there is a companion, or anything that runs steps.
    pub fn is_active(&self) -> bool {
        self.0.is_active.load(Ordering::Relaxed)
    }

    /// Returns the companion, while it is attached.
    pub(crate) fn companion(&self) -> Option<&Companion> {
        let companion = self.0.companion.as_ref()?;
        self.0
            .is_attached
            .load(Ordering::Relaxed)
            .then_some(companion)
    }

    /// Returns whether a companion was given, attached or not.
    pub(crate) fn knows_a_companion(&self) -> bool {
        self.0.companion.is_some()
    }

    pub(crate) fn set_attached(&self, is_attached: bool) {
        self.0.is_attached.store(is_attached, Ordering::Relaxed);
        self.0.is_active.store(true, Ordering::Relaxed);
        self.simulator().lock().set_has_companion(is_attached);
    }

    pub(crate) fn set_step_runner(&self, runner: StepRunner) {
        self.0.is_active.store(true, Ordering::Relaxed);
        self.simulator().lock().set_step_runner(runner);
    }

    pub(crate) fn steps(&self) -> &RealSteps {
        &self.0.steps
    }

    pub(crate) fn note_s3_write(&self) {
        self.0.has_s3_changed.store(true, Ordering::Relaxed);
    }

    /// Gets the core ready for a request: delivers what is due, and answers the core's questions.
    ///
    /// An error means that the companion cannot be reached, and the request must not be handled.
    pub async fn prepare_for(&self, request: &Request<'_>) -> Result<(), String> {
        self.deliver().await;
        if !self.knows_a_companion() {
            return Ok(());
        }
        let questions = self.simulator().lock().questions_for(request);
        let needs_answers = questions.iter().any(|(_, question)| question.is_strict);
        if needs_answers && self.companion().is_none() {
            self.fail(World::NEEDS_COMPANION.to_owned());
            return Err(World::NEEDS_COMPANION.to_owned());
        }
        self.answer(questions).await
    }

    /// Does everything outside that the core has asked for by now.
    pub async fn deliver(&self) {
        if !self.is_active() {
            return;
        }
        // A task of its own finishes the delivery even if the client that waits for it hangs up.
        let _ = self.spawn_delivery().await;
    }

    fn spawn_delivery(&self) -> JoinHandle<()> {
        let shell = self.clone();
        tokio::spawn(async move { shell.deliver_now().await })
    }

    /// Makes the last deliveries, and ends the steps that are still running.
    pub async fn finish(&self) {
        self.deliver().await;
        self.steps().stop_all(self.simulator()).await;
    }

    /// Delivers outputs as time passes, until the future is dropped.
    pub(crate) async fn keep_delivering(&self) {
        loop {
            tokio::time::sleep(DELIVERY_INTERVAL).await;
            self.deliver().await;
            self.collect_problems();
        }
    }

    async fn deliver_now(&self) {
        let _delivering = self.0.delivering.lock().await;
        if self.companion().is_some() {
            let has_changed = self.0.has_s3_changed.swap(false, Ordering::Relaxed);
            let recheck = if has_changed {
                Recheck::All
            } else {
                Recheck::Missing
            };
            let questions = self.simulator().lock().open_questions(recheck);
            // A failure has been reported, and the outputs must be taken all the same.
            let _ = self.answer(questions).await;
        }

        let outputs = self.simulator().lock().take_outputs();
        self.steps().stop_unwanted(self.simulator()).await;
        let mut is_reachable = true;
        for (scope, output) in outputs {
            if let Output::RunStep(step) = output {
                self.steps().start(step, self.simulator(), self.companion());
            } else if is_reachable
                && let Some(companion) = self.companion()
                && let Err(error) = self.deliver_one(companion, &scope, output).await
            {
                is_reachable = self.report(error).is_ok();
            }
        }
    }

    /// Delivers an output. The journal notes the failures that reach a rule of EventBridge, since
    /// a client can learn of them that way.
    async fn deliver_one(
        &self,
        companion: &Companion,
        scope: &Scope,
        output: Output,
    ) -> Result<(), CompanionError> {
        let failed: Vec<String> = match &output {
            Output::Events(events) => events
                .iter()
                .filter_map(BusEvent::failed_resource)
                .collect(),
            _ => Vec::new(),
        };
        if !failed.is_empty() && delivery::has_event_rule(companion, scope).await? {
            self.simulator()
                .lock()
                .note_heard_by_rule(scope.account, failed);
        }
        delivery::deliver(companion, scope, output).await
    }

    fn answer(&self, questions: Vec<(Scope, Question)>) -> BoxFuture<'_, Result<(), String>> {
        Box::pin(async move {
            let Some(companion) = self.companion() else {
                return Ok(());
            };
            for (scope, question) in questions {
                let fact = match lookup::answer(companion, &scope, &question).await {
                    Ok(fact) => fact,
                    Err(error) => {
                        self.report(error)?;
                        // What the companion will not speak of is taken to exist.
                        question.found()
                    }
                };
                self.simulator()
                    .lock()
                    .add_fact(scope.account, &scope.region, fact);
            }
            Ok(())
        })
    }

    /// Tells the user of an error. It is passed on if the companion cannot be reached at all.
    pub(crate) fn report(&self, error: CompanionError) -> Result<(), String> {
        match error {
            CompanionError::Refused(message) => {
                self.warn(message);
                Ok(())
            }
            CompanionError::Unreachable(message) => {
                self.fail(message.clone());
                Err(message)
            }
        }
    }

    /// Returns the first problem that makes the run's result untrustworthy, if there has been one.
    pub fn failure(&self) -> Option<String> {
        self.collect_problems();
        self.reported().failure.clone()
    }

    fn collect_problems(&self) {
        let problems = self.simulator().lock().take_problems();
        for problem in problems {
            self.fail(problem);
        }
    }

    fn fail(&self, message: String) {
        self.reported().failure.get_or_insert(message.clone());
        self.warn(message);
    }

    fn warn(&self, message: String) {
        let warnings = &mut self.reported().warnings;
        if warnings.len() < MAX_WARNINGS
            && warnings.insert(message.clone())
            && let Some(warn) = self.0.warn
        {
            warn(&message);
        }
    }

    fn reported(&self) -> MutexGuard<'_, Reported> {
        self.0
            .reported
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}
