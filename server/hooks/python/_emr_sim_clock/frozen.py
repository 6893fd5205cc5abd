"""freezegun and time-machine also want to own the clock. Under `auto` they get it, for as long as they are active."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from types import ModuleType

from _emr_sim_patches import Patches

from .shared_clock import SharedClock

#: These modules keep the real functions of `time`, to put them back later.
KEEPERS = ("freezegun.api", "time_machine")


def active_tool() -> str | None:
    # Either module may be only half imported.
    if getattr(sys.modules.get("freezegun.api"), "freeze_factories", None):
        return "freezegun"
    escape_hatch = getattr(sys.modules.get("time_machine"), "escape_hatch", None)
    return "time-machine" if escape_hatch and escape_hatch.is_travelling() else None


def refuse_under_shared(joined: SharedClock) -> None:
    """The `shared` clock promises one time for the program and the simulator, which a frozen program cannot have."""
    if joined.is_strict and (tool := active_tool()):
        raise RuntimeError(
            f"emr-sim's `shared` clock cannot run while {tool} is active. Use the default clock. Or remove {tool} "
            "here, choose the date with `start_time=` (or `--start-time`), and move it with `emr_sim.advance()`."
        )


def make_way(patches: Patches, restore: Callable[[], None], shift: Callable[[], None]) -> None:
    """Calls `restore` before a tool loads or starts, and `shift` after it has loaded or stopped.

    time-machine takes the functions of `time` for C structures, and would crash on any stand-in.
    """

    def restoring_first(start: Callable[..., object]) -> Callable[..., object]:
        @functools.wraps(start)
        def call(*arguments: object) -> object:
            restore()
            return start(*arguments)

        return call

    def shifting_afterwards(stop: Callable[..., object]) -> Callable[..., object]:
        @functools.wraps(stop)
        def call(*arguments: object) -> None:
            stop(*arguments)
            shift()

        return call

    def wrap(owner: object, start: str, stop: str) -> None:
        for name, wrapper in ((start, restoring_first), (stop, shifting_afterwards)):
            if hasattr(owner, name):
                patches.set(owner, name, wrapper(getattr(owner, name)))
        shift()

    def wrap_freezegun(module: ModuleType) -> None:
        wrap(getattr(module, "_freeze_time", None), "start", "stop")

    def wrap_time_machine(module: ModuleType) -> None:
        wrap(module, "patch" if hasattr(module, "patch") else "patch_if_needed", "unpatch")

    # pytest loads time-machine's Python half as a plugin, where no import hook of ours sees it.
    for name, action in (("freezegun.api", wrap_freezegun), ("_time_machine", wrap_time_machine)):
        patches.before_import(name, restore)
        patches.after_import(name, action)
