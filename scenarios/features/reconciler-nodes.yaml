# yaml-language-server: $schema=../../schemas/scenario.json
# The reconciler takes no nodes away before their successors run, and asks for no change that AWS's guides rule out.
name: reconciler-keeps-a-task-group-whose-successor-gets-no-nodes
world: {no_capacity: [r5.xlarge], spot_prices: {c5.xlarge: 9}}
steps:
  - apply: &spec
      name: etl
      release_label: emr-7.2.0
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: {instance_type: m5.xlarge}
      core: {instance_type: m5.xlarge}
      task: {workers: {instance_type: m5.xlarge, instance_count: 4}}
  - apply: &scarce {<<: *spec, task: {workers: {instance_type: r5.xlarge, instance_count: 4}}}
    error: {}
  - calls: {writes: [AddInstanceGroups]}
  - note: The next run knows nothing of the first, and still does not drain it.
    apply: *scarce
    error: {}
  - note: Nor does a successor under another name, whose bid is too low.
    apply: {<<: *spec, task: {cheap: {instance_type: c5.xlarge, instance_count: 4, bid_price: 0.01}}}
    error: {message_has: with 0 of 4 running}
  - call: ListInstanceGroups
    with: {ClusterId: "${cluster}"}
    expect: {"InstanceGroups[2].[RequestedInstanceCount, RunningInstanceCount]": [4, 4]}
  - note: Going back to the first spec empties the groups that never ran.
    apply: *spec
  - call: ListInstanceGroups
    with: {ClusterId: "${cluster}"}
    expect: {"InstanceGroups[2:].RequestedInstanceCount": [4, 0, 0]}
---
name: reconciler-drains-a-task-group-once-its-successor-has-its-nodes
steps:
  - apply: &spec
      name: etl
      release_label: emr-7.2.0
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      autoscaling_role: EMR_AutoScaling_DefaultRole
      master: {instance_type: m5.xlarge}
      core: {instance_type: m5.xlarge}
      task: {workers: {instance_type: m5.xlarge, instance_count: 4}}
  - note: The successor starts with one node, and its policy asks for four.
    apply:
      <<: *spec
      task: {workers: {instance_type: r5.xlarge, autoscaling_policy: {min_capacity: 4, max_capacity: 8}}}
  - calls: {writes: [AddInstanceGroups, ModifyInstanceGroups]}
    expect:
      "[?response.InstanceGroups[2].RequestedInstanceCount == `4`] | [-1].response.InstanceGroups[3].RunningInstanceCount": 4
---
name: reconciler-changes-the-ami-of-a-fleet-with-a-new-cluster
basis: documented
source: https://docs.aws.amazon.com/emr/latest/ManagementGuide/emr-custom-ami.html
steps:
  - apply: &spec
      name: etl
      release_label: emr-7.2.0
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: &old {instance_type_configs: [{instance_type: m5.xlarge, custom_ami_id: ami-0a}]}
      core: *old
      task: {workers: *old}
  - plan: {<<: *spec, core: &new {instance_type_configs: [{instance_type: m5.xlarge, custom_ami_id: ami-0b}]}}
    expect: &replaced {"changes[].[action, address]": [[replace, cluster]]}
  - plan: {<<: *spec, task: {workers: *new}}
    expect: *replaced
  - plan: {<<: *spec, task: {workers: *new}, lifecycle: {ignore_changes: [task.workers.instance_type_configs]}}
    expect: {changes: []}
  - apply: {<<: *spec, task: {workers: *new}}
  - calls: {never: [ModifyInstanceFleet]}
---
name: reconciler-adds-no-second-ami-to-a-cluster-that-has-one-for-all
basis: documented
source: https://docs.aws.amazon.com/emr/latest/ManagementGuide/emr-custom-ami.html
steps:
  - apply: &spec
      name: etl
      release_label: emr-7.2.0
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      custom_ami_id: ami-0a
      master: {instance_type: m5.xlarge}
      core: {instance_type: m5.xlarge}
  - apply: {<<: *spec, task: {workers: {instance_type: m5.xlarge, custom_ami_id: ami-0b}}}
    error: {message_has: "has ami-0a for all its nodes, so none can have ami-0b"}
  - calls: {writes: []}
  - apply: {<<: *spec, task: {workers: {instance_type: m5.xlarge}}}
