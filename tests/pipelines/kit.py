"""What the pipelines share. Usage: python PIPELINE.py [WORD...] runs the checks with such a tag or name.

A check's tag says what it needs beyond the EMR API:
  api      nothing                         logs     log files under LogUri
  s3, iam  that service, beside EMR        events   EventBridge events
  clock    one clock with the simulator    metrics  CloudWatch metrics
  objects  a missing script is noticed     exec     the step really runs
With no word, every check runs except those tagged `exec`.
"""

import os
import sys
import traceback
import uuid
from urllib.parse import urlparse

for _name, _url in os.environ.items():
    if _name.startswith("AWS_ENDPOINT_URL") and urlparse(_url).hostname != "127.0.0.1":
        sys.exit(f"{_name} must be on 127.0.0.1")

UNIQUE = uuid.uuid4().hex[:8]
CHECKS = []


def check(tag, name):
    return lambda body: CHECKS.append((tag, name, body)) or body


def bucket():
    import boto3

    name = f"example-{uuid.uuid4().hex[:12]}"
    boto3.client("s3").create_bucket(Bucket=name)
    return name


def step(name, *args, on_failure="CONTINUE"):
    return {
        "Name": name,
        "ActionOnFailure": on_failure,
        "HadoopJarStep": {"Jar": "command-runner.jar", "Args": list(args)},
    }


def cluster(name, keep_alive=True, **more):
    groups = [
        {"InstanceRole": role, "InstanceType": "m5.xlarge", "InstanceCount": n}
        for role, n in (("MASTER", 1), ("CORE", 2))
    ]
    return {
        "Name": f"{name}-{UNIQUE}",
        "ReleaseLabel": "emr-7.2.0",
        "Applications": [{"Name": "Spark"}],
        "ServiceRole": "EMR_DefaultRole",
        "JobFlowRole": "EMR_EC2_DefaultRole",
        "Instances": {"InstanceGroups": groups, "KeepJobFlowAliveWhenNoSteps": keep_alive},
        **more,
    }


def real_seconds():
    """From a clock that no test library moves."""
    return os.times().elapsed


def main():
    if "AWS_ENDPOINT_URL" not in os.environ:
        sys.exit("set AWS_ENDPOINT_URL")
    words, passed, failed = sys.argv[1:], 0, 0
    for tag, name, body in CHECKS:
        if not (any(word == tag or word in name for word in words) if words else tag != "exec"):
            continue
        started, verdict, why = real_seconds(), "ok  ", ""
        try:
            body()
            passed += 1
        except (Exception, SystemExit) as error:  # noqa: BLE001 (one check's failure must not stop the others)
            verdict, why = "FAIL", f"\n       {type(error).__name__}: {str(error).strip()[:400]}"
            failed += 1
            if os.environ.get("VERBOSE"):
                traceback.print_exc()
        print(f"{verdict} [{tag}] {name} ({real_seconds() - started:.1f}s){why}", file=sys.__stdout__, flush=True)
    print(f"{passed} passed, {failed} failed", file=sys.__stdout__, flush=True)
    sys.exit(1 if failed else 0)
