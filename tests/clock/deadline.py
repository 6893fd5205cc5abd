"""A one-hour limit ends the wait for a three-hour step, and every clock agrees with the simulator's."""

import time
from datetime import datetime, timezone

from _emr import emr, launch, state

clocks = [time.time, time.monotonic, time.perf_counter, lambda: datetime.now().timestamp()]
before = [clock() for clock in clocks]
step = launch(3 * 3600)
deadline = time.monotonic() + 3600
while state(step) in ("PENDING", "RUNNING") and time.monotonic() < deadline:
    time.sleep(30)
assert state(step) == "RUNNING"
passed = [clock() - then for clock, then in zip(clocks, before, strict=True)]
assert all(3600 <= seconds < 3645 for seconds in passed), passed

emr.terminate_job_flows(JobFlowIds=[step["ClusterId"]])
created = emr.describe_step(**launch(1))["Step"]["Status"]["Timeline"]["CreationDateTime"]
assert abs((datetime.now(timezone.utc) - created).total_seconds()) < 3, created
