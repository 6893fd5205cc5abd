#!/usr/bin/env python3
"""airflow_job.py ENDPOINT: a DAG of the Amazon provider's EMR operators, run by `dag.test()`."""

import os
import shutil
from datetime import timedelta

import jobkit
from jobkit import UNIQUE, check, cluster_request, expect, step

if __name__ == "__main__":  # Airflow imports this file a second time, to find the DAG
    jobkit.point_at_endpoint()
    os.mkdir(f"{jobkit.SCRATCH}/dags")
    shutil.copy(__file__, f"{jobkit.SCRATCH}/dags")
    os.environ.update(
        AIRFLOW_HOME=jobkit.SCRATCH,
        AIRFLOW__CORE__LOAD_EXAMPLES="false",
        AIRFLOW__LOGGING__LOGGING_LEVEL="INFO" if os.environ.get("VERBOSE") else "ERROR",
        AIRFLOW__METRICS__OTEL_ON="false",
        AIRFLOW__METRICS__STATSD_ON="false",
        AIRFLOW__TRACES__OTEL_ON="false",
        AIRFLOW__USAGE_DATA_COLLECTION__ENABLED="false",
        SCARF_ANALYTICS="false",
        AIRFLOW_CONN_AWS_DEFAULT="aws://",
        AIRFLOW_CONN_EMR_DEFAULT="emr://",
    )

from airflow.providers.amazon.aws.operators.emr import (
    EmrAddStepsOperator,
    EmrCreateJobFlowOperator,
    EmrModifyClusterOperator,
    EmrTerminateJobFlowOperator,
)
from airflow.providers.amazon.aws.sensors.emr import EmrJobFlowSensor, EmrStepSensor
from airflow.sdk import DAG, chain

outcomes = {}  # task id: None, or why it failed

DEFAULTS = {
    "trigger_rule": "all_done",  # each task is judged by itself
    "execution_timeout": timedelta(seconds=8),  # the operators keep their 30 s and 60 s waiter delays
    "on_success_callback": lambda context: outcomes.update({context["ti"].task_id: None}),
    "on_failure_callback": lambda context: outcomes.update({context["ti"].task_id: repr(context.get("exception"))}),
}
POKE = {"poke_interval": 30, "timeout": 3600}


def first_step(task):
    return f"{{{{ ti.xcom_pull(task_ids='{task}')[0] }}}}"


with DAG("emr_job", default_args=DEFAULTS) as dag:
    kept = "{{ ti.xcom_pull(task_ids='create') }}"
    transient = "{{ ti.xcom_pull(task_ids='create_transient') }}"
    chain(
        EmrCreateJobFlowOperator(
            task_id="create",
            job_flow_overrides=cluster_request("airflow", LogUri="s3://example-logs/emr/"),
            wait_for_completion=True,
        ),
        EmrModifyClusterOperator(task_id="modify", cluster_id=kept, step_concurrency_level=2),
        EmrAddStepsOperator(
            task_id="add_by_name",
            job_flow_name=f"airflow-{UNIQUE}",
            cluster_states=["RUNNING", "WAITING"],
            steps=[step("long", "sleep 600")],
        ),
        EmrStepSensor(
            task_id="sense_running",
            job_flow_id=kept,
            step_id=first_step("add_by_name"),
            target_states=["RUNNING"],
            **POKE,
        ),
        EmrStepSensor(task_id="sense_completed", job_flow_id=kept, step_id=first_step("add_by_name"), **POKE),
        EmrAddStepsOperator(
            task_id="add_and_wait",
            job_flow_id=kept,
            steps=[step("one", "sleep 300"), step("two", "echo ok")],
            wait_for_completion=True,
        ),
        EmrAddStepsOperator(
            task_id="add_bad_and_wait", job_flow_id=kept, steps=[step("bad", "exit 1")], wait_for_completion=True
        ),
        EmrTerminateJobFlowOperator(task_id="terminate", job_flow_id=kept),
        EmrJobFlowSensor(task_id="sense_terminated", job_flow_id=kept, **POKE),
        # The usual shape: a cluster that ends by itself is created empty, and gets its steps while it starts.
        EmrCreateJobFlowOperator(
            task_id="create_transient", job_flow_overrides=cluster_request("airflow-transient", keep_alive=False)
        ),
        EmrAddStepsOperator(
            task_id="add_bad", job_flow_id=transient, steps=[step("bad", "exit 1", "TERMINATE_CLUSTER")]
        ),
        EmrStepSensor(task_id="sense_bad", job_flow_id=transient, step_id=first_step("add_bad"), **POKE),
        EmrJobFlowSensor(task_id="sense_errors", job_flow_id=transient, **POKE),
    )


def run_dag():
    from airflow.utils.db import initdb

    initdb()
    dag.test()


def succeeded(*tasks):
    for task in tasks:
        expect(task in outcomes, f"{task} did not run")
        expect(outcomes[task] is None, f"{task}: {outcomes[task]}")


def failed(task, *reasons):
    expect(task in outcomes, f"{task} did not run")
    expect(outcomes[task] is not None, f"{task} succeeded")
    expect(all(reason in outcomes[task] for reason in reasons), f"{task} failed for another reason: {outcomes[task]}")


if __name__ == "__main__":
    jobkit.before_checks(run_dag, limit=180)
    for name, verdict in {
        "EmrCreateJobFlowOperator waits for the cluster": lambda: succeeded("create"),
        "EmrModifyClusterOperator sets the step concurrency": lambda: succeeded("modify"),
        "EmrAddStepsOperator finds the cluster by name": lambda: succeeded("add_by_name"),
        "EmrStepSensor sees a long step RUNNING": lambda: succeeded("sense_running"),
        "EmrStepSensor sees it COMPLETED": lambda: succeeded("sense_completed"),
        "EmrAddStepsOperator waits for two steps": lambda: succeeded("add_and_wait"),
        "a failing step fails the waiting EmrAddStepsOperator": lambda: failed(
            "add_bad_and_wait", "EMR Steps failed", "FAILED"
        ),
        "EmrTerminateJobFlowOperator, then EmrJobFlowSensor": lambda: succeeded("terminate", "sense_terminated"),
        "an empty transient cluster takes steps while it starts": lambda: succeeded("create_transient", "add_bad"),
        "a failing step fails EmrStepSensor, with its FailureDetails": lambda: failed(
            "sense_bad", "EMR job failed: for reason"
        ),
        "TERMINATE_CLUSTER fails EmrJobFlowSensor, with STEP_FAILURE": lambda: failed("sense_errors", "STEP_FAILURE"),
    }.items():
        check(name)(verdict)
    jobkit.main()
