"""The companion: forwarding, look-ups, logs and metrics, and the moto of `@mock_aws` in its place."""

import gzip
import json
import re
import subprocess
import urllib.request
from datetime import timedelta

import boto3
import pytest
from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.exceptions import ClientError, WaiterError
from botocore.httpsession import URLLib3Session
from emr_sim import EmrSim, SimulatorError
from jobkit import cluster_request
from moto import mock_aws

with_moto = pytest.mark.emr_sim(companion="moto", clock="manual")


def command(name, *args):
    return {"Name": name, "ActionOnFailure": "CONTINUE", "HadoopJarStep": {"Jar": "command-runner.jar", "Args": args}}


def launch(*steps, instances=None, **more):
    request = cluster_request("etl", LogUri="s3://data/logs", Steps=steps, **more)
    del request["Instances"]["Ec2SubnetId"]
    request["Instances"].update(instances or {})
    return boto3.client("emr").run_job_flow(**request)["JobFlowId"]


def describe(cluster):
    return boto3.client("emr").describe_cluster(ClusterId=cluster)["Cluster"]


def step_states(cluster):
    return [step["Status"]["State"] for step in reversed(boto3.client("emr").list_steps(ClusterId=cluster)["Steps"])]


def bucket():
    made = boto3.resource("s3").Bucket("data")
    made.create()
    return made


def logs():
    """Returns the text of each log by its key, with the ids left out."""
    objects = boto3.resource("s3").Bucket("data").objects.filter(Prefix="logs/")
    ids = r"(?<=/)(j|s|i)-\w+|_\d{13}_\d{4}"
    return {re.sub(ids, "*", log.key): gzip.decompress(log.get()["Body"].read()).decode() for log in objects}


@pytest.mark.parametrize("attempt", range(2))
@with_moto
def test_each_test_has_an_empty_companion_and_the_journal_has_no_body(emr_sim, attempt):
    bucket().put_object(Key="a b+é", Body=b"SECRET-CONTENT")
    url = boto3.client("s3").generate_presigned_url("get_object", {"Bucket": "data", "Key": "a b+é"})
    with urllib.request.urlopen(url) as response:
        assert (response.read(), response.headers["content-security-policy"]) == (b"SECRET-CONTENT", "sandbox")
    assert emr_sim.account in boto3.client("sqs").create_queue(QueueName="jobs")["QueueUrl"]
    with pytest.raises(ClientError, match="NoSuchEntity"):
        boto3.client("iam").get_role(RoleName="nobody")

    assert [(call["operation"], call["status"]) for call in emr_sim.calls()] == [
        ("s3:CreateBucket", 200),
        ("s3:PutObject", 200),
        ("s3:GetObject", 200),
        ("sqs:CreateQueue", 200),
        ("iam:GetRole", 404),
    ]
    assert "SECRET" not in json.dumps(emr_sim.journal())


@with_moto
def test_a_call_to_s3_control_is_not_taken_for_one_about_an_object(emr_sim):
    url = f"{emr_sim.url}/v20180820/configuration/publicAccessBlock"
    request = AWSRequest("DELETE", url, {"x-amz-account-id": emr_sim.account})
    S3SigV4Auth(boto3.Session().get_credentials(), "s3", "us-east-1").add_auth(request)
    URLLib3Session().send(request.prepare())
    assert [(call["operation"], call.get("request")) for call in emr_sim.calls()] == [("s3:DELETE", None)]


