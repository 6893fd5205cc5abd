name: cluster-unknown
steps:
  - call: DescribeCluster
    with: {ClusterId: j-0000000000000}
    error: {rule: cluster-unknown}
---
name: cluster-unknown-to-policy
steps:
  - call: GetManagedScalingPolicy
    with: {ClusterId: j-ZZZZZZZZZZZZZ}
    error: {rule: cluster-unknown-to-policy}
---
name: cluster-unknown-as-job-flow
steps:
  - call: TerminateJobFlows
    with: {JobFlowIds: [j-ZZZZZZZZZZZZZ]}
    error: {rule: cluster-unknown-as-job-flow}
---
name: cluster-unknown-to-fleet
steps:
  - call: AddInstanceFleet
    with:
      ClusterId: j-ZZZZZZZZZZZZZ
      InstanceFleet:
        InstanceFleetType: TASK
        TargetOnDemandCapacity: 1
        InstanceTypeConfigs: [{InstanceType: m5.xlarge}]
    error: {rule: cluster-unknown-to-fleet}
---
name: cluster-unknown-to-visibility
steps:
  - call: SetVisibleToAllUsers
    with: {JobFlowIds: [j-ZZZZZZZZZZZZZ], VisibleToAllUsers: false}
    error: {rule: cluster-unknown-to-visibility}
---
name: cluster-unknown-to-credentials
steps:
  - call: GetClusterSessionCredentials
    with: {ClusterId: j-ZZZZZZZZZZZZZ}
    error: {rule: cluster-unknown-to-credentials}
---
name: cluster-unknown-to-ui
steps:
  - call: CreatePersistentAppUI
    with: {TargetResourceArn: "arn:aws:elasticmapreduce:${region}:${account}:cluster/j-ZZZZZZZZZZZZZ"}
    error: {rule: cluster-unknown-to-ui}
---
name: cluster-id-malformed
steps:
  - call: DescribeCluster
    with: {ClusterId: "j-0000000000000 "}
    error: {rule: cluster-id-malformed}
---
name: job-flow-id-malformed
steps:
  - call: AddJobFlowSteps
    with: {JobFlowId: "$.cluster.ClusterId", Steps: [{Name: job, HadoopJarStep: {Jar: command-runner.jar}}]}
    error: {rule: job-flow-id-malformed}
---
name: job-flow-ids-empty
steps:
  - call: TerminateJobFlows
    with: {JobFlowIds: []}
    error: {rule: job-flow-ids-empty}
---
name: terminate-too-many
steps:
  - launch: {}
  - call: TerminateJobFlows
    with:
      JobFlowIds: [
        "${cluster}", "${cluster}", "${cluster}", "${cluster}", "${cluster}", "${cluster}", "${cluster}",
        "${cluster}", "${cluster}", "${cluster}", "${cluster}"]
    error: {rule: terminate-too-many}
---
name: cluster-ended
steps:
  - launch: {}
  - event: {event: terminate}
  - call: AddJobFlowSteps
    with: {JobFlowId: "${cluster}", Steps: [{Name: job, HadoopJarStep: {Jar: job.jar}}]}
    error: {rule: cluster-ended}
---
name: cluster-ended-invalid-request
steps:
  - launch: {}
  - event: {event: terminate}
  - call: ModifyCluster
    with: {ClusterId: "${cluster}", StepConcurrencyLevel: 2}
    error: {rule: cluster-ended-invalid-request}
---
name: termination-protected
steps:
  - launch: {Instances: {TerminationProtected: true}}
  - call: TerminateJobFlows
    with: {JobFlowIds: ["${cluster}"]}
    error: {rule: termination-protected}
---
name: idle-timeout-range
steps:
  - launch: {AutoTerminationPolicy: {IdleTimeout: 59}}
    error: {rule: idle-timeout-range}
---
name: auto-termination-needs-release
steps:
  - launch: {ReleaseLabel: emr-5.29.0}
  - call: PutAutoTerminationPolicy
    with: {ClusterId: "${cluster}"}
    error: {rule: auto-termination-needs-release}
---
name: dates-backwards
steps:
  - call: ListClusters
    with: {CreatedAfter: 1700000000, CreatedBefore: 1600000000}
    error: {rule: dates-backwards}
---
name: concurrency-invalid
steps:
  - launch: {}
  - call: ModifyCluster
    with: {ClusterId: "${cluster}", StepConcurrencyLevel: 0}
    error: {rule: concurrency-invalid}
---
name: concurrency-too-high
steps:
  - launch: {}
  - call: ModifyCluster
    with: {ClusterId: "${cluster}", StepConcurrencyLevel: 257}
    error: {rule: concurrency-too-high}
