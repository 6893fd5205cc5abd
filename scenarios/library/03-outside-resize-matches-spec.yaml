# yaml-language-server: $schema=../../schemas/scenario.json
name: outside-resize-matches-spec
about: The core group is raised in the console, and then in the spec. There is nothing left to do.
source: https://github.com/hashicorp/terraform/issues/18405
steps:
  - apply: &etl
      name: etl
      release_label: emr-5.12.0
      applications: [Spark]
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: {instance_type: m3.xlarge}
      core: {instance_type: m3.xlarge, instance_count: 1}
      task: {spot: {instance_type: m3.xlarge, instance_count: 1, bid_price: "0.2"}}

  - note: "The trap: the cluster is no longer what was last applied."
    call: ModifyInstanceGroups
    with: {InstanceGroups: [{InstanceGroupId: "${core}", InstanceCount: 2}]}
  - poll: ListInstanceGroups
    with: {ClusterId: "${cluster}"}
    until: {"InstanceGroups[?Name=='core'].[Status.State, RunningInstanceCount]": [[RUNNING, 2]]}

  - note: Against the old spec it is drift, to be mended in place.
    plan: *etl
    expect: {"changes[].[action, address]": [[update, core]]}
  - note: Against a spec with the same number, the plan is empty.
    plan: &raised
      <<: *etl
      core: {instance_type: m3.xlarge, instance_count: 2}
    expect: {changes: []}
  - apply: *raised
  - calls: {writes: []}
