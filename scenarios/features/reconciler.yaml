# yaml-language-server: $schema=../../schemas/scenario.json
# The reconciler destroys nothing that it was not asked to, and says what a person needs to know.
name: reconciler-typo-leaves-the-cluster-alone
about: A spec that EMR will refuse must not cost the running cluster.
steps:
  - apply: &spec
      name: etl
      release_label: emr-7.2.0
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: {instance_type: m5.xlarge}
      core: {instance_type: m5.xlarge, instance_count: 4}
    save: {old: cluster_id}
  - apply: {<<: *spec, release_label: emr-7.20.0}
    error: {}
  - call: DescribeCluster
    with: {ClusterId: "${old}"}
    expect: {Cluster.Status.State: WAITING}
---
name: reconciler-takes-stars-for-any-password
about: A cluster that shows the password masked, as AWS does, is not drift. The launch stands in for AWS's masking.
basis: observed
source: https://github.com/hashicorp/terraform-provider-aws/issues/7733
steps:
  - launch:
      Name: etl
      Tags: [{Key: "emr-sim:cluster", Value: etl}]
      Configurations: [{Classification: hive-site, Properties: {javax.jdo.option.ConnectionPassword: "********"}}]
  - wait: WAITING
  - apply:
      name: etl
      release_label: emr-7.2.0
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: {instance_type: m5.xlarge}
      core: {instance_type: m5.xlarge, instance_count: 1}
      configurations: [{classification: hive-site, properties: {javax.jdo.option.ConnectionPassword: not-a-secret}}]
  - calls: {never: [TerminateJobFlows]}
---
name: reconciler-import-keeps-every-subnet
about: A fleet cluster launched over two subnets is imported with both, so that its successor has the same choice.
steps:
  - launch:
      Instances:
        Ec2SubnetIds: [subnet-0000000000000000a, subnet-0000000000000000b]
        InstanceFleets:
          - {InstanceFleetType: MASTER, TargetOnDemandCapacity: 1, InstanceTypeConfigs: [{InstanceType: m5.xlarge}]}
  - wait: WAITING
  - import: "${cluster}"
    expect: {spec.subnet_ids: [subnet-0000000000000000a, subnet-0000000000000000b]}
---
name: reconciler-keeps-fleet-priorities
about: Adding a type to an imported fleet must not wipe the priorities and AMIs of the others, which no plan shows.
steps:
  - launch:
      Name: etl
      Tags: [{Key: "emr-sim:cluster", Value: etl}]
      Instances:
        InstanceFleets:
          - {InstanceFleetType: MASTER, TargetOnDemandCapacity: 1, InstanceTypeConfigs: [{InstanceType: m5.xlarge}]}
          - InstanceFleetType: CORE
            TargetOnDemandCapacity: 2
            LaunchSpecifications: {OnDemandSpecification: {AllocationStrategy: prioritized}}
            InstanceTypeConfigs: [{InstanceType: m5.xlarge, Priority: 1}, {InstanceType: r5.xlarge, Priority: 2}]
  - wait: WAITING
  - &look
    call: ListInstanceFleets
    with: {ClusterId: "${cluster}"}
    expect: {"InstanceFleets[?InstanceFleetType=='CORE'] | [0].InstanceTypeSpecifications[?InstanceType=='r5.xlarge'] | [0].Priority": 2}
  - apply:
      name: etl
      release_label: emr-7.2.0
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: {instance_type_configs: [{instance_type: m5.xlarge}]}
      core:
        target_on_demand_capacity: 2
        instance_type_configs: [{instance_type: m5.xlarge}, {instance_type: r5.xlarge}, {instance_type: c5.xlarge}]
  - *look
---
name: reconciler-import-does-not-invent-a-password
about: The stars that stand for a Kerberos password must not become the password of the next cluster.
steps:
  - call: CreateSecurityConfiguration
    with:
      Name: kdc
      SecurityConfiguration: '{"AuthenticationConfiguration":{"KerberosConfiguration":{"Provider":"ClusterDedicatedKdc","ClusterDedicatedKdcConfiguration":{"TicketLifetimeInHours":24}}}}'
  - apply:
      name: etl
      release_label: emr-7.2.0
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      security_configuration: kdc
      kerberos_attributes: {realm: EC2.INTERNAL, kdc_admin_password: "********"} # as `import` prints it
      master: {instance_type: m5.xlarge}
    error: {}
