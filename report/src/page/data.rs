//! The data from which the page's script draws one run. `assets/types.js` describes each member.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap},
};

use emr_sim_document::text::{one_line, plain_json};
use emr_sim_simulator::{
    AccountId, Rule, Time,
    journal::{EntryKind, Recording, SentEvent},
};
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    describe::{Description, describe, texts_of},
    rows::{Item, Row, Rows},
    texts::{RawText, Texts},
};
use crate::{checks::Finding, outcome::ScenarioPart};

/// What is known of a run, whether or not it has ended.
pub(super) struct Run<'a> {
    pub(super) recording: &'a Recording,
    pub(super) findings: &'a [Finding],
    /// These are a scenario's steps.
    pub(super) steps: &'a [ScenarioPart],
    /// This is the end of what a program printed.
    pub(super) output: &'a str,
    /// The page keeps this much of its requests, responses and logs.
    pub(super) text_bytes: usize,
}

#[derive(Serialize)]
struct RunData<'a> {
    start: i64,
    now: u128,
    calls: usize,
    missing: u64,
    rows: Vec<RowData<'a>>,
    texts: Vec<String>,
    rules: BTreeMap<String, Value>,
    findings: Vec<Value>,
    output: &'a str,
}

#[derive(Serialize)]
struct RowData<'a> {
    key: String,
    account: AccountId,
    region: Option<String>,
    now: u128,
    lanes: Vec<LaneData>,
    items: Vec<ItemData<'a>>,
}

#[derive(Serialize)]
struct LaneData {
    kind: String,
    id: String,
    name: Option<String>,
    role: Option<&'static str>,
}

#[derive(Serialize)]
struct ItemData<'a> {
    key: String,
    time: u128,
    #[serde(flatten)]
    description: Description,
    #[serde(skip_serializing_if = "Option::is_none")]
    lane: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    repeats: Option<(u32, u128)>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    findings: Vec<usize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    texts: Vec<(&'static str, Option<usize>)>,
    #[serde(skip)]
    raw_texts: Vec<(&'static str, RawText<'a>)>,
}

/// Returns a run as JSON that can stand inside a `script` element.
pub(super) fn run_json(run: &Run) -> String {
    let data = Writer::new(run).run_data();
    let json = serde_json::to_string(&data).unwrap_or_default();
    drop(data);
    // With no `<` in it, nothing in the data can end the element.
    plain_json(&json).replace('<', "\\u003c")
}

struct Writer<'a> {
    run: &'a Run<'a>,
    /// The indices of the findings that cite each call, by its account and number.
    citations: HashMap<(AccountId, u64), Vec<usize>>,
    /// The EventBridge events, by the kind, id, state and time of the change that each told of.
    events: HashMap<(&'a str, &'a str, &'a str, i64), &'a SentEvent>,
}

impl<'a> Writer<'a> {
    fn new(run: &'a Run<'a>) -> Self {
        let mut citations: HashMap<_, Vec<usize>> = HashMap::new();
        for (index, finding) in run.findings.iter().enumerate() {
            for (seq, _operation) in &finding.calls {
                citations
                    .entry((finding.account, *seq))
                    .or_default()
                    .push(index);
            }
        }
        let mut events = HashMap::new();
        for event in &run.recording.events {
            let change = (
                event.resource,
                event.id.as_str(),
                event.state,
                event.time.millis(),
            );
            events.insert(change, event);
        }
        Self {
            run,
            citations,
            events,
        }
    }

    /// Returns the milliseconds since the run started. Every time on the page is counted so.
    fn offset(&self, time: Time) -> u128 {
        time.since(self.run.recording.head.start).as_millis()
    }

