name: scaling-on-master
steps:
  - launch: {}
  - call: PutAutoScalingPolicy
    with:
      ClusterId: "${cluster}"
      InstanceGroupId: "${master}"
      AutoScalingPolicy:
        Constraints: {MinCapacity: 1, MaxCapacity: 2}
        Rules:
          - Name: grow
            Action: {SimpleScalingPolicyConfiguration: {ScalingAdjustment: 1}}
            Trigger:
              CloudWatchAlarmDefinition:
                ComparisonOperator: GREATER_THAN_OR_EQUAL
                MetricName: YARNMemoryAvailablePercentage
                Period: 300
                Threshold: 10.0
    error: {rule: scaling-on-master}
---
name: scaling-role-missing
steps:
  - launch: {}
  - call: PutAutoScalingPolicy
    with:
      ClusterId: "${cluster}"
      InstanceGroupId: "${core}"
      AutoScalingPolicy:
        Constraints: {MinCapacity: 1, MaxCapacity: 2}
        Rules:
          - Name: grow
            Action: {SimpleScalingPolicyConfiguration: {ScalingAdjustment: 1}}
            Trigger:
              CloudWatchAlarmDefinition:
                ComparisonOperator: GREATER_THAN_OR_EQUAL
                MetricName: YARNMemoryAvailablePercentage
                Period: 300
                Threshold: 10.0
    error: {rule: scaling-role-missing}
---
name: scaling-rule-repeated
steps:
  - launch: {AutoScalingRole: EMR_AutoScaling_DefaultRole}
  - call: PutAutoScalingPolicy
    with:
      ClusterId: "${cluster}"
      InstanceGroupId: "${core}"
      AutoScalingPolicy:
        Constraints: {MinCapacity: 1, MaxCapacity: 4}
        Rules:
          - Name: twin
            Action: {SimpleScalingPolicyConfiguration: {ScalingAdjustment: 1}}
            Trigger:
              CloudWatchAlarmDefinition:
                MetricName: YARNMemoryAvailablePercentage
                ComparisonOperator: LESS_THAN
                Threshold: 15
                Period: 300
          - Name: twin
            Action: {SimpleScalingPolicyConfiguration: {ScalingAdjustment: 2}}
            Trigger:
              CloudWatchAlarmDefinition:
                MetricName: YARNMemoryAvailablePercentage
                ComparisonOperator: LESS_THAN
                Threshold: 5
                Period: 300
    error: {rule: scaling-rule-repeated}
---
name: scaling-range
steps:
  - launch: {AutoScalingRole: EMR_AutoScaling_DefaultRole}
  - call: PutAutoScalingPolicy
    with:
      ClusterId: "${cluster}"
      InstanceGroupId: "${core}"
      AutoScalingPolicy:
        Constraints: {MinCapacity: 3, MaxCapacity: 2}
        Rules:
          - Name: grow
            Action: {SimpleScalingPolicyConfiguration: {ScalingAdjustment: 1}}
            Trigger:
              CloudWatchAlarmDefinition:
                MetricName: AppsPending
                ComparisonOperator: GREATER_THAN
                Threshold: 1
                Period: 300
    error: {rule: scaling-range}
---
name: scaling-policy-missing
steps:
  - launch: {}
  - call: RemoveAutoScalingPolicy
    with: {ClusterId: "${cluster}", InstanceGroupId: "${core}"}
    error: {rule: scaling-policy-missing}
---
name: scaling-kinds-mixed
steps:
  - launch: {AutoScalingRole: EMR_AutoScaling_DefaultRole}
  - call: PutManagedScalingPolicy
    with:
      ClusterId: "${cluster}"
      ManagedScalingPolicy: {ComputeLimits: {UnitType: Instances, MinimumCapacityUnits: 1, MaximumCapacityUnits: 2}}
  - call: PutAutoScalingPolicy
    with:
      ClusterId: "${cluster}"
      InstanceGroupId: "${core}"
      AutoScalingPolicy:
        Constraints: {MinCapacity: 1, MaxCapacity: 2}
        Rules:
          - Name: grow
            Action: {SimpleScalingPolicyConfiguration: {ScalingAdjustment: 1}}
            Trigger:
              CloudWatchAlarmDefinition:
                MetricName: AppsPending
                ComparisonOperator: GREATER_THAN
                Threshold: 1
                Period: 300
    error: {rule: scaling-kinds-mixed}
