# yaml-language-server: $schema=../../schemas/scenario.json
name: throttled-and-paged
about: Under AWS's rate limits, server errors and pages of one item, the reconciler backs off and reads every page.
source: https://github.com/boto/botocore/issues/1199
world:
  rate_limits: true
  faults:
    - {operation: RunJobFlow, fault: throttle, times: 3}
    - {operation: DescribeCluster, fault: internal-error, after: 2, times: 2}
    - {operation: ListInstanceGroups, fault: unavailable, times: 1}
    - {fault: short-page}
steps:
  - apply: &etl
      name: etl
      release_label: emr-7.2.0
      applications: [Spark]
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: {instance_type: m5.xlarge}
      core: {instance_type: m5.xlarge, instance_count: 2}
      task: {workers: {instance_type: m5.xlarge, instance_count: 1}}
  - calls: {count: {RunJobFlow: 4}}
    expect: {"[?operation=='RunJobFlow'].time | [1] > [0] && [3] > [2]": true}
  - note: Newer clusters push this one off the first page, and its task group is on the third.
    launch: {}
  - launch: {}
  - apply: *etl
  - calls: {writes: []}
  - destroy: *etl
  - checks: []
