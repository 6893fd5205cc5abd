# yaml-language-server: $schema=../../schemas/scenario.json
name: faults-refuse-a-call
about: A throttle, a 500 and a 503 each leave the call without effect.
steps:
  - fault: {operation: RunJobFlow, fault: throttle, times: 1}
  - {launch: {}, error: {code: ThrottlingException, status: 400}}
  - fault: {operation: RunJobFlow, fault: internal-error, times: 1}
  - {launch: {}, error: {status: 500}}
  - fault: {operation: RunJobFlow, fault: unavailable, times: 1}
  - {launch: {}, error: {status: 503}}
  - {call: ListClusters, expect: {Clusters: []}}
---
name: faults-drop-the-connection
about: The client cannot tell whether the connection dropped before the call took effect, or after.
steps:
  - fault: {operation: RunJobFlow, fault: drop-connection, times: 1}
  - {launch: {Name: before}, error: {dropped: true}}
  - fault: {operation: RunJobFlow, fault: lose-response, times: 1}
  - {launch: {Name: after}, error: {dropped: true}}
  - {call: ListClusters, expect: {"Clusters[].Name": [after]}}
---
name: faults-delay-an-answer
about: The world moves on while the answer is held back.
steps:
  - fault: {operation: RunJobFlow, fault: delay, by: 10m, times: 1}
  - launch: {}
  - {call: DescribeCluster, with: {ClusterId: "${cluster}"}, expect: {Cluster.Status.State: WAITING}}
---
name: faults-give-a-stale-read-and-short-pages
about: A read misses the last write, and a list stops early with a marker.
steps:
  - launch: {Name: first}
  - launch: {Name: second}
  - fault: {operation: ListClusters, fault: stale-read, times: 1}
  - {call: ListClusters, expect: {"Clusters[].Name": [first]}}
  - fault: {operation: ListClusters, fault: short-page}
  - {call: ListClusters, expect: {"Clusters[].Name": [second]}, save: {marker: Marker}}
  - {call: ListClusters, with: {Marker: "${marker}"}, expect: {"Clusters[].Name": [first], Marker: null}}
---
name: faults-by-count-and-by-chance
about: A fault can wait for some calls to pass, or fire by a chance that the seed decides.
world:
  faults: [{operation: ListStudios, fault: throttle, after: 1, times: 1}]
steps:
  - call: ListStudios
  - {call: ListStudios, error: {code: ThrottlingException}}
  - call: ListStudios
  - fault: {fault: throttle, chance: 0.3}
  - apply:
      {name: etl, release_label: emr-7.2.0, service_role: EMR_DefaultRole, instance_profile: EMR_EC2_DefaultRole,
       master: {instance_type: m5.xlarge}}
  - calls: {made: [RunJobFlow]}
    expect: {"length([?fault]) > `0`": true, "length([?!fault]) > `0`": true}
---
name: faults-last-for-a-time
about: The time counts from the first call that the fault hits.
steps:
  - fault: {operation: ListStudios, fault: throttle, lasts_for: 1m}
  - advance: 1h
  - {call: ListStudios, error: {code: ThrottlingException}}
  - advance: 59s
  - {call: ListStudios, error: {code: ThrottlingException}}
  - advance: 1s
  - call: ListStudios
---
name: a-fault-finds-its-cluster-from-a-groups-id
steps:
  - launch: {Name: etl}
  - wait: WAITING
  - fault: {fault: access-denied, operation: ModifyInstanceGroups, cluster: etl, times: 1}
  - call: ModifyInstanceGroups
    with: {InstanceGroups: [{InstanceGroupId: "${core}", InstanceCount: 3}]}
    error: {code: AccessDeniedException}
