name: described-release-unknown
steps:
  - call: DescribeReleaseLabel
    with: {ReleaseLabel: emr-7.99.0}
    error: {rule: described-release-unknown}
---
name: listed-release-unknown
steps:
  - call: ListSupportedInstanceTypes
    with: {ReleaseLabel: emr-99.99.0}
    error: {rule: listed-release-unknown}
---
name: security-configuration-unknown
steps:
  - call: DescribeSecurityConfiguration
    with: {Name: absent}
    error: {rule: security-configuration-unknown}
---
name: security-configuration-exists
steps:
  - call: CreateSecurityConfiguration
    with:
      Name: taken
      SecurityConfiguration: >-
        {"EncryptionConfiguration": {"EnableInTransitEncryption": false, "EnableAtRestEncryption": false}}
  - call: CreateSecurityConfiguration
    with:
      Name: taken
      SecurityConfiguration: >-
        {"InstanceMetadataServiceConfiguration": {"MinimumInstanceMetadataServiceVersion": 2,
        "HttpPutResponseHopLimit": 1}}
    error: {rule: security-configuration-exists}
---
name: security-configuration-malformed
steps:
  - call: CreateSecurityConfiguration
    with: {Name: garbled, SecurityConfiguration: plain words}
    error: {rule: security-configuration-malformed}
---
name: security-configuration-mode
steps:
  - call: CreateSecurityConfiguration
    with:
      Name: mode
      SecurityConfiguration: >-
        {"EncryptionConfiguration": {"EnableInTransitEncryption": false, "EnableAtRestEncryption": true,
        "AtRestEncryptionConfiguration": {"S3EncryptionConfiguration": {"EncryptionMode": "SSE-XYZ"}}}}
    error: {rule: security-configuration-mode}
---
name: security-configuration-key
steps:
  - call: CreateSecurityConfiguration
    with:
      Name: keyless
      SecurityConfiguration: >-
        {"EncryptionConfiguration": {"EnableInTransitEncryption": false, "EnableAtRestEncryption": true,
        "AtRestEncryptionConfiguration": {"S3EncryptionConfiguration": {"EncryptionMode": "SSE-KMS"}}}}
    error: {rule: security-configuration-key}
---
name: security-configuration-in-use
steps:
  - call: CreateSecurityConfiguration
    with:
      Name: plain
      SecurityConfiguration: '{"InstanceMetadataServiceConfiguration": {"MinimumInstanceMetadataServiceVersion": 2}}'
  - launch: {SecurityConfiguration: plain}
  - call: DeleteSecurityConfiguration
    with: {Name: plain}
    error: {rule: security-configuration-in-use}
---
name: port-range-backwards
steps:
  - call: PutBlockPublicAccessConfiguration
    with:
      BlockPublicAccessConfiguration:
        BlockPublicSecurityGroupRules: true
        PermittedPublicSecurityGroupRuleRanges: [{MinRange: 200, MaxRange: 100}]
    error: {rule: port-range-backwards}
---
name: system-tables-invalid
steps:
  - call: PutSystemTablesConfiguration
    with:
      Platforms: [{Platform: EMR_EC2, SystemTables: {Mode: ALL}}, {Platform: EMR_EC2, SystemTables: {Mode: ALL}}]
    error: {rule: system-tables-invalid}
---
name: studio-unknown
steps:
  - call: DeleteStudio
    with: {StudioId: es-1234567890ABCDEFGHIJKLMNO}
    error: {rule: studio-unknown}
---
name: studio-user-role-missing
steps:
  - call: CreateStudio
    with:
      Name: studio
      AuthMode: SSO
      VpcId: vpc-0a1b2c3d4e5f60718
      SubnetIds: [subnet-0a1b2c3d4e5f60718]
      ServiceRole: "arn:aws:iam::${account}:role/studio-service"
      WorkspaceSecurityGroupId: sg-0a1b2c3d4e5f60718
      EngineSecurityGroupId: sg-0a1b2c3d4e5f60719
      DefaultS3Location: "s3://bucket/studio/"
    error: {rule: studio-user-role-missing}
---
name: editor-role-unknown
world: {exists: {roles: [EMR_DefaultRole]}}
steps:
  - launch: {}
  - call: StartNotebookExecution
    with:
      ExecutionEngine: {Id: "${cluster}"}
      ServiceRole: missing-role
      NotebookS3Location: {Bucket: notebooks, Key: report.ipynb}
    error: {rule: editor-role-unknown}
