"""EMR's tasks drive the simulator. moto interprets the machine, and its waits are in simulated time."""

import json
import re
import time
from datetime import timedelta

import boto3
import pytest
from botocore.exceptions import ClientError
from machines import (
    EMR,
    LAUNCH,
    SDK,
    clusters,
    create,
    down,
    finish,
    in_order,
    output_of,
    run,
    start,
    step,
    steps_of,
    task,
    up,
    work,
)
from moto import mock_aws


@pytest.mark.emr_sim(companion="moto", clock="shared")
def test_a_machine_launches_runs_a_step_and_terminates(emr_sim):
    execution = run(in_order(Up=up(), Work=work(step("load", "sleep", "1200")), Down=down()))

    output = output_of(execution)
    emr_sim.assert_no_findings()
    [cluster] = clusters()
    [load] = steps_of(cluster["Id"])
    assert output["up"]["ClusterId"] == output["up"]["Cluster"]["Id"] == cluster["Id"]
    assert output["work"]["Step"]["Id"] == load["Id"]
    # Each task waited for its own work to be over.
    assert output["up"]["Cluster"]["Status"]["State"] == "WAITING"
    assert output["work"]["Step"]["Status"]["State"] == load["Status"]["State"] == "COMPLETED"
    assert cluster["Status"]["State"] == "TERMINATED"
    # Five minutes to launch and twenty for the step: the execution's dates are on the simulator's clock.
    assert execution["stopDate"] - execution["startDate"] >= timedelta(minutes=25)


@mock_aws
def test_a_failed_step_is_caught_and_the_cluster_is_cleaned_up(emr_sim):
    emr_sim.set_world({"steps": [{"name": "load", "exit_code": 1}]})
    catch = [{"ErrorEquals": ["States.TaskFailed"], "ResultPath": "$.caught", "Next": "Down"}]

    output = output_of(run(in_order(Up=up(), Work=work(step("load", "load-tables"), Catch=catch), Down=down())))

    emr_sim.assert_no_findings()
    [cluster] = clusters()
    [load] = steps_of(cluster["Id"])
    assert "work" not in output
    assert output["caught"]["Error"] == "States.TaskFailed"
    described = json.loads(output["caught"]["Cause"])["Step"]
    assert (described["Id"], described["Status"]["State"]) == (load["Id"], "FAILED")
    assert cluster["Status"]["State"] == "TERMINATED"


@mock_aws
def test_a_cluster_that_ends_while_starting_fails_the_task(emr_sim):
    emr_sim.set_world({"launches": [{"name": "nightly", "failure": "application-provisioning-failed"}]})

    execution = run(in_order(Up=up(), Work=work(step("load", "true")), Down=down()))

    assert (execution["status"], execution.get("error")) == ("FAILED", "States.TaskFailed")
    [cluster] = clusters()
    described = json.loads(execution["cause"])["Cluster"]
    assert described["Id"] == cluster["Id"]
    assert described["Status"]["StateChangeReason"]["Code"] == "BOOTSTRAP_FAILURE"
    assert "application provisioning failed" in described["Status"]["StateChangeReason"]["Message"]
    assert emr_sim.calls("AddJobFlowSteps") == []


@mock_aws
def test_a_refusal_fails_the_task_in_the_words_of_emr(emr_sim):
    execution = run(in_order(Up=up(LAUNCH | {"ReleaseLabel": "emr-0.0.1"})))

    assert (execution["status"], execution.get("error")) == ("FAILED", "EMR.AmazonElasticMapReduceException")
    assert re.fullmatch(
        r"The supplied release label is invalid: emr-0\.0\.1\. \(Service: AmazonElasticMapReduce; Status Code: 400; "
        r"Error Code: ValidationException; Request ID: [^;]+; Proxy: null\)",
        execution["cause"],
    )
    assert [call["rule"] for call in emr_sim.calls("RunJobFlow")] == ["release-unknown"]
    assert clusters() == []


