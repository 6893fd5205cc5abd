//! One account: its time, its world, its regions, and the faults and events that wait in it.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
    time::Duration,
};

use super::faults::Faults;
use crate::{
    clock::Clock,
    cluster::{ScheduledEvent, context::StepRunner},
    id::{AccountId, ClusterId, IdGenerator, Scope},
    journal::{Log, Record},
    limits::{MAX_UNUSED_KEPT, ResourceCounts, size},
    region::{
        Region,
        timekeeper::{Timekeeper, journal_changes},
    },
    time::Time,
    wire::Operation,
    world::{
        EntryUses, Event, EventMoment, ExistingCluster, Fault, LaunchEntries, ParsedEvent, Unused,
        World,
    },
};

/// A world, and when it was set. Its timed events and late profiles count from then.
#[derive(Clone)]
pub(crate) struct ActiveWorld {
    pub(crate) world: Arc<World>,
    pub(crate) since: Time,
    /// An estimate of the memory that the world takes.
    pub(crate) bytes: usize,
    /// What its `clusters` take up, in each account that launches them.
    pub(crate) existing: ResourceCounts,
    /// The ids that its `clusters` have chosen.
    pub(crate) chosen_ids: Arc<HashSet<ClusterId>>,
}

impl ActiveWorld {
    pub(crate) fn new(world: World, existing: ResourceCounts, since: Time) -> Self {
        let chosen_ids = world.clusters.iter().filter_map(ExistingCluster::chosen_id);
        Self {
            existing,
            chosen_ids: Arc::new(chosen_ids.collect()),
            bytes: size::of(&world),
            world: Arc::new(world),
            since,
        }
    }

    /// Returns the journal's record of the world being set.
    pub(crate) fn record(&self) -> Record {
        Record::World {
            world: self.world.clone(),
            bytes: self.bytes,
        }
    }
}

/// What there is outside to take the outputs.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Connections {
    pub(crate) has_companion: bool,
    pub(crate) step_runner: StepRunner,
}

impl Connections {
    /// Returns whether anyone takes the core's outputs.
    pub(crate) fn takes_outputs(self) -> bool {
        self.has_companion || self.step_runner != StepRunner::Simulated
    }

    fn apply_to(self, region: &mut Region) {
        region.common.facts.doubt_entities();
        region.common.step_runner = self.step_runner;
        region.set_has_companion(self.has_companion);
    }
}

/// An event that happens just before a certain call.
struct WaitingEvent {
    event: Arc<ParsedEvent>,
    calls_to_skip: u32,
}

/// What became of an event that was added.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum EventResult {
    /// The event waits for its time or its call.
    Armed,
    Happened,
    /// The event reached a cluster, which had nothing for it to act on.
    NoEffect,
    /// The event was for now, and no live cluster matched it.
    Missed,
}

pub(crate) struct Account {
    pub(crate) id: AccountId,
    seed: u64,
    /// How far the account has been advanced on its own, apart from the others.
    pub(crate) advanced: Duration,
    pub(crate) active: ActiveWorld,
    pub(crate) regions: BTreeMap<Arc<str>, Region>,
    pub(crate) request_ids: IdGenerator,
    pub(crate) faults: Faults,
    pub(crate) launch_entries: LaunchEntries,
    /// Whether it has the role with which EMR cleans up.
    pub(crate) has_linked_role: bool,
    /// The events that have a time. They are kept for the clusters that are launched later.
    pub(crate) scheduled_events: Vec<ScheduledEvent>,
    waiting_events: Vec<WaitingEvent>,
    /// Events that found nothing to act on when their time came. Only the earliest are kept.
    pub(crate) missed_events: Vec<Event>,
    /// What had had no effect by the time that a new world replaced it.
    pub(crate) unused_in_earlier_worlds: Vec<Unused>,
    /// Whether the clusters' metrics have ever gone to a companion, where anyone may read them.
    pub(crate) has_published_metrics: bool,
    /// An estimate of the memory that accepted requests keep, with their facts and their output.
    pub(crate) request_bytes: usize,
    /// The same for the faults and events that have been added since the world was set.
    pub(crate) added_bytes: usize,
    connections: Connections,
    /// Whether the world's `clusters` have yet to be launched.
    pub(crate) awaits_existing_clusters: bool,
    /// The limit that keeps the account from having them, if one does. Its calls are then refused.
    pub(crate) limit_passed_by_world: Option<&'static str>,
    /// What could not be done as the user asked.
    pub(crate) problems: Vec<String>,
}

