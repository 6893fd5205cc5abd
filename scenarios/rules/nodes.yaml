name: group-cluster-not-up
steps:
  - launch: {}
  - call: ModifyInstanceGroups
    with: {InstanceGroups: [{InstanceGroupId: "${core}", InstanceCount: 2}]}
    error: {rule: group-cluster-not-up}
---
name: fleet-cluster-not-up
steps:
  - launch:
      Instances:
        InstanceFleets:
          - {InstanceFleetType: MASTER, TargetOnDemandCapacity: 1, InstanceTypeConfigs: [{InstanceType: m5.xlarge}]}
          - {InstanceFleetType: CORE, TargetOnDemandCapacity: 1, InstanceTypeConfigs: [{InstanceType: m5.xlarge}]}
  - call: ModifyInstanceFleet
    with:
      ClusterId: "${cluster}"
      InstanceFleet: {InstanceFleetId: "${core}", TargetOnDemandCapacity: 2, TargetSpotCapacity: 0}
    error: {rule: fleet-cluster-not-up}
---
name: group-unknown
steps:
  - call: ModifyInstanceGroups
    with: {InstanceGroups: [{InstanceGroupId: ig-0000000000000, InstanceCount: 1}]}
    error: {rule: group-unknown}
---
name: node-set-unknown
steps:
  - launch: {}
  - call: ListInstances
    with: {ClusterId: "${cluster}", InstanceGroupId: ig-1}
    error: {rule: node-set-unknown}
---
name: groups-of-fleet-cluster
steps:
  - launch:
      Instances:
        InstanceFleets:
          - {InstanceFleetType: MASTER, TargetOnDemandCapacity: 1, InstanceTypeConfigs: [{InstanceType: m5.xlarge}]}
  - call: ListInstanceGroups
    with: {ClusterId: "${cluster}"}
    error: {rule: groups-of-fleet-cluster}
---
name: fleets-of-group-cluster
steps:
  - launch: {}
  - call: ListInstanceFleets
    with: {ClusterId: "${cluster}"}
    error: {rule: fleets-of-group-cluster}
---
name: groups-and-fleets-mixed
steps:
  - launch: {}
  - call: AddInstanceFleet
    with:
      ClusterId: "${cluster}"
      InstanceFleet:
        InstanceFleetType: TASK
        TargetOnDemandCapacity: 1
        InstanceTypeConfigs: [{InstanceType: m5.xlarge}]
    error: {rule: groups-and-fleets-mixed}
---
name: add-to-master-only
steps:
  - launch: {Instances: {InstanceGroups: [{InstanceRole: MASTER, InstanceType: m5.xlarge, InstanceCount: 1}]}}
  - call: AddInstanceGroups
    with: {JobFlowId: "${cluster}", InstanceGroups: [{InstanceRole: TASK, InstanceType: m5.xlarge, InstanceCount: 1}]}
    error: {rule: add-to-master-only}
---
name: add-not-task
steps:
  - launch: {}
  - call: AddInstanceGroups
    with: {JobFlowId: "${cluster}", InstanceGroups: [{InstanceRole: CORE, InstanceType: m5.xlarge, InstanceCount: 1}]}
    error: {rule: add-not-task}
---
name: node-set-repeated
steps:
  - launch:
      Instances:
        InstanceGroups:
          - {InstanceRole: MASTER, InstanceType: m5.xlarge, InstanceCount: 1}
          - {InstanceRole: CORE, InstanceType: m5.xlarge, InstanceCount: 1}
          - {InstanceRole: CORE, InstanceType: r5.xlarge, InstanceCount: 1}
    error: {rule: node-set-repeated}
---
name: task-groups-too-many
steps:
  - launch:
      Instances:
        InstanceGroups: [
          {InstanceRole: MASTER, InstanceType: m5.xlarge, InstanceCount: 1},
          {InstanceRole: CORE, InstanceType: m5.xlarge, InstanceCount: 1},
          &a {InstanceRole: TASK, InstanceType: m5.xlarge, InstanceCount: 1}, *a, *a, *a, *a, *a, *a, *a, *a, *a,
          *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a,
          *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a]
    error: {rule: task-groups-too-many}
---
name: group-count-range
steps:
  - launch:
      Instances:
        InstanceGroups:
          - {InstanceRole: MASTER, InstanceType: m5.xlarge, InstanceCount: 1}
          - {InstanceRole: CORE, InstanceType: m5.xlarge, InstanceCount: 2000000000}
    error: {rule: group-count-range}
---
name: master-resize
steps:
  - launch: {}
  - wait: WAITING
  - call: ModifyInstanceGroups
    with: {InstanceGroups: [{InstanceGroupId: "${master}", InstanceCount: 3}]}
    error: {rule: master-resize}
