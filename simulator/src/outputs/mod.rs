//! What EMR sends to the rest of an account: log files, events and metrics, and steps to run.
//!
//! A region's `Reporter` watches the changes of its real clusters. A copy that is run ahead never
//! passes through it, and so produces nothing. The outputs are plain values, which the server
//! delivers.

mod events;
mod logs;
mod metrics;
mod real_step;

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    ops::Index,
};

use self::metrics::MetricTrack;
pub use self::{events::BusEvent, logs::Object, metrics::DataPoint, real_step::RealStep};
use crate::{
    agenda::Agenda,
    cluster::{
        Cluster,
        context::Context,
        index::ClusterIndex,
        nodes::SetState,
        timers::{ClusterChange, Resource, TimedChange, Transition},
    },
    id::{ClusterId, NodeSetId, StepId},
    time::Time,
    wire::StepState,
};

/// A region keeps this many of its latest events for `GET /_sim/eventbridge`.
const MAX_KEPT_EVENTS: usize = 5000;

/// Once the logs that wait out a `log_delay` take this much memory, they are written early.
const MAX_DELAYED_BYTES: usize = 256 << 20;

/// Something that is to be done outside.
pub enum Output {
    /// A bucket of this name is to be made in S3, unless it is there.
    Bucket(String),
    /// An object is to be written to S3.
    Object(Object),
    /// A cluster's data points are to go to CloudWatch.
    Metrics(ClusterId, Vec<DataPoint>),
    /// Events are to go to EventBridge, in this order.
    Events(Vec<BusEvent>),
    /// A step has started, and is to be run.
    RunStep(RealStep),
    /// A step that was to be run is over. If its process is still there, it is to be ended.
    StopStep(StepId),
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
    /// Whether it has given them out when some had been dropped unread.
    pub(crate) has_lost_events: bool,
    unsent_events: Vec<BusEvent>,
    /// When each group or fleet began the resize or reconfiguration that it is in.
    change_starts: HashMap<NodeSetId, Time>,
    objects: BTreeMap<ClusterIndex, Vec<DelayedObject>>,
    /// The size of all those objects.
    object_bytes: usize,
    metrics: BTreeMap<ClusterIndex, MetricTrack>,
    /// When each cluster may next have an object or a data point, by the account's time.
    agenda: Agenda<ClusterIndex>,
    steps_to_run: Vec<RealStep>,
}

