# yaml-language-server: $schema=../../schemas/scenario.json
name: acceptance-instance-count
about: "The Terraform provider's acceptance test for task groups: resize, down to 0. 860 s on AWS."
source: https://github.com/hashicorp/terraform-provider-aws/pull/11688
steps:
  - apply: &cluster
      name: acceptance
      release_label: emr-5.26.0
      applications: [Spark]
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      autoscaling_role: EMR_AutoScaling_DefaultRole
      master: {instance_type: c4.large}
      core: {instance_type: c4.large, instance_count: 2}
    save: {first: cluster_id}
  - apply: {<<: *cluster, task: {task: {instance_type: c4.large, instance_count: 1}}}
  - apply: {<<: *cluster, task: {task: {instance_type: c4.large, instance_count: 0}}}
  - calls: {writes: [ModifyInstanceGroups]}
  - call: ListInstanceGroups
    with: {ClusterId: "${cluster}"}
    expect: {"InstanceGroups[2].[Status.State, RequestedInstanceCount, RunningInstanceCount]": [RUNNING, 0, 0]}
  - destroy: *cluster
    expect: {cluster_id: "${first}"}
  - checks: []