---
name: core-resize-to-zero
steps:
  - launch: {}
  - wait: WAITING
  - call: ModifyInstanceGroups
    with: {InstanceGroups: [{InstanceGroupId: "${core}", InstanceCount: 0}]}
    error: {rule: core-resize-to-zero}
---
name: instance-unknown
steps:
  - launch: {}
  - wait: WAITING
  - call: ModifyInstanceGroups
    with: {InstanceGroups: [{InstanceGroupId: "${core}", EC2InstanceIdsToTerminate: [i-00000000000000001]}]}
    error: {rule: instance-unknown}
---
name: reconfiguration-needs-release
steps:
  - launch: {ReleaseLabel: emr-5.20.0}
  - wait: WAITING
  - call: ModifyInstanceGroups
    with: {InstanceGroups: [{InstanceGroupId: "${core}", Configurations: [{Classification: yarn-site}]}]}
    error: {rule: reconfiguration-needs-release}
---
name: shrink-policy-needs-release
steps:
  - launch: {ReleaseLabel: null, Applications: null, AmiVersion: "3.11.0"}
  - wait: WAITING
  - call: ModifyInstanceGroups
    with: {InstanceGroups: [{InstanceGroupId: "${core}", ShrinkPolicy: {}}]}
    error: {rule: shrink-policy-needs-release}
---
name: type-unsupported
steps:
  - launch: {Instances: {MasterInstanceType: t3.xlarge, InstanceCount: 1}}
    error: {rule: type-unsupported}
---
name: spot-unsupported-region
world: {regions_without_spot: [us-east-1]}
steps:
  - launch:
      Instances: {InstanceGroups: [{InstanceRole: MASTER, InstanceType: m5.xlarge, InstanceCount: 1, Market: SPOT}]}
    error: {rule: spot-unsupported-region}
---
name: bid-not-a-number
steps:
  - launch:
      Instances:
        InstanceGroups:
          - InstanceRole: MASTER
            InstanceType: r5d.16xlarge
            InstanceCount: 1
            Market: SPOT
            BidPrice: OnDemandPrice
    error: {rule: bid-not-a-number}
---
name: bid-not-positive
steps:
  - launch:
      Instances:
        InstanceGroups:
          - {InstanceRole: MASTER, InstanceType: m5.xlarge, InstanceCount: 1, Market: SPOT, BidPrice: "0"}
    error: {rule: bid-not-positive}
---
name: bid-too-precise
steps:
  - launch:
      Instances:
        InstanceGroups:
          - {InstanceRole: MASTER, InstanceType: m5.xlarge, InstanceCount: 1, Market: SPOT, BidPrice: "0.3001"}
    error: {rule: bid-too-precise}
---
name: bid-on-demand
steps:
  - launch:
      Instances:
        InstanceGroups: [{InstanceRole: MASTER, InstanceType: m5.xlarge, InstanceCount: 1, BidPrice: "0.30"}]
    error: {rule: bid-on-demand}
---
name: bid-given-twice
steps:
  - launch:
      Instances:
        InstanceFleets:
          - {InstanceFleetType: MASTER, TargetOnDemandCapacity: 1, InstanceTypeConfigs: [{InstanceType: m5.xlarge}]}
          - InstanceFleetType: CORE
            TargetSpotCapacity: 1
            InstanceTypeConfigs:
              - {InstanceType: m5.xlarge, BidPrice: "0.30", BidPriceAsPercentageOfOnDemandPrice: 50}
    error: {rule: bid-given-twice}
---
name: ebs-optimization-unsupported
steps:
  - launch:
      Instances:
        InstanceFleets:
          - {InstanceFleetType: MASTER, TargetOnDemandCapacity: 1, InstanceTypeConfigs: [{InstanceType: m5.xlarge}]}
          - InstanceFleetType: CORE
            TargetOnDemandCapacity: 1
            InstanceTypeConfigs: [{InstanceType: r3.8xlarge, EbsConfiguration: {EbsOptimized: true}}]
    error: {rule: ebs-optimization-unsupported}
---
name: volume-type-unknown
steps:
  - launch:
      Instances:
        InstanceGroups:
          - InstanceRole: MASTER
            InstanceType: m5.xlarge
            InstanceCount: 1
            EbsConfiguration: {EbsBlockDeviceConfigs: [{VolumeSpecification: {VolumeType: gp9, SizeInGB: 32}}]}
    error: {rule: volume-type-unknown}
---
name: volume-iops-unsupported
steps:
  - launch:
      Instances:
        InstanceGroups:
          - InstanceRole: MASTER
            InstanceType: m5.xlarge
            InstanceCount: 1
            EbsConfiguration:
              EbsBlockDeviceConfigs: [{VolumeSpecification: {VolumeType: gp2, SizeInGB: 100, Iops: 300}}]
    error: {rule: volume-iops-unsupported}
