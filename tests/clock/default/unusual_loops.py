"""A limit is tested in a loop that cuts its pause into slices, looks several times, or polls through a command."""

import subprocess
import time

from _emr import launch, state

step = launch(36000)


def in_slices():
    state(step)
    for _ in range(3):
        time.sleep(1)


def with_three_looks():
    for _ in range(3):
        state(step)
    time.sleep(60)


def through_a_command():
    subprocess.run(["aws", "emr", "list-steps", "--cluster-id", step["ClusterId"]], check=True, capture_output=True)
    time.sleep(400)


start = time.monotonic()
for poll_and_pause in (in_slices, with_three_looks, through_a_command):
    deadline = time.monotonic() + 600
    while time.monotonic() < deadline:
        poll_and_pause()
assert state(step) == "RUNNING" and time.monotonic() - start < 2200, time.monotonic() - start
