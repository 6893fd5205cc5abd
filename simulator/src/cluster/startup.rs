//! From an accepted launch to a cluster that is ready, and what can go wrong on the way.
//!
//! The phases are fractions of the world's launch time: of 300 s, instances come at 30, software at
//! 170 and bootstrap actions at 230.

use std::time::Duration;

use super::{Cluster, Due, Env, Stage, Trigger};
use crate::{
    nodes::{self, Role, instance},
    rules::*,
    wire::{Ec2InstanceAttributes, items, non_empty},
    world::{Command, NodeOrigin, s3_path},
};

/// The first bootstrap action that fails. It has no exit code if it could not be fetched.
pub(crate) struct BootstrapFailure {
    pub(crate) number: usize,
    exit_code: Option<u32>,
}

impl Cluster {
    pub(super) fn provision(&mut self, env: &Env) {
        if let Err(failure) = self.check_account(env) {
            return self.fail(failure, env);
        }
        self.stage = Stage::FindingCapacity;
        self.reason.message = Some("Provisioning Amazon EC2 capacity".into());
    }

    /// The master and core nodes must all be found, and so must a task fleet that would end the
    /// cluster without them.
    pub(super) fn settle_startup(&mut self, env: &Env) {
        let awaited = |set: &nodes::NodeSet| set.role != Role::Task || set.spot_timeout().is_some();
        if self.stage == Stage::FindingCapacity
            && !self.sets.iter().any(|set| awaited(set) && set.is_short())
        {
            self.stage = Stage::Provisioning;
            self.course
                .after(env.world.timings.provisioning(), Due::Configure);
        }
    }

    pub(super) fn configure(&mut self, env: &Env) {
        self.stage = Stage::Configuring;
        self.reason.message = Some("Configuring cluster software".into());
        self.course
            .after(env.world.timings.configuring(), Due::Bootstrap);
    }

    pub(super) fn bootstrap(&mut self, env: &Env) {
        if !self.launch.bootstrap_actions.is_empty() {
            self.fire(Trigger::Bootstrap, "Running bootstrap actions");
        }
        for set in &mut self.sets {
            set.fire(nodes::Trigger::Bootstrap, &mut self.course);
            set.fire_instances(instance::Trigger::Bootstrap, &mut self.course);
        }
        match self.bootstrap_outcome(false, env) {
            (length, Some(_)) => self.course.after(length, Due::BootstrapFails),
            (length, None) => self
                .course
                .after(length + env.world.timings.installing(), Due::Ready),
        }
    }

    /// How long the bootstrap actions run, and the one that stops them.
    pub(crate) fn bootstrap_outcome(
        &self,
        added_node: bool,
        env: &Env,
    ) -> (Duration, Option<BootstrapFailure>) {
        let mut length = Duration::ZERO;
        for (action, number) in self.launch.bootstrap_actions.iter().zip(1..) {
            let script = &action.script_bootstrap_action;
            let usual = env.world.timings.bootstrap_action();
            let commercial =
                s3_path(&script.path).is_some_and(|path| path.starts_with("elasticmapreduce/"));
            if commercial && env.scope.partition() != "aws"
                || !env.world.exists.s3_objects.contains_object(&script.path)
            {
                return (
                    length + usual,
                    Some(BootstrapFailure {
                        number,
                        exit_code: None,
                    }),
                );
            }
            let outcome = env.world.bootstrap_outcome(
                &Command {
                    name: action.name.clone(),
                    program: script.path.clone(),
                    args: items(&script.args).to_vec(),
                },
                if added_node {
                    NodeOrigin::Added
                } else {
                    NodeOrigin::Launch
                },
            );
            length += outcome.duration.unwrap_or(usual);
            if outcome.exit_code != 0 {
                return (
                    length,
                    Some(BootstrapFailure {
                        number,
                        exit_code: Some(outcome.exit_code),
                    }),
                );
            }
        }
        (length, None)
    }

    pub(super) fn fail_bootstrap(&mut self, env: &Env) {
        // The world may have been mended since the actions started.
        let (_, Some(BootstrapFailure { number, exit_code })) = self.bootstrap_outcome(false, env)
        else {
            return self.become_ready();
        };
        let master = self
            .master()
            .map(|master| master.id.ec2_id())
            .unwrap_or_default();
        let path = self.launch.bootstrap_actions[number - 1]
            .script_bootstrap_action
            .path
            .clone();
        let rule = if exit_code.is_some() {
            &BOOTSTRAP_ACTION_FAILED
        } else {
            &BOOTSTRAP_DOWNLOAD_FAILED
        };
        let mut failure = rule.fail_with([&master, &number]);
        failure.data = vec![
            ("primary-instance-id", master),
            ("bootstrap-action", number.to_string()),
            ("amazon-s3-path", path),
        ];
        failure
            .data
            .extend(exit_code.map(|code| ("return-code", code.to_string())));
        self.fail(failure, env);
    }