---
name: step-action-needs-serial
steps:
  - launch: {StepConcurrencyLevel: 2}
  - call: AddJobFlowSteps
    with:
      JobFlowId: "${cluster}"
      Steps: [{Name: job, ActionOnFailure: CANCEL_AND_WAIT, HadoopJarStep: {Jar: command-runner.jar}}]
    error: {rule: step-action-needs-serial}
---
name: steps-too-many
steps:
  - launch: {}
  - call: AddJobFlowSteps
    with:
      JobFlowId: "${cluster}"
      Steps: [
        &a {Name: long, ActionOnFailure: CONTINUE, HadoopJarStep: {Jar: command-runner.jar, Args: [bash, "-c", sleep 3600]}},
        *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a,
        *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a,
        *a, *a, *a, *a, *a, *a, *a, *a, *a]
  - call: AddJobFlowSteps
    with:
      JobFlowId: "${cluster}"
      Steps: [
        &a {Name: long, ActionOnFailure: CONTINUE, HadoopJarStep: {Jar: command-runner.jar, Args: [bash, "-c", sleep 3600]}},
        *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a,
        *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a,
        *a, *a, *a, *a, *a, *a, *a, *a, *a]
  - call: AddJobFlowSteps
    with:
      JobFlowId: "${cluster}"
      Steps: [
        &a {Name: long, ActionOnFailure: CONTINUE, HadoopJarStep: {Jar: command-runner.jar, Args: [bash, "-c", sleep 3600]}},
        *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a,
        *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a,
        *a, *a, *a, *a, *a, *a, *a, *a, *a]
  - call: AddJobFlowSteps
    with:
      JobFlowId: "${cluster}"
      Steps: [
        &a {Name: long, ActionOnFailure: CONTINUE, HadoopJarStep: {Jar: command-runner.jar, Args: [bash, "-c", sleep 3600]}},
        *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a,
        *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a,
        *a, *a, *a, *a, *a, *a, *a, *a, *a]
  - call: AddJobFlowSteps
    with: {JobFlowId: "${cluster}", Steps: [{Name: extra, HadoopJarStep: {Jar: command-runner.jar}}]}
    error: {rule: steps-too-many}
---
name: step-too-long
steps:
  - launch: {}
    save: {text: "'0123456789abcdef0123456789abcdef' | join('', [@,@,@,@,@,@,@,@]) | join('', [@,@,@,@,@,@,@,@])"}
  - call: AddJobFlowSteps
    with:
      JobFlowId: "${cluster}"
      Steps:
        - {Name: wordy, HadoopJarStep: {Jar: job.jar, Args: ["${text}", "${text}", "${text}", "${text}", "${text}"]}}
    error: {rule: step-too-long}
---
name: step-unknown
steps:
  - launch: {}
  - call: DescribeStep
    with: {ClusterId: "${cluster}", StepId: s-0000000000000}
    error: {rule: step-unknown}
---
name: step-ids-too-many
steps:
  - launch: {}
  - call: ListSteps
    with: {ClusterId: "${cluster}", StepIds: [s-1, s-2, s-3, s-4, s-5, s-6, s-7, s-8, s-9, s-10, s-11]}
    error: {rule: step-ids-too-many}
---
name: step-filters-mixed
steps:
  - launch: {}
  - call: AddJobFlowSteps
    with: {JobFlowId: "${cluster}", Steps: [{Name: job, HadoopJarStep: {Jar: command-runner.jar}}]}
    save: {step: "StepIds[0]"}
  - call: ListSteps
    with: {ClusterId: "${cluster}", StepIds: ["${step}"], StepStates: [PENDING]}
    error: {rule: step-filters-mixed}
---
name: cancel-needs-release
steps:
  - launch: {ReleaseLabel: null, Applications: null, AmiVersion: "3.11.0"}
  - call: AddJobFlowSteps
    with: {JobFlowId: "${cluster}", Steps: [{Name: job, HadoopJarStep: {Jar: "s3://jobs/job.jar"}}]}
    save: {step: "StepIds[0]"}
  - call: CancelSteps
    with: {ClusterId: "${cluster}", StepIds: ["${step}"]}
    error: {rule: cancel-needs-release}
---
name: tags-empty
steps:
  - launch: {}
  - call: AddTags
    with: {ResourceId: "${cluster}", Tags: []}
    error: {rule: tags-empty}
---
name: tag-key-length
steps:
  - launch: {}
  - call: AddTags
    with: {ResourceId: "${cluster}", Tags: [{}]}
    error: {rule: tag-key-length}
