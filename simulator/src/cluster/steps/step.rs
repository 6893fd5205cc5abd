//! One step: what it runs, its state machine, and how reads show it.

use std::{collections::BTreeMap, sync::Arc};

use super::REACTION_TIME;
use crate::{
    cluster::{
        machine::{Machine, Status, triggers},
        timers::{Resource, Timer, Timers},
    },
    id::{ClusterId, StepId},
    time::Time,
    wire::{self, ActionOnFailure, StepState},
    world::{Command, CommandOutcome, excerpt, s3_path},
};

/// What a step asks of its cluster, unless the world says more.
const USUAL_VCPUS: u32 = 2;

triggers!(Start, Succeed, Fail, RequestCancel, Cancel, Interrupt);

impl StepState {
    pub(crate) fn is_end(self) -> bool {
        matches!(
            self,
            Self::Completed | Self::Failed | Self::Cancelled | Self::Interrupted
        )
    }
}

impl Machine for StepState {
    type Trigger = Trigger;
    const START: Self = Self::Pending;
    const TRIGGERS: &[Trigger] = Trigger::ALL;

    fn next(self, trigger: Trigger) -> Option<Self> {
        use StepState::*;
        match (self, trigger) {
            (Pending, Trigger::Start) => Some(Running),
            (Running, Trigger::Succeed) => Some(Completed),
            (Running, Trigger::Fail) => Some(Failed),
            (Running, Trigger::Interrupt) => Some(Interrupted),
            (Pending | Running, Trigger::RequestCancel) => Some(CancelPending),
            (Pending | Running | CancelPending, Trigger::Cancel) => Some(Cancelled),
            _ => None,
        }
    }
}

/// A step as its caller asked for it.
#[derive(Debug)]
pub(crate) struct StepDefinition {
    pub(crate) command: Command,
    pub(crate) main_class: Option<String>,
    pub(crate) properties: BTreeMap<String, String>,
    /// Without this, the cluster's step concurrency decides.
    pub(crate) action_on_failure: Option<ActionOnFailure>,
    pub(crate) execution_role: Option<String>,
    /// The step's own place for logs, which goes before the cluster's.
    pub(crate) log_uri: Option<String>,
    pub(crate) log_encryption_key: Option<String>,
}

/// Where a cluster keeps its logs. A failed step points into that folder.
#[derive(Clone, Copy)]
pub(crate) struct ClusterLogs<'a> {
    pub(crate) cluster: ClusterId,
    pub(crate) uri: Option<&'a str>,
}

#[derive(Debug, Clone)]
pub(crate) struct Step {
    id: StepId,
    serial: u64,
    definition: Arc<StepDefinition>,
    action_on_failure: ActionOnFailure,
    status: Status<StepState>,
    started: Option<Time>,
    /// How the step will turn out. That is decided when it starts, unless it really runs.
    outcome: Option<Arc<CommandOutcome>>,
    ended_with_cluster: bool,
}

impl Step {
    pub(super) fn new(
        id: StepId,
        serial: u64,
        definition: StepDefinition,
        default_action: ActionOnFailure,
        timers: &mut Timers,
    ) -> Self {
        Self {
            id,
            serial,
            action_on_failure: definition.action_on_failure.unwrap_or(default_action),
            status: timers.create(Resource::Step(id), Some(&definition.command.name)),
            definition: Arc::new(definition),
            started: None,
            outcome: None,
            ended_with_cluster: false,
        }
    }

    pub(crate) fn id(&self) -> StepId {
        self.id
    }

    /// Returns the step's place among all the steps that its cluster has had.
    pub(crate) fn serial(&self) -> u64 {
        self.serial
    }

    pub(crate) fn state(&self) -> StepState {
        self.status.state()
    }

    pub(crate) fn is_active(&self) -> bool {
        matches!(
            self.state(),
            StepState::Pending | StepState::Running | StepState::CancelPending
        )
    }

    /// Returns whether the step was ended before it could complete or fail.
    pub(crate) fn was_cut_short(&self) -> bool {
        matches!(self.state(), StepState::Cancelled | StepState::Interrupted)
    }

    pub(crate) fn name(&self) -> &str {
        &self.command().name
    }

    pub(crate) fn command(&self) -> &Command {
        &self.definition.command
    }

    pub(crate) fn runtime_role(&self) -> Option<&str> {
        self.definition.execution_role.as_deref()
    }

    /// Returns the step's own place for logs, if it has one.
    pub(super) fn own_log_uri(&self) -> Option<&str> {
        self.definition.log_uri.as_deref()
    }

    pub(crate) fn started(&self) -> Option<Time> {
        self.started
    }

    pub(crate) fn outcome(&self) -> Option<&CommandOutcome> {
        self.outcome.as_deref()
    }

    /// Returns how many vCPUs the step asks for while it runs.
    pub(crate) fn vcpus(&self) -> u32 {
        let given = self.outcome().and_then(|outcome| outcome.vcpus);
        given.unwrap_or(USUAL_VCPUS)
    }

    /// Returns when the step started, if it is really running and its result is awaited.
    pub(crate) fn held_since(&self) -> Option<Time> {
        if self.state() == StepState::Running && self.outcome.is_none() {
            self.started
        } else {
            None
        }
    }

    pub(crate) fn action_on_failure(&self) -> ActionOnFailure {
        self.action_on_failure
    }

    pub(super) fn created(&self) -> Time {
        self.status.created()
    }

    pub(crate) fn changed(&self) -> Time {
        self.status.changed()
    }

