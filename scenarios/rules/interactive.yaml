name: sessions-disabled
steps:
  - launch: {}
  - call: ListSessions
    with: {ClusterId: "${cluster}"}
    error: {rule: sessions-disabled}
---
name: session-cluster-not-up
steps:
  - launch: {}
  - call: StartSession
    with: {ClusterId: "${cluster}"}
    error: {rule: session-cluster-not-up}
---
name: session-id-malformed
steps:
  - call: GetSession
    with: {ClusterId: j-0000000000000, SessionId: not-a-session}
    error: {rule: session-id-malformed}
---
name: session-unknown
steps:
  - launch: {ReleaseLabel: emr-spark-8.0.0, Applications: [{Name: Spark}], SessionEnabled: true}
  - call: GetSession
    with: {ClusterId: "${cluster}", SessionId: is-0000000000000}
    error: {rule: session-unknown}
---
name: session-not-ready
steps:
  - launch: {ReleaseLabel: emr-spark-8.0.0, Applications: [{Name: Spark}], SessionEnabled: true}
  - wait: WAITING
  - call: StartSession
    with: {ClusterId: "${cluster}"}
    save: {session: Id}
  - call: GetSessionEndpoint
    with: {ClusterId: "${cluster}", SessionId: "${session}"}
    error: {rule: session-not-ready}
---
name: credentials-need-runtime-roles
steps:
  - launch: {}
  - call: GetClusterSessionCredentials
    with: {ClusterId: "${cluster}"}
    error: {rule: credentials-need-runtime-roles}
---
name: credentials-need-encryption
steps:
  - call: CreateSecurityConfiguration
    with:
      Name: no-tls
      SecurityConfiguration: >-
        {"AuthorizationConfiguration": {"IAMConfiguration": {"EnableApplicationScopedIAMRole": true}}}
  - launch: {SecurityConfiguration: no-tls}
  - call: GetClusterSessionCredentials
    with: {ClusterId: "${cluster}"}
    error: {rule: credentials-need-encryption}
---
name: cluster-not-active
steps:
  - launch: {}
  - call: TerminateJobFlows
    with: {JobFlowIds: ["${cluster}"]}
  - call: GetClusterSessionCredentials
    with: {ClusterId: "${cluster}"}
    error: {rule: cluster-not-active}
---
name: notebook-unknown
steps:
  - call: StopNotebookExecution
    with: {NotebookExecutionId: ex-ZZZZZZZZZZZZZZZZZZZZZZZZZ}
    error: {rule: notebook-unknown}
---
name: notebook-source-missing
steps:
  - launch: {}
  - call: StartNotebookExecution
    with: {ExecutionEngine: {Id: "${cluster}"}, ServiceRole: EMR_Notebooks_DefaultRole}
    error: {rule: notebook-source-missing}
---
name: notebook-ended
steps:
  - launch: {Applications: [{Name: JupyterEnterpriseGateway}]}
  - call: StartNotebookExecution
    with: {ExecutionEngine: {Id: "${cluster}"}, ServiceRole: notebooks, NotebookS3Location: {Key: in/report.ipynb}}
    save: {execution: NotebookExecutionId}
  - poll: DescribeNotebookExecution
    with: {NotebookExecutionId: "${execution}"}
    until: {NotebookExecution.Status: FINISHED}
  - call: StopNotebookExecution
    with: {NotebookExecutionId: "${execution}"}
    error: {rule: notebook-ended}
---
name: notebook-without-gateway
steps:
  - launch: {}
  - call: StartNotebookExecution
    with:
      ExecutionEngine: {Id: "${cluster}"}
      ServiceRole: notebooks
      NotebookS3Location: {Bucket: notebooks, Key: report.ipynb}
    save: {execution: NotebookExecutionId}
  - poll: DescribeNotebookExecution
    with: {NotebookExecutionId: "${execution}"}
    until: {NotebookExecution.Status: FAILED}
---
name: ui-cluster-ended
steps:
  - launch: {}
  - call: TerminateJobFlows
    with: {JobFlowIds: ["${cluster}"]}
  - call: GetOnClusterAppUIPresignedURL
    with: {ClusterId: "${cluster}"}
    error: {rule: ui-cluster-ended}
---
name: ui-target-malformed
steps:
  - call: CreatePersistentAppUI
    with: {TargetResourceArn: "arn:aws:elasticmapreduce:not-a-real-cluster-arn"}
    error: {rule: ui-target-malformed}
---
name: ui-target-not-a-cluster
steps:
  - launch: {Applications: [{Name: JupyterEnterpriseGateway}]}
  - call: StartNotebookExecution
    with:
      ExecutionEngine: {Id: "${cluster}"}
      ServiceRole: EMR_Notebooks_DefaultRole
      NotebookS3Location: {Key: in/report.ipynb}
    save: {execution: NotebookExecutionId}
  - poll: DescribeNotebookExecution
    with: {NotebookExecutionId: "${execution}"}
    until: {NotebookExecution.Status: FINISHED}
    save: {execution_arn: NotebookExecution.Arn}
  - call: CreatePersistentAppUI
    with: {TargetResourceArn: "${execution_arn}"}
    error: {rule: ui-target-not-a-cluster}
---
name: ui-unknown
steps:
  - call: DescribePersistentAppUI
    with: {PersistentAppUIId: p-ZZZZZZZZZZZZZ}
    error: {rule: ui-unknown}
---
name: ui-type-missing
steps:
  - call: GetPersistentAppUIPresignedURL
    with: {PersistentAppUIId: p-0000000000000}
    error: {rule: ui-type-missing}
---
name: ui-id-malformed
steps:
  - call: GetPersistentAppUIPresignedURL
    with: {PersistentAppUIId: p-0A1B2C3D4E5F6-does-not-exist, PersistentAppUIType: SHS}
    error: {rule: ui-id-malformed}
