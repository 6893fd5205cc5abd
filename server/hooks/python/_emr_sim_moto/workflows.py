"""Runs executions and stacks on a simulator's time.

A *workflow* is an execution of a state machine with all that it starts, or the operations on one stack. Its *workers*
are threads, since moto's interpreter is written for those. But only one worker runs at a time, and only while the
simulator has ordered it. So a run repeats exactly, and the simulator knows when all is asleep and time may move.

A time is in milliseconds since 1970, and a length is in seconds.
"""

from __future__ import annotations

import itertools
import threading
import traceback
from _thread import allocate_lock
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta, timezone
from typing import Any
from urllib.parse import quote_plus

#: A workflow's call has its name in this header, for the journal.
_NAME_HEADER = "x-emr-sim-workflow"
#: It has its id in this one, by which an execution that it starts becomes a part of it.
ID_HEADER = "x-emr-sim-workflow-id"

#: An order is answered after this many workers have had a turn, so that the simulator never waits too long.
_MAX_TURNS = 500
#: No execution lasts longer than a year, so a longer time limit is none.
_LONGEST_WAIT = 365 * 86400
_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)

#: This guards all that a request's thread may change while a worker runs.
_lock = threading.RLock()
_local = threading.local()
_numbers = itertools.count(1)
_schedulers: dict[int, Scheduler] = {}


class _Abandoned(BaseException):
    """Ends a worker whose simulator or moto has gone."""


class Workflow:
    def __init__(self, scheduler: Scheduler, name: str, account: str, region: str, exists: Callable[[], bool]) -> None:
        self.id = next(_numbers)
        self.scheduler = scheduler
        self.name = name
        self.account = account
        self.region = region
        #: This tells whether moto still has its machine or its stack.
        self.exists = exists
        #: The ids of the clusters that it has called EMR about.
        self.clusters: set[str] = set()
        #: This gives the ids of the clusters that belong to its stack.
        self.stack_clusters: Callable[[], list[str]] = list
        #: How far it is ahead of its account.
        self.lead = 0
        self.workers: set[Worker] = set()

    def now(self) -> int:
        return self.scheduler.times[self.account] + self.lead

    def date(self) -> datetime:
        return _EPOCH + timedelta(milliseconds=self.now())

    def headers(self) -> dict[str, str]:
        """Returns what marks a call as this workflow's."""
        return {_NAME_HEADER: quote_plus(self.name), ID_HEADER: str(self.id)}

    def start(self, work: Callable[[], object]) -> None:
        Worker(self, work).start()

    def warn(self, message: str) -> None:
        self.scheduler.warnings.append(f"{self.name}: {message}")

    def fail(self, how: str) -> None:
        self.scheduler.failed.append({"id": self.id, "account": self.account, "failure": f"{self.name} {how}"})

    @contextmanager
    def entered(self) -> Iterator[None]:
        """Makes this the current workflow of a request's thread."""
        _local.workflow = self
        try:
            yield
        finally:
            _local.workflow = None

    def describe(self) -> dict[str, Any]:
        workers = [worker for worker in self.workers if worker.wakes_at is not None]
        wakes_at = min((worker.wakes_at or 0 for worker in workers), default=None)
        return {
            "id": self.id,
            "name": self.name,
            "account": self.account,
            "region": self.region,
            "wakes_at": None if wakes_at is None else (wakes_at - self.lead) / 1000,
            "is_working": any(not worker.waits_for_limit for worker in workers),
            "clusters": sorted(self.clusters),
        }


class Signal:
    """Is like `threading.Event`, for workers to wait on. Any thread may set it."""

    def __init__(self) -> None:
        self._is_set = False
        self._waiting: list[Worker] = []

    def is_set(self) -> bool:
        return self._is_set

    def set(self) -> None:
        with _lock:
            self._is_set = True
            while self._waiting:
                self._waiting.pop(0).wake()

    def clear(self) -> None:
        self._is_set = False

    def wait(self, timeout: float | None = None) -> bool:
        """Waits for something else to happen. Returns false if the time limit came first."""
        return self._wait(timeout, is_limit=True)

    def pause(self, seconds: float) -> bool:
        """Lets time pass, as a part of the work. Returns true if the signal cut that short."""
        return self._wait(seconds, is_limit=False)

    def _wait(self, seconds: float | None, *, is_limit: bool) -> bool:
        worker: Worker = _local.worker
        with _lock:
            if self._is_set:
                return True
            self._waiting.append(worker)
            worker.set_alarm(seconds, is_limit=is_limit)
        worker.give_way()
        with _lock:
            was_set = worker not in self._waiting
            if not was_set:
                self._waiting.remove(worker)
        return was_set


