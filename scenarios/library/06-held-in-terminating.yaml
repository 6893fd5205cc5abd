# yaml-language-server: $schema=../../schemas/scenario.json
name: held-in-terminating
about: TERMINATING is gone and STARTING is not. The report's author could not test this, but here time stands still.
source: https://github.com/hashicorp/terraform-provider-aws/pull/10425
world:
  timings: {terminate: 20m}
steps:
  - note: An apply that gives up while the cluster starts.
    apply: &etl
      name: etl
      release_label: emr-7.2.0
      applications: [Spark]
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: {instance_type: m5.xlarge}
      core: {instance_type: m5.xlarge, instance_count: 2}
      task: {workers: {instance_type: m5.xlarge, instance_count: 1}}
    timeout: 1m
    error: {message_has: STARTING}
  - note: That cluster is not gone, so the next apply waits for it, and launches no other.
    apply: *etl
    save: {first: cluster_id}
  - calls: {writes: []}

  - event: {event: terminate}
  - call: ListInstanceGroups
    with: {ClusterId: "${cluster}"}
    expect: {"InstanceGroups[].Status.State": [TERMINATING, TERMINATING, TERMINATING]}
  - note: "The trap: it has not ended yet, but already takes no change."
    call: ModifyInstanceGroups
    with: {InstanceGroups: [{InstanceGroupId: "${task}", InstanceCount: 0}]}
    error: {message: An instance group may only be modified when the cluster is running or waiting.}

  - note: The reconciler launches a replacement, and writes nothing to the old cluster.
    apply: *etl
    expect: {"cluster_id == '${first}'": false}
  - calls: {writes: [RunJobFlow]}
  - call: DescribeCluster
    with: {ClusterId: "${first}"}
    expect: {Cluster.Status.State: TERMINATING}

  - note: Nor does destroy terminate what is already ending. It waits for the end.
    event: {event: terminate}
  - destroy: *etl
  - calls: {writes: []}
  - call: DescribeCluster
    with: {ClusterId: "${cluster}"}
    expect: {Cluster.Status.State: TERMINATED}
