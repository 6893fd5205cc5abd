//! Steps: the queue, its slots, and what a failure does to the rest.

use std::sync::Arc;

use crate::{
    catalogue::Version,
    cluster::{
        self, Cluster, Env,
        course::{Course, Due},
    },
    id::StepId,
    machine::{Machine, Status, triggers},
    rules::*,
    time::Time,
    wire::{self, ActionOnFailure, Named, StepState, items, non_empty},
    world::{Outcome, s3_path},
};

pub(crate) const MAX_ACTIVE: usize = 256;
const MAX_KEPT: usize = 1000;
/// Before a step starts, and before a cancellation is done.
const LAG: std::time::Duration = std::time::Duration::from_secs(5);

triggers!(Trigger: Start, Succeed, Fail, RequestCancel, Cancel);

impl Machine for StepState {
    type Trigger = Trigger;
    const START: Self = Self::Pending;
    const TRIGGERS: &[Trigger] = Trigger::ALL;

    fn next(self, trigger: Trigger) -> Option<Self> {
        use StepState::*;
        Some(match (self, trigger) {
            (Pending, Trigger::Start) => Running,
            (Running, Trigger::Succeed) => Completed,
            (Running, Trigger::Fail) => Failed,
            (Pending | Running, Trigger::RequestCancel) => CancelPending,
            (Pending | Running | CancelPending, Trigger::Cancel) => Cancelled,
            _ => return None,
        })
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Step {
    pub(crate) id: StepId,
    /// Its place among all the steps that the cluster has had.
    pub(crate) serial: u64,
    config: Arc<wire::StepConfig>,
    role: Option<Arc<str>>,
    status: Status<StepState>,
    started: Option<Time>,
    ended_with_cluster: bool,
    /// Decided when it starts.
    outcome: Option<Arc<Outcome>>,
}

pub(crate) fn check(steps: &[wire::StepConfig], active: usize) -> Result<(), Refusal> {
    for step in steps {
        let jar = &step.hadoop_jar_step;
        let properties = items(&jar.properties)
            .iter()
            .flat_map(|pair| [&pair.key, &pair.value])
            .flatten();
        let strings = items(&jar.args)
            .iter()
            .chain([&jar.jar])
            .chain(&jar.main_class)
            .chain(properties);
        STEP_TOO_LONG
            .refuse_if(strings.map(|text| text.chars().count()).sum::<usize>() > 10_240)?;
    }
    STEPS_TOO_MANY.refuse_if(active + steps.len() > MAX_ACTIVE)
}

impl Step {
    pub(crate) fn state(&self) -> StepState {
        self.status.state()
    }

    pub(crate) fn is_active(&self) -> bool {
        matches!(
            self.state(),
            StepState::Pending | StepState::Running | StepState::CancelPending
        )
    }

    /// A step that is being cancelled keeps its slot until that is done.
    fn holds_slot(&self) -> bool {
        self.is_active() && self.started.is_some()
    }

    fn fire(&mut self, trigger: Trigger, course: &mut Course) -> bool {
        course.fire(&mut self.status, trigger, || ("step", self.id.to_string()))
    }

    fn failure_details(&self, cluster: &Cluster) -> wire::FailureDetails {
        let own = self
            .outcome
            .as_ref()
            .and_then(|outcome| outcome.details.clone())
            .unwrap_or_default();
        let root = self
            .monitoring()
            .log_uri
            .or(cluster.launch.described.log_uri.clone());
        let folder = root.as_deref().and_then(s3_path).map(|root| {
            let file = if own.reason.is_some() {
                "stderr.gz"
            } else {
                ""
            };
            format!(
                "s3://{}/{}/steps/{}/{file}",
                root.trim_end_matches('/'),
                cluster.id,
                self.id
            )
        });
        wire::FailureDetails {
            log_file: own.log_file.or(folder),
            message: own.message,
            reason: own.reason.or(Some("Unknown Error.".into())),
        }
    }

    fn monitoring(&self) -> wire::S3MonitoringConfiguration {
        self.config
            .step_monitoring_configuration
            .clone()
            .and_then(|it| it.s3_monitoring_configuration)
            .unwrap_or_default()
    }

    pub(crate) fn view(&self, cluster: &Cluster) -> wire::Step {
        let (jar, monitoring) = (&self.config.hadoop_jar_step, self.monitoring());
        let properties = items(&jar.properties)
            .iter()
            .filter_map(|pair| Some((pair.key.clone()?, pair.value.clone().unwrap_or_default())));
        let message = self.ended_with_cluster.then(|| "Job terminated".into());
        wire::Step {
            id: Some(self.id.to_string()),
            name: Some(self.config.name.clone()),
            config: Some(wire::HadoopStepConfig {
                jar: Some(jar.jar.clone()),
                properties: Some(properties.collect()),
                main_class: jar.main_class.clone(),
                args: Some(items(&jar.args).to_vec()),
            }),
            action_on_failure: self.config.action_on_failure,
            status: Some(wire::StepStatus {
                state: Some(self.state()),
                state_change_reason: Some(wire::StepStateChangeReason {
                    code: None,
                    message,
                }),
                failure_details: (self.state() == StepState::Failed)
                    .then(|| self.failure_details(cluster)),
                timeline: Some(wire::StepTimeline {
                    creation_date_time: Some(self.status.created),
                    start_date_time: self.started,
                    end_date_time: self
                        .started
                        .filter(|_| !self.is_active())
                        .map(|_| self.status.changed),
                }),
            }),
            execution_role_arn: self.role.as_deref().map(str::to_owned),
            log_uri: monitoring.log_uri,
            encryption_key_arn: monitoring.encryption_key_arn,
            additional_info: None,
        }
    }

    pub(crate) fn summary(&self, cluster: &Cluster) -> wire::StepSummary {
        let wire::Step {
            id,
            name,
            config,
            action_on_failure,
            status,
            log_uri,
            encryption_key_arn,
            additional_info,
            ..
        } = self.view(cluster);
        wire::StepSummary {
            id,
            name,
            config,
            action_on_failure,
            status,
            log_uri,
            encryption_key_arn,
            additional_info,
        }
    }
}

impl Cluster {
    pub(crate) fn has_active_steps(&self) -> bool {
        self.steps.iter().rev().any(Step::is_active)
    }

    pub(crate) fn step_at(&self, id: &str) -> Result<usize, Refusal> {
        let found =
            StepId::parse(id).and_then(|id| self.steps.iter().rposition(|step| step.id == id));
        found.ok_or_else(|| STEP_UNKNOWN.refuse_with([&id]))
    }

    pub(crate) fn check_added_steps(&self, steps: &[wire::StepConfig]) -> Result<(), Refusal> {
        for action in steps.iter().filter_map(|step| step.action_on_failure) {
            let stops_others = action != ActionOnFailure::Continue;
            if stops_others && self.settings.concurrency > 1 {
                return Err(STEP_ACTION_NEEDS_SERIAL.refuse_with([&action.name()]));
            }
        }
        check(
            steps,
            self.steps.iter().filter(|step| step.is_active()).count(),
        )
    }

    pub(crate) fn add_steps(
        &mut self,
        steps: Vec<wire::StepConfig>,
        role: Option<String>,
    ) -> Vec<String> {
        let role = non_empty(&role)
            .or(non_empty(&self.launch.step_role))
            .map(Arc::from);
        let serial = self.settings.concurrency == 1;
        let add = |mut config: wire::StepConfig| {
            config.action_on_failure.get_or_insert(if serial {
                ActionOnFailure::TerminateCluster
            } else {
                ActionOnFailure::Continue
            });
            let id: StepId = StepId::generate(&mut self.ids);
            self.steps.push_back(Step {
                id,
                serial: self.steps.back().map_or(0, |last| last.serial + 1),
                status: self
                    .course
                    .create(("step", id.to_string()), Some(&config.name)),
                config: Arc::new(config),
                role: role.clone(),
                started: None,
                ended_with_cluster: false,
                outcome: None,
            });
            if let Some(oldest) = self
                .steps
                .iter()
                .position(|step| !step.is_active())
                .filter(|_| self.steps.len() > MAX_KEPT)
            {
                self.steps.remove(oldest);
            }
            id.to_string()
        };
        steps.into_iter().map(add).collect()
    }

    /// The error is the reason that CancelSteps gives for this step. AWS's words for it are not
    /// known.
    pub(crate) fn cancel_step(&mut self, id: &str) -> Result<(), String> {
        let at = self.step_at(id).map_err(|refusal| refusal.message)?;
        let step = &mut self.steps[at];
        match step.state() {
            StepState::CancelPending | StepState::Cancelled => {}
            StepState::Running if self.launch.software.version < Version(5, 28, 0) => {
                return Err("Cannot cancel a running step before emr-5.28.0.".into());
            }
            _ if step.fire(Trigger::RequestCancel, &mut self.course) => {
                self.course.after(LAG, Due::Step(step.id))
            }
            state => {
                return Err(format!(
                    "Cannot cancel the step. It is already {}.",
                    state.name()
                ));
            }
        }
        Ok(())
    }

    fn free_slots(&self) -> usize {
        (self.settings.concurrency as usize)
            .saturating_sub(self.steps.iter().filter(|step| step.holds_slot()).count())
    }

    pub(crate) fn settle_steps(&mut self) {
        let pending = self
            .steps
            .iter()
            .any(|step| step.state() == StepState::Pending);
        self.course
            .while_true(pending && self.free_slots() > 0, LAG, Due::StartSteps);
        // A transient cluster stays RUNNING until it winds down.
        if self.settings.keep_alive && !self.has_active_steps() {
            let ran = self
                .steps
                .iter()
                .filter(|step| step.started.is_some())
                .max_by_key(|step| step.status.changed);
            let message = match ran.map(Step::state) {
                Some(StepState::Failed) => "Cluster ready after last step failed.",
                _ => "Cluster ready after last step completed.",
            };
            self.fire(cluster::Trigger::NoStepsLeft, message);
        }
    }

    pub(crate) fn start_steps(&mut self, env: &Env) {
        self.fire(cluster::Trigger::StepsToRun, "Running step");
        let free = self.free_slots();
        for step in self
            .steps
            .iter_mut()
            .filter(|step| step.state() == StepState::Pending)
            .take(free)
        {
            let jar = &step.config.hadoop_jar_step;
            let mut outcome = env.world.step_outcome(&crate::world::Command {
                name: step.config.name.clone(),
                program: jar.jar.clone(),
                args: items(&jar.args).to_vec(),
            });
            if !env.world.exists.s3_objects.contains_object(&jar.jar) {
                outcome = Outcome {
                    duration: Some(LAG),
                    exit_code: 1,
                    details: None,
                };
            }
            self.course.after(
                outcome.duration.unwrap_or(env.world.timings.step()),
                Due::Step(step.id),
            );
            (step.started, step.outcome) = (Some(self.course.now), Some(Arc::new(outcome)));
            step.fire(Trigger::Start, &mut self.course);
        }
    }

    pub(crate) fn finish_step(&mut self, id: StepId, env: &Env) {
        let Some(at) = self.steps.iter().position(|step| step.id == id) else {
            return;
        };
        let step = &mut self.steps[at];
        match (step.state(), &step.outcome) {
            (StepState::Running, Some(outcome)) if outcome.exit_code != 0 => {
                self.fail_step(at, env)
            }
            (StepState::Running, _) => drop(step.fire(Trigger::Succeed, &mut self.course)),
            _ => drop(step.fire(Trigger::Cancel, &mut self.course)),
        }
    }

    pub(crate) fn fail_running_step(&mut self, name: Option<&str>, env: &Env) {
        let chosen = |step: &Step| {
            step.state() == StepState::Running && name.is_none_or(|name| name == step.config.name)
        };
        if let Some(at) = self.steps.iter().position(chosen) {
            self.course.set(Due::Step(self.steps[at].id), None);
            self.fail_step(at, env);
        }
    }

    fn fail_step(&mut self, at: usize, env: &Env) {
        self.steps[at].fire(Trigger::Fail, &mut self.course);
        match self.steps[at]
            .config
            .action_on_failure
            .filter(|_| self.settings.concurrency == 1)
        {
            Some(ActionOnFailure::CancelAndWait) if !self.steps.iter().any(Step::holds_slot) => {
                for step in self
                    .steps
                    .iter_mut()
                    .filter(|step| step.state() == StepState::Pending)
                {
                    step.fire(Trigger::Cancel, &mut self.course);
                }
            }
            // Protection holds against an error, unless the cluster was to end after its steps
            // anyway.
            Some(ActionOnFailure::TerminateCluster | ActionOnFailure::TerminateJobFlow)
                if !(self.settings.protected && self.settings.keep_alive) =>
            {
                self.fail(STEP_FAILED.fail(), env)
            }
            _ => {}
        }
    }

    pub(crate) fn cancel_unfinished_steps(&mut self) {
        for step in &mut self.steps {
            step.ended_with_cluster = step.fire(Trigger::Cancel, &mut self.course);
        }
    }
}
