//! What `plan`, `apply`, `destroy` and `import` share: the reconciler, on the usual AWS settings.

use std::{
    io::{self, IsTerminal, Write},
    path::PathBuf,
    process::ExitCode,
    time::{Duration, Instant},
};

use anyhow::ensure;
use aws_config::SdkConfig;
use emr_sim_client::{Error, Plan, Reconciler, Spec};
use emr_sim_document::{Source, Span, text::one_line};
use emr_sim_report::text::length;
use indicatif::{ProgressBar, ProgressStyle};

use crate::{
    aws_settings,
    output::{self, DIM, GOOD},
};

#[derive(clap::Args)]
pub(crate) struct ChangeArgs {
    spec: PathBuf,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
    /// Do not wait for the steps of a cluster that is terminated
    #[arg(long)]
    cancel_steps: bool,
    /// Give up after this long. It is safe to run the command again
    #[arg(long, default_value = "90m", value_name = "TIME")]
    timeout: Span,
}

/// What `change` is to do with the spec's cluster.
#[derive(Clone, Copy)]
pub(super) enum Goal {
    Apply {
        may_replace: bool,
        needs_steps_to_complete: bool,
    },
    Destroy,
}

/// Shows the plan, asks whether to go ahead, and carries out that plan and no more.
pub(super) async fn change(args: ChangeArgs, goal: Goal) -> anyhow::Result<ExitCode> {
    let spec = Spec::parse(&Source::read(&args.spec)?)?;
    ensure!(
        args.yes || io::stdin().is_terminal(),
        "there is no terminal to ask on; pass --yes to go ahead without asking"
    );
    let destination = Destination::load().await?;
    destination.print();
    let reconciler = destination
        .reconciler()
        .cancel_steps(args.cancel_steps)
        .timeout(args.timeout.0);

    let plan = match goal {
        Goal::Apply { .. } => reconciler.plan(&spec).await,
        Goal::Destroy => reconciler.plan_destroy(&spec).await,
    };
    let plan = match plan {
        Ok(plan) => plan,
        Err(error) => return Ok(report_failure(&error)),
    };
    output::print_exactly(&plan);
    // Nothing is changed by a plan of which no record could be kept.
    output::check_written()?;
    if plan.check().is_err() {
        output::print_error("the plan has a problem, so nothing was changed");
        return Ok(ExitCode::FAILURE);
    }
    if matches!(
        goal,
        Goal::Apply {
            may_replace: false,
            ..
        }
    ) && plan.terminates_cluster()
    {
        output::print_error(
            "the plan terminates a cluster, which --no-replace forbids, so nothing was changed",
        );
        return Ok(ExitCode::FAILURE);
    }
    if !plan.is_empty() && !args.yes && !ask_for_approval() {
        output::print_line("Nothing was changed.");
        return Ok(ExitCode::FAILURE);
    }
    carry_out(reconciler, &spec, &plan, goal).await
}

async fn carry_out(
    reconciler: Reconciler,
    spec: &Spec,
    plan: &Plan,
    goal: Goal,
) -> anyhow::Result<ExitCode> {
    let started = Instant::now();
    let style = ProgressStyle::with_template("{spinner} {elapsed}")?;
    let spinner = ProgressBar::new_spinner().with_style(style);
    spinner.enable_steady_tick(Duration::from_millis(200));
    let paused_for_lines = spinner.clone();
    let reconciler = reconciler.on_progress(move |news| {
        let elapsed = length(started.elapsed());
        let line = format!("{DIM}{elapsed:>8}{DIM:#}  {}", one_line(news));
        paused_for_lines.suspend(|| output::print_to_stderr(line));
    });

    let result = match goal {
        Goal::Apply {
            needs_steps_to_complete,
            ..
        } => {
            let reconciler = reconciler.wait_for_steps(needs_steps_to_complete);
            reconciler.apply_approved(spec, plan).await
        }
        Goal::Destroy => reconciler.destroy_approved(spec, plan).await,
    };
    spinner.finish_and_clear();
    let outcome = match result {
        Ok(outcome) => outcome,
        Err(error) => return Ok(report_failure(&error)),
    };
    if let Some(id) = outcome.cluster_id {
        let state = match goal {
            Goal::Apply { .. } => "is as its spec says",
            Goal::Destroy => "has ended",
        };
        output::print_line(format_args!("{GOOD}Done.{GOOD:#} Cluster {id} {state}."));
    }
    Ok(ExitCode::SUCCESS)
}

/// Where the calls will go.
pub(super) struct Destination {
    config: SdkConfig,
    account: anyhow::Result<String>,
}

impl Destination {
    pub(super) async fn load() -> anyhow::Result<Self> {
        let config = aws_settings::load_checked().await?;
        let account = aws_settings::ask_for_account(&config).await;
        Ok(Self { config, account })
    }

    pub(super) fn reconciler(&self) -> Reconciler {
        let reconciler = Reconciler::new(&aws_sdk_emr::Client::new(&self.config));
        match &self.account {
            Ok(account) => reconciler.account(account),
            Err(_) => reconciler,
        }
    }

    /// Says where that is, so that nobody changes production while meaning somewhere else.
    pub(super) fn print(&self) {
        let endpoint = aws_settings::endpoint_of(&self.config, "EMR");
        let endpoint = endpoint.as_deref();
        let endpoint = endpoint.unwrap_or("Amazon EMR on AWS, where clusters cost money");
        output::print_line(format_args!("Endpoint: {endpoint}"));
        let account = match &self.account {
            Ok(account) => account.clone(),
            Err(error) => format!("not known (STS: {})", error.root_cause()),
        };
        output::print_line(format_args!("Account:  {}", one_line(&account)));
        if let Some(region) = self.config.region() {
            output::print_line(format_args!("Region:   {region}\n"));
        }
    }
}

fn ask_for_approval() -> bool {
    output::print_exactly("\nGo ahead? Only `yes` is taken as yes: ");
    if io::stdout().flush().is_err() {
        return false;
    }
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).is_ok() && answer.trim() == "yes"
}

/// Prints why the reconciler failed, and returns the exit status for that.
pub(super) fn report_failure(error: &Error) -> ExitCode {
    output::print_error(error);
    ExitCode::FAILURE
}