impl Account {
    pub(crate) fn new(id: AccountId, seed: u64, active: ActiveWorld, now: Time) -> Self {
        let mut account = Self {
            id,
            seed,
            advanced: Duration::ZERO,
            active,
            regions: BTreeMap::new(),
            request_ids: IdGenerator::new(seed, &["requests", &id.to_string()]),
            faults: Faults::new(IdGenerator::new(seed, &["faults", &id.to_string()])),
            launch_entries: LaunchEntries::default(),
            has_linked_role: true,
            scheduled_events: Vec::new(),
            waiting_events: Vec::new(),
            missed_events: Vec::new(),
            unused_in_earlier_worlds: Vec::new(),
            has_published_metrics: false,
            request_bytes: 0,
            added_bytes: 0,
            connections: Connections::default(),
            awaits_existing_clusters: false,
            limit_passed_by_world: None,
            problems: Vec::new(),
        };
        account.arm_world(now);
        account
    }

    /// Returns how much the account holds of what the simulator limits.
    pub(crate) fn counts(&self) -> ResourceCounts {
        let mut counts = ResourceCounts {
            kept_bytes: self.request_bytes + self.active.bytes + self.added_bytes,
            ..ResourceCounts::default()
        };
        for region in self.regions.values() {
            counts.regions += 1;
            counts.clusters += region.clusters.count();
            counts.instances += region.clusters.usage().instances;
        }
        counts
    }

    /// Returns a region, which is made on first use.
    pub(crate) fn region(&mut self, name: &str) -> &mut Region {
        if !self.regions.contains_key(name) {
            let scope = Scope {
                account: self.id,
                region: name.into(),
            };
            let mut region = Region::new(scope, self.seed);
            self.connections.apply_to(&mut region);
            region.take_security_configurations_from(&self.active.world, self.active.since);
            self.regions.insert(region.scope.region.clone(), region);
        }
        self.regions
            .get_mut(name)
            .expect("the region was just inserted")
    }

    pub(crate) fn connect(&mut self, connections: Connections) {
        self.connections = connections;
        self.has_published_metrics |= connections.has_companion;
        for region in self.regions.values_mut() {
            connections.apply_to(region);
        }
    }

    /// Runs every timer that is due by `now`, and moves what happened to the journal.
    pub(crate) fn catch_up(&mut self, clock: Clock, now: Time, log: &mut Log) {
        self.run_timers(clock, now, log, |_| true);
    }

    /// Does what a write or an event has set off at once, in the regions that have had one.
    pub(crate) fn follow_changes(&mut self, clock: Clock, now: Time, log: &mut Log) {
        self.run_timers(clock, now, log, Region::has_changed);
    }

    fn run_timers(
        &mut self,
        clock: Clock,
        now: Time,
        log: &mut Log,
        is_chosen: fn(&Region) -> bool,
    ) {
        let mut timekeeper = Timekeeper {
            clock,
            now,
            world: &self.active.world,
            log,
        };
        for region in self.regions.values_mut().filter(|region| is_chosen(region)) {
            timekeeper.catch_up(region);
        }
        log.drop_oldest_if_full();
    }

    /// Returns when a timer or an output is next due, by the common time.
    pub(crate) fn next_work(&self) -> Option<Time> {
        let next = self.regions.values().filter_map(Region::next_work).min()?;
        Some(next - self.advanced)
    }

    pub(crate) fn move_changes_to(&mut self, log: &mut Log) {
        for region in self.regions.values_mut() {
            journal_changes(region, log);
        }
    }
}

/// Faults and events.
impl Account {
    /// The new world's faults and events take the place of all that were waiting.
    pub(crate) fn set_world(&mut self, world: ActiveWorld, now: Time) {
        self.active = ActiveWorld {
            since: now,
            ..world
        };
        self.drop_faults_and_events(now);
        self.arm_world(now);
    }

