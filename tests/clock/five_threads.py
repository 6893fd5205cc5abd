"""Five workers that poll at once share their sleeps, even when their work between sleeps takes unequal time."""

import time
from concurrent.futures import ThreadPoolExecutor, as_completed

from _emr import launch, state


def watch(n):
    step, gaps = launch(120), []
    while state(step) != "COMPLETED":
        time.sleep(0.01 * n)
        before = time.monotonic()
        state(step)
        time.sleep(30)
        gaps.append(time.monotonic() - before)
    return gaps


start = time.monotonic()
with ThreadPoolExecutor(5) as pool:
    futures = [pool.submit(watch, n) for n in range(5)]
    gaps = [future.result() for future in as_completed(futures)]
assert all(30 <= gap < 35 for each in gaps for gap in each), gaps
assert all(len(each) in (14, 15) for each in gaps), [len(each) for each in gaps]
assert 420 <= time.monotonic() - start < 480, time.monotonic() - start
