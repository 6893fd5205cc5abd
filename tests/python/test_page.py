"""The live page and the report, in headless Chromium."""

import itertools
import json
import sys
from pathlib import Path

import pytest
from botocore.exceptions import ClientError
from emr_sim import EmrSim
from pages import (
    CHROMIUM,
    MARKUP,
    NARROW,
    WIDE,
    be_refused,
    button,
    client,
    emr_sim_in,
    fact,
    is_on_top,
    launch,
    row,
    step,
)
from playwright.sync_api import expect

FAILING_LOAD = {
    "steps": [
        {
            "name": "load",
            "exit_code": 3,
            "stderr": "Table orders not found\npassword=hunter2",
            "failure_details": {"reason": "No such table."},
        }
    ]
}

pytestmark = pytest.mark.emr_sim(clock="manual", start_time="2026-01-01T00:00:00Z")


def test_the_address_of_the_server_says_how_to_point_a_client_at_it(open_page, emr_sim):
    page = open_page(emr_sim.url)
    expect(page.locator("main")).to_contain_text("No calls yet")
    expect(page.locator("main")).to_contain_text(f"AWS_ENDPOINT_URL={emr_sim.url}")


def test_a_cluster_appears_by_itself_and_what_was_open_stays_open(open_page, emr_sim, emr):
    page = open_page(emr_sim.url)
    first = launch(emr, "first")
    button(row(page, first), "RunJobFlow").click()

    for number in range(6):
        launch(emr, f"later-{number}")
    emr_sim.advance("10m")

    expect(page.locator(".row")).to_have_count(7)
    expect(row(page, first).locator(".pill")).to_have_text("WAITING")
    expect(button(row(page, first), "RunJobFlow")).to_be_focused()
    expect(page.locator("#panel")).to_contain_text('"Name": "first"')


def test_a_live_cluster_has_its_id_its_state_its_roles_and_a_bar_to_the_present(open_page, emr_sim, emr):
    cluster = launch(emr, "etl")
    emr_sim.advance("1h")
    page = open_page(emr_sim.url)

    heading = page.inner_text(".row > summary")
    assert all(part in heading for part in ("etl", cluster, "WAITING", emr_sim.account, "us-east-1"))
    assert page.locator(".label").all_inner_texts()[2:] == ["cluster", "MASTER group", "CORE group"]
    expect(page.locator(".now")).to_have_text("now 1h")
    bar, now = button(page, "cluster is WAITING").bounding_box(), page.locator(".now").bounding_box()
    assert bar["x"] + bar["width"] == pytest.approx(now["x"] + now["width"], abs=2)


@pytest.mark.parametrize("state", ["step load is FAILED", "cluster is TERMINATED_WITH_ERRORS"])
def test_a_failure_gives_its_reason_exit_code_log_and_output(open_page, emr_sim, emr, state):
    emr_sim.set_world(FAILING_LOAD)
    launch(emr, "etl", LogUri="s3://logs", Steps=[step("load", "TERMINATE_CLUSTER")])
    emr_sim.advance("1h")
    page = open_page(emr_sim.url)

    button(page, state).click()

    panel = page.inner_text("#panel")
    assert all(part in panel for part in ("No such table.", "/steps/s-", "Table orders not found", "EventBridge"))
    expect(fact(page, "Exit code")).to_have_text("3")
    assert ("STEP_FAILURE" in panel) == state.startswith("cluster")
    assert "hunter2" not in page.content()


def test_a_failure_of_permissions_gives_awss_words_and_then_why(open_page, emr_sim, emr):
    emr_sim.set_world({"roles": {"service": {"trusts": ["ec2.amazonaws.com"]}}})
    launch(emr, "etl", ServiceRole="service")
    emr_sim.advance("1h")
    page = open_page(emr_sim.url)

    button(page, "cluster is TERMINATED_WITH_ERRORS").click()

    expect(page.locator("#panel .result")).to_contain_text("service is invalid")
    expect(page.locator("#panel .result + .note")).to_contain_text("elasticmapreduce.amazonaws.com")


def test_a_refusal_shows_its_request_its_response_and_its_rule_as_text(open_page, emr_sim, emr):
    be_refused(emr, launch(emr, MARKUP))
    page = open_page(emr_sim.url)

    page.locator(".timeline .refusal").click()

    panel = page.inner_text("#panel")
    assert all(part in panel for part in ("AddTags", MARKUP, "__type", emr_sim.calls("AddTags")[0]["rule"]))
    assert MARKUP in page.text_content("main")
    assert page.locator("img").count() == 0


