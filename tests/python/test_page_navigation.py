"""A user finds their way around the page, and it never looks more complete or more recent than it is."""

import json
import re
import signal
import subprocess

import pytest
from pages import be_refused, button, client, emr_sim_in, fact, is_on_top, launch, row, step
from playwright.sync_api import expect

LAPTOP = {"width": 1280, "height": 720}

pytestmark = pytest.mark.emr_sim(clock="manual", start_time="2026-01-01T00:00:00Z")


def report_of(folder, scenarios):
    documents = [json.dumps({"name": name, "steps": steps}) for name, steps in scenarios.items()]
    (folder / "all.yaml").write_text("\n---\n".join(documents))
    emr_sim_in(folder, "run", "all.yaml", "--html", "report.html")
    return (folder / "report.html").as_uri()


def test_the_next_problem_is_the_failed_scenario_and_not_a_refusal_that_was_expected(open_page, tmp_path):
    refused = [{"launch": {"ReleaseLabel": "emr-0"}, "error": {"code": "ValidationException"}}]
    wrong = [{"launch": {}}, {"wait": "WAITING", "expect": {"Cluster.Name": "another"}}]
    page = open_page(report_of(tmp_path, {"refused": refused, "wrong": wrong}))
    expect(page.locator("#status")).to_have_text("1 passed, 1 failed")

    for key in "nnp":
        page.keyboard.press(key)
        expect(page.locator("#announcement")).to_have_text("Problem 1 of 1")
        expect(page.locator(":focus")).to_contain_text('expected: "another"')


def test_a_finding_that_cites_no_call_is_a_problem(open_page, tmp_path):
    (tmp_path / "world.yaml").write_text("steps: [{name: load, exit_code: 1}]")
    emr_sim_in(tmp_path, "exec", "--world=world.yaml", "--html=report.html", "--", "true")
    page = open_page((tmp_path / "report.html").as_uri())

    page.keyboard.press("p")

    expect(page.locator("#announcement")).to_have_text("Problem 2 of 2")
    expect(page.locator(".finding[open] > summary:focus")).to_contain_text("never-happened")


def test_a_search_for_failed_finds_the_clusters_with_failed_steps(open_page, emr_sim, emr):
    emr_sim.set_world({"steps": [{"name": "load", "exit_code": 1}]})
    launch(emr, "bad", Steps=[step("load"), step("report")])
    launch(emr, "good", Steps=[step("report")])
    emr_sim.advance("1h")
    page = open_page(emr_sim.url)

    page.fill("#search", "failed")

    expect(page.locator(".row .name")).to_have_text(["bad"])


def test_an_exact_name_comes_first_among_clusters_and_steps(open_page, emr_sim, emr):
    launch(emr, "load")
    launch(emr, "other", Steps=[step("load")])
    launch(emr, "load-all")
    page = open_page(emr_sim.url)

    page.fill("#search", "load")

    expect(page.locator(".row .name")).to_have_text(["load", "other", "load-all"])


def test_an_exact_name_comes_first_among_scenarios_and_opens(open_page, tmp_path):
    names = ["a resize", "resize down", "resize fails", "resize up", "resize"]
    page = open_page(report_of(tmp_path, {name: [{"launch": {}}] for name in names}))

    page.fill("#search", "resize")
    expect(page.locator(".run > summary .name").first).to_have_text("resize")
    expect(page.locator(".run[open] > summary .name")).to_have_text(["resize"])

    page.fill("#search", "")
    expect(page.locator(".run > summary .name")).to_have_text(names)


def test_a_timeline_that_does_not_fit_says_so_and_leads_to_its_start(open_page, emr_sim, emr):
    launch(emr, "short")
    cluster = launch(emr, "long", Steps=[step(f"part-{number}") for number in range(8)])
    emr_sim.advance("1h")
    page = open_page(emr_sim.url, LAPTOP)
    earlier, later = (row(page, cluster).locator(f".cue.{side}") for side in ("earlier", "later"))
    expect(page.locator(".cue:visible")).to_have_count(1)
    assert is_on_top(earlier) and is_on_top(row(page, cluster).locator(".label").nth(2))

    for _ in range(5):
        if not is_on_top(button(row(page, cluster), "RunJobFlow")):
            earlier.click()

    expect(earlier).to_be_hidden()
    expect(later).to_be_visible()


def test_names_that_are_alike_up_to_their_last_word_can_be_told_apart(open_page, emr_sim, emr):
    start = "Load the nightly partitions of the orders table into the warehouse for"
    launch(emr, "etl", Steps=[step(f"{start} Europe"), step(f"{start} Asia")])
    page = open_page(emr_sim.url)

    for word in ("Europe", "Asia"):
        cut, last = page.locator(".label", has_text=word).locator("span").all()
        expect(last).to_have_text(word)
        assert is_on_top(last) and last.evaluate("part => part.scrollWidth <= part.clientWidth")
        expect(cut).to_have_css("text-overflow", "ellipsis")


def test_a_reload_keeps_the_search_and_the_selection(open_page, emr_sim, emr):
    cluster = launch(emr, "etl")
    launch(emr, "other")
    be_refused(emr, cluster)
    page = open_page(emr_sim.url)
    page.fill("#search", "etl")
    button(page, "AddTags").click()

    page.reload()

    expect(page.locator("#search")).to_have_value("etl")
    expect(page.locator(".row")).to_have_count(1)
    expect(button(page, "AddTags")).to_be_focused()
    expect(fact(page, "Cluster")).to_contain_text(cluster)


@pytest.mark.parametrize("from_search", [False, True])
def test_page_down_scrolls_at_once(open_page, emr_sim, emr, from_search):
    for number in range(40):
        launch(emr, f"job-{number}")
    page = open_page(emr_sim.url, LAPTOP)
    if from_search:
        page.fill("#search", "job")

    page.keyboard.press("PageDown")

    expect(page.locator(".row").first).not_to_be_in_viewport()


def test_the_page_says_when_its_server_is_suspended_and_catches_up_when_it_goes_on(open_page):
    server = subprocess.Popen(["emr-sim", "serve", "--port=0"], stdout=subprocess.PIPE, text=True)
    try:
        url = re.search(r"http://[\d.:]+", server.stdout.readline())[0]
        page = open_page(url)
        server.send_signal(signal.SIGSTOP)
        expect(page.locator("#status")).to_contain_text("does not answer", timeout=15_000)
        # The page's own clock says that this answer took an hour, so a pause in proportion would never end.
        page.evaluate("() => { const now = performance.now(); performance.now = () => now + 3600e3; }")
        server.send_signal(signal.SIGCONT)
        expect(page.locator("#status")).to_contain_text("live: 0 clusters")

        launch(client(endpoint_url=url, region_name="us-east-1", aws_access_key_id="a", aws_secret_access_key="b"), "x")

        expect(page.locator("#status")).to_contain_text("live: 1 cluster")
    finally:
        server.kill()
        server.communicate()
