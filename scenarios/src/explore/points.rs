//! The points of a run at which trouble can strike: its calls, and the phases of its work.

use std::{collections::HashMap, ops::Range, time::Duration};

use emr_sim_report::work::{Life, Work};
use emr_sim_simulator::{
    Operation, Time, is_name_of_read, is_of_companion,
    journal::{EntryKind, StoredEntry},
};

use crate::{
    format::CallNumber,
    run::{ClientRun, Observation},
    trial::numbered,
};

/// Of more points than this that are alike, such as uploads, only the first few and the last are swept.
const MAX_ALIKE: usize = 5;

/// A call of a client's.
#[derive(Clone)]
pub(super) struct SeenCall {
    /// The scenario's step that made it.
    pub(super) step: usize,
    pub(super) number: CallNumber,
    pub(super) position: u64,
    pub(super) time: Time,
    pub(super) cluster: Option<String>,
    pub(super) is_write: bool,
    /// How many reads of EMR its step has made before it.
    pub(super) reads_before: u32,
    /// How long before it the client last wrote to EMR.
    pub(super) since_write: Option<Duration>,
    /// Whether it repeats a read, with no write between the two.
    pub(super) is_repeat: bool,
    pub(super) has_met_fault: bool,
    /// Whether time moves in its client's sleeps.
    pub(super) is_hooked: bool,
    /// Whether an execution or a stack has made it for the client.
    pub(super) is_from_workflow: bool,
}

impl SeenCall {
    pub(super) fn operation(&self) -> &str {
        &self.number.operation
    }

    pub(super) fn is_of_emr(&self) -> bool {
        Operation::named(self.operation()).is_some()
    }

    /// Returns whether the client may be waiting for EMR with this read.
    fn may_be_poll(&self) -> bool {
        let service = self.operation().split(':').next();
        let shows_workflow = matches!(service, Some("states" | "cloudformation"));
        !self.is_write && !self.is_from_workflow && (self.is_of_emr() || shows_workflow)
    }

    pub(super) fn label(&self) -> String {
        numbered(self.operation(), self.number.after)
    }
}

/// The time for which a cluster is starting, or a step is running.
pub(super) struct Phase {
    pub(super) life: Life,
    pub(super) is_launch: bool,
    pub(super) length: Duration,
    /// Its middle, counted from the start of its client. It has none if no client was running then.
    pub(super) middle: Option<Duration>,
    /// A read that the client makes meanwhile.
    pub(super) poll: Option<SeenCall>,
}

pub(super) enum PointKind {
    Call(SeenCall),
    Phase(Box<Phase>),
}

pub(super) struct Point {
    /// The scenario's step whose client is running.
    pub(super) step: usize,
    pub(super) label: String,
    pub(super) kind: PointKind,
}

/// Returns the calls that a run made. Without a companion, no fault can hit another service.
pub(super) fn calls_of(
    observation: &Observation,
    run: &ClientRun,
    has_companion: bool,
) -> Vec<SeenCall> {
    let mut calls: Vec<SeenCall> = Vec::new();
    let mut counts = HashMap::new();
    let mut reads_since_write = Vec::new();
    let mut reads_before = 0;
    let mut last_write = None;
    for stored in observation.entries_of(run) {
        let entry = stored.without_bodies();
        let EntryKind::Call(call) = entry.kind else {
            continue;
        };
        let of_emr = Operation::named(&call.operation);
        if of_emr.is_none() && !(has_companion && is_of_companion(&call.operation)) {
            continue;
        }
        let is_write = of_emr.map_or_else(
            || is_companion_write(&call.operation),
            |operation| !operation.is_read(),
        );
        let is_repeat = !is_write
            && reads_since_write
                .iter()
                .any(|earlier| is_same_request(earlier, stored));
        let count = counts.entry(call.operation.clone()).or_insert(0);
        calls.push(SeenCall {
            step: run.step,
            number: CallNumber {
                operation: call.operation,
                after: *count,
            },
            position: stored.position(),
            time: entry.time,
            cluster: entry.cluster,
            is_write,
            reads_before,
            since_write: last_write.map(|time| entry.time.since(time)),
            is_repeat,
            has_met_fault: call.fault.is_some(),
            is_hooked: run.is_hooked,
            is_from_workflow: call.workflow.is_some(),
        });
        *count += 1;
        if is_write && of_emr.is_some() {
            reads_since_write.clear();
            last_write = Some(entry.time);
        } else if !is_write && !is_repeat {
            reads_since_write.push(stored.clone());
        }
        reads_before += u32::from(of_emr.is_some() && !is_write);
    }
    calls
}

