//! Runs one scenario: against a simulator of its own, in process, or against any other endpoint.

mod answer;
mod api;
mod assertions;
mod clients;
mod expect;
mod gaps;
mod remote;

use std::{
    collections::{BTreeMap, BTreeSet},
    hash::{BuildHasher, RandomState},
    path::PathBuf,
    time::Instant,
};

use emr_sim_document::Path;
use emr_sim_simulator::{AccountId, Clock, Config, Shared, Shell, Time, World};
use rand::{Rng, SeedableRng, rngs::ChaCha8Rng};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};

pub use self::remote::Remote;
use self::{
    answer::{StepAnswer, StepFailure},
    assertions::CallTally,
    expect::Conditions,
};
use crate::{
    checks::{
        allow, check_calls, checked_simulator, final_findings, findings_so_far, note_client_failure,
    },
    companion::{CompanionLease, CompanionSource},
    expression,
    format::{Control, DEFAULT_REGION, Scenario, Step, StepAction},
    interrupt::Interrupt,
    outcome::{Failure, Outcome, ScenarioPart, Verdict},
    report,
    session::shell_options,
    step_callback::StepCallback,
    transport::InProcessTransport,
    variables::{self, Variables},
};

/// A scenario asserts on its journal, so it may keep far more than a server does.
const JOURNAL_BYTES: usize = 256 * 1024 * 1024;

/// How to run scenarios.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// A seed that goes before the scenario's own.
    pub seed: Option<u64>,
    /// A clock that goes before the scenario's own.
    pub clock: Option<Clock>,
    /// The `emr-sim` binary. Under the `shared` clock it stands in for a program's `sleep` and
    /// `date` commands, which without it keep real time.
    pub executable: Option<PathBuf>,
    /// Whether the outcome has the journal and the findings.
    pub keep_journal: bool,
    /// Whether the outcome has what reports need: the findings, and the journal as a recording.
    #[doc(hidden)]
    pub keep_recording: bool,
    /// Another endpoint, in place of the simulator.
    #[doc(hidden)]
    pub remote: Option<Remote>,
    /// The emulator of the other services.
    #[doc(hidden)]
    pub companion: Option<CompanionSource>,
    /// Stops the run from another thread.
    #[doc(hidden)]
    pub interrupt: Interrupt,
}

impl Options {
    fn keeps_history(&self) -> bool {
        self.keep_journal || self.keep_recording
    }
}

impl Scenario {
    /// Runs the scenario. It blocks, so do not call it from async code.
    pub fn run(&self, options: &Options) -> Outcome {
        self.run_unmasked(options).masked()
    }

    fn run_unmasked(&self, options: &Options) -> Outcome {
        let started = Instant::now();
        let seed = options.seed.or(self.written.seed).unwrap_or(0);
        let mut outcome = Outcome::new(self.name(), self.origin(), seed);
        if options.remote.is_some()
            && let Some(reason) = remote::reason_to_skip(self)
        {
            outcome.verdict = Verdict::Skipped(reason);
            return outcome;
        }

        let mut runner = match Runner::new(self, seed, options) {
            Ok(runner) => runner,
            Err(message) => {
                let error = self.error(&Path::default(), &message);
                outcome.verdict = Verdict::Failed(error.to_string());
                return outcome;
            }
        };
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .expect("a runtime can be made");
        outcome.failure = runtime.block_on(runner.run_steps()).err();
        if let Some(session) = &runner.remote {
            runtime.block_on(session.terminate_launched_clusters());
        }

        runner.complete(&mut outcome);
        outcome.real = started.elapsed();
        outcome
    }
}

struct Runner<'a> {
    scenario: &'a Scenario,
    options: &'a Options,
    seed: u64,
    simulator: Shared,
    shell: Shell,
    companion: Option<CompanionLease>,
    remote: Option<remote::RemoteRun<'a>>,
    variables: Variables,
    /// The ids behind `${master}`, `${core}` and `${task}`, by cluster and role.
    node_set_ids: BTreeMap<(String, String), Value>,
    /// SDK clients by account and region.
    clients: BTreeMap<(AccountId, String), aws_sdk_emr::Client>,
    /// The names of the variables that any step saves.
    saved_names: BTreeSet<&'a str>,
    all_calls: CallTally,
    /// The calls of the latest step that could make any.
    latest_calls: CallTally,
    parts: Vec<ScenarioPart>,
}

