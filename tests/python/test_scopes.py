"""`emr_sim_module` and `emr_sim_session`, and what one test's simulator leaves to the next."""

HELPERS = """
import os, time
import boto3, pytest

def launch(name, **more):
    nodes = {"MasterInstanceType": "m5.xlarge", "InstanceCount": 1, "KeepJobFlowAliveWhenNoSteps": True}
    roles = {"ServiceRole": "service", "JobFlowRole": "nodes"}
    return boto3.client("emr").run_job_flow(Name=name, ReleaseLabel="emr-7.2.0", Instances=nodes, **roles, **more)

def names():
    return sorted(cluster["Name"] for cluster in boto3.client("emr").list_clusters()["Clusters"])
"""


def run(pytester, **modules):
    pytester.makepyfile(**{name: HELPERS + text for name, text in modules.items()})
    return pytester.runpytest_subprocess()


def test_each_test_reaches_the_simulator_that_it_asks_for_whichever_started_first(pytester):
    first = """
pytestmark = pytest.mark.emr_sim(region="eu-west-1", companion="moto")

def test_module(emr_sim_module):
    launch("module")
    boto3.client("sqs").create_queue(QueueName="kept")

def test_session(emr_sim_session):
    launch("session")

def test_function(emr_sim):
    assert names() == [] and "QueueUrls" not in boto3.client("sqs").list_queues()

def test_module_again(emr_sim_module):
    assert (names(), boto3.client("emr").meta.region_name) == (["module"], "eu-west-1")
    assert boto3.client("sqs").list_queues()["QueueUrls"]
"""
    second = """
@pytest.fixture(scope="session")
def cluster(emr_sim_session):
    yield launch("of a fixture")
    assert len(names()) == 2

def test_session_outlives_the_module(cluster, emr_sim_session):
    assert os.environ["AWS_ENDPOINT_URL"] == emr_sim_session.url
    began = time.time()
    boto3.client("emr").get_waiter("cluster_running").wait(ClusterId=cluster["JobFlowId"])
    assert time.time() - began >= 300 and names() == ["of a fixture", "session"]

def test_a_new_module_is_empty(emr_sim_module):
    assert names() == []
"""
    run(pytester, test_first=first, test_second=second).assert_outcomes(passed=6)


def test_a_failure_shows_the_last_calls_and_is_not_held_against_the_next_test(pytester):
    tests = """
def test_refused(emr_sim_session):
    boto3.client("emr").describe_cluster(ClusterId="j-1")

def test_asserts_in_a_step(emr_sim_module):
    emr_sim_module.on_step(lambda step: pytest.fail("in the step"))
    launch("job", Steps=[{"Name": "load", "HadoopJarStep": {"Jar": "load.jar"}}])
    emr_sim_module.advance("10m")

def test_next(emr_sim_module):
    assert names() == ["job"]

@pytest.mark.emr_sim(clock="manual")
def test_with_a_marker_of_its_own(emr_sim_module):
    pass
"""
    result = run(pytester, test_failures=tests)
    result.assert_outcomes(passed=1, failed=2, errors=1)
    expected = ["*marker cannot change emr_sim_module*", "*last calls*", "*DescribeCluster*cluster-unknown*"]
    result.stdout.fnmatch_lines([*expected, "*in the step*", "*last calls*", "*RunJobFlow*"])


def test_gaps_are_judged_after_the_last_test(pytester):
    tests = """
def test_adds_two_faults(emr_sim_module):
    emr_sim_module.fault("short-page", operation="ListClusters")
    emr_sim_module.fault("throttle", operation="ListSteps")

def test_meets_one(emr_sim_module):
    names()

def test_skipped(emr_sim_module):
    pytest.skip()
"""
    result = run(pytester, test_gaps=tests)
    result.assert_outcomes(passed=2, skipped=1, errors=1)
    result.stdout.fnmatch_lines(["*never-happened*ListSteps*"])
    result.stdout.no_fnmatch_line("*never-happened*ListClusters*")


def test_tests_share_a_process_until_it_dies_or_their_variables_differ(pytester):
    tests = """
import signal, socket
from urllib.parse import urlsplit
processes, connections = [], []

def note(emr_sim):
    assert names() == []
    launch("job")
    processes.append(emr_sim._server._process._child.pid)

@pytest.fixture
def own_profiles(monkeypatch, tmp_path):
    (tmp_path / "config").write_text("[profile prod]\\nregion = eu-west-1")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))

def test_first(emr_sim):
    note(emr_sim)
    connections.append(socket.create_connection(("127.0.0.1", urlsplit(emr_sim.url).port)))
    emr_sim.now()

def test_second(emr_sim):
    note(emr_sim)
    assert connections[0].recv(1) == b""

def test_kills_it():
    os.kill(processes[-1], signal.SIGKILL)
    os.waitid(os.P_PID, processes[-1], os.WEXITED | os.WNOWAIT)

def test_third(emr_sim):
    note(emr_sim)

def test_fourth(own_profiles, emr_sim):
    note(emr_sim)
    assert boto3.Session(profile_name="prod").region_name == "eu-west-1"
    assert processes[0] == processes[1] and len(set(processes)) == 3
"""
    run(pytester, test_processes=tests).assert_outcomes(passed=5)
