# yaml-language-server: $schema=../../schemas/scenario.json
name: govcloud
about: In GovCloud ARNs have another partition, commercial buckets are out of reach, and in 2020 there was no spot.
source: https://github.com/hashicorp/terraform-provider-aws/pull/11688
region: us-gov-west-1
world:
  regions_without_spot: [us-gov-west-1]
steps:
  - note: "The traps: the partition, and a bootstrap action from the commercial one."
    launch:
      BootstrapActions: [{Name: runif, ScriptBootstrapAction: {Path: "s3://elasticmapreduce/bootstrap-actions/run-if"}}]
    expect: {ClusterArn: "arn:aws-us-gov:elasticmapreduce:us-gov-west-1:${account}:cluster/${cluster}"}
  - wait: TERMINATING
    expect:
      Cluster.Status.StateChangeReason.Code: BOOTSTRAP_FAILURE
      Cluster.Status.StateChangeReason.Message:
        matches: ^Master instance \(i-\w+\) failed attempting to download bootstrap action 1 file from S3$
  - note: And spot.
    launch:
      Instances:
        InstanceGroups: [{InstanceRole: MASTER, InstanceType: m5.xlarge, InstanceCount: 1, Market: SPOT}]
    error: &no_spot {code: ValidationException, message_has: Attempted to launch spot instance in an unsupported region.}

  - note: The reconciler takes the partition's ARNs, and reports both failures in AWS's words.
    apply: &gov
      name: gov
      release_label: emr-7.2.0
      service_role: arn:aws-us-gov:iam::123456789012:role/EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: {instance_type: m5.xlarge}
      core: {instance_type: m5.xlarge}
  - plan: {<<: *gov, service_role: EMR_DefaultRole}
    expect: {changes: []}
  - apply: {<<: *gov, task: {spot: {instance_type: m5.xlarge, bid_price: "0.30"}}}
    error: *no_spot
  - apply: {<<: *gov, bootstrap_actions: [{name: runif, path: "s3://elasticmapreduce/bootstrap-actions/run-if"}]}
    error: {message_has: "BOOTSTRAP_FAILURE: Master instance"}