---
name: reconciler-accepts-the-placement-group-that-aws-adds
about: With AmazonEMRServicePolicy_v2, AWS spreads three masters without being asked. The launch stands in for that.
basis: documented
source: https://docs.aws.amazon.com/emr/latest/ManagementGuide/emr-plan-ha-placementgroup.html
steps:
  - launch:
      Name: etl
      Tags: [{Key: "emr-sim:cluster", Value: etl}]
      PlacementGroupConfigs: [{InstanceRole: MASTER, PlacementStrategy: SPREAD}]
      Instances:
        Ec2SubnetId: subnet-0123456789abcdef0
        InstanceGroups:
          - {InstanceRole: MASTER, InstanceType: m5.xlarge, InstanceCount: 3}
          - {InstanceRole: CORE, InstanceType: m5.xlarge, InstanceCount: 4}
  - wait: WAITING
  - plan:
      name: etl
      release_label: emr-7.2.0
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: {instance_type: m5.xlarge, instance_count: 3}
      core: {instance_type: m5.xlarge, instance_count: 4}
    expect: {changes: []}
---
name: reconciler-shows-which-way-a-replacement-goes
steps:
  - apply: &spec
      name: etl
      release_label: emr-7.2.0
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: {instance_type: m5.xlarge}
      ebs_root_volume_iops: 4000
  - plan: {<<: *spec, key_name: new, ebs_root_volume_iops: null}
    expect:
      text: {matches: '(?s)^\+/- cluster.*both will run for a while.*will not have them: ebs_root_volume_iops.*was checked with EMR'}
  - plan: {<<: *spec, key_name: new, lifecycle: {create_before_destroy: false}}
    expect: {text: {matches: '(?s)^-/\+ cluster.*The old cluster is terminated first'}}
---
name: reconciler-replaces-even-if-it-may-not-check-the-launch
steps:
  - apply: &spec
      name: etl
      release_label: emr-7.2.0
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: {instance_type: m5.xlarge}
  - fault: {operation: DescribeReleaseLabel, fault: access-denied}
  - plan: &upgraded {<<: *spec, release_label: emr-7.3.0}
    expect: {text: {matches: "not fully checked: DescribeReleaseLabel was refused"}}
  - apply: *upgraded
---
name: reconciler-takes-what-aws-masks-or-ignores-for-no-drift
steps:
  - call: CreateSecurityConfiguration
    with: {Name: kdc, SecurityConfiguration: "{}"}
  - apply: &spec
      name: etl
      release_label: emr-7.2.0
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      visible_to_all_users: false
      security_configuration: kdc
      kerberos_attributes: {realm: A, kdc_admin_password: hunter2, ad_domain_join_user: joiner}
      master: {instance_type: m5.xlarge}
  - plan: *spec
    expect: {changes: [], "notes[0]": {matches: has no effect}}
---
name: reconciler-plan-hides-passwords
steps:
  - plan:
      name: etl
      release_label: emr-7.2.0
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: {instance_type: m5.xlarge}
      configurations: [{classification: hive-site, properties: {javax.jdo.option.ConnectionPassword: hunter2}}]
      steps: [{name: load, args: [load, --password, hunter2, "jdbc:mysql://db/a?password=hunter2"]}]
    expect: {"contains(to_string(@), 'hunter2')": false, text: {matches: 'ConnectionPassword = "\*{8}"'}}
---
name: reconciler-converges-when-a-fleet-moves-to-a-lighter-type
steps:
  - apply: &spec
      name: etl
      release_label: emr-7.2.0
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: {instance_type_configs: [{instance_type: m5.xlarge}]}
      core: {target_on_demand_capacity: 3, instance_type_configs: [{instance_type: m5.2xlarge, weighted_capacity: 2}]}
  - apply: &lighter
      <<: *spec
      core: {target_on_demand_capacity: 3, instance_type_configs: [{instance_type: m5.xlarge}]}
  - apply: *lighter
    expect: {changed: false}
