name: etl
cluster_id: j-2AXXXXXXGAPLF
release_label: emr-7.2.0
applications: [Spark]
service_role: EMR_DefaultRole
instance_profile: EMR_EC2_DefaultRole
autoscaling_role: EMR_AutoScaling_DefaultRole
security_configuration: kerberos
kerberos_attributes:
  realm: EC2.INTERNAL
  kdc_admin_password: example-1
  cross_realm_trust_principal_password: example-2
  ad_domain_join_user: joiner
  ad_domain_join_password: example-3
log_uri: s3://logs/etl
log_encryption_kms_key_id: alias/logs
custom_ami_id: ami-00000000000000001
os_release_label: 2023.6.20241121.0
ebs_root_volume_size: 20
scale_down_behavior: TERMINATE_AT_TASK_COMPLETION
additional_info: "{}"
master_placement_strategy: SPREAD
subnet_id: subnet-0000000000000000a
key_name: deploy
emr_managed_master_security_group: sg-00000000000000001
emr_managed_slave_security_group: sg-00000000000000002
service_access_security_group: sg-00000000000000003
additional_master_security_groups: [sg-00000000000000004]
additional_slave_security_groups: [sg-00000000000000005]
keep_job_flow_alive_when_no_steps: true
termination_protection: false
unhealthy_node_replacement: false
visible_to_all_users: true
step_concurrency_level: 2
auto_termination_policy: {idle_timeout: 3600}
master: {instance_type: m5.xlarge, instance_count: 3}
core:
  instance_type: m5.xlarge
  instance_count: 4
  ebs_optimized: true
  ebs_config: [{size: 64, type: gp3, iops: 4000, throughput: 200, volumes_per_instance: 2}]
  configurations: [{classification: yarn-site, properties: {owner: data}}]
task:
  workers:
    instance_type: m5.2xlarge
    market: SPOT
    bid_price: "0.30"
    autoscaling_policy:
      min_capacity: 1
      max_capacity: 4
      rules:
        - name: grow
          description: Adds a node while applications wait
          metric_name: AppsPending
          comparison_operator: GREATER_THAN
          threshold: 0.5
          scaling_adjustment: 1
          adjustment_type: CHANGE_IN_CAPACITY
          cool_down: 60
          period: 600
          evaluation_periods: 2
          statistic: AVERAGE
          namespace: AWS/ElasticMapReduce
          unit: COUNT
          dimensions: {Team: data}
configurations:
  - classification: spark-env
    configurations: [{classification: export, properties: {STAGE: test}}]
bootstrap_actions: [{name: install, path: "s3://scripts/install.sh", args: [all]}]
steps:
  - {name: load, action_on_failure: CONTINUE, jar: "s3://scripts/load.jar", main_class: Load, args: [today], properties: {mode: full}}
tags: {team: data}
lifecycle: {create_before_destroy: true, prevent_destroy: false, ignore_changes: [tags.owner, core.instance_count]}
