//! Runs one step of a scenario, with its variables filled in, and checks its answer.

use emr_sim_simulator::{AccountId, Control, Input, Scope};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};

use super::{
    Runner,
    answer::{StepAnswer, StepFailure},
    assertions::CallTally,
    expect::{self, Conditions},
    remote,
};
use crate::format::{ControlStep, Step, StepAction, expression, variables};

impl Runner<'_> {
    pub(super) async fn run_step(&mut self, index: usize, step: &Step) -> Result<(), StepFailure> {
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
                self.driver.lock().reader().ignores_calls = false;
                let answer = self.run_client(index, step, client, *timeout).await;
                self.stop_counting_calls(account);
                let mut simulator = self.driver.lock();
                simulator.reader().ignores_calls = true;
                if answer.as_ref().is_ok_and(|answer| answer.error.is_some()) {
                    simulator.reader().note_client_failure();
                }
                answer?
            }
        };
        self.check_answer(step, answer).await
    }

    fn start_counting_calls(&mut self, account: AccountId) {
        let position = self.journal_position(account);
        self.latest_calls = CallTally::starting_at(position);
    }

    /// Later calls, such as the look-up of `${core}` for an expectation, are not the step's own.
    fn stop_counting_calls(&mut self, account: AccountId) {
        let position = self.journal_position(account);
        self.latest_calls.stop_at(position);
    }

    pub(super) async fn apply_control(
        &mut self,
        step: &Step,
        control: &ControlStep,
    ) -> Result<(), StepFailure> {
        let account = step.account.unwrap_or_default();
        let control = match control {
            ControlStep::Advance(by) => Control::Advance(by.0),
            ControlStep::Event(event) => Control::AddEvent(self.filled(step, event).await?),
            ControlStep::Fault(fault) => Control::AddFault(self.filled(step, fault).await?),
            ControlStep::Calm => Control::Calm,
            ControlStep::World(world) => {
                self.driver
                    .check_can_serve(world)
                    .map_err(StepFailure::new)?;
                let world = self.filled(step, world).await?;
                // An account that is open keeps track of what the old world never used.
                self.driver.lock().apply(Input::Account(account));
                Control::SetWorld(world)
            }
            ControlStep::Fact(fact) => {
                let fact = self.filled(step, fact).await?;
                let region = self.region(step).into();
                self.driver
                    .lock()
                    .apply(Input::Fact(Scope { account, region }, fact));
                return Ok(());
            }
        };
        let result = self.driver.lock().control(step.account, control);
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
    pub(super) fn set_variable(&mut self, name: &str, value: impl Into<Value>) {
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
    pub(super) async fn filled<T: Serialize + DeserializeOwned>(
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

    pub(super) async fn conditions<'c>(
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
