# yaml-language-server: $schema=../../schemas/scenario.json
name: reads-give-back-what-was-given
about: Members that recorded responses have only if the request had them.
steps:
  - launch: {CustomAmiId: ami-00000000000000001}
  - wait: WAITING
    expect: {Cluster.CustomAmiId: ami-00000000000000001, Cluster.RepoUpgradeOnBoot: SECURITY, Cluster.OSReleaseLabel: null}
  - call: StartNotebookExecution
    with:
      EditorId: e-1
      RelativePath: report.ipynb
      ServiceRole: EMR_Notebooks_DefaultRole
      ExecutionEngine: {Id: "${cluster}", MasterInstanceSecurityGroupId: sg-00000000000000001}
      NotebookInstanceSecurityGroupId: sg-00000000000000002
    save: {execution: NotebookExecutionId}
  - call: DescribeNotebookExecution
    with: {NotebookExecutionId: "${execution}"}
    expect:
      NotebookExecution.EditorId: e-1
      NotebookExecution.ExecutionEngine.MasterInstanceSecurityGroupId: sg-00000000000000001
      NotebookExecution.NotebookInstanceSecurityGroupId: sg-00000000000000002
  - {call: ListNotebookExecutions, expect: {"NotebookExecutions[].EditorId": [e-1]}}
