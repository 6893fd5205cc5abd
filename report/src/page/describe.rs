//! Says what an entry of the journal means, in the words that the page shows.

use emr_sim_document::{secrets::mask_text, text::one_line};
use emr_sim_simulator::{
    is_of_companion,
    journal::{
        Call, Change, ControlUse, Entry, EntryKind, NodeCount, RealStepRun, Resize, SilentFailure,
        StoredEntry,
    },
};
use serde::Serialize;
use serde_json::{Value, json};

use super::texts::RawText;
use crate::text::{command_line, result_of};

/// A line is cut at this many characters. The whole of it is in the response.
const MAX_LINE: usize = 400;

/// The kinds of item, from the least notable to the most. Each is also a CSS class.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum ItemKind {
    Read,
    Forwarded,
    State,
    /// This is a new number of running nodes.
    Nodes,
    Event,
    Resize,
    Write,
    Refusal,
    Fault,
    /// This is a state that something has failed into.
    Failure,
}

/// What the page says of one entry.
#[derive(Serialize)]
pub(super) struct Description {
    pub(super) kind: ItemKind,
    /// This is an operation, a state, or a few words on anything else.
    title: String,
    /// This is what came of a call, or the reason for a state.
    #[serde(skip_serializing_if = "String::is_empty")]
    result: String,
    /// This is the cause of a failure, where AWS's own words do not give it.
    #[serde(skip_serializing_if = "Option::is_none")]
    why: Option<String>,
    /// Each has a heading and a value.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) facts: Vec<(String, String)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) rule: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    workflow: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    resize: Option<Resize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    nodes: Option<NodeCount>,
}

impl Description {
    fn new(kind: ItemKind, title: &str) -> Self {
        Self {
            kind,
            title: line(title),
            result: String::new(),
            why: None,
            facts: Vec::new(),
            rule: None,
            workflow: None,
            resize: None,
            nodes: None,
        }
    }

    pub(super) fn add_fact(&mut self, heading: &str, value: Option<impl ToString>) {
        if let Some(value) = value {
            let value = one_line(&value.to_string());
            self.facts.push((heading.to_owned(), value));
        }
    }

    /// Adds a fact for each member of an event, a fact or a world, under the member's own key.
    fn with_members(mut self, members: &Value) -> Self {
        for (key, value) in members.as_object().into_iter().flatten() {
            match value {
                Value::String(text) => self.add_fact(key, Some(line(text))),
                _ => self.add_fact(key, Some(line(&value.to_string()))),
            }
        }
        // The title has named the kind of event.
        let others = self.facts.iter().filter(|(key, _)| key != "event");
        let pairs = Vec::from_iter(others.map(|(key, value)| format!("{key}: {value}")));
        self.result = line(&pairs.join(", "));
        self
    }
}

pub(super) fn line(text: &str) -> String {
    match text.char_indices().nth(MAX_LINE) {
        Some((end, _)) => one_line(&text[..end]) + "…",
        None => one_line(text),
    }
}

pub(super) fn describe(entry: &Entry, stored: &StoredEntry) -> Description {
    let event = |title: &str| Description::new(ItemKind::Event, title);
    match &entry.kind {
        EntryKind::Call(call) => describe_call(entry, call, stored),
        EntryKind::Change(change) => describe_change(change, stored),
        EntryKind::Resize(resize) => describe_resize(resize),
        EntryKind::Nodes(count) => describe_nodes(*count),
        EntryKind::SilentFailure(failure) => describe_silent_failure(failure),
        EntryKind::Run(run) => describe_run(run),
        EntryKind::Event(cause) => {
            event(&format!("From outside: {}", cause.event)).with_members(&json!(cause))
        }
        EntryKind::Control(ControlUse::AddEvent { event: cause }) => {
            event(&format!("Set up for later: {}", cause.event)).with_members(&json!(cause))
        }
        EntryKind::Control(_) => event("The waiting faults and events were dropped"),
        EntryKind::World(world) => event("A new world was set").with_members(&json!(world)),
        EntryKind::Fact(fact) => event("The companion said").with_members(&json!(fact)),
        EntryKind::DeliveredEvents(delivered) => Description {
            result: line(&delivered.about.join(", ")),
            ..event("A listener was told of failures")
        },
    }
}

