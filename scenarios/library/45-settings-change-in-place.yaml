# yaml-language-server: $schema=../../schemas/scenario.json
name: settings-change-in-place
about: Tags, protection, concurrency, the idle timeout and steps all change without a new cluster.
source: https://docs.aws.amazon.com/emr/latest/APIReference/API_ModifyCluster.html
steps:
  - call: CreateSecurityConfiguration
    with: {Name: "kerberos-${unique}", SecurityConfiguration: '{"AuthenticationConfiguration": {}}'}
  - apply: &etl
      name: etl
      release_label: emr-7.2.0
      applications: [Spark]
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: {instance_type: m5.xlarge}
      core: {instance_type: m5.xlarge, instance_count: 2}
      security_configuration: kerberos-${unique}
      kerberos_attributes: {realm: EC2.INTERNAL, kdc_admin_password: not-a-real-one}
      tags: {stage: one, removed: soon}
    save: {first: cluster_id}
  - apply: &changed
      <<: *etl
      tags: {stage: two, cost: 10.50}
      termination_protection: true
      unhealthy_node_replacement: false
      step_concurrency_level: 3
      auto_termination_policy: {idle_timeout: 86400}
      steps: [{name: warm up, args: [sleep, 30]}]
    expect: {cluster_id: "${first}"}
  - call: DescribeCluster
    with: {ClusterId: "${cluster}"}
    expect:
      Cluster.[TerminationProtected, UnhealthyNodeReplacement, StepConcurrencyLevel]: [true, false, 3]
      "Cluster.Tags[?Key!='emr-sim:steps'].[Key, Value]": [[cost, "10.50"], ["emr-sim:cluster", etl], [stage, two]]
  - plan: *changed
    expect: {changes: []}
  - destroy: {<<: *changed, termination_protection: false}
