"""growth_client.py JOB COUNT: the program that `growth.py` runs under `emr-sim exec`."""

import http.client
import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from measure import LAUNCH
from servers import SIGNATURE, Server, headers

SERVER = Server(os.getppid(), int(os.environ["AWS_ENDPOINT_URL"].rsplit(":", 1)[1]))
CONNECTION = http.client.HTTPConnection("127.0.0.1", SERVER.port)
#: A cluster takes at most 256 steps that have not ended.
STEPS_IN_A_CLUSTER = 200


def send(method: str, path: str, body: str, head: dict[str, str]) -> bytes:
    CONNECTION.request(method, path, body, head)
    response = CONNECTION.getresponse()
    answer = response.read()
    if response.status != 200:
        raise RuntimeError(f"{response.status} {answer[:200]!r}")
    return answer


def call(operation: str, request: object, account: str = "fake") -> Any:
    head = {**headers(operation), "Authorization": SIGNATURE.replace("fake", account)}
    return json.loads(send("POST", "/", json.dumps(request), head))


def step(*args: str) -> dict[str, object]:
    return {"Name": "load", "ActionOnFailure": "CONTINUE", "HadoopJarStep": {"Jar": "command-runner.jar", "Args": args}}


def launch(*steps: object, account: str = "fake") -> str:
    return str(call("RunJobFlow", {**LAUNCH, "LogUri": "s3://logs", "Steps": steps}, account)["JobFlowId"])


def launch_with_scripts(name: str, count: int) -> str:
    """Launches as many clusters as the steps need, and gives the last."""
    for first in range(0, count, STEPS_IN_A_CLUSTER):
        numbers = range(first, first + STEPS_IN_A_CLUSTER)
        cluster = launch(*(step("spark-submit", f"s3://data/{name}-{number}.py") for number in numbers))
    return cluster


def run_to_end(*steps: object) -> None:
    cluster = launch(*steps)
    while call("DescribeCluster", {"ClusterId": cluster})["Cluster"]["Status"]["State"] != "WAITING":
        time.sleep(0.05)


def reads(count: int) -> None:
    SERVER.repeat("ListSteps", {"ClusterId": launch(*[step()] * 50)}, count)


def steps(count: int) -> None:
    SERVER.repeat("AddJobFlowSteps", {"JobFlowId": launch(*[step()] * 50), "Steps": [step()]}, count)


def launches(count: int) -> None:
    SERVER.repeat("RunJobFlow", LAUNCH, count)


def output(count: int) -> None:
    megabyte = ("x" * 99 + "\n") * 10_000
    for _ in range(count):
        sys.stdout.write(megabyte)


def uploads(count: int) -> None:
    launch_with_scripts("job", count)
    for number in range(count):
        send("PUT", f"/data/input-{number}.csv", "a", {"Authorization": SIGNATURE.replace("elasticmapreduce", "s3")})


def missing(count: int) -> None:
    cluster = launch_with_scripts("missing", count)
    SERVER.repeat("DescribeCluster", {"ClusterId": cluster}, count)


def accounts(count: int) -> None:
    for number in range(count):
        account = f"{number:012}"
        cluster = launch(account=account)
        for _ in range(10):
            call("DescribeCluster", {"ClusterId": cluster}, account)


def real_steps(count: int) -> None:
    run_to_end(*[step("head", "-c", "1000000", "/dev/zero")] * count)


def real_output(count: int) -> None:
    run_to_end(step("head", "-c", f"{count}000000", "/dev/zero"))


JOBS: dict[str, Callable[[int], None]] = {
    job.__name__: job for job in (reads, steps, launches, output, uploads, missing, accounts, real_steps, real_output)
}

if __name__ == "__main__":
    JOBS[sys.argv[1]](int(sys.argv[2]))
    Path("client-seconds.txt").write_text(str(time.process_time()))
