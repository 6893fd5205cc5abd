"""A poll that takes a while is left behind by neither a watchdog's sleep nor a quicker poller."""

import os
import threading
import time

from _emr import launch, state


def watch(step, seconds_for_poll, pause):
    gaps = []
    while True:
        before = time.monotonic()
        # This takes real time, and is no sleep.
        while time.monotonic() < before + seconds_for_poll:
            os.sched_yield()
        if state(step) == "COMPLETED":
            return gaps
        time.sleep(pause)
        has_woken.set()
        gaps.append(time.monotonic() - before)


def watch_and_exit():
    gaps = watch(short, 0.4, 100)
    is_right = len(gaps) == 4 and all(gap < 115 for gap in gaps)
    print(gaps, flush=True)
    os._exit(0 if is_right else 1)


def watch_quickly():
    has_woken.wait()
    watch(long, 0, 30)


short, long = launch(60), launch(36000)
has_woken = threading.Event()
for target in (watch_and_exit, watch_quickly):
    threading.Thread(target=target).start()
time.sleep(3600)
os._exit(2)