fn is_companion_write(operation: &str) -> bool {
    let name = operation.rsplit(':').next().unwrap_or_default();
    // A call whose operation is not known is named by its HTTP method.
    let is_read = is_name_of_read(name) || ["GET", "HEAD"].contains(&name);
    !is_read && !name.starts_with("Receive")
}

fn is_same_request(one: &StoredEntry, other: &StoredEntry) -> bool {
    one.operation() == other.operation() && one.raw_bodies().0 == other.raw_bodies().0
}

/// Returns every point, in the order in which the run came to them.
pub(super) fn points_of(runs: &[&ClientRun], calls: &[SeenCall], work: &Work) -> Vec<Point> {
    let mut points = Vec::new();
    // How a workflow polls is AWS's affair, and nothing that its author can mend.
    let is_point = |call: &&SeenCall| !call.is_repeat && (call.is_write || !call.is_from_workflow);
    for call in calls.iter().filter(is_point) {
        let point = Point {
            step: call.step,
            label: call.label(),
            kind: PointKind::Call(call.clone()),
        };
        points.push(((call.time, call.position), point));
    }
    let launches = work
        .clusters
        .iter()
        .map(|life| (life, Some(life.made_by.time), life.started, true));
    let steps = work
        .steps
        .iter()
        .map(|life| (life, life.started, life.ended, false));
    for (life, start, end, is_launch) in launches.chain(steps) {
        let order = (start.unwrap_or(life.made_by.time), life.made_by.position);
        let times = start.zip(end).map(|(start, end)| start..end);
        points.extend(phase_point(life, is_launch, times, runs, calls).map(|point| (order, point)));
    }
    points.sort_by_key(|(order, _)| *order);
    points.into_iter().map(|(_, point)| point).collect()
}

/// `times` is unknown if the phase was still to come, or was going on, when the scenario ended.
fn phase_point(
    life: &Life,
    is_launch: bool,
    times: Option<Range<Time>>,
    runs: &[&ClientRun],
    calls: &[SeenCall],
) -> Option<Point> {
    let maker = runs
        .iter()
        .find(|run| run.entries.contains(&life.made_by.position))?;
    if !is_launch && !life.completes() {
        return None;
    }
    let times = times.filter(|times| !times.is_empty());
    let length = times.as_ref().map(|times| times.end.since(times.start));
    let middle = times
        .as_ref()
        .zip(length)
        .map(|(times, length)| times.start + length / 2);
    let running = middle.and_then(|middle| runs.iter().find(|run| run.times.contains(&middle)));
    let step = running.unwrap_or(maker).step;

    let is_meanwhile = |call: &&SeenCall| {
        times
            .as_ref()
            .is_some_and(|times| times.contains(&call.time))
    };
    let polls = calls
        .iter()
        .filter(|call| call.step == step && call.may_be_poll());
    let polls = Vec::from_iter(
        polls
            .filter(|call| call.position > life.made_by.position)
            .filter(is_meanwhile),
    );
    let what = if is_launch { "starts" } else { "runs" };
    let phase = Phase {
        life: life.clone(),
        is_launch,
        length: length.unwrap_or_default(),
        middle: middle
            .zip(running)
            .map(|(middle, run)| middle.since(run.times.start)),
        poll: polls.get(polls.len() / 2).map(|&call| call.clone()),
    };
    Some(Point {
        step,
        label: format!("while {:?} ({}) {what}", life.name, life.id),
        kind: PointKind::Phase(phase.into()),
    })
}

/// Returns the indices of the points that are swept.
pub(super) fn chosen(points: &[Point]) -> Vec<usize> {
    let mut alike: HashMap<(usize, &str), Vec<usize>> = HashMap::new();
    for (index, point) in points.iter().enumerate() {
        let likeness = match &point.kind {
            PointKind::Call(call) => call.operation(),
            PointKind::Phase(phase) if phase.is_launch => "a launch",
            PointKind::Phase(_) => "a step",
        };
        alike.entry((point.step, likeness)).or_default().push(index);
    }
    let mut chosen = Vec::new();
    for mut indices in alike.into_values() {
        if indices.len() > MAX_ALIKE {
            indices.drain(MAX_ALIKE - 1..indices.len() - 1);
        }
        chosen.extend(indices);
    }
    chosen.sort_unstable();
    chosen
}
