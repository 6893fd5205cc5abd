"""A plain boto3 launcher: upload, launch, poll every 30 s, show the step's log if it fails, read the output."""

import gzip
import time
from datetime import datetime, timezone
from urllib.parse import urlparse

import boto3
import kit
from kit import check

ETL = b"""
import sys
from pyspark.sql import SparkSession
spark = SparkSession.builder.getOrCreate()
rows = spark.read.csv(sys.argv[1], header=True, inferSchema=True)
rows.groupBy("shop").sum("amount").coalesce(1).write.csv(sys.argv[2])
"""


class StepFailed(Exception):
    pass


def read_log(cluster, step, name):
    uri = urlparse(boto3.client("emr").describe_cluster(ClusterId=cluster)["Cluster"]["LogUri"])
    where = {"Bucket": uri.netloc, "Key": f"{uri.path[1:]}{cluster}/steps/{step}/{name}.gz"}
    s3 = boto3.client("s3")
    s3.get_waiter("object_exists").wait(**where, WaiterConfig={"Delay": 30, "MaxAttempts": 20})
    return gzip.decompress(s3.get_object(**where)["Body"].read()).decode()


def run(bucket, *command, limit=3600):
    emr = boto3.client("emr")
    request = kit.cluster("nightly", keep_alive=False, LogUri=f"s3://{bucket}/logs/", Steps=[kit.step("etl", *command)])
    cluster = emr.run_job_flow(**request)["JobFlowId"]
    step = emr.list_steps(ClusterId=cluster)["Steps"][0]["Id"]
    while True:
        status = emr.describe_step(ClusterId=cluster, StepId=step)["Step"]["Status"]
        if status["State"] == "COMPLETED":
            return cluster, step
        if status["State"] not in ("PENDING", "RUNNING"):
            raise StepFailed(read_log(cluster, step, "stderr"))
        started = status["Timeline"].get("StartDateTime")
        if started and (datetime.now(timezone.utc) - started).total_seconds() > limit:
            emr.terminate_job_flows(JobFlowIds=[cluster])
            raise TimeoutError(f"{step} ran for more than {limit} s")
        time.sleep(30)


def run_etl(script="etl.py"):
    bucket, s3 = kit.bucket(), boto3.client("s3")
    s3.put_object(Bucket=bucket, Key="code/etl.py", Body=ETL)
    s3.put_object(Bucket=bucket, Key="in/sales.csv", Body=b"shop,amount\na,1\na,2\nb,5\n")
    run(bucket, "spark-submit", f"s3://{bucket}/code/{script}", f"s3://{bucket}/in/", f"s3://{bucket}/out/")
    return bucket


def fails(error, body, *args, **more):
    try:
        body(*args, **more)
    except error as caught:
        return str(caught)
    raise AssertionError(f"no {error.__name__}: the step COMPLETED")


@check("s3", "upload, launch and wait")
def upload_launch_wait():
    run_etl()


@check("logs", "a failed step's stderr has its exit status")
def exit_status_of_failed_step():
    assert "Command exiting with ret '3'" in fails(StepFailed, run, kit.bucket(), "bash", "-c", "exit 3")


@check("exec", "what a failed step printed is under LogUri")
def stderr_of_failed_step():
    assert "no such table" in fails(StepFailed, run, kit.bucket(), "bash", "-c", "echo no such table >&2; exit 1")


@check("logs", "the controller log has the exit code")
def controller_log():
    assert "Step succeeded with exitCode 0" in read_log(*run(kit.bucket(), "bash", "-c", "echo ok"), "controller")


@check("objects", "a misspelt script fails the step")
def misspelt_script():
    fails(StepFailed, run_etl, "elt.py")


@check("clock", "a step of 3 h trips the launcher's 1 h limit")
def time_limit():
    fails(TimeoutError, run, kit.bucket(), "bash", "-c", "sleep 10800")


@check("exec", "the output is in S3")
def output():
    bucket, s3 = run_etl(), boto3.client("s3")
    keys = [o["Key"] for o in s3.list_objects_v2(Bucket=bucket, Prefix="out/").get("Contents", [])]
    assert "out/_SUCCESS" in keys, f"out/ holds {keys}"
    text = b"".join(s3.get_object(Bucket=bucket, Key=key)["Body"].read() for key in keys)
    assert sorted(text.split()) == [b"a,3", b"b,5"], text


if __name__ == "__main__":
    kit.main()
