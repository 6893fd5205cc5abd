//! Tells a trial in plain words: what went wrong, and what the client then did.

use emr_sim_document::{
    Span,
    secrets::mask_text,
    text::{last_lines, plain},
};
use emr_sim_report::{
    checks::Finding,
    text::{length, since_trouble},
};
use emr_sim_simulator::{Event, EventKind, Fault, FaultKind};
use serde_json::{Map, Value, json};

use super::{Trial, kind::Kind};
use crate::{
    format::{CallNumber, Trouble},
    run::{ClientRun, Halt},
};

/// Of a longer story, this many lines are shown from its start and from its end.
const FIRST_LINES: usize = 2;
const LAST_LINES: usize = 4;
const OUTPUT_LINES: usize = 4;
const MAX_LINE_CHARACTERS: usize = 200;
/// The page keeps this much of the end of each trial's output.
const KEPT_OUTPUT_BYTES: usize = 16 << 10;
/// What follows a label such as `trouble:` starts in this column.
const MARGIN: &str = "           ";

impl Trial {
    /// Tells a finding, all but the command that replays it.
    pub(crate) fn tell(&self, finding: &Finding) -> String {
        let trouble = match &self.disturbance.troubles[..] {
            [] => "none; it happens by itself".to_owned(),
            troubles => describe_all(troubles),
        };
        let lines = [
            format!("{}: {}", finding.check, finding.message),
            format!("  trouble: {trouble}"),
            self.tell_what_followed(),
            format!("  why:     {}", finding.why),
            format!("  fix:     {}", finding.advice),
        ];
        plain(&mask_text(&lines.join("\n")))
    }

    /// Tells the client's calls from the trouble on, its end and its last output. If a later run has
    /// failed, it tells that too.
    pub(super) fn tell_what_followed(&self) -> String {
        let Some(disturbed) = self.disturbed_run() else {
            return "  then:    the client was not run".to_owned();
        };
        let mut text = self.tell_run("then: ", disturbed);
        let last = self.observation.runs.last();
        if let Some(later) =
            last.filter(|run| run.entries != disturbed.entries && run.failure.is_some())
        {
            text = format!("{text}\n{}", self.tell_run("later:", later));
        }
        plain(&mask_text(&text))
    }

    fn tell_run(&self, label: &str, run: &ClientRun) -> String {
        let recording = self.observation.outcome.recording.as_ref();
        let story = recording.map(|recording| since_trouble(recording, &run.entries));
        let mut story = Vec::from_iter(
            story
                .iter()
                .flatten()
                .map(|line| shortened(line.strip_prefix("  ").unwrap_or(line))),
        );
        if story.len() > FIRST_LINES + LAST_LINES + 1 {
            story.splice(
                FIRST_LINES..story.len() - LAST_LINES,
                [format!("{:>8}", "...")],
            );
        }
        story.push(format!("it {}", run.ending()));
        let mut text = format!("  {label}   {}", story.join(&format!("\n{MARGIN}")));

        let output = run.last_output();
        let lines = Vec::from_iter(
            output
                .lines()
                .filter(|line| !line.trim().is_empty())
                .map(shortened),
        );
        if !lines.is_empty() {
            let last = &lines[lines.len().saturating_sub(OUTPUT_LINES)..];
            text += &format!("\n  output:  {}", last.join(&format!("\n{MARGIN}")));
        }
        text
    }
}

fn shortened(line: &str) -> String {
    match line.char_indices().nth(MAX_LINE_CHARACTERS) {
        Some((end, _)) => format!("{}...", &line[..end]),
        None => line.to_owned(),
    }
}

impl ClientRun {
    /// Says how the run ended, as in "exited with 1".
    pub(super) fn ending(&self) -> String {
        match (self.halt, self.failure) {
            (Some(Halt::Hung(_)), _) => "was stopped, as it showed no sign of ending".to_owned(),
            (Some(Halt::OutOfTime(limit)), _) => {
                format!("was stopped after {} of real time", length(limit))
            }
            (None, Some(0)) => "failed".to_owned(),
            (None, Some(status)) => format!("exited with {status}"),
            (None, None) => "reported success".to_owned(),
        }
    }

    /// Returns the end of what it printed, without colours or secrets.
    pub(super) fn last_output(&self) -> String {
        let uncoloured = anstream::adapter::strip_str(&self.output).to_string();
        last_lines(&mask_text(&uncoloured), KEPT_OUTPUT_BYTES).to_owned()
    }
}

pub(crate) fn describe_all(troubles: &[Trouble]) -> String {
    Vec::from_iter(troubles.iter().map(describe)).join(", and ")
}

