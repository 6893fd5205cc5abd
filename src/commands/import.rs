//! `emr-sim import`: prints a spec for a cluster that exists.

use std::process::ExitCode;

use emr_sim_client::Reconciler;
use emr_sim_document::text::one_line;

use super::reconciling::report_failure;
use crate::{aws_settings, output};

#[derive(clap::Args)]
pub(crate) struct Args {
    cluster_id: String,
}

pub(crate) async fn main(args: Args) -> anyhow::Result<ExitCode> {
    let config = aws_settings::load_checked().await?;
    let reconciler = Reconciler::new(&aws_sdk_emr::Client::new(&config));
    let import = match reconciler.import(&args.cluster_id).await {
        Ok(import) => import,
        Err(error) => return Ok(report_failure(&error)),
    };
    for note in &import.notes {
        output::print_to_stderr(format_args!("note: {}", one_line(note)));
    }
    output::print_exactly(import.spec.to_yaml());
    Ok(ExitCode::SUCCESS)
}