---
name: tag-value-length
steps:
  - launch: {}
    save: {t: "'0123456789abcdef0123456789abcdef'"}
  - call: AddTags
    with: {ResourceId: "${cluster}", Tags: [{Key: long, Value: "${t}${t}${t}${t}${t}${t}${t}${t}${t}"}]}
    error: {rule: tag-value-length}
---
name: tag-characters
steps:
  - launch: {}
  - call: AddTags
    with: {ResourceId: "${cluster}", Tags: [{Key: "a#b"}]}
    error: {rule: tag-characters}
---
name: tag-key-reserved
steps:
  - launch: {}
  - call: AddTags
    with: {ResourceId: "${cluster}", Tags: [{Key: "aws:owner"}]}
    error: {rule: tag-key-reserved}
---
name: tags-too-many
steps:
  - launch: {}
  - call: AddTags
    with:
      ResourceId: "${cluster}"
      Tags: [
        {Key: k1, Value: v}, {Key: k2, Value: v}, {Key: k3, Value: v}, {Key: k4, Value: v}, {Key: k5, Value: v},
        {Key: k6, Value: v}, {Key: k7, Value: v}, {Key: k8, Value: v}, {Key: k9, Value: v}, {Key: k10, Value: v},
        {Key: k11, Value: v}, {Key: k12, Value: v}, {Key: k13, Value: v}, {Key: k14, Value: v},
        {Key: k15, Value: v}, {Key: k16, Value: v}, {Key: k17, Value: v}, {Key: k18, Value: v},
        {Key: k19, Value: v}, {Key: k20, Value: v}, {Key: k21, Value: v}, {Key: k22, Value: v},
        {Key: k23, Value: v}, {Key: k24, Value: v}, {Key: k25, Value: v}, {Key: k26, Value: v},
        {Key: k27, Value: v}, {Key: k28, Value: v}, {Key: k29, Value: v}, {Key: k30, Value: v},
        {Key: k31, Value: v}, {Key: k32, Value: v}, {Key: k33, Value: v}, {Key: k34, Value: v},
        {Key: k35, Value: v}, {Key: k36, Value: v}, {Key: k37, Value: v}, {Key: k38, Value: v},
        {Key: k39, Value: v}, {Key: k40, Value: v}, {Key: k41, Value: v}, {Key: k42, Value: v},
        {Key: k43, Value: v}, {Key: k44, Value: v}, {Key: k45, Value: v}, {Key: k46, Value: v},
        {Key: k47, Value: v}, {Key: k48, Value: v}, {Key: k49, Value: v}, {Key: k50, Value: v}]
  - call: AddTags
    with: {ResourceId: "${cluster}", Tags: [{Key: k51}]}
    error: {rule: tags-too-many}
---
name: tags-of-ended-cluster
steps:
  - launch: {}
  - call: TerminateJobFlows
    with: {JobFlowIds: ["${cluster}"]}
  - wait: TERMINATED
  - call: RemoveTags
    with: {ResourceId: "${cluster}", TagKeys: [team]}
    error: {rule: tags-of-ended-cluster}
---
name: steps-in-request-too-many
steps:
  - launch: {ReleaseLabel: emr-7.14.0}
  - call: AddJobFlowSteps
    with:
      JobFlowId: "${cluster}"
      Steps: [
        &a {Name: job, ActionOnFailure: CONTINUE, HadoopJarStep: {Jar: job.jar}},
        *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a,
        *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a,
        *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a,
        *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a]
    error: {rule: steps-in-request-too-many}
---
name: runtime-role-missing
steps:
  - call: CreateSecurityConfiguration
    with:
      Name: roles
      SecurityConfiguration: '{"AuthorizationConfiguration": {"IAMConfiguration": {"EnableApplicationScopedIAMRole": true}}}'
  - launch: {SecurityConfiguration: roles}
  - call: AddJobFlowSteps
    with: {JobFlowId: "${cluster}", Steps: [{Name: job, ActionOnFailure: CONTINUE, HadoopJarStep: {Jar: job.jar}}]}
    error: {rule: runtime-role-missing}
---
name: runtime-role-unsupported
steps:
  - launch: {}
  - call: AddJobFlowSteps
    with:
      JobFlowId: "${cluster}"
      ExecutionRoleArn: "arn:aws:iam::${account}:role/job"
      Steps: [{Name: job, ActionOnFailure: CONTINUE, HadoopJarStep: {Jar: job.jar}}]
    error: {rule: runtime-role-unsupported}
