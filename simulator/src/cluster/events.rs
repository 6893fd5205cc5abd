//! What outside events do to a cluster.

use std::sync::Arc;

use super::Cluster;
use crate::{
    environment::Environment,
    nodes::{Instance, LossCause, NodeSet, Role},
    steps::Consequence,
    time::Time,
    timeline::Timer,
    wire::MarketType,
    world::{Event, EventKind},
};

/// An event that happens at a certain time. Each cluster meets it when its own time gets there.
#[derive(Debug, Clone)]
pub(crate) struct ScheduledEvent {
    /// This is by the account's time.
    pub(crate) time: Time,
    pub(crate) event: Arc<Event>,
}

/// Returns whether the event names this set by role, name or id, or names no set at all.
fn concerns(event: &Event, set: &NodeSet) -> bool {
    let Some(name) = event.group.as_deref() else {
        return true;
    };
    set.role().name().eq_ignore_ascii_case(name)
        || set.name() == Some(name)
        || set.id().to_string() == name
}

impl Cluster {
    /// Returns whether the event would reach this cluster now.
    pub(crate) fn is_target_of(&self, event: &Event) -> bool {
        let names_this_cluster = match &event.cluster {
            Some(name) => *name == self.launch.name || *name == self.id.to_string(),
            None => true,
        };
        let has_the_group = self.nodes.iter().any(|set| concerns(event, set));
        !self.state().is_gone() && names_this_cluster && has_the_group
    }

    /// Sets a timer for an event. It is as far off for this cluster as it is for the account,
    /// whatever lead the cluster has.
    pub(crate) fn schedule_event(&mut self, scheduled: &ScheduledEvent) {
        let index = self
            .scheduled_events
            .push_and_get_key(scheduled.event.clone());
        self.timeline
            .schedule_at(Timer::Event(index), scheduled.time + self.lead);
    }

    pub(crate) fn cancel_scheduled_events(&mut self) {
        self.timeline
            .cancel_where(|timer| matches!(timer, Timer::Event(_)));
        self.scheduled_events.clear();
    }

    /// Carries an event out, if this cluster is its target.
    pub(crate) fn apply_event(&mut self, event: &Event, env: &Environment) {
        if !self.is_target_of(event) {
            return;
        }
        self.timeline.record_event(event);
        let name = event.name.as_deref();
        let value = event.value.unwrap_or_default();
        let count = event.count.unwrap_or(1);
        match event.event {
            EventKind::Terminate => match event.ending() {
                Ok(Some(ending)) => self.end_with(&ending, env),
                _ => self.terminate(env),
            },
            EventKind::Resize => self.resize_from_outside(event, count),
            EventKind::ReclaimSpot => self.reclaim_spot_instances(event, env),
            EventKind::LoseCoreNode => self.lose_nodes(Role::Core, count, env),
            EventKind::LoseMaster => self.lose_nodes(Role::Master, count, env),
            EventKind::FailStep => {
                let consequence = self.steps.fail_running(name, &mut self.timeline);
                if consequence == Consequence::TerminateCluster {
                    self.terminate_for_failed_step(env);
                }
            }
            EventKind::Metric => {
                self.scaling
                    .set_metric(name.unwrap_or_default(), value, &mut self.timeline);
            }
            EventKind::SpotPrice => self.nodes.set_spot_price(name.unwrap_or_default(), value),
        }
    }

    /// Resizes the first set that the event names. Even an outsider cannot resize the masters, or
    /// remove the last core node.
    fn resize_from_outside(&mut self, event: &Event, count: u32) {
        let named = self
            .nodes
            .iter()
            .find(|set| set.role() != Role::Master && concerns(event, set));
        if let Some(set) = named {
            self.resize_to_count(set.index(), count.max(set.role().fewest_instances()));
        }
    }

    fn reclaim_spot_instances(&mut self, event: &Event, env: &Environment) {
        let count = event.count.unwrap_or(u32::MAX);
        let is_chosen = |set: &NodeSet, instance: &Instance| {
            instance.market() == MarketType::Spot && concerns(event, set)
        };
        let result = self.nodes.terminate_instances(
            count,
            LossCause::SpotReclaim,
            is_chosen,
            &mut self.timeline,
        );
        if let Err(failure) = result {
            self.fail(failure, env);
        }
    }

    fn lose_nodes(&mut self, role: Role, count: u32, env: &Environment) {
        let is_chosen = |set: &NodeSet, _: &Instance| set.role() == role;
        let result = self.nodes.terminate_instances(
            count,
            LossCause::Failure,
            is_chosen,
            &mut self.timeline,
        );
        if let Err(failure) = result {
            self.fail(failure, env);
        }
    }
}
