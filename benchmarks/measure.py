"""measure.py PEERS: prints the benchmarks as a Markdown table. `benchmarks/run` builds and installs what it needs."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from servers import Server, started

ROOT = Path(__file__).resolve().parent.parent
EMR_SIM = str(ROOT / "target/release/emr-sim")
SERVE = [EMR_SIM, "serve", "--port", "{port}"]
# The seven acceptance tests of https://github.com/hashicorp/terraform-provider-aws/pull/11688, added up.
SECONDS_ON_AWS = 6612
LAUNCH = {
    "Name": "benchmark",
    "ReleaseLabel": "emr-7.2.0",
    "Applications": [{"Name": "Hadoop"}, {"Name": "Spark"}],
    "ServiceRole": "EMR_DefaultRole",
    "JobFlowRole": "EMR_EC2_DefaultRole",
    "Instances": {
        "KeepJobFlowAliveWhenNoSteps": True,
        "InstanceGroups": [
            {"Name": role, "InstanceRole": role, "InstanceType": "m5.xlarge", "InstanceCount": count}
            for role, count in (("MASTER", 1), ("CORE", 2))
        ],
    },
}


def peers(folder: Path) -> dict[str, list[str]]:
    # Left alone, ministack listens on every interface, opens two more ports, and removes its old Docker containers.
    confined = ["BIND_HOST=127.0.0.1", "SFTP_ENABLED=0", "IOT_MTLS_ENABLED=0", "DOCKER_HOST=unix://none"]
    return {
        "ministack": ["env", *confined, "GATEWAY_PORT={port}", str(folder / "bin/ministack")],
        "moto": [str(folder / "bin/moto_server"), "-H", "127.0.0.1", "-p", "{port}"],
    }


def median(measure: Callable[[], float], times: int = 5) -> float:
    return statistics.median(measure() for _ in range(times))


def one_cluster(server: Server) -> dict[str, str]:
    return {"ClusterId": json.loads(server.repeat("RunJobFlow", LAUNCH, 1))["JobFlowId"]}


def basics(command: list[str], launches: int) -> list[float]:
    """The CPU of a read and of a launch, the start in milliseconds, and the idle memory."""

    def start() -> float:
        with started(command) as fresh:
            return fresh.startup * 1000

    with started(command) as server:
        idle, cluster = server.memory(), one_cluster(server)
        read = median(lambda: server.flood("DescribeCluster", cluster)[1])
        launch = median(lambda: server.cost("RunJobFlow", LAUNCH, launches))
    return [read, launch, median(start), idle]


def floor(operation: str) -> float:
    """Bare axum, with the same request and an answer of the same size."""
    with started(SERVE) as server:
        request = one_cluster(server) if operation == "DescribeCluster" else LAUNCH
        size = len(server.repeat(operation, request, 5))
    with started([str(ROOT / "target/release/examples/bare_axum"), "{port}", str(size)]) as bare:
        if operation == "DescribeCluster":
            return median(lambda: bare.flood(operation, request)[1])
        return median(lambda: bare.cost(operation, request, 2000))


def crowded_once() -> list[float]:
    """The added memory, then the CPU of a launch and of a page at 1,000 clusters and at 10,000."""
    with started(SERVE) as server:
        idle, costs = server.memory(), []
        for more in (500, 8000):
            server.repeat("RunJobFlow", LAUNCH, more)
            costs += [server.cost("RunJobFlow", LAUNCH, 1000), server.cost("ListClusters", {}, 1000)]
        server.control("POST", "advance", b"by: 10m")
        server.repeat("ListClusters", {}, 1)
        return [server.memory() - idle, *costs]


def crowded() -> list[str]:
    runs = [crowded_once() for _ in range(5)]
    grown, launch, page, late_launch, late_page = map(statistics.median, zip(*runs, strict=True))
    return [
        f"| added memory for 10,000 clusters of 3 running nodes | {grown:.0f} MiB |",
        f"| CPU for a launch, among 1,000 clusters | {launch:.0f} µs |",
        f"| CPU for a launch, among 10,000 clusters | {late_launch:.0f} µs |",
        f"| CPU for a page of ListClusters, among 1,000 clusters | {page:.0f} µs |",
        f"| CPU for a page of ListClusters, among 10,000 clusters | {late_page:.0f} µs |",
    ]


def endurance() -> list[str]:
    with started(SERVE) as server:
        cluster, rows = one_cluster(server), []
        reads = 0
        for goal in (200_000, 2_000_000):
            while reads < goal:
                reads += server.flood("DescribeCluster", cluster)[0]
            rows.append(f"| memory after {goal:,} reads | {server.memory():.0f} MiB |")
    return rows


def seconds(*arguments: str) -> float:
    began = time.perf_counter()
    subprocess.run([EMR_SIM, *arguments], check=True, capture_output=True, cwd=ROOT)
    return time.perf_counter() - began


def harness() -> list[str]:
    tests = median(lambda: seconds("run", "--only", "acceptance", "-j1"), 11)
    with tempfile.TemporaryDirectory() as out:
        explore = ["explore", "examples/reconciler-life.yaml", "--out", out]
        one, two = median(lambda: seconds(*explore, "-j1"), 3), median(lambda: seconds(*explore, "-j2"), 3)
    return [
        f"| seven acceptance tests that took {SECONDS_ON_AWS:,} s on AWS | {tests * 1000:.0f} ms |",
        f"| `explore` of the reconciler, on one core | {one:.1f} s |",
        f"| `explore` of the reconciler, on two cores | {two:.1f} s |",
    ]


def main() -> None:
    others = peers(Path(sys.argv[1]).resolve())
    columns = [basics(SERVE, 2000), basics(others["ministack"], 200), basics(others["moto"], 40)]
    floors = [f"{floor('DescribeCluster'):.1f}", f"{floor('RunJobFlow'):.1f}", *["not measured"] * 2]
    titles = ["CPU for DescribeCluster, µs", "CPU for RunJobFlow, µs", "start to first answer, ms", "idle memory, MiB"]
    print("| measure | emr-sim | ministack 1.5.33 | moto 5.2.7 | bare axum |\n|---|--:|--:|--:|--:|")
    for row, title in enumerate(titles):
        print(f"| {title} | {' | '.join(f'{column[row]:,.1f}' for column in columns)} | {floors[row]} |", flush=True)
    print("\n| measure | result |\n|---|--:|", *crowded(), *harness(), sep="\n", flush=True)
    print(*endurance(), sep="\n")


if __name__ == "__main__":
    main()
