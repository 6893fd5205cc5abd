//! What outside events do to a cluster.

use std::sync::Arc;

use super::{Cluster, Due, Env, course::Happening};
use crate::{
    Event, EventKind,
    nodes::{Capacity, NodeSet, Role, instance},
    rules::*,
    time::Time,
    wire::{MarketType, Named},
};

fn is_named(set: &NodeSet, name: &str) -> bool {
    set.role.name().eq_ignore_ascii_case(name)
        || set.name.as_deref() == Some(name)
        || set.spell_id() == name
}

impl Cluster {
    /// Whether the event names this cluster, or none, and the cluster has the group that it names.
    pub(crate) fn is_target_of(&self, event: &Event) -> bool {
        let named = |name: &String| {
            *name == self.id.to_string() || self.launch.described.name.as_ref() == Some(name)
        };
        !self.state().is_gone()
            && event.cluster.as_ref().is_none_or(named)
            && event
                .group
                .as_ref()
                .is_none_or(|name| self.sets.iter().any(|set| is_named(set, name)))
    }

    pub(crate) fn expect(&mut self, at: Time, event: Arc<Event>) {
        if !self.state().is_gone() {
            self.course
                .set(Due::Outside(self.timed_events.len()), Some(at));
            self.timed_events.push(event);
        }
    }

    pub(crate) fn forget_timed_events(&mut self) {
        self.course.cancel(|due| matches!(due, Due::Outside(_)));
        self.timed_events.clear();
    }

    pub(crate) fn suffer(&mut self, event: &Event, env: &Env) {
        if !self.is_target_of(event) {
            return;
        }
        self.course
            .history
            .push((self.now(), Happening::Outside(Box::new(event.clone()))));
        let chosen = |set: &NodeSet| event.group.as_ref().is_none_or(|name| is_named(set, name));
        let (name, value) = (
            event.name.clone().unwrap_or_default(),
            event.value.unwrap_or_default(),
        );
        let one = event.count.unwrap_or(1);
        match event.event {
            EventKind::Terminate => self.terminate(env),
            EventKind::Resize => {
                if let Some(at) = self
                    .sets
                    .iter()
                    .position(|set| chosen(set) && set.role != Role::Master)
                {
                    let count = if self.sets[at].role == Role::Core {
                        one.max(1)
                    } else {
                        one
                    };
                    self.resize(at, Capacity::of(self.sets[at].market(), count));
                }
            }
            EventKind::ReclaimSpot => {
                self.lose(event.count.unwrap_or(u32::MAX), true, env, |set, it| {
                    chosen(set) && it.market == MarketType::Spot
                });
            }
            EventKind::LoseCoreNode => self.lose(one, false, env, |set, _| set.role == Role::Core),
            EventKind::LoseMaster => self.lose(one, false, env, |set, _| set.role == Role::Master),
            EventKind::FailStep => self.fail_running_step(event.name.as_deref(), env),
            EventKind::Metric => {
                self.metrics.insert(name, value);
                self.course.set(Due::ManagedLoad, None);
            }
            EventKind::SpotPrice => drop(self.spot_prices.insert(name, value)),
        }
    }

    /// Ends up to `count` chosen instances, task nodes first, and then the cluster if it cannot do
    /// without them.
    pub(crate) fn lose(
        &mut self,
        count: u32,
        to_spot: bool,
        env: &Env,
        chosen: impl Fn(&NodeSet, &instance::Instance) -> bool,
    ) {
        let mut doomed = Vec::new();
        for (at, set) in self.sets.iter().enumerate() {
            let found = set
                .instances
                .iter()
                .enumerate()
                .filter(|(_, it)| it.has_machine() && chosen(set, it));
            doomed.extend(found.map(|(index, _)| (set.role, at, index)));
        }
        doomed.sort_unstable_by(|a, b| b.cmp(a));
        doomed.truncate(count as usize);
        for &(_, at, index) in &doomed {
            self.sets[at].instances[index].fire(instance::Trigger::Terminate, &mut self.course);
        }

        let left = |role| {
            self.set(role).map_or(0, |set| {
                set.instances.iter().filter(|it| it.has_machine()).count()
            })
        };
        let hit = |role| doomed.iter().any(|doomed| doomed.0 == role);
        let quorum = self
            .set(Role::Master)
            .map_or(1, |set| set.target.total() as usize / 2 + 1);
        let rule = if hit(Role::Master) && left(Role::Master) < quorum {
            if self.sets.len() == 1 {
                &ONLY_NODE_LOST
            } else {
                &MASTER_LOST
            }
        } else if hit(Role::Core) && left(Role::Core) == 0 {
            if to_spot {
                &CORE_NODES_RECLAIMED
            } else {
                &CORE_NODES_LOST
            }
        } else {
            return;
        };
        self.fail(rule.fail(), env);
    }
}
