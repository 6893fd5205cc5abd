//! Turns the steps that really ran into entries of a world, so that a replay runs nothing.

use std::collections::HashMap;

use emr_sim_document::Span;
use emr_sim_simulator::{
    World,
    journal::{Entry, EntryKind},
};

/// A step that was cancelled while it ran is given this long, so that it is still running then.
const UNFINISHED: Span = Span::seconds(365 * 86_400);

/// Returns `world` with an entry for each step that really ran while it was in force. `entries` are
/// the journal's, from where the world was set.
pub(super) fn world_for_replay(world: &World, entries: &[Entry]) -> World {
    let mut real_runs = HashMap::new();
    for entry in entries {
        if let EntryKind::Run(run) = &entry.kind {
            let length = match run.exit_code {
                Some(_) => Span(entry.time.since(run.started)),
                None => UNFINISHED,
            };
            let exit_code = run.exit_code.unwrap_or(0);
            real_runs.insert(&run.step, (run.name.clone(), length, exit_code));
        }
    }

    let mut runs = Vec::new();
    let in_force = entries
        .iter()
        .take_while(|entry| !matches!(entry.kind, EntryKind::World(_)));
    for entry in in_force {
        if let EntryKind::Change(change) = &entry.kind
            && change.to == "RUNNING"
        {
            runs.extend(real_runs.remove(&change.id));
        }
    }
    world.clone().calmed().for_replay(&runs)
}
