# yaml-language-server: $schema=../../schemas/scenario.json
# Any call and any launch can fail, and a world can get past the catalogue or a rule.
name: an-error-fault-gives-its-own-status-code-and-message
steps:
  - fault: {operation: ListClusters, fault: error, status: 403, code: ExpiredTokenException, message: Too old., times: 1}
  - call: ListClusters
    error: {status: 403, code: ExpiredTokenException, message: Too old.}
  - call: ListClusters
---
name: access-is-denied-to-one-cluster-by-name-or-tag
steps:
  - launch: {Name: finance}
    save: {named: JobFlowId}
  - launch: {Name: audit, Tags: [{Key: team, Value: audit}]}
    save: {tagged: JobFlowId}
  - launch: {Name: ours, Tags: [{Key: team, Value: data}]}
  - fault: {fault: access-denied, cluster: finance, caller: "arn:aws:iam::123456789012:user/ci"}
  - fault: {fault: access-denied, operation: TerminateJobFlows, tag: team=audit}
  - call: DescribeCluster
    with: {ClusterId: "${named}"}
    error:
      code: AccessDeniedException
      message_has: "User: arn:aws:iam::123456789012:user/ci is not authorized to perform: elasticmapreduce:DescribeCluster"
  - {call: DescribeCluster, with: {ClusterId: "${tagged}"}}
  - call: TerminateJobFlows
    with: {JobFlowIds: ["${tagged}"]}
    error: {code: AccessDeniedException}
  - {call: TerminateJobFlows, with: {JobFlowIds: ["${cluster}"]}}
---
name: a-world-fails-the-launches-that-it-names-as-often-as-it-says
world:
  launches: [{name: nightly, failure: application-provisioning-failed, times: 1}]
steps:
  - launch: {Name: other}
  - wait: WAITING
  - launch: {Name: nightly-1}
  - wait: TERMINATED_WITH_ERRORS
    expect:
      Cluster.Status.StateChangeReason.Code: BOOTSTRAP_FAILURE
      Cluster.Status.StateChangeReason.Message: {matches: 'instance \(i-\w+\), application provisioning failed$'}
      Cluster.Status.Timeline.ReadyDateTime: null
  - launch: {Name: nightly-2}
  - wait: WAITING
---
name: a-launch-fails-as-late-as-the-world-says
world:
  launches: [{code: INTERNAL_ERROR, message: Something broke., after: 40m}]
steps:
  - launch: {}
  - advance: 39m
  - &describe
    call: DescribeCluster
    with: {ClusterId: "${cluster}"}
    expect: {Cluster.Status.State: STARTING}
  - advance: 61s
  - <<: *describe
    expect: {Cluster.Status.State: TERMINATING, Cluster.Status.StateChangeReason.Message: Something broke.}
---
name: a-terminate-event-gives-a-reason
steps:
  - launch: {}
  - wait: WAITING
  - event: {event: terminate, code: INSTANCE_FAILURE, message: The rack lost power.}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason: {Code: INSTANCE_FAILURE, Message: The rack lost power.}}
  - launch: {}
  - wait: WAITING
  - event: {event: terminate, failure: launch-hangs}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Message: An internal error occurred.}
---
name: a-world-adds-a-release-and-an-instance-type
steps:
  - &launch
    launch: {ReleaseLabel: emr-7.99.0, Instances: {MasterInstanceType: m99g.xlarge, InstanceCount: 1}}
    error: {rule: release-unknown}
  - world: {releases: {emr-7.99.0: emr-7.2.0}, instance_types: {m99g.xlarge: m7g.xlarge}}
  - {<<: *launch, error: null}
  - wait: WAITING
    expect: {Cluster.ReleaseLabel: emr-7.99.0}
  - call: DescribeReleaseLabel
    with: {ReleaseLabel: emr-7.99.0}
    expect: {"contains(Applications[].Name, 'Spark')": true}
  - call: ListInstances
    with: {ClusterId: "${cluster}"}
    expect: {"Instances[].InstanceType": [m99g.xlarge]}
---
name: a-disabled-rule-lets-a-launch-through
world: {disabled_rules: [application-unknown]}
steps:
  - launch: {Applications: [{Name: Novelty}]}
  - wait: WAITING
    expect: {"Cluster.Applications[].Name": [Novelty]}
---
name: a-cluster-runs-in-a-local-zone
region: us-west-2
world: {subnets: {subnet-0a1b2c3d: us-west-2-lax-1a}}
steps:
  - launch: {Instances: {Ec2SubnetId: subnet-0a1b2c3d}}
  - wait: WAITING
    expect: {Cluster.Ec2InstanceAttributes.Ec2AvailabilityZone: us-west-2-lax-1a}
---
name: an-instance-count-beside-groups-is-accepted
steps:
  - launch:
      Instances:
        InstanceCount: 5
        InstanceGroups: [{InstanceRole: MASTER, InstanceType: m5.xlarge, InstanceCount: 1}]
  - call: ListInstanceGroups
    with: {ClusterId: "${cluster}"}
    expect: {"InstanceGroups[].RequestedInstanceCount": [1]}
