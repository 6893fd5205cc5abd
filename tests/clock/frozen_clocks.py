"""freezegun and time-machine load and work, but a sleep under either is refused. Afterwards the clocks agree."""

import time
from datetime import datetime

import freezegun
import time_machine

for name, freeze in [("freezegun", freezegun.freeze_time), ("time-machine", time_machine.travel)]:
    start = time.time()
    with freeze("2020-06-15"):
        try:
            time.sleep(60)
        except RuntimeError as error:
            assert name in str(error) and "start_time" in str(error)
        else:
            raise AssertionError(f"it slept under {name}")
    time.sleep(7200)
    assert 7200 <= time.time() - start < 7260
    assert abs(datetime.now().timestamp() - time.time()) < 5
