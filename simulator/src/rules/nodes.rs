//! Refusals about instance groups, instance fleets and their volumes.

use super::{declare::*, sources::*};

rules! {
    /// A group cannot be changed while its cluster starts, or once it is ending.
    GROUP_CLUSTER_NOT_UP: RefusalRule {
        effect: Validation,
        cause: ClusterNotUp,
        can_be_disabled: true,
        basis: Observed(github!("hashicorp/terraform-provider-aws/issues/9400")),
        message: Aws(
            "An instance group may only be modified when the cluster is running or waiting."
        ),
    }

    /// A fleet cannot be changed while its cluster starts.
    FLEET_CLUSTER_NOT_UP: RefusalRule {
        effect: InvalidRequest,
        cause: ClusterNotUp,
        can_be_disabled: true,
        basis: Inferred(github!("hashicorp/terraform-provider-aws/pull/15548")),
        message: Aws(
            "An instance fleet may only be modified when the cluster is running or waiting."
        ),
    }

    /// The cluster has no such group.
    GROUP_UNKNOWN: RefusalRule {
        effect: Validation,
        basis: Observed(suite!("remove_auto_scaling_policy_unknown_instance_group_rejected")),
        message: Aws("Instance group id '{}' is not valid."),
    }

    /// The cluster has no such fleet, or no such group to list instances of.
    NODE_SET_UNKNOWN: RefusalRule {
        effect: InvalidRequest,
        basis: Inferred(api!("ListInstances")),
        message: Ours("Instance {} id '{}' is not valid."),
    }

    /// A cluster of fleets has no groups to list.
    GROUPS_OF_FLEET_CLUSTER: RefusalRule {
        effect: InvalidRequestWithCode("API_DOES_NOT_SUPPORT_INSTANCE_FLEET_CLUSTERS"),
        basis: Observed(github!("turbot/steampipe-plugin-aws/issues/1222")),
        message: Aws(
            "Instance fleets and instance groups are mutually exclusive. The EMR cluster \
             specified in the request uses instance fleets. The ListInstanceGroups operation does \
             not support clusters that use instance fleets. Use the ListInstanceFleets operation \
             instead."
        ),
    }

    /// A cluster of groups has no fleets to list.
    FLEETS_OF_GROUP_CLUSTER: RefusalRule {
        effect: InvalidRequest,
        basis: Reported(github!(
            "turbot/steampipe-plugin-aws/blob/ba535341f3553a9ecc297cb8c67f59e5d5e8063f/",
            "aws/table_aws_emr_instance_fleet.go"
        )),
        message: Aws(
            "Instance fleets and instance groups are mutually exclusive. The EMR cluster \
             specified in the request uses instance groups. The ListInstanceFleets operation does \
             not support clusters that use instance groups. Use the ListInstanceGroups operation \
             instead."
        ),
    }

    /// A cluster has groups or fleets, and never both.
    GROUPS_AND_FLEETS_MIXED: RefusalRule {
        effect: Validation,
        basis: Documented(guide!("emr-instance-group-configuration")),
        message: Ours("Instance groups and instance fleets are mutually exclusive."),
    }

    /// Task nodes cannot be added to a cluster without core nodes.
    ADD_TO_MASTER_ONLY: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Reported(github!(
            "go-to-k/cdkd/blob/8ee423595f271e46545e5290fec3fea09d243b2a/",
            "tests/integration/emr-instance-configs/lib/emr-instance-configs-stack.ts"
        )),
        message: Aws("Cannot add instance {}s to a master only job flow."),
    }

    /// Only task groups and task fleets can be added.
    ADD_NOT_TASK: RefusalRule {
        effect: Validation,
        basis: Documented(guide!("emr-instance-group-configuration")),
        message: Ours("Only TASK instance {}s can be added to a cluster."),
    }

    /// A cluster has one core group, and one fleet of each kind.
    NODE_SET_REPEATED: RefusalRule {
        effect: Validation,
        basis: Documented(guide!("emr-instance-group-configuration")),
        message: Ours("A cluster can have only one {} instance {}."),
    }

    /// A cluster has at most 48 task groups, drained ones included.
    TASK_GROUPS_TOO_MANY: RefusalRule {
        effect: Validation,
        basis: Documented(guide!("emr-instance-group-configuration")),
        message: Ours("A cluster can have at most 48 task instance groups."),
    }

    /// A group has 0 to 2,000 instances.
    GROUP_COUNT_RANGE: RefusalRule {
        effect: Validation,
        basis: Documented(QUOTAS),
        message: Ours("The instance count of an instance group must be from 0 to 2000."),
    }

    /// The number of masters is fixed at launch.
    MASTER_RESIZE: RefusalRule {
        effect: Validation,
        basis: Documented(guide!("emr-scale-on-demand")),
        message: Ours("The master instance {} cannot be resized."),
    }

    /// Core nodes hold HDFS, so the last cannot be removed.
    CORE_RESIZE_TO_ZERO: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Inferred(guide!("emr-scaledown-behavior")),
        message: Ours("The core instance {} must keep at least one instance."),
    }

    /// An instance chosen for termination is not a live member of the group.
    INSTANCE_UNKNOWN: RefusalRule {
        effect: Validation,
        basis: Inferred(api!("InstanceGroupModifyConfig")),
        message: Ours("Instance id '{}' is not valid for instance group '{}'."),
    }

    /// Reconfiguration needs release 5.21.0 or later, and 5.27.0 with three masters.
    RECONFIGURATION_NEEDS_RELEASE: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Documented(RECONFIGURATION),
        message: Ours("Reconfiguration is not supported for the release {}."),
    }

    /// Clusters launched by AMI version take no shrink policy.
    SHRINK_POLICY_NEEDS_RELEASE: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Observed(github!("boto/boto3/issues/613")),
        message: Aws("Shrink Policy is supported only for release-label  and above"),
    }

    /// EMR does not offer the type, in this release or in this region.
    TYPE_UNSUPPORTED: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Observed(github!("boto/boto3/issues/3418")),
        message: Aws("Instance type '{}' is not supported."),
    }

    /// The region has no spot market.
    SPOT_UNSUPPORTED_REGION: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Observed(ZONE_REPORT),
        message: Aws("Attempted to launch spot instance in an unsupported region."),
    }

    /// A bid is a decimal number.
    BID_NOT_A_NUMBER: RefusalRule {
        effect: Validation,
        basis: Observed(github!("aws/aws-sdk/issues/167")),
        message: Aws("The bid price is invalid. Revise the configuration and resubmit."),
    }

    /// A bid is above zero.
    BID_NOT_POSITIVE: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Inferred(MRJOB),
        message: Borrowed("The bid price is negative or zero."),
    }

    /// A bid has at most three decimal places.
    BID_TOO_PRECISE: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Inferred(MRJOB),
        message: Borrowed("No more than 3 digits are allowed after decimal place in bid price."),
    }

    /// A bid goes with the spot market.
    BID_ON_DEMAND: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Inferred(MRJOB),
        message: Borrowed("Attempted to set bid price for on demand instance group."),
    }

    /// A fleet's type bids in dollars or as a percentage.
    BID_GIVEN_TWICE: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Inferred(MRJOB),
        message: Borrowed(
            "Specify at most one of bidPrice or bidPriceAsPercentageOfOnDemandPrice value for the \
             Spot Instance fleet: {}."
        ),
    }

    /// EC2 cannot optimise the type for EBS.
    EBS_OPTIMIZATION_UNSUPPORTED: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Observed(github!("boto/boto3/issues/3418")),
        message: Aws("EBS optimization is not supported for instance type {}."),
    }

    /// There is no such volume type.
    VOLUME_TYPE_UNKNOWN: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Observed(github!("aws/aws-cli/issues/5777")),
        message: Aws("Invalid EBS volume type."),
    }

    /// Only gp3, io1 and io2 take Iops.
    VOLUME_IOPS_UNSUPPORTED: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Inferred(MRJOB),
        message: Borrowed("IOPS setting is not supported for volume type {}."),
    }

    /// io1 and io2 need Iops.
    VOLUME_IOPS_MISSING: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Inferred(MRJOB),
        message: Borrowed("IOPS setting is required for volume type {}."),
    }

    /// Iops is at least 100.
    VOLUME_IOPS_TOO_LOW: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Inferred(MRJOB),
        message: Borrowed("The iops is less than minimum value(100)."),
    }

    /// Only gp3 takes Throughput, from 125 to 1000.
    VOLUME_THROUGHPUT: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Inferred(api!("VolumeSpecification")),
        message: Ours("Throughput is valid for gp3 volumes only, from 125 to 1000 MiB/s."),
    }

    /// A volume is at least 1 GiB.
    VOLUME_SIZE: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Documented(api!("VolumeSpecification")),
        message: Ours("The size of an EBS volume must be at least 1 GiB."),
    }

    /// An instance has at most 25 volumes.
    VOLUMES_TOO_MANY: RefusalRule {
        effect: Validation,
        basis: Documented(guide!("emr-plan-storage")),
        message: Ours("The number of EBS volumes on an instance must be from 0 to 25."),
    }

    /// A master or core fleet must ask for something.
    FLEET_WITHOUT_CAPACITY: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Reported(RECORDED_LAUNCHES),
        message: Aws(
            "The instance fleet ({}) should have a value of one or greater for either \
             targetOnDemandCapacity or targetSpotCapacity."
        ),
    }

    /// The master fleet is on demand or spot.
    MASTER_FLEET_IN_BOTH_MARKETS: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Reported(RECORDED_LAUNCHES),
        message: Aws(
            "Configure the master instance fleet using either targetOnDemandCapacity or \
             targetSpotCapacity, but not both."
        ),
    }

    /// The master fleet's target is 1 or 3.
    MASTER_FLEET_TARGET: RefusalRule {
        effect: Validation,
        basis: Reported(RECORDED_LAUNCHES),
        message: Aws(
            "The primary instance fleet can only have a target capacity of 1 or 3. Revise the \
             configuration and resubmit."
        ),
    }

    /// Every type in the master fleet weighs 1.
    MASTER_FLEET_WEIGHTED: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Inferred(MRJOB),
        message: Borrowed(
            "All instance types in the master instance fleet must have weighted capacity as 1."
        ),
    }

    /// A fleet lists at least one type.
    FLEET_WITHOUT_TYPES: RefusalRule {
        effect: Validation,
        basis: Inferred(guide!("emr-instance-fleet")),
        message: Ours("The instance fleet: {} must specify at least one instance type."),
    }

    /// A fleet lists at most 5 types, or 30 with an allocation strategy.
    FLEET_TYPES_TOO_MANY: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Reported(RECORDED_LAUNCHES),
        message: Aws(
            "The number of instance types in the instance fleet: {} exceeded the max value ({}). \
             Revise the configuration and resubmit."
        ),
    }

    /// A fleet lists a type once.
    FLEET_TYPE_REPEATED: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Observed(search!("CoreFleet%20contains%20duplicate%20instance%20types")),
        message: Aws(
            "The instance fleet: {} contains duplicate instance types [{}]. Revise the \
             configuration and resubmit."
        ),
    }

    /// A type weighs at least 1.
    FLEET_WEIGHT_ZERO: RefusalRule {
        effect: Validation,
        basis: Inferred(MRJOB),
        message: Borrowed("Weighted capacity cannot be zero."),
    }

    /// With a prioritized strategy, at least one type has a Priority.
    FLEET_PRIORITY_MISSING: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Documented(guide!("emr-instance-fleet")),
        message: Ours(
            "The instance fleet: {} has a prioritized allocation strategy, and no instance type \
             with a priority."
        ),
    }

    /// A launch timeout is 5 to 1,440 minutes, and a resize timeout 5 to 10,080.
    FLEET_TIMEOUT_RANGE: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Documented(api!("SpotProvisioningSpecification")),
        message: Ours("The timeout duration must be from 5 to {} minutes."),
    }

    /// A resize gives both targets.
    FLEET_NEEDS_BOTH_TARGETS: RefusalRule {
        effect: InvalidRequest,
        basis: Observed(github!("go-to-k/cdkd/pull/1416")),
        message: Aws(
            "The instance fleet ({}) should have both targetOnDemandCapacity and \
             targetSpotCapacity specified."
        ),
    }

    /// A target is not negative.
    FLEET_TARGET_NEGATIVE: RefusalRule {
        effect: InvalidRequest,
        basis: Observed(suite!("modify_instance_fleet_negative_target_capacity_rejected")),
        message: Aws(
            "Invalid instance fleet capacity '{}' specified for instance fleet '{}', must be a \
             non-negative number."
        ),
    }

    /// A fleet's targets could need more than 2,000 instances, or 4,000 with an allocation strategy
    /// from release 7.7.0.
    FLEET_TOO_LARGE: RefusalRule {
        effect: InvalidRequest,
        basis: Observed(suite!("modify_instance_fleet_out_of_range_capacity_rejected")),
        message: Aws(
            "The maximum number of possible instances to be provisioned per instance fleet has \
             been exceeded. Revise the configuration and resubmit."
        ),
    }
}