impl Reporter {
    pub(crate) fn set_has_companion(
        &mut self,
        has_companion: bool,
        live_clusters: impl Iterator<Item = ClusterIndex>,
    ) {
        self.has_companion = has_companion;
        if has_companion {
            for index in live_clusters {
                self.agenda.set(index, Some(Time::EARLIEST));
            }
        } else {
            self.unsent_events.clear();
            self.objects.clear();
            self.object_bytes = 0;
            self.metrics.clear();
            self.agenda = Agenda::default();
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
        self.has_lost_events |= unread > self.kept_events.len();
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
        context: &Context,
    ) -> Vec<String> {
        let mut written = Vec::new();
        for timed in changes {
            if let ClusterChange::Notice(id, notice) = timed.change {
                let start = self.change_starts.get(&id).copied();
                self.send(BusEvent::for_notice(cluster, id, notice, timed.time, start));
            }
            let ClusterChange::Transition(transition) = &timed.change else {
                continue;
            };
            self.note_event(cluster, transition, timed.time);
            if let Resource::Step(id) = transition.resource {
                self.note_real_step(cluster, id, transition, context);
            }
            if self.has_companion {
                let outputs = logs::step_outputs(cluster, transition);
                written.extend(outputs.iter().map(|object| object.url.clone()));
                self.write_at(index, timed.time, outputs);
                let logs = logs::for_transition(cluster, transition, timed.time, context);
                self.write_at(index, timed.time + context.timings().log_delay(), logs);
            }
        }
        if self.has_companion {
            let track = self.metrics.entry(index).or_default();
            track.record(cluster, cluster.now());
            self.agenda.set(index, Some(Time::EARLIEST));
        }
        written
    }

    fn note_event(&mut self, cluster: &Cluster, transition: &Transition, time: Time) {
        let mut change_start = None;
        if let Resource::NodeSet(id) = transition.resource {
            change_start = self.change_starts.remove(&id);
            if [SetState::Resizing.into(), SetState::Reconfiguring.into()].contains(&transition.to)
            {
                self.change_starts.insert(id, time);
            }
        }
        self.send(BusEvent::for_transition(
            cluster,
            transition,
            time,
            change_start,
        ));
    }

    fn send(&mut self, events: Vec<BusEvent>) {
        for mut event in events {
            if event.time < self.quiet_before {
                continue;
            }
            event.serial = self.event_count;
            self.event_count += 1;
            if self.has_companion {
                self.unsent_events.push(event.clone());
            }
            if self.kept_events.len() == MAX_KEPT_EVENTS {
                self.kept_events.pop_front();
            }
            self.kept_events.push_back(event);
        }
    }

    fn note_real_step(
        &mut self,
        cluster: &Cluster,
        id: StepId,
        transition: &Transition,
        context: &Context,
    ) {
        if transition.to == StepState::Running.into()
            && let Some(step) = cluster.steps.get(id)
            && step.held_since().is_some()
        {
            self.steps_to_run
                .push(RealStep::new(cluster, step, context.scope));
        }
    }

    fn write_at(&mut self, index: ClusterIndex, due: Time, objects: Vec<Object>) {
        for object in objects {
            self.object_bytes += object.len();
            let waiting = self.objects.entry(index).or_default();
            waiting.push(DelayedObject { due, object });
        }
    }

    /// Returns the account's time at which there may next be something to hand over.
    pub(crate) fn next_due(&self) -> Option<Time> {
        if self.unsent_events.is_empty() && self.steps_to_run.is_empty() {
            self.agenda.first_time()
        } else {
            Some(Time::EARLIEST)
        }
    }

    /// Hands over what is due by the account's time `now`.
    ///
    /// Objects come first, so that whoever an event wakes finds the logs in place.
    pub(crate) fn take_outputs(
        &mut self,
        clusters: &impl Index<ClusterIndex, Output = Cluster>,
        now: Time,
    ) -> Vec<Output> {
        let mut outputs = Vec::new();
        for index in self.agenda.due_by(now) {
            let cluster = &clusters[index];
            let time = cluster.time_at(now);
            let next_object = self.take_objects(index, time, &mut outputs);
            let next_point = self.take_points(index, cluster, time, &mut outputs);
            let next = next_object.into_iter().chain(next_point).min();
            self.agenda
                .set(index, next.map(|time| cluster.account_time_at(time)));
        }
        if !self.unsent_events.is_empty() {
            outputs.push(Output::Events(std::mem::take(&mut self.unsent_events)));
        }
        outputs.extend(self.steps_to_run.drain(..).map(Output::RunStep));
        outputs
    }

    /// Adds the objects that are due by the cluster's `time`, and returns when the next one is.
    fn take_objects(
        &mut self,
        index: ClusterIndex,
        time: Time,
        outputs: &mut Vec<Output>,
    ) -> Option<Time> {
        let mut waiting = self.objects.remove(&index)?;
        let is_full = self.object_bytes > MAX_DELAYED_BYTES;
        for delayed in waiting.extract_if(.., |delayed| delayed.due <= time || is_full) {
            self.object_bytes -= delayed.object.len();
            outputs.push(Output::Object(delayed.object));
        }
        let next = waiting.iter().map(|delayed| delayed.due).min()?;
        self.objects.insert(index, waiting);
        Some(next)
    }

    /// Adds the data points that are due by the cluster's `time`, and returns when the next are.
    fn take_points(
        &mut self,
        index: ClusterIndex,
        cluster: &Cluster,
        time: Time,
        outputs: &mut Vec<Output>,
    ) -> Option<Time> {
        let track = self.metrics.entry(index).or_default();
        let points = track.take_points(cluster, time);
        if !points.is_empty() {
            outputs.push(Output::Metrics(cluster.id, points));
        }
        if !cluster.state().is_up() {
            self.metrics.remove(&index);
            return None;
        }
        Some(metrics::next_mark(time))
    }
}