@with_moto
def test_a_spark_step_and_a_bootstrap_action_leave_logs_after_the_delay(emr_sim):
    data = bucket()
    for key in ("job.py", "setup.sh"):
        data.put_object(Key=key)
    entry = {"exit_code": 3, "stdout": "12 rows", "stderr": "no table", "outputs": {"s3://data/out/part": "a,1"}}
    emr_sim.set_world({"steps": [entry], "bootstrap_actions": [{"stdout": "done"}], "timings": {"log_delay": "1h"}})
    action = {"Name": "setup", "ScriptBootstrapAction": {"Path": "s3://data/setup.sh"}}
    launch(command("load", "spark-submit", "s3://data/job.py"), BootstrapActions=[action])

    emr_sim.advance("30m")
    assert (logs(), data.Object("out/part").get()["Body"].read()) == ({}, b"a,1")
    emr_sim.advance("1h")
    found = logs()
    assert sorted(found) == [
        "logs/*/containers/application*/container*_01_000001/stderr.gz",
        "logs/*/containers/application*/container*_01_000001/stdout.gz",
        *(f"logs/*/node/*/bootstrap-actions/1/{name}.gz" for name in ("controller", "stderr", "stdout")),
        *(f"logs/*/steps/*/{name}.gz" for name in ("controller", "stderr", "stdout")),
    ]
    assert found["logs/*/steps/*/stdout.gz"] == "12 rows"
    assert found["logs/*/steps/*/stderr.gz"].endswith("no table\nCommand exiting with ret '3'\n")
    assert found["logs/*/steps/*/controller.gz"].endswith("Z WARN Step failed with exitCode 3 and took 60 seconds\n")
    assert found["logs/*/node/*/bootstrap-actions/1/stdout.gz"] == "done"


@with_moto
def test_a_script_counts_as_it_is_when_its_step_starts(emr_sim):
    data = bucket()
    data.put_object(Key="removed.py")
    urls = ["s3://data/late.py", "s3://data/removed.py", "s3://data/never.py", "s3://unknown-bucket/job.py"]
    cluster = launch(*(command("job", "spark-submit", url) for url in urls))
    data.put_object(Key="late.py")
    data.Object("removed.py").delete()
    emr_sim.advance("1h")
    assert step_states(cluster) == ["COMPLETED", "FAILED", "FAILED", "COMPLETED"]


@with_moto
def test_a_missing_file_fails_its_step_in_the_programs_words_and_a_folder_is_not_missing(emr_sim):
    bucket().put_object(Key="conf dir/a.xml")
    cluster = launch(
        command("copy", "aws", "s3", "cp", "s3://data/absent.jar", "."),
        command("job", "spark-submit", "--files", "s3://data/conf", "job.py"),
        command("job", "spark-submit", "--files", "s3://data/conf dir", "job.py"),
    )
    emr_sim.advance("1h")
    assert step_states(cluster) == ["FAILED", "FAILED", "COMPLETED"]

    copy = ["aws", "s3", "cp", "s3://data/absent.jar", "."]
    real_message = subprocess.run(copy, capture_output=True, text=True, check=False).stderr
    step = boto3.client("emr").list_steps(ClusterId=cluster)["Steps"][-1]["Id"]
    log = boto3.client("s3").get_object(Bucket="data", Key=f"logs/{cluster}/steps/{step}/stderr.gz")["Body"].read()
    assert gzip.decompress(log).decode() == f"{real_message}Command exiting with ret '1'\n"


@pytest.mark.parametrize(
    ("options", "defaults"), [(["--deploy-mode", "cluster"], {}), ([], {"spark.submit.deployMode": "cluster"})]
)
@with_moto
def test_in_cluster_mode_what_a_driver_prints_is_only_in_its_containers_log(emr_sim, options, defaults):
    bucket()
    emr_sim.set_world({"steps": [{"exit_code": 1, "stdout": "12 rows", "stderr": "no table"}]})
    configurations = [{"Classification": "spark-defaults", "Properties": defaults}]
    launch(command("load", "spark-submit", *options, "job.py"), Configurations=configurations)
    emr_sim.advance("1h")

    found = logs()
    container = "logs/*/containers/application*/container*_01_000001"
    assert (found[f"{container}/stdout.gz"], found[f"{container}/stderr.gz"]) == ("12 rows", "no table\n")
    assert found["logs/*/steps/*/stdout.gz"] == ""
    assert "no table" not in found["logs/*/steps/*/stderr.gz"]
    assert "finished with failed status" in found["logs/*/steps/*/stderr.gz"]


