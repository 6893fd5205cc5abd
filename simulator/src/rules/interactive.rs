//! Refusals and failures of sessions, notebook executions and application UIs.

use super::{declare::*, sources::*};

rules! {
    /// The cluster was launched without SessionEnabled.
    SESSIONS_DISABLED: RefusalRule {
        effect: InvalidRequest,
        can_be_disabled: true,
        basis: Observed(suite!("start_session_non_studio_cluster_rejected")),
        message: Aws(
            "Sessions are not enabled on cluster '{}'. Set SessionEnabled to true when creating \
             the cluster to enable sessions."
        ),
    }

    /// A session starts only on a cluster that is up.
    SESSION_CLUSTER_NOT_UP: RefusalRule {
        effect: InvalidRequest,
        cause: ClusterNotUp,
        basis: Observed(suite!("start_session_on_non_running_cluster_rejected")),
        message: Aws(
            "StartSession is not supported for cluster '{}' in state {}. The cluster must be in \
             RUNNING or WAITING state."
        ),
    }

    /// The session id is not of the form `is-…`. This is checked before the cluster.
    SESSION_ID_MALFORMED: RefusalRule {
        effect: Validation,
        basis: Observed(suite!("get_session_invalid_session_id_error_semantics")),
        message: Aws("sessionId '{}/session/{}' is not valid."),
    }

    /// The cluster has no such session.
    SESSION_UNKNOWN: RefusalRule {
        effect: InvalidRequest,
        basis: Observed(suite!("get_session_unknown_id_invalid_request")),
        message: Aws("Session id '{}' is not valid."),
    }

    /// Only a session that is ready has an endpoint.
    SESSION_NOT_READY: RefusalRule {
        effect: InvalidRequest,
        cause: Temporary,
        basis: Observed(suite!("get_session_endpoint_returns_endpoint_for_started_session")),
        message: Aws("GetSessionEndpoint is not supported because Session {} is in {} state."),
    }

    /// Credentials need runtime roles or Identity Center. The apostrophe is U+2019.
    CREDENTIALS_NEED_RUNTIME_ROLES: RefusalRule {
        effect: InvalidRequest,
        basis: Observed(suite!("get_cluster_session_credentials_without_execution_role_denied")),
        message: Aws(
            "You haven\u{2019}t enabled runtime roles or IAM Identity Center for your cluster in \
             its security configuration."
        ),
    }

    /// Credentials need encryption in transit.
    CREDENTIALS_NEED_ENCRYPTION: RefusalRule {
        effect: InvalidRequest,
        can_be_disabled: true,
        basis: Reported(suite!("get_cluster_session_credentials_returns_scoped_credentials")),
        message: Ours("The cluster's security configuration must enable in-transit encryption."),
    }

    /// Credentials and notebooks need a cluster that is not ending.
    CLUSTER_NOT_ACTIVE: RefusalRule {
        effect: InvalidRequest,
        cause: ClusterEnded,
        basis: Inferred(api!("GetClusterSessionCredentials")),
        message: Ours("Cluster '{}' is in state {}, and is not active."),
    }

    /// There is no such notebook execution.
    NOTEBOOK_UNKNOWN: RefusalRule {
        effect: RelayedFrom("AWSEditors"),
        basis: Observed(suite!("op_notebook_execution_ops_reject_unknown_execution")),
        message: Aws("Execution does not exist"),
    }

    /// An execution needs an editor and a path, or a location in S3.
    NOTEBOOK_SOURCE_MISSING: RefusalRule {
        effect: RelayedFrom("AWSEditors"),
        basis: Inferred(api!("StartNotebookExecution")),
        message: Ours(
            "Either EditorId and RelativePath, or NotebookS3Location, must be specified."
        ),
    }

    /// An execution that has ended cannot be stopped.
    NOTEBOOK_ENDED: RefusalRule {
        effect: RelayedFrom("AWSEditors"),
        basis: Inferred(suite!("list_notebook_executions_ordering_and_status_filter")),
        message: Borrowed("Unable to stop Execution because it is in {} state."),
    }

    /// The notebook's cluster lacks JupyterEnterpriseGateway. The words after the id are AWS's.
    NOTEBOOK_WITHOUT_GATEWAY: FailureRule {
        effect: LeavesState("the execution is FAILED"),
        basis: Reported(suite!("e2e_notebook_execution_persistent_app_ui_flow")),
        message: Ours("Cluster {} does not have JupyterEnterpriseGateway application installed."),
    }

    /// An ended cluster has no user interface of its own.
    UI_CLUSTER_ENDED: RefusalRule {
        effect: Validation,
        basis: Observed(suite!("get_on_cluster_app_ui_presigned_url_inactive_cluster_rejected")),
        message: Aws("A presigned URL can only be created for an active cluster."),
    }

    /// The target is not an ARN.
    UI_TARGET_MALFORMED: RefusalRule {
        effect: Validation,
        basis: Observed(suite!("create_persistent_app_ui_malformed_target_resource_arn_rejected")),
        message: Aws("'{}' is not valid."),
    }

    /// The target is not a cluster. The code of the error is a guess.
    UI_TARGET_NOT_A_CLUSTER: RefusalRule {
        effect: InvalidRequest,
        basis: Reported(suite!("e2e_notebook_execution_persistent_app_ui_flow")),
        message: Aws("Invalid input request"),
    }

    /// There is no such persistent UI.
    UI_UNKNOWN: RefusalRule {
        effect: RelayedFrom("EMRProfilers"),
        basis: Observed(suite!("op_app_ui_ops_reject_unknown_targets")),
        message: Aws("PersistentAppUI with ID '{}' does not exist"),
    }

    /// A URL needs the type of UI, which the model marks optional.
    UI_TYPE_MISSING: RefusalRule {
        effect: Validation,
        basis: Observed(suite!("get_persistent_app_ui_presigned_url_unknown_ui_rejected")),
        message: Aws("PersistentAppUIType is not valid."),
    }

    /// The id is not of the form `p-…`.
    UI_ID_MALFORMED: RefusalRule {
        effect: Validation,
        basis: Observed(suite!("persistent_app_ui_presigned_url_expires_after_ttl")),
        message: Aws("ProfilerId is not valid."),
    }
}
