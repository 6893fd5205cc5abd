# yaml-language-server: $schema=../../schemas/scenario.json
name: ends-between-read-and-write
about: The cluster is alive when it is read, and gone when the write arrives. That is no error.
source: https://github.com/hashicorp/terraform-provider-aws/pull/10425
steps:
  - launch: {}
  - wait: WAITING
  - event: {event: terminate, before: ModifyInstanceGroups}
  - note: "The trap: reading first does not make the write safe."
    call: ModifyInstanceGroups
    with: {InstanceGroups: [{InstanceGroupId: "${core}", InstanceCount: 2}]}
    error: {message: An instance group may only be modified when the cluster is running or waiting.}

  - apply: &etl
      name: etl
      release_label: emr-7.2.0
      applications: [Spark]
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: {instance_type: m5.xlarge}
      core: {instance_type: m5.xlarge, instance_count: 2}
      task: {workers: {instance_type: m5.xlarge, instance_count: 1}}
    save: {first: cluster_id}
  - event: {event: terminate, before: ModifyInstanceGroups}
  - note: The reconciler's drain is refused. It looks again, and launches a replacement.
    apply: {<<: *etl, task: {}}
    expect: {"cluster_id == '${first}'": false}
  - calls: {writes: [ModifyInstanceGroups, RunJobFlow]}
    expect: {"[?rule].rule": [group-cluster-not-up]}
  - destroy: *etl
  - checks: []
