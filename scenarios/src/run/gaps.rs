//! Fails a scenario that has not tested what it says, and points at what it left untested.

use emr_sim_document::Path;
use emr_sim_report::{
    Failure,
    checks::{Finding, NEVER_HAPPENED},
};
use emr_sim_simulator::Unused;
use serde_json::{Value, json};

use super::Runner;

impl Runner<'_> {
    /// Returns the failure for the first gap among a run's findings. One that a `checks` step has
    /// asked for is no failure.
    pub(super) fn first_gap(&self, findings: &[Finding]) -> Option<Failure> {
        let mut gaps = findings.iter().filter(|finding| finding.is_gap());
        let gap = gaps.find(|gap| !self.scenario.asks_for(gap.check))?;
        let place = if gap.check == NEVER_HAPPENED {
            let unused = self.driver.lock().history(None).unused();
            unused.first().and_then(|first| self.place_of(first))
        } else {
            let steps = &self.scenario.steps;
            let last_program = steps.iter().rposition(|step| step.runs_program());
            last_program.map(|index| Path::from("steps").join(index))
        };
        let message = format!("{}: {}", gap.check, gap.message);
        Some(Failure {
            step: None,
            error: self
                .scenario
                .error(&place.unwrap_or("steps".into()), &message),
            comparison: None,
            gap: Some(Box::new(gap.clone())),
        })
    }

    /// Returns where the scenario sets something up. One that holds a variable is not found.
    fn place_of(&self, unused: &Unused) -> Option<Path> {
        let written = &self.scenario.written;
        for (index, step) in written.steps.iter().enumerate().rev() {
            let path = Path::from("steps").join(index);
            if is_about(unused, &json!(step.fault)) || is_about(unused, &json!(step.event)) {
                return Some(path);
            }
            if let Some(inner) = place_in_world(unused, &json!(step.world)) {
                return Some(path.join("world").extend(&inner));
            }
        }
        let inner = place_in_world(unused, &json!(written.world))?;
        Some(Path::from("world").extend(&inner))
    }
}

fn place_in_world(unused: &Unused, world: &Value) -> Option<Path> {
    world.as_object()?.iter().find_map(|(key, entries)| {
        let mut entries = entries.as_array()?.iter();
        let index = entries.position(|entry| is_about(unused, entry))?;
        Some(Path::from(key.as_str()).join(index))
    })
}

/// A metric goes by the name in its event.
fn is_about(unused: &Unused, part: &Value) -> bool {
    unused.is(part) || (part["event"] == "metric" && unused.is(&part["name"]))
}
