"""Executions and stacks under each clock and each command, and with a moto that cannot run them."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import boto3
import pytest
from machines import clusters, down, finish, in_order, start, step, up, work
from moto import mock_aws
from offline import offline
from stacks import BARE_TEMPLATE, STACK

THREE_HOURS = in_order(Up=up(), Work=work(step("load", "sleep", "10800")), Down=down())
HELPERS = {"PYTHONPATH": os.pathsep.join([str(Path(__file__).parent), os.environ.get("PYTHONPATH", "")])}
PRELUDE = "from machines import *\nfrom stacks import BARE_TEMPLATE, boto3\n"


def described(arn):
    return boto3.client("stepfunctions").describe_execution(executionArn=arn)


def run_program(folder, text, *flags, command="exec", variables=None):
    (folder / "job.py").write_text(PRELUDE + text)
    words = ["emr-sim", command, "--companion=moto", *flags, "--", sys.executable, "job.py"]
    return offline(*words, cwd=folder, env=os.environ | HELPERS | (variables or {}))


@pytest.mark.emr_sim(clock="manual")
@mock_aws
def test_advance_stops_wherever_an_execution_wakes_and_no_look_moves_it(emr_sim):
    arn = start(THREE_HOURS)
    assert {described(arn)["status"] for _ in range(10)} == {"RUNNING"}
    assert emr_sim.findings() == []

    emr_sim.advance("1d")

    execution = described(arn)
    assert execution["status"] == "SUCCEEDED"
    assert timedelta(hours=3) < execution["stopDate"] - execution["startDate"] < timedelta(hours=3, minutes=15)


@pytest.mark.emr_sim(clock="instant")
@mock_aws
def test_under_instant_an_execution_has_ended_by_the_next_call(emr_sim):
    assert described(start(THREE_HOURS))["status"] == "SUCCEEDED"


@pytest.mark.parametrize(("limit", "status"), [(4 * 3600, "SUCCEEDED"), (3600, "TIMED_OUT")])
@mock_aws
def test_a_client_that_never_sleeps_moves_time_by_its_polls_and_the_machines_limit_holds(emr_sim, limit, status):
    arn = start(THREE_HOURS | {"TimeoutSeconds": limit})
    assert [described(arn)["status"] for _ in range(5)] == [*["RUNNING"] * 4, status]


@mock_aws
def test_a_failure_that_the_client_never_reads_is_a_finding(emr_sim):
    emr_sim.fault("internal-error", operation="RunJobFlow")
    arn = start(THREE_HOURS)

    [finding] = emr_sim.findings()
    assert finding.check == "unseen-failure" and "ended FAILED (EMR.AmazonElastic" in finding.message
    described(arn)
    emr_sim.assert_no_findings()


@mock_aws
def test_a_task_calls_as_the_role_that_it_names_and_in_that_roles_account(emr_sim):
    role = {"RoleArn": "arn:aws:iam::111122223333:role/launcher"}
    assert finish(start(in_order(Up=up(Credentials=role))))["status"] == "SUCCEEDED"
    [launch] = emr_sim.calls("RunJobFlow")
    assert launch["account"] == "111122223333" and "assumed-role/launcher/" in launch["caller"]


@mock_aws
def test_an_execution_waits_for_a_step_that_really_runs(emr_sim):
    emr_sim.on_step(lambda step: 3)
    arn = start(THREE_HOURS)
    while (execution := described(arn))["status"] == "RUNNING":
        time.sleep(60)
    assert json.loads(execution["cause"])["Step"]["Status"]["State"] == "FAILED"


@contextmanager
def served():
    words = ["emr-sim", "serve", "--port=0", "--companion=moto"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            yield next(word for word in server.stdout.readline().split() if word.startswith("http://"))
        finally:
            server.terminate()


def test_under_serve_a_poll_moves_its_own_clusters_and_no_other(monkeypatch):
    with served() as url:
        settings = {"ENDPOINT_URL": url, "DEFAULT_REGION": "us-east-1", "ACCESS_KEY_ID": "a", "SECRET_ACCESS_KEY": "b"}
        for name, value in settings.items():
            monkeypatch.setenv(f"AWS_{name}", value)
        monkeypatch.setattr(boto3, "DEFAULT_SESSION", None)
        boto3.client("emr").run_job_flow(**up()["Parameters"] | {"Name": "other"})
        stacks = boto3.client("cloudformation")
        stacks.create_stack(StackName=STACK, TemplateBody=BARE_TEMPLATE)
        arn = start(THREE_HOURS)

        stacks.get_waiter("stack_create_complete").wait(StackName=STACK, WaiterConfig={"MaxAttempts": 1})
        assert [described(arn)["status"] for _ in range(3)] == ["RUNNING", "RUNNING", "SUCCEEDED"]

        states = {cluster["Name"]: cluster["Status"]["State"] for cluster in clusters()}
        assert states == {"other": "STARTING", "bare": "WAITING", "nightly": "TERMINATED"}


def test_exec_lets_what_its_program_has_started_run_to_its_end(tmp_path):
    program = """
