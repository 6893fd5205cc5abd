# yaml-language-server: $schema=../../schemas/scenario.json
name: count-change-resizes-in-place
about: A new task count needs one call, and not a new cluster.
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
    save: {first: cluster_id}

  - note: "The trap: EMR resizes in place, but the next read still says RUNNING, with the old count."
    call: ModifyInstanceGroups
    with: {InstanceGroups: [{InstanceGroupId: "${task}", InstanceCount: 3}]}
  - call: ListInstanceGroups
    with: {ClusterId: "${cluster}"}
    expect: {"InstanceGroups[?Name=='spot'].[Status.State, RunningInstanceCount]": [[RUNNING, 1]]}
  - poll: ListInstanceGroups
    with: {ClusterId: "${cluster}"}
    until: {"InstanceGroups[?Name=='spot'].[Status.State, RunningInstanceCount]": [[RUNNING, 3]]}

  - plan: &two
      <<: *etl
      task: {spot: {instance_type: m3.xlarge, instance_count: 2, bid_price: "0.2"}}
    expect: {"changes[].[action, address, fields[0].field]": [[update, task.spot, task.spot.instance_count]]}
  - note: The reconciler resizes, and returns only once the count is there.
    apply: *two
    expect: {cluster_id: "${first}"}
  - calls: {writes: [ModifyInstanceGroups]}
  - call: ListInstanceGroups
    with: {ClusterId: "${cluster}"}
    expect: {"InstanceGroups[?Name=='spot'].[Status.State, RunningInstanceCount]": [[RUNNING, 2]]}
