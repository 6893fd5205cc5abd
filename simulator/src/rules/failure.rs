use crate::wire::ClusterStateChangeReasonCode::*;

rules! {
    /// The cluster's zone lacks an instance type.
    TYPE_NOT_IN_ZONE: Ends(ValidationError, Some("VALIDATION_ERROR_INSTANCE_TYPE_NOT_SUPPORTED")), Observed(ZONE_REPORT),
        Aws "The requested instance type {} is not supported in the requested availability zone. Learn more at https://docs.aws.amazon.com/console/elasticmapreduce/ERROR_noinstancetype";
    /// The service role does not exist.
    SERVICE_ROLE_INVALID: Ends(ValidationError, None), Observed(github!("josephmachado/beginner_de_project/issues/28")), Aws "EMR service role {} is invalid";
    /// The subnet does not exist in the region.
    SUBNET_UNKNOWN: Ends(ValidationError, None), Observed(github!("Wittline/pyspark-on-aws-emr/issues/3")),
        Aws "The VPC/subnet configuration was invalid: The subnet configuration was invalid: The subnet {} does not exist.";
    /// The subnet has no route out.
    SUBNET_WITHOUT_ROUTE: Ends(ValidationError, None), Observed(github!("hashicorp/terraform/pull/15117")),
        Aws "The subnet configuration was invalid: No route to any external sources detected in Route Table for Subnet: {} for VPC: {}";
    /// The key pair does not exist.
    KEY_PAIR_UNKNOWN: Ends(ValidationError, Some("VALIDATION_ERROR_INVALID_SSH_KEY_NAME")), Observed(github!("Yelp/mrjob/issues/2178")),
        Aws "The given SSH key name was invalid";
    /// A security group does not exist.
    SECURITY_GROUP_UNKNOWN: Ends(ValidationError, None), Inferred(guide!("emr-sg-specify")), Ours "The security group '{}' does not exist.";
    /// A private subnet with the caller's own managed groups needs a service access group too.
    SERVICE_ACCESS_GROUP_MISSING: Ends(ValidationError, None), Observed(github!("hashicorp/terraform/issues/9518")),
        Aws "You must also specify a ServiceAccessSecurityGroup if you use custom security groups when creating a cluster in a private subnet.";
    /// A public subnet takes no service access group.
    SERVICE_ACCESS_GROUP_IN_PUBLIC: Ends(ValidationError, None), Observed(search!("You%20cannot%20specify%20a%20ServiceAccessSecurityGroup")),
        Aws "You cannot specify a ServiceAccessSecurityGroup for a cluster launched in public subnet.";
    /// Block public access is on, and a security group is open to the world on another port.
    PUBLIC_ACCESS_BLOCKED: Ends(ValidationError, None), Observed(suite!("emr_block_public_access_rejects_a_cluster_with_an_open_security_group")),
        Aws "The EC2 Security Groups [{}] contain one or more ingress rules to ports other than [{}] which allow public access.";
    /// A master group has 1 or 3 instances. RunJobFlow has been seen to accept 2.
    MASTER_COUNT: Ends(ValidationError, None), Inferred(github!("hashicorp/terraform-provider-aws/pull/9235")),
        Ours "A master instance group must have 1 or 3 instances.";
    /// The instances would pass the account's EC2 quota. On a live cluster the group is SUSPENDED instead.
    VCPU_QUOTA: Ends(InternalError, None), Observed(search!("console%2Felasticmapreduce%2Fvcpu-limit")),
        Aws "The request to create the EMR cluster or add EC2 instances to it failed. The number of vCPUs for instance type {} exceeds the EC2 service quota for that type. Request a service quota increase for your AWS account or choose a different instance type and retry the request. For more information, see https://docs.aws.amazon.com/console/elasticmapreduce/vcpu-limit";
    /// The zone has no on-demand capacity for the master or core nodes. Only the first seven words are AWS's.
    NO_CAPACITY: Ends(InternalError, Some("INTERNAL_ERROR_EC2_INSUFFICIENT_CAPACITY_AZ")), Documented(guide!("emr-EC2_INSUFFICIENT_CAPACITY-error")),
        Ours "EC2 is out of capacity for {} in availability zone {}.";
    /// A fleet's spot target was not met in time, and its TimeoutAction is TERMINATE_CLUSTER.
    SPOT_TIMEOUT: Ends(InstanceFleetTimeout, None), Documented(api!("SpotProvisioningSpecification")),
        Ours "Spot capacity for instance fleet {} was not provisioned within the timeout.";
    /// A bootstrap action exits with an error.
    BOOTSTRAP_ACTION_FAILED: Ends(BootstrapFailure, Some("BOOTSTRAP_FAILURE_PRIMARY_WITH_NON_ZERO_CODE")), Observed(github!("RetailMeNotSandbox/dart/issues/74")),
        Aws "On the master instance ({}), bootstrap action {} returned a non-zero return code";
    /// A bootstrap script does not exist, or is in another partition.
    BOOTSTRAP_DOWNLOAD_FAILED: Ends(BootstrapFailure, Some("BOOTSTRAP_FAILURE_BA_DOWNLOAD_FAILED_PRIMARY")), Observed(ZONE_REPORT),
        Aws "Master instance ({}) failed attempting to download bootstrap action {} file from S3";
    /// A step fails, and its ActionOnFailure is TERMINATE_CLUSTER.
    STEP_FAILED: Ends(StepFailure, None), Observed(suite!("spark_terminate_cluster_action_rejected_at_step_concurrency_two")), Aws "Shut down as step failed";
    /// The master is lost, or two of three.
    MASTER_LOST: Ends(InstanceFailure, None), Observed(github!("Yelp/mrjob/issues/1822")), Aws "The master node was terminated";
    /// The only node is lost.
    ONLY_NODE_LOST: Ends(InstanceFailure, None), Observed(github!("Yelp/mrjob/issues/1822")), Aws "All instances in the job flow are terminated";
    /// Every core node is lost.
    CORE_NODES_LOST: Ends(InstanceFailure, None), Observed(search!("All%20slaves%20in%20the%20job%20flow%20were%20terminated")),
        Aws "All slaves in the job flow were terminated";
    /// Spot takes back every core node.
    CORE_NODES_RECLAIMED: Ends(InstanceFailure, None), Observed(search!("All%20slaves%20in%20the%20job%20flow%20were%20terminated")),
        Aws "All slaves in the job flow were terminated due to Spot";
    /// Nodes added to a live cluster fail a bootstrap action.
    NEW_NODES_FAILED: Leaves("the group or fleet is SUSPENDED"), Documented(guide!("emr-manage-resize")),
        Ours "New instances failed bootstrap action {}, so the resize was stopped.";
    /// The cluster's AutoScalingRole does not exist.
    SCALING_ROLE_INVALID: Leaves("the policy is FAILED"), Observed(github!("cloudposse/terraform-aws-emr-cluster/pull/11")),
        Aws "Failed to provision the AutoScaling policy: Unable to assume IAM role: {}";
}
