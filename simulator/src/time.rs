//! Simulated time. Nothing here reads a clock.

use std::{fmt, ops, str::FromStr, time::Duration};

use aws_smithy_types::{DateTime, date_time::Format};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A moment, to the millisecond.
///
/// In JSON it is seconds since the epoch, as EMR sends it. As text it is RFC 3339.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(i64);

impl Time {
    /// Where a run starts unless told otherwise: 2026-01-01T00:00:00Z.
    pub const DEFAULT_START: Self = Self(1_767_225_600_000);

    /// The last moment that every SDK can show: the end of the year 9999.
    const LAST_MILLIS: i64 = 253_402_300_799_000;

    /// This is before every other time, so whatever is due then is due at once.
    pub(crate) const EARLIEST: Self = Self(-Self::LAST_MILLIS);

    /// Takes milliseconds since the epoch. A time past the year 9999 becomes the end of that year.
    pub fn from_millis(millis: i64) -> Self {
        Self(millis.clamp(-Self::LAST_MILLIS, Self::LAST_MILLIS))
    }

    /// Returns the milliseconds since the epoch.
    pub fn millis(self) -> i64 {
        self.0
    }

    /// Returns how long after `earlier` this time is, or zero if it is not later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(u64::try_from(self.0 - earlier.0).unwrap_or(0))
    }

    /// Reads a time as a signature has it, such as `20260101T000000Z`.
    pub(crate) fn from_signing_date(text: &str) -> Option<Self> {
        let parts = [0..4, 4..6, 6..11, 11..13, 13..16].map(|range| text.get(range));
        let [year, month, day_and_hour, minute, second] = parts;
        let long_form = format!(
            "{}-{}-{}:{}:{}",
            year?, month?, day_and_hour?, minute?, second?
        );
        long_form.parse().ok()
    }

    /// Returns the time as a `Date` header has it, if it can.
    pub fn http_date(self) -> Option<String> {
        let whole_seconds = DateTime::from_secs(self.0.div_euclid(1000));
        whole_seconds.fmt(Format::HttpDate).ok()
    }

    pub(crate) fn is_end_of_time(self) -> bool {
        self.0 == Self::LAST_MILLIS
    }
}

fn saturating_millis(duration: Duration) -> i64 {
    i64::try_from(duration.as_millis()).unwrap_or(i64::MAX)
}

impl ops::Add<Duration> for Time {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self::from_millis(self.0.saturating_add(saturating_millis(duration)))
    }
}

impl ops::Sub<Duration> for Time {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self::from_millis(self.0.saturating_sub(saturating_millis(duration)))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match DateTime::from_millis(self.0).fmt(Format::DateTime) {
            Ok(text) => f.pad(&text),
            // RFC 3339 cannot show a time before the year 1.
            Err(_) => f.pad(&self.0.to_string()),
        }
    }
}

impl FromStr for Time {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let invalid = || format!("`{text}` is not a time such as 2026-01-01T00:00:00Z");
        let time = DateTime::from_str(text, Format::DateTimeWithOffset).map_err(|_| invalid())?;
        let millis = time.to_millis().map_err(|_| invalid())?;
        Ok(Self::from_millis(millis))
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(self.0 as f64 / 1000.0)
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let seconds = f64::deserialize(deserializer)?;
        Ok(Self::from_millis((seconds * 1000.0).round() as i64))
    }
}

/// Converts a count of minutes from a request. A negative count becomes zero.
pub(crate) fn minutes(count: impl Into<i64>) -> Duration {
    let count = u64::try_from(count.into()).unwrap_or(0);
    Duration::from_secs(count.saturating_mul(60))
}
