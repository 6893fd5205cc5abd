"""A careful EMR launcher, into which an argument puts one bug. index.yaml describes each.

Usage: launcher.py BUG [BUCKET]

BUG is an id from index.yaml, or `none`. The launcher starts a cluster, adds task nodes, runs two independent steps and
ends the cluster. With a BUCKET it also uploads their script first, and prints their logs last. It exits with 0 only if
both steps completed. If it is killed, the next run takes over its cluster and its steps.
"""

import fcntl
import gzip
import hashlib
import signal
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from typing import Any, TextIO

import botocore.session
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, WaiterError

BUG = sys.argv[1]
BUCKET = sys.argv[2] if len(sys.argv) > 2 else None

NAME = f"nightly-{uuid.uuid4().hex[:8]}" if BUG == "new-name-each-run" else "nightly"
STEP_NAMES = ["orders", "customers"]
TASK_NODES = 2

MINUTE, HOUR = 60, 3600
POLL = MINUTE
SETTLE = 30  # After this long, a read is taken to show a write.
TRIES = 8

ALIVE = ["STARTING", "BOOTSTRAPPING", "RUNNING", "WAITING"]
ENDED = ["TERMINATING", "TERMINATED", "TERMINATED_WITH_ERRORS"]
UNSUCCESSFUL = ["FAILED", "CANCELLED", "INTERRUPTED"]
AWS_ERRORS = (BotoCoreError, ClientError)
Operation = Callable[..., Any]

session = botocore.session.get_session()
NO_RETRIES = Config(retries={"total_max_attempts": 1})
emr = session.create_client("emr", config=NO_RETRIES)
s3: Any = session.create_client("s3", config=NO_RETRIES) if BUCKET else None


class JobFailed(Exception):
    pass


def code_of(error: Any) -> Any:
    return error.response["Error"]["Code"] if isinstance(error, ClientError) else None


def is_transient(error: Any) -> bool:
    if not isinstance(error, ClientError) or BUG == "retries-every-error":
        return True
    if code_of(error) == "ThrottlingException":
        return BUG != "throttle-is-fatal"
    status: int = error.response["ResponseMetadata"]["HTTPStatusCode"]
    return status == 408 or status >= 500


def call(operation: Operation, may_retry: Callable[[Any], bool] = is_transient, **request: Any) -> Any:
    """Sends a request that is safe to repeat."""
    for attempt in range(1, TRIES + 1):
        try:
            return operation(**request)
        except AWS_ERRORS as error:
            if attempt == TRIES or not may_retry(error):
                raise
            if BUG != "no-backoff":
                time.sleep(min(2**attempt, 30))


def read(operation: Operation, **request: Any) -> Any:
    """Reads about a cluster that may be too new to be known."""

    def may_retry(error: Any) -> bool:
        is_unknown = code_of(error) == "InvalidRequestException" and "is not valid" in str(error)
        return is_transient(error) or (is_unknown and BUG != "stale-read-is-fatal")

    return call(operation, may_retry, **request)


def read_all(operation: Operation, key: str, first_page_only: bool = False, **request: Any) -> Any:
    page = read(operation, **request)
    items = page[key]
    while "Marker" in page and not first_page_only:
        page = read(operation, Marker=page["Marker"], **request)
        items += page[key]
    return items


def create_once(find: Operation, create: Operation, look_first: bool = True) -> Any:
    """Sends a request that has no idempotency token, unless `find` shows that it took effect."""
    for attempt in range(1, TRIES + 1):
        if (look_first or attempt > 1) and (found := find()):
            return found
        try:
            return create()
        except AWS_ERRORS as error:
            if attempt == TRIES or not is_transient(error):
                raise
            if BUG != "looks-too-soon":
                time.sleep(SETTLE)


def polls(limit: int, what: str) -> Iterator[None]:
    deadline = time.monotonic() + limit
    while time.monotonic() < deadline:
        yield
        time.sleep(POLL)
    raise JobFailed(f"timed out waiting for {what}")


def lock() -> TextIO:
    """Keeps out a second run on this host. The lock goes with the process."""
    key = hashlib.sha256(f"{emr.meta.endpoint_url} nightly".encode()).hexdigest()[:16]
    file = open(f"{tempfile.gettempdir()}/launcher-{key}.lock", "w")  # noqa: SIM115
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        sys.exit("another run is under way")
    return file


