"""The installed wheel: its fixture and its context manager."""

import os
import socket
import subprocess
import sys
import time
from datetime import timedelta
from urllib.parse import urlsplit

import boto3
import pytest
from botocore.exceptions import ClientError
from emr_sim import EmrSim, SimulatorError, SimulatorWarning
from jobkit import cluster_request


def launch():
    return boto3.client("emr").run_job_flow(**cluster_request("etl"))["JobFlowId"]


def state(cluster):
    return boto3.client("emr").describe_cluster(ClusterId=cluster)["Cluster"]["Status"]["State"]


def has_stopped(url):
    for _ in range(500):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", urlsplit(url).port)):
                return True
        time.sleep(0.02)
    return False


@pytest.mark.parametrize("attempt", range(2))
def test_each_test_has_an_empty_account_and_the_default_world(emr_sim, attempt):
    assert boto3.client("emr").list_clusters()["Clusters"] == []
    assert boto3.client("sts").get_caller_identity()["Account"] == emr_sim.account
    launch()
    emr_sim.set_world({"quotas": {"clusters": 1}})
    with pytest.raises(ClientError):
        launch()


@pytest.mark.emr_sim(clock="manual", region="eu-west-1")
def test_time_events_and_checks(emr_sim):
    cluster, start = launch(), emr_sim.now()
    assert {state(cluster) for _ in range(15)} == {"STARTING"}
    for by in ("2m", 120, timedelta(minutes=2)):
        emr_sim.advance(by)
    assert (state(cluster), emr_sim.now() - start) == ("WAITING", timedelta(minutes=6))
    assert emr_sim.calls("RunJobFlow")[0]["region"] == "eu-west-1"

    with pytest.raises(AssertionError, match="left-running"):
        emr_sim.assert_no_findings()
    emr_sim.assert_no_findings(allow=["left-running"])
    emr_sim.event("terminate", cluster=cluster)
    assert (state(cluster), emr_sim.findings()) == ("TERMINATING", [])


def test_boto3_retries_a_lost_launch(emr_sim):
    emr_sim.fault("lose-response", operation="RunJobFlow", times=1)
    launch()
    assert "duplicate-after-lost-response" in [finding.check for finding in emr_sim.findings()]


def test_what_never_happened_is_a_warning_even_if_a_new_world_replaced_it():
    def run():
        with EmrSim() as sim:
            sim.fault("throttle", operation="AddTags")
            sim.set_world({"launches": [{"name": name, "code": "INTERNAL_ERROR"} for name in ("etl", "elt")]})
            launch()

    with pytest.warns(SimulatorWarning) as caught:
        run()
    launch_entry, fault = (str(warning.message) for warning in caught)
    assert "`launches` never matched" in launch_entry and "elt" in launch_entry
    assert "fault never fired" in fault and "AddTags" in fault


def test_a_full_journal_hides_no_finding_and_calls_says_that_it_is_full(emr_sim):
    launch()
    for _ in range(2):
        with pytest.raises(ClientError):
            boto3.client("emr").describe_cluster(ClusterId="j" * 5_000_000)
    with pytest.raises(AssertionError, match="left-running"):
        emr_sim.assert_no_findings()
    with pytest.warns(SimulatorWarning, match="dropped"):
        assert emr_sim.calls("RunJobFlow") == []


def test_a_mistake_in_a_world_file_is_named_at_its_line(emr_sim, tmp_path):
    (tmp_path / "world.yaml").write_bytes(b"\xef\xbb\xbfrate_limits: true\r\nqoutas: {}\r\n")
    with pytest.raises(SimulatorError, match="line 2: .*`quotas`"):
        emr_sim.set_world(tmp_path / "world.yaml")


def test_the_context_manager_restores_the_environment_and_stops_its_server(monkeypatch):
    monkeypatch.setenv("AWS_PROFILE", "production")
    before = dict(os.environ)
    with EmrSim() as sim:
        assert "AWS_PROFILE" not in os.environ
        assert state(launch()) == "STARTING"
    assert dict(os.environ) == before
    assert has_stopped(sim.url)
    with pytest.raises(SimulatorError, match="clock"), EmrSim(clock="sundial"):
        pass


def test_no_server_outlives_a_process_that_is_killed():
    script = "import emr_sim, os; print(emr_sim.EmrSim().__enter__().url, flush=True); os.kill(os.getpid(), 9)"
    url = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False).stdout.strip()
    assert url and has_stopped(url)


def test_a_failure_under_xdist_shows_the_last_calls_and_the_rule(pytester):
    pytester.makepyfile("""
        import boto3, pytest

        @pytest.mark.parametrize("number", range(6))
        def test_alone(emr_sim, number):
            boto3.client("emr").list_clusters()
            assert len(emr_sim.calls()) == 1

        def test_refused(emr_sim):
            boto3.client("emr").describe_cluster(ClusterId="j-1")
    """)
    result = pytester.runpytest_subprocess("-n", "2")
    result.assert_outcomes(passed=6, failed=1)
    result.stdout.fnmatch_lines(["*emr-sim: last calls*", "DescribeCluster*400*rule: cluster-unknown*"])
