"""An asyncio timeout fires for the sleeps inside it, and not for another task's sleeps."""

import asyncio
import threading
import time

from _emr import emr


async def poll(times):
    for _ in range(times):
        emr.list_clusters()
        await asyncio.sleep(30)


async def slow_server(reader, writer):
    await asyncio.to_thread(threading.Event().wait, 1.5)
    writer.close()


async def main():
    async with await asyncio.start_server(slow_server, "127.0.0.1", 0) as server:
        reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
        start = time.time()
        await asyncio.gather(asyncio.wait_for(reader.read(), 10), *(poll(10) for _ in range(5)))
        assert 300 <= time.time() - start < 315, time.time() - start
        writer.close()

    start = time.time()
    try:
        await asyncio.wait_for(poll(1000), 1000)
    except asyncio.TimeoutError:
        assert 999 <= time.time() - start < 1010, time.time() - start
    else:
        raise AssertionError("the timeout did not fire")


asyncio.run(main())
