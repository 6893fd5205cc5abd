"""Takes the CDK app through its whole life. `tests/cdk/run` starts this under `exec`."""

import json
import subprocess
import tempfile
import time
from pathlib import Path

import boto3

APP = Path(__file__).resolve().with_name("app.cjs")
emr, states = boto3.client("emr"), boto3.client("stepfunctions")


def cdk(folder, *words):
    subprocess.run(["cdk", "--app", f"node '{APP}'", "--no-notices", *words], cwd=folder, check=True)


def deploy(folder, *words):
    cdk(folder, "deploy", "--all", "--require-approval=never", "--outputs-file=outputs.json", *words)
    return json.loads(Path(folder, "outputs.json").read_text())["Analytics"]


def run(machine):
    arn = states.start_execution(stateMachineArn=machine)["executionArn"]
    while (execution := states.describe_execution(executionArn=arn))["status"] == "RUNNING":
        time.sleep(30)
    return execution


def states_by_name():
    return {cluster["Name"]: cluster["Status"]["State"] for cluster in emr.list_clusters()["Clusters"]}


with tempfile.TemporaryDirectory() as folder:
    cdk(folder, "bootstrap")
    outputs = deploy(folder)
    assert states_by_name() == {"lasting": "WAITING"}

    execution = run(outputs["MachineArn"])
    assert execution["status"] == "SUCCEEDED", execution
    assert json.loads(execution["output"])["work"]["Step"]["Status"]["State"] == "COMPLETED"

    assert deploy(folder, "--context=nodes=3") == outputs
    assert len(emr.list_instances(ClusterId=outputs["ClusterId"], InstanceStates=["RUNNING"])["Instances"]) == 4

    cdk(folder, "destroy", "--all", "--force")
    assert states_by_name() == {"lasting": "TERMINATED", "nightly": "TERMINATED"}
    assert [stack["StackName"] for stack in boto3.client("cloudformation").describe_stacks()["Stacks"]] == [
        "CDKToolkit"
    ]
