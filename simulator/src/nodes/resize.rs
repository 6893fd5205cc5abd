//! The life of a group or fleet: being added, resized and reconfigured.

use std::sync::Arc;

use super::{
    Capacity, Draft, Kind, MARKETS, NodeSet, NodeType, State, Trigger,
    instance::{self, Leaving},
    subject,
};
use crate::{
    cluster::{Cluster, Env, Stage, course::Due},
    rules::*,
    wire::{InstanceState, MarketType, SpotProvisioningTimeoutAction},
};

impl Cluster {
    /// Gives its place in the cluster's list.
    pub(crate) fn add_set(&mut self, draft: Draft) -> usize {
        let (id, at, types) = (
            crate::id::NodeSetId::generate(
                if matches!(draft.kind, Kind::Fleet(_)) {
                    crate::id::NodeSetKind::Fleet
                } else {
                    crate::id::NodeSetKind::Group
                },
                &mut self.ids,
            ),
            self.sets.len(),
            Arc::<[NodeType]>::from(draft.types),
        );
        self.sets.reserve_exact(1);
        self.sets.reserve_exact(1);
        self.sets.push(NodeSet {
            id,
            status: self.course.create(subject(id), draft.name.as_deref()),
            name: draft.name,
            role: draft.role,
            kind: draft.kind,
            target: draft.target,
            goal: draft.target,
            launching: true,
            ready: None,
            suspension: None,
            instances: Vec::new(),
            version: 0,
            applied: (0, types.clone()),
            applying: None,
            types,
        });
        if let Some(policy) = draft.policy {
            self.put_policy(at, policy);
        }
        at
    }

    /// The newest target wins, and a set that was SUSPENDED tries again.
    pub(crate) fn resize(&mut self, at: usize, target: Capacity) {
        let set = &mut self.sets[at];
        set.launching &= target == set.target;
        (set.target, set.goal) = (target, target);
        if set.suspension.take().is_some() {
            set.fire(Trigger::Resize, &mut self.course);
        }
        // The timeouts and the scalers' patience start again.
        self.course.cancel(|due| {
            matches!(due, Due::ResizeTimeout(set, _) if set == at) || due == Due::ManagedLoad
        });
    }

    pub(crate) fn terminate_chosen(&mut self, at: usize, ec2_ids: &[String], env: &Env) {
        for it in self.sets[at]
            .instances
            .iter_mut()
            .filter(|it| it.has_machine() && ec2_ids.contains(&it.id.ec2_id()))
        {
            if it.state() == InstanceState::Running {
                (it.leaving, it.due) = (
                    Some(Leaving::Chosen),
                    Some(self.course.now + env.world.timings.named_node_removal()),
                );
            } else {
                it.fire(instance::Trigger::Terminate, &mut self.course);
            }
        }
    }

    /// Takes new types, and reconfigures the running nodes if asked to.
    pub(crate) fn change_types(&mut self, at: usize, types: Vec<NodeType>, reconfigure: bool) {
        self.sets[at].types = types.into();
        self.sets[at].version += i64::from(reconfigure);
    }

    pub(crate) fn settle_set(&mut self, at: usize, env: &Env) {
        if !self.state().is_gone() {
            self.lose_outbid_instances(at, env);
        }
        if !self.state().is_gone()
            && (self.stage < Stage::Ready || self.sets[at].state() == State::Resizing)
        {
            match self.meet_goal(at, env) {
                Ok(()) => {}
                Err(failure) if self.stage == Stage::Ready => self.suspend(at, failure),
                Err(failure) => {
                    let failure = failure
                        .with_data("instance-type", self.sets[at].types[0].kind.name)
                        .with_data("availability-zone", &self.launch.zone);
                    self.fail(failure, env);
                }
            }
        }
        if self.state().is_gone() {
            return;
        }

        let (set, course) = (&mut self.sets[at], &mut self.course);
        if set.state() == State::Resizing && set.is_settled() {
            set.fire(Trigger::Settle, course);
        }
        // An accepted change does not show in the next read, but does before Terraform looks, after
        // 10 s.
        let waiting = self.stage == Stage::Ready
            && matches!(set.state(), State::Provisioning | State::Running)
            && set.is_changing();
        course.while_true(waiting, env.world.timings.change_lag(), Due::Begin(at));
        course.set(
            Due::Instances(at),
            set.instances.iter().filter_map(|it| it.due).min(),
        );

        let tried = self.stage < Stage::Ready || set.state() != State::Provisioning;
        set.launching &= !tried || set.lacks(MarketType::Spot) > 0;
        let launch_timeout = set.spot_timeout().map(|(timeout, _)| timeout);
        course.while_true(
            launch_timeout.is_some(),
            launch_timeout.unwrap_or_default(),
            Due::LaunchTimeout(at),
        );
        for market in MARKETS {
            let stuck =
                set.state() == State::Resizing && launch_timeout.is_none() && set.lacks(market) > 0;
            let timeout = set.resize_timeout(market).filter(|_| stuck);
            course.while_true(
                timeout.is_some(),
                timeout.unwrap_or_default(),
                Due::ResizeTimeout(at, market),
            );
        }
    }

