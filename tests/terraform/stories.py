#!/usr/bin/env python3
"""Runs real releases of terraform-provider-aws against emr-sim, each story under an `exec` of its own.

    TERRAFORM_TOOLS=DIR python3 stories.py [NAME...]

DIR is what install.sh filled. NAME is a story (transient@2.30.0), a folder under
stories/ (transient) or a provider release (6.46.0). A story passes when the provider
behaves as it did on AWS, which for a buggy release means failing in the same way.
The folder of a failed story is kept; its transcript.txt has every command's output.
"""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from pathlib import Path

COMMAND_SECONDS = 420  # for one terraform command
WAIT_SECONDS = 240  # for a state that the runner itself polls for
CLI = {
    "1.60.0": "terraform-0.11.14/bin/terraform",
    "2.30.0": "terraform-0.12.31/bin/terraform",
    "2.62.0": "terraform-0.12.31/bin/terraform",
    "6.46.0": "opentofu-1.11.5/bin/tofu",
}
SOURCE = "registry.terraform.io/hashicorp/aws"  # an address in the package; never contacted
PROVIDER = """variable "name" {}

provider "aws" {
  region                      = "us-west-2"
  access_key                  = "test"
  secret_key                  = "test"
  max_retries                 = 3
  skip_credentials_validation = true
  skip_metadata_api_check     = true
  skip_region_validation      = true
  skip_requesting_account_id  = true
%(extra)s
  endpoints {
    emr = "%(url)s"
    ec2 = "%(url)s"
    iam = "%(url)s"
    s3  = "%(url)s"
    sts = "%(url)s"
  }
}
"""
DRAIN = (
    r"error draining EMR Instance Group \(ig-\w+\): ValidationException: An instance "
    r"group may only be modified when the cluster is running or waiting"
)
CLUSTER, TASK = "aws_emr_cluster.main", "aws_emr_instance_group.task"
PLAY = "--play"  # marks the run of this file that plays one story
RUNNING = set()  # ids of the terraform commands under way; each leads its own process group


class Failed(Exception):
    pass


def check(ok, message):
    if not ok:
        raise Failed(message)


def gist(output):
    """The part of a command's output that says what went wrong, on one line."""
    found = re.search(r"panic: |Error[: ]", output) or re.search("will perform the following", output)
    return " ".join(output[found.start() if found else 0 :].split())[:330]


