"""A test that has not tested what it meant to fails, with no setting."""

import json
import subprocess
import sys
import threading

import boto3
import pytest
from emr_sim import EmrSim, SimulatorError
from jobkit import cluster_request
from moto import mock_aws

START = """
import boto3, pytest

def run_step():
    emr = boto3.client("emr")
    cluster = emr.run_job_flow(
        Name="etl", ReleaseLabel="emr-7.2.0", ServiceRole="service", JobFlowRole="nodes",
        Instances={"MasterInstanceType": "m5.xlarge", "InstanceCount": 1},
        Steps=[{"Name": "load", "HadoopJarStep": {"Jar": "load.jar", "Args": ["wrong"]}}],
    )["JobFlowId"]
    step = emr.list_steps(ClusterId=cluster)["Steps"][0]["Id"]
    return lambda: emr.get_waiter("step_complete").wait(ClusterId=cluster, StepId=step)
"""

SERVERLESS = {"Type": "AWS::EMRServerless::Application"}
OF_EMR = {"Type": "AWS::EMR::SecurityConfiguration", "Properties": {"Name": "a", "SecurityConfiguration": {}}}
QUEUE = {"Type": "AWS::SQS::Queue"}
ROLE = "arn:aws:iam::123456789012:role/machine"


def template(resource):
    return json.dumps({"Description": "For an AWS::EMR::Cluster", "Resources": {"It": resource}})


def uploaded(resource):
    s3 = boto3.client("s3")
    s3.create_bucket(Bucket="templates")
    s3.put_object(Bucket="templates", Key="a/b.json", Body=template(resource))
    return "https://templates.s3.amazonaws.com/a/b.json"


def stack_from_a_body(resource):
    boto3.client("cloudformation").create_stack(StackName="s", TemplateBody=template(resource))


def stack_from_a_url(resource):
    boto3.client("cloudformation").create_stack(StackName="s", TemplateURL=uploaded(resource))


def change_set(resource):
    request = {"StackName": "s", "ChangeSetName": "c", "ChangeSetType": "CREATE", "TemplateURL": uploaded(resource)}
    boto3.client("cloudformation").create_change_set(**request)


def nested_stack(resource):
    url = {"Fn::Join": ["", list(uploaded(resource).partition(".s3."))]}
    stack_from_a_body({"Type": "AWS::CloudFormation::Stack", "Properties": {"TemplateURL": url}})


def machine(task):
    definition = {"StartAt": "A", "States": {"A": {"Type": "Task", "Resource": task, "End": True}}}
    made = boto3.client("stepfunctions").create_state_machine(name="m", definition=json.dumps(definition), roleArn=ROLE)
    return made["stateMachineArn"]


@pytest.mark.parametrize("deploy", [stack_from_a_body, stack_from_a_url, change_set, nested_stack])
@pytest.mark.filterwarnings("ignore:Tried to parse")
def test_a_stack_is_not_simulated_if_it_has_a_resource_of_emr_serverless(deploy):
    for resource in (QUEUE, OF_EMR):
        with mock_aws(), EmrSim():
            deploy(resource)
    with pytest.raises(AssertionError, match="not-simulated: a stack"), mock_aws(), EmrSim():
        deploy(SERVERLESS)


