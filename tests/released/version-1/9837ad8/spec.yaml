name: etl
release_label: emr-7.12.0
service_role: EMR_DefaultRole
instance_profile: EMR_EC2_DefaultRole
step_execution_role_arn: arn:aws:iam::123456789012:role/steps
repo_upgrade_on_boot: NONE
custom_ami_id: ami-00000000000000001
ebs_root_volume_iops: 4000
ebs_root_volume_throughput: 200
session_enabled: true
extended_support: true
availability_zones: [us-east-1a, us-east-1b]
monitoring_configuration:
  cloud_watch_log_configuration:
    enabled: true
    log_group_name: /emr/etl
    log_stream_name_prefix: etl
    encryption_key_arn: arn:aws:kms:us-east-1:123456789012:key/logs
    log_types: {STEP_LOGS: [STDERR]}
master: {target_on_demand_capacity: 1, instance_type_configs: [{instance_type: m5.xlarge}]}
core:
  target_on_demand_capacity: 2
  context: reserved
  instance_type_configs: [{instance_type: m5.xlarge, priority: 1.5}]
  launch_specifications:
    on_demand_specification:
      allocation_strategy: prioritized
      capacity_reservation_options: {usage_strategy: use-capacity-reservations-first, capacity_reservation_preference: open}
  resize_specifications:
    on_demand_resize_specification: {timeout_duration_minutes: 20}
    spot_resize_specification: {timeout_duration_minutes: 30}
secrets: [HOME]
steps:
  - {name: load, args: [load, "${HOME}"], encryption_key_arn: "arn:aws:kms:us-east-1:123456789012:key/steps"}
lifecycle: {wait_for_steps: true}
