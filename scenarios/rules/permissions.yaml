name: access-denied
world:
  caller: analyst
  roles: {analyst: {policies: [AmazonEMRReadOnlyAccessPolicy_v2]}}
steps:
  - launch: {}
    error: {rule: access-denied}
---
name: service-linked-role-missing
world:
  service_linked_role: false
  caller: deployer
  roles:
    deployer: {policies: [{Statement: [{Effect: Allow, Action: ["elasticmapreduce:*", "iam:PassRole"], Resource: "*"}]}]}
steps:
  - launch: {}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Code: VALIDATION_ERROR}
---
name: service-role-invalid
world: {exists: {roles: []}}
steps:
  - launch: {ServiceRole: missing-role}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Code: VALIDATION_ERROR}
---
name: service-role-lacks-ec2-permissions
world: {roles: {etl-service: {policies: [AmazonEMRServicePolicy_v2]}}}
steps:
  - launch: {ServiceRole: etl-service}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Code: VALIDATION_ERROR}
---
name: scaling-role-invalid
world: {exists: {roles: [EMR_DefaultRole]}}
steps:
  - launch: {AutoScalingRole: missing-role}
  - call: PutAutoScalingPolicy
    with:
      ClusterId: "${cluster}"
      InstanceGroupId: "${core}"
      AutoScalingPolicy: {Constraints: {MinCapacity: 1, MaxCapacity: 2}, Rules: []}
  - poll: ListInstanceGroups
    with: {ClusterId: "${cluster}"}
    until: {"InstanceGroups[1].AutoScalingPolicy.Status.State": FAILED}
---
name: instance-profile-without-trust
world: {roles: {for-lambda: {trusts: [lambda.amazonaws.com]}}}
steps:
  - launch: {JobFlowRole: for-lambda}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Code: VALIDATION_ERROR}
---
name: instance-profile-empty
world: {empty_profiles: [etl-nodes]}
steps:
  - launch: {JobFlowRole: etl-nodes}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Code: VALIDATION_ERROR}
---
name: runtime-role-invalid
world: {roles: {job: {trusts: [ec2.amazonaws.com]}}}
steps:
  - launch:
      StepExecutionRoleArn: arn:aws:iam::123456789012:role/job
      Steps: [{Name: job, ActionOnFailure: CONTINUE, HadoopJarStep: {Jar: job.jar}}]
  - poll: ListSteps
    with: {ClusterId: "${cluster}"}
    until: {"Steps[0].Status.State": FAILED}
---
name: step-file-denied
world: {roles: {EMR_EC2_DefaultRole: {policies: []}}}
steps:
  - launch: {Steps: [{Name: job, ActionOnFailure: CONTINUE, HadoopJarStep: {Jar: "s3://code/job.jar"}}]}
  - poll: ListSteps
    with: {ClusterId: "${cluster}"}
    until: {"Steps[0].Status.State": FAILED}
---
name: logs-denied
world: {roles: {EMR_EC2_DefaultRole: {policies: [AmazonS3ReadOnlyAccess]}}}
steps:
  - launch: {LogUri: "s3://logs/"}
  - wait: WAITING
