//! A cluster: the one place where its steps, nodes, scalers and interactive resources meet.
//!
//! Each of those parts owns its state and its logic, and tells the cluster what happened through
//! return values. The cluster runs one loop over them:
//!
//! 1. Something changes. A timer fires, a caller writes, or an outside event arrives.
//! 2. [`Cluster::settle`] lets each part compare what is with what is wanted, and set its timers.
//!
//! So no operation needs to know what else its change sets off.

mod bootstrap;
mod commands;
pub(crate) mod configuration;
pub(crate) mod context;
mod copy_on_write;
mod details;
mod ending;
mod events;
pub(crate) mod index;
pub(crate) mod interactive;
mod launch;
pub(crate) mod machine;
mod network_checks;
mod node_role;
pub(crate) mod nodes;
pub(crate) mod public_access;
mod scalers;
pub(crate) mod scaling;
mod scripted;
mod service_role;
mod startup;
mod state;
pub(crate) mod steps;
pub(crate) mod tags;
pub(crate) mod timers;
mod view;

use std::{sync::Arc, time::Duration};

use typed_index_collections::TiVec;

use self::{
    bootstrap::BootstrapRun,
    context::Context,
    index::{EventIndex, NotebookIndex, SessionIndex, UiIndex},
    interactive::{InteractiveSession, Notebook, NotebookHost, Ui},
    machine::Status,
    nodes::{NodeSet, NodeSets, NodeType, Placement, Role},
    scaling::{Aim, Scaling},
    service_role::ServiceRole,
    state::{Reason, Stage, Trigger},
    steps::{Consequence, StepQueue},
    timers::{Resource, ScheduledTimer, TimedChange, Timer, Timers},
};
pub(crate) use self::{
    commands::NewNodeSet,
    events::ScheduledEvent,
    launch::{Application, ChosenGroup, Launch, Network, Reported, SecurityGroups, Settings},
    node_role::NodeRole,
};
use crate::{
    id::{ClusterId, IdGenerator},
    rules,
    time::Time,
    wire::{ClusterState, ClusterStateChangeReasonCode},
    world::{Ending, NodeOrigin, ParsedEvent, Timings},
};

/// What a cluster is made from. Its nodes and steps are added afterwards.
pub(crate) struct NewCluster {
    pub(crate) id: ClusterId,
    pub(crate) launch: Launch,
    pub(crate) settings: Settings,
    pub(crate) steps: StepQueue,
    pub(crate) scaling: Scaling,
    /// Makes the ids of everything inside the cluster.
    pub(crate) ids: IdGenerator,
}

/// A cluster is cloned to look ahead in time, so what never changes is behind an `Arc`.
#[derive(Debug, Clone)]
pub(crate) struct Cluster {
    pub(crate) id: ClusterId,
    pub(crate) launch: Arc<Launch>,
    pub(crate) settings: Settings,

    // Anyone may read these parts. Moving them takes the timers, which only the cluster has.
    pub(crate) nodes: NodeSets,
    pub(crate) steps: StepQueue,
    pub(crate) scaling: Scaling,
    pub(crate) sessions: TiVec<SessionIndex, InteractiveSession>,
    pub(crate) notebooks: TiVec<NotebookIndex, Notebook>,
    pub(crate) uis: TiVec<UiIndex, Ui>,

    status: Status<ClusterState>,
    reason: Reason,
    stage: Stage,
    /// How the launch is to fail, if the world has said that it does.
    scripted_ending: Option<Box<Ending>>,
    /// When the launch finished.
    ready: Option<Time>,
    timers: Timers,
    /// How far the cluster's own time is ahead of its account's.
    lead: Duration,
    ids: IdGenerator,
    scheduled_events: TiVec<EventIndex, Arc<ParsedEvent>>,
}

impl Cluster {
    pub(crate) fn new(new: NewCluster, now: Time, timings: &Timings) -> Self {
        let mut timers = Timers::new(now);
        timers.schedule_in(Timer::Provision, timings.validation());
        let status = timers.create(Resource::Cluster(new.id), Some(&new.launch.name));
        Self {
            id: new.id,
            launch: Arc::new(new.launch),
            settings: new.settings,
            nodes: NodeSets::default(),
            steps: new.steps,
            scaling: new.scaling,
            sessions: TiVec::new(),
            notebooks: TiVec::new(),
            uis: TiVec::new(),
            status,
            reason: Reason::default(),
            stage: Stage::Accepted,
            scripted_ending: None,
            ready: None,
            timers,
            lead: Duration::ZERO,
            ids: new.ids,
            scheduled_events: TiVec::new(),
        }
    }

    pub(crate) fn state(&self) -> ClusterState {
        self.status.state()
    }

    pub(crate) fn reason_message(&self) -> Option<&str> {
        self.reason.message.as_deref()
    }

    pub(crate) fn reason_code(&self) -> Option<ClusterStateChangeReasonCode> {
        self.reason.code
    }

    /// Returns when the launch finished, if it has.
    pub(crate) fn ready(&self) -> Option<Time> {
        self.ready
    }