class Worker:
    """Has as much of `threading.Thread` as moto uses."""

    native_id = None

    def __init__(self, workflow: Workflow, work: Callable[[], object]) -> None:
        self.workflow = workflow
        #: When it next runs, by its workflow's time. That is never, unless a signal is set, if this is `None`.
        self.wakes_at: int | None = None
        self.waits_for_limit = False
        #: Of two that wake at the same time, the one with the lower number is first.
        self.alarm_number = 0
        self._work: Callable[[], object] | None = work
        self._is_ready = False
        self._is_abandoned = False
        self._ended = Signal()
        self._turn = allocate_lock()
        self._turn.acquire()

    def start(self) -> None:
        # The clock's hook does not take a thread of this name for a part of the test.
        threading.Thread(target=self._live, name="emr-sim workflow", daemon=True).start()
        with _lock:
            self.workflow.workers.add(self)
            self.workflow.scheduler.workflows[self.workflow.id] = self.workflow
            self.wake()

    def is_alive(self) -> bool:
        return not self._ended.is_set()

    def join(self, timeout: float | None = None) -> None:
        self._ended.wait(timeout)

    def set_alarm(self, seconds: float | None, *, is_limit: bool) -> None:
        is_endless = seconds is None or seconds > _LONGEST_WAIT
        self.wakes_at = None if is_endless else self.workflow.now() + round((seconds or 0) * 1000)
        self.waits_for_limit = is_limit
        self.alarm_number = next(_numbers)

    def is_due(self) -> bool:
        return self.wakes_at is not None and self.wakes_at <= self.workflow.now()

    def wake(self) -> None:
        if not self._is_ready:
            self._is_ready = True
            self.set_alarm(0, is_limit=False)
            self.workflow.scheduler.ready.append(self)

    def take_turn(self) -> None:
        """Runs the worker until it gives way or ends."""
        if not self._is_abandoned:
            self._is_ready = False
            self._turn.release()
            self.workflow.scheduler.turn_ended.acquire()

    def give_way(self) -> None:
        if not self._is_abandoned:
            self.workflow.scheduler.turn_ended.release()
            self._turn.acquire()
        if self._is_abandoned:
            raise _Abandoned

    def abandon(self) -> None:
        self._is_abandoned = True
        self._turn.release()

    def _live(self) -> None:
        _local.worker, _local.workflow = self, self.workflow
        self._turn.acquire()
        # moto keeps a list of all its threads, which must not keep each one's work.
        work, self._work = self._work, None
        try:
            if work and not self._is_abandoned:
                work()
        except _Abandoned:
            pass
        except Exception:  # noqa: BLE001 (the simulator fails the run with it)
            self.workflow.scheduler.errors.append(f"{self.workflow.name} broke down:\n{traceback.format_exc()}")
        if not self._is_abandoned:
            with _lock:
                self.workflow.workers.discard(self)
            self._ended.set()
            self.workflow.scheduler.turn_ended.release()


class Scheduler:
    """The workflows of one simulator."""

    def __init__(self) -> None:
        self.endpoint = ""
        self.times: dict[str, int] = {}
        #: Those that have workers, or a stack with clusters.
        self.workflows: dict[int, Workflow] = {}
        self.ready: deque[Worker] = deque()
        self.turn_ended = threading.Semaphore(0)
        self.failed: list[dict[str, Any]] = []
        self.warnings: list[str] = []
        self.errors: list[str] = []
        self._running = threading.Lock()

    def set_time(self, account: str, seconds: float) -> None:
        self.times[account] = round(seconds * 1000)

    def run(self, endpoint: str, times: dict[str, float], lead: dict[str, int] | None) -> dict[str, Any]:
        """Gives a turn to each worker that is due, and returns the answer to the simulator's order."""
        with self._running:
            self.endpoint = endpoint
            for account, seconds in times.items():
                self.set_time(account, seconds)
            if lead and (workflow := self.workflows.get(lead["workflow"])):
                workflow.lead += lead["milliseconds"]
            self._abandon(lambda workflow: not workflow.exists())
            for _ in range(_MAX_TURNS):
                if (worker := self._next_worker()) is None:
                    break
                worker.take_turn()
            return self._answer()

    def abandon(self, is_chosen: Callable[[Workflow], bool]) -> None:
        with self._running:
            self._abandon(is_chosen)

    def _abandon(self, is_chosen: Callable[[Workflow], bool]) -> None:
        with _lock:
            for workflow in list(filter(is_chosen, self.workflows.values())):
                del self.workflows[workflow.id]
                while workflow.workers:
                    workflow.workers.pop().abandon()

    def _next_worker(self) -> Worker | None:
        """An alarm goes off only once nobody is ready."""
        with _lock:
            if not self.ready:
                workers = (worker for workflow in self.workflows.values() for worker in workflow.workers)
                due = [worker for worker in workers if worker.is_due()]
                if not due:
                    return None
                min(due, key=lambda worker: (worker.wakes_at, worker.alarm_number)).wake()
            return self.ready.popleft()

    def _answer(self) -> dict[str, Any]:
        with _lock:
            self._abandon(lambda workflow: not workflow.workers and not workflow.stack_clusters())
            workflows = self.workflows.values()
            report = {
                "running": [workflow.describe() for workflow in workflows if workflow.workers],
                "failed": self.failed,
                "stack_clusters": [cluster for workflow in workflows for cluster in workflow.stack_clusters()],
            }
            answer = {"report": report, "warnings": self.warnings, "errors": self.errors}
            self.failed, self.warnings, self.errors = [], [], []
            return answer


def current() -> Workflow | None:
    """Returns the workflow that this thread works for."""
    return getattr(_local, "workflow", None)


def scheduler_of(simulator: int) -> Scheduler:
    if simulator not in _schedulers:
        # A moto may outlive many simulators, and is emptied between them.
        for other in list(_schedulers.values()):
            other.abandon(lambda workflow: not workflow.exists())
    return _schedulers.setdefault(simulator, Scheduler())


def find(simulator: int, workflow_id: str | None) -> Workflow | None:
    scheduler = _schedulers.get(simulator)
    return scheduler.workflows.get(int(workflow_id)) if scheduler and workflow_id and workflow_id.isdecimal() else None


def abandon_all(simulator: int) -> None:
    if scheduler := _schedulers.pop(simulator, None):
        scheduler.abandon(lambda _: True)
