"""A template with work for EMR is read as CloudFormation reads it, and its other resources are made in moto."""

import copy
import json
import os
import random

import boto3
import pytest
from botocore.config import Config
from botocore.exceptions import ClientError
from machines import down, finish, in_order, output_of, up
from moto import mock_aws
from stacks import (
    BARE_TEMPLATE,
    STACK,
    cluster_resource,
    create,
    delete,
    deploy,
    live_cluster,
    outputs_of,
    reasons,
    resource,
)

FUNCTIONS = """\
Parameters:
  Sizes: {Type: CommaDelimitedList, Default: "small, large"}
  Price: {Type: Number, Default: 0.30}
  FromSsm: {Type: "AWS::SSM::Parameter::Value<String>", Default: /release}
Mappings:
  Types: {us-east-1: {large: r5.xlarge}}
Conditions:
  IsHere: !Equals [!Ref AWS::Region, us-east-1]
  Never: !And [!Condition IsHere, !Not [!Condition IsHere]]
Resources:
  It:
    Type: AWS::EMR::SecurityConfiguration
    DependsOn: LeftOut
    Properties:
      Name: !If [Never, !Ref LeftOut, !Ref AWS::NoValue]
      SecurityConfiguration: {}
  LeftOut: {Type: AWS::EMR::Cluster, Condition: Never}
Outputs:
  Type: {Value: !FindInMap [Types, !Ref AWS::Region, !Select [1, !Ref Sizes]]}
  Text: {Value: !Sub ["${Price} ${Own} ${!kept} ${AWS::Partition}", {Own: !Join ["-", !Split [",", "a,b"]]}]}
  Ssm: {Value: !Sub "${FromSsm} {{resolve:ssm:/release}}"}
  Zone: {Value: !Select [0, !GetAZs ""]}
  Block: {Value: !Select [1, !Cidr [10.0.0.0/16, 2, 8]]}
  Date: {Value: 2012-10-17}
  Named: {Value: !Select [1, !Split ["-", !Ref It]]}
  Hidden: {Value: !Ref LeftOut, Condition: Never}
"""


@pytest.fixture(autouse=True)
def aws(emr_sim):
    with mock_aws():
        yield


def uploaded(key, document):
    s3 = boto3.client("s3")
    s3.create_bucket(Bucket="assets")
    s3.put_object(Bucket="assets", Key=key, Body=json.dumps(document))
    return f"https://assets.s3.amazonaws.com/{key}"


@pytest.mark.parametrize("text", [FUNCTIONS, "\ufeff" + FUNCTIONS.replace("\n", "\r\n\r\n")], ids=["plain", "windows"])
def test_functions_and_conditions(text):
    boto3.client("ssm").put_parameter(Name="/release", Value="emr-7.2.0", Type="String")
    create(text)
    assert outputs_of() == {
        "Type": "r5.xlarge",
        "Text": "0.30 a-b ${kept} aws",
        "Ssm": "emr-7.2.0 emr-7.2.0",
        "Zone": "us-east-1a",
        "Block": "10.0.1.0/24",
        "Date": "2012-10-17",
        "Named": "It",
    }


@pytest.mark.parametrize(
    ("addition", "words"),
    [
        ("Parameters: {Size: {Type: String}}", "Parameters: [Size] must have values"),
        ("Parameters: {Size: {Type: Number, Default: 0, MinValue: 1}}", "not less than 1"),
        ("Parameters: {Size: {Type: String, Default: a, AllowedValues: [b]}}", "must be one of AllowedValues"),
        ("Outputs: {Id: {Value: !Ref Clutser}}", "Unresolved resource dependencies [Clutser] in the Outputs"),
        ("Outputs: {Id: {Value: !GetAtt Cluster.Arn}}", "does not support attribute type Arn"),
        ("Outputs: {Id: {Value: !If [Unknown, a, b]}}", "Unresolved dependencies [Unknown]"),
        ("Outputs: {Id: {Value: !If 3}}", "Fn::If cannot take its arguments"),
        ("  Typo: {Type: AWS::EMR::Clusters}", "Unrecognized resource types: [AWS::EMR::Clusters]"),
        ("  Loop: {Type: AWS::SQS::Queue, DependsOn: Loop}", "Circular dependency between resources: [Loop]"),
    ],
)
def test_a_bad_template_is_refused_and_leaves_no_stack(addition, words):
    with pytest.raises(ClientError, match="ValidationError") as refusal:
        create(BARE_TEMPLATE + addition)
    assert words in str(refusal.value)
    assert boto3.client("cloudformation").list_stacks()["StackSummaries"] == []


