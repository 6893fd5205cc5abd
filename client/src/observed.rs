//! A cluster as the reconciler read it.
//!
//! States stay text, so that a state which EMR adds later is never mistaken for another.

use std::collections::BTreeSet;

use aws_sdk_emr::primitives::DateTime;

use crate::{
    OWNER_TAG, REPLACES_TAG,
    spec::{Capacity, Nodes, Role, Spec, Step},
};

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct PolicyStatus {
    pub(crate) state: String,
    pub(crate) reason: String,
}

/// A group or a fleet.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct NodeSet {
    pub(crate) id: String,
    pub(crate) name: String,
    pub(crate) role: Role,
    pub(crate) state: String,
    pub(crate) reason: String,
    /// What the set was asked for, in canonical form.
    pub(crate) nodes: Nodes,
    pub(crate) running: Capacity,
    /// The status of a group's scaling policy.
    pub(crate) policy: Option<PolicyStatus>,
    pub(crate) is_reconfiguring: bool,
    /// It rises with each reconfiguration of a group, and with each reversion. A fleet has none.
    pub(crate) configurations_version: Option<i64>,
    pub(crate) has_shrink_policy: bool,
    /// How many instances make up `running`. It is read only for a fleet that is over its target.
    pub(crate) instance_counts: Option<Capacity>,
}

impl NodeSet {
    /// AWS's guides call this one condition by both names.
    pub(crate) fn is_suspended(&self) -> bool {
        matches!(self.state.as_str(), "SUSPENDED" | "ARRESTED")
    }

    pub(crate) fn is_gone(&self) -> bool {
        matches!(
            self.state.as_str(),
            "TERMINATING" | "TERMINATED" | "SHUTTING_DOWN" | "ENDED"
        )
    }

    /// Returns whether the set runs at least what it was asked for, and what its policy will ask for.
    pub(crate) fn has_its_nodes(&self) -> bool {
        let policy = self.nodes.autoscaling_policy.as_ref();
        let least = policy.map_or(0, |policy| policy.min_capacity);
        let wanted = self.nodes.size().max(least);
        let running = self.running.total();
        wanted == 0 || running > wanted || (running == wanted && self.state == "RUNNING")
    }

    /// Returns whether a fleet has more than it would if it had only the types that it now lists.
    pub(crate) fn is_over_target(&self) -> bool {
        let target = self.nodes.target();
        let most = self.nodes.heaviest_weight();
        self.running.on_demand.saturating_sub(target.on_demand) >= most
            || self.running.spot.saturating_sub(target.spot) >= most
    }

    pub(crate) fn failed_policy(&self) -> Option<&PolicyStatus> {
        self.policy
            .as_ref()
            .filter(|policy| policy.state == "FAILED")
    }

    /// Describes the set for a line of progress.
    pub(crate) fn status(&self) -> String {
        let Self { id, state, .. } = self;
        let running = self.running.total();
        let wanted = self.nodes.size();
        let mut status = format!("{id}, which is {state} with {running} of {wanted} running");
        if let Some(policy) = &self.policy {
            status += &format!(" and its policy {}", policy.state);
        }
        if !self.reason.is_empty() {
            status += &format!(" ({})", self.reason);
        }
        status
    }
}

/// A step that has been added to a cluster.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct AddedStep {
    pub(crate) id: String,
    pub(crate) state: String,
    pub(crate) reason: String,
    pub(crate) has_started: bool,
    pub(crate) definition: Step,
}

impl AddedStep {
    /// Returns whether the step has ended without completing.
    pub(crate) fn has_failed(&self) -> bool {
        matches!(self.state.as_str(), "FAILED" | "CANCELLED" | "INTERRUPTED")
    }

    /// Returns whether the step was cancelled while it was still pending.
    pub(crate) fn is_withdrawn(&self) -> bool {
        !self.has_started && matches!(self.state.as_str(), "CANCEL_PENDING" | "CANCELLED")
    }

    /// A step that has just failed counts, since its cluster may not show the effect yet.
    pub(crate) fn may_yet_end_cluster(&self) -> bool {
        let has_failed_or_may = matches!(self.state.as_str(), "PENDING" | "RUNNING" | "FAILED");
        has_failed_or_may && self.definition.can_end_cluster()
    }