    pub(super) fn has_started(&self) -> bool {
        self.started.is_some()
    }

    /// A running step that is being cancelled keeps its slot until that is done.
    pub(super) fn holds_slot(&self) -> bool {
        self.is_active() && self.has_started()
    }

    pub(super) fn will_fail(&self) -> bool {
        self.outcome
            .as_ref()
            .is_some_and(|outcome| outcome.exit_code != 0)
    }

    pub(super) fn fire(&mut self, trigger: Trigger, timers: &mut Timers) -> bool {
        timers.change_state(Resource::Step(self.id), &mut self.status, trigger)
    }

    pub(super) fn start(&mut self, timers: &mut Timers) {
        self.started = Some(timers.now());
        self.fire(Trigger::Start, timers);
    }

    pub(super) fn start_cancelling(&mut self, timers: &mut Timers) {
        self.fire(Trigger::RequestCancel, timers);
        timers.schedule_in(Timer::FinishStep(self.id), REACTION_TIME);
    }

    pub(super) fn set_outcome(&mut self, outcome: CommandOutcome) {
        self.outcome = Some(Arc::new(outcome));
    }

    /// Keeps only an excerpt of what the step printed, and returns how many bytes that is.
    pub(super) fn shorten_output(&mut self) -> usize {
        let Some(outcome) = self.outcome.as_mut().map(Arc::make_mut) else {
            return 0;
        };
        outcome.stdout = excerpt(&outcome.stdout).into();
        outcome.stderr = excerpt(&outcome.stderr).into();
        outcome.stdout.len() + outcome.stderr.len()
    }

    pub(super) fn end_with_cluster(&mut self, timers: &mut Timers) {
        let was_cancelled = self.fire(Trigger::Cancel, timers);
        self.ended_with_cluster = was_cancelled;
    }
}

/// The step as reads show it.
impl Step {
    pub(crate) fn view(&self, logs: ClusterLogs) -> wire::Step {
        wire::Step {
            id: Some(self.id.to_string()),
            name: Some(self.name().to_owned()),
            config: Some(self.config_view()),
            action_on_failure: Some(self.action_on_failure),
            status: Some(self.status_view(logs)),
            execution_role_arn: self.definition.execution_role.clone(),
            log_uri: self.definition.log_uri.clone(),
            encryption_key_arn: self.definition.log_encryption_key.clone(),
            additional_info: None,
        }
    }

    pub(crate) fn summary(&self, logs: ClusterLogs) -> wire::StepSummary {
        let step = self.view(logs);
        wire::StepSummary {
            id: step.id,
            name: step.name,
            config: step.config,
            action_on_failure: step.action_on_failure,
            status: step.status,
            log_uri: step.log_uri,
            encryption_key_arn: step.encryption_key_arn,
            additional_info: step.additional_info,
        }
    }

    /// Returns what reads give as the reason for the step's state, if they give one.
    pub(crate) fn reason(&self, logs: ClusterLogs) -> Option<String> {
        let status = self.status_view(logs);
        let Some(failure) = status.failure_details else {
            return status.state_change_reason?.message;
        };
        let parts: Vec<String> = failure.reason.into_iter().chain(failure.message).collect();
        Some(parts.join(" "))
    }

    fn config_view(&self) -> wire::HadoopStepConfig {
        wire::HadoopStepConfig {
            jar: Some(self.command().program.clone()),
            properties: Some(self.definition.properties.clone()),
            main_class: self.definition.main_class.clone(),
            args: Some(self.command().args.clone()),
        }
    }

    fn status_view(&self, logs: ClusterLogs) -> wire::StepStatus {
        let message = self.ended_with_cluster.then(|| "Job terminated".to_owned());
        let has_failed = self.state() == StepState::Failed;
        let has_run_and_ended = self.has_started() && !self.is_active();
        wire::StepStatus {
            state: Some(self.state()),
            state_change_reason: Some(wire::StepStateChangeReason {
                code: None,
                message,
            }),
            failure_details: has_failed.then(|| self.failure_view(logs)),
            timeline: Some(wire::StepTimeline {
                creation_date_time: Some(self.status.created()),
                start_date_time: self.started,
                end_date_time: has_run_and_ended.then_some(self.status.changed()),
            }),
        }
    }

    /// When EMR knows the reason for a failure it names the log file. Otherwise it names the
    /// step's folder.
    fn failure_view(&self, logs: ClusterLogs) -> wire::FailureDetails {
        let scripted = self
            .outcome
            .as_ref()
            .and_then(|outcome| outcome.details.as_deref().cloned());
        let scripted = scripted.unwrap_or_default();
        let file_name = if scripted.reason.is_some() {
            "stderr.gz"
        } else {
            ""
        };
        let log_file = self.log_folder(logs).map(|folder| folder + file_name);
        wire::FailureDetails {
            log_file: scripted.log_file.or(log_file),
            message: scripted.message,
            reason: Some(
                scripted
                    .reason
                    .unwrap_or_else(|| "Unknown Error.".to_owned()),
            ),
        }
    }

    /// Returns the URL of the folder for the step's logs, with a slash at its end.
    pub(crate) fn log_folder(&self, logs: ClusterLogs) -> Option<String> {
        let uri = self.definition.log_uri.as_deref().or(logs.uri)?;
        let root = s3_path(uri)?.trim_end_matches('/');
        Some(format!("s3://{root}/{}/steps/{}/", logs.cluster, self.id))
    }
}
