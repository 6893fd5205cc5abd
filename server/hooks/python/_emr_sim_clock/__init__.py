"""Puts a Python process on emr-sim's clock. `docs/time.md` gives the rules that this package follows.

It uses only the standard library, and patches other modules only once the program imports them.
"""

from __future__ import annotations

from collections.abc import Callable

from _emr_sim_patches import Patches, in_one_pass

from . import calls, clocks, frozen, shared_clock, tasks, threads


def install(clock_file: str) -> Callable[[], None]:
    """Joins the clock that `clock_file` describes. Returns a function that leaves it again."""
    patches = Patches()
    if not clocks.can_be_shifted():
        return patches.undo
    joined = shared_clock.SharedClock(clock_file)
    frozen.refuse_under_shared(joined)
    if joined.is_strict:
        clocks.refuse_mocks()
    # pytest may itself run under `exec`. Then only the clock changes for the length of a test.
    if shared_clock.current is None:
        in_one_pass(lambda: _patch_all(patches))
    patches.on_undo(joined.close)
    patches.set(shared_clock, "current", joined)
    return lambda: in_one_pass(patches.undo)


def _patch_all(patches: Patches) -> None:
    clocks.patch(patches, threads.sleep)
    threads.patch(patches)
    calls.patch(patches)
    patches.after_import("asyncio", lambda module: tasks.patch(patches, module))
