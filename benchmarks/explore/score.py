"""score.py [ID...]: runs `emr-sim explore` on each client of index.yaml, and counts the bugs that it names.

The `python` on the path needs botocore, and `moto_server` must be there too. EMR_SIM names the program, if that is not
the release build. It fails if under 85% of the bugs are named, if a correct client gets a finding, or if a file does
not replay its finding.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

FOLDER = Path(__file__).resolve().parent
EMR_SIM = os.environ.get("EMR_SIM", str(FOLDER.parent.parent / "target/release/emr-sim"))
LEAST_SHARE = 0.85


@dataclass
class Client:
    """An entry of index.yaml."""

    id: str
    command: list[str]
    expect: list[str]
    bug: str = ""
    trigger: str = ""
    flags: list[str] = field(default_factory=list)
    world: dict[str, Any] = field(default_factory=dict)

    def is_named_by(self, findings: list[str]) -> bool:
        return any(finding in self.expect for finding in findings)


def emr_sim(*words: str | Path) -> subprocess.CompletedProcess[str]:
    run = subprocess.run([EMR_SIM, *words], cwd=FOLDER, capture_output=True, text=True, check=False)
    if run.returncode not in (0, 1):
        sys.exit(run.stderr)
    return run


def explore(client: Client, *flags: str) -> list[str]:
    """Returns the id of each finding."""
    with tempfile.TemporaryDirectory() as scratch:
        world, found = Path(scratch, "world.json"), Path(scratch, "found")
        world.write_text(json.dumps(client.world))
        run = emr_sim("explore", "--world", world, "--out", found, *client.flags, *flags, "--", *client.command)
        findings = [replayed_finding(file) for file in sorted(found.glob("*.yaml"))]
    if run.returncode and not findings:
        sys.exit(run.stdout)
    return findings


def replayed_finding(file: Path) -> str:
    finding: str = yaml.safe_load(file.read_text())["about"].split("`")[1]
    replay = emr_sim("run", file)
    if replay.returncode == 0 or f"{finding}: " not in replay.stdout:
        sys.exit(f"this does not replay its finding:\n{file.read_text()}\n{replay.stdout}")
    return finding


def main() -> None:
    clients = [Client(**entry) for entry in yaml.safe_load((FOLDER / "index.yaml").read_text())]
    clients = [client for client in clients if client.id in sys.argv[1:] or not sys.argv[1:]]
    missed, blamed = [], []
    print("\n| client | seconds | findings |\n|---|--:|---|")
    for client in clients:
        began = time.monotonic()
        findings = explore(client, "--fail-fast")
        if findings and client.expect and not client.is_named_by(findings):
            findings = explore(client)
        if client.expect and not client.is_named_by(findings):
            missed.append(client.id)
        if findings and not client.expect:
            blamed.append(client.id)
        print(f"| {client.id} | {time.monotonic() - began:.0f} | {', '.join(findings)} |", flush=True)

    bugs = sum(bool(client.expect) for client in clients)
    named = bugs - len(missed)
    print(f"\n{named} of {bugs} bugs are named. Missed: {missed}. Correct clients that are blamed: {blamed}.")
    sys.exit(bool(blamed) or named < LEAST_SHARE * bugs)


if __name__ == "__main__":
    main()
