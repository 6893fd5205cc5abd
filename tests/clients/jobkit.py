"""What the client jobs have in common: the environment, bounded checks and the closing line."""

import os
import signal
import sys
import tempfile
import threading
import time
import traceback
import uuid
from urllib.parse import urlparse

REGION = "us-east-1"
RELEASE = "emr-7.2.0"
SUBNET = "subnet-0123456789abcdef0"
UNIQUE = uuid.uuid4().hex[:8]  # in every name, so that jobs can share an endpoint
JOB_LIMIT = 240  # real seconds; checks not started by then fail

_checks = []
_preparations = []
_scratch = tempfile.TemporaryDirectory(prefix="emr-job-")
SCRATCH = _scratch.name
cleanups = []  # run last first, whatever the checks did


class Failed(Exception):
    pass


class TimedOut(BaseException):
    """Not an Exception, so that no client's retry loop swallows it."""


class Shared:
    """What one check leaves for later ones."""

    def __getattr__(self, name):
        raise Failed(f"needs the {name} from an earlier check")


def loopback(url):
    if urlparse(url).hostname not in ("127.0.0.1", "localhost", "::1"):
        sys.exit(f"{url}: not a loopback endpoint")
    return url


def point_at_endpoint():
    """Aims every AWS client at argv[1]. Call it before importing the client."""
    if len(sys.argv) != 2:
        sys.exit(f"usage: {sys.argv[0]} ENDPOINT")
    for name in list(os.environ):
        if name.startswith(("AWS_", "AIRFLOW")) or name.lower().endswith("_proxy"):
            del os.environ[name]
    os.environ.update(
        AWS_ENDPOINT_URL=loopback(sys.argv[1]),
        AWS_ACCESS_KEY_ID="testing",
        AWS_SECRET_ACCESS_KEY="testing",
        AWS_DEFAULT_REGION=REGION,
        AWS_EC2_METADATA_DISABLED="true",
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
        AWS_MAX_ATTEMPTS="1",
    )


def check(name, limit=6):
    """Registers a check. `limit` is below any stock waiter's delay: a waiter that really sleeps fails."""
    return lambda function: _checks.append((name, limit, function))


def before_checks(function, limit):
    """Work that the checks look back on. Its failure is printed, and shows in them."""
    _preparations.append((function, limit))


def expect(condition, complaint):
    if not condition:
        raise Failed(complaint)


def same(got, wanted):
    expect(got == wanted, f"got {got!r}, wanted {wanted!r}")


def poll(read, *goals, tries=40):
    """Calls `read` until it returns one of `goals`; returns the distinct values seen, in order."""
    seen = []
    for _ in range(tries):
        value = read()
        if seen[-1:] != [value]:
            seen.append(value)
        if value in goals:
            return seen
        time.sleep(0.02)
    raise Failed(f"no {' or '.join(map(str, goals))} in {tries} polls; saw {seen}")


def refused(call, code, message=""):
    try:
        call()
    except Exception as error:
        if not hasattr(error, "response"):
            raise
        same(error.response["Error"]["Code"], code)
        expect(message in error.response["Error"]["Message"], f"wrong message: {error}")
    else:
        raise Failed(f"accepted, wanted {code}")


def step(name, script, on_failure="CONTINUE"):
    return {
        "Name": name,
        "ActionOnFailure": on_failure,
        "HadoopJarStep": {"Jar": "command-runner.jar", "Args": ["bash", "-c", script]},
    }


def cluster_request(name, keep_alive=True, **more):
    return {
        "Name": f"{name}-{UNIQUE}",
        "ReleaseLabel": RELEASE,
        "Applications": [{"Name": "Hadoop"}, {"Name": "Spark"}],
        "ServiceRole": "EMR_DefaultRole",
        "JobFlowRole": "EMR_EC2_DefaultRole",
        "Instances": {
            "Ec2SubnetId": SUBNET,
            "KeepJobFlowAliveWhenNoSteps": keep_alive,
            "InstanceGroups": [
                {"Name": role, "InstanceRole": role, "InstanceType": "m5.xlarge", "InstanceCount": count}
                for role, count in (("MASTER", 1), ("CORE", 2))
            ],
        },
        **more,
    }


def _end_own_clusters():
    import boto3

    emr = boto3.client("emr")
    active = ["STARTING", "BOOTSTRAPPING", "RUNNING", "WAITING"]
    pages = emr.get_paginator("list_clusters").paginate(ClusterStates=active)
    for cluster in list(pages.search("Clusters[]")):
        if UNIQUE in cluster["Name"]:
            emr.set_termination_protection(JobFlowIds=[cluster["Id"]], TerminationProtected=False)
            emr.terminate_job_flows(JobFlowIds=[cluster["Id"]])


def _attempt(function, limit):
    """Returns None, or one line that says what went wrong."""

    def ring(*_):
        if not done.is_set():
            raise TimedOut(f"still waiting after {limit} s")

    def watch():
        pause = limit
        while not done.wait(pause):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
            pause = 0.2

    done = threading.Event()
    signal.signal(signal.SIGUSR1, ring)  # SIGALRM is taken: Airflow times its tasks with it
    threading.Thread(target=watch, daemon=True).start()
    try:
        try:
            function()
        finally:
            done.set()
    except (Exception, SystemExit, TimedOut) as error:  # noqa: BLE001 (whatever a client raises fails one check)
        if os.environ.get("VERBOSE"):
            traceback.print_exc()
        kind = "" if isinstance(error, (Failed, TimedOut)) else f"{type(error).__name__}: "
        return kind + " ".join(str(error).split())[:300]
    return None


def main():
    # Clients log to both streams; only the checks' lines get through, unless VERBOSE is set.
    out = os.fdopen(os.dup(1), "w", buffering=1)
    if not os.environ.get("VERBOSE"):
        null = os.open(os.devnull, os.O_WRONLY)
        os.dup2(null, 1)
        os.dup2(null, 2)
    deadline, failed = os.times().elapsed + JOB_LIMIT, 0
    try:
        for function, limit in _preparations:
            if problem := _attempt(function, limit):
                print(f"      {function.__name__}: {problem}", file=out)
        for name, limit, function in _checks:
            problem = _attempt(function, limit) if os.times().elapsed < deadline else "the job ran out of time"
            failed += problem is not None
            print(f"ok    {name}" if problem is None else f"FAIL  {name}: {problem}", file=out)
    finally:
        for cleanup in [_end_own_clusters, *reversed(cleanups), _scratch.cleanup]:
            _attempt(cleanup, 5)
    sys.stdout.flush()
    print(f"{len(_checks) - failed} passed, {failed} failed", file=out)
    os._exit(1 if failed else 0)  # a client's leftover threads must not hold the job up