---
name: studio-subnet-count
steps:
  - call: CreateStudio
    with:
      Name: lab
      AuthMode: IAM
      DefaultS3Location: "s3://lab/"
      VpcId: vpc-00000000000000001
      SubnetIds: []
      WorkspaceSecurityGroupId: sg-00000000000000001
      EngineSecurityGroupId: sg-00000000000000002
      ServiceRole: "arn:aws:iam::${account}:role/studio"
    error: {rule: studio-subnet-count}
---
name: studio-network-unknown
world: {exists: {security_groups: [sg-0a1b2c3d4e5f60711]}}
steps:
  - call: CreateStudio
    with:
      Name: lab
      AuthMode: IAM
      VpcId: vpc-0a1b2c3d4e5f60718
      SubnetIds: [subnet-0a1b2c3d4e5f60701]
      ServiceRole: "arn:aws:iam::${account}:role/studio"
      WorkspaceSecurityGroupId: sg-0ffffffffffffff01
      EngineSecurityGroupId: sg-0a1b2c3d4e5f60711
      DefaultS3Location: "s3://example-studio/"
    error: {rule: studio-network-unknown}
---
name: studio-subnet-dropped
steps:
  - call: CreateStudio
    with:
      Name: studio
      AuthMode: IAM
      VpcId: vpc-0123456789abcdef0
      SubnetIds: [subnet-0123456789abcdef1]
      ServiceRole: "arn:aws:iam::${account}:role/studio"
      WorkspaceSecurityGroupId: sg-0123456789abcdef0
      EngineSecurityGroupId: sg-0123456789abcdef1
      DefaultS3Location: "s3://example-bucket/studio"
    save: {studio: StudioId}
  - call: UpdateStudio
    with: {StudioId: "${studio}", SubnetIds: [subnet-0123456789abcdef0]}
    error: {rule: studio-subnet-dropped}
---
name: mapping-needs-sso
steps:
  - call: CreateStudio
    with:
      Name: lab
      AuthMode: IAM
      DefaultS3Location: "s3://lab/"
      VpcId: vpc-00000000000000001
      SubnetIds: [subnet-0000000000000000a]
      WorkspaceSecurityGroupId: sg-00000000000000001
      EngineSecurityGroupId: sg-00000000000000002
      ServiceRole: "arn:aws:iam::${account}:role/studio"
    save: {studio: StudioId}
  - call: CreateStudioSessionMapping
    with:
      StudioId: "${studio}"
      IdentityName: analyst
      IdentityType: USER
      SessionPolicyArn: "arn:aws:iam::${account}:policy/lab"
    error: {rule: mapping-needs-sso}
---
name: mapping-identity-ambiguous
steps:
  - call: CreateStudio
    with:
      Name: studio
      AuthMode: SSO
      UserRole: "arn:aws:iam::${account}:role/studio-user"
      VpcId: vpc-0a1b2c3d4e5f60718
      SubnetIds: [subnet-0a1b2c3d4e5f60718]
      ServiceRole: "arn:aws:iam::${account}:role/studio-service"
      WorkspaceSecurityGroupId: sg-0a1b2c3d4e5f60718
      EngineSecurityGroupId: sg-0a1b2c3d4e5f60719
      DefaultS3Location: "s3://studio/work"
    save: {studio: StudioId}
  - call: CreateStudioSessionMapping
    with: {StudioId: "${studio}", IdentityType: USER, SessionPolicyArn: "arn:aws:iam::aws:policy/ReadOnlyAccess"}
    error: {rule: mapping-identity-ambiguous}
---
name: mapping-identity-invalid
steps:
  - call: CreateStudio
    with:
      Name: studio
      AuthMode: SSO
      UserRole: "arn:aws:iam::${account}:role/studio-user"
      VpcId: vpc-0a1b2c3d4e5f60718
      SubnetIds: [subnet-0a1b2c3d4e5f60718]
      ServiceRole: "arn:aws:iam::${account}:role/studio-service"
      WorkspaceSecurityGroupId: sg-0a1b2c3d4e5f60718
      EngineSecurityGroupId: sg-0a1b2c3d4e5f60719
      DefaultS3Location: "s3://studio/work"
    save: {studio: StudioId}
  - call: CreateStudioSessionMapping
    with:
      StudioId: "${studio}"
      IdentityType: GROUP
      IdentityId: "1b2c3d4e-5f60-4182-93a4-b5c6d7e8f90a"
      SessionPolicyArn: "arn:aws:iam::aws:policy/job-function/ViewOnlyAccess"
  - call: GetStudioSessionMapping
    with: {StudioId: "${studio}", IdentityType: USER, IdentityId: "1b2c3d4e-5f60-4182-93a4-b5c6d7e8f90a"}
    error: {rule: mapping-identity-invalid}
