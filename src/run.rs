use std::{num::NonZero, path::PathBuf, process::ExitCode, str::FromStr, thread};

use anyhow::{Context, bail, ensure};
use aws_credential_types::provider::ProvideCredentials;
use emr_sim_document::{Span, unknown};
use emr_sim_scenarios::{
    Options, Outcome, Scenario, Verdict,
    internal::{Remote, in_order, load, text},
};
use tokio::signal::unix::{SignalKind, signal};

use crate::{
    block_on,
    output::{self, BAD, DIM, GOOD, NOTICE},
    reports, status,
};

/// Which scenarios, and on how many threads. `explore` takes the same.
#[derive(clap::Args)]
pub(crate) struct Selection {
    /// Files, or folders of them. With none, the built-in library
    #[arg(value_name = "PATH")]
    pub(crate) paths: Vec<PathBuf>,
    /// Only the scenario of this name or, if there is none, those whose name holds this text
    #[arg(long, value_name = "TEXT")]
    only: Option<String>,
    /// How many to run at once [default: the number of cores]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZero<u16>>,
}

impl Selection {
    pub(crate) fn scenarios(&self) -> anyhow::Result<Vec<Scenario>> {
        let mut scenarios = load(&self.paths)?;
        ensure!(
            !scenarios.is_empty(),
            "there is no .yaml, .yml or .json file in that folder"
        );
        if let Some(text) = &self.only {
            ensure!(
                scenarios.iter().any(|it| it.name().contains(text)),
                unknown("scenario", text, scenarios.iter().map(Scenario::name))
            );
            let exact = scenarios.iter().any(|it| it.name() == text);
            scenarios.retain(|it| {
                if exact {
                    it.name() == text
                } else {
                    it.name().contains(text)
                }
            });
        }
        Ok(scenarios)
    }

    pub(crate) fn jobs(&self) -> usize {
        self.jobs.map_or_else(
            || thread::available_parallelism().map_or(1, NonZero::get),
            |jobs| usize::from(jobs.get()).min(256),
        )
    }
}

#[derive(Clone, Copy)]
struct Shard {
    index: usize,
    of: usize,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let shard = text.split_once('/').and_then(|(index, of)| {
            Some(Self {
                index: index.parse().ok()?,
                of: of.parse().ok()?,
            })
        });
        shard
            .filter(|shard| (1..=shard.of).contains(&shard.index))
            .ok_or("a shard is I/N, with I from 1 to N")
    }
}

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
    #[arg(long, value_name = "URL", conflicts_with = "journal")]
    endpoint: Option<String>,
    /// Sign with your own AWS credentials, and not with fake ones. On AWS this costs money
    #[arg(long, requires = "endpoint")]
    real_credentials: bool,
    /// How long a `poll` or `wait` goes on [default: 5s, or 30m with real credentials]
    #[arg(long, requires = "endpoint", value_name = "TIME")]
    patience: Option<Span>,
    #[command(flatten)]
    reports: reports::Args,
}

fn remote(url: &str, args: &Args) -> anyhow::Result<Remote> {
    if !url.starts_with("http://") && !url.starts_with("https://") {
        bail!("an endpoint is a URL, such as http://127.0.0.1:4599");
    }
    let real = async {
        output::tell(format_args!(
            "{NOTICE}warning{NOTICE:#}: signing with your real credentials. On AWS these scenarios launch clusters that cost \
             money, and change account settings. Each cluster is terminated when its scenario ends."
        ));
        let provider = aws_config::load_defaults(aws_config::BehaviorVersion::latest())
            .await
            .credentials_provider();
        provider
            .context("no AWS credentials are set up")?
            .provide_credentials()
            .await
            .context("cannot load your AWS credentials")
    };
    let credentials = args.real_credentials.then(|| block_on(real)).transpose()?;
    let patience = args
        .patience
        .unwrap_or(Span::seconds(if args.real_credentials { 1800 } else { 5 }));
    let remote = Remote::new(url, credentials, patience.0);

    // The first Ctrl-C lets the scenarios end their clusters, and the second does not wait.
    let watched = remote.clone();
    thread::spawn(move || {
        block_on::<()>(async {
            let (mut interrupt, mut terminate) = (
                signal(SignalKind::interrupt())?,
                signal(SignalKind::terminate())?,
            );
            tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
            output::tell("interrupted; ending the clusters that were launched");
            watched.interrupt();
            interrupt.recv().await;
            std::process::exit(130)
        })
    });
    Ok(remote)
}

fn print(outcome: &Outcome, width: usize, args: &Args) {
    let (name, real) = (text::plain(&outcome.name), text::length(outcome.real));
    let times = if args.endpoint.is_some() {
        real
    } else {
        format!(
            "{:>7} simulated in {real:>7}",
            text::length(outcome.simulated)
        )
    };
    match &outcome.verdict {
        Verdict::Skipped(reason) => output::say(format_args!(
            "{NOTICE}skip{NOTICE:#}  {name:width$}  {DIM}{reason}{DIM:#}"
        )),
        Verdict::Passed => output::say(format_args!(
            "{GOOD}ok{GOOD:#}    {name:width$}  {DIM}{times}{DIM:#}"
        )),
        _ => output::say(format_args!(
            "{BAD}FAIL{BAD:#}  {name:width$}  {DIM}{times}{DIM:#}"
        )),
    }
    if args.verbose && outcome.journal.is_some() {
        output::say(text::story(outcome));
    }
    if let Verdict::Failed(explanation) = &outcome.verdict {
        output::say(output::indented(explanation) + "\n");
    }
}

pub(crate) fn main(args: &Args) -> anyhow::Result<ExitCode> {
    let Shard { index, of } = args.shard.unwrap_or(Shard { index: 1, of: 1 });
    let scenarios: Vec<Scenario> = args
        .selection
        .scenarios()?
        .into_iter()
        .skip(index - 1)
        .step_by(of)
        .collect();
    let width = scenarios
        .iter()
        .map(|it| it.name().chars().count())
        .max()
        .unwrap_or(0)
        .min(70);
    if args.list {
        for it in &scenarios {
            let about = text::plain(it.about().lines().next().unwrap_or_default());
            output::say(format!(
                "{:width$}  {DIM}{about}{DIM:#}",
                text::plain(it.name())
            ));
        }
        return status(true);
    }

    args.reports.prepare()?;
    let mut options = Options::default();
    (options.seed, options.keep_journal) = (args.seed, args.verbose || args.reports.any());
    options.remote = args
        .endpoint
        .as_deref()
        .map(|url| remote(url, args))
        .transpose()?;
    // Against another endpoint the scenarios share one account, where they could disturb each
    // other.
    let jobs = if args.endpoint.is_some() && args.selection.jobs.is_none() {
        1
    } else {
        args.selection.jobs()
    };
    let mut outcomes = Vec::new();
    in_order(
        scenarios.len(),
        jobs,
        |at| scenarios[at].run(&options),
        |outcome| {
            print(&outcome, width, args);
            outcomes.push(outcome);
        },
    );
    output::say(text::summary(&outcomes));
    args.reports.write(&outcomes)?;
    status(
        !outcomes
            .iter()
            .any(|outcome| matches!(outcome.verdict, Verdict::Failed(_))),
    )
}
