//! `emr-sim plan`: shows what would bring a cluster to its spec.

use std::{path::PathBuf, process::ExitCode};

use emr_sim_client::Spec;
use emr_sim_document::{Source, text::plain_json};

use super::{
    exit_status,
    reconciling::{Destination, report_failure},
};
use crate::output;

/// The exit status of `plan --check` when it cannot tell whether there is drift.
const COULD_NOT_LOOK: u8 = 3;

#[derive(clap::Args)]
pub(crate) struct Args {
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

pub(crate) async fn main(args: Args) -> anyhow::Result<ExitCode> {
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