    pub(crate) fn reason_or_default(&self) -> String {
        match self.reason.as_str() {
            "" => "EMR gives no reason".to_owned(),
            reason => reason.to_owned(),
        }
    }

    /// Describes the step for a line of progress.
    pub(crate) fn status(&self) -> String {
        let Self { id, state, .. } = self;
        format!("step {:?} ({id}), which is {state}", self.definition.name)
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Cluster {
    pub(crate) id: String,
    pub(crate) state: String,
    /// The reason's code and message, joined by a colon.
    pub(crate) reason: String,
    pub(crate) uses_fleets: bool,
    pub(crate) created: Option<DateTime>,
    /// When it first came up.
    pub(crate) ready: Option<DateTime>,
    /// Everything but the nodes, in the terms of a spec.
    pub(crate) spec: Spec,
    pub(crate) sets: Vec<NodeSet>,
    /// Whether it has had so many steps that EMR may have dropped some from its list.
    pub(crate) may_have_dropped_steps: bool,
    /// What it has that no spec can ask for.
    pub(crate) unsupported_settings: Vec<String>,
}

impl Cluster {
    pub(crate) fn is_up(&self) -> bool {
        matches!(self.state.as_str(), "RUNNING" | "WAITING")
    }

    pub(crate) fn has_ended(&self) -> bool {
        matches!(self.state.as_str(), "TERMINATED" | "TERMINATED_WITH_ERRORS")
    }

    /// Only three states mean that a cluster is gone. To think so of any other would leak it.
    pub(crate) fn is_gone(&self) -> bool {
        self.state == "TERMINATING" || self.has_ended()
    }

    pub(crate) fn owner(&self) -> Option<&String> {
        self.spec.tags.get(OWNER_TAG)
    }

    /// Returns the id of the cluster that this one was launched to replace.
    pub(crate) fn predecessor(&self) -> Option<&String> {
        self.spec.tags.get(REPLACES_TAG)
    }

    pub(crate) fn is_protected(&self) -> bool {
        self.spec.termination_protection == Some(true)
    }

    pub(crate) fn hbase_roots(&self) -> BTreeSet<String> {
        let mut roots = self.spec.hbase_roots();
        for set in &self.sets {
            roots.extend(set.nodes.hbase_roots());
        }
        roots
    }

    pub(crate) fn sets_with_role(&self, role: Role) -> impl Iterator<Item = &NodeSet> {
        self.sets.iter().filter(move |set| set.role == role)
    }

    /// Describes the cluster for a line of progress.
    pub(crate) fn status(&self) -> String {
        let mut status = format!("cluster {}, which is {}", self.id, self.state);
        if !self.reason.is_empty() {
            status += &format!(" ({})", self.reason);
        }
        status
    }
}

/// The clusters that belong to one spec.
#[derive(Debug, Clone, Default)]
pub(crate) struct OwnedClusters {
    /// The live cluster.
    pub(crate) current: Option<Cluster>,
    /// The live cluster that `current` was launched to replace.
    pub(crate) retired: Option<Cluster>,
    /// The live clusters that never took over, and must go: the losers of a race between two runs,
    /// and a replacement that no longer fits the spec.
    pub(crate) spares: Vec<Cluster>,
    /// The clusters that this run has found to be terminating or ended.
    pub(crate) gone: Vec<Cluster>,
    pub(crate) strangers: Strangers,
}

impl OwnedClusters {
    pub(crate) fn live(&self) -> impl Iterator<Item = &Cluster> {
        let kept = self.current.iter().chain(&self.retired);
        kept.chain(&self.spares)
    }
}

/// The ids of live clusters that have the spec's name, and are not known to be its own.
#[derive(Debug, Clone, Default)]
pub(crate) struct Strangers {
    /// These lack the spec's tag.
    pub(crate) namesakes: BTreeSet<String>,
    /// The caller may not describe these.
    pub(crate) hidden_namesakes: BTreeSet<String>,
}
