//! Simulated time. Nothing here reads a clock.

use std::{fmt, ops, str::FromStr, time::Duration};

use aws_smithy_types::{DateTime, date_time::Format};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A moment, to the millisecond. On the wire it is seconds since the epoch; as text it is RFC 3339.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(i64);

impl Time {
    /// Where a run starts unless told otherwise: 2026-01-01T00:00:00Z.
    pub const DEFAULT_START: Self = Self(1_767_225_600_000);
    /// The last moment that every SDK can show: the end of the year 9999.
    const END: i64 = 253_402_300_799_000;

    pub fn from_millis(millis: i64) -> Self {
        Self(millis.clamp(-Self::END, Self::END))
    }

    /// Milliseconds since the epoch.
    pub fn millis(self) -> i64 {
        self.0
    }

    /// How long after `earlier` this is, or zero.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(u64::try_from(self.0 - earlier.0).unwrap_or(0))
    }

    pub(crate) fn is_end_of_time(self) -> bool {
        self.0 == Self::END
    }
}

fn millis(length: Duration) -> i64 {
    i64::try_from(length.as_millis()).unwrap_or(i64::MAX)
}

impl ops::Add<Duration> for Time {
    type Output = Self;

    fn add(self, length: Duration) -> Self {
        Self::from_millis(self.0.saturating_add(millis(length)))
    }
}

impl ops::Sub<Duration> for Time {
    type Output = Self;

    fn sub(self, length: Duration) -> Self {
        Self::from_millis(self.0.saturating_sub(millis(length)))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(
            &DateTime::from_millis(self.0)
                .fmt(Format::DateTime)
                .unwrap_or_else(|_| self.0.to_string()),
        )
    }
}

impl FromStr for Time {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parsed = DateTime::from_str(text, Format::DateTimeWithOffset)
            .ok()
            .and_then(|time| time.to_millis().ok());
        parsed
            .map(Self::from_millis)
            .ok_or_else(|| format!("`{text}` is not a time such as 2026-01-01T00:00:00Z"))
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(self.0 as f64 / 1000.0)
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self::from_millis(
            (f64::deserialize(deserializer)? * 1000.0).round() as i64,
        ))
    }
}

pub(crate) const fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

pub(crate) fn minutes(count: impl Into<i64>) -> Duration {
    seconds(u64::try_from(count.into()).unwrap_or(0).saturating_mul(60))
}
