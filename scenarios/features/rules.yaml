# yaml-language-server: $schema=../../schemas/scenario.json
# Rules that no conformance case triggers. Each rule has its own basis and source: see `emr-sim rules ID`.
name: rules-of-the-endpoint
about: A body that is not JSON, and a call for another service.
steps:
  - {call: RunJobFlow, body: '{"Name": ', error: {rule: body-not-json, status: 400}}
  - {call: ListRoles, service: iam, error: {rule: service-not-emr, status: 403}}
  - {call: ListClusters, expect: {Clusters: []}}
---
name: rules-of-a-launch
about: Each is refused at once, but for two masters.
steps:
  - {launch: {SecurityConfiguration: absent}, error: {rule: launch-security-configuration-unknown}}
  - {launch: {Tags: [{Key: "aws:owner", Value: me}]}, error: {rule: launch-tags-invalid}}
  - {launch: {Instances: {EmrManagedMasterSecurityGroup: sg-00000000000000001}}, error: {rule: security-groups-unpaired}}
  - {launch: {Instances: {Placement: {AvailabilityZone: us-west-2a}}}, error: {rule: zone-unknown}}
  - launch: {Instances: {InstanceFleets: [{InstanceFleetType: MASTER, TargetOnDemandCapacity: 1}]}}
    error: {rule: fleet-without-types}
  - launch:
      Instances:
        InstanceGroups:
          - &master {InstanceRole: MASTER, InstanceType: m5.xlarge, InstanceCount: 1}
          - {InstanceRole: CORE, InstanceType: m5.xlarge, InstanceCount: 2000000000}
    error: {rule: group-count-range}
  - launch:
      Instances:
        InstanceGroups:
          - <<: *master
            EbsConfiguration: {EbsBlockDeviceConfigs: [{VolumeSpecification: {VolumeType: gp2, SizeInGB: 0}}]}
    error: {rule: volume-size}
  - launch: {Instances: {InstanceGroups: [{<<: *master, InstanceCount: 2}]}}
  - wait: TERMINATED_WITH_ERRORS
---
name: rules-of-a-live-cluster
about: Its core nodes, its scaling and its security configuration.
steps:
  - {call: CreateSecurityConfiguration, with: {Name: plain, SecurityConfiguration: '{"InstanceMetadataServiceConfiguration": {"MinimumInstanceMetadataServiceVersion": 2}}'}}
  - launch: {SecurityConfiguration: plain, AutoScalingRole: EMR_AutoScaling_DefaultRole}
  - wait: WAITING
  - {call: DeleteSecurityConfiguration, with: {Name: plain}, error: {rule: security-configuration-in-use}}
  - call: ModifyInstanceGroups
    with: {InstanceGroups: [{InstanceGroupId: "${core}", InstanceCount: 0}]}
    error: {rule: core-resize-to-zero}
  - call: ModifyInstanceGroups
    with: {InstanceGroups: [{InstanceGroupId: "${core}", EC2InstanceIdsToTerminate: [i-00000000000000001]}]}
    error: {rule: instance-unknown}
  - {call: ListInstances, with: {ClusterId: "${cluster}", InstanceGroupId: ig-1}, error: {rule: node-set-unknown}}
  - call: PutManagedScalingPolicy
    with: {ClusterId: "${cluster}", ManagedScalingPolicy: {}}
    error: {rule: managed-limits-missing}
  - call: PutAutoScalingPolicy
    with:
      ClusterId: ${cluster}
      InstanceGroupId: ${core}
      AutoScalingPolicy:
        Constraints: {MinCapacity: 3, MaxCapacity: 2}
        Rules: &rules
          - Name: grow
            Action: {SimpleScalingPolicyConfiguration: {ScalingAdjustment: 1}}
            Trigger: {CloudWatchAlarmDefinition: {MetricName: AppsPending, ComparisonOperator: GREATER_THAN, Threshold: 1, Period: 300}}
    error: {rule: scaling-range}
  - call: PutManagedScalingPolicy
    with:
      ClusterId: ${cluster}
      ManagedScalingPolicy: {ComputeLimits: {UnitType: Instances, MinimumCapacityUnits: 1, MaximumCapacityUnits: 2}}
  - call: PutAutoScalingPolicy
    with: {ClusterId: "${cluster}", InstanceGroupId: "${core}", AutoScalingPolicy: {Constraints: {MinCapacity: 1, MaxCapacity: 2}, Rules: *rules}}
    error: {rule: scaling-kinds-mixed}
  - call: StartNotebookExecution
    with: {ExecutionEngine: {Id: "${cluster}"}, ServiceRole: EMR_Notebooks_DefaultRole}
    error: {rule: notebook-source-missing}
  - {call: TerminateJobFlows, with: {JobFlowIds: ["${cluster}"]}}
  - {call: GetClusterSessionCredentials, with: {ClusterId: "${cluster}"}, error: {rule: cluster-not-active}}