def test_a_stacks_own_roles_are_checked_and_deleted():
    def role(service, *policies):
        trust = {"Statement": [{"Effect": "Allow", "Principal": {"Service": service}, "Action": "sts:AssumeRole"}]}
        return resource("IAM::Role", AssumeRolePolicyDocument=trust, ManagedPolicyArns=list(policies))

    everything = {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "*", "Resource": "*"}]}
    resources = {
        "Cluster": cluster_resource(ServiceRole={"Fn::GetAtt": ["Service", "Arn"]}, JobFlowRole={"Ref": "Profile"}),
        "Profile": resource("IAM::InstanceProfile", Roles=[{"Ref": "Nodes"}]),
        "Nodes": role("ec2.amazonaws.com"),
        "Service": role("elasticmapreduce.amazonaws.com"),
    }
    assert deploy(resources) == "ROLLBACK_COMPLETE"
    assert "insufficient EC2 permissions" in reasons("CREATE_FAILED")["Cluster"]
    assert (boto3.client("iam").list_roles()["Roles"], delete()) == ([], "DELETE_COMPLETE")

    resources["Policy"] = resource(
        "IAM::RolePolicy", RoleName={"Ref": "Service"}, PolicyName="all", PolicyDocument=everything
    )
    assert deploy(resources) == "CREATE_COMPLETE"


def test_a_stack_of_motos_own_may_gain_a_cluster_and_lose_it_again():
    bucket = {"Logs": resource("S3::Bucket")}
    outputs = {"Outputs": {"Logs": {"Value": {"Ref": "Logs"}}}}
    deploy(bucket, outputs)
    before = outputs_of()

    cluster = cluster_resource(LogUri={"Fn::Sub": "s3://${Logs}/"})
    assert deploy(bucket | {"Cluster": cluster}, outputs) == "UPDATE_COMPLETE"

    assert outputs_of() == before and before["Logs"] in live_cluster()["LogUri"]
    assert (deploy(bucket), delete()) == ("UPDATE_COMPLETE", "DELETE_COMPLETE")
    assert boto3.client("emr").list_clusters()["Clusters"][0]["Status"]["State"] == "TERMINATED"


def test_a_nested_stack_has_the_cluster_and_another_imports_it(emr_sim):
    child = {
        "Parameters": {"Level": {"Type": "Number"}},
        "Resources": {"Cluster": cluster_resource(StepConcurrencyLevel={"Ref": "Level"})},
        "Outputs": {"Id": {"Value": {"Ref": "Cluster"}}},
    }

    def deploy_parent(level):
        nested = resource("CloudFormation::Stack", TemplateURL=uploaded("child", child), Parameters={"Level": level})
        output = {"Value": {"Fn::GetAtt": ["Child", "Outputs.Id"]}, "Export": {"Name": "cluster"}}
        return deploy({"Child": nested}, {"Outputs": {"Id": output}})

    assert (deploy_parent(2), deploy_parent(3)) == ("CREATE_COMPLETE", "UPDATE_COMPLETE")
    assert deploy_parent(1000) == "UPDATE_ROLLBACK_COMPLETE"
    step = {"Name": "load", "ActionOnFailure": "CONTINUE", "HadoopJarStep": {"Jar": "a.jar"}}
    steps = {"Step": resource("EMR::Step", JobFlowId={"Fn::ImportValue": "cluster"}, **step)}
    assert deploy(steps, name="steps") == "CREATE_COMPLETE"

    emr, cluster = boto3.client("emr"), outputs_of()["Id"]
    assert emr.describe_cluster(ClusterId=cluster)["Cluster"]["StepConcurrencyLevel"] == 3
    assert len(emr.list_steps(ClusterId=cluster)["Steps"]) == 1
    emr_sim.assert_no_findings()
    assert delete() == "DELETE_COMPLETE"
    assert [stack["StackName"] for stack in boto3.client("cloudformation").describe_stacks()["Stacks"]] == ["steps"]


