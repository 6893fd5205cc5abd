//! From an accepted launch to a cluster that is ready, and what can go wrong on the way.
//!
//! The methods are in the order in which a launch reaches them. Each sets the timer for the next.

use super::{
    Cluster,
    bootstrap::{self, Problem},
    context::Context,
    launch::Network,
    nodes::{Phase, Placement, Role},
    state::{Stage, Trigger},
    timers::Timer,
};
use crate::{
    rules::{self, Failure},
    wire::non_empty,
    world::{NodeOrigin, facts::Subject, iam_name},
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
        let run = bootstrap::run(&self.launch.bootstrap_actions, NodeOrigin::Launch, context);
        if run.failure.is_some() {
            self.timers
                .schedule_in(Timer::BootstrapFailure, run.duration);
        } else {
            self.timers
                .schedule_in(Timer::Ready, run.duration + context.timings().installing());
        }
    }

    pub(super) fn fail_bootstrap_action(&mut self, context: &Context) {
        let run = bootstrap::run(&self.launch.bootstrap_actions, NodeOrigin::Launch, context);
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
            Problem::NotDownloaded => &rules::BOOTSTRAP_DOWNLOAD_FAILED,
        };
        let mut failure = rule
            .failure_with([&master, &action.number])
            .with_data("primary-instance-id", master)
            .with_data("bootstrap-action", action.number)
            .with_data("amazon-s3-path", action.script);
        if let Problem::Exited(exit_code) = action.problem {
            failure = failure.with_data("return-code", exit_code);
        }
        self.fail(failure, context);
        self.reason.bootstrap_action = Some(Box::new(details));
    }

    pub(super) fn become_ready(&mut self, context: &Context) {
        if self.scripted_ending.is_some() {
            return;
        }
        let profile = &self.launch.instance_profile;
        let is_this_profile = |name: &String| iam_name(name) == iam_name(profile);
        if context.world.untrusted_profiles.iter().any(is_this_profile) {
            self.fail(
                rules::INSTANCE_PROFILE_WITHOUT_TRUST.failure_with([profile]),
                context,
            );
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
        let role = &self.launch.service_role;
        if !context.surroundings().has(Subject::Role, role) {
            return Err(
                rules::SERVICE_ROLE_INVALID.failure_with([&context.scope.iam_arn("role", role)])
            );
        }

        let network = &self.launch.network;
        check_subnets_exist(network, context)?;
        check_chosen_subnet(network, context)?;
        check_key_pair(network, context)?;
        check_security_groups(network, context)?;

        if let Some(masters) = self.nodes.with_role(Role::Master)
            && !matches!(masters.target().total(), 1 | 3)
        {
            context.world.enforce_failure(&rules::MASTER_COUNT, [])?;
        }
        let placement = Placement {
            context,
            zone: &network.zone,
            phase: Phase::Launching,
            fewest_core_nodes: 1,
        };
        for set in self.nodes.iter() {
            set.check_zone(&placement)?;
        }
        Ok(())
    }
}

fn check_subnets_exist(network: &Network, context: &Context) -> Result<(), Failure> {
    for id in &network.requested_subnets {
        if !context.surroundings().has_subnet(id, &context.scope.region) {
            return Err(rules::SUBNET_UNKNOWN.failure_with([id]));
        }
    }
    Ok(())
}

fn check_chosen_subnet(network: &Network, context: &Context) -> Result<(), Failure> {
    let Some(id) = &network.subnet else {
        return Ok(());
    };
    let Some(subnet) = context.surroundings().subnet(id) else {
        return Ok(());
    };
    if subnet.no_route {
        return Err(rules::SUBNET_WITHOUT_ROUTE.failure_with([id, &network.vpc()]));
    }
    let groups = &network.security_groups;
    let has_own_access_group = groups.own_service_access_id().is_some();
    match subnet.private {
        Some(true) if groups.has_own_managed_groups() && !has_own_access_group => context
            .world
            .enforce_failure(&rules::SERVICE_ACCESS_GROUP_MISSING, []),
        Some(false) if has_own_access_group => context
            .world
            .enforce_failure(&rules::SERVICE_ACCESS_GROUP_IN_PUBLIC, []),
        _ => Ok(()),
    }
}

fn check_key_pair(network: &Network, context: &Context) -> Result<(), Failure> {
    if let Some(name) = non_empty(&network.key_pair)
        && !context.surroundings().has(Subject::KeyPair, name)
    {
        return Err(rules::KEY_PAIR_UNKNOWN.failure().with_data("ssh-key", name));
    }
    Ok(())
}

/// The caller's own groups must exist and, in a public subnet, must obey block public access.
fn check_security_groups(network: &Network, context: &Context) -> Result<(), Failure> {
    let mut open_groups = Vec::new();
    for id in network.security_groups.own_ids() {
        if !context.surroundings().has(Subject::SecurityGroup, id) {
            return Err(rules::SECURITY_GROUP_UNKNOWN.failure_with([&id]));
        }
        if context
            .surroundings()
            .is_open(id, |port| context.common.public_access.forbids(port))
        {
            open_groups.push(id);
        }
    }
    if open_groups.is_empty() || network.is_private {
        return Ok(());
    }
    let permitted: Vec<String> = context
        .common
        .public_access
        .permitted
        .iter()
        .map(ToString::to_string)
        .collect();
    Err(rules::PUBLIC_ACCESS_BLOCKED.failure_with([&open_groups.join(", "), &permitted.join(", ")]))
}
