name: analytics
release_label: emr-7.2.0
service_role: EMR_DefaultRole
instance_profile: EMR_EC2_DefaultRole
subnet_ids: [subnet-0000000000000000a, subnet-0000000000000000b]
managed_scaling_policy:
  unit_type: InstanceFleetUnits
  minimum_capacity_units: 2
  maximum_capacity_units: 10
  maximum_core_capacity_units: 4
  maximum_ondemand_capacity_units: 6
  scaling_strategy: ADVANCED
  utilization_performance_index: 50
master:
  instance_type_configs: [{instance_type: m5.xlarge}]
core:
  target_on_demand_capacity: 2
  target_spot_capacity: 2
  instance_type_configs:
    - {instance_type: m5.xlarge, bid_price: "0.30", ebs_config: [{size: 64, type: gp2}]}
    - instance_type: m5.2xlarge
      weighted_capacity: 2
      bid_price_as_percentage_of_on_demand_price: 62.5
      configurations: [{classification: yarn-site, properties: {owner: data}}]
  launch_specifications:
    on_demand_specification: {allocation_strategy: lowest-price}
    spot_specification:
      timeout_action: SWITCH_TO_ON_DEMAND
      timeout_duration_minutes: 10
      allocation_strategy: capacity-optimized
      block_duration_minutes: 60
