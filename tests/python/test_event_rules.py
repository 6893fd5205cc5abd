"""Each rule of EventBridge gets the events that it would get on AWS, whatever other rules there are."""

import io
import json
import zipfile

import boto3
import pytest
from jobkit import cluster_request
from moto import mock_aws

FROM_EMR = {"EventPattern": json.dumps({"source": ["aws.emr"]})}
SCHEDULED = {"ScheduleExpression": "rate(10 minutes)"}


@pytest.fixture(autouse=True)
def aws():
    with mock_aws(config={"lambda": {"use_docker": False}}):
        yield


def rule(name, trigger, target):
    events = boto3.client("events")
    events.put_rule(Name=name, **trigger)
    events.put_targets(Rule=name, Targets=[{"Id": "only", "Arn": target}])


def function():
    code = io.BytesIO()
    with zipfile.ZipFile(code, "w") as archive:
        archive.writestr("app.py", "def handle(event, context): pass")
    role = boto3.client("iam").create_role(RoleName="app", AssumeRolePolicyDocument="{}")["Role"]["Arn"]
    return boto3.client("lambda").create_function(
        FunctionName="app", Runtime="python3.11", Role=role, Handler="app.handle", Code={"ZipFile": code.getvalue()}
    )["FunctionArn"]


def messages_after_a_launch(trigger):
    queue = boto3.resource("sqs").create_queue(QueueName="inbox")
    rule("to-queue", trigger, queue.attributes["QueueArn"])
    emr = boto3.client("emr")
    emr.get_waiter("cluster_running").wait(ClusterId=emr.run_job_flow(**cluster_request("etl"))["JobFlowId"])
    queue.reload()
    return int(queue.attributes["ApproximateNumberOfMessages"])


@pytest.mark.parametrize("trigger", [FROM_EMR, SCHEDULED], ids=["pattern", "schedule"])
def test_a_lambda_target_does_not_starve_the_queue(emr_sim, trigger):
    rule("to-function", trigger, function())
    assert messages_after_a_launch(FROM_EMR) == 2


@pytest.mark.parametrize("trigger", [SCHEDULED, {**FROM_EMR, "State": "DISABLED"}], ids=["schedule", "disabled"])
def test_a_rule_that_is_scheduled_or_disabled_gets_no_event(emr_sim, trigger):
    assert messages_after_a_launch(trigger) == 0
