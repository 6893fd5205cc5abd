# yaml-language-server: $schema=../../schemas/scenario.json
name: fleets
about: A cluster of fleets gains a task fleet, which is resized, retyped and drained in place.
source: https://docs.aws.amazon.com/emr/latest/ManagementGuide/emr-instance-fleet.html
steps:
  - note: A bid that is never met. After the timeout the launch switches to on demand, and that counts as met.
    apply: &fleets
      name: fleets
      release_label: emr-7.2.0
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      subnet_ids: [subnet-0000000000000000a, subnet-0000000000000000b]
      master: {instance_type_configs: [{instance_type: m5.xlarge}]}
      core:
        target_spot_capacity: 3
        instance_type_configs: [{instance_type: m5.2xlarge, weighted_capacity: 2, bid_price: "0.001"}]
        launch_specifications:
          spot_specification:
            {timeout_action: SWITCH_TO_ON_DEMAND, timeout_duration_minutes: 10, allocation_strategy: capacity-optimized}
    save: {first: cluster_id}
  - apply: &spot
      <<: *fleets
      task: {spot: {target_spot_capacity: 2, instance_type_configs: [{instance_type: m5.xlarge}]}}
  - calls: {writes: [AddInstanceFleet]}
  - plan: *spot
    expect: {changes: []}
  - apply:
      <<: *fleets
      task: {spot: {target_spot_capacity: 3, instance_type_configs: [{instance_type: r5.xlarge}]}}
  - calls: {writes: [ModifyInstanceFleet]}
  - call: ListInstanceFleets
    with: {ClusterId: "${cluster}"}
    expect: {"InstanceFleets[].[ProvisionedOnDemandCapacity, ProvisionedSpotCapacity]": [[1, 0], [4, 0], [0, 3]]}
  - apply: *fleets
    expect: {cluster_id: "${first}"}
  - call: ListInstanceFleets
    with: {ClusterId: "${cluster}"}
    expect: {"InstanceFleets[2].[ProvisionedOnDemandCapacity, ProvisionedSpotCapacity]": [0, 0]}
  - destroy: *fleets
  - checks: []
