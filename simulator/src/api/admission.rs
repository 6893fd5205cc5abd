//! Which clusters an operation may be done to.
//!
//! For each operation on a cluster, this says how it refuses an id that does not exist, and in
//! which states it refuses a cluster that does. The table in `docs/state-machines.md` is made from
//! it.

use crate::{
    rules::{self, Refusal},
    wire::{
        ClusterState, Named,
        Operation::{self, *},
    },
};

/// Returns the refusal for an id that names no cluster.
pub(super) fn refuse_unknown_cluster(operation: Operation, id: &str) -> Refusal {
    let is_well_formed = id
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_');
    if is_well_formed {
        unknown_cluster(operation, id).unwrap_or_else(|| rules::CLUSTER_UNKNOWN.refusal_with([&id]))
    } else if speaks_of_job_flows(operation) {
        rules::JOB_FLOW_ID_MALFORMED.refusal_with([&id])
    } else {
        rules::CLUSTER_ID_MALFORMED.refusal_with([&id])
    }
}

/// Returns whether the operation acts on one or more clusters that the request names.
pub(crate) fn is_about_a_cluster(operation: Operation) -> bool {
    unknown_cluster(operation, "").is_some()
}

/// The oldest operations call a cluster a job flow in their errors, and so do two newer ones.
fn speaks_of_job_flows(operation: Operation) -> bool {
    matches!(
        operation,
        TerminateJobFlows
            | SetTerminationProtection
            | SetKeepJobFlowAliveWhenNoSteps
            | AddJobFlowSteps
            | AddInstanceGroups
            | PutManagedScalingPolicy
            | RemoveManagedScalingPolicy
    )
}

/// Returns `None` for an operation that is not about a cluster.
fn unknown_cluster(operation: Operation, id: &str) -> Option<Refusal> {
    if speaks_of_job_flows(operation) {
        return Some(rules::CLUSTER_UNKNOWN_AS_JOB_FLOW.refusal());
    }
    let refusal = match operation {
        DescribeCluster
        | DescribeStep
        | ListBootstrapActions
        | ListInstanceFleets
        | ListInstanceGroups
        | ListInstances
        | ListSteps
        | ModifyCluster
        | ModifyInstanceFleet
        | CancelSteps
        | AddTags
        | RemoveTags
        | StartSession
        | GetSession
        | GetSessionEndpoint
        | ListSessions
        | TerminateSession
        | StartNotebookExecution => rules::CLUSTER_UNKNOWN.refusal_with([&id]),
        ModifyInstanceGroups
        | SetUnhealthyNodeReplacement
        | GetManagedScalingPolicy
        | PutAutoScalingPolicy
        | RemoveAutoScalingPolicy
        | GetAutoTerminationPolicy
        | PutAutoTerminationPolicy
        | RemoveAutoTerminationPolicy
        | GetOnClusterAppUIPresignedURL => rules::CLUSTER_UNKNOWN_TO_POLICY.refusal_with([&id]),
        AddInstanceFleet => rules::CLUSTER_UNKNOWN_TO_FLEET.refusal(),
        SetVisibleToAllUsers => rules::CLUSTER_UNKNOWN_TO_VISIBILITY.refusal_with([&id]),
        GetClusterSessionCredentials => rules::CLUSTER_UNKNOWN_TO_CREDENTIALS.refusal(),
        CreatePersistentAppUI => rules::CLUSTER_UNKNOWN_TO_UI.refusal(),
        _ => return None,
    };
    Some(refusal)
}

/// Refuses an operation that is not allowed while the cluster `id` is in `state`.
pub(crate) fn check_state(
    operation: Operation,
    id: &dyn std::fmt::Display,
    state: ClusterState,
) -> Result<(), Refusal> {
    let is_up = state.is_up();
    let is_gone = state.is_gone();
    let refusal = match operation {
        ModifyInstanceGroups if !is_up => rules::GROUP_CLUSTER_NOT_UP.refusal(),
        AddInstanceFleet | ModifyInstanceFleet | ModifyCluster | CancelSteps if is_gone => {
            rules::CLUSTER_ENDED_INVALID_REQUEST.refusal()
        }
        ModifyInstanceFleet if !is_up => rules::FLEET_CLUSTER_NOT_UP.refusal(),
        AddInstanceGroups
        | AddJobFlowSteps
        | SetTerminationProtection
        | SetKeepJobFlowAliveWhenNoSteps
        | SetUnhealthyNodeReplacement
        | SetVisibleToAllUsers
        | PutAutoScalingPolicy
        | RemoveAutoScalingPolicy
        | PutManagedScalingPolicy
        | GetManagedScalingPolicy
        | RemoveManagedScalingPolicy
        | PutAutoTerminationPolicy
        | RemoveAutoTerminationPolicy
            if is_gone =>
        {
            rules::CLUSTER_ENDED.refusal()
        }
        AddTags | RemoveTags if state.has_ended() => rules::TAGS_OF_ENDED_CLUSTER.refusal(),
        StartSession if !is_up => rules::SESSION_CLUSTER_NOT_UP.refusal_with([id, &state.name()]),
        GetClusterSessionCredentials | StartNotebookExecution if is_gone => {
            rules::CLUSTER_NOT_ACTIVE.refusal_with([id, &state.name()])
        }
        GetOnClusterAppUIPresignedURL if is_gone => rules::UI_CLUSTER_ENDED.refusal(),
        _ => return Ok(()),
    };
    Err(refusal)
}
