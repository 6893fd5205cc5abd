//! A cluster: its state machine, and the loop that carries it through time.
//!
//! After every event and every write, [`Cluster::settle`] compares what is with what is wanted and
//! sets the timers. So no operation needs to know what else its change sets off.

pub(crate) mod course;
mod ending;
mod outside;
mod startup;
mod view;

use std::{
    borrow::Cow,
    collections::{BTreeMap, VecDeque},
    sync::Arc,
    time::Duration,
};

pub(crate) use crate::catalogue::Software;
use course::{Course, Due};

use crate::{
    Event, World,
    clock::auto::Attention,
    id::{ClusterId, IdGenerator, Scope},
    interactive::{notebook::Notebook, session::Session, ui::Ui},
    machine::{Machine, Status, triggers},
    nodes::{NodeSet, Role},
    step::Step,
    tags::Tags,
    time::Time,
    wire::{self, ClusterState, ClusterStateChangeReasonCode},
};

triggers!(Trigger: Bootstrap, StepsToRun, NoStepsLeft, Terminate, End, EndAfterFailure);

impl Machine for ClusterState {
    type Trigger = Trigger;
    const START: Self = Self::Starting;
    const TRIGGERS: &[Trigger] = Trigger::ALL;

    fn next(self, trigger: Trigger) -> Option<Self> {
        use ClusterState::*;
        Some(match (self, trigger) {
            (Starting, Trigger::Bootstrap) => Bootstrapping,
            (Starting | Bootstrapping | Waiting, Trigger::StepsToRun) => Running,
            (Starting | Bootstrapping | Running, Trigger::NoStepsLeft) => Waiting,
            (Starting | Bootstrapping | Running | Waiting, Trigger::Terminate) => Terminating,
            (Terminating, Trigger::End) => Terminated,
            (Terminating, Trigger::EndAfterFailure) => TerminatedWithErrors,
            _ => return None,
        })
    }
}

impl ClusterState {
    pub(crate) fn is_up(self) -> bool {
        matches!(self, Self::Running | Self::Waiting)
    }

    pub(crate) fn has_ended(self) -> bool {
        matches!(self, Self::Terminated | Self::TerminatedWithErrors)
    }

    /// Ending, or ended.
    pub(crate) fn is_gone(self) -> bool {
        self == Self::Terminating || self.has_ended()
    }
}

/// What a cluster can see beyond itself.
pub(crate) struct Env<'a> {
    pub(crate) scope: &'a Scope,
    pub(crate) world: &'a World,
    pub(crate) public_access: &'a wire::BlockPublicAccessConfiguration,
    pub(crate) vcpus_elsewhere: u64,
}

/// What is fixed at launch.
#[derive(Debug)]
pub(crate) struct Launch {
    /// The members of DescribeCluster that never change.
    pub(crate) described: wire::Cluster,
    pub(crate) software: Software,
    pub(crate) zone: String,
    pub(crate) fleets: bool,
    pub(crate) private: bool,
    /// Whether the caller named the managed security groups, and the service access group.
    pub(crate) own_groups: (bool, bool),
    pub(crate) bootstrap_actions: Vec<wire::BootstrapActionConfig>,
    pub(crate) step_role: Option<String>,
}

/// What a caller can change later.
#[derive(Debug, Clone, Default)]
pub(crate) struct Settings {
    pub(crate) keep_alive: bool,
    pub(crate) protected: bool,
    pub(crate) replace_unhealthy: bool,
    pub(crate) visible: bool,
    pub(crate) concurrency: i32,
    pub(crate) extended_support: Option<bool>,
    pub(crate) idle_timeout: Option<i64>,
    pub(crate) managed_scaling: Option<wire::ManagedScalingPolicy>,
    pub(crate) tags: Tags,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Reason {
    pub(crate) code: Option<ClusterStateChangeReasonCode>,
    pub(crate) message: Option<Cow<'static, str>>,
    detail: Option<Box<wire::ErrorDetail>>,
}

/// How far the launch has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stage {
    Accepted,
    FindingCapacity,
    Provisioning,
    Configuring,
    Ready,
}

#[derive(Debug, Clone)]
pub(crate) struct Cluster {
    pub(crate) id: ClusterId,
    pub(crate) launch: Arc<Launch>,
    pub(crate) settings: Settings,
    pub(crate) status: Status<ClusterState>,
    pub(crate) reason: Reason,
    pub(crate) stage: Stage,
    pub(crate) ready: Option<Time>,
    pub(crate) course: Course,
    /// How far its time is ahead of the account's.
    pub(crate) lead: Duration,
    pub(crate) attention: Attention,
    pub(crate) ids: IdGenerator,
    pub(crate) sets: Vec<NodeSet>,
    pub(crate) instances_made: u32,
    pub(crate) steps: VecDeque<Step>,
    pub(crate) sessions: Vec<Session>,
    pub(crate) notebooks: Vec<Notebook>,
    pub(crate) uis: Vec<Ui>,
    pub(crate) metrics: BTreeMap<String, f64>,
    pub(crate) spot_prices: BTreeMap<String, f64>,
    timed_events: Vec<Arc<Event>>,
}

