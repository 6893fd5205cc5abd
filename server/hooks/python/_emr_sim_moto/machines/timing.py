"""Puts the interpreter's threads, waits and dates on simulated time."""

from __future__ import annotations

import datetime
import threading
from collections.abc import Callable, Iterator
from types import ModuleType, SimpleNamespace
from typing import Any

from .. import fit, workflows
from .seams import around, in_workflows, instead_of, module

_EXEC = "asl.component.state.exec"
_retrying = threading.local()


class CutShort(Exception):
    """A task's wait has ended early, because the task has timed out or its execution has stopped."""


def workflow() -> workflows.Workflow:
    current = workflows.current()
    assert current
    return current


def pause(env: Any, seconds: float) -> None:
    """Lets time pass, unless the state is no longer running."""
    if env.is_running():
        env.program_state_event.pause(seconds)


def poll(env: Any, pauses: Iterator[float], look: Callable[[], Any]) -> Any:
    """Looks after each pause, until that gives a result."""
    while True:
        pause(env, next(pauses))
        if not env.is_running():
            raise CutShort
        if (result := look()) is not None:
            return result


def _new_worker(target: Callable[..., object], args: tuple[Any, ...] = (), **_options: Any) -> workflows.Worker:
    return workflows.Worker(workflow(), lambda: target(*args))


def _now(tz: datetime.tzinfo | None = None) -> datetime.datetime:
    # The interpreter compares a time that has no zone with one in UTC.
    return workflow().date().replace(tzinfo=tz)


def _with(original: ModuleType, **changes: Any) -> SimpleNamespace:
    return SimpleNamespace(**{**vars(original), **changes})


class _Datetime(datetime.datetime):
    now = staticmethod(in_workflows(datetime.datetime.now, _now))


_thread = in_workflows(threading.Thread, _new_worker)
_event = in_workflows(threading.Event, workflows.Signal)

for _name in (
    "asl.component.program.program",
    "asl.eval.environment",
    f"{_EXEC}.execute_state",
    f"{_EXEC}.state_map.iteration.inline_iteration_component",
    f"{_EXEC}.state_map.iteration.job",
    f"{_EXEC}.state_parallel.branch_worker",
    f"{_EXEC}.state_parallel.branches_decl",
):
    fit.replace(module(_name), "threading", _with(threading, Thread=_thread, Event=_event))
fit.replace(module("backend.execution_worker"), "Thread", _thread)
fit.replace(module(f"{_EXEC}.execute_state"), "Thread", _thread)
fit.replace(module("asl.eval.callback.callback"), "Event", _event)

for _name in (
    "asl.component.state.state",
    "asl.component.state.wait.wait_function.timestamp",
    "asl.eval.event.event_manager",
    "backend.execution",
):
    fit.replace(module(_name), "datetime", _with(datetime, datetime=_Datetime))


@instead_of(module("asl.component.state.wait.wait_function.wait_function").WaitFunction, "_wait_interval")
def _wait(_state: Any, env: Any, wait_seconds: float) -> None:
    pause(env, max(wait_seconds, 0))


_retrier = module("asl.component.common.retry.retrier_decl")
_real_time = _retrier.time
_retry_sleep = in_workflows(lambda seconds: _real_time.sleep(seconds), lambda seconds: pause(_retrying.env, seconds))
fit.replace(_retrier, "time", SimpleNamespace(sleep=_retry_sleep))


@around(_retrier.RetrierDecl, "_eval_body")
def _retry(real: Any, retrier: Any, env: Any) -> None:
    _retrying.env = env
    real(retrier, env)
