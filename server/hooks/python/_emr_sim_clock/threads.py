"""`time.sleep`, and the rules for which threads may make time jump."""

from __future__ import annotations

import functools
import math
import threading

from . import frozen, shared_clock
from .patches import Patches
from .shared_clock import SharedClock, Sleeper, real


def own_sleeper(joined: SharedClock) -> Sleeper:
    return joined.sleeper(threading.current_thread())


def is_foreground(joined: SharedClock) -> bool:
    """Returns whether this thread does the program's work, as against a heartbeat, a watchdog or a log reader."""
    thread = threading.current_thread()
    return thread is threading.main_thread() or _is_pool_worker(thread) or _is_being_joined(joined)


def _is_pool_worker(thread: threading.Thread) -> bool:
    target_module = getattr(getattr(thread, "_target", None), "__module__", None)
    return target_module in ("concurrent.futures.thread", "multiprocessing.pool")


def _is_being_joined(joined: SharedClock) -> bool:
    return joined.monotonic() < own_sleeper(joined).joined_until


def sleep(seconds: float) -> None:
    joined = shared_clock.current
    drive = own_sleeper(joined).choose_drive(seconds, is_foreground=is_foreground(joined)) if joined else None
    if joined is None or drive is None:
        real.sleep(seconds)
        return

    frozen.refuse_if_frozen()
    deadline = joined.monotonic() + seconds
    _wait_for_simulator(joined, seconds, drive)
    # Something is left only if the simulator has gone.
    remaining = deadline - joined.monotonic()
    if remaining > 0:
        real.sleep(remaining)


def _wait_for_simulator(joined: SharedClock, seconds: float, drive: str) -> None:
    sleeper = own_sleeper(joined)
    started = sleeper.sleep = joined.start_sleep(sleeper, seconds, drive)
    if started is None:
        return
    try:
        # A join that starts after this check finds the sleep, and makes it drive.
        if _is_being_joined(joined):
            started.drive()
        started.connection.recv(1)
    except ConnectionError:
        pass  # The simulator has gone.
    finally:
        sleeper.sleep = None
        started.close()


def _hurry(joined: SharedClock, thread: threading.Thread, timeout: float | None) -> None:
    """Lets a thread's sleeps make time jump, because the program has nothing to do but wait for that thread."""
    sleeper = joined.sleeper(thread)
    sleeper.joined_until = math.inf if timeout is None else joined.monotonic() + timeout
    if started := sleeper.sleep:
        started.drive()


def _hurry_threads_at_exit() -> None:
    """Python waits for every thread that is not a daemon before it exits, and does not use `join` for that."""
    if joined := shared_clock.current:
        for thread in threading.enumerate():
            if not thread.daemon:
                _hurry(joined, thread, None)


def patch(patches: Patches) -> None:
    real_join = threading.Thread.join

    @functools.wraps(real_join)
    def join(self: threading.Thread, timeout: float | None = None) -> None:
        joined = shared_clock.current
        is_waiting = timeout is None or timeout > 0
        if joined is None or not is_waiting or not is_foreground(joined):
            real_join(self, timeout)
            return
        _hurry(joined, self, timeout)
        try:
            real_join(self, timeout)
        finally:
            joined.sleeper(self).joined_until = -math.inf

    patches.set(threading.Thread, "join", join)


# `concurrent.futures` uses the same private function, for the same moment.
threading._register_atexit(_hurry_threads_at_exit)  # type: ignore[attr-defined]
