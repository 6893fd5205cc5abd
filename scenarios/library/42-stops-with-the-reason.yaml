# yaml-language-server: $schema=../../schemas/scenario.json
name: stops-with-the-reason
about: When a policy fails, a group is SUSPENDED or time runs out, the reconciler stops and says why. Run again, it finishes.
source: https://docs.aws.amazon.com/emr/latest/ManagementGuide/emr-manage-resize.html
world:
  quotas: {vcpus: 16}
  exists: {roles: [EMR_DefaultRole]}
  late_profiles: {EMR_EC2_DefaultRole: 45s}
steps:
  - note: The instance profile is new, so the launch is tried until EMR can see it.
    apply: &etl
      name: etl
      release_label: emr-7.2.0
      applications: [Spark]
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: {instance_type: m5.xlarge}
      core: {instance_type: m5.xlarge, instance_count: 2}
      autoscaling_role: EMR_AutoScaling_DefaultRole
  - calls: {made: [RunJobFlow, RunJobFlow]}

  - apply: &scaling
      <<: *etl
      core: {instance_type: m5.xlarge, autoscaling_policy: {min_capacity: 2, max_capacity: 3}}
    error: {message_has: "is FAILED: Failed to provision the AutoScaling policy: Unable to assume IAM role"}
  - apply: &large
      <<: *etl
      core: {instance_type: m5.xlarge, instance_count: 8}
    error: {message_has: "is SUSPENDED: INTERNAL_ERROR: The request to create the EMR cluster or add EC2 instances"}
  - note: Nothing has changed, so it tries once more and stops again.
    apply: *large
    error: {message_has: is SUSPENDED}
  - calls: {writes: [ModifyInstanceGroups]}

  - world: {}
  - apply: *large
  - apply: *scaling
  - apply: {<<: *scaling, task: {cheap: {instance_type: m5.xlarge, bid_price: "0.001"}}}
    timeout: 20m
    error: {message_has: "which is RESIZING with 0 of 1 running"}
