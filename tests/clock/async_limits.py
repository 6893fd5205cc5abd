"""Each usual way of limiting an asyncio polling loop expires on time, and a cancelled sleep moves nothing."""

import asyncio
import sys
import time

from _emr import emr


async def poll():
    while True:
        await asyncio.get_running_loop().run_in_executor(None, emr.list_clusters)
        await asyncio.sleep(45)


async def wait_for_older_tasks():
    await asyncio.wait_for(asyncio.gather(poll(), poll()), 600)


async def wait_with_timeout():
    task = asyncio.create_task(poll())
    _, pending = await asyncio.wait({task}, timeout=600)
    assert pending
    task.cancel()


async def deadline_on_the_loops_clock():
    loop = asyncio.get_running_loop()
    deadline = loop.time() + 600
    while loop.time() < deadline:
        await asyncio.to_thread(emr.list_clusters)
        await asyncio.sleep(30)


async def timeout_around_a_task_group():
    async with asyncio.timeout(600), asyncio.TaskGroup() as group:
        group.create_task(poll())
        group.create_task(poll())


async def main():
    ways = [wait_for_older_tasks, wait_with_timeout, deadline_on_the_loops_clock]
    if sys.version_info >= (3, 11):
        ways.append(timeout_around_a_task_group)
    for way in ways:
        start = time.monotonic()
        try:
            await way()
        except asyncio.TimeoutError:
            pass
        await asyncio.sleep(0.3)
        assert 600 <= time.monotonic() - start < 625, (way.__name__, time.monotonic() - start)


asyncio.run(main())
