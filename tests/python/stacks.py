"""Templates, and the ways to deploy them and to look at what they have made."""

import json
import time

import boto3

STACK = "analytics"
LIVE = ["STARTING", "BOOTSTRAPPING", "RUNNING", "WAITING", "TERMINATING"]

# Every parameter is a String, so its value arrives as text where EMR wants a number or a boolean.
TEMPLATE = """\
AWSTemplateFormatVersion: "2010-09-09"
Parameters:
  Release: {Type: String, Default: emr-7.2.0}
  CoreNodes: {Type: String, Default: "2"}
  TaskNodes: {Type: String, Default: "1"}
  StepsAtOnce: {Type: String, Default: "1"}
  Protected: {Type: String, Default: "false", AllowedValues: ["true", "false"]}
  Team: {Type: String, Default: data}
Resources:
  Encryption:
    Type: AWS::EMR::SecurityConfiguration
    Properties:
      Name: at-rest
      SecurityConfiguration:
        EncryptionConfiguration:
          EnableInTransitEncryption: false
          EnableAtRestEncryption: true
          AtRestEncryptionConfiguration:
            S3EncryptionConfiguration: {EncryptionMode: SSE-S3}
  Cluster:
    Type: AWS::EMR::Cluster
    Properties:
      Name: !Sub ${AWS::StackName}-cluster
      ReleaseLabel: !Ref Release
      ServiceRole: EMR_DefaultRole
      JobFlowRole: EMR_EC2_DefaultRole
      SecurityConfiguration: !Ref Encryption
      StepConcurrencyLevel: !Ref StepsAtOnce
      Applications:
        - Name: Spark
      Tags:
        - {Key: team, Value: !Ref Team}
      Instances:
        KeepJobFlowAliveWhenNoSteps: true
        TerminationProtected: !Ref Protected
        MasterInstanceGroup: {Name: primary, InstanceType: m5.xlarge, InstanceCount: 1}
        CoreInstanceGroup: {Name: storage, InstanceType: m5.xlarge, InstanceCount: !Ref CoreNodes}
  Workers:
    Type: AWS::EMR::InstanceGroupConfig
    Properties:
      JobFlowId: !Ref Cluster
      Name: workers
      InstanceRole: TASK
      InstanceType: r5.xlarge
      InstanceCount: !Ref TaskNodes
  WarmUp:
    Type: AWS::EMR::Step
    Properties:
      JobFlowId: !Ref Cluster
      Name: warm up
      ActionOnFailure: CONTINUE
      HadoopJarStep:
        Jar: command-runner.jar
        Args: [echo, ready]
"""

OUTPUTS = """\
Outputs:
  ClusterRef: {Value: !Ref Cluster}
  ClusterId: {Value: !GetAtt Cluster.Id}
  Host: {Value: !GetAtt Cluster.MasterPublicDNS}
  Group: {Value: !GetAtt Workers.InstanceGroupId}
  Step: {Value: !Ref WarmUp}
  Encryption: {Value: !Ref Encryption}
"""

BARE_TEMPLATE = """\
Resources:
  Cluster:
    Type: AWS::EMR::Cluster
    Properties:
      Name: bare
      ReleaseLabel: emr-7.2.0
      ServiceRole: EMR_DefaultRole
      JobFlowRole: EMR_EC2_DefaultRole
      Instances:
        MasterInstanceGroup: {InstanceType: m5.xlarge, InstanceCount: 1}
"""


def as_parameters(values):
    return [{"ParameterKey": key, "ParameterValue": value} for key, value in values.items()]


def create(template=TEMPLATE, **parameters):
    """Returns the stack once boto3's own waiter, which gives up after an hour, has seen it complete."""
    stacks = boto3.client("cloudformation")
    stacks.create_stack(StackName=STACK, TemplateBody=template, Parameters=as_parameters(parameters))
    stacks.get_waiter("stack_create_complete").wait(StackName=STACK)
    return stacks.describe_stacks(StackName=STACK)["Stacks"][0]


