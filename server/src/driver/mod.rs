//! A simulator, and the I/O that it asks for: look-ups in the companion, deliveries to it, its
//! workflows, and real steps.
//!
//! The simulator is locked only to exchange values with it, and never while a request is in flight.

mod callers;
mod delivery;
mod gate;
mod known_answers;
mod lookups;
mod problems;
mod steps;
mod turns;
mod workflows;

use std::{
    collections::BTreeSet,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use emr_sim_document::{Mistake, secrets::mask_in_place};
use emr_sim_report::checks::{CheckedSimulator, Checker};
use emr_sim_simulator::{
    AccountId, ClientKind, CommonTime, Config, Control, Input, Occasion, Reply, Request, Scope,
    Simulator, StepRunner, World, outputs::BusEvent,
};
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::mpsc::UnboundedReceiver;

pub use self::gate::{CallStage, HeldCall};
pub(crate) use self::workflows::Need;
use self::{
    callers::KeyOwners, gate::Gate, problems::Problems, steps::RealSteps, turns::Turns,
    workflows::WorkflowLink,
};
use crate::companion::{Companion, CompanionLease, CompanionSource};

/// A request waits this long for a write that it may itself be holding up. Going on without it
/// could hide a log, so a companion that is only slow is given time.
const PATIENCE_FOR_WRITES: Duration = Duration::from_secs(1);
/// It waits this long for an event. Those often lead to a handler, and come late on AWS too.
const PATIENCE_FOR_EVENTS: Duration = Duration::from_millis(200);

type JumpListener = Box<dyn Fn(CommonTime) + Send>;

/// A checked simulator that several tasks can use, and what it is connected to.
pub struct Driver {
    /// What the simulator was started with.
    pub config: Config,
    simulator: Mutex<CheckedSimulator>,
    started: Instant,
    jump_listener: Mutex<Option<JumpListener>>,
    /// The companion, whether or not it is attached.
    pub lease: Option<CompanionLease>,
    is_attached: AtomicBool,
    /// Whether there may be anything to deliver. Without it, a request costs nothing more.
    is_active: AtomicBool,
    /// Whoever has this turn takes the simulator's outputs, writes them and starts the steps.
    writing: Turns,
    /// Events have turns of their own, so that their handlers can get logs and have steps run.
    sending: Turns,
    unsent_events: Mutex<Vec<(Scope, Vec<BusEvent>)>>,
    pub(crate) workflows: WorkflowLink,
    key_owners: KeyOwners,
    taken_on_trust: Mutex<BTreeSet<String>>,
    pub(crate) gate: Gate,
    pub(crate) steps: RealSteps,
    pub(crate) problems: Problems,
}

impl Driver {
    /// Makes a simulator, with a companion if there is a source of them. The error is for the user.
    pub async fn start(
        config: Config,
        source: Option<&CompanionSource>,
    ) -> Result<Arc<Self>, String> {
        let mut driver = Self::new(config);
        if let Some(source) = source {
            driver.lease = Some(source.lease().await?);
            driver.set_attached(true);
        }
        driver.check_can_serve(&driver.config.world)?;
        Ok(Arc::new(driver))
    }

    /// Makes a simulator with no companion, and starts to measure the wall clock.
    pub fn new(config: Config) -> Self {
        Self {
            simulator: Mutex::new(Simulator::new(config.clone(), Checker::default())),
            config,
            started: Instant::now(),
            jump_listener: Mutex::default(),
            lease: None,
            is_attached: AtomicBool::new(false),
            is_active: AtomicBool::new(false),
            writing: Turns::new(PATIENCE_FOR_WRITES),
            sending: Turns::new(PATIENCE_FOR_EVENTS),
            unsent_events: Mutex::default(),
            workflows: WorkflowLink::default(),
            key_owners: KeyOwners::default(),
            taken_on_trust: Mutex::default(),
            gate: Gate::default(),
            steps: RealSteps::default(),
            problems: Problems::default(),
        }
    }

    /// Waits for the simulator, and tells it how much real time has passed.
    pub fn lock(&self) -> MutexGuard<'_, CheckedSimulator> {
        let mut simulator = self.simulator.lock();
        simulator.apply(Input::WallTime(self.started.elapsed()));
        simulator
    }

    /// Answers a request, with the look-ups before it and the deliveries after it.
    ///
    /// An error means that the companion has failed, so that the request was not handled.
    pub async fn handle(self: &Arc<Self>, request: &Request<'_>) -> Result<Reply, String> {
        self.pass_gate(request, CallStage::Arrived).await;
        self.deliver().await;
        if self.lease.is_some() {
            self.look_up(Occasion::Request(request)).await?;
        }
        let reply = {
            let mut simulator = self.lock();
            let reply = simulator.handle(request);
            if !reply.skipped.is_zero() {
                self.report_jump(&simulator);
            }
            reply
        };
        self.deliver().await;
        self.pass_gate(request, CallStage::Handled).await;
        Ok(reply)
    }

    async fn pass_gate(&self, request: &Request<'_>, stage: CallStage) {
        if let Some(operation) = request.operation {
            let is_hooked = Some(request.client != ClientKind::Unhooked);
            self.gate.pass(operation.name(), stage, is_hooked).await;
        }
    }

    /// Holds every call from now on, for as long as the receiver lasts.
    pub fn hold_calls(&self) -> UnboundedReceiver<HeldCall> {
        self.gate.watch()
    }

    /// Does what a test asks for over the control API.
    pub(crate) fn control(
        &self,
        account: Option<AccountId>,
        control: Control,
    ) -> Result<(), Mistake> {
        let mut simulator = self.lock();
        simulator.control(account, control)?;
        self.report_jump(&simulator);
        Ok(())
    }

    /// Sets who is told when a poll or a control may have moved time. The simulator is still locked
    /// then, so that no answer can be ahead of a program's clock.
    pub(crate) fn report_jumps_to(&self, listener: Option<JumpListener>) {
        *self.jump_listener.lock() = listener;
    }

    fn report_jump(&self, simulator: &CheckedSimulator) {
        if let Some(listener) = &*self.jump_listener.lock() {
            listener(simulator.time());
        }
    }

    /// Returns the companion, while it is attached.
    pub(crate) fn companion(&self) -> Option<&Companion> {
        let is_attached = self.is_attached.load(Ordering::Relaxed);
        is_attached.then_some(&self.lease.as_ref()?.companion)
    }

    /// Starts or stops using the companion.
    pub fn set_attached(&self, is_attached: bool) {
        self.is_attached.store(is_attached, Ordering::Relaxed);
        self.is_active.store(true, Ordering::Relaxed);
        self.lock().apply(Input::Companion(is_attached));
    }

    pub(crate) fn set_step_runner(&self, runner: StepRunner) {
        *self.steps.runner.lock() = runner;
        self.is_active.store(true, Ordering::Relaxed);
        self.lock().apply(Input::StepRunner(runner));
    }

    /// Returns an error if a world needs a companion, and there is none.
    pub fn check_can_serve(&self, world: &World) -> Result<(), &'static str> {
        match world.need_for_companion() {
            Some(advice) if self.lease.is_none() => Err(advice),
            _ => Ok(()),
        }
    }

    /// Returns the first problem that makes the run's result untrustworthy, if there has been one.
    pub fn first_error(&self) -> Option<String> {
        self.collect_problems();
        let mut exit_error = self.lease.as_ref().and_then(CompanionLease::exit_error);
        exit_error.iter_mut().for_each(mask_in_place);
        exit_error.or(self.problems.first_error())
    }

    fn collect_problems(&self) {
        let problems = self.lock().poll_problems();
        for problem in problems {
            self.problems.fail(&problem);
        }
    }
}
