name: every-verb
about: Uses every verb and key of the format.
basis: inferred
source: docs/scenarios.md
region: us-west-2
seed: 7
clock: manual
world: {quotas: {vcpus: 64}}
allow: [left-running]
steps:
  - note: A launch, laid over the default request.
    launch: {Name: first}
    save: {first: JobFlowId}
  - wait: [RUNNING, WAITING]
    expect: {Cluster.Name: {matches: ^fir}}
  - call: AddJobFlowSteps
    with: {JobFlowId: "${first}", Steps: [{Name: load, ActionOnFailure: CONTINUE, HadoopJarStep: {Jar: load.jar}}]}
  - advance: 10s
  - event: {event: fail-step, name: load}
  - poll: ListSteps
    with: {ClusterId: "${first}"}
    until: {"Steps[0].Status.State": FAILED}
  - call: DescribeCluster
    body: '{"ClusterId": "${first}"}'
    region: eu-west-1
    account: "111122223333"
    error:
      code: [InvalidRequestException, ValidationException]
      message: "Cluster id '${first}' is not valid."
      message_has: is not valid
      error_code: MalformedClusterId
      status: 400
      rule: cluster-unknown
  - call: ListBuckets
    service: s3
    error: {status: 403}
  - fault: {operation: ListClusters, fault: lose-response, times: 2}
  - call: ListClusters
    error: {dropped: true}
  - call: ListClusters
    may_fail: true
  - call: ListClusters
    if_failed: true
  - calls: {made: [ListClusters], never: [RunJobFlow], writes: [], count: {ListClusters: 1}}
  - calm: true
  - world: {steps: [{name: doomed, exit_code: 1}]}
  - import: "${first}"
    adopt: true
    timeout: 1h
  - plan: &spec
      name: first
      release_label: emr-7.2.0
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: {instance_type: m5.xlarge}
      core: {instance_type: m5.xlarge}
    expect: {changes: []}
  - apply: *spec
  - destroy: *spec
  - run: [sh, -c, echo done]
    dir: .
    expect: {stdout: "done\n"}
  - calls: {since_start: true, count: {RunJobFlow: 1}}
  - checks: []
  - launch:
      Name: last
      Steps: [{Name: doomed, HadoopJarStep: {Jar: doomed.jar}}]
