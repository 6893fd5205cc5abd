"""A sleep that waits for something other than AWS stays real, before, during and after a wait for EMR."""

import os
import time

from _emr import launch, state


def assert_real(*lengths):
    before = os.times().elapsed
    for seconds in lengths:
        time.sleep(seconds)
    assert os.times().elapsed - before >= sum(lengths) - 0.05, lengths


assert_real(1.5)
step = launch(60)
assert_real(0.5, 1.5)
while state(step) != "COMPLETED":
    time.sleep(30)
time.sleep(30)
assert_real(1.5)
