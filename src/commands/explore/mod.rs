//! `emr-sim explore`: tries a client under one trouble after another, and saves what breaks it.

mod listener;

use std::{
    env,
    path::PathBuf,
    process::ExitCode,
    time::{Duration, Instant},
};

use anyhow::anyhow;
use emr_sim_document::{Source, text::one_line};
use emr_sim_report::{checks::check_id, text};
use emr_sim_scenarios::{
    Time, World,
    explore::{Also, Exploration, Explored, ExploredCommand},
    format::Scenario,
    run::Shard,
};

use self::listener::Terminal;
use super::exit_status;
use crate::{
    args::{ClientSettings, Reports, Selection},
    output::{self, BAD, DIM, GOOD, NOTICE, counted},
    signals::Signals,
};

const COMMON_HEADING: &str =
    "Most clients have these too, since the defaults of an SDK or a language cause them:";

#[derive(clap::Args)]
#[command(
    mut_arg("paths", |paths| {
        let help = "Scenarios that run the reconciler or a program";
        let paths = paths.required_unless_present("command").value_name("SCENARIO").help(help);
        paths.conflicts_with_all(["command", "world", "region", "profiles", "run_steps"])
    }),
    // Changing an argument moves it to the end, and this one must come after the paths.
    mut_arg("command", |command| command.last(true)),
    mut_arg("jobs", |jobs| jobs.help("How many trials to run at once [default: the number of cores]")),
)]
pub(crate) struct Args {
    #[command(flatten)]
    selection: Selection,
    /// The program, and its arguments
    #[arg(value_name = "PROGRAM")]
    command: Vec<String>,
    /// Also try these: `kill` kills the client and starts it again, and `overlap` runs two at once
    #[arg(long, value_name = "kill,overlap", value_delimiter = ',')]
    also: Vec<Also>,
    /// Stop at the first finding
    #[arg(long)]
    fail_fast: bool,
    /// How many random mixes of trouble to try after the sweep
    #[arg(long, default_value_t = 20, value_name = "N")]
    seeds: u32,
    /// Decides every id, and is the seed of the first mix
    #[arg(long, env = "EMR_SIM_SEED", value_name = "N")]
    seed: Option<u64>,
    /// Run every Nth trial, starting with the Ith
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Where to write the scenarios that replay what is found
    #[arg(long, default_value = "found", value_name = "DIR")]
    out: PathBuf,
    /// Turn a finding off. It can be given more than once
    #[arg(long, value_name = "FINDING", value_parser = check_id, value_delimiter = ',')]
    allow: Vec<&'static str>,
    /// Start each run at this time [default: 2026-01-01T00:00:00Z]
    #[arg(long, env = "EMR_SIM_START_TIME", value_name = "TIME")]
    start_time: Option<Time>,
    /// What the account is like [env: EMR_SIM_WORLD]
    #[arg(long, value_name = "FILE")]
    world: Option<PathBuf>,
    #[command(flatten)]
    client: ClientSettings,
    /// Run command-runner.jar and script-runner.jar steps on this machine
    #[arg(long)]
    run_steps: bool,
    #[command(flatten)]
    reports: Reports,
}

impl Args {
    /// A scenario has a world of its own, so the variable is only for a program.
    fn world_file(&self) -> Option<PathBuf> {
        let from_variable = env::var_os("EMR_SIM_WORLD").filter(|name| !name.is_empty());
        self.world.clone().or(from_variable.map(PathBuf::from))
    }

    fn load(&self) -> anyhow::Result<Vec<Scenario>> {
        if self.command.is_empty() {
            return self.selection.load();
        }
        let command = ExploredCommand {
            words: self.command.clone(),
            world: match self.world_file() {
                Some(file) => World::parse(&Source::read(&file)?)?,
                None => World::default(),
            },
            region: self.client.region.clone(),
            profiles: self.client.profiles.clone(),
            runs_steps: self.run_steps,
        };
        Ok(vec![command.scenario().map_err(anyhow::Error::msg)?])
    }

