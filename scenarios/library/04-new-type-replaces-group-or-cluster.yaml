# yaml-language-server: $schema=../../schemas/scenario.json
name: new-type-replaces-group-or-cluster
about: A new task type replaces that group alone. A new core type needs a new cluster.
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

  - note: "The trap: no call changes a group's type, and a second core group is refused."
    call: AddInstanceGroups
    with:
      JobFlowId: ${cluster}
      InstanceGroups: [{InstanceRole: CORE, InstanceType: m4.xlarge, InstanceCount: 1}]
    error: {code: ValidationException}

  - note: The reconciler adds a task group of the new type, and drains the old one.
    apply: &new_task
      <<: *etl
      task: {spot: {instance_type: m4.xlarge, instance_count: 1, bid_price: "0.2"}}
    expect: {cluster_id: "${first}"}
  - calls: {writes: [AddInstanceGroups, ModifyInstanceGroups]}
  - call: ListInstanceGroups
    with: {ClusterId: "${cluster}"}
    expect: {"InstanceGroups[?Name=='spot'].[InstanceType, RunningInstanceCount]": [[m3.xlarge, 0], [m4.xlarge, 1]]}
  - note: The drained group stays listed, and is not drift.
    plan: *new_task
    expect: {changes: []}

  - plan: &new_core
      <<: *new_task
      core: {instance_type: m4.xlarge, instance_count: 1}
    expect:
      changes[].[action, address]: [[replace, cluster]]
      changes[0].fields[?forces_replacement].field: [core.instance_type]
  - apply: *new_core
    expect: {"cluster_id == '${first}'": false}
  - calls: {writes: [RunJobFlow, TerminateJobFlows]}
