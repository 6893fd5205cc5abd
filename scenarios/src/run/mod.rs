//! Runs one scenario: against a simulator of its own, in process, or against any other endpoint.

mod answer;
mod api;
mod assertions;
mod clients;
mod expect;
mod gaps;
mod interrupt;
mod observed;
mod parallel;
mod remote;
mod shard;
mod step;
mod supervisor;
mod waiting;
mod words;

use std::{
    collections::{BTreeMap, BTreeSet},
    hash::{BuildHasher, RandomState},
    path::PathBuf,
    sync::Arc,
    time::Instant,
};

use emr_sim_document::Path;
use emr_sim_report::{
    Failure, Outcome, ScenarioPart, Verdict,
    checks::{final_findings, findings_so_far},
    text::explain,
};
use emr_sim_server::{Driver, companion::CompanionSource};
use emr_sim_simulator::{AccountId, Clock, Config, DEFAULT_REGION, Input, Time};
use rand::{Rng, SeedableRng, rngs::ChaCha8Rng};
use serde_json::Value;

use self::{answer::StepFailure, assertions::CallTally, observed::Observer};
pub use self::{interrupt::Interrupt, parallel::in_order, remote::Remote, shard::Shard};
pub(crate) use self::{
    observed::{ClientRun, Observation, Watching},
    supervisor::{Halt, Patience},
    waiting::Wait,
    words::repeat_command,
};
use crate::{
    format::{Scenario, Step, variables::Variables},
    sdk::transport::InProcessTransport,
};

/// A scenario asserts on its journal, so it may keep far more than a server does.
const JOURNAL_BYTES: usize = 256 * 1024 * 1024;

/// How to run scenarios.
#[derive(Clone, Default)]
pub struct Options {
    /// A seed that goes before the scenario's own.
    pub seed: Option<u64>,
    /// A clock that goes before the scenario's own.
    pub clock: Option<Clock>,
    /// The `emr-sim` binary. It stands in for a program's `sleep` and `date` commands, which
    /// without it keep real time.
    pub executable: Option<PathBuf>,
    /// Whether the outcome has the journal and the findings.
    pub keep_recording: bool,
    /// Another endpoint, in place of the simulator.
    pub remote: Option<Remote>,
    /// The emulator of the other services.
    pub companion: Option<CompanionSource>,
    /// Stops the run from another thread.
    pub interrupt: Interrupt,
}

impl Scenario {
    /// Returns the options with the companion that the scenario asks for, unless they have one.
    pub(crate) fn with_own_companion(&self, options: &Options) -> Options {
        let own = self
            .written
            .companion
            .as_ref()
            .map(|_| CompanionSource::default());
        Options {
            companion: options.companion.clone().or(own),
            ..options.clone()
        }
    }

    pub(crate) fn seed(&self, options: &Options) -> u64 {
        options.seed.or(self.written.seed).unwrap_or(0)
    }

    pub(crate) fn start(&self) -> Time {
        let given = self.written.start_time.as_deref();
        given
            .and_then(|text| text.parse().ok())
            .unwrap_or(Time::DEFAULT_START)
    }

    /// Runs the scenario once. Its clients are watched only if `watching` is given. The secrets in
    /// the outcome are not masked yet.
    pub(crate) fn observe(&self, options: &Options, watching: Option<Watching>) -> Observation {
        let started = Instant::now();
        let mut observation = Observation {
            outcome: Outcome {
                name: self.name().to_owned(),
                origin: self.origin().to_owned(),
                seed: self.seed(options),
                ..Outcome::default()
            },
            runs: Vec::new(),
            missed: Vec::new(),
        };
        let outcome = &mut observation.outcome;
        if options.remote.is_some()
            && let Some(reason) = remote::reason_to_skip(self)
        {
            outcome.verdict = Verdict::Skipped(reason);
            return observation;
        }

        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .expect("a runtime can be made");
        let options = &self.with_own_companion(options);
        let mut runner = match runtime.block_on(Runner::new(self, options, watching)) {
            Ok(runner) => runner,
            Err(message) => {
                let error = self.error(&Path::default(), &message);
                outcome.verdict = Verdict::Failed(error.to_string());
                return observation;
            }
        };
        outcome.failure = runtime.block_on(runner.run_steps()).err();
        if let Some(remote) = &runner.remote {
            runtime.block_on(remote.terminate_launched_clusters());
        }

        if let Some(observer) = &mut runner.observer {
            observation.runs = std::mem::take(&mut observer.runs);
            observation.missed = std::mem::take(&mut observer.missed);
        }
        runner.complete(outcome);
        outcome.real = started.elapsed();
        observation
    }
}

struct Runner<'a> {
    scenario: &'a Scenario,
    options: &'a Options,
    seed: u64,
    driver: Arc<Driver>,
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
    /// Only a trial has one.
    observer: Option<Observer>,
}

