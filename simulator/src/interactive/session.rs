//! A Spark Connect session.

use std::sync::Arc;

use crate::{
    cluster::{Cluster, Env, course::Due},
    id::SessionId,
    machine::{Machine, Status, triggers},
    tags::Tags,
    time::{Time, minutes},
    wire::{self, SessionState},
};

triggers!(Trigger: Progress, Terminate, End);

impl Machine for SessionState {
    type Trigger = Trigger;
    const START: Self = Self::Submitted;
    const TRIGGERS: &[Trigger] = Trigger::ALL;

    fn next(self, trigger: Trigger) -> Option<Self> {
        use SessionState::*;
        Some(match (self, trigger) {
            (Submitted, Trigger::Progress) => Starting,
            (Starting, Trigger::Progress) => Started,
            (Started, Trigger::Progress) => Idle,
            (Submitted | Starting | Started | Idle, Trigger::Terminate) => Terminating,
            (Terminating, Trigger::End) => Terminated,
            _ => return None,
        })
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Session {
    pub(crate) id: SessionId,
    pub(crate) request: Arc<wire::StartSessionInput>,
    pub(crate) tags: Tags,
    status: Status<SessionState>,
    started: Option<Time>,
}

impl Session {
    pub(crate) fn state(&self) -> SessionState {
        self.status.state()
    }

    pub(crate) fn is_live(&self) -> bool {
        !matches!(
            self.state(),
            SessionState::Terminating | SessionState::Terminated
        )
    }

    pub(crate) fn is_ready(&self) -> bool {
        matches!(self.state(), SessionState::Started | SessionState::Idle)
    }

    pub(crate) fn is_changing(&self) -> bool {
        !matches!(self.state(), SessionState::Idle | SessionState::Terminated)
    }

    pub(crate) fn endpoint(&self, region: &str) -> String {
        format!("https://{}.emr-sessions.{region}.invalid", self.id).to_lowercase()
    }

    pub(crate) fn view(&self, cluster: &Cluster, scope: &crate::id::Scope) -> wire::Session {
        let request = &self.request;
        wire::Session {
            id: self.id.to_string(),
            cluster_id: cluster.id.to_string(),
            name: request.name.clone(),
            arn: scope.arn(format_args!("cluster/{}/session/{}", cluster.id, self.id)),
            state: self.state(),
            state_change_reason: None,
            release_label: cluster.launch.described.release_label.clone(),
            execution_role_arn: request.execution_role_arn.clone(),
            account_id: Some(scope.account.to_string()),
            created_at: Some(self.status.created),
            updated_at: Some(self.status.changed),
            started_at: self.started,
            ended_at: (self.state() == SessionState::Terminated).then_some(self.status.changed),
            idle_since: (self.state() == SessionState::Idle).then_some(self.status.changed),
            engine_configurations: request.engine_configurations.clone(),
            monitoring_configuration: request.monitoring_configuration.clone(),
            session_idle_timeout_in_minutes: request.session_idle_timeout_in_minutes,
            server_url: self.is_ready().then(|| self.endpoint(&scope.region)),
            tags: Some(self.tags.view()),
        }
    }
}

impl Cluster {
    pub(crate) fn start_session(&mut self, request: wire::StartSessionInput, tags: Tags) -> usize {
        let (id, at): (SessionId, _) = (SessionId::generate(&mut self.ids), self.sessions.len());
        let status = self
            .course
            .create(("session", id.to_string()), request.name.as_deref());
        self.sessions.push(Session {
            id,
            request: Arc::new(request),
            tags,
            status,
            started: None,
        });
        self.course
            .after(std::time::Duration::from_secs(5), Due::Session(at));
        at
    }

    fn fire_session(&mut self, at: usize, trigger: Trigger) -> bool {
        let session = &mut self.sessions[at];
        self.course.fire(&mut session.status, trigger, || {
            ("session", session.id.to_string())
        })
    }

    pub(crate) fn advance_session(&mut self, at: usize, env: &Env) {
        if !self.fire_session(at, Trigger::Progress) {
            return self.end_session(at);
        }
        let session = &mut self.sessions[at];
        match (
            session.state(),
            session.request.session_idle_timeout_in_minutes,
        ) {
            (SessionState::Starting, _) => self
                .course
                .after(env.world.timings.interactive(), Due::Session(at)),
            (SessionState::Started, _) => {
                session.started = Some(self.course.now);
                self.course
                    .after(std::time::Duration::from_secs(5), Due::Session(at));
            }
            (_, Some(timeout @ 1..)) => self.course.after(minutes(timeout), Due::SessionIdle(at)),
            _ => {}
        }
    }

    pub(crate) fn terminate_session(&mut self, at: usize) {
        if self.fire_session(at, Trigger::Terminate) {
            self.course.set(Due::SessionIdle(at), None);
            self.course
                .after(std::time::Duration::from_secs(10), Due::Session(at));
        }
    }

    pub(crate) fn end_session(&mut self, at: usize) {
        self.fire_session(at, Trigger::End);
    }
}
