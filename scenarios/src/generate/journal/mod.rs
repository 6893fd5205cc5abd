//! Turns a journal into a scenario that makes the same calls.
//!
//! Ids become variables (`ids`). The scenario is first written to be read, with each loop of reads
//! folded into one step that polls (`polls`). If that one does not pass, timing mattered, and every
//! call is written at its exact time instead.

mod calls;
mod ids;
mod polls;
mod real_steps;
mod writer;

use emr_sim_simulator::{Clock, DEFAULT_REGION, Journal};

use self::writer::{Style, Writer};
use super::{Generated, verified};
use crate::format::WrittenScenario;

/// Returns a scenario for a journal. The error says why the journal cannot make one.
pub fn scenario_from(journal: Journal) -> Result<Generated, String> {
    if journal.dropped > 0 {
        return Err(format!(
            "the journal has dropped its first {} entries, so the run cannot be told from \
             its start",
            journal.dropped
        ));
    }
    let readings = journal.upgraded();
    let mut first_try = None;
    for style in [Style::Folded, Style::Exact] {
        for journal in &readings {
            let mut written = write(journal, style)?;
            let mut scenario = verified(&written, &[]);
            // A replay has the gaps of its run, such as an entry of the world that was never used.
            while let Some(gap) = scenario.gap {
                written.allow.push(gap.to_owned());
                scenario = verified(&written, &[]);
            }
            if scenario.passes {
                return Ok(scenario);
            }
            first_try.get_or_insert(scenario);
        }
    }
    Ok(first_try.expect("there is always a reading"))
}

fn write(journal: &Journal, style: Style) -> Result<WrittenScenario, String> {
    let clock = clock_for_replay(journal);
    let mut writer = Writer::new(journal, style, clock);
    let world = writer.world_for_replay(&journal.world, &journal.entries);
    let region = writer.region().filter(|region| region != DEFAULT_REGION);
    for (index, entry) in journal.entries.iter().enumerate() {
        writer.add_entry(entry, &journal.entries[index + 1..]);
    }
    let steps = writer.finish();
    if steps.is_empty() {
        return Err("the journal has no call to EMR".into());
    }

    let name = journal.name.clone().filter(|name| !name.is_empty());
    let call_count = journal.calls().count();
    Ok(WrittenScenario {
        name: name.unwrap_or("from-a-journal".into()),
        about: Some(format!("Made from a journal of {call_count} calls.")),
        region,
        seed: Some(journal.seed),
        clock: clock.map(|clock| clock.to_string()),
        world,
        steps,
        ..WrittenScenario::default()
    })
}

/// Returns the clock that gives each cluster a time of its own, if they had one in the run. Any
/// other run is replayed under `manual`, the default.
fn clock_for_replay(journal: &Journal) -> Option<Clock> {
    let mut calls = journal.calls();
    match journal.clock.parse().ok()? {
        Clock::Auto if calls.any(|(_, call)| call.account_time.is_some()) => Some(Clock::Auto),
        Clock::Instant => Some(Clock::Instant),
        _ => None,
    }
}
