"""Runs the manual: each page is one shell script, in a folder that has a copy of the examples and scenarios.

A block marked `sh` is run. One marked `file=NAME` is saved under that name, and `from=PATH` must be a part of that
file of the repository, which has its own test. `sh untested` is for installing and for `.ci/run`'s own steps.
"""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w+) ?([^\n]*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PRELUDE = """
set -euo pipefail
trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT
"""


def script_of(page):
    script = ""
    for language, note, text in BLOCK.findall(page.read_text()):
        for line in text.splitlines():
            assert "aws emr " not in line or "--endpoint-url" in line, f"this could reach AWS: {line}"
        if note.startswith("file="):
            script += f"cat > {note.removeprefix('file=')} <<'END'\n{text}END\n"
        elif note.startswith("from="):
            assert text in (ROOT / note.removeprefix("from=")).read_text()
        elif language == "sh" and not note:
            script += re.sub(
                r"(emr-sim serve.* &)\n", r"\1\ntimeout 20 sh -c 'until emr-sim health; do :; done'\n", text
            )
        else:
            assert language in ("text", "mermaid") or note == "untested", f"nothing runs this:\n{text}"
    return script


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_its_commands_and_examples_work(page, tmp_path):
    for folder in ("examples", "scenarios"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    tools = Path(os.environ["TERRAFORM_TOOLS"])
    environment = {
        "PATH": f"{tools}/terraform-0.12.31/bin:{os.environ['PATH']}",
        "TF_CLI_ARGS_init": f"-plugin-dir={tools}/terraform-provider-aws-2.62.0/bin",  # So it downloads nothing.
        "HOME": str(tmp_path),
        "AWS_EC2_METADATA_DISABLED": "true",
        "CHECKPOINT_DISABLE": "1",
    }
    subprocess.run(["bash", "-xc", PRELUDE + script_of(page)], cwd=tmp_path, env=environment, check=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_its_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []
