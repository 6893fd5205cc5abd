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

/// Returns whether an event that takes nodes away could take this one.
fn can_take(event: &Event, set: &NodeSet, instance: &Instance) -> bool {
    match event.event {
        EventKind::ReclaimSpot => instance.market() == MarketType::Spot && concerns(event, set),
        EventKind::LoseCoreNode => set.role() == Role::Core,
        EventKind::LoseMaster => set.role() == Role::Master,
        _ => false,
    }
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

    /// Returns whether the cluster has what an event acts on, such as a running step of that name.
    pub(crate) fn is_affected_by(&self, event: &Event) -> bool {
        match event.event {
            EventKind::Resize => self.set_to_resize(event).is_some(),
            EventKind::FailStep => self.steps.has_running(event.name.as_deref()),
            EventKind::ReclaimSpot | EventKind::LoseCoreNode | EventKind::LoseMaster => {
                self.nodes.iter().any(|set| {
                    let mut instances = set.instances().iter();
                    instances.any(|one| one.has_machine() && can_take(event, set, one))
                })
            }
            EventKind::Terminate | EventKind::Metric | EventKind::SpotPrice => true,
        }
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
        self.timeline
            .record_event(event, self.is_affected_by(event));
        let name = event.name.as_deref();
        let value = event.value.unwrap_or_default();
        let count = event.count.unwrap_or(1);
        match event.event {
            EventKind::Terminate => match event.ending() {
                Ok(Some(ending)) => self.end_with(&ending, env),
                _ => self.terminate(env),
            },
            EventKind::Resize => self.resize_from_outside(event, count),
            EventKind::ReclaimSpot => {
                let count = event.count.unwrap_or(u32::MAX);
                self.lose_nodes(event, count, LossCause::SpotReclaim, env);
            }
            EventKind::LoseCoreNode | EventKind::LoseMaster => {
                self.lose_nodes(event, count, LossCause::Failure, env);
            }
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

    /// Returns the first set that the event names. Even an outsider cannot resize the masters.
    fn set_to_resize(&self, event: &Event) -> Option<&NodeSet> {
        let mut sets = self.nodes.iter();
        sets.find(|set| set.role() != Role::Master && concerns(event, set))
    }

    /// Resizes a set for an event, which cannot remove the last core node.
    fn resize_from_outside(&mut self, event: &Event, count: u32) {
        if let Some(set) = self.set_to_resize(event) {
            self.resize_to_count(set.index(), count.max(set.role().fewest_instances()));
        }
    }

    fn lose_nodes(&mut self, event: &Event, count: u32, cause: LossCause, env: &Environment) {
        let is_chosen = |set: &NodeSet, instance: &Instance| can_take(event, set, instance);
        let result = self
            .nodes
            .terminate_instances(count, cause, is_chosen, &mut self.timeline);
        if let Err(failure) = result {
            self.fail(failure, env);
        }
    }
}
