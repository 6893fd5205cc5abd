# yaml-language-server: $schema=../../schemas/scenario.json
name: spot-loss
about: EMR replaces reclaimed task nodes by itself. Losing every core node ends the cluster, and apply makes another.
source: https://docs.aws.amazon.com/emr/latest/ManagementGuide/emr-plan-instances-guidelines.html
steps:
  - apply: &spot
      name: spot
      release_label: emr-7.2.0
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: {instance_type: m5.xlarge}
      core: {instance_type: m5.xlarge, instance_count: 2, market: SPOT}
      task: {spot: {instance_type: m5.xlarge, instance_count: 4, bid_price: 0.30}}
    save: {first: cluster_id}
  - event: {event: reclaim-spot, group: task, count: 3}
  - note: There is nothing to ask for, only to wait for.
    apply: *spot
  - calls: {writes: []}
    expect: {"[].response.InstanceGroups[2].RunningInstanceCount | [[0], [-1]]": [1, 4]}
  - event: {event: reclaim-spot}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Message: All slaves in the job flow were terminated due to Spot}
  - apply: *spot
    expect: {"cluster_id == '${first}'": false}
