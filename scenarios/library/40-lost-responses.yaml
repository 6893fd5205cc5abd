# yaml-language-server: $schema=../../schemas/scenario.json
name: lost-responses
about: A call takes effect but its answer is lost, and reads are stale. There is never a second cluster, group or step.
source: https://github.com/hashicorp/terraform-provider-aws/issues/14093
steps:
  - fault: {operation: RunJobFlow, fault: lose-response, times: 1}
  - note: "The trap: the launch seems to have failed, so it is sent again, and now there are two."
    launch: {Name: retried}
    error: {dropped: true}
  - launch: {Name: retried}
  - call: ListClusters
    expect: {"Clusters[].Name": [retried, retried]}

  - fault: {operation: RunJobFlow, fault: lose-response, times: 1}
  - fault: {operation: ListClusters, fault: stale-read, after: 1, times: 4}
  - apply: &etl
      name: etl
      release_label: emr-7.2.0
      applications: [Spark]
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: {instance_type: m5.xlarge}
      core: {instance_type: m5.xlarge, instance_count: 2}
  - calls: {writes: [RunJobFlow]}

  - fault: {operation: AddInstanceGroups, fault: lose-response, times: 1}
  - fault: {operation: AddJobFlowSteps, fault: lose-response, times: 1}
  - fault: {fault: stale-read}
  - apply: &more
      <<: *etl
      task: {workers: {instance_type: m5.xlarge, instance_count: 1}}
      steps: [{name: once, args: [echo, done]}]
  - calls: {writes: [AddInstanceGroups, AddJobFlowSteps, AddTags]}
  - calm: true

  - note: A call that never arrived is sent again, once the reconciler has looked for long enough.
    fault: {operation: AddJobFlowSteps, fault: drop-connection, times: 1}
  - apply: {<<: *more, steps: [{name: once, args: [echo, done]}, {name: later, args: [echo, done]}]}
  - calls: {writes: [AddJobFlowSteps, AddJobFlowSteps, AddTags]}
  - call: ListSteps
    with: {ClusterId: "${cluster}"}
    expect: {"Steps[].Name": [later, once]}
  - destroy: *etl
  - checks: []
