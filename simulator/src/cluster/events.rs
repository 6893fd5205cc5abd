//! What outside events do to a cluster.

use std::sync::Arc;

use super::{
    Cluster,
    context::Context,
    nodes::{Instance, LossCause, NodeSet, Role},
    steps::Consequence,
    timers::Timer,
};
use crate::{
    time::Time,
    wire::MarketType,
    world::{EventEffect, NodeLoss, ParsedEvent},
};

/// An event that happens at a certain time. Each cluster meets it when its own time gets there.
#[derive(Debug, Clone)]
pub(crate) struct ScheduledEvent {
    /// This is by the account's time.
    pub(crate) time: Time,
    pub(crate) event: Arc<ParsedEvent>,
}

/// Returns whether the event names this set by role, name or id, or names no set at all.
fn concerns(event: &ParsedEvent, set: &NodeSet) -> bool {
    let Some(name) = event.written.group.as_deref() else {
        return true;
    };
    set.role().name().eq_ignore_ascii_case(name)
        || set.name() == Some(name)
        || set.id().to_string() == name
}

/// Returns whether an event that takes nodes away could take this one.
fn can_take(event: &ParsedEvent, set: &NodeSet, instance: &Instance) -> bool {
    match event.effect {
        EventEffect::Lose(NodeLoss::Spot, _) => {
            instance.market() == MarketType::Spot && concerns(event, set)
        }
        EventEffect::Lose(NodeLoss::Core, _) => set.role() == Role::Core,
        EventEffect::Lose(NodeLoss::Master, _) => set.role() == Role::Master,
        _ => false,
    }
}

impl Cluster {
    /// Returns whether the event would reach this cluster now.
    pub(crate) fn is_target_of(&self, event: &ParsedEvent) -> bool {
        let names_this_cluster = match &event.written.cluster {
            Some(name) => *name == self.launch.name || *name == self.id.to_string(),
            None => true,
        };
        let has_the_group = self.nodes.iter().any(|set| concerns(event, set));
        !self.state().is_gone() && names_this_cluster && has_the_group
    }

    /// Returns whether the cluster has what an event acts on, such as a running step of that name.
    pub(crate) fn is_affected_by(&self, event: &ParsedEvent) -> bool {
        match &event.effect {
            EventEffect::Resize(_) => self.set_to_resize(event).is_some(),
            EventEffect::Step(name, _) => self.steps.has_running(name.as_deref()),
            EventEffect::Lose(..) => self.nodes.iter().any(|set| {
                let mut instances = set.instances().iter();
                instances.any(|one| one.has_machine() && can_take(event, set, one))
            }),
            EventEffect::Terminate(_)
            | EventEffect::NoCapacity
            | EventEffect::Metric(..)
            | EventEffect::SpotPrice(..) => true,
        }
    }

    /// Sets a timer for an event. It is as far off for this cluster as it is for the account,
    /// whatever lead the cluster has.
    pub(crate) fn schedule_event(&mut self, scheduled: &ScheduledEvent) {
        let index = self
            .scheduled_events
            .push_and_get_key(scheduled.event.clone());
        self.timers
            .schedule_at(Timer::Event(index), scheduled.time + self.lead);
    }

    pub(crate) fn cancel_scheduled_events(&mut self) {
        self.timers
            .cancel_where(|timer| matches!(timer, Timer::Event(_)));
        self.scheduled_events.clear();
    }

    /// Carries an event out, if this cluster is its target.
    pub(crate) fn apply_event(&mut self, event: &ParsedEvent, context: &Context) {
        if !self.is_target_of(event) {
            return;
        }
        self.timers
            .record_event(&event.written, self.is_affected_by(event));
        match &event.effect {
            EventEffect::Terminate(Some(ending)) => self.end_with(ending, context),
            EventEffect::Terminate(None) => self.terminate(context),
            &EventEffect::Resize(count) => self.resize_from_outside(event, count),
            &EventEffect::Lose(NodeLoss::Spot, count) => {
                self.lose_nodes(event, count, LossCause::SpotReclaim, context);
            }
            &EventEffect::Lose(_, count) => {
                self.lose_nodes(event, count, LossCause::Failure, context)
            }
            EventEffect::NoCapacity => self.nodes.is_out_of_capacity = true,
            EventEffect::Step(name, upset) => {
                let consequence =
                    self.steps
                        .upset_running(name.as_deref(), *upset, &mut self.timers);
                if consequence == Consequence::TerminateCluster {
                    self.terminate_for_failed_step(context);
                }
            }
            EventEffect::Metric(name, value) => {
                let load = self.load();
                self.scaling
                    .set_metric(name, *value, load, &mut self.timers);
            }
            EventEffect::SpotPrice(name, dollars) => self.nodes.set_spot_price(name, *dollars),
        }
    }

    /// Returns the first set that the event names. Even an outsider cannot resize the masters.
    fn set_to_resize(&self, event: &ParsedEvent) -> Option<&NodeSet> {
        let mut sets = self.nodes.iter();
        sets.find(|set| set.role() != Role::Master && concerns(event, set))
    }

    /// Resizes a set for an event, which cannot remove the last core node.
    fn resize_from_outside(&mut self, event: &ParsedEvent, count: u32) {
        if let Some(set) = self.set_to_resize(event) {
            let count = count.max(set.role().fewest_instances());
            self.resize_to_count(set.index(), count, "from outside");
        }
    }

    fn lose_nodes(&mut self, event: &ParsedEvent, count: u32, cause: LossCause, context: &Context) {
        let is_chosen = |set: &NodeSet, instance: &Instance| can_take(event, set, instance);
        let result = self
            .nodes
            .terminate_instances(count, cause, is_chosen, &mut self.timers);
        if let Err(failure) = result {
            self.fail(failure, context);
        }
    }
}