    fn exploration(&self, signals: &Signals) -> anyhow::Result<Exploration<'_>> {
        let mut options = self.selection.options()?;
        options.seed = self.seed;
        options.interrupt = signals.interrupt.clone();
        options.keep_recording = self.reports.needs_recordings();
        let first_seed = self.seed.unwrap_or_default();
        Ok(Exploration {
            seeds: first_seed..first_seed.saturating_add(self.seeds.into()),
            also: &self.also,
            shard: self.shard.unwrap_or(Shard::WHOLE),
            fails_fast: self.fail_fast,
            keeps_outcomes: self.reports.any(),
            jobs: self.selection.jobs(),
            out: &self.out,
            options,
        })
    }
}

pub(crate) fn main(args: &Args) -> anyhow::Result<ExitCode> {
    let mut scenarios = args.load()?;
    let inputs = scenarios.iter().flat_map(Scenario::possible_inputs);
    let inputs = Vec::from_iter(inputs.chain(args.world_file()));
    args.selection.narrow(&mut scenarios)?;
    let signals = Signals::watch("interrupted; what has been found is saved")?;
    let exploration = args.exploration(&signals)?;
    args.reports.prepare(&inputs)?;

    let mut all = Vec::new();
    for scenario in &mut scenarios {
        scenario.allow(&args.allow);
        if let Some(time) = args.start_time {
            scenario.start_at(time);
        }
        let started = Instant::now();
        let mut terminal = Terminal::new(scenario.name(), &exploration)?;
        let result = exploration.explore(scenario, &mut terminal);
        drop(terminal);
        let name = one_line(scenario.name());
        let explored =
            result.map_err(|reason| anyhow!("{name} cannot be explored, as {reason}"))?;

        let was_stopped = signals.exit_code().is_some();
        print_explored(&name, &explored, started.elapsed(), was_stopped);
        let has_enough = args.fail_fast && !explored.has_passed();
        all.push(explored);
        if was_stopped || has_enough {
            break;
        }
    }
    print_totals(&all);
    let have_all_passed = all.iter().all(Explored::has_passed);
    let outcomes = Vec::from_iter(all.into_iter().flat_map(|explored| explored.outcomes));
    args.reports.write(&outcomes)?;
    Ok(signals
        .exit_code()
        .map_or(exit_status(have_all_passed), ExitCode::from))
}

fn print_explored(name: &str, explored: &Explored, time: Duration, was_stopped: bool) {
    let verdict = if !explored.has_passed() {
        format!("{BAD}FAIL{BAD:#}")
    } else if was_stopped {
        format!("{NOTICE}stop{NOTICE:#}")
    } else {
        format!("{GOOD}ok{GOOD:#}  ")
    };
    let trials = counted(explored.trials as usize, "trial");
    output::print_line(format_args!(
        "{verdict}  {name}  {DIM}{trials} in {}{DIM:#}",
        text::length(time)
    ));
    if let Some(failure) = &explored.failure {
        output::print_line(format_args!("\n{}", output::indented(failure)));
    }
    let first_common = explored
        .discoveries
        .iter()
        .position(|(discovery, _)| discovery.is_common);
    for (index, (discovery, command)) in explored.discoveries.iter().enumerate() {
        if Some(index) == first_common {
            output::print_line(format_args!("\n{COMMON_HEADING}"));
        }
        let mut text = discovery.story.clone();
        if discovery.trials > 1 {
            text += &format!("\n  seen in: {} trials with such trouble", discovery.trials);
        }
        text += &format!("\n  replay:  {command}");
        output::print_line(format_args!("\n{}", output::indented(&text)));
    }
    if !explored.has_passed() {
        output::print_line("");
    }
}

fn print_totals(all: &[Explored]) {
    let sum = |count: fn(&Explored) -> usize| all.iter().map(count).sum::<usize>();
    let passed = sum(|explored| explored.has_passed().into());
    output::print_line(format_args!(
        "{passed} passed, {} failed, {}; tried {} of {}",
        all.len() - passed,
        counted(sum(|explored| explored.discoveries.len()), "finding"),
        sum(|explored| explored.points_tried),
        counted(sum(|explored| explored.points), "point"),
    ));
}
