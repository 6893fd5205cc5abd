#!/usr/bin/env python3
"""aws_cli_job.py ENDPOINT: the `aws emr` commands of a deployment script, shorthand syntax and all."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import jobkit
from jobkit import RELEASE, SUBNET, UNIQUE, check, expect, poll, same

jobkit.point_at_endpoint()

AWS = Path(sys.executable).with_name("aws")
job = jobkit.Shared()


def run(command):
    # 12 s is below the 30 s that `aws emr wait` sleeps between polls.
    words = [AWS, "emr", *shlex.split(command), "--endpoint-url", os.environ["AWS_ENDPOINT_URL"]]
    try:
        return subprocess.run(words, capture_output=True, text=True, timeout=12, check=False)
    except subprocess.TimeoutExpired:
        raise jobkit.Failed(f"aws emr {command.split(' --')[0]}: still waiting after 12 s") from None


def emr(command):
    done = run(command)
    expect(done.returncode == 0, done.stderr)
    return json.loads(done.stdout) if done.stdout.strip() else None


def emr_fails(command, *complaints):
    done = run(command)
    expect(done.returncode != 0, f"aws emr {command.split(' --')[0]} succeeded")
    expect(all(complaint in done.stderr for complaint in complaints), done.stderr)


def shell_step(name, script):
    return (
        f"""'Type=CUSTOM_JAR,Name={name},ActionOnFailure=CONTINUE,Jar=command-runner.jar,Args=[bash,-c,"{script}"]'"""
    )


def describe(cluster):
    return emr(f"describe-cluster --cluster-id {cluster}")["Cluster"]


def core_group(cluster):
    return next(group for group in cluster["InstanceGroups"] if group["InstanceGroupType"] == "CORE")


@check("create-cluster with shorthand syntax and --use-default-roles", limit=40)
def _():
    created = emr(f"""create-cluster --name cli-{UNIQUE} --release-label {RELEASE} --use-default-roles
        --applications Name=Hadoop Name=Spark --log-uri s3://example-logs/emr/ --tags team=data
        --ec2-attributes SubnetId={SUBNET}
        --bootstrap-actions Path=s3://example-code/setup.sh,Name=setup,Args=[one,two]
        --instance-groups InstanceGroupType=MASTER,InstanceType=m5.xlarge,InstanceCount=1
                          InstanceGroupType=CORE,InstanceType=m5.xlarge,InstanceCount=2""")
    job.cluster = created["ClusterId"]
    expect(created["ClusterArn"].endswith(f":cluster/{job.cluster}"), created)


@check("describe-cluster shows the roles, the groups and the bootstrap action", limit=40)
def _():
    job.new = cluster = describe(job.cluster)
    same(cluster["ServiceRole"], "EMR_DefaultRole")
    same(cluster["Ec2InstanceAttributes"]["IamInstanceProfile"], "EMR_EC2_DefaultRole")
    same(core_group(cluster)["RequestedInstanceCount"], 2)
    same(
        cluster["BootstrapActions"],
        [{"Name": "setup", "ScriptPath": "s3://example-code/setup.sh", "Args": ["one", "two"]}],
    )


@check("that new cluster was STARTING, with no core node running")
def _():
    same((job.new["Status"]["State"], core_group(job.new)["RunningInstanceCount"]), ("STARTING", 0))


@check("wait cluster-running", limit=40)
def _():
    emr(f"wait cluster-running --cluster-id {job.cluster}")


@check("add-steps with a Spark step, then wait step-complete", limit=40)
def _():
    spark = "Type=Spark,Name=etl,ActionOnFailure=CONTINUE,Args=[--deploy-mode,cluster,s3://example-code/etl.py]"
    job.good, job.bad = emr(f"add-steps --cluster-id {job.cluster} --steps {spark} {shell_step('bad', 'exit 1')}")[
        "StepIds"
    ]
    emr(f"wait step-complete --cluster-id {job.cluster} --step-id {job.good}")


@check("wait step-complete fails on a failing step", limit=40)
def _():
    emr_fails(f"wait step-complete --cluster-id {job.cluster} --step-id {job.bad}", "terminal failure", "FAILED")


@check("list-steps shows both results, newest first", limit=40)
def _():
    steps = emr(f"list-steps --cluster-id {job.cluster} --query Steps[].[Name,Status.State,Config.Args[0]]")
    same(steps, [["bad", "FAILED", "bash"], ["etl", "COMPLETED", "spark-submit"]])


@check("modify-instance-groups, without --cluster-id, grows the core group", limit=40)
def _():
    emr(f"modify-instance-groups --instance-groups InstanceGroupId={core_group(job.new)['Id']},InstanceCount=3")
    poll(lambda: core_group(describe(job.cluster))["RunningInstanceCount"], 3, tries=8)


@check("list-clusters --active has the cluster", limit=40)
def _():
    expect(job.cluster in emr("list-clusters --active --query Clusters[].Id"), "not listed")


@check("terminate-clusters, then wait cluster-terminated; --active drops it", limit=40)
def _():
    emr(f"terminate-clusters --cluster-ids {job.cluster}")
    emr(f"wait cluster-terminated --cluster-id {job.cluster}")
    expect(job.cluster not in emr("list-clusters --active --query Clusters[].Id"), "still listed")


@check("add-steps to the terminated cluster fails", limit=40)
def _():
    emr_fails(f"add-steps --cluster-id {job.cluster} --steps {shell_step('late', 'echo ok')}", "ValidationException")


@check("a cluster with an idle timeout of an hour survives being looked at", limit=40)
def _():
    cluster = emr(f"""create-cluster --name cli-idle-{UNIQUE} --release-label {RELEASE} --use-default-roles
        --ec2-attributes SubnetId={SUBNET} --instance-type m5.xlarge --instance-count 2
        --auto-termination-policy IdleTimeout=3600""")["ClusterId"]
    emr(f"wait cluster-running --cluster-id {cluster}")
    poll(lambda: describe(cluster)["Status"]["State"], "WAITING", tries=4)
    emr(f"add-steps --cluster-id {cluster} --steps {shell_step('work', 'echo ok')}")  # describes it once more


jobkit.main()