def post(url, body, headers):
    """One request to the endpoint, never through a proxy. Returns (status, headers, body)."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        response = opener.open(urllib.request.Request(url, body, headers), timeout=30)
    except urllib.error.HTTPError as error:
        response = error
    with response:
        return response.status, response.headers, response.read()


class Run:
    """One story's working folder, its provider release and its endpoint."""

    def __init__(self, folder, version, url, tools):
        self.version, self.url, self.cli = version, url, tools / CLI[version]
        self.dir = Path(tempfile.mkdtemp(prefix=f"emr-{folder}-{version}-"))
        self.plugins = tools / f"terraform-provider-aws-{version}"
        shutil.copytree(Path(__file__).parent / "stories" / folder, self.dir, dirs_exist_ok=True)
        # Nothing is inherited, so no real credential or setting reaches the provider.
        # Loopback bypasses a proxy: only a call to some other host meets these two.
        self.env = {
            "PATH": os.defpath,
            "HOME": str(self.dir),
            "TF_IN_AUTOMATION": "1",
            "TF_INPUT": "0",
            "TF_CLI_CONFIG_FILE": str(self.dir / "cli.tfrc"),
            "TF_VAR_name": self.dir.name,
            "CHECKPOINT_DISABLE": "1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ENDPOINT_URL": url,
            "HTTP_PROXY": url,
            "HTTPS_PROXY": url,
            "GOGC": "400",
            "GOMEMLIMIT": "1GiB",  # a third less CPU time for 6.46.0
        }

    def init(self):
        old = self.version != "6.46.0"
        text = PROVIDER % {"url": self.url, "extra": "  skip_get_ec2_platforms      = true\n" * old}
        settings = "disable_checkpoint = true\n"
        if self.version == "1.60.0":
            text = re.sub(r" *emr = .*\n", "", text)
            # This release has no setting for EMR's endpoint, so the proxy of `emr-sim exec` catches its calls.
            self.env.update({name: os.environ[name] for name in ("HTTPS_PROXY", "AWS_CA_BUNDLE")})
        if not old:  # An override needs no init, and spares each command a 1.3 GB checksum.
            program = next(self.plugins.glob(f"plugins/{SOURCE}/{self.version}/*"))
            text += f'terraform {{\n required_providers {{\n aws = {{ source = "{SOURCE}" }}\n }}\n}}\n'
            settings += f'provider_installation {{\n dev_overrides {{\n "{SOURCE}" = "{program}"\n }}\n}}\n'
        (self.dir / "provider.tf").write_text(text)
        (self.dir / "cli.tfrc").write_text(settings)
        if old:
            self.tf("init", f"-plugin-dir={self.plugins / 'bin'}")

    def tf(self, command, *args, codes=(0,)):
        process = subprocess.Popen(
            [self.cli, command, "-no-color", *args],
            cwd=self.dir,
            env=self.env,
            text=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        RUNNING.add(process.pid)
        try:
            output = process.communicate(timeout=COMMAND_SECONDS)[0]
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            output = f"Error: no end after {COMMAND_SECONDS} s\n" + process.communicate()[0]
        RUNNING.discard(process.pid)
        with open(self.dir / "transcript.txt", "a") as transcript:
            transcript.write(f"$ {self.cli.name} {command} {' '.join(args)}\n{output}\n")
        code = process.returncode
        check(
            code in codes,
            f"{command} should have failed, but succeeded" if code == 0 else f"{command} exited {code}: {gist(output)}",
        )
        return output

    def set(self, **variables):
        self.env.update({f"TF_VAR_{k}": json.dumps(v) for k, v in variables.items()})

    def do(self, command, error=None):
        """apply or destroy. With `error`, it must fail and print that pattern."""
        output = self.tf(command, "-auto-approve", codes=(1,) if error else (0,))
        check(
            not error or re.search(error, " ".join(output.split())), f"{command} failed in another way: {gist(output)}"
        )
        return output

    def no_changes(self):
        self.tf("plan", "-detailed-exitcode")

    def rebuilds(self):
        """The resources that a Terraform 0.11 plan would replace."""
        return re.findall(r"^-/\+ (aws_\S+)", self.tf("plan"), re.MULTILINE)

    def state(self):
        """Address -> attributes, from either format of state file."""
        path = self.dir / "terraform.tfstate"
        state = json.loads(path.read_text() or "{}") if path.exists() else {}
        if "modules" in state:
            return {k: r["primary"]["attributes"] for k, r in state["modules"][0]["resources"].items()}
        return {
            f"{r['type']}.{r['name']}": r["instances"][0]["attributes"]
            for r in state.get("resources", [])
            if r["mode"] == "managed" and r["instances"]
        }

    def id(self, address=CLUSTER):
        return self.state()[address]["id"]

    def emr(self, operation, **body):
        """An EMR call made outside Terraform. The signature has the right form only."""
        now = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        status, _, answer = post(
            self.url,
            json.dumps(body).encode(),
            {
                "Content-Type": "application/x-amz-json-1.1",
                "X-Amz-Date": now,
                "X-Amz-Target": f"ElasticMapReduce.{operation}",
                "Authorization": f"AWS4-HMAC-SHA256 Credential=test/{now[:8]}/us-west-2/elasticmapreduce"
                f"/aws4_request, SignedHeaders=host;x-amz-date, Signature={'0' * 64}",
            },
        )
        check(status == 200, f"{operation}: HTTP {status} {answer[:200]!r}")
        return json.loads(answer or "{}")

    def wait(self, what, read, wanted):
        deadline = time.monotonic() + WAIT_SECONDS
        while (seen := read()) != wanted:
            check(time.monotonic() < deadline, f"{what} is still {seen}, not {wanted}")
            time.sleep(1)

    def wait_terminated(self, cluster):
        self.wait(
            "the cluster",
            lambda: self.emr("DescribeCluster", ClusterId=cluster)["Cluster"]["Status"]["State"],
            "TERMINATED",
        )

    def group(self, role, address=CLUSTER):
        groups = self.emr("ListInstanceGroups", ClusterId=self.id(address))["InstanceGroups"]
        return next(g for g in groups if g["InstanceGroupType"] == role)

    def wait_size(self, role, size, address=CLUSTER):
        def read():
            group = self.group(role, address)
            return group["Status"]["State"], group["RequestedInstanceCount"], group["RunningInstanceCount"]

        self.wait(f"the {role} group (state, requested, running)", read, ("RUNNING", size, size))


def ended_cluster(run, end):
    """The cluster ends while its task group is still in the state file."""
    run.do("apply")
    first, group = run.id(), run.id(TASK)
    end(first)
    if run.version == "2.30.0":
        run.do("apply", error=DRAIN)
        check(run.id() != first and run.id(TASK) == group, "expected a new cluster and no new group")
        run.do("destroy", error=DRAIN)
    else:
        run.do("apply")
        check(run.id() != first and run.id(TASK) != group, "expected a new cluster and a new group")
        end(run.id())
        run.do("destroy")
        check(not run.state(), "destroy left resources behind")


def transient(run):
    ended_cluster(run, run.wait_terminated)


def terminated(run):
    def end(cluster):
        run.no_changes()  # the control: while the cluster lives, all is well
        run.emr("TerminateJobFlows", JobFlowIds=[cluster])
        run.wait_terminated(cluster)

    ended_cluster(run, end)


def group_wait(run):
    run.do("apply")
    status = run.state()[TASK]["status"]
    wanted = ["PROVISIONING", "BOOTSTRAPPING", "RESIZING"] if run.version == "2.30.0" else ["RUNNING"]
    check(status in wanted, f"the group's status is {status!r}, not one of {wanted}")
    run.wait_size("TASK", 1)
    run.do("destroy")


def inline_resize(run):
    run.do("apply")
    run.no_changes()  # the control: the count alone must cause the rebuild
    run.set(tasks=3)
    check(run.rebuilds() == [CLUSTER], "a new task count did not force a new cluster")
    run.set(tasks=2, cores=2)
    check("0 added, 1 changed, 0 destroyed" in run.do("apply"), "a new core count was not applied in place")
    run.wait_size("CORE", 1)  # 1.60.0 reports success and resizes nothing
    run.do("destroy")


def core_resize(run):
    run.do("apply")
    first = run.id()
    run.set(cores=2)
    check(
        "0 added, 1 changed, 0 destroyed" in run.do("apply") and run.id() == first, "the resize was not made in place"
    )
    run.wait_size("CORE", 2)
    run.emr(
        "ModifyInstanceGroups",
        ClusterId=first,
        InstanceGroups=[{"InstanceGroupId": run.group("CORE")["Id"], "InstanceCount": 3}],
    )
    run.wait_size("CORE", 3)
    check("0 to add, 1 to change, 0 to destroy" in run.tf("plan"), "the outside resize went unseen")
    run.set(cores=3)
    run.no_changes()
    run.emr("TerminateJobFlows", JobFlowIds=[first])


def autoscaling_min(run):
    def create_then_plan():
        run.do("apply")
        run.wait_size("TASK", 2, "aws_emr_cluster.low")
        rebuilt = run.rebuilds()
        check(rebuilt == ["aws_emr_cluster.low"], f"the plan rebuilds {rebuilt}, not just the low cluster")

    create_then_plan()
    # 2636219798 is the provider's hash of the volume EMR gives an m4.large: one 32 GB gp2.
    run.do("apply", error=r"attribute mismatch: instance_group\.\d+\.ebs_config\.2636219798\.")
    create_then_plan()  # the rebuild cures nothing
    run.do("destroy")


def bad_zone(run):
    between = r"', wanted target .*? last error" if run.version == "6.46.0" else ""
    ended = "(TERMINATING|TERMINATED_WITH_ERRORS)"  # whichever a poll meets first; AWS shows both
    run.do(
        "apply",
        error=f"{ended}{between}: VALIDATION_ERROR: The requested instance "
        r"type c4\.large is not supported in the requested availability zone",
    )
    control = run.state()["aws_emr_cluster.control"]
    check(control["cluster_state"] == "WAITING", "m5.xlarge did not start in the same subnet")
    run.emr("TerminateJobFlows", JobFlowIds=[control["id"]])


def os_release(run):
    seen = set()
    for _ in range(2):  # the replacement cures nothing
        run.do("apply")
        check(run.id() not in seen, "the cluster was not replaced")
        seen.add(run.id())
        plan = run.tf("plan")
        check(re.search(r"os_release_label .* forces replacement", plan), f"no replacement is planned: {gist(plan)}")
    run.do("destroy")


def lifecycle(run):
    """Apply, empty plan, update, import into an empty state, empty plan, destroy."""
    run.do("apply")
    run.no_changes()
    before = {address: r["id"] for address, r in run.state().items()}
    run.set(changed=True)
    check("0 added, 0 changed" not in run.do("apply"), "the update changed nothing")
    state = run.state()
    check(before == {address: r["id"] for address, r in state.items()}, "the update changed an id")
    blocks = ""
    for address, r in state.items():
        key = f"{r['cluster_id']}/{r['id']}" if address.startswith("aws_emr_instance_") else r["id"]
        blocks += f'import {{\n  to = {address}\n  id = "{key}"\n}}\n'
    (run.dir / "imports.tf").write_text(blocks)
    (run.dir / "terraform.tfstate").rename(run.dir / "before-import.tfstate")
    plan = run.tf("plan", "-out=import.plan")
    check(
        f"{len(state)} to import, 0 to add, 0 to change, 0 to destroy" in plan,
        f"the import plan is not empty: {gist(plan)}",
    )
    run.tf("apply", "import.plan")
    (run.dir / "imports.tf").unlink()
    run.do("destroy")
    check(not run.state(), "destroy left resources behind")


STORIES = [
    ("transient", transient, "2.30.0", "2.62.0"),
    ("terminated", terminated, "2.30.0", "2.62.0"),
    ("group-wait", group_wait, "2.30.0", "2.62.0"),
    ("inline-resize", inline_resize, "1.60.0"),
    ("core-resize", core_resize, "6.46.0"),
    ("autoscaling-min", autoscaling_min, "1.60.0"),
    ("bad-zone", bad_zone, "2.30.0", "6.46.0"),
    ("os-release", os_release, "6.46.0"),
    ("groups", lifecycle, "6.46.0"),
    ("fleets", lifecycle, "6.46.0"),
    ("account", lifecycle, "6.46.0"),
]


def play(folder, story, version, url, tools):
    start, run, problem = time.monotonic(), Run(folder, version, url, tools), ""
    try:
        run.init()
        story(run)
        shutil.rmtree(run.dir)
    except Exception as error:  # noqa: BLE001 (an odd response must fail one story, not the whole run)
        problem = f"  {error if isinstance(error, Failed) else repr(error)}  [{run.dir}]"
    name = f"{folder}@{version}"
    print(f"{'FAIL' if problem else 'pass'}  {name:24}{time.monotonic() - start:4.0f} s{problem}", flush=True)
    return not problem


def stop(number, _frame):
    for pid in list(RUNNING):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(pid, signal.SIGKILL)
    os._exit(128 + number)


def play_all(names):
    """The stories run at once. Under one `exec` they would share their time, and one's polls would hurry the others."""
    command = ["emr-sim", "exec", f"--world={Path(__file__).with_name('world.yaml')}", "--allow=left-running", "--"]
    # With -I this file is not hooked, so its own limits are in real time.
    players = [subprocess.Popen([*command, sys.executable, "-I", __file__, PLAY, name]) for name in names]
    signal.signal(signal.SIGTERM, lambda *_: [player.terminate() for player in players])
    failed = sum(player.wait() != 0 for player in players)
    print(f"{len(players) - failed} passed, {failed} failed")
    sys.exit(failed > 0)


def main():
    if not os.environ.get("TERRAFORM_TOOLS"):
        sys.exit(__doc__)
    names, tools = set(sys.argv[1:]) - {PLAY}, Path(os.environ["TERRAFORM_TOOLS"]).resolve()
    every = {(f, story, v): {f, v, f"{f}@{v}"} for f, story, *versions in STORIES for v in versions}
    if unknown := names.difference(*every.values()):
        sys.exit(
            f"no such story: {', '.join(sorted(unknown))}; there are " + ", ".join(f"{f}@{v}" for f, _, v in every)
        )
    chosen = [key for key, aliases in every.items() if not names or names & aliases]
    for _, _, version in chosen:
        for path in (tools / CLI[version], tools / f"terraform-provider-aws-{version}"):
            if not path.exists():
                sys.exit(f"{path} is missing; run install.sh {tools}")
    if PLAY not in sys.argv:
        play_all([f"{folder}@{version}" for folder, _, version in chosen])
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    sys.exit(not play(*chosen[0], os.environ["AWS_ENDPOINT_URL"], tools))


if __name__ == "__main__":
    main()
