//! Refusals about automatic and managed scaling.

use super::{declare::*, sources::*};

rules! {
    /// The master group takes no scaling policy.
    SCALING_ON_MASTER: RefusalRule {
        effect: Validation,
        basis: Observed(suite!("auto_scaling_policy_master_group_rejected")),
        message: Aws("Auto Scaling policy should not be specified for Master Instance Groups."),
    }

    /// A policy needs the AutoScalingRole, which can be given only at launch.
    SCALING_ROLE_MISSING: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Reported(suite!("auto_scaling_policy_master_group_rejected")),
        message: Aws("Auto Scaling Role should be specified for the cluster."),
    }

    /// The rules of a policy have different names.
    SCALING_RULE_REPEATED: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Documented(guide!("emr-automatic-scaling")),
        message: Ours("The Auto Scaling rule name '{}' is used more than once."),
    }

    /// MinCapacity is from 0 to MaxCapacity.
    SCALING_RANGE: RefusalRule {
        effect: Validation,
        basis: Inferred(guide!("emr-automatic-scaling")),
        message: Ours("The minimum capacity must be from 0 to the maximum capacity."),
    }

    /// The group has no policy to remove.
    SCALING_POLICY_MISSING: RefusalRule {
        effect: Validation,
        basis: Observed(suite!("remove_autoscaling_policy_without_existing_policy_rejected")),
        message: Aws("Auto Scaling policy was not found for instance group '{}'."),
    }

    /// A cluster has managed scaling or policies on its groups.
    SCALING_KINDS_MIXED: RefusalRule {
        effect: Validation,
        basis: Inferred(github!("aws-cloudformation/cloudformation-coverage-roadmap/issues/567")),
        message: Ours(
            "A cluster cannot have both a managed scaling policy and Auto Scaling policies."
        ),
    }

    /// Managed scaling needs release 5.30.0 or later, but not 6.0.0.
    MANAGED_NEEDS_RELEASE: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Documented(guide!("emr-managed-scaling")),
        message: Ours("Managed scaling is not supported for the release {}."),
    }

    /// A managed policy has ComputeLimits, none of them negative.
    MANAGED_LIMITS_MISSING: RefusalRule {
        effect: Validation,
        basis: Inferred(api!("ComputeLimits")),
        message: Ours(
            "Invalid configuration for managed scaling. ComputeLimits must be given, and may not \
             be negative."
        ),
    }

    /// The minimum equals the maximum. The words are those for a minimum that is above it.
    MANAGED_LIMITS_EQUAL: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Reported(search!("RunJobFlow%20rejects%20min%20%3D%3D%20max")),
        message: Aws(
            "Invalid configuration for managed scaling. The specified max capacity must be \
             greater than min capacity."
        ),
    }

    /// The minimum is above the maximum.
    MANAGED_RANGE: RefusalRule {
        effect: Validation,
        basis: Observed(suite!("managed_scaling_policy_invalid_capacity_range_rejected")),
        message: Aws(
            "Invalid configuration for managed scaling. The specified max capacity must be \
             greater than min capacity."
        ),
    }

    /// The core limit is above the maximum.
    MANAGED_CORE_ABOVE_MAXIMUM: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Observed(github!("gchq/sleeper/issues/6594")),
        message: Aws(
            "Invalid configuration for managed scaling. The max Core capacity cannot be higher \
             than max capacity."
        ),
    }

    /// The on-demand limit is above the maximum.
    MANAGED_ON_DEMAND_ABOVE_MAXIMUM: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Reported(suite!("managed_scaling_policy_numeric_precision_preserved")),
        message: Ours(
            "Invalid configuration for managed scaling. The max On-Demand capacity cannot be \
             higher than max capacity."
        ),
    }

    /// An on-demand core group must fit the on-demand limit.
    MANAGED_CORE_ABOVE_ON_DEMAND: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Observed(github!("boto/boto3/issues/3963")),
        message: Aws(
            "Invalid configuration for managed scaling. If you select On-Demand market type for \
             core nodes in a cluster with instance groups, MaximumCoreCapacityUnits must be less \
             than or equal to MaximumOnDemandCapacityUnits."
        ),
    }

    /// Groups are not counted in fleet units.
    MANAGED_UNIT_FOR_GROUPS: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Reported(suite!("concurrent_managed_scaling_policy_updates_no_corruption")),
        message: Aws("InstanceGroup clusters must use either Instances or VCPU"),
    }

    /// Fleets are counted in fleet units.
    MANAGED_UNIT_FOR_FLEETS: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Inferred(api!("ComputeLimits")),
        message: Ours("InstanceFleet clusters must use InstanceFleetUnits"),
    }

    /// Advanced scaling needs release 7.0.0 or later.
    MANAGED_ADVANCED_NEEDS_RELEASE: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Reported(suite!("managed_scaling_policy_numeric_precision_preserved")),
        message: Ours(
            "Invalid configuration for managed scaling. Advanced scaling is not supported for the \
             release {}."
        ),
    }

    /// UtilizationPerformanceIndex is 1, 25, 50, 75 or 100.
    MANAGED_INDEX: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Reported(suite!("managed_scaling_policy_numeric_precision_preserved")),
        message: Ours(
            "Invalid configuration for managed scaling. UtilizationPerformanceIndex must be 1, \
             25, 50, 75 or 100."
        ),
    }
}
