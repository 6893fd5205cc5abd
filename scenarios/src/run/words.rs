//! How reports speak of a scenario: the heading of a step, and the command that runs it again.

use emr_sim_report::text::quoted;
use emr_sim_simulator::Clock;
use serde_json::Value;

use crate::format::Scenario;

/// Names a step by its verb, its value if that is short, and its note.
pub(super) fn heading(scenario: &Scenario, index: usize) -> String {
    let verb = scenario.steps[index].verb;
    let written = &scenario.written.steps[index];
    let mut heading = match written.keys().get(verb) {
        Some(Value::String(text)) => format!("{verb} {text}"),
        Some(value) if ["event", "fault", "run", "wait"].contains(&verb) => {
            format!("{verb} {value}")
        }
        _ => verb.to_owned(),
    };
    if let Some(note) = &written.note {
        heading += &format!(": {}", note.trim());
    }
    heading
}

pub(crate) fn repeat_command(
    scenario: &Scenario,
    seed: u64,
    clock: Option<Clock>,
    endpoint: Option<&str>,
) -> String {
    let mut command = "emr-sim run".to_owned();
    if let Some(file) = &scenario.file {
        command += &format!(" {}", quoted(&file.display().to_string()));
    }
    command += &format!(" --only={} --seed {seed}", quoted(scenario.name()));
    if let Some(clock) = clock {
        command += &format!(" --clock {clock}");
    }
    if let Some(url) = endpoint {
        command += &format!(" --endpoint {}", quoted(url));
    }
    command + " -v"
}
