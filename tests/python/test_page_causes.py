"""The page says why things happened."""

import json
import sys

import boto3
import pytest
from botocore.exceptions import ClientError
from pages import MARKUP, button, emr_sim_in, fact, launch, step
from playwright.sync_api import expect

pytestmark = pytest.mark.emr_sim(clock="manual", start_time="2026-01-01T00:00:00Z")


def groups(**core):
    master = {"InstanceRole": "MASTER", "InstanceType": "m5.xlarge", "InstanceCount": 1}
    core = {"InstanceRole": "CORE", "InstanceType": "m5.xlarge", "InstanceCount": 2, **core}
    return {"InstanceGroups": [master, core], "KeepJobFlowAliveWhenNoSteps": True}


def scaling_policy(rule_name):
    alarm = {"MetricName": "YARNMemoryAvailablePercentage", "ComparisonOperator": "LESS_THAN", "Threshold": 15}
    rule = {
        "Name": rule_name,
        "Action": {"SimpleScalingPolicyConfiguration": {"ScalingAdjustment": 2}},
        "Trigger": {"CloudWatchAlarmDefinition": {**alarm, "Period": 300}},
    }
    return {"Constraints": {"MinCapacity": 2, "MaxCapacity": 4}, "Rules": [rule]}


def spark_step(script, *more):
    return {**step("load"), "HadoopJarStep": {"Jar": "command-runner.jar", "Args": ["spark-submit", script, *more]}}


def story(page):
    return [" ".join(line.split()) for line in page.locator(".line > span:last-child").all_inner_texts()]


def test_a_cluster_that_scales_has_a_chart_and_names_the_rule(open_page, emr_sim, emr):
    nodes = groups(AutoScalingPolicy=scaling_policy("out-on-low-memory"))
    launch(emr, "etl", Instances=nodes, AutoScalingRole="EMR_AutoScaling_DefaultRole")
    emr_sim.advance("10m")
    emr_sim.event("metric", name="YARNMemoryAvailablePercentage", value=5)
    emr_sim.advance("1h")
    page = open_page(emr_sim.url)

    assert "CORE 2 → 4, by the rule out-on-low-memory" in story(page)
    assert page.locator(".count").all_inner_texts() == ["3", "5"]
    before, after = (layer.bounding_box()["height"] for layer in page.locator(".count .core").all())
    assert after == pytest.approx(2 * before, abs=0.1) and before > 5
    button(page, "CORE group is RESIZING").click()
    expect(page.locator("#panel")).to_contain_text("by the rule out-on-low-memory")


def test_lost_spot_nodes_dent_the_chart_until_they_are_replaced(open_page, emr_sim, emr):
    launch(emr, "etl", Instances=groups(Market="SPOT", InstanceCount=3))
    emr_sim.advance("10m")
    emr_sim.event("reclaim-spot", count=2)
    emr_sim.advance("1h")
    page = open_page(emr_sim.url)

    assert "CORE 3 → 1, as EC2 took Spot nodes back" in story(page)
    assert page.locator(".count").all_inner_texts() == ["4", "2", "4"]


def test_a_script_under_another_key_shows_the_command_and_the_error_in_its_log(open_page, emr_sim, emr):
    emr_sim.set_world({"exists": {"s3_objects": ["s3://code/jobs/load.py"]}})
    submit = spark_step("s3://code/load.py", "--password", "hunter2", MARKUP)
    launch(emr, "etl", Applications=[{"Name": "Spark"}], Steps=[submit])
    emr_sim.advance("1h")
    page = open_page(emr_sim.url)

    expect(page.locator(".row > summary").first).to_contain_text("s3://code/load.py does not exist")
    page.keyboard.press("n")
    expect(fact(page, "Command")).to_have_text(f"spark-submit s3://code/load.py --password ******** '{MARKUP}'")
    expect(page.locator("#panel h3:text-is('Standard error') + pre")).to_contain_text("s3://code/load.py")
    assert "hunter2" not in page.content()


def test_a_long_trace_keeps_its_first_line_and_says_what_was_cut(open_page, emr_sim, emr):
    error = "java.lang.IllegalStateException: no orders"
    frames = [f"\tat com.example.orders.Loader.frame{number}(Loader.java:{number})" for number in range(1, 151)]
    emr_sim.set_world({"steps": [{"name": "load", "exit_code": 1, "stderr": "\n".join([error, *frames])}]})
    launch(emr, "etl", Steps=[step("load")])
    emr_sim.advance("1h")
    page = open_page(emr_sim.url)

    page.keyboard.press("n")

    lines = page.locator("#panel h3:text-is('Standard error') + pre").inner_text().splitlines()
    assert (lines[0], lines[-1]) == (error, frames[-1])
    assert f"[emr-sim left out {151 - len(lines) + 1} lines]" in lines
    assert f"step load is FAILED Unknown Error. Why: its log says: {error}" in story(page)