def test_a_search_finds_one_cluster_among_fifty_in_two_accounts(open_page, emr_sim, emr):
    other = client(aws_access_key_id="210987654321", aws_secret_access_key="fake", region_name="eu-west-1")
    clusters = [launch(other if number % 2 else emr, f"job-{number:02}") for number in range(50)]
    page = open_page(emr_sim.url)
    expect(page.locator(".row")).to_have_count(50)

    for query in ("JOB-17", f" {clusters[17]} "):
        page.fill("#search", query)
        expect(page.locator(".row")).to_have_count(1)
        expect(page.locator(".row > summary")).to_contain_text(f"{clusters[17]} · 210987654321 · eu-west-1")
        expect(page.locator(".lines")).to_contain_text("cluster is STARTING")
    page.fill("#search", "nothing like it")
    expect(page.locator("main")).to_contain_text("Nothing matches", use_inner_text=True)


@pytest.mark.emr_sim(clock="auto", start_time="2026-01-01T00:00:00Z")
def test_a_call_that_was_stopped_early_is_on_its_clusters_row_at_its_clusters_time(open_page, emr_sim, emr):
    cluster = launch(emr, "etl")
    emr.get_waiter("cluster_running").wait(ClusterId=cluster)
    emr_sim.fault("throttle", operation="DescribeCluster", times=1)
    with pytest.raises(ClientError):
        emr.describe_cluster(ClusterId=cluster)
    with pytest.raises(ClientError):
        emr.list_steps(ClusterId=cluster, StepStates=["NO_SUCH_STATE"])
    page = open_page(emr_sim.url)

    expect(page.locator(".row")).to_have_count(1)
    ready = button(page, "cluster is WAITING").get_attribute("title").split(", at ")[1]
    assert ready != "0s"
    for kind in ("fault", "refusal"):
        mark = page.locator(f".timeline button:has(.{kind})")
        assert mark.get_attribute("title").endswith(f", at {ready}")
        mark.click()
        expect(fact(page, "Time")).to_have_text(f"{ready} after the start")


def test_a_call_about_three_clusters_has_a_mark_on_each(open_page, emr_sim, emr):
    clusters = [launch(emr, name) for name in "abcd"]
    emr_sim.advance("10m")
    emr.terminate_job_flows(JobFlowIds=clusters[:3])
    page = open_page(emr_sim.url)
    assert [button(row(page, cluster), "TerminateJobFlows, at 10m").count() for cluster in clusters] == [1, 1, 1, 0]


def test_the_live_page_blames_a_client_only_for_what_it_has_already_done(open_page, emr_sim, emr):
    emr_sim.set_world(FAILING_LOAD)
    cluster = launch(emr, "etl", Steps=[step("load")])
    emr_sim.advance("1h")
    for _ in range(5):
        be_refused(emr, cluster)
    checks = {finding.check for finding in emr_sim.findings()}
    assert checks == {"left-running", "unseen-failure", "repeated-refusal"}

    page = open_page(emr_sim.url)

    assert page.locator(".finding > summary b").all_inner_texts() == ["repeated-refusal"]
    assert "exited" not in page.content()


def test_clusters_keep_their_rows_when_the_journal_is_full(open_page, small_journal, emr_sim, emr):
    cluster = launch(emr, "etl", Steps=[step("first")])
    emr_sim.advance("1h")
    for _ in range(10):
        with pytest.raises(ClientError):
            emr.describe_security_configuration(Name="x" * 2**17)
    emr.add_job_flow_steps(JobFlowId=cluster, Steps=[step("second")])
    assert all(entry.get("resource") != "cluster" or entry.get("from") for entry in emr_sim.journal()["entries"])
    page = open_page(emr_sim.url)

    expect(page.locator("main")).to_contain_text("did not fit")
    expect(row(page, cluster).locator(".name")).to_have_text("etl")
    labels = row(page, cluster).locator(".label").all_inner_texts()[2:]
    assert labels == ["cluster", "MASTER group", "CORE group", "step first", "step second"]
    expect(button(page, "step first is COMPLETED")).to_have_count(1)


