//! Runs one scenario: against a simulator of its own, in process, or against any other endpoint.

mod api;
mod assertions;
mod clients;
pub(crate) mod expect;
mod outcome;
mod remote;
pub(crate) mod variables;

use std::{
    collections::BTreeMap,
    hash::{BuildHasher, RandomState},
    ops::Range,
    time::Instant,
};

use emr_sim_document::Path;
use emr_sim_simulator::{AccountId, Clock, Config, Journal, Shared, Time};
use outcome::{Answer, Complaint, Trouble};
pub use outcome::{Outcome, Verdict};
use rand::{Rng, SeedableRng, rngs::ChaCha8Rng};
pub use remote::Remote;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{Scenario, format::Step, report, transport::Wire};

/// How to run scenarios.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// Goes before the scenario's own.
    pub seed: Option<u64>,
    /// Whether the outcome has the journal and the findings.
    pub keep_journal: bool,
    /// Another endpoint, in place of the simulator.
    #[doc(hidden)]
    pub remote: Option<Remote>,
}

struct Runner<'a> {
    scenario: &'a Scenario,
    seed: u64,
    simulator: Shared,
    remote: Option<remote::Session<'a>>,
    values: BTreeMap<String, Value>,
    /// The groups or fleets of each cluster, listed at the first use of `${master}`, `${core}` or
    /// `${task}`.
    node_sets: BTreeMap<(String, String), Value>,
    /// SDK clients by account and region.
    clients: BTreeMap<(AccountId, String), aws_sdk_emr::Client>,
    /// The journal entries of each step that made calls, and whether it ran a client.
    spans: Vec<(AccountId, Range<u64>, bool)>,
    last_failed: bool,
}

impl Scenario {
    /// It blocks, so do not call it from async code.
    pub fn run(&self, options: &Options) -> Outcome {
        let (started, seed) = (
            Instant::now(),
            options.seed.or(self.script.seed).unwrap_or(0),
        );
        let mut outcome = Outcome::new(self.name(), self.origin(), seed);
        if let Some(reason) = options
            .remote
            .as_ref()
            .and_then(|_| remote::reason_to_skip(&self.script))
        {
            return Outcome {
                verdict: Verdict::Skipped(reason),
                ..outcome
            };
        }
        let mut runner = Runner::new(self, seed, options);
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .expect("a runtime can be made");
        let result = runtime.block_on(runner.all_steps(&mut outcome, options));
        runtime.block_on(runner.end_remote_clusters());

        let journal = (options.remote.is_none() && (options.keep_journal || result.is_err()))
            .then(|| runner.journal());
        if let Err((index, complaint)) = result {
            let error = self.error(&complaint.at, &complaint.message);
            outcome.failed_at = Some((index, error.line()));
            let repeat =
                report::repeat_command(self, seed, options.remote.as_ref().map(Remote::url));
            outcome.verdict = Verdict::Failed(report::explain(
                &error,
                complaint.comparison,
                journal.as_ref(),
                &repeat,
            ));
        }
        let now = journal
            .as_ref()
            .map_or_else(|| runner.simulator.lock().latest(), |journal| journal.end);
        outcome.simulated = now.since(Time::DEFAULT_START);
        if let Some(journal) = journal.filter(|_| options.keep_journal) {
            (outcome.findings, outcome.journal) = (runner.findings(&journal), Some(journal));
        }
        Outcome {
            real: started.elapsed(),
            ..outcome
        }
    }
}

/// What the scenario set up that never happened.
pub(crate) fn unfired(wire: &Wire) -> Option<String> {
    let (faults, events) = wire.simulator.lock().unfired(wire.account);
    let fault = faults
        .first()
        .map(|fault| format!("this fault never fired: {}", json!(fault)));
    fault.or(events.first().map(|event| {
        format!(
            "the call that this event waits for never came: {}",
            json!(event)
        )
    }))
}

impl<'a> Runner<'a> {
    fn new(scenario: &'a Scenario, seed: u64, options: &'a Options) -> Self {
        let mut config = Config::default();
        let clock = scenario
            .script
            .clock
            .as_deref()
            .and_then(|clock| clock.parse().ok())
            .unwrap_or(Clock::Manual);
        (
            config.seed,
            config.clock,
            config.world,
            config.journal_bytes,
        ) = (seed, clock, scenario.script.world.clone(), 256 << 20);
        // Another endpoint remembers earlier runs, so there the names must be new each time.
        let unique = if options.remote.is_some() {
            RandomState::new().hash_one(seed)
        } else {
            ChaCha8Rng::seed_from_u64(seed).next_u64()
        };
        Self {
            scenario,
            seed,
            simulator: Shared::new(config),
            remote: options.remote.as_ref().map(remote::Session::new),
            values: [("unique".to_owned(), format!("{:010x}", unique >> 24).into())].into(),
            node_sets: BTreeMap::new(),
            clients: BTreeMap::new(),
            spans: Vec::new(),
            last_failed: false,
        }
    }

    fn journal(&self) -> Journal {
        let mut journal = self.simulator.lock().journal(None);
        journal.name = Some(self.scenario.name().to_owned());
        journal
    }

    fn wire(&self, step: &Step) -> Wire {
        let account = step
            .account
            .as_deref()
            .and_then(|account| account.parse().ok())
            .unwrap_or_default();
        Wire {
            simulator: self.simulator.clone(),
            account,
        }
    }

    fn region<'s>(&'s self, step: &'s Step) -> &'s str {
        step.region
            .as_deref()
            .or(self.scenario.script.region.as_deref())
            .unwrap_or("us-east-1")
    }

