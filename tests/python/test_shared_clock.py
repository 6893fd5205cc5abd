"""The `shared` clock, under `exec` and in the fixture."""

import asyncio
import os
import subprocess
import sys
import threading
import time
from datetime import date, datetime, timedelta, timezone
from pathlib import Path
from time import sleep

import boto3
import pytest
from emr_sim import EmrSim, SimulatorError
from jobkit import cluster_request

PROGRAMS = sorted((Path(__file__).parent.parent / "clock").glob("[a-z]*.*"))
RUNNERS = {".py": sys.executable, ".sh": "sh", ".cjs": "node", ".mjs": "node"}
#: Each program would sleep for far longer than this if its hook failed.
HANG_SECONDS = 120
UNHOOKED = "seems to be waiting in real time"


def run(*words, clock="shared"):
    command = ["emr-sim", "exec", f"--clock={clock}", "--", *words]
    return subprocess.run(command, capture_output=True, text=True, timeout=HANG_SECONDS, check=False)


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.name)
def test_a_program_holds_its_property(program):
    result = run(RUNNERS[program.suffix], program)
    assert result.returncode == 0, result.stderr
    assert UNHOOKED not in result.stderr


POLL = "import boto3, time; emr = boto3.client('emr'); emr.list_clusters(); {}; emr.list_clusters()"


def test_a_program_that_cannot_be_hooked_is_told_so_before_its_sleep_ends():
    script = POLL.format("time.sleep(4); import sys; print('awake', file=sys.stderr)")
    stderr = run(sys.executable, "-I", "-c", script).stderr
    assert stderr.index(UNHOOKED) < stderr.index("awake")


def test_auto_suggests_the_shared_clock_only_to_a_program_that_sleeps():
    asleep = run(sys.executable, "-c", POLL.format("time.sleep(6)"), clock="auto")
    assert "--clock shared" in asleep.stderr.splitlines()[-1]
    busy = run(sys.executable, "-c", POLL.format("all(iter(lambda: time.process_time() < 3, False))"), clock="auto")
    assert busy.returncode == 0
    assert "--clock shared" not in busy.stderr


@pytest.mark.parametrize("attempt", range(2))
@pytest.mark.emr_sim(clock="shared", start_time="2030-05-01T12:00:00Z")
def test_each_test_has_its_own_time_which_every_clock_shows(emr_sim, attempt):
    start = datetime(2030, 5, 1, 12, tzinfo=timezone.utc)
    emr = boto3.client("emr")
    cluster = emr.run_job_flow(**cluster_request("etl"))["JobFlowId"]
    sleep(3600)
    status = emr.describe_cluster(ClusterId=cluster)["Cluster"]["Status"]
    assert status["State"] == "WAITING"
    assert timedelta(0) <= status["Timeline"]["CreationDateTime"] - start < timedelta(minutes=1)

    asyncio.run(asyncio.sleep(3600))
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
    with pytest.raises(KeyError), EmrSim(clock="shared", start_time=date(2001, 2, 3)):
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


@pytest.mark.emr_sim(start_time=datetime(2020, 1, 1, tzinfo=timezone.utc))
def test_a_start_time_under_auto_leaves_the_real_clock_alone(emr_sim):
    assert emr_sim.now() == datetime(2020, 1, 1, tzinfo=timezone.utc)
    assert date.today().year > 2020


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
