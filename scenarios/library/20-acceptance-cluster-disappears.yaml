# yaml-language-server: $schema=../../schemas/scenario.json
name: acceptance-cluster-disappears
about: "The Terraform provider's acceptance test for task groups: terminate from outside, and destroy. 636 s on AWS."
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
  - event: {event: terminate}
  - poll: ListInstances
    with: {ClusterId: "${cluster}"}
    until: {"Instances[?Status.State!='TERMINATED']": []}
  - destroy: *cluster
    expect: {changed: false}
  - checks: []
