//! `emr-sim plan`, `apply`, `destroy` and `import`: the reconciler, on the usual AWS settings.

use std::{
    io::{self, IsTerminal, Write},
    path::PathBuf,
    process::ExitCode,
    time::{Duration, Instant},
};

use anyhow::ensure;
use aws_config::SdkConfig;
use emr_sim_client::{Error, Plan, Reconciler, Spec};
use emr_sim_document::{
    Source, Span,
    text::{one_line, plain_json},
};
use emr_sim_scenarios::internal::text::length;
use indicatif::{ProgressBar, ProgressStyle};

use crate::{
    aws_settings, exit_status,
    output::{self, DIM, GOOD},
};

/// The exit status of `plan --check` when it cannot tell whether there is drift.
const COULD_NOT_LOOK: u8 = 3;

#[derive(clap::Args)]
pub(crate) struct PlanArgs {
    spec: PathBuf,
    /// Exit with 1 if there are changes, and with 3 if it could not look
    #[arg(long)]
    check: bool,
    /// Print the plan as JSON
    #[arg(long)]
    json: bool,
    /// Show what `apply --cancel-steps` would do
    #[arg(long)]
    cancel_steps: bool,
}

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

#[derive(clap::Args)]
pub(crate) struct ApplyArgs {
    #[command(flatten)]
    change: ChangeArgs,
    /// Change nothing, and exit with 1, if the cluster would have to be replaced
    #[arg(long)]
    no_replace: bool,
    /// Wait for the spec's steps too. If one does not complete, keep any old cluster and exit with 1
    #[arg(long)]
    wait_for_steps: bool,
}

#[derive(clap::Args)]
pub(crate) struct ImportArgs {
    cluster_id: String,
}

/// What `change` is to do with the spec's cluster.
#[derive(Clone, Copy)]
enum Goal {
    Apply {
        may_replace: bool,
        needs_steps_to_complete: bool,
    },
    Destroy,
}

pub(crate) async fn plan(args: PlanArgs) -> anyhow::Result<ExitCode> {
    let spec = Spec::parse(&Source::read(&args.spec)?)?;
    let destination = Destination::load().await?;
    if !args.json {
        destination.print();
    }
    let reconciler = destination.reconciler().cancel_steps(args.cancel_steps);
    let plan = match reconciler.plan(&spec).await {
        Ok(plan) => plan,
        Err(error) if args.check && error.could_not_look() => {
            output::print_error(error);
            return Ok(ExitCode::from(COULD_NOT_LOOK));
        }
        Err(error) => return Ok(report_failure(&error)),
    };
    if args.json {
        output::print_exactly(plain_json(&format!("{:#}\n", serde_json::json!(plan))));
    } else {
        output::print_exactly(&plan);
    }
    if args.check && plan.could_not_look() {
        return Ok(ExitCode::from(COULD_NOT_LOOK));
    }
    let has_unwanted_changes = args.check && !plan.is_empty();
    Ok(exit_status(plan.check().is_ok() && !has_unwanted_changes))
}

pub(crate) async fn import(args: ImportArgs) -> anyhow::Result<ExitCode> {
    let config = aws_settings::load_checked().await?;
    let reconciler = Reconciler::new(&aws_sdk_emr::Client::new(&config));
    let import = match reconciler.import_with_notes(&args.cluster_id).await {
        Ok(import) => import,
        Err(error) => return Ok(report_failure(&error)),
    };
    for note in &import.notes {
        output::print_to_stderr(format_args!("note: {}", one_line(note)));
    }
    output::print_exactly(import.spec.to_yaml());
    Ok(ExitCode::SUCCESS)
}

pub(crate) async fn apply(args: ApplyArgs) -> anyhow::Result<ExitCode> {
    let goal = Goal::Apply {
        may_replace: !args.no_replace,
        needs_steps_to_complete: args.wait_for_steps,
    };
    change(args.change, goal).await
}

pub(crate) async fn destroy(args: ChangeArgs) -> anyhow::Result<ExitCode> {
    change(args, Goal::Destroy).await
}

/// Shows the plan, asks whether to go ahead, and carries out that plan and no more.
async fn change(args: ChangeArgs, goal: Goal) -> anyhow::Result<ExitCode> {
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
struct Destination {
    config: SdkConfig,
    account: anyhow::Result<String>,
}

impl Destination {
    async fn load() -> anyhow::Result<Self> {
        let config = aws_settings::load_checked().await?;
        let account = aws_settings::ask_for_account(&config).await;
        Ok(Self { config, account })
    }

    fn reconciler(&self) -> Reconciler {
        let reconciler = Reconciler::new(&aws_sdk_emr::Client::new(&self.config));
        match &self.account {
            Ok(account) => reconciler.account(account),
            Err(_) => reconciler,
        }
    }

    /// Says where that is, so that nobody changes production while meaning somewhere else.
    fn print(&self) {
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
fn report_failure(error: &Error) -> ExitCode {
    output::print_error(error);
    ExitCode::FAILURE
}
