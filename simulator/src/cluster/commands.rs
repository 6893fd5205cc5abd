//! What callers can do to a cluster. Each command has passed its checks, and goes to the part that
//! it concerns.

use std::time::Duration;

use super::{
    Cluster,
    context::Context,
    index::{NodeSetIndex, NotebookIndex, SessionIndex, UiIndex},
    interactive::{
        InteractiveSession, Notebook, NotebookDefinition, SessionDefinition, Ui, UiDefinition,
    },
    nodes::{Capacity, NodeSetDefinition, NodeType},
    scaling::{ManagedPolicy, PolicyDefinition},
    steps::StepDefinition,
    tags::Tags,
    timers::{Notice, Timer},
};
use crate::{
    id::{SessionId, StepId},
    world::StepResult,
};

/// A group or fleet to add, with the scaling policy that a group can come with.
pub(crate) struct NewNodeSet {
    pub(crate) nodes: NodeSetDefinition,
    pub(crate) policy: Option<PolicyDefinition>,
}

impl Cluster {
    pub(crate) fn add_node_set(&mut self, new: NewNodeSet) -> NodeSetIndex {
        let set = self.nodes.add(new.nodes, &mut self.ids, &mut self.timers);
        if let Some(policy) = new.policy {
            self.put_scaling_policy(set, policy);
        }
        set
    }

    /// `cause` is for the journal, as in `by ModifyInstanceFleet`.
    pub(crate) fn resize(&mut self, set: NodeSetIndex, target: Capacity, cause: &str) {
        let set = &mut self.nodes[set];
        set.record_resize(
            set.target().total(),
            target.total(),
            cause,
            &mut self.timers,
        );
        set.resize(target, &mut self.timers);
        self.scaling.restart_load_timers(&mut self.timers);
    }

    pub(crate) fn resize_to_count(&mut self, set: NodeSetIndex, count: u32, cause: &str) {
        self.resize(set, self.nodes[set].target_of_count(count), cause);
    }

    pub(crate) fn reconfigure_fleet(&mut self, fleet: NodeSetIndex, types: Vec<NodeType>) {
        self.nodes[fleet].reconfigure(types);
        self.timers
            .record_notice(self.nodes[fleet].id(), Notice::FleetReconfigurationRequest);
    }

    pub(crate) fn remove_named_instances(
        &mut self,
        set: NodeSetIndex,
        ec2_ids: &[String],
        context: &Context,
    ) {
        self.nodes[set].remove_named_instances(ec2_ids, context.timings(), &mut self.timers);
    }

    pub(crate) fn put_scaling_policy(&mut self, group: NodeSetIndex, policy: PolicyDefinition) {
        self.scaling
            .put_policy(group, self.nodes[group].id(), policy, &mut self.timers);
    }

    pub(crate) fn remove_scaling_policy(&mut self, group: NodeSetIndex) {
        self.scaling.remove_policy(group, &mut self.timers);
    }

    pub(crate) fn set_managed_scaling(&mut self, policy: Option<ManagedPolicy>) {
        self.scaling.set_managed_policy(policy, &mut self.timers);
    }

    /// Sets or removes the auto-termination policy. Idle time is counted afresh.
    pub(crate) fn set_idle_timeout(&mut self, timeout: Option<Duration>) {
        self.settings.idle_timeout = timeout;
        self.timers.cancel(Timer::IdleTimeout);
    }

    pub(crate) fn add_step(&mut self, definition: StepDefinition) -> StepId {
        self.steps.add(definition, &mut self.ids, &mut self.timers)
    }

    /// An error is the reason that CancelSteps gives for this step.
    pub(crate) fn cancel_step(&mut self, step: StepId) -> Result<(), String> {
        self.steps
            .request_cancel(step, self.launch.software.version, &mut self.timers)
    }

    pub(crate) fn finish_real_step(&mut self, step: StepId, result: StepResult) {
        self.steps.release(step, result.into(), &mut self.timers);
    }

    pub(crate) fn start_session(
        &mut self,
        definition: SessionDefinition,
        tags: Tags,
    ) -> SessionIndex {
        let index = self.sessions.next_key();
        let id = SessionId::generate(&mut self.ids);
        self.sessions.push(InteractiveSession::start(
            index,
            id,
            definition,
            tags,
            &mut self.timers,
        ));
        index
    }

    pub(crate) fn terminate_session(&mut self, session: SessionIndex) {
        self.sessions[session].terminate(&mut self.timers);
    }

    pub(crate) fn start_notebook(&mut self, definition: NotebookDefinition) -> NotebookIndex {
        let index = self.notebooks.next_key();
        self.notebooks
            .push(Notebook::start(index, definition, &mut self.timers));
        index
    }

    pub(crate) fn stop_notebook(&mut self, notebook: NotebookIndex) {
        self.notebooks[notebook].stop(&mut self.timers);
    }

    pub(crate) fn create_ui(&mut self, definition: UiDefinition, context: &Context) -> UiIndex {
        let index = self.uis.next_key();
        self.uis.push(Ui::create(
            index,
            definition,
            context.timings(),
            &mut self.timers,
        ));
        index
    }
}
