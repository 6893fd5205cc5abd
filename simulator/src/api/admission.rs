//! For each operation on a cluster: how it refuses one that does not exist, and in which states it
//! refuses one that does. The table in `docs/state-machines.md` is made from this.

use crate::{
    Operation::{self, *},
    Rule,
    rules::{cluster::*, interactive::*, nodes::*},
    wire::ClusterState,
};

/// `None` for an operation that is not about a cluster.
pub(crate) fn unknown_cluster(operation: Operation) -> Option<&'static Rule> {
    Some(match operation {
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
        | StartNotebookExecution => &CLUSTER_UNKNOWN,
        ModifyInstanceGroups
        | SetUnhealthyNodeReplacement
        | GetManagedScalingPolicy
        | PutAutoScalingPolicy
        | RemoveAutoScalingPolicy
        | GetAutoTerminationPolicy
        | PutAutoTerminationPolicy
        | RemoveAutoTerminationPolicy
        | GetOnClusterAppUIPresignedURL => &CLUSTER_UNKNOWN_TO_POLICY,
        TerminateJobFlows
        | SetTerminationProtection
        | SetKeepJobFlowAliveWhenNoSteps
        | AddJobFlowSteps
        | AddInstanceGroups
        | PutManagedScalingPolicy
        | RemoveManagedScalingPolicy => &CLUSTER_UNKNOWN_AS_JOB_FLOW,
        AddInstanceFleet => &CLUSTER_UNKNOWN_TO_FLEET,
        SetVisibleToAllUsers => &CLUSTER_UNKNOWN_TO_VISIBILITY,
        GetClusterSessionCredentials => &CLUSTER_UNKNOWN_TO_CREDENTIALS,
        CreatePersistentAppUI => &CLUSTER_UNKNOWN_TO_UI,
        _ => return None,
    })
}

/// A message may name the cluster, and then its state.
pub(crate) fn refused_in(operation: Operation, state: ClusterState) -> Option<&'static Rule> {
    let (gone, up) = (state.is_gone(), state.is_up());
    Some(match operation {
        ModifyInstanceGroups if !up => &GROUP_CLUSTER_NOT_UP,
        AddInstanceFleet | ModifyInstanceFleet | ModifyCluster | CancelSteps if gone => {
            &CLUSTER_ENDED_INVALID_REQUEST
        }
        ModifyInstanceFleet if !up => &FLEET_CLUSTER_NOT_UP,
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
            if gone =>
        {
            &CLUSTER_ENDED
        }
        AddTags | RemoveTags if state.has_ended() => &TAGS_OF_ENDED_CLUSTER,
        StartSession if !up => &SESSION_CLUSTER_NOT_UP,
        GetClusterSessionCredentials | StartNotebookExecution if gone => &CLUSTER_NOT_ACTIVE,
        GetOnClusterAppUIPresignedURL if gone => &UI_CLUSTER_ENDED,
        _ => return None,
    })
}
