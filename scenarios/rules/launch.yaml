name: release-unknown
steps:
  - launch: {ReleaseLabel: emr-7.99.0}
    error: {rule: release-unknown}
---
name: release-and-ami-version
steps:
  - launch: {ReleaseLabel: emr-5.36.1, AmiVersion: "3.11.0"}
    error: {rule: release-and-ami-version}
---
name: release-missing
steps:
  - launch: {ReleaseLabel: null}
    error: {rule: release-missing}
---
name: ami-version-unknown
steps:
  - launch: {ReleaseLabel: null, AmiVersion: "5.36.1"}
    error: {rule: ami-version-unknown}
---
name: products-with-release
steps:
  - launch: {SupportedProducts: [mapr-m3]}
    error: {rule: products-with-release}
---
name: applications-with-ami-version
steps:
  - launch: {ReleaseLabel: null, AmiVersion: "3.11.0"}
    error: {rule: applications-with-ami-version}
---
name: application-unknown
steps:
  - launch: {Applications: [{Name: Sparc}]}
    error: {rule: application-unknown}
---
name: presto-with-trino
steps:
  - launch: {Applications: [{Name: Presto}, {Name: Trino}]}
    error: {rule: presto-with-trino}
---
name: hive-needs-metastore
steps:
  - launch:
      Applications: [{Name: Hive}]
      Instances:
        InstanceGroups:
          - {InstanceRole: MASTER, InstanceType: m5.xlarge, InstanceCount: 3}
          - {InstanceRole: CORE, InstanceType: m5.xlarge, InstanceCount: 4}
    error: {rule: hive-needs-metastore}
---
name: instance-profile-missing
steps:
  - launch: {JobFlowRole: null}
    error: {rule: instance-profile-missing}
---
name: instance-profile-unknown
world: {exists: {instance_profiles: []}}
steps:
  - launch: {JobFlowRole: missing-profile}
    error: {rule: instance-profile-unknown}
---
name: instance-profile-untrusted
world: {unauthorized_profiles: [new-profile]}
steps:
  - launch: {JobFlowRole: new-profile}
    error: {rule: instance-profile-untrusted}
---
name: service-role-missing
steps:
  - launch: {ServiceRole: null}
    error: {rule: service-role-missing}
---
name: classification-unknown
steps:
  - launch: {Configurations: [{Classification: spark-defaultz}]}
    error: {rule: classification-unknown}
---
name: capacity-forms-mixed
steps:
  - launch:
      Instances:
        MasterInstanceType: m5.xlarge
        InstanceCount: 2
        InstanceGroups: [{InstanceRole: MASTER, InstanceType: m5.xlarge, InstanceCount: 1}]
    error: {rule: capacity-forms-mixed}
---
name: master-group-missing
steps:
  - launch: {Instances: {InstanceGroups: [{InstanceRole: CORE, InstanceType: m5.xlarge, InstanceCount: 2}]}}
    error: {rule: master-group-missing}
---
name: master-group-repeated
steps:
  - launch:
      Instances:
        InstanceGroups:
          - {InstanceRole: MASTER, InstanceType: m5.xlarge, InstanceCount: 1}
          - {InstanceRole: MASTER, InstanceType: m5.xlarge, InstanceCount: 1}
    error: {rule: master-group-repeated}
---
name: task-group-without-core
steps:
  - launch:
      Instances:
        InstanceGroups:
          - {InstanceRole: MASTER, InstanceType: m5.xlarge, InstanceCount: 1}
          - {InstanceRole: TASK, InstanceType: m5.xlarge, InstanceCount: 1}
    error: {rule: task-group-without-core}
---
name: group-empty-at-launch
steps:
  - launch:
      Instances:
        InstanceGroups:
          - {InstanceRole: MASTER, InstanceType: m5.xlarge, InstanceCount: 1}
          - {InstanceRole: CORE, InstanceType: m5.xlarge, InstanceCount: 0}
    error: {rule: group-empty-at-launch}
---
name: master-fleet-missing
steps:
  - launch:
      Instances:
        InstanceFleets:
          - {InstanceFleetType: CORE, TargetOnDemandCapacity: 1, InstanceTypeConfigs: [{InstanceType: m5.xlarge}]}
    error: {rule: master-fleet-missing}