def update(**parameters):
    stacks = boto3.client("cloudformation")
    stacks.update_stack(StackName=STACK, TemplateBody=TEMPLATE, Parameters=as_parameters(parameters))
    stacks.get_waiter("stack_update_complete").wait(StackName=STACK)


def create_and_roll_back(**parameters):
    """Returns the reason that the stack's events give for the cluster's failure. CreateStack itself succeeds."""
    stacks = boto3.client("cloudformation")
    stacks.create_stack(StackName=STACK, TemplateBody=TEMPLATE, Parameters=as_parameters(parameters))
    assert settle() == "ROLLBACK_COMPLETE"
    return reasons("CREATE_FAILED")["Cluster"]


def resource(kind, **properties):
    return {"Type": f"AWS::{kind}", "Properties": properties}


def cluster_resource(**changes):
    primary = {"MasterInstanceGroup": {"InstanceType": "m5.xlarge", "InstanceCount": 1}}
    usual = {"Name": "etl", "ReleaseLabel": "emr-7.2.0", "ServiceRole": "service", "JobFlowRole": "nodes"}
    return resource("EMR::Cluster", **{**usual, "Instances": primary, **changes})


def settle(name=STACK):
    """Returns the status in which a stack comes to rest."""
    stacks = boto3.client("cloudformation")
    for _ in range(60):
        status = stacks.describe_stacks(StackName=name)["Stacks"][0]["StackStatus"]
        if not status.endswith("IN_PROGRESS"):
            break
        time.sleep(300)
    return status


def deploy(resources, sections=None, name=STACK, **options):
    """Creates the stack or, if it is there, updates it. Returns the status in which it comes to rest."""
    stacks = boto3.client("cloudformation")
    is_there = any(stack["StackName"] == name for stack in stacks.describe_stacks()["Stacks"])
    call = stacks.update_stack if is_there else stacks.create_stack
    body = json.dumps({"Resources": resources, **(sections or {})})
    return settle(call(StackName=name, TemplateBody=body, **options)["StackId"])


def delete(**options):
    stacks = boto3.client("cloudformation")
    stack_id = stacks.describe_stacks(StackName=STACK)["Stacks"][0]["StackId"]
    stacks.delete_stack(StackName=STACK, **options)
    return settle(stack_id)


def reasons(status):
    """Returns the reason of each resource that has had this status."""
    events = boto3.client("cloudformation").describe_stack_events(StackName=STACK)["StackEvents"]
    chosen = [event for event in events if event["ResourceStatus"] == status]
    return {event["LogicalResourceId"]: event.get("ResourceStatusReason") for event in chosen}


def outputs_of(name=STACK):
    outputs = boto3.client("cloudformation").describe_stacks(StackName=name)["Stacks"][0]["Outputs"]
    return {output["OutputKey"]: output["OutputValue"] for output in outputs}


def physical_id(logical_id):
    found = boto3.client("cloudformation").describe_stack_resource(StackName=STACK, LogicalResourceId=logical_id)
    return found["StackResourceDetail"]["PhysicalResourceId"]


def live_cluster():
    """Describes the simulator's only live cluster, which must be the stack's."""
    emr = boto3.client("emr")
    live = [cluster["Id"] for cluster in emr.list_clusters(ClusterStates=LIVE)["Clusters"]]
    assert live == [physical_id("Cluster")], "the stack's cluster is not the simulator's only live one"
    return emr.describe_cluster(ClusterId=live[0])["Cluster"]


def groups_of(cluster):
    groups = boto3.client("emr").list_instance_groups(ClusterId=cluster["Id"])["InstanceGroups"]
    return {group["Name"]: group for group in groups}


def sizes_of(cluster):
    return {name: group["RequestedInstanceCount"] for name, group in groups_of(cluster).items()}


def steps_of(cluster):
    return boto3.client("emr").list_steps(ClusterId=cluster["Id"])["Steps"]


def security_configurations():
    return [found["Name"] for found in boto3.client("emr").list_security_configurations()["SecurityConfigurations"]]