@mock_aws
def test_a_retry_on_the_right_name_outlasts_a_throttle(emr_sim):
    emr_sim.fault("throttle", operation="RunJobFlow", times=2)
    retry = [{"ErrorEquals": ["EMR.AmazonElasticMapReduceException"], "IntervalSeconds": 300, "BackoffRate": 2}]
    began = emr_sim.now()

    output_of(run(in_order(Up=up(Retry=retry), Down=down())))

    assert [call["status"] for call in emr_sim.calls("RunJobFlow")] == [400, 400, 200]
    [cluster] = clusters()
    # The two pauses were five minutes and ten.
    assert cluster["Status"]["Timeline"]["CreationDateTime"] - began > timedelta(minutes=14)


@mock_aws
def test_a_retry_on_throttling_exception_never_fires(emr_sim):
    """The name looks right, but the integration has no such error."""
    emr_sim.fault("throttle", operation="RunJobFlow", times=1)
    retry = [{"ErrorEquals": ["EMR.ThrottlingException"], "IntervalSeconds": 300, "BackoffRate": 2}]

    execution = run(in_order(Up=up(Retry=retry), Down=down()))

    assert (execution["status"], execution.get("error")) == ("FAILED", "EMR.AmazonElasticMapReduceException")
    assert "Error Code: ThrottlingException" in execution["cause"]
    assert len(emr_sim.calls("RunJobFlow")) == 1
    assert clusters() == []


@mock_aws
def test_a_machine_in_jsonata(emr_sim):
    machine = in_order(
        Up={
            "Type": "Task",
            "Resource": EMR + "createCluster.sync",
            "Arguments": LAUNCH | {"Name": "{% 'nightly-' & $states.input.day %}"},
            "Assign": {"cluster": "{% $states.result.ClusterId %}", "day": "{% $states.input.day %}"},
        },
        Work={
            "Type": "Task",
            "Resource": EMR + "addStep.sync",
            "Arguments": {"ClusterId": "{% $cluster %}", "Step": step("load", "echo", "{% $day %}")},
            "Assign": {"ended": "{% $states.result.Step.Status.State %}"},
        },
        Down={
            "Type": "Task",
            "Resource": EMR + "terminateCluster.sync",
            "Arguments": {"ClusterId": "{% $cluster %}"},
            "Output": {"cluster": "{% $cluster %}", "step": "{% $lowercase($ended) %}"},
        },
    )

    output = output_of(run(machine | {"QueryLanguage": "JSONata"}, {"day": "monday"}))

    [cluster] = clusters()
    assert output == {"cluster": cluster["Id"], "step": "completed"}
    assert (cluster["Name"], cluster["Status"]["State"]) == ("nightly-monday", "TERMINATED")
    assert [found["Config"]["Args"] for found in steps_of(cluster["Id"])] == [["echo", "monday"]]


@mock_aws
def test_a_map_runs_steps_side_by_side(emr_sim):
    tables = ["orders", "refunds", "users"]
    load = task(
        EMR + "addStep.sync",
        {"ClusterId.$": "$.cluster", "Step.$": "$.step"},
        ResultSelector={"name.$": "$.Step.Name", "state.$": "$.Step.Status.State"},
    )
    each = {
        "Type": "Map",
        "ItemsPath": "$.steps",
        "ItemSelector": {"cluster.$": "$.up.ClusterId", "step.$": "$$.Map.Item.Value"},
        "MaxConcurrency": 3,
        "ItemProcessor": in_order(Load=load),
        "ResultPath": "$.loaded",
    }
    machine = in_order(Up=up(LAUNCH | {"StepConcurrencyLevel": 3}), Each=each, Down=down())

    output = output_of(run(machine, {"steps": [step(table, "sleep", "1800") for table in tables]}, hours=3))

    assert output["loaded"] == [{"name": table, "state": "COMPLETED"} for table in tables]
    times = [found["Status"]["Timeline"] for found in steps_of(output["up"]["ClusterId"])]
    assert len(times) == 3
    assert max(one["StartDateTime"] for one in times) < min(one["EndDateTime"] for one in times)


@mock_aws
def test_a_group_is_resized_by_its_name(emr_sim):
    grow = task(
        EMR + "modifyInstanceGroupByName",
        {"ClusterId.$": "$.up.ClusterId", "InstanceGroupName": "workers", "InstanceGroup": {"InstanceCount": 5}},
        ResultPath=None,
    )

    output = output_of(run(in_order(Up=up(), Grow=grow)))

    groups = boto3.client("emr").list_instance_groups(ClusterId=output["up"]["ClusterId"])["InstanceGroups"]
    requested = {group["Name"]: group["RequestedInstanceCount"] for group in groups}
    assert requested == {"primary": 1, "storage": 2, "workers": 5}