impl<'a> Runner<'a> {
    async fn new(
        scenario: &'a Scenario,
        options: &'a Options,
        watching: Option<Watching>,
    ) -> Result<Self, String> {
        let seed = scenario.seed(options);
        let observer = watching.map(Observer::new).transpose();
        let observer =
            observer.map_err(|error| format!("cannot make a temporary folder: {error}"))?;
        let written = &scenario.written;
        let own_clock = written.clock.as_deref().and_then(|name| name.parse().ok());
        let config = Config {
            seed,
            clock: options.clock.or(own_clock).unwrap_or(Clock::Manual),
            start: scenario.start(),
            world: written.world.clone(),
            journal_bytes: JOURNAL_BYTES,
            region: written.region.clone().or(Some(DEFAULT_REGION.to_owned())),
            ..Config::default()
        };
        let driver = Driver::start(config, options.companion.as_ref()).await?;
        driver.lock().reader().ignores_calls = true;
        driver.lock().reader().allow(&written.allow);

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
            driver,
            remote: options.remote.as_ref().map(remote::RemoteRun::new),
            variables: Variables::from([("unique".to_owned(), unique.into())]),
            node_set_ids: BTreeMap::new(),
            clients: BTreeMap::new(),
            saved_names: saved_names.map(String::as_str).collect(),
            all_calls: CallTally::default(),
            latest_calls: CallTally::default(),
            parts: Vec::new(),
            observer,
        })
    }

    async fn run_steps(&mut self) -> Result<(), Failure> {
        let mut last_optional_step_failed = false;
        for (index, step) in self.scenario.steps.iter().enumerate() {
            if step.if_failed && !last_optional_step_failed {
                continue;
            }
            if step.trouble.is_some() {
                return Box::pin(self.run_from_trouble(index)).await;
            }
            let result = self.run_one(index, step).await?;
            if step.may_fail {
                last_optional_step_failed = result.is_err();
            } else if let Err(failure) = result {
                return Err(self.failure_at(index, failure));
            }
        }
        Ok(())
    }

    /// Returns whether a step held. The outer error ends the scenario, whatever the step allows.
    async fn run_one(
        &mut self,
        index: usize,
        step: &Step,
    ) -> Result<Result<(), StepFailure>, Failure> {
        if self.options.keep_recording {
            self.note_start_of(index);
        }
        let interrupt = &self.options.interrupt;
        let run_and_deliver = async {
            let result = self.run_step(index, step).await;
            self.driver.deliver().await;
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
        match self.driver.first_error() {
            Some(problem) => Err(self.failure_at(index, StepFailure::new(problem))),
            None => Ok(result),
        }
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
        let position = self.journal_position(AccountId::default());
        if let Some(previous) = self.parts.last_mut() {
            previous.entries.end = position;
        }
        self.parts.push(ScenarioPart {
            index,
            heading: words::heading(self.scenario, index),
            entries: position..u64::MAX,
        });
    }

    /// Fills in the verdict, the simulated time and, if they were asked for, the journal and the
    /// findings.
    fn complete(mut self, outcome: &mut Outcome) {
        let keeps_recording = self.options.keep_recording;
        let findings = if outcome.failure.is_none() {
            let findings = final_findings(&mut self.driver.lock());
            // A trial judges its gaps with its other findings.
            if self.observer.is_none() {
                outcome.failure = self.first_gap(&findings);
            }
            findings
        } else if keeps_recording {
            // What a scenario never came to is no news.
            findings_so_far(&mut self.driver.lock(), None)
        } else {
            Vec::new()
        };
        let mut recording = None;
        if (keeps_recording || outcome.failure.is_some()) && self.remote.is_none() {
            recording = Some(self.driver.lock().history(None).recording());
        }
        if let Some(failure) = &outcome.failure {
            let endpoint = self.options.remote.as_ref().map(Remote::url);
            let command =
                words::repeat_command(self.scenario, self.seed, self.options.clock, endpoint);
            outcome.verdict = Verdict::Failed(explain(failure, recording.as_ref(), &command));
        }
        let end = match &recording {
            Some(recording) => recording.head.end,
            None => self.driver.lock().history(None).latest(),
        };
        outcome.simulated = end.since(self.scenario.start());
        outcome.steps = std::mem::take(&mut self.parts);
        if keeps_recording && recording.is_some() {
            outcome.findings = findings;
            outcome.recording = recording;
        }
    }

    fn transport(&self, account: Option<AccountId>) -> InProcessTransport {
        InProcessTransport::new(self.driver.clone(), account.unwrap_or_default())
    }

    /// Opens an account, and returns the position that the journal's next entry will have.
    fn journal_position(&self, account: AccountId) -> u64 {
        let mut simulator = self.driver.lock();
        simulator.apply(Input::Account(account));
        simulator.history(None).next_position()
    }

    fn region(&self, step: &Step) -> String {
        let region = step
            .region
            .as_ref()
            .or(self.scenario.written.region.as_ref());
        region.map_or(DEFAULT_REGION, String::as_str).to_owned()
    }
}
