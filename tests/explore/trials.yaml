# Each case runs job.rs with some habits under some trouble, and lists all that must be found.

- name: a cancelled step that is taken for done is a false success
  habits: [takes-any-end]
  trouble: [event: {event: cancel-step, before: DescribeStep, after: 3}]
  finds: [false-success]
- name: a failed step that is seen and ignored is a false success
  habits: [takes-any-end]
  trouble: [world: {steps: [{name: orders, exit_code: 1}]}]
  finds: [false-success]
- name: a job that never waits for its steps need not know that one fails
  habits: [does-not-wait]
  trouble: [world: {steps: [{name: orders, exit_code: 1}]}]
  finds: []
- name: a job that never waits need not know that its launch fails
  habits: [does-not-wait]
  trouble: [world: {launches: [{failure: launch-internal-error}]}]
  finds: []
- name: a failed step may fail the job
  trouble: [world: {steps: [{name: orders, exit_code: 1}]}]
  finds: []

- name: a job that fails on one throttle has given up
  habits: [never-retries]
  trouble: [fault: {operation: DescribeStep, fault: throttle, times: 1}]
  finds: [gave-up]
- name: a job may fail on throttles that never stop
  habits: [never-retries]
  trouble: [fault: {operation: DescribeStep, fault: throttle}]
  finds: []

- name: a job that waits on an interrupted step hangs
  habits: [knows-no-other-end]
  world: {steps: [{duration: 1h}]}
  trouble: [event: {event: interrupt-step, at: 30m}]
  finds: [hangs, polled-after-end]
- name: a job that waits on a slow step does not hang
  world: {steps: [{duration: 1h}]}
  trouble: [event: {event: delay-step, at: 30m, by: 12h}]
  finds: []

- name: a step that is sent again after a lost answer is done twice
  habits: [never-looks]
  trouble: [fault: {operation: AddJobFlowSteps, fault: lose-response, times: 1}]
  finds: [work-done-twice, duplicate-after-lost-response]
- name: a second run that starts afresh does the work twice
  habits: [never-looks]
  trouble: [sigkill: {operation: AddJobFlowSteps}]
  finds: [work-done-twice]
- name: a second run may take over
  trouble: [sigkill: {operation: AddJobFlowSteps}]
  finds: []
- name: two runs with no lock both launch
  trouble: [overlap: {operation: RunJobFlow}]
  finds: [work-done-twice]

- name: a job that dies of SIGTERM leaves its cluster
  habits: [sets-no-idle-limit]
  trouble: [sigterm: {operation: DescribeStep}]
  finds: [left-running]
- name: a job that may not end its cluster is not blamed for it
  habits: [sets-no-idle-limit]
  trouble: [fault: {operation: TerminateJobFlows, fault: access-denied}]
  finds: []

- name: a job that exits with an error need not see its step fail
  trouble:
    - world: {steps: [{name: orders, exit_code: 1, times: 1}]}
    - fault: {operation: DescribeStep, fault: access-denied}
  finds: []
- name: a guest may fail when its cluster is ended unseen, and fail again in its next run
  habits: [is-guest, never-looks]
  world: {clusters: [{launch: {Name: nightly}}]}
  twice: true
  trouble: [event: {event: terminate, before: AddJobFlowSteps, after: 1}]
  finds: []

- name: a second launch after a lost answer is a duplicate
  habits: [never-looks]
  trouble: [fault: {operation: RunJobFlow, fault: lose-response, times: 1}]
  finds: [duplicate-after-lost-response]
- name: so is one after a look that came too soon
  habits: [looks-once]
  trouble:
    - fault: {operation: RunJobFlow, fault: lose-response, times: 1}
    - fault: {operation: ListClusters, fault: stale-read, after: 1, times: 1}
  finds: [duplicate-after-lost-response]
- name: a pause before that look counts, though no hook sees it
  habits: [looks-once, pauses-after-an-error]
  trouble:
    - fault: {operation: RunJobFlow, fault: lose-response, times: 1}
    - fault: {operation: ListClusters, fault: stale-read, after: 1, times: 1}
  finds: []
- name: a job may end the twin instead
  habits: [never-looks, ends-twins]
  trouble: [fault: {operation: RunJobFlow, fault: lose-response, times: 1}]
  finds: []

- name: a search may stop at its match
  habits: [is-guest]
  world: {clusters: [{launch: {Name: nightly}}, {launch: {Name: older}, age: 9h}]}
  trouble: [fault: {operation: ListClusters, fault: short-page}]
  finds: []
- name: a search may not stop before its match
  habits: [is-guest, reads-one-page]
  world: {clusters: [{launch: {Name: nightly}}]}
  trouble: [world: {clusters: [{count: 50, age: 10m}]}]
  finds: [gave-up, ignored-marker]
