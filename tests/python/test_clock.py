"""A program's clock, by default and under `shared`, in `exec` and in the fixture."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
import threading
import time
from datetime import date, datetime, timedelta, timezone
from pathlib import Path
from time import sleep

import boto3
import pytest
from botocore.exceptions import WaiterError
from emr_sim import EmrSim, SimulatorError
from jobkit import cluster_request

FOLDER = Path(__file__).parent.parent / "clock"
#: These have sleeps that wait for nothing in EMR, which only `shared` skips at once.
ONLY_FOR_SHARED = {
    "async_limits.py",
    "async_timeouts.py",
    "child_processes.py",
    "frozen_clocks.py",
    "joined_reader.py",
    "node_callbacks.cjs",
    "node_timers.mjs",
    "ordinary_python.py",
    "own_sitecustomize.sh",
}
PROGRAMS = [
    *(("shared", program) for program in sorted(FOLDER.glob("[a-z]*.*"))),
    *(("auto", program) for program in sorted(FOLDER.glob("[a-z]*.*")) if program.name not in ONLY_FOR_SHARED),
    *(("auto", program) for program in sorted(FOLDER.glob("default/[a-z]*.*"))),
]
RUNNERS = {".py": sys.executable, ".sh": "sh", ".cjs": "node", ".mjs": "node"}
#: Each program would sleep for far longer than this if its hook failed.
HANG_SECONDS = 120
UNHOOKED = "seems to be waiting in real time"
NOT_TESTED = "its time limits were not tested"
#: The polls of these move time.
WITH_UNSEEN_WAITS = {"three_kinds.sh", "unseen_waits.py"}


def run(*words, flags=(), cwd=None):
    command = ["emr-sim", "exec", *flags, "--", *words]
    environment = {**os.environ, "PYTHONPATH": str(FOLDER), "PYTHONDONTWRITEBYTECODE": "1"}
    return subprocess.run(
        command, capture_output=True, text=True, timeout=HANG_SECONDS, check=False, env=environment, cwd=cwd
    )


@pytest.mark.parametrize(("clock", "program"), PROGRAMS, ids=lambda value: getattr(value, "name", value))
def test_a_program_holds_its_property(clock, program):
    result = run(RUNNERS[program.suffix], program, flags=[f"--clock={clock}"])
    assert result.returncode == 0, result.stdout + result.stderr
    assert UNHOOKED not in result.stderr
    assert result.stderr.count(NOT_TESTED) == (program.name in WITH_UNSEEN_WAITS)


@pytest.mark.parametrize("runner", ["jest --json --rootDir=.", "vitest run --globals --no-cache --reporter=json"])
def test_a_test_runner_of_nodes_keeps_real_time(runner, tmp_path):
    shutil.copytree(FOLDER / "runners", tmp_path / "runners")
    shutil.copy(FOLDER / "_emr.cjs", tmp_path)
    (tmp_path / "node_modules").symlink_to(os.environ["NODE_PATH"])
    (tmp_path / "package.json").write_text(json.dumps({"jest": {"testRegex": "test.cjs$"}}))

    result = run(*runner.split(), cwd=tmp_path)

    waited, hung = json.loads(result.stdout)["testResults"][0]["assertionResults"]
    assert waited["status"] == "passed" and waited["duration"] < 60_000, waited
    assert hung["status"] == "failed" and 1000 < hung["duration"] < 60_000, hung


LAUNCHER = """
import asyncio, time
from _emr import emr, launch, state

async def wait(step):
    while state(step) != "COMPLETED":
        await asyncio.sleep(7.5)

emr.get_waiter("step_complete").wait(**launch(100))
asyncio.run(wait(launch(100)))
time.sleep(0.1)
launch(1)
"""


NODE_LAUNCHER = """
const { launch, sleep, state } = require("./_emr.cjs");
launch().then(async (cluster) => {
  while ((await state(cluster)) !== "WAITING") await sleep(7500);
});
"""


@pytest.mark.parametrize(
    "program", [[sys.executable, "-c", LAUNCHER], ["node", "-e", NODE_LAUNCHER]], ids=["python", "node"]
)
def test_with_a_start_time_the_same_calls_and_sleeps_give_the_same_journal(program, tmp_path):
    journals = [tmp_path / name for name in "ab"]
    for journal in journals:
        result = run(*program, flags=["--start-time=2026-01-01T00:00:00Z", f"--journal={journal}"], cwd=FOLDER)
        assert result.returncode == 0, result.stderr
    assert journals[0].read_text() == journals[1].read_text()


ROLE = """
import sys, time, botocore.session
from email.utils import parsedate_to_datetime
from botocore.credentials import AssumeRoleCredentialFetcher, DeferredRefreshableCredentials

