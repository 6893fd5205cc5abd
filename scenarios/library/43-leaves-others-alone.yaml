# yaml-language-server: $schema=../../schemas/scenario.json
name: leaves-others-alone
about: The reconciler touches only the cluster with its tag, respects protection, and does not guess between two.
source: https://docs.aws.amazon.com/emr/latest/ManagementGuide/UsingEMR_TerminationProtection.html
steps:
  - note: Someone else's cluster has the same name.
    launch: {Name: etl}
    save: {theirs: JobFlowId}
  - apply: &etl
      name: etl
      release_label: emr-7.2.0
      applications: [Spark]
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: {instance_type: m5.xlarge}
      core: {instance_type: m5.xlarge, instance_count: 2}
      termination_protection: true
    expect: {"cluster_id == '${theirs}'": false}

  - destroy: *etl
    error: {message_has: "it is protected"}
  - apply: {<<: *etl, termination_protection: null, release_label: emr-7.3.0}
    error: {message_has: "to change release_label, but it is protected"}
  - destroy: {<<: *etl, termination_protection: false, lifecycle: {prevent_destroy: true}}
    error: {message_has: prevent_destroy}
  - calls: {since_start: true, writes: [RunJobFlow, RunJobFlow]}

  - note: Now both carry the tag.
    call: AddTags
    with: {ResourceId: "${theirs}", Tags: [{Key: "emr-sim:cluster", Value: etl}]}
  - apply: *etl
    error: {message_has: "${theirs} (named `etl`, WAITING)"}
  - destroy: {<<: *etl, termination_protection: false}
    error: {message_has: "${cluster} (named `etl`, WAITING)"}
  - call: RemoveTags
    with: {ResourceId: "${theirs}", TagKeys: ["emr-sim:cluster"]}

  - note: Protection is lifted only because the spec says so.
    destroy: {<<: *etl, termination_protection: false}
  - calls: {writes: [SetTerminationProtection, TerminateJobFlows]}
  - call: ListClusters
    with: {ClusterStates: [WAITING]}
    expect: {"Clusters[].Id": ["${theirs}"]}
