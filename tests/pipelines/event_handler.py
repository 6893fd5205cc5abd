"""A Lambda that reacts to EMR's events. A rule sends them to a queue, and this script hands each to the handler."""

import json
import re
import time

import boto3
import kit
from kit import check


def handler(event, alerts):
    """Submits work to a new cluster, retries a failed step once, ends the cluster, and reports a failed cluster."""
    emr, detail = boto3.client("emr"), event["detail"]
    cluster, state = detail["clusterId"], detail["state"]
    if event["detail-type"] == "EMR Cluster State Change":
        if state == "WAITING" and "ready for use" in detail["message"]:
            emr.add_job_flow_steps(JobFlowId=cluster, Steps=[kit.step("load", "bash", "-c", "exit 1")])
        if state == "TERMINATED_WITH_ERRORS":
            alerts.append(json.loads(detail["stateChangeReason"])["code"])  # a string of JSON, not an object
    elif state == "FAILED" and detail["name"] == "load":
        emr.add_job_flow_steps(JobFlowId=cluster, Steps=[kit.step("load again", "bash", "-c", "echo ok")])
    elif state == "COMPLETED":
        emr.terminate_job_flows(JobFlowIds=[cluster])


def drive(request):
    """Nothing here polls EMR, as in a real event-driven pipeline."""
    sqs, bridge, name = boto3.client("sqs"), boto3.client("events"), request["Name"]
    queue = sqs.create_queue(QueueName=name)["QueueUrl"]
    arn = sqs.get_queue_attributes(QueueUrl=queue, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"]
    allow = {
        "Effect": "Allow",
        "Principal": {"Service": "events.amazonaws.com"},
        "Action": "sqs:SendMessage",
        "Resource": arn,
    }
    sqs.set_queue_attributes(
        QueueUrl=queue, Attributes={"Policy": json.dumps({"Version": "2012-10-17", "Statement": [allow]})}
    )
    pattern = {"source": ["aws.emr"], "detail-type": ["EMR Cluster State Change", "EMR Step Status Change"]}
    bridge.put_rule(Name=name, EventPattern=json.dumps(pattern))
    bridge.put_targets(Rule=name, Targets=[{"Id": "queue", "Arn": arn}])
    emr, seen, alerts = boto3.client("emr"), [], []
    cluster = emr.run_job_flow(**request)["JobFlowId"]
    try:
        for _ in range(120):
            for message in sqs.receive_message(QueueUrl=queue, MaxNumberOfMessages=10).get("Messages", []):
                sqs.delete_message(QueueUrl=queue, ReceiptHandle=message["ReceiptHandle"])
                event = json.loads(message["Body"])
                if event["detail"]["clusterId"] == cluster:
                    seen.append(event)
                    handler(event, alerts)
            if any(event["detail"]["state"].startswith("TERMINATED") for event in seen):
                return seen, alerts
            time.sleep(15)
        raise AssertionError(f"the cluster did not end in 30 min; {len(seen)} events came")
    finally:
        emr.terminate_job_flows(JobFlowIds=[cluster])


@check("events", "WAITING, a failed step, a retry, the end")
def whole_story():
    seen, _ = drive(kit.cluster("events"))
    story = {(event["detail"].get("stepId") and event["detail"]["name"], event["detail"]["state"]) for event in seen}
    assert {(None, "STARTING"), ("load", "FAILED"), ("load again", "COMPLETED"), (None, "TERMINATED")} <= story, story
    failed = next(event for event in seen if event["detail"]["state"] == "FAILED")
    assert (failed["version"], failed["source"], failed["resources"]) == ("0", "aws.emr", [])
    assert set(failed["detail"]) >= {"severity", "actionOnFailure", "stepId", "name", "clusterId", "state", "message"}
    assert failed["detail"]["severity"] == "ERROR"
    assert re.fullmatch(
        r"Step s-\w+ \(load\) in Amazon EMR cluster j-\w+ \(.+\) failed at [\d-]{10} \d\d:\d\d UTC\.",
        failed["detail"]["message"],
    )


@check("events", "a cluster that a step ends is CRITICAL, with STEP_FAILURE")
def critical():
    seen, alerts = drive(
        kit.cluster("doomed", False, Steps=[kit.step("bad", "bash", "-c", "exit 1", on_failure="TERMINATE_CLUSTER")])
    )
    assert alerts == ["STEP_FAILURE"], alerts
    assert next(e for e in seen if e["detail"]["state"] == "TERMINATED_WITH_ERRORS")["detail"]["severity"] == "CRITICAL"


if __name__ == "__main__":
    kit.main()
