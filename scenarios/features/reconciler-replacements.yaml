# yaml-language-server: $schema=../../schemas/scenario.json
# A replacement makes the new cluster first, and one that fails costs nothing that was running.
name: reconciler-keeps-the-cluster-after-a-mistyped-name
world:
  exists:
    roles: [EMR_DefaultRole]
    instance_profiles: [EMR_EC2_DefaultRole]
    key_pairs: [ops]
    subnets: [subnet-0000000000000000a]
    s3_objects: ["s3://code/setup.sh"]
steps:
  - apply: &spec
      name: etl
      release_label: emr-7.2.0
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: {instance_type: m5.xlarge}
      key_name: ops
      subnet_id: subnet-0000000000000000a
      bootstrap_actions: [{name: setup, path: "s3://code/setup.sh"}]
    save: {old: cluster_id}
  - {apply: {<<: *spec, service_role: EMR_DefaultRol}, error: &failed {message_has: is TERMINAT}}
  - {apply: {<<: *spec, key_name: opz}, error: *failed}
  - {apply: {<<: *spec, subnet_id: subnet-0000000000000000b}, error: *failed}
  - {apply: {<<: *spec, bootstrap_actions: [{name: setup, path: "s3://code/setp.sh"}]}, error: *failed}
  - {apply: {<<: *spec, instance_profile: nodez}, error: &refused {message_has: RunJobFlow was refused}}
  - {apply: {<<: *spec, configurations: [{classification: spark-default, properties: {a: b}}]}, error: *refused}
  - {apply: {<<: *spec, applications: [Presto, Trino]}, error: *refused}
  - calls: {since_start: true, never: [TerminateJobFlows]}
  - note: The first cluster is the only one.
    call: ListClusters
    with: {ClusterStates: [STARTING, BOOTSTRAPPING, RUNNING, WAITING]}
    expect: {"Clusters[].Id": ["${old}"]}
---
name: reconciler-ends-the-old-cluster-first-if-the-spec-says-so
world: {quotas: {vcpus: 4}}
steps:
  - apply: &spec
      name: etl
      release_label: emr-7.2.0
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: {instance_type: m5.xlarge}
  - note: The quota has no room for two.
    apply: &newer {<<: *spec, key_name: new}
    error: {message_has: exceeds the EC2 service quota}
  - apply: {<<: *newer, lifecycle: {create_before_destroy: false}}
  - calls: {writes: [TerminateJobFlows, RunJobFlow]}
---
name: reconciler-launches-again-once-an-ending-cluster-has-freed-the-quota
world: {quotas: {vcpus: 4}, timings: {terminate: 10m}}
steps:
  - apply: &spec
      name: etl
      release_label: emr-7.2.0
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: {instance_type: m5.xlarge}
  - event: {event: terminate}
  - apply: *spec
  - calls: {writes: [RunJobFlow, RunJobFlow]}
---
name: reconciler-ends-a-replacement-that-fails-once-it-is-up
world: {exists: {roles: [EMR_DefaultRole]}}
steps:
  - apply: &spec
      name: etl
      release_label: emr-7.2.0
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: {instance_type: m5.xlarge}
      core: {instance_type: m5.xlarge}
    save: {old: cluster_id}
  - note: Its protection is meant for a cluster that has taken over.
    apply:
      <<: *spec
      termination_protection: true
      autoscaling_role: mistyped
      core: {instance_type: m5.xlarge, autoscaling_policy: {min_capacity: 1, max_capacity: 3}}
    error: {message_has: Unable to assume IAM role}
  - calls: {writes: [RunJobFlow, SetTerminationProtection, TerminateJobFlows]}
  - note: The first cluster is the only one.
    call: ListClusters
    with: {ClusterStates: [STARTING, BOOTSTRAPPING, RUNNING, WAITING]}
    expect: {"Clusters[].Id": ["${old}"]}
---
name: reconciler-ends-a-replacement-that-is-not-ready-in-time
world: {spot_prices: {r5.xlarge: 9}}
steps:
  - apply: &spec
      name: etl
      release_label: emr-7.2.0
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: {instance_type: m5.xlarge}
    save: {old: cluster_id}
  - apply: {<<: *spec, master: {instance_type: r5.xlarge, bid_price: 0.01}, steps: [{name: load}]}
    error: {message_has: timed out}
  - note: The first cluster is the only one.
    call: ListClusters
    with: {ClusterStates: [STARTING, BOOTSTRAPPING, RUNNING, WAITING]}
    expect: {"Clusters[].Id": ["${old}"]}
