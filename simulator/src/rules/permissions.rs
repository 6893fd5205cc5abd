//! What IAM denies: to the caller, to the service role, and to the roles on the nodes.

use super::{declare::*, sources::*};
use crate::wire::ClusterStateChangeReasonCode::*;

rules! {
    /// The caller's policies do not allow the call, or an `access-denied` fault fired. The message
    /// goes on with the kind of policy that denied it.
    ACCESS_DENIED: RefusalRule {
        effect: OtherError("AccessDeniedException", 400),
        can_be_disabled: true,
        basis: Observed(search!("perform%3A%20elasticmapreduce%3ARunJobFlow")),
        message: Aws("User: {} is not authorized to perform: {} on resource: {}"),
    }

    /// The account has never run EMR, and the caller may not make the role that cleans up after it.
    SERVICE_LINKED_ROLE_MISSING: FailureRule {
        effect: EndsCluster(ValidationError, None),
        can_be_disabled: true,
        basis: Observed(github!("awslabs/aws-emr-launch/issues/21")),
        message: Aws(
            "Service-linked role 'AWSServiceRoleForEMRCleanup' for EMR is required. Please create \
             this role directly or add permission to create it in your IAM entity."
        ),
    }

    /// The service role does not exist. That a wrong trust gives the same words is inferred.
    SERVICE_ROLE_INVALID: FailureRule {
        effect: EndsCluster(ValidationError, None),
        can_be_disabled: true,
        basis: Observed(github!("josephmachado/beginner_de_project/issues/28")),
        message: Aws("EMR service role {} is invalid"),
    }

    /// The service role may not do in EC2 what the launch needs, or may not pass a role on. Which
    /// calls it needs is inferred, and so is that a live cluster's group is SUSPENDED instead.
    SERVICE_ROLE_LACKS_EC2_PERMISSIONS: FailureRule {
        effect: EndsCluster(ValidationError, None),
        can_be_disabled: true,
        basis: Observed(github!("hashicorp/terraform-provider-aws/issues/14788")),
        message: Aws("Service role {} has insufficient EC2 permissions"),
    }

    /// The cluster's AutoScalingRole does not exist, does not trust Application Auto Scaling, or
    /// may not be passed to it.
    SCALING_ROLE_INVALID: FailureRule {
        effect: LeavesState("the policy is FAILED"),
        can_be_disabled: true,
        basis: Observed(github!("cloudposse/terraform-aws-emr-cluster/pull/11")),
        message: Aws("Failed to provision the AutoScaling policy: Unable to assume IAM role: {}"),
    }

    /// The instance profile's role does not trust EC2. That the launch is accepted was seen, and
    /// the reason is a guess.
    INSTANCE_PROFILE_WITHOUT_TRUST: FailureRule {
        effect: EndsCluster(ValidationError, None),
        can_be_disabled: true,
        basis: Inferred(github!(
            "aws/aws-emulator-evaluation-suite/blob/4df2823b/behavioral/emr__glue__s3/",
            "check_emr_cluster_instance_role_trust_mismatch_negative.py"
        )),
        message: Ours("The instances could not assume the role of instance profile {}."),
    }

    /// The instance profile holds no role. How EMR reports that is not known.
    INSTANCE_PROFILE_EMPTY: FailureRule {
        effect: EndsCluster(ValidationError, None),
        can_be_disabled: true,
        basis: Inferred(guide!("emr-iam-role-for-ec2")),
        message: Ours("Instance profile {} holds no role."),
    }

    /// A step's runtime role does not exist, or the instance profile's role may not assume it.
    RUNTIME_ROLE_INVALID: FailureRule {
        effect: LeavesState("the step is FAILED"),
        can_be_disabled: true,
        basis: Inferred(guide!("emr-steps-runtime-roles")),
        message: Ours("The runtime role {} could not be assumed."),
    }

    /// A step's role may not read or write a file in S3 that the step needs.
    STEP_FILE_DENIED: FailureRule {
        effect: LeavesState("the step is FAILED"),
        can_be_disabled: true,
        basis: Observed(github!(
            "aws/aws-emulator-evaluation-suite/blob/4df2823b/behavioral/emr__glue__s3/",
            "check_emr_step_missing_s3_input_read_permission_negative.py"
        )),
        message: Ours("Access Denied (Status Code: 403; Error Code: AccessDenied) for s3://{}"),
    }

    /// The nodes' role may not write under the LogUri. EMR's answers show nothing of it.
    LOGS_DENIED: FailureRule {
        effect: LeavesState("there are no logs"),
        can_be_disabled: true,
        basis: Documented(guide!("emr-iam-role-for-ec2")),
        message: Ours("No logs are written."),
    }
}
