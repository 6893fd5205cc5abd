"""Clients that ignore AWS_ENDPOINT_URL. Each runs where nothing but loopback can be reached."""

import json
import os
import sys
from pathlib import Path

import pytest
from offline import TESTS, offline


def test_version_1_of_the_cli_is_caught_under_exec():
    status, output = offline("emr-sim", "exec", "--", "aws", "emr", "list-clusters", "--region", "us-west-2")
    assert status == 0 and '"Clusters": []' in output and "1 call" in output, output


@pytest.mark.parametrize("exempt", ["*", ".amazonaws.com", "elasticmapreduce.us-west-2.amazonaws.com,com"])
def test_no_proxy_lets_no_aws_host_out(exempt):
    command = ["emr-sim", "exec", "--", "aws", "emr", "list-clusters", "--region", "us-west-2"]
    status, output = offline(*command, env={**os.environ, "NO_PROXY": exempt, "no_proxy": exempt})
    assert status == 0 and "1 call" in output, output


def test_version_1_of_the_cli_is_caught_in_a_shell_that_env_has_pointed_at_serve_even_twice(tmp_path):
    script = """
        for attempt in 1 2; do
            emr-sim serve --journal journal.json &
            eval "$(emr-sim env)"
            aws emr list-clusters --region eu-west-1
            node -e ''
            kill $!; wait
        done
    """
    status, output = offline("sh", "-ec", script, cwd=tmp_path, env={**os.environ, "TMPDIR": str(tmp_path)})
    assert status == 0 and output.count('"Clusters": []') == 2, output
    [call] = json.loads((tmp_path / "journal.json").read_text())["entries"]
    assert (call["operation"], call["region"]) == ("ListClusters", "eu-west-1")


def test_a_client_that_does_not_trust_the_proxy_is_named_as_the_cause():
    job = "import requests; requests.post('https://elasticmapreduce.us-east-1.amazonaws.com', verify=requests.certs.where())"
    status, output = offline("emr-sim", "exec", "--", sys.executable, "-c", job)
    assert status == 1 and "handshake for elasticmapreduce.us-east-1.amazonaws.com failed" in output, output
    assert "did not trust the proxy's certificate" in output.splitlines()[-1]


def test_an_aws_endpoint_with_no_tls_is_caught_too():
    endpoint = "--endpoint-url=http://elasticmapreduce.us-east-1.amazonaws.com"
    status, output = offline("emr-sim", "exec", "--", "aws", "emr", "list-clusters", endpoint)
    assert status == 0 and "1 call" in output, output


def test_it_would_miss_the_simulator_without_the_proxy():
    script = "unset HTTPS_PROXY https_proxy; AWS_MAX_ATTEMPTS=1 aws emr list-clusters --region us-west-2"
    status, output = offline("emr-sim", "exec", "--", "sh", "-c", script)
    assert status != 0 and "made no call" in output, output


def test_the_fixture_catches_old_clients_and_the_cli(tmp_path):
    (tmp_path / "test_old_clients.py").write_text("""
import functools, subprocess
import boto3, pytest
from emr_sim import EmrSim
from moto import mock_aws

KEYLESS = boto3.Session().client("emr", region_name="eu-west-1")
WITH_KEYS = boto3.client("emr", region_name="eu-west-1", aws_access_key_id="AKIAOWN", aws_secret_access_key="own")
S3 = boto3.Session().client("s3", region_name="us-east-1")
cached = functools.cache(lambda: boto3.client("emr"))

@pytest.mark.parametrize("attempt", range(2))
def test_every_call_reaches_the_tests_account(emr_sim, attempt):
    for client in (KEYLESS, WITH_KEYS, cached()):
        client.list_clusters()
    subprocess.run(["aws", "emr", "list-clusters", "--region", "us-west-2"], check=True)
    assert len(emr_sim.calls("ListClusters")) == 4

@mock_aws
def test_beside_moto(emr_sim):
    KEYLESS.list_clusters()
    S3.create_bucket(Bucket="data")
    S3.put_object(Bucket="data", Key="a b", Body=b"one")
    assert boto3.client("s3").get_object(Bucket="data", Key="a b")["Body"].read() == b"one"
    assert len(emr_sim.calls("ListClusters")) == 1

@pytest.mark.parametrize("companion", ["moto", None])
def test_s3_control_has_the_account_in_its_host(companion):
    with mock_aws(), EmrSim(companion=companion):
        assert boto3.client("s3control").list_access_points(AccountId="123456789012")["AccessPointList"] == []
""")
    status, output = offline(sys.executable, "-m", "pytest", "-q", cwd=tmp_path)
    assert status == 0 and "5 passed" in output, output


