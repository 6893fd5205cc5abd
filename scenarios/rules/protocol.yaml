name: operation-unknown
steps:
  - call: DescribeClusters
    error: {rule: operation-unknown}
---
name: operation-deprecated
steps:
  - call: DescribeJobFlows
    with: {}
    error: {rule: operation-deprecated}
---
name: body-not-json
steps:
  - call: RunJobFlow
    body: '{"Name": '
    error: {rule: body-not-json}
---
name: member-wrong-type
steps:
  - launch: {Applications: {}}
    error: {rule: member-wrong-type}
---
name: model-constraint
steps:
  - launch: {Name: null}
    error: {rule: model-constraint}
---
name: marker-malformed
steps:
  - call: ListClusters
    with: {Marker: not-a-marker}
    error: {rule: marker-malformed}
---
name: cluster-state-unknown
steps:
  - call: ListClusters
    with: {ClusterStates: [NOPE]}
    error: {rule: cluster-state-unknown}
---
name: scaling-comparison-unknown
steps:
  - launch: {}
  - call: PutAutoScalingPolicy
    with:
      ClusterId: "${cluster}"
      InstanceGroupId: "${core}"
      AutoScalingPolicy:
        Constraints: {MinCapacity: 1, MaxCapacity: 2}
        Rules:
          - Name: grow
            Action: {SimpleScalingPolicyConfiguration: {ScalingAdjustment: 1}}
            Trigger:
              CloudWatchAlarmDefinition:
                ComparisonOperator: ROUGHLY
                MetricName: YARNMemoryAvailablePercentage
                Period: 300
                Threshold: 15.0
    error: {rule: scaling-comparison-unknown}
---
name: identity-type-unknown
steps:
  - call: ListStudioSessionMappings
    with: {IdentityType: ADMIN}
    error: {rule: identity-type-unknown}
---
name: notebook-status-unknown
steps:
  - call: ListNotebookExecutions
    with: {Status: NOT_A_REAL_STATUS}
    error: {rule: notebook-status-unknown}
---
name: throttled
steps:
  - fault: {operation: RunJobFlow, fault: throttle}
  - launch: {}
    error: {rule: throttled}
---
name: internal-error
steps:
  - fault: {operation: RunJobFlow, fault: internal-error}
  - launch: {}
    error: {rule: internal-error}
---
name: service-unavailable
steps:
  - fault: {operation: RunJobFlow, fault: unavailable}
  - launch: {}
    error: {rule: service-unavailable}
---
name: scripted-error
steps:
  - fault: {operation: ListClusters, fault: error, code: InvalidRequestException, message: Any words}
  - call: ListClusters
    error: {rule: scripted-error}
---
name: service-not-emr
steps:
  - call: ListRoles
    service: iam
    error: {rule: service-not-emr}
---
name: simulator-limit
steps:
  - note: "No file may be this large, so the request is built by an expression."
    call: ListClusters
    save:
      text: >-
        '0123456789abcdef0123456789abcdef'
        | join('', [@,@,@,@,@,@,@,@]) | join('', [@,@,@,@,@,@,@,@]) | join('', [@,@,@,@,@,@,@,@])
        | join('', [@,@,@,@,@,@,@,@]) | join('', [@,@,@,@,@,@,@,@]) | join('', [@,@,@,@,@,@,@,@])
  - call: ListClusters
    body: "${text} and more"
    error: {rule: simulator-limit}
