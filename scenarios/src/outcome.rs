//! What a run came to. Every report is a rendering of this, so its secrets are masked here.

use std::{ops::Range, time::Duration};

use emr_sim_document::secrets::mask_in_place;
use emr_sim_simulator::{Journal, journal::Recording};

use crate::checks::Finding;

/// Whether a run passed.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// Every step held.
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
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Outcome {
    /// The name of the scenario or the program.
    pub name: String,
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
    pub journal: Option<Journal>,
    /// What the client checks found, if the journal was asked for.
    pub findings: Vec<Finding>,
    /// The journal in the form that reports are written from, if either was asked for.
    #[doc(hidden)]
    pub recording: Option<Recording>,
    /// The end of what a program printed, if the page was asked for.
    #[doc(hidden)]
    pub output: String,
    /// The steps that ran, if the journal was asked for.
    pub(crate) steps: Vec<ScenarioPart>,
    /// The parts of a scenario's failure, from which the verdict's text is rendered.
    pub(crate) failure: Option<Failure>,
}

/// A step that ran, and its part of the journal.
#[derive(Debug, Clone)]
pub(crate) struct ScenarioPart {
    pub(crate) index: usize,
    pub(crate) heading: String,
    /// The positions of its entries. They go on until the next step starts.
    pub(crate) entries: Range<u64>,
}

#[derive(Debug, Clone)]
pub(crate) struct Failure {
    /// The step that failed, or `None` if the run failed after its last step.
    pub(crate) step: Option<usize>,
    /// The message, and the place in the scenario's file.
    pub(crate) error: emr_sim_document::Error,
    pub(crate) comparison: Option<Box<Comparison>>,
    /// The gap for which the run failed, if every step held.
    pub(crate) gap: Option<Box<Finding>>,
}

impl Failure {
    /// Says in one line what went wrong.
    pub(crate) fn summary(&self) -> String {
        let message = self.error.message();
        match self.comparison.as_deref() {
            Some(Comparison { expected, actual }) => {
                format!("{message}: expected {expected}, but got {actual}")
            }
            None => message.to_owned(),
        }
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Comparison {
    pub(crate) expected: String,
    pub(crate) actual: String,
}

impl Outcome {
    pub(crate) fn new(name: &str, origin: &str, seed: u64) -> Self {
        Self {
            name: name.to_owned(),
            origin: origin.to_owned(),
            verdict: Verdict::Passed,
            seed,
            simulated: Duration::ZERO,
            real: Duration::ZERO,
            journal: None,
            recording: None,
            findings: Vec::new(),
            output: String::new(),
            steps: Vec::new(),
            failure: None,
        }
    }

    /// Masks the secrets in each of its texts. Findings and the journal come masked.
    pub(crate) fn masked(mut self) -> Self {
        let mut texts = vec![&mut self.name, &mut self.output];
        if let Verdict::Failed(text) | Verdict::Skipped(text) = &mut self.verdict {
            texts.push(text);
        }
        texts.extend(self.steps.iter_mut().map(|step| &mut step.heading));
        if let Some(comparison) = self
            .failure
            .as_mut()
            .and_then(|failure| failure.comparison.as_mut())
        {
            texts.extend([&mut comparison.expected, &mut comparison.actual]);
        }
        texts.extend(
            self.recording
                .iter_mut()
                .flat_map(|kept| &mut kept.head.name),
        );
        texts.extend(self.journal.iter_mut().flat_map(|kept| &mut kept.name));
        texts.into_iter().for_each(mask_in_place);
        self
    }

    /// Makes the outcome of a run that was no scenario, such as a program's.
    #[doc(hidden)]
    pub fn of_program(
        name: &str,
        mut recording: Recording,
        findings: Vec<Finding>,
        verdict: Verdict,
        real: Duration,
        output: String,
    ) -> Self {
        let head = &mut recording.head;
        head.name = Some(name.to_owned());
        let seed = head.seed;
        let simulated = head.end.since(head.start);
        let outcome = Self {
            verdict,
            real,
            simulated,
            recording: Some(recording),
            findings,
            output,
            ..Self::new(name, "exec", seed)
        };
        outcome.masked()
    }
}
