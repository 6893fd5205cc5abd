//! From an accepted launch to a cluster that is ready, and what can go wrong on the way.
//!
//! The methods are in the order in which a launch reaches them. Each sets the timer for the next.

use super::{
    Cluster,
    bootstrap::Problem,
    context::Context,
    network_checks,
    nodes::{NodeSet, Phase, Placement, Role, fewest_instances_for},
    state::{Stage, Trigger},
    timers::Timer,
};
use crate::{
    rules::{self, Failure},
    world::NodeOrigin,
};

impl Cluster {
    /// Checks the account. If all is well, the next `settle` asks EC2 for instances.
    pub(super) fn provision(&mut self, context: &Context) {
        if let Err(failure) = self.check_account(context) {
            self.fail(failure, context);
            return;
        }
        // A launch that is scripted to fail at this very moment asks for no instances.
        let next = self.timers.next_timer();
        if next.is_some_and(|next| next.timer == Timer::ScriptedFailure && next.time == self.now())
        {
            return;
        }
        self.stage = Stage::FindingCapacity;
        self.reason.message = Some("Provisioning Amazon EC2 capacity".into());
    }

    pub(super) fn settle_startup(&mut self, context: &Context) {
        if self.stage == Stage::FindingCapacity && self.nodes.has_launch_capacity() {
            self.stage = Stage::Provisioning;
            self.timers
                .schedule_in(Timer::Configure, context.timings().provisioning());
        }
    }

    pub(super) fn configure(&mut self, context: &Context) {
        self.stage = Stage::Configuring;
        self.reason.message = Some("Configuring cluster software".into());
        let has_workers = self.nodes.with_role(Role::Core).is_some();
        if let Err(failure) =
            network_checks::check_egress(&self.launch.network, has_workers, context)
        {
            self.stage = Stage::CutOff;
            self.timers.record_silent_failure(failure);
            return;
        }
        if let Some(folder) = self.log_folder()
            && let Err(failure) = self.node_role(context).check_logs(&folder)
        {
            self.timers.record_silent_failure(failure);
        }
        self.timers
            .schedule_in(Timer::Bootstrap, context.timings().configuring());
    }

    pub(super) fn start_bootstrap_actions(&mut self, context: &Context) {
        if !self.launch.bootstrap_actions.is_empty() {
            self.fire(Trigger::Bootstrap, "Running bootstrap actions");
        }
        for set in self.nodes.iter_mut() {
            set.start_bootstrapping(&mut self.timers);
        }
        let run = self.run_bootstrap_actions(NodeOrigin::Launch, context);
        if run.failure.is_some() {
            self.timers
                .schedule_in(Timer::BootstrapFailure, run.duration);
        } else {
            self.timers
                .schedule_in(Timer::Ready, run.duration + context.timings().installing());
        }
    }

    pub(super) fn fail_bootstrap_action(&mut self, context: &Context) {
        let run = self.run_bootstrap_actions(NodeOrigin::Launch, context);
        let Some(action) = run.failure else {
            // The world has been mended since the actions started.
            self.become_ready(context);
            return;
        };
        let master = self
            .nodes
            .master()
            .map(|master| master.id().ec2_id())
            .unwrap_or_default();
        let details = self.details_of_action(&action, &master, context);
        let rule = match action.problem {
            Problem::Exited(_) => &rules::BOOTSTRAP_ACTION_FAILED,
            Problem::TimedOut => &rules::BOOTSTRAP_ACTION_TIMED_OUT,
            Problem::NotDownloaded(_) => &rules::BOOTSTRAP_DOWNLOAD_FAILED,
        };
        let mut failure = rule
            .failure_with([&master, &action.number])
            .with_data("primary-instance-id", master)
            .with_data("bootstrap-action", action.number)
            .with_data("amazon-s3-path", action.script);
        match action.problem {
            Problem::Exited(exit_code) => failure = failure.with_data("return-code", exit_code),
            Problem::NotDownloaded(why) => failure = failure.because(why),
            Problem::TimedOut => {}
        }
        self.fail(failure, context);
        self.reason.bootstrap_action = Some(Box::new(details));
    }

    pub(super) fn become_ready(&mut self, context: &Context) {
        if self.scripted_ending.is_some() {
            return;
        }
        if let Err(failure) = self.node_role(context).check_trusts_ec2() {
            self.fail(failure, context);
            return;
        }
        self.stage = Stage::Ready;
        self.ready = Some(self.now());
        for set in self.nodes.iter_mut() {
            set.finish_launch(&mut self.timers);
        }
        for notebook in &self.notebooks {
            notebook.resume(&mut self.timers);
        }
        if self.steps.has_active() {
            self.fire(Trigger::StepsToRun, "Running step");
        } else {
            self.fire(Trigger::NoStepsLeft, "Cluster ready to run steps.");
        }
    }

    /// Makes the checks that EMR makes only after it has accepted the launch.
    fn check_account(&self, context: &Context) -> Result<(), Failure> {
        if let Some(why) = &self.launch.linked_role_denial {
            let failure = rules::SERVICE_LINKED_ROLE_MISSING.failure();
            context
                .world
                .unless_disabled(failure.because(why.clone()))?;
        }
        let service_role = self.service_role(context);
        network_checks::check_subnets_exist(&self.launch.network, context)?;
        service_role.check_is_valid()?;
        self.node_role(context).check_is_in_profile()?;
        network_checks::check_the_rest(&self.launch, context)?;
        self.check_nodes(context)?;
        service_role.check_may_launch(&self.nodes, self.scaling.has_policies())
    }

    fn check_nodes(&self, context: &Context) -> Result<(), Failure> {
        if let Some(masters) = self.nodes.with_role(Role::Master)
            && !matches!(masters.target().total(), 1 | 3)
        {
            context
                .world
                .unless_disabled(rules::MASTER_COUNT.failure())?;
        }
        let network = &self.launch.network;
        let placement = Placement {
            context,
            zone: &network.zone,
            subnet: network.subnet.as_deref(),
            check_permission: &|_| Ok(()),
            phase: Phase::Launching,
            fewest_core_nodes: 1,
        };
        for set in self.nodes.iter() {
            set.check_zone(&placement)?;
        }
        let fewest = |set: &NodeSet| fewest_instances_for(set.target(), set.types());
        placement.check_addresses(|| self.nodes.iter().map(fewest).sum())
    }
}
