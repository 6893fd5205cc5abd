"""The live page, in headless Chromium."""

import shutil

import boto3
import pytest
from botocore.exceptions import ClientError
from jobkit import cluster_request
from playwright.sync_api import sync_playwright

MARKUP = "</script><img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium") or shutil.which("google-chrome"))


def open_page(browser, emr_sim, **settings):
    page = browser.new_page(**settings)
    page.goto(f"{emr_sim.url}/_sim/?account={emr_sim.account}")
    return page


def test_a_click_shows_the_request_the_response_and_the_rule_as_text(browser, emr_sim):
    emr = boto3.client("emr")
    cluster = emr.run_job_flow(**cluster_request(MARKUP))["JobFlowId"]
    emr_sim.advance("10m")
    with pytest.raises(ClientError):
        emr.add_tags(ResourceId=cluster, Tags=[{"Key": "aws:" + MARKUP}])
    page = open_page(browser, emr_sim)

    page.locator("[data-entries].refusal").first.click()

    panel = page.inner_text("#panel")
    assert all(part in panel for part in ("AddTags", MARKUP, "__type", emr_sim.calls("AddTags")[0]["rule"]))
    assert MARKUP in page.text_content("main")
    assert page.locator("img").count() == 0


def test_fifty_clusters_fit_the_window_in_light_and_dark(browser, emr_sim):
    emr = boto3.client("emr")
    names = [f"cluster-{number:02}" for number in range(50)]
    for name in names:
        emr.run_job_flow(**cluster_request(name))
        emr_sim.advance("1m")
    backgrounds = set()
    for scheme in ("light", "dark"):
        page = open_page(browser, emr_sim, color_scheme=scheme)
        assert all(name in page.inner_text("main") for name in names)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2
