rules! {
    /// X-Amz-Target is missing, or names no operation of EMR.
    OPERATION_UNKNOWN: Other("UnknownOperationException", 400), Inferred(search!("UnknownOperationException")), Borrowed "";
    /// DescribeJobFlows is refused, whatever it asks.
    OPERATION_DEPRECATED: Validation, Observed(suite!("op_describe_job_flows_is_deprecated")),
        Aws "DescribeJobFlows API is deprecated. Please refer to http://docs.aws.amazon.com/ElasticMapReduce/latest/API/API_DescribeJobFlows.html for further information.";
    /// The body is not a JSON object, or is nested more than 127 deep.
    BODY_NOT_JSON: Other("SerializationException", 400), Inferred(search!("NUMBER_VALUE%20can%20not%20be%20converted%20to%20a%20String")), Borrowed "";
    /// A member has the wrong JSON type.
    MEMBER_WRONG_TYPE: Other("SerializationException", 400), Inferred(search!("STRING_VALUE%20cannot%20be%20converted%20to%20Integer")), Borrowed "{}";
    /// A member is missing, or breaks a length, range, pattern or enum of the API model.
    MODEL_CONSTRAINT: Validation, Inferred(MRJOB), Borrowed "{} detected: {}";
    /// The marker or token did not come from this list.
    MARKER_MALFORMED: Coded("MalformedMarker"), Observed(RECORDED), Aws "Marker '{}' is not valid.";
    /// ListClusters was given a state that does not exist.
    CLUSTER_STATE_UNKNOWN: Invalid, Observed(suite!("op_list_clusters_rejects_invalid_state_filter")), Aws "Cluster states [{}] are not valid.";
    /// A scaling rule has a ComparisonOperator that does not exist.
    SCALING_COMPARISON_UNKNOWN: Validation, Observed(suite!("put_autoscaling_policy_malformed_rule_rejected")),
        Aws "The supplied cloud watch comparison operator is invalid.";
    /// IdentityType is neither USER nor GROUP.
    IDENTITY_TYPE_UNKNOWN: Relayed("AWSEditors"), Observed(suite!("list_studio_session_mappings_invalid_identity_type_filter_rejected")),
        Aws "IdentityType is not valid.";
    /// ListNotebookExecutions was given a status that does not exist.
    NOTEBOOK_STATUS_UNKNOWN: Relayed("AWSEditors"), Observed(suite!("list_notebook_executions_invalid_status_filter_rejected")),
        Aws "Invalid Execution Status: {}";
    /// The account is over a rate limit, or a `throttle` fault fired.
    THROTTLED: Other("ThrottlingException", 400), Observed(github!("snowplow/snowplow/issues/3028")), Aws "Rate exceeded";
    /// An `internal-error` fault fired.
    INTERNAL_ERROR: Other("InternalServerError", 500), Documented(api!("RunJobFlow")), Aws "";
    /// An `unavailable` fault fired.
    SERVICE_UNAVAILABLE: Other("ServiceUnavailable", 503), Inferred(OWN), Ours "The service is unavailable. Try again.";
    /// The request is for another AWS service. This rule is the simulator's own.
    SERVICE_NOT_EMR: Other("AccessDenied", 403), Inferred(OWN),
        Ours "This endpoint is emr-sim, which serves Amazon EMR only (and STS GetCallerIdentity). The request was for {}.";
    /// The request passes a limit that protects the simulator. This rule is the simulator's own.
    SIMULATOR_LIMIT: Validation, Inferred(OWN), Ours "emr-sim takes at most {}.";
}
