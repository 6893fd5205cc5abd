//! The flag `--companion`, which `serve`, `exec`, `run` and `explore` share.

use emr_sim_scenarios::internal::{CompanionLease, CompanionSource};

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Args {
    /// Serve S3 and the other services too: `moto` starts moto_server, and a URL names any emulator
    #[arg(long = "companion", env = "EMR_SIM_COMPANION", value_name = "moto|URL")]
    pub(crate) source: Option<CompanionSource>,
}

impl Args {
    /// Starts or finds the companion, if one was asked for.
    pub(crate) fn lease(&self) -> anyhow::Result<Option<CompanionLease>> {
        let lease = self.source.as_ref().map(CompanionSource::lease);
        lease.transpose().map_err(anyhow::Error::msg)
    }
}
