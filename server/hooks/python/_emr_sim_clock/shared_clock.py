"""One simulator's clock: a file that gives the time, and the threads and tasks that sleep on it."""

from __future__ import annotations

import itertools
import math
import mmap
import os
import struct
import threading
import time
import weakref
from types import SimpleNamespace

from .link import Link, Sleep

# Importing `typing` would slow every program's start.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from subprocess import Popen

#: The `time` module as it is without the hook.
real = SimpleNamespace(**vars(time))

#: A shorter sleep is real, unless it follows a call.
SHORT_SLEEP = 1.0
#: A longer sleep means "for ever", and is real.
ENDLESS_SLEEP = 100 * 365 * 86400

# What a sleep may follow.
EMR_READ = "read"
EMR_WRITE = "write"
OTHER_SERVICE = "other-service"
COMMAND = "command"
NOTHING = "nothing"

# Where a sleeper stands in its program.
ALONE = "alone"
BESIDE = "beside"
BACKGROUND = "background"

_NUMBER = struct.Struct("<q")
_PORT_AT, _HEAD_START_AT, _SKIPPED_AT, _IS_STRICT_AT = 0, 8, 16, 24
_sleeper_numbers = itertools.count()


class Sleeper:
    """A thread or an asyncio task."""

    def __init__(self) -> None:
        self.number = next(_sleeper_numbers)
        #: The last call to AWS since it slept. One to EMR goes before those to other services.
        self.call: str | None = None
        #: The last program that it has started since it slept.
        self.command: weakref.ref[Popen[bytes]] | None = None
        #: For a thread that is being joined, the monotonic time at which the join gives up.
        self.joined_until = -math.inf
        #: For a thread of a pool, the task that it is running a function for.
        self.works_for: Sleeper | None = None
        self.sleep: Sleep | None = None

    def name(self) -> str:
        return f"{os.getpid()}.{self.number}"

    def note_call(self, call: str) -> None:
        if call != OTHER_SERVICE or self.call is None:
            self.call = call

    def take_what_sleep_follows(self, seconds: float) -> str | None:
        """Returns what a sleep that starts now follows, or `None` if the simulator need not know of the sleep."""
        if not 0 < seconds < ENDLESS_SLEEP:
            return None
        follows = self.call or (COMMAND if self._has_run_command() else NOTHING)
        self.call = self.command = None
        return None if follows == NOTHING and seconds < SHORT_SLEEP else follows

    def _has_run_command(self) -> bool:
        if self.command is None:
            return False
        process = self.command()
        return process is None or process.returncode is not None


class SharedClock:
    """The server's `clock::file` describes the file."""

    def __init__(self, clock_file: str) -> None:
        with open(clock_file, "rb") as file:
            self._numbers = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        #: Whether this is the `shared` clock, as against `auto`.
        self.is_strict = bool(self._read(_IS_STRICT_AT))
        #: The threads that were there before the clock, which are a test runner's and not the program's.
        self.older_threads = weakref.WeakSet(threading.enumerate())
        self._head_start_ms = self._read(_HEAD_START_AT)
        self._links: dict[int, Link] = {}
        self._sleepers: weakref.WeakKeyDictionary[object, Sleeper] = weakref.WeakKeyDictionary()

    def _read(self, position: int) -> int:
        return int(_NUMBER.unpack_from(self._numbers, position)[0])

    def skipped_ns(self) -> int:
        """Returns how much time has been jumped over, which is what the monotonic clocks gain."""
        return self._read(_SKIPPED_AT) * 1_000_000

    def offset_ns(self) -> int:
        """Returns how far the simulator's date and time are ahead of the real ones."""
        return self._head_start_ms * 1_000_000 + self.skipped_ns()

    def monotonic(self) -> float:
        return float(real.monotonic() + self.skipped_ns() / 1e9)

    def sleeper(self, thread_or_task: object) -> Sleeper:
        return self._sleepers.get(thread_or_task) or self._sleepers.setdefault(thread_or_task, Sleeper())

    def link(self) -> Link | None:
        """Returns this process's link, or `None` if it cannot have one, as when the simulator has gone."""
        process = os.getpid()
        if process not in self._links:
            try:
                new = Link(self._read(_PORT_AT))
            except (OSError, RuntimeError):
                return None
            # Another thread may have been quicker.
            if self._links.setdefault(process, new) is not new:
                new.close()
        return self._links[process]

    def close(self) -> None:
        if link := self._links.get(os.getpid()):
            link.close()

    def forget_links(self) -> None:
        while self._links:
            self._links.popitem()[1].forget_in_child()


#: The clock that this process is on. Without one, every patched function keeps real time.
current: SharedClock | None = None


def _forget_links() -> None:
    if current:
        current.forget_links()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_links)
