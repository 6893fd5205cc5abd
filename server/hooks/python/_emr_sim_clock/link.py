"""This process's one connection to the clock's port. The server's `clock::message` describes what is said on it."""

from __future__ import annotations

import itertools
import math
import selectors
import socket
from _thread import start_new_thread
from collections.abc import Callable

#: While a sleeper that has woken holds time, it is looked at this often.
_CHECK_SECONDS = 0.05
#: After this many looks, the simulator has stopped waiting for it.
_MOST_CHECKS = 100

_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)
_sleep_numbers = itertools.count()


class Sleep:
    """A sleep that the simulator knows of."""

    def __init__(self, sleeper: str, on_end: Callable[[], object], is_at_work: Callable[[], bool]) -> None:
        self.number = next(_sleep_numbers)
        self.sleeper = sleeper
        #: The link's own thread calls this when the sleep is over, or the simulator has gone.
        self.on_end = on_end
        #: After the sleep, this tells whether the sleeper may still be on its way to its next one.
        self.is_at_work = is_at_work
        self.is_over = False
        self.checks_left = _MOST_CHECKS


class Link:
    """Any thread may use it. It takes no lock, since a signal's handler may sleep too."""

    def __init__(self, port: int) -> None:
        self._sleeps: dict[int, Sleep] = {}
        #: The last sleep of each sleeper that has woken, and holds time.
        self._woken: dict[str, Sleep] = {}
        self._is_open = True
        self._connection = socket.socket()
        try:
            self._connection.settimeout(None)
            self._connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._connection.connect(("127.0.0.1", port))
            # `threading` does not list such a thread, so a test for leaked threads does not find it.
            start_new_thread(self._listen, ())
        except BaseException:
            self._connection.close()
            raise
        self._send("process")

    def has_sleeps(self) -> bool:
        return bool(self._sleeps)

    def start(self, sleep: Sleep, seconds: float, follows: str, standing: str) -> bool:
        """Returns whether the simulator is there to take the sleep."""
        self._woken.pop(sleep.sleeper, None)
        self._sleeps[sleep.number] = sleep
        self._send(f"sleep {sleep.number} {sleep.sleeper} {math.ceil(seconds * 1000)} {follows} {standing}")
        return self._is_open

    def bring_to_foreground(self, sleep: Sleep) -> None:
        self._send(f"foreground {sleep.number}")

    def cancel(self, sleep: Sleep) -> None:
        """Does nothing if the sleep is over."""
        if self._sleeps.pop(sleep.number, None):
            self._send(f"cancel {sleep.number}")

    def close(self) -> None:
        """Ends the link's thread, which leaves every sleep to real time."""
        try:
            self._connection.shutdown(socket.SHUT_RDWR)
        except OSError:
            pass  # The simulator has closed it already.

    def forget_in_child(self) -> None:
        """Leaves the connection to the parent of a process that has just been forked."""
        self._connection.close()

    def _send(self, line: str) -> None:
        try:
            self._connection.sendall(f"{line}\n".encode())
        except OSError:
            pass  # The simulator has gone, as the link's thread finds out.

    def _listen(self) -> None:
        try:
            with _Selector() as selector:
                selector.register(self._connection, selectors.EVENT_READ)
                self._take_wakings(selector)
        except OSError:
            pass  # The simulator has gone.
        finally:
            self._is_open = False
            self._connection.close()
            for sleep in list(self._sleeps.values()):
                sleep.on_end()

    def _take_wakings(self, selector: selectors.BaseSelector) -> None:
        unread = b""
        while True:
            if not selector.select(_CHECK_SECONDS if self._woken else None):
                self._report_who_is_done()
                continue
            received = self._connection.recv(1 << 16)
            if not received:
                return
            *numbers, unread = (unread + received).split(b"\n")
            for number in numbers:
                if sleep := self._sleeps.pop(int(number), None):
                    sleep.is_over = True
                    self._woken[sleep.sleeper] = sleep
                    sleep.on_end()

    def _report_who_is_done(self) -> None:
        for sleeper, sleep in list(self._woken.items()):
            sleep.checks_left -= 1
            is_done = sleep.checks_left <= 0 or not sleep.is_at_work()
            if is_done and self._woken.pop(sleeper, None) is not None:
                self._send(f"done {sleeper}")
