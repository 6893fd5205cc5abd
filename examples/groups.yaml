# yaml-language-server: $schema=../schemas/cluster.json
name: etl
release_label: emr-7.2.0
applications: [Hadoop, Spark]
service_role: EMR_DefaultRole
instance_profile: EMR_EC2_DefaultRole
log_uri: s3://example-logs/etl/
auto_termination_policy: {idle_timeout: 14400}
master: {instance_type: m5.xlarge}
core:
  instance_type: m5.xlarge
  instance_count: 2
  ebs_config: [{size: 100, type: gp3}]
task:
  workers: {instance_type: m5.2xlarge, instance_count: 2, bid_price: 0.30}
configurations:
  - classification: spark-defaults
    properties: {spark.executor.cores: 4}
steps:
  - {name: warm up, args: [spark-submit, "s3://example-jobs/warm_up.py"]}
tags: {team: data}