def upload_script() -> None:
    try:
        call(s3.create_bucket, Bucket=BUCKET)
        call(s3.put_object, Bucket=BUCKET, Key="job.py", Body=b"print('today')\n")
    except AWS_ERRORS as error:
        if BUG != "upload-error-ignored":
            raise
        print(f"warning: {error}", file=sys.stderr)


def find_cluster() -> str | None:
    clusters = read_all(emr.list_clusters, "Clusters", BUG == "first-page-of-clusters", ClusterStates=ALIVE)
    return next((cluster["Id"] for cluster in clusters if cluster["Name"] == NAME), None)


def launch() -> Any:
    client = session.create_client("emr") if BUG == "sdk-retries-launch" else emr
    groups = [{"InstanceRole": role, "InstanceType": "m5.xlarge", "InstanceCount": 1} for role in ("MASTER", "CORE")]
    request = {
        "Name": NAME,
        "ReleaseLabel": "emr-7.2.0",
        "Applications": [{"Name": "Spark"}],
        "ServiceRole": "EMR_DefaultRole",
        "JobFlowRole": "EMR_EC2_DefaultRole",
        "Instances": {"InstanceGroups": groups, "KeepJobFlowAliveWhenNoSteps": True},
    }
    if BUCKET:
        request["LogUri"] = f"s3://{BUCKET}/logs/"
    return create_once(find_cluster, lambda: client.run_job_flow(**request)["JobFlowId"])


def status_of(cluster: str) -> Any:
    return read(emr.describe_cluster, ClusterId=cluster)["Cluster"]["Status"]


def wait_until_ready(cluster: str) -> None:
    ended = ["TERMINATED"] if BUG == "misses-failed-launch" else ENDED
    for _ in polls(10 * MINUTE if BUG == "short-launch-limit" else 2 * HOUR, "the cluster"):
        status = status_of(cluster)
        if status["State"] in ended:
            raise JobFailed(f"{cluster} ended: {status['StateChangeReason']}")
        if status["State"] in ("RUNNING", "WAITING"):
            return


def find_task_group(cluster: str) -> Any:
    groups = read_all(emr.list_instance_groups, "InstanceGroups", ClusterId=cluster)
    if any(group["Status"]["State"] in ("TERMINATING", "TERMINATED") for group in groups):
        raise JobFailed(f"{cluster} ended: {status_of(cluster)['StateChangeReason']}")
    return next((group for group in groups if group.get("Name") == "workers"), None)


def add_task_nodes(cluster: str) -> Any:
    def find() -> Any:
        return (find_task_group(cluster) or {}).get("Id")

    def create() -> Any:
        group = {"Name": "workers", "InstanceRole": "TASK", "InstanceType": "r5.xlarge", "InstanceCount": TASK_NODES}
        return emr.add_instance_groups(JobFlowId=cluster, InstanceGroups=[group])["InstanceGroupIds"][0]

    return create_once(find, create)


def wait_for_task_nodes(cluster: str) -> None:
    """They only make the job faster, so it goes on without them if they do not come."""
    deadline = time.monotonic() + 20 * MINUTE
    while True:
        group = find_task_group(cluster)
        state = group and group["Status"]["State"]
        if state == "RUNNING":
            return
        is_stalled = state in ("SUSPENDED", "ARRESTED") or time.monotonic() > deadline
        if is_stalled and BUG != "waits-for-stalled-resize":
            print("warning: going on without task nodes", file=sys.stderr)
            return
        time.sleep(POLL)


def steps_of(cluster: str, first_page_only: bool = False) -> Any:
    return read_all(emr.list_steps, "Steps", first_page_only, ClusterId=cluster)


def add_steps(cluster: str) -> Any:
    def find() -> list[str]:
        return [step["Id"] for step in reversed(steps_of(cluster)) if step["Name"] in STEP_NAMES]

    def create() -> Any:
        client = session.create_client("emr") if BUG == "sdk-retries-steps" else emr
        script = f"s3://{BUCKET}/job.py" if BUCKET else "/home/hadoop/job.py"
        steps = [
            {
                "Name": name,
                "ActionOnFailure": "CONTINUE",
                "HadoopJarStep": {"Jar": "command-runner.jar", "Args": ["spark-submit", script, name]},
            }
            for name in STEP_NAMES
        ]
        return client.add_job_flow_steps(JobFlowId=cluster, Steps=steps)["StepIds"]

    return create_once(find, create, look_first=BUG != "resubmits-steps")


