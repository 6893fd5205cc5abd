//! `emr-sim plan`, `apply`, `destroy` and `import`: the reconciler, on the usual AWS settings.

use std::{
    io::{self, IsTerminal, Write},
    path::PathBuf,
    process::ExitCode,
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use aws_config::{BehaviorVersion, SdkConfig, timeout::TimeoutConfig};
use aws_credential_types::provider::ProvideCredentials;
use aws_types::service_config::ServiceConfigKey;
use emr_sim_client::{Error, Plan, Reconciler, Spec};
use emr_sim_document::{
    Source, Span,
    text::{one_line, plain_json},
};
use emr_sim_scenarios::internal::text::length;
use indicatif::{ProgressBar, ProgressStyle};

use crate::{
    exit_status,
    output::{self, DIM, GOOD},
};

const NO_CREDENTIALS: &str = "no AWS credentials were found; for the simulator, set \
                              AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY to anything";

#[derive(clap::Args)]
pub(crate) struct PlanArgs {
    spec: PathBuf,
    /// Exit with 1 if there are changes
    #[arg(long)]
    check: bool,
    /// Print the plan as JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub(crate) struct ChangeArgs {
    spec: PathBuf,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
    /// Give up after this long. Running the command again carries on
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
    /// Wait for the spec's steps too, and exit with 1 if one does not complete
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
        waits_for_steps: bool,
    },
    Destroy,
}

pub(crate) async fn plan(args: PlanArgs) -> anyhow::Result<ExitCode> {
    let spec = Spec::parse(&Source::read(&args.spec)?)?;
    let config = load_aws_config().await?;
    let plan = match reconciler(&config).plan(&spec).await {
        Ok(plan) => plan,
        Err(error) => return Ok(report_failure(&error)),
    };
    if args.json {
        output::print_exactly(plain_json(&format!("{:#}\n", serde_json::json!(plan))));
    } else {
        output::print_exactly(&plan);
    }
    let has_unwanted_changes = args.check && !plan.is_empty();
    Ok(exit_status(plan.check().is_ok() && !has_unwanted_changes))
}

pub(crate) async fn import(args: ImportArgs) -> anyhow::Result<ExitCode> {
    let config = load_aws_config().await?;
    let import = match reconciler(&config)
        .import_with_notes(&args.cluster_id)
        .await
    {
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
        waits_for_steps: args.wait_for_steps,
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
    let config = load_aws_config().await?;
    print_destination(&config)?;
    let reconciler = reconciler(&config).timeout(args.timeout.0);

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
            waits_for_steps, ..
        } => {
            let reconciler = reconciler.wait_for_steps(waits_for_steps);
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

/// Loads the user's AWS settings, and checks that they have a region and credentials.
async fn load_aws_config() -> anyhow::Result<SdkConfig> {
    let timeouts = TimeoutConfig::builder()
        .connect_timeout(Duration::from_secs(5))
        .operation_attempt_timeout(Duration::from_secs(60));
    let config = aws_config::defaults(BehaviorVersion::latest())
        .timeout_config(timeouts.build())
        .load()
        .await;
    ensure!(
        config.region().is_some(),
        "no region is set; set AWS_REGION, or use a profile that has one"
    );
    let provider = config.credentials_provider().context(NO_CREDENTIALS)?;
    ensure!(provider.provide_credentials().await.is_ok(), NO_CREDENTIALS);
    Ok(config)
}

fn reconciler(config: &SdkConfig) -> Reconciler {
    Reconciler::new(&aws_sdk_emr::Client::new(config))
}

/// Says where the calls will go, so that nobody changes AWS while meaning the simulator.
fn print_destination(config: &SdkConfig) -> anyhow::Result<()> {
    let key = ServiceConfigKey::builder()
        .service_id("EMR")
        .env("AWS_ENDPOINT_URL")
        .profile("endpoint_url")
        .build()?;
    let services = config.service_config();
    let endpoint_for_emr = services.and_then(|services| services.load_config(key));
    let endpoint = endpoint_for_emr.as_deref().or(config.endpoint_url());
    let endpoint = endpoint.unwrap_or("Amazon EMR on AWS, where clusters cost money");
    output::print_line(format_args!("Endpoint: {endpoint}"));
    if let Some(region) = config.region() {
        output::print_line(format_args!("Region:   {region}\n"));
    }
    Ok(())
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
