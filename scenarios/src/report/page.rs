//! One self-contained page. Markup is escaped by maud, and the script writes only text nodes.

use std::{collections::BTreeMap, time::Duration};

use emr_sim_simulator::{Journal, Rule, journal::What};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use serde_json::json;

use super::{
    text::{gist, length, summary},
    timeline::{Timeline, legend},
};
use crate::{Finding, Outcome, Verdict, findings};

/// The entries and the rules that they name, for the script.
fn data(journal: &Journal, timeline: &Timeline) -> Markup {
    let mut rules = BTreeMap::new();
    let entries = journal.entries.iter().map(|entry| {
        let (title, rule, parts) = match &entry.what {
            What::Call(call) => (
                format!("{} → {}", call.operation, gist(call)),
                &call.rule,
                json!({"Request": call.request, "Response": call.response}),
            ),
            What::Change(change) if change.resource == "instance" => return json!(null),
            What::Change(change) => {
                (format!("{} {} is {}", change.resource, change.id, change.to), &change.rule, json!({"Change": change}))
            }
            What::Event(event) => (format!("From outside: {}", event.event), &None, json!({"Event": event})),
            other => ("The world changed".to_owned(), &None, json!({"World": other})),
        };
        if let Some(rule) = rule.as_deref().and_then(Rule::find) {
            rules.insert(
                rule.id(),
                json!({"about": rule.about(), "basis": rule.basis().to_string(), "source": rule.source()}),
            );
        }
        let at = format!("#{} at {}", entry.seq, length(entry.time.since(journal.start)));
        json!({"title": title, "at": at, "kind": timeline.class_of(entry), "rule": rule, "parts": parts})
    });
    let entries: Vec<_> = entries.collect();
    // With no `<` in it, nothing in the data can end the element.
    let text = json!({"entries": entries, "rules": rules})
        .to_string()
        .replace('<', "\\u003c");
    html! { script type="application/json" { (PreEscaped(text)) } }
}

fn finding(finding: &Finding, journal: Option<&Journal>) -> Markup {
    let place = |seq: u64| {
        journal?
            .entries
            .iter()
            .position(|entry| entry.account == finding.account && entry.seq == seq)
    };
    html! {
        div.note {
            p { i.mark.finding {} " " b { (finding.check) } ": " (finding.message) }
            p { @for (seq, operation) in &finding.calls {
                button.link data-entries=[place(*seq).map(|at| format!("[{at}]"))] { "#" (seq) " " (operation) } " "
            } }
            p.muted { (finding.why) " " (finding.advice) }
        }
    }
}

fn section(outcome: &Outcome, alone: bool) -> Markup {
    let (class, detail) = match &outcome.verdict {
        Verdict::Passed => ("passed", None),
        Verdict::Failed(text) => ("failed", Some(text)),
        Verdict::Skipped(reason) => ("skipped", Some(reason)),
    };
    html! {
        details.run open[alone || class == "failed"] {
            summary {
                @if outcome.origin != LIVE { span.verdict.(class) { (class) } " " }
                b { (outcome.name) } " "
                span.muted { (length(outcome.simulated)) " simulated, seed " (outcome.seed) }
            }
            @if let Some(detail) = detail { pre { (detail) } }
            @for it in &outcome.findings { (finding(it, outcome.journal.as_ref())) }
            @if let Some(journal) = &outcome.journal {
                @let timeline = Timeline::new(journal, &outcome.findings);
                @if journal.dropped > 0 { p.note { "The journal was full, and its oldest " (journal.dropped) " entries are gone." } }
                @if journal.entries.is_empty() { p.muted { "No calls yet." } } @else { (timeline.render()) }
                (data(journal, &timeline))
            }
        }
    }
}

fn page(outcomes: &[Outcome], subtitle: &str) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";
                title { "emr-sim: " (subtitle) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                main {
                    header { h1 { "emr-sim " span.muted { (subtitle) } } (legend()) }
                    @for outcome in outcomes { (section(outcome, outcomes.len() == 1)) }
                }
                aside #panel aria-live="polite" { p.muted { "Click a mark or a state to see its request, response and rule." } }
                script { (PreEscaped(include_str!("page.js"))) }
            }
        }
    };
    page.into_string()
}

pub fn html(outcomes: &[Outcome]) -> String {
    page(outcomes, &summary(outcomes))
}

const LIVE: &str = "live";

pub(crate) fn live_page(journal: &Journal) -> String {
    let outcome = Outcome::of_journal(
        "So far",
        journal.clone(),
        findings(journal),
        Verdict::Passed,
        Duration::ZERO,
    );
    page(
        &[Outcome {
            origin: LIVE.to_owned(),
            ..outcome
        }],
        &format!("{} calls", journal.calls().count()),
    )
}