@pytest.mark.parametrize(
    ("document", "obstacle"),
    [
        ({"Transform": "OurMacro", "Resources": {"It": OF_EMR}}, "needs the transform OurMacro"),
        ({"Resources": {"It": OF_EMR, "Other": SERVERLESS}}, "EMR Serverless and EMR on EKS are not simulated"),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_a_stack_that_can_be_simulated_only_in_part_says_why(document, obstacle):
    with pytest.raises(AssertionError, match=f"not-simulated: a stack.*{obstacle}"), mock_aws(), EmrSim():
        boto3.client("cloudformation").create_stack(StackName="s", TemplateBody=json.dumps(document))


def test_a_state_machine_is_not_simulated_if_it_has_a_task_of_emr_serverless():
    with mock_aws(), EmrSim():
        boto3.client("stepfunctions").start_execution(stateMachineArn=machine("arn:aws:states:::lambda:invoke"))
    with mock_aws():
        with EmrSim(allow="not-simulated"):
            made_earlier = machine("arn:aws:states:::emr-serverless:startJobRun.sync")
        with pytest.raises(AssertionError, match="not-simulated: a state machine"), EmrSim():
            boto3.client("stepfunctions").start_execution(stateMachineArn=made_earlier)


def test_emr_serverless_and_emr_on_eks_fail_exec_and_a_scenario(tmp_path):
    (tmp_path / "job.py").write_text("""
import boto3
boto3.client("emr-serverless").create_application(name="a", releaseLabel="emr-6.6.0", type="SPARK")
boto3.client("emr-containers").list_virtual_clusters()
""")
    (tmp_path / "job.json").write_text(json.dumps({"name": "job", "steps": [{"run": [sys.executable, "job.py"]}]}))
    for command, parts in [
        (["exec", "--companion=moto", "--", sys.executable, "job.py"], ["EMR Serverless", "EMR on EKS"]),
        (["run", "--companion=moto", "job.json"], ["not-simulated: a call to EMR Serverless"]),
    ]:
        ran = subprocess.run(["emr-sim", *command], cwd=tmp_path, capture_output=True, text=True, check=False)
        assert ran.returncode == 1 and all(part in ran.stdout + ran.stderr for part in parts), ran


def test_what_never_happened_fails_even_if_a_new_world_replaced_it():
    with pytest.raises(AssertionError) as caught, EmrSim() as sim:
        sim.fault("throttle", operation="AddTags")
        sim.set_world({"launches": [{"name": name, "code": "INTERNAL_ERROR"} for name in ("etl", "elt")]})
        boto3.client("emr").run_job_flow(**cluster_request("etl"))
    launch_entry, fault = str(caught.value).split("never-happened: ")[1:]
    assert "`launches` never matched" in launch_entry and "elt" in launch_entry
    assert "fault never fired" in fault and "AddTags" in fault


def test_a_step_that_is_still_running_is_not_checked():
    may_end = threading.Event()
    with pytest.raises(AssertionError, match="not-checked"), EmrSim(clock="instant") as sim:
        sim.on_step(lambda step: may_end.wait() and None)
        boto3.client("emr").run_job_flow(**cluster_request("etl", Steps=[{"Name": "a", "HadoopJarStep": {"Jar": "a"}}]))
    may_end.set()


def test_a_misspelt_id_is_refused():
    with pytest.raises(SimulatorError, match="never-happened"), EmrSim(allow=["never-hapened"]):
        pass


def test_a_gap_fails_the_test_itself_unless_the_marker_allows_it(pytester):
    pytester.makepyfile(
        START
        + """
def test_misspelt(emr_sim):
    emr_sim.set_world({"steps": [{"name": "laod", "exit_code": 1}]})
    run_step()()

@pytest.mark.emr_sim(allow=["never-happened"])
def test_allowed(emr_sim):
    emr_sim.fault("throttle")

def test_skipped(emr_sim):
    emr_sim.fault("throttle")
    pytest.skip()

@pytest.fixture
def late(emr_sim):
    yield
    emr_sim.fault("unavailable")

def test_in_a_teardown(late):
    pass
"""
    )
    result = pytester.runpytest_subprocess()
    result.assert_outcomes(passed=2, failed=1, skipped=1, errors=1)
    result.stdout.fnmatch_lines(["*never-happened*unavailable*", "*never-happened*laod*", "FAILED*test_misspelt*"])


def test_an_assertion_in_on_step_fails_the_test_and_shows_its_line(pytester):
    pytester.makepyfile(
        START
        + """
def test_never_waits(emr_sim):
    @emr_sim.on_step
    def check(step):
        assert step.args == ["first"]
    run_step()
    emr_sim.advance("1h")

def test_waits(emr_sim):
    @emr_sim.on_step
    def check(step):
        assert step.args == ["second"]
    run_step()()

def test_expects_the_step_to_fail(emr_sim):
    emr_sim.on_step(lambda step: pytest.fail("third"))
    with pytest.raises(Exception, match="Waiter"):
        run_step()()

def test_another_exception_fails_only_the_step(emr_sim):
    emr_sim.on_step(lambda step: 1 / 0)
    with pytest.raises(Exception, match="Waiter"):
        run_step()()
"""
    )
    result = pytester.runpytest_subprocess()
    result.assert_outcomes(passed=1, failed=3)
    result.stdout.fnmatch_lines(
        ['>*assert step.args == [[]"first"]', "*what else went wrong*", '*assert step.args == [[]"second"]', "*third"]
    )
