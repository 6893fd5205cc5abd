"""This process's link to the simulator's clock: a file that gives the time, and a port that takes sleeps."""

from __future__ import annotations

import itertools
import math
import mmap
import os
import socket
import struct
import threading
import time
import weakref
from types import SimpleNamespace

#: The `time` module as it is without the shared clock.
real = SimpleNamespace(**vars(time))

#: A shorter sleep is real, unless it comes between two polls.
SHORT_SLEEP = 1.0
#: A longer sleep means "for ever", and is real.
ENDLESS_SLEEP = 100 * 365 * 86400

# These say when a sleep may start to make time jump.
DRIVE_NOW = "now"
DRIVE_LATER = "later"
DRIVE_NEVER = "never"

_NUMBER = struct.Struct("<q")
_PORT_AT, _HEAD_START_AT, _SKIPPED_AT = 0, 8, 16
_sleeper_numbers = itertools.count()


class Sleep:
    """A sleep that the simulator knows of. Its connection becomes readable when it is over."""

    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        self._lock = threading.Lock()

    def drive(self) -> None:
        """Lets the sleep make time jump from now on. Any thread may call this."""
        with self._lock:
            try:
                self.connection.sendall(b"drive\n")
            except OSError:
                pass  # The sleep has just ended.

    def close(self) -> None:
        with self._lock:
            try:
                # A forked child may hold the connection too, so closing alone would not cancel the sleep.
                self.connection.shutdown(socket.SHUT_RDWR)
            except OSError:
                pass  # The simulator has closed it already.
            self.connection.close()


class Sleeper:
    """A thread or an asyncio task."""

    def __init__(self) -> None:
        self.number = next(_sleeper_numbers)
        #: Whether it has called AWS since it last slept.
        self.is_polling = False
        #: For a thread that is being joined, the monotonic time at which the join gives up.
        self.joined_until = -math.inf
        self.sleep: Sleep | None = None

    def choose_drive(self, seconds: float, *, is_foreground: bool) -> str | None:
        """Returns when a sleep may make time jump, or `None` if the sleep is to be real."""
        if not 0 < seconds < ENDLESS_SLEEP:
            return None
        if self.is_polling:
            self.is_polling = False
            return DRIVE_NOW
        if seconds < SHORT_SLEEP:
            return None
        return DRIVE_LATER if is_foreground else DRIVE_NEVER


class SharedClock:
    """One simulator's clock. The simulator's `shared_clock` module describes the file and the messages."""

    def __init__(self, clock_file: str) -> None:
        with open(clock_file, "rb") as file:
            self._numbers = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self._port = self._read(_PORT_AT)
        self._head_start_ms = self._read(_HEAD_START_AT)
        self._announced_pid: int | None = None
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

    def announce(self, pid: int) -> None:
        """Tells the simulator, once for each process, that an EMR client here is on its clock."""
        if self._announced_pid != pid:
            self._announced_pid = pid
            if connection := self._send("hello"):
                connection.close()

    def start_sleep(self, sleeper: Sleeper, seconds: float, drive: str) -> Sleep | None:
        """Returns `None` if the simulator has gone."""
        connection = self._send(f"sleep {os.getpid()}.{sleeper.number} {math.ceil(seconds * 1000)} {drive}")
        return Sleep(connection) if connection else None

    def _send(self, line: str) -> socket.socket | None:
        connection = socket.socket()
        try:
            connection.settimeout(None)
            connection.connect(("127.0.0.1", self._port))
            connection.sendall(f"{line}\n".encode())
        except OSError:
            connection.close()
            return None
        return connection


#: The clock that this process is on. Without one, every patched function keeps real time.
current: SharedClock | None = None
