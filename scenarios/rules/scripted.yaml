name: launch-internal-error
world: {launches: [{failure: launch-internal-error}]}
steps:
  - launch: {}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Code: INTERNAL_ERROR}
---
name: launch-hangs
world: {launches: [{failure: launch-hangs}]}
steps:
  - launch: {}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Code: INTERNAL_ERROR}
---
name: application-provisioning-failed
world: {launches: [{failure: application-provisioning-failed}]}
steps:
  - launch: {}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Code: BOOTSTRAP_FAILURE}
---
name: application-provisioning-timed-out
world: {launches: [{failure: application-provisioning-timed-out}]}
steps:
  - launch: {}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Code: BOOTSTRAP_FAILURE}
---
name: hadoop-failed-to-launch
world: {launches: [{failure: hadoop-failed-to-launch}]}
steps:
  - launch: {}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Code: BOOTSTRAP_FAILURE}
---
name: bootstrap-failed-on-workers
world: {launches: [{failure: bootstrap-failed-on-workers}]}
steps:
  - launch: {}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Code: BOOTSTRAP_FAILURE}
---
name: certificates-invalid
world: {launches: [{failure: certificates-invalid}]}
steps:
  - launch: {}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Code: VALIDATION_ERROR}
---
name: subnet-without-route-to-sqs
world: {launches: [{failure: subnet-without-route-to-sqs}]}
steps:
  - launch: {}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Code: VALIDATION_ERROR}
---
name: ebs-volume-limit
world: {launches: [{failure: ebs-volume-limit}]}
steps:
  - launch: {}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Code: VALIDATION_ERROR}
---
name: ec2-throttled-launch
world: {launches: [{failure: ec2-throttled-launch}]}
steps:
  - launch: {}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Code: INTERNAL_ERROR}
---
name: ec2-throttled-provisioning
world: {launches: [{failure: ec2-throttled-provisioning}]}
steps:
  - launch: {}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Code: INTERNAL_ERROR}
---
name: scripted-failure
world: {launches: [{code: INTERNAL_ERROR, message: Any words}]}
steps:
  - launch: {}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Code: INTERNAL_ERROR}
