"""growth_client.py JOB COUNT: the program that `growth.py` runs under `emr-sim exec`."""

import json
import os
import sys
import time
from pathlib import Path

from measure import LAUNCH
from servers import Server

STEP = {"Name": "load", "ActionOnFailure": "CONTINUE", "HadoopJarStep": {"Jar": "command-runner.jar"}}


def main() -> None:
    job, count = sys.argv[1], int(sys.argv[2])
    server = Server(os.getppid(), int(os.environ["AWS_ENDPOINT_URL"].rsplit(":", 1)[1]))
    cluster = json.loads(server.repeat("RunJobFlow", {**LAUNCH, "Steps": [STEP] * 50}, 1))["JobFlowId"]
    if job == "reads":
        server.repeat("ListSteps", {"ClusterId": cluster}, count)
    elif job == "steps":
        server.repeat("AddJobFlowSteps", {"JobFlowId": cluster, "Steps": [STEP]}, count)
    elif job == "launches":
        server.repeat("RunJobFlow", LAUNCH, count)
    else:
        megabyte = ("x" * 99 + "\n") * 10_000
        for _ in range(count):
            sys.stdout.write(megabyte)
    Path("client-seconds.txt").write_text(str(time.process_time()))


if __name__ == "__main__":
    main()
