"""Roles and networks that moto describes: what fails, what must not, and what is then said."""

import json
import subprocess
import sys

import boto3
import pytest
from account import SERVICE_ROLES, TAG, ZONE, build, document, make_profile, make_role, request, trusting
from botocore.exceptions import ClientError
from moto import mock_aws

with_moto = pytest.mark.emr_sim(companion="moto", clock="manual")
manual = pytest.mark.emr_sim(clock="manual")


def state_after_launch(emr_sim, launch, meanwhile=lambda: None):
    emr = boto3.client("emr")
    cluster = emr.run_job_flow(**launch)["JobFlowId"]
    meanwhile()
    emr_sim.advance("90m")
    return emr.describe_cluster(ClusterId=cluster)["Cluster"]["Status"]["State"]


def failures(journal):
    return [(entry["rule"], entry["why"]) for entry in journal["entries"] if "why" in entry and "rule" in entry]


def run(*words, **options):
    ran = subprocess.run(["emr-sim", *words], capture_output=True, text=True, check=False, **options)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran


def assert_replays_without_companion(journal, folder):
    (folder / "run.json").write_text(json.dumps(journal))
    made = run("to-scenario", "run.json", cwd=folder)
    assert made.stderr == ""
    (folder / "replay.yaml").write_text(made.stdout)
    run("run", "replay.yaml", "--journal=replay.json", cwd=folder)
    assert failures(json.loads((folder / "replay.json").read_text())) == failures(journal)


EC2 = "service-role-lacks-ec2-permissions"
FLAWS = {
    "subnet-untagged": (EC2, "ec2:RunInstances on subnet/"),
    "group-untagged": (EC2, "ec2:CreateNetworkInterface on security-group/"),
    "cluster-untagged": (EC2, f"only if the cluster has the tag {TAG['Key']}=true"),
    "no-pass-role": (EC2, "service may not iam:PassRole on role/emr/nodes"),
    "service-without-policy": (EC2, "it has no policy"),
    "boundary": (EC2, "its boundary ReadOnlyAccess does not allow it"),
    "service-trust": ("service-role-invalid", "service does not trust elasticmapreduce.amazonaws.com"),
    "nodes-trust": ("instance-profile-without-trust", "nodes does not trust ec2.amazonaws.com"),
    "empty-profile": ("instance-profile-empty", "no role has been added to profile"),
    "no-s3-read": ("bootstrap-download-failed", "nodes may not s3:GetObject on scripts/setup.sh"),
    "no-route": ("subnet-without-route", "has no route"),
    "nat-deleted": ("subnet-without-route", "which has been deleted"),
    "tiny-subnet": ("subnet-too-small", "12 nodes need an address each"),
    "groups-in-other-vpc": ("security-group-in-other-vpc", "is in vpc-"),
    "port-9443-closed": ("service-access-port-closed", "on port 9443"),
    "no-egress": ("nodes-without-egress", "lets anything out"),
}


@pytest.mark.parametrize("flaw", FLAWS)
@manual
@mock_aws
def test_a_flaw_fails_the_launch_for_its_own_reason_and_replays(emr_sim, flaw, tmp_path):
    expected = "STARTING" if flaw == "no-egress" else "TERMINATED_WITH_ERRORS"
    assert state_after_launch(emr_sim, build(flaw)) == expected
    ((rule, why),) = failures(emr_sim.journal())
    assert rule == FLAWS[flaw][0]
    assert FLAWS[flaw][1] in why
    assert why in emr_sim.last_calls()
    assert_replays_without_companion(emr_sim.journal(), tmp_path)


@pytest.mark.parametrize("variant", [None, "s3-endpoint-only", "bucket-lets-nodes-in"])
@with_moto
def test_a_sound_account_launches(emr_sim, variant):
    assert state_after_launch(emr_sim, build(variant)) == "WAITING"


