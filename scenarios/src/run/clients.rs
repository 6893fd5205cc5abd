//! The steps that run a client: the reconciler, or any program.

use std::{ffi::OsString, future::pending, io, path::Path, process::Output};

use emr_sim_client::{Error, Import, Plan, Reconciler, Spec};
use emr_sim_document::Span;
use emr_sim_report::Verdict;
use emr_sim_server::{
    Session, SessionOptions,
    process::{Program, exit_code},
    setup::SetupOptions,
};
use emr_sim_simulator::Input;
use serde_json::{Value, json};

use super::{
    Runner,
    answer::{CallError, StepAnswer, StepFailure},
};
use crate::format::{ClientAction, Reconcile, Step};

const DEFAULT_PROGRAM_TIMEOUT: Span = Span::seconds(300);

impl Runner<'_> {
    pub(super) async fn run_client(
        &mut self,
        step: &Step,
        client: &ClientAction,
        timeout: Option<Span>,
    ) -> Result<StepAnswer, StepFailure> {
        let result = match client {
            ClientAction::Program { words, dir } => {
                let words = self.filled(step, words).await?;
                let timeout = timeout.unwrap_or(DEFAULT_PROGRAM_TIMEOUT);
                return self.run_program(step, words, dir.as_deref(), timeout).await;
            }
            ClientAction::Reconcile(command, spec) => {
                let spec: Spec = self.filled(step, &**spec).await?;
                spec.check()
                    .map_err(|mistake| StepFailure::new(mistake.to_string()))?;
                let reconciler = self.reconciler(step, timeout);
                self.reconcile(&reconciler, *command, &spec).await
            }
            ClientAction::Import { cluster, adopt } => {
                let id = self.filled(step, cluster).await?;
                let reconciler = self.reconciler(step, timeout);
                async {
                    let Import { spec, notes, .. } = reconciler.import(&id).await?;
                    let plan = reconciler.plan(&spec).await?;
                    if *adopt {
                        reconciler.apply(&spec).await?;
                    }
                    Ok(json!({"spec": spec.to_json(), "notes": notes, "plan": plan_result(&plan)}))
                }
                .await
            }
        };
        Ok(result.map_or_else(|error| call_error(&error).into(), StepAnswer::from))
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

    async fn reconcile(
        &mut self,
        reconciler: &Reconciler,
        command: Reconcile,
        spec: &Spec,
    ) -> Result<Value, Error> {
        match command {
            Reconcile::Plan => Ok(plan_result(&reconciler.plan(spec).await?)),
            Reconcile::Destroy => Ok(json!(reconciler.destroy(spec).await?)),
            Reconcile::Apply => {
                let outcome = reconciler.apply(spec).await?;
                self.set_variable("cluster", outcome.cluster_id.clone());
                Ok(json!(outcome))
            }
        }
    }

    async fn run_program(
        &self,
        step: &Step,
        words: Vec<String>,
        dir: Option<&Path>,
        timeout: Span,
    ) -> Result<StepAnswer, StepFailure> {
        let words: Vec<OsString> = words.into_iter().map(OsString::from).collect();
        let folder = self.scenario.program_folder(dir);
        let clock = self.driver.lock().time().clock;
        self.driver.lock().apply(Input::Clock(clock.for_program()));
        let result = self.serve_and_capture(step, &words, &folder, timeout).await;
        self.driver.lock().apply(Input::Clock(clock));

        let message = match result {
            Ok(Some(output)) => return Ok(program_answer(&output)),
            Ok(None) => format!("the program had not ended after {timeout}"),
            Err(error) if error.kind() == io::ErrorKind::FileTooLarge => error.to_string(),
            Err(error) => format!("cannot run {:?}: {error}", words[0]),
        };
        Err(StepFailure::new(message).at(&["run"]))
    }

    /// Serves the simulator on a loopback port for as long as a program runs. Returns `None` if the
    /// program did not end in time.
    async fn serve_and_capture(
        &self,
        step: &Step,
        words: &[OsString],
        folder: &Path,
        timeout: Span,
    ) -> io::Result<Option<Output>> {
        let options = SessionOptions {
            is_private: true,
            ..SessionOptions::default()
        };
        let session = Session::start(self.driver.clone(), options).await?;
        let setup = session.set_up(&SetupOptions {
            account: step.account.unwrap_or_default(),
            region: &self.region(step),
            profiles: Some(&[]),
            executable: self.options.executable.as_deref(),
        })?;
        let environment = &setup.environment;
        let output = Program { words, environment }
            .capture(folder, timeout.0)
            .await;
        match session.finish(pending()).await.verdict {
            Verdict::Failed(error) => Err(io::Error::other(error)),
            _ => output,
        }
    }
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