impl<'a> Runner<'a> {
    fn new(scenario: &'a Scenario, seed: u64, options: &'a Options) -> Result<Self, String> {
        let clock = scenario
            .written
            .clock
            .as_deref()
            .and_then(|clock| clock.parse().ok());
        let config = Config::default()
            .with_seed(seed)
            .with_clock(options.clock.or(clock).unwrap_or(Clock::Manual))
            .with_world(scenario.written.world.clone())
            .with_journal_bytes(JOURNAL_BYTES)
            .with_region(scenario.written.region.as_deref().unwrap_or(DEFAULT_REGION));
        let companion = options
            .companion
            .as_ref()
            .map(CompanionSource::lease)
            .transpose()?;
        if config.world.needs_companion() && companion.is_none() {
            return Err(World::NEEDS_COMPANION.to_owned());
        }
        let simulator = checked_simulator(config);
        check_calls(&mut simulator.lock(), false);
        allow(&mut simulator.lock(), &scenario.written.allow);
        let shell_options = shell_options(companion.as_ref().map(CompanionLease::url))?;

        // Another endpoint remembers earlier runs, so there the names must be new each time.
        let random = match options.remote {
            Some(_) => RandomState::new().hash_one(seed),
            None => ChaCha8Rng::seed_from_u64(seed).next_u64(),
        };
        let unique = &format!("{random:016x}")[..10];
        let saved_names = scenario.steps.iter().flat_map(|step| step.save.keys());
        Ok(Self {
            scenario,
            options,
            seed,
            shell: Shell::new(simulator.clone(), shell_options),
            simulator,
            companion,
            remote: options.remote.as_ref().map(remote::RemoteRun::new),
            variables: Variables::from([("unique".to_owned(), unique.into())]),
            node_set_ids: BTreeMap::new(),
            clients: BTreeMap::new(),
            saved_names: saved_names.map(String::as_str).collect(),
            all_calls: CallTally::default(),
            latest_calls: CallTally::default(),
            parts: Vec::new(),
        })
    }

    async fn run_steps(&mut self) -> Result<(), Failure> {
        let mut last_optional_step_failed = false;
        for (index, step) in self.scenario.steps.iter().enumerate() {
            if step.if_failed && !last_optional_step_failed {
                continue;
            }
            if self.options.keeps_history() {
                self.note_start_of(index);
            }
            let interrupt = &self.options.interrupt;
            let run_and_deliver = async {
                let result = self.run_step(step).await;
                self.shell.deliver().await;
                result
            };
            let result = tokio::select! {
                biased;
                () = interrupt.wait() => None,
                result = Box::pin(run_and_deliver) => Some(result),
            };
            let Some(result) = result else {
                return Err(self.failure_at(index, StepFailure::new("the run was interrupted")));
            };
            // No step may fail for a reason that is the simulator's own.
            let problem = self.shell.failure();
            let may_fail = step.may_fail && problem.is_none();
            let result = problem.map_or(result, |problem| Err(StepFailure::new(problem)));
            if may_fail {
                last_optional_step_failed = result.is_err();
            } else if let Err(failure) = result {
                return Err(self.failure_at(index, failure));
            }
        }
        Ok(())
    }

    fn failure_at(&self, index: usize, failure: StepFailure) -> Failure {
        let path = Path::from("steps").join(index).extend(&failure.path);
        Failure {
            step: Some(index),
            error: self.scenario.error(&path, &failure.message),
            comparison: failure.comparison.map(Box::new),
            gap: None,
        }
    }

