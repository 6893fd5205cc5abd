//! The ways in which simulated time can move.

pub(crate) mod auto;
mod watch;

use std::{fmt, str::FromStr, time::Duration};

pub(crate) use watch::{InstanceFilter, Watch};

use crate::cluster::{Cluster, Env, course::Due};

/// How simulated time moves.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub enum Clock {
    /// With the wall clock, and ahead of it for a client that is waiting.
    #[default]
    Auto,
    /// Only when told to.
    Manual,
    /// At this multiple of the wall clock.
    Scaled(f64),
    /// Every launch, resize, step and termination has finished by the next request.
    Instant,
}

impl Clock {
    /// How much simulated time passes while `wall` does. A fixed start makes a run repeatable, so
    /// it stops the wall clock's share, unless that is all that there is.
    pub(crate) fn share_of(self, wall: Duration, fixed_start: bool) -> Duration {
        match self {
            Self::Scaled(factor) => {
                Duration::try_from_secs_f64(wall.as_secs_f64() * factor).unwrap_or_default()
            }
            Self::Auto | Self::Instant if !fixed_start => wall,
            _ => Duration::ZERO,
        }
    }
}

impl FromStr for Clock {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let factor = text
            .strip_suffix('x')
            .and_then(|factor| factor.parse().ok())
            .filter(|&it| it > 0.0 && it <= 1e6);
        match (text, factor) {
            ("auto", _) => Ok(Self::Auto),
            ("manual", _) => Ok(Self::Manual),
            ("instant", _) => Ok(Self::Instant),
            (_, Some(factor)) => Ok(Self::Scaled(factor)),
            _ => Err("a clock is `auto`, `manual`, `instant`, or a factor up to a million, such as `60x`".into()),
        }
    }
}

impl fmt::Display for Clock {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Scaled(factor) => write!(f, "{factor}x"),
            named => f.write_str(&format!("{named:?}").to_lowercase()),
        }
    }
}

impl Cluster {
    /// The `instant` clock: runs until only timeouts, scalers and outsiders are left.
    pub(crate) fn finish_work(&mut self, env: &Env) {
        while let Some((time, _)) = self.course.next().filter(|_| self.course.has(Due::is_work)) {
            self.jump(time, env);
        }
    }
}