    /// The error has the number of the step, and a place within the whole scenario.
    async fn all_steps(
        &mut self,
        outcome: &mut Outcome,
        options: &Options,
    ) -> Result<(), (usize, Complaint)> {
        let steps = &self.scenario.script.steps;
        for (index, step) in steps.iter().enumerate() {
            if step.if_failed && !self.last_failed {
                continue;
            }
            if options.keep_journal {
                let seq = self.simulator.lock().journal_position(AccountId::default());
                outcome.headings.push(outcome::Heading {
                    step: index,
                    seq,
                    text: report::heading(step),
                });
            }
            let result = tokio::select! {
                biased;
                () = remote::interrupted(options.remote.as_ref()) => Err(Complaint::new("the run was interrupted")),
                result = Box::pin(self.step(step)) => result,
            };
            if step.may_fail {
                self.last_failed = result.is_err();
            } else if let Err(complaint) = result {
                return Err((
                    index,
                    Complaint {
                        at: Path::from("steps").join(index).extend(&complaint.at),
                        ..complaint
                    },
                ));
            }
        }
        let accounts = steps
            .iter()
            .filter(|step| step.fault.is_some() || step.event.is_some())
            .map(|step| self.wire(step));
        let Some(message) = accounts
            .chain([self.wire(&Step::default())])
            .find_map(|wire| unfired(&wire))
        else {
            return Ok(());
        };
        let armed = |step: &Step| {
            [json!(step.fault), json!(step.event)]
                .iter()
                .any(|it| !it.is_null() && message.ends_with(&it.to_string()))
        };
        let at = steps
            .iter()
            .rposition(armed)
            .map_or("world".into(), |index| Path::from("steps").join(index));
        Err((
            steps.len(),
            Complaint {
                at,
                ..Complaint::new(message)
            },
        ))
    }

    async fn step(&mut self, step: &Step) -> Result<(), Complaint> {
        let wire = self.wire(step);
        let account = self
            .remote
            .as_ref()
            .and_then(|remote| remote.account())
            .unwrap_or(wire.account.to_string());
        self.values.extend([
            ("region".to_owned(), self.region(step).into()),
            ("account".to_owned(), account.into()),
        ]);
        let Some(answer) = self.perform(step, &wire).await? else {
            return Ok(());
        };

        if let Some(wanted) = &step.error {
            return expect::error_holds(
                &self.filled(step, wanted).await?,
                &answer,
                self.remote.is_none(),
            );
        }
        if let Some(trouble) = answer.error {
            return Err(Complaint::new("the step failed").comparing("success", trouble));
        }
        for (name, expression) in &step.save {
            let expression =
                variables::fill_text(expression, self.values_for(step, expression).await?);
            let found = expect::search(&expression, &answer.result)
                .map_err(|error| Complaint::new(error).at(&["save", name]))?;
            self.values.insert(name.clone(), found);
        }
        expect::holds(
            "expect",
            &step.expect,
            &self.filled(step, &step.expect).await?,
            &answer.result,
        )
    }

    /// `None` from the verbs that have no result.
    async fn perform(&mut self, step: &Step, wire: &Wire) -> Result<Option<Answer>, Complaint> {
        let mistake =
            |verb| move |(_, message): (Path, String)| Complaint::new(message).at(&[verb]);
        if let Some(by) = step.advance {
            self.simulator.lock().advance(None, by.0);
        } else if let Some(event) = &step.event {
            let event = self.filled(step, event).await?;
            self.simulator
                .lock()
                .add_event(wire.account, event)
                .map_err(mistake("event"))?;
        } else if let Some(fault) = &step.fault {
            self.simulator
                .lock()
                .add_fault(wire.account, fault.clone())
                .map_err(mistake("fault"))?;
        } else if let Some(world) = &step.world {
            unfired(wire).map_or(Ok(()), |message| {
                Err(Complaint::new(format!(
                    "a new world drops what is waiting, and {message}"
                )))
            })?;
            let world = self.filled(step, world).await?;
            self.simulator
                .lock()
                .set_world(None, world)
                .map_err(mistake("world"))?;
        } else if step.calm {
            self.simulator.lock().calm(wire.account);
        } else if let Some(wanted) = &step.checks {
            self.assert_findings(wanted)?;
        } else if let Some(wanted) = &step.calls {
            return self.assert_calls(wanted).map(Some);
        } else {
            let first = self.simulator.lock().journal_position(wire.account);
            let answer = if step.runs_client() {
                self.run_client(step, wire).await
            } else {
                self.call_api(step).await
            };
            self.spans.push((
                wire.account,
                first..self.simulator.lock().journal_position(wire.account),
                step.runs_client(),
            ));
            return answer.map(Some);
        }
        Ok(None)
    }

    /// The variables, with those that `text` uses all set.
    async fn values_for(
        &mut self,
        step: &Step,
        text: &str,
    ) -> Result<&BTreeMap<String, Value>, Complaint> {
        for name in variables::names(text) {
            let saved = self
                .scenario
                .script
                .steps
                .iter()
                .any(|step| step.save.contains_key(name))
                && self.values.contains_key(name);
            if ["master", "core", "task"].contains(&name) && !saved {
                let id = self.node_set_id(step, name).await?;
                self.values.insert(name.to_owned(), id);
            } else if !self.values.contains_key(name) {
                return Err(Complaint::new(format!(
                    "`{name}` is not set, since the step that sets it failed"
                )));
            }
        }
        Ok(&self.values)
    }

    /// A part of a step, with its variables filled in.
    async fn filled<T: Serialize + DeserializeOwned>(
        &mut self,
        step: &Step,
        part: &T,
    ) -> Result<T, Complaint> {
        let written = json!(part);
        let filled = variables::fill(&written, self.values_for(step, &written.to_string()).await?);
        serde_json::from_value(filled).map_err(|error| {
            Complaint::new(format!("a variable does not fit where it is used: {error}"))
        })
    }
}