@pytest.mark.parametrize("policy", ["AmazonElasticMapReduceRole", "AmazonEMRServicePolicy_v2"])
@manual
@mock_aws
def test_the_default_roles_launch_in_a_default_subnet_and_write_logs(emr_sim, policy):
    make_role("EMR_DefaultRole", "elasticmapreduce", SERVICE_ROLES + policy)
    make_role("EMR_EC2_DefaultRole", "ec2", SERVICE_ROLES + "AmazonElasticMapReduceforEC2Role")
    make_profile("EMR_EC2_DefaultRole", "EMR_EC2_DefaultRole")
    ec2, s3 = boto3.client("ec2"), boto3.client("s3")
    subnet = ec2.describe_subnets()["Subnets"][0]
    if policy.endswith("v2"):
        ec2.create_tags(Resources=[subnet["SubnetId"], subnet["VpcId"]], Tags=[TAG])
    s3.create_bucket(Bucket="logs")
    step = {"Name": "job", "HadoopJarStep": {"Jar": "job.jar"}}
    launch = request(instances={"Ec2SubnetId": subnet["SubnetId"]}, Tags=[TAG], LogUri="s3://logs", Steps=[step])
    assert state_after_launch(emr_sim, launch) == "WAITING"
    assert s3.list_objects_v2(Bucket="logs")["KeyCount"] > 0


@pytest.mark.parametrize("trust", ["{}", "some policy", json.dumps(document({"Action": "*", "Resource": "*"}))])
@manual
@mock_aws
def test_stand_ins_describe_nothing(emr_sim, trust):
    boto3.client("iam").create_role(RoleName="service", AssumeRolePolicyDocument=trust)
    make_profile("empty")
    ec2 = boto3.client("ec2")
    vpc = ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    subnet = ec2.create_subnet(VpcId=vpc, CidrBlock="10.0.0.0/24", AvailabilityZone=ZONE)["Subnet"]["SubnetId"]
    assert state_after_launch(emr_sim, request("service", "empty", {"Ec2SubnetId": subnet})) == "WAITING"


@manual
@mock_aws
def test_nodes_that_may_not_write_leave_no_logs(emr_sim):
    make_role("EMR_EC2_DefaultRole", "ec2", "arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess")
    s3 = boto3.client("s3")
    s3.create_bucket(Bucket="logs")
    step = {"Name": "job", "HadoopJarStep": {"Jar": "job.jar"}}
    assert state_after_launch(emr_sim, request(LogUri="s3://logs", Steps=[step])) == "WAITING"
    assert s3.list_objects_v2(Bucket="logs")["KeyCount"] == 0
    assert "why there are no logs" in emr_sim.last_calls()


@with_moto
def test_the_world_wins_over_the_companion(emr_sim):
    emr_sim.set_world({"roles": {"service": {}}})
    assert state_after_launch(emr_sim, build("service-without-policy")) == "WAITING"


@with_moto
def test_a_policy_that_is_attached_just_after_the_launch_counts(emr_sim):
    make_role("service", "elasticmapreduce")

    def attach():
        policy = SERVICE_ROLES + "AmazonElasticMapReduceRole"
        boto3.client("iam").attach_role_policy(RoleName="service", PolicyArn=policy)

    assert state_after_launch(emr_sim, request("service"), meanwhile=attach) == "WAITING"


def emr_with(keys):
    names = {"aws_access_key_id": "AccessKeyId", "aws_secret_access_key": "SecretAccessKey"}
    return boto3.client(
        "emr", aws_session_token=keys.get("SessionToken"), **{ours: keys[theirs] for ours, theirs in names.items()}
    )


def assert_follows_changes_of_policy(emr, grant, revoke):
    with pytest.raises(ClientError, match="no identity-based policy allows the elasticmapreduce:ListClusters"):
        emr.list_clusters()
    grant()
    assert emr.list_clusters()["Clusters"] == []
    with pytest.raises(ClientError, match="elasticmapreduce:RunJobFlow"):
        emr.run_job_flow(**request())
    revoke()
    with pytest.raises(ClientError, match="AccessDeniedException"):
        emr.list_clusters()


