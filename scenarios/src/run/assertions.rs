//! `calls` and `checks`, which assert on the journal.

use std::collections::{BTreeSet, HashMap};

use emr_sim_report::checks::{NEVER_HAPPENED, final_findings, findings_so_far};
use emr_sim_simulator::{Operation, journal::StoredEntry};
use serde_json::{Value, json};

use super::{
    Runner,
    answer::{StepAnswer, StepFailure},
};
use crate::format::{Calls, Step};

const JOURNAL_FULL: &str =
    "the journal keeps 256 MiB, and has dropped some of the calls that this step is about";

impl Runner<'_> {
    pub(super) fn assert_findings(&self, wanted: &[String]) -> Result<(), StepFailure> {
        // What has not happened yet may still come, so it counts only if it is asked for.
        let findings = if wanted.iter().any(|id| id == NEVER_HAPPENED) {
            final_findings(&mut self.driver.lock())
        } else {
            findings_so_far(&mut self.driver.lock(), None)
        };
        let found_ids: BTreeSet<&str> = findings.iter().map(|finding| finding.check).collect();
        let wanted_ids: BTreeSet<&str> = wanted.iter().map(String::as_str).collect();
        if found_ids == wanted_ids {
            return Ok(());
        }
        let or_none = |text: String| {
            if text.is_empty() {
                "no findings".to_owned()
            } else {
                text
            }
        };
        let actual = findings
            .iter()
            .map(|finding| format!("\n{finding}"))
            .collect();
        Err(
            StepFailure::new("the client checks did not come out as expected")
                .at(&["checks"])
                .comparing(or_none(wanted.join(", ")), or_none(actual)),
        )
    }

    /// The step's result is the list of the calls that it is about, as the journal has them.
    pub(super) fn assert_calls(
        &mut self,
        step: &Step,
        wanted: &Calls,
    ) -> Result<StepAnswer, StepFailure> {
        let mut simulator = self.driver.lock();
        let history = simulator.history(None);
        let tally = if wanted.since_start {
            &mut self.all_calls
        } else {
            &mut self.latest_calls
        };
        let stop = tally.stop.unwrap_or(u64::MAX);
        let calls_from = |position| {
            let Some(entries) = history.entries_from(position) else {
                return Err(StepFailure::new(JOURNAL_FULL).at(&["calls"]));
            };
            let in_stretch = entries.take_while(move |entry| entry.position() < stop);
            Ok(in_stretch.filter(|entry| entry.operation().is_some()))
        };
        for entry in calls_from(tally.next)? {
            tally.add(entry);
        }
        tally.check(wanted)?;

        if step.expect.is_empty() && step.save.is_empty() {
            return Ok(Value::Null.into());
        }
        Ok(json!(Vec::from_iter(calls_from(tally.start)?)).into())
    }
}

/// The operations that were called in a stretch of the journal. Each entry is added once, and a
/// check that holds takes no longer for a longer stretch.
#[derive(Default)]
pub(super) struct CallTally {
    /// The position in the journal at which the stretch starts.
    start: u64,
    /// The position at which it stops, unless it goes on.
    stop: Option<u64>,
    /// The position after the last call that has been added.
    next: u64,
    /// The operations in the order in which they were called, without repeats in a row.
    outline: Vec<String>,
    writes: Vec<String>,
    /// The positions of the calls of each operation.
    positions: HashMap<String, Vec<u64>>,
}

impl CallTally {
    pub(super) fn starting_at(position: u64) -> Self {
        Self {
            start: position,
            next: position,
            ..Self::default()
        }
    }

    pub(super) fn stop_at(&mut self, position: u64) {
        self.stop = Some(position);
    }

    fn add(&mut self, call: &StoredEntry) {
        let name = call.operation().unwrap_or_default().to_owned();
        if self.outline.last() != Some(&name) {
            self.outline.push(name.clone());
        }
        if Operation::named(&name).is_some_and(|operation| !operation.is_read()) {
            self.writes.push(name.clone());
        }
        self.positions
            .entry(name)
            .or_default()
            .push(call.position());
        self.next = call.position() + 1;
    }

    fn positions_of(&self, name: &str) -> &[u64] {
        self.positions.get(name).map_or(&[], Vec::as_slice)
    }

    fn check(&self, wanted: &Calls) -> Result<(), StepFailure> {
        let failure = |key, message: String| StepFailure::new(message).at(&["calls", key]);

        let mut earliest = 0;
        for name in &wanted.made {
            let positions = self.positions_of(name);
            let first_in_time = positions.partition_point(|&position| position < earliest);
            let Some(position) = positions.get(first_in_time) else {
                let message = format!("{name} was not called at its place");
                let expected = wanted.made.join(", ");
                return Err(failure("made", message).comparing(expected, self.outline.join(", ")));
            };
            earliest = position + 1;
        }
        for name in &wanted.never {
            if !self.positions_of(name).is_empty() {
                return Err(failure("never", format!("{name} was called"))
                    .comparing(format!("no {name}"), self.outline.join(", ")));
            }
        }
        if let Some(expected) = &wanted.writes
            && *expected != self.writes
        {
            return Err(failure("writes", "other writes were made".into())
                .comparing(format!("{expected:?}"), format!("{:?}", self.writes)));
        }
        for (name, &expected) in &wanted.count {
            let actual = self.positions_of(name).len();
            if actual != expected {
                let message = format!("{name} was called another number of times");
                return Err(failure("count", message).comparing(expected, actual));
            }
        }
        Ok(())
    }
}
