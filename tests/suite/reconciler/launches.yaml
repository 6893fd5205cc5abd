# Parts of RunJobFlow, with every member that a read gives back.
instances:
  - InstanceGroups:
      - {Name: Primary, InstanceRole: MASTER, InstanceType: m5.xlarge, InstanceCount: 1, CustomAmiId: ami-0a}
      - Name: Storage
        InstanceRole: CORE
        InstanceType: r5.xlarge
        InstanceCount: 2
        CustomAmiId: ami-0b
        EbsConfiguration:
          EbsOptimized: true
          EbsBlockDeviceConfigs:
            - {VolumeSpecification: {VolumeType: gp3, SizeInGB: 64, Iops: 4000, Throughput: 250}, VolumesPerInstance: 2}
      - Name: Workers
        InstanceRole: TASK
        InstanceType: c5.xlarge
        InstanceCount: 1
        Market: SPOT
        BidPrice: "0.3"
        Configurations: [{Classification: hue-ini, Properties: {bind_password: hunter2}}]
    Ec2SubnetId: subnet-0123456789abcdef0
    EmrManagedMasterSecurityGroup: sg-0a
    EmrManagedSlaveSecurityGroup: sg-0b
    AdditionalSlaveSecurityGroups: [sg-0c]
  - InstanceGroups:
      - {Name: master, InstanceRole: MASTER, InstanceType: m5.xlarge, InstanceCount: 1}
      - {Name: core, InstanceRole: CORE, InstanceType: m5.xlarge, InstanceCount: 1}
    UnhealthyNodeReplacement: false
  - Ec2SubnetIds: [subnet-0000000000000000a, subnet-0000000000000000b]
    InstanceFleets:
      - &master
        Name: Primary
        InstanceFleetType: MASTER
        TargetOnDemandCapacity: 1
        InstanceTypeConfigs: [{InstanceType: m5.xlarge}]
      - Name: Storage
        InstanceFleetType: CORE
        TargetOnDemandCapacity: 2
        TargetSpotCapacity: 2
        Context: reserved
        InstanceTypeConfigs:
          - {InstanceType: m5.xlarge, Priority: 2, CustomAmiId: ami-0a, EbsConfiguration: {EbsOptimized: true}}
          - {InstanceType: r5.2xlarge, Priority: 1.5, WeightedCapacity: 2, BidPriceAsPercentageOfOnDemandPrice: 80}
        LaunchSpecifications:
          OnDemandSpecification:
            AllocationStrategy: prioritized
            CapacityReservationOptions: &reservations
              UsageStrategy: use-capacity-reservations-first
              CapacityReservationPreference: open
          SpotSpecification: {TimeoutAction: SWITCH_TO_ON_DEMAND, TimeoutDurationMinutes: 20}
        ResizeSpecifications:
          OnDemandResizeSpecification: {TimeoutDurationMinutes: 30, CapacityReservationOptions: *reservations}
          SpotResizeSpecification: {TimeoutDurationMinutes: 15, AllocationStrategy: price-capacity-optimized}
  - Placement: {AvailabilityZones: [us-east-1a, us-east-1b]}
    InstanceFleets:
      - *master
      - {Name: core, InstanceFleetType: CORE, TargetOnDemandCapacity: 1, InstanceTypeConfigs: [{InstanceType: m5.xlarge}]}
options:
  - {EbsRootVolumeSize: 30, EbsRootVolumeIops: 4000, EbsRootVolumeThroughput: 250}
  - {ExtendedSupport: true, StepConcurrencyLevel: 3}
  - {ScaleDownBehavior: TERMINATE_AT_INSTANCE_HOUR, RepoUpgradeOnBoot: NONE}
  - {Tags: [{Key: team, Value: data}], AutoScalingRole: scaling}
  - AutoTerminationPolicy: {IdleTimeout: 86400}
  - BootstrapActions: [{Name: setup, ScriptBootstrapAction: {Path: "s3://scripts/setup.sh", Args: [a]}}]
  - Configurations: [{Classification: hive-site, Properties: {javax.jdo.option.ConnectionPassword: hunter2}}]
  - Applications: [{Name: Spark}, {Name: AmazonCloudWatchAgent}]
    LogUri: s3://logs/emr
    LogEncryptionKmsKeyId: key
    MonitoringConfiguration:
      CloudWatchLogConfiguration: {Enabled: true, LogGroupName: emr, LogTypes: {STEP_LOGS: [STDOUT]}}
      S3LoggingConfiguration: {LogTypeUploadPolicy: {system-logs: on-customer-s3only}}