    fn arm_world(&mut self, now: Time) {
        let ActiveWorld { world, since, .. } = self.active.clone();
        // Whoever launched a world's own clusters has made the role.
        self.has_linked_role = !world.lacks_service_linked_role() || !world.clusters.is_empty();
        self.awaits_existing_clusters = !world.clusters.is_empty();
        for region in self.regions.values_mut() {
            region.common.entry_uses = EntryUses::default();
            region.take_security_configurations_from(&world, since);
        }
        self.launch_entries = LaunchEntries::new(&world.launches);
        for fault in world.faults.iter().flat_map(Fault::parse) {
            self.faults.add(fault);
        }
        for event in world.events.iter().flat_map(Event::parse) {
            self.add_event(event, since, now);
        }
    }

    pub(crate) fn drop_faults_and_events(&mut self, now: Time) {
        self.added_bytes = 0;
        self.faults.clear();
        self.launch_entries = LaunchEntries::default();
        self.waiting_events.clear();
        self.missed_events.clear();
        self.scheduled_events.clear();
        for region in self.regions.values_mut() {
            region.forget_timed_events();
            region.change_live_clusters(now, &self.active.world, |cluster, _| {
                cluster.cancel_scheduled_events();
                cluster.nodes.is_out_of_capacity = false;
            });
        }
    }

    /// Causes an event, or arms it if it has `at` or `before`. Its `at` counts from `origin`.
    pub(crate) fn add_event(&mut self, event: ParsedEvent, origin: Time, now: Time) -> EventResult {
        let event = Arc::new(event);
        match event.moment {
            EventMoment::At(delay) => {
                let time = origin + delay.0;
                let scheduled = ScheduledEvent { time, event };
                for region in self.regions.values_mut() {
                    region.change_live_clusters(now, &self.active.world, |cluster, _| {
                        cluster.schedule_event(&scheduled);
                    });
                }
                self.scheduled_events.push(scheduled);
                EventResult::Armed
            }
            EventMoment::Before(_) => {
                self.waiting_events.push(WaitingEvent {
                    calls_to_skip: event.written.after,
                    event,
                });
                EventResult::Armed
            }
            EventMoment::Now => {
                let result = self.cause(event.clone(), now);
                if result == EventResult::NoEffect {
                    self.note_missed(&event);
                }
                result
            }
        }
    }

    /// Returns whether an event is for one of the world's clusters, and those are not there yet.
    pub(crate) fn awaits_target_of(&self, event: &Event) -> bool {
        let is_target = |cluster: &ExistingCluster| {
            event.cluster.as_deref().is_none_or(|name| {
                cluster.id.as_deref() == Some(name) || cluster.request()["Name"] == name
            })
        };
        self.awaits_existing_clusters && self.active.world.clusters.iter().any(is_target)
    }

    fn note_missed(&mut self, event: &ParsedEvent) {
        if self.missed_events.len() < MAX_UNUSED_KEPT {
            self.missed_events.push(event.written.clone());
        }
    }

    fn cause(&mut self, event: Arc<ParsedEvent>, now: Time) -> EventResult {
        let mut result = EventResult::Missed;
        for region in self.regions.values_mut() {
            region.change_live_clusters(now, &self.active.world, |cluster, context| {
                if !cluster.is_target_of(&event) {
                    return;
                }
                if cluster.is_affected_by(&event) {
                    result = EventResult::Happened;
                } else if result == EventResult::Missed {
                    result = EventResult::NoEffect;
                }
                cluster.apply_event(&event, context);
            });
        }
        if event.lasts() {
            self.scheduled_events
                .push(ScheduledEvent { time: now, event });
            result = EventResult::Happened;
        }
        result
    }

    /// Causes the events that were waiting for this call.
    pub(crate) fn cause_events_before(&mut self, operation: Operation, now: Time) {
        for mut waiting in std::mem::take(&mut self.waiting_events) {
            if waiting.event.moment != EventMoment::Before(operation) {
                self.waiting_events.push(waiting);
            } else if waiting.calls_to_skip > 0 {
                waiting.calls_to_skip -= 1;
                self.waiting_events.push(waiting);
            } else if self.cause(waiting.event.clone(), now) != EventResult::Happened {
                self.note_missed(&waiting.event);
            }
        }
    }

    /// Returns how many faults and events the account holds for later.
    pub(crate) fn count_waiting(&self) -> usize {
        let events = self.waiting_events.len() + self.scheduled_events.len();
        self.faults.count() + events
    }

    /// Returns the events whose call has not come.
    pub(crate) fn waiting_events(&self) -> impl Iterator<Item = &Event> {
        self.waiting_events
            .iter()
            .map(|waiting| &waiting.event.written)
    }
}
