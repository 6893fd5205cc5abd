# yaml-language-server: $schema=../../schemas/scenario.json
name: managed-scaling
about: Managed scaling moves the counts and adds a group of its own. That is not drift until the policy is removed.
source: https://docs.aws.amazon.com/emr/latest/ManagementGuide/managed-scaling-allocation-strategy.html
steps:
  - apply: &etl
      name: etl
      release_label: emr-7.2.0
      applications: [Spark]
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: {instance_type: m5.xlarge}
      core: {instance_type: m5.xlarge, instance_count: 2}
  - apply: &managed
      <<: *etl
      managed_scaling_policy: {minimum_capacity_units: 1, maximum_capacity_units: 6, maximum_core_capacity_units: 3}
  - calls: {writes: [PutManagedScalingPolicy]}
  - event: {event: metric, name: ContainerPending, value: 100}
  - poll: ListInstanceGroups
    with: {ClusterId: "${cluster}"}
    until: {"InstanceGroups[].[Market, RunningInstanceCount]": [[ON_DEMAND, 1], [ON_DEMAND, 3], [ON_DEMAND, 3]]}
  - plan: *managed
    expect: {changes: []}
  - apply: *etl
  - calls: {writes: [RemoveManagedScalingPolicy, ModifyInstanceGroups, ModifyInstanceGroups]}
  - call: ListInstanceGroups
    with: {ClusterId: "${cluster}"}
    expect: {"InstanceGroups[].RunningInstanceCount": [1, 2, 0]}
  - destroy: *etl
  - checks: []
