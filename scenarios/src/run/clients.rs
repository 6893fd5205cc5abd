//! The steps that run a client: the reconciler, or any program.

use std::{
    ffi::OsString, future::pending, io, path::PathBuf, pin::Pin, process::Output, rc::Rc,
    time::Duration,
};

use emr_sim_client::{Error, Import, Plan, Reconciler, Spec};
use emr_sim_document::Span;
use emr_sim_report::Verdict;
use emr_sim_server::{
    Session, SessionOptions,
    process::{ProcessGroup, Program, exit_code},
    setup::{Setup, SetupOptions},
};
use emr_sim_simulator::{Clock, Input};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::{
    Runner,
    answer::{CallError, StepAnswer, StepFailure},
};
use crate::format::{ClientAction, ProgramStep, Reconcile, Step};

const DEFAULT_PROGRAM_TIMEOUT: Span = Span::seconds(300);
/// A program that has been killed gets this long to be gone.
const TIME_TO_DIE: Duration = Duration::from_secs(2);

pub(super) type ClientResult = Result<StepAnswer, StepFailure>;

/// A client that is ready to be started, as often as need be.
pub(super) enum Client {
    Reconcile(Reconciler, Reconcile, Box<Spec>),
    Import {
        reconciler: Reconciler,
        cluster: String,
        adopts: bool,
    },
    Program(Box<ServedProgram>),
}

/// A program, and the session that serves the simulator to it.
pub(super) struct ServedProgram {
    words: Vec<OsString>,
    folder: PathBuf,
    pub(super) session: Session,
    pub(super) setup: Setup,
    /// The scenario's clock, which comes back when the program has ended.
    own_clock: Clock,
}

/// A client that has been started. Dropping this ends it, with whatever it has started.
pub(super) struct StartedClient<'a> {
    pub(super) result: Pin<Box<dyn Future<Output = ClientResult> + 'a>>,
    /// The reconciler has none.
    pub(super) processes: Option<Rc<ProcessGroup>>,
}

impl StartedClient<'_> {
    /// Kills the client. Returns what a program has printed.
    pub(super) async fn kill(self) -> Option<StepAnswer> {
        self.processes?.kill();
        timeout(TIME_TO_DIE, self.result).await.ok()?.ok()
    }
}

impl Client {
    pub(super) fn start(&self) -> Result<StartedClient<'_>, StepFailure> {
        let mut processes = None;
        let result: Pin<Box<dyn Future<Output = ClientResult>>> = match self {
            Self::Reconcile(reconciler, command, spec) => Box::pin(async {
                Ok(reconciler_answer(
                    reconcile(reconciler, *command, spec).await,
                ))
            }),
            Self::Import {
                reconciler,
                cluster,
                adopts,
            } => Box::pin(async {
                Ok(reconciler_answer(
                    import(reconciler, cluster, *adopts).await,
                ))
            }),
            Self::Program(program) => {
                let group =
                    ProcessGroup::new().map_err(|error| cannot_run(&program.words, &error))?;
                let group = processes.insert(Rc::new(group)).clone();
                Box::pin(async move { program.run(&group).await })
            }
        };
        Ok(StartedClient { result, processes })
    }

    async fn run_to_its_end(&self, limit: Option<Span>) -> ClientResult {
        let started = self.start()?;
        if started.processes.is_none() {
            return started.result.await;
        }
        let limit = limit.unwrap_or(DEFAULT_PROGRAM_TIMEOUT);
        timeout(limit.0, started.result).await.unwrap_or_else(|_| {
            Err(StepFailure::new(format!("the program had not ended after {limit}")).at(&["run"]))
        })
    }
}

impl ServedProgram {
    async fn run(&self, group: &ProcessGroup) -> ClientResult {
        let program = Program {
            words: &self.words,
            environment: &self.setup.environment,
        };
        match program.capture(&self.folder, group).await {
            Ok(output) => Ok(program_answer(&output)),
            Err(error) => Err(cannot_run(&self.words, &error)),
        }
    }
}

