unauthorized_profiles: [locked-out]
timings: {log_delay: 5m}
releases: {emr-7.99.0: emr-7.2.0}
instance_types: {m99.xlarge: m5.xlarge}
disabled_rules: [tags-empty]
failing_configurations: [yarn.broken]
launches:
  - {name: no-key, failure: key-pair-unknown, times: 1}
  - {name: odd, code: INTERNAL_ERROR, message: Something broke.}
steps:
  - {name: export, stdout: 3 rows, stderr: a warning, outputs: {"s3://data/rows.csv": "a,b"}}
clusters:
  - {launch: {Name: nightly}, age: 2h, region: eu-west-1}
faults:
  - {operation: ListSteps, fault: error, status: 409, code: Busy, message: Try later., tag: team=data}
  - {operation: AddTags, fault: access-denied, caller: "arn:aws:iam::123456789012:user/ci", cluster: nightly}
events:
  - {event: terminate, at: 1h, failure: key-pair-unknown}
  - {event: terminate, before: ListInstances, code: INTERNAL_ERROR, message: It broke.}
