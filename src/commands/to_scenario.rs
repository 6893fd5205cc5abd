//! `emr-sim to-scenario`: turns a journal or a pasted report into a scenario.

use std::{path::PathBuf, process::ExitCode};

use anyhow::anyhow;
use emr_sim_scenarios::generate::{scenario_from, scenario_from_paste};

use crate::{input::InputFile, output};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// An error line, a debug log, `describe-cluster` output, CloudTrail or a journal; `-` for
    /// standard input
    file: PathBuf,
}

pub(crate) fn main(args: &Args) -> anyhow::Result<ExitCode> {
    let input = InputFile::open(&args.file)?;
    let name = input.name.clone();
    let mut scenarios = Vec::new();
    if input.looks_like_journal {
        for journal in input.journals()? {
            scenarios.push(scenario_from(journal).map_err(|why| anyhow!("{name}: {why}"))?);
        }
    } else {
        let scenario = scenario_from_paste(input.content);
        scenarios.push(
            scenario.map_err(|why| anyhow!("there is nothing to reproduce in {name}: {why}"))?,
        );
    }

    for warning in scenarios.iter().flat_map(|scenario| &scenario.warnings) {
        output::print_note(warning);
    }
    let documents: Vec<&str> = scenarios
        .iter()
        .map(|scenario| scenario.yaml.as_str())
        .collect();
    output::print_exactly(documents.join("---\n"));
    Ok(ExitCode::SUCCESS)
}
