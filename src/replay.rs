use std::{fs, path::PathBuf, process::ExitCode};

use anyhow::{Context, anyhow, ensure};
use emr_sim_scenarios::{Journal, internal::scenario_from};

use crate::{output, status};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// From `--journal`, or from `GET /_sim/journal`
    journal: PathBuf,
}

pub(crate) fn main(args: &Args) -> anyhow::Result<ExitCode> {
    let name = args.journal.display();
    ensure!(
        fs::metadata(&args.journal)
            .with_context(|| format!("cannot read {name}"))?
            .is_file(),
        "{name} is not a file"
    );
    let text = fs::read_to_string(&args.journal).with_context(|| format!("cannot read {name}"))?;
    let mut scenarios = Vec::new();
    for journal in serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}'))
        .into_iter::<Journal>()
    {
        let journal = journal.with_context(|| format!("{name} is not a journal"))?;
        ensure!(
            journal.format <= Journal::FORMAT,
            "{name} is in format {}, which needs a newer emr-sim",
            journal.format
        );
        scenarios.push(scenario_from(&journal).map_err(|why| anyhow!("{name}: {why}"))?);
    }
    ensure!(!scenarios.is_empty(), "{name} is empty");
    output::emit(scenarios.join("---\n"));
    status(true)
}