def wait_for_steps(cluster: str, steps: list[str]) -> None:
    if BUG == "stock-waiter":
        for step in steps:
            waiter = session.create_client("emr").get_waiter("step_complete")
            waiter.wait(ClusterId=cluster, StepId=step)
        return
    if BUG == "last-step-only":
        steps = steps[-1:]
    good = ["COMPLETED", "CANCELLED"] if BUG == "cancelled-is-success" else ["COMPLETED"]
    ignored = {
        "cancelled-is-success": ["CANCELLED"],
        "waits-on-cancelled": ["CANCELLED"],
        "waits-on-interrupted": ["INTERRUPTED"],
    }.get(BUG, [])
    for _ in polls(8 * HOUR, "the steps"):
        if BUG == "terminated-is-success" and status_of(cluster)["StateChangeReason"].get("Code") == "USER_REQUEST":
            return
        listed = steps_of(cluster, BUG == "first-page-of-steps")
        states = {step["Id"]: step["Status"]["State"] for step in listed if step["Id"] in steps}
        for step, state in states.items():
            if state == "FAILED" and BUG == "failure-only-logged":
                print(f"error: {step} failed", file=sys.stderr)
                return
            if state in UNSUCCESSFUL and state not in ignored:
                raise JobFailed(f"{step} is {state}")
        has_seen_all = len(states) == len(steps) or BUG == "empty-list-is-done"
        if has_seen_all and all(state in good for state in states.values()):
            return


def print_logs(cluster: str, steps: list[str]) -> None:
    """EMR takes minutes to copy a log to S3. One that never comes does not fail the job."""
    for step in steps:
        key = f"logs/{cluster}/steps/{step}/stderr.gz"
        for _ in range(10):
            try:
                print(gzip.decompress(call(s3.get_object, Bucket=BUCKET, Key=key)["Body"].read()).decode())
                break
            except AWS_ERRORS as error:
                if code_of(error) == "NoSuchKey" and BUG == "reads-log-at-once":
                    raise
                time.sleep(POLL)
        else:
            print(f"warning: no log for {step}", file=sys.stderr)


def clean_up(cluster: str | None, group: str | None) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    if not cluster:  # A launch may have taken effect without an answer.
        time.sleep(SETTLE)
        cluster = find_cluster()
    if not cluster:
        return
    try:
        if group and BUG == "drains-ended-cluster":
            resize = [{"InstanceGroupId": group, "InstanceCount": 0}]
            call(emr.modify_instance_groups, ClusterId=cluster, InstanceGroups=resize)
    finally:
        terminate(cluster)


def terminate(cluster: str) -> None:
    if BUG == "cleanup-error-swallowed":
        try:
            emr.terminate_job_flows(JobFlowIds=[cluster])
        except AWS_ERRORS as error:
            print(f"warning: {error}", file=sys.stderr)
    else:
        call(emr.terminate_job_flows, lambda _: True, JobFlowIds=[cluster])


def main() -> None:
    held = None if BUG == "no-lock" else lock()  # noqa: F841 (held until the process ends)
    if BUG != "no-sigterm-handler":
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if BUCKET:
        upload_script()
    cluster = group = None
    has_succeeded = False
    try:
        cluster = launch()
        wait_until_ready(cluster)
        group = add_task_nodes(cluster)
        if BUG != "nodes-not-awaited":
            wait_for_task_nodes(cluster)
        steps = add_steps(cluster)
        wait_for_steps(cluster, steps)
        has_succeeded = True
    finally:
        if has_succeeded or BUG != "no-cleanup-on-failure":
            clean_up(cluster, group)
    if BUCKET:
        print_logs(cluster, steps)
    print("succeeded")


if __name__ == "__main__":
    try:
        main()
    except (JobFailed, WaiterError, *AWS_ERRORS) as failure:
        sys.exit(f"error: {failure}")
