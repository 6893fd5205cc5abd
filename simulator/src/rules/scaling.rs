rules! {
    /// The master group takes no scaling policy.
    SCALING_ON_MASTER: Validation, Observed(suite!("auto_scaling_policy_master_group_rejected")),
        Aws "Auto Scaling policy should not be specified for Master Instance Groups.";
    /// A policy needs the AutoScalingRole, which can be given only at launch.
    SCALING_ROLE_MISSING: Validation, Observed(suite!("auto_scaling_policy_master_group_rejected")), Aws "Auto Scaling Role should be specified for the cluster.";
    /// The rules of a policy have different names.
    SCALING_RULE_REPEATED: Validation, Documented(guide!("emr-automatic-scaling")), Ours "The Auto Scaling rule name '{}' is used more than once.";
    /// MinCapacity is from 0 to MaxCapacity.
    SCALING_RANGE: Validation, Inferred(guide!("emr-automatic-scaling")), Ours "The minimum capacity must be from 0 to the maximum capacity.";
    /// The group has no policy to remove.
    SCALING_POLICY_MISSING: Validation, Observed(suite!("remove_autoscaling_policy_without_existing_policy_rejected")),
        Aws "Auto Scaling policy was not found for instance group '{}'.";
    /// A cluster has managed scaling or policies on its groups.
    SCALING_KINDS_MIXED: Validation, Inferred(github!("aws-cloudformation/cloudformation-coverage-roadmap/issues/567")),
        Ours "A cluster cannot have both a managed scaling policy and Auto Scaling policies.";
    /// Managed scaling needs release 5.30.0 or later, but not 6.0.0.
    MANAGED_NEEDS_RELEASE: Validation, Documented(guide!("emr-managed-scaling")), Ours "Managed scaling is not supported for the release {}.";
    /// A managed policy has ComputeLimits, none of them negative.
    MANAGED_LIMITS_MISSING: Validation, Inferred(api!("ComputeLimits")), Ours "Invalid configuration for managed scaling. ComputeLimits must be given, and may not be negative.";
    /// The minimum is above the maximum.
    MANAGED_RANGE: Validation, Observed(suite!("managed_scaling_policy_invalid_capacity_range_rejected")),
        Aws "Invalid configuration for managed scaling. The specified max capacity must be greater than min capacity.";
    /// The core limit is above the maximum.
    MANAGED_CORE_ABOVE_MAXIMUM: Validation, Observed(github!("gchq/sleeper/issues/6594")),
        Aws "Invalid configuration for managed scaling. The max Core capacity cannot be higher than max capacity.";
    /// The on-demand limit is above the maximum.
    MANAGED_ON_DEMAND_ABOVE_MAXIMUM: Validation, Observed(suite!("managed_scaling_policy_numeric_precision_preserved")),
        Ours "Invalid configuration for managed scaling. The max On-Demand capacity cannot be higher than max capacity.";
    /// An on-demand core group must fit the on-demand limit.
    MANAGED_CORE_ABOVE_ON_DEMAND: Validation, Observed(github!("boto/boto3/issues/3963")),
        Aws "Invalid configuration for managed scaling. If you select On-Demand market type for core nodes in a cluster with instance groups, MaximumCoreCapacityUnits must be less than or equal to MaximumOnDemandCapacityUnits.";
    /// Groups are not counted in fleet units.
    MANAGED_UNIT_FOR_GROUPS: Validation, Observed(suite!("concurrent_managed_scaling_policy_updates_no_corruption")),
        Aws "InstanceGroup clusters must use either Instances or VCPU";
    /// Fleets are counted in fleet units.
    MANAGED_UNIT_FOR_FLEETS: Validation, Inferred(api!("ComputeLimits")), Ours "InstanceFleet clusters must use InstanceFleetUnits";
    /// Advanced scaling needs release 7.0.0 or later.
    MANAGED_ADVANCED_NEEDS_RELEASE: Validation, Observed(suite!("managed_scaling_policy_numeric_precision_preserved")),
        Ours "Invalid configuration for managed scaling. Advanced scaling is not supported for the release {}.";
    /// UtilizationPerformanceIndex is 1, 25, 50, 75 or 100.
    MANAGED_INDEX: Validation, Observed(suite!("managed_scaling_policy_numeric_precision_preserved")),
        Ours "Invalid configuration for managed scaling. UtilizationPerformanceIndex must be 1, 25, 50, 75 or 100.";
}
