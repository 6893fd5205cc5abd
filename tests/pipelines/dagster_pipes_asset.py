"""Dagster's PipesEMRClient, unmodified and with its default settings."""

import boto3
import dagster as dg
import kit
from dagster_aws.pipes import PipesEMRClient, PipesS3MessageReader
from kit import check

SCRIPT = b"""
import boto3
from dagster_pipes import PipesS3MessageWriter, open_dagster_pipes
with open_dagster_pipes(message_writer=PipesS3MessageWriter(client=boto3.client("s3"), interval=1)) as pipes:
    print("hello from the driver")
    pipes.report_asset_materialization(metadata={"rows": 3})
"""


def materialize(command=None, stdio_in_messages=False, on_failure="TERMINATE_CLUSTER"):
    bucket, s3 = kit.bucket(), boto3.client("s3")
    s3.put_object(Bucket=bucket, Key="code/job.py", Body=SCRIPT)
    command = command or ["spark-submit", "--deploy-mode", "cluster", f"s3://{bucket}/code/job.py"]

    @dg.asset
    def sales(context: dg.AssetExecutionContext, emr: PipesEMRClient):
        steps = [kit.step("job", *command, on_failure=on_failure)]
        request = kit.cluster("pipes", keep_alive=False, LogUri=f"s3://{bucket}/logs", Steps=steps)
        return emr.run(context=context, run_job_flow_params=request).get_materialize_result()

    reader = PipesS3MessageReader(client=s3, bucket=bucket, include_stdio_in_messages=stdio_in_messages)
    quiet = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
    result = dg.materialize([sales], resources={"emr": PipesEMRClient(message_reader=reader)}, run_config=quiet)
    return result.asset_materializations_for_node("sales")[0].metadata


@check("logs", "the asset materializes, with the default readers")
def default_readers():
    assert materialize()["AWS EMR Cluster ID"].value.startswith("j-")


@check("s3", "it materializes with include_stdio_in_messages")
def stdio_in_messages():
    assert materialize(stdio_in_messages=True)["AWS EMR Cluster ID"].value.startswith("j-")


@check("s3", "a failed step fails the asset")
def failed_step():
    try:
        materialize(["bash", "-c", "exit 1"])
    except Exception as error:  # noqa: BLE001 (Dagster raises a plain Exception)
        assert "TERMINATED_WITH_ERRORS" in str(error) or "TERMINATING" in str(error), error
    else:
        raise AssertionError("it materialized")


@check("exec", "the script's metadata reaches Dagster")
def metadata():
    found = materialize(stdio_in_messages=True)
    assert "rows" in found, f"only {sorted(found)}"


if __name__ == "__main__":
    kit.main()
