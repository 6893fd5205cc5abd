# yaml-language-server: $schema=../../schemas/scenario.json
name: terminated-from-outside
about: Someone else terminates the cluster. Its groups are still listed, and must be left alone.
source: https://github.com/hashicorp/terraform-provider-aws/pull/10425
steps:
  - apply: &etl
      name: etl
      release_label: emr-7.2.0
      applications: [Spark]
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: {instance_type: m5.xlarge}
      core: {instance_type: m5.xlarge, instance_count: 2}
      task: {workers: {instance_type: m5.xlarge, instance_count: 1}}
  - event: {event: terminate}
  - poll: ListInstances
    with: {ClusterId: "${cluster}"}
    until: {"Instances[?Status.State!='TERMINATED']": []}
  - call: ListInstanceGroups
    with: {ClusterId: "${cluster}"}
    expect: {"InstanceGroups[].Status.State": [TERMINATED, TERMINATED, TERMINATED]}

  - note: "The trap: the group is listed, so it looks as if it must be drained."
    call: ModifyInstanceGroups
    with: {InstanceGroups: [{InstanceGroupId: "${task}", InstanceCount: 0}]}
    error: {message: An instance group may only be modified when the cluster is running or waiting.}

  - note: To the reconciler it is all gone.
    destroy: *etl
    expect: {changed: false}
  - calls: {writes: []}
  - plan: *etl
    expect: {"changes[].[action, address]": [[create, cluster]]}
