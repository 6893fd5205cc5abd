//! What EMR sends to the rest of an account: log files, events and metrics, and steps to run.
//!
//! A region's [`Reporter`] watches the changes of its real clusters. A copy that is run ahead never
//! passes through it, and so produces nothing. The outputs are plain values, which a shell
//! delivers.

mod events;
mod logs;
mod metrics;
mod real_step;

use std::collections::{BTreeMap, HashMap, VecDeque};

use self::metrics::MetricTrack;
pub use self::real_step::RealStep;
pub(crate) use self::{events::BusEvent, logs::Object, metrics::DataPoint};
use crate::{
    cluster::Cluster,
    environment::Environment,
    id::{ClusterId, NodeSetId, StepId},
    index::ClusterIndex,
    time::Time,
    timeline::{Change, Resource, TimedChange, Transition},
};

/// A region keeps this many of its latest events for `GET /_sim/eventbridge`.
const MAX_KEPT_EVENTS: usize = 5000;

/// Something for the shell to do.
pub(crate) enum Output {
    /// An object is to be written to S3.
    Object(Object),
    /// A cluster's data points are to go to CloudWatch.
    Metrics(ClusterId, Vec<DataPoint>),
    /// Events are to go to EventBridge, in this order.
    Events(Vec<BusEvent>),
    /// A step has started, and is to be run.
    RunStep(RealStep),
}

/// An object that is written once its cluster's time reaches `due`.
struct DelayedObject {
    due: Time,
    object: Object,
}

#[derive(Default)]
pub(crate) struct Reporter {
    /// Without a companion, only the kept events and the steps to run are made.
    has_companion: bool,
    /// The past of a cluster that a world has from the start sends no events.
    quiet_before: Time,
    kept_events: VecDeque<BusEvent>,
    event_count: u64,
    /// How many events had been sent when the control API last gave them out.
    events_read: u64,
    unsent_events: Vec<BusEvent>,
    /// When each group or fleet began the resize or reconfiguration that it is in.
    change_starts: HashMap<NodeSetId, Time>,
    objects: BTreeMap<ClusterIndex, Vec<DelayedObject>>,
    metrics: BTreeMap<ClusterIndex, MetricTrack>,
    steps_to_run: Vec<RealStep>,
}

impl Reporter {
    pub(crate) fn set_has_companion(&mut self, has_companion: bool) {
        self.has_companion = has_companion;
        if !has_companion {
            self.unsent_events.clear();
            self.objects.clear();
            self.metrics.clear();
        }
    }

    pub(crate) fn send_no_events_before(&mut self, time: Time) {
        self.quiet_before = time;
    }

    pub(crate) fn events(&self) -> impl Iterator<Item = &BusEvent> {
        self.kept_events.iter()
    }

    /// Notes that the kept events have been given out. Returns the ids of the steps and clusters
    /// whose failures were news.
    pub(crate) fn note_events_read(&mut self) -> Vec<String> {
        let unread = (self.event_count - self.events_read) as usize;
        self.events_read = self.event_count;
        let first_unread = self.kept_events.len().saturating_sub(unread);
        let news = self.kept_events.range(first_unread..);
        news.filter_map(BusEvent::failed_resource).collect()
    }

    /// Looks at a cluster just after it has changed. Returns the URLs that its steps have written.
    pub(crate) fn observe<'a>(
        &mut self,
        index: ClusterIndex,
        cluster: &Cluster,
        changes: impl Iterator<Item = &'a TimedChange>,
        env: &Environment,
    ) -> Vec<String> {
        let mut written = Vec::new();
        for timed in changes {
            let Change::Transition(transition) = &timed.change else {
                continue;
            };
            self.note_event(cluster, transition, timed.time);
            if let Resource::Step(id) = transition.resource {
                self.note_real_step(cluster, id, transition, env);
            }
            if self.has_companion {
                let outputs = logs::step_outputs(cluster, transition);
                written.extend(outputs.iter().map(|object| object.url.clone()));
                self.write_at(index, timed.time, outputs);
                let logs = logs::for_transition(cluster, transition, timed.time, env);
                self.write_at(index, timed.time + env.timings().log_delay(), logs);
            }
        }
        if self.has_companion {
            let track = self.metrics.entry(index).or_default();
            track.record(cluster, cluster.now());
        }
        written
    }

    fn note_event(&mut self, cluster: &Cluster, transition: &Transition, time: Time) {
        let mut change_start = None;
        if let Resource::NodeSet(id) = transition.resource {
            change_start = self.change_starts.remove(&id);
            if matches!(transition.to, "RESIZING" | "RECONFIGURING") {
                self.change_starts.insert(id, time);
            }
        }
        if time < self.quiet_before {
            return;
        }
        let serial = self.event_count;
        let Some(event) = BusEvent::new(cluster, transition, time, change_start, serial) else {
            return;
        };
        self.event_count += 1;
        if self.has_companion {
            self.unsent_events.push(event.clone());
        }
        if self.kept_events.len() == MAX_KEPT_EVENTS {
            self.kept_events.pop_front();
        }
        self.kept_events.push_back(event);
    }

    fn note_real_step(
        &mut self,
        cluster: &Cluster,
        id: StepId,
        transition: &Transition,
        env: &Environment,
    ) {
        if transition.to == "RUNNING"
            && let Some(step) = cluster.steps.get(id)
            && step.held_since().is_some()
        {
            self.steps_to_run
                .push(RealStep::new(cluster, step, env.scope));
        }
    }

    fn write_at(&mut self, index: ClusterIndex, due: Time, objects: Vec<Object>) {
        for object in objects {
            let waiting = self.objects.entry(index).or_default();
            waiting.push(DelayedObject { due, object });
        }
    }

    /// Hands over what is due by the account's time `now`.
    ///
    /// Objects come first, so that whoever an event wakes finds the logs in place.
    pub(crate) fn take_outputs<'a>(
        &mut self,
        clusters: impl Iterator<Item = &'a Cluster>,
        now: Time,
    ) -> Vec<Output> {
        let mut outputs = Vec::new();
        if self.has_companion {
            for (position, cluster) in clusters.enumerate() {
                self.take_for_cluster(position.into(), cluster, cluster.time_at(now), &mut outputs);
            }
        }
        if !self.unsent_events.is_empty() {
            outputs.push(Output::Events(std::mem::take(&mut self.unsent_events)));
        }
        outputs.extend(self.steps_to_run.drain(..).map(Output::RunStep));
        outputs
    }

    fn take_for_cluster(
        &mut self,
        index: ClusterIndex,
        cluster: &Cluster,
        time: Time,
        outputs: &mut Vec<Output>,
    ) {
        if let Some(waiting) = self.objects.get_mut(&index) {
            let due = waiting.extract_if(.., |delayed| delayed.due <= time);
            outputs.extend(due.map(|delayed| Output::Object(delayed.object)));
            if waiting.is_empty() {
                self.objects.remove(&index);
            }
        }

        if !cluster.state().is_up() && !self.metrics.contains_key(&index) {
            return;
        }
        let track = self.metrics.entry(index).or_default();
        let points = track.take_points(cluster, time);
        if !points.is_empty() {
            outputs.push(Output::Metrics(cluster.id, points));
        }
        if !cluster.state().is_up() {
            self.metrics.remove(&index);
        }
    }
}
