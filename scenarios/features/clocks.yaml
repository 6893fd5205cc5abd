# yaml-language-server: $schema=../../schemas/scenario.json
name: manual-clock-moves-only-when-told
about: No read moves it, not even a waiter's.
clock: manual
steps:
  - launch: {}
  - &starting {call: DescribeCluster, with: {ClusterId: "${cluster}"}, expect: {Cluster.Status.State: STARTING}}
  - *starting
  - {<<: *starting, waiter: true}
  - advance: 299s
  - *starting
  - advance: 1s
  - {<<: *starting, expect: {Cluster.Status.State: WAITING}}
---
name: instant-clock-finishes-every-write
about: A launch, a step, a resize and a termination have each finished by the next request.
clock: instant
steps:
  - launch: {}
  - &cluster {call: DescribeCluster, with: {ClusterId: "${cluster}"}, expect: {Cluster.Status.State: WAITING}}
  - call: AddJobFlowSteps
    with: {JobFlowId: "${cluster}", Steps: [{Name: long, HadoopJarStep: {Jar: command-runner.jar, Args: [sleep, 3h]}}]}
  - {call: ListSteps, with: {ClusterId: "${cluster}"}, expect: {"Steps[].Status.State": [COMPLETED]}}
  - {call: ModifyInstanceGroups, with: {InstanceGroups: [{InstanceGroupId: "${core}", InstanceCount: 4}]}}
  - call: ListInstanceGroups
    with: {ClusterId: "${cluster}"}
    expect: {"InstanceGroups[?InstanceGroupType=='CORE'].RunningInstanceCount": [4]}
  - {call: TerminateJobFlows, with: {JobFlowIds: ["${cluster}"]}}
  - {<<: *cluster, expect: {Cluster.Status.State: TERMINATED}}
---
name: instant-clock-finishes-an-outside-termination
about: It does not matter whether the event comes now, at a time, or before a call.
clock: instant
steps:
  - launch: {}
  - event: {event: terminate}
  - &ended {call: DescribeCluster, with: {ClusterId: "${cluster}"}, expect: {Cluster.Status.State: TERMINATED}}
  - launch: {}
  - event: {event: terminate, at: 4m}
  - advance: 3m
  - {<<: *ended, expect: {Cluster.Status.State: WAITING}}
  - advance: 1m
  - *ended
  - launch: {}
  - event: {event: terminate, before: DescribeCluster}
  - *ended
---
name: instant-clock-finishes-an-outside-resize
clock: instant
steps:
  - launch: {}
  - event: {event: resize, group: core, count: 3}
  - &three
    call: ListInstanceGroups
    with: {ClusterId: "${cluster}"}
    expect: {"InstanceGroups[?InstanceGroupType=='CORE'].RunningInstanceCount": [3]}
  - event: {event: lose-core-node}
  - *three
---
name: instant-clock-waits-for-an-idle-timeout-and-then-finishes-it
clock: instant
steps:
  - launch: {AutoTerminationPolicy: {IdleTimeout: 3600}}
  - advance: 59m
  - &look {call: DescribeCluster, with: {ClusterId: "${cluster}"}, expect: {Cluster.Status.State: WAITING}}
  - advance: 1m
  - {<<: *look, expect: {Cluster.Status.State: TERMINATED}}
---
name: auto-clock-shows-a-poller-every-state
about: The first read only looks. Each repeat jumps to the next change that it would show.
clock: auto
steps:
  - launch: {Steps: [{Name: long, HadoopJarStep: {Jar: command-runner.jar, Args: [sleep, 3h]}}]}
  - &step {call: ListSteps, with: {ClusterId: "${cluster}"}, expect: {"Steps[0].Status.State": PENDING}}
  - {<<: *step, expect: {"Steps[0].Status.State": RUNNING}}
  - {<<: *step, expect: {"Steps[0].Status.State": COMPLETED}}
---
name: auto-clock-is-not-moved-by-a-step-that-only-looks
clock: auto
steps:
  - launch: {Steps: [{Name: long, HadoopJarStep: {Jar: command-runner.jar, Args: [sleep, 3h]}}]}
  - &look {call: ListSteps, look: true, with: {ClusterId: "${cluster}"}, expect: {"Steps[0].Status.State": PENDING}}
  - *look
  - {<<: *look, waiter: true}
  - {call: ListSteps, with: {ClusterId: "${cluster}"}, expect: {"Steps[0].Status.State": RUNNING}}
---
name: auto-clock-starts-counting-again-after-a-write
clock: auto
steps:
  - launch: {}
  - &starting {call: DescribeCluster, with: {ClusterId: "${cluster}"}, expect: {Cluster.Status.State: STARTING}}
  - {call: AddTags, with: {ResourceId: "${cluster}", Tags: [{Key: team, Value: data}]}}
  - *starting
