"""Hundreds of tasks and threads sleep at once with few files to spare, and their looks at one step are no polling."""

import asyncio
import resource
import threading
import time

from _emr import launch, state

resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
step = launch(36000)


async def look_and_sleep():
    state(step)
    await asyncio.sleep(30)


async def main():
    await asyncio.gather(*(look_and_sleep() for _ in range(90)), *(asyncio.sleep(20) for _ in range(300)))


start = time.monotonic()
threads = [threading.Thread(target=time.sleep, args=[20]) for _ in range(300)]
for thread in threads:
    thread.start()
asyncio.run(main())
for thread in threads:
    thread.join()
assert 30 <= time.monotonic() - start < 200, time.monotonic() - start
assert state(step) == "PENDING"
