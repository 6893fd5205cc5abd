"""Three correct clients, each of another shape than launcher.py. None of them should get a finding.

Usage: correct.py transient|submitter|janitor
"""

import signal
import sys
import time
import uuid
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from typing import Any

import botocore.session
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

ALIVE = ["STARTING", "BOOTSTRAPPING", "RUNNING", "WAITING"]
UNFINISHED = ["PENDING", "RUNNING", "CANCEL_PENDING"]
SETTLE = 30  # After this long, a read is taken to show a write.

session = botocore.session.get_session()
emr = session.create_client("emr", config=Config(retries={"mode": "standard", "total_max_attempts": 10}))


def each(operation: str, key: str, **request: Any) -> Iterator[Any]:
    for page in emr.get_paginator(operation).paginate(**request):
        yield from page[key]


def step(name: str, on_failure: str) -> dict[str, Any]:
    command = {"Jar": "command-runner.jar", "Args": ["spark-submit", "/home/hadoop/job.py"]}
    return {"Name": name, "ActionOnFailure": on_failure, "HadoopJarStep": command}


def transient() -> None:
    """Runs a step on a cluster that ends by itself. It lets the SDK retry, and ends any twin before that can boot."""
    name = f"report-{uuid.uuid4().hex}"
    cluster = None
    try:
        cluster = emr.run_job_flow(
            Name=name,
            ReleaseLabel="emr-7.2.0",
            Applications=[{"Name": "Spark"}],
            ServiceRole="EMR_DefaultRole",
            JobFlowRole="EMR_EC2_DefaultRole",
            Instances={"MasterInstanceType": "m5.xlarge", "InstanceCount": 1},
            Steps=[step("report", "TERMINATE_CLUSTER")],
        )["JobFlowId"]
        end_all_named(name, but=cluster)
        while (status := emr.describe_cluster(ClusterId=cluster)["Cluster"]["Status"])["State"] in ALIVE:
            time.sleep(60)
    except BaseException:
        end_all_named(name)
        raise
    states = [step["Status"]["State"] for step in each("list_steps", "Steps", ClusterId=cluster)]
    if states != ["COMPLETED"]:
        sys.exit(f"the step is {states}: {status['StateChangeReason']}")


def end_all_named(name: str, but: str | None = None) -> None:
    for tries_left in reversed(range(5)):
        time.sleep(SETTLE)
        try:
            for cluster in list(each("list_clusters", "Clusters", ClusterStates=ALIVE)):
                if cluster["Name"] == name and cluster["Id"] != but:
                    emr.terminate_job_flows(JobFlowIds=[cluster["Id"]])
            return
        except (BotoCoreError, ClientError):
            if not tries_left:
                raise


def submitter() -> None:
    """Runs the day's step, once, on someone else's cluster. It never launches or ends one."""
    clusters = each("list_clusters", "Clusters", ClusterStates=["RUNNING", "WAITING"])
    cluster = next((cluster["Id"] for cluster in clusters if cluster["Name"] == "shared"), None)
    if not cluster:
        sys.exit("the shared cluster is not up")
    without_retries = session.create_client("emr", config=Config(retries={"total_max_attempts": 1}))
    for tries_left in reversed(range(5)):
        steps = list(each("list_steps", "Steps", ClusterId=cluster, StepStates=[*UNFINISHED, "COMPLETED"]))
        if ours := [step["Id"] for step in steps if step["Name"] == "daily"]:
            break
        try:
            ours = without_retries.add_job_flow_steps(JobFlowId=cluster, Steps=[step("daily", "CONTINUE")])["StepIds"]
            break
        except (BotoCoreError, ClientError) as error:
            if not tries_left or "ValidationException" in str(error):
                raise
            time.sleep(SETTLE)
    state = "PENDING"
    while state in UNFINISHED:
        time.sleep(SETTLE)
        state = emr.describe_step(ClusterId=cluster, StepId=ours[0])["Step"]["Status"]["State"]
    if state != "COMPLETED":
        sys.exit(f"the step is {state}")


def janitor() -> None:
    """Ends the scratch clusters that are idle and over four hours old."""
    before = datetime.now(timezone.utc) - timedelta(hours=4)
    for listed in list(each("list_clusters", "Clusters", ClusterStates=["WAITING"], CreatedBefore=before)):
        cluster = emr.describe_cluster(ClusterId=listed["Id"])["Cluster"]
        is_scratch = {"Key": "scratch", "Value": "true"} in cluster["Tags"]
        if is_scratch and cluster["Status"]["State"] == "WAITING" and not cluster["TerminationProtected"]:
            emr.terminate_job_flows(JobFlowIds=[cluster["Id"]])


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    {"transient": transient, "submitter": submitter, "janitor": janitor}[sys.argv[1]]()
