# yaml-language-server: $schema=../../schemas/scenario.json
name: world-places-subnets-and-zones
about: A subnet decides the zone. A zone's name stands for a physical zone, which may lack a type.
world:
  subnets: {subnet-0000000000000000b: us-east-1b, subnet-0000000000000000c: us-east-1c}
  zones: {us-east-1b: {lacks: [r5.xlarge]}, us-east-1c: {id: use1-az3}}
steps:
  - launch: {Instances: {Ec2SubnetId: subnet-0000000000000000b}}
  - wait: WAITING
    expect: {Cluster.Ec2InstanceAttributes.Ec2AvailabilityZone: us-east-1b}
  - launch: {Instances: {Ec2SubnetId: subnet-0000000000000000b, MasterInstanceType: r5.xlarge, InstanceCount: 1}}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Message: {matches: r5.xlarge is not supported in the requested availability zone}}
  - launch: {Instances: {Ec2SubnetId: subnet-0000000000000000c}}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Message: {matches: m5.xlarge is not supported in the requested availability zone}}
---
name: world-has-private-and-public-subnets
about: A private subnet gives no public address, and decides whether a service access group is needed.
world:
  subnets:
    subnet-0000000000000000a: {private: true}
    subnet-0000000000000000b: {private: false}
    subnet-0000000000000000c: {no_route: true}
steps:
  - launch: {Instances: {Ec2SubnetId: subnet-0000000000000000a}}
  - wait: WAITING
    expect: {Cluster.MasterPublicDnsName: {matches: ^ip-}}
  - launch:
      Instances:
        Ec2SubnetId: subnet-0000000000000000a
        EmrManagedMasterSecurityGroup: sg-00000000000000001
        EmrManagedSlaveSecurityGroup: sg-00000000000000002
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Message: {matches: "(?i)ServiceAccessSecurityGroup"}}
  - launch:
      Instances:
        Ec2SubnetId: subnet-0000000000000000b
        EmrManagedMasterSecurityGroup: sg-00000000000000001
        EmrManagedSlaveSecurityGroup: sg-00000000000000002
        ServiceAccessSecurityGroup: sg-00000000000000003
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Message: {matches: "(?i)public subnet"}}
  - launch: {Instances: {Ec2SubnetId: subnet-0000000000000000c}}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Message: {matches: "(?i)no route"}}
