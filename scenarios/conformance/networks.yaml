# Subnets and security groups that a world describes.
name: service-access-group-must-let-the-master-in
source: https://github.com/hashicorp/terraform/issues/25673
basis: observed
world:
  subnets: {subnet-0000000000000000a: {zone: us-east-1a, private: true}}
  security_groups:
    sg-0000000000000000c: {ingress: []}
    sg-0000000000000000d: {ingress: [{ports: 9443, from: sg-0000000000000000a}]}
steps:
  - launch:
      ReleaseLabel: emr-6.15.0
      Instances: &private
        Ec2SubnetId: subnet-0000000000000000a
        EmrManagedMasterSecurityGroup: sg-0000000000000000a
        EmrManagedSlaveSecurityGroup: sg-0000000000000000b
        ServiceAccessSecurityGroup: sg-0000000000000000c
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Message: {matches: missing ingress rule .* on port 9443}}
  - launch: {ReleaseLabel: emr-6.15.0, Instances: {<<: *private, ServiceAccessSecurityGroup: sg-0000000000000000d}}
  - wait: WAITING
  - note: The rule came with 5.30.0.
    launch: {ReleaseLabel: emr-5.29.0, Instances: *private}
  - wait: WAITING
---
name: a-subnet-has-only-so-many-addresses
world:
  subnets: {subnet-0000000000000000a: {zone: us-east-1a, free_addresses: 11}}
steps:
  - launch: {Instances: {Ec2SubnetId: subnet-0000000000000000a, MasterInstanceType: m5.xlarge, SlaveInstanceType: m5.xlarge, InstanceCount: 30}}
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Message: {matches: not large enough}}
  - launch: {Instances: {Ec2SubnetId: subnet-0000000000000000a}}
  - wait: WAITING
---
name: groups-must-be-in-the-subnets-vpc
about: EC2 rules this out. EMR's words for it were not found.
basis: inferred
world:
  subnets: {subnet-0000000000000000a: {zone: us-east-1a, vpc: vpc-0000000000000000a}}
  security_groups: {sg-0000000000000000b: {vpc: vpc-0000000000000000b}}
steps:
  - launch:
      Instances:
        Ec2SubnetId: subnet-0000000000000000a
        EmrManagedMasterSecurityGroup: sg-0000000000000000a
        EmrManagedSlaveSecurityGroup: sg-0000000000000000b
  - wait: TERMINATED_WITH_ERRORS
    expect: {Cluster.Status.StateChangeReason.Code: VALIDATION_ERROR}
---
name: nodes-with-no-way-out-never-start
about: One report has such a cluster STARTING, with no error, until it was ended by hand.
basis: reported
world:
  security_groups: {sg-0000000000000000a: {egress: false}, sg-0000000000000000b: {egress: false}}
steps:
  - launch:
      Instances:
        Ec2SubnetId: subnet-0000000000000000a
        EmrManagedMasterSecurityGroup: sg-0000000000000000a
        EmrManagedSlaveSecurityGroup: sg-0000000000000000b
  - advance: 20m
  - {call: DescribeCluster, with: {ClusterId: "${cluster}"}, expect: {Cluster.Status.State: STARTING}}
---
name: live-nodes-use-up-a-subnets-addresses
basis: inferred
world:
  subnets: {subnet-0000000000000000a: {free_addresses: 3}}
steps:
  - {launch: &two_nodes {Instances: {Ec2SubnetId: subnet-0000000000000000a}}, save: {first: JobFlowId}}
  - wait: WAITING
  - launch: *two_nodes
  - wait: TERMINATED_WITH_ERRORS
  - {call: TerminateJobFlows, with: {JobFlowIds: ["${first}"]}}
  - advance: 10m
  - launch: *two_nodes
  - wait: WAITING
  - {call: ModifyInstanceGroups, with: {InstanceGroups: [{InstanceGroupId: "${core}", InstanceCount: 3}]}}
  - poll: ListInstanceGroups
    with: {ClusterId: "${cluster}"}
    until: {"InstanceGroups[1].Status.State": SUSPENDED}
---
name: fleets-pass-over-a-subnet-that-is-full
basis: inferred
world:
  subnets: {subnet-0000000000000000a: {free_addresses: 0}, subnet-0000000000000000b: {free_addresses: 1}}
steps:
  - launch:
      Instances:
        Ec2SubnetIds: [subnet-0000000000000000a, subnet-0000000000000000b]
        InstanceFleets: [{InstanceFleetType: MASTER, TargetOnDemandCapacity: 1, InstanceTypeConfigs: [{InstanceType: m5.xlarge}]}]
  - wait: WAITING
    expect: {Cluster.Ec2InstanceAttributes.Ec2SubnetId: subnet-0000000000000000b}
---
name: an-additional-group-can-give-a-node-its-way-out
basis: inferred
world:
  security_groups: {sg-0000000000000000a: {egress: false}, sg-0000000000000000c: {egress: true}}
steps:
  - launch:
      Instances:
        EmrManagedMasterSecurityGroup: sg-0000000000000000a
        EmrManagedSlaveSecurityGroup: sg-0000000000000000a
        AdditionalMasterSecurityGroups: [sg-0000000000000000c]
        AdditionalSlaveSecurityGroups: [sg-0000000000000000c]
  - wait: WAITING
---
name: a-described-rule-that-is-open-to-everyone-breaks-block-public-access
basis: inferred
world:
  security_groups:
    sg-0000000000000000a: {ingress: [{ports: 22, from: 0.0.0.0/0}, {ports: all, from: 10.0.0.0/16}]}
    sg-0000000000000000b: {ingress: [{ports: [22, 8080-8090], from: "::/0"}]}
steps:
  - launch: {Instances: {AdditionalMasterSecurityGroups: [sg-0000000000000000a]}}
  - wait: WAITING
  - launch: {Instances: {AdditionalMasterSecurityGroups: [sg-0000000000000000b]}}
  - wait: TERMINATED_WITH_ERRORS
