"""mrjob 0.7.4's EMR runner, unmodified, from start to finish. Needs Python 3.11 or older, and setuptools."""

from mrjob.job import MRJob


class Words(MRJob):
    def mapper(self, _, line):
        for word in line.split():
            yield word, 1

    def reducer(self, word, counts):
        yield word, sum(counts)


def run(*options):
    job = Words(["-r", "emr", "--no-conf", "--region", "us-east-1", *options])
    job.sandbox(stdin=io.BytesIO(b"a b a\n"))
    LOG.seek(0), LOG.truncate()
    with job.make_runner() as runner:
        runner.run()
        return runner.get_cluster_id(), dict(job.parse_output(runner.cat_output()))


def own_roles():
    return [
        "--cloud-tmp-dir",
        f"s3://{kit.bucket()}/tmp/",
        "--iam-instance-profile",
        "EMR_EC2_DefaultRole",
        "--iam-service-role",
        "EMR_DefaultRole",
    ]


def defaults():
    run()


def no_negative_times():
    run(*own_roles())
    assert "RUNNING for -" not in LOG.getvalue(), [line for line in LOG.getvalue().splitlines() if "RUNNING" in line]


def bootstrap_failure():
    action = f"s3://{kit.bucket()}/setup.sh"
    boto3.client("s3").put_object(Bucket=action.split("/")[2], Key="setup.sh", Body=b'#!/bin/sh\n"$@"\n')
    try:
        run(*own_roles(), "--bootstrap-action", f"{action} sh -c 'echo no such package >&2; exit 1'")
    except StepFailedException:
        assert "Probable cause of failure" in LOG.getvalue(), LOG.getvalue()[-380:]
    else:
        raise AssertionError("it succeeded")


def pooling():
    options = [*own_roles(), "--pool-clusters", "--pool-name", kit.UNIQUE]
    first, second = run(*options)[0], run(*options)[0]
    boto3.client("emr").terminate_job_flows(JobFlowIds=list({first, second}))
    assert first == second, LOG.getvalue()[:380]


if __name__ == "__main__":
    import sys

    if any(arg.startswith("--step-num") for arg in sys.argv):  # on the cluster
        Words.run()
        sys.exit()
    import io
    import logging

    import boto3
    import kit
    from mrjob.step import StepFailedException

    LOG = io.StringIO()
    logging.getLogger("mrjob").addHandler(logging.StreamHandler(LOG))
    logging.getLogger("mrjob").setLevel("INFO")
    kit.check("iam", "with every default: it makes a bucket and two roles")(defaults)
    kit.check("s3", "with a bucket and roles given")(lambda: run(*own_roles()))
    kit.check("clock", "the time that a step has run is not negative")(no_negative_times)
    kit.check("logs", "a failed bootstrap action has a probable cause")(bootstrap_failure)
    kit.check("s3", "a second job joins the pooled cluster")(pooling)
    kit.main()
