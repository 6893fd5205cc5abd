# yaml-language-server: $schema=../../schemas/scenario.json
name: type-missing-from-zone
about: c4.large is missing from usw2-az4. The reconciler reports AWS's reason, or tries the next subnet.
source: https://github.com/hashicorp/terraform-provider-aws/pull/11688
region: us-west-2
world:
  subnets:
    subnet-0000000000000000d: us-west-2d
    subnet-0000000000000000a: us-west-2a
steps:
  - note: "The trap: the launch is accepted."
    launch:
      ReleaseLabel: emr-5.26.0
      Instances: {Ec2SubnetId: subnet-0000000000000000d, MasterInstanceType: c4.large, InstanceCount: 1}
  - advance: 74s
  - call: DescribeCluster
    with: {ClusterId: "${cluster}"}
    expect:
      Cluster.Status.State: TERMINATED_WITH_ERRORS
      Cluster.Status.StateChangeReason:
        Code: VALIDATION_ERROR
        Message: &reason >-
          The requested instance type c4.large is not supported in the requested availability zone.
          Learn more at https://docs.aws.amazon.com/console/elasticmapreduce/ERROR_noinstancetype

  - apply: &small
      name: small
      release_label: emr-5.26.0
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      subnet_ids: [subnet-0000000000000000d]
      master: {instance_type: c4.large}
      core: {instance_type: c4.large, instance_count: 2}
    error: {message_has: *reason}

  - note: Given a second subnet, it goes on there.
    apply: &either
      <<: *small
      subnet_ids: [subnet-0000000000000000d, subnet-0000000000000000a]
  - calls: {writes: [RunJobFlow, RunJobFlow]}
  - call: DescribeCluster
    with: {ClusterId: "${cluster}"}
    expect: {Cluster.Status.State: WAITING, Cluster.Ec2InstanceAttributes.Ec2AvailabilityZone: us-west-2a}
  - plan: *either
    expect: {changes: []}
