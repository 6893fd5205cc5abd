"""`asyncio.sleep`, and the event loop's clock and timers.

A timer, such as the one behind `wait_for`, guards either a polling loop or real work. So it keeps real time, and a jump
brings it forward only through the sleeps of a task that it guards.

Nothing here imports asyncio, which is slow to load. The module is handed to `patch` when the program imports it.
"""

from __future__ import annotations

import contextvars
import functools
import sys
import weakref
from types import ModuleType

from . import clocks, frozen, shared_clock, threads
from .patches import Patches
from .shared_clock import SharedClock, Sleeper, real

# Importing `typing` would slow every program's start.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Awaitable, Callable, Iterable
    from typing import Any, TypeAlias

    # Tasks, loops and timer handles are used through attributes that their published types do not have.
    Task: TypeAlias = Any
    Loop: TypeAlias = Any
    Handle: TypeAlias = Any


#: After a limit fires, time stands still for this many real seconds.
_TIME_TO_CANCEL = 0.02


class _Limit:
    """A timer that a task has set."""

    def __init__(self, handle: Handle, owner: Task, deadline: float) -> None:
        self.handle = handle
        self.owner = weakref.ref(owner)
        #: This is on the shared clock. The handle's own time moves on with each jump.
        self.deadline = deadline

    def is_waiting(self) -> bool:
        return bool(self.handle._scheduled and not self.handle.cancelled())

    def fire(self, loop: Loop) -> None:
        handle = self.handle
        loop.call_soon(handle._callback, *handle._args, context=handle._context)
        handle.cancel()


#: The limits of this task, and of the tasks that made it, at the time that they made it.
_inherited_limits: contextvars.ContextVar[tuple[_Limit, ...]] = contextvars.ContextVar("limits", default=())
#: The task that last slept in this context. An AWS call from a task that it made counts as its poll too.
_poller: contextvars.ContextVar[Sleeper | None] = contextvars.ContextVar("poller", default=None)
_limits_by_owner: weakref.WeakKeyDictionary[Task, list[_Limit]] = weakref.WeakKeyDictionary()
#: What each task has passed to `wait` or `wait_for`.
_awaited: weakref.WeakKeyDictionary[Task, list[object]] = weakref.WeakKeyDictionary()
#: How much skipped time each loop's timers allow for so far.
_skipped_ns_by_loop: weakref.WeakKeyDictionary[Loop, int] = weakref.WeakKeyDictionary()


def _current_task() -> Task | None:
    asyncio = sys.modules["asyncio"]
    # The module may be only half imported.
    loop = getattr(asyncio, "_get_running_loop", lambda: None)()
    return asyncio.current_task(loop) if loop else None


def note_call(joined: SharedClock) -> None:
    """Marks the task behind an AWS call as polling, if there is one."""
    if poller := _poller.get():
        poller.is_polling = True
    if task := _current_task():
        joined.sleeper(task).is_polling = True


def _waits_for(waiter: object, task: Task) -> bool:
    """Returns whether `waiter` is the task, or is waiting for it through other tasks and gatherings."""
    pending = [waiter]
    seen = set()
    while pending:
        future = pending.pop()
        if future is task:
            return True
        if future is not None and id(future) not in seen:
            seen.add(id(future))
            pending.append(getattr(future, "_fut_waiter", None))
            pending.extend(getattr(future, "_children", ()))
            pending.extend(_awaited.get(future, ()))
    return False


def _first_limit_on(task: Task) -> _Limit | None:
    limits = list(_inherited_limits.get())
    for owner, owned in list(_limits_by_owner.items()):
        if any(limit.is_waiting() for limit in owned) and _waits_for(owner, task):
            limits.extend(owned)
    return min((limit for limit in limits if limit.is_waiting()), key=lambda limit: limit.deadline, default=None)


async def _wait_for_simulator(joined: SharedClock, task: Task, seconds: float, drive: str) -> bool:
    """Returns whether the simulator saw the sleep to its end."""
    started = joined.start_sleep(joined.sleeper(task), max(seconds, 0), drive)
    if started is None:
        return False
    try:
        started.connection.setblocking(False)
        return bool(await task.get_loop().sock_recv(started.connection, 1))
    except ConnectionError:
        return False
    finally:
        started.close()


async def _sleep_until(joined: SharedClock, task: Task, deadline: float, drive: str) -> None:
    """Stops on the way for each limit on the task. It returns early if the simulator has gone."""
    while (limit := _first_limit_on(task)) and limit.deadline < deadline:
        if not await _wait_for_simulator(joined, task, limit.deadline - joined.monotonic(), drive):
            return
        if limit.is_waiting():
            limit.fire(task.get_loop())
        # A cancellation takes a turn of the loop for each task that it passes through, and must arrive first.
        await _real_pause(task.get_loop(), _TIME_TO_CANCEL)
    await _wait_for_simulator(joined, task, deadline - joined.monotonic(), drive)


