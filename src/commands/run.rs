//! `emr-sim run`: runs scenarios against the simulator, or against another endpoint.

use std::{ops::ControlFlow, path::PathBuf, process::ExitCode};

use anyhow::{Context, ensure};
use aws_credential_types::{Credentials, provider::ProvideCredentials};
use emr_sim_document::{
    Span,
    text::{one_line, plain},
};
use emr_sim_report::{Outcome, Verdict, text};
use emr_sim_scenarios::{
    format::Scenario,
    run::{Remote, Shard, in_order},
};

use super::exit_status;
use crate::{
    args::{Reports, Selection},
    aws_settings, block_on,
    output::{self, BAD, DIM, GOOD, NOTICE},
    signals::Signals,
};

/// A longer name does not widen the column of names.
const MAX_NAME_WIDTH: usize = 70;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Goes before a scenario's own seed
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Tell the story call by call
    #[arg(long, short)]
    verbose: bool,
    /// List the scenarios, and run none
    #[arg(long)]
    list: bool,
    /// Run every Nth scenario, starting with the Ith
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Run against another EMR. `{region}` in it stands for each scenario's region
    #[arg(long, value_name = "URL", conflicts_with_all = ["journal", "clock"])]
    endpoint: Option<String>,
    /// Sign with your own AWS credentials, and not with fake ones. On AWS this costs money
    #[arg(long, requires = "endpoint")]
    real_credentials: bool,
    /// How long a `poll` or `wait` goes on [default: 5s, or 30m with real credentials]
    #[arg(long, requires = "endpoint", value_name = "TIME")]
    patience: Option<Span>,
    #[command(flatten)]
    reports: Reports,
}

pub(crate) fn main(args: &Args) -> anyhow::Result<ExitCode> {
    let mut scenarios = args.selection.load()?;
    let inputs: Vec<PathBuf> = scenarios
        .iter()
        .flat_map(Scenario::possible_inputs)
        .collect();
    args.selection.narrow(&mut scenarios)?;
    if let Some(shard) = args.shard {
        scenarios = shard.of(scenarios.into_iter()).collect();
    }
    let name_width = name_width(&scenarios);
    if args.list {
        print_list(&scenarios, name_width);
        return Ok(ExitCode::SUCCESS);
    }

    let mut options = args.selection.options()?;
    options.seed = args.seed;
    options.keep_recording = args.verbose || args.reports.any();
    let mut jobs = args.selection.jobs();
    if let Some(url) = &args.endpoint {
        options.remote = Some(remote(url, args)?);
        // The scenarios share one account there, in which they could disturb each other.
        jobs = args.selection.requested_jobs().unwrap_or(1);
    }

    let signals = Signals::watch(match args.endpoint {
        Some(_) => "interrupted; ending the clusters that were launched",
        None => "interrupted",
    })?;
    options.interrupt = signals.interrupt.clone();
    args.reports.prepare(&inputs)?;

    let mut outcomes = Vec::new();
    let run_scenario = |index: usize| scenarios[index].run(&options);
    in_order(scenarios.len(), jobs, run_scenario, |outcome| {
        // After a signal the rest fail at their first step, which only the reports need to say.
        if signals.exit_code().is_none() {
            print_outcome(&outcome, name_width, args);
        }
        outcomes.push(outcome);
        ControlFlow::Continue(())
    });
    output::print_line(text::Counts::of(&outcomes));
    args.reports.write(&outcomes)?;
    if let Some(code) = signals.exit_code() {
        return Ok(ExitCode::from(code));
    }
    let has_failed = |outcome: &Outcome| matches!(outcome.verdict, Verdict::Failed(_));
    // One shard may well get only scenarios that are skipped.
    let is_skipped = |outcome: &Outcome| matches!(outcome.verdict, Verdict::Skipped(_));
    if args.shard.is_none() && outcomes.iter().all(is_skipped) {
        output::print_error("no scenario ran, so nothing was tested");
        return Ok(ExitCode::FAILURE);
    }
    Ok(exit_status(!outcomes.iter().any(has_failed)))
}

fn name_width(scenarios: &[Scenario]) -> usize {
    let names = scenarios.iter().map(Scenario::name);
    let longest = names.map(|name| name.chars().count()).max();
    longest.unwrap_or(0).min(MAX_NAME_WIDTH)
}

fn print_list(scenarios: &[Scenario], name_width: usize) {
    for scenario in scenarios {
        let name = one_line(scenario.name());
        let about = one_line(scenario.about().lines().next().unwrap_or_default());
        output::print_line(format_args!("{name:name_width$}  {DIM}{about}{DIM:#}"));
    }
}

fn print_outcome(outcome: &Outcome, name_width: usize, args: &Args) {
    let name = one_line(&outcome.name);
    let real = text::length(outcome.real);
    let simulated = text::length(outcome.simulated);
    let label = match outcome.verdict {
        Verdict::Skipped(_) => format!("{NOTICE}skip{NOTICE:#}"),
        Verdict::Passed => format!("{GOOD}ok{GOOD:#}  "),
        _ => format!("{BAD}FAIL{BAD:#}"),
    };
    let detail = match &outcome.verdict {
        Verdict::Skipped(reason) => reason.clone(),
        _ if args.endpoint.is_some() => real,
        _ => format!("{simulated:>7} simulated in {real:>7}"),
    };
    output::print_line(format_args!(
        "{label}  {name:name_width$}  {DIM}{detail}{DIM:#}"
    ));

    if args.verbose && outcome.recording.is_some() {
        output::print_line(text::story(outcome));
    }
    if let Verdict::Failed(explanation) = &outcome.verdict {
        output::print_line(output::indented(&plain(explanation)) + "\n");
    }
}

/// Prepares the run against `--endpoint`.
fn remote(url: &str, args: &Args) -> anyhow::Result<Remote> {
    ensure!(
        url.starts_with("http://") || url.starts_with("https://"),
        "an endpoint is a URL, such as http://127.0.0.1:4599"
    );
    let mut credentials = None;
    let mut default_patience = Span::seconds(5);
    if args.real_credentials {
        credentials = Some(block_on(load_real_credentials())?);
        default_patience = Span::seconds(30 * 60);
    }
    let patience = args.patience.unwrap_or(default_patience);
    let tls = aws_settings::tls_from_environment()?;
    Ok(Remote::new(url, credentials, patience.0, tls))
}

async fn load_real_credentials() -> anyhow::Result<Credentials> {
    output::print_to_stderr(format_args!(
        "{NOTICE}warning{NOTICE:#}: signing with your real credentials. On AWS these scenarios \
         launch clusters that cost money, and change account settings. Each cluster is terminated \
         when its scenario ends."
    ));
    let config = aws_settings::load().await?;
    let provider = config
        .credentials_provider()
        .context("no AWS credentials are set up")?;
    let credentials = provider.provide_credentials().await;
    credentials.context("cannot load your AWS credentials")
}
