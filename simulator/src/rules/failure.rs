//! Failures that come after EMR has accepted a call.

use super::{declare::*, sources::*};
use crate::wire::ClusterStateChangeReasonCode::*;

rules! {
    /// The cluster's zone lacks an instance type.
    TYPE_NOT_IN_ZONE: FailureRule {
        effect: EndsCluster(ValidationError, Some("VALIDATION_ERROR_INSTANCE_TYPE_NOT_SUPPORTED")),
        can_be_disabled: true,
        basis: Observed(ZONE_REPORT),
        message: Aws(
            "The requested instance type {} is not supported in the requested availability zone. \
             Learn more at \
             https://docs.aws.amazon.com/console/elasticmapreduce/ERROR_noinstancetype"
        ),
    }

    /// The subnet does not exist in the region.
    SUBNET_UNKNOWN: FailureRule {
        effect: EndsCluster(ValidationError, None),
        basis: Observed(github!("Wittline/pyspark-on-aws-emr/issues/3")),
        message: Aws(
            "The VPC/subnet configuration was invalid: The subnet configuration was invalid: The \
             subnet {} does not exist."
        ),
    }

    /// The subnet has no route out.
    SUBNET_WITHOUT_ROUTE: FailureRule {
        effect: EndsCluster(ValidationError, None),
        can_be_disabled: true,
        basis: Observed(github!(
            "segmentio/terraform-segment-data-lakes/blob/",
            "eb6c8e13c7548f0198120e7370e221a149cc1a9c/aws_datalake/README.md"
        )),
        message: Aws(
            "The VPC/subnet configuration was invalid: No route to any external sources detected \
             in Route Table for Subnet: {} for VPC: {}"
        ),
    }

    /// The subnet has too few free addresses. That a live cluster's group is SUSPENDED instead is
    /// inferred.
    SUBNET_TOO_SMALL: FailureRule {
        effect: EndsCluster(ValidationError, None),
        can_be_disabled: true,
        basis: Reported(FAILURE_SAMPLES),
        message: Aws(
            "The subnet is not large enough: the default subnet in your VPC is not large enough."
        ),
    }

    /// The key pair does not exist.
    KEY_PAIR_UNKNOWN: FailureRule {
        effect: EndsCluster(ValidationError, Some("VALIDATION_ERROR_INVALID_SSH_KEY_NAME")),
        basis: Observed(github!("Yelp/mrjob/issues/2178")),
        message: Aws("The given SSH key name was invalid"),
    }

    /// A security group does not exist.
    SECURITY_GROUP_UNKNOWN: FailureRule {
        effect: EndsCluster(ValidationError, None),
        basis: Observed(github!("aws-cloudformation/aws-cloudformation-templates/issues/478")),
        message: Aws("The security group '{}' does not exist"),
    }

    /// A private subnet with the caller's own managed groups needs a service access group too.
    SERVICE_ACCESS_GROUP_MISSING: FailureRule {
        effect: EndsCluster(ValidationError, None),
        can_be_disabled: true,
        basis: Observed(github!("hashicorp/terraform/issues/9518")),
        message: Aws(
            "You must also specify a ServiceAccessSecurityGroup if you use custom security groups \
             when creating a cluster in a private subnet."
        ),
    }

    /// A public subnet takes no service access group.
    SERVICE_ACCESS_GROUP_IN_PUBLIC: FailureRule {
        effect: EndsCluster(ValidationError, None),
        can_be_disabled: true,
        basis: Observed(search!("You%20cannot%20specify%20a%20ServiceAccessSecurityGroup")),
        message: Aws(
            "You cannot specify a ServiceAccessSecurityGroup for a cluster launched in public \
             subnet."
        ),
    }

    /// From 5.30.0 until 8.0.0, the service access group must let the master in on port 9443.
    SERVICE_ACCESS_PORT_CLOSED: FailureRule {
        effect: EndsCluster(ValidationError, None),
        can_be_disabled: true,
        basis: Observed(github!("hashicorp/terraform/issues/25673")),
        message: Aws(
            "ServiceAccessSecurityGroup is missing ingress rule from \
             EmrManagedMasterSecurityGroup on port 9443"
        ),
    }

    /// A security group is in another VPC than the subnet. EC2 rules that out.
    SECURITY_GROUP_IN_OTHER_VPC: FailureRule {
        effect: EndsCluster(ValidationError, None),
        can_be_disabled: true,
        basis: Inferred(guide!("emr-man-sec-groups")),
        message: Ours("Security group {} is not in the VPC of subnet {}."),
    }

    /// No security group of the master, or none of the core nodes, lets anything out. EMR adds no
    /// such rule, and its answers show no error.
    NODES_WITHOUT_EGRESS: FailureRule {
        effect: LeavesState("the cluster stays STARTING"),
        can_be_disabled: true,
        basis: Reported(guide!("emr-man-sec-groups")),
        message: Ours("The nodes never report to EMR."),
    }

    /// Block public access is on, and a security group is open to the world on another port.
    PUBLIC_ACCESS_BLOCKED: FailureRule {
        effect: EndsCluster(ValidationError, None),
        basis: Observed(suite!(
            "emr_block_public_access_rejects_a_cluster_with_an_open_security_group"
        )),
        message: Aws(
            "The EC2 Security Groups [{}] contain one or more ingress rules to ports other than \
             [{}] which allow public access."
        ),
    }

    /// A master group has 1 or 3 instances. RunJobFlow has been seen to accept 2.
    MASTER_COUNT: FailureRule {
        effect: EndsCluster(ValidationError, None),
        can_be_disabled: true,
        basis: Inferred(github!("hashicorp/terraform-provider-aws/pull/9235")),
        message: Ours("A master instance group must have 1 or 3 instances."),
    }

    /// The instances would pass the account's EC2 quota. On a live cluster the group is SUSPENDED
    /// instead.
    VCPU_QUOTA: FailureRule {
        effect: EndsCluster(InternalError, None),
        basis: Observed(search!("console%2Felasticmapreduce%2Fvcpu-limit")),
        message: Aws(
            "The request to create the EMR cluster or add EC2 instances to it failed. The number \
             of vCPUs for instance type {} exceeds the EC2 service quota for that type. Request a \
             service quota increase for your AWS account or choose a different instance type and \
             retry the request. For more information, see \
             https://docs.aws.amazon.com/console/elasticmapreduce/vcpu-limit"
        ),
    }

    /// The zone has no on-demand capacity for the master or core nodes.
    NO_CAPACITY: FailureRule {
        effect: EndsCluster(InternalError, Some("INTERNAL_ERROR_EC2_INSUFFICIENT_CAPACITY_AZ")),
        basis: Documented(guide!("emr-EC2_INSUFFICIENT_CAPACITY-error")),
        message: Aws(
            "EC2 is out of capacity for {} in availability zone {}. Learn more at \
             https://docs.aws.amazon.com/console/elasticmapreduce/ERROR_noinstancecapacity"
        ),
    }

    /// A launch's spot target was not met in time, and its TimeoutAction is TERMINATE_CLUSTER.
    SPOT_TIMEOUT: FailureRule {
        effect: EndsCluster(InstanceFleetTimeout, None),
        basis: Documented(api!("SpotProvisioningSpecification")),
        message: Ours(
            "Spot capacity for instance fleet {} was not provisioned within the timeout."
        ),
    }

    /// A bootstrap action exits with an error.
    BOOTSTRAP_ACTION_FAILED: FailureRule {
        effect: EndsCluster(BootstrapFailure, Some("BOOTSTRAP_FAILURE_PRIMARY_WITH_NON_ZERO_CODE")),
        basis: Observed(github!("RetailMeNotSandbox/dart/issues/74")),
        message: Aws(
            "On the master instance ({}), bootstrap action {} returned a non-zero return code"
        ),
    }

    /// A bootstrap action runs for more than 45 minutes. The length is a guess.
    BOOTSTRAP_ACTION_TIMED_OUT: FailureRule {
        effect: EndsCluster(BootstrapFailure, None),
        can_be_disabled: true,
        basis: Observed(github!("snowplow/snowplow/issues/354")),
        message: Aws("On the master instance ({}), bootstrap action {} timed out executing"),
    }

    /// A bootstrap script does not exist, is in another partition, or is denied to the nodes' role.
    BOOTSTRAP_DOWNLOAD_FAILED: FailureRule {
        effect: EndsCluster(BootstrapFailure, Some("BOOTSTRAP_FAILURE_BA_DOWNLOAD_FAILED_PRIMARY")),
        can_be_disabled: true,
        basis: Observed(ZONE_REPORT),
        message: Aws(
            "Master instance ({}) failed attempting to download bootstrap action {} file from S3"
        ),
    }

    /// A step fails, and its ActionOnFailure is TERMINATE_CLUSTER.
    STEP_FAILED: FailureRule {
        effect: EndsCluster(StepFailure, None),
        basis: Observed(suite!("spark_terminate_cluster_action_rejected_at_step_concurrency_two")),
        message: Aws("Shut down as step failed"),
    }

    /// The master is lost, or two of three.
    MASTER_LOST: FailureRule {
        effect: EndsCluster(InstanceFailure, None),
        basis: Observed(github!("Yelp/mrjob/issues/1822")),
        message: Aws("The master node was terminated"),
    }

    /// The only node is lost.
    ONLY_NODE_LOST: FailureRule {
        effect: EndsCluster(InstanceFailure, None),
        basis: Observed(github!("Yelp/mrjob/issues/1822")),
        message: Aws("All instances in the job flow are terminated"),
    }

    /// Every core node is lost.
    CORE_NODES_LOST: FailureRule {
        effect: EndsCluster(InstanceFailure, None),
        basis: Observed(search!("All%20slaves%20in%20the%20job%20flow%20were%20terminated")),
        message: Aws("All slaves in the job flow were terminated"),
    }

    /// Spot takes back every core node.
    CORE_NODES_RECLAIMED: FailureRule {
        effect: EndsCluster(InstanceFailure, None),
        basis: Observed(search!("All%20slaves%20in%20the%20job%20flow%20were%20terminated")),
        message: Aws("All slaves in the job flow were terminated due to Spot"),
    }

    /// Nodes added to a live cluster fail a bootstrap action.
    NEW_NODES_FAILED: FailureRule {
        effect: LeavesState("the group or fleet is SUSPENDED"),
        basis: Documented(guide!("emr-manage-resize")),
        message: Ours("New instances failed bootstrap action {}, so the resize was stopped."),
    }

    /// New configurations fail, as the world's `failing_configurations` asks.
    RECONFIGURATION_REVERTED: FailureRule {
        effect: LeavesState("the old configurations return, under a new version"),
        basis: Documented(RECONFIGURATION),
        message: Ours("Configuration version {} failed, and was reverted to version {}."),
    }

    /// A resize would leave fewer core nodes than `dfs.replication`. That they stay is documented,
    /// and the state is a guess.
    CORE_BELOW_REPLICATION: FailureRule {
        effect: LeavesState("the group or fleet is SUSPENDED"),
        can_be_disabled: true,
        basis: Documented(guide!("emr-scaledown-behavior")),
        message: Ours("Core nodes cannot go below dfs.replication, which is {}."),
    }
}