---
name: reconciler-changes-how-a-fleet-resizes-and-keeps-the-rest
steps:
  - apply: &spec
      name: etl
      release_label: emr-7.2.0
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: {instance_type_configs: [{instance_type: m5.xlarge}]}
      core:
        instance_type_configs: [{instance_type: m5.xlarge, ebs_config: [{size: 200, type: gp3}], custom_ami_id: ami-0a}]
        resize_specifications: {spot_resize_specification: {timeout_duration_minutes: 20}}
  - apply:
      <<: *spec
      core:
        instance_type_configs: [{instance_type: m5.xlarge}, {instance_type: r5.xlarge}]
        resize_specifications: {on_demand_resize_specification: {timeout_duration_minutes: 30}}
  - calls: {writes: [ModifyInstanceFleet, ModifyInstanceFleet]}
  - call: ListInstanceFleets
    with: {ClusterId: "${cluster}"}
    expect:
      "InstanceFleets[?InstanceFleetType=='CORE'] | [0].ResizeSpecifications.*.TimeoutDurationMinutes | sort(@)": [20, 30]
      "InstanceFleets[?InstanceFleetType=='CORE'] | [0].InstanceTypeSpecifications[0].CustomAmiId": ami-0a
      "InstanceFleets[?InstanceFleetType=='CORE'] | [0].InstanceTypeSpecifications[0].EbsBlockDevices[].*.SizeInGB[]": [200]
---
name: reconciler-leaves-the-counts-to-an-ignored-managed-policy
steps:
  - apply: &spec
      name: etl
      release_label: emr-7.2.0
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: {instance_type: m5.xlarge}
      core: {instance_type: m5.xlarge, instance_count: 2}
      lifecycle: {ignore_changes: [managed_scaling_policy]}
  - call: PutManagedScalingPolicy
    with:
      ClusterId: "${cluster}"
      ManagedScalingPolicy: {ComputeLimits: {UnitType: Instances, MinimumCapacityUnits: 5, MaximumCapacityUnits: 9}}
  - advance: 10m
  - apply: *spec
  - calls: {writes: []}
---
name: reconciler-refuses-a-core-count-below-replication
steps:
  - apply: &spec
      name: etl
      release_label: emr-7.2.0
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: {instance_type: m5.xlarge}
      core: {instance_type: m5.xlarge, instance_count: 4}
  - apply: {<<: *spec, core: {instance_type: m5.xlarge, instance_count: 2}}
  - apply: {<<: *spec, core: {instance_type: m5.xlarge, instance_count: 1}}
    error: {message_has: "dfs.replication is 2, as the cluster was launched with 4 core nodes"}
  - calls: {writes: []}
  - note: It works once replication has been lowered.
    apply:
      <<: *spec
      master: {instance_type: m5.xlarge, configurations: &one [{classification: hdfs-site, properties: {dfs.replication: 1}}]}
      core: {instance_type: m5.xlarge, instance_count: 1, configurations: *one}
---
name: reconciler-stops-when-a-core-fleet-cannot-shrink
steps:
  - apply: &spec
      name: etl
      release_label: emr-7.2.0
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: {instance_type_configs: &types [{instance_type: m5.xlarge}]}
      core: {instance_type_configs: *types, target_on_demand_capacity: 4}
  - apply: {<<: *spec, core: {instance_type_configs: *types, target_on_demand_capacity: 1}}
    timeout: 15m
    error: {message_has: dfs.replication}
---
name: reconciler-stops-when-a-reconfiguration-is-reverted
world: {failing_configurations: [broken]}
steps:
  - apply: &groups
      name: groups
      release_label: emr-7.2.0
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: {instance_type: m5.xlarge}
  - apply:
      <<: *groups
      master: {instance_type: m5.xlarge, configurations: &broken [{classification: yarn-site, properties: {a: broken}}]}
    error: {message_has: is reverted}
  - calls: {writes: [ModifyInstanceGroups]}
  - apply: &fleets
      <<: *groups
      name: fleets
      master: {instance_type_configs: [{instance_type: m5.xlarge}]}
      core: {instance_type_configs: [{instance_type: m5.xlarge}]}
  - apply: {<<: *fleets, core: {instance_type_configs: [{instance_type: m5.xlarge, configurations: *broken}]}}
    error: {message_has: is reverted}
  - calls: {writes: [ModifyInstanceFleet]}
---
name: reconciler-passes-over-a-cluster-that-it-may-not-describe
steps:
  - launch: {Name: payroll}
  - fault: {fault: access-denied, cluster: payroll}
  - apply: &spec
      name: etl
      release_label: emr-7.2.0
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: {instance_type: m5.xlarge}
  - note: One of the spec's own name may be the spec's, so no second one is launched.
    fault: {fault: access-denied, cluster: etl}
  - apply: *spec
    error: {message_has: DescribeCluster is denied}
  - calls: {writes: []}
  - destroy: *spec
    error: {message_has: DescribeCluster is denied}
