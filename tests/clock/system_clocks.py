"""The clocks behind `clock_gettime` move with the others, apart from those that count processor time."""

import time

from _emr import emr

moving = [time.CLOCK_REALTIME, time.CLOCK_MONOTONIC, time.CLOCK_MONOTONIC_RAW]
before = [time.clock_gettime(clock) for clock in moving]
emr.list_clusters()
time.sleep(3600)
for clock, then in zip(moving, before, strict=True):
    assert 3600 <= time.clock_gettime(clock) - then < 3660
    assert abs(time.clock_gettime_ns(clock) / 1e9 - time.clock_gettime(clock)) < 30
assert time.clock_gettime(time.CLOCK_PROCESS_CPUTIME_ID) < 600