---
name: task-fleet-without-core
steps:
  - launch:
      Instances:
        InstanceFleets:
          - {InstanceFleetType: MASTER, TargetOnDemandCapacity: 1, InstanceTypeConfigs: [{InstanceType: m5.xlarge}]}
          - {InstanceFleetType: TASK, TargetOnDemandCapacity: 1, InstanceTypeConfigs: [{InstanceType: m5.xlarge}]}
    error: {rule: task-fleet-without-core}
---
name: fleets-need-release
steps:
  - launch:
      ReleaseLabel: emr-5.0.0
      Instances:
        InstanceFleets:
          - {InstanceFleetType: MASTER, TargetOnDemandCapacity: 1, InstanceTypeConfigs: [{InstanceType: m4.xlarge}]}
    error: {rule: fleets-need-release}
---
name: three-masters-without-core
steps:
  - launch: {Instances: {InstanceGroups: [{InstanceRole: MASTER, InstanceType: m5.xlarge, InstanceCount: 3}]}}
    error: {rule: three-masters-without-core}
---
name: three-masters-need-release
steps:
  - launch:
      ReleaseLabel: emr-5.20.0
      Instances:
        InstanceGroups:
          - {InstanceRole: MASTER, InstanceType: m5.xlarge, InstanceCount: 3}
          - {InstanceRole: CORE, InstanceType: m5.xlarge, InstanceCount: 4}
    error: {rule: three-masters-need-release}
---
name: three-master-fleet-needs-release
steps:
  - launch:
      ReleaseLabel: emr-6.10.0
      Instances:
        InstanceFleets:
          - {InstanceFleetType: MASTER, TargetOnDemandCapacity: 3, InstanceTypeConfigs: [{InstanceType: m5.xlarge}]}
          - {InstanceFleetType: CORE, TargetOnDemandCapacity: 4, InstanceTypeConfigs: [{InstanceType: m5.xlarge}]}
    error: {rule: three-master-fleet-needs-release}
---
name: three-masters-on-spot
steps:
  - launch:
      Instances:
        InstanceFleets:
          - {InstanceFleetType: MASTER, TargetSpotCapacity: 3, InstanceTypeConfigs: [{InstanceType: m5.xlarge}]}
          - {InstanceFleetType: CORE, TargetOnDemandCapacity: 4, InstanceTypeConfigs: [{InstanceType: m5.xlarge}]}
    error: {rule: three-masters-on-spot}
---
name: placement-needs-three-masters
steps:
  - launch: {PlacementGroupConfigs: [{InstanceRole: MASTER}]}
    error: {rule: placement-needs-three-masters}
---
name: placement-role
steps:
  - launch:
      PlacementGroupConfigs: [{InstanceRole: TASK}]
      Instances:
        InstanceGroups:
          - {InstanceRole: MASTER, InstanceType: m5.xlarge, InstanceCount: 3}
          - {InstanceRole: CORE, InstanceType: m5.xlarge, InstanceCount: 4}
    error: {rule: placement-role}
---
name: placement-strategy
steps:
  - launch:
      PlacementGroupConfigs: [{InstanceRole: MASTER, PlacementStrategy: CLUSTER}]
      Instances:
        InstanceGroups:
          - {InstanceRole: MASTER, InstanceType: m5.xlarge, InstanceCount: 3}
          - {InstanceRole: CORE, InstanceType: m5.xlarge, InstanceCount: 4}
    error: {rule: placement-strategy}
---
name: placement-repeated
steps:
  - launch:
      PlacementGroupConfigs: [{InstanceRole: MASTER}, {InstanceRole: MASTER}]
      Instances:
        InstanceGroups:
          - {InstanceRole: MASTER, InstanceType: m5.xlarge, InstanceCount: 3}
          - {InstanceRole: CORE, InstanceType: m5.xlarge, InstanceCount: 4}
    error: {rule: placement-repeated}
---
name: subnets-with-groups
steps:
  - launch: {Instances: {Ec2SubnetIds: [subnet-0123456789abcdef0, subnet-0123456789abcdef1]}}
    error: {rule: subnets-with-groups}
---
name: subnets-with-zones
steps:
  - launch: {Instances: {Ec2SubnetIds: [subnet-0123456789abcdef0], Placement: {AvailabilityZones: [us-east-1a]}}}
    error: {rule: subnets-with-zones}
