//! The flags that `serve` and `exec` share.

use std::{path::PathBuf, sync::Arc, time::SystemTime};

use emr_sim_document::Source;
use emr_sim_server::{Driver, SessionOptions};
use emr_sim_simulator::{Clock, Config, Time, World};

use super::companion::CompanionFlag;

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Simulation {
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
    /// Start at this time, such as 2026-01-01T00:00:00Z, which makes a run repeatable under
    /// auto, manual and instant
    #[arg(long, env = "EMR_SIM_START_TIME", value_name = "TIME")]
    start_time: Option<Time>,
    /// What the account is like, and what goes wrong
    #[arg(long, env = "EMR_SIM_WORLD", value_name = "FILE")]
    pub(crate) world: Option<PathBuf>,
    #[command(flatten)]
    companion: CompanionFlag,
    /// Run command-runner.jar and script-runner.jar steps on this machine
    #[arg(long)]
    run_steps: bool,
}

impl Simulation {
    /// Starts a simulator and its companion. `rest` has the settings that no flag here gives.
    pub(crate) async fn driver(
        &self,
        rest: Config,
        allowed: &[&str],
    ) -> anyhow::Result<Arc<Driver>> {
        let now = Time::default() + SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let mut config = Config {
            seed: self.seed,
            clock: self.clock,
            start: self.start_time.unwrap_or(now),
            follow_wall_clock: self.start_time.is_none(),
            ..rest
        };
        if let Some(file) = &self.world {
            config.world = World::parse(&Source::read(file)?)?;
        }
        let started = Driver::start(config, self.companion.source.as_ref()).await;
        let driver = started.map_err(anyhow::Error::msg)?;
        driver.lock().reader().allow(allowed);
        Ok(driver)
    }

    pub(crate) fn session_options(&self) -> SessionOptions {
        SessionOptions {
            runs_steps: self.run_steps,
            ignores_pauses: self.start_time.is_some(),
            ..SessionOptions::default()
        }
    }
}
