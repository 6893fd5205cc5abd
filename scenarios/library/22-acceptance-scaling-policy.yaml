# yaml-language-server: $schema=../../schemas/scenario.json
name: acceptance-scaling-policy
about: "The Terraform provider's acceptance test for task groups: attach a policy, and change its bounds. 857 s on AWS."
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
      task:
        task:
          instance_type: c4.large
          autoscaling_policy:
            min_capacity: 1
            max_capacity: 3
            rules: &rules
              - {name: grow, metric_name: YARNMemoryAvailablePercentage, comparison_operator: LESS_THAN, threshold: 15, scaling_adjustment: 1}
  - apply:
      <<: *cluster
      task: {task: {instance_type: c4.large, autoscaling_policy: {min_capacity: 2, max_capacity: 3, rules: *rules}}}
  - calls: {writes: [PutAutoScalingPolicy]}
  - call: ListInstanceGroups
    with: {ClusterId: "${cluster}"}
    expect:
      InstanceGroups[2].AutoScalingPolicy.[Status.State, Constraints]: [ATTACHED, {MinCapacity: 2, MaxCapacity: 3}]
      InstanceGroups[2].RunningInstanceCount: 2
  - destroy: *cluster
    expect: {cluster_id: "${first}"}
  - checks: []
