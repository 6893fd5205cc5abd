//! `emr-sim to-scenario`: turns a journal or a pasted report into a scenario.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Cursor, Read},
    path::PathBuf,
    process::ExitCode,
};

use anyhow::{Context, anyhow, ensure};
use emr_sim_document::text::plain;
use emr_sim_scenarios::{
    Journal,
    generate::{Generated, scenario_from, scenario_from_paste},
};

use crate::output::{self, NOTICE};

/// This much of the input tells a journal from a paste.
const OPENING_BYTES: u64 = 256;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// A journal starts with one of these members, depending on whether its keys were sorted.
const JOURNAL_OPENINGS: [&str; 2] = ["{\"format\":", "{\"clock\":"];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// An error line, a debug log, `describe-cluster` output, CloudTrail or a journal; `-` for
    /// standard input
    file: PathBuf,
}

pub(crate) fn main(args: &Args) -> anyhow::Result<ExitCode> {
    let is_standard_input = args.file.as_os_str() == "-";
    let name = if is_standard_input {
        "the input".to_owned()
    } else {
        args.file.display().to_string()
    };
    let cannot_read = || format!("cannot read {name}");
    let mut input: Box<dyn Read> = if is_standard_input {
        Box::new(io::stdin())
    } else {
        ensure!(
            args.file.metadata().with_context(cannot_read)?.is_file(),
            "{name} is not a file"
        );
        Box::new(File::open(&args.file).with_context(cannot_read)?)
    };

    let mut opening = Vec::new();
    input
        .by_ref()
        .take(OPENING_BYTES)
        .read_to_end(&mut opening)
        .with_context(cannot_read)?;
    let opening = opening.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&opening);
    let whole = BufReader::new(Cursor::new(opening).chain(input));
    let scenarios = if is_journal(opening) {
        from_journals(whole, &name)?
    } else {
        let scenario = scenario_from_paste(whole);
        vec![scenario.map_err(|why| anyhow!("there is nothing to reproduce in {name}: {why}"))?]
    };

    for warning in scenarios.iter().flat_map(|scenario| &scenario.warnings) {
        output::print_to_stderr(format_args!("{NOTICE}note{NOTICE:#}: {}", plain(warning)));
    }
    let documents: Vec<&str> = scenarios
        .iter()
        .map(|scenario| scenario.yaml.as_str())
        .collect();
    output::print_exactly(documents.join("---\n"));
    Ok(ExitCode::SUCCESS)
}

fn is_journal(opening: &[u8]) -> bool {
    let start: String = String::from_utf8_lossy(opening)
        .split_whitespace()
        .collect();
    JOURNAL_OPENINGS
        .iter()
        .any(|member| start.starts_with(member))
}

/// `run --journal` writes one journal for each scenario.
fn from_journals(input: impl BufRead, name: &str) -> anyhow::Result<Vec<Generated>> {
    let mut scenarios = Vec::new();
    for journal in serde_json::Deserializer::from_reader(input).into_iter::<Journal>() {
        let journal = journal.with_context(|| format!("{name} is not a journal"))?;
        ensure!(
            journal.format <= Journal::FORMAT,
            "{name} is in format {}, which needs a newer emr-sim",
            journal.format
        );
        scenarios.push(scenario_from(journal).map_err(|why| anyhow!("{name}: {why}"))?);
    }
    Ok(scenarios)
}
