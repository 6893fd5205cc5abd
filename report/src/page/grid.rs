//! The grid of an exploration: a row for each point, and a column for each kind of trouble.

use std::collections::HashSet;

use emr_sim_document::text::one_line;
use maud::{Markup, html};

use crate::outcome::{GridCell, Outcome, Verdict};

struct Trial<'a> {
    /// Its place among the outcomes.
    index: usize,
    outcome: &'a Outcome,
    cell: &'a GridCell,
}

/// Returns the id of the element that holds the run with this place among the outcomes.
pub(super) fn run_id(index: usize) -> String {
    format!("run-{index}")
}

/// Renders a grid for each client that was explored.
pub(super) fn grids(outcomes: &[Outcome]) -> Markup {
    let mut trials = Vec::new();
    for (index, outcome) in outcomes.iter().enumerate() {
        if let Some(cell) = &outcome.cell {
            trials.push(Trial {
                index,
                outcome,
                cell,
            });
        }
    }
    html! {
        @for of_client in trials.chunk_by(|a, b| a.cell.client == b.cell.client) {
            (grid(of_client))
        }
    }
}

fn grid(trials: &[Trial]) -> Markup {
    let mut cells = Vec::from_iter(trials.iter().map(|trial| trial.cell));
    cells.sort_by_key(|cell| cell.row);
    let points = without_repeats(cells.iter().map(|cell| cell.point.as_str()));
    cells.sort_by_key(|cell| cell.column);
    let troubles = without_repeats(cells.iter().map(|cell| cell.trouble));
    html! {
        section.grid {
            h2.name { (one_line(&trials[0].cell.client)) }
            p.muted { "✓ passed, ✗ has a finding, – the trouble did not come about. Each leads to its timeline." }
            table {
                thead { tr {
                    td {}
                    @for trouble in &troubles { th scope="col" { span { (trouble) } } }
                } }
                @for point in points {
                    @let row = Vec::from_iter(trials.iter().filter(|trial| trial.cell.point == point));
                    tr {
                        th.name scope="row" { (one_line(point)) }
                        @for trouble in &troubles {
                            td { @for trial in row.iter().filter(|trial| trial.cell.trouble == *trouble) { (link(trial)) } }
                        }
                    }
                }
            }
        }
    }
}

fn link(trial: &Trial) -> Markup {
    let outcome = trial.outcome;
    let (verdict, _) = outcome.verdict.word_and_detail();
    let sign = match outcome.verdict {
        Verdict::Passed => "✓",
        Verdict::Failed(_) => "✗",
        Verdict::Skipped(_) => "–",
    };
    let findings = without_repeats(outcome.findings.iter().map(|finding| finding.check));
    let result = if findings.is_empty() {
        verdict.to_owned()
    } else {
        findings.join(", ")
    };
    let label = one_line(&format!("{}: {result}", outcome.name));
    html! {
        a.(verdict) href={ "#" (run_id(trial.index)) } data-action="show-run" title=(label) aria-label=(label) { (sign) }
    }
}

fn without_repeats<'a>(all: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut seen = HashSet::new();
    all.filter(|text| seen.insert(*text)).collect()
}
