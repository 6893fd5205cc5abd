//! The faults that are waiting in an account, and which of them fires on a call.

use crate::{
    id::IdGenerator,
    time::Time,
    world::{Fault, FaultEffect, ParsedFault},
};

struct ArmedFault {
    fault: ParsedFault,
    calls_seen: u32,
    times_fired: u32,
    first_fired: Option<Time>,
}

impl ArmedFault {
    /// Returns whether enough calls have passed.
    fn is_due(&self) -> bool {
        self.calls_seen > self.fault.written.after
    }

    fn is_spent(&self, now: Time) -> bool {
        let written = &self.fault.written;
        let has_fired_enough = written.times.is_some_and(|times| self.times_fired >= times);
        let spell = self.first_fired.zip(written.lasts_for);
        has_fired_enough || spell.is_some_and(|(first, length)| now >= first + length.0)
    }
}

pub(crate) struct Faults {
    armed: Vec<ArmedFault>,
    /// Decides the faults that have a `chance`.
    random: IdGenerator,
}

impl Faults {
    pub(crate) fn new(random: IdGenerator) -> Self {
        Self {
            armed: Vec::new(),
            random,
        }
    }

    pub(crate) fn add(&mut self, fault: ParsedFault) {
        self.armed.push(ArmedFault {
            fault,
            calls_seen: 0,
            times_fired: 0,
            first_fired: None,
        });
    }

    pub(crate) fn count(&self) -> usize {
        self.armed.len()
    }

    pub(crate) fn clear(&mut self) {
        self.armed.clear();
    }

    /// Returns the faults that have never fired, but for those that were left to chance.
    pub(crate) fn unfired(&self) -> Vec<&Fault> {
        self.armed
            .iter()
            .filter(|armed| armed.times_fired == 0 && armed.fault.written.chance.is_none())
            .map(|armed| &armed.fault.written)
            .collect()
    }

    /// Returns the fault that fires on this call, if any.
    ///
    /// Every fault that matches the operation, and that `concerns` the request, counts the call. Of
    /// those that are due and that `can_fire`, the first fires.
    pub(crate) fn fire(
        &mut self,
        operation: &str,
        now: Time,
        concerns: impl Fn(&Fault) -> bool,
        can_fire: impl Fn(&FaultEffect) -> bool,
    ) -> Option<ParsedFault> {
        self.armed.retain(|armed| !armed.is_spent(now));
        let mut fired = None;
        for armed in &mut self.armed {
            if !armed.fault.matches(operation) || !concerns(&armed.fault.written) {
                continue;
            }
            armed.calls_seen = armed.calls_seen.saturating_add(1);
            if fired.is_some() || !armed.is_due() || !can_fire(&armed.fault.effect) {
                continue;
            }
            if let Some(chance) = armed.fault.written.chance
                && !self.random.happens(chance)
            {
                continue;
            }
            armed.times_fired = armed.times_fired.saturating_add(1);
            armed.first_fired.get_or_insert(now);
            fired = Some(armed.fault.clone());
        }
        self.armed.retain(|armed| !armed.is_spent(now));
        fired
    }
}
