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


HASTY = """
import botocore.config, botocore.session

session = botocore.session.get_session()
emr = session.create_client("emr", config=botocore.config.Config(retries={"total_max_attempts": 1}))
try:
    for _ in range(3):
        try:
            emr.describe_release_label(ReleaseLabel="emr-7.2.0")
            break
        except emr.exceptions.ClientError:
            pass
    else:
        raise SystemExit("no answer")
finally:
    s3 = session.create_client("s3")
    for _ in range(10):
        s3.list_buckets()
"""


def test_calls_to_the_companion_hide_neither_a_lack_of_pauses_nor_the_story(tmp_path):
    (tmp_path / "job.py").write_text(HASTY)
    command = ["emr-sim", "explore", "--companion=moto", "--fail-fast", "--", sys.executable, "job.py"]

    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False).stdout

    assert "gave-up: " in report and "like any retry that comes with no pause" in report, report
    assert [line.split()[-1] for line in report.splitlines() if "s3:ListBuckets" in line] == ["200"]
