# yaml-language-server: $schema=../../schemas/scenario.json
# The reconciler cancels no step unless it is told to.
name: reconciler-waits-for-steps-before-it-replaces
steps:
  - apply: &spec
      name: etl
      release_label: emr-7.2.0
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: {instance_type: m5.xlarge}
      configurations: [{classification: spark-defaults, properties: {spark.executor.memory: 4g, spark.driver.cores: 1}}]
    save: {old: cluster_id}
  - call: AddJobFlowSteps
    with: {JobFlowId: "${old}", Steps: [{Name: six hours, HadoopJarStep: {Jar: job.jar, Args: [sleep, "21600"]}}]}
  - advance: 5m
  - plan: &edited
      <<: *spec
      configurations: [{classification: spark-defaults, properties: {spark.executor.memory: 8g, spark.driver.cores: 1}}]
    expect:
      text:
        matches: >-
          (?m)replaced\n +~ configurations\[spark-defaults\]\.properties\.spark\.executor\.memory = "4g" -> "8g".*\n
          +! step "six hours" \(s-\w+\) is RUNNING, and will be waited for
  - note: A run that times out has harmed nothing, and says what it is waiting for and how to go ahead.
    apply: *edited
    error: {message_has: 'waiting for step "six hours"'}
  - calls: {writes: []}
  - destroy: *spec
    error: {message_has: pass --cancel-steps}
  - calls: {writes: []}
  - {apply: *edited, timeout: 4h}
  - call: ListSteps
    with: {ClusterId: "${old}"}
    expect: {"Steps[].Status.State": [COMPLETED]}
---
name: reconciler-cancels-steps-if-the-spec-says-so
steps:
  - apply: &spec
      name: etl
      release_label: emr-7.2.0
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: {instance_type: m5.xlarge}
      steps: [{name: stream, args: [sleep, 360000]}]
      lifecycle: {wait_for_steps: false}
    save: {old: cluster_id}
  - plan: &edited {<<: *spec, key_name: new}
    expect: {text: {matches: 'step "stream" \(s-\w+\) is \w+, and will be cancelled'}}
  - apply: *edited
  - call: ListSteps
    with: {ClusterId: "${old}"}
    expect: {"Steps[].Status.State": [CANCELLED]}
  - destroy: *edited
  - calls: {writes: [TerminateJobFlows]}
---
name: reconciler-plan-lists-the-steps-that-run-again
steps:
  - apply: &spec
      name: etl
      release_label: emr-7.2.0
      service_role: EMR_DefaultRole
      instance_profile: EMR_EC2_DefaultRole
      master: {instance_type: m5.xlarge}
      steps: [{name: one-off backfill}, {name: warm up}]
  - advance: 10m
  - plan: {<<: *spec, release_label: emr-7.5.0}
    expect:
      steps_to_run: [one-off backfill, warm up]
      text: {matches: 'step "one-off backfill" will run on the new cluster'}
  - plan: {<<: *spec, tags: {a: b}}
    expect: {steps_to_run: null}