    fn run_data(&self) -> RunData<'a> {
        let recording = self.run.recording;
        let Rows { rows, left_out, .. } = Rows::new(recording, self.run.findings);
        let now = rows
            .iter()
            .map(|row| row.now)
            .fold(recording.head.end, Time::max);
        let mut rows: Vec<RowData> = rows.into_iter().map(|row| self.row_data(row)).collect();
        RunData {
            start: recording.head.start.millis(),
            now: self.offset(now),
            calls: recording.calls().count(),
            missing: recording.head.dropped + left_out as u64,
            texts: keep_texts(&mut rows, self.run.text_bytes),
            rules: rules_of(&rows),
            rows,
            findings: self.run.findings.iter().map(finding_data).collect(),
            output: self.run.output,
        }
    }

    fn row_data(&self, row: Row<'a>) -> RowData<'a> {
        let cluster = row.cluster().map_or("", |lane| &lane.id);
        let key = format!("{} {cluster}", row.account);
        let lanes = row.lanes.into_iter().map(|lane| LaneData {
            kind: lane.kind,
            id: lane.id,
            name: lane.name.as_deref().map(one_line),
            role: lane.role,
        });
        RowData {
            key,
            account: row.account,
            region: row.region.as_deref().map(one_line),
            now: self.offset(row.now),
            lanes: lanes.collect(),
            items: row.items.iter().map(|item| self.item_data(item)).collect(),
        }
    }

    fn item_data(&self, item: &Item<'a>) -> ItemData<'a> {
        let entry = item.stored.without_bodies();
        let mut description = describe(&entry, item.stored);
        let mut raw_texts = texts_of(item.stored);
        if let EntryKind::Change(change) = &entry.kind
            && let Some(event) = self.events.get(&(
                &change.resource,
                &change.id,
                &change.to,
                entry.time.millis(),
            ))
        {
            description.add_fact("Sent to EventBridge", Some(event.detail_type));
            raw_texts.push(("The event's detail", RawText::Json(event.detail.as_bytes())));
        }

        let mut key = format!("state of lane {}", item.lane.unwrap_or_default());
        let mut findings = None;
        if item.is_in_journal {
            key = format!("#{}", entry.seq);
            findings = self.citations.get(&(entry.account, entry.seq));
            let heading = self.step_at(item.stored.position());
            description.add_fact("Scenario's step", heading);
        }
        ItemData {
            key,
            time: self.offset(item.time),
            description,
            lane: item.lane,
            repeats: item.repeats.map(|(count, last)| (count, self.offset(last))),
            findings: findings.cloned().unwrap_or_default(),
            texts: Vec::new(),
            raw_texts,
        }
    }

    /// Returns the heading of the scenario's step that was running at a position of the journal.
    fn step_at(&self, position: u64) -> Option<&'a str> {
        let steps = self.run.steps;
        let index = steps.partition_point(|step| step.entries.end <= position);
        let step = steps.get(index)?;
        step.entries.contains(&position).then_some(&step.heading)
    }
}

/// Gives each item the indices of its texts, and returns the texts. If they do not all fit, those
/// of the most notable and the newest items are kept.
fn keep_texts(rows: &mut [RowData], bytes: usize) -> Vec<String> {
    let mut items: Vec<&mut ItemData> = rows.iter_mut().flat_map(|row| &mut row.items).collect();
    items.sort_by_key(|item| {
        let is_cited = !item.findings.is_empty();
        Reverse((item.description.kind, is_cited, item.time))
    });
    let mut texts = Texts::with_room(bytes);
    for item in items {
        for &(heading, raw) in &item.raw_texts {
            item.texts.push((heading, texts.keep(raw)));
        }
    }
    texts.into_list()
}

/// Returns the rules that any item names, by id.
fn rules_of(rows: &[RowData]) -> BTreeMap<String, Value> {
    let items = rows.iter().flat_map(|row| &row.items);
    let mut rules = BTreeMap::new();
    for id in items.filter_map(|item| item.description.rule.as_ref()) {
        if !rules.contains_key(id)
            && let Some(rule) = Rule::find(id)
        {
            let data = json!({
                "about": rule.about(),
                "basis": rule.basis().to_string(),
                "source": rule.source(),
                "wayOut": rule.way_out(),
            });
            rules.insert(id.clone(), data);
        }
    }
    rules
}

fn finding_data(finding: &Finding) -> Value {
    json!({
        "check": finding.check,
        "message": one_line(&finding.message),
        "why": finding.why,
        "advice": finding.advice,
    })
}
