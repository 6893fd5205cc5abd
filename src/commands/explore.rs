//! `emr-sim explore`: tries a scenario's client under random faults, and saves what breaks it.

use std::{
    cell::Cell,
    fs,
    path::{Path, PathBuf},
    process::ExitCode,
    time::{Duration, Instant},
};

use anyhow::{Context, anyhow};
use emr_sim_document::text::{one_line, plain};
use emr_sim_report::text;
use emr_sim_scenarios::{
    explore::{Discovery, Exploration, Progress},
    format::Scenario,
};
use indicatif::{ProgressBar, ProgressStyle};

use super::exit_status;
use crate::{
    args::Selection,
    output::{self, BAD, GOOD, NOTICE, counted},
    overwrite,
    signals::Signals,
};

/// A file's name holds at most this many characters of its scenario's name.
const MAX_NAME_IN_FILE: usize = 100;
/// With no terminal for a bar, the count of seeds is printed this often.
const TIME_BETWEEN_LINES: Duration = Duration::from_secs(3);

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
    let mut scenarios = args.selection.load()?;
    args.selection.narrow(&mut scenarios)?;
    let signals = Signals::watch("interrupted; saving what has been found")?;
    let mut passed = 0;
    let mut failed = 0;
    for scenario in &scenarios {
        let started = Instant::now();
        let (discoveries, seeds_tried) = explore_with_progress(scenario, args, &signals)?;

        let verdict = if !discoveries.is_empty() {
            failed += 1;
            format!("{BAD}FAIL{BAD:#}")
        } else if signals.exit_code().is_some() {
            format!("{NOTICE}stop{NOTICE:#}")
        } else {
            passed += 1;
            format!("{GOOD}ok  {GOOD:#}")
        };
        output::print_line(format_args!(
            "{verdict}  {}  {seeds_tried} seeds in {}",
            one_line(scenario.name()),
            text::length(started.elapsed())
        ));
        for discovery in &discoveries {
            print_discovery(discovery);
            let file = save(discovery, scenario, &args.out)?;
            let replay = format!("  replay:    emr-sim run {} -v", file.display());
            output::print_line(output::indented(&plain(&replay)));
        }
        if let Some(code) = signals.exit_code() {
            return Ok(ExitCode::from(code));
        }
    }
    output::print_line(format_args!("{passed} passed, {failed} failed"));
    Ok(exit_status(failed == 0))
}

/// Returns what was found, and how many seeds were tried.
fn explore_with_progress(
    scenario: &Scenario,
    args: &Args,
    signals: &Signals,
) -> anyhow::Result<(Vec<Discovery>, u64)> {
    let mut options = args.selection.options()?;
    options.interrupt = signals.interrupt.clone();
    let first_seed = u64::from(args.seed);
    let total = u64::from(args.seeds);
    let exploration = Exploration {
        seeds: first_seed..first_seed + total,
        jobs: args.selection.jobs(),
        out: &args.out,
        options,
    };
    let display = ProgressDisplay::new(scenario, total)?;
    let result = exploration.explore(scenario, |progress| display.show(progress));
    let seeds_tried = display.bar.position();
    display.bar.finish_and_clear();
    let discoveries =
        result.map_err(|reason| anyhow!("{} cannot be explored, as {reason}", display.name))?;
    Ok((discoveries, seeds_tried))
}

/// Shows progress on standard error: as a bar on a terminal, and as lines anywhere else.
struct ProgressDisplay {
    name: String,
    total: u64,
    bar: ProgressBar,
    last_line: Cell<Instant>,
}

impl ProgressDisplay {
    fn new(scenario: &Scenario, total: u64) -> anyhow::Result<Self> {
        let name = one_line(scenario.name());
        let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len} seeds, {eta} left")?;
        let bar = ProgressBar::new(total)
            .with_style(style)
            .with_message(name.clone());
        bar.enable_steady_tick(Duration::from_millis(500));
        Ok(Self {
            name,
            total,
            bar,
            last_line: Cell::new(Instant::now()),
        })
    }

    fn show(&self, progress: Progress) {
        match progress {
            Progress::SeedTried => {
                self.bar.inc(1);
                if self.bar.is_hidden() && self.last_line.get().elapsed() >= TIME_BETWEEN_LINES {
                    self.print(format!("{} of {} seeds", self.bar.position(), self.total));
                }
            }
            Progress::Found { seed, explanation } => {
                let first_line = explanation.lines().next().unwrap_or_default();
                self.print(format!("seed {seed} found {}", one_line(first_line)));
            }
            Progress::Shrinking(kinds) => {
                self.print(format!("shrinking {} of failure", counted(kinds, "kind")));
            }
        }
    }

    fn print(&self, news: String) {
        self.last_line.set(Instant::now());
        let line = format!("{}: {news}", self.name);
        self.bar.suspend(|| output::print_to_stderr(line));
    }
}

/// Writes the scenario that replays a discovery, and returns its file. No file is ever replaced: if
/// one of that name holds anything else, the name gets a number.
fn save(discovery: &Discovery, scenario: &Scenario, folder: &Path) -> anyhow::Result<PathBuf> {
    let name: String = scenario.name().chars().take(MAX_NAME_IN_FILE).collect();
    let name = name.replace(|letter: char| !letter.is_alphanumeric(), "-");
    let mut file = folder.join(format!("{name}-{}.yaml", discovery.kind));
    let mut number = 1;
    fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    while !overwrite::write_unless_taken(&file, &discovery.yaml)
        .with_context(|| format!("cannot write {}", file.display()))?
    {
        number += 1;
        file = folder.join(format!("{name}-{}-{number}.yaml", discovery.kind));
    }
    Ok(file)
}

fn print_discovery(discovery: &Discovery) {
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
    ];
    output::print_line(output::indented(&plain(&lines.join("\n"))));
}
