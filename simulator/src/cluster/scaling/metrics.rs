//! A cluster's load, and the CloudWatch metrics that follow from it.
//!
//! The model is our own. Each running step asks for some vCPUs, and the nodes have some. What fits
//! is allocated, in memory too, and the rest is pending.

use std::collections::{BTreeMap, BTreeSet};

/// An event that sets this metric gives managed scaling more work to find room for.
pub(super) const QUEUED_WORK: &str = "ContainerPending";

/// A container is the size of a small Spark executor.
const VCPUS_IN_CONTAINER: u64 = 4;

/// The share of a node's memory that YARN can give out.
const YARN_SHARE_OF_MEMORY: f64 = 0.75;

/// The name and CloudWatch's unit of each metric that the model has.
pub(crate) const METRICS: [(&str, &str); 16] = [
    ("IsIdle", "None"),
    ("AppsRunning", "Count"),
    ("AppsPending", "Count"),
    ("ContainerAllocated", "Count"),
    ("ContainerPending", "Count"),
    ("ContainerPendingRatio", "Count"),
    ("CoreNodesRunning", "Count"),
    ("CoreNodesPending", "Count"),
    ("TaskNodesRunning", "Count"),
    ("MRActiveNodes", "Count"),
    ("MRTotalNodes", "Count"),
    ("MemoryTotalMB", "Count"),
    ("MemoryAllocatedMB", "Count"),
    ("MemoryAvailableMB", "Count"),
    ("YARNMemoryAvailablePercentage", "Percent"),
    ("HDFSUtilization", "Percent"),
];

/// What a cluster is asked to do, and what it has to do that with.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Load {
    pub(crate) running_steps: usize,
    pub(crate) wanted_vcpus: u64,
    /// This and the next two count the running nodes that take work.
    pub(crate) nodes: u32,
    pub(crate) vcpus: u64,
    pub(crate) memory_gb: f64,
    /// This is `None` if the cluster has no such group or fleet.
    pub(crate) core_nodes: Option<NodeCounts>,
    pub(crate) task_nodes: Option<NodeCounts>,
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct NodeCounts {
    pub(crate) running: u32,
    pub(crate) pending: u32,
}

impl Load {
    /// Returns a metric's value, or `None` if it has no data.
    fn metric(self, name: &str) -> Option<f64> {
        let used_vcpus = self.wanted_vcpus.min(self.vcpus);
        let used_share = used_vcpus as f64 / self.vcpus.max(1) as f64;
        let containers = |vcpus: u64| vcpus.div_ceil(VCPUS_IN_CONTAINER) as f64;
        let pending = containers(self.wanted_vcpus - used_vcpus);
        let memory_mb = self.memory_gb * 1024.0 * YARN_SHARE_OF_MEMORY;
        Some(match name {
            "IsIdle" => f64::from(self.running_steps == 0),
            "AppsRunning" => self.running_steps as f64,
            "AppsPending" | "HDFSUtilization" => 0.0,
            "ContainerAllocated" => containers(used_vcpus),
            "ContainerPending" => pending,
            "ContainerPendingRatio" => pending / containers(used_vcpus).max(1.0),
            "CoreNodesRunning" => self.core_nodes?.running.into(),
            "CoreNodesPending" => self.core_nodes?.pending.into(),
            "TaskNodesRunning" => self.task_nodes?.running.into(),
            "MRActiveNodes" | "MRTotalNodes" => self.nodes.into(),
            "MemoryTotalMB" => memory_mb,
            "MemoryAllocatedMB" => memory_mb * used_share,
            "MemoryAvailableMB" => memory_mb * (1.0 - used_share),
            "YARNMemoryAvailablePercentage" => 100.0 * (1.0 - used_share),
            _ => return None,
        })
    }
}

#[derive(Debug, Clone, Default)]
pub(super) struct Metrics {
    /// The values that outside events have set, which go before the model.
    overrides: BTreeMap<String, f64>,
    /// The names of those that a scaler has watched since.
    watched: BTreeSet<String>,
    /// The vCPUs that would hold the containers that an event has left pending, beside those that
    /// the nodes were running then.
    pub(super) vcpus_for_queued_work: u64,
}

impl Metrics {
    pub(super) fn set(&mut self, name: &str, value: f64, load: Load) {
        self.overrides.insert(name.to_owned(), value);
        if name == QUEUED_WORK {
            let pending = u64::from(value.ceil() as u32) * VCPUS_IN_CONTAINER;
            self.vcpus_for_queued_work = if pending > 0 { load.vcpus + pending } else { 0 };
        }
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
    pub(super) fn value(&self, name: &str, load: Load) -> Option<f64> {
        let set_by_event = self.overrides.get(name).copied();
        set_by_event.or_else(|| load.metric(name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_does_not_fit_is_pending() {
        let names = [
            "YARNMemoryAvailablePercentage",
            "ContainerAllocated",
            "ContainerPending",
        ];
        for (wanted_vcpus, expected) in [
            (0, [100.0, 0.0, 0.0]),
            (2, [75.0, 1.0, 0.0]),
            (8, [0.0, 2.0, 0.0]),
            (21, [0.0, 2.0, 4.0]),
        ] {
            let load = Load {
                wanted_vcpus,
                vcpus: 8,
                ..Load::default()
            };
            assert_eq!(names.map(|name| load.metric(name).unwrap()), expected);
        }
    }

    #[test]
    fn only_the_metrics_of_a_missing_group_have_no_data() {
        let names = METRICS.into_iter().map(|(name, _)| name);
        let without_data = names.filter(|name| Load::default().metric(name).is_none());
        assert_eq!(
            Vec::from_iter(without_data),
            ["CoreNodesRunning", "CoreNodesPending", "TaskNodesRunning"]
        );
    }
}
