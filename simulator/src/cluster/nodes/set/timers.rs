//! A group's or fleet's timers: when they are set, and what happens when they fire.

use std::{fmt::Display, time::Duration};

use super::{NodeSet, Phase, SetState, Trigger, VersionedTypes};
use crate::{
    cluster::{
        bootstrap::BootstrapRun,
        configuration,
        nodes::{
            definition::MARKETS,
            instance::{self, Instance},
        },
        timers::{Notice, Shortage, Timer, Timers},
    },
    rules::{self, Failure},
    wire::{InstanceState, MarketType, SpotProvisioningTimeoutAction},
    world::{Timings, World},
};

/// AWS repeats its event for as long as a shortage lasts, and does not say how often. Here it stops
/// after two hours, so that a jump of years stays quick.
const SHORTAGE_INTERVAL: Duration = Duration::from_secs(600);
const MAX_SHORTAGE_NOTICES: u8 = 13;

impl NodeSet {
    pub(in crate::cluster::nodes) fn finish_resize_if_settled(&mut self, timers: &mut Timers) {
        if self.state() == SetState::Resizing && self.is_settled() {
            self.fire(Trigger::Settle, timers);
        }
    }

    pub(in crate::cluster::nodes) fn update_timers(
        &mut self,
        phase: Phase,
        timings: &Timings,
        timers: &mut Timers,
    ) {
        let has_change_to_begin = phase == Phase::Live
            && matches!(self.state(), SetState::Provisioning | SetState::Running)
            && self.is_changing();
        timers.run_while(
            has_change_to_begin,
            Timer::BeginChange(self.index),
            timings.change_lag(),
        );

        let next_move = self.instances.iter().filter_map(Instance::due).min();
        timers.schedule_or_cancel(Timer::AdvanceInstances(self.index), next_move);

        if !self.is_short() || self.state() == SetState::Suspended {
            self.shortage_notices = 0;
        }
        timers.run_while(
            (1..MAX_SHORTAGE_NOTICES).contains(&self.shortage_notices),
            Timer::RepeatShortage(self.index),
            SHORTAGE_INTERVAL,
        );

        self.update_spot_launch_timer(phase, timers);
        for market in MARKETS {
            let timer = Timer::ResizeTimeout(self.index, market);
            match self.resize_timeout(market) {
                Some(timeout) => timers.keep_running(timer, timeout),
                None => timers.cancel(timer),
            }
        }
    }

    fn update_spot_launch_timer(&mut self, phase: Phase, timers: &mut Timers) {
        // A set that is added to a live cluster asks for nothing until it leaves PROVISIONING.
        let has_asked = phase == Phase::Launching || self.state() != SetState::Provisioning;
        if has_asked && self.missing(MarketType::Spot) == 0 {
            self.awaits_first_spot = false;
        }
        let timer = Timer::SpotLaunchTimeout(self.index);
        match self.spot_launch_timeout() {
            Some(timeout) => timers.keep_running(timer, timeout.after),
            None => timers.cancel(timer),
        }
    }

    /// Notes that EC2 has none of the set's types. Only the start of a shortage is news.
    pub(in crate::cluster::nodes) fn note_shortage(&mut self, phase: Phase, timers: &mut Timers) {
        if self.shortage_notices == 0 {
            self.announce_shortage(phase, timers);
        }
    }

    pub(crate) fn announce_shortage(&mut self, phase: Phase, timers: &mut Timers) {
        self.shortage_notices += 1;
        let shortage = Shortage {
            is_in_launch: phase == Phase::Launching,
            of_on_demand: self.missing(MarketType::OnDemand) > 0,
            of_spot: self.missing(MarketType::Spot) > 0,
        };
        timers.record_notice(self.id, Notice::Shortage(shortage));
    }

    /// Starts a resize if one is needed, or else a reconfiguration. The two never run together.
    pub(crate) fn begin_change(&mut self, timings: &Timings, timers: &mut Timers) {
        if !self.is_settled() {
            self.fire(Trigger::Resize, timers);
        } else if self.state() == SetState::Provisioning {
            // The set was added with a target of zero.
            self.fire(Trigger::Settle, timers);
        } else {
            self.fire(Trigger::Reconfigure, timers);
            self.applying = Some(self.requested.clone());
            timers.schedule_in(Timer::Reconfigured(self.index), timings.reconfigure());
        }
    }