---
name: world-lists-what-exists
about: A missing profile is refused at once. A missing role, subnet, key, group or script ends the cluster later.
world:
  exists:
    roles: [EMR_DefaultRole]
    instance_profiles: [EMR_EC2_DefaultRole]
    key_pairs: [ops]
    security_groups: [sg-00000000000000001]
    subnets: [subnet-0000000000000000a]
    s3_objects: [s3://scripts/]
steps:
  - launch:
      BootstrapActions: [{Name: setup, ScriptBootstrapAction: {Path: s3://scripts/setup.sh}}]
      Instances: {Ec2KeyName: ops, Ec2SubnetId: subnet-0000000000000000a, AdditionalMasterSecurityGroups: [sg-00000000000000001]}
  - wait: WAITING
  - launch: {JobFlowRole: other}
    error: {code: ValidationException, message_has: other}
  - launch: {ServiceRole: other}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Message: {matches: role/other}}
  - launch: {Instances: {Ec2SubnetId: subnet-0000000000000000f}}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Message: {matches: subnet-0000000000000000f}}
  - launch: {Instances: {Ec2KeyName: lost}}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Message: {matches: "(?i)key"}}
  - launch: {Instances: {AdditionalSlaveSecurityGroups: [sg-00000000000000009]}}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Message: {matches: sg-00000000000000009}}
  - launch: {BootstrapActions: [{Name: setup, ScriptBootstrapAction: {Path: s3://elsewhere/setup.sh}}]}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Code: BOOTSTRAP_FAILURE}
  - call: StartNotebookExecution
    with: {ExecutionEngine: {Id: "${cluster}"}, EditorId: e-1, RelativePath: a.ipynb, ServiceRole: other}
    error: {}
  - call: CreateStudio
    with:
      {Name: lab, AuthMode: IAM, DefaultS3Location: s3://lab/, VpcId: vpc-00000000000000001, SubnetIds: [subnet-0000000000000000a],
       WorkspaceSecurityGroupId: sg-00000000000000001, EngineSecurityGroupId: sg-00000000000000002,
       ServiceRole: "arn:aws:iam::${account}:role/other"}
    error: {rule: editor-role-unknown}
---
name: world-has-a-late-and-an-untrusted-profile
about: A new instance profile is refused until IAM has spread it. One that does not trust EC2 fails its cluster.
world: {late_profiles: {fresh: 10s}, unauthorized_profiles: [newest], untrusted_profiles: [lambda]}
steps:
  - {launch: {JobFlowRole: fresh}, error: {code: ValidationException, message_has: fresh}}
  - advance: 10s
  - launch: {JobFlowRole: fresh}
  - {launch: {JobFlowRole: newest}, error: {rule: instance-profile-untrusted}}
  - launch: {JobFlowRole: lambda}
  - wait: TERMINATED_WITH_ERRORS
---
name: world-has-an-open-security-group
about: Block public access ends a cluster whose security group is open on a port that is not permitted.
world: {open_security_groups: {sg-00000000000000001: [22], sg-00000000000000002: [8080]}}
steps:
  - launch: {Instances: {AdditionalMasterSecurityGroups: [sg-00000000000000001]}}
  - wait: WAITING
  - launch: {Instances: {AdditionalMasterSecurityGroups: [sg-00000000000000002]}}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Message: {matches: sg-00000000000000002}}
---
name: world-has-quotas
about: The cluster quota refuses a launch at once, and the vCPU quota fails it later.
world: {quotas: {clusters: 2, vcpus: 12}}
steps:
  - launch: {}
  - wait: WAITING
  - launch: {}
  - {launch: {}, error: {rule: cluster-quota}}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Message: {matches: "(?i)quota|limit"}}
  - launch: {Instances: {MasterInstanceType: m5.xlarge, InstanceCount: 1}}
  - wait: WAITING
---
name: world-runs-out-of-capacity
about: EC2 has none of a type, everywhere or in one zone.
world: {no_capacity: [r5.xlarge], zones: {us-east-1a: {no_capacity: [m5.xlarge]}}}
steps:
  - launch: {Instances: {MasterInstanceType: r5.xlarge, InstanceCount: 1}}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Message: {matches: r5.xlarge}}
  - launch: {Instances: {Placement: {AvailabilityZone: us-east-1a}}}
  - wait: TERMINATED_WITH_ERRORS
  - launch: {Instances: {Placement: {AvailabilityZone: us-east-1b}}}
  - wait: WAITING
---
name: world-sets-spot-prices
about: A bid below the price is not filled, and a region without spot refuses it.
world: {spot_prices: {m5.xlarge: 0.50}, regions_without_spot: [eu-west-1]}
steps:
  - launch: {}
  - wait: WAITING
  - call: AddInstanceGroups
    with:
      JobFlowId: ${cluster}
      InstanceGroups: [&spot {InstanceRole: TASK, InstanceType: m5.xlarge, InstanceCount: 1, Market: SPOT, BidPrice: "0.30"}]
  - advance: 20m
  - call: ListInstanceGroups
    with: {ClusterId: "${cluster}"}
    expect: {"InstanceGroups[?Market=='SPOT'].RunningInstanceCount": [0]}
  - event: {event: spot-price, name: m5.xlarge, value: 0.20}
  - poll: ListInstanceGroups
    with: {ClusterId: "${cluster}"}
    until: {"InstanceGroups[?Market=='SPOT'].RunningInstanceCount": [1]}
  - launch: {Instances: {InstanceGroups: [{<<: *spot, InstanceRole: MASTER}]}}
    region: eu-west-1
    error: {code: ValidationException}
---
name: world-has-rate-limits
about: AddInstanceGroups and SetVisibleToAllUsers have a burst of five, and then one call every five seconds.
world: {rate_limits: true}
steps:
  - launch: {}
  - &visible {call: SetVisibleToAllUsers, with: {JobFlowIds: ["${cluster}"], VisibleToAllUsers: true}}
  - *visible
  - *visible
  - *visible
  - *visible
  - {<<: *visible, error: {code: ThrottlingException}}
  - advance: 5s
  - *visible
---
name: world-sets-timings
about: Each duration is the world's to set.
world:
  timings: {launch: 30s, step: 10s, resize: 60s, terminate: 5s}
steps:
  - launch: {Steps: [{Name: quick, HadoopJarStep: {Jar: job.jar}}]}
  - advance: 29s
  - &look {call: DescribeCluster, with: {ClusterId: "${cluster}"}, expect: {Cluster.Status.State: STARTING}}
  - advance: 1s
  - {<<: *look, expect: {Cluster.Status.State: RUNNING}}
  - advance: 25s
  - {<<: *look, expect: {Cluster.Status.State: WAITING}}
  - {call: ModifyInstanceGroups, with: {InstanceGroups: [{InstanceGroupId: "${core}", InstanceCount: 2}]}}
  - advance: 70s
  - call: ListInstances
    with: {ClusterId: "${cluster}", InstanceStates: [RUNNING]}
    expect: {length(Instances): 3}
  - {call: TerminateJobFlows, with: {JobFlowIds: ["${cluster}"]}}
  - advance: 5s
  - {<<: *look, expect: {Cluster.Status.State: TERMINATED}}
---
name: world-scripts-steps-and-bootstrap-actions
about: An outcome is matched by name or by arguments.
world:
  steps:
    - {name: load, duration: 2h}
    - {args: --bad-input, failure_details: {reason: Invalid input., message: No such table}}
  bootstrap_actions:
    - {name: broken, exit_code: 3}
    - {name: flaky, exit_code: 1, added_nodes_only: true}
steps:
  - launch: {BootstrapActions: [{Name: broken, ScriptBootstrapAction: {Path: s3://scripts/a.sh}}]}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Code: BOOTSTRAP_FAILURE}
  - launch:
      BootstrapActions: [{Name: flaky, ScriptBootstrapAction: {Path: s3://scripts/a.sh}}]
      Steps:
        - {Name: load orders, ActionOnFailure: CONTINUE, HadoopJarStep: {Jar: job.jar}}
        - {Name: report, ActionOnFailure: CONTINUE, HadoopJarStep: {Jar: job.jar, Args: [--bad-input]}}
  - advance: 2h
  - &steps {call: ListSteps, with: {ClusterId: "${cluster}"}, expect: {"Steps[].Status.State": [PENDING, RUNNING]}}
  - wait: WAITING
  - <<: *steps
    expect: {"Steps[].Status.State": [FAILED, COMPLETED], "Steps[0].Status.FailureDetails.Message": No such table}
  - {call: ModifyInstanceGroups, with: {InstanceGroups: [{InstanceGroupId: "${core}", InstanceCount: 2}]}}
  - poll: ListInstanceGroups
    with: {ClusterId: "${cluster}"}
    until: {"InstanceGroups[?InstanceGroupType=='CORE'] | contains(['ARRESTED', 'SUSPENDED'], [0].Status.State)": true}
---
name: world-has-security-configurations
about: A job may name one that it did not make. The world does not say what it holds, so it allows whatever is asked.
world:
  exists: {security_configurations: [company]}
  clusters: [{launch: {SecurityConfiguration: company}}]
steps:
  - {launch: {SecurityConfiguration: compnay}, error: {rule: launch-security-configuration-unknown}}
  - launch: {SecurityConfiguration: company}
  - wait: WAITING
  - {call: GetClusterSessionCredentials, with: {ClusterId: "${cluster}"}}
  - {call: ListSecurityConfigurations, region: eu-west-1, expect: {"SecurityConfigurations[].Name": [company]}}
  - {call: CreateSecurityConfiguration, with: {Name: own, SecurityConfiguration: "{}"}}
  - world: {exists: {security_configurations: [newer]}}
  - {call: ListSecurityConfigurations, expect: {"SecurityConfigurations[].Name": [newer, own]}}
---
name: world-chooses-the-ids-of-its-clusters
about: A job's settings may name a cluster by an id of any length. No launch gets that id, and no world adds it twice.
world: &chosen
  clusters:
    - {id: j-0123456789ABC, launch: {Name: usual}}
    - {id: j-XXXXXXXXXXXX, launch: {Name: short}}
    - {id: j-08753981ZZZZZZZZZZZZ, launch: {Name: long}}
    - {launch: {Name: no id}, age: 2h}
    # The seed would give this one to the cluster above.
    - {id: j-1P23CNSBQDD7W, launch: {Name: copied}}
steps:
  - {call: DescribeCluster, with: {ClusterId: j-0123456789ABC}, expect: {Cluster.Name: usual}}
  - {call: DescribeCluster, with: {ClusterId: j-1P23CNSBQDD7W}, expect: {Cluster.Name: copied}}
  - call: DescribeCluster
    with: {ClusterId: j-08753981ZZZZZZZZZZZZ}
    expect: {Cluster.ClusterArn: {matches: "cluster/j-08753981Z{12}$"}}
  - {call: AddJobFlowSteps, with: {JobFlowId: j-XXXXXXXXXXXX, Steps: [{Name: job, HadoopJarStep: {Jar: job.jar}}]}}
  - {call: DescribeCluster, with: {ClusterId: j-123456789ABC}, error: {rule: cluster-unknown}}
  - world: *chosen
  - {call: ListClusters, expect: {"length(Clusters[?Name=='copied'])": 1, "length(Clusters[?Name=='no id'])": 2}}
---
name: world-fills-a-page-with-clusters
about: One entry stands for many clusters.
world:
  clusters:
    - {launch: {Name: wanted}, age: 2h}
    - {launch: {Name: other}, count: 50}
steps:
  - {call: ListClusters, expect: {"length(Clusters[?Name=='other'])": 50}, save: {marker: Marker}}
  - {call: ListClusters, with: {Marker: "${marker}"}, expect: {"Clusters[].Name": [wanted], Marker: null}}
