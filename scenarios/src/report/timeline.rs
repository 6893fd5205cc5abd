//! Lays a journal out as lanes: one for each cluster, group and step, with its states and calls.

use std::{
    collections::{BTreeMap, HashMap},
    time::Duration,
};

use emr_sim_simulator::{
    Journal, Time,
    journal::{Change, Entry, What},
};
use maud::{Markup, html};

use super::text::length;
use crate::checks::Finding;

/// The width is cut into this many slots, and the marks in one slot become one.
const SLOTS: f64 = 70.0;
/// The axis is this much longer than the run, which leaves room for the last state to show.
const AXIS_STRETCH: f64 = 1.04;
/// The bar of a resource's last state reaches this far past its present, in percent of the width.
const LAST_STATE_WIDTH: f64 = 3.8;
/// No tick stands past this part of the axis, where its label would be cut off.
const LAST_TICK: f64 = 0.96;
const MOST_TICKS: f64 = 8.0;
const DAY_SECONDS: u64 = 86_400;
/// The seconds between ticks, for an axis of up to eight days.
const TICK_SECONDS: [u64; 17] = [
    1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21_600, 43_200, 86_400,
];
/// With more rows than this, the clusters' groups and steps start folded.
const MOST_OPEN_ROWS: usize = 7;

/// The kinds of mark, from the least notable to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Mark {
    Read,
    Write,
    Event,
    Refusal,
    Fault,
    Finding,
}

impl Mark {
    const ALL: [Self; 6] = [
        Self::Read,
        Self::Write,
        Self::Event,
        Self::Refusal,
        Self::Fault,
        Self::Finding,
    ];

    /// Returns the word for the legend, which is also the mark's CSS class.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Event => "event",
            Self::Refusal => "refusal",
            Self::Fault => "fault",
            Self::Finding => "finding",
        }
    }
}

/// The stretch of time that a resource spent in one state.
struct StateBar<'a> {
    /// The index of the journal entry, which the page shows on a click.
    entry: usize,
    start: Time,
    state: &'a str,
}

/// One resource and its states.
struct Lane<'a> {
    first_change: &'a Change,
    bars: Vec<StateBar<'a>>,
}

/// One cluster with its parts, or the calls that are about no cluster.
#[derive(Default)]
struct Row<'a> {
    /// The cluster's own lane comes first.
    lanes: Vec<Lane<'a>>,
    /// The index of each resource's lane, by id.
    lane_indices: HashMap<&'a str, usize>,
    /// The indices of the row's calls and events in the journal, by slot.
    marks: BTreeMap<u32, Vec<usize>>,
    /// The cluster's present. Under the `auto` clock, each cluster has its own.
    now: Time,
}

impl<'a> Row<'a> {
    /// Returns the lane of the resource that changed, and adds one if it has none.
    fn lane_for(&mut self, change: &'a Change) -> &mut Lane<'a> {
        let next_index = self.lanes.len();
        let index = *self.lane_indices.entry(&change.id).or_insert(next_index);
        if index == next_index {
            self.lanes.push(Lane {
                first_change: change,
                bars: Vec::new(),
            });
        }
        &mut self.lanes[index]
    }
}

/// A journal on an axis of time.
pub(super) struct Timeline<'a> {
    journal: &'a Journal,
    findings: &'a [Finding],
    start: Time,
    axis_seconds: f64,
}

impl<'a> Timeline<'a> {
    pub(super) fn new(journal: &'a Journal, findings: &'a [Finding]) -> Self {
        let times = journal.entries.iter().map(|entry| entry.time);
        let start = times.min().unwrap_or(journal.start);
        let run_seconds = journal.end.since(start).as_secs_f64().max(1.0);
        Self {
            journal,
            findings,
            start,
            axis_seconds: run_seconds * AXIS_STRETCH,
        }
    }

    /// Returns how far along the axis a time is, in percent.
    fn percent(&self, time: Time) -> f64 {
        time.since(self.start).as_secs_f64() / self.axis_seconds * 100.0
    }

    /// Returns the CSS that puts an element at a time.
    fn position(&self, time: Time) -> String {
        format!("left:{:.2}%", self.percent(time))
    }

    pub(super) fn mark_of(&self, entry: &Entry) -> Mark {
        let ends_a_finding = self.findings.iter().any(|finding| {
            let last_seq = finding.calls.last().map(|(seq, _operation)| *seq);
            finding.account == entry.account && last_seq == Some(entry.seq)
        });
        if ends_a_finding {
            return Mark::Finding;
        }
        match &entry.what {
            What::Call(call) if call.fault.is_some() => Mark::Fault,
            What::Call(call) if !call.succeeded() => Mark::Refusal,
            What::Call(call) if call.is_write() => Mark::Write,
            What::Call(_) => Mark::Read,
            _ => Mark::Event,
        }
    }

