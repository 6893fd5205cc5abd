# yaml-language-server: $schema=../../schemas/scenario.json
name: transient-cluster-ends
about: A batch job's cluster ends by itself, and its task group can then not be drained.
source: https://github.com/hashicorp/terraform-provider-aws/issues/9400
world:
  subnets:
    subnet-0000000000000000a: {zone: us-east-1a, private: true}
steps:
  - note: A cluster for one job, on spot, which is not kept alive.
    apply: &batch
      name: batch
      release_label: emr-5.24.1
      applications: [Spark]
      service_role: arn:aws:iam::123456789012:role/EMR_DefaultRole
      instance_profile: arn:aws:iam::123456789012:instance-profile/EMR_EC2_DefaultRole
      subnet_id: subnet-0000000000000000a
      keep_job_flow_alive_when_no_steps: false
      bootstrap_actions: [{name: prepare, path: "s3://example-code/prepare.sh"}]
      steps: [{name: job, action_on_failure: TERMINATE_CLUSTER, args: [bash, -c, sleep 900]}]
      master: &spot {instance_type: m5.xlarge, bid_price: "0.30", ebs_config: [{size: 64, type: gp2}]}
      core: *spot
  - note: A task group is added after the launch.
    apply: &with_tasks
      <<: *batch
      task: {spot: {instance_type: m5.xlarge, instance_count: 2, bid_price: "0.30"}}
    save: {first: cluster_id}
  - wait: TERMINATED
    expect: {Cluster.Status.StateChangeReason.Code: ALL_STEPS_COMPLETED}

  - note: "The trap: EMR cannot delete a group, so removing one means resizing it to 0."
    call: ModifyInstanceGroups
    with: {InstanceGroups: [{InstanceGroupId: "${task}", InstanceCount: 0}]}
    error:
      status: 400
      code: ValidationException
      message: An instance group may only be modified when the cluster is running or waiting.

  - note: The reconciler launches the replacement with its group, and makes no call about the old cluster.
    apply: *with_tasks
    expect: {"cluster_id == '${first}'": false}
  - calls: {writes: [RunJobFlow]}
    expect: {"[?cluster=='${first}']": []}
  - call: ListInstanceGroups
    with: {ClusterId: "${cluster}"}
    expect: {"InstanceGroups[?Name=='spot'].[Status.State, RunningInstanceCount]": [[RUNNING, 2]]}
  - checks: []
