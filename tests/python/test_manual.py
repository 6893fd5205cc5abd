"""Runs the manual: each page is one shell script, in a folder that has a copy of the examples and scenarios.

The words after a block's opening fence say what is done with it:

- `sh` is run, and must succeed. `sh fails` is run, and must exit with 1.
- `text output` is what the page's commands print. Its lines must come in this order, and `...` stands for others.
  At the start of a line, it stands for whatever was printed there.
- `file=NAME` is saved under that name.
- `from=PATH` must be a part of that file of the repository, which has its own test.
- `sh untested` is for installing, for Docker, and for `.ci/run`'s own steps.
"""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^```(\w+) ?([^\n]*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
REAL_TIME = re.compile(r" in +[\d.]+m?s\b")
PRELUDE = """
set -euo pipefail
trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT
docker() { docker-"$@"; }
"""
WAIT_FOR_SERVER = "timeout 20 sh -c 'until emr-sim health >/dev/null 2>&1; do :; done'\n"
#: With one of these, `aws emr` cannot reach AWS from a reader's shell, even if their server has not started.
SAFE_COMMAND = ("--endpoint-url", "emr-sim exec", 'eval "$(emr-sim env)" &&')
SAFE_SCRIPT = 'set -e\nemr-sim serve --quiet &\neval "$(emr-sim env)"\n'
#: These pages run in one of the virtual environments that `tests/pipelines/setup.sh` makes.
ENVIRONMENTS = {"airflow.md": "airflow", "dagster.md": "pipelines"}


def script_of(page):
    script = ""
    for language, note, text in BLOCK.findall(page.read_text()):
        for line in text.splitlines():
            is_safe = any(sign in line for sign in SAFE_COMMAND) or text.startswith(SAFE_SCRIPT)
            assert "aws emr " not in line or is_safe, f"this could reach AWS: {line}"
        if note.startswith("file="):
            file = Path(note.removeprefix("file="))
            script += f"mkdir -p {file.parent}; cat > {file} <<'END'\n{text}END\n"
        elif note.startswith("from="):
            assert text in (ROOT / note.removeprefix("from=")).read_text()
        elif (language, note) == ("sh", ""):
            script += re.sub(r"emr-sim serve.* &\n", lambda serve: serve[0] + WAIT_FOR_SERVER, text)
        elif (language, note) == ("sh", "fails"):
            script += f"status=0; {{\n{text}}} || status=$?; test $status = 1\n"
        else:
            assert language == "mermaid" or note in ("untested", "output"), f"nothing runs this:\n{text}"
    return script


def environment_for(page, home):
    tools = Path(os.environ["TERRAFORM_TOOLS"])
    path = f"{tools}/terraform-1.15.5/bin:{os.environ['PATH']}"
    if page.name in ENVIRONMENTS:
        path = f"{os.environ['PIPELINE_TOOLS']}/{ENVIRONMENTS[page.name]}/bin:{path}"
    return {
        "PATH": path,
        "NODE_PATH": os.environ["NODE_PATH"],
        "HOME": str(home),
        "TF_CLI_ARGS_init": f"-plugin-dir={tools}/terraform-provider-aws-6.46.0/plugins",  # So it downloads nothing.
        "CHECKPOINT_DISABLE": "1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "COLUMNS": "100",
        "PYTHONUNBUFFERED": "1",
    }


def comparable_lines(text):
    return [REAL_TIME.sub("", line).rstrip() for line in text.splitlines() if line.strip() not in ("", "...")]


def is_shown_as(printed, shown):
    return printed.endswith(shown.removeprefix("...")) if shown.startswith("... ") else printed == shown


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_its_commands_work_and_print_what_it_shows(page, tmp_path):
    folder = tmp_path / "work"
    for name in ("examples", "scenarios"):
        shutil.copytree(ROOT / name, folder / name)
    shutil.copy(ROOT / "docker-compose.yml", folder)
    command = [ROOT / "tests/offline", "bash", "-c", PRELUDE + script_of(page)]

    with open(tmp_path / "printed.txt", "w+") as output:
        environment = environment_for(page, tmp_path)
        ran = subprocess.run(command, cwd=folder, env=environment, stdout=output, stderr=output, check=False)
        output.seek(0)
        printed = output.read()

    assert ran.returncode == 0, printed
    unmatched = iter(comparable_lines(printed))
    for _, note, text in BLOCK.findall(page.read_text()):
        for line in comparable_lines(text) if note == "output" else []:
            assert any(is_shown_as(one, line) for one in unmatched), f"this line was not printed:\n{line}\n\n{printed}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_its_links_lead_somewhere(page):
    for file, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles], file


MOTO_IN_PLACE_OF_THE_FIXTURE = """
import unittest.mock, moto, pytest

@pytest.fixture
def emr_sim(monkeypatch):
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
    monkeypatch.setenv("MOTO_IAM_LOAD_MANAGED_POLICIES", "true")
    with moto.mock_aws():
        yield unittest.mock.Mock()
"""


def test_moto_lets_the_bug_of_the_readme_through(tmp_path):
    blocks = BLOCK.findall((ROOT / "README.md").read_text())
    (tmp_path / "test_etl.py").write_text(next(text for _, note, text in blocks if note == "file=test_etl.py"))
    (tmp_path / "conftest.py").write_text(MOTO_IN_PLACE_OF_THE_FIXTURE)
    subprocess.run([ROOT / "tests/offline", "pytest", "-q"], cwd=tmp_path, check=True)