@pytest.mark.parametrize("form", ["Definition", "DefinitionString", "DefinitionS3Location"])
def test_a_state_machine_may_be_defined_in_any_form(form):
    definition = in_order(Up=up(), Down=down())
    definition["States"]["Up"]["Parameters"] = up()["Parameters"] | {"Name": "${Name}"}
    uploaded("machine", definition)
    forms = {"DefinitionString": json.dumps(definition), "DefinitionS3Location": {"Bucket": "assets", "Key": "machine"}}
    machine = resource(
        "StepFunctions::StateMachine",
        RoleArn="arn:aws:iam::123456789012:role/pipeline",
        DefinitionSubstitutions={"Name": {"Ref": "AWS::StackName"}},
        **{form: forms.get(form, definition)},
    )
    deploy({"Machine": machine}, {"Outputs": {"Arn": {"Value": {"Fn::GetAtt": ["Machine", "Arn"]}}}})

    started = boto3.client("stepfunctions").start_execution(stateMachineArn=outputs_of()["Arn"])

    assert output_of(finish(started["executionArn"]))["up"]["Cluster"]["Name"] == STACK


def test_a_network_of_motos_own_can_be_deleted():
    vpc = {"VpcId": {"Ref": "Vpc"}}
    deploy({"Vpc": resource("EC2::VPC", CidrBlock="10.0.0.0/16"), "Table": resource("EC2::RouteTable", **vpc)})
    assert delete() == "DELETE_COMPLETE"


def places_in(value):
    """Finds each container in a document, with each of its keys."""
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places_in(value[key])


@pytest.mark.filterwarnings("ignore")
def test_a_template_with_any_mistake_is_refused_or_comes_to_rest(emr_sim):
    """A stack that breaks down fails the test by itself."""
    chance, stacks = random.Random(1), boto3.client("cloudformation", config=Config(retries={"total_max_attempts": 1}))
    emr_sim.set_world({"timings": {"launch": "20s"}})
    wrong_values = [None, 7, "text", [], [[]], {}, {"Ref": []}, {"Fn::GetAtt": "It"}, {"Fn::Sub": [1]}, {"Fn::Join": 1}]
    whole = {
        "Parameters": {"Size": {"Type": "Number", "Default": 1, "MinValue": 1, "AllowedValues": [1]}},
        "Conditions": {"Always": {"Fn::Not": [{"Fn::Equals": ["a", {"Ref": "Size"}]}]}},
        "Resources": {
            "Queue": resource("SQS::Queue", DelaySeconds={"Ref": "Size"}) | {"Condition": "Always"},
            "It": cluster_resource(Tags=[{"Key": "a", "Value": {"Fn::Sub": "${Queue.Arn}"}}])
            | {"DependsOn": ["Queue"]},
        },
        "Outputs": {"Id": {"Value": {"Ref": "It"}, "Export": {"Name": {"Ref": "AWS::StackName"}}}},
    }
    for number in range(int(os.environ.get("PROPTEST_CASES", "60"))):
        document = copy.deepcopy(whole)
        container, key = chance.choice(list(places_in(document)))
        container[key] = chance.choice(wrong_values)
        if "AWS::EMR::" not in json.dumps(document):
            continue
        try:
            stacks.create_stack(StackName=f"stack{number}", TemplateBody=json.dumps(document))
        except ClientError as refusal:
            assert refusal.response["Error"]["Code"] == "ValidationError", document
    emr_sim.advance("5m")
    assert {one["StackStatus"] for one in stacks.list_stacks()["StackSummaries"]} == {
        "CREATE_COMPLETE",
        "ROLLBACK_COMPLETE",
    }
