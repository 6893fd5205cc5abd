"""Puts Python on emr-sim's shared clock. Python imports this file at its start, because PYTHONPATH names its folder."""

import os
import sys


def _join_shared_clock() -> None:
    clock_file = os.environ.get("EMR_SIM_CLOCK_FILE")
    # An older Python waits in real time, and the simulator tells it so.
    is_supported = sys.hexversion >= 0x03090000
    # A process that outlives the simulator may start others, and those keep real time.
    if clock_file and is_supported and os.path.exists(clock_file):
        import _emr_sim_clock

        _emr_sim_clock.install(clock_file)


def _run_next_sitecustomize() -> None:
    """Imports the `sitecustomize` that this one hides. Debian has one, and so may the user."""
    folder = os.path.dirname(__file__)
    position = sys.path.index(folder)
    ours = sys.modules.pop("sitecustomize")
    del sys.path[position]
    try:
        __import__("sitecustomize")
    except ModuleNotFoundError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.path.insert(position, folder)
        sys.modules.setdefault("sitecustomize", ours)


_join_shared_clock()
_run_next_sitecustomize()
