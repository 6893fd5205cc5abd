//! Reports for a terminal. They are plain text; the binary adds colour.

use std::time::Duration;

use emr_sim_document::text::{one_line, plain};
use emr_sim_simulator::{
    Clock,
    journal::{Call, EntryKind, Recording, StoredEntry},
};
use serde_json::Value;

use crate::{
    checks::ReplyMembers,
    format::Scenario,
    outcome::{Failure, Outcome, Verdict},
};

const MAX_STATES_SHOWN: usize = 9;
const MAX_CALLS_IN_FAILURE: usize = 6;

/// Writes a length of time in its two largest units.
pub fn length(time: Duration) -> String {
    match time.as_secs() {
        _ if time.is_zero() => "0s".to_owned(),
        0 => format!("{:.1}ms", time.as_secs_f64() * 1000.0),
        1..60 => format!("{:.1}s", time.as_secs_f64()).replace(".0s", "s"),
        seconds @ 60..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        seconds @ 3600..172_800 => format!("{}h {:02}m", seconds / 3600, seconds / 60 % 60),
        seconds => format!("{}d {:02}h", seconds / 86_400, seconds / 3600 % 24),
    }
}

#[derive(Default)]
pub(super) struct Counts {
    pub(super) passed: usize,
    pub(super) failed: usize,
    pub(super) skipped: usize,
}

pub(super) fn counts(outcomes: &[Outcome]) -> Counts {
    let mut counts = Counts::default();
    for outcome in outcomes {
        match outcome.verdict {
            Verdict::Passed => counts.passed += 1,
            Verdict::Failed(_) => counts.failed += 1,
            Verdict::Skipped(_) => counts.skipped += 1,
        }
    }
    counts
}

/// Says how many runs passed, failed and were skipped.
pub fn summary(outcomes: &[Outcome]) -> String {
    let Counts {
        passed,
        failed,
        skipped,
    } = counts(outcomes);
    match skipped {
        0 => format!("{passed} passed, {failed} failed"),
        _ => format!("{passed} passed, {failed} failed, {skipped} skipped"),
    }
}

/// Says in a few words what came of a call, and which rule and fault were behind it.
fn brief_result(stored: &StoredEntry, call: &Call) -> String {
    let mut brief_result = result_of(stored, call);
    if let Some(rule) = &call.rule {
        brief_result += &format!(" [{rule}]");
    }
    if let Some(fault) = call.fault {
        brief_result += &format!(" (fault: {fault})");
    }
    brief_result
}

/// Says in a few words what came of a call.
pub(super) fn result_of(stored: &StoredEntry, call: &Call) -> String {
    // Only an error's words can hold a secret, so only its body is read and masked in full.
    if !call.succeeded()
        && let EntryKind::Call(whole) = stored.to_entry().kind
        && let Some((code, message)) = whole.error()
    {
        let error = format!("{} {code}: {message}", call.status);
        return error.trim_end_matches(": ").to_owned();
    }
    if call.status == 0 {
        return "no effect".to_owned();
    }
    let (_request, response) = stored.raw_bodies();
    let answer = ReplyMembers::parse(response);
    let created = answer.created_ids();
    if !created.is_empty() {
        return created.join(",");
    }
    let states: Vec<&str> = answer
        .shown()
        .iter()
        .map(|shown| shown.state())
        .take(MAX_STATES_SHOWN)
        .collect();
    if states.is_empty() {
        call.status.to_string()
    } else {
        states.join(" ")
    }
}