    fn note_start_of(&mut self, index: usize) {
        let position = self.simulator.lock().journal_position(AccountId::default());
        if let Some(previous) = self.parts.last_mut() {
            previous.entries.end = position;
        }
        self.parts.push(ScenarioPart {
            index,
            heading: report::heading(self.scenario, index),
            entries: position..u64::MAX,
        });
    }

    /// Fills in the verdict, the simulated time and, if they were asked for, the journal and the
    /// findings.
    fn complete(mut self, outcome: &mut Outcome) {
        let findings = if outcome.failure.is_none() {
            let findings = final_findings(&mut self.simulator.lock());
            outcome.failure = self.first_gap(&findings);
            findings
        } else {
            // What a scenario never came to is no news.
            findings_so_far(&mut self.simulator.lock(), None)
        };
        let keeps_history = self.options.keeps_history();
        let mut recording = None;
        if (keeps_history || outcome.failure.is_some()) && self.remote.is_none() {
            recording = Some(self.simulator.lock().recording(None));
        }
        if let Some(failure) = &outcome.failure {
            let endpoint = self.options.remote.as_ref().map(Remote::url);
            let command =
                report::repeat_command(self.scenario, self.seed, self.options.clock, endpoint);
            outcome.verdict =
                Verdict::Failed(report::explain(failure, recording.as_ref(), &command));
        }
        let end = match &recording {
            Some(recording) => recording.head.end,
            None => self.simulator.lock().latest(),
        };
        outcome.simulated = end.since(Time::DEFAULT_START);
        outcome.steps = std::mem::take(&mut self.parts);
        if keeps_history && let Some(mut recording) = recording {
            recording.head.name = Some(self.scenario.name().to_owned());
            outcome.findings = findings;
            outcome.journal = self.options.keep_journal.then(|| recording.to_journal());
            outcome.recording = Some(recording);
        }
    }

    fn transport(&self, account: Option<AccountId>) -> InProcessTransport {
        InProcessTransport {
            simulator: self.simulator.clone(),
            account: account.unwrap_or_default(),
            shell: self.shell.is_active().then(|| self.shell.clone()),
            callback: StepCallback::default(),
        }
    }

    fn region(&self, step: &Step) -> String {
        let region = step
            .region
            .as_ref()
            .or(self.scenario.written.region.as_ref());
        region.map_or(DEFAULT_REGION, String::as_str).to_owned()
    }
}