@pytest.mark.parametrize("viewport", [WIDE, NARROW])
def test_everything_can_be_read_and_clicked_beside_eight_idle_hours(open_page, emr_sim, emr, viewport):
    cluster = launch(emr, "etl", Steps=[step("load")])
    for _ in range(6):
        emr.describe_cluster(ClusterId=cluster)
        be_refused(emr, cluster)
        emr_sim.advance("90s")
    emr_sim.advance("8h")
    page = open_page(emr_sim.url, viewport)

    items = page.locator(".timeline [data-item]").all()
    assert len(items) > 20
    for first, second in itertools.combinations([item.bounding_box() for item in items], 2):
        left, right = sorted([first, second], key=lambda box: box["x"])
        assert first["y"] != second["y"] or left["x"] + left["width"] <= right["x"] + 0.1
    for item in items:
        assert item.evaluate("item => item.offsetWidth >= 20 && item.scrollWidth <= item.offsetWidth")
        item.click()
        assert item.get_attribute("title").startswith(page.locator("#panel h2").first.inner_text())
    assert page.evaluate("document.querySelector('main').scrollWidth <= innerWidth")


def test_the_keyboard_reaches_a_problem_and_its_details_at_once_in_a_narrow_window(open_page, emr_sim, emr):
    clusters = [launch(emr, f"job-{number}") for number in range(30)]
    be_refused(emr, clusters[0])
    be_refused(emr, clusters[10])
    emr_sim.advance("1h")
    page = open_page(emr_sim.url, NARROW)

    for keys, cluster in [(["Tab", "Enter"], clusters[10]), (["n"], clusters[0]), (["p"], clusters[10])]:
        for key in keys:
            page.keyboard.press(key)
        mark = button(row(page, cluster), "AddTags")
        expect(mark).to_be_focused()
        expect(fact(page, "Cluster")).to_contain_text(cluster)
        assert is_on_top(mark) and is_on_top(page.locator("#panel h2"))

    page.keyboard.press("d")
    expect(page.locator("#panel")).to_be_focused()
    page.keyboard.press("Escape")
    page.keyboard.press("ArrowRight")
    assert page.locator(":focus").get_attribute("title") != mark.get_attribute("title")
    assert is_on_top(page.locator(":focus .word"))


def test_a_long_story_is_shown_a_part_at_a_time_and_a_problem_in_any_part_is_reached(open_page, emr_sim, emr):
    cluster = launch(emr, "etl")
    be_refused(emr, cluster)
    emr.add_job_flow_steps(JobFlowId=cluster, Steps=[step(f"part-{number}") for number in range(200)])
    emr_sim.advance("2d")
    page = open_page(emr_sim.url)
    expect(button(page, "step part-199 is COMPLETED")).to_have_count(1)
    expect(button(page, "AddTags")).to_have_count(0)

    page.keyboard.press("n")

    expect(button(page, "AddTags")).to_be_focused()


def test_polls_with_one_answer_are_one_mark(open_page, emr_sim, emr):
    cluster = launch(emr, "etl")
    for _ in range(40):
        emr.describe_cluster(ClusterId=cluster)
        emr.list_steps(ClusterId=cluster)
    page = open_page(emr_sim.url)
    titles = [mark.get_attribute("title") for mark in page.locator(".marks button").all()]
    assert titles == ["RunJobFlow, at 0s", "DescribeCluster ×40, at 0s", "ListSteps ×40, at 0s"]


def test_light_and_dark_have_their_own_colours(open_page, emr_sim):
    pages = [open_page(emr_sim.url, color_scheme=scheme) for scheme in ("light", "dark")]
    assert len({page.evaluate("getComputedStyle(document.body).backgroundColor") for page in pages}) == 2


@pytest.mark.parametrize("clock", ["auto", "instant", "manual"])
def test_watching_changes_neither_the_journal_nor_the_findings(open_page, clock):
    def run(is_watched):
        with EmrSim(clock=clock, start_time="2026-01-01T00:00:00Z") as sim:
            # Ids depend on the account, so both runs use the same one.
            sim.account = "210987654321"
            emr = client(aws_access_key_id=sim.account, aws_secret_access_key="fake")
            sim.set_world(FAILING_LOAD)
            cluster = launch(emr, "etl", Steps=[step("load")])
            page = open_page(sim.url) if is_watched else None
            for _ in range(4):
                emr.describe_cluster(ClusterId=cluster)
                if page:
                    page.reload()
            sim.advance("1h")
            if page:
                expect(page.locator("#status")).to_contain_text("1h")
            emr.list_clusters()
            return sim.journal(), sim.findings(), sim.now()

    assert run(is_watched=True) == run(is_watched=False)


