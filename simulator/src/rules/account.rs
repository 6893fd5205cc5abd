//! Refusals about the catalogue, security configurations, account settings and Studios.

use super::{declare::*, sources::*};

rules! {
    /// DescribeReleaseLabel was given a label that does not exist.
    DESCRIBED_RELEASE_UNKNOWN: RefusalRule {
        effect: InvalidRequest,
        basis: Observed(suite!("op_describe_release_label_unknown_fails")),
        message: Aws("The release label isn't valid."),
    }

    /// ListSupportedInstanceTypes was given a label that does not exist.
    LISTED_RELEASE_UNKNOWN: RefusalRule {
        effect: InvalidRequest,
        basis: Observed(suite!("op_list_supported_instance_types_unknown_release_fails")),
        message: Aws("The supplied release label is invalid: {}."),
    }

    /// There is no such security configuration.
    SECURITY_CONFIGURATION_UNKNOWN: RefusalRule {
        effect: InvalidRequestWithCode("ResourceNotFound"),
        basis: Observed(suite!("security_configuration_roundtrip")),
        message: Aws("Security configuration with name \"{}\" does not exist."),
    }

    /// The name is in use for another document.
    SECURITY_CONFIGURATION_EXISTS: RefusalRule {
        effect: InvalidRequest,
        basis: Observed(suite!("op_duplicate_security_configuration_name_fails")),
        message: Aws("SecurityConfiguration with name '{}' already exists."),
    }

    /// The document is not a JSON object.
    SECURITY_CONFIGURATION_MALFORMED: RefusalRule {
        effect: InvalidRequest,
        basis: Observed(suite!("op_malformed_security_configuration_json_fails")),
        message: Aws("Invalid security configuration; Malformed Json string."),
    }

    /// There is no such S3 encryption mode.
    SECURITY_CONFIGURATION_MODE: RefusalRule {
        effect: InvalidRequest,
        basis: Observed(suite!("security_configuration_rejects_illegal_encryption_semantics")),
        message: Aws(
            "Invalid security configuration; instance value ({}) is not allowed; allowed values: \
             [SSE-S3, SSE-KMS, CSE-KMS, CSE-Custom]."
        ),
    }

    /// A KMS mode needs a key.
    SECURITY_CONFIGURATION_KEY: RefusalRule {
        effect: InvalidRequest,
        basis: Observed(suite!("security_configuration_rejects_illegal_encryption_semantics")),
        message: Aws(
            "Invalid security configuration; AwsKmsKey are required for 'SSE-KMS' or 'CSE-KMS' \
             EncryptionMode."
        ),
    }

    /// A cluster that has not ended uses the security configuration.
    SECURITY_CONFIGURATION_IN_USE: RefusalRule {
        effect: InvalidRequest,
        cause: Temporary,
        can_be_disabled: true,
        basis: Inferred(suite!("get_cluster_session_credentials_returns_scoped_credentials")),
        message: Ours(
            "Security configuration '{}' cannot be deleted because it is in use by active \
             clusters."
        ),
    }

    /// A port range runs backwards.
    PORT_RANGE_BACKWARDS: RefusalRule {
        effect: InvalidRequest,
        can_be_disabled: true,
        basis: Observed(suite!("block_public_access_configuration_overlapping_ranges_rejected")),
        message: Aws(
            "The specified port range ({}, {}) is not valid. Min Range must be less than or equal \
             to Max Range."
        ),
    }

    /// A platform is given once, is encrypted only when enabled, and shares its key with the
    /// others.
    SYSTEM_TABLES_INVALID: RefusalRule {
        effect: Validation,
        basis: Documented(api!("PutSystemTablesConfiguration")),
        message: Ours("Invalid system tables configuration: {}."),
    }

    /// There is no such Studio.
    STUDIO_UNKNOWN: RefusalRule {
        effect: RelayedFrom("AWSEditors"),
        basis: Observed(suite!("op_studio_unknown_id_operations_fail")),
        message: Aws("Studio does not exist."),
    }

    /// A Studio in SSO mode needs a user role.
    STUDIO_USER_ROLE_MISSING: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Reported(suite!("concurrent_studio_session_mapping_updates_consistent")),
        message: Aws("UserRole is required to create a studio with SSO auth-mode"),
    }

    /// A Studio in IAM mode takes no user role.
    STUDIO_USER_ROLE_UNWANTED: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Reported(github!("cloudtools/troposphere/issues/1955")),
        message: Ours("UserRole cannot be given to create a studio with IAM auth-mode"),
    }

    /// The service role of a Studio or a notebook does not exist, or does not trust EMR.
    EDITOR_ROLE_UNKNOWN: RefusalRule {
        effect: RelayedFrom("AWSEditors"),
        can_be_disabled: true,
        basis: Observed(suite!("op_create_studio_rejects_unresolvable_network")),
        message: Aws("This entity does not have permissions to assume role '{}'"),
    }

    /// A Studio has 1 to 5 subnets.
    STUDIO_SUBNET_COUNT: RefusalRule {
        effect: RelayedFrom("AWSEditors"),
        can_be_disabled: true,
        basis: Documented(api!("CreateStudio")),
        message: Ours("A Studio must have from 1 to 5 subnets."),
    }

    /// A subnet or security group of a Studio does not exist. The source shows it for subnets.
    STUDIO_NETWORK_UNKNOWN: RefusalRule {
        effect: RelayedFrom("AWSEditors"),
        can_be_disabled: true,
        basis: Reported(github!(
            "aws/aws-emulator/blob/9323012ca24ee2fc40945081940c34c1b8b4039e/",
            "services/service-com-amazonaws-emr-elasticmapreduce/src/state/studio_network.rs"
        )),
        message: Aws("{} is not valid."),
    }

    /// A Studio keeps every subnet that it has.
    STUDIO_SUBNET_DROPPED: RefusalRule {
        effect: RelayedFrom("AWSEditors"),
        can_be_disabled: true,
        basis: Documented(api!("UpdateStudio")),
        message: Ours("The subnet {} cannot be removed from a Studio."),
    }

    /// Session mappings need a Studio in SSO mode.
    MAPPING_NEEDS_SSO: RefusalRule {
        effect: RelayedFrom("AWSEditors"),
        can_be_disabled: true,
        basis: Inferred(suite!("studio_session_mapping_invalid_identity_rejected")),
        message: Ours("Session mappings are supported only for a Studio with SSO auth-mode."),
    }

    /// An identity is given by name or by id.
    MAPPING_IDENTITY_AMBIGUOUS: RefusalRule {
        effect: RelayedFrom("AWSEditors"),
        basis: Observed(suite!("studio_session_mapping_missing_identity_rejected")),
        message: Aws(
            "Either IdentityName or IdentityId must be specified and only one of them must be \
             specified."
        ),
    }

    /// The id is a group's and was given as a user's, or the reverse.
    MAPPING_IDENTITY_INVALID: RefusalRule {
        effect: RelayedFrom("AWSEditors"),
        basis: Observed(suite!("update_studio_session_mapping_conflicting_identity_type_rejected")),
        message: Aws("IdentityId is invalid."),
    }

    /// The session policy is not the ARN of a policy.
    MAPPING_POLICY_MALFORMED: RefusalRule {
        effect: RelayedFrom("AWSEditors"),
        can_be_disabled: true,
        basis: Observed(suite!("studio_session_mapping_invalid_session_policy_arn_rejected")),
        message: Aws("SessionPolicyArn is malformed."),
    }

    /// The identity is mapped already.
    MAPPING_EXISTS: RefusalRule {
        effect: RelayedFrom("AWSEditors"),
        basis: Observed(suite!("studio_session_mapping_duplicate_create_rejected")),
        message: Aws("Studio session mapping already exists."),
    }

    /// The identity is not mapped.
    MAPPING_UNKNOWN: RefusalRule {
        effect: RelayedFrom("AWSEditors"),
        basis: Observed(suite!("delete_studio_session_mapping_then_get_fails")),
        message: Aws("Studio session mapping does not exist."),
    }
}
