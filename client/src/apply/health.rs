//! Judges a cluster's groups and fleets: whether they have arrived, and whether they have failed.

use super::attempts::Attempts;
use crate::{
    error::Error,
    observed::{Cluster, NodeSet},
    spec::Capacity,
};

/// Returns whether a set has what it was asked for.
///
/// RUNNING is not enough: straight after a resize a group is still RUNNING, with its old count.
pub(super) fn is_settled(set: &NodeSet, attempts: &Attempts) -> bool {
    let nodes = &set.nodes;
    let expected = expected_capacity(set, attempts);
    // A fleet can overshoot its target, by less than one instance. Its instances may be of a
    // heavier type than any that it now lists.
    let counts = set.instance_counts.unwrap_or_default();
    let meets = |running: i32, wanted: i32, instances: i32| {
        let mean_weight = running.checked_div(instances).unwrap_or(0);
        let weight = nodes.heaviest_weight().max(mean_weight);
        (0..weight).contains(&running.saturating_sub(wanted))
    };

    let is_in_range = nodes
        .autoscaling_policy
        .as_ref()
        .is_none_or(|policy| (policy.min_capacity..=policy.max_capacity).contains(&nodes.size()));
    let is_policy_at_rest = set
        .policy
        .as_ref()
        .is_none_or(|policy| matches!(policy.state.as_str(), "ATTACHED" | "DETACHED"));
    set.state == "RUNNING"
        && meets(set.running.on_demand, expected.on_demand, counts.on_demand)
        && meets(set.running.spot, expected.spot, counts.spot)
        && is_in_range
        && is_policy_at_rest
        && !set.is_reconfiguring
}

/// Returns the target, unless a fleet's first spot request may have timed out and been made up on
/// demand.
fn expected_capacity(set: &NodeSet, attempts: &Attempts) -> Capacity {
    let target = set.nodes.target();
    let launch = set.nodes.launch_specifications.as_ref();
    let spot = launch.and_then(|launch| launch.spot_specification.as_ref());
    let switches = spot.is_some_and(|spot| spot.timeout_action == "SWITCH_TO_ON_DEMAND");
    if !switches || attempts.has_resized(&set.id) {
        return target;
    }
    let switched = target.spot.saturating_sub(set.running.spot).max(0);
    Capacity {
        on_demand: target.on_demand.saturating_add(switched),
        spot: target.spot - switched,
    }
}

/// A suspended group or fleet, or a failed scaling policy.
#[derive(Clone, PartialEq)]
pub(super) struct SetFailure {
    pub(super) set_id: String,
    pub(super) error: Error,
}

pub(super) fn failures(cluster: &Cluster) -> Vec<SetFailure> {
    let mut failures = Vec::new();
    for set in &cluster.sets {
        let failure = |noun: &str, state: &str, reason: &str| SetFailure {
            set_id: set.id.clone(),
            error: Error::Failed {
                what: format!("{noun} {}", set.id),
                state: state.to_owned(),
                reason: reason.to_owned(),
            },
        };
        if set.is_suspended() {
            let noun = if cluster.uses_fleets {
                "fleet"
            } else {
                "group"
            };
            failures.push(failure(noun, &set.state, &set.reason));
        }
        if let Some(policy) = set.failed_policy() {
            failures.push(failure(
                "the scaling policy of",
                &policy.state,
                &policy.reason,
            ));
        }
    }
    failures
}