---
name: reconciler-waits-for-a-step-that-could-end-the-new-cluster
steps:
  - apply: &spec
      name: etl
      release_label: emr-7.2.0
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: {instance_type: m5.xlarge}
    save: {old: cluster_id}
  - apply:
      <<: *spec
      key_name: new
      steps: [{name: smoke, args: [bash, -c, "sleep 300; exit 1"], action_on_failure: TERMINATE_CLUSTER}]
    error: {message_has: 'step "smoke"'}
  - advance: 30m
  - note: The first cluster is the only one.
    call: ListClusters
    with: {ClusterStates: [STARTING, BOOTSTRAPPING, RUNNING, WAITING]}
    expect: {"Clusters[].Id": ["${old}"]}
  - note: It does not wait for any other step.
    apply: {<<: *spec, key_name: new, steps: [{name: long, args: [sleep, 36000]}]}
  - calls: {writes: [RunJobFlow, TerminateJobFlows]}
---
name: reconciler-ends-the-old-cluster-though-a-transient-successor-has-finished
clock: instant
steps:
  - apply: &spec
      name: etl
      release_label: emr-7.2.0
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: {instance_type: m5.xlarge}
  - apply: {<<: *spec, key_name: new, keep_job_flow_alive_when_no_steps: false, steps: [{name: job}]}
  - call: ListClusters
    expect: {"Clusters[].Status.State": [TERMINATED, TERMINATED]}
---
name: reconciler-goes-back-from-an-unfinished-replacement
steps:
  - apply: &spec
      name: etl
      release_label: emr-7.2.0
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: {instance_type: m5.xlarge}
    save: {old: cluster_id}
  - apply: {<<: *spec, key_name: new, lifecycle: {create_before_destroy: true}}
    timeout: 1m
    error: {message_has: timed out}
  - note: The old cluster still fits the first spec, so only the new one goes.
    plan: *spec
    expect: {cluster_id: "${old}", "changes[].[action, id == '${old}']": [[destroy, false]]}
  - apply: *spec
  - calls: {writes: [TerminateJobFlows]}
  - note: The first cluster is the only one.
    call: ListClusters
    with: {ClusterStates: [STARTING, BOOTSTRAPPING, RUNNING, WAITING]}
    expect: {"Clusters[].Id": ["${old}"]}
---
name: reconciler-never-runs-two-clusters-on-one-hbase-root
basis: documented
source: https://docs.aws.amazon.com/emr/latest/ReleaseGuide/emr-hbase-s3.html
world: {timings: {terminate: 20m}}
steps:
  - apply: &spec
      name: etl
      release_label: emr-7.2.0
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: {instance_type: m5.xlarge}
      applications: [HBase]
      configurations:
        - &mode {classification: hbase, properties: {hbase.emr.storageMode: s3}}
        - {classification: hbase-site, properties: {hbase.rootdir: "s3://data/hbase"}}
  - apply: {<<: *spec, key_name: new}
    error: &shared {message_has: "root s3://data/hbase, which only one may do at a time. To terminate the old one first, say `create_before_destroy: false`"}
  - {apply: {<<: *spec, key_name: new, lifecycle: {create_before_destroy: true}}, error: *shared}
  - note: It is the same root in another spelling, and on a group.
    apply:
      <<: *spec
      configurations: [*mode]
      master:
        instance_type: m5.xlarge
        configurations: [{classification: hbase-site, properties: {hbase.rootdir: "s3a://data/hbase/"}}]
    error: *shared
  - calls: {since_start: true, writes: [RunJobFlow]}
  - apply: {<<: *spec, key_name: new, lifecycle: {create_before_destroy: false}}
  - calls: {writes: [TerminateJobFlows, RunJobFlow]}
  - note: Another root is no obstacle.
    apply: &moved
      <<: *spec
      configurations: [*mode, {classification: hbase-site, properties: {hbase.rootdir: "s3://data/other"}}]
    save: {old: cluster_id}
  - calls: {writes: [RunJobFlow, TerminateJobFlows]}
  - event: {event: terminate}
  - note: A cluster that is terminating may still be writing to its root.
    apply: *moved
    timeout: 15m
    error: {message_has: "cluster ${old}, which is TERMINATING"}
  - calls: {writes: []}
---
name: reconciler-ends-the-later-of-two-launches-that-raced
about: Two runs launched a cluster each and were killed. The launches stand in for them.
steps:
  - &launch
    launch: {Name: etl, Tags: [{Key: "emr-sim:cluster", Value: etl}, {Key: "emr-sim:steps", Value: ""}]}
    save: {old: JobFlowId}
  - advance: 2s
  - {<<: *launch, save: {twin: JobFlowId}}
  - plan: &spec
      name: etl
      release_label: emr-7.2.0
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: {instance_type: m5.xlarge}
      core: {instance_type: m5.xlarge}
    expect: {"changes[].[action, id]": [[destroy, "${twin}"]]}
  - apply: *spec
  - note: The first cluster is the only one.
    call: ListClusters
    with: {ClusterStates: [STARTING, BOOTSTRAPPING, RUNNING, WAITING]}
    expect: {"Clusters[].Id": ["${old}"]}
  - note: A clone that someone makes later has the same tags, and is theirs.
    <<: *launch
    save: {clone: JobFlowId}
  - apply: *spec
    error: {message_has: cannot tell which cluster}
  - calls: {writes: []}
