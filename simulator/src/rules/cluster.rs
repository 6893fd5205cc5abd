//! Refusals about an existing cluster, its steps and its tags.

use super::{declare::*, sources::*};

rules! {
    /// There is no such cluster: the wording of reads and of the newer operations.
    CLUSTER_UNKNOWN: RefusalRule {
        effect: InvalidRequestWithCode("MalformedClusterId"),
        basis: Observed(suite!("op_cluster_read_ops_reject_unknown_cluster")),
        message: Aws("Cluster id '{}' is not valid."),
    }

    /// There is no such cluster: the wording of the policy operations and of ModifyInstanceGroups.
    CLUSTER_UNKNOWN_TO_POLICY: RefusalRule {
        effect: Validation,
        basis: Observed(suite!("op_auto_termination_policy_ops_reject_unknown_cluster")),
        message: Aws("Cluster id '{}' is not valid."),
    }

    /// There is no such cluster: the wording of the job flow operations.
    CLUSTER_UNKNOWN_AS_JOB_FLOW: RefusalRule {
        effect: Validation,
        basis: Observed(suite!("op_jobflow_style_ops_reject_unknown_cluster")),
        message: Aws("Specified job flow ID not valid."),
    }

    /// There is no such cluster: the wording of AddInstanceFleet.
    CLUSTER_UNKNOWN_TO_FLEET: RefusalRule {
        effect: InvalidRequest,
        basis: Observed(suite!("op_cluster_id_mutations_reject_unknown_cluster")),
        message: Aws("Specified job flow ID not valid."),
    }

    /// There is no such cluster: the wording of SetVisibleToAllUsers.
    CLUSTER_UNKNOWN_TO_VISIBILITY: RefusalRule {
        effect: Validation,
        basis: Observed(suite!("op_jobflow_style_ops_reject_unknown_cluster")),
        message: Aws("Job flow id '{}' is not valid."),
    }

    /// There is no such cluster: the wording of GetClusterSessionCredentials.
    CLUSTER_UNKNOWN_TO_CREDENTIALS: RefusalRule {
        effect: InvalidRequest,
        basis: Observed(suite!("op_cluster_id_mutations_reject_unknown_cluster")),
        message: Aws("Cluster id is not valid."),
    }

    /// There is no such cluster: the wording of CreatePersistentAppUI.
    CLUSTER_UNKNOWN_TO_UI: RefusalRule {
        effect: Validation,
        basis: Observed(suite!("op_app_ui_ops_reject_unknown_targets")),
        message: Aws("Cluster id is not valid."),
    }

    /// A cluster id has quotes, spaces or other stray characters in it.
    CLUSTER_ID_MALFORMED: RefusalRule {
        effect: Validation,
        basis: Observed(github!("hms-dbmi/hail-on-AWS-spot-instances/issues/8")),
        message: Aws("clusterId '{}' is not valid."),
    }

    /// A job flow id has stray characters in it.
    JOB_FLOW_ID_MALFORMED: RefusalRule {
        effect: Validation,
        basis: Observed(github!("aws/aws-cdk/issues/13735")),
        message: Aws("jobFlowId '{}' is not valid."),
    }

    /// The list of job flow ids is empty.
    JOB_FLOW_IDS_EMPTY: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Inferred(MRJOB),
        message: Borrowed("The JobFlowId list cannot be empty."),
    }

    /// TerminateJobFlows takes at most 10 clusters.
    TERMINATE_TOO_MANY: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Inferred(api!("TerminateJobFlows")),
        message: Ours("At most 10 job flows can be terminated in one request."),
    }

    /// A cluster that is ending or has ended cannot be changed.
    CLUSTER_ENDED: RefusalRule {
        effect: Validation,
        cause: ClusterEnded,
        basis: Observed(suite!("emr_run_step_spark")),
        message: Aws(
            "A job flow that is shutting down, terminated, or finished may not be modified."
        ),
    }

    /// The same, from the operations that answer with InvalidRequestException.
    CLUSTER_ENDED_INVALID_REQUEST: RefusalRule {
        effect: InvalidRequest,
        cause: ClusterEnded,
        basis: Observed(suite!("modify_instance_fleet_terminated_cluster_rejected")),
        message: Aws(
            "A job flow that is shutting down, terminated, or finished may not be modified."
        ),
    }

    /// A protected cluster cannot be terminated. No other cluster in the call is either.
    TERMINATION_PROTECTED: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Observed(suite!("termination_protection_blocks_terminate_job_flows")),
        message: Aws(
            "Could not shut down one or more job flows since they are termination protected."
        ),
    }

    /// An idle timeout is from a minute to a week.
    IDLE_TIMEOUT_RANGE: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Observed(suite!("auto_termination_policy_invalid_idle_timeout_rejected")),
        message: Aws(
            "Auto-termination policy IdleTimeout must be within a minimum of 60 seconds, and a \
             maximum of 604800 seconds."
        ),
    }

    /// An auto-termination policy needs release 5.30.0 or later, but not 6.0.x. Terraform looks for
    /// these words.
    AUTO_TERMINATION_NEEDS_RELEASE: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Reported(github!(
            "hashicorp/terraform-provider-aws/blob/main/internal/service/emr/cluster.go"
        )),
        message: Aws(
            "Auto-termination is not available for this account when using this release of EMR."
        ),
    }

    /// CreatedAfter is later than CreatedBefore.
    DATES_BACKWARDS: RefusalRule {
        effect: InvalidRequestWithCode("INVALID_DATES_CREATED_AFTER_AFTER_CREATED_BEFORE"),
        can_be_disabled: true,
        basis: Reported(RECORDED),
        message: Aws("createdAfter date cannot be after createdBefore date."),
    }

    /// ModifyCluster was given a level below 1 or above 6400.
    CONCURRENCY_INVALID: RefusalRule {
        effect: InvalidRequest,
        basis: Observed(suite!("modify_cluster_step_concurrency_level_out_of_range_rejected")),
        message: Aws("Invalid step concurrency level."),
    }

    /// ModifyCluster was given a level from 257 to 6400.
    CONCURRENCY_TOO_HIGH: RefusalRule {
        effect: InvalidRequest,
        basis: Observed(suite!("modify_cluster_step_concurrency_level_out_of_range_rejected")),
        message: Aws("Invalid step concurrency level. Allowed level is from 1 to 256"),
    }

    /// Above concurrency 1, an added step must say CONTINUE.
    STEP_ACTION_NEEDS_SERIAL: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Observed(suite!("spark_terminate_cluster_action_rejected_at_step_concurrency_two")),
        message: Aws("Action on failure '{}' is invalid."),
    }

    /// At most 256 steps are pending or running.
    STEPS_TOO_MANY: RefusalRule {
        effect: Validation,
        cause: Temporary,
        can_be_disabled: true,
        basis: Observed(github!("gchq/sleeper/issues/4434")),
        message: Aws(
            "Maximum number of active steps(State = 'Running', 'Pending' or 'Cancel_Pending') for \
             cluster exceeded."
        ),
    }

    /// From emr-7.14.0, one request adds or cancels at most 100 steps.
    STEPS_IN_REQUEST_TOO_MANY: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Documented(guide!("emr-work-with-steps")),
        message: Ours("At most 100 steps can be added or cancelled in one request."),
    }

    /// A step is added without a role, and the cluster's security configuration turns runtime roles
    /// on.
    RUNTIME_ROLE_MISSING: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Observed(github!("awslabs/amazon-emr-cli/pull/21")),
        message: Aws(
            "Runtime roles are required for this cluster. Please specify the role using the \
             ExecutionRoleArn parameter."
        ),
    }

    /// A step is added with a role, and the cluster has no runtime roles. AWS's message has one more
    /// sentence, which is not known.
    RUNTIME_ROLE_UNSUPPORTED: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Observed(github!("awslabs/amazon-emr-cli/pull/21")),
        message: Aws("Runtime roles are not supported on this cluster."),
    }

    /// The strings of a step total at most 10,240 characters.
    STEP_TOO_LONG: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Documented(api!("AddJobFlowSteps")),
        message: Ours("The strings in a HadoopJarStep may not total more than 10240 characters."),
    }

    /// The cluster has no such step.
    STEP_UNKNOWN: RefusalRule {
        effect: InvalidRequest,
        basis: Inferred(MRJOB),
        message: Borrowed("Step id '{}' is not valid."),
    }

    /// ListSteps takes at most 10 ids, and CancelSteps 256.
    STEP_IDS_TOO_MANY: RefusalRule {
        effect: InvalidRequest,
        can_be_disabled: true,
        basis: Documented(api!("ListSteps")),
        message: Ours("At most {} step ids may be specified."),
    }

    /// ListSteps takes ids or states.
    STEP_FILTERS_MIXED: RefusalRule {
        effect: InvalidRequest,
        can_be_disabled: true,
        basis: Inferred(MRJOB),
        message: Borrowed("Cannot specify both StepIds and StepStates."),
    }

    /// CancelSteps needs release 4.8.0 or later, but not 5.0.0.
    CANCEL_NEEDS_RELEASE: RefusalRule {
        effect: InvalidRequest,
        can_be_disabled: true,
        basis: Documented(api!("CancelSteps")),
        message: Ours("CancelSteps is not supported for the release {}."),
    }

    /// AddTags was given no tags.
    TAGS_EMPTY: RefusalRule {
        effect: InvalidRequest,
        can_be_disabled: true,
        basis: Observed(suite!("op_tag_ops_reject_unknown_resource")),
        message: Aws("Tags cannot be null or empty."),
    }

    /// A key is 1 to 128 characters.
    TAG_KEY_LENGTH: RefusalRule {
        effect: InvalidRequest,
        can_be_disabled: true,
        basis: Inferred(MRJOB),
        message: Borrowed(
            "Invalid tag key: '{}'. Tag keys must be between 1 and 128 characters in length."
        ),
    }

    /// A value is at most 256 characters.
    TAG_VALUE_LENGTH: RefusalRule {
        effect: InvalidRequest,
        can_be_disabled: true,
        basis: Documented(api!("AddTags")),
        message: Ours(
            "Invalid tag value: '{}'. Tag values must be at most 256 characters in length."
        ),
    }

    /// A key or value has another symbol. A backslash is refused though the message lists it, and
    /// `@` is accepted.
    TAG_CHARACTERS: RefusalRule {
        effect: InvalidRequest,
        can_be_disabled: true,
        basis: Observed(suite!("unicode_tag_value_round_trip")),
        message: Aws(
            "Invalid tag {}: '{}'. Tag {}s may only contain unicode letters, digits, whitespace, \
             or one of these symbols: '_ . : / = + \\ -'."
        ),
    }

    /// Keys that start with `aws:` are reserved.
    TAG_KEY_RESERVED: RefusalRule {
        effect: InvalidRequest,
        can_be_disabled: true,
        basis: Documented(guide!("emr-plan-tags-restrictions")),
        message: Ours("Invalid tag key: '{}'. Tag keys may not start with 'aws:'."),
    }

    /// A resource has at most 50 tags.
    TAGS_TOO_MANY: RefusalRule {
        effect: InvalidRequest,
        can_be_disabled: true,
        basis: Documented(guide!("emr-plan-tags-restrictions")),
        message: Ours("A resource can have at most 50 tags."),
    }

    /// The tags of an ended cluster are frozen.
    TAGS_OF_ENDED_CLUSTER: RefusalRule {
        effect: InvalidRequest,
        cause: ClusterEnded,
        can_be_disabled: true,
        basis: Inferred(MRJOB),
        message: Borrowed("Tags cannot be modified on terminated clusters."),
    }
}