    /// A resize and a reconfiguration never run together.
    pub(crate) fn begin_change(&mut self, at: usize, env: &Env) {
        let set = &mut self.sets[at];
        if !set.is_settled() {
            set.fire(Trigger::Resize, &mut self.course);
        } else if set.state() == State::Provisioning {
            set.fire(Trigger::Settle, &mut self.course);
        } else {
            set.fire(Trigger::Reconfigure, &mut self.course);
            set.applying = Some((set.version, set.types.clone()));
            self.course
                .after(env.world.timings.reconfigure(), Due::Reconfigured(at));
        }
    }

    pub(crate) fn finish_reconfiguration(&mut self, at: usize) {
        let set = &mut self.sets[at];
        if let Some(applied) = set.applying.take() {
            set.applied = applied;
        }
        set.fire(Trigger::Settle, &mut self.course);
    }

    pub(crate) fn advance_instances(&mut self, at: usize, env: &Env) {
        let (bootstrap_length, failure) = self.bootstrap_outcome(true, env);
        let (now, mut failed) = (self.now(), None);
        for it in self.sets[at]
            .instances
            .iter_mut()
            .filter(|it| it.due.is_some_and(|due| due <= now))
        {
            match (it.state(), &failure) {
                (InstanceState::Provisioning, _) => {
                    it.fire(instance::Trigger::Bootstrap, &mut self.course);
                    it.due =
                        Some(now + bootstrap_length + env.world.timings.added_node_installing());
                }
                (InstanceState::Bootstrapping, None) => {
                    it.fire(instance::Trigger::Ready, &mut self.course)
                }
                (state, _) => {
                    it.fire(instance::Trigger::Terminate, &mut self.course);
                    failed = failed.or(failure
                        .as_ref()
                        .filter(|_| state == InstanceState::Bootstrapping));
                }
            }
        }
        if let Some(failure) = failed {
            self.suspend(at, NEW_NODES_FAILED.fail_with([&failure.number]));
        }
    }

    /// Running nodes are left alone, and the rest are given up.
    fn suspend(&mut self, at: usize, failure: Failure) {
        let set = &mut self.sets[at];
        set.fire(Trigger::CannotGrow, &mut self.course);
        if set.state() == State::Suspended {
            self.course.explain(&failure.message, Some(failure.rule));
            set.suspension = Some(failure);
        }
        for it in set
            .instances
            .iter_mut()
            .filter(|it| it.state() != InstanceState::Running)
        {
            it.fire(instance::Trigger::Terminate, &mut self.course);
        }
        set.forget_old_instances();
    }

    pub(crate) fn time_out_spot_launch(&mut self, at: usize, env: &Env) {
        let set = &mut self.sets[at];
        if let Some((_, SpotProvisioningTimeoutAction::TerminateCluster)) = set.spot_timeout() {
            let failure = SPOT_TIMEOUT.fail_with([&set.spell_id()]);
            return self.fail(failure, env);
        }
        set.goal.on_demand = set
            .goal
            .on_demand
            .saturating_add(set.lacks(MarketType::Spot));
        set.give_up(MarketType::Spot);
    }
}
