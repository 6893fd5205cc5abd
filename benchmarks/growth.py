"""Runs each command at a usual size and at ten times that, under a cap on memory, and prints a Markdown table.

It exits with 1 if the CPU or the peak memory of any job grows more than 15 times.

Each figure is the median of three. The failing scenarios and the `exec` rows write every kind of report, and `exec`
leaves out the CPU of the program that it runs, but not that of real steps. The rows of reads under `serve` count only
those reads. Linux starts a child's peak at its parent's size, so no peak reads below this script's own.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from measure import EMR_SIM, LAUNCH, ROOT, SERVE
from servers import sink, started

CAPPED = ["prlimit", f"--as={4 << 30}"]
MOST_GROWTH = 15
REPORTS = ["--junit=r.xml", "--json=r.json", "--html=r.html", "--journal=journal.json"]
SPEC = {
    "name": "etl",
    "release_label": "emr-7.2.0",
    "service_role": "EMR_DefaultRole",
    "instance_profile": "EMR_EC2_DefaultRole",
    "master": {"instance_type": "m5.xlarge"},
}


@dataclass
class Cost:
    seconds: float
    mib: float


def cost_of(*arguments: str, status: int = 0, port: int = 0) -> Cost:
    """Runs emr-sim in the present folder. `port` is that of the server which the reconciler is to use."""
    environment = {
        "PATH": os.environ["PATH"],
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_REGION": "us-east-1",
        "AWS_ACCESS_KEY_ID": "fake",
        "AWS_SECRET_ACCESS_KEY": "fake",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    with open("output.txt", "wb") as output:
        process = subprocess.Popen([*CAPPED, EMR_SIM, *arguments], env=environment, stdout=output, stderr=output)
        _, wait_status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(wait_status)
    if process.returncode != status:
        raise RuntimeError(f"{arguments[0]} exited with {process.returncode}: {Path('output.txt').read_text()[-500:]}")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def write_lines(name: str, lines: Iterable[str]) -> str:
    with open(name, "w") as file:
        file.writelines(line + "\n" for line in lines)
    return name


def failing_scenarios(count: int) -> Cost:
    steps = [{"launch": {}}, {"wait": "WAITING", "expect": {"Cluster.Name": "another"}}]
    documents = ("---\n" + json.dumps({"name": f"case {number}", "steps": steps}) for number in range(count))
    return cost_of("run", write_lines("many.yaml", documents), "-j1", *REPORTS, status=1)


def long_scenario(steps: Callable[[int], list[object]], count: int) -> Cost:
    lines = (f"  - {json.dumps(step)}" for number in range(count) for step in steps(number))
    return cost_of("run", write_lines("long.yaml", ["name: long", "steps:", "  - launch: {}", *lines]), "-v")


def counted_calls(number: int) -> list[object]:
    return [{"call": "ListClusters"}, {"calls": {"since_start": True, "count": {"ListClusters": number + 1}}}]


def saved_variables(number: int) -> list[object]:
    return [
        {"call": "ListClusters", "save": {f"id{number}": "Clusters[0].Id"}},
        {"call": "DescribeCluster", "with": {"ClusterId": f"${{id{number}}}"}},
    ]


def program(job: str, count: int, *flags: str) -> Cost:
    """The cost of `exec` with every report, less the CPU of the program itself."""
    client = [sys.executable, str(ROOT / "benchmarks/growth_client.py"), job, str(count)]
    cost = cost_of("exec", *(flags or ["--clock=instant"]), *REPORTS, "--", *client)
    return Cost(cost.seconds - float(Path("client-seconds.txt").read_text()), cost.mib)


def with_companion(job: str, count: int) -> Cost:
    with sink() as port:
        return program(job, count, f"--companion=http://127.0.0.1:{port}", "--clock=manual")


def real_steps(job: str, count: int) -> Cost:
    """The CPU includes that of the steps' own processes."""
    with sink() as port:
        return program(job, count, f"--companion=http://127.0.0.1:{port}", "--clock=instant", "--run-steps")


def explored_seeds(count: int) -> Cost:
    return cost_of("explore", str(ROOT / "examples/reconciler-life.yaml"), f"--seeds={count}", "-j1")


def replayed_journal(count: int) -> Cost:
    program("steps", count)
    return cost_of("to-scenario", "journal.json")


