"""What the Python programs here have in common."""

import os

import boto3

emr = boto3.client("emr", endpoint_url=os.environ["AWS_ENDPOINT_URL"])


def launch(seconds):
    """Starts a cluster with one step of that length, and returns the arguments that describe the step."""
    step = {"Name": "work", "HadoopJarStep": {"Jar": "command-runner.jar", "Args": ["bash", "-c", f"sleep {seconds}"]}}
    cluster = emr.run_job_flow(
        Name="clock",
        ReleaseLabel="emr-7.2.0",
        ServiceRole="EMR_DefaultRole",
        JobFlowRole="EMR_EC2_DefaultRole",
        Instances={"MasterInstanceType": "m5.xlarge", "InstanceCount": 1},
        Steps=[step],
    )["JobFlowId"]
    return {"ClusterId": cluster, "StepId": emr.list_steps(ClusterId=cluster)["Steps"][0]["Id"]}


def state(step):
    return emr.describe_step(**step)["Step"]["Status"]["State"]