@pytest.mark.parametrize(
    ("disabled", "folders"),
    [
        (["application-logs"], {"node", "steps"}),
        (["system-logs"], {"containers", "steps"}),
        (["application-logs", "system-logs"], set()),
    ],
)
@with_moto
def test_logs_of_a_disabled_type_are_not_written(emr_sim, disabled, folders):
    bucket()
    launch(
        command("load", "spark-submit", "job.py"),
        ReleaseLabel="emr-7.13.0",
        BootstrapActions=[{"Name": "setup", "ScriptBootstrapAction": {"Path": "file:///bin/true"}}],
        MonitoringConfiguration={
            "S3LoggingConfiguration": {"LogTypeUploadPolicy": dict.fromkeys(disabled, "disabled")}
        },
    )
    emr_sim.advance("1h")
    assert {key.split("/")[2] for key in logs()} == folders


@with_moto
def test_a_metric_has_its_unit_and_follows_the_load(emr_sim):
    emr_sim.set_world({"steps": [{"vcpus": 1000, "duration": "2h"}]})
    cluster = launch(command("job", "spark-submit", "job.py"))
    emr_sim.advance("1h")
    points = boto3.client("cloudwatch").get_metric_statistics(
        Namespace="AWS/ElasticMapReduce",
        MetricName="YARNMemoryAvailablePercentage",
        Dimensions=[{"Name": "JobFlowId", "Value": cluster}],
        StartTime=emr_sim.now() - timedelta(minutes=30),
        EndTime=emr_sim.now(),
        Period=300,
        Statistics=["Average"],
        Unit="Percent",
    )["Datapoints"]
    assert {point["Average"] for point in points} == {0}


@with_moto
def test_a_url_with_no_bucket_fails_its_step_and_not_the_companion(emr_sim):
    request = cluster_request("etl", LogUri="s3:///logs", Steps=[command("job", "spark-submit", "s3:///job.py")])
    cluster = boto3.client("emr").run_job_flow(**request)["JobFlowId"]
    emr_sim.advance("1h")
    assert step_states(cluster) == ["FAILED"]


@with_moto
def test_what_the_companion_lacks_exists_unless_the_world_says_otherwise(emr_sim):
    ec2 = boto3.client("ec2")
    vpc = ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    subnet = ec2.create_subnet(VpcId=vpc, CidrBlock="10.0.1.0/24", AvailabilityZone="us-east-1d")["Subnet"]["SubnetId"]
    group = ec2.create_security_group(GroupName="open", Description="open", VpcId=vpc)["GroupId"]
    ec2.authorize_security_group_ingress(GroupId=group, IpProtocol="tcp", FromPort=80, ToPort=80, CidrIp="0.0.0.0/0")

    def ending_of(**instances):
        cluster = launch(instances=instances, ServiceRole="service", JobFlowRole="nodes")
        emr_sim.advance("10m")
        return describe(cluster)["Status"]["StateChangeReason"]["Message"]

    lenient = launch(instances={"Ec2SubnetId": subnet, "Ec2KeyName": "none"})
    assert describe(lenient)["Ec2InstanceAttributes"]["Ec2AvailabilityZone"] == "us-east-1d"
    assert "ready" in ending_of(Ec2SubnetId=subnet, Ec2KeyName="none")
    assert group in ending_of(AdditionalMasterSecurityGroups=[group])

    emr_sim.set_world({"exists": {"from_companion": True}})
    with pytest.raises(ClientError, match="Invalid InstanceProfile: nodes"):
        ending_of()
    boto3.client("iam").create_instance_profile(InstanceProfileName="nodes")
    assert "role/service" in ending_of()
    boto3.client("iam").create_role(RoleName="service", AssumeRolePolicyDocument="{}")
    assert "ready" in ending_of()
    assert "key" in ending_of(Ec2KeyName="none")
    assert "subnet-00000001" in ending_of(Ec2SubnetId="subnet-00000001")
    assert "sg-00000001" in ending_of(AdditionalMasterSecurityGroups=["sg-00000001"])
    assert "No route" in ending_of(Ec2SubnetId=subnet)