async def _real_pause(loop: Loop, seconds: float) -> None:
    future = loop.create_future()
    handle = loop.call_later(seconds, lambda: future.done() or future.set_result(None))
    try:
        await future
    finally:
        handle.cancel()


def _shared_sleep(real_sleep: Callable[..., Awaitable[object]]) -> Callable[..., Awaitable[object]]:
    @functools.wraps(real_sleep)
    async def sleep(delay: float, result: object = None, **options: object) -> object:
        joined = shared_clock.current
        task = _current_task()
        if joined is None or task is None:
            return await real_sleep(delay, result, **options)
        sleeper = joined.sleeper(task)
        drive = sleeper.choose_drive(delay, is_foreground=threads.is_foreground(joined))
        if drive is None:
            return await real_sleep(delay, result, **options)

        frozen.refuse_if_frozen()
        _poller.set(sleeper)
        threads.own_sleeper(joined).is_polling = False
        deadline = joined.monotonic() + delay
        await _sleep_until(joined, task, deadline, drive)
        return await real_sleep(max(deadline - joined.monotonic(), 0), result)

    return sleep


def _noting_awaited(wait: Callable[..., Awaitable[object]], name: str) -> Callable[..., Awaitable[object]]:
    """Wraps `wait` or `wait_for`, whose first parameter has this name, so that its limit can reach older tasks."""

    @functools.wraps(wait)
    async def wait_and_note(*arguments: Any, **options: Any) -> object:
        given = arguments[0] if arguments else options.get(name)
        candidates: Iterable[object] = given if isinstance(given, (list, set, tuple, frozenset)) else [given]
        task = _current_task()
        if task is None:
            return await wait(*arguments, **options)
        outer = _awaited.get(task, [])
        _awaited[task] = [future for future in candidates if sys.modules["asyncio"].isfuture(future)]
        try:
            return await wait(*arguments, **options)
        finally:
            _awaited[task] = outer

    return wait_and_note


def _loop_time(loop: Loop) -> float:
    """Returns the shared clock's time. The loop's timers are put off by any jump since the last call."""
    skipped_ns = clocks.skipped_ns()
    _put_off_timers(loop, skipped_ns)
    return float(real.monotonic() + skipped_ns / 1e9)


def _put_off_timers(loop: Loop, skipped_ns: int) -> None:
    jump_ns = skipped_ns - _skipped_ns_by_loop.get(loop, 0)
    if jump_ns:
        _skipped_ns_by_loop[loop] = skipped_ns
        for handle in loop._scheduled:
            handle._when += jump_ns / 1e9


def _return_loops_to_real_time() -> None:
    for loop in list(_skipped_ns_by_loop):
        _put_off_timers(loop, 0)


def patch(patches: Patches, asyncio: ModuleType) -> None:
    base_loop = asyncio.BaseEventLoop
    real_call_at = base_loop.call_at
    real_run_in_executor = base_loop.run_in_executor

    def call_at(self: Loop, when: float, callback: object, *arguments: object, context: object = None) -> Handle:
        handle = real_call_at(self, when, callback, *arguments, context=context)
        if task := _current_task():
            new = _Limit(handle, task, when)
            _inherited_limits.set((*filter(_Limit.is_waiting, _inherited_limits.get()), new))
            _limits_by_owner[task] = [*filter(_Limit.is_waiting, _limits_by_owner.get(task, [])), new]
        return handle

    def run_in_executor(self: Loop, executor: object, func: Callable[..., object], *arguments: object) -> object:
        joined = shared_clock.current
        task = _current_task()
        # Work for a pool of processes must stay fit to pickle.
        is_for_a_thread = executor is None or type(executor).__name__ == "ThreadPoolExecutor"
        if joined is None or task is None or not is_for_a_thread:
            return real_run_in_executor(self, executor, func, *arguments)
        return real_run_in_executor(self, executor, _run_for_task, joined, joined.sleeper(task), func, *arguments)

    patches.set(base_loop, "time", _loop_time)
    patches.on_undo(_return_loops_to_real_time)
    patches.set(base_loop, "call_at", call_at)
    patches.set(base_loop, "run_in_executor", run_in_executor)
    patches.set_everywhere(asyncio.sleep, _shared_sleep(asyncio.sleep))
    patches.set_everywhere(asyncio.wait_for, _noting_awaited(asyncio.wait_for, "fut"))
    patches.set_everywhere(asyncio.wait, _noting_awaited(asyncio.wait, "fs"))


def _run_for_task(
    joined: SharedClock, task_sleeper: Sleeper, func: Callable[..., object], *arguments: object
) -> object:
    """Runs a task's work on a pool's thread. An AWS call that the work ends with counts as the task's."""
    thread_sleeper = threads.own_sleeper(joined)
    try:
        return func(*arguments)
    finally:
        if thread_sleeper.is_polling:
            thread_sleeper.is_polling = False
            task_sleeper.is_polling = True
