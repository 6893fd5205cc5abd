"""A wait that no hook sees still gets to its end, and takes the program's own clock along."""

import threading
import time
from datetime import datetime, timezone
from unittest import mock

from _emr import emr, launch, state


def with_mocked_sleep(step):
    with mock.patch("time.sleep"):
        while state(step) != "COMPLETED":
            time.sleep(30)


def with_an_event(step):
    while state(step) != "COMPLETED":
        threading.Event().wait(0.1)


def with_a_hasty_waiter(step):
    emr.get_waiter("step_complete").wait(**step, WaiterConfig={"Delay": 0, "MaxAttempts": 3})


for wait in (with_mocked_sleep, with_an_event, with_a_hasty_waiter):
    start = time.monotonic()
    step = launch(7200)
    wait(step)
    assert 7500 <= time.monotonic() - start < 7600, wait
    assert emr.describe_step(**step)["Step"]["Status"]["Timeline"]["EndDateTime"] <= datetime.now(timezone.utc)
