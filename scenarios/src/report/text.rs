//! Reports for a terminal. They are plain text; the binary adds colour.

use std::{fmt::Write, time::Duration};

use emr_sim_simulator::{
    Journal,
    journal::{Call, Entry, What},
};
use serde_json::Value;

use crate::{Outcome, Scenario, Verdict, checks::shown_states, format::Step};

/// Users' text with its control characters spelt out, so that it cannot drive a terminal.
pub fn plain(text: &str) -> String {
    text.chars()
        .map(|it| {
            if it.is_control() && it != '\n' {
                it.escape_default().to_string()
            } else {
                it.to_string()
            }
        })
        .collect()
}

/// In its two largest units.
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

/// Passed, failed and skipped.
pub(super) fn counts(outcomes: &[Outcome]) -> [usize; 3] {
    let count = |wanted: fn(&Verdict) -> bool| {
        outcomes
            .iter()
            .filter(|outcome| wanted(&outcome.verdict))
            .count()
    };
    [
        count(|it| *it == Verdict::Passed),
        count(|it| matches!(it, Verdict::Failed(_))),
        count(|it| matches!(it, Verdict::Skipped(_))),
    ]
}

pub fn summary(outcomes: &[Outcome]) -> String {
    match counts(outcomes) {
        [passed, failed, 0] => format!("{passed} passed, {failed} failed"),
        [passed, failed, skipped] => format!("{passed} passed, {failed} failed, {skipped} skipped"),
    }
}

/// What came of a call, in a few words.
pub(super) fn gist(call: &Call) -> String {
    let states: Vec<&str> = shown_states(call).map(|(_, state)| state).take(9).collect();
    let made = [
        "JobFlowId",
        "InstanceGroupIds",
        "InstanceFleetId",
        "StepIds",
    ]
    .iter()
    .filter_map(|key| call.response.get(key))
    .next_back();
    let gist = match (call.error(), made) {
        (Some((code, message)), _) => format!("{} {code}: {message}", call.status)
            .trim_end_matches(": ")
            .to_owned(),
        _ if call.status == 0 => "no effect".to_owned(),
        (None, Some(made)) => made.to_string().replace(['"', '[', ']'], ""),
        (None, None) if states.is_empty() => call.status.to_string(),
        (None, None) => states.join(" "),
    };
    let rule = call
        .rule
        .as_ref()
        .map_or(String::new(), |rule| format!(" [{rule}]"));
    format!(
        "{gist}{rule}{}",
        call.fault
            .map_or(String::new(), |fault| format!(" (fault: {fault})"))
    )
}

fn line(entry: &Entry) -> Option<String> {
    let cluster = entry.cluster.as_deref().unwrap_or_default();
    Some(match &entry.what {
        What::Call(call) if call.operation == "RunJobFlow" || cluster.is_empty() => {
            format!("{} -> {}", call.operation, gist(call))
        }
        What::Call(call) => format!("{} {cluster} -> {}", call.operation, gist(call)),
        What::Change(change) if change.resource != "instance" && change.from.is_some() => {
            let reason = change
                .reason
                .as_ref()
                .map_or(String::new(), |reason| format!(": {reason}"));
            format!(
                "  * {} {} is {}{reason}",
                change.resource, change.id, change.to
            )
        }
        What::Event(event) => format!("  ! from outside: {} {cluster}", event.event),
        _ => return None,
    })
}

/// A line for each entry, with repeats folded.
fn lines<'a>(journal: &Journal, entries: impl Iterator<Item = &'a Entry>) -> Vec<String> {
    let told: Vec<_> = entries
        .filter_map(|entry| Some((entry, line(entry)?)))
        .collect();
    let fold = |same: &[(&Entry, String)]| {
        let (entry, text) = &same[0];
        let times = if same.len() > 1 {
            format!(" (x{})", same.len())
        } else {
            String::new()
        };
        format!(
            "  {:>8}  {:<5} {}{times}",
            length(entry.time.since(journal.start)),
            format!("#{}", entry.seq),
            plain(text).replace('\n', " ")
        )
    };
    told.chunk_by(|a, b| a.1 == b.1).map(fold).collect()
}

pub(crate) fn heading(step: &Step) -> String {
    let keys = step.keys();
    let verb = keys
        .iter()
        .find(|(key, _)| *key != "note")
        .map(|(verb, value)| match value {
            Value::String(text) => format!("{verb} {text}"),
            _ if ["event", "fault", "run", "wait"].contains(&verb.as_str()) => {
                format!("{verb} {value}")
            }
            _ => verb.clone(),
        });
    verb.unwrap_or_default()
        + &step
            .note
            .as_ref()
            .map_or(String::new(), |note| format!(": {}", note.trim()))
}

/// The run, step by step and call by call.
pub fn story(outcome: &Outcome) -> String {
    let (Some(journal), mut text) = (&outcome.journal, String::new()) else {
        return String::new();
    };
    let ends = outcome
        .headings
        .iter()
        .skip(1)
        .map(|heading| heading.seq)
        .chain([u64::MAX]);
    for (heading, end) in outcome.headings.iter().zip(ends) {
        let _ = writeln!(text, "  {}", plain(&heading.text));
        let entries = journal
            .entries
            .iter()
            .filter(|entry| (heading.seq..end).contains(&entry.seq));
        text.extend(
            lines(journal, entries)
                .iter()
                .map(|line| format!("  {line}\n")),
        );
    }
    text
}

fn quoted(word: &str) -> String {
    let safe = !word.is_empty()
        && word
            .bytes()
            .all(|it| it.is_ascii_alphanumeric() || b"-_./:".contains(&it));
    if safe {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

pub(crate) fn repeat_command(scenario: &Scenario, seed: u64, endpoint: Option<&str>) -> String {
    let file = scenario.file.as_ref().map_or(String::new(), |file| {
        format!(" {}", quoted(&file.display().to_string()))
    });
    let endpoint = endpoint.map_or(String::new(), |url| format!(" --endpoint {}", quoted(url)));
    format!(
        "emr-sim run{file} --only={} --seed {seed}{endpoint} -v",
        quoted(scenario.name())
    )
}

/// A failure: its line, expected and actual, the last few calls, and how to see it again.
pub(crate) fn explain(
    error: &emr_sim_document::Error,
    comparison: Option<(String, String)>,
    journal: Option<&Journal>,
    repeat: &str,
) -> String {
    let mut text = format!("{error}\n");
    if let Some((expected, actual)) = comparison {
        let _ = write!(text, "expected: {expected}\nactual:   {actual}\n");
    }
    let calls = journal
        .map(|journal| lines(journal, journal.calls().map(|(entry, _)| entry)))
        .unwrap_or_default();
    if !calls.is_empty() {
        let _ = writeln!(
            text,
            "last calls:\n{}",
            calls[calls.len().saturating_sub(6)..].join("\n")
        );
    }
    plain(&format!("{text}to repeat: {repeat}"))
}