@with_moto
def test_a_janitor_reads_is_idle_and_a_year_sends_a_days_points(emr_sim):
    emr_sim.set_world({"clusters": [{"launch": {"Steps": [command("job", "sleep", "2h")]}, "age": "9h"}]})
    cluster = boto3.client("emr").list_clusters()["Clusters"][0]["Id"]

    def idleness(since):
        points = boto3.client("cloudwatch").get_metric_statistics(
            Namespace="AWS/ElasticMapReduce",
            MetricName="IsIdle",
            Dimensions=[{"Name": "JobFlowId", "Value": cluster}],
            StartTime=emr_sim.now() - since,
            EndTime=emr_sim.now() + timedelta(seconds=1),
            Period=300,
            Statistics=["Average"],
        )["Datapoints"]
        return [point["Average"] for point in sorted(points, key=lambda point: point["Timestamp"])]

    history = idleness(timedelta(hours=10))
    assert (len(history), history.count(0), set(history[-80:])) == (107, 24, {1})
    emr_sim.advance("1y")
    assert idleness(timedelta(days=2)) == [1] * 288


@pytest.fixture
def aws_credentials(monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "testing")


@pytest.fixture
def moto_fixture():
    with mock_aws():
        yield


def check_beside_moto(emr_sim):
    from moto.s3.models import s3_backends

    bucket()
    emr_sim.set_world({"steps": [{"exit_code": 7}]})
    cluster = launch(command("job", "true"))
    emr_sim.advance("10m")
    assert step_states(cluster) == ["FAILED"]
    assert "ret '7'" in logs()["logs/*/steps/*/stderr.gz"]
    assert len(s3_backends["123456789012"]["aws"].get_bucket("data").keys) == 3
    assert boto3.client("iam").list_roles()["Roles"] == boto3.client("sqs").list_queues().get("QueueUrls", [])
    assert [finding.check for finding in emr_sim.findings()] == ["left-running"]


@mock_aws
def test_with_the_decorator(emr_sim):
    check_beside_moto(emr_sim)


def test_with_moto_first(moto_fixture, emr_sim):
    check_beside_moto(emr_sim)


def test_with_moto_last(emr_sim, aws_credentials, moto_fixture):
    check_beside_moto(emr_sim)


def test_other_services_are_refused_again_once_the_mock_has_ended(emr_sim):
    with mock_aws():
        bucket()
    with pytest.raises(ClientError, match="companion"):
        bucket()


def test_another_account_is_reached_only_on_purpose(emr_sim):
    for key in ("AKIAANY", "111122223333"):
        boto3.client("emr", aws_access_key_id=key, aws_secret_access_key="fake").list_clusters()
    assert [call["account"] for call in emr_sim.calls("ListClusters")] == [emr_sim.account, "111122223333"]


def test_tests_that_share_a_companion_by_its_url_have_an_account_each():
    with EmrSim(companion="moto") as keeper:
        url = keeper._server.companion_url
        clients = []
        for _ in range(2):
            with EmrSim(companion=url) as sim:
                clients.append(boto3.client("sts"))
                assert {client.get_caller_identity()["Account"] for client in clients} == {sim.account}
                assert boto3.client("sqs").list_queues().get("QueueUrls") is None
                boto3.client("sqs").create_queue(QueueName="jobs")


@pytest.mark.parametrize("region", ["us-east-1", "eu-west-1"])
def test_a_worlds_buckets_are_made_in_each_mock_and_take_the_logs_of_its_clusters(region):
    old_cluster = {"launch": {"LogUri": "s3://data/logs", "Steps": [command("job", "true")]}}
    with EmrSim(region=region) as sim:
        sim.set_world({"buckets": ["data", "scripts"]})
        for _ in range(2):
            with mock_aws():
                assert [made.name for made in boto3.resource("s3").buckets.all()] == ["data", "scripts"]
        with mock_aws():
            sim.set_world({"buckets": ["data"], "clusters": [old_cluster]})
            assert "logs/*/steps/*/stdout.gz" in logs()
            location = boto3.client("s3").get_bucket_location(Bucket="data")["LocationConstraint"]
            assert (location or "us-east-1") == region


