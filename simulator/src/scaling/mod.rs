//! The two scalers, and the CloudWatch metrics that they act on.

pub(crate) mod managed;
pub(crate) mod policy;

use crate::{cluster::Cluster, nodes::Role, wire::StepState};

impl Cluster {
    /// A metric's value now: what an event set, or else a plain model in which a running step uses
    /// half of YARN's memory and nothing queues. Any other metric has no data, so no rule on it
    /// fires.
    fn metric(&self, name: &str) -> Option<f64> {
        let steps = || {
            self.steps
                .iter()
                .filter(|step| step.state() == StepState::Running)
                .count() as f64
        };
        let nodes = |role| {
            self.sets
                .iter()
                .filter(|set| set.role == role)
                .map(|set| f64::from(set.running().total()))
                .sum()
        };
        self.metrics.get(name).copied().or_else(|| {
            Some(match name {
                "YARNMemoryAvailablePercentage" => {
                    if steps() > 0.0 {
                        50.0
                    } else {
                        100.0
                    }
                }
                "IsIdle" => f64::from(steps() == 0.0),
                "AppsRunning" => steps(),
                "CoreNodesRunning" => nodes(Role::Core),
                "TaskNodesRunning" => nodes(Role::Task),
                "AppsPending"
                | "ContainerPending"
                | "ContainerPendingRatio"
                | "HDFSUtilization" => 0.0,
                _ => return None,
            })
        })
    }
}