def pasted_log(megabytes: int) -> Cost:
    log = (ROOT / "tests/pastes/botocore.log").read_text()
    copies = (log for _ in range(megabytes * 1_000_000 // len(log)))
    return cost_of("to-scenario", write_lines("debug.log", copies))


def searched_rules(count: int) -> Cost:
    return cost_of("rules", "The given SSH key name was invalid " + "and more " * count)


def reconciler(command: str, count: int) -> Cost:
    """The region has `count` other clusters, and the spec has ten times as many properties."""
    properties = {f"spark.setting.{number}": "1" for number in range(10 * count)}
    spec = {**SPEC, "configurations": [{"classification": "spark-defaults", "properties": properties}]}
    write_lines("spec.json", [json.dumps(spec)])
    with started([*SERVE, "--clock=instant"]) as server:
        server.repeat("RunJobFlow", LAUNCH, count)
        applied = cost_of("apply", "--yes", "spec.json", port=server.port)
        if command == "apply":
            return applied
        cluster = json.loads(server.repeat("ListClusters", {}, 1))["Clusters"][0]["Id"]
        arguments = {"plan": ["spec.json"], "import": [cluster], "destroy": ["--yes", "spec.json"]}
        return cost_of(command, *arguments[command], port=server.port)


def served_clusters(count: int) -> Cost:
    with started([*CAPPED, *SERVE, "--clock=instant"]) as server:
        server.repeat("RunJobFlow", LAUNCH, count)
        for route in ("", "journal", "findings"):
            server.control("GET", route)
        return Cost(server.cpu(), server.memory("VmHWM"))


def reads_among(state: str, count: int) -> Cost:
    """The CPU is that of the reads alone, so that the launches do not hide it."""
    instances = {
        "MasterInstanceType": "m5.xlarge",
        "InstanceCount": 1,
        "KeepJobFlowAliveWhenNoSteps": state == "WAITING",
    }
    with sink() as port, started([*CAPPED, *SERVE, "--clock=manual", f"--companion=http://127.0.0.1:{port}"]) as server:
        cluster = json.loads(server.repeat("RunJobFlow", {**LAUNCH, "Instances": instances}, count))["JobFlowId"]
        server.control("POST", "advance", b"by: 9m")
        before = server.cpu()
        if state.encode() not in server.repeat("DescribeCluster", {"ClusterId": cluster}, 5 * count):
            raise RuntimeError(f"the clusters are not {state}")
        return Cost(server.cpu() - before, server.memory("VmHWM"))


JOBS: list[tuple[str, int, Callable[[int], Cost]]] = [
    ("`serve`: N launches, and then the page, the journal and the findings", 1000, served_clusters),
    ("`serve`, with a companion: 5 × N reads, among N clusters that wait", 1000, partial(reads_among, "WAITING")),
    ("`serve`, with a companion: 5 × N reads, among N that have ended", 1000, partial(reads_among, "TERMINATED")),
    ("`run`: N failing scenarios in one file", 100, failing_scenarios),
    ("`run`: N `calls` steps", 1000, partial(long_scenario, counted_calls)),
    ("`run`: N variables", 1000, partial(long_scenario, saved_variables)),
    ("`exec`: N reads of 50 steps", 500, partial(program, "reads")),
    ("`exec`: N added steps", 500, partial(program, "steps")),
    ("`exec`: N clusters left running", 1000, partial(program, "launches")),
    ("`exec`: N megabytes of output", 50, partial(program, "output")),
    ("`exec`, with a companion: N uploads, while N steps wait", 200, partial(with_companion, "uploads")),
    ("`exec`, with a companion: N reads, while N steps lack their scripts", 200, partial(with_companion, "missing")),
    ("`exec`, with a companion: N accounts, and ten reads in each", 200, partial(with_companion, "accounts")),
    ("`exec --run-steps`: N steps that each print 1 MB", 25, partial(real_steps, "real_steps")),
    ("`exec --run-steps`: a step that prints N megabytes", 100, partial(real_steps, "real_output")),
    ("`explore`: N seeds", 20, explored_seeds),
    ("`to-scenario`: a journal of N added steps", 500, replayed_journal),
    ("`to-scenario`: N megabytes of log", 10, pasted_log),
    ("`rules`: a message with N pairs of words", 1000, searched_rules),
    *[
        (f"`{name}`: N other clusters, and ten properties in the spec for each", 200, partial(reconciler, name))
        for name in ("plan", "apply", "import", "destroy")
    ],
]


def median_cost(job: Callable[[int], Cost], size: int) -> Cost:
    costs = [job(size) for _ in range(3)]
    return Cost(statistics.median(cost.seconds for cost in costs), statistics.median(cost.mib for cost in costs))


def main() -> None:
    print("\n| job | N | CPU seconds for N | for 10 × N | peak MiB for N | for 10 × N |\n|---|--:|--:|--:|--:|--:|")
    largest_growth = 0.0
    for title, size, job in JOBS:
        usual, large = median_cost(job, size), median_cost(job, 10 * size)
        largest_growth = max(largest_growth, large.seconds / usual.seconds, large.mib / usual.mib)
        cells = f"{usual.seconds:.2f} | {large.seconds:.2f} | {usual.mib:.0f} | {large.mib:.0f}"
        print(f"| {title} | {size:,} | {cells} |", flush=True)
    print(f"\nThe largest growth is {largest_growth:.1f} times.")
    sys.exit(largest_growth > MOST_GROWTH)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