---
name: subnet-malformed
steps:
  - launch: {Instances: {Ec2SubnetId: my-private-subnet}}
    error: {rule: subnet-malformed}
---
name: zone-unknown
steps:
  - launch: {Instances: {Placement: {AvailabilityZone: us-west-2a}}}
    error: {rule: zone-unknown}
---
name: security-groups-unpaired
steps:
  - launch: {Instances: {EmrManagedMasterSecurityGroup: sg-00000000000000001}}
    error: {rule: security-groups-unpaired}
---
name: launch-security-configuration-unknown
steps:
  - launch: {SecurityConfiguration: absent}
    error: {rule: launch-security-configuration-unknown}
---
name: root-volume-size
steps:
  - launch: {EbsRootVolumeSize: 9}
    error: {rule: root-volume-size}
---
name: root-volume-speed
steps:
  - launch: {EbsRootVolumeSize: 100, EbsRootVolumeIops: 16001}
    error: {rule: root-volume-speed}
---
name: root-volume-ratio
steps:
  - launch: {EbsRootVolumeIops: 8000}
    error: {rule: root-volume-ratio}
---
name: setting-needs-release
steps:
  - launch: {ReleaseLabel: emr-6.14.0, EbsRootVolumeIops: 3000}
    error: {rule: setting-needs-release}
---
name: custom-ami-needs-release
steps:
  - launch:
      ReleaseLabel: emr-5.6.0
      CustomAmiId: ami-0a1b2c3d4e5f60718
      Instances: {MasterInstanceType: m4.large, InstanceCount: 1}
    error: {rule: custom-ami-needs-release}
---
name: custom-ami-with-ami-version
steps:
  - launch: {ReleaseLabel: null, Applications: null, AmiVersion: "3.8.0", CustomAmiId: ami-0a1b2c3d4e5f60718}
    error: {rule: custom-ami-with-ami-version}
---
name: custom-ami-at-both-levels
steps:
  - launch:
      CustomAmiId: ami-0123456789abcdef0
      Instances:
        InstanceGroups:
          - {InstanceRole: MASTER, InstanceType: m5.xlarge, InstanceCount: 1, CustomAmiId: ami-0123456789abcdef1}
    error: {rule: custom-ami-at-both-levels}
---
name: cloudwatch-logs-need-agent
steps:
  - launch: {MonitoringConfiguration: {CloudWatchLogConfiguration: {Enabled: true}}}
    error: {rule: cloudwatch-logs-need-agent}
---
name: log-policy-invalid
steps:
  - launch:
      MonitoringConfiguration: {S3LoggingConfiguration: {LogTypeUploadPolicy: {system-logs: on-customer-s3only}}}
    error: {rule: log-policy-invalid}
---
name: bootstrap-actions-too-many
steps:
  - launch:
      BootstrapActions: [
        &a {Name: setup, ScriptBootstrapAction: {Path: "s3://example-scripts/a.sh"}}, *a, *a, *a, *a, *a, *a, *a,
        *a, *a, *a, *a, *a, *a, *a, *a, *a]
    error: {rule: bootstrap-actions-too-many}
---
name: bootstrap-path-invalid
steps:
  - launch: {BootstrapActions: [{Name: setup, ScriptBootstrapAction: {Path: 'c:\temp\setup.py'}}]}
    error: {rule: bootstrap-path-invalid}
---
name: bootstrap-action-needs-ami-version
steps:
  - launch:
      ReleaseLabel: emr-5.17.0
      BootstrapActions:
        - Name: Install HBase
          ScriptBootstrapAction: {Path: "s3://us-east-1.elasticmapreduce/bootstrap-actions/setup-hbase"}
    error: {rule: bootstrap-action-needs-ami-version}
---
name: launch-concurrency-invalid
steps:
  - launch: {StepConcurrencyLevel: 0}
    error: {rule: launch-concurrency-invalid}
---
name: launch-concurrency-too-high
steps:
  - launch: {StepConcurrencyLevel: 257}
    error: {rule: launch-concurrency-too-high}
---
name: launch-tags-invalid
steps:
  - launch: {Tags: [{Key: "aws:owner"}]}
    error: {rule: launch-tags-invalid}
---
name: cluster-quota
world: {quotas: {clusters: 1}}
steps:
  - launch: {}
  - launch: {}
    error: {rule: cluster-quota}
