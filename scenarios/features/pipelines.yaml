# yaml-language-server: $schema=../../schemas/scenario.json
name: world-entry-applies-to-so-many-steps
about: The first try fails, and the entry after it takes over. Looking ahead for a poll uses up nothing.
clock: auto
world:
  steps:
    - {name: load, exit_code: 1, times: 1}
    - {name: load, duration: 2h}
steps:
  - launch: {Steps: [&load {Name: load, ActionOnFailure: CONTINUE, HadoopJarStep: {Jar: job.jar}}]}
  - {poll: ListSteps, with: {ClusterId: "${cluster}"}, until: {"Steps[].Status.State": [FAILED]}}
  - launch: {Steps: [*load, *load]}
  - {poll: ListSteps, with: {ClusterId: "${cluster}"}, until: {"Steps[].Status.State": [COMPLETED, COMPLETED]}}
---
name: step-with-a-missing-script-fails
about: Only the application counts, and not the data that it is given.
world: {exists: {s3_objects: ["s3://code/etl.py", "s3://code/run.sh", "s3://eu-west-1.elasticmapreduce/"]}}
steps:
  - launch:
      Steps:
        - &step
          Name: step
          ActionOnFailure: CONTINUE
          HadoopJarStep: {Jar: command-runner.jar, Args: [spark-submit, --deploy-mode, cluster, "s3://code/etl.py", "s3://in/"]}
        - {<<: *step, HadoopJarStep: {Jar: command-runner.jar, Args: [spark-submit, "s3://code/elt.py"]}}
        - <<: *step
          HadoopJarStep: {Jar: &runner "s3://eu-west-1.elasticmapreduce/libs/script-runner/script-runner.jar", Args: ["s3://code/run.sh"]}
        - {<<: *step, HadoopJarStep: {Jar: *runner, Args: ["s3://code/rum.sh"]}}
  - wait: WAITING
  - call: ListSteps
    with: {ClusterId: "${cluster}"}
    expect: {"reverse(Steps[].Status.State)": [COMPLETED, FAILED, COMPLETED, FAILED]}
---
name: script-that-an-earlier-step-may-have-written-is-not-missing
steps:
  - fact: {about: s3-object, name: "s3://code/made.py", missing: true}
  - launch:
      Steps:
        - &run {Name: run, ActionOnFailure: CONTINUE, HadoopJarStep: {Jar: command-runner.jar, Args: [spark-submit, "s3://code/made.py"]}}
        - {Name: make, HadoopJarStep: {Jar: command-runner.jar, Args: [aws, s3, cp, made.py, "s3://code/made.py"]}}
        - *run
  - wait: WAITING
  - {call: ListSteps, with: {ClusterId: "${cluster}"}, expect: {"reverse(Steps[].Status.State)": [FAILED, COMPLETED, COMPLETED]}}
---
name: facts-decide-what-the-world-does-not
region: us-east-2
world:
  subnets: {subnet-0000000000000000b: us-east-2b}
  exists: {key_pairs: [mine]}
steps:
  - fact: {about: subnet, name: subnet-0000000000000000c, subnet: us-east-2c}
  - fact: {about: subnet, name: subnet-0000000000000000b, subnet: us-east-2c}
  - fact: {about: key-pair, name: mine, missing: true}
  - fact: {about: instance-profile, name: typo, missing: true}
  - fact: {about: security-group, name: sg-00000000000000001, open_ports: [[22, 23]]}
  - launch: {Instances: {Ec2SubnetId: subnet-0000000000000000c}}
  - {wait: WAITING, expect: {Cluster.Ec2InstanceAttributes.Ec2AvailabilityZone: us-east-2c}}
  - launch: {Instances: {Ec2SubnetId: subnet-0000000000000000b, Ec2KeyName: mine}}
  - {wait: WAITING, expect: {Cluster.Ec2InstanceAttributes.Ec2AvailabilityZone: us-east-2b}}
  - {launch: {JobFlowRole: "arn:aws:iam::123456789012:instance-profile/typo"}, error: {rule: instance-profile-unknown}}
  - launch: {Instances: {AdditionalMasterSecurityGroups: [sg-00000000000000001]}}
  - wait: TERMINATED_WITH_ERRORS
---
name: world-has-clusters-that-exist-already
about: They have lived through their past, and `left-running` leaves them out.
region: eu-west-1
world:
  clusters:
    - {launch: {Name: new}, age: 1m}
    - {launch: {Name: shared, ReleaseLabel: emr-6.15.0}, age: 9h}
    - {launch: {Name: idled out, AutoTerminationPolicy: {IdleTimeout: 3600}}, age: 3h}
    - {launch: {Name: elsewhere}, region: us-west-2}
steps:
  - call: ListClusters
    save: {shared: "Clusters[2].Id"}
    expect:
      "Clusters[].[Name, Status.State]": [[new, STARTING], [idled out, TERMINATED], [shared, WAITING]]
      "Clusters[2].Status.Timeline.CreationDateTime": 1767193200
  - {call: ListClusters, region: us-west-2, expect: {"Clusters[].Name": [elsewhere]}}
  - {call: ListClusters, account: "111122223333", expect: {length(Clusters): 3}}
  - {call: AddJobFlowSteps, with: {JobFlowId: "${shared}", Steps: [{Name: job, HadoopJarStep: {Jar: job.jar}}]}}
  - checks: []
