//! `emr-sim explore`: tries a scenario's client under random faults, and saves what breaks it.

use std::{
    fs,
    path::{Path, PathBuf},
    process::ExitCode,
    time::Instant,
};

use anyhow::{Context, anyhow};
use emr_sim_scenarios::{
    Scenario,
    internal::{Discovery, explore, text},
};
use indicatif::{ProgressBar, ProgressStyle};

use crate::{
    exit_status,
    output::{self, BAD, GOOD},
    selection::Selection,
};

/// A file's name holds at most this many characters of its scenario's name.
const MAX_NAME_IN_FILE: usize = 100;

#[derive(clap::Args)]
#[command(mut_arg("paths", |paths| {
    let help = "Scenarios that run the reconciler or a program";
    paths.required(true).value_name("SCENARIO").help(help)
}))]
pub(crate) struct Args {
    #[command(flatten)]
    selection: Selection,
    /// How many seeds to try on each scenario
    #[arg(long, default_value_t = 100, value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    seeds: u32,
    /// The first of them
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u32,
    /// Where to write the scenarios that replay what is found
    #[arg(long, default_value = "found", value_name = "DIR")]
    out: PathBuf,
}

pub(crate) fn main(args: &Args) -> anyhow::Result<ExitCode> {
    let scenarios = args.selection.scenarios()?;
    let mut failed = 0;
    for scenario in &scenarios {
        let started = Instant::now();
        let discoveries = explore_with_progress(scenario, args)?;

        let verdict = if discoveries.is_empty() {
            format!("{GOOD}ok  {GOOD:#}")
        } else {
            failed += 1;
            format!("{BAD}FAIL{BAD:#}")
        };
        output::print_line(format_args!(
            "{verdict}  {}  {} seeds in {}",
            text::plain(scenario.name()),
            args.seeds,
            text::length(started.elapsed())
        ));
        for discovery in &discoveries {
            let file = save(discovery, scenario, &args.out)?;
            print_discovery(discovery, &file);
        }
    }
    let passed = scenarios.len() - failed;
    output::print_line(format_args!("{passed} passed, {failed} failed"));
    Ok(exit_status(failed == 0))
}

fn explore_with_progress(scenario: &Scenario, args: &Args) -> anyhow::Result<Vec<Discovery>> {
    let name = text::plain(scenario.name());
    let first_seed = u64::from(args.seed);
    let total = u64::from(args.seeds);
    let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len} seeds, {eta} left")?;
    let progress = ProgressBar::new(total)
        .with_style(style)
        .with_message(name.clone());

    // With no terminal for the bar, a long run prints a line at each tenth.
    let prints_lines = progress.is_hidden() && total >= 1000;
    let on_seed_tried = || {
        progress.inc(1);
        let tried = progress.position();
        if prints_lines && tried.is_multiple_of(total / 10) {
            output::print_to_stderr(format_args!("{name}: {tried} of {total} seeds"));
        }
    };
    let seeds = first_seed..first_seed + total;
    let jobs = args.selection.jobs();
    let result = explore(scenario, seeds, jobs, &args.out, on_seed_tried);
    progress.finish_and_clear();
    result.map_err(|reason| anyhow!("{name} cannot be explored, as {reason}"))
}

/// Writes the scenario that replays a discovery, and returns its file.
fn save(discovery: &Discovery, scenario: &Scenario, folder: &Path) -> anyhow::Result<PathBuf> {
    let name: String = scenario.name().chars().take(MAX_NAME_IN_FILE).collect();
    let name = name.replace(|letter: char| !letter.is_alphanumeric(), "-");
    let file = folder.join(format!("{name}-{}.yaml", discovery.kind));
    fs::create_dir_all(folder)
        .and_then(|()| fs::write(&file, &discovery.yaml))
        .with_context(|| format!("cannot write {}", file.display()))?;
    Ok(file)
}

fn print_discovery(discovery: &Discovery, file: &Path) {
    let causes = if discovery.causes.is_empty() {
        "nothing; it happens by itself".to_owned()
    } else {
        discovery.causes.join("\n             ")
    };
    let lines = [
        discovery.explanation.clone(),
        format!(
            "  seeds:     {}, first {}",
            discovery.seeds, discovery.first_seed
        ),
        format!("  caused by: {causes}"),
        format!("  replay:    emr-sim run {} -v", file.display()),
    ];
    output::print_line(output::indented(&text::plain(&lines.join("\n"))));
}