def check_role_and_user():
    iam, policy = boto3.client("iam"), "arn:aws:iam::aws:policy/AmazonEMRReadOnlyAccessPolicy_v2"
    keys = boto3.client("sts").assume_role(RoleArn=make_role("ci", "ec2"), RoleSessionName="run")["Credentials"]
    assert_follows_changes_of_policy(
        emr_with(keys),
        lambda: iam.attach_role_policy(RoleName="ci", PolicyArn=policy),
        lambda: iam.detach_role_policy(RoleName="ci", PolicyArn=policy),
    )

    listing = json.dumps(document({"Action": "elasticmapreduce:List*", "Resource": "*"}))
    own_policy = iam.create_policy(PolicyName="listing", PolicyDocument=listing)["Policy"]["Arn"]
    iam.create_user(UserName="ada")
    iam.create_group(GroupName="analysts")
    iam.attach_group_policy(GroupName="analysts", PolicyArn=own_policy)
    assert_follows_changes_of_policy(
        emr_with(iam.create_access_key(UserName="ada")["AccessKey"]),
        lambda: iam.add_user_to_group(GroupName="analysts", UserName="ada"),
        lambda: iam.remove_user_from_group(GroupName="analysts", UserName="ada"),
    )


@with_moto
def test_a_caller_has_the_companions_policies_and_replays(emr_sim, tmp_path):
    check_role_and_user()
    assert len(failures(emr_sim.journal())) == 6
    assert_replays_without_companion(emr_sim.journal(), tmp_path)


@manual
@mock_aws
def test_a_caller_has_the_policies_of_a_mock(emr_sim):
    check_role_and_user()
    assert len(failures(emr_sim.journal())) == 6


@pytest.fixture
def mock_that_has_used_iam():
    with mock_aws():
        iam = boto3.client("iam", region_name="us-east-1")
        iam.create_policy(PolicyName="own", PolicyDocument=json.dumps(document({"Action": "*", "Resource": "*"})))
        assert iam.list_policies(Scope="AWS")["Policies"] == []
        yield


def test_managed_policies_come_with_the_simulator_even_after_the_mock(mock_that_has_used_iam, emr_sim):
    make_role("service", "elasticmapreduce", SERVICE_ROLES + "AmazonElasticMapReduceRole")
    assert [policy["PolicyName"] for policy in boto3.client("iam").list_policies(Scope="Local")["Policies"]] == ["own"]


def template(service, resources):
    typed = {name: {"Type": f"AWS::{service}::{kind}", "Properties": body} for name, (kind, body) in resources.items()}
    return json.dumps({"Resources": typed})


def roles_template(passes_role):
    """The roles as CDK writes them."""
    managed = {
        "Fn::Join": ["", ["arn:", {"Ref": "AWS::Partition"}, ":iam::aws:policy/service-role/AmazonEMRServicePolicy_v2"]]
    }
    passing = document({"Action": "iam:PassRole", "Resource": {"Fn::GetAtt": ["Nodes", "Arn"]}})
    service = {
        "RoleName": "service",
        "AssumeRolePolicyDocument": trusting("elasticmapreduce"),
        "ManagedPolicyArns": [managed],
        "Policies": [{"PolicyName": "pass", "PolicyDocument": passing}] if passes_role else [],
    }
    resources = {
        "Nodes": ("Role", {"AssumeRolePolicyDocument": trusting("ec2")}),
        "Profile": ("InstanceProfile", {"InstanceProfileName": "profile", "Roles": [{"Ref": "Nodes"}]}),
        "Service": ("Role", service),
    }
    return template("IAM", resources)


@with_moto
def test_the_roles_of_a_stack_have_their_policies(emr_sim):
    stacks, launch = boto3.client("cloudformation"), request("service", "profile", Tags=[TAG])
    stacks.create_stack(StackName="roles", TemplateBody=roles_template(passes_role=True))
    assert state_after_launch(emr_sim, launch) == "WAITING"
    stacks.update_stack(StackName="roles", TemplateBody=roles_template(passes_role=False))
    assert state_after_launch(emr_sim, launch) == "TERMINATED_WITH_ERRORS"
    stacks.delete_stack(StackName="roles")
    assert boto3.client("iam").list_roles()["Roles"] == []