fn describe_call(entry: &Entry, call: &Call, stored: &StoredEntry) -> Description {
    let kind = if call.fault.is_some() {
        ItemKind::Fault
    } else if call.status >= 400 {
        ItemKind::Refusal
    } else if is_of_companion(&call.operation) {
        ItemKind::Forwarded
    } else if call.is_write() {
        ItemKind::Write
    } else {
        ItemKind::Read
    };
    let mut description = Description {
        result: line(&result_of(stored, call)),
        why: call.why.as_deref().map(one_line),
        rule: call.rule.clone(),
        workflow: call.workflow.as_deref().map(line),
        ..Description::new(kind, &call.operation)
    };
    description.add_fact("Made by", call.workflow.as_ref());
    description.add_fact("Caller", call.caller.as_ref());
    description.add_fact("Fault", call.fault);
    if !call.was_answered() {
        description.add_fact("Answer", Some("The client never got it."));
    }
    if entry.cluster.is_none() {
        description.add_fact("Region", entry.region.as_ref());
    }
    description
}

fn describe_change(change: &Change, stored: &StoredEntry) -> Description {
    let is_bad = ["FAILED", "TERMINATED_WITH_ERRORS", "SUSPENDED"].contains(&change.to.as_str());
    // A cluster that fails is one problem, and that is marked on its last state.
    let has_rule = change.rule.is_some() && change.to != "TERMINATING";
    let kind = if is_bad || has_rule {
        ItemKind::Failure
    } else {
        ItemKind::State
    };
    let mut description = Description {
        result: line(change.reason.as_deref().unwrap_or_default()),
        why: change.why.as_deref().map(one_line),
        rule: change.rule.clone(),
        ..Description::new(kind, &change.to)
    };
    if kind == ItemKind::Failure && description.why.is_none() {
        let stderr = mask_text(stored.raw_output().1);
        let error = error_in_log(&stderr);
        description.why = error.map(|error| line(&format!("its log says: {error}")));
    }
    description.add_fact("Command", stored.raw_command().map(command_line));
    description.add_fact("Code", change.code.as_ref());
    description.add_fact("Exit code", change.exit_code);
    description.add_fact("Logs", change.log.as_ref());
    description
}

/// Returns the line of a log that best says what went wrong: the last that names an error and is no
/// frame of a trace, or else the last of all.
fn error_in_log(log: &str) -> Option<&str> {
    let names_error = |line: &&str| {
        let words = ["Exception", "Error", "ERROR", "error:"];
        !line.starts_with(char::is_whitespace) && words.iter().any(|word| line.contains(word))
    };
    let last = log.trim_end().lines().next_back();
    log.lines().rfind(names_error).or(last)
}

fn describe_resize(resize: &Resize) -> Description {
    let mut description = Description::new(ItemKind::Resize, &resize.to_string());
    description.resize = Some(resize.clone());
    description.add_fact("Id", Some(&resize.id));
    description
}

fn describe_nodes(count: NodeCount) -> Description {
    let NodeCount { master, core, task } = count;
    let title = match master + core + task {
        1 => "1 node is running".to_owned(),
        total => format!("{total} nodes are running"),
    };
    Description {
        result: format!("MASTER {master}, CORE {core}, TASK {task}"),
        nodes: Some(count),
        ..Description::new(ItemKind::Nodes, &title)
    }
}

fn describe_silent_failure(failure: &SilentFailure) -> Description {
    Description {
        result: line(&failure.outcome),
        why: Some(one_line(&failure.why)),
        rule: Some(failure.rule.clone()),
        ..Description::new(ItemKind::Failure, "A failure that EMR does not report")
    }
}

fn describe_run(run: &RealStepRun) -> Description {
    let title = format!("The step {} really ran", run.name);
    let mut description = Description::new(ItemKind::Event, &title);
    description.result = match run.exit_code {
        Some(code) => format!("It exited with {code}."),
        None => "It was ended from outside.".to_owned(),
    };
    description.add_fact("Step", Some(&run.step));
    description
}

/// Returns the long texts of an entry, each with its heading.
pub(super) fn texts_of(stored: &StoredEntry) -> Vec<(&'static str, RawText<'_>)> {
    let (request, response) = stored.raw_bodies();
    let (stdout, stderr) = stored.raw_output();
    let mut texts = Vec::new();
    if !request.is_empty() {
        texts.push(("Request", RawText::Request(request)));
    }
    if !response.is_empty() {
        texts.push(("Response", RawText::Json(response)));
    }
    for (heading, output) in [("Standard error", stderr), ("Standard output", stdout)] {
        if !output.is_empty() {
            texts.push((heading, RawText::Output(output)));
        }
    }
    texts
}
