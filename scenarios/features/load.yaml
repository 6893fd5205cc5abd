# yaml-language-server: $schema=../../schemas/scenario.json
# Scaling follows the vCPUs that steps ask for. An m5.xlarge has 4.
name: managed-scaling-adds-the-nodes-that-steps-lack-and-later-removes-them
world:
  steps:
    - {name: large, vcpus: 30, duration: 1h}
    - {name: small, vcpus: 9, duration: 3h}
steps:
  - launch:
      StepConcurrencyLevel: 2
      ManagedScalingPolicy: {ComputeLimits: {UnitType: Instances, MinimumCapacityUnits: 1, MaximumCapacityUnits: 100}}
      Steps:
        - {Name: large, ActionOnFailure: CONTINUE, HadoopJarStep: {Jar: job.jar}}
        - {Name: small, ActionOnFailure: CONTINUE, HadoopJarStep: {Jar: job.jar}}
  - advance: 1h
  - {call: ListInstanceGroups, with: {ClusterId: "${cluster}"}, expect: {"InstanceGroups[?InstanceGroupType=='CORE'].RunningInstanceCount": [10]}}
  - advance: 1h
  - {call: ListInstanceGroups, with: {ClusterId: "${cluster}"}, expect: {"InstanceGroups[?InstanceGroupType=='CORE'].RunningInstanceCount": [3]}}
  - advance: 2h
  - {call: ListInstanceGroups, with: {ClusterId: "${cluster}"}, expect: {"InstanceGroups[?InstanceGroupType=='CORE'].RunningInstanceCount": [1]}}
---
name: a-step-asks-for-two-vcpus-unless-the-world-says-more
steps:
  - launch:
      StepConcurrencyLevel: 5
      ManagedScalingPolicy: {ComputeLimits: {UnitType: Instances, MinimumCapacityUnits: 1, MaximumCapacityUnits: 100}}
      Steps: [&step {Name: job, ActionOnFailure: CONTINUE, HadoopJarStep: {Jar: command-runner.jar, Args: [sleep, 2h]}}, *step, *step, *step, *step]
  - advance: 1h
  - {call: ListInstanceGroups, with: {ClusterId: "${cluster}"}, expect: {"InstanceGroups[?InstanceGroupType=='CORE'].RunningInstanceCount": [3]}}
---
name: a-pending-container-adds-room-for-itself-once
steps:
  - launch:
      ManagedScalingPolicy: {ComputeLimits: {UnitType: Instances, MinimumCapacityUnits: 1, MaximumCapacityUnits: 100}}
  - wait: WAITING
  - event: {event: metric, name: ContainerPending, value: 1}
  - advance: 1d
  - {call: ListInstanceGroups, with: {ClusterId: "${cluster}"}, expect: {"InstanceGroups[?InstanceGroupType=='CORE'].RunningInstanceCount": [2]}}
---
name: a-fleet-grows-by-the-vcpus-in-its-units
world: {steps: [{vcpus: 40, duration: 2h}]}
steps:
  - launch:
      ManagedScalingPolicy: {ComputeLimits: {UnitType: InstanceFleetUnits, MinimumCapacityUnits: 2, MaximumCapacityUnits: 100}}
      Instances:
        InstanceFleets:
          - {InstanceFleetType: MASTER, TargetOnDemandCapacity: 1, InstanceTypeConfigs: [{InstanceType: m5.xlarge}]}
          - {InstanceFleetType: CORE, TargetOnDemandCapacity: 2, InstanceTypeConfigs: [{InstanceType: m5.2xlarge, WeightedCapacity: 2}]}
      Steps: [{Name: job, HadoopJarStep: {Jar: job.jar}}]
  - advance: 1h
  - {call: ListInstanceFleets, with: {ClusterId: "${cluster}"}, expect: {"InstanceFleets[?InstanceFleetType=='CORE'].ProvisionedOnDemandCapacity": [10]}}
---
name: a-rule-on-free-memory-adds-nodes-until-there-is-enough
world: {steps: [{vcpus: 15, duration: 4h}]}
steps:
  - launch:
      AutoScalingRole: EMR_AutoScaling_DefaultRole
      Instances:
        InstanceGroups:
          - {InstanceRole: MASTER, InstanceType: m5.xlarge, InstanceCount: 1}
          - InstanceRole: CORE
            InstanceType: m5.xlarge
            InstanceCount: 2
            AutoScalingPolicy:
              Constraints: {MinCapacity: 2, MaxCapacity: 20}
              Rules:
                - Name: out-on-low-memory
                  Action: {SimpleScalingPolicyConfiguration: {ScalingAdjustment: 1}}
                  Trigger:
                    CloudWatchAlarmDefinition: {MetricName: YARNMemoryAvailablePercentage, ComparisonOperator: LESS_THAN, Threshold: 15, Period: 300}
      Steps: [{Name: job, HadoopJarStep: {Jar: job.jar}}]
  - advance: 3h
  - {call: ListInstanceGroups, with: {ClusterId: "${cluster}"}, expect: {"InstanceGroups[?InstanceGroupType=='CORE'].RunningInstanceCount": [5]}}
