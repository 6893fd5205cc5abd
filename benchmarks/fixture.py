"""Prints what the pytest fixture costs, as a Markdown table. It exits with 1 if that is too much.

This Python needs the wheel, pytest and `moto[server]`.
"""

import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import ROOT

TESTS = 200
ROUNDS = 3
#: The fixture may cost this many times as much as one `exec` around all the tests.
MOST_TIMES_EXEC = 2
MOST_SECONDS_WITH_MOTO = 0.3

SUITE = """
import boto3, pytest

@pytest.mark.parametrize("number", range({tests}))
def test_a_launch(number, {fixture}):
    emr = boto3.client("emr")
    cluster = emr.run_job_flow(
        Name="etl",
        ReleaseLabel="emr-7.2.0",
        LogUri="s3://data/logs/",
        ServiceRole="EMR_DefaultRole",
        JobFlowRole="EMR_EC2_DefaultRole",
        Instances=dict(MasterInstanceType="m5.xlarge", InstanceCount=1, KeepJobFlowAliveWhenNoSteps=True),
    )["JobFlowId"]
    emr.get_waiter("cluster_running").wait(ClusterId=cluster)
"""


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cpu_for_a_test(fixture: str, *flags: str) -> float:
    """Returns seconds, of pytest and of all that it starts. With no fixture, pytest runs under `exec`."""
    wrapper = [] if fixture else [str(Path(sys.executable).with_name("emr-sim")), "exec", "--"]
    command = [str(ROOT / "tests/offline"), *wrapper, sys.executable, "-m", "pytest", "-q", *flags]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "test_many.py").write_text(SUITE.format(tests=TESTS, fixture=fixture))
        before = children_cpu()
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        return (children_cpu() - before) / TESTS


def main() -> None:
    ways = {
        "all under one `exec`": [""],
        "`emr_sim`": ["emr_sim"],
        '`emr_sim`, with `companion="moto"`': ["emr_sim", "--override-ini=emr_sim_companion=moto"],
        "`emr_sim_session`": ["emr_sim_session"],
    }
    # They take turns, so that a slow minute of the machine's falls on them all.
    rounds = [[cpu_for_a_test(*way) for way in ways.values()] for _ in range(ROUNDS)]
    medians = [statistics.median(column) for column in zip(*rounds, strict=True)]
    print("\n| the tests have | CPU for each, ms |\n|---|--:|")
    for name, seconds in zip(ways, medians, strict=True):
        print(f"| {name} | {seconds * 1000:.0f} |")
    under_exec, with_fixture, with_moto, _ = medians
    if with_fixture > MOST_TIMES_EXEC * under_exec or with_moto > MOST_SECONDS_WITH_MOTO:
        sys.exit("the fixture costs too much")


if __name__ == "__main__":
    main()
