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
RUNS = 3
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
    totals = []
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "test_many.py").write_text(SUITE.format(tests=TESTS, fixture=fixture))
        for _ in range(RUNS):
            before = children_cpu()
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
            totals.append(children_cpu() - before)
    return statistics.median(totals) / TESTS


def main() -> None:
    under_exec = cpu_for_a_test("")
    with_fixture = cpu_for_a_test("emr_sim")
    with_moto = cpu_for_a_test("emr_sim", "--override-ini=emr_sim_companion=moto")
    rows = {
        "all under one `exec`": under_exec,
        "`emr_sim`": with_fixture,
        "`emr_sim_session`": cpu_for_a_test("emr_sim_session"),
        '`emr_sim`, with `companion="moto"`': with_moto,
    }
    print("\n| the tests have | CPU for each, ms |\n|---|--:|")
    for name, seconds in rows.items():
        print(f"| {name} | {seconds * 1000:.0f} |")
    if with_fixture > MOST_TIMES_EXEC * under_exec or with_moto > MOST_SECONDS_WITH_MOTO:
        sys.exit("the fixture costs too much")


if __name__ == "__main__":
    main()