@pytest.mark.parametrize(
    ("world", "message"),
    [
        ("buckets: [data]", "`buckets` needs a companion"),
        ("buckets: ['s3://data']", "with no `s3://`"),
        (f"buckets: {['data'] * 101}", "limit of 100"),
        ("clusters: [{id: j-lower}]", "a cluster's id is `j-`"),
        ("clusters: [{id: j-1}, {id: j-1, region: eu-west-1}]", "an earlier cluster of the world has this id"),
    ],
)
def test_what_a_world_cannot_make_is_refused(tmp_path, world, message):
    (tmp_path / "world.yaml").write_text(world)
    command = ["emr-sim", "exec", f"--world={tmp_path}/world.yaml", "true"]
    ran = subprocess.run(command, capture_output=True, text=True, check=False)
    assert ran.returncode == 2 and message in ran.stderr, ran.stderr


@pytest.mark.parametrize(
    ("service", "operation", "arguments"),
    [
        ("dynamodbstreams", "list_streams", {}),
        ("timestream-write", "describe_endpoints", {}),
        ("sagemaker-runtime", "invoke_endpoint", {"EndpointName": "model", "Body": b"x"}),
        ("iot-data", "publish", {"topic": "news"}),
        ("dsql", "list_clusters", {}),
        ("ses", "list_identities", {}),
        ("route53", "list_hosted_zones", {}),
    ],
)
@mock_aws
def test_a_service_whose_host_is_not_named_as_its_signature_is_reaches_the_mock(emr_sim, service, operation, arguments):
    assert getattr(boto3.client(service), operation)(**arguments)["ResponseMetadata"]["HTTPStatusCode"] == 200


@pytest.mark.parametrize("attempt", range(2))
@with_moto
def test_awss_managed_policies_are_there_when_they_are_needed(emr_sim, attempt):
    iam, policy = boto3.client("iam"), "arn:aws:iam::aws:policy/AmazonS3FullAccess"
    iam.create_role(RoleName="etl", AssumeRolePolicyDocument="{}")
    iam.attach_role_policy(RoleName="etl", PolicyArn=policy)
    assert iam.get_policy(PolicyArn=policy)["Policy"]["AttachmentCount"] == 1


def test_a_companion_that_dies_is_a_loud_error():
    def lose_moto_and_launch():
        with EmrSim(companion="moto") as sim:
            subprocess.run(
                ["pkill", "-KILL", "-P", str(sim._server._process._child.pid), "-f", "moto_server"], check=True
            )
            with pytest.raises(ClientError, match="cannot be reached"):
                launch(command("job", "spark-submit", "s3://data/job.py"))
            with pytest.raises(ClientError, match="cannot be reached"):
                bucket()

    with pytest.warns(UserWarning, match="companion"), pytest.raises(SimulatorError, match="moto_server ended"):
        lose_moto_and_launch()


@pytest.mark.parametrize("ending", ["exit 0", "kill -KILL $PPID"])
def test_moto_does_not_outlive_exec(ending):
    script = f"pgrep -P $PPID -f 'bin/moto_serve[r]'; {ending}"
    command = ["emr-sim", "exec", "--companion=moto", "--", "sh", "-c", script]
    pid = int(subprocess.run(command, capture_output=True, check=False).stdout)
    wait = f"while ps -o stat= -p {pid} | grep -qv Z; do sleep 0.05; done"
    subprocess.run(["sh", "-c", wait], timeout=30, check=True)


