# yaml-language-server: $schema=../../schemas/scenario.json
name: second-plan-is-empty
about: EMR raises a count to its policy's minimum and fills in defaults. None of that is drift.
source: https://github.com/hashicorp/terraform-provider-aws/issues/7405
steps:
  - apply: &spark
      name: spark
      release_label: emr-5.14.0
      applications: [spark, hadoop, sqoop]
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      autoscaling_role: EMR_AutoScaling_DefaultRole
      log_uri: s3://example-logs/emr
      master: &with_volume {instance_type: m4.large, ebs_config: [{size: 25, type: gp2}]}
      core: *with_volume
      task:
        workers:
          instance_type: m4.large
          instance_count: 1
          autoscaling_policy:
            min_capacity: 2
            max_capacity: 3
            rules:
              - {name: grow, metric_name: YARNMemoryAvailablePercentage, comparison_operator: LESS_THAN, threshold: 15, scaling_adjustment: 1}

  - note: "The trap: the count, the volumes, the security groups and the log URI all read back differently."
    call: ListInstanceGroups
    with: {ClusterId: "${cluster}"}
    expect:
      "InstanceGroups[?Name=='workers'] | [0].[RequestedInstanceCount, RunningInstanceCount]": [2, 2]
      "InstanceGroups[?Name=='workers'] | [0].EbsBlockDevices[].VolumeSpecification": [{VolumeType: gp2, SizeInGB: 32}]
  - call: DescribeCluster
    with: {ClusterId: "${cluster}"}
    expect:
      Cluster.Ec2InstanceAttributes.EmrManagedMasterSecurityGroup: {matches: ^sg-}
      Cluster.LogUri: s3n://example-logs/emr/
      Cluster.Applications[].Name: [spark, hadoop, sqoop]

  - plan: *spark
    expect: {changes: []}
  - note: Memory runs short, and the policy adds a third node.
    event: {event: metric, name: YARNMemoryAvailablePercentage, value: 5}
  - poll: ListInstanceGroups
    with: {ClusterId: "${cluster}"}
    until: {"InstanceGroups[?Name=='workers'].[Status.State, RunningInstanceCount]": [[RUNNING, 3]]}
  - note: The plan is still empty, also with the applications spelt another way.
    plan: {<<: *spark, applications: [Hadoop, Spark, Sqoop]}
    expect: {changes: []}
  - apply: *spark
  - calls: {writes: []}
