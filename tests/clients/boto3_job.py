#!/usr/bin/env python3
"""boto3_job.py ENDPOINT: a cluster's life through boto3, with stock waiters at their stock 30 s delay."""

import jobkit
from jobkit import check, cluster_request, expect, poll, refused, same, step

jobkit.point_at_endpoint()

import boto3
from botocore.exceptions import WaiterError

emr = boto3.client("emr")
job = jobkit.Shared()


def launch(name, **more):
    return emr.run_job_flow(**cluster_request(name, **more))["JobFlowId"]


def describe(cluster):
    return emr.describe_cluster(ClusterId=cluster)["Cluster"]


def state(cluster):
    return describe(cluster)["Status"]["State"]


def add(cluster, *steps):
    return emr.add_job_flow_steps(JobFlowId=cluster, Steps=list(steps))["StepIds"]


def step_status(cluster, step_id):
    return emr.describe_step(ClusterId=cluster, StepId=step_id)["Step"]["Status"]


def wait(waiter, cluster, **more):
    emr.get_waiter(waiter).wait(ClusterId=cluster, **more)


def wait_fails(waiter, cluster, **more):
    try:
        wait(waiter, cluster, **more)
    except WaiterError as error:
        expect("terminal failure" in str(error), str(error))
        return error.last_response
    raise jobkit.Failed(f"the {waiter} waiter reported success")


def core_group():
    groups = emr.list_instance_groups(ClusterId=job.cluster)["InstanceGroups"]
    return next(group for group in groups if group["InstanceGroupType"] == "CORE")


def listed(*states):
    pages = emr.get_paginator("list_clusters").paginate(ClusterStates=list(states))
    return list(pages.search("Clusters[].Id"))


@check("a new cluster is STARTING")
def _():
    job.cluster = launch("boto3", LogUri="s3://example-logs/emr/", Tags=[{"Key": "team", "Value": "data"}])
    same(state(job.cluster), "STARTING")


@check("cluster_running returns, and the cluster has a primary node and a ready time")
def _():
    wait("cluster_running", job.cluster)
    cluster = describe(job.cluster)
    expect(cluster["Status"]["State"] in ("RUNNING", "WAITING"), cluster["Status"])
    expect(cluster.get("MasterPublicDnsName"), "no MasterPublicDnsName")
    timeline = cluster["Status"]["Timeline"]
    expect(timeline["CreationDateTime"] <= timeline["ReadyDateTime"], timeline)
    same(cluster["Tags"], [{"Key": "team", "Value": "data"}])


@check("a new step is PENDING")
def _():
    [job.step] = add(job.cluster, step("long", "sleep 600"))
    same(step_status(job.cluster, job.step)["State"], "PENDING")


@check("step_complete returns, and a step that sleeps 600 s lasted that long")
def _():
    wait("step_complete", job.cluster, StepId=job.step)
    timeline = step_status(job.cluster, job.step)["Timeline"]
    lasted = (timeline["EndDateTime"] - timeline["StartDateTime"]).total_seconds()
    expect(599 <= lasted < 720, f"it lasted {lasted} s")


@check("a failing step fails step_complete, with FailureDetails")
def _():
    job.bad, job.next = add(job.cluster, step("bad", "exit 1"), step("next", "echo ok"))
    status = wait_fails("step_complete", job.cluster, StepId=job.bad)["Step"]["Status"]
    same(status["State"], "FAILED")
    expect("FailureDetails" in status, "no FailureDetails")


@check("CONTINUE runs the next step, and the cluster goes back to WAITING")
def _():
    wait("step_complete", job.cluster, StepId=job.next)
    poll(lambda: state(job.cluster), "WAITING")


@check("CANCEL_AND_WAIT cancels the step behind a failing one")
def _():
    _, behind = add(job.cluster, step("bad", "exit 1", "CANCEL_AND_WAIT"), step("behind", "echo ok"))
    same(wait_fails("step_complete", job.cluster, StepId=behind)["Step"]["Status"]["State"], "CANCELLED")
    poll(lambda: state(job.cluster), "WAITING")


