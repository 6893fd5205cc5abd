# yaml-language-server: $schema=../../schemas/scenario.json
name: acceptance-ebs-optimized
about: "The Terraform provider's acceptance test for task groups: change the flag, which replaces the group. 1,138 s on AWS."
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
  - apply:
      <<: *cluster
      task: {task: &task {instance_type: c4.large, ebs_optimized: true, ebs_config: [{size: 10, type: gp2}]}}
  - apply: {<<: *cluster, task: {task: {<<: *task, ebs_optimized: false}}}
  - calls: {writes: [AddInstanceGroups, ModifyInstanceGroups]}
  - call: ListInstanceGroups
    with: {ClusterId: "${cluster}"}
    expect: {"InstanceGroups[2:].[EbsOptimized, RunningInstanceCount]": [[true, 0], [false, 1]]}
  - destroy: *cluster
    expect: {cluster_id: "${first}"}
  - checks: []
