//! The I/O that the core asks for: look-ups in the companion, deliveries to it, and real steps.
//!
//! The core is locked only to exchange values with it, and never while a request is in flight.

mod companion;
mod delivery;
mod lookup;
mod problems;
mod s3;
mod steps;
mod turns;
mod unsimulated;
mod writes;

use std::{
    pin::Pin,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

pub use self::{
    companion::Companion,
    steps::{RunStep, StepFuture},
};
pub(crate) use self::{companion::CompanionError, s3::S3Address, unsimulated::ForwardedCall};
use self::{problems::Problems, steps::RealSteps, turns::Turns};
use crate::{
    cluster::context::StepRunner,
    engine::{Questions, S3Change},
    id::Scope,
    outputs::BusEvent,
    protocol::message::Request,
    shared::Shared,
    world::World,
};

/// An `async fn` is compiled again, with all that it awaits, in every crate that calls it. Behind
/// this box, the HTTP server and client are compiled once.
pub(crate) type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// A request waits this long for a write that it may itself be holding up. Going on without it
/// could hide a log, so a companion that is only slow is given time.
const PATIENCE_FOR_WRITES: Duration = Duration::from_secs(1);
/// It waits this long for an event. Those often lead to a handler, and come late on AWS too.
const PATIENCE_FOR_EVENTS: Duration = Duration::from_millis(200);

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
    /// Whoever has this turn takes the core's outputs, writes them and starts the steps.
    writing: Turns,
    /// Events have turns of their own, so that their handlers can get logs and have steps run.
    sending: Turns,
    unsent_events: Mutex<Vec<(Scope, Vec<BusEvent>)>>,
    steps: RealSteps,
    problems: Problems,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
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
            writing: Turns::new(PATIENCE_FOR_WRITES),
            sending: Turns::new(PATIENCE_FOR_EVENTS),
            unsent_events: Mutex::default(),
            steps: RealSteps::new(options.run_step),
            problems: Problems::new(options.warn),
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

    pub(crate) fn problems(&self) -> &Problems {
        &self.0.problems
    }

    /// Returns the first problem that makes the run's result untrustworthy, if there has been one.
    pub fn failure(&self) -> Option<String> {
        self.collect_problems();
        self.problems().failure()
    }

    fn collect_problems(&self) {
        let problems = self.simulator().lock().take_problems();
        for problem in problems {
            self.problems().fail(&problem);
        }
    }
}

/// Look-ups.
impl Shell {
    /// Gets the core ready for a request: delivers what is due, and answers the core's questions.
    ///
    /// An error means that the companion has failed, and the request must not be handled.
    pub async fn prepare_for(&self, request: &Request<'_>) -> Result<(), String> {
        self.deliver().await;
        if !self.knows_a_companion() {
            return Ok(());
        }
        let questions = self.simulator().lock().questions_for(request);
        let needs_answers = questions.iter().any(|(_, question)| question.is_strict);
        if needs_answers && self.companion().is_none() {
            self.problems().fail(World::NEEDS_COMPANION);
            return Err(World::NEEDS_COMPANION.to_owned());
        }
        self.answer(questions).await
    }

    /// Looks again at the scripts that a client's request to S3 may have changed.
    pub(crate) async fn follow_s3(&self, change: &S3Change) {
        let questions = self.simulator().lock().questions_after(change);
        // A failure has been reported, and the client's own request has been answered.
        let _ = self.answer(questions).await;
    }

    fn answer(&self, questions: Questions) -> BoxFuture<'_, Result<(), String>> {
        Box::pin(async move {
            let Some(companion) = self.companion() else {
                return Ok(());
            };
            for (scope, question) in questions {
                let fact = match lookup::answer(companion, &scope, &question).await {
                    Ok(fact) => fact,
                    Err(error) => {
                        self.problems().report(error)?;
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
}
