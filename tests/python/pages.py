"""What the tests of the page have in common."""

import shutil
import subprocess

import boto3
import pytest
from botocore.config import Config
from botocore.exceptions import ClientError
from jobkit import cluster_request

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
MARKUP = "</script><img src=x onerror=alert(1)>"
NARROW = {"width": 420, "height": 700}
WIDE = {"width": 1440, "height": 900}


def emr_sim_in(folder, *words):
    return subprocess.run(["emr-sim", *words], cwd=folder, capture_output=True, text=True, check=False)


def client(**settings):
    return boto3.client("emr", config=Config(retries={"total_max_attempts": 1}), **settings)


def launch(emr, name, **more):
    return emr.run_job_flow(**{**cluster_request(name), "Name": name, **more})["JobFlowId"]


def step(name, on_failure="CONTINUE"):
    return {"Name": name, "ActionOnFailure": on_failure, "HadoopJarStep": {"Jar": "command-runner.jar"}}


def be_refused(emr, cluster):
    with pytest.raises(ClientError):
        emr.add_tags(ResourceId=cluster, Tags=[{"Key": "aws:" + MARKUP}])


def row(page, cluster):
    return page.locator(f".row[data-key$='{cluster}']")


def button(parent, label):
    """Finds a state or a mark on a timeline by the start of its tooltip."""
    return parent.locator(f".timeline [aria-label^='{label}']")


def fact(page, heading):
    return page.locator(f"#panel dt:text-is('{heading}') + dd").first


def is_on_top(locator):
    """Whether the middle of an element is in the window, with nothing over it."""
    return locator.evaluate(
        """element => {
            const box = element.getBoundingClientRect();
            return element.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2));
        }"""
    )
