name: type-not-in-zone
world: {zones: {us-east-1a: {lacks: [r5.xlarge]}}}
steps:
  - launch: {Instances: {MasterInstanceType: r5.xlarge, InstanceCount: 1, Placement: {AvailabilityZone: us-east-1a}}}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Code: VALIDATION_ERROR}
---
name: subnet-unknown
world: {exists: {subnets: []}}
steps:
  - launch: {Instances: {Ec2SubnetId: subnet-0a1b2c3d}}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Code: VALIDATION_ERROR}
---
name: subnet-without-route
world: {subnets: {subnet-0a1b2c3d: {no_route: true}}}
steps:
  - launch: {Instances: {Ec2SubnetId: subnet-0a1b2c3d}}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Code: VALIDATION_ERROR}
---
name: subnet-too-small
world: {subnets: {subnet-0a1b2c3d: {free_addresses: 0}}}
steps:
  - launch: {Instances: {Ec2SubnetId: subnet-0a1b2c3d}}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Code: VALIDATION_ERROR}
---
name: key-pair-unknown
world: {exists: {key_pairs: []}}
steps:
  - launch: {Instances: {Ec2KeyName: missing-key}}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Code: VALIDATION_ERROR}
---
name: security-group-unknown
world: {exists: {security_groups: []}}
steps:
  - launch: {Instances: {AdditionalMasterSecurityGroups: [sg-0a1b2c3d]}}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Code: VALIDATION_ERROR}
---
name: service-access-group-missing
world: {subnets: {subnet-0a1b2c3d: {private: true}}}
steps:
  - launch:
      Instances:
        Ec2SubnetId: subnet-0a1b2c3d
        EmrManagedMasterSecurityGroup: sg-0a1b2c3d
        EmrManagedSlaveSecurityGroup: sg-0a1b2c3e
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Code: VALIDATION_ERROR}
---
name: service-access-group-in-public
world: {subnets: {subnet-0a1b2c3d: {private: false}}}
steps:
  - launch: {Instances: {Ec2SubnetId: subnet-0a1b2c3d, ServiceAccessSecurityGroup: sg-0a1b2c3d}}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Code: VALIDATION_ERROR}
---
name: service-access-port-closed
world:
  subnets: {subnet-0a1b2c3d: {private: true}}
  security_groups: {sg-0a1b2c3f: {ingress: []}}
steps:
  - launch:
      Instances:
        Ec2SubnetId: subnet-0a1b2c3d
        EmrManagedMasterSecurityGroup: sg-0a1b2c3d
        EmrManagedSlaveSecurityGroup: sg-0a1b2c3e
        ServiceAccessSecurityGroup: sg-0a1b2c3f
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Code: VALIDATION_ERROR}
---
name: security-group-in-other-vpc
world:
  subnets: {subnet-0a1b2c3d: {vpc: vpc-0a1b2c3d}}
  security_groups: {sg-0a1b2c3d: {vpc: vpc-0a1b2c3e}}
steps:
  - launch: {Instances: {Ec2SubnetId: subnet-0a1b2c3d, AdditionalMasterSecurityGroups: [sg-0a1b2c3d]}}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Code: VALIDATION_ERROR}
---
name: nodes-without-egress
world: {security_groups: {sg-0a1b2c3d: {egress: false}}}
steps:
  - launch: {Instances: {EmrManagedMasterSecurityGroup: sg-0a1b2c3d, EmrManagedSlaveSecurityGroup: sg-0a1b2c3e}}
  - advance: 1h
  - {call: DescribeCluster, with: {ClusterId: "${cluster}"}, expect: {Cluster.Status.State: STARTING}}
---
name: public-access-blocked
world: {open_security_groups: {sg-0a1b2c3d: [8080]}}
steps:
  - launch: {Instances: {AdditionalMasterSecurityGroups: [sg-0a1b2c3d]}}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Code: VALIDATION_ERROR}
---
name: master-count
steps:
  - launch: {Instances: {InstanceGroups: [{InstanceRole: MASTER, InstanceType: m5.xlarge, InstanceCount: 2}]}}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Code: VALIDATION_ERROR}
---
name: vcpu-quota
world: {quotas: {vcpus: 0}}
steps:
  - launch: {Instances: {MasterInstanceType: r5.xlarge, InstanceCount: 1}}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Code: INTERNAL_ERROR}
---
name: no-capacity
world: {no_capacity: [r5.xlarge]}
steps:
  - launch: {Instances: {MasterInstanceType: r5.xlarge, InstanceCount: 1, Placement: {AvailabilityZone: us-east-1a}}}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Code: INTERNAL_ERROR}
