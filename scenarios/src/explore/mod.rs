//! Looks for the trouble that breaks a scenario's client.
//!
//! The client runs undisturbed first. Then comes the sweep, with one trouble at one point in each
//! trial; then the calls that only trouble brought out; and last some random mixes. A finding is
//! reported once it has come again in a trial that ran alone, with the fewest troubles that show it.

mod command;
mod discovery;
mod explorer;
mod points;
mod random;
mod sweep;
mod troubles;

use std::{ops::Range, path::Path, str::FromStr};

use emr_sim_report::Outcome;

use self::explorer::Explorer;
pub use self::{command::ExploredCommand, discovery::Discovery};
use crate::{
    format::Scenario,
    run::{Options, Shard},
    trial::{Baseline, Undisturbed},
};

/// Trouble that is tried only on request, since many clients are not built for it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Also {
    /// The client is killed, and is started again.
    Kill,
    /// Two runs go at once.
    Overlap,
}

impl FromStr for Also {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "kill" => Ok(Self::Kill),
            "overlap" => Ok(Self::Overlap),
            _ => Err("give `kill`, `overlap`, or both with a comma between them"),
        }
    }
}

/// How to explore scenarios.
pub struct Exploration<'a> {
    /// The seeds of the random trials.
    pub seeds: Range<u64>,
    /// The further kinds of trouble to try.
    pub also: &'a [Also],
    /// The part of the trials to run.
    pub shard: Shard,
    /// Whether to stop at the first trial that has a finding.
    pub fails_fast: bool,
    /// Whether the result has each trial's outcome.
    pub keeps_outcomes: bool,
    /// How many trials to run at once.
    pub jobs: usize,
    /// The folder that the files are for.
    pub out: &'a Path,
    /// How to run each trial.
    pub options: Options,
}

/// Whoever is told of an exploration while it is under way.
pub trait Listener {
    /// Takes how many trials have been run, and how many are planned. More may be planned later.
    fn progress(&mut self, done: u64, planned: u64);

    /// Saves a discovery, and returns the command that replays it.
    fn save(&mut self, discovery: &Discovery) -> Result<String, String>;

    /// Takes something that the user should know.
    fn note(&mut self, text: &str);
}

/// What an exploration came to. If it was interrupted, this is what it had found by then.
#[derive(Default)]
pub struct Explored {
    /// Each discovery with the command that replays it. Those that most clients have come last.
    pub discoveries: Vec<(Discovery, String)>,
    /// What the client did, if it fails when undisturbed.
    pub failure: Option<String>,
    /// The undisturbed run and each trial, if they were asked for.
    pub outcomes: Vec<Outcome>,
    /// How many trials were run.
    pub trials: u64,
    /// How many points had a trial.
    pub points_tried: usize,
    /// How many points there are.
    pub points: usize,
}

impl Explored {
    /// Returns whether nothing is wrong with the client.
    pub fn has_passed(&self) -> bool {
        self.discoveries.is_empty() && self.failure.is_none()
    }
}

impl Exploration<'_> {
    /// Explores a scenario, or says why that cannot be done.
    pub fn explore(
        &self,
        scenario: &Scenario,
        listener: &mut dyn Listener,
    ) -> Result<Explored, String> {
        let options = scenario.with_own_companion(&self.options);
        let first = Undisturbed::run(scenario, &options);
        let mut explorer = Explorer::new(self, &options, listener);
        explorer.take_undisturbed(&first)?;
        if !explorer.is_over() {
            match Baseline::new(first) {
                Ok(baseline) => explorer.sweep(&baseline)?,
                Err(second) => explorer.take_undisturbed(&second)?,
            }
        }
        Ok(explorer.finish())
    }
}
