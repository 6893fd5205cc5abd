//! A notebook execution.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use crate::{
    cluster::{
        index::NotebookIndex,
        machine::{Machine, Status, triggers},
        tags::Tags,
        timers::{Resource, Timer, Timers},
    },
    id::{ClusterId, Scope},
    rules,
    time::Time,
    wire::{self, NotebookExecutionStatus as State},
    world::Timings,
};

/// How long EMR takes to pick up an execution that is new, or whose cluster has just become ready.
/// This is an estimate.
const PICK_UP_DELAY: Duration = Duration::from_secs(5);

/// How long an execution stays in each other passing state. This is an estimate.
const PASSING_STATE_DURATION: Duration = Duration::from_secs(10);

triggers!(Progress, Stop, Fail, End);

impl Machine for State {
    type Trigger = Trigger;
    const START: Self = Self::StartPending;
    const TRIGGERS: &[Trigger] = Trigger::ALL;

    fn next(self, trigger: Trigger) -> Option<Self> {
        use State::*;
        match (self, trigger) {
            (StartPending, Trigger::Progress) => Some(Starting),
            (Starting, Trigger::Progress) => Some(Running),
            (Running, Trigger::Progress) => Some(Finishing),
            (StopPending, Trigger::Progress) => Some(Stopping),
            (StartPending | Starting | Running, Trigger::Stop) => Some(StopPending),
            (StartPending | Starting | Running, Trigger::Fail) => Some(Failing),
            (Finishing, Trigger::End) => Some(Finished),
            (Failing, Trigger::End) => Some(Failed),
            (StopPending | Stopping, Trigger::End) => Some(Stopped),
            _ => None,
        }
    }
}

#[derive(Debug, Clone)]
pub(crate) struct S3Location {
    pub(crate) bucket: Option<String>,
    pub(crate) key: Option<String>,
}

/// An execution as its caller asked for it.
#[derive(Debug)]
pub(crate) struct NotebookDefinition {
    pub(crate) id: Arc<str>,
    pub(crate) name: Option<String>,
    pub(crate) cluster: ClusterId,
    pub(crate) editor_id: Option<String>,
    pub(crate) source: Option<S3Location>,
    pub(crate) output: Option<S3Location>,
    pub(crate) output_uri: String,
    pub(crate) output_format: Option<wire::OutputNotebookFormat>,
    pub(crate) parameters: Option<String>,
    pub(crate) environment_variables: Option<BTreeMap<String, String>>,
    pub(crate) execution_role: Option<String>,
    pub(crate) master_security_group: Option<String>,
    pub(crate) notebook_security_group: Option<String>,
    pub(crate) tags: Tags,
}

/// What an execution needs to know of its cluster.
pub(crate) struct NotebookHost {
    pub(crate) is_up: bool,
    /// Whether the cluster has the application JupyterEnterpriseGateway.
    pub(crate) has_gateway: bool,
}

#[derive(Debug, Clone)]
pub(crate) struct Notebook {
    index: NotebookIndex,
    definition: Arc<NotebookDefinition>,
    status: Status<State>,
    failure: Option<String>,
}

/// Changing the execution.
impl Notebook {
    pub(crate) fn start(
        index: NotebookIndex,
        definition: NotebookDefinition,
        timers: &mut Timers,
    ) -> Self {
        let resource = Resource::Notebook(definition.id.clone());
        let status = timers.create(resource, definition.name.as_deref());
        timers.schedule_in(Timer::AdvanceNotebook(index), PICK_UP_DELAY);
        Self {
            index,
            definition: Arc::new(definition),
            status,
            failure: None,
        }
    }

    /// Moves to the next state, and sets the timer for the one after.
    pub(crate) fn advance(&mut self, host: NotebookHost, timings: &Timings, timers: &mut Timers) {
        match self.state() {
            // The execution waits, and `resume` takes it up again.
            State::Starting if !host.is_up => {}
            State::Starting if !host.has_gateway => {
                let failure =
                    rules::NOTEBOOK_WITHOUT_GATEWAY.failure_with([&self.definition.cluster]);
                self.fire(Trigger::Fail, timers);
                timers.explain_failure(&failure);
                self.failure = Some(failure.message);
                self.advance_in(PASSING_STATE_DURATION, timers);
            }
            State::Starting => {
                self.fire(Trigger::Progress, timers);
                self.advance_in(timings.interactive(), timers);
            }
            State::StartPending | State::Running | State::StopPending => {
                self.fire(Trigger::Progress, timers);
                self.advance_in(PASSING_STATE_DURATION, timers);
            }
            _ => self.end(timers),
        }
    }

