"""Prints what checking permissions costs, as a Markdown table, and fails if that is too much."""

import json
import statistics
import sys

from measure import LAUNCH, SERVE
from servers import Server, started

ROUNDS = 9
MOST_FOR_LAUNCH = 2.0
MOST_FOR_READ = 1.5
WORLD = {
    "caller": "deployer",
    "roles": {
        "deployer": {"policies": ["AmazonEMRFullAccessPolicy_v2"]},
        "EMR_DefaultRole_V2": {"trusts": ["elasticmapreduce.amazonaws.com"], "policies": ["AmazonEMRServicePolicy_v2"]},
        "EMR_EC2_DefaultRole": {"trusts": ["ec2.amazonaws.com"], "policies": ["AmazonElasticMapReduceforEC2Role"]},
    },
}
REQUEST = LAUNCH | {
    "ServiceRole": "EMR_DefaultRole_V2",
    "LogUri": "s3://logs/",
    "Tags": [{"Key": "for-use-with-amazon-emr-managed-policies", "Value": "true"}],
}


def launch_until_ready(server: Server, count: int = 2000) -> tuple[float, dict[str, str]]:
    """Gives the CPU microseconds for each cluster, since most checks come after the call, and the last cluster."""
    before = server.cpu()
    cluster = {"ClusterId": json.loads(server.repeat("RunJobFlow", REQUEST, count))["JobFlowId"]}
    server.control("POST", "advance", b"by: 10m")
    answer = server.repeat("DescribeCluster", cluster, 1)
    cost = (server.cpu() - before) / count * 1e6
    if b'"WAITING"' not in answer:
        raise RuntimeError(f"the cluster did not come up: {answer!r}")
    return cost, cluster


def costs(world: object) -> tuple[float, float]:
    with started([*SERVE, "--clock=manual"]) as server:
        server.control("PUT", "world", json.dumps(world).encode())
        launch, cluster = launch_until_ready(server)
        return launch, server.flood("DescribeCluster", cluster)[1]


def main() -> int:
    # The two take turns, so that a change in the machine's load hits both.
    rounds = [(*costs({}), *costs(WORLD)) for _ in range(ROUNDS)]
    plain_launch, plain_read, launch, read = map(statistics.median, zip(*rounds, strict=True))
    print("\n| CPU, µs | nothing described | three roles described | ratio |\n|---|--:|--:|--:|")
    print(f"| a launch, until it is ready | {plain_launch:.0f} | {launch:.0f} | {launch / plain_launch:.2f} |")
    print(f"| DescribeCluster | {plain_read:.1f} | {read:.1f} | {read / plain_read:.2f} |")
    return int(launch > MOST_FOR_LAUNCH * plain_launch or read > MOST_FOR_READ * plain_read)


if __name__ == "__main__":
    sys.exit(main())
