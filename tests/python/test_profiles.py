"""Named profiles and roles in Python, with each kind of companion."""

import os
import sys
from contextlib import ExitStack

import boto3
import pytest
from botocore.exceptions import ClientError, ProfileNotFound
from emr_sim import EmrSim
from jobkit import cluster_request
from moto import mock_aws
from offline import offline

OTHER_ACCOUNT = "111122223333"
CONFIG = f"""
[profile keys]
region = ap-south-1
aws_access_key_id = AKIAREALKEYREALKEY00
aws_secret_access_key = real

[profile prod]
region = eu-west-1
role_arn = arn:aws:iam::{OTHER_ACCOUNT}:role/deploy
source_profile = keys
mfa_serial = arn:aws:iam::{OTHER_ACCOUNT}:mfa/me
"""


@pytest.fixture(autouse=True)
def users_config(tmp_path, monkeypatch):
    (tmp_path / "config").write_text(CONFIG)
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))


@pytest.fixture(params=["alone", "moto", "mock_aws"])
def sim(request):
    with ExitStack() as stack:
        if request.param == "mock_aws":
            stack.enter_context(mock_aws())
        yield stack.enter_context(EmrSim(companion="moto" if request.param == "moto" else None))


def launch(session):
    return session.client("emr").run_job_flow(**cluster_request("etl"))["ClusterArn"]


def test_a_profiles_role_takes_the_test_to_its_account_and_the_fixture_follows(sim):
    sim.fault("error", operation="RunJobFlow", code="Unlucky", message="Try again.", times=1)
    prod = boto3.Session(profile_name="prod")
    with pytest.raises(ClientError, match="Unlucky"):
        launch(prod)

    assert f":eu-west-1:{OTHER_ACCOUNT}:" in launch(prod)
    assert prod.client("sts").get_caller_identity()["Arn"].endswith(f"{OTHER_ACCOUNT}:assumed-role/deploy/emr-sim")
    assert sim.eventbridge_events()[0]["account"] == OTHER_ACCOUNT
    assert [finding.check for finding in sim.findings()] == ["left-running"]
    assert boto3.client("sts").get_caller_identity()["Account"] == sim.account
    assert boto3.client("emr", region_name="eu-west-1").list_clusters()["Clusters"] == []


@mock_aws
def test_a_users_key_from_the_companion_is_that_users(emr_sim):
    iam = boto3.Session(profile_name="prod").client("iam")
    arn = iam.create_user(UserName="ada", Path="/team/")["User"]["Arn"]
    iam.attach_user_policy(UserName="ada", PolicyArn="arn:aws:iam::aws:policy/AdministratorAccess")
    key = iam.create_access_key(UserName="ada")["AccessKey"]
    ada = boto3.Session(key["AccessKeyId"], key["SecretAccessKey"])

    assert OTHER_ACCOUNT in arn and OTHER_ACCOUNT in launch(ada)
    assert ada.client("sts").get_caller_identity()["Arn"] == emr_sim.calls("RunJobFlow")[0]["caller"] == arn
    assert OTHER_ACCOUNT in ada.client("sqs").create_queue(QueueName="jobs")["QueueUrl"]
    temporary = ada.client("sts").get_session_token()["Credentials"]
    assert OTHER_ACCOUNT in launch(boto3.Session(temporary["AccessKeyId"], "fake", temporary["SessionToken"]))


def test_the_account_that_moto_is_told_to_use_is_emrs_too(monkeypatch):
    monkeypatch.setenv("MOTO_ACCOUNT_ID", "444455556666")
    with EmrSim(), mock_aws():
        assert boto3.client("sts").get_caller_identity()["Account"] == launch(boto3).split(":")[4] == "444455556666"


@pytest.mark.emr_sim(region="us-west-2")
@pytest.mark.parametrize(("name", "region"), [("keys", "ap-south-1"), ("default", "us-west-2"), ("any", "us-west-2")])
def test_any_name_works_with_fake_keys(emr_sim, name, region):
    session = boto3.Session(profile_name=name)
    assert (session.profile_name, session.get_credentials().secret_key) == (name, "fake")
    assert f":{region}:{emr_sim.account}:" in launch(session)
    assert boto3.Session(profile_name=name, region_name="ca-central-1").region_name == "ca-central-1"


def test_a_name_is_unknown_again_afterwards_and_in_the_tests_own_files(tmp_path, monkeypatch):
    with EmrSim():
        boto3.Session(profile_name="any")
        with monkeypatch.context() as own, pytest.raises(ProfileNotFound):
            own.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
            own.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
            boto3.Session(profile_name="any")
    with pytest.raises(ProfileNotFound):
        boto3.Session(profile_name="any")


@pytest.mark.parametrize("clock", ["auto", "manual"])
def test_the_cli_follows_a_profile_under_exec_and_caches_its_role_under_a_name_of_its_own(tmp_path, clock):
    script = f"""
        aws emr list-clusters --profile prod
        AWS_PROFILE=prod aws sts get-caller-identity
        {sys.executable} -c 'import boto3; boto3.Session(profile_name="any").client("emr").list_clusters()'
    """
    command = ["emr-sim", "exec", f"--clock={clock}", "--journal=journal.json", "--", "sh", "-ec", script]
    status, output = offline(*command, cwd=tmp_path, env={**os.environ, "HOME": str(tmp_path)})
    assert status == 0 and "assumed-role/deploy/emr-sim" in output, output
    assert f'"account":"{OTHER_ACCOUNT}","region":"eu-west-1"' in (tmp_path / "journal.json").read_text()
    [cached] = (tmp_path / ".aws/cli/cache").iterdir()
    assert "deploy/emr-sim" in cached.read_text()
