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
from emr_sim import EmrSim, SimulatorError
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
    with pytest.raises(SimulatorError, match="did you mean `left-running`"):
        emr_sim.assert_no_findings(allow=["left-running", "left-runing"])
    emr_sim.event("terminate", cluster=cluster)
    assert (state(cluster), emr_sim.findings()) == ("TERMINATING", [])


def test_boto3_retries_a_lost_launch(emr_sim):
    emr_sim.fault("lose-response", operation="RunJobFlow", times=1)
    launch()
    assert "duplicate-after-lost-response" in [finding.check for finding in emr_sim.findings()]


def test_a_full_journal_hides_no_finding_and_calls_does_not_pass_for_whole(small_journal, emr_sim):
    launch()
    with pytest.raises(ClientError):
        boto3.client("emr").describe_cluster(ClusterId="j" * 2**20)
    with pytest.raises(AssertionError, match="left-running"):
        emr_sim.assert_no_findings()
    with pytest.raises(SimulatorError, match="1 MiB and has dropped"):
        emr_sim.calls("RunJobFlow")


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


def test_monkeypatch_puts_nothing_of_a_simulator_back_for_later_tests(pytester, monkeypatch):
    monkeypatch.setenv("AWS_PROFILE", "production")
    pytester.makepyfile("""
        import os, time
        import pytest
        from emr_sim import EmrSim

        @pytest.fixture(scope="module", autouse=True)
        def nothing_is_left():
            os.environ["AWS_REGION"] = "of-the-module"
            yield {name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"}

        @pytest.fixture
        def early(monkeypatch):
            monkeypatch.setenv("AWS_ACCESS_KEY_ID", "early")

        def meddle(monkeypatch):
            monkeypatch.delenv("AWS_ENDPOINT_URL")
            for name in ("AWS_PROFILE", "AWS_REGION", "AWS_ACCESS_KEY_ID", "HTTPS_PROXY"):
                monkeypatch.setenv(name, "meddled")

        @pytest.mark.emr_sim(clock="shared")
        def test_with_the_fixture(early, monkeypatch, emr_sim):
            meddle(monkeypatch)
            emr_sim.advance("1d")
            monkeypatch.setattr(time, "time", lambda: 0)

        def test_with_the_context_manager(monkeypatch):
            with EmrSim():
                meddle(monkeypatch)

        def test_later(nothing_is_left):
            del os.environ["PYTEST_CURRENT_TEST"]
            assert dict(os.environ) == nothing_is_left
            os.environ["PYTEST_CURRENT_TEST"] = ""
            assert abs(time.time() - os.path.getmtime(__file__)) < 3600
    """)
    pytester.runpytest_subprocess().assert_outcomes(passed=3)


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
    result.stdout.fnmatch_lines(["*emr-sim: last calls*", "*DescribeCluster*400*cluster-unknown*"])