    /// Returns a row for the calls that are about no cluster, and then one for each cluster.
    fn rows(&self) -> Vec<Row<'a>> {
        let mut rows = vec![Row::default()];
        let mut row_indices = HashMap::from([(None, 0)]);
        for (index, entry) in self.journal.entries.iter().enumerate() {
            let cluster = entry.cluster.as_deref();
            let row_index = *row_indices.entry(cluster).or_insert(rows.len());
            if row_index == rows.len() {
                rows.push(Row::default());
            }
            let row = &mut rows[row_index];
            row.now = row.now.max(entry.time);

            let What::Change(change) = &entry.what else {
                let slot = (self.percent(entry.time) / 100.0 * SLOTS) as u32;
                row.marks.entry(slot).or_default().push(index);
                continue;
            };
            if !matches!(change.resource.as_str(), "instance" | "policy") {
                row.lane_for(change).bars.push(StateBar {
                    entry: index,
                    start: entry.time,
                    state: &change.to,
                });
            }
        }
        rows
    }

    pub(super) fn render(&self) -> Markup {
        let rows = self.rows();
        html! {
            div.timeline {
                div.lane.axis { span.label {} span.track { (self.ticks()) } }
                @for row in &rows {
                    @if let Some((cluster, parts)) = row.lanes.split_first() {
                        details open[rows.len() <= MOST_OPEN_ROWS] {
                            summary.lane { (self.lane(cluster, row.now, self.marks(row))) }
                            @for part in parts {
                                div.lane.part { (self.lane(part, row.now, html! {})) }
                            }
                        }
                    } @else if !row.marks.is_empty() {
                        div.lane.calls {
                            span.label { small { "other calls" } }
                            span.track { (self.marks(row)) }
                        }
                    }
                }
            }
        }
    }

    fn ticks(&self) -> Markup {
        let last_tick = (self.axis_seconds * LAST_TICK) as u64;
        html! {
            @for seconds in (0..=last_tick).step_by(self.tick_seconds() as usize) {
                @let offset = Duration::from_secs(seconds);
                @let label = length(offset).replace(" 00s", "").replace(" 00m", "");
                span.tick style=(self.position(self.start + offset)) { (label) }
            }
        }
    }

    /// Returns the shortest round interval that puts few enough ticks on the axis.
    fn tick_seconds(&self) -> u64 {
        let shortest = self.axis_seconds / MOST_TICKS;
        for seconds in TICK_SECONDS {
            if seconds as f64 >= shortest {
                return seconds;
            }
        }
        (shortest / DAY_SECONDS as f64).ceil() as u64 * DAY_SECONDS
    }

    fn marks(&self, row: &Row) -> Markup {
        html! { @for indices in row.marks.values() { (self.mark(indices)) } }
    }

    /// Renders one mark for the entries of a slot. It looks like the most notable of them.
    fn mark(&self, indices: &[usize]) -> Markup {
        let entries = &self.journal.entries;
        let marks = indices.iter().map(|&index| self.mark_of(&entries[index]));
        let name = marks.max().unwrap_or(Mark::Read).name();
        html! {
            button.mark.(name)
                style=(self.position(entries[indices[0]].time))
                data-entries=(format!("{indices:?}"))
                title={(indices.len()) " here; the most notable is a " (name)} {}
        }
    }

    fn lane(&self, lane: &Lane, now: Time, marks: Markup) -> Markup {
        let resource = lane.first_change;
        let label = match &resource.name {
            Some(name) if !name.is_empty() => name,
            _ => &resource.id,
        };
        html! {
            span.label title=(resource.id) {
                @if resource.resource != "cluster" { small { (resource.resource) } " " }
                (label)
            }
            span.track {
                @for (index, bar) in lane.bars.iter().enumerate() {
                    (self.bar(bar, lane.bars.get(index + 1), now))
                }
                (marks)
            }
        }
    }

    fn bar(&self, bar: &StateBar, next: Option<&StateBar>, now: Time) -> Markup {
        let end = match next {
            Some(next) => self.percent(next.start),
            None => self.percent(now) + LAST_STATE_WIDTH,
        };
        let width = end - self.percent(bar.start);
        html! {
            button.state
                data-state=(bar.state)
                data-entries={"[" (bar.entry) "]"}
                style={(self.position(bar.start)) (format!(";width:{width:.2}%"))}
                title=(bar.state) { span { (bar.state) } }
        }
    }
}

pub(super) fn legend() -> Markup {
    html! {
        p.legend {
            @for mark in Mark::ALL { span { i.mark.(mark.name()) {} " " (mark.name()) } }
        }
    }
}