@pytest.mark.parametrize("clock", ["auto", "shared", "manual"])
def test_a_callback_decides_each_step_and_a_waiter_waits_for_it(clock):
    def run(step):
        if step.name == "raises":
            raise KeyError("no such table")
        boto3.client("s3").put_object(Bucket="data", Key=step.name, Body=step.environment["MODE"])
        return int(step.args[1]) or None

    export = {"Classification": "export", "Properties": {"MODE": "test"}}
    spark_env = [{"Classification": "spark-env", "Configurations": [export]}]
    with mock_aws(), EmrSim(clock=clock) as sim:
        data = bucket()
        sim.set_world({"steps": [{"name": "scripted", "duration": "0s"}], "timings": {"launch": "0s"}})
        sim.on_step(run)
        emr = boto3.client("emr")
        cluster = launch(Configurations=spark_env)
        for name, code in [("scripted", "1"), ("ok", "0"), ("fails", "2"), ("raises", "0")]:
            step = emr.add_job_flow_steps(JobFlowId=cluster, Steps=[command(name, "job", code)])["StepIds"][0]
            if clock == "manual":
                sim.advance("5s")
            try:
                emr.get_waiter("step_complete").wait(ClusterId=cluster, StepId=step, WaiterConfig={"MaxAttempts": 2})
            except WaiterError as error:
                assert "FAILED" in str(error)
        assert step_states(cluster) == ["COMPLETED", "COMPLETED", "FAILED", "FAILED"]
        assert [item.key for item in data.objects.all() if "/" not in item.key] == ["fails", "ok"]
        stderr = data.Object(f"logs/{cluster}/steps/{step}/stderr.gz").get()["Body"].read()
        assert "KeyError: 'no such table'" in gzip.decompress(stderr).decode()
        assert sim.eventbridge_events()[-2]["detail"]["severity"] == "ERROR"


@pytest.mark.emr_sim(companion="moto", run_steps=True)
def test_real_steps_use_the_companion_and_their_journal_replays_without_either(emr_sim, tmp_path):
    data = bucket()
    data.put_object(Key="run.sh", Body=b'echo "$1" | aws s3 cp - s3://data/out; echo copied')
    runner = "s3://us-east-1.elasticmapreduce/libs/script-runner/script-runner.jar"
    script = {**command("script"), "HadoopJarStep": {"Jar": runner, "Args": ["s3://data/run.sh", "hello"]}}
    missing = command("missing", "spark-submit", "s3://data/none.py")
    cluster = launch(command("unknown", "no-such-program"), missing, script)
    emr = boto3.client("emr")
    last = emr.list_steps(ClusterId=cluster)["Steps"][0]["Id"]
    emr.get_waiter("step_complete").wait(ClusterId=cluster, StepId=last)
    assert step_states(cluster) == ["FAILED", "FAILED", "COMPLETED"]
    assert data.Object("out").get()["Body"].read() == b"hello\n"
    assert gzip.decompress(data.Object(f"logs/{cluster}/steps/{last}/stdout.gz").get()["Body"].read()) == b"copied\n"

    (tmp_path / "run.json").write_text(json.dumps(emr_sim.journal()))
    replay = "emr-sim to-scenario run.json > replay.yaml && emr-sim run replay.yaml"
    subprocess.run(replay, shell=True, cwd=tmp_path, check=True)


def test_a_scenario_gets_a_companion_of_its_own(tmp_path):
    upload = {"run": ["aws", "s3", "mb", "s3://data"]}
    steps = [upload, {"launch": {"Steps": [command("job", "spark-submit", "s3://data/none.py")]}}]
    steps += [{"wait": "WAITING"}, {"call": "ListSteps", "with": {"ClusterId": "${cluster}"}}]
    steps[-1]["expect"] = {"Steps[0].Status.State": "FAILED"}
    empty = [{"run": ["aws", "s3", "ls"], "expect": {"stdout": ""}}]
    for name, content in [("a", steps), ("b", empty)]:
        (tmp_path / f"{name}.json").write_text(json.dumps({"name": name, "steps": content}))
    subprocess.run(["emr-sim", "run", "-j1", "--companion=moto", tmp_path], check=True)