---
name: volume-iops-missing
steps:
  - launch:
      Instances:
        InstanceGroups:
          - InstanceRole: MASTER
            InstanceType: m5.xlarge
            InstanceCount: 1
            EbsConfiguration: {EbsBlockDeviceConfigs: [{VolumeSpecification: {VolumeType: io1, SizeInGB: 100}}]}
    error: {rule: volume-iops-missing}
---
name: volume-iops-too-low
steps:
  - launch:
      Instances:
        InstanceGroups:
          - InstanceRole: MASTER
            InstanceType: m5.xlarge
            InstanceCount: 1
            EbsConfiguration:
              EbsBlockDeviceConfigs: [{VolumeSpecification: {VolumeType: io1, SizeInGB: 100, Iops: 99}}]
    error: {rule: volume-iops-too-low}
---
name: volume-throughput
steps:
  - launch:
      Instances:
        InstanceGroups:
          - InstanceRole: MASTER
            InstanceType: m5.xlarge
            InstanceCount: 1
            EbsConfiguration:
              EbsBlockDeviceConfigs: [{VolumeSpecification: {VolumeType: gp2, SizeInGB: 100, Throughput: 250}}]
    error: {rule: volume-throughput}
---
name: volume-size
steps:
  - launch:
      Instances:
        InstanceGroups:
          - InstanceRole: MASTER
            InstanceType: m5.xlarge
            InstanceCount: 1
            EbsConfiguration: {EbsBlockDeviceConfigs: [{VolumeSpecification: {VolumeType: gp2, SizeInGB: 0}}]}
    error: {rule: volume-size}
---
name: volumes-too-many
steps:
  - launch:
      Instances:
        InstanceGroups:
          - InstanceRole: MASTER
            InstanceType: m5.xlarge
            InstanceCount: 1
            EbsConfiguration:
              EbsBlockDeviceConfigs: [{VolumeSpecification: {VolumeType: gp2, SizeInGB: 32}, VolumesPerInstance: 26}]
    error: {rule: volumes-too-many}
---
name: fleet-without-capacity
steps:
  - launch:
      Instances:
        InstanceFleets:
          - {InstanceFleetType: MASTER, TargetOnDemandCapacity: 1, InstanceTypeConfigs: [{InstanceType: m5.xlarge}]}
          - Name: CoreInstanceFleet
            InstanceFleetType: CORE
            TargetOnDemandCapacity: 0
            InstanceTypeConfigs: [{InstanceType: m5.xlarge}]
    error: {rule: fleet-without-capacity}
---
name: master-fleet-in-both-markets
steps:
  - launch:
      Instances:
        InstanceFleets:
          - InstanceFleetType: MASTER
            TargetOnDemandCapacity: 1
            TargetSpotCapacity: 1
            InstanceTypeConfigs: [{InstanceType: m5.xlarge}]
    error: {rule: master-fleet-in-both-markets}
---
name: master-fleet-target
steps:
  - launch:
      Instances:
        InstanceFleets:
          - {InstanceFleetType: MASTER, TargetOnDemandCapacity: 2, InstanceTypeConfigs: [{InstanceType: m5.xlarge}]}
    error: {rule: master-fleet-target}
---
name: master-fleet-weighted
steps:
  - launch:
      Instances:
        InstanceFleets:
          - InstanceFleetType: MASTER
            TargetOnDemandCapacity: 1
            InstanceTypeConfigs: [{InstanceType: m5.xlarge, WeightedCapacity: 4}]
    error: {rule: master-fleet-weighted}
---
name: fleet-without-types
steps:
  - launch: {Instances: {InstanceFleets: [{InstanceFleetType: MASTER, TargetOnDemandCapacity: 1}]}}
    error: {rule: fleet-without-types}
---
name: fleet-types-too-many
steps:
  - launch:
      Instances:
        InstanceFleets:
          - {InstanceFleetType: MASTER, TargetOnDemandCapacity: 1, InstanceTypeConfigs: [{InstanceType: m5.xlarge}]}
          - Name: CoreInstanceFleet
            InstanceFleetType: CORE
            TargetOnDemandCapacity: 1
            InstanceTypeConfigs:
              - {InstanceType: m5.xlarge}
              - {InstanceType: m5a.xlarge}
              - {InstanceType: m6i.xlarge}
              - {InstanceType: r5.xlarge}
              - {InstanceType: r5a.xlarge}
              - {InstanceType: c5.xlarge}
    error: {rule: fleet-types-too-many}
