name: step-program-missing
steps:
  - launch:
      Applications: [{Name: Hadoop}]
      Steps: [{Name: job, ActionOnFailure: CONTINUE, HadoopJarStep: {Jar: command-runner.jar, Args: [spark-submit, job.py]}}]
  - poll: ListSteps
    with: {ClusterId: "${cluster}"}
    until: {"Steps[0].Status.State": FAILED}
---
name: step-file-missing
world: {exists: {s3_objects: []}}
steps:
  - launch:
      Steps:
        - {Name: job, ActionOnFailure: CONTINUE, HadoopJarStep: {Jar: command-runner.jar, Args: [spark-submit, "s3://code/job.py"]}}
  - poll: ListSteps
    with: {ClusterId: "${cluster}"}
    until: {"Steps[0].Status.State": FAILED}
---
name: spark-option-unknown
steps:
  - launch:
      Steps:
        - {Name: job, ActionOnFailure: CONTINUE, HadoopJarStep: {Jar: command-runner.jar, Args: [spark-submit, --deploy_mode, cluster, job.py]}}
  - poll: ListSteps
    with: {ClusterId: "${cluster}"}
    until: {"Steps[0].Status.State": FAILED}
---
name: spark-value-missing
steps:
  - launch:
      Steps:
        - {Name: job, ActionOnFailure: CONTINUE, HadoopJarStep: {Jar: command-runner.jar, Args: [spark-submit, --class]}}
  - poll: ListSteps
    with: {ClusterId: "${cluster}"}
    until: {"Steps[0].Status.State": FAILED}
---
name: spark-application-missing
steps:
  - launch:
      Steps:
        - {Name: job, ActionOnFailure: CONTINUE, HadoopJarStep: {Jar: command-runner.jar, Args: [spark-submit, --class, Job]}}
  - poll: ListSteps
    with: {ClusterId: "${cluster}"}
    until: {"Steps[0].Status.State": FAILED}
---
name: spark-conf-malformed
steps:
  - launch:
      Steps:
        - {Name: job, ActionOnFailure: CONTINUE, HadoopJarStep: {Jar: command-runner.jar, Args: [spark-submit, --conf, spark.speculation, job.py]}}
  - poll: ListSteps
    with: {ClusterId: "${cluster}"}
    until: {"Steps[0].Status.State": FAILED}
---
name: spark-deploy-mode-unknown
steps:
  - launch:
      Steps:
        - {Name: job, ActionOnFailure: CONTINUE, HadoopJarStep: {Jar: command-runner.jar, Args: [spark-submit, --deploy-mode, yarn, job.py]}}
  - poll: ListSteps
    with: {ClusterId: "${cluster}"}
    until: {"Steps[0].Status.State": FAILED}
---
name: streaming-task-failed
steps:
  - launch:
      Steps:
        - {Name: job, ActionOnFailure: CONTINUE, HadoopJarStep: {Jar: command-runner.jar, Args: [hadoop-streaming, -mapper, "false"]}}
  - poll: ListSteps
    with: {ClusterId: "${cluster}"}
    until: {"Steps[0].Status.State": FAILED}