def test_a_report_opens_on_its_failure_and_can_be_searched(open_page, tmp_path):
    steps = [[{"launch": {"Name": f"cluster-{number}"}}, {"wait": "WAITING"}] for number in range(100)]
    steps[77][1]["expect"] = {"Cluster.Name": "another"}
    documents = [json.dumps({"name": f"case {number}", "steps": each}) for number, each in enumerate(steps)]
    (tmp_path / "many.yaml").write_text("\n---\n".join(documents))
    assert emr_sim_in(tmp_path, "run", "many.yaml", "--html", "report.html").returncode == 1
    page = open_page((tmp_path / "report.html").as_uri())

    first = page.locator(".run").first
    expect(first.locator("> summary")).to_contain_text("failed case 77")
    assert is_on_top(first.locator("> pre")) and is_on_top(first.locator(".row .name"))

    page.fill("#search", "cluster-42")
    expect(page.locator(".run:visible > summary")).to_contain_text("case 42")
    expect(page.locator(".run:visible .lines")).to_contain_text("cluster is WAITING")


def test_a_cell_of_an_explorations_grid_leads_to_its_trial(open_page, tmp_path):
    spec = {"name": "etl", "release_label": "emr-7.2.0", "service_role": "a", "instance_profile": "b"}
    spec["master"] = {"instance_type": "m5.xlarge"}
    (tmp_path / "a.yaml").write_text(json.dumps({"name": "a", "steps": [{"apply": spec}]}))
    explored = emr_sim_in(tmp_path, "explore", "a.yaml", "--seeds=0", "--html=report.html")
    assert explored.returncode == 0, explored.stdout + explored.stderr
    page = open_page((tmp_path / "report.html").as_uri())
    trouble = "the 1st RunJobFlow takes effect but its answer is lost"

    expect(page.locator(".grid th[scope=row]", has_text="RunJobFlow")).to_have_count(1)
    page.get_by_role("link", name=f"a: {trouble}: passed").click()

    trial = page.locator(".run[open]")
    expect(trial.locator("> summary")).to_contain_text(trouble)
    expect(button(trial, "RunJobFlow")).to_be_in_viewport()


PROGRAM = """
import boto3, sys
from jobkit import cluster_request
# Two pipes have no order between them, so the calls come between the two lines.
print("\\x1b[32mlaunched <b>all</b>\\x1b[0m", flush=True)
for number in range(44):
    boto3.client("emr").run_job_flow(**cluster_request(f"job-{number}"))
boto3.client("s3").list_buckets()
print("API_KEY=hunter2", file=sys.stderr)
"""


def test_the_report_of_a_program_has_its_output_its_forwarded_calls_and_folded_findings(
    open_page, tmp_path, monkeypatch
):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent.parent / "clients"))
    words = ["exec", "--companion=moto", "--html=report.html", "--", sys.executable, "-c", PROGRAM]
    ran = emr_sim_in(tmp_path, *words)
    assert ran.returncode == 0 and "launched <b>all</b>" in ran.stdout and "API_KEY=hunter2" in ran.stderr
    page = open_page((tmp_path / "report.html").as_uri())

    expect(page.locator(".output pre")).to_have_text("launched <b>all</b> API_KEY=********")
    expect(page.locator(".finding > summary")).to_contain_text("and 43 more")
    assert is_on_top(page.locator(".row .name").first)
    page.get_by_text("Calls and events about no cluster").click()
    expect(page.locator(".timeline .forwarded")).to_have_count(1)

    page.locator(".finding > summary").click()
    page.locator(".finding .link").first.click()
    expect(page.locator("#panel")).to_contain_text("left-running")


def test_a_page_under_a_public_name_reads_nothing_whatever_headers_it_sets(browser, emr_sim):
    """Whoever owns a name can point it at this machine once their page has loaded."""
    rebinding = browser.browser_type.launch(
        executable_path=CHROMIUM,
        args=["--no-proxy-server", "--host-resolver-rules=MAP page.invalid 127.0.0.1"],
    )
    script = """() => fetch("/", {referrerPolicy: "no-referrer", headers: {
        "Authorization": "AWS4-HMAC-SHA256 Credential=a/20260101/us-east-1/elasticmapreduce/aws4_request",
        "X-Amz-Target": "ElasticMapReduce.ListClusters",
        "Accept-Language": "",
    }}).then((answer) => answer.status)"""
    # Some browsers let a page set its own User-Agent.
    page = rebinding.new_page(user_agent="Boto3/1.45.8")
    page.goto(emr_sim.url.replace("127.0.0.1", "page.invalid") + "/nowhere")
    assert page.evaluate(script) == 403
    page.goto(emr_sim.url + "/nowhere")
    assert page.evaluate(script) != 403
    rebinding.close()