---
name: fleet-type-repeated
steps:
  - launch:
      Instances:
        InstanceFleets:
          - Name: Primary
            InstanceFleetType: MASTER
            TargetOnDemandCapacity: 1
            InstanceTypeConfigs: [{InstanceType: r5.xlarge}, {InstanceType: r5.xlarge}]
    error: {rule: fleet-type-repeated}
---
name: fleet-weight-zero
steps:
  - launch:
      Instances:
        InstanceFleets:
          - {InstanceFleetType: MASTER, TargetOnDemandCapacity: 1, InstanceTypeConfigs: [{InstanceType: m5.xlarge}]}
          - InstanceFleetType: CORE
            TargetOnDemandCapacity: 1
            InstanceTypeConfigs: [{InstanceType: m5.xlarge, WeightedCapacity: 0}]
    error: {rule: fleet-weight-zero}
---
name: fleet-priority-missing
steps:
  - launch:
      Instances:
        InstanceFleets:
          - {InstanceFleetType: MASTER, TargetOnDemandCapacity: 1, InstanceTypeConfigs: [{InstanceType: m5.xlarge}]}
          - InstanceFleetType: CORE
            TargetOnDemandCapacity: 2
            InstanceTypeConfigs: [{InstanceType: m5.xlarge}]
            LaunchSpecifications: {OnDemandSpecification: {AllocationStrategy: prioritized}}
    error: {rule: fleet-priority-missing}
---
name: fleet-timeout-range
steps:
  - launch:
      Instances:
        InstanceFleets:
          - {InstanceFleetType: MASTER, TargetOnDemandCapacity: 1, InstanceTypeConfigs: [{InstanceType: m5.xlarge}]}
          - InstanceFleetType: CORE
            TargetSpotCapacity: 1
            InstanceTypeConfigs: [{InstanceType: m5.xlarge}]
            LaunchSpecifications: {SpotSpecification: {TimeoutDurationMinutes: 4, TimeoutAction: TERMINATE_CLUSTER}}
    error: {rule: fleet-timeout-range}
---
name: fleet-needs-both-targets
steps:
  - launch:
      Instances:
        InstanceFleets:
          - {InstanceFleetType: MASTER, TargetOnDemandCapacity: 1, InstanceTypeConfigs: [{InstanceType: m5.xlarge}]}
          - {InstanceFleetType: CORE, TargetOnDemandCapacity: 1, InstanceTypeConfigs: [{InstanceType: m5.xlarge}]}
  - wait: WAITING
  - call: AddInstanceFleet
    with:
      ClusterId: "${cluster}"
      InstanceFleet:
        InstanceFleetType: TASK
        TargetOnDemandCapacity: 1
        InstanceTypeConfigs: [{InstanceType: m5.xlarge}]
    save: {fleet: InstanceFleetId}
  - call: ModifyInstanceFleet
    with: {ClusterId: "${cluster}", InstanceFleet: {InstanceFleetId: "${fleet}", TargetOnDemandCapacity: 2}}
    error: {rule: fleet-needs-both-targets}
---
name: fleet-target-negative
steps:
  - launch:
      Instances:
        InstanceFleets:
          - {InstanceFleetType: MASTER, TargetOnDemandCapacity: 1, InstanceTypeConfigs: [{InstanceType: m5.xlarge}]}
          - {InstanceFleetType: CORE, TargetOnDemandCapacity: 1, InstanceTypeConfigs: [{InstanceType: m5.xlarge}]}
          - {InstanceFleetType: TASK, TargetOnDemandCapacity: 1, InstanceTypeConfigs: [{InstanceType: m5.xlarge}]}
  - wait: WAITING
  - call: ListInstanceFleets
    with: {ClusterId: "${cluster}"}
    save: {fleet: "InstanceFleets[?InstanceFleetType=='TASK'] | [0].Id"}
  - call: ModifyInstanceFleet
    with:
      ClusterId: "${cluster}"
      InstanceFleet: {InstanceFleetId: "${fleet}", TargetOnDemandCapacity: -1, TargetSpotCapacity: 0}
    error: {rule: fleet-target-negative}
---
name: fleet-too-large
steps:
  - launch:
      Instances:
        InstanceFleets:
          - {InstanceFleetType: MASTER, TargetOnDemandCapacity: 1, InstanceTypeConfigs: [{InstanceType: m5.xlarge}]}
          - {InstanceFleetType: CORE, TargetOnDemandCapacity: 1, InstanceTypeConfigs: [{InstanceType: m5.xlarge}]}
  - wait: WAITING
  - call: ModifyInstanceFleet
    with:
      ClusterId: "${cluster}"
      InstanceFleet: {InstanceFleetId: "${core}", TargetOnDemandCapacity: 999999999, TargetSpotCapacity: 0}
    error: {rule: fleet-too-large}
