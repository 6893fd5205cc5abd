//! The flags for what a client is given, which `exec`, `explore` and `env` share.

use std::path::Path;

use emr_sim_server::setup::{SetupOptions, check_profile_name};
use emr_sim_simulator::{AccountId, DEFAULT_REGION};

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct ClientSettings {
    /// The region that programs are given
    #[arg(long, default_value = DEFAULT_REGION)]
    pub(crate) region: String,
    /// Give programs a profile of this name, beside those in your own AWS files. It can be given
    /// more than once
    #[arg(long = "profile", value_name = "NAME", value_parser = check_profile_name)]
    pub(crate) profiles: Vec<String>,
}

impl ClientSettings {
    /// `executable` is this binary.
    pub(crate) fn setup_options<'a>(&'a self, executable: Option<&'a Path>) -> SetupOptions<'a> {
        SetupOptions {
            account: AccountId::default(),
            region: &self.region,
            profiles: Some(&self.profiles),
            executable,
        }
    }
}
