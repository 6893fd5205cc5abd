"""Prints what the default clock saves and costs, as a Markdown table.

The `python` on the path needs boto3. TERRAFORM_TOOLS names a folder that `tests/terraform/install.sh` has filled.
"""

import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import EMR_SIM, ROOT, median, seconds

STARTS = 20
CLUSTER = """
provider "aws" {}

resource "aws_emr_cluster" "etl" {
  name          = "etl"
  release_label = "emr-7.2.0"
  service_role  = "EMR_DefaultRole"
  ec2_attributes { instance_profile = "EMR_EC2_DefaultRole" }
  master_instance_group { instance_type = "m5.xlarge" }
}
"""


def launcher() -> float:
    return seconds("exec", "--", sys.executable, "examples/launcher.py")


def terraform() -> int:
    """Returns the seconds that Terraform itself reports for the creation of a cluster."""
    tools = Path(os.environ["TERRAFORM_TOOLS"]).resolve()
    offline = [str(ROOT / "tests/offline"), str(EMR_SIM), "exec", "--", str(tools / "terraform-1.15.5/bin/terraform")]
    plugins = tools / "terraform-provider-aws-6.46.0/plugins"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "main.tf").write_text(CLUSTER)
        subprocess.run([*offline, "init", f"-plugin-dir={plugins}"], cwd=folder, capture_output=True, check=True)
        apply = [*offline, "apply", "-auto-approve", "-no-color"]
        printed = subprocess.run(apply, cwd=folder, capture_output=True, text=True, check=True).stdout
    [(minutes, rest)] = re.findall(r"Creation complete after (?:(\d+)m)?(\d+)s", printed)
    return int(minutes or 0) * 60 + int(rest)


def added_start(*program: str) -> float:
    """Returns the milliseconds that the hooks add to a whole run of `exec`, for a program that does nothing."""
    hooked = ["exec", "--", "env", *program]
    unhooked = ["exec", "--", "env", "-u", "PYTHONPATH", "-u", "NODE_OPTIONS", *program]
    differences = [seconds(*hooked) - seconds(*unhooked) for _ in range(STARTS)]
    return statistics.median(differences) * 1000


def main() -> None:
    print("\n| measure | result |\n|---|--:|")
    print(f"| the launcher | {median(launcher):.2f} s |")
    print(f"| Terraform creates a cluster | {terraform()} s |")
    print(f"| added to Python's start | {added_start(sys.executable, '-c', 'import datetime'):.0f} ms |")
    print(f"| added to Node's start | {added_start('node', '-e', ''):.0f} ms |")


if __name__ == "__main__":
    main()
