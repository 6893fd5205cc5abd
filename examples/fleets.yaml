# yaml-language-server: $schema=../schemas/cluster.json
name: reports
release_label: emr-7.2.0
applications: [Spark]
service_role: EMR_DefaultRole
instance_profile: EMR_EC2_DefaultRole
subnet_ids: [subnet-0000000000000000a, subnet-0000000000000000b]
managed_scaling_policy: {minimum_capacity_units: 2, maximum_capacity_units: 20}
master:
  instance_type_configs: [{instance_type: m5.xlarge}]
core:
  target_on_demand_capacity: 2
  instance_type_configs:
    - {instance_type: m5.xlarge}
    - {instance_type: m5.2xlarge, weighted_capacity: 2}
task:
  spot:
    target_spot_capacity: 4
    instance_type_configs: [{instance_type: r5.xlarge}, {instance_type: m5.xlarge}]
    launch_specifications:
      spot_specification: {timeout_action: SWITCH_TO_ON_DEMAND, timeout_duration_minutes: 10}
