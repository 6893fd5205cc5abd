use std::{fs, path::PathBuf, process::ExitCode, time::Instant};

use anyhow::{Context, anyhow};
use emr_sim_scenarios::internal::{Discovery, explore, text};
use indicatif::{ProgressBar, ProgressStyle};

use crate::{
    output::{self, BAD, GOOD},
    run::Selection,
    status,
};

#[derive(clap::Args)]
#[command(mut_arg("paths", |paths| paths.required(true).value_name("SCENARIO").help("Scenarios that run the reconciler or a program")))]
pub(crate) struct Args {
    #[command(flatten)]
    selection: Selection,
    /// How many seeds to try on each scenario
    #[arg(long, default_value_t = 100, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    seeds: u32,
    /// The first of them
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u32,
    /// Where to write the scenarios that replay what is found
    #[arg(long, default_value = "found", value_name = "DIR")]
    out: PathBuf,
}

fn save(discovery: &Discovery, scenario: &str, args: &Args) -> anyhow::Result<()> {
    let stem: String = scenario
        .chars()
        .take(100)
        .map(|it| if it.is_alphanumeric() { it } else { '-' })
        .collect();
    let file = args.out.join(format!("{stem}-{}.yaml", discovery.kind));
    fs::create_dir_all(&args.out)
        .and_then(|()| fs::write(&file, &discovery.yaml))
        .with_context(|| format!("cannot write {}", file.display()))?;
    let causes = if discovery.causes.is_empty() {
        "nothing; it happens by itself".to_owned()
    } else {
        discovery.causes.join("\n             ")
    };
    let (explanation, seeds, first) = (
        &discovery.explanation,
        discovery.seeds,
        discovery.first_seed,
    );
    let report = format!(
        "{explanation}\n  seeds:     {seeds}, first {first}\n  caused by: {causes}\n  replay:    emr-sim run {} -v",
        file.display()
    );
    output::say(output::indented(&text::plain(&report)));
    Ok(())
}

pub(crate) fn main(args: &Args) -> anyhow::Result<ExitCode> {
    let (scenarios, seeds) = (
        args.selection.scenarios()?,
        u64::from(args.seed)..u64::from(args.seed) + u64::from(args.seeds),
    );
    let mut failed = 0;
    for scenario in &scenarios {
        let (name, started) = (text::plain(scenario.name()), Instant::now());
        let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len} seeds, {eta} left")?;
        let progress = ProgressBar::new(args.seeds.into())
            .with_style(style)
            .with_message(name.clone());
        let tried = || {
            progress.inc(1);
            if progress.is_hidden()
                && args.seeds >= 1000
                && progress
                    .position()
                    .is_multiple_of(u64::from(args.seeds) / 10)
            {
                output::tell(format_args!(
                    "{name}: {} of {} seeds",
                    progress.position(),
                    args.seeds
                ));
            }
        };
        let found = explore(
            scenario,
            seeds.clone(),
            args.selection.jobs(),
            &args.out,
            tried,
        );
        progress.finish_and_clear();
        let found = found.map_err(|why| anyhow!("{name} cannot be explored, as {why}"))?;

        let (style, word) = if found.is_empty() {
            (GOOD, "ok  ")
        } else {
            (BAD, "FAIL")
        };
        output::say(format_args!(
            "{style}{word}{style:#}  {name}  {} seeds in {}",
            args.seeds,
            text::length(started.elapsed())
        ));
        found
            .iter()
            .try_for_each(|discovery| save(discovery, scenario.name(), args))?;
        failed += usize::from(!found.is_empty());
    }
    output::say(format_args!(
        "{} passed, {failed} failed",
        scenarios.len() - failed
    ));
    status(failed == 0)
}
