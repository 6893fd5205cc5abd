"""Puts a Python process on emr-sim's shared clock. `docs/time.md` gives the rules that this package follows.

It uses only the standard library, and patches other modules only once the program imports them.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from types import ModuleType

from . import clocks, frozen, shared_clock, tasks, threads
from .patches import Patches


def install(clock_file: str) -> Callable[[], None]:
    """Joins the clock that `clock_file` describes. Returns a function that leaves it again."""
    frozen.refuse_if_frozen()
    patches = Patches()
    is_first = shared_clock.current is None
    joined = shared_clock.SharedClock(clock_file)
    # pytest may itself run on a shared clock. Then only the clock changes for the length of a test.
    if is_first:
        clocks.patch(patches, threads.sleep)
        threads.patch(patches)
        patches.after_import("asyncio", lambda module: tasks.patch(patches, module))
        patches.after_import("botocore.endpoint", lambda module: _patch_botocore(patches, module))
    patches.set(shared_clock, "current", joined)
    return patches.undo


def _patch_botocore(patches: Patches, endpoint_module: ModuleType) -> None:
    """Notes each attempt at an AWS call. aiobotocore inherits the same method."""
    prepare_request = endpoint_module.Endpoint.prepare_request

    def note_and_prepare(endpoint: object, request: object) -> object:
        target = getattr(request, "headers", {}).get("X-Amz-Target", "")
        _note_call(is_emr="ElasticMapReduce." in str(target))
        return prepare_request(endpoint, request)

    patches.set(endpoint_module.Endpoint, "prepare_request", note_and_prepare)


def _note_call(*, is_emr: bool) -> None:
    """Lets the caller's next sleep move time at once, because the caller is probably polling."""
    joined = shared_clock.current
    if joined is None:
        return
    if is_emr:
        frozen.refuse_if_frozen()
        joined.announce(os.getpid())
    # A background thread that reads logs from S3 must not hurry the job that writes them.
    if not is_emr and not threads.is_foreground(joined):
        return
    threads.own_sleeper(joined).is_polling = True
    if "asyncio" in sys.modules:
        tasks.note_call(joined)