/// Describes an entry, or returns `None` for one that is too minor to show.
fn describe(stored: &StoredEntry) -> Option<String> {
    let entry = stored.without_bodies();
    let cluster = entry.cluster.as_deref().unwrap_or_default();
    Some(match &entry.kind {
        EntryKind::Call(call) if call.operation == "RunJobFlow" || cluster.is_empty() => {
            format!("{} -> {}", call.operation, brief_result(stored, call))
        }
        EntryKind::Call(call) => format!(
            "{} {cluster} -> {}",
            call.operation,
            brief_result(stored, call)
        ),
        EntryKind::Change(change) if change.resource != "instance" && change.from.is_some() => {
            let mut text = format!("  * {} {} is {}", change.resource, change.id, change.to);
            if let Some(reason) = &change.reason {
                text += &format!(": {reason}");
            }
            text
        }
        EntryKind::Event(event) => format!("  ! from outside: {} {cluster}", event.event),
        EntryKind::Fact(fact) => format!("  ? from the companion: {}", serde_json::json!(fact)),
        EntryKind::Run(run) => format!(
            "  ! step {} ran, and exited with {}",
            run.step, run.exit_code?
        ),
        _ => return None,
    })
}

/// Returns a line for each entry, with repeats folded.
fn lines<'a>(recording: &Recording, entries: impl Iterator<Item = &'a StoredEntry>) -> Vec<String> {
    let described: Vec<_> = entries
        .filter_map(|entry| Some((entry, describe(entry)?)))
        .collect();
    let mut lines = Vec::new();
    for repeats in described.chunk_by(|(_, first), (_, second)| first == second) {
        let (stored, text) = &repeats[0];
        let entry = stored.without_bodies();
        let time = length(entry.time.since(recording.head.start));
        let number = format!("#{}", entry.seq);
        let text = one_line(&text.replace('\n', " "));
        let mut line = format!("  {time:>8}  {number:<5} {text}");
        if repeats.len() > 1 {
            line += &format!(" (x{})", repeats.len());
        }
        lines.push(line);
    }
    lines
}

/// Names a step by its verb, its value if that is short, and its note.
pub(crate) fn heading(scenario: &Scenario, index: usize) -> String {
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

/// Tells the run step by step and call by call.
pub fn story(outcome: &Outcome) -> String {
    let Some(recording) = &outcome.recording else {
        return String::new();
    };
    let mut text = String::new();
    for step in &outcome.steps {
        text += &format!("  {}\n", plain(&step.heading));
        let entries = recording.between(step.entries.start, step.entries.end);
        for line in lines(recording, entries.iter()) {
            text += &format!("  {line}\n");
        }
    }
    text
}

fn shell_quoted(word: &str) -> String {
    let is_safe = |byte: u8| byte.is_ascii_alphanumeric() || b"-_./:".contains(&byte);
    if !word.is_empty() && word.bytes().all(is_safe) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

pub(crate) fn repeat_command(
    scenario: &Scenario,
    seed: u64,
    clock: Option<Clock>,
    endpoint: Option<&str>,
) -> String {
    let mut command = "emr-sim run".to_owned();
    if let Some(file) = &scenario.file {
        command += &format!(" {}", shell_quoted(&file.display().to_string()));
    }
    command += &format!(" --only={} --seed {seed}", shell_quoted(scenario.name()));
    if let Some(clock) = clock {
        command += &format!(" --clock {clock}");
    }
    if let Some(url) = endpoint {
        command += &format!(" --endpoint {}", shell_quoted(url));
    }
    command + " -v"
}

/// Returns a line for each of the last few calls.
pub(crate) fn last_calls(recording: &Recording) -> String {
    let calls = lines(recording, recording.calls());
    calls[calls.len().saturating_sub(MAX_CALLS_IN_FAILURE)..].join("\n")
}

/// Explains a failure: its line, expected and actual, the last few calls, and how to see it again.
pub(crate) fn explain(failure: &Failure, recording: Option<&Recording>, command: &str) -> String {
    let mut text = format!("{}\n", failure.error);
    if let Some(comparison) = &failure.comparison {
        text += &format!("expected: {}\n", comparison.expected);
        text += &format!("actual:   {}\n", comparison.actual);
    }
    if let Some(gap) = &failure.gap {
        text += &format!("fix: {}\n", gap.advice);
    }
    let calls = recording.map(last_calls).unwrap_or_default();
    if !calls.is_empty() {
        text += &format!("last calls:\n{calls}\n");
    }
    plain(&format!("{text}to repeat: {command}"))
}