@mock_aws
def test_an_execution_that_times_out_leaves_its_cluster_running(emr_sim):
    emr_sim.set_world({"steps": [{"name": "backfill", "duration": "9h"}]})
    machine = in_order(Up=up(), Work=work(step("backfill", "load-tables")), Down=down())
    began = emr_sim.now()

    execution = run(machine | {"TimeoutSeconds": 3 * 3600}, hours=5)

    assert execution["status"] == "TIMED_OUT"
    assert timedelta(hours=3) <= emr_sim.now() - began < timedelta(hours=4)
    # Nothing goes on to the last state, even once the step would have ended.
    emr_sim.advance("12h")
    [cluster] = clusters()
    assert cluster["Status"]["State"] == "WAITING"
    assert emr_sim.calls("TerminateJobFlows") == []
    [finding] = [found for found in emr_sim.findings() if found.check == "left-running"]
    assert cluster["Id"] in finding.message


@mock_aws
def test_sdk_tasks_are_the_plain_api_and_do_not_wait(emr_sim):
    emr_sim.set_world({"timings": {"launch": "30m"}})
    catch = [{"ErrorEquals": ["States.ALL"], "ResultPath": "$.caught", "Next": "End"}]
    machine = in_order(
        Launch=task(SDK + "runJobFlow", LAUNCH, ResultPath="$.launched"),
        # This result has timestamps in it.
        Look=task(SDK + "describeCluster", {"ClusterId.$": "$.launched.JobFlowId"}, ResultPath="$.seen"),
        Miss=task(SDK + "describeCluster", {"ClusterId": "j-0000000000000"}, ResultPath=None, Catch=catch),
        End=task(SDK + "terminateJobFlows", {"JobFlowIds.$": "States.Array($.launched.JobFlowId)"}, ResultPath=None),
    )

    output = output_of(run(machine))

    [cluster] = clusters()
    assert output["launched"]["JobFlowId"] == output["seen"]["Cluster"]["Id"] == cluster["Id"]
    assert output["seen"]["Cluster"]["Status"]["State"] == "STARTING"
    assert output["caught"]["Error"] == "Emr.InvalidRequestException"
    assert "Cluster id 'j-0000000000000' is not valid." in output["caught"]["Cause"]
    assert cluster["Status"]["State"] in ("TERMINATING", "TERMINATED")


@mock_aws
def test_protection_cancelling_and_a_fleet_by_its_name(emr_sim):
    def fleet(kind):
        types = [{"InstanceType": "m5.xlarge"}]
        return {
            "Name": kind.lower(),
            "InstanceFleetType": kind,
            "TargetOnDemandCapacity": 1,
            "InstanceTypeConfigs": types,
        }

    def on_cluster(action, parameters, path):
        return task(EMR + action, {"ClusterId.$": "$.up.ClusterId", **parameters}, ResultPath=path)

    instances = {"KeepJobFlowAliveWhenNoSteps": True, "InstanceFleets": [fleet("MASTER"), fleet("CORE")]}
    targets = {"TargetOnDemandCapacity": 3, "TargetSpotCapacity": 0}
    machine = in_order(
        Up=up(LAUNCH | {"Instances": instances}),
        Protect=on_cluster("setClusterTerminationProtection", {"TerminationProtected": True}, None),
        Grow=on_cluster("modifyInstanceFleetByName", {"InstanceFleetName": "core", "InstanceFleet": targets}, None),
        Add=on_cluster("addStep", {"Step": step("load", "sleep", "600")}, "$.added"),
        Cancel=on_cluster("cancelStep", {"StepId.$": "$.added.StepId"}, "$.cancelled"),
        Down=on_cluster("terminateCluster", {}, None),
    )

    execution = run(machine)

    assert (execution["status"], execution["error"]) == ("FAILED", "EMR.AmazonElasticMapReduceException")
    assert "termination protected" in execution["cause"]
    [cluster] = clusters()
    [load] = steps_of(cluster["Id"])
    history = boto3.client("stepfunctions").get_execution_history(executionArn=execution["executionArn"])["events"]
    results = [
        json.loads(event["taskSucceededEventDetails"]["output"])
        for event in history
        if event["type"] == "TaskSucceeded"
    ]
    assert results[1:4] == [{}, {}, {"StepId": load["Id"]}]
    assert results[4]["CancelStepsInfo"]["Status"] == "SUBMITTED"
    fleets = boto3.client("emr").list_instance_fleets(ClusterId=cluster["Id"])["InstanceFleets"]
    assert {one["Name"]: one["TargetOnDemandCapacity"] for one in fleets} == {"master": 1, "core": 3}