    /// Carries on now that the cluster is ready.
    pub(crate) fn resume(&self, timers: &mut Timers) {
        if !self.has_ended() {
            self.advance_in(PICK_UP_DELAY, timers);
        }
    }

    pub(crate) fn stop(&mut self, timers: &mut Timers) {
        if self.fire(Trigger::Stop, timers) {
            self.advance_in(PASSING_STATE_DURATION, timers);
        }
    }

    /// Starts to fail because the cluster is terminating. It then ends when the cluster ends.
    pub(crate) fn fail_with_cluster(&mut self, timers: &mut Timers) {
        if self.fire(Trigger::Fail, timers) {
            self.failure = Some("The cluster was terminated.".to_owned());
        }
    }

    pub(crate) fn end(&mut self, timers: &mut Timers) {
        self.fire(Trigger::End, timers);
    }

    fn advance_in(&self, delay: Duration, timers: &mut Timers) {
        timers.schedule_in(Timer::AdvanceNotebook(self.index), delay);
    }

    fn fire(&mut self, trigger: Trigger, timers: &mut Timers) -> bool {
        timers.change_state(
            Resource::Notebook(self.definition.id.clone()),
            &mut self.status,
            trigger,
        )
    }
}

/// Reading the execution.
impl Notebook {
    pub(crate) fn definition(&self) -> &NotebookDefinition {
        &self.definition
    }

    pub(crate) fn state(&self) -> State {
        self.status.state()
    }

    pub(crate) fn started(&self) -> Time {
        self.status.created()
    }

    pub(crate) fn has_ended(&self) -> bool {
        matches!(
            self.state(),
            State::Finished | State::Failed | State::Stopped
        )
    }

    pub(crate) fn view(&self, scope: &Scope) -> wire::NotebookExecution {
        let definition = self.definition();
        let summary = self.summary();
        let output = definition.output.clone().map(|S3Location { bucket, key }| {
            wire::OutputNotebookS3LocationForOutput { bucket, key }
        });
        wire::NotebookExecution {
            notebook_execution_id: summary.notebook_execution_id,
            editor_id: summary.editor_id,
            notebook_execution_name: summary.notebook_execution_name,
            status: summary.status,
            start_time: summary.start_time,
            end_time: summary.end_time,
            notebook_s3_location: summary.notebook_s3_location,
            arn: Some(scope.arn(format_args!("notebook-execution/{}", definition.id))),
            execution_engine: Some(wire::ExecutionEngineConfig {
                id: definition.cluster.to_string(),
                kind: Some(wire::ExecutionEngineType::Emr),
                master_instance_security_group_id: definition.master_security_group.clone(),
                execution_role_arn: definition.execution_role.clone(),
            }),
            notebook_params: definition.parameters.clone(),
            output_notebook_uri: Some(definition.output_uri.clone()),
            last_state_change_reason: Some(self.reason()),
            notebook_instance_security_group_id: definition.notebook_security_group.clone(),
            tags: Some(definition.tags.view()),
            output_notebook_s3_location: output,
            output_notebook_format: definition.output_format,
            environment_variables: definition.environment_variables.clone(),
        }
    }

    pub(crate) fn summary(&self) -> wire::NotebookExecutionSummary {
        let definition = self.definition();
        let source = definition
            .source
            .clone()
            .map(|S3Location { bucket, key }| wire::NotebookS3LocationForOutput { bucket, key });
        wire::NotebookExecutionSummary {
            notebook_execution_id: Some(definition.id.to_string()),
            editor_id: definition.editor_id.clone(),
            notebook_execution_name: definition.name.clone(),
            status: Some(self.state()),
            start_time: Some(self.started()),
            end_time: self.has_ended().then_some(self.status.changed()),
            notebook_s3_location: source,
            execution_engine_id: Some(definition.cluster.to_string()),
        }
    }

    fn reason(&self) -> String {
        if let Some(failure) = &self.failure {
            return failure.clone();
        }
        let activity = match self.state() {
            State::StartPending | State::Starting => "starting",
            State::Running | State::Finishing => "running",
            State::Finished => "finished",
            _ => "stopped",
        };
        format!(
            "Execution is {activity} for cluster {}.",
            self.definition.cluster
        )
    }
}
