//! Refusals that come before an operation looks at its input.

use super::{declare::*, sources::*};

rules! {
    /// X-Amz-Target is missing, or names no operation of EMR.
    OPERATION_UNKNOWN: RefusalRule {
        effect: OtherError("UnknownOperationException", 400),
        basis: Inferred(search!("UnknownOperationException")),
        message: Borrowed(""),
    }

    /// DescribeJobFlows is refused, whatever it asks.
    OPERATION_DEPRECATED: RefusalRule {
        effect: Validation,
        basis: Observed(suite!("op_describe_job_flows_is_deprecated")),
        message: Aws(
            "DescribeJobFlows API is deprecated. Please refer to \
             http://docs.aws.amazon.com/ElasticMapReduce/latest/API/API_DescribeJobFlows.html for \
             further information."
        ),
    }

    /// The body is not a JSON object, or is nested more than 127 deep.
    BODY_NOT_JSON: RefusalRule {
        effect: OtherError("SerializationException", 400),
        basis: Inferred(search!("NUMBER_VALUE%20can%20not%20be%20converted%20to%20a%20String")),
        message: Borrowed(""),
    }

    /// A member has the wrong JSON type.
    MEMBER_WRONG_TYPE: RefusalRule {
        effect: OtherError("SerializationException", 400),
        basis: Inferred(search!("STRING_VALUE%20cannot%20be%20converted%20to%20Integer")),
        message: Borrowed("{}"),
    }

    /// A member is missing, or breaks a length, range, pattern or enum of the API model.
    MODEL_CONSTRAINT: RefusalRule {
        effect: Validation,
        basis: Inferred(MRJOB),
        message: Borrowed("{} detected: {}"),
    }

    /// The marker or token did not come from this list.
    MARKER_MALFORMED: RefusalRule {
        effect: InvalidRequestWithCode("MalformedMarker"),
        basis: Reported(RECORDED),
        message: Aws("Marker '{}' is not valid."),
    }

    /// ListClusters was given a state that does not exist.
    CLUSTER_STATE_UNKNOWN: RefusalRule {
        effect: InvalidRequest,
        basis: Observed(suite!("op_list_clusters_rejects_invalid_state_filter")),
        message: Aws("Cluster states [{}] are not valid."),
    }

    /// A scaling rule has a ComparisonOperator that does not exist.
    SCALING_COMPARISON_UNKNOWN: RefusalRule {
        effect: Validation,
        basis: Observed(suite!("put_autoscaling_policy_malformed_rule_rejected")),
        message: Aws("The supplied cloud watch comparison operator is invalid."),
    }

    /// IdentityType is neither USER nor GROUP.
    IDENTITY_TYPE_UNKNOWN: RefusalRule {
        effect: RelayedFrom("AWSEditors"),
        basis: Observed(suite!(
            "list_studio_session_mappings_invalid_identity_type_filter_rejected"
        )),
        message: Aws("IdentityType is not valid."),
    }

    /// ListNotebookExecutions was given a status that does not exist.
    NOTEBOOK_STATUS_UNKNOWN: RefusalRule {
        effect: RelayedFrom("AWSEditors"),
        basis: Observed(suite!("list_notebook_executions_invalid_status_filter_rejected")),
        message: Aws("Invalid Execution Status: {}"),
    }

    /// The account is over a rate limit, or a `throttle` fault fired.
    THROTTLED: RefusalRule {
        effect: OtherError("ThrottlingException", 400),
        cause: Temporary,
        basis: Observed(github!("snowplow/snowplow/issues/3028")),
        message: Aws("Rate exceeded"),
    }

    /// An `internal-error` fault fired.
    INTERNAL_ERROR: RefusalRule {
        effect: OtherError("InternalFailure", 500),
        cause: Temporary,
        basis: Observed(github!("awsdocs/amazon-emr-release-guide/issues/13")),
        message: Aws("An Internal server error occurred"),
    }

    /// An `unavailable` fault fired.
    SERVICE_UNAVAILABLE: RefusalRule {
        effect: OtherError("ServiceUnavailable", 503),
        cause: Temporary,
        basis: Inferred(OWN),
        message: Ours("The service is unavailable. Try again."),
    }

    /// An `error` fault fired, with any status, code and message. This rule is the simulator's own.
    SCRIPTED_ERROR: RefusalRule {
        effect: Validation,
        cause: Temporary,
        basis: Inferred(OWN),
        message: Ours("{}"),
    }

    /// The request is for another AWS service. This rule is the simulator's own.
    SERVICE_NOT_EMR: RefusalRule {
        effect: OtherError("AccessDenied", 403),
        cause: Temporary,
        basis: Inferred(OWN),
        message: Ours(
            "This endpoint is emr-sim, which serves Amazon EMR only (and STS GetCallerIdentity and \
             AssumeRole). The request was for {}. For other services, add `--companion moto`, or \
             `companion='moto'` in the pytest fixture."
        ),
    }

    /// The request passes a limit that protects the simulator. This rule is the simulator's own.
    SIMULATOR_LIMIT: RefusalRule {
        effect: Validation,
        basis: Inferred(OWN),
        message: Ours("emr-sim takes at most {}."),
    }
}