    /// Returns the name of the cluster's network, once EMR has made its own security groups there.
    pub(crate) fn network_with_emr_groups(&self) -> Option<&str> {
        let network = &self.launch.network;
        let has_made_them =
            self.stage > Stage::Accepted && !network.security_groups.has_own_managed_groups();
        has_made_them.then(|| network.name())
    }

    fn service_role<'a>(&'a self, context: &'a Context) -> ServiceRole<'a> {
        ServiceRole::new(
            &self.launch,
            self.settings.tags.as_map(),
            context,
            self.now(),
        )
    }

    pub(crate) fn node_role<'a>(&'a self, context: &'a Context) -> NodeRole<'a> {
        NodeRole::new(&self.launch, context, self.now())
    }

    /// Works out how the bootstrap actions would run now.
    pub(crate) fn run_bootstrap_actions(
        &self,
        nodes: NodeOrigin,
        context: &Context,
    ) -> BootstrapRun {
        let role = self.node_role(context);
        bootstrap::run(&self.launch.bootstrap_actions, nodes, &role, context)
    }

    /// Returns the objects in S3 that the bootstrap actions, and the first `step_count` of the
    /// pending steps, have yet to fetch.
    pub(crate) fn objects_still_needed(&self, step_count: usize) -> Vec<String> {
        let mut urls = Vec::new();
        if self.state().is_gone() {
            return urls;
        }
        if self.ready.is_none() {
            let actions = self.launch.bootstrap_actions.iter();
            urls.extend(actions.map(|action| action.program.clone()));
        }
        for step in self.steps.pending().take(step_count) {
            urls.extend(step.command().needed_objects());
        }
        urls
    }

    /// Returns the `dfs.replication` in force, below which EMR removes no core node.
    fn fewest_core_nodes(&self, context: &Context) -> u32 {
        if context
            .world
            .is_disabled(rules::CORE_BELOW_REPLICATION.rule())
        {
            return 1;
        }
        let of_nodes = |role| {
            self.nodes
                .with_role(role)
                .map(NodeSet::applied_configurations)
        };
        let most_specific_first = [
            of_nodes(Role::Master),
            of_nodes(Role::Core),
            Some(self.launch.reported.configurations.as_slice()),
        ];
        let configured = most_specific_first
            .into_iter()
            .flatten()
            .find_map(|list| configuration::property(list, "hdfs-site", "dfs.replication"));
        let replication = configured.and_then(|text| text.parse().ok());
        replication
            .unwrap_or(self.launch.default_replication)
            .max(1)
    }

    pub(crate) fn created(&self) -> Time {
        self.status.created()
    }

    /// Hands over what has changed since this was last called, for the journal.
    pub(crate) fn take_changes(&mut self) -> Vec<TimedChange> {
        self.timers.take_changes()
    }

    /// Makes a move, if the state machine has it, and gives `message` as the reason.
    fn fire(&mut self, trigger: Trigger, message: &'static str) {
        if self
            .timers
            .change_state(Resource::Cluster(self.id), &mut self.status, trigger)
        {
            self.reason.message = Some(message.into());
            self.timers.explain(message);
        }
    }
}

/// The cluster's own time.
impl Cluster {
    pub(crate) fn now(&self) -> Time {
        self.timers.now()
    }

    /// Returns what the cluster's time is when its account's is `account_time`.
    pub(crate) fn time_at(&self, account_time: Time) -> Time {
        self.now().max(account_time + self.lead)
    }

    /// Returns what the account's time is when the cluster's is `own_time`.
    pub(crate) fn account_time_at(&self, own_time: Time) -> Time {
        own_time - self.lead
    }

    /// Returns whether a step is really running. No clock may then jump this cluster.
    pub(crate) fn is_held(&self) -> bool {
        self.steps.has_held()
    }

    /// Sets the cluster's clock from its account's. Timers that were due must have run already.
    pub(crate) fn sync_clock(&mut self, account_time: Time) {
        self.timers.move_to(account_time + self.lead);
    }

    /// Returns the next timer, by the cluster's own time.
    pub(crate) fn next_timer(&self) -> Option<ScheduledTimer> {
        self.timers.next_timer()
    }

    /// Returns the account's time at which the next timer is due.
    pub(crate) fn next_due_for_account(&self) -> Option<Time> {
        Some(self.account_time_at(self.next_timer()?.time))
    }

    /// Returns whether anything that a caller asked for is under way.
    pub(crate) fn has_work(&self) -> bool {
        self.timers.has_timer(Timer::is_work) || self.is_held()
    }

    /// Returns the time of the next timer, for as long as anything that a caller asked for is under
    /// way.
    pub(crate) fn next_time_while_working(&self) -> Option<Time> {
        if self.has_work() && !self.is_held() {
            Some(self.next_timer()?.time)
        } else {
            None
        }
    }

    /// Moves this cluster alone to a later time, and runs every timer on the way.
    pub(crate) fn jump_to(&mut self, time: Time, context: &Context) {
        self.lead += time.since(self.now());
        while self.next_timer().is_some_and(|next| next.time <= time) {
            self.run_next_timer(context);
        }
        self.timers.move_to(time);
    }
}

