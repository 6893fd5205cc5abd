//! `emr-sim to-scenario`: turns a journal into a scenario.

use std::{fs, path::PathBuf, process::ExitCode};

use anyhow::{Context, anyhow, ensure};
use emr_sim_scenarios::{Journal, internal::scenario_from};

use crate::output;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// From `--journal`, or from `GET /_sim/journal`
    journal: PathBuf,
}

pub(crate) fn main(args: &Args) -> anyhow::Result<ExitCode> {
    let name = args.journal.display();
    let cannot_read = || format!("cannot read {name}");
    let metadata = fs::metadata(&args.journal).with_context(cannot_read)?;
    ensure!(metadata.is_file(), "{name} is not a file");
    let text = fs::read_to_string(&args.journal).with_context(cannot_read)?;
    let text = text.trim_start_matches('\u{feff}');

    // `run --journal` writes one journal for each scenario.
    let mut scenarios = Vec::new();
    for journal in serde_json::Deserializer::from_str(text).into_iter::<Journal>() {
        let journal = journal.with_context(|| format!("{name} is not a journal"))?;
        ensure!(
            journal.format <= Journal::FORMAT,
            "{name} is in format {}, which needs a newer emr-sim",
            journal.format
        );
        scenarios.push(scenario_from(&journal).map_err(|why| anyhow!("{name}: {why}"))?);
    }
    ensure!(!scenarios.is_empty(), "{name} is empty");
    output::print_exactly(scenarios.join("---\n"));
    Ok(ExitCode::SUCCESS)
}