impl Runner<'_> {
    pub(super) async fn run_client(
        &mut self,
        index: usize,
        step: &Step,
        action: &ClientAction,
        timeout: Option<Span>,
    ) -> ClientResult {
        let mut client = self.prepare_client(step, action, timeout).await?;
        let result = match self.observer {
            Some(_) => self.observe_client(index, step, &mut client, timeout).await,
            None => {
                let result = client.run_to_its_end(timeout).await;
                self.let_workflows_end(index, &client).await;
                result
            }
        };
        if let Client::Program(program) = client {
            self.stop_serving(*program).await?;
        }
        let answer = result?;
        if step.is_apply() && answer.error.is_none() {
            self.set_variable("cluster", answer.result["cluster_id"].clone());
        }
        Ok(answer)
    }

    /// What a program has started is left running for the next step, if there is one.
    pub(super) async fn let_workflows_end(&self, index: usize, client: &Client) {
        if let Client::Program(program) = client
            && index + 1 == self.scenario.steps.len()
        {
            program.session.let_workflows_end().await;
        }
    }

    async fn prepare_client(
        &mut self,
        step: &Step,
        action: &ClientAction,
        timeout: Option<Span>,
    ) -> Result<Client, StepFailure> {
        Ok(match action {
            ClientAction::Program(program) => {
                Client::Program(self.serve(step, program).await?.into())
            }
            ClientAction::Reconcile(command, spec) => {
                let spec: Spec = self.filled(step, &**spec).await?;
                spec.check()
                    .map_err(|mistake| StepFailure::new(mistake.to_string()))?;
                Client::Reconcile(self.reconciler(step, timeout), *command, spec.into())
            }
            ClientAction::Import { cluster, adopt } => Client::Import {
                cluster: self.filled(step, cluster).await?,
                reconciler: self.reconciler(step, timeout),
                adopts: *adopt,
            },
        })
    }

    fn reconciler(&mut self, step: &Step, timeout: Option<Span>) -> Reconciler {
        let transport = self.transport(step.account);
        let region = self.region(step);
        let client = self
            .clients
            .entry((transport.account, region.clone()))
            .or_insert_with(|| match &self.remote {
                Some(remote) => remote.client(&region),
                None => transport.client(&region, self.seed),
            });
        let mut reconciler = Reconciler::new(client);
        let account = match &self.remote {
            Some(remote) => remote.account(),
            None => Some(transport.account.to_string()),
        };
        if let Some(account) = account {
            reconciler = reconciler.account(account);
        }
        match (timeout, &self.remote) {
            (Some(timeout), _) => reconciler.timeout(timeout.0),
            (None, Some(remote)) => reconciler.timeout(remote.reconciler_timeout()),
            (None, None) => reconciler,
        }
    }

    /// Starts to serve the simulator on a loopback port, for a program.
    async fn serve(
        &mut self,
        step: &Step,
        program: &ProgramStep,
    ) -> Result<ServedProgram, StepFailure> {
        let words = self.filled(step, &program.words).await?;
        let words = Vec::from_iter(words.into_iter().map(OsString::from));
        let own_clock = self.driver.lock().time().clock;
        self.driver
            .lock()
            .apply(Input::Clock(own_clock.for_program()));
        match self.start_session(step, program).await {
            Ok((session, setup)) => Ok(ServedProgram {
                words,
                folder: self.scenario.program_folder(program.dir.as_deref()),
                session,
                setup,
                own_clock,
            }),
            Err(error) => {
                self.driver.lock().apply(Input::Clock(own_clock));
                Err(cannot_run(&words, &error))
            }
        }
    }

    async fn start_session(
        &self,
        step: &Step,
        program: &ProgramStep,
    ) -> io::Result<(Session, Setup)> {
        let options = SessionOptions {
            is_private: true,
            runs_steps: program.runs_steps,
            ignores_pauses: self.scenario.written.start_time.is_some(),
            ..SessionOptions::default()
        };
        let session = Session::start(self.driver.clone(), options).await?;
        let setup = session.set_up(&SetupOptions {
            account: step.account.unwrap_or_default(),
            region: &self.region(step),
            profiles: Some(&program.profiles),
            executable: self.options.executable.as_deref(),
        })?;
        Ok((session, setup))
    }

    async fn stop_serving(&self, program: ServedProgram) -> Result<(), StepFailure> {
        let verdict = program.session.finish(pending()).await.verdict;
        self.driver.lock().apply(Input::Clock(program.own_clock));
        match verdict {
            Verdict::Failed(error) => Err(cannot_run(&program.words, &io::Error::other(error))),
            _ => Ok(()),
        }
    }
}

fn cannot_run(words: &[OsString], error: &io::Error) -> StepFailure {
    let message = match error.kind() {
        io::ErrorKind::FileTooLarge => error.to_string(),
        _ => format!("cannot run {:?}: {error}", words[0]),
    };
    StepFailure::new(message).at(&["run"])
}

async fn reconcile(
    reconciler: &Reconciler,
    command: Reconcile,
    spec: &Spec,
) -> Result<Value, Error> {
    Ok(match command {
        Reconcile::Plan => plan_result(&reconciler.plan(spec).await?),
        Reconcile::Destroy => json!(reconciler.destroy(spec).await?),
        Reconcile::Apply => json!(reconciler.apply(spec).await?),
    })
}

async fn import(reconciler: &Reconciler, cluster: &str, adopts: bool) -> Result<Value, Error> {
    let Import { spec, notes, .. } = reconciler.import(cluster).await?;
    let plan = reconciler.plan(&spec).await?;
    if adopts {
        reconciler.apply(&spec).await?;
    }
    Ok(json!({"spec": spec.to_json(), "notes": notes, "plan": plan_result(&plan)}))
}

fn reconciler_answer(result: Result<Value, Error>) -> StepAnswer {
    result.map_or_else(|error| call_error(&error).into(), StepAnswer::from)
}

fn plan_result(plan: &Plan) -> Value {
    let mut result = json!(plan);
    result["text"] = plan.to_string().into();
    result
}

fn call_error(error: &Error) -> CallError {
    let code = match error {
        Error::Refused { code, .. } => code.clone(),
        _ => String::new(),
    };
    CallError {
        code,
        message: error.to_string(),
        ..CallError::default()
    }
}

fn program_answer(output: &Output) -> StepAnswer {
    let stdout = String::from_utf8_lossy(&output.stdout);
    let stderr = String::from_utf8_lossy(&output.stderr);
    let status = exit_code(output.status);
    if status != 0 {
        let message = format!("{stdout}{stderr}").trim().to_owned();
        return CallError {
            status: status as u16,
            message,
            ..CallError::default()
        }
        .into();
    }
    let parsed = serde_json::from_str::<Value>(&stdout).ok();
    json!({"stdout": stdout, "stderr": stderr, "json": parsed}).into()
}
