rules! {
    /// There is no such cluster: the wording of reads and of the newer operations.
    CLUSTER_UNKNOWN: Coded("MalformedClusterId"), Observed(suite!("op_cluster_read_ops_reject_unknown_cluster")), Aws "Cluster id '{}' is not valid.";
    /// There is no such cluster: the wording of the policy operations and of ModifyInstanceGroups.
    CLUSTER_UNKNOWN_TO_POLICY: Validation, Observed(suite!("op_auto_termination_policy_ops_reject_unknown_cluster")), Aws "Cluster id '{}' is not valid.";
    /// There is no such cluster: the wording of the job flow operations.
    CLUSTER_UNKNOWN_AS_JOB_FLOW: Validation, Observed(suite!("op_jobflow_style_ops_reject_unknown_cluster")), Aws "Specified job flow ID not valid.";
    /// There is no such cluster: the wording of AddInstanceFleet.
    CLUSTER_UNKNOWN_TO_FLEET: Invalid, Observed(suite!("op_cluster_id_mutations_reject_unknown_cluster")), Aws "Specified job flow ID not valid.";
    /// There is no such cluster: the wording of SetVisibleToAllUsers.
    CLUSTER_UNKNOWN_TO_VISIBILITY: Validation, Observed(suite!("op_jobflow_style_ops_reject_unknown_cluster")), Aws "Job flow id '{}' is not valid.";
    /// There is no such cluster: the wording of GetClusterSessionCredentials.
    CLUSTER_UNKNOWN_TO_CREDENTIALS: Invalid, Observed(suite!("op_cluster_id_mutations_reject_unknown_cluster")), Aws "Cluster id is not valid.";
    /// There is no such cluster: the wording of CreatePersistentAppUI.
    CLUSTER_UNKNOWN_TO_UI: Validation, Observed(suite!("op_app_ui_ops_reject_unknown_targets")), Aws "Cluster id is not valid.";
    /// A cluster id has quotes, spaces or other stray characters in it.
    CLUSTER_ID_MALFORMED: Validation, Observed(github!("hms-dbmi/hail-on-AWS-spot-instances/issues/8")), Aws "clusterId '{}' is not valid.";
    /// A job flow id has stray characters in it.
    JOB_FLOW_ID_MALFORMED: Validation, Observed(github!("aws/aws-cdk/issues/13735")), Aws "jobFlowId '{}' is not valid.";
    /// The list of job flow ids is empty.
    JOB_FLOW_IDS_EMPTY: Validation, Inferred(MRJOB), Borrowed "The JobFlowId list cannot be empty.";
    /// A cluster that is ending or has ended cannot be changed.
    CLUSTER_ENDED: Validation, Observed(suite!("emr_run_step_spark")),
        Aws "A job flow that is shutting down, terminated, or finished may not be modified.";
    /// The same, from the operations that answer with InvalidRequestException.
    CLUSTER_ENDED_INVALID_REQUEST: Invalid, Observed(suite!("modify_instance_fleet_terminated_cluster_rejected")),
        Aws "A job flow that is shutting down, terminated, or finished may not be modified.";
    /// A protected cluster cannot be terminated. No other cluster in the call is either.
    TERMINATION_PROTECTED: Validation, Observed(suite!("termination_protection_blocks_terminate_job_flows")),
        Aws "Could not shut down one or more job flows since they are termination protected.";
    /// An idle timeout is from a minute to a week.
    IDLE_TIMEOUT_RANGE: Validation, Observed(suite!("auto_termination_policy_invalid_idle_timeout_rejected")),
        Aws "Auto-termination policy IdleTimeout must be within a minimum of 60 seconds, and a maximum of 604800 seconds.";
    /// CreatedAfter is later than CreatedBefore.
    DATES_BACKWARDS: Coded("INVALID_DATES_CREATED_AFTER_AFTER_CREATED_BEFORE"), Observed(RECORDED), Aws "createdAfter date cannot be after createdBefore date.";
    /// ModifyCluster was given a level below 1 or above 6400.
    CONCURRENCY_INVALID: Invalid, Observed(suite!("modify_cluster_step_concurrency_level_out_of_range_rejected")), Aws "Invalid step concurrency level.";
    /// ModifyCluster was given a level from 257 to 6400.
    CONCURRENCY_TOO_HIGH: Invalid, Observed(suite!("modify_cluster_step_concurrency_level_out_of_range_rejected")),
        Aws "Invalid step concurrency level. Allowed level is from 1 to 256";
    /// Above concurrency 1, an added step must say CONTINUE.
    STEP_ACTION_NEEDS_SERIAL: Validation, Observed(suite!("spark_terminate_cluster_action_rejected_at_step_concurrency_two")), Aws "Action on failure '{}' is invalid.";
    /// At most 256 steps are pending or running.
    STEPS_TOO_MANY: Validation, Observed(github!("gchq/sleeper/issues/4434")),
        Aws "Maximum number of active steps(State = 'Running', 'Pending' or 'Cancel_Pending') for cluster exceeded.";
    /// The strings of a step total at most 10,240 characters.
    STEP_TOO_LONG: Validation, Documented(api!("AddJobFlowSteps")), Ours "The strings in a HadoopJarStep may not total more than 10240 characters.";
    /// The cluster has no such step.
    STEP_UNKNOWN: Invalid, Inferred(MRJOB), Borrowed "Step id '{}' is not valid.";
    /// ListSteps takes at most 10 ids, and CancelSteps 256.
    STEP_IDS_TOO_MANY: Invalid, Documented(api!("ListSteps")), Ours "At most {} step ids may be specified.";
    /// ListSteps takes ids or states.
    STEP_FILTERS_MIXED: Invalid, Inferred(MRJOB), Borrowed "Cannot specify both StepIds and StepStates.";
    /// CancelSteps needs release 4.8.0 or later, but not 5.0.0.
    CANCEL_NEEDS_RELEASE: Invalid, Documented(api!("CancelSteps")), Ours "CancelSteps is not supported for the release {}.";
    /// AddTags was given no tags.
    TAGS_EMPTY: Invalid, Observed(suite!("op_tag_ops_reject_unknown_resource")), Aws "Tags cannot be null or empty.";
    /// A key is 1 to 128 characters.
    TAG_KEY_LENGTH: Invalid, Inferred(MRJOB), Borrowed "Invalid tag key: '{}'. Tag keys must be between 1 and 128 characters in length.";
    /// A value is at most 256 characters.
    TAG_VALUE_LENGTH: Invalid, Documented(api!("AddTags")), Ours "Invalid tag value: '{}'. Tag values must be at most 256 characters in length.";
    /// A key or value has another symbol. A backslash is refused though the message lists it, and `@` is accepted.
    TAG_CHARACTERS: Invalid, Observed(suite!("unicode_tag_value_round_trip")),
        Aws "Invalid tag {}: '{}'. Tag {}s may only contain unicode letters, digits, whitespace, or one of these symbols: '_ . : / = + \\ -'.";
    /// Keys that start with `aws:` are reserved.
    TAG_KEY_RESERVED: Invalid, Documented(guide!("emr-plan-tags-restrictions")), Ours "Invalid tag key: '{}'. Tag keys may not start with 'aws:'.";
    /// A resource has at most 50 tags.
    TAGS_TOO_MANY: Invalid, Documented(guide!("emr-plan-tags-restrictions")), Ours "A resource can have at most 50 tags.";
    /// The tags of an ended cluster are frozen.
    TAGS_OF_ENDED_CLUSTER: Invalid, Inferred(MRJOB), Borrowed "Tags cannot be modified on terminated clusters.";
}
