"""A parent sees the sleeps of its children, however they were started, and a thread that outlives `main` is hurried."""

import multiprocessing
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor


def seconds_taken(work):
    start = time.time()
    work()
    return time.time() - start


def in_pool(method):
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        pool.submit(time.sleep, 600).result(timeout=60)


if __name__ == "__main__":
    python = [sys.executable, "-c", "import time; time.sleep(600)"]
    assert 600 <= seconds_taken(lambda: subprocess.run(python, check=True, timeout=60)) < 660
    assert 600 <= seconds_taken(lambda: subprocess.run(["sleep", "10m"], check=True, timeout=60)) < 660
    assert 600 <= seconds_taken(lambda: in_pool("fork")) < 660
    assert 600 <= seconds_taken(lambda: in_pool("spawn")) < 660
    threading.Thread(target=time.sleep, args=[3600]).start()
