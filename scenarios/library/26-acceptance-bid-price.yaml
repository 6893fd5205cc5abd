# yaml-language-server: $schema=../../schemas/scenario.json
name: acceptance-bid-price
about: "The Terraform provider's acceptance test for task groups: on demand, spot, and on demand again. 1,356 s on AWS."
source: https://github.com/hashicorp/terraform-provider-aws/pull/11688
steps:
  - apply: &cluster
      name: acceptance
      release_label: emr-5.26.0
      applications: [Spark]
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      autoscaling_role: EMR_AutoScaling_DefaultRole
      master: {instance_type: c4.large}
      core: {instance_type: c4.large, instance_count: 2}
    save: {first: cluster_id}
  - apply: &on_demand {<<: *cluster, task: {task: {instance_type: c4.large}}}
  - apply: {<<: *cluster, task: {task: {instance_type: c4.large, bid_price: "0.30"}}}
  - calls: {writes: [AddInstanceGroups, ModifyInstanceGroups]}
  - note: The provider makes a third group. The reconciler uses the drained one again.
    apply: *on_demand
  - calls: {writes: [ModifyInstanceGroups, ModifyInstanceGroups]}
  - call: ListInstanceGroups
    with: {ClusterId: "${cluster}"}
    expect: {"InstanceGroups[2:].[Market, RunningInstanceCount]": [[ON_DEMAND, 1], [SPOT, 0]]}
  - destroy: *cluster
    expect: {cluster_id: "${first}"}
  - checks: []