def test_livy_is_told_that_it_is_not_simulated_in_one_test_after_another(tmp_path):
    (tmp_path / "test_livy.py").write_text("""
import urllib.error, urllib.request
import boto3, pytest

@pytest.mark.parametrize("attempt", range(2))
def test_a_batch(emr_sim, attempt):
    emr_sim.set_world({"clusters": [{"id": "j-1"}]})
    host = boto3.client("emr").describe_cluster(ClusterId="j-1")["Cluster"]["MasterPublicDnsName"]
    for url in (f"http://{host}:8998/batches", f"https://{host}:8443/gateway"):
        with pytest.raises(urllib.error.HTTPError) as refusal:
            urllib.request.urlopen(url, b"{}")
        assert b"is not simulated" in refusal.value.read()
""")
    status, output = offline(sys.executable, "-m", "pytest", "-q", cwd=tmp_path)
    assert status == 0 and "2 passed" in output, output


def test_the_fixture_catches_an_emr_client_of_another_emulator_from_before_the_test(tmp_path):
    (tmp_path / "test_other_emulator.py").write_text("""
import boto3, pytest
from botocore.config import Config
from botocore.exceptions import EndpointConnectionError

ONCE = Config(retries={"total_max_attempts": 1})
FROM_THE_ENVIRONMENT = boto3.Session().client("emr", region_name="us-east-1", config=ONCE)

def test_it_is_caught(emr_sim):
    FROM_THE_ENVIRONMENT.list_clusters()
    assert len(emr_sim.calls("ListClusters")) == 1

def test_an_endpoint_that_the_test_chooses_stays(emr_sim):
    with pytest.raises(EndpointConnectionError):
        boto3.client("emr", endpoint_url="http://127.0.0.1:4566", config=ONCE).list_clusters()
""")
    environment = {**os.environ, "AWS_ENDPOINT_URL": "http://127.0.0.1:4566"}
    status, output = offline(sys.executable, "-m", "pytest", "-q", cwd=tmp_path, env=environment)
    assert status == 0 and "2 passed" in output, output


def test_one_terraform_configuration_makes_a_whole_account(tmp_path):
    """Provider 2.62.0 knows nothing of AWS_ENDPOINT_URL, so each of its calls goes through the proxy."""
    tools = Path(os.environ["TERRAFORM_TOOLS"])
    module = (TESTS.parent / "examples/terraform/emr/main.tf").read_text()
    (tmp_path / "main.tf").write_text(module)
    (tmp_path / "provider.tf").write_text('provider "aws" { region = "us-east-2" }')
    (tmp_path / "world.yaml").write_text("exists: {from_companion: true}")
    script = f"""
        export PATH={tools}/terraform-0.12.31/bin:$PATH CHECKPOINT_DISABLE=1
        terraform init -no-color -plugin-dir={tools}/terraform-provider-aws-2.62.0/bin
        terraform apply -no-color -auto-approve -var instance_profile=etl-nodse
        terraform apply -no-color -auto-approve
    """
    flags = ["--companion=moto", "--world=world.yaml", "--journal=journal.json", "--clock=instant"]
    status, output = offline("emr-sim", "exec", *flags, "--", "sh", "-c", script, cwd=tmp_path)
    assert status == 0 and "Invalid InstanceProfile: etl-nodse" in output, output

    entries = json.loads((tmp_path / "journal.json").read_text())["entries"]
    cluster = [entry for entry in entries if entry.get("operation") == "DescribeCluster"][-1]["response"]["Cluster"]
    assert cluster["Status"]["State"] == "WAITING"
    assert cluster["Ec2InstanceAttributes"]["Ec2AvailabilityZone"] == "us-east-2c"


def test_terraform_assumes_a_role_in_another_account_from_a_named_profile(tmp_path):
    tools = Path(os.environ["TERRAFORM_TOOLS"])
    (tmp_path / "main.tf").write_text("""
        provider "aws" {
          profile             = "prod"
          allowed_account_ids = ["111122223333"]
          assume_role { role_arn = "arn:aws:iam::111122223333:role/deploy" }
        }
        data "aws_emr_release_labels" "all" {}
    """)
    terraform = f"{tools}/terraform-1.15.5/bin/terraform"
    script = f"{terraform} init -plugin-dir={tools}/terraform-provider-aws-6.46.0/plugins && {terraform} plan"
    command = ["emr-sim", "exec", "--profile=prod", "--journal=journal.json", "--", "sh", "-c", script]
    status, output = offline(*command, cwd=tmp_path, env={**os.environ, "CHECKPOINT_DISABLE": "1"})
    assert status == 0, output
    entries = json.loads((tmp_path / "journal.json").read_text())["entries"]
    assert {entry["account"] for entry in entries if entry["operation"] == "ListReleaseLabels"} == {"111122223333"}
