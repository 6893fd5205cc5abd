//! `emr-sim health`: a container's health check, since the image has no curl.

use std::process::ExitCode;

use anyhow::anyhow;
use emr_sim_server::fetch_health;

use super::DEFAULT_PORT;
use crate::output;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[arg(long, env = "EMR_SIM_PORT", default_value_t = DEFAULT_PORT)]
    port: u16,
}

pub(crate) async fn main(Args { port }: Args) -> anyhow::Result<ExitCode> {
    match fetch_health(port).await.map_err(|error| anyhow!(error)) {
        Ok(body) => output::print_line(body),
        Err(error) => {
            let cause = error.root_cause();
            output::print_error(format_args!("no healthy server on port {port}: {cause}"));
            return Ok(ExitCode::FAILURE);
        }
    }
    Ok(ExitCode::SUCCESS)
}
