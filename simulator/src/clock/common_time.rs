//! The time that all accounts have in common. An account or a cluster may be ahead of it.

use std::time::Duration;

use super::Clock;
use crate::time::Time;

/// The time that all accounts have in common, and how it moves.
#[derive(Debug, Clone, Copy)]
pub struct CommonTime {
    /// The rules for when time moves.
    pub clock: Clock,
    /// The part of the time that only jumps move.
    pub base: Time,
    /// Whether the `auto`, `instant` and `shared` clocks also move with the wall clock.
    pub follows_wall_clock: bool,
    /// The real time that has passed since the start.
    pub(crate) wall_time: Duration,
    /// Whether a program is on this time, as it is while its sleeps move it.
    pub(crate) has_program: bool,
}

impl CommonTime {
    /// Returns the present.
    pub fn now(self) -> Time {
        self.base + self.wall_part()
    }

    /// Returns whether every account, every cluster and any program move as one.
    pub(crate) fn is_shared(self) -> bool {
        self.has_program || self.clock == Clock::Shared
    }

    /// Changes how time moves. It carries on from where it is.
    pub(crate) fn set_pace(&mut self, clock: Clock, follows_wall_clock: bool) {
        let now = self.now();
        self.clock = clock;
        self.follows_wall_clock = follows_wall_clock;
        self.base = now - self.wall_part();
    }

    /// Returns how much simulated time the real time stands for.
    fn wall_part(self) -> Duration {
        match self.clock {
            Clock::Scaled(factor) => {
                Duration::try_from_secs_f64(self.wall_time.as_secs_f64() * factor)
                    .unwrap_or_default()
            }
            Clock::Auto | Clock::Instant | Clock::Shared if self.follows_wall_clock => {
                self.wall_time
            }
            Clock::Auto | Clock::Instant | Clock::Shared | Clock::Manual => Duration::ZERO,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_clock_takes_its_share_of_real_time() {
        let seconds = |clock, follows_wall_clock| {
            let time = CommonTime {
                clock,
                base: Time::DEFAULT_START,
                follows_wall_clock,
                wall_time: Duration::from_secs(2),
                has_program: false,
            };
            time.now().since(time.base).as_secs()
        };
        assert_eq!(seconds(Clock::Auto, true), 2);
        assert_eq!(seconds(Clock::Auto, false), 0);
        assert_eq!(seconds(Clock::Instant, true), 2);
        assert_eq!(seconds(Clock::Manual, true), 0);
        assert_eq!(seconds(Clock::Scaled(60.0), false), 120);
    }
}
