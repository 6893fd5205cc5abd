"""Prints how long the page takes to become usable, as a Markdown table. It needs Playwright and Chromium."""

import json
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from measure import EMR_SIM, LAUNCH, SERVE, median
from playwright.sync_api import Browser, sync_playwright
from servers import started

STEPS = [{"Name": "load", "ActionOnFailure": "CONTINUE", "HadoopJarStep": {"Jar": "command-runner.jar"}}]


def seconds_until_used(browser: Browser, address: str, cluster: str) -> float:
    """Opens the page, searches for a cluster, clicks one of its states, and waits for the details."""
    page = browser.new_page()
    began = time.perf_counter()
    page.goto(address)
    page.fill("#search", cluster)
    page.locator(".bar:visible").first.click()
    page.wait_for_selector("#panel h2")
    seconds = time.perf_counter() - began
    page.close()
    return seconds


def report(browser: Browser, folder: Path) -> float:
    documents = []
    for number in range(500):
        steps = [{"launch": {"Name": f"cluster-{number:03}", "Steps": STEPS}}, {"wait": "WAITING"}]
        documents.append(json.dumps({"name": f"case {number}", "steps": steps}))
    (folder / "many.yaml").write_text("\n---\n".join(documents))
    subprocess.run([EMR_SIM, "run", "many.yaml", "--html=report.html"], cwd=folder, check=True, capture_output=True)
    return median(lambda: seconds_until_used(browser, (folder / "report.html").as_uri(), "cluster-333"))


def live_page(browser: Browser) -> float:
    with started([*SERVE, "--clock=instant"]) as server:
        cluster = json.loads(server.repeat("RunJobFlow", {**LAUNCH, "Steps": STEPS}, 1))["JobFlowId"]
        server.repeat("RunJobFlow", {**LAUNCH, "Steps": STEPS}, 999)
        return median(lambda: seconds_until_used(browser, f"http://127.0.0.1:{server.port}/", cluster))


def main() -> None:
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium") or shutil.which("google-chrome"))
        print("\n| page | from opening it to one cluster's details |\n|---|--:|")
        print(f"| a report of 500 scenarios | {report(browser, Path(folder)):.2f} s |")
        print(f"| a live page of 1,000 clusters | {live_page(browser):.2f} s |")


if __name__ == "__main__":
    main()
