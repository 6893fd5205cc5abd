//! Reports for a terminal. They are plain text; the binary adds colour.

use std::{borrow::Cow, collections::BTreeSet, fmt, ops::Range, time::Duration};

use emr_sim_document::{
    secrets::masked,
    text::{one_line, plain},
};
use emr_sim_simulator::{
    is_of_companion,
    journal::{Call, Change, Entry, EntryKind, Recording, StoredEntry, masked_request},
};

use crate::{
    checks::ReplyMembers,
    outcome::{Failure, Outcome, Verdict},
};

const MAX_STATES_SHOWN: usize = 9;
/// A run's summary names at most this many causes, which are the latest.
const MAX_WHYS_SHOWN: usize = 10;
/// A failure shows this many lines of calls.
pub const LAST_CALLS_SHOWN: usize = 12;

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

/// Quotes a word for a shell. A NUL is the only thing that could be refused, and it is allowed.
pub fn quoted(word: &str) -> Cow<'_, str> {
    let quoter = shlex::Quoter::new().allow_nul(true);
    quoter.quote(word).unwrap_or_default()
}

/// Writes a command for a reader, with its secrets masked.
pub fn command_line(words: &[String]) -> String {
    let masked: Vec<String> = masked(&words.to_vec());
    let words = masked.iter().map(|word| {
        let needs_quotes = word.is_empty() || word.contains(char::is_whitespace);
        if needs_quotes {
            quoted(word)
        } else {
            word.into()
        }
    });
    Vec::from_iter(words).join(" ")
}

/// How many runs passed, failed and were skipped.
#[derive(Default)]
pub struct Counts {
    pub(super) passed: usize,
    pub(super) failed: usize,
    pub(super) skipped: usize,
}

impl Counts {
    /// Counts some runs by their verdicts.
    pub fn of(outcomes: &[Outcome]) -> Self {
        let mut counts = Self::default();
        for outcome in outcomes {
            match outcome.verdict {
                Verdict::Passed => counts.passed += 1,
                Verdict::Failed(_) => counts.failed += 1,
                Verdict::Skipped(_) => counts.skipped += 1,
            }
        }
        counts
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} passed, {} failed", self.passed, self.failed)?;
        if self.skipped > 0 {
            write!(f, ", {} skipped", self.skipped)?;
        }
        Ok(())
    }
}

