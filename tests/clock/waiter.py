"""A stock waiter gives up after 30 minutes, as on AWS, and no timestamp is ahead of the program's own clock."""

import time
from datetime import datetime, timezone

from _emr import emr, launch, state
from botocore.exceptions import WaiterError

start = time.monotonic()
step = launch(7200)
try:
    emr.get_waiter("step_complete").wait(**step)
except WaiterError as error:
    assert "Max attempts exceeded" in str(error)
else:
    raise AssertionError("the waiter outlasted a two-hour step")
assert 59 * 30 <= time.monotonic() - start < 60 * 30

emr.get_waiter("step_complete").wait(**step, WaiterConfig={"Delay": 600})
assert state(step) == "COMPLETED"

for _ in range(50):
    created = emr.describe_step(**launch(1))["Step"]["Status"]["Timeline"]["CreationDateTime"]
    assert created <= datetime.now(timezone.utc)
    time.sleep(0.5)
