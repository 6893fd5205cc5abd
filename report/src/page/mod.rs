//! The HTML report and the live page: one self-contained file.
//!
//! This module writes the frame and the list of runs. Each run carries its timeline as JSON, which
//! the scripts in `assets` draw when the run is opened. maud escapes all markup, and the scripts
//! write only text nodes.

mod data;
mod describe;
mod grid;
mod rows;
mod texts;

use std::io::{self, Write};

use emr_sim_document::text::plain;
use emr_sim_simulator::{AccountId, journal::Recording};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use self::{
    data::{Run, run_json},
    describe::line,
    texts::MAX_TEXT_BYTES,
};
use crate::{
    checks::{CheckedSimulator, Finding, findings_so_far},
    outcome::{Outcome, Verdict},
    text::{Counts, length},
};

/// The page may load nothing. A live one may ask its own server for news.
const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; \
    script-src 'unsafe-inline'; img-src data:; connect-src 'self'";

const STYLE: &str = include_str!("assets/page.css");

/// The scripts share one scope, and the last of them starts the page.
const SCRIPTS: [&str; 14] = [
    include_str!("assets/dom.js"),
    include_str!("assets/words.js"),
    include_str!("assets/view.js"),
    include_str!("assets/search.js"),
    include_str!("assets/labels.js"),
    include_str!("assets/overflow.js"),
    include_str!("assets/timeline.js"),
    include_str!("assets/row.js"),
    include_str!("assets/run.js"),
    include_str!("assets/panel.js"),
    include_str!("assets/navigation.js"),
    include_str!("assets/address.js"),
    include_str!("assets/live.js"),
    include_str!("assets/main.js"),
];

/// Each kind of mark has a CSS class, and some words in the legend.
const LEGEND: [(&str, &str); 7] = [
    ("read", "read"),
    ("write", "write"),
    ("refusal", "refused or failed"),
    ("fault", "injected fault"),
    ("event", "event"),
    ("forwarded", "another service"),
    ("write cited", "in a finding"),
];

/// A report opens with at most this many of its failed runs unfolded.
const MAX_OPEN_FAILURES: usize = 3;

/// Renders the report of some runs, with those that need attention first.
pub fn html(outcomes: &[Outcome], out: &mut dyn Write) -> io::Result<()> {
    let mut ordered = Vec::from_iter(outcomes.iter().enumerate());
    ordered.sort_by_key(|(_, outcome)| match outcome.verdict {
        Verdict::Failed(_) => 0,
        _ if has_only_findings(outcome) => 1,
        Verdict::Skipped(_) => 2,
        Verdict::Passed => 3,
    });
    // An exploration has hundreds of trials, so those with no finding share one run's room for text.
    let runs = html! {
        (grid::grids(outcomes))
        @for (place, (index, outcome)) in ordered.into_iter().enumerate() {
            @let has_failed = matches!(outcome.verdict, Verdict::Failed(_));
            @let is_open = outcomes.len() == 1 || (has_failed && place < MAX_OPEN_FAILURES);
            @let shares_room = outcome.cell.is_some() && !has_failed;
            @let text_bytes = MAX_TEXT_BYTES / if shares_room { outcomes.len() } else { 1 };
            details.run #(grid::run_id(index)) open[is_open] { (finished_run(outcome, text_bytes)) }
        }
    };
    out.write_all(page(&status(outcomes), &runs).as_bytes())
}

/// Counts the runs by the words that the page has for them.
fn status(outcomes: &[Outcome]) -> String {
    let mut counts = Counts::of(outcomes);
    let with_findings = outcomes.iter().filter(|one| has_only_findings(one)).count();
    counts.passed -= with_findings;
    match with_findings {
        0 => counts.to_string(),
        _ => format!("{counts}, {with_findings} with findings"),
    }
}

/// Returns whether a run has findings that did not fail it.
fn has_only_findings(outcome: &Outcome) -> bool {
    outcome.verdict == Verdict::Passed && !outcome.findings.is_empty()
}

/// What a running server's page shows. It is taken from the simulator, and rendered without it.
pub struct LivePage {
    recording: Recording,
    findings: Vec<Finding>,
}

impl LivePage {
    /// Takes what has happened in one account or, given `None`, in all.
    pub fn of(simulator: &mut CheckedSimulator, account: Option<AccountId>) -> Self {
        let mut findings = findings_so_far(simulator, account);
        findings.retain(Finding::stands_before_exit);
        let recording = simulator.history(account).recording();
        Self {
            recording,
            findings,
        }
    }

    /// Renders the page.
    pub fn html(&self) -> String {
        let run = html! {
            details.run.live open {
                summary hidden {}
                (timeline(&self.data()))
            }
        };
        page("live", &run)
    }

    /// Returns the data that the page asks for again and again.
    pub fn data(&self) -> String {
        run_json(&Run {
            recording: &self.recording,
            findings: &self.findings,
            steps: &[],
            output: "",
            text_bytes: MAX_TEXT_BYTES,
        })
    }
}

fn finished_run(outcome: &Outcome, text_bytes: usize) -> Markup {
    let (mut verdict, explanation) = outcome.verdict.word_and_detail();
    if has_only_findings(outcome) {
        verdict = "findings";
    }
    let data = outcome.recording.as_ref().map(|recording| {
        run_json(&Run {
            recording,
            findings: &outcome.findings,
            steps: &outcome.steps,
            output: &outcome.output,
            text_bytes,
        })
    });
    html! {
        summary {
            span.verdict.(verdict) { (verdict) } " "
            b.name { (line(outcome.command.as_ref().unwrap_or(&outcome.name))) } " "
            span.muted {
                (length(outcome.simulated)) " simulated, seed " (outcome.seed)
                @match outcome.findings.len() {
                    0 => {}
                    1 => ", 1 finding",
                    count => { ", " (count) " findings" }
                }
            }
        }
        @if let Some(explanation) = explanation {
            pre.explanation tabindex="-1" { (plain(explanation)) }
        }
        @if let Some(data) = data { (timeline(&data)) }
    }
}

/// Renders a run's data, and the empty element in which it is drawn.
fn timeline(data: &str) -> Markup {
    html! {
        div.content {}
        script type="application/json" { (PreEscaped(data)) }
    }
}

fn page(status: &str, runs: &Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(CONTENT_SECURITY_POLICY);
                title { "emr-sim: " (status) }
                // A browser's request for an icon would pass for a client's request to S3.
                link rel="icon" href="data:,";
                style { (PreEscaped(STYLE)) }
            }
            body {
                (toolbar(status))
                main tabindex="-1" {
                    p.legend {
                        @for (class, words) in LEGEND {
                            span { i class={ "mark " (class) } {} " " (words) }
                        }
                    }
                    noscript { p.note { "The timelines need JavaScript." } }
                    (runs)
                    p #nothing-found .note hidden { "Nothing matches." }
                }
                aside #panel tabindex="-1" aria-label="Details" {}
                script { (PreEscaped(SCRIPTS.concat())) }
            }
        }
    };
    page.into_string()
}

fn toolbar(status: &str) -> Markup {
    html! {
        header {
            h1 { "emr-sim " span #status .muted { (status) } }
            nav {
                span #announcement .muted role="status" {}
                button.action data-action="next-problem" { "Next problem " kbd { "n" } }
                button.action data-action="previous-problem" { "Previous " kbd { "p" } }
                input #search type="search" aria-label="Search"
                    placeholder="Search: name, id, state";
                label { input #only-problems type="checkbox"; " Only problems" }
            }
        }
    }
}