    pub(crate) fn finish_reconfiguration(&mut self, world: &World, timers: &mut Timers) {
        self.fire(Trigger::Settle, timers);
        let Some(tried) = self.applying.take() else {
            return;
        };
        let mut has_failed = false;
        for text in &world.failing_configurations {
            if tried.mentions(text) {
                has_failed = true;
                if !self.failed_texts.contains(text) {
                    self.failed_texts.push(text.clone());
                }
            }
        }
        if !has_failed {
            self.applied = tried;
            return;
        }
        self.last_good_version = self.applied.version;
        let versions: [&dyn Display; 2] = [&tried.version, &self.applied.version];
        timers.explain_failure(&rules::RECONFIGURATION_REVERTED.failure_with(versions));
        // A newer request that has been waiting is tried next, and needs no revert before it.
        if self.requested.version == tried.version {
            self.revert();
        }
    }

    /// Returns whether a reconfiguration that has failed, or that is still to come, holds a text.
    pub(crate) fn was_reconfigured_with(&self, text: &str) -> bool {
        let is_to_come = self.requested.version != self.applied.version;
        let has_failed = self.failed_texts.iter().any(|failed| failed == text);
        has_failed || (is_to_come && self.requested.mentions(text))
    }

    /// Gives each type the configurations that were last in force, under a new version.
    fn revert(&mut self) {
        let mut types = self.requested.types.to_vec();
        for node_type in &mut types {
            let name = node_type.instance_type.name();
            let mut old_types = self.applied.types.iter();
            let old = old_types.find(|old| old.instance_type.name() == name);
            node_type.configurations = old
                .map(|old| old.configurations.clone())
                .unwrap_or_default();
        }
        self.requested = VersionedTypes {
            version: self.requested.version + 1,
            types: types.into(),
        };
        self.applied = self.requested.clone();
    }

    /// Moves each instance whose time has come. `bootstrap` is how the cluster's bootstrap actions
    /// turn out on an added node.
    pub(crate) fn advance_instances(
        &mut self,
        bootstrap: &BootstrapRun,
        timings: &Timings,
        timers: &mut Timers,
    ) {
        let now = timers.now();
        let mut failed_action = None;
        for instance in self.instances.iter_mut() {
            if instance.due().is_none_or(|due| due > now) {
                continue;
            }
            match (instance.state(), &bootstrap.failure) {
                (InstanceState::Provisioning, _) => {
                    let ready = now + bootstrap.duration + timings.added_node_installing();
                    instance.start_bootstrapping(ready, timers);
                }
                (InstanceState::Bootstrapping, None) => {
                    instance.fire(instance::Trigger::Ready, timers);
                }
                (InstanceState::Bootstrapping, Some(action)) => {
                    instance.terminate(timers);
                    failed_action = Some(action);
                }
                // A running instance has a time only if it is leaving.
                _ => instance.terminate(timers),
            }
        }
        if let Some(action) = failed_action {
            self.suspend(
                rules::NEW_NODES_FAILED.failure_with([&action.number]),
                timers,
            );
        }
    }

    /// Stops a resize that cannot succeed. Running instances stay, and the rest are given up.
    pub(in crate::cluster::nodes) fn suspend(&mut self, failure: Failure, timers: &mut Timers) {
        self.fire(Trigger::CannotGrow, timers);
        if self.state() == SetState::Suspended {
            timers.explain_failure(&failure);
            self.suspension = Some(Box::new(failure));
        }
        for instance in self.instances.iter_mut() {
            if instance.state() != InstanceState::Running {
                instance.terminate(timers);
            }
        }
        self.forget_old_instances();
    }

    /// Carries out the fleet's `TimeoutAction`. An error means that it is to end the cluster.
    ///
    /// The action is only for a launch. A fleet that was added later just stops waiting.
    pub(crate) fn time_out_spot_launch(
        &mut self,
        phase: Phase,
        timers: &mut Timers,
    ) -> Result<(), Failure> {
        if phase == Phase::Live {
            self.time_out_resize(MarketType::Spot, timers);
            return Ok(());
        }
        if let Some(timeout) = self.spot_launch_timeout()
            && timeout.action == SpotProvisioningTimeoutAction::TerminateCluster
        {
            return Err(rules::SPOT_TIMEOUT.failure_with([&self.id]));
        }
        self.goal
            .add(MarketType::OnDemand, self.missing(MarketType::Spot));
        self.stop_waiting_for(MarketType::Spot);
        Ok(())
    }

    pub(crate) fn time_out_resize(&mut self, market: MarketType, timers: &mut Timers) {
        timers.record_notice(self.id, Notice::ResizeTimeout(market));
        self.stop_waiting_for(market);
    }

    /// Makes do with what the set has in a market.
    fn stop_waiting_for(&mut self, market: MarketType) {
        self.goal.subtract(market, self.missing(market));
    }
}

impl VersionedTypes {
    fn mentions(&self, text: &str) -> bool {
        let mut types = self.types.iter();
        types.any(|node_type| configuration::mentions(&node_type.configurations, text))
    }
}