@check("a resize passes through RESIZING to the new count")
def _():
    job.core = core_group()["Id"]
    emr.modify_instance_groups(
        ClusterId=job.cluster, InstanceGroups=[{"InstanceGroupId": job.core, "InstanceCount": 4}]
    )

    def progress():
        group = core_group()
        return group["Status"]["State"], group["RunningInstanceCount"]

    seen = poll(progress, ("RUNNING", 4))
    expect(any(group_state == "RESIZING" for group_state, _ in seen), f"saw only {seen}")


@check("the list_instances paginator finds the four core nodes")
def _():
    pages = emr.get_paginator("list_instances").paginate(
        ClusterId=job.cluster, InstanceGroupTypes=["CORE"], InstanceStates=["RUNNING"]
    )
    same(len(set(pages.search("Instances[].Ec2InstanceId"))), 4)


@check("the list_steps paginator gives 60 steps newest first, 50 to a page")
def _():
    names = [f"step-{n}" for n in range(60)]
    cluster = launch("boto3-pages", Steps=[step(name, "echo ok") for name in names])
    pages = list(emr.get_paginator("list_steps").paginate(ClusterId=cluster))
    same([len(page["Steps"]) for page in pages], [50, 10])
    same([each["Name"] for page in pages for each in page["Steps"]], names[::-1])


@check("the list_clusters paginator filters by state")
def _():
    expect(job.cluster in listed("RUNNING", "WAITING"), "missing from RUNNING and WAITING")
    expect(job.cluster not in listed("TERMINATED"), "listed as TERMINATED")


@check("termination protection refuses terminate_job_flows")
def _():
    emr.set_termination_protection(JobFlowIds=[job.cluster], TerminationProtected=True)
    try:
        refused(
            lambda: emr.terminate_job_flows(JobFlowIds=[job.cluster]), "ValidationException", "termination protected"
        )
        same(describe(job.cluster)["TerminationProtected"], True)
    finally:
        emr.set_termination_protection(JobFlowIds=[job.cluster], TerminationProtected=False)


@check("cluster_terminated returns, with the reason USER_REQUEST")
def _():
    emr.terminate_job_flows(JobFlowIds=[job.cluster])
    wait("cluster_terminated", job.cluster)
    status = describe(job.cluster)["Status"]
    same((status["State"], status["StateChangeReason"].get("Code")), ("TERMINATED", "USER_REQUEST"))


@check("a terminated cluster refuses steps")
def _():
    refused(lambda: add(job.cluster, step("late", "echo ok")), "ValidationException", "may not be modified")


@check("a terminated cluster refuses a resize")
def _():
    change = [{"InstanceGroupId": job.core, "InstanceCount": 5}]
    refused(lambda: emr.modify_instance_groups(ClusterId=job.cluster, InstanceGroups=change), "ValidationException")


@check("a polling loop sees a transient cluster's states in order")
def _():
    action = {"Name": "setup", "ScriptBootstrapAction": {"Path": "s3://example-code/setup.sh"}}
    cluster = launch("boto3-transient", keep_alive=False, BootstrapActions=[action], Steps=[step("work", "sleep 300")])
    same(
        poll(lambda: state(cluster), "TERMINATED"),
        ["STARTING", "BOOTSTRAPPING", "RUNNING", "TERMINATING", "TERMINATED"],
    )
    same(describe(cluster)["Status"]["StateChangeReason"].get("Code"), "ALL_STEPS_COMPLETED")


@check("TERMINATE_CLUSTER on a failing step fails cluster_terminated, with STEP_FAILURE")
def _():
    cluster = launch("boto3-doomed", keep_alive=False, Steps=[step("bad", "sleep 300; exit 1", "TERMINATE_CLUSTER")])
    wait("cluster_running", cluster)
    status = wait_fails("cluster_terminated", cluster)["Cluster"]["Status"]
    same((status["State"], status["StateChangeReason"].get("Code")), ("TERMINATED_WITH_ERRORS", "STEP_FAILURE"))


@check("an unknown cluster is an InvalidRequestException")
def _():
    refused(lambda: describe("j-1ABCDEFGHIJKL"), "InvalidRequestException", "is not valid")


jobkit.main()
