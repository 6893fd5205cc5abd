//! A Spark Connect session.

use std::{sync::Arc, time::Duration};

use crate::{
    catalogue::Software,
    cluster::{
        index::SessionIndex,
        machine::{Machine, Status, triggers},
        tags::Tags,
        timers::{Resource, Timer, Timers},
    },
    id::{ClusterId, Scope, SessionId},
    time::{Time, minutes},
    wire::{self, SessionState as State},
    world::Timings,
};

/// How long a session stays SUBMITTED, and later STARTED. This is an estimate.
const PASSING_STATE_DURATION: Duration = Duration::from_secs(5);

/// How long a session stays TERMINATING. This is an estimate.
const TERMINATING_DURATION: Duration = Duration::from_secs(10);

triggers!(Progress, Terminate, End);

impl Machine for State {
    type Trigger = Trigger;
    const START: Self = Self::Submitted;
    const TRIGGERS: &[Trigger] = Trigger::ALL;

    fn next(self, trigger: Trigger) -> Option<Self> {
        use State::*;
        match (self, trigger) {
            (Submitted, Trigger::Progress) => Some(Starting),
            (Starting, Trigger::Progress) => Some(Started),
            (Started, Trigger::Progress) => Some(Idle),
            (Submitted | Starting | Started | Idle, Trigger::Terminate) => Some(Terminating),
            (Terminating, Trigger::End) => Some(Terminated),
            _ => None,
        }
    }
}

/// A session as its caller asked for it.
#[derive(Debug)]
pub(crate) struct SessionDefinition {
    pub(crate) name: Option<String>,
    /// A second StartSession with the same token gets the same session.
    pub(crate) client_token: Option<String>,
    pub(crate) idle_timeout_minutes: Option<i64>,
    pub(crate) execution_role: Option<String>,
    pub(crate) engine_configurations: Option<Vec<wire::Configuration>>,
    pub(crate) monitoring: Option<wire::SessionMonitoringConfiguration>,
}

#[derive(Debug, Clone)]
pub(crate) struct InteractiveSession {
    index: SessionIndex,
    id: SessionId,
    definition: Arc<SessionDefinition>,
    pub(crate) tags: Tags,
    status: Status<State>,
    started: Option<Time>,
}

/// Reading the session.
impl InteractiveSession {
    pub(crate) fn id(&self) -> SessionId {
        self.id
    }

    pub(crate) fn client_token(&self) -> Option<&str> {
        self.definition.client_token.as_deref()
    }

    pub(crate) fn state(&self) -> State {
        self.status.state()
    }

    pub(crate) fn is_live(&self) -> bool {
        !matches!(self.state(), State::Terminating | State::Terminated)
    }

    pub(crate) fn is_ready(&self) -> bool {
        matches!(self.state(), State::Started | State::Idle)
    }

    pub(crate) fn is_changing(&self) -> bool {
        !matches!(self.state(), State::Idle | State::Terminated)
    }

    pub(crate) fn endpoint(&self, region: &str) -> String {
        format!("https://{}.emr-sessions.{region}.invalid", self.id).to_lowercase()
    }

    pub(crate) fn view(
        &self,
        cluster: ClusterId,
        software: &Software,
        scope: &Scope,
    ) -> wire::Session {
        let definition = &self.definition;
        wire::Session {
            id: self.id.to_string(),
            cluster_id: cluster.to_string(),
            name: definition.name.clone(),
            arn: scope.arn(format_args!("cluster/{cluster}/session/{}", self.id)),
            state: self.state(),
            state_change_reason: None,
            release_label: software.release_label().map(str::to_owned),
            execution_role_arn: definition.execution_role.clone(),
            account_id: Some(scope.account.to_string()),
            created_at: Some(self.status.created()),
            updated_at: Some(self.status.changed()),
            started_at: self.started,
            ended_at: self.status.in_state_since(State::Terminated),
            idle_since: self.status.in_state_since(State::Idle),
            engine_configurations: definition.engine_configurations.clone(),
            monitoring_configuration: definition.monitoring.clone(),
            session_idle_timeout_in_minutes: definition.idle_timeout_minutes,
            server_url: self.is_ready().then(|| self.endpoint(&scope.region)),
            tags: Some(self.tags.view()),
        }
    }
}

/// Changing the session.
impl InteractiveSession {
    pub(crate) fn start(
        index: SessionIndex,
        id: SessionId,
        definition: SessionDefinition,
        tags: Tags,
        timers: &mut Timers,
    ) -> Self {
        let status = timers.create(Resource::Session(id), definition.name.as_deref());
        timers.schedule_in(Timer::AdvanceSession(index), PASSING_STATE_DURATION);
        Self {
            index,
            id,
            definition: Arc::new(definition),
            tags,
            status,
            started: None,
        }
    }

    /// Moves to the next state, and sets the timer for the one after.
    pub(crate) fn advance(&mut self, timings: &Timings, timers: &mut Timers) {
        match self.state() {
            State::Submitted => {
                self.fire(Trigger::Progress, timers);
                timers.schedule_in(Timer::AdvanceSession(self.index), timings.interactive());
            }
            State::Starting => {
                self.fire(Trigger::Progress, timers);
                self.started = Some(timers.now());
                timers.schedule_in(Timer::AdvanceSession(self.index), PASSING_STATE_DURATION);
            }
            State::Started => {
                self.fire(Trigger::Progress, timers);
                if let Some(timeout @ 1..) = self.definition.idle_timeout_minutes {
                    timers.schedule_in(Timer::SessionIdleTimeout(self.index), minutes(timeout));
                }
            }
            _ => self.end(timers),
        }
    }

    pub(crate) fn terminate(&mut self, timers: &mut Timers) {
        if self.fire(Trigger::Terminate, timers) {
            timers.cancel(Timer::SessionIdleTimeout(self.index));
            timers.schedule_in(Timer::AdvanceSession(self.index), TERMINATING_DURATION);
        }
    }

    /// Starts to terminate because the cluster does. The session then ends when the cluster ends.
    pub(crate) fn terminate_with_cluster(&mut self, timers: &mut Timers) {
        self.fire(Trigger::Terminate, timers);
    }

    pub(crate) fn end(&mut self, timers: &mut Timers) {
        self.fire(Trigger::End, timers);
    }

    fn fire(&mut self, trigger: Trigger, timers: &mut Timers) -> bool {
        timers.change_state(Resource::Session(self.id), &mut self.status, trigger)
    }
}