---
name: mapping-policy-malformed
steps:
  - call: CreateStudio
    with:
      Name: studio
      AuthMode: SSO
      UserRole: "arn:aws:iam::${account}:role/studio-user"
      VpcId: vpc-0a1b2c3d4e5f60718
      SubnetIds: [subnet-0a1b2c3d4e5f60718]
      ServiceRole: "arn:aws:iam::${account}:role/studio-service"
      WorkspaceSecurityGroupId: sg-0a1b2c3d4e5f60718
      EngineSecurityGroupId: sg-0a1b2c3d4e5f60719
      DefaultS3Location: "s3://studio/work"
    save: {studio: StudioId}
  - call: CreateStudioSessionMapping
    with:
      StudioId: "${studio}"
      IdentityType: USER
      IdentityId: "0a1b2c3d-4e5f-4071-8293-a4b5c6d7e8f9"
      SessionPolicyArn: not-an-arn
    error: {rule: mapping-policy-malformed}
---
name: mapping-exists
steps:
  - call: CreateStudio
    with:
      Name: studio
      AuthMode: SSO
      UserRole: "arn:aws:iam::${account}:role/studio-user"
      VpcId: vpc-0a1b2c3d4e5f60718
      SubnetIds: [subnet-0a1b2c3d4e5f60718]
      ServiceRole: "arn:aws:iam::${account}:role/studio-service"
      WorkspaceSecurityGroupId: sg-0a1b2c3d4e5f60718
      EngineSecurityGroupId: sg-0a1b2c3d4e5f60719
      DefaultS3Location: "s3://studio/work"
    save: {studio: StudioId}
  - call: CreateStudioSessionMapping
    with:
      StudioId: "${studio}"
      IdentityType: GROUP
      IdentityId: "1b2c3d4e-5f60-4182-93a4-b5c6d7e8f90a"
      SessionPolicyArn: "arn:aws:iam::aws:policy/ReadOnlyAccess"
  - call: CreateStudioSessionMapping
    with:
      StudioId: "${studio}"
      IdentityType: GROUP
      IdentityId: "1b2c3d4e-5f60-4182-93a4-b5c6d7e8f90a"
      SessionPolicyArn: "arn:aws:iam::aws:policy/AWSSupportAccess"
    error: {rule: mapping-exists}
---
name: mapping-unknown
steps:
  - call: CreateStudio
    with:
      Name: studio
      AuthMode: SSO
      UserRole: "arn:aws:iam::${account}:role/studio-user"
      VpcId: vpc-0a1b2c3d4e5f60718
      SubnetIds: [subnet-0a1b2c3d4e5f60718]
      ServiceRole: "arn:aws:iam::${account}:role/studio-service"
      WorkspaceSecurityGroupId: sg-0a1b2c3d4e5f60718
      EngineSecurityGroupId: sg-0a1b2c3d4e5f60719
      DefaultS3Location: "s3://studio/work"
    save: {studio: StudioId}
  - call: GetStudioSessionMapping
    with: {StudioId: "${studio}", IdentityType: USER, IdentityName: user}
    error: {rule: mapping-unknown}
---
name: studio-user-role-unwanted
steps:
  - call: CreateStudio
    with:
      Name: studio
      AuthMode: IAM
      UserRole: "arn:aws:iam::${account}:role/studio-user"
      VpcId: vpc-0a1b2c3d4e5f60718
      SubnetIds: [subnet-0a1b2c3d4e5f60718]
      ServiceRole: "arn:aws:iam::${account}:role/studio-service"
      WorkspaceSecurityGroupId: sg-0a1b2c3d4e5f60718
      EngineSecurityGroupId: sg-0a1b2c3d4e5f60719
      DefaultS3Location: "s3://studio/work"
    error: {rule: studio-user-role-unwanted}