/// The loop.
impl Cluster {
    pub(crate) fn run_next_timer(&mut self, context: &Context) {
        if let Some(timer) = self.timers.pop_timer() {
            self.handle_timer(timer, context);
            self.settle(context);
        }
    }

    fn handle_timer(&mut self, timer: Timer, context: &Context) {
        let timings = context.timings();
        let timers = &mut self.timers;
        match timer {
            Timer::Provision => self.provision(context),
            Timer::Configure => self.configure(context),
            Timer::Bootstrap => self.start_bootstrap_actions(context),
            Timer::BootstrapFailure => self.fail_bootstrap_action(context),
            Timer::ScriptedFailure => self.fail_as_scripted(context),
            Timer::Ready => self.become_ready(context),
            Timer::WindDown => self.wind_down(context),
            Timer::IdleTimeout => self.time_out(context),
            Timer::End => self.end(),

            Timer::BeginChange(set) => self.nodes[set].begin_change(timings, timers),
            Timer::AdvanceInstances(set) => {
                let run = self.run_bootstrap_actions(NodeOrigin::Added, context);
                self.nodes[set].advance_instances(&run, timings, &mut self.timers);
            }
            Timer::Reconfigured(set) => {
                self.nodes[set].finish_reconfiguration(context.world, timers)
            }
            Timer::SpotLaunchTimeout(set) => {
                if let Err(failure) =
                    self.nodes[set].time_out_spot_launch(self.stage.phase(), timers)
                {
                    self.fail(failure, context);
                }
            }
            Timer::ResizeTimeout(set, market) => self.nodes[set].time_out_resize(market, timers),
            Timer::RepeatShortage(set) => {
                self.nodes[set].announce_shortage(self.stage.phase(), timers);
            }

            Timer::AdvancePolicy(group) => self.advance_policy(group, context),
            Timer::PolicyRange(group) => self.bring_into_range(group, context),
            Timer::PolicyRule(group) => self.fire_scaling_rule(group, context),
            Timer::ManagedRange => self.apply_managed_scaling(Aim::Limits, context),
            Timer::ManagedGrowth => self.apply_managed_scaling(Aim::GrowTo(self.demand()), context),
            Timer::ManagedShrink => {
                self.apply_managed_scaling(Aim::ShrinkTo(self.demand()), context);
            }

            Timer::StartSteps => {
                self.fire(Trigger::StepsToRun, "Running step");
                self.steps
                    .start_pending(&self.launch, context, &mut self.timers);
            }
            Timer::FinishStep(step) => {
                if self.steps.finish(step, timers) == Consequence::TerminateCluster {
                    self.terminate_for_failed_step(context);
                }
            }

            Timer::AdvanceSession(session) => self.sessions[session].advance(timings, timers),
            Timer::SessionIdleTimeout(session) => self.sessions[session].terminate(timers),
            Timer::AdvanceNotebook(notebook) => {
                let host = NotebookHost {
                    is_up: self.status.state().is_up(),
                    has_gateway: self.launch.has_application("JupyterEnterpriseGateway"),
                };
                self.notebooks[notebook].advance(host, timings, timers);
            }
            Timer::AttachUi(ui) => self.uis[ui].attach(timers),

            Timer::Event(event) => self.apply_event(&self.scheduled_events[event].clone(), context),
        }
    }

    /// Lets each part move towards what is wanted of it, and set its timers. It must be called
    /// after every change.
    pub(crate) fn settle(&mut self, context: &Context) {
        self.settle_parts(context);
        self.nodes.record_count(&mut self.timers);
    }

    fn settle_parts(&mut self, context: &Context) {
        if self.state().is_gone() {
            return;
        }
        if self.stage > Stage::Accepted {
            let (launch, tags, now) = (&*self.launch, self.settings.tags.as_map(), self.now());
            let check_permission = |types: &[NodeType]| {
                ServiceRole::new(launch, tags, context, now).check_may_add(types)
            };
            let placement = Placement {
                context,
                subnet: launch.network.subnet.as_deref(),
                check_permission: &check_permission,
                zone: &self.launch.network.zone,
                phase: self.stage.phase(),
                fewest_core_nodes: self.fewest_core_nodes(context),
            };
            if let Err(failure) = self
                .nodes
                .settle(&placement, &mut self.ids, &mut self.timers)
            {
                self.fail(failure, context);
                return;
            }
        }
        if self.state().is_up() {
            self.settle_steps();
            self.settle_scalers(context);
            self.settle_ending(context);
        } else {
            self.settle_startup(context);
        }
    }

    fn settle_steps(&mut self) {
        self.steps.settle(&mut self.timers);
        // A cluster that is not kept alive stays RUNNING until it winds down.
        let is_running = self.state() == ClusterState::Running;
        if is_running && self.settings.keep_alive && !self.steps.has_active() {
            let message = if self.steps.last_run_failed() {
                "Cluster ready after last step failed."
            } else {
                "Cluster ready after last step completed."
            };
            self.fire(Trigger::NoStepsLeft, message);
        }
    }
}
