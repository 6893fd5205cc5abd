//! How long things take.

use std::time::Duration;

use emr_sim_document::Span;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How long things take.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Timings {
    /// From RunJobFlow to ready, without bootstrap actions.
    launch: Span,
    /// From TERMINATING to the end.
    terminate: Span,
    /// For a node added to a live cluster to run. Removing one takes a third of it.
    resize: Span,
    /// For new configurations to be applied to running nodes.
    reconfigure: Span,
    /// A step that does not sleep.
    step: Span,
    /// A bootstrap action that does not sleep.
    bootstrap_action: Span,
    /// From a transient cluster's last step to TERMINATING.
    wind_down: Span,
    /// From the last change in demand until managed scaling shrinks a cluster.
    managed_scale_in: Span,
    /// For a session or a persistent UI to be ready, or a notebook to run.
    interactive: Span,
    /// From the end of a step or a bootstrap action until its logs are in S3.
    #[serde(skip_serializing_if = "super::is_default")]
    log_delay: Span,
}

/// `launch`, and the sum of `wind_down` and `terminate`, are from recorded clusters. The rest are
/// estimates.
impl Default for Timings {
    fn default() -> Self {
        Self {
            launch: Span::seconds(300),
            terminate: Span::seconds(90),
            resize: Span::seconds(180),
            reconfigure: Span::seconds(120),
            step: Span::seconds(60),
            bootstrap_action: Span::seconds(15),
            wind_down: Span::seconds(135),
            managed_scale_in: Span::seconds(1800),
            interactive: Span::seconds(60),
            log_delay: Span::default(),
        }
    }
}

/// The four phases of a launch, in order. Their shares are estimates, and add up to the whole.
impl Timings {
    /// Returns the time until EMR has checked the account and asks EC2 for instances.
    pub(crate) fn validation(&self) -> Duration {
        self.share_of_launch(30)
    }

    /// Returns the time that the instances take to start.
    pub(crate) fn provisioning(&self) -> Duration {
        self.share_of_launch(140)
    }

    /// Returns the time from then until the bootstrap actions start.
    pub(crate) fn configuring(&self) -> Duration {
        self.share_of_launch(60)
    }

    /// Returns the time from the end of the bootstrap actions until the cluster is ready.
    pub(crate) fn installing(&self) -> Duration {
        self.share_of_launch(70)
    }

    /// Returns the time that all four take.
    pub(crate) fn launch(&self) -> Duration {
        self.launch.0
    }

    /// Scales a phase that takes `seconds` of the default launch of 300 seconds.
    fn share_of_launch(&self, seconds: u32) -> Duration {
        self.launch.0 * seconds / 300
    }
}

/// The phases of a change to a live cluster's nodes. Their shares of `resize` are estimates.
impl Timings {
    /// Returns the time until an accepted change shows.
    ///
    /// It must not show in the very next read, and must show before Terraform looks, after 10 s.
    pub(crate) fn change_lag(&self) -> Duration {
        Duration::from_secs(5).min(self.resize.0)
    }

    /// Returns the time that an added node takes to reach its bootstrap actions.
    pub(crate) fn added_node_provisioning(&self) -> Duration {
        self.resize.0 * 2 / 3
    }

    /// Returns the time from the end of an added node's bootstrap actions until it runs.
    pub(crate) fn added_node_installing(&self) -> Duration {
        self.resize.0 / 3
    }

    /// Returns the time that a surplus node takes to be decommissioned.
    pub(crate) fn surplus_node_removal(&self) -> Duration {
        self.resize.0 / 3
    }

    /// Returns the time that a node takes to go when a caller names it for termination.
    pub(crate) fn named_node_removal(&self) -> Duration {
        self.resize.0 / 6
    }
}

impl Timings {
    pub(crate) fn terminate(&self) -> Duration {
        self.terminate.0
    }

    /// Returns the time that a cluster takes to end if it never had an instance.
    ///
    /// A recorded launch in the wrong zone had ended within 74 s. By default, validation takes 30 s
    /// of that and this takes 40 s.
    pub(crate) fn terminate_without_instances(&self) -> Duration {
        self.terminate.0 * 40 / 90
    }

    pub(crate) fn reconfigure(&self) -> Duration {
        self.reconfigure.0
    }

    pub(crate) fn step(&self) -> Duration {
        self.step.0
    }

    pub(crate) fn bootstrap_action(&self) -> Duration {
        self.bootstrap_action.0
    }

    pub(crate) fn wind_down(&self) -> Duration {
        self.wind_down.0
    }

    pub(crate) fn managed_scale_in(&self) -> Duration {
        self.managed_scale_in.0
    }

    pub(crate) fn interactive(&self) -> Duration {
        self.interactive.0
    }

    pub(crate) fn log_delay(&self) -> Duration {
        self.log_delay.0
    }
}