---
name: managed-needs-release
steps:
  - launch: {ReleaseLabel: emr-5.29.0}
  - call: PutManagedScalingPolicy
    with:
      ClusterId: "${cluster}"
      ManagedScalingPolicy: {ComputeLimits: {UnitType: Instances, MinimumCapacityUnits: 1, MaximumCapacityUnits: 4}}
    error: {rule: managed-needs-release}
---
name: managed-limits-missing
steps:
  - launch: {}
  - call: PutManagedScalingPolicy
    with: {ClusterId: "${cluster}", ManagedScalingPolicy: {}}
    error: {rule: managed-limits-missing}
---
name: managed-range
steps:
  - launch: {}
  - call: PutManagedScalingPolicy
    with:
      ClusterId: "${cluster}"
      ManagedScalingPolicy: {ComputeLimits: {UnitType: Instances, MinimumCapacityUnits: 10, MaximumCapacityUnits: 2}}
    error: {rule: managed-range}
---
name: managed-core-above-maximum
steps:
  - launch:
      Instances:
        InstanceFleets:
          - {InstanceFleetType: MASTER, TargetOnDemandCapacity: 1, InstanceTypeConfigs: [{InstanceType: m5.xlarge}]}
      ManagedScalingPolicy:
        ComputeLimits:
          UnitType: InstanceFleetUnits
          MinimumCapacityUnits: 1
          MaximumCapacityUnits: 2
          MaximumCoreCapacityUnits: 3
    error: {rule: managed-core-above-maximum}
---
name: managed-on-demand-above-maximum
steps:
  - launch: {}
  - call: PutManagedScalingPolicy
    with:
      ClusterId: "${cluster}"
      ManagedScalingPolicy:
        ComputeLimits:
          UnitType: Instances
          MinimumCapacityUnits: 1
          MaximumCapacityUnits: 10
          MaximumOnDemandCapacityUnits: 20
    error: {rule: managed-on-demand-above-maximum}
---
name: managed-core-above-on-demand
steps:
  - launch: {}
  - call: PutManagedScalingPolicy
    with:
      ClusterId: "${cluster}"
      ManagedScalingPolicy:
        ComputeLimits:
          UnitType: Instances
          MinimumCapacityUnits: 1
          MaximumCapacityUnits: 20
          MaximumOnDemandCapacityUnits: 4
          MaximumCoreCapacityUnits: 6
    error: {rule: managed-core-above-on-demand}
---
name: managed-unit-for-groups
steps:
  - launch: {}
  - call: PutManagedScalingPolicy
    with:
      ClusterId: "${cluster}"
      ManagedScalingPolicy:
        ComputeLimits: {UnitType: InstanceFleetUnits, MinimumCapacityUnits: 1, MaximumCapacityUnits: 5}
    error: {rule: managed-unit-for-groups}
---
name: managed-unit-for-fleets
steps:
  - launch:
      Instances:
        InstanceFleets:
          - {InstanceFleetType: MASTER, TargetOnDemandCapacity: 1, InstanceTypeConfigs: [{InstanceType: m5.xlarge}]}
  - call: PutManagedScalingPolicy
    with:
      ClusterId: "${cluster}"
      ManagedScalingPolicy: {ComputeLimits: {UnitType: Instances, MinimumCapacityUnits: 1, MaximumCapacityUnits: 4}}
    error: {rule: managed-unit-for-fleets}
---
name: managed-advanced-needs-release
steps:
  - launch: {ReleaseLabel: emr-6.15.0}
  - call: PutManagedScalingPolicy
    with:
      ClusterId: "${cluster}"
      ManagedScalingPolicy:
        ScalingStrategy: ADVANCED
        ComputeLimits: {UnitType: Instances, MinimumCapacityUnits: 1, MaximumCapacityUnits: 4}
    error: {rule: managed-advanced-needs-release}
---
name: managed-index
steps:
  - launch: {}
  - call: PutManagedScalingPolicy
    with:
      ClusterId: "${cluster}"
      ManagedScalingPolicy:
        UtilizationPerformanceIndex: 60
        ComputeLimits: {UnitType: Instances, MinimumCapacityUnits: 1, MaximumCapacityUnits: 4}
    error: {rule: managed-index}
---
name: managed-limits-equal
steps:
  - launch:
      ManagedScalingPolicy: {ComputeLimits: {UnitType: Instances, MinimumCapacityUnits: 2, MaximumCapacityUnits: 2}}
    error: {rule: managed-limits-equal}
