# yaml-language-server: $schema=../../schemas/scenario.json
name: import
about: A cluster that was launched by hand gives a spec, whose plan only adds the reconciler's tag.
source: https://docs.aws.amazon.com/emr/latest/APIReference/API_DescribeCluster.html
steps:
  - launch:
      Name: by hand (100%)
      LogUri: s3://example-logs/emr
      Tags: [{Key: team, Value: data}]
      AutoTerminationPolicy: {IdleTimeout: 7200}
      BootstrapActions: [{Name: prepare, ScriptBootstrapAction: {Path: "s3://example-code/prepare.sh", Args: ["1", ""]}}]
      Configurations: [{Classification: spark-env, Configurations: [{Classification: export, Properties: {A: "1.0"}}]}]
      Instances:
        Ec2KeyName: ""
        AdditionalMasterSecurityGroups: [""]
        InstanceGroups:
          - {InstanceRole: MASTER, InstanceType: m5.xlarge, InstanceCount: 1}
          - {InstanceRole: CORE, InstanceType: r5.2xlarge, InstanceCount: 2}
          - {InstanceRole: TASK, InstanceType: m5.xlarge, InstanceCount: 1, Market: SPOT, BidPrice: "0.30"}
          - {InstanceRole: TASK, InstanceType: m5.xlarge, InstanceCount: 3, Market: SPOT, BidPrice: "0.30"}
  - wait: WAITING
  - import: ${cluster}
    adopt: true
    expect:
      spec.core.ebs_config: [{size: 32, type: gp2, volumes_per_instance: 4}]
      plan.changes[].[action, address, fields[].field]: [[update, cluster, ["tags.emr-sim:cluster"]]]
  - calls: {writes: [AddTags]}
  - import: ${cluster}
    expect: {plan.changes: []}
