"""The parts of the States Language that EMR's machines use work as on AWS, where plain moto's do not."""

import json
from datetime import timedelta

import boto3
import pytest
from machines import EMR, SDK, clusters, down, in_order, output_of, run, step, steps_of, task, up, work
from moto import mock_aws

#: This makes a machine one of EMR's, and changes nothing.
LOOK = task(SDK + "listClusters", {}, ResultPath=None)
GIVEN = {"steps": [{"id": "s-1", "n": 1}, {"id": "s-2", "n": 2}], "one": [{"id": "s-3"}], "text": 'a "b"\n', "no": None}


@pytest.fixture(autouse=True)
def aws(emr_sim):
    with mock_aws():
        yield


def jsonata(**states):
    look = {"Type": "Task", "Resource": SDK + "listClusters", "Output": "{% $states.input %}"}
    return in_order(Look=look, **states) | {"QueryLanguage": "JSONata"}


def test_paths_and_functions():
    wanted = {
        "$.steps[0].id": "s-1",
        "$.steps[-1]": {"id": "s-2", "n": 2},
        "$.one[*].id": ["s-3"],
        "$.steps[?(@.n > 1 && @.id == 's-2')].id": ["s-2"],
        "$.steps[?(@.n > 2)]": [],
        "$['no']": None,
        "$kept.steps[1].n": 2,
        "$$.State.Name": "Read",
        "States.Format('{}/{}', $.steps[1].id, $kept.one[0].id)": "s-2/s-3",
        "States.Array('spark-submit', $.text)": ["spark-submit", GIVEN["text"]],
        "States.ArrayGetItem(States.StringSplit('a,b', ','), 1)": "b",
        "States.StringToJson(States.JsonToString($.one))": GIVEN["one"],
        "States.MathAdd($.steps[0].n, -1)": 0,
    }
    parameters = {f"v{index}.$": path for index, path in enumerate(wanted)}
    keep = {"Type": "Pass", "Assign": {"kept.$": "$"}}

    output = output_of(run(in_order(Look=LOOK, Keep=keep, Read={"Type": "Pass", "Parameters": parameters}), GIVEN))

    assert list(output.values()) == list(wanted.values())


def test_jsonata_has_the_functions_of_step_functions_and_the_simulators_time(emr_sim):
    wanted = {
        "$text": GIVEN["text"],
        "$states.input.no": None,
        "$states.input.steps.(n * 2)": [2, 4],
        "$partition($range(1, 5, 2), 2)": [[1, 3], [5]],
        "$parse('{\"a\": [1]}').a": [1],
        "$hash('a', 'SHA-1')": "86f7e437faa5a7fce15d1ddcb9eaeaea377667b8",
        "$length($uuid())": 36,
        "$toMillis($now()) - $toMillis($states.context.Execution.StartTime) >= 7200000": True,
    }
    machine = jsonata(
        Keep={"Type": "Wait", "Seconds": "{% 2 * 3600 %}", "Assign": {"text": "{% $states.input.text %}"}},
        Read={"Type": "Pass", "Assign": {"text": "too late"}, "Output": [f"{{% {one} %}}" for one in wanted]},
    )

    assert output_of(run(machine, GIVEN, hours=3)) == list(wanted.values())


@pytest.mark.parametrize("expression", ["$states.input.missing", "1 + 'a'"])
def test_a_jsonata_expression_with_no_value_fails_its_state(expression):
    execution = run(jsonata(Read={"Type": "Pass", "Output": f"{{% {expression} %}}"}))
    assert execution["error"] == "States.QueryEvaluationError" and expression in execution["cause"]


def test_a_literal_reaches_emr_as_it_was_written():
    words = ["bash", "-c", 'echo "a\\b"\n\t$HOME {x} é 😀', "$.not.a.path", "{% not JSONata %}", "Next", ""]
    output = output_of(run(in_order(Up=up(), Work=work(step("load", *words)) | {"Resource": EMR + "addStep"})))
    assert steps_of(output["up"]["ClusterId"])[0]["Config"]["Args"] == words


def test_an_output_that_is_text_is_json():
    assert output_of(run(in_order(Look=LOOK, Say={"Type": "Pass", "Result": "done"}))) == "done"


