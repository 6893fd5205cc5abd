"""Prints what the `shared` clock saves and costs, as a Markdown table. The `python` on the path needs boto3."""

import statistics
import subprocess
import sys
import tempfile
import time

from measure import EMR_SIM, ROOT, median, seconds

STARTS = 20


def launcher(clock: str) -> float:
    return seconds("exec", "--clock", clock, "--", sys.executable, "examples/launcher.py")


def explore() -> float:
    with tempfile.TemporaryDirectory() as out:
        command = [EMR_SIM, "explore", "examples/launcher.yaml", "--seeds=100", "-j2", f"--out={out}"]
        began = time.perf_counter()
        result = subprocess.run(command, capture_output=True, text=True, cwd=ROOT, check=False)
    # The launcher has bugs, so the status is 1.
    if "100 seeds in" not in result.stdout:
        raise RuntimeError(result.stderr)
    return time.perf_counter() - began


def added_start(*program: str) -> float:
    """Returns the milliseconds that the clock adds to a whole run of `exec`, for a program that does nothing."""
    differences = [
        seconds("exec", "--clock=shared", "--", *program) - seconds("exec", "--clock=auto", "--", *program)
        for _ in range(STARTS)
    ]
    return statistics.median(differences) * 1000


def main() -> None:
    auto = launcher("auto")
    shared = median(lambda: launcher("shared"))
    print("\n| measure | result |\n|---|--:|")
    print(f"| the launcher under the `auto` clock | {auto:.0f} s |")
    print(f"| the launcher under the `shared` clock | {shared:.2f} s |")
    print(f"| `explore`, 100 seeds of the launcher, on two cores | {explore():.0f} s |")
    print(f"| added to Python's start | {added_start(sys.executable, '-c', 'import datetime'):.0f} ms |")
    print(f"| added to Node's start | {added_start('node', '-e', ''):.0f} ms |")


if __name__ == "__main__":
    main()
