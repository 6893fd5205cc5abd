"""Prints how long a state machine with a step of three hours takes, as a Markdown table.

The `python` on the path needs the wheel's extra `moto`.
"""

import os
from functools import partial

from measure import ROOT, median, seconds

PROGRAM = """
from machines import *
arn = start(in_order(Up=up(), Work=work(step("load", "sleep", "10800")), Down=down()))
states = boto3.client("stepfunctions")
while (execution := states.describe_execution(executionArn=arn))["status"] == "RUNNING":
    time.sleep({pause})
output_of(execution)
"""


def main() -> None:
    os.environ["PYTHONPATH"] = str(ROOT / "tests/python")
    print("\n| the client polls each | seconds |\n|---|--:|")
    for pause in (60, 5, 1):
        words = ["exec", "--strict", "--companion=moto", "--", "python", "-c", PROGRAM.format(pause=pause)]
        print(f"| {pause} s | {median(partial(seconds, *words)):.1f} |")


if __name__ == "__main__":
    main()
