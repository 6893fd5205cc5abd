# yaml-language-server: $schema=../../schemas/scenario.json
name: new-group-is-waited-for
about: A new group passes PROVISIONING and RESIZING. The reconciler returns only at RUNNING, or says why it cannot.
source: https://github.com/hashicorp/terraform-provider-aws/pull/11688
steps:
  - launch: {}
  - wait: WAITING
  - note: "The trap: the call returns at once, with no node running."
    call: AddInstanceGroups
    with:
      JobFlowId: ${cluster}
      InstanceGroups: [{InstanceRole: TASK, InstanceType: m5.xlarge, InstanceCount: 1}]
  - call: ListInstanceGroups
    with: {ClusterId: "${cluster}"}
    expect: {"InstanceGroups[2].[Status.State, RunningInstanceCount]": [PROVISIONING, 0]}
  - poll: ListInstanceGroups
    with: {ClusterId: "${cluster}"}
    until: {"InstanceGroups[2].[Status.State, RunningInstanceCount]": [RESIZING, 0]}

  - apply: &etl
      name: etl
      release_label: emr-7.2.0
      applications: [Spark]
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: {instance_type: m5.xlarge}
      core: {instance_type: m5.xlarge, instance_count: 2}
      bootstrap_actions: [{name: prepare, path: "s3://example-code/prepare.sh"}]
  - apply:
      <<: *etl
      task: {workers: &workers {instance_type: m5.xlarge, instance_count: 2}}
  - note: The reconciler saw every state on the way.
    calls: {writes: [AddInstanceGroups]}
    expect:
      "[].response.InstanceGroups[2].Status.State | [[0], contains(@, 'RESIZING'), [-1]]": [PROVISIONING, true, RUNNING]

  - note: From now on new nodes fail their bootstrap action.
    world: {bootstrap_actions: [{name: prepare, exit_code: 1, added_nodes_only: true}]}
  - apply:
      <<: *etl
      task: {workers: *workers, more: {instance_type: r5.xlarge}}
    error: {message_has: "is SUSPENDED: INSTANCE_FAILURE: New instances failed bootstrap action 1"}
