# yaml-language-server: $schema=../../schemas/scenario.json
name: ec2-limit-fails-a-launch
about: The account's EC2 limit fails a launch after it was accepted, and a later try succeeds.
source: https://github.com/hashicorp/terraform-provider-aws/pull/10425
world:
  quotas: {vcpus: 12}
steps:
  - note: Another test's cluster takes 8 of the 12 vCPUs.
    launch: {}
    save: {other: JobFlowId}
  - wait: WAITING

  - note: "The trap: the next launch is accepted, and fails later, as an internal error."
    launch: {}
  - wait: TERMINATED_WITH_ERRORS
    expect:
      Cluster.Status.StateChangeReason.Code: INTERNAL_ERROR
      Cluster.Status.StateChangeReason.Message: {matches: exceeds the EC2 service quota}

  - note: The reconciler stops with that reason.
    apply: &etl
      name: etl
      release_label: emr-7.2.0
      applications: [Spark]
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: {instance_type: m5.xlarge}
      core: {instance_type: m5.xlarge, instance_count: 2}
    error: {message_has: The number of vCPUs for instance type m5.xlarge exceeds the EC2 service quota}
  - calls: {writes: [RunJobFlow]}

  - call: TerminateJobFlows
    with: {JobFlowIds: ["${other}"]}
  - advance: 5m
  - note: With room again, the same spec succeeds.
    apply: *etl
  - call: DescribeCluster
    with: {ClusterId: "${cluster}"}
    expect: {Cluster.Status.State: WAITING}