def test_a_loop_of_waits_and_choices_polls_a_cluster():
    machine = in_order(
        Up=up() | {"Resource": EMR + "createCluster"},
        Rest={"Type": "Wait", "Seconds": 45},
        Look=task(SDK + "describeCluster", {"ClusterId.$": "$.up.ClusterId"}, ResultPath="$.seen"),
        Down=down(),
    )
    is_ready = {"Variable": "$.seen.Cluster.Status.State", "StringEquals": "WAITING"}
    has_no_error = {"Variable": "$.seen.Cluster.Status.ErrorDetails[0]", "IsPresent": False}
    choices = [{"And": [is_ready, has_no_error], "Next": "Down"}]
    machine["States"]["Ready"] = {"Type": "Choice", "Choices": choices, "Default": "Rest"}
    machine["States"]["Look"]["Next"] = "Ready"

    output = output_of(run(machine))

    assert output["seen"]["Cluster"]["Status"]["Timeline"]["ReadyDateTime"].endswith("Z")
    assert clusters()[0]["Status"]["State"] == "TERMINATED"


def test_a_wait_for_a_timestamp_is_by_the_simulators_time(emr_sim):
    until = (emr_sim.now() + timedelta(hours=1)).strftime("%Y-%m-%dT%H:%M:%SZ")
    execution = run(in_order(Look=LOOK, Rest={"Type": "Wait", "TimestampPath": "$.until"}), {"until": until})
    assert timedelta(minutes=59) < execution["stopDate"] - execution["startDate"] < timedelta(minutes=61)


@pytest.mark.parametrize("kind", ["Parallel", "Map"])
def test_a_step_that_fails_beside_another_is_caught_by_name_and_the_other_is_cancelled(emr_sim, kind):
    emr_sim.set_world({"steps": [{"name": "bad", "exit_code": 1}, {"name": "long", "duration": "9h"}]})
    steps = [step("bad", "load"), step("long", "load")]
    state = {"Type": kind, "Catch": [{"ErrorEquals": ["States.TaskFailed"], "ResultPath": "$.caught", "Next": "Down"}]}
    if kind == "Parallel":
        state["Branches"] = [in_order(**{one["Name"]: work(one)}) for one in steps]
    else:
        state["ItemsPath"] = "$.steps"
        state["ItemSelector"] = {"ClusterId.$": "$.up.ClusterId", "Step.$": "$$.Map.Item.Value"}
        state["ItemProcessor"] = in_order(
            Load=task(EMR + "addStep.sync", {"ClusterId.$": "$.ClusterId", "Step.$": "$.Step"})
        )

    output = output_of(run(in_order(Up=up(), Both=state, Down=down()), {"steps": steps}))

    assert output["caught"]["Error"] == "States.TaskFailed"
    assert json.loads(output["caught"]["Cause"])["Step"]["Name"] == "bad"
    [cancelled] = emr_sim.calls("CancelSteps")
    assert cancelled["request"]["StepIds"] == [
        one["Id"] for one in steps_of(clusters()[0]["Id"]) if one["Name"] == "long"
    ]


def test_a_fail_state_may_pass_on_the_error_that_was_caught(emr_sim):
    emr_sim.set_world({"steps": [{"name": "load", "exit_code": 1}]})
    catch = [{"ErrorEquals": ["States.ALL"], "ResultPath": "$.caught", "Next": "Down"}]
    machine = in_order(Up=up(), Work=work(step("load", "load"), Catch=catch), Down=down(), Fail={"Type": "Fail"})
    machine["States"]["Fail"] = {"Type": "Fail", "ErrorPath": "$.caught.Error", "CausePath": "$.caught.Cause"}

    assert run(machine)["error"] == "States.TaskFailed"


def test_an_sdk_task_of_another_service_has_members_that_start_with_capitals():
    boto3.client("s3").create_bucket(Bucket="data")
    machine = in_order(
        Look=LOOK,
        Put=task("arn:aws:states:::aws-sdk:s3:putObject", {"Bucket": "data", "Key": "a", "Body": "b"}),
        Miss=task(
            "arn:aws:states:::aws-sdk:s3:getObject",
            {"Bucket": "data", "Key": "missing"},
            Catch=[{"ErrorEquals": ["S3.NoSuchKeyException"], "Next": "Machines"}],
        ),
        Machines=task("arn:aws:states:::aws-sdk:sfn:listStateMachines", {"MaxResults": 1}),
    )

    [listed] = output_of(run(machine))["StateMachines"]

    assert listed["Name"] == "pipeline" and isinstance(listed["CreationDate"], str)
    assert boto3.client("s3").list_objects_v2(Bucket="data")["KeyCount"] == 1


def test_a_loop_that_never_waits_ends_at_the_limit_of_the_history():
    machine = in_order(Look=LOOK, Spin={"Type": "Pass"})
    machine["States"]["Spin"] = {"Type": "Pass", "Next": "Spin"}
    assert "maximum number of history events (25000)" in run(machine)["cause"]