---
name: auto-clock-shows-what-passing-time-brought-before-it-jumps
about: The step started between two polls. The second shows that, and only the third jumps.
clock: auto
steps:
  - launch: {}
  - wait: WAITING
  - call: AddJobFlowSteps
    with: {JobFlowId: "${cluster}", Steps: [{Name: long, HadoopJarStep: {Jar: command-runner.jar, Args: [sleep, 1h]}}]}
  - &step {call: ListSteps, with: {ClusterId: "${cluster}"}, expect: {"Steps[0].Status.State": PENDING}}
  - advance: 6s
  - {<<: *step, expect: {"Steps[0].Status.State": RUNNING}}
  - {<<: *step, expect: {"Steps[0].Status.State": COMPLETED}}
---
name: poller-sees-terminating-after-an-outside-terminate-under-auto
clock: auto
steps:
  - launch: {}
  - wait: WAITING
  - event: {event: terminate}
  - &look {call: DescribeCluster, with: {ClusterId: "${cluster}"}, expect: {Cluster.Status.State: TERMINATING}}
  - {<<: *look, expect: {Cluster.Status.State: TERMINATED}}
---
name: event-in-four-minutes-does-not-happen-now-under-auto
about: The cluster is five minutes ahead of its account, and the event counts from the cluster's own present.
clock: auto
steps:
  - launch: {}
  - wait: WAITING
  - event: {event: terminate, at: 4m}
  - advance: 239s
  - &look {call: DescribeCluster, with: {ClusterId: "${cluster}"}, expect: {Cluster.Status.State: WAITING}}
  - advance: 1s
  - {<<: *look, expect: {Cluster.Status.State: TERMINATING}}
---
name: auto-clock-takes-a-waiter-to-the-next-state-at-rest
about: It is never taken to an idle timeout.
clock: auto
steps:
  - launch: {AutoTerminationPolicy: {IdleTimeout: 600}}
  - &waiter {call: DescribeCluster, waiter: true, with: {ClusterId: "${cluster}"}, expect: {Cluster.Status.State: WAITING}}
  - *waiter
  - {call: TerminateJobFlows, with: {JobFlowIds: ["${cluster}"]}}
  - {<<: *waiter, expect: {Cluster.Status.State: TERMINATED}}
---
name: auto-clock-stops-a-waiter-at-running-on-a-transient-cluster
clock: auto
steps:
  - launch:
      Instances: {KeepJobFlowAliveWhenNoSteps: false}
      Steps: [{Name: load, HadoopJarStep: {Jar: command-runner.jar, Args: [sleep, 1h]}}]
  - &waiter {call: DescribeCluster, waiter: true, with: {ClusterId: "${cluster}"}, expect: {Cluster.Status.State: RUNNING}}
  - {<<: *waiter, expect: {Cluster.Status.State: TERMINATED}}
---
name: auto-clock-moves-a-cluster-at-rest-on-the-fifth-read-in-a-row
clock: auto
steps:
  - launch: {AutoTerminationPolicy: {IdleTimeout: 600}}
  - advance: 6m
  - &look {call: DescribeCluster, with: {ClusterId: "${cluster}"}, expect: {Cluster.Status.State: WAITING}}
  - *look
  - *look
  - *look
  - {<<: *look, expect: {Cluster.Status.State: TERMINATING}}
---
name: auto-clock-looks-ahead-again-after-an-event-is-armed
about: The fifth read finds that nothing will change. The event makes that untrue.
clock: auto
allow: [never-happened] # The first event only gives the cluster a timer.
steps:
  - launch: {}
  - advance: 6m
  - event: {event: metric, name: IsIdle, value: 1, at: 1d}
  - &look {call: DescribeCluster, with: {ClusterId: "${cluster}"}, expect: {Cluster.Status.State: WAITING}}
  - *look
  - *look
  - *look
  - *look
  - event: {event: terminate, at: 1h}
  - {<<: *look, expect: {Cluster.Status.State: TERMINATING}}
---
name: auto-clock-gives-each-cluster-its-own-time
clock: auto
steps:
  - {launch: {}, save: {other: JobFlowId}}
  - launch: {}
  - wait: WAITING
  - {call: DescribeCluster, with: {ClusterId: "${other}"}, expect: {Cluster.Status.State: STARTING}}
---
name: shared-clock-is-moved-by-no-read
about: Only sleeps move it, and in a scenario also `advance`, `poll` and `wait`.
clock: shared
steps:
  - launch: {}
  - &starting {call: DescribeCluster, with: {ClusterId: "${cluster}"}, expect: {Cluster.Status.State: STARTING}}
  - *starting
  - {<<: *starting, waiter: true}
  - wait: WAITING
---
name: shared-clock-is-one-timeline-for-every-cluster
clock: shared
steps:
  - {launch: {}, save: {other: JobFlowId}}
  - launch: {}
  - wait: WAITING
  - {call: DescribeCluster, with: {ClusterId: "${other}"}, expect: {Cluster.Status.State: WAITING}}
---
name: a-poll-waits-for-instance-hours-to-grow
steps:
  - launch: {}
  - wait: WAITING
  - poll: DescribeCluster
    with: {ClusterId: "${cluster}"}
    until: {Cluster.NormalizedInstanceHours: 48}