    pub(super) fn become_ready(&mut self) {
        (self.stage, self.ready) = (Stage::Ready, Some(self.now()));
        for set in &mut self.sets {
            set.fire_instances(instance::Trigger::Bootstrap, &mut self.course);
            set.fire_instances(instance::Trigger::Ready, &mut self.course);
            let trigger = if set.is_settled() {
                nodes::Trigger::Settle
            } else {
                nodes::Trigger::Resize
            };
            set.fire(trigger, &mut self.course);
        }
        for at in (0..self.notebooks.len()).filter(|&at| !self.notebooks[at].has_ended()) {
            self.course.after(Duration::from_secs(5), Due::Notebook(at));
        }
        if self.has_active_steps() {
            self.fire(Trigger::StepsToRun, "Running step");
        } else {
            self.fire(Trigger::NoStepsLeft, "Cluster ready to run steps.");
        }
    }

    pub(crate) fn network(&self) -> &Ec2InstanceAttributes {
        self.launch
            .described
            .ec2_instance_attributes
            .as_ref()
            .expect("every launch has a network")
    }

    /// What EMR looks at only after it has accepted the launch.
    fn check_account(&self, env: &Env) -> Result<(), Failure> {
        let (exists, network) = (&env.world.exists, self.network());
        let role = self
            .launch
            .described
            .service_role
            .as_deref()
            .unwrap_or_default();
        if !exists.roles.contains(role) {
            return Err(SERVICE_ROLE_INVALID.fail_with([&env.scope.iam_arn("role", role)]));
        }
        for id in items(&network.requested_ec2_subnet_ids) {
            let zone = env.world.subnets.get(id).and_then(|subnet| subnet.region());
            let elsewhere = zone.is_some_and(|region| *region != *env.scope.region);
            if elsewhere || zone.is_none() && !exists.subnets.contains(id) {
                return Err(SUBNET_UNKNOWN.fail_with([id]));
            }
        }
        if let Some((id, subnet)) = network
            .ec2_subnet_id
            .as_ref()
            .and_then(|id| env.world.subnets.get_key_value(id))
        {
            if subnet.no_route {
                return Err(SUBNET_WITHOUT_ROUTE.fail_with([id, &id.replace("subnet", "vpc")]));
            }
            let (own_managed, own_access) = self.launch.own_groups;
            if subnet.private == Some(true) && own_managed && !own_access {
                return Err(SERVICE_ACCESS_GROUP_MISSING.fail());
            }
            if subnet.private == Some(false) && own_access {
                return Err(SERVICE_ACCESS_GROUP_IN_PUBLIC.fail());
            }
        }
        if let Some(key) = non_empty(&network.ec2_key_name)
            && !exists.key_pairs.contains(key)
        {
            return Err(KEY_PAIR_UNKNOWN.fail().with_data("ssh-key", key));
        }
        self.check_security_groups(env)?;
        if self
            .set(Role::Master)
            .is_some_and(|set| ![1, 3].contains(&set.target.total()))
        {
            return Err(MASTER_COUNT.fail());
        }
        self.sets
            .iter()
            .try_for_each(|set| set.check_zone(&self.launch.zone, env))
    }

    fn check_security_groups(&self, env: &Env) -> Result<(), Failure> {
        let (network, (own_managed, own_access)) = (self.network(), self.launch.own_groups);
        let managed = [
            &network.emr_managed_master_security_group,
            &network.emr_managed_slave_security_group,
        ];
        let mut groups: Vec<&str> = managed
            .into_iter()
            .filter(|_| own_managed)
            .filter_map(non_empty)
            .collect();
        groups.extend(non_empty(&network.service_access_security_group).filter(|_| own_access));
        let additional = [
            &network.additional_master_security_groups,
            &network.additional_slave_security_groups,
        ];
        groups.extend(
            additional
                .into_iter()
                .flat_map(items)
                .map(String::as_str)
                .filter(|id| !id.is_empty()),
        );
        groups.sort_unstable();
        groups.dedup();
        if let Some(missing) = groups
            .iter()
            .find(|id| !env.world.exists.security_groups.contains(id))
        {
            return Err(SECURITY_GROUP_UNKNOWN.fail_with([missing]));
        }

        let ranges = items(
            &env.public_access
                .permitted_public_security_group_rule_ranges,
        )
        .iter();
        let permitted: Vec<_> = ranges
            .map(|range| range.min_range..=range.max_range.unwrap_or(range.min_range))
            .collect();
        let forbidden = |&port: &u16| !permitted.iter().any(|range| range.contains(&port.into()));
        groups.retain(|id| {
            env.world
                .open_security_groups
                .get(*id)
                .is_some_and(|ports| ports.iter().any(forbidden))
        });
        if groups.is_empty()
            || self.launch.private
            || !env.public_access.block_public_security_group_rules
        {
            return Ok(());
        }
        let spell = |range: &std::ops::RangeInclusive<i32>| match (range.start(), range.end()) {
            (low, high) if low == high => low.to_string(),
            (low, high) => format!("{low}-{high}"),
        };
        Err(PUBLIC_ACCESS_BLOCKED.fail_with([
            &groups.join(", "),
            &permitted.iter().map(spell).collect::<Vec<_>>().join(", "),
        ]))
    }
}
