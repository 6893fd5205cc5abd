//! What a run came to. Every report is a rendering of this, so its secrets are masked here.

use std::{ops::Range, time::Duration};

use emr_sim_document::secrets::mask_in_place;
use emr_sim_simulator::journal::Recording;

use crate::checks::Finding;

/// Whether a run passed.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Verdict {
    /// Every step held.
    #[default]
    Passed,
    /// The run failed. The text is the whole explanation.
    Failed(String),
    /// The run was not made. The text is the reason.
    Skipped(String),
}

impl Verdict {
    /// Returns the word that reports have for the verdict, and its text if it has one.
    pub(crate) fn word_and_detail(&self) -> (&'static str, Option<&str>) {
        match self {
            Self::Passed => ("passed", None),
            Self::Failed(text) => ("failed", Some(text)),
            Self::Skipped(reason) => ("skipped", Some(reason)),
        }
    }
}

/// What a run came to.
#[derive(Debug, Clone, Default)]
pub struct Outcome {
    /// The name of the scenario or the program.
    pub name: String,
    /// A program's whole command, which only the page shows. It comes masked.
    pub command: Option<String>,
    /// The scenario's file, or `exec` for a program.
    pub origin: String,
    /// Whether the run passed.
    pub verdict: Verdict,
    /// The seed that was used.
    pub seed: u64,
    /// How much simulated time passed.
    pub simulated: Duration,
    /// How much real time passed.
    pub real: Duration,
    /// The journal, if it was asked for and the run was against the simulator.
    pub recording: Option<Recording>,
    /// What the client checks found, if the journal was asked for.
    pub findings: Vec<Finding>,
    /// The end of what a program printed, if the page was asked for.
    pub output: String,
    /// The steps of a scenario that ran, if the journal was asked for.
    pub steps: Vec<ScenarioPart>,
    /// The parts of a scenario's failure, from which the verdict's text is rendered.
    pub failure: Option<Failure>,
    /// The run's place in the grid, if it is a trial of `explore`.
    pub cell: Option<GridCell>,
}

/// A trial's place in the grid of points and troubles.
#[derive(Debug, Clone)]
pub struct GridCell {
    /// The name of the scenario or the program that was explored.
    pub client: String,
    /// The point.
    pub point: String,
    /// Where that point's row comes.
    pub row: usize,
    /// The kind of trouble.
    pub trouble: &'static str,
    /// Where that kind's column comes.
    pub column: usize,
}

/// A step that ran, and its part of the journal.
#[derive(Debug, Clone)]
pub struct ScenarioPart {
    /// Its place among the steps, from 0.
    pub index: usize,
    /// Its verb, and its note.
    pub heading: String,
    /// The positions of its entries. They go on until the next step starts.
    pub entries: Range<u64>,
}

/// Why a scenario failed.
#[derive(Debug, Clone)]
pub struct Failure {
    /// The step that failed, or `None` if the run failed after its last step.
    pub step: Option<usize>,
    /// The message, and the place in the scenario's file.
    pub error: emr_sim_document::Error,
    /// The two values, if the step compared any.
    pub comparison: Option<Box<Comparison>>,
    /// The gap for which the run failed, if every step held.
    pub gap: Option<Box<Finding>>,
}

impl Failure {
    /// Says in one line what went wrong.
    pub fn summary(&self) -> String {
        let message = self.error.message();
        match self.comparison.as_deref() {
            Some(Comparison { expected, actual }) => {
                format!("{message}: expected {expected}, but got {actual}")
            }
            None => message.to_owned(),
        }
    }
}

/// Two values that should have been the same.
#[derive(Debug, Clone)]
pub struct Comparison {
    /// What the step wanted.
    pub expected: String,
    /// What it got.
    pub actual: String,
}

impl Outcome {
    /// Masks the secrets in its texts, and gives the journal the run's name. Findings and the
    /// journal's entries come masked.
    #[must_use]
    pub fn masked(mut self) -> Self {
        let mut texts = vec![&mut self.name, &mut self.output];
        if let Verdict::Failed(text) | Verdict::Skipped(text) = &mut self.verdict {
            texts.push(text);
        }
        texts.extend(
            self.cell
                .iter_mut()
                .flat_map(|cell| [&mut cell.client, &mut cell.point]),
        );
        texts.extend(self.steps.iter_mut().map(|step| &mut step.heading));
        if let Some(comparison) = self
            .failure
            .as_mut()
            .and_then(|failure| failure.comparison.as_mut())
        {
            texts.extend([&mut comparison.expected, &mut comparison.actual]);
        }
        texts.into_iter().for_each(mask_in_place);
        if let Some(recording) = &mut self.recording {
            recording.head.name = Some(self.name.clone());
        }
        self
    }
}
