"""The plugin is loaded into every pytest run, and must harm none."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from offline import offline

#: `.ci/run` installs old releases of pytest and pluggy, each in a folder of its own under this one.
OLD_PYTEST = os.environ.get("OLD_PYTEST")
#: It installs moto 4 in this one.
OLD_MOTO = os.environ.get("OLD_MOTO")
#: It keeps the wheel that it has installed here.
WHEELS = os.environ.get("WHEELS")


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


@pytest.mark.skipif(not OLD_MOTO, reason="OLD_MOTO is not set")
def test_the_fixture_works_beside_moto_4_whose_mocks_each_have_one_service(tmp_path):
    (tmp_path / "test_old_moto.py").write_text("""
import boto3, moto, pytest
from botocore.exceptions import ClientError
from emr_sim import EmrSim

def launch():
    nodes = {"MasterInstanceType": "m5.xlarge", "InstanceCount": 1, "Ec2SubnetId": "subnet-00000001"}
    step = {"Name": "load", "HadoopJarStep": {"Jar": "load.jar"}}
    more = {"ServiceRole": "service", "JobFlowRole": "nodes", "LogUri": "s3://data/logs", "Steps": [step]}
    boto3.client("emr").run_job_flow(Name="job", ReleaseLabel="emr-7.2.0", Instances=nodes, **more)

def test_with_no_mock(emr_sim):
    launch()
    assert moto.__version__.startswith("4.") and len(emr_sim.calls("RunJobFlow")) == 1

@moto.mock_s3
@moto.mock_emr
def test_with_mocks(emr_sim):
    boto3.client("s3").create_bucket(Bucket="data")
    launch()
    emr_sim.advance("1h")
    assert boto3.client("s3").list_objects_v2(Bucket="data")["KeyCount"] == 4
    with pytest.raises(ClientError, match="no active mock"):
        boto3.client("ec2").describe_vpcs()

@moto.mock_stepfunctions
def test_a_machine_is_not_simulated():
    task = '{"Resource": "arn:aws:states:::elasticmapreduce:addStep"}'
    versions = "not-simulated.*This is moto 4.2.14, and emr-sim was tested with moto 5.2.7"
    with pytest.raises(AssertionError, match=versions), EmrSim():
        role = "arn:aws:iam::123456789012:role/machine"
        boto3.client("stepfunctions").create_state_machine(name="m", definition=task, roleArn=role)
""")
    command = [sys.executable, "-m", "pytest", "-q"]
    status, output = offline(*command, cwd=tmp_path, env={**os.environ, "PYTHONPATH": OLD_MOTO})
    assert status == 0 and "3 passed" in output and "SimulatorWarning" not in output, output


def test_moto_is_left_for_the_test_to_import():
    script = """
import sys, boto3
from emr_sim import EmrSim

with EmrSim():
    assert "moto" not in sys.modules
    from moto import mock_aws
    with mock_aws():
        boto3.client("s3").create_bucket(Bucket="data")
"""
    assert offline(sys.executable, "-c", script) == (0, "")


@pytest.mark.skipif(not WHEELS, reason="WHEELS is not set")
def test_the_fixture_starts_after_pip_install_with_a_target(tmp_path):
    [wheel] = Path(WHEELS).glob("*.whl")
    target = tmp_path / "a" / "b" / "packages"
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--no-deps", f"--target={target}", wheel], check=True)
    script = "import emr_sim\nwith emr_sim.EmrSim() as sim: print(emr_sim.__file__, sim.calls())"
    printed = subprocess.check_output([sys.executable, "-S", "-c", script], env={"PYTHONPATH": str(target)}, text=True)
    assert printed == f"{target}/emr_sim/__init__.py []\n"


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