impl Cluster {
    pub(crate) fn new(
        id: ClusterId,
        launch: Launch,
        settings: Settings,
        ids: IdGenerator,
        now: Time,
        world: &World,
    ) -> Self {
        let mut course = Course::new(now);
        course.after(world.timings.validation(), Due::Provision);
        Self {
            status: course.create(
                ("cluster", id.to_string()),
                launch.described.name.as_deref(),
            ),
            id,
            launch: Arc::new(launch),
            settings,
            reason: Reason::default(),
            stage: Stage::Accepted,
            ready: None,
            course,
            lead: Duration::ZERO,
            attention: Attention::default(),
            ids,
            sets: Vec::new(),
            instances_made: 0,
            steps: VecDeque::new(),
            sessions: Vec::new(),
            notebooks: Vec::new(),
            uis: Vec::new(),
            metrics: BTreeMap::new(),
            spot_prices: BTreeMap::new(),
            timed_events: Vec::new(),
        }
    }

    pub(crate) fn state(&self) -> ClusterState {
        self.status.state()
    }

    pub(crate) fn now(&self) -> Time {
        self.course.now
    }

    pub(crate) fn set(&self, role: Role) -> Option<&NodeSet> {
        self.sets.iter().find(|set| set.role == role)
    }

    /// Makes a move with the reason that a live cluster gives for it.
    pub(crate) fn fire(&mut self, trigger: Trigger, message: &'static str) {
        if self.course.fire(&mut self.status, trigger, || {
            ("cluster", self.id.to_string())
        }) {
            self.reason.message = Some(message.into());
            self.course.explain(message, None);
        }
    }

    /// Carries out the next thing due. False if there is none.
    pub(crate) fn advance(&mut self, env: &Env) -> bool {
        let Some(due) = self.course.pop() else {
            return false;
        };
        match due {
            Due::Provision => self.provision(env),
            Due::Configure => self.configure(env),
            Due::Bootstrap => self.bootstrap(env),
            Due::BootstrapFails => self.fail_bootstrap(env),
            Due::Ready => self.become_ready(),
            Due::WindDown => self.wind_down(env),
            Due::IdleTimeout => self.time_out(env),
            Due::End => self.end(),
            Due::Begin(set) => self.begin_change(set, env),
            Due::Instances(set) => self.advance_instances(set, env),
            Due::Reconfigured(set) => self.finish_reconfiguration(set),
            Due::LaunchTimeout(set) => self.time_out_spot_launch(set, env),
            Due::ResizeTimeout(set, market) => self.sets[set].give_up(market),
            Due::Policy(set) => self.advance_policy(set, env),
            Due::PolicyRange(set) => self.bring_into_range(set),
            Due::PolicyRule(set) => self.apply_scaling_rule(set),
            Due::ManagedRange => self.scale_managed(false),
            Due::ManagedLoad => self.scale_managed(true),
            Due::StartSteps => self.start_steps(env),
            Due::Step(step) => self.finish_step(step, env),
            Due::Session(session) => self.advance_session(session, env),
            Due::SessionIdle(session) => self.terminate_session(session),
            Due::Notebook(notebook) => self.advance_notebook(notebook, env),
            Due::Ui(ui) => self.attach_ui(ui),
            Due::Outside(event) => self.suffer(&self.timed_events[event].clone(), env),
        }
        self.settle(env);
        true
    }

    /// Moves this cluster alone to a later time.
    pub(crate) fn jump(&mut self, to: Time, env: &Env) {
        self.lead += to.since(self.now());
        while self.course.next().is_some_and(|(time, _)| time <= to) {
            self.advance(env);
        }
        self.course.now = self.now().max(to);
    }

    pub(crate) fn settle(&mut self, env: &Env) {
        if self.stage > Stage::Accepted {
            (0..self.sets.len()).for_each(|set| self.settle_set(set, env));
        }
        if self.state().is_up() {
            self.settle_steps();
            self.settle_managed_scaling(env);
            (0..self.sets.len()).for_each(|set| self.settle_policy(set));
            self.settle_ending(env);
        } else if !self.state().is_gone() {
            self.settle_startup(env);
        }
    }
}
