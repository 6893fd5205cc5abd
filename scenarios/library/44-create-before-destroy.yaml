# yaml-language-server: $schema=../../schemas/scenario.json
name: create-before-destroy
about: The old cluster is ended only once its replacement is ready, even if the first apply is cut short.
source: https://github.com/hashicorp/terraform-provider-aws/issues/7405
steps:
  - apply: &etl
      name: etl
      release_label: emr-7.2.0
      applications: [Spark]
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: {instance_type: m5.xlarge}
      core: {instance_type: m5.xlarge, instance_count: 2}
      lifecycle: {create_before_destroy: true, ignore_changes: [tags.owner, core.instance_count]}
    save: {old: cluster_id}
  - call: AddTags
    with: {ResourceId: "${old}", Tags: [{Key: owner, Value: ops}]}
  - event: {event: resize, group: core, count: 5}
  - plan: *etl
    expect: {changes: []}

  - note: A replacement that fails leaves the old cluster running.
    apply: {<<: *etl, bootstrap_actions: [{name: broken, path: "file:/bin/bash", args: [-c, exit 1]}]}
    error: {message_has: BOOTSTRAP_FAILURE}
  - calls: {writes: [RunJobFlow]}
  - apply: &newer {<<: *etl, release_label: emr-7.3.0}
    timeout: 2m
    error: {message_has: timed out}
  - note: Two live clusters carry the tag, but the newer says which it replaces.
    apply: *newer
  - calls: {writes: [TerminateJobFlows]}
  - call: ListClusters
    expect: {"Clusters[].Status.State": [WAITING, TERMINATED_WITH_ERRORS, TERMINATED]}
---
name: old-cluster-ends-during-a-lost-launch
about: The answer to a replacement's launch is lost, a read is stale, and the old cluster ends. There is still one launch.
steps:
  - apply: &etl
      name: etl
      release_label: emr-7.2.0
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: {instance_type: m5.xlarge}
      lifecycle: {create_before_destroy: true}
  - event: {event: terminate, before: RunJobFlow}
  - fault: {operation: RunJobFlow, fault: lose-response, times: 1}
  - fault: {operation: ListClusters, fault: stale-read, times: 1}
  - apply: {<<: *etl, release_label: emr-7.3.0}
  - calls: {writes: [RunJobFlow]}
  - destroy: *etl
  - checks: []
