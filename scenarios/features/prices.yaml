# yaml-language-server: $schema=../../schemas/scenario.json
name: lowest-price-takes-the-cheapest-type-that-has-capacity
world: {spot_prices: {r5.xlarge: 0.03, c5.xlarge: 0.02}, no_capacity: [c5.xlarge]}
steps:
  - launch:
      Instances:
        InstanceFleets:
          - {InstanceFleetType: MASTER, TargetOnDemandCapacity: 1, InstanceTypeConfigs: [{InstanceType: m5.xlarge}]}
          - InstanceFleetType: CORE
            TargetSpotCapacity: 3
            InstanceTypeConfigs: [{InstanceType: m5.xlarge}, {InstanceType: r5.xlarge}, {InstanceType: c5.xlarge}]
            LaunchSpecifications: {SpotSpecification: {TimeoutDurationMinutes: 10, TimeoutAction: TERMINATE_CLUSTER, AllocationStrategy: lowest-price}}
  - wait: WAITING
  - call: ListInstances
    with: {ClusterId: "${cluster}", InstanceFleetType: CORE}
    expect: {"sort(Instances[].InstanceType)": [r5.xlarge, r5.xlarge, r5.xlarge]}
---
name: diversified-spreads-over-the-types
world: {spot_prices: {c5.xlarge: 0.02}}
steps:
  - launch:
      Instances:
        InstanceFleets:
          - {InstanceFleetType: MASTER, TargetOnDemandCapacity: 1, InstanceTypeConfigs: [{InstanceType: m5.xlarge}]}
          - InstanceFleetType: CORE
            TargetSpotCapacity: 3
            InstanceTypeConfigs: [{InstanceType: m5.xlarge}, {InstanceType: r5.xlarge}, {InstanceType: c5.xlarge}]
            LaunchSpecifications: {SpotSpecification: {TimeoutDurationMinutes: 10, TimeoutAction: TERMINATE_CLUSTER, AllocationStrategy: diversified}}
  - wait: WAITING
  - call: ListInstances
    with: {ClusterId: "${cluster}", InstanceFleetType: CORE}
    expect: {"sort(Instances[].InstanceType)": [c5.xlarge, m5.xlarge, r5.xlarge]}
---
name: capacity-optimized-ignores-prices-below-the-bid
world: {spot_prices: {c5.xlarge: 0.02}}
steps:
  - launch:
      Instances:
        InstanceFleets:
          - {InstanceFleetType: MASTER, TargetOnDemandCapacity: 1, InstanceTypeConfigs: [{InstanceType: m5.xlarge}]}
          - InstanceFleetType: CORE
            TargetSpotCapacity: 3
            InstanceTypeConfigs: [{InstanceType: m5.xlarge}, {InstanceType: r5.xlarge}, {InstanceType: c5.xlarge}]
            LaunchSpecifications: {SpotSpecification: {TimeoutDurationMinutes: 10, TimeoutAction: TERMINATE_CLUSTER, AllocationStrategy: capacity-optimized}}
  - wait: WAITING
  - call: ListInstances
    with: {ClusterId: "${cluster}", InstanceFleetType: CORE}
    expect: {"sort(Instances[].InstanceType)": [m5.xlarge, m5.xlarge, m5.xlarge]}
---
name: no-bid-is-the-on-demand-price
world: {spot_prices: {m5.xlarge: 0.20, r5.xlarge: 0.20}}
steps:
  - launch:
      Instances:
        InstanceFleets:
          - {InstanceFleetType: MASTER, TargetOnDemandCapacity: 1, InstanceTypeConfigs: [{InstanceType: m5.xlarge}]}
          - InstanceFleetType: CORE
            TargetSpotCapacity: 3
            InstanceTypeConfigs: [{InstanceType: m5.xlarge}, {InstanceType: r5.xlarge}, {InstanceType: c5.xlarge}]
            LaunchSpecifications: {SpotSpecification: {TimeoutDurationMinutes: 10, TimeoutAction: TERMINATE_CLUSTER, AllocationStrategy: capacity-optimized}}
  - wait: WAITING
  - call: ListInstances
    with: {ClusterId: "${cluster}", InstanceFleetType: CORE}
    expect: {"sort(Instances[].InstanceType)": [r5.xlarge, r5.xlarge, r5.xlarge]}
---
name: a-world-can-give-the-on-demand-price
world: {on_demand_prices: {r5.xlarge: 0.10}}
steps:
  - launch:
      Instances:
        InstanceFleets:
          - {InstanceFleetType: MASTER, TargetOnDemandCapacity: 1, InstanceTypeConfigs: [{InstanceType: m5.xlarge}]}
          - InstanceFleetType: CORE
            TargetOnDemandCapacity: 3
            InstanceTypeConfigs: [{InstanceType: m5.xlarge}, {InstanceType: r5.xlarge}, {InstanceType: c5.xlarge}]
            LaunchSpecifications: {OnDemandSpecification: {AllocationStrategy: lowest-price}}
  - wait: WAITING
  - call: ListInstances
    with: {ClusterId: "${cluster}", InstanceFleetType: CORE}
    expect: {"sort(Instances[].InstanceType)": [r5.xlarge, r5.xlarge, r5.xlarge]}