---
name: rules-of-a-cluster-launched-by-ami-version
about: It is too old to cancel a step or to take a shrink policy.
steps:
  - launch:
      ReleaseLabel: null
      Applications: null
      AmiVersion: 3.11.0
      Instances: {MasterInstanceType: m3.xlarge, SlaveInstanceType: m3.xlarge, InstanceCount: 2}
  - wait: WAITING
  - call: AddJobFlowSteps
    with: {JobFlowId: "${cluster}", Steps: [{Name: job, HadoopJarStep: {Jar: s3://jobs/job.jar}}]}
    save: {step: "StepIds[0]"}
  - {call: CancelSteps, with: {ClusterId: "${cluster}", StepIds: ["${step}"]}, error: {rule: cancel-needs-release}}
  - call: ModifyInstanceGroups
    with: {InstanceGroups: [{InstanceGroupId: "${core}", ShrinkPolicy: {DecommissionTimeout: 60}}]}
    error: {rule: shrink-policy-needs-release}
---
name: rules-of-an-account
about: Studios, their mappings, and system tables.
steps:
  - call: CreateStudio
    with: &studio
      {Name: lab, AuthMode: IAM, DefaultS3Location: s3://lab/, VpcId: vpc-00000000000000001, SubnetIds: [],
       WorkspaceSecurityGroupId: sg-00000000000000001, EngineSecurityGroupId: sg-00000000000000002,
       ServiceRole: "arn:aws:iam::${account}:role/studio"}
    error: {rule: studio-subnet-count}
  - {call: CreateStudio, with: {<<: *studio, SubnetIds: [subnet-0000000000000000a]}, save: {studio: StudioId}}
  - call: CreateStudioSessionMapping
    with: {StudioId: "${studio}", IdentityName: analyst, IdentityType: USER, SessionPolicyArn: "arn:aws:iam::${account}:policy/lab"}
    error: {rule: mapping-needs-sso}
  - call: PutSystemTablesConfiguration
    with: {Platforms: [&tables {Platform: EMR_EC2, SystemTables: {Mode: ALL}}, *tables]}
    error: {rule: system-tables-invalid}
  - {call: PutSystemTablesConfiguration, with: {Platforms: [*tables]}}
  - {call: GetSystemTablesConfiguration, with: {Platform: EMR_EC2}, expect: {"contains(to_string(@), 'ALL')": true}}
---
name: managed-scaling-is-limited-by-instances-and-not-by-units
steps:
  - launch:
      Instances:
        KeepJobFlowAliveWhenNoSteps: true
        InstanceGroups: null
        InstanceFleets:
          - {InstanceFleetType: MASTER, TargetOnDemandCapacity: 1, InstanceTypeConfigs: [{InstanceType: m5.xlarge}]}
          - InstanceFleetType: CORE
            TargetOnDemandCapacity: 96
            InstanceTypeConfigs: [{InstanceType: m5.24xlarge, WeightedCapacity: 96}]
      ManagedScalingPolicy:
        ComputeLimits: {UnitType: InstanceFleetUnits, MinimumCapacityUnits: 4800, MaximumCapacityUnits: 9600}
  - advance: 1d
  - call: ListInstanceFleets
    with: {ClusterId: "${cluster}"}
    expect: {"InstanceFleets[1].ProvisionedOnDemandCapacity": 4800}
---
name: instances-that-are-no-longer-listed-keep-their-hours
steps:
  - launch: {}
  - wait: WAITING
  - call: AddInstanceGroups
    with:
      JobFlowId: "${cluster}"
      InstanceGroups: [{InstanceRole: TASK, InstanceType: m5.xlarge, InstanceCount: 2000}]
  - advance: 100h
  - &drain
    call: ModifyInstanceGroups
    with: {InstanceGroups: [{InstanceGroupId: "${task}", InstanceCount: 0}]}
  - advance: 1h
  - call: ModifyInstanceGroups
    with: {InstanceGroups: [{InstanceGroupId: "${task}", InstanceCount: 2000}]}
  - advance: 1h
  - call: DescribeCluster
    with: {ClusterId: "${cluster}"}
    save: {earlier: Cluster.NormalizedInstanceHours}
  - *drain
  - advance: 1h
  - call: DescribeCluster
    with: {ClusterId: "${cluster}"}
    expect: {"Cluster.NormalizedInstanceHours > `${earlier}`": true}
---
name: a-release-that-is-newer-than-a-regions-recording-has-arrived-there
region: ap-east-2
steps:
  - call: DescribeReleaseLabel
    with: {ReleaseLabel: emr-7.14.0}
  - call: ListReleaseLabels
    with: {Filters: {Prefix: emr-7}}
    expect: {"ReleaseLabels[0]": emr-7.14.0}