boto3.client("cloudformation").create_stack(StackName="s", TemplateBody=BARE_TEMPLATE)
machine = in_order(Up=up(), Work=work(step("load", "sleep", "7200")), Down=down())
for name, limit in [("patient", 9000), ("hasty", 3600)]:
    arn = create(machine | {"TimeoutSeconds": limit}, name)
    boto3.client("stepfunctions").start_execution(stateMachineArn=arn, name="once")
"""
    status, printed = run_program(tmp_path, program, "--strict")

    assert status == 1 and printed.count("finding left-running") == 1, printed
    assert "unseen-failure: execution hasty:once ended TIMED_OUT" in printed


def test_explore_finds_that_a_machine_polls_for_ever_once_its_step_is_cancelled(tmp_path):
    program = """
ids = {"ClusterId.$": "$.up.ClusterId", "StepId.$": "$.work.StepId"}
machine = in_order(
    Up=up(),
    Work=work(step("load", "sleep", "600")) | {"Resource": EMR + "addStep"},
    Rest={"Type": "Wait", "Seconds": 300},
    Look=task(SDK + "describeStep", ids, ResultPath="$.seen"),
    Check={},
    Down=down(),
)
endings = [{"Variable": "$.seen.Step.Status.State", "StringEquals": "COMPLETED", "Next": "Down"}]
machine["States"]["Check"] = {"Type": "Choice", "Choices": endings, "Default": "Rest"}
output_of(run(machine, hours=1000))
"""
    status, printed = run_program(tmp_path, program, "--fail-fast", command="explore")
    assert status == 1 and "hangs: the client was still polling" in printed, printed


def test_with_a_moto_that_does_not_fit_the_rest_works_and_the_work_is_not_simulated(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("""
import os
if os.environ.get("EMR_SIM_IS_MOTO"):
    import moto, moto.cloudformation.parsing, moto.stepfunctions.parser.asl.parse.preprocessor as preprocessor
    moto.__version__ = "9.9.9"
    del preprocessor.state_task_for, moto.cloudformation.parsing.ResourceMap._delete_resource
""")
    program = """
boto3.client("s3").create_bucket(Bucket="data")
boto3.client("emr").list_clusters()
boto3.client("cloudformation").create_stack(StackName="s", TemplateBody=BARE_TEMPLATE)
start(in_order(Up=up()))
print("the rest works")
"""
    path = os.pathsep.join([str(tmp_path), HELPERS["PYTHONPATH"]])
    status, printed = run_program(tmp_path, program, variables={"PYTHONPATH": path})

    assert status == 1 and "the rest works" in printed, printed
    for work_left, missing in [("a stack", "_delete_resource"), ("a state machine", "state_task_for")]:
        [line] = [line for line in printed.splitlines() if work_left in line]
        assert "not-simulated" in line and missing in line
        assert "This is moto 9.9.9, and emr-sim was tested with moto 5.2.7" in line
