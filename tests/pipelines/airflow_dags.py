"""Airflow DAGs run by dag.test(), with the Amazon provider's default delays. Needs the provider's aiobotocore extra."""

import os
import shutil
import tempfile

import kit
from kit import check

if __name__ == "__main__":  # Airflow imports this file again to find the DAGs
    home = tempfile.mkdtemp(prefix="airflow-")
    os.mkdir(f"{home}/dags")
    shutil.copy(__file__, f"{home}/dags")
    os.environ.update(
        AIRFLOW_HOME=home,
        AIRFLOW__CORE__LOAD_EXAMPLES="false",
        AIRFLOW__LOGGING__LOGGING_LEVEL="INFO" if os.environ.get("VERBOSE") else "CRITICAL",
        AIRFLOW_CONN_AWS_DEFAULT="aws://",
        AIRFLOW_CONN_EMR_DEFAULT="emr://",
        SCARF_ANALYTICS="false",
    )

from airflow.providers.amazon.aws.operators.emr import (
    EmrAddStepsOperator,
    EmrCreateJobFlowOperator,
    EmrTerminateJobFlowOperator,
)
from airflow.providers.amazon.aws.operators.s3 import S3CreateBucketOperator, S3CreateObjectOperator
from airflow.providers.amazon.aws.sensors.emr import EmrJobFlowSensor, EmrStepSensor
from airflow.providers.amazon.aws.sensors.s3 import S3KeySensor
from airflow.providers.amazon.aws.utils.waiter import WaitPolicy
from airflow.sdk import DAG, chain

ERRORS = {}
DEFAULTS = {"on_failure_callback": lambda c: ERRORS.update({c["ti"].task_id: repr(c.get("exception"))})}
CLUSTER, STEP = "{{ ti.xcom_pull(task_ids='create') }}", "{{ ti.xcom_pull(task_ids='add')[0] }}"
BUCKET = f"example-{kit.UNIQUE}"
WORK = [kit.step("one", "bash", "-c", "sleep 300"), kit.step("two", "bash", "-c", "sleep 300")]


def create(keep_alive=True, steps=(), **more):
    request = kit.cluster("airflow", keep_alive, LogUri=f"s3://{BUCKET}/logs/", Steps=list(steps))
    return EmrCreateJobFlowOperator(task_id="create", job_flow_overrides=request, **more)


with DAG("classic", default_args=DEFAULTS) as classic:
    chain(
        create(),
        EmrAddStepsOperator(task_id="add", job_flow_id=CLUSTER, steps=WORK[:1]),
        EmrStepSensor(task_id="watch", job_flow_id=CLUSTER, step_id=STEP),
        EmrTerminateJobFlowOperator(task_id="end", job_flow_id=CLUSTER),
    )

with DAG("deferred", default_args=DEFAULTS) as deferred:
    chain(
        create(wait_for_completion=True, deferrable=True),
        EmrAddStepsOperator(task_id="add_two", job_flow_id=CLUSTER, steps=WORK, deferrable=True),
        EmrAddStepsOperator(task_id="add", job_flow_id=CLUSTER, steps=WORK[:1]),
        EmrStepSensor(task_id="watch", job_flow_id=CLUSTER, step_id=STEP, deferrable=True),
        EmrTerminateJobFlowOperator(task_id="end", job_flow_id=CLUSTER, deferrable=True),
    )

with DAG("transient", default_args=DEFAULTS) as transient:
    create(False, WORK, wait_for_completion=True, wait_policy=WaitPolicy.WAIT_FOR_STEPS_COMPLETION)

with DAG("transient_sensor", default_args=DEFAULTS) as transient_sensor:
    chain(create(False, WORK), EmrJobFlowSensor(task_id="watch", job_flow_id=CLUSTER, deferrable=True))

with DAG("failing", default_args=DEFAULTS) as failing:
    chain(
        create(False),
        EmrAddStepsOperator(task_id="add", job_flow_id=CLUSTER, steps=[kit.step("bad", "bash", "-c", "exit 1")]),
        EmrStepSensor(task_id="watch", job_flow_id=CLUSTER, step_id=STEP, deferrable=True),
    )

with DAG("with_s3", default_args=DEFAULTS) as with_s3:
    copy = kit.step("copy", "aws", "s3", "cp", f"s3://{BUCKET}/in/a.csv", f"s3://{BUCKET}/out/a.csv")
    chain(
        S3CreateBucketOperator(task_id="bucket", bucket_name=BUCKET),
        S3CreateObjectOperator(task_id="upload", s3_bucket=BUCKET, s3_key="in/a.csv", data="a,1"),
        create(False),
        EmrAddStepsOperator(task_id="add", job_flow_id=CLUSTER, steps=[copy], wait_for_completion=True),
        S3KeySensor(task_id="output", bucket_name=BUCKET, bucket_key="out/a.csv", poke_interval=0.5, timeout=4),
    )


def run(dag):
    ERRORS.clear()
    dag.test()
    return dict(ERRORS)


def succeeds(dag):
    errors = run(dag)
    assert not errors, errors


def step_fails():
    errors = run(failing)
    assert list(errors) == ["watch"] and "FAILED" in errors["watch"], errors


if __name__ == "__main__":
    from airflow.utils.db import initdb

    initdb()
    check("api", "create, add, sensor, terminate")(lambda: succeeds(classic))
    check("api", "the same, deferrable")(lambda: succeeds(deferred))
    check("api", "transient, WAIT_FOR_STEPS_COMPLETION")(lambda: succeeds(transient))
    check("api", "transient, deferrable EmrJobFlowSensor")(lambda: succeeds(transient_sensor))
    check("api", "a failed step fails the deferrable sensor")(step_fails)
    check("exec", "upload, copy on EMR, S3KeySensor")(lambda: succeeds(with_s3))
    try:
        kit.main()
    finally:
        shutil.rmtree(home)
