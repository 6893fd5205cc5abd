# yaml-language-server: $schema=../../schemas/scenario.json
name: acceptance-basic
about: "The Terraform provider's acceptance test for task groups: add a group, import it, and destroy. 839 s on AWS."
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
  - apply: {<<: *cluster, task: {task: {instance_type: c4.large}}}
  - import: ${cluster}
    expect:
      spec.task.task.[instance_type, instance_count]: [c4.large, 1]
      plan.changes: []
  - destroy: *cluster
    expect: {cluster_id: "${first}"}
  - checks: []
