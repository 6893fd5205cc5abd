"""The plugin is loaded into every pytest run, and must harm none."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

#: `.ci/run` installs old releases of pytest and pluggy, each in a folder of its own under this one.
OLD_PYTEST = os.environ.get("OLD_PYTEST")


@pytest.mark.skipif(not OLD_PYTEST, reason="OLD_PYTEST is not set")
@pytest.mark.parametrize("version", ["6", "7"])
def test_the_fixture_works_on_an_old_pytest(pytester, monkeypatch, version):
    monkeypatch.setenv("PYTHONPATH", str(Path(OLD_PYTEST, version)))
    # The other plugins that are installed here need a newer pytest.
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    pytester.makepyfile("""
        def test_without(): pass
        def test_with(emr_sim): assert emr_sim.calls()
    """)
    result = pytester.run(sys.executable, "-m", "pytest", "-p", "emr_sim._plugin")
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines([f"*pytest-{version}.*", "*emr-sim: last calls*"])


def test_the_plugin_imports_no_networking():
    script = "import sys, emr_sim._plugin; print(sorted({'ssl', 'http.client'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


def test_ctrl_c_ends_pytest_as_it_does_without_the_fixture(pytester):
    pytester.makepyfile("""
        import pathlib, signal, time

        def test_slow(emr_sim):
            signal.signal(signal.SIGINT, signal.default_int_handler)
            pathlib.Path("ready").touch()
            time.sleep(600)
    """)
    command = [sys.executable, "-m", "pytest", "--junitxml=report.xml"]
    with subprocess.Popen(command, start_new_session=True, stdout=subprocess.DEVNULL) as run:
        while not Path("ready").exists() and run.poll() is None:
            time.sleep(0.05)
        os.killpg(run.pid, signal.SIGINT)
    assert run.returncode == pytest.ExitCode.INTERRUPTED
    assert Path("report.xml").exists()
