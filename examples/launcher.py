"""Launches a cluster with three steps, and polls each of them every 30 seconds, as many real launchers do."""

import sys
import time

import boto3

POLL_SECONDS = 30
STEP_NAMES = ["extract", "transform", "load"]


def main() -> None:
    emr = boto3.client("emr")
    cluster = emr.run_job_flow(
        Name="nightly",
        ReleaseLabel="emr-7.2.0",
        ServiceRole="EMR_DefaultRole",
        JobFlowRole="EMR_EC2_DefaultRole",
        Instances={"MasterInstanceType": "m5.xlarge", "InstanceCount": 1, "KeepJobFlowAliveWhenNoSteps": True},
    )["JobFlowId"]
    try:
        for name in STEP_NAMES:
            step = {"Name": name, "HadoopJarStep": {"Jar": "command-runner.jar", "Args": ["sleep", "600"]}}
            step_id = emr.add_job_flow_steps(JobFlowId=cluster, Steps=[step])["StepIds"][0]
            while True:
                state = emr.describe_step(ClusterId=cluster, StepId=step_id)["Step"]["Status"]["State"]
                if state not in ("PENDING", "RUNNING"):
                    break
                time.sleep(POLL_SECONDS)
            if state != "COMPLETED":
                sys.exit(f"the step {name} is {state}")
    finally:
        emr.terminate_job_flows(JobFlowIds=[cluster])


if __name__ == "__main__":
    main()
