"""`asyncio.sleep`, and the event loop's clock and timers.

A timer, such as the one behind `wait_for`, guards either a polling loop or real work. So it keeps real time, and a jump
brings it forward only through the sleeps of a task that it guards.

Nothing here imports asyncio, which is slow to load. The module is handed to `patch` when the program imports it.
"""

from __future__ import annotations

import contextvars
import functools
import sys
import time
import weakref
from types import ModuleType

from _emr_sim_patches import Patches

from . import clocks, frozen, shared_clock, threads
from .link import Sleep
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
#: A task that is in one of these modules, and not asleep, waits for other tasks.
_WAITING_MODULES = ("asyncio.locks", "asyncio.queues", "asyncio.taskgroups", "asyncio.tasks")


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


def own_sleeper(joined: SharedClock) -> Sleeper | None:
    task = _current_task()
    return joined.sleeper(task) if task else None


def note_call(joined: SharedClock, call: str) -> None:
    """Notes an AWS call for the task behind it, if there is one."""
    if poller := _poller.get():
        poller.note_call(call)
    if sleeper := own_sleeper(joined):
        sleeper.note_call(call)


def _is_at_work(task_reference: weakref.ref[Task]) -> bool:
    """Returns whether a task is running or waits for something outside, as against for other tasks."""
    task = task_reference()
    if task is None or task.done():
        return False
    awaited = getattr(task, "_fut_waiter", None)
    if hasattr(awaited, "get_coro") or hasattr(awaited, "_children"):
        return False
    coroutine = task.get_coro()
    while hasattr(inner := getattr(coroutine, "cr_await", None), "cr_await"):
        coroutine = inner
    frame = getattr(coroutine, "cr_frame", None)
    if frame is None or frame.f_code.co_name == "sleep":
        return True
    return frame.f_globals.get("__name__") not in _WAITING_MODULES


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


async def _wait_for_simulator(joined: SharedClock, task: Task, seconds: float, follows: str) -> bool:
    """Returns whether the simulator saw the sleep to its end."""
    link = joined.link()
    if link is None:
        return False
    loop = task.get_loop()
    ended = loop.create_future()

    def end() -> None:
        try:
            loop.call_soon_threadsafe(lambda: ended.done() or ended.set_result(None))
        except RuntimeError:
            pass  # The loop has been closed.

    standing = threads.standing(joined)
    if standing == shared_clock.ALONE and (link.has_sleeps() or len(sys.modules["asyncio"].all_tasks()) > 1):
        standing = shared_clock.BESIDE
    started = Sleep(joined.sleeper(task).name(), end, functools.partial(_is_at_work, weakref.ref(task)))
    try:
        if link.start(started, max(seconds, 0), follows, standing):
            if threads.is_being_joined(joined):
                link.bring_to_foreground(started)
            await ended
    finally:
        link.cancel(started)
    return started.is_over


async def _sleep_on_clock(joined: SharedClock, task: Task, seconds: float, follows: str) -> float:
    """Stops on the way for each limit on the task. Returns what is left to sleep, if the simulator has gone."""
    deadline = joined.monotonic() + seconds
    while (limit := _first_limit_on(task)) and limit.deadline < deadline:
        if not await _wait_for_simulator(joined, task, limit.deadline - joined.monotonic(), follows):
            break
        if limit.is_waiting():
            limit.fire(task.get_loop())
        # A cancellation takes a turn of the loop for each task that it passes through, and must arrive first.
        await _real_pause(task.get_loop(), _TIME_TO_CANCEL)
        seconds = deadline - joined.monotonic()
    is_over = await _wait_for_simulator(joined, task, seconds, follows)
    return 0 if is_over else max(deadline - joined.monotonic(), 0)


async def _real_pause(loop: Loop, seconds: float) -> None:
    future = loop.create_future()
    handle = loop.call_later(seconds, lambda: future.done() or future.set_result(None))
    try:
        await future
    finally:
        handle.cancel()


def _has_other_clock(joined: SharedClock, loop: Loop) -> bool:
    """Returns whether a test may be moving the loop's time itself, and so expects to end its sleeps."""
    is_ours = getattr(loop.time, "__func__", None) is _loop_time and not frozen.active_tool()
    return not is_ours and not joined.is_strict


def _shared_sleep(real_sleep: Callable[..., Awaitable[object]]) -> Callable[..., Awaitable[object]]:
    @functools.wraps(real_sleep)
    async def sleep(delay: float, result: object = None, **options: object) -> object:
        joined = shared_clock.current
        task = _current_task()
        if joined is None or task is None:
            return await real_sleep(delay, result, **options)
        sleeper = joined.sleeper(task)
        follows = sleeper.take_what_sleep_follows(delay)
        if follows is None or (follows == shared_clock.NOTHING and _has_other_clock(joined, task.get_loop())):
            return await real_sleep(delay, result, **options)

        frozen.refuse_under_shared(joined)
        _poller.set(sleeper)
        threads.own_sleeper(joined).call = None
        return await real_sleep(await _sleep_on_clock(joined, task, delay, follows), result)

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
    if frozen.active_tool() == "freezegun":
        return time.monotonic()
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
        if (joined := shared_clock.current) and (task := _current_task()):
            new = _Limit(handle, task, joined.monotonic() + (when - self.time()))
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
    patches.set_everywhere(
        {
            asyncio.sleep: _shared_sleep(asyncio.sleep),
            asyncio.wait_for: _noting_awaited(asyncio.wait_for, "fut"),
            asyncio.wait: _noting_awaited(asyncio.wait, "fs"),
        }
    )


def _run_for_task(
    joined: SharedClock, task_sleeper: Sleeper, func: Callable[..., object], *arguments: object
) -> object:
    """Runs a task's work on a pool's thread. An AWS call that the work ends with counts as the task's."""
    thread_sleeper = threads.own_sleeper(joined)
    thread_sleeper.works_for = task_sleeper
    try:
        return func(*arguments)
    finally:
        thread_sleeper.works_for = None
        if thread_sleeper.call:
            task_sleeper.note_call(thread_sleeper.call)
            thread_sleeper.call = None