@mock_aws
def test_it_polls_each_minute_and_after_ten_each_five_and_outlasts_a_throttle(emr_sim):
    emr_sim.fault("throttle", operation="DescribeStep", times=2)

    output_of(run(in_order(Up=up(), Work=work(step("load", "sleep", "1000")), Down=down())))

    [added] = emr_sim.calls("AddJobFlowSteps")
    minutes = [round((call["time"] - added["time"]) / 60) for call in emr_sim.calls("DescribeStep")]
    assert minutes == [*range(1, 11), 15, 20]
    assert added["workflow"].startswith("execution pipeline:")


@mock_aws
def test_a_task_that_times_out_cancels_its_step_and_may_be_tried_again(emr_sim):
    emr_sim.set_world({"steps": [{"name": "load", "duration": "9h", "times": 1}]})
    retry = [{"ErrorEquals": ["States.TaskFailed"], "MaxAttempts": 0}, {"ErrorEquals": ["States.Timeout"]}]

    output = output_of(
        run(in_order(Up=up(), Work=work(step("load", "true"), TimeoutSeconds=900, Retry=retry), Down=down()))
    )

    assert [one["Status"]["State"] for one in steps_of(output["up"]["ClusterId"])] == ["COMPLETED", "CANCELLED"]


@mock_aws
def test_stopping_an_execution_cancels_its_step_and_leaves_its_cluster(emr_sim):
    states = boto3.client("stepfunctions")
    catch = [{"ErrorEquals": ["States.ALL"], "ResultPath": None, "Next": "Down"}]
    arn = start(in_order(Up=up(), Work=work(step("load", "sleep", "7200"), Catch=catch), Down=down()))
    emr_sim.advance("30m")

    states.stop_execution(executionArn=arn, error="Enough", cause="by hand")

    execution = states.describe_execution(executionArn=arn)
    assert (execution["status"], execution["error"], execution["cause"]) == ("ABORTED", "Enough", "by hand")
    last = states.get_execution_history(executionArn=arn, reverseOrder=True, maxResults=1)
    assert [event["type"] for event in last["events"]] == ["ExecutionAborted"] and last["nextToken"]
    emr_sim.advance("30m")
    assert [one["Status"]["State"] for one in steps_of(clusters()[0]["Id"])] == ["CANCELLED"]
    assert [finding.check for finding in emr_sim.findings()] == ["left-running"]


@mock_aws
def test_the_calls_are_made_as_the_machines_role(emr_sim):
    allowed = ["elasticmapreduce:RunJobFlow", "elasticmapreduce:DescribeCluster", "iam:PassRole"]
    policy = {"Statement": [{"Effect": "Allow", "Action": allowed, "Resource": "*"}]}
    emr_sim.set_world({"roles": {"pipeline": {"policies": [policy]}}})

    execution = run(in_order(Up=up(), Work=work(step("load", "true"))))

    assert execution["error"] == "EMR.AmazonElasticMapReduceException"
    assert re.match(
        r"User: \S+:assumed-role/pipeline/\S+ is not authorized to perform: \w+:AddJobFlowSteps", execution["cause"]
    )


@pytest.mark.parametrize(
    ("service", "error"), [("states", None), ("states.us-east-1", None), ("elasticmapreduce", "States.TaskFailed")]
)
@mock_aws
def test_the_machines_role_must_trust_step_functions(emr_sim, service, error):
    emr_sim.set_world({"roles": {"pipeline": {"trusts": [f"{service}.amazonaws.com"]}}})
    execution = run(in_order(Look=task(SDK + "listClusters", {})))
    assert execution.get("error") == error
    assert bool(error) == ("not authorized to assume the provided role" in execution.get("cause", ""))


