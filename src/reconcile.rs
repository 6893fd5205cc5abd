//! `plan`, `apply`, `destroy` and `import`, on the usual AWS settings.

use std::{
    io::{self, IsTerminal},
    path::PathBuf,
    process::ExitCode,
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use aws_config::{BehaviorVersion, timeout::TimeoutConfig};
use aws_credential_types::provider::ProvideCredentials;
use aws_types::service_config::ServiceConfigKey;
use emr_sim_client::{Error, Reconciler, Spec};
use emr_sim_document::{Source, Span};
use emr_sim_scenarios::internal::text::{length, plain};
use indicatif::{ProgressBar, ProgressStyle};

use crate::{
    output::{self, DIM, GOOD},
    status,
};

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
pub(crate) struct ImportArgs {
    cluster_id: String,
}

/// The reconciler, and where it points, in words.
async fn connect() -> anyhow::Result<(Reconciler, String)> {
    let timeouts = TimeoutConfig::builder()
        .connect_timeout(Duration::from_secs(5))
        .operation_attempt_timeout(Duration::from_secs(60));
    let config = aws_config::defaults(BehaviorVersion::latest())
        .timeout_config(timeouts.build())
        .load()
        .await;
    let region = config
        .region()
        .context("no region is set; set AWS_REGION, or use a profile that has one")?;
    let missing = "no AWS credentials were found; for the simulator, set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY to anything";
    config
        .credentials_provider()
        .context(missing)?
        .provide_credentials()
        .await
        .ok()
        .context(missing)?;

    let key = ServiceConfigKey::builder()
        .service_id("EMR")
        .env("AWS_ENDPOINT_URL")
        .profile("endpoint_url")
        .build()?;
    let endpoint = config
        .service_config()
        .and_then(|it| it.load_config(key))
        .or(config.endpoint_url().map(str::to_owned));
    let place = format!(
        "Endpoint: {}\nRegion:   {region}",
        endpoint
            .as_deref()
            .unwrap_or("Amazon EMR on AWS, where clusters cost money")
    );
    Ok((Reconciler::new(&aws_sdk_emr::Client::new(&config)), place))
}

fn finish(result: Result<bool, Error>) -> anyhow::Result<ExitCode> {
    status(
        result
            .inspect_err(|error| output::error(error))
            .unwrap_or(false),
    )
}

pub(crate) async fn plan(args: PlanArgs) -> anyhow::Result<ExitCode> {
    let spec = Spec::parse(&Source::read(&args.spec)?)?;
    finish(connect().await?.0.plan(&spec).await.map(|plan| {
        output::emit(if args.json {
            format!("{:#}\n", serde_json::json!(plan))
        } else {
            plan.to_string()
        });
        plan.is_empty() || !args.check
    }))
}

pub(crate) async fn import(args: ImportArgs) -> anyhow::Result<ExitCode> {
    finish(
        connect()
            .await?
            .0
            .import(&args.cluster_id)
            .await
            .map(|spec| {
                output::emit(spec.to_yaml());
                true
            }),
    )
}

fn agreed() -> bool {
    output::emit("\nGo ahead? Only `yes` is taken as yes: ");
    let mut answer = String::new();
    io::Write::flush(&mut io::stdout())
        .and_then(|()| io::stdin().read_line(&mut answer))
        .is_ok()
        && answer.trim() == "yes"
}

pub(crate) async fn change(args: ChangeArgs, destroy: bool) -> anyhow::Result<ExitCode> {
    let spec = Spec::parse(&Source::read(&args.spec)?)?;
    ensure!(
        args.yes || io::stdin().is_terminal(),
        "there is no terminal to ask on; pass --yes to go ahead without asking"
    );
    let (reconciler, place) = connect().await?;
    let reconciler = reconciler.timeout(args.timeout.0);
    output::say(format_args!("{place}\n"));

    let plan = match if destroy {
        reconciler.plan_destroy(&spec).await
    } else {
        reconciler.plan(&spec).await
    } {
        Ok(plan) => plan,
        Err(error) => return finish(Err(error)),
    };
    output::emit(&plan);
    if !plan.is_empty() && !args.yes && !agreed() {
        output::say("Nothing was changed.");
        return status(false);
    }

    let (started, spinner) = (
        Instant::now(),
        ProgressBar::new_spinner().with_style(ProgressStyle::with_template("{spinner} {elapsed}")?),
    );
    spinner.enable_steady_tick(Duration::from_millis(200));
    let lines = spinner.clone();
    let reconciler = reconciler.on_progress(move |news| {
        lines.suspend(|| {
            output::tell(format_args!(
                "{DIM}{:>8}{DIM:#}  {}",
                length(started.elapsed()),
                plain(news)
            ))
        });
    });
    let result = if destroy {
        reconciler.destroy(&spec).await
    } else {
        reconciler.apply(&spec).await
    };
    spinner.finish_and_clear();
    finish(result.map(|outcome| {
        if let Some(id) = outcome.cluster_id {
            output::say(format_args!(
                "{GOOD}Done.{GOOD:#} Cluster {id} {}.",
                if destroy {
                    "has ended"
                } else {
                    "is as its spec says"
                }
            ));
        }
        true
    }))
}
