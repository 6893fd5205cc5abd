//! The steps that run a client: the reconciler, or any program.

use std::ffi::OsString;

use emr_sim_client::{Error, Plan, Reconciler, Spec};
use emr_sim_document::Span;
use emr_sim_simulator::Clock;
use serde_json::{Value, json};

use super::{Answer, Complaint, Runner, Trouble};
use crate::{format::Step, program, transport::Wire};

const PROGRAM_TIMEOUT: Span = Span::seconds(300);

fn describe(plan: &Plan) -> Value {
    let mut result = json!(plan);
    result["text"] = plan.to_string().into();
    result
}

impl Runner<'_> {
    pub(super) async fn run_client(
        &mut self,
        step: &Step,
        wire: &Wire,
    ) -> Result<Answer, Complaint> {
        if let Some(words) = &step.run {
            return self.run_program(step, wire, words).await;
        }
        let region = self.region(step).to_owned();
        let make = || {
            self.remote.as_ref().map_or_else(
                || wire.client(&region, self.seed),
                |remote| remote.client(&region),
            )
        };
        let mut reconciler = Reconciler::new(
            self.clients
                .entry((wire.account, region.clone()))
                .or_insert_with(make),
        );
        if let Some(timeout) = step.timeout.map(|span| span.0).or(self
            .remote
            .as_ref()
            .map(|remote| remote.reconciler_timeout()))
        {
            reconciler = reconciler.timeout(timeout);
        }

        let result = match (
            &step.import,
            step.plan
                .as_ref()
                .or(step.apply.as_ref())
                .or(step.destroy.as_ref()),
        ) {
            (_, Some(spec)) => {
                let spec: Spec = self.filled(step, spec).await?;
                spec.check()
                    .map_err(|(at, message)| Complaint::new(format!("{at}: {message}")))?;
                self.reconcile(step, &reconciler, &spec).await
            }
            (id, None) => {
                import(
                    &reconciler,
                    &self.filled(step, id).await?.unwrap_or_default(),
                    step.adopt,
                )
                .await
            }
        };
        Ok(result.map_or_else(
            |error| {
                let code = if let Error::Refused { code, .. } = &error {
                    code.clone()
                } else {
                    String::new()
                };
                Trouble {
                    code,
                    message: error.to_string(),
                    ..Trouble::default()
                }
                .into()
            },
            Answer::from,
        ))
    }

    async fn reconcile(
        &mut self,
        step: &Step,
        reconciler: &Reconciler,
        spec: &Spec,
    ) -> Result<Value, Error> {
        if step.plan.is_some() {
            return reconciler.plan(spec).await.map(|plan| describe(&plan));
        }
        if step.destroy.is_some() {
            return reconciler.destroy(spec).await.map(|outcome| json!(outcome));
        }
        let outcome = reconciler.apply(spec).await?;
        self.values
            .insert("cluster".to_owned(), json!(outcome.cluster_id));
        Ok(json!(outcome))
    }

    async fn run_program(
        &mut self,
        step: &Step,
        wire: &Wire,
        words: &Vec<String>,
    ) -> Result<Answer, Complaint> {
        let words: Vec<OsString> = self
            .filled(step, words)
            .await?
            .into_iter()
            .map(OsString::from)
            .collect();
        let (limit, clock) = (
            step.timeout.unwrap_or(PROGRAM_TIMEOUT),
            self.simulator.lock().clock(),
        );
        self.simulator.lock().set_clock(if clock == Clock::Manual {
            Clock::Auto
        } else {
            clock
        });
        let output = program::capture(
            wire,
            &words,
            self.region(step),
            &self.scenario.folder_of(step),
            limit.0,
        )
        .await;
        self.simulator.lock().set_clock(clock);

        let output = output.map_err(|error| {
            Complaint::new(format!("cannot run {:?}: {error}", words[0])).at(&["run"])
        })?;
        let output = output.ok_or_else(|| {
            Complaint::new(format!("the program had not ended after {limit}")).at(&["run"])
        })?;
        let (stdout, stderr) = (
            String::from_utf8_lossy(&output.stdout),
            String::from_utf8_lossy(&output.stderr),
        );
        Ok(match program::exit_code(output.status) {
            0 => {
                json!({"stdout": stdout, "stderr": stderr, "json": serde_json::from_str::<Value>(&stdout).ok()}).into()
            }
            status => Trouble {
                status: status as u16,
                message: format!("{stdout}{stderr}").trim().to_owned(),
                ..Trouble::default()
            }
            .into(),
        })
    }
}

async fn import(reconciler: &Reconciler, id: &str, adopt: bool) -> Result<Value, Error> {
    let spec = reconciler.import(id).await?;
    let plan = reconciler.plan(&spec).await?;
    if adopt {
        reconciler.apply(&spec).await?;
    }
    Ok(json!({"spec": spec.to_json(), "plan": describe(&plan)}))
}