base, role = botocore.session.Session(), botocore.session.Session()
fetcher = AssumeRoleCredentialFetcher(base.create_client, base.get_credentials(), "arn:aws:iam::123456789012:role/etl")
role._credentials = DeferredRefreshableCredentials(fetcher.fetch_credentials, "assume-role")
emr, sts = role.create_client("emr"), role.create_client("sts")
emr.list_clusters()
time.sleep(int(sys.argv[1]))
for answer in (emr.list_clusters(), sts.get_caller_identity()):
    date = parsedate_to_datetime(answer["ResponseMetadata"]["HTTPHeaders"]["date"])
    assert abs(date.timestamp() - time.time()) < 60, date
keys = sts.assume_role(RoleArn="arn:aws:iam::123456789012:role/etl", RoleSessionName="again", DurationSeconds=900)
assert 840 < keys["Credentials"]["Expiration"].timestamp() - time.time() <= 900, keys
"""


@pytest.mark.parametrize("companion", [[], ["--companion=moto"]], ids=["alone", "moto"])
def test_a_roles_keys_and_the_date_header_follow_the_clock_of_each_client(companion):
    script = '"$0" -c "$1" 7200 && "$0" -I -c "$1" 0'
    result = run("sh", "-c", script, sys.executable, ROLE, flags=["--start-time=2020-01-01T00:00:00Z", *companion])
    assert result.returncode == 0, result.stderr


POLL = "import boto3, time; emr = boto3.client('emr'); emr.list_clusters(); {}; emr.list_clusters()"


def test_under_shared_a_program_that_cannot_be_hooked_is_told_so_before_its_sleep_ends():
    script = POLL.format("time.sleep(4); import sys; print('awake', file=sys.stderr)")
    stderr = run(sys.executable, "-I", "-c", script, flags=["--clock=shared"]).stderr
    assert stderr.index(UNHOOKED) < stderr.index("awake")


@pytest.mark.parametrize("attempt", range(2))
@pytest.mark.emr_sim(start_time="2030-05-01T12:00:00Z")
def test_each_test_has_its_own_time_which_every_clock_shows(emr_sim, attempt):
    start = datetime(2030, 5, 1, 12, tzinfo=timezone.utc)
    emr = boto3.client("emr")
    cluster = emr.run_job_flow(**cluster_request("etl"))["JobFlowId"]
    sleep(3600)
    status = emr.describe_cluster(ClusterId=cluster)["Cluster"]["Status"]
    assert status["State"] == "WAITING"
    assert timedelta(0) <= status["Timeline"]["CreationDateTime"] - start < timedelta(minutes=1)

    async def look_and_sleep():
        emr.list_clusters()
        await asyncio.sleep(3600)

    asyncio.run(look_and_sleep())
    emr_sim.advance("1h")
    child = float(subprocess.check_output(["date", "+%s"]))
    for now in (time.time(), datetime.now().timestamp(), emr_sim.now().timestamp(), child):
        assert 3 * 3600 <= now - start.timestamp() < 3 * 3600 + 60


def test_everything_is_put_back_and_a_sleeping_thread_sleeps_on():
    def patched():
        return [time.time, time.sleep, sleep, vars(datetime)["now"], asyncio.sleep, threading.Thread.join]

    before = patched()
    environment = dict(os.environ)
    today = date.today()
    with pytest.raises(KeyError), EmrSim(start_time=date(2001, 2, 3)):
        assert date.today() == date(2001, 2, 3)
        assert not set(map(id, before)) & set(map(id, patched()))
        sleeper = threading.Thread(target=time.sleep, args=[3600], daemon=True)
        sleeper.start()
        folder = Path(os.environ["EMR_SIM_CLOCK_FILE"]).parent
        raise KeyError
    assert (patched(), dict(os.environ)) == (before, environment)
    assert date.today() - today < timedelta(days=2)
    sleeper.join(0.2)
    assert sleeper.is_alive() and not folder.exists()


def test_a_waiter_gives_up_on_a_long_step(emr_sim):
    emr_sim.set_world({"steps": [{"duration": "3h"}]})
    emr = boto3.client("emr")
    cluster = emr.run_job_flow(**cluster_request("etl"))["JobFlowId"]
    step = emr.add_job_flow_steps(JobFlowId=cluster, Steps=[{"Name": "load", "HadoopJarStep": {"Jar": "load.jar"}}])
    with pytest.raises(WaiterError, match="Max attempts exceeded"):
        emr.get_waiter("step_complete").wait(ClusterId=cluster, StepId=step["StepIds"][0])


def test_frozen_and_mocked_clocks_stay_the_tests_own_whichever_starts_first(pytester):
    pytester.makepyfile("""
        import asyncio, contextlib, datetime, time
        from time import time as imported_time
        from unittest import mock
        import boto3, freezegun, pytest, time_machine
        from emr_sim import EmrSim

        FROZEN = datetime.datetime(2020, 1, 1, tzinfo=datetime.timezone.utc)
        FREEZERS = [lambda: freezegun.freeze_time(FROZEN), lambda: time_machine.travel(FROZEN, tick=False)]

        def wait_for_launch():
            emr = boto3.client("emr")
            nodes = {"MasterInstanceType": "m5.xlarge", "InstanceCount": 1, "KeepJobFlowAliveWhenNoSteps": True}
            cluster = emr.run_job_flow(
                Name="etl", ReleaseLabel="emr-7.2.0", ServiceRole="role", JobFlowRole="nodes", Instances=nodes
            )
            emr.get_waiter("cluster_running").wait(ClusterId=cluster["JobFlowId"])

        def assert_clocks_show(moment, slack):
            for now in (time.time(), imported_time(), datetime.datetime.now().timestamp()):
                assert abs(now - moment.timestamp()) <= slack

        @pytest.mark.parametrize("freeze", FREEZERS)
        def test_inside(emr_sim, freeze):
            with freeze():
                wait_for_launch()
                assert_clocks_show(FROZEN, 0)
            assert_clocks_show(emr_sim.now(), 30)

        @pytest.mark.parametrize("freeze", FREEZERS)
        @pytest.mark.parametrize("ends_first", [False, True])
        def test_outside(freeze, ends_first):
            with contextlib.ExitStack() as frozen:
                frozen.enter_context(freeze())
                with EmrSim() as sim:
                    wait_for_launch()
                    assert_clocks_show(FROZEN, 0)
                    if ends_first:
                        frozen.close()
                        assert_clocks_show(sim.now(), 30)

        @pytest.mark.parametrize("name", ["sleep", "time"])
        def test_mocked(name):
            with mock.patch(f"time.{name}", return_value=5.0) as mocked, EmrSim():
                wait_for_launch()
                assert getattr(time, name) is mocked

        def test_real_time_is_back(tmp_path):
            assert_clocks_show(datetime.datetime.fromtimestamp(tmp_path.stat().st_mtime), 60)
            assert type(time.time) is type(time.sleep) is type(imported_time) is type(len)
    """)
    # The hook is loaded by the first test that runs.
    for selection in ("test_", "outside", "mocked"):
        assert pytester.runpytest_subprocess("-k", selection).ret == 0
    under_exec = run(sys.executable, "-m", "pytest", "-k", "not real_time", cwd=pytester.path)
    assert under_exec.returncode == 0, under_exec.stdout


def test_a_bad_start_time_and_a_mocked_sleep_are_explained(monkeypatch):
    with pytest.raises(SimulatorError, match="2026-01-01T00:00:00Z"):
        EmrSim(start_time="soon")
    monkeypatch.setattr(time, "sleep", lambda _: None)
    with pytest.raises(SimulatorError, match="time.sleep has been replaced"), EmrSim(clock="shared"):
        pass


def test_a_loop_that_blocks_on_an_event_gets_a_warning():
    def poll():
        for _ in range(3):
            boto3.client("emr").list_clusters()
            threading.Event().wait(1.1)

    with pytest.warns(UserWarning, match=UNHOOKED), EmrSim(clock="shared"):
        poll()


def test_under_xdist_with_the_setting_pytest_keeps_real_time_and_frozen_clocks_are_refused(pytester):
    pytester.makeini("[pytest]\nemr_sim_clock = shared\ntimeout = 60")
    pytester.makepyfile("""
        import datetime, time
        import boto3, freezegun, pytest, time_machine

        @pytest.mark.parametrize("number", range(4))
        def test_a_day_passes(emr_sim, number):
            start = time.time()
            boto3.client("emr").list_clusters()
            time.sleep(86400)
            assert 86400 <= time.time() - start < 86460

        @pytest.mark.xfail(strict=True)
        def test_fails(emr_sim):
            emr_sim.advance("400d")
            raise KeyError

        @pytest.mark.parametrize("freeze", [freezegun.freeze_time, time_machine.travel])
        def test_frozen(emr_sim, freeze):
            with freeze("2020-01-01"), pytest.raises(RuntimeError, match="start_time"):
                boto3.client("emr").list_clusters()
            emr_sim.advance("1d")
            assert abs(time.time() - emr_sim.now().timestamp()) < 30
            assert abs(time.time() - datetime.datetime.now().timestamp()) < 30

        @pytest.mark.parametrize("number", range(2))
        def test_real_time_is_back(tmp_path, number):
            assert abs(time.time() - tmp_path.stat().st_mtime) < 60
    """)
    for workers in ("0", "2"):
        result = pytester.runpytest_subprocess("-n", workers, "--durations=1", "--durations-min=0")
        result.assert_outcomes(passed=8, xfailed=1)
        result.stdout.re_match_lines([r"\d{1,2}\.\d+s (call|setup|teardown)"])
