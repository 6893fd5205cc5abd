name: facts-waiters-and-controls
clock: auto
world:
  clusters: [{launch: {Name: nightly}, age: 2h}]
  launches: [{name: odd, code: INTERNAL_ERROR, message: Something broke.}]
steps:
  - fact: {about: s3-object, name: "s3://scripts/load.sh", missing: true}
  - launch: {Name: odd}
  - call: DescribeCluster
    with: {ClusterId: "${cluster}"}
    waiter: true
    expect: {Cluster.Status.State: TERMINATED_WITH_ERRORS}
  - fault: {operation: ListClusters, fault: internal-error, times: 1}
  - call: ListClusters
    error: {code: InternalFailure}
  - event: {event: terminate, cluster: nightly, at: 5m}
  - advance: 20m
  - call: ListClusters
    with: {ClusterStates: [WAITING]}
    expect: {Clusters: []}
  - calm: true