---
name: reconciler-plan-tells-of-other-clusters-and-short-groups
world: {spot_prices: {r5.xlarge: 9}}
steps:
  - apply: &spec
      name: etl
      release_label: emr-7.2.0
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: {instance_type: m5.xlarge}
      core: {instance_type: m5.xlarge}
  - apply: &outbid {<<: *spec, task: {cheap: {instance_type: r5.xlarge, instance_count: 2, bid_price: 0.01}}}
    timeout: 20m
    error: {message_has: with 0 of 2 running}
  - plan: *outbid
    expect: {changes: [], "notes[0]": {matches: "^`cheap` is short of its target"}}
  - event: {event: lose-master}
  - launch: {Name: etl}
  - plan: *spec
    expect: {text: {matches: "(?s)${cluster} is also named `etl`.*The last one was cluster j-.*INSTANCE_FAILURE"}}
---
name: reconciler-never-advises-ending-the-cluster-of-a-wrong-id
steps:
  - apply: &other
      name: other
      release_label: emr-7.2.0
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: {instance_type: m5.xlarge}
  - apply: &etl {<<: *other, name: etl, cluster_id: "${cluster}"}
    error: {message_has: "which the spec `other` owns. Nothing was changed: correct `cluster_id`"}
  - launch: {Name: payroll}
  - apply: *etl
    error: {message_has: "which is named `payroll`. Nothing was changed: correct `cluster_id`"}
  - launch: {Name: other}
  - apply: {<<: *other, cluster_id: "${cluster}"}
    error: {message_has: "which is not the cluster that this spec already has"}
  - plan: {<<: *etl, cluster_id: j-0000000000000}
    expect: {"notes[0]": {matches: this account and region do not have}}
---
name: reconciler-timeout-gives-the-present-reason
steps:
  - fault: {operation: DescribeCluster, fault: throttle, after: 2}
  - apply:
      name: etl
      release_label: emr-7.2.0
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: {instance_type: m5.xlarge}
    timeout: 20m
    error: {message_has: waiting for EMR to stop throttling DescribeCluster}
---
name: reconciler-import-names-what-it-could-not-keep
steps:
  - launch:
      Applications: [{Name: Spark, Args: [fast]}]
      Steps: [{Name: load, HadoopJarStep: {Jar: job.jar}}]
  - wait: WAITING
  - call: ModifyInstanceGroups
    with: {InstanceGroups: [{InstanceGroupId: "${core}", ShrinkPolicy: {DecommissionTimeout: 60}}]}
  - event: {event: terminate}
  - wait: TERMINATED
  - import: "${cluster}"
    expect:
      spec.cluster_id: null
      "join(' ', notes)": {matches: steps \(1\).*arguments of the application Spark.*shrink policy.*managed_scaling_policy}
---
name: reconciler-watches-its-launch-through-a-brief-denial
world: {launches: [{failure: launch-internal-error, times: 1}]}
steps:
  - fault: {operation: DescribeCluster, fault: access-denied, times: 3}
  - apply:
      name: etl
      release_label: emr-7.2.0
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: {instance_type: m5.xlarge}
    error: {message_has: Failed to start the job flow}
  - checks: []
---
name: reconciler-retries-a-server-error-whatever-its-status
basis: documented
source: https://docs.aws.amazon.com/emr/latest/APIReference/API_TerminateJobFlows.html
steps:
  - fault: {operation: ListClusters, fault: error, status: 400, code: InternalServerException, message: Sorry., times: 1}
  - fault: {operation: RunJobFlow, fault: error, status: 400, code: InternalServerError, message: Sorry., times: 2}
  - apply:
      name: etl
      release_label: emr-7.2.0
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: {instance_type: m5.xlarge}
  - calls: {writes: [RunJobFlow, RunJobFlow, RunJobFlow]}
---
name: reconciler-runs-only-where-the-spec-says
about: A spec for staging has the name of the production cluster, and is run with production's settings.
steps:
  - apply: &production
      name: etl
      account: 123456789012
      region: us-east-1
      release_label: emr-7.2.0
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: {instance_type: m5.xlarge}
  - plan: *production
    expect: {account: "123456789012", region: us-east-1, changes: []}
  - apply: &staging {<<: *production, account: 012345678901, key_name: staging}
    error: &wrong_account {message_has: "for the account 012345678901, and this run's is 123456789012"}
  - {plan: *staging, error: *wrong_account}
  - {destroy: *staging, error: *wrong_account}
  - {apply: *production, region: eu-west-1, error: {message_has: "for the region us-east-1, and this run's is eu-west-1"}}
  - calls: {since_start: true, writes: [RunJobFlow]}
  - {apply: *staging, account: "012345678901"}
