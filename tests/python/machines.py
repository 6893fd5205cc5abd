"""Builds state machines, and runs them."""

import json
import time

import boto3
import pytest

EMR = "arn:aws:states:::elasticmapreduce:"
SDK = "arn:aws:states:::aws-sdk:emr:"

LAUNCH = {
    "Name": "nightly",
    "ReleaseLabel": "emr-7.2.0",
    "ServiceRole": "EMR_DefaultRole",
    "JobFlowRole": "EMR_EC2_DefaultRole",
    "Instances": {
        "KeepJobFlowAliveWhenNoSteps": True,
        "InstanceGroups": [
            {"Name": "primary", "InstanceRole": "MASTER", "InstanceType": "m5.xlarge", "InstanceCount": 1},
            {"Name": "storage", "InstanceRole": "CORE", "InstanceType": "m5.xlarge", "InstanceCount": 2},
            {"Name": "workers", "InstanceRole": "TASK", "InstanceType": "m5.xlarge", "InstanceCount": 1},
        ],
    },
}


def step(name, *command):
    jar = {"Jar": "command-runner.jar", "Args": list(command)}
    return {"Name": name, "ActionOnFailure": "CONTINUE", "HadoopJarStep": jar}


def task(resource, parameters, **fields):
    return {"Type": "Task", "Resource": resource, "Parameters": parameters, **fields}


def in_order(**states):
    """A machine that goes through these states, first to last."""
    names = list(states)
    endings = [{"Next": name} for name in names[1:]] + [{"End": True}]
    linked = {name: states[name] | ending for name, ending in zip(names, endings, strict=True)}
    return {"StartAt": names[0], "States": linked}


def up(launch=LAUNCH, **fields):
    return task(EMR + "createCluster.sync", launch, ResultPath="$.up", **fields)


def work(one_step, **fields):
    parameters = {"ClusterId.$": "$.up.ClusterId", "Step": one_step}
    return task(EMR + "addStep.sync", parameters, ResultPath="$.work", **fields)


def down():
    return task(EMR + "terminateCluster.sync", {"ClusterId.$": "$.up.ClusterId"}, ResultPath=None)


def create(definition, name="pipeline"):
    states = boto3.client("stepfunctions")
    role = "arn:aws:iam::123456789012:role/pipeline"
    return states.create_state_machine(name=name, definition=json.dumps(definition), roleArn=role)["stateMachineArn"]


def start(definition, given=None):
    states = boto3.client("stepfunctions")
    return states.start_execution(stateMachineArn=create(definition), input=json.dumps(given or {}))["executionArn"]


def finish(arn, hours=2):
    """Returns an execution as it has ended. It gives up after `hours` of simulated time."""
    states = boto3.client("stepfunctions")
    for _ in range(hours * 12):
        execution = states.describe_execution(executionArn=arn)
        if execution["status"] != "RUNNING":
            return execution
        time.sleep(300)
    pytest.fail(f"the execution is still RUNNING after {hours} simulated hours")


def run(definition, given=None, hours=2):
    return finish(start(definition, given), hours)


def output_of(execution):
    assert execution["status"] == "SUCCEEDED", (execution.get("error"), execution.get("cause"))
    return json.loads(execution["output"])


def clusters():
    return boto3.client("emr").list_clusters()["Clusters"]


def steps_of(cluster_id):
    return boto3.client("emr").list_steps(ClusterId=cluster_id)["Steps"]
