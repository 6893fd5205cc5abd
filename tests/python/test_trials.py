"""Trials of a hooked program that also calls the companion."""

import json
import subprocess
import sys

UPLOADER = """
import sys, time
import boto3
from botocore.config import Config
from botocore.exceptions import ClientError

s3 = boto3.client("s3", config=Config(retries={"total_max_attempts": 1}))
s3.create_bucket(Bucket="data")
try:
    s3.put_object(Bucket="data", Key="job.py", Body=b"")
except ClientError:
    if "fails" in sys.argv:
        raise
while "waits" in sys.argv and not s3.list_objects_v2(Bucket="data")["KeyCount"]:
    time.sleep(300)
"""


def findings_when_the_upload_is_denied(folder, habit):
    (folder / "job.py").write_text(UPLOADER)
    trouble = [{"fault": {"operation": "s3:PutObject", "fault": "access-denied"}}]
    scenario = {
        "name": "a",
        "companion": "moto",
        "steps": [{"run": [sys.executable, "job.py", habit], "trouble": trouble}],
    }
    (folder / "a.json").write_text(json.dumps(scenario))

    ran = subprocess.run(["emr-sim", "run", "a.json", "--json=out.json"], cwd=folder, check=False)

    [result] = json.loads((folder / "out.json").read_text())["results"]
    findings = [finding["check"] for finding in result.get("findings", [])]
    assert ran.returncode == bool(findings)
    return findings


def test_a_program_may_fail_on_a_denied_upload(tmp_path):
    assert findings_when_the_upload_is_denied(tmp_path, "fails") == []


def test_a_program_that_ignores_it_reports_a_false_success(tmp_path):
    assert findings_when_the_upload_is_denied(tmp_path, "ignores") == ["false-success"]


def test_a_program_that_polls_s3_for_the_object_hangs(tmp_path):
    assert findings_when_the_upload_is_denied(tmp_path, "waits") == ["hangs"]
