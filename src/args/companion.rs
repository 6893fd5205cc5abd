//! The flag `--companion`, which `serve`, `exec`, `run` and `explore` share.

use emr_sim_server::companion::CompanionSource;

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct CompanionFlag {
    /// Serve S3 and the other services too: `moto` starts moto_server, and a URL names any emulator
    #[arg(long = "companion", env = "EMR_SIM_COMPANION", value_name = "moto|URL")]
    pub(crate) source: Option<CompanionSource>,
}
