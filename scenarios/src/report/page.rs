//! The HTML report and the live page: one self-contained file.
//!
//! maud escapes all markup, and the script writes only text nodes.

use std::{collections::BTreeMap, time::Duration};

use emr_sim_simulator::{
    AccountId, Journal, Rule, Shared,
    journal::{Entry, Recording, StoredEntry, What},
};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use serde_json::{Value, json};

use super::{
    text::{gist, length, summary},
    timeline::{Timeline, legend},
};
use crate::{
    checks::{Finding, findings_so_far},
    outcome::{Outcome, Verdict},
};

/// The origin of the live page's outcome, which has no verdict yet.
const LIVE: &str = "live";

const CONTENT_SECURITY_POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

/// Renders the report of some runs.
pub fn html(outcomes: &[Outcome], out: &mut dyn std::io::Write) -> std::io::Result<()> {
    out.write_all(page(outcomes, &summary(outcomes)).as_bytes())
}

/// Renders the page that a running server shows.
pub(crate) fn live_page(simulator: &Shared, account: Option<AccountId>) -> String {
    let recording = simulator.lock().recording(account);
    let call_count = recording.calls().count();
    let mut outcome = Outcome::of_program(
        "So far",
        recording,
        findings_so_far(&mut simulator.lock(), account),
        Verdict::Passed,
        Duration::ZERO,
    );
    outcome.origin = LIVE.to_owned();
    page(&[outcome], &format!("{call_count} calls"))
}

fn page(outcomes: &[Outcome], subtitle: &str) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(CONTENT_SECURITY_POLICY);
                title { "emr-sim: " (subtitle) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                main {
                    header { h1 { "emr-sim " span.muted { (subtitle) } } (legend()) }
                    @for outcome in outcomes {
                        @let has_failed = matches!(outcome.verdict, Verdict::Failed(_));
                        details.run open[has_failed || outcomes.len() == 1] { (run(outcome)) }
                    }
                }
                aside #panel aria-live="polite" {
                    p.muted { "Click a mark or a state to see its request, response and rule." }
                }
                script { (PreEscaped(include_str!("page.js"))) }
            }
        }
    };
    page.into_string()
}

/// Renders one run: its verdict, its findings and its timeline.
fn run(outcome: &Outcome) -> Markup {
    let (verdict, explanation) = match &outcome.verdict {
        Verdict::Passed => ("passed", None),
        Verdict::Failed(text) => ("failed", Some(text)),
        Verdict::Skipped(reason) => ("skipped", Some(reason)),
    };
    let journal = outcome.recording.as_ref().map(Recording::to_journal);
    html! {
        summary {
            @if outcome.origin != LIVE { span.verdict.(verdict) { (verdict) } " " }
            b { (outcome.name) } " "
            span.muted { (length(outcome.simulated)) " simulated, seed " (outcome.seed) }
        }
        @if let Some(explanation) = explanation { pre { (explanation) } }
        @for finding in &outcome.findings { (finding_note(finding, journal.as_ref())) }
        @if let (Some(journal), Some(recording)) = (&journal, &outcome.recording) {
            @let timeline = Timeline::new(journal, &outcome.findings);
            @if journal.dropped > 0 {
                p.note {
                    "The journal was full, and its oldest " (journal.dropped) " entries are gone."
                }
            }
            @if journal.entries.is_empty() {
                p.muted { "No calls yet." }
            } @else {
                (timeline.render())
            }
            (script_data(journal, recording, &timeline))
        }
    }
}

fn finding_note(finding: &Finding, journal: Option<&Journal>) -> Markup {
    let link_to = |seq: u64| {
        let mut entries = journal?.entries.iter();
        let index =
            entries.position(|entry| entry.account == finding.account && entry.seq == seq)?;
        Some(format!("[{index}]"))
    };
    html! {
        div.note {
            p { i.mark.finding {} " " b { (finding.check) } ": " (finding.message) }
            p {
                @for (seq, operation) in &finding.calls {
                    button.link data-entries=[link_to(*seq)] { "#" (seq) " " (operation) } " "
                }
            }
            p.muted { (finding.why) " " (finding.advice) }
        }
    }
}

/// What the side panel shows about one entry.
struct Details<'a> {
    title: String,
    rule: Option<&'a str>,
    /// The JSON to show, by heading.
    parts: Value,
}

/// Returns the details of an entry, or `None` for an instance's change, which has no mark.
fn details_of<'a>(entry: &'a Entry, stored: &StoredEntry) -> Option<Details<'a>> {
    Some(match &entry.what {
        What::Call(call) => Details {
            title: format!("{} → {}", call.operation, gist(stored, call)),
            rule: call.rule.as_deref(),
            parts: json!({"Request": call.request, "Response": call.response}),
        },
        What::Change(change) if change.resource == "instance" => return None,
        What::Change(change) => Details {
            title: format!("{} {} is {}", change.resource, change.id, change.to),
            rule: change.rule.as_deref(),
            parts: json!({"Change": change}),
        },
        What::Event(event) => Details {
            title: format!("From outside: {}", event.event),
            rule: None,
            parts: json!({"Event": event}),
        },
        What::Fact(fact) => Details {
            title: "From the companion".to_owned(),
            rule: None,
            parts: json!({"Fact": fact}),
        },
        What::Run(run) => Details {
            title: format!("step {} really ran", run.step),
            rule: None,
            parts: json!({"Run": run}),
        },
        other => Details {
            title: "The world changed".to_owned(),
            rule: None,
            parts: json!({"World": other}),
        },
    })
}

/// Renders the entries, and the rules that they name, as JSON for the page's script.
fn script_data(journal: &Journal, recording: &Recording, timeline: &Timeline) -> Markup {
    let mut rules = BTreeMap::new();
    let mut entries = Vec::new();
    for (entry, stored) in journal.entries.iter().zip(&recording.entries) {
        let Some(details) = details_of(entry, stored) else {
            entries.push(Value::Null);
            continue;
        };
        if let Some(rule) = details.rule.and_then(Rule::find) {
            let basis = rule.basis().to_string();
            let evidence = json!({"about": rule.about(), "basis": basis, "source": rule.source()});
            rules.insert(rule.id(), evidence);
        }
        entries.push(json!({
            "title": details.title,
            "at": format!("#{} at {}", entry.seq, length(entry.time.since(journal.start))),
            "kind": timeline.mark_of(entry).name(),
            "rule": details.rule,
            "parts": details.parts,
        }));
    }
    let data = json!({"entries": entries, "rules": rules}).to_string();
    // With no `<` in it, nothing in the data can end the element.
    let data = data.replace('<', "\\u003c");
    html! { script type="application/json" { (PreEscaped(data)) } }
}
