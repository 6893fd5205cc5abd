"""Puts this process on a server's clock, with the hook that the server has written for child processes."""

import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ._server import SimulatorError


@contextmanager
def on_shared_clock(clock_file: Path) -> Iterator[None]:
    folder = str(clock_file.parent / "python")
    sys.path.insert(0, folder)
    try:
        hook = importlib.import_module("_emr_sim_clock")
    finally:
        sys.path.remove(folder)
    try:
        leave = hook.install(str(clock_file))
    except RuntimeError as error:
        raise SimulatorError(str(error)) from None
    try:
        yield
    finally:
        leave()
