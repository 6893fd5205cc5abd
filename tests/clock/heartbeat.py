"""Background threads never move time, and they keep their own pace when a poller moves it."""

import threading
import time

from _emr import launch, state

beats, alarms = [time.monotonic()], []


def heartbeat():
    while True:
        time.sleep(5)
        beats.append(time.monotonic())


def watchdog():
    while True:
        time.sleep(7)
        if time.monotonic() - beats[-1] > 15:
            alarms.append(time.monotonic() - beats[-1])


for target in (heartbeat, watchdog):
    threading.Thread(target=target, daemon=True).start()
start = time.monotonic()
threading.Event().wait(1.5)  # stands for real work
assert time.monotonic() - start < 4, "a background thread moved time"

step = launch(300)
while state(step) != "COMPLETED":
    time.sleep(60)
assert not alarms, alarms
assert len(beats) > 100, len(beats)