fn describe(trouble: &Trouble) -> String {
    let named = |call: &CallNumber| numbered(&call.operation, call.after);
    match trouble {
        Trouble::Fault(fault) => describe_fault(fault),
        Trouble::Event(event) => describe_event(event),
        Trouble::World(changes) => describe_world(Kind::of(trouble), changes),
        Trouble::Sigterm(call) => format!("SIGTERM comes during {}", named(call)),
        Trouble::Sigkill(call) => format!(
            "the client is killed during {}, and is started again",
            named(call)
        ),
        Trouble::Overlap(call) => format!("a second run starts just before {}", named(call)),
    }
}

/// Names a call by how many like it come before, as in "the 2nd ListSteps".
pub(crate) fn numbered(operation: &str, earlier: u32) -> String {
    let number = u64::from(earlier) + 1;
    let ending = match (number % 100, number % 10) {
        (11..=13, _) => "th",
        (_, 1) => "st",
        (_, 2) => "nd",
        (_, 3) => "rd",
        _ => "th",
    };
    format!("the {number}{ending} {operation}")
}

fn describe_fault(fault: &Fault) -> String {
    let call = match fault.operation.as_deref() {
        Some(operation) => numbered(operation, fault.after),
        None if fault.fault == FaultKind::StaleRead => "the next read".to_owned(),
        None => numbered("call", fault.after),
    };
    let what = match fault.fault {
        FaultKind::Throttle => "is throttled".to_owned(),
        FaultKind::InternalError => "gets a 500".to_owned(),
        FaultKind::Unavailable => "gets a 503".to_owned(),
        FaultKind::Delay => "is answered late".to_owned(),
        FaultKind::DropConnection => "never arrives".to_owned(),
        FaultKind::LoseResponse => "takes effect but its answer is lost".to_owned(),
        FaultKind::StaleRead => "does not show the last write yet".to_owned(),
        FaultKind::ShortPage => "gives a short page".to_owned(),
        FaultKind::AccessDenied => "is denied".to_owned(),
        FaultKind::Error => format!("gets {}", fault.code.as_deref().unwrap_or_default()),
    };
    match (fault.times, fault.lasts_for) {
        (Some(1), _) => format!("{call} {what}"),
        (_, Some(_)) => format!("{call} {what}, like any retry that comes with no pause"),
        (Some(times), None) => format!("{call} {what}, {times} times"),
        (None, None) => format!("{call} {what}, like every later one"),
    }
}

fn describe_event(event: &Event) -> String {
    let step = match &event.name {
        Some(name) => format!("the step {name:?}"),
        None => "the running step".to_owned(),
    };
    let what = match event.event {
        EventKind::Terminate => match &event.failure {
            Some(rule) => format!("the cluster fails ({rule})"),
            None => "someone ends the cluster".to_owned(),
        },
        EventKind::FailStep => format!("{step} fails"),
        EventKind::CancelStep => format!("someone cancels {step}"),
        EventKind::InterruptStep => format!("{step} is interrupted"),
        EventKind::DelayStep => {
            return format!("{step} takes {} longer", event.by.unwrap_or_default());
        }
        EventKind::NoCapacity => "EC2 runs out of instances".to_owned(),
        EventKind::Resize => "someone resizes a group".to_owned(),
        EventKind::ReclaimSpot => "EC2 takes back the Spot nodes".to_owned(),
        EventKind::LoseCoreNode => "a core node fails".to_owned(),
        EventKind::LoseMaster => "the master fails".to_owned(),
        EventKind::Metric | EventKind::SpotPrice => format!("a {} changes", event.event),
    };
    match (&event.before, event.at) {
        (Some(operation), _) => format!("{what} just before {}", numbered(operation, event.after)),
        (None, Some(Span(time))) => format!("{what} after {}", length(time)),
        (None, None) => what,
    }
}

fn describe_world(kind: Kind, changes: &Map<String, Value>) -> String {
    let changes = json!(changes);
    let text_at = |pointer| changes.pointer(pointer).and_then(Value::as_str);
    let known = match kind {
        Kind::Crowd => Some("other people's clusters fill the first page of the list".to_owned()),
        Kind::LateLogs => {
            text_at("/timings/log_delay").map(|time| format!("logs take {time} to reach S3"))
        }
        Kind::SlowNodes => {
            let of_launch = text_at("/timings/launch").map(|time| format!("a launch takes {time}"));
            of_launch.or(text_at("/timings/resize").map(|time| format!("a resize takes {time}")))
        }
        Kind::StepFails => Some(match text_at("/steps/0/name") {
            Some(name) => format!("the step {name:?} fails"),
            None => "the first step fails".to_owned(),
        }),
        _ => text_at("/launches/0/failure").map(|rule| format!("the launch fails ({rule})")),
    };
    known.unwrap_or_else(|| format!("the world has {changes}"))
}