---
name: spot-timeout
steps:
  - launch:
      Instances:
        InstanceFleets:
          - InstanceFleetType: MASTER
            TargetSpotCapacity: 1
            InstanceTypeConfigs: [{InstanceType: m5.xlarge, BidPrice: "0.001"}]
            LaunchSpecifications: {SpotSpecification: {TimeoutDurationMinutes: 5, TimeoutAction: TERMINATE_CLUSTER}}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Code: INSTANCE_FLEET_TIMEOUT}
---
name: bootstrap-action-failed
world: {bootstrap_actions: [{name: broken, exit_code: 1}]}
steps:
  - launch: {BootstrapActions: [{Name: broken, ScriptBootstrapAction: {Path: "s3://scripts/setup.sh"}}]}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Code: BOOTSTRAP_FAILURE}
---
name: bootstrap-action-timed-out
world: {bootstrap_actions: [{name: broken, duration: "2h"}]}
steps:
  - launch: {BootstrapActions: [{Name: broken, ScriptBootstrapAction: {Path: "s3://scripts/setup.sh"}}]}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Code: BOOTSTRAP_FAILURE}
---
name: bootstrap-download-failed
world: {exists: {s3_objects: ["s3://scripts/"]}}
steps:
  - launch: {BootstrapActions: [{Name: broken, ScriptBootstrapAction: {Path: "s3://elsewhere/setup.sh"}}]}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Code: BOOTSTRAP_FAILURE}
---
name: step-failed
world: {steps: [{exit_code: 1}]}
steps:
  - launch: {Steps: [{Name: job, ActionOnFailure: TERMINATE_CLUSTER, HadoopJarStep: {Jar: job.jar}}]}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Code: STEP_FAILURE}
---
name: master-lost
world: {events: [{event: lose-master, at: "10m"}]}
steps:
  - launch: {}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Code: INSTANCE_FAILURE}
---
name: only-node-lost
world: {events: [{event: lose-master, at: "10m"}]}
steps:
  - launch: {Instances: {MasterInstanceType: m5.xlarge, InstanceCount: 1}}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Code: INSTANCE_FAILURE}
---
name: core-nodes-lost
world: {events: [{event: lose-core-node, count: 2000, at: "10m"}]}
steps:
  - launch: {}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Code: INSTANCE_FAILURE}
---
name: core-nodes-reclaimed
world: {events: [{event: reclaim-spot, group: core, at: "10m"}]}
steps:
  - launch:
      Instances:
        InstanceGroups:
          - {InstanceRole: MASTER, InstanceType: m5.xlarge, InstanceCount: 1}
          - {InstanceRole: CORE, InstanceType: m5.xlarge, InstanceCount: 1, Market: SPOT}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Code: INSTANCE_FAILURE}
---
name: new-nodes-failed
world: {bootstrap_actions: [{exit_code: 1, added_nodes_only: true}]}
steps:
  - launch: {BootstrapActions: [{Name: setup, ScriptBootstrapAction: {Path: "s3://scripts/setup.sh"}}]}
  - wait: WAITING
  - call: ModifyInstanceGroups
    with: {InstanceGroups: [{InstanceGroupId: "${core}", InstanceCount: 2}]}
  - poll: ListInstanceGroups
    with: {ClusterId: "${cluster}"}
    until: {"InstanceGroups[1].Status.State": SUSPENDED}
---
name: reconfiguration-reverted
world: {failing_configurations: [yarn.nodemanager.resource.memory-mb=1]}
steps:
  - launch: {}
  - wait: WAITING
  - call: ModifyInstanceGroups
    with:
      InstanceGroups:
        - InstanceGroupId: "${core}"
          Configurations: [{Classification: yarn-site, Properties: {yarn.nodemanager.resource.memory-mb: "1"}}]
  - poll: ListInstanceGroups
    with: {ClusterId: "${cluster}"}
    until: {"InstanceGroups[1].ConfigurationsVersion": 2}
    expect: {"InstanceGroups[1].Configurations": [], "InstanceGroups[1].Status.State": RUNNING}
---
name: core-below-replication
steps:
  - launch: {Instances: {MasterInstanceType: m5.xlarge, SlaveInstanceType: m5.xlarge, InstanceCount: 5}}
  - wait: WAITING
  - call: ModifyInstanceGroups
    with: {InstanceGroups: [{InstanceGroupId: "${core}", InstanceCount: 1}]}
  - poll: ListInstanceGroups
    with: {ClusterId: "${cluster}"}
    until: {"InstanceGroups[1].Status.State": SUSPENDED}
    expect: {"InstanceGroups[1].RunningInstanceCount": 2}
