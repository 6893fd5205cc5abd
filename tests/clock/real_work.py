"""Short sleeps and blocking timeouts that wait for real work do not run out, after an EMR call or in a jump."""

import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from _emr import emr

emr.list_clusters()
done = threading.Event()
threading.Timer(1.5, done.set).start()
for _ in range(30):
    if done.is_set():
        break
    time.sleep(1)
else:
    raise AssertionError("30 tries ran out before 1.5 real seconds of work ended")


def poll():
    for _ in range(20):
        emr.list_clusters()
        time.sleep(60)


start = time.time()
poller = threading.Thread(target=poll, daemon=True)
poller.start()
child = subprocess.Popen(["cat"], stdin=subprocess.PIPE)
threading.Timer(1, child.stdin.close).start()
child.wait(timeout=20)
with ThreadPoolExecutor(1) as pool:
    list(pool.map(threading.Event().wait, [0.2, 0.2], timeout=20))
poller.join()
assert 1200 <= time.time() - start < 1220, time.time() - start