@pytest.mark.emr_sim(clock="manual", companion="moto")
def test_calls_to_s3_are_in_order_with_their_keys_and_a_404_is_a_problem(open_page, emr_sim):
    s3 = boto3.client("s3")
    s3.create_bucket(Bucket="code")
    for key in ("a", "a"):
        s3.put_object(Bucket="code", Key=key, Body=b"")
    s3.delete_object(Bucket="code", Key="a")
    s3.put_object(Bucket="code", Key="a", Body=b"")
    with pytest.raises(ClientError):
        s3.get_object(Bucket="code", Key="b")
    page = open_page(emr_sim.url)

    put = "s3:PutObject 200 s3://code/a"
    assert story(page)[-5:] == [put, put, "s3:DeleteObject 204 s3://code/a", put, "s3:GetObject 404 s3://code/b"]
    page.keyboard.press("n")
    expect(page.locator("#announcement")).to_have_text("Problem 1 of 1")
    expect(page.locator("#panel .result")).to_have_text("404 s3://code/b")


@pytest.mark.emr_sim(companion="moto")
def test_a_call_of_a_stack_says_which_stack_made_it(open_page, emr_sim):
    properties = {"Name": "locked", "SecurityConfiguration": {}}
    template = {"Resources": {"Security": {"Type": "AWS::EMR::SecurityConfiguration", "Properties": properties}}}
    stacks = boto3.client("cloudformation")
    stacks.create_stack(StackName="analytics", TemplateBody=json.dumps(template))
    stacks.get_waiter("stack_create_complete").wait(StackName="analytics")
    page = open_page(emr_sim.url)

    button(page, "CreateSecurityConfiguration, by the stack analytics").click()

    expect(fact(page, "Made by")).to_have_text("stack analytics")


def test_a_cause_is_left_of_its_effect_and_each_item_is_under_its_own_time(open_page, emr_sim, emr):
    cluster = launch(emr, "etl")
    for _ in range(3):
        emr_sim.advance("4m")
        emr.describe_cluster(ClusterId=cluster)
    emr.list_steps(ClusterId=cluster)
    emr_sim.event("terminate")
    emr_sim.advance("1h")
    page = open_page(emr_sim.url, {"width": 2200, "height": 900})

    event, ending = button(page, "From outside").bounding_box(), button(page, "cluster is TERMINATING").bounding_box()
    assert event["x"] + event["width"] <= ending["x"]
    ticks = [(tick.bounding_box()["x"], tick.inner_text()) for tick in page.locator(".tick").all()]
    for item in page.locator(".timeline [data-item]").all():
        above = [time for left, time in ticks if left <= item.bounding_box()["x"] + 1][-1]
        assert item.get_attribute("title").endswith(f", at {above}")


LATE_WRITER = """
import boto3
emr = boto3.client("emr")
nodes = {"MasterInstanceType": "m5.xlarge", "InstanceCount": 1}
cluster = emr.run_job_flow(Name="etl", ReleaseLabel="emr-7.2.0", Instances=nodes, ServiceRole="a", JobFlowRole="b")
emr.get_waiter("cluster_terminated").wait(ClusterId=cluster["JobFlowId"])
try:
    emr.add_job_flow_steps(JobFlowId=cluster["JobFlowId"], Steps=[{"Name": "a", "HadoopJarStep": {"Jar": "a.jar"}}])
except emr.exceptions.ClientError:
    pass
"""


def test_a_run_with_a_finding_has_its_command_as_its_title_and_is_not_green(open_page, tmp_path):
    (tmp_path / "job.py").write_text(LATE_WRITER)
    ran = emr_sim_in(tmp_path, "exec", "--html=report.html", "--", sys.executable, "job.py", "--token=hunter2")
    assert ran.returncode == 0, ran.stderr
    page = open_page((tmp_path / "report.html").as_uri())

    expect(page.locator(".run > summary .name")).to_have_text(f"{sys.executable} job.py --token=********")
    expect(page.locator(".verdict")).to_have_text("findings")
    expect(page.locator("#status")).to_have_text("0 passed, 0 failed, 1 with findings")
    page.locator(".finding > summary").click()
    address = "https://github.com/hashicorp/terraform-provider-aws/issues/9400"
    expect(page.get_by_role("link", name=address)).to_have_attribute("href", address)
