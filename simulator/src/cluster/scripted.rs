//! Ends a cluster for a reason that a world or an event gives, with no cause behind it.

use std::time::Duration;

use super::{
    Cluster,
    context::Context,
    nodes::{Instance, Role},
    state::Reason,
    timers::Timer,
};
use crate::{
    rules::{self, Failure, Rule},
    wire::ClusterStateChangeReasonCode as Code,
    world::{Ending, LaunchFailure, Timings},
};

impl Cluster {
    /// Makes this launch fail. Until then it goes on as usual, but it never becomes ready.
    pub(crate) fn script_failure(&mut self, failure: LaunchFailure, timings: &Timings) {
        let delay = match failure.after {
            Some(after) => after.0,
            None => usual_delay(&failure.ending, timings),
        };
        self.timers.schedule_in(Timer::ScriptedFailure, delay);
        self.scripted_ending = Some(Box::new(failure.ending));
    }

    pub(super) fn fail_as_scripted(&mut self, context: &Context) {
        if let Some(ending) = self.scripted_ending.take() {
            self.end_with(&ending, context);
        }
    }

    pub(super) fn end_with(&mut self, ending: &Ending, context: &Context) {
        let mut failure = match ending.rule {
            Some(rule) => self.typical_failure(rule, context),
            None => rules::SCRIPTED_FAILURE.failure_with([&""]),
        };
        if let Some(message) = &ending.message {
            failure.message.clone_from(message);
        }
        let reason = match ending.code {
            Code::UserRequest | Code::AllStepsCompleted => {
                Reason::without_failure(ending.code, failure.message)
            }
            code => Reason::with_failure(code, failure),
        };
        self.start_terminating(reason, context);
    }

    /// Returns a rule's failure, with this cluster's own values in its message.
    fn typical_failure(&self, rule: &'static Rule, context: &Context) -> Failure {
        let launch = &self.launch;
        let network = &launch.network;
        let role = context.scope.iam_arn("role", &launch.service_role);
        let subnet = network.subnet.as_deref().unwrap_or("subnet-00000000");
        let vpc = network.vpc_in_messages();
        let group = network.security_groups.master.id();
        let workers = self.nodes.with_role(Role::Core);
        let set = workers.or(self.nodes.with_role(Role::Master));
        let set_id = set.map(|set| set.id().to_string()).unwrap_or_default();
        let type_name = set.map_or("", |set| set.first_type().instance_type.name());
        let master = ec2_id(self.nodes.master());
        let worker_nodes = workers.map_or(&[][..], |set| set.instances());
        let worker_count = worker_nodes.len().max(2);
        let first_worker = ec2_id(worker_nodes.first());
        let second_worker = ec2_id(worker_nodes.get(1));

        let with_values = [
            rules::TYPE_NOT_IN_ZONE.failure_with([&type_name]),
            rules::VCPU_QUOTA.failure_with([&type_name]),
            rules::NO_CAPACITY.failure_with([&type_name, &network.zone]),
            rules::SPOT_TIMEOUT.failure_with([&set_id]),
            rules::SERVICE_ROLE_INVALID.failure_with([&role]),
            rules::SERVICE_ROLE_LACKS_EC2_PERMISSIONS.failure_with([&role]),
            rules::INSTANCE_PROFILE_WITHOUT_TRUST.failure_with([&launch.instance_profile]),
            rules::INSTANCE_PROFILE_EMPTY.failure_with([&launch.instance_profile]),
            rules::SECURITY_GROUP_IN_OTHER_VPC.failure_with([&group, &subnet]),
            rules::SUBNET_UNKNOWN.failure_with([&subnet]),
            rules::SUBNET_WITHOUT_ROUTE.failure_with([&subnet, &vpc]),
            rules::SECURITY_GROUP_UNKNOWN.failure_with([&group]),
            rules::PUBLIC_ACCESS_BLOCKED.failure_with([&group, &22]),
            rules::BOOTSTRAP_ACTION_FAILED.failure_with([&master, &1]),
            rules::BOOTSTRAP_ACTION_TIMED_OUT.failure_with([&master, &1]),
            rules::BOOTSTRAP_DOWNLOAD_FAILED.failure_with([&master, &1]),
            rules::BOOTSTRAP_FAILED_ON_WORKERS.failure_with([
                &worker_count,
                &first_worker,
                &second_worker,
                &1,
            ]),
            rules::APPLICATION_PROVISIONING_FAILED.failure_with([&master]),
            rules::APPLICATION_PROVISIONING_TIMED_OUT.failure_with([&master]),
            rules::HADOOP_FAILED_TO_LAUNCH.failure_with([&master]),
            rules::CERTIFICATES_INVALID.failure_with([&master]),
        ];
        let found = with_values.into_iter().find(|failure| failure.rule == rule);
        found.unwrap_or_else(|| Failure::new(rule, rule.message().to_owned()))
    }
}

/// A message can name an instance that this cluster does not have, or not yet.
fn ec2_id(instance: Option<&Instance>) -> String {
    match instance {
        Some(instance) => instance.id().ec2_id(),
        None => "i-00000000000000000".to_owned(),
    }
}

/// What is wrong with the account shows when EMR checks it. What goes wrong on the nodes shows when
/// they would have been ready.
fn usual_delay(ending: &Ending, timings: &Timings) -> Duration {
    let is_for = |rule: &Rule| ending.rule == Some(rule);
    match ending.code {
        _ if is_for(rules::LAUNCH_HANGS.rule()) => Duration::from_secs(3600),
        _ if is_for(rules::CERTIFICATES_INVALID.rule()) => timings.launch(),
        Code::ValidationError => timings.validation(),
        Code::InternalError => timings.validation() + timings.provisioning(),
        _ => timings.launch(),
    }
}