/// Says in a few words what came of a call, and which rule and fault were behind it.
fn brief_result(stored: &StoredEntry, call: &Call) -> String {
    let mut text = result_of(stored, call);
    if let Some(rule) = &call.rule {
        text += &format!(" [{rule}]");
    }
    if let Some(way_out) = &call.way_out {
        text += &format!(" ({way_out})");
    }
    if let Some(fault) = call.fault {
        text += &format!(" (fault: {fault})");
    }
    text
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
    if let Some(url) = s3_url_in(stored) {
        return format!("{} {url}", call.status);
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

/// Returns the bucket and the key of a call to S3, as a URL.
fn s3_url_in(stored: &StoredEntry) -> Option<String> {
    stored.operation()?.strip_prefix("s3:")?;
    let request = masked_request(stored.raw_bodies().0);
    let keys = [&request["Key"], &request["Prefix"], &request["Keys"][0]];
    let key = keys.iter().find_map(|key| key.as_str()).unwrap_or_default();
    let url = format!("s3://{}/{key}", request["Bucket"].as_str()?);
    Some(match request["Keys"].as_array().map(Vec::len) {
        Some(count @ 2..) => format!("{url} and {} more", count - 1),
        _ => url,
    })
}

/// Says in one line what caused an entry's refusal or failure, if the entry names that.
pub fn why(entry: &Entry) -> Option<String> {
    let (what, why) = what_and_why(entry)?;
    Some(why_line(&what, why))
}

fn why_line(what: &str, why: &str) -> String {
    one_line(&format!("why {what}: {why}"))
}

fn what_and_why(entry: &Entry) -> Option<(String, &str)> {
    Some(match &entry.kind {
        EntryKind::Call(call) => (
            format!("{} was refused", call.operation),
            call.why.as_deref()?,
        ),
        // A cluster has the same cause from the moment that it starts to end.
        EntryKind::Change(change) if change.to != "TERMINATED_WITH_ERRORS" => (
            format!("{} {} failed", change.resource, change.id),
            change.why.as_deref()?,
        ),
        EntryKind::SilentFailure(failure) => {
            let cluster = entry.cluster.as_deref().unwrap_or_default();
            (format!("{} ({cluster})", failure.outcome), &failure.why)
        }
        _ => return None,
    })
}

/// Returns a line for each different cause in a run, and in what lies ahead of it.
pub fn whys(recording: &Recording) -> Vec<String> {
    let with_why = recording.entries.iter().filter(|stored| stored.has_why());
    let entries = Vec::from_iter(with_why.map(StoredEntry::without_bodies));
    let foreseen = recording.head.foreseen.iter().filter_map(|change| {
        let Change {
            resource, id, why, ..
        } = change;
        Some((format!("{resource} {id} will fail"), why.as_deref()?))
    });
    let mut told = BTreeSet::new();
    let all = entries.iter().filter_map(what_and_why).chain(foreseen);
    let latest = all
        .rev()
        .filter(|&(_, why)| told.insert(why))
        .take(MAX_WHYS_SHOWN);
    let mut lines = Vec::from_iter(latest.map(|(what, why)| why_line(&what, why)));
    lines.reverse();
    lines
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
        EntryKind::Resize(resize) => format!("  * {} {}: {resize}", resize.resource, resize.id),
        EntryKind::SilentFailure(failure) => format!("  * cluster {cluster}: {}", failure.outcome),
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

/// Returns a line for each call, outside event and failure of a cluster, with repeats folded. It
/// starts at the first sign of trouble, if there is one.
///
/// A log reader's calls would bury the rest, so a call to another service is shown only if it met a
/// fault or was the last of all.
pub fn since_trouble(recording: &Recording, positions: &Range<u64>) -> Vec<String> {
    let entries = recording.between(positions.start, positions.end);
    let is_trouble = |stored: &StoredEntry| match stored.without_bodies().kind {
        EntryKind::Call(call) => call.fault.is_some(),
        kind => matches!(kind, EntryKind::Event(_)),
    };
    let first = entries.iter().position(is_trouble).unwrap_or(0);
    let last_call = entries.iter().rfind(|stored| stored.operation().is_some());
    let last_call = last_call.map(StoredEntry::position);
    let is_shown = |stored: &&StoredEntry| match stored.without_bodies().kind {
        EntryKind::Change(change) => change.rule.is_some() && change.to == "TERMINATING",
        EntryKind::Call(call) if is_of_companion(&call.operation) => {
            call.fault.is_some() || Some(stored.position()) == last_call
        }
        kind => matches!(kind, EntryKind::Call(_) | EntryKind::Event(_)),
    };
    lines(recording, entries[first..].iter().filter(is_shown))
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
        let with_why = entries.iter().filter(|stored| stored.has_why());
        for line in with_why.filter_map(|stored| why(&stored.without_bodies())) {
            text += &format!("    {line}\n");
        }
    }
    text
}

/// Returns the last `count` lines of calls, and then the causes of what has failed.
pub fn last_calls(recording: &Recording, count: usize) -> String {
    let mut calls = lines(recording, recording.calls());
    let last = calls.split_off(calls.len().saturating_sub(count));
    [last, whys(recording)].concat().join("\n")
}

/// Explains a failure: its line, expected and actual, the last few calls, and how to see it again.
pub fn explain(failure: &Failure, recording: Option<&Recording>, command: &str) -> String {
    let mut text = format!("{}\n", failure.error);
    if let Some(comparison) = &failure.comparison {
        text += &format!("expected: {}\n", comparison.expected);
        text += &format!("actual:   {}\n", comparison.actual);
    }
    if let Some(gap) = &failure.gap {
        text += &format!("fix: {}\n", gap.advice);
    }
    let calls = recording.map(|recording| last_calls(recording, LAST_CALLS_SHOWN));
    let calls = calls.unwrap_or_default();
    if !calls.is_empty() {
        text += &format!("last calls:\n{calls}\n");
    }
    plain(&format!("{text}to repeat: {command}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_stays_one_word_even_with_a_nul() {
        for word in ["plain", "it's $HOME", "a\0; echo b"] {
            assert_eq!(shlex::split(&quoted(word)).unwrap(), [word]);
        }
    }

    #[test]
    fn a_command_shows_its_words_and_hides_its_secrets() {
        let words = ["job.py", "--day=1", "two words", "--password", "a b"].map(str::to_owned);
        assert_eq!(
            command_line(&words),
            "job.py --day=1 'two words' --password ********"
        );
    }
}