@pytest.mark.parametrize(
    ("state", "words"),
    [
        (up(LAUNCH | {"Steps": []}), 'The field "Steps" is not supported by Step Functions at /States/It/Parameters'),
        (work({"Name": "load", "HadoopJarStep": {"Jar": "a", "Arguments": []}}), 'The field "Arguments" is not'),
        (task(EMR + "addStep", {"ClusterId": "j-1"}), "The field 'Step' is required"),
        (task(EMR + "cancelStep.sync", {}), "cancelStep.sync is not recognized"),
        (task(SDK + "runJobflow", {}), "runJobflow is not recognized"),
        (up(Catch=[{"ErrorEquals": ["States.ALL"], "Next": "Dwon"}]), "MISSING_TRANSITION_TARGET"),
    ],
)
@mock_aws
def test_a_bad_definition_is_refused(emr_sim, state, words):
    with pytest.raises(ClientError, match="InvalidDefinition") as refusal:
        create(in_order(It=state))
    assert words in str(refusal.value)


@pytest.mark.parametrize(
    "instances", [{"MasterInstanceType": "m5.xlarge"}, {"KeepJobFlowAliveWhenNoSteps": True, "Typo": 1}]
)
@mock_aws
def test_a_launch_that_the_task_does_not_take_fails_it_past_any_catch(emr_sim, instances):
    launch = {key: value for key, value in LAUNCH.items() if key != "Instances"} | {"Instances.$": "$"}
    catch = [{"ErrorEquals": ["States.ALL"], "Next": "Caught"}]

    execution = run(in_order(Up=up(launch, Catch=catch), Caught={"Type": "Pass"}), instances)

    assert (execution["error"], clusters()) == ("States.Runtime", [])


@mock_aws
def test_a_machine_that_starts_one_with_tasks_for_emr_waits_for_it(emr_sim):
    child = create(in_order(Up=up(), Down=down()), name="child")
    queue = boto3.client("sqs").create_queue(QueueName="news")["QueueUrl"]
    machine = in_order(
        Child=task("arn:aws:states:::states:startExecution.sync:2", {"StateMachineArn": child, "Input": {"a": 1}}),
        Tell=task("arn:aws:states:::sqs:sendMessage", {"QueueUrl": queue, "MessageBody.$": "$.Output.up.ClusterId"}),
    )

    output_of(run(machine))

    [cluster] = clusters()
    assert cluster["Status"]["State"] == "TERMINATED"
    assert boto3.client("sqs").receive_message(QueueUrl=queue)["Messages"][0]["Body"] == cluster["Id"]
    assert "assumed-role/pipeline/" in emr_sim.calls("sqs:SendMessage")[0]["caller"]


@mock_aws
def test_a_task_waits_for_its_token_each_time_that_it_is_tried(emr_sim):
    sqs, states = boto3.client("sqs"), boto3.client("stepfunctions")
    queue = sqs.create_queue(QueueName="approvals")["QueueUrl"]
    message = {"QueueUrl": queue, "MessageBody.$": "$$.Task.Token"}
    retry = [{"ErrorEquals": ["Later"]}]
    approve = task("arn:aws:states:::sqs:sendMessage.waitForTaskToken", message, Retry=retry, HeartbeatSeconds=3600)
    arn = start(in_order(Approve=approve, Look=task(SDK + "listClusters", {}, ResultPath="$.seen")))

    def next_token():
        return sqs.receive_message(QueueUrl=queue)["Messages"][0]["Body"]

    states.send_task_failure(taskToken=next_token(), error="Later")
    emr_sim.advance("10m")
    states.send_task_success(taskToken=next_token(), output='{"by": "ada"}')

    assert output_of(finish(arn)) == {"by": "ada", "seen": {"Clusters": []}}


@mock_aws
def test_a_machine_with_nothing_of_emrs_is_left_to_moto(emr_sim):
    arn = start(in_order(Nothing={"Type": "Pass"}))
    time.sleep(0.1)
    assert boto3.client("stepfunctions").describe_execution(executionArn=arn)["status"] == "RUNNING"
