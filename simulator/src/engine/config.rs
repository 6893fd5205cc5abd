//! The settings that a simulator starts with.

use crate::{clock::Clock, id::AccountId, time::Time, world::World};

const DEFAULT_JOURNAL_BYTES: usize = 8 * 1024 * 1024;

/// How a simulator starts.
///
/// ```
/// use emr_sim_simulator::{Clock, Config};
///
/// let config = Config::default()
///     .with_clock(Clock::Manual)
///     .with_world("quotas: {vcpus: 8}".parse()?);
/// assert_eq!(config.clock, Clock::Manual);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone)]
pub struct Config {
    /// Decides every id and every chance.
    pub seed: u64,
    /// How simulated time moves.
    pub clock: Clock,
    /// The simulated time at the start.
    pub start: Time,
    /// Whether the `auto`, `instant` and `shared` clocks also move with the wall clock. A run that
    /// does cannot be repeated.
    pub follow_wall_clock: bool,
    /// The world that every account starts with.
    pub world: World,
    /// Past this size the journal drops its oldest entries, and says so.
    pub journal_bytes: usize,
    /// The account of every access key that is not 12 digits.
    pub account: AccountId,
    /// The region of a world's `clusters` that name none. Without this, it is the first region that
    /// an account calls EMR in.
    pub region: Option<String>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            seed: 0,
            clock: Clock::Auto,
            start: Time::DEFAULT_START,
            follow_wall_clock: false,
            world: World::default(),
            journal_bytes: DEFAULT_JOURNAL_BYTES,
            account: AccountId::default(),
            region: None,
        }
    }
}

impl Config {
    /// Sets [`Config::clock`].
    #[must_use]
    pub fn with_clock(mut self, clock: Clock) -> Self {
        self.clock = clock;
        self
    }

    /// Sets [`Config::world`].
    #[must_use]
    pub fn with_world(mut self, world: World) -> Self {
        self.world = world;
        self
    }

    /// Sets [`Config::journal_bytes`].
    #[must_use]
    pub fn with_journal_bytes(mut self, journal_bytes: usize) -> Self {
        self.journal_bytes = journal_bytes;
        self
    }
}
