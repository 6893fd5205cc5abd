//! A journal laid out as lanes: a row for each cluster, group and step, with its states and its
//! calls.

use std::collections::{BTreeMap, HashMap};

use emr_sim_simulator::{
    Journal, Time,
    journal::{Change, Entry, What},
};
use maud::{Markup, html};

use super::text::length;
use crate::Finding;

/// Marks closer than one part in this many of the width become one.
const SLOTS: f64 = 70.0;

struct Lane<'a> {
    made: &'a Change,
    /// Each state with the place of its entry, which the page shows on a click.
    states: Vec<(usize, Time, &'a str)>,
}

#[derive(Default)]
struct Row<'a> {
    /// The cluster's own lane comes first.
    lanes: Vec<Lane<'a>>,
    /// The places of its calls and events, by slot.
    marks: BTreeMap<u32, Vec<usize>>,
    /// Under the `auto` clock each cluster has a present of its own.
    now: Time,
}

pub(super) struct Timeline<'a> {
    journal: &'a Journal,
    findings: &'a [Finding],
    start: Time,
    span: f64,
}

/// How much a call stands out, as the name of its class. Later names win.
const MARKS: [&str; 6] = ["read", "write", "event", "refusal", "fault", "finding"];

impl<'a> Timeline<'a> {
    pub(super) fn new(journal: &'a Journal, findings: &'a [Finding]) -> Self {
        let start = journal
            .entries
            .iter()
            .map(|entry| entry.time)
            .min()
            .unwrap_or(journal.start);
        // A margin on the right leaves room for the last state to show.
        Self {
            journal,
            findings,
            start,
            span: journal.end.since(start).as_secs_f64().max(1.0) * 1.04,
        }
    }

    fn percent(&self, time: Time) -> f64 {
        time.since(self.start).as_secs_f64() / self.span * 100.0
    }

    pub(super) fn class_of(&self, entry: &Entry) -> &'static str {
        let found = self.findings.iter().any(|it| {
            it.account == entry.account && it.calls.last().is_some_and(|(seq, _)| *seq == entry.seq)
        });
        match &entry.what {
            _ if found => "finding",
            What::Call(call) if call.fault.is_some() => "fault",
            What::Call(call) if !call.succeeded() => "refusal",
            What::Call(call) if call.is_write() => "write",
            What::Call(_) => "read",
            _ => "event",
        }
    }

    /// The calls that are about no cluster, and then each cluster in the order of launch.
    fn rows(&self) -> Vec<Row<'a>> {
        let (mut rows, mut places, mut lanes) = (
            vec![Row::default()],
            HashMap::from([(None, 0)]),
            HashMap::new(),
        );
        for (at, entry) in self.journal.entries.iter().enumerate() {
            let place = *places.entry(entry.cluster.as_deref()).or_insert(rows.len());
            rows.resize_with(rows.len().max(place + 1), Row::default);
            let row = &mut rows[place];
            row.now = row.now.max(entry.time);
            match &entry.what {
                What::Change(change)
                    if ["instance", "policy"].contains(&change.resource.as_str()) => {}
                What::Change(change) => {
                    let lane = *lanes.entry(&change.id).or_insert(row.lanes.len());
                    if lane == row.lanes.len() {
                        row.lanes.push(Lane {
                            made: change,
                            states: Vec::new(),
                        });
                    }
                    row.lanes[lane].states.push((at, entry.time, &change.to));
                }
                _ => row
                    .marks
                    .entry((self.percent(entry.time) / 100.0 * SLOTS) as u32)
                    .or_default()
                    .push(at),
            }
        }
        rows
    }

    fn marks(&self, row: &Row) -> Markup {
        html! {
            @for places in row.marks.values() {
                @let entries = places.iter().map(|&at| &self.journal.entries[at]);
                @let class = entries.map(|entry| self.class_of(entry)).max_by_key(|class| MARKS.iter().position(|it| it == class));
                @let left = self.percent(self.journal.entries[places[0]].time);
                button.mark.(class.unwrap_or("read")) style={"left:" (format!("{left:.2}")) "%"} data-entries=(format!("{places:?}"))
                    title={(places.len()) " here; the most notable is a " (class.unwrap_or("read"))} {}
            }
        }
    }

    fn lane(&self, lane: &Lane, now: Time, marks: Markup) -> Markup {
        let ends = lane
            .states
            .iter()
            .skip(1)
            .map(|state| self.percent(state.1))
            .chain([self.percent(now) + 3.8]);
        html! {
            span.label title=(lane.made.id) {
                @if lane.made.resource != "cluster" { small { (lane.made.resource) } " " }
                (lane.made.name.as_deref().filter(|name| !name.is_empty()).unwrap_or(&lane.made.id))
            }
            span.track {
                @for (&(at, time, state), end) in lane.states.iter().zip(ends) {
                    @let style = format!("left:{:.2}%;width:{:.2}%", self.percent(time), end - self.percent(time));
                    button.state data-state=(state) data-entries={"[" (at) "]"} style=(style) title=(state) { span { (state) } }
                }
                (marks)
            }
        }
    }

    pub(super) fn render(&self) -> Markup {
        let rows = self.rows();
        let steps = [
            1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21_600, 43_200, 86_400,
        ];
        let tick = steps
            .into_iter()
            .find(|&step| self.span / step as f64 <= 8.0)
            .unwrap_or((self.span / 8.0 / 86_400.0).ceil() as u64 * 86_400);
        html! {
            div.timeline {
                div.lane.axis {
                    span.label {}
                    span.track {
                        @for time in (0..(self.span * 0.96) as u64 + 1).step_by(tick as usize).map(std::time::Duration::from_secs) {
                            span.tick style={"left:" (format!("{:.2}", self.percent(self.start + time))) "%"} { (length(time).replace(" 00s", "").replace(" 00m", "")) }
                        }
                    }
                }
                @for row in &rows {
                    @if let Some((own, parts)) = row.lanes.split_first() {
                        details open[rows.len() <= 7] {
                            summary.lane { (self.lane(own, row.now, self.marks(row))) }
                            @for part in parts { div.lane.part { (self.lane(part, row.now, html! {})) } }
                        }
                    } @else if !row.marks.is_empty() {
                        div.lane.calls { span.label { small { "other calls" } } span.track { (self.marks(row)) } }
                    }
                }
            }
        }
    }
}

pub(super) fn legend() -> Markup {
    html! { p.legend { @for class in MARKS { span { i.mark.(class) {} " " (class) } } } }
}
