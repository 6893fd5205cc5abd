//! One account: its time, its world, its regions, and the faults and events that are waiting in it.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use crate::{
    AccountId, Event, EventKind, Fault, Operation, World,
    faults::Faults,
    id::{IdGenerator, Scope},
    rate_limits::RateLimits,
    region::{Region, Timed},
    time::Time,
};

pub(crate) struct Account {
    pub(crate) id: AccountId,
    /// How far it has been advanced, apart from other accounts.
    pub(crate) advanced: Duration,
    pub(crate) world: Arc<World>,
    pub(crate) world_since: Time,
    pub(crate) regions: BTreeMap<Arc<str>, Region>,
    pub(crate) request_ids: IdGenerator,
    pub(crate) faults: Faults,
    pub(crate) buckets: BTreeMap<String, RateLimits>,
    pub(crate) timed: Vec<Timed>,
    /// Events that wait for a call, each with the number of calls that must still pass.
    waiting: Vec<(u32, Event)>,
    /// The number of its next journal entry, and how many of its entries the journal has dropped.
    pub(crate) entries: u64,
    pub(crate) dropped: u64,
}

impl Account {
    /// `since` is when the world was set, which its timed events count from.
    pub(crate) fn new(
        id: AccountId,
        seed: u64,
        world: &Arc<World>,
        since: Time,
        now: Time,
    ) -> Self {
        let mut account = Self {
            id,
            advanced: Duration::ZERO,
            world: world.clone(),
            world_since: since,
            regions: BTreeMap::new(),
            request_ids: IdGenerator::new(seed, &["requests", &id.to_string()]),
            faults: Faults::new(IdGenerator::new(seed, &["faults", &id.to_string()])),
            buckets: BTreeMap::new(),
            timed: Vec::new(),
            waiting: Vec::new(),
            entries: 0,
            dropped: 0,
        };
        account.arm_world(now);
        account
    }

    pub(crate) fn region(&mut self, name: &str, seed: u64) -> &mut Region {
        if !self.regions.contains_key(name) {
            self.regions.insert(
                name.into(),
                Region::new(
                    Scope {
                        account: self.id,
                        region: name.into(),
                    },
                    seed,
                ),
            );
        }
        self.regions.get_mut(name).expect("it was just inserted")
    }

    pub(crate) fn catch_up(&mut self, now: Time) -> bool {
        self.regions
            .values_mut()
            .all(|region| region.catch_up(now, &self.world))
    }

    /// The new world's faults and events take the place of all that were waiting.
    pub(crate) fn set_world(&mut self, world: &Arc<World>, now: Time) {
        (self.world, self.world_since) = (world.clone(), now);
        self.calm(now);
        self.arm_world(now);
    }

    fn arm_world(&mut self, now: Time) {
        let world = self.world.clone();
        world
            .faults
            .iter()
            .cloned()
            .for_each(|fault| self.faults.add(fault));
        for event in &world.events {
            self.arm_event(event.clone(), self.world_since, now);
        }
    }

    /// Drops the faults and events that are waiting.
    pub(crate) fn calm(&mut self, now: Time) {
        self.faults.clear();
        self.waiting.clear();
        self.timed.clear();
        for region in self.regions.values_mut() {
            region.touch_live(now, &self.world, |cluster, _| cluster.forget_timed_events());
        }
    }

    /// Gives the number of clusters that it has reached, unless it is for later.
    pub(crate) fn arm_event(&mut self, event: Event, from: Time, now: Time) -> Option<usize> {
        match (event.at, &event.before) {
            (Some(delay), _) => {
                let (time, event) = (from + delay.0, Arc::new(event));
                for region in self.regions.values_mut() {
                    region.touch_live(now, &self.world, |cluster, _| {
                        cluster.expect(time, event.clone())
                    });
                }
                self.timed.push((time, event));
            }
            (None, Some(_)) => self.waiting.push((event.after, event)),
            (None, None) => return Some(self.cause(event, now)),
        }
        None
    }

    fn cause(&mut self, event: Event, now: Time) -> usize {
        let mut reached = 0;
        for region in self.regions.values_mut() {
            region.touch_live(now, &self.world, |cluster, env| {
                reached += usize::from(cluster.is_target_of(&event));
                cluster.suffer(&event, env);
            });
        }
        // A price also holds for the clusters that are launched later.
        if event.event == EventKind::SpotPrice {
            self.timed.push((now, Arc::new(event)));
            return reached.max(1);
        }
        reached
    }

    pub(crate) fn cause_events_before(&mut self, operation: Operation, now: Time) {
        let is_due = |(left, event): &mut (u32, Event)| {
            event.before.as_deref() == Some(operation.name())
                && left.checked_sub(1).map(|fewer| *left = fewer).is_none()
        };
        for (_, event) in self.waiting.extract_if(.., is_due).collect::<Vec<_>>() {
            self.cause(event, now);
        }
    }

    /// The faults that have never fired, and the events whose call has not come.
    pub(crate) fn unfired(&self) -> (Vec<Fault>, Vec<Event>) {
        (
            self.faults.unfired(),
            self.waiting
                .iter()
                .map(|(_, event)| event.clone())
                .collect(),
        )
    }
}
