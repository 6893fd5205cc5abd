//! The flags that choose scenarios and how to run them, which `run` and `explore` share.

use std::{env, num::NonZero, path::PathBuf, thread};

use anyhow::ensure;
use emr_sim_document::unknown;
use emr_sim_scenarios::{
    Clock,
    format::{Scenario, load, parse_clock},
    run::Options,
};

use super::companion::CompanionFlag;
use crate::block_on;

const MAX_JOBS: usize = 256;

#[derive(clap::Args)]
pub(crate) struct Selection {
    /// Files, or folders of them. With none, the built-in library
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Only the scenario of this name or, if there is none, those whose name holds this text
    #[arg(long, value_name = "TEXT")]
    only: Option<String>,
    /// How many to run at once [default: the number of cores]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZero<u16>>,
    /// Goes before a scenario's own clock: manual, auto, shared or instant
    #[arg(long, value_name = "MODE", value_parser = parse_clock)]
    clock: Option<Clock>,
    #[command(flatten)]
    companion: CompanionFlag,
}

impl Selection {
    /// Loads the scenarios at the paths.
    pub(crate) fn load(&self) -> anyhow::Result<Vec<Scenario>> {
        let scenarios = load(&self.paths)?;
        ensure!(
            !scenarios.is_empty(),
            "there is no .yaml, .yml or .json file in that folder"
        );
        Ok(scenarios)
    }

    /// Keeps the scenarios that `--only` chooses.
    pub(crate) fn narrow(&self, scenarios: &mut Vec<Scenario>) -> anyhow::Result<()> {
        let Some(wanted) = &self.only else {
            return Ok(());
        };
        let names: Vec<&str> = scenarios.iter().map(Scenario::name).collect();
        if names.contains(&wanted.as_str()) {
            scenarios.retain(|scenario| scenario.name() == wanted);
        } else {
            ensure!(
                names.iter().any(|name| name.contains(wanted)),
                unknown("scenario", wanted, names)
            );
            scenarios.retain(|scenario| scenario.name().contains(wanted));
        }
        Ok(())
    }

    /// Returns the options that the flags give for running a scenario.
    pub(crate) fn options(&self) -> anyhow::Result<Options> {
        // A companion that is not there is reported once, before any scenario runs.
        if let Some(source) = &self.companion.source {
            block_on(async { source.lease().await.map_err(anyhow::Error::msg) })?;
        }
        Ok(Options {
            clock: self.clock,
            executable: env::current_exe().ok(),
            companion: self.companion.source.clone(),
            ..Options::default()
        })
    }

    /// Returns the number of threads that `--jobs` asks for, if it was given.
    pub(crate) fn requested_jobs(&self) -> Option<usize> {
        Some(usize::from(self.jobs?.get()).min(MAX_JOBS))
    }

    /// Returns the number of threads to use.
    pub(crate) fn jobs(&self) -> usize {
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        // Scenarios use the same account, so in a companion that they share they go one by one.
        let source = self.companion.source.as_ref();
        let shares_companion = source.is_some_and(|source| source.has_one_for_all());
        self.requested_jobs()
            .unwrap_or(if shares_companion { 1 } else { cores })
    }
}
