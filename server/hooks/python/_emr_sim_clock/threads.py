"""`time.sleep`, and where each thread stands in its program."""

from __future__ import annotations

import functools
import math
import sys
import threading
import weakref
from _thread import allocate_lock
from types import ModuleType

from _emr_sim_patches import Patches

from . import frozen, shared_clock
from .link import Sleep
from .shared_clock import SharedClock, Sleeper, real

# Importing `typing` would slow every program's start.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from subprocess import Popen
    from typing import Any

#: A thread that is in one of these modules waits for another thread, a task or a process.
_WAITING_MODULES = (
    "concurrent.futures.thread",
    "multiprocessing.connection",
    "multiprocessing.popen_fork",
    "multiprocessing.synchronize",
    "selectors",
    "subprocess",
    "threading",
)
#: The fixture's own threads have names that start so.
_OWN_THREADS = "emr-sim"

_children: weakref.WeakSet[Popen[bytes]] = weakref.WeakSet()


def own_sleeper(joined: SharedClock) -> Sleeper:
    return joined.sleeper(threading.current_thread())


def standing(joined: SharedClock) -> str:
    """Returns where this thread stands in its program."""
    thread = threading.current_thread()
    if thread is threading.main_thread():
        return shared_clock.BESIDE if _has_company(joined) else shared_clock.ALONE
    return shared_clock.BESIDE if _is_pool_worker(thread) else shared_clock.BACKGROUND


def _has_company(joined: SharedClock) -> bool:
    """Returns whether other threads or processes of the program may be at work."""
    for thread in threading.enumerate():
        is_another = thread is not threading.current_thread() and thread not in joined.older_threads
        if is_another and not thread.name.startswith(_OWN_THREADS):
            return True
    processes = sys.modules.get("multiprocessing.process")
    if is_in_worker_process() or (processes and processes.active_children()):
        return True
    return any(child.returncode is None for child in list(_children))


def is_in_worker_process() -> bool:
    processes = sys.modules.get("multiprocessing.process")
    return bool(processes and processes.parent_process())


def _is_pool_worker(thread: threading.Thread) -> bool:
    target_module = getattr(getattr(thread, "_target", None), "__module__", None)
    return target_module in ("concurrent.futures.thread", "multiprocessing.pool")


def is_being_joined(joined: SharedClock) -> bool:
    return joined.monotonic() < own_sleeper(joined).joined_until


def _is_at_work(thread_id: int) -> bool:
    frame = sys._current_frames().get(thread_id)
    return frame is not None and frame.f_globals.get("__name__") not in _WAITING_MODULES


def sleep(seconds: float) -> None:
    joined = shared_clock.current
    follows = own_sleeper(joined).take_what_sleep_follows(seconds) if joined else None
    if joined is None or follows is None:
        real.sleep(seconds)
        return

    frozen.refuse_under_shared(joined)
    deadline = joined.monotonic() + seconds
    if not _wait_for_simulator(joined, seconds, follows):
        real.sleep(max(deadline - joined.monotonic(), 0))


def _wait_for_simulator(joined: SharedClock, seconds: float, follows: str) -> bool:
    """Returns whether the simulator saw the sleep to its end."""
    link = joined.link()
    if link is None:
        return False
    sleeper = own_sleeper(joined)
    asleep = allocate_lock()
    asleep.acquire()
    started = Sleep(sleeper.name(), asleep.release, functools.partial(_is_at_work, threading.get_ident()))
    try:
        if link.start(started, seconds, follows, standing(joined)):
            sleeper.sleep = started
            # A join that starts after this check finds the sleep.
            if is_being_joined(joined):
                link.bring_to_foreground(started)
            asleep.acquire()
    finally:
        sleeper.sleep = None
        link.cancel(started)
    return started.is_over


def _hurry(joined: SharedClock, thread: threading.Thread, timeout: float | None) -> None:
    """Brings a thread's sleeps to the foreground, because the program has nothing to do but wait for that thread."""
    sleeper = joined.sleeper(thread)
    sleeper.joined_until = math.inf if timeout is None else joined.monotonic() + timeout
    if (started := sleeper.sleep) and (link := joined.link()):
        link.bring_to_foreground(started)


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
        if joined is None or not is_waiting or not _is_foreground(joined):
            real_join(self, timeout)
            return
        _hurry(joined, self, timeout)
        try:
            real_join(self, timeout)
        finally:
            joined.sleeper(self).joined_until = -math.inf

    patches.set(threading.Thread, "join", join)
    patches.after_import("subprocess", functools.partial(_patch_subprocess, patches))


def _is_foreground(joined: SharedClock) -> bool:
    thread = threading.current_thread()
    return thread is threading.main_thread() or _is_pool_worker(thread) or is_being_joined(joined)


def _patch_subprocess(patches: Patches, subprocess: ModuleType) -> None:
    """Notes each program that is started. While it runs it is company, and once it has ended it may have been a poll."""
    # A test may have put a mock in the place of the class.
    if not isinstance(subprocess.Popen, type):
        return
    real_init = subprocess.Popen.__init__  # type: ignore[misc]

    @functools.wraps(real_init)
    def init(self: Popen[bytes], *arguments: Any, **options: Any) -> None:
        real_init(self, *arguments, **options)
        _children.add(self)
        if joined := shared_clock.current:
            own_sleeper(joined).command = weakref.ref(self)

    patches.set(subprocess.Popen, "__init__", init)


# `concurrent.futures` uses the same private function, for the same moment.
threading._register_atexit(_hurry_threads_at_exit)  # type: ignore[attr-defined]
