subnets:
  subnet-0000000000000000a: us-west-2a
  subnet-0000000000000000b: {zone: us-west-2b, private: true, no_route: true}
zones:
  us-west-2a: {id: usw2-az4, lacks: [m5.2xlarge], no_capacity: [r5.xlarge]}
exists:
  roles: [EMR_DefaultRole]
  instance_profiles: [EMR_EC2_DefaultRole]
  key_pairs: [deploy]
  security_groups: [sg-00000000000000001]
  subnets: [subnet-0000000000000000c]
  s3_objects: [s3://scripts/]
late_profiles: {NewProfile: 20s}
untrusted_profiles: [LambdaProfile]
open_security_groups: {sg-00000000000000001: [22, 8080]}
quotas: {vcpus: 64, clusters: 3}
no_capacity: [c5.xlarge]
spot_prices: {m5.xlarge: 0.25}
regions_without_spot: [us-gov-west-1]
rate_limits: true
timings:
  launch: 4m
  terminate: 1m
  resize: 2m
  reconfigure: 3m
  step: 30s
  bootstrap_action: 10s
  wind_down: 50s
  managed_scale_in: 20m
  interactive: 40s
steps:
  - name: load
    args: load.py
    duration: 2h
    exit_code: 2
    failure_details: {reason: Application error, message: Table not found, log_file: "s3://logs/stderr.gz"}
bootstrap_actions:
  - {name: install, exit_code: 1, added_nodes_only: true}
faults:
  - {operation: DescribeCluster, fault: delay, after: 1, times: 2, chance: 0.5, by: 3s}
  - {fault: short-page, page_size: 2}
events:
  - {event: resize, cluster: etl, group: core, count: 3, at: 1h}
  - {event: metric, name: AppsPending, value: 2.5, before: ListSteps, after: 1}
