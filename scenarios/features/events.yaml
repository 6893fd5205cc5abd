# yaml-language-server: $schema=../../schemas/scenario.json
name: events-terminate-now-later-or-before-a-call
about: Someone else ends a cluster, even a protected one.
steps:
  - launch: {Instances: {TerminationProtected: true}}
  - event: {event: terminate}
  - wait: TERMINATED
  - launch: {}
  - event: {event: terminate, at: 1h}
  - advance: 59m
  - &look {call: DescribeCluster, with: {ClusterId: "${cluster}"}, expect: {Cluster.Status.State: WAITING}}
  - advance: 1m
  - {<<: *look, expect: {Cluster.Status.State: TERMINATING}}
  - launch: {}
  - event: {event: terminate, before: DescribeCluster, after: 1}
  - {<<: *look, expect: {Cluster.Status.State: STARTING}}
  - {<<: *look, expect: {Cluster.Status.State: TERMINATING}}
---
name: events-resize-and-lose-core-nodes
about: A lost core node is replaced. Losing them all ends the cluster.
steps:
  - launch: {}
  - wait: WAITING
  - event: {event: resize, group: core, count: 2}
  - &two
    poll: ListInstances
    with: {ClusterId: "${cluster}", InstanceGroupTypes: [CORE], InstanceStates: [RUNNING]}
    until: {length(Instances): 2}
  - event: {event: lose-core-node}
  - call: ListInstances
    with: {ClusterId: "${cluster}", InstanceStates: [TERMINATED]}
    expect: {length(Instances): 1}
  - *two
  - event: {event: lose-core-node, count: 2}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Code: INSTANCE_FAILURE}
---
name: events-lose-the-master
about: A cluster ends with its master, and a single node is worded differently.
steps:
  - launch: {}
  - wait: WAITING
  - event: {event: lose-master}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Code: INSTANCE_FAILURE}
    save: {with_core: Cluster.Status.StateChangeReason.Message}
  - launch: {Instances: {MasterInstanceType: m5.xlarge, InstanceCount: 1}}
  - wait: WAITING
  - event: {event: lose-master}
  - wait: TERMINATED_WITH_ERRORS
    expect: {"Cluster.Status.StateChangeReason.Message == '${with_core}'": false}
---
name: events-reclaim-spot
about: EC2 takes back spot instances and no others, and the group asks for more.
steps:
  - launch:
      Instances:
        InstanceGroups:
          - {InstanceRole: MASTER, InstanceType: m5.xlarge, InstanceCount: 1}
          - {InstanceRole: CORE, InstanceType: m5.xlarge, InstanceCount: 1}
          - {InstanceRole: TASK, InstanceType: m5.xlarge, InstanceCount: 2, Market: SPOT}
  - wait: WAITING
  - event: {event: reclaim-spot}
  - call: ListInstances
    with: {ClusterId: "${cluster}", InstanceStates: [TERMINATED]}
    expect: {"Instances[].Market": [SPOT, SPOT]}
  - poll: ListInstances
    with: {ClusterId: "${cluster}", InstanceStates: [RUNNING]}
    until: {length(Instances): 4}
---
name: events-fail-a-step
about: A running step fails, with its ActionOnFailure.
steps:
  - launch: {Steps: [{Name: long, ActionOnFailure: TERMINATE_CLUSTER, HadoopJarStep: {Jar: command-runner.jar, Args: [sleep, "3600"]}}]}
  - advance: 10m
  - event: {event: fail-step, name: long}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Code: STEP_FAILURE}
---
name: events-move-a-metric
about: A scaling rule fires once its metric passes the threshold.
steps:
  - launch: {AutoScalingRole: EMR_AutoScaling_DefaultRole}
  - wait: WAITING
  - call: PutAutoScalingPolicy
    with:
      ClusterId: ${cluster}
      InstanceGroupId: ${core}
      AutoScalingPolicy:
        Constraints: {MinCapacity: 1, MaxCapacity: 3}
        Rules:
          - Name: grow
            Action: {SimpleScalingPolicyConfiguration: {ScalingAdjustment: 1}}
            Trigger:
              CloudWatchAlarmDefinition:
                {MetricName: YARNMemoryAvailablePercentage, ComparisonOperator: LESS_THAN, Threshold: 15, Period: 300}
  - advance: 1h
  - &count
    call: ListInstanceGroups
    with: {ClusterId: "${cluster}"}
    expect: {"InstanceGroups[?InstanceGroupType=='CORE'].RunningInstanceCount": [1]}
  - event: {event: metric, name: YARNMemoryAvailablePercentage, value: 5}
  - advance: 1h
  - {<<: *count, expect: {"InstanceGroups[?InstanceGroupType=='CORE'].RunningInstanceCount": [3]}}
---
name: events-cancel-and-interrupt-a-step
about: Either ends the running step for good, and the next step starts.
world: {steps: [{duration: 1h}]}
steps:
  - launch:
      Steps:
        - {Name: first, ActionOnFailure: TERMINATE_CLUSTER, HadoopJarStep: {Jar: job.jar}}
        - {Name: second, ActionOnFailure: TERMINATE_CLUSTER, HadoopJarStep: {Jar: job.jar}}
        - {Name: third, ActionOnFailure: TERMINATE_CLUSTER, HadoopJarStep: {Jar: job.jar}}
  - advance: 10m
  - event: {event: cancel-step, name: first}
  - &states
    call: ListSteps
    with: {ClusterId: "${cluster}"}
    expect: {"reverse(Steps)[].Status.State": [CANCEL_PENDING, PENDING, PENDING]}
  - advance: 10m
  - event: {event: interrupt-step}
  - advance: 3h
  - {<<: *states, expect: {"reverse(Steps)[].Status.State": [CANCELLED, INTERRUPTED, COMPLETED]}}
---
name: events-delay-a-step
about: A running step takes longer, and then ends as it would have.
steps:
  - launch: {Steps: [{Name: load, HadoopJarStep: {Jar: command-runner.jar, Args: [sleep, "3600"]}}]}
  - advance: 10m
  - event: {event: delay-step, by: 2h}
  - advance: 170m
  - {call: ListSteps, with: {ClusterId: "${cluster}"}, expect: {"Steps[0].Status.State": RUNNING}}
  - advance: 10m
  - {call: ListSteps, with: {ClusterId: "${cluster}"}, expect: {"Steps[0].Status.State": COMPLETED}}
---
name: events-run-out-of-capacity
about: A cluster keeps the nodes that it has, and gets no more until calm.
steps:
  - launch: {}
  - wait: WAITING
  - event: {event: no-capacity}
  - &resize
    call: ModifyInstanceGroups
    with: {InstanceGroups: [{InstanceGroupId: "${core}", InstanceCount: 3}]}
  - advance: 2h
  - &nodes
    call: ListInstances
    with: {ClusterId: "${cluster}", InstanceStates: [RUNNING]}
    expect: {length(Instances): 2}
  - calm: true
  - *resize
  - advance: 10m
  - {<<: *nodes, expect: {length(Instances): 4}}
---
name: an-event-reaches-a-cluster-of-the-world-before-the-first-call
world: {clusters: [{id: j-SHARED, launch: {Name: shared}}]}
steps:
  - event: {event: lose-master, cluster: shared}
  - advance: 10m
  - call: DescribeCluster
    with: {ClusterId: j-SHARED}
    expect: {Cluster.Status.State: TERMINATED_WITH_ERRORS}