@pytest.mark.parametrize("has_route", [True, False])
@with_moto
def test_the_subnets_of_a_stack_have_their_routes(emr_sim, has_route):
    vpc, gateway, table = {"VpcId": {"Ref": "Vpc"}}, {"Ref": "Gateway"}, {"RouteTableId": {"Ref": "Table"}}
    resources = {
        "Vpc": ("VPC", {"CidrBlock": "10.0.0.0/16"}),
        "Gateway": ("InternetGateway", {}),
        "Attachment": ("VPCGatewayAttachment", {**vpc, "InternetGatewayId": gateway}),
        "Subnet": ("Subnet", {**vpc, "CidrBlock": "10.0.0.0/24", "AvailabilityZone": ZONE}),
        "Table": ("RouteTable", vpc),
        "Association": ("SubnetRouteTableAssociation", {**table, "SubnetId": {"Ref": "Subnet"}}),
    }
    if has_route:
        resources["Route"] = ("Route", {**table, "DestinationCidrBlock": "0.0.0.0/0", "GatewayId": gateway})
    stacks = boto3.client("cloudformation")
    stacks.create_stack(StackName="network", TemplateBody=template("EC2", resources))
    subnet = stacks.describe_stack_resource(StackName="network", LogicalResourceId="Subnet")["StackResourceDetail"]
    state = state_after_launch(emr_sim, request(instances={"Ec2SubnetId": subnet["PhysicalResourceId"]}))
    assert state == ("WAITING" if has_route else "TERMINATED_WITH_ERRORS")


@with_moto
def test_the_least_policy_names_buckets_and_the_role_of_a_profile(emr_sim):
    make_role("nodes", "ec2")
    make_profile("profile", "nodes")
    s3 = boto3.client("s3")
    for bucket in ("code", "copies"):
        s3.create_bucket(Bucket=bucket)
    s3.put_object(Bucket="code", Key="run 1/job.py")
    s3.copy_object(Bucket="copies", Key="job.py", CopySource="code/run 1/job.py")
    s3.put_bucket_tagging(Bucket="code", Tagging={"TagSet": [TAG]})
    s3.delete_objects(Bucket="copies", Delete={"Objects": [{"Key": "job.py"}]})
    with pytest.raises(ClientError, match="404"):
        s3.head_object(Bucket="copies", Key="job.py")
    boto3.client("emr").run_job_flow(**request("service", "profile"))

    asked = [(call["operation"], call["request"]) for call in emr_sim.calls() if call["operation"].startswith("s3:")]
    assert asked[2:] == [
        ("s3:PutObject", {"Bucket": "code", "Key": "run 1/job.py"}),
        ("s3:CopyObject", {"Bucket": "copies", "Key": "job.py", "CopySource": "code/run 1/job.py"}),
        ("s3:PutBucketTagging", {"Bucket": "code"}),
        ("s3:DeleteObjects", {"Bucket": "copies", "Keys": ["job.py"]}),
        ("s3:HeadObject", {"Bucket": "copies", "Key": "job.py"}),
    ]
    statements = json.loads(run("policy", "-", input=json.dumps(emr_sim.journal())).stdout)["Statement"]
    grants = {
        (action, resource.rpartition(":")[2])
        for statement in statements
        for action in statement["Action"]
        for resource in statement["Resource"]
        if resource != "*"
    }
    assert grants == {
        ("iam:PassRole", "role/nodes"),
        ("iam:PassRole", "role/service"),
        ("s3:CreateBucket", "code"),
        ("s3:CreateBucket", "copies"),
        ("s3:DeleteObject", "copies/*"),
        ("s3:GetObject", "code/*"),
        ("s3:GetObject", "copies/*"),
        ("s3:ListBucket", "copies"),
        ("s3:PutBucketTagging", "code"),
        ("s3:PutObject", "code/*"),
        ("s3:PutObject", "copies/*"),
    }


def test_exec_names_the_cause_and_then_what_it_took_on_trust():
    launch = request("service", "nodes", {"Ec2SubnetId": "subnet-0123456789abcdef0"})
    program = f"""
import boto3
boto3.client("iam").create_role(RoleName="service", AssumeRolePolicyDocument={json.dumps(trusting("ec2"))!r})
boto3.client("emr").run_job_flow(**{launch!r})"""
    lines = run("exec", "--companion=moto", "--", sys.executable, "-c", program).stderr.splitlines()
    assert any("will fail: service does not trust elasticmapreduce.amazonaws.com" in line for line in lines)
    assert lines[-1].endswith(": instance profile nodes, role nodes, subnet subnet-0123456789abcdef0")
