//! A cluster's CloudWatch metrics: one data point for each, every five minutes while it is up.

use std::{collections::VecDeque, time::Duration};

use crate::{
    cluster::{Cluster, scaling::METRICS},
    time::Time,
};

const PERIOD: Duration = Duration::from_secs(300);

/// After a long jump, only this much of the past is sent for `IsIdle`, which janitors read.
const IDLE_HISTORY: Duration = Duration::from_secs(24 * 3600);
/// This much is sent for every other metric.
const OTHER_HISTORY: Duration = Duration::from_secs(3600);

/// One value of one of a cluster's metrics.
pub struct DataPoint {
    /// The metric's name.
    pub metric: &'static str,
    /// Its unit, as CloudWatch names it.
    pub unit: &'static str,
    /// The cluster's own time.
    pub time: Time,
    /// The value at that time.
    pub value: f64,
}

/// The value of every metric from one moment until the next sample. It is empty while the cluster
/// is not up.
struct Sample {
    since: Time,
    /// There is one for each of `METRICS`. A metric with no data has `None`.
    values: Vec<Option<f64>>,
}

/// What one cluster's metrics have been, since they were last sent.
#[derive(Default)]
pub(super) struct MetricTrack {
    /// The oldest sample is first.
    samples: VecDeque<Sample>,
    /// The points up to this time have been taken.
    taken_until: Option<Time>,
}

impl MetricTrack {
    pub(super) fn record(&mut self, cluster: &Cluster, now: Time) {
        let values = values_of(cluster);
        if self.samples.back().is_none_or(|last| last.values != values) {
            self.samples.push_back(Sample { since: now, values });
        }
        self.forget_before(now - IDLE_HISTORY);
    }

    fn forget_before(&mut self, time: Time) {
        while self.samples.get(1).is_some_and(|next| next.since <= time) {
            self.samples.pop_front();
        }
    }

    /// Returns the points that are due by the cluster's time `now`, and have not been taken.
    pub(super) fn take_points(&mut self, cluster: &Cluster, now: Time) -> Vec<DataPoint> {
        if self.samples.is_empty() {
            self.record(cluster, now);
        }
        let oldest = now - IDLE_HISTORY;
        let mut time = next_mark(self.taken_until.map_or(oldest, |taken| taken.max(oldest)));
        self.taken_until = Some(now);

        let mut points = Vec::new();
        while time <= now && !time.is_end_of_time() {
            self.forget_before(time);
            let sample = &self.samples[0];
            for (&(metric, unit), &value) in METRICS.iter().zip(&sample.values) {
                let is_wanted = metric == "IsIdle" || now.since(time) < OTHER_HISTORY;
                if let Some(value) = value.filter(|_| sample.since <= time && is_wanted) {
                    points.push(DataPoint {
                        metric,
                        unit,
                        time,
                        value,
                    });
                }
            }
            time = time + PERIOD;
        }
        points
    }
}

/// Returns the first whole five minutes after a time.
pub(super) fn next_mark(time: Time) -> Time {
    let period = PERIOD.as_millis() as i64;
    Time::from_millis((time.millis().div_euclid(period) + 1) * period)
}

fn values_of(cluster: &Cluster) -> Vec<Option<f64>> {
    if !cluster.state().is_up() {
        return Vec::new();
    }
    let load = cluster.load();
    let value_of = |(name, _unit)| cluster.scaling.metric(name, load);
    METRICS.map(value_of).into()
}
