//! The flags that `serve` and `exec` share.

use std::{path::PathBuf, time::SystemTime};

use anyhow::ensure;
use emr_sim_document::Source;
use emr_sim_simulator::{Clock, Config, Time, World};

use crate::companion;

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Args {
    /// Decides every id and every chance
    #[arg(long, env = "EMR_SIM_SEED", default_value_t = 0, value_name = "N")]
    seed: u64,
    /// How time moves: auto, shared, manual, instant, or a factor such as 60x
    #[arg(
        long,
        env = "EMR_SIM_CLOCK",
        default_value = "auto",
        value_name = "MODE"
    )]
    clock: Clock,
    /// Start at this time, such as 2026-01-01T00:00:00Z, which makes a run repeatable unless
    /// the clock is shared
    #[arg(long, env = "EMR_SIM_START_TIME", value_name = "TIME")]
    start_time: Option<Time>,
    /// What the account is like, and what goes wrong
    #[arg(long, env = "EMR_SIM_WORLD", value_name = "FILE")]
    pub(crate) world: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) companion: companion::Args,
    /// Run command-runner.jar and script-runner.jar steps on this machine
    #[arg(long)]
    pub(crate) run_steps: bool,
}

impl Args {
    pub(crate) fn config(&self) -> anyhow::Result<Config> {
        let now = Time::default() + SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let mut config = Config::default();
        config.seed = self.seed;
        config.clock = self.clock;
        config.start = self.start_time.unwrap_or(now);
        config.follow_wall_clock = self.start_time.is_none();
        if let Some(file) = &self.world {
            config.world = World::parse(&Source::read(file)?)?;
        }
        let lacks_companion = config.world.needs_companion() && self.companion.source.is_none();
        ensure!(!lacks_companion, World::NEEDS_COMPANION);
        Ok(config)
    }
}