/// One step.
impl Runner<'_> {
    async fn run_step(&mut self, step: &Step) -> Result<(), StepFailure> {
        let account = step.account.unwrap_or_default();
        let remote_account = self.remote.as_ref().and_then(remote::RemoteRun::account);
        self.set_variable("region", self.region(step));
        self.set_variable("account", remote_account.unwrap_or(account.to_string()));

        let answer = match &step.action {
            StepAction::Control(control) => return self.apply_control(step, control).await,
            StepAction::AssertFindings(wanted) => return self.assert_findings(wanted),
            StepAction::AssertCalls(wanted) => self.assert_calls(step, wanted)?,
            StepAction::Api(action) => {
                self.start_counting_calls(account);
                let answer = self.call_api(step, action).await;
                self.stop_counting_calls(account);
                answer?
            }
            StepAction::Client { client, timeout } => {
                self.start_counting_calls(account);
                check_calls(&mut self.simulator.lock(), true);
                let answer = self.run_client(step, client, *timeout).await;
                self.stop_counting_calls(account);
                let mut simulator = self.simulator.lock();
                check_calls(&mut simulator, false);
                if answer.as_ref().is_ok_and(|answer| answer.error.is_some()) {
                    note_client_failure(&mut simulator);
                }
                answer?
            }
        };
        self.check_answer(step, answer).await
    }

    fn start_counting_calls(&mut self, account: AccountId) {
        let position = self.simulator.lock().journal_position(account);
        self.latest_calls = CallTally::starting_at(position);
    }

    /// Later calls, such as the look-up of `${core}` for an expectation, are not the step's own.
    fn stop_counting_calls(&mut self, account: AccountId) {
        let position = self.simulator.lock().journal_position(account);
        self.latest_calls.stop_at(position);
    }

    async fn apply_control(&mut self, step: &Step, control: &Control) -> Result<(), StepFailure> {
        let account = step.account.unwrap_or_default();
        let result = match control {
            Control::Advance(by) => {
                self.simulator.lock().advance(step.account, by.0);
                Ok(())
            }
            Control::Event(event) => {
                let event = self.filled(step, event).await?;
                self.simulator.lock().add_event(account, event)
            }
            Control::Fault(fault) => {
                let fault = self.filled(step, fault).await?;
                self.simulator.lock().add_fault(account, fault)
            }
            Control::Fact(fact) => {
                let fact = self.filled(step, fact).await?;
                self.simulator
                    .lock()
                    .add_fact(account, &self.region(step), fact);
                Ok(())
            }
            Control::World(world) if world.needs_companion() && self.companion.is_none() => {
                return Err(StepFailure::new(World::NEEDS_COMPANION));
            }
            Control::World(world) => {
                let world = self.filled(step, &**world).await?;
                let mut simulator = self.simulator.lock();
                // An account that is open keeps track of what the old world never used.
                simulator.open_account(account);
                simulator.set_world(step.account, world)
            }
            Control::Calm => {
                self.simulator.lock().calm(account);
                Ok(())
            }
        };
        result.map_err(|mistake| StepFailure::new(mistake.message).at(&[step.verb]))
    }

    /// Applies the step's `error`, or else its `save` and then its `expect`.
    async fn check_answer(&mut self, step: &Step, answer: StepAnswer) -> Result<(), StepFailure> {
        if let Some(wanted) = &step.error {
            let mut wanted = self.filled(step, wanted).await?;
            if self.remote.is_some() {
                // Only the simulator names its rules.
                wanted.rule = None;
            }
            return expect::check_error(&wanted, &answer);
        }
        if let Some(error) = answer.error {
            return Err(StepFailure::new("the step failed").comparing("success", error));
        }
        for (name, written) in &step.save {
            self.resolve_variables(step, written).await?;
            let text = variables::fill_text(written, &self.variables);
            let value = expression::search(&text, &answer.result)
                .map_err(|error| StepFailure::new(error).at(&["save", name]))?;
            self.set_variable(name, value);
        }
        self.conditions(step, "expect", &step.expect)
            .await?
            .check(&answer.result)
    }
}

/// Variables.
impl Runner<'_> {
    fn set_variable(&mut self, name: &str, value: impl Into<Value>) {
        self.variables.insert(name.to_owned(), value.into());
    }

    /// Makes sure that every variable in `text` is set. `${master}`, `${core}` and `${task}` are
    /// looked up in the present cluster, unless the scenario has saved its own.
    async fn resolve_variables(&mut self, step: &Step, text: &str) -> Result<(), StepFailure> {
        for name in variables::names(text) {
            let is_set = self.variables.contains_key(name);
            let is_saved = self.saved_names.contains(name);
            if matches!(name, "master" | "core" | "task") && !(is_set && is_saved) {
                let id = self.node_set_id(step, name).await?;
                self.set_variable(name, id);
            } else if !is_set {
                let message = format!("`{name}` is not set, since the step that sets it failed");
                return Err(StepFailure::new(message));
            }
        }
        Ok(())
    }

    /// Returns a part of a step with its variables filled in.
    async fn filled<T: Serialize + DeserializeOwned>(
        &mut self,
        step: &Step,
        part: &T,
    ) -> Result<T, StepFailure> {
        let written = json!(part);
        self.resolve_variables(step, &written.to_string()).await?;
        serde_json::from_value(variables::fill(written, &self.variables)).map_err(|error| {
            StepFailure::new(format!("a variable does not fit where it is used: {error}"))
        })
    }

    async fn conditions<'c>(
        &mut self,
        step: &Step,
        key: &'static str,
        written: &'c Map<String, Value>,
    ) -> Result<Conditions<'c>, StepFailure> {
        Ok(Conditions {
            key,
            written,
            filled: self.filled(step, written).await?,
        })
    }
}
