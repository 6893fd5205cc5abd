//! What a run came to. Every report is a rendering of this.

use std::{fmt, time::Duration};

use emr_sim_document::Path;
use emr_sim_simulator::Journal;

use crate::Finding;

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    Passed,
    /// With the whole explanation, as text.
    Failed(String),
    /// With the reason.
    Skipped(String),
}

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Outcome {
    pub name: String,
    /// The file, or the program.
    pub origin: String,
    pub verdict: Verdict,
    pub seed: u64,
    pub simulated: Duration,
    pub real: Duration,
    /// If it was asked for, and the run was against the simulator.
    pub journal: Option<Journal>,
    /// What the client checks found, if the journal was asked for.
    pub findings: Vec<Finding>,
    pub(crate) headings: Vec<Heading>,
    /// The step at which it failed, and its line.
    pub(crate) failed_at: Option<(usize, Option<usize>)>,
}

/// Where a step begins in the journal.
#[derive(Debug, Clone)]
pub(crate) struct Heading {
    pub(crate) step: usize,
    pub(crate) seq: u64,
    pub(crate) text: String,
}

impl Outcome {
    pub(crate) fn new(name: &str, origin: &str, seed: u64) -> Self {
        let (name, origin, none) = (name.to_owned(), origin.to_owned(), Duration::ZERO);
        let (findings, headings) = (Vec::new(), Vec::new());
        Self {
            name,
            origin,
            verdict: Verdict::Passed,
            seed,
            simulated: none,
            real: none,
            journal: None,
            findings,
            headings,
            failed_at: None,
        }
    }

    /// The outcome of a run that was no scenario, such as a program's.
    #[doc(hidden)]
    pub fn of_journal(
        name: &str,
        mut journal: Journal,
        findings: Vec<Finding>,
        verdict: Verdict,
        real: Duration,
    ) -> Self {
        journal.name = Some(name.to_owned());
        let (seed, simulated) = (journal.seed, journal.end.since(journal.start));
        Self {
            verdict,
            real,
            simulated,
            journal: Some(journal),
            findings,
            ..Self::new(name, "exec", seed)
        }
    }
}

/// What is wrong with a step.
#[derive(Debug)]
pub(crate) struct Complaint {
    pub(super) message: String,
    /// Within the step.
    pub(super) at: Path,
    /// Expected, and actual.
    pub(super) comparison: Option<(String, String)>,
}

impl Complaint {
    pub(super) fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            at: Path::default(),
            comparison: None,
        }
    }

    pub(super) fn at(self, keys: &[&str]) -> Self {
        Self {
            at: keys
                .iter()
                .fold(Path::default(), |path, key| path.join(key)),
            ..self
        }
    }

    pub(super) fn comparing(self, expected: impl fmt::Display, actual: impl fmt::Display) -> Self {
        Self {
            comparison: Some((expected.to_string(), actual.to_string())),
            ..self
        }
    }
}

/// What a step got: a result to look at, or an error.
#[derive(Debug, Default)]
pub(crate) struct Answer {
    pub(super) result: serde_json::Value,
    pub(super) error: Option<Trouble>,
}

#[derive(Debug, Default)]
pub(super) struct Trouble {
    pub(super) code: String,
    pub(super) message: String,
    /// HTTP's, or a program's.
    pub(super) status: u16,
    pub(super) rule: Option<String>,
    pub(super) dropped: bool,
}

impl From<serde_json::Value> for Answer {
    fn from(result: serde_json::Value) -> Self {
        Self {
            result,
            error: None,
        }
    }
}

impl From<Trouble> for Answer {
    fn from(trouble: Trouble) -> Self {
        Self {
            result: serde_json::Value::Null,
            error: Some(trouble),
        }
    }
}

impl fmt::Display for Trouble {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let head = [
            Some(self.status.to_string()).filter(|_| self.status != 0),
            Some(self.code.clone()).filter(|code| !code.is_empty()),
        ];
        let head = head.into_iter().flatten().collect::<Vec<_>>().join(" ");
        write!(
            f,
            "{head}{}{}",
            if head.is_empty() { "" } else { ": " },
            self.message
        )?;
        self.rule.iter().try_for_each(|rule| write!(f, " [{rule}]"))
    }
}
