//! The CloudWatch metrics that the scalers act on.

use std::collections::{BTreeMap, BTreeSet};

/// This is the one metric that managed scaling reads.
pub(super) const QUEUED_WORK: &str = "ContainerPending";

/// What a cluster is doing, from which its metrics follow.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Load {
    pub(crate) running_steps: usize,
    pub(crate) running_core_nodes: u32,
    pub(crate) running_task_nodes: u32,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Metrics {
    /// The values that outside events have set, which go before the model.
    overrides: BTreeMap<String, f64>,
    /// The names of those that a scaler has watched since.
    watched: BTreeSet<String>,
}

impl Metrics {
    pub(super) fn set(&mut self, name: &str, value: f64) {
        self.overrides.insert(name.to_owned(), value);
    }

    /// Notes which of the metrics that events have set a scaler is watching now.
    pub(super) fn note_watched(&mut self, is_watched: impl Fn(&str) -> bool) {
        let names = self.overrides.keys().filter(|name| is_watched(name));
        self.watched.extend(names.cloned());
    }

    /// Returns each metric that an event has set, and whether a scaler has watched it since.
    pub(super) fn set_by_events(&self) -> impl Iterator<Item = (&str, bool)> {
        let names = self.overrides.keys();
        names.map(|name| (name.as_str(), self.watched.contains(name)))
    }

    /// Returns a metric's value, or `None` if it has no data. No rule fires on such a metric.
    ///
    /// The model is plain: running steps use half of YARN's memory, and nothing ever queues.
    pub(super) fn value(&self, name: &str, load: Load) -> Option<f64> {
        if let Some(&value) = self.overrides.get(name) {
            return Some(value);
        }
        let is_idle = load.running_steps == 0;
        match name {
            "YARNMemoryAvailablePercentage" => Some(if is_idle { 100.0 } else { 50.0 }),
            "IsIdle" => Some(f64::from(is_idle)),
            "AppsRunning" => Some(load.running_steps as f64),
            "CoreNodesRunning" => Some(f64::from(load.running_core_nodes)),
            "TaskNodesRunning" => Some(f64::from(load.running_task_nodes)),
            "AppsPending" | "ContainerPending" | "ContainerPendingRatio" | "HDFSUtilization" => {
                Some(0.0)
            }
            _ => None,
        }
    }

    /// Work queues only if an event says so.
    pub(super) fn has_queued_work(&self) -> bool {
        self.overrides
            .get(QUEUED_WORK)
            .is_some_and(|&containers| containers > 0.0)
    }
}
